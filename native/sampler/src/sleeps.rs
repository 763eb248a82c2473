//! What is done each time that one of our tasks sleeps and wakes: its time goes to the profiler's
//! cost, and a task that it has preempted gets its turn back.

use amiga::sleep::{Sleep, Watcher};
use amiga::system::{Forbid, System, system};
use amiga::{task, turn};
use hieronymus_capture::{Moment, Turns, Word};

use crate::shared::SharedState;

impl SharedState {
    #[inline]
    pub fn moment(&self, system: System, _: &Forbid, may_sleep: bool) -> Moment {
        Moment {
            time_base: self.clock.now(),
            switches: system.switches(),
            sampler_wakes: self.counters.sampler_wakes.get(),
            may_sleep,
        }
    }
}

impl Watcher for SharedState {
    fn before(&self, alone: &Forbid, is_long: bool) {
        let system = system();
        self.own_time.add(self.moment(system, alone, true));
        if is_long {
            self.in_long_call.set(system.this_task() as u32);
        }
    }

    fn contested_blanks(&self) -> u32 {
        self.turns.as_ref().map_or(0, Turns::contested_blanks)
    }

    fn after(&self, alone: &Forbid, sleep: Option<Sleep>) {
        let (system, has_slept) = (system(), sleep.is_some());
        let now = self.moment(system, alone, false);
        let follows_ours = self.own_time.add(now);
        self.has_slept.set(has_slept);
        if sleep == Some(Sleep::InOtherCall) && !follows_ours {
            self.counters.untimed_calls.add(1);
            self.counters.hidden_switches.add(2);
        }
        if sleep == Some(Sleep::InOtherCall) && system.this_task() == self.collector.task() {
            self.glimpses.has_waited.set(true);
            self.glimpses.look(alone, self.paging, now.time_base);
        }
        let is_owed = self.in_long_call.get() == system.this_task() as u32 && {
            self.in_long_call.set(0);
            self.is_turn_owed.take()
        };
        if !has_slept {
            return;
        }
        let is_next_after = |switches: u32| now.switches == switches.wrapping_add(1);
        // If another of our tasks has done the preempting, it has counted the switch back.
        let has_preempted = !follows_ours && !is_next_after(self.handed_over_at.get());
        (self.counters.task_switches).add(1 + u32::from(has_preempted));
        if self.turns.is_none() || follows_ours && !is_owed {
            return;
        }
        (self.is_turn_owed).set(system.next_task() == self.in_long_call.get());
        if self.is_turn_owed.get() {
            return;
        }
        let preempted = match is_next_after(self.woken_at.get()) {
            _ if !has_preempted && !follows_ours => None,
            true => Some(self.woken_from.get()),
            // A tick may have made the sampler task ready since.
            false => turn::last_of_several(self.sampler_task.get()),
        };
        // SAFETY: nothing here waits.
        if let Some(task) = preempted.and_then(|it| unsafe { task::find(alone, it) }) {
            self.give_turn_back(system, task);
        }
    }
}
