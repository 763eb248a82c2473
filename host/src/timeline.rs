//! The single samples and marks, for the commands that need their times.

use std::collections::BTreeMap;
use std::ops::Range;

use hieronymus_recording::{CommandEnd, Event, Mark, MarkKind, Memory, Micros, Sample, TaskId};
use hieronymus_report::{Options, Resolved, State};

use crate::allocations::{Allocations, Held};
use crate::intervals::Intervals;

/// Collects a recording's events while it is read.
#[derive(Default)]
pub struct TimelineBuilder {
    from: Option<Micros>,
    until: Option<Micros>,
    samples: Vec<Sample>,
    marks: Vec<Mark>,
    end: Micros,
    paused_since: Option<Micros>,
    pauses: Vec<Range<Micros>>,
    intervals: Option<Intervals>,
    memory: Option<Vec<Memory>>,
    command_end: Option<CommandEnd>,
    keeps_left_out: bool,
}

/// What the filters and the range keep, each kind in order of time. The samples add up to the
/// profile's rows, so with `--measure` they stand for allocations, and all real ones are left out.
pub struct Timeline {
    pub range: Range<Micros>,
    pub samples: Vec<Sample>,
    /// The range's other samples, if the builder was made [`with_left_out`](TimelineBuilder::with_left_out).
    pub left_out: Vec<Sample>,
    pub pauses: Vec<Range<Micros>>,
    pub blanks: Vec<Micros>,
    pub labels: Vec<Label>,
    /// Each task's frames, from one frame end to the next. One that a pause falls in is left out.
    pub frames: BTreeMap<TaskId, Vec<Range<Micros>>>,
    /// Empty unless the builder was made [`with_intervals`](TimelineBuilder::with_intervals).
    pub intervals: Intervals,
    /// Empty unless the run had `MEMORY`, and the builder was made with intervals or given a measure.
    pub held: Vec<Held>,
    /// What became of the `RUN` command, within the range or after it.
    pub command_end: Option<CommandEnd>,
}

pub struct Label {
    pub time: Micros,
    pub task: Option<TaskId>,
    pub text: Box<str>,
}

impl TimelineBuilder {
    pub fn with_intervals() -> Self {
        Self {
            intervals: Some(Intervals::default()),
            memory: Some(Vec::new()),
            ..Self::default()
        }
    }

    pub fn with_left_out(mut self) -> Self {
        self.keeps_left_out = true;
        self
    }

    pub fn set_options(&mut self, options: &Options) {
        (self.from, self.until) = (options.from, options.until);
        if options.measure.is_some() {
            self.memory = Some(Vec::new());
        }
    }

    /// Whether an event may take up memory here.
    pub fn keeps(&self, event: &Event) -> bool {
        // A heavy sample stands for a stretch of time, which may begin within the range.
        let (time, reaches_back) = match event {
            Event::Sample(sample) => (sample.time, sample.weight > 1),
            Event::Mark(mark) if matches!(mark.kind, MarkKind::Pause | MarkKind::Resume) => {
                return true;
            }
            Event::Mark(mark) => (mark.time, false),
            _ => return false,
        };
        self.from.is_none_or(|from| time >= from)
            && (reaches_back || self.until.is_none_or(|until| time <= until))
    }

    pub fn add(&mut self, event: &Event) {
        let is_kept = self.keeps(event);
        let time = match event {
            Event::Sample(sample) => {
                if is_kept && self.paused_since.is_none_or(|since| sample.time <= since) {
                    self.samples.push(*sample);
                }
                sample.time
            }
            Event::Mark(mark) => {
                match mark.kind {
                    MarkKind::Pause => _ = self.paused_since.get_or_insert(mark.time),
                    MarkKind::Resume => self.resume(mark.time),
                    MarkKind::CommandEnd(ref end) => self.command_end = Some(**end),
                    MarkKind::Switch(_)
                    | MarkKind::TaskStart(_)
                    | MarkKind::TaskEnd(_)
                    | MarkKind::StackUse(_)
                    | MarkKind::Trigger(_)
                    | MarkKind::LockWait(_)
                    | MarkKind::Collected(_) => {}
                    _ => self.marks.extend(is_kept.then(|| mark.clone())),
                }
                mark.time
            }
            Event::Status(status) => status.time,
            Event::Memory(interval) => {
                (self.memory.iter_mut()).for_each(|all| all.push(Memory::clone(interval)));
                0
            }
            other => {
                let range = self.from.unwrap_or(0)..self.until.unwrap_or(Micros::MAX);
                (self.intervals.iter_mut()).for_each(|it| it.add(other, range.clone()));
                0
            }
        };
        self.end = self.end.max(time);
    }

    fn resume(&mut self, time: Micros) {
        self.pauses
            .extend(self.paused_since.take().map(|since| since..time.max(since)));
    }

    pub fn finish(mut self, resolved: &Resolved) -> Timeline {
        let (from, until) = (self.from, self.until);
        self.resume(self.end);
        let range = from.unwrap_or(0).min(self.end)..until.unwrap_or(self.end).min(self.end);
        let mut left_out = Vec::new();
        self.samples.retain_mut(|sample| {
            let is_kept = resolved.measure().is_none()
                && resolved.keeps(sample.task, sample.stack)
                && resolved.keeps_state(State::of(sample.flags));
            let is_within = (is_kept || self.keeps_left_out) && resolved.profile.clip(sample);
            left_out.extend((is_within && !is_kept).then_some(*sample));
            is_within && is_kept
        });
        let allocations = self
            .memory
            .as_deref()
            .map(|it| Allocations::new(resolved, it));
        if let Some((allocations, figure)) = allocations.as_ref().zip(resolved.measure()) {
            self.samples = allocations.samples(figure);
            // An interval may reach beyond the range.
            let inside = |time: Micros| time.max(range.start + 1).min(range.end);
            self.samples
                .iter_mut()
                .for_each(|it| it.time = inside(it.time));
        }
        for samples in [&mut self.samples, &mut left_out] {
            if !samples.is_sorted_by_key(|sample| sample.time) {
                samples.sort_by_key(|sample| sample.time);
            }
        }
        self.pauses.sort_by_key(|pause| pause.start);
        self.marks
            .retain(|mark| (range.start..=range.end).contains(&mark.time));
        self.marks.sort_by_key(|mark| mark.time);

        let mut timeline = Timeline {
            range,
            samples: self.samples,
            left_out,
            intervals: self.intervals.unwrap_or_default(),
            held: allocations.map(|it| it.held()).unwrap_or_default(),
            command_end: self.command_end,
            pauses: self.pauses,
            blanks: Vec::new(),
            labels: Vec::new(),
            frames: BTreeMap::new(),
        };
        let mut last_ends = BTreeMap::new();
        for Mark { time, kind } in self.marks {
            let chosen = |task| resolved.profile.counts().frame_calls.chosen(task);
            let kind = match kind {
                MarkKind::FrameCall(it) if chosen(it.task) == Some(it.function) => {
                    MarkKind::FrameEnd(it.task)
                }
                other => other,
            };
            match kind {
                MarkKind::VerticalBlank => timeline.blanks.push(time),
                MarkKind::Label { task, text } => timeline.labels.push(Label { time, task, text }),
                MarkKind::FrameEnd(task) => {
                    let frame = last_ends.insert(task, time).map(|start| start..time);
                    if let Some(frame) = frame.filter(|frame| !timeline.pauses_in(frame)) {
                        timeline.frames.entry(task).or_default().push(frame);
                    }
                }
                _ => {}
            }
        }
        // The label of a crash is written after sampling.
        timeline.labels.sort_by_key(|label| label.time);
        // Game frames are a matter of time.
        let tasks = resolved
            .tasks()
            .into_iter()
            .filter(|_| resolved.measure().is_none());
        let mut sampled: Vec<_> = tasks.map(|times| times.task).collect();
        sampled.sort();
        timeline
            .frames
            .retain(|task, _| sampled.binary_search(task).is_ok());
        timeline
    }
}

impl Timeline {
    /// How much of a span was not paused.
    pub fn unpaused(&self, span: &Range<Micros>) -> Micros {
        let first = self.pauses.partition_point(|pause| pause.end <= span.start);
        let pauses = self.pauses[first..]
            .iter()
            .take_while(|it| it.start < span.end);
        let paused = pauses.map(|it| {
            it.end
                .min(span.end)
                .saturating_sub(it.start.max(span.start))
        });
        span.end
            .saturating_sub(span.start)
            .saturating_sub(paused.sum())
    }

    fn pauses_in(&self, span: &Range<Micros>) -> bool {
        let begun = self.pauses.partition_point(|pause| pause.start < span.end);
        self.pauses[..begun]
            .last()
            .is_some_and(|pause| pause.end > span.start)
    }
}
