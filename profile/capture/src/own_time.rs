//! Times the profiler's own tasks, from one OS call that may sleep to the next.
//!
//! Nothing announces a task switch, but exec counts them. That count shows whether a stretch between
//! two such moments was all ours.

use core::cell::Cell;

/// An instant at which one of our tasks is running.
#[derive(Clone, Copy, Default)]
pub struct Moment {
    pub time_base: u64,
    /// All task switches so far, and the runs of the sampler task. Both wrap.
    pub switches: u32,
    pub sampler_wakes: u32,
    /// Whether the task is about to make a call that may sleep.
    pub may_sleep: bool,
}

/// Only tasks use it, under `Forbid()`.
#[derive(Default)]
pub struct OwnTime {
    last: Cell<Moment>,
    busy: Cell<u64>,
    others_ran_until: Cell<u64>,
}

impl OwnTime {
    /// Ends a stretch, and returns whether it was all ours.
    #[inline]
    pub fn add(&self, now: Moment) -> bool {
        let last = self.last.replace(now);
        let switches = now.switches.wrapping_sub(last.switches);
        let sampler_wakes = now.sampler_wakes.wrapping_sub(last.sampler_wakes);
        // One switch leads straight from one of our tasks to another. After a sleep, the sampler task
        // may be next to another program's on both sides, and so explain any count.
        let is_ours = switches <= 1 || !last.may_sleep && switches == sampler_wakes.wrapping_mul(2);
        match is_ours {
            true => self
                .busy
                .set(self.busy() + (now.time_base - last.time_base)),
            false => self.others_ran_until.set(now.time_base),
        }
        is_ours
    }

    /// The ticks of the time base in all stretches that were ours.
    pub fn busy(&self) -> u64 {
        self.busy.get()
    }

    /// The time base at the last moment.
    pub fn last(&self) -> u64 {
        self.last.get().time_base
    }

    /// No other program's task has run from this reading of the time base to the last moment.
    pub fn others_ran_until(&self) -> u64 {
        self.others_ran_until.get()
    }
}
