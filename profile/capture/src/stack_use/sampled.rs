//! Each task's deepest sample since the last were written.

use alloc::vec::Vec;
use core::ops::Range;

use hieronymus_recording::{Encoder, Micros, StackId, StackUse, TaskId};

use crate::record::Record;

/// The deepest sample of one task on one stack.
struct Deepest {
    bounds: Range<u32>,
    time: Micros,
    found: StackUse,
}

#[derive(Default)]
pub struct DeepestSamples {
    all: Vec<Deepest>,
    /// No task among them has this id or a higher one, which saves each new command a search.
    ids_below: u32,
    /// An r1 among so many bytes from this address is no deeper than the last task has been. A plain
    /// sample needs only that one comparison.
    known_from: u32,
    known_bytes: u32,
}

impl DeepestSamples {
    /// Must come between the records of two tasks: the second may have the first one's memory.
    #[inline]
    pub(crate) fn switch_to(&mut self, task: TaskId) {
        let known = (task.0 < self.ids_below)
            .then(|| self.all.iter().rfind(|it| it.found.task == task))
            .flatten();
        let (upper, used) = known.map_or((0, 0), |it| (it.bounds.end, it.found.used));
        (self.known_from, self.known_bytes) = (upper - used, used);
    }

    /// Has the next sample looked at, whatever task it is of.
    pub(crate) fn forget_task(&mut self) {
        self.known_bytes = 0;
    }

    #[inline(always)]
    pub(crate) fn may_be_deeper(&self, record: Record) -> bool {
        record.sp().wrapping_sub(self.known_from) >= self.known_bytes
    }

    /// An r1 outside the task's bounds, such as a coroutine's, says nothing about its stack.
    #[inline(never)]
    pub(crate) fn add(&mut self, record: Record, task: TaskId, stack: StackId, time: Micros) {
        let registers = record.registers();
        let bounds = registers.stack_lower..registers.stack_upper;
        if !bounds.contains(&registers.sp) {
            return;
        }
        let (upper, used) = (bounds.end, bounds.end - registers.sp);
        let is_it = |it: &&mut Deepest| it.found.task == task && it.bounds == bounds;
        let is_new = task.0 >= self.ids_below;
        self.ids_below = self.ids_below.max(task.0 + 1);
        let known = (!is_new)
            .then(|| self.all.iter_mut().rfind(is_it))
            .flatten();
        self.known_bytes = known.as_ref().map_or(used, |it| it.found.used.max(used));
        self.known_from = upper - self.known_bytes;
        if known.as_ref().is_some_and(|it| it.found.used >= used) {
            return;
        }
        let deepest = Deepest {
            time,
            found: StackUse {
                task,
                used,
                size: upper - bounds.start,
                stack,
                since: None,
            },
            bounds,
        };
        match known {
            Some(known) => *known = deepest,
            None => self.all.push(deepest),
        }
    }

    /// The stack on which a task was last sampled for the first time.
    pub fn newest_stack(&self, task: TaskId) -> Option<&Range<u32>> {
        let newest = self.all.iter().rfind(|it| it.found.task == task);
        newest.map(|it| &it.bounds)
    }

    /// Writes them, and begins afresh. So a part of a recording has figures of its own.
    pub fn write(&mut self, out: &mut Encoder) {
        self.forget_task();
        self.all
            .iter()
            .for_each(|it| out.add_stack_use(it.time, &it.found));
        self.all.clear();
    }
}
