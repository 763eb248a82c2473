//! Divides counted calls, allocations and zones into intervals, which end at each label and when they are told to.

use alloc::boxed::Box;

use hieronymus_recording::{Event, MarkKind, Micros, TaskId};

use crate::calls::CallCounter;
use crate::stream::Stream;
use crate::zones::ZoneLog;

/// One instant, and which figures are known for it. Where a ring was full they are not, and their
/// interval goes on: a longer span is shown, and never a figure of the wrong one.
#[derive(Clone, Copy)]
pub struct Instant {
    pub time: Micros,
    /// Whether the calls up to it, and no later ones, have been added.
    pub has_calls: bool,
    /// Whether all that the zones have done up to it has been added.
    pub has_zones: bool,
}

/// The intervals that are under way. Instants must come in order.
#[derive(Default)]
pub struct Intervals {
    /// `None` if no calls are counted.
    pub calls: Option<CallCounter>,
    pub zones: ZoneLog,
    /// When an interval last ended.
    last_end: Micros,
    has_user_paused: bool,
}

impl Intervals {
    /// Ends an epoch. Forgets the files and zones that have been gone for more than so many.
    pub fn forget_unused(&mut self, epochs: u32, exists: &dyn Fn(TaskId) -> bool) {
        self.zones.forget_unused(epochs);
        if let Some(calls) = &mut self.calls {
            calls.forget_unused(epochs, exists);
        }
    }

    /// Adds a mark of the user's.
    pub fn user_mark(&mut self, kind: MarkKind, now: Instant, stream: &mut Stream) {
        if kind == MarkKind::Pause || kind == MarkKind::Resume {
            self.has_user_paused = kind == MarkKind::Pause;
        }
        self.mark(kind, now, stream);
    }

    /// Adds a mark of a program's. It cannot end a pause that the user has begun.
    pub fn mark(&mut self, kind: MarkKind, mut now: Instant, stream: &mut Stream) {
        let is_refused = kind == MarkKind::Resume && self.has_user_paused;
        let calls = self.calls.as_mut();
        if is_refused || !calls.is_none_or(|it| it.take_mark(&kind, now.time, now.has_calls)) {
            return;
        }
        if matches!(kind, MarkKind::Label { .. }) && !stream.is_full() {
            now.time = self.end(now, stream);
        }
        stream.mark(now.time, kind);
    }

    /// Ends the intervals whose figures are known, and returns when they end. That is always later
    /// than the last time, so that a range can tell two labels apart.
    pub fn end(&mut self, now: Instant, stream: &mut Stream) -> Micros {
        let until = now.time.max(self.last_end + 1);
        self.last_end = until;
        if let Some(calls) = self.calls.as_mut().filter(|_| now.has_calls) {
            stream.add_at(until, Event::Calls(Box::new(calls.take(until))));
            if let Some(memory) = calls.memory.as_mut().and_then(|it| it.take(until)) {
                stream.add_at(until, Event::Memory(Box::new(memory)));
            }
        }
        if let Some(zones) = now.has_zones.then(|| self.zones.take(until)).flatten() {
            stream.add_at(until, Event::Zones(Box::new(zones)));
        }
        until
    }
}
