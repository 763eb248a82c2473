//! Puts samples, marks and intervals into one order of time, as the bytes of a recording.

use alloc::collections::VecDeque;

use hieronymus_recording::{Encoder, Event, Mark, MarkKind, Micros};

/// When so many bytes wait for the main process, samples are lost rather than memory.
const MOST_WAITING: usize = 1 << 20;

/// The recording, as the collector writes it.
pub struct Stream {
    pub out: Encoder,
    /// Samples from this time on are left out.
    end: Micros,
    /// The events that no sample has passed yet, in order of their times.
    waiting: VecDeque<(Micros, Event)>,
    /// A sample before this time passes no event, and is neither in a pause nor after the end.
    next_deadline: Micros,
    paused_since: Option<Micros>,
    /// The pauses that are over.
    paused: Micros,
}

impl Stream {
    pub fn new(end: Micros) -> Self {
        Self {
            out: Encoder::new(),
            end,
            waiting: VecDeque::new(),
            next_deadline: end,
            paused_since: None,
            paused: 0,
        }
    }

    pub fn end(&self) -> Micros {
        self.end
    }

    /// Brings the end forward to a time that has not come yet.
    pub fn end_by(&mut self, time: Micros) {
        self.end = self.end.min(time);
        self.next_deadline = self.next_deadline.min(time);
    }

    pub fn is_paused(&self) -> bool {
        self.paused_since.is_some()
    }

    /// The latest time up to `time` at which a sample counts. Readers drop one that ends in a pause.
    pub fn last_counted(&self, time: Micros) -> Micros {
        time.min(self.paused_since.unwrap_or(self.end))
    }

    /// How much time up to `time` has counted. Time must have advanced to it.
    pub fn counted_until(&self, time: Micros) -> Micros {
        self.last_counted(time).saturating_sub(self.paused)
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.out.pending() >= MOST_WAITING
    }

    /// The mark is written when time has [advanced](Self::advance) to it.
    pub fn mark(&mut self, time: Micros, kind: MarkKind) {
        if time <= self.end {
            self.add_at(time, Event::Mark(Mark { time, kind }));
        }
    }

    /// The event is written when time has advanced to `time`, or else to the end.
    pub fn add_at(&mut self, time: Micros, event: Event) {
        let time = time.min(self.end);
        let earlier = self.waiting.iter().rposition(|it| it.0 <= time);
        (self.waiting).insert(earlier.map_or(0, |index| index + 1), (time, event));
        self.next_deadline = self.next_deadline.min(time);
    }

    /// Writes the events up to `time`. Returns whether a sample at that time counts.
    #[inline]
    pub fn advance(&mut self, time: Micros) -> bool {
        time < self.next_deadline || self.write_waiting(time)
    }

    #[inline(never)]
    fn write_waiting(&mut self, time: Micros) -> bool {
        while let Some((_, event)) = self.waiting.pop_front_if(|it| it.0 <= time) {
            if !matches!(&event, Event::Mark(mark) if !self.pass(mark)) {
                self.out.add(&event);
            }
        }
        let next = self.waiting.front().map_or(self.end, |it| it.0);
        self.next_deadline = if self.is_paused() {
            0
        } else {
            next.min(self.end)
        };
        !self.is_paused() && time < self.end
    }

    /// Follows a mark. Returns whether it is to be written.
    fn pass(&mut self, mark: &Mark) -> bool {
        match mark.kind {
            MarkKind::Pause if self.is_paused() => false,
            MarkKind::Pause => self.paused_since.replace(mark.time).is_none(),
            MarkKind::Resume => (self.paused_since.take())
                .inspect(|&since| self.paused += mark.time.saturating_sub(since))
                .is_some(),
            MarkKind::Label { .. }
            | MarkKind::Crash(_)
            | MarkKind::CommandEnd(_)
            | MarkKind::FrameEnd(_)
            | MarkKind::FrameCall(_)
            | MarkKind::VerticalBlank
            | MarkKind::TaskStart(_)
            | MarkKind::TaskEnd(_)
            | MarkKind::Trigger(_)
            | MarkKind::Collected(_)
            | MarkKind::StackUse(_)
            | MarkKind::LockWait(_)
            | MarkKind::Switch(_) => !self.is_full(),
        }
    }
}
