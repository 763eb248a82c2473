//! Gives a task that the profiler has preempted the rest of its turn. [`Turns`] keeps the books.
//!
//! [`Turns`]: hieronymus_capture::Turns

use amiga::system::System;
use amiga::task::Alive;
use amiga::turn;
use hieronymus_capture::{Runner, Turns, Word};

use crate::shared::SharedState;

impl SharedState {
    #[inline]
    fn is_own(&self, task: u32) -> bool {
        task == self.sampler_task.get()
            || task == self.collector.task() as u32
            || task == self.main_task
    }

    /// `under_way` is how many of our own switches have been counted and are still to come.
    #[inline]
    fn switches(&self, system: System, under_way: u32) -> (u32, u32) {
        let counters = &self.counters;
        let own = (counters.sampler_wakes.get().wrapping_mul(2))
            .wrapping_add(counters.task_switches.get());
        let all = system.switches().wrapping_add(under_way);
        (own, all.wrapping_sub(own))
    }

    /// For any of our tasks, when it has preempted `task`. Returns whether that goes on before its equals.
    #[cold]
    #[inline(never)]
    pub fn give_turn_back(&self, system: System, task: Alive) -> bool {
        let address = task.address();
        if self.is_own(address) || turn::equal_ahead(task).is_none() {
            return true;
        }
        let (own_switches, other_switches) = self.switches(system, 1);
        let runner = Runner {
            task: address,
            priority: task.priority(),
            has_equals: true,
            own_switches,
            other_switches,
        };
        self.turns.as_ref().is_some_and(|it| it.gives_back(runner)) && turn::put_first(task)
    }

    /// Has the sampler task preempt a task whose turn is over.
    ///
    /// # Safety
    /// Only in the interrupt of a vertical blank.
    #[inline]
    pub unsafe fn count_down_turn(&self, turns: &Turns, system: System) {
        let (task, priority) = (system.this_task() as u32, turn::running_priority(system));
        if self.is_own(task) {
            return turns.count_blank();
        }
        // SAFETY: this is an interrupt.
        let next = unsafe { turn::queue(system) }.next();
        let (own_switches, other_switches) = self.switches(system, 0);
        let runner = Runner {
            task,
            priority,
            has_equals: next.is_some_and(|(_, theirs)| theirs == priority),
            own_switches,
            other_switches,
        };
        if turns.is_overrun(runner) {
            self.wake_sampler_task(system);
        }
    }
}
