//! Decides, as tasks come and go, which of them are [`Chosen`](crate::chosen::Chosen).

use hieronymus_recording::{Module, RuntimeAddress, Task, TaskId, TaskRole};

use crate::chosen::LiveTask;
use crate::intake::Intake;
use crate::machine::{Machine, TaskAddress};
use crate::tasks::Arrival;

impl<M: Machine> Intake<M> {
    /// Whether a task is chosen, even one that has arrived since the last refresh.
    pub fn is_chosen(&mut self, id: TaskId) -> bool {
        self.chosen.contains(id) || {
            self.choose_among_arrivals();
            self.chosen.contains(id)
        }
    }

    /// Whether an address is in the chosen program. Its interrupts, and those of its tasks that end
    /// before they are seen, are known by nothing else.
    pub fn is_chosen_code(&mut self, address: RuntimeAddress) -> bool {
        let map = &mut self.resolver.map;
        let module = map.resolve(address, &mut self.stream.out).frame.module;
        (map.module(module)).is_some_and(|it| self.chosen.would_choose(&Task::default(), it))
    }

    pub(crate) fn is_our_library(&mut self, address: RuntimeAddress) -> bool {
        let map = &mut self.resolver.map;
        let module = map.resolve(address, &mut self.stream.out).frame.module;
        map.module(module).is_some_and(Module::is_our_library)
    }

    /// Follows the tasks that have come and gone.
    pub(crate) fn update_chosen(&mut self) {
        if !self.tasks.notes_arrivals() {
            return;
        }
        self.choose_among_arrivals();
        for tasks in [&mut self.chosen.tasks, &mut self.chosen.others] {
            tasks.retain(|task| self.tasks.is_at(task.id, task.address));
        }
    }

    fn choose_among_arrivals(&mut self) {
        for Arrival {
            seen,
            task,
            program,
        } in self.tasks.take_arrivals()
        {
            let live = LiveTask {
                id: task.id,
                address: seen.address,
                role: task.role,
            };
            if task.role == TaskRole::Profiler {
            } else if self.chooses(seen.address, &task) {
                self.chosen.tasks.push(live);
                // The program may make its calls and be unloaded before any sample finds it.
                if let Some(start) = program.start {
                    self.resolver.map.resolve(start, &mut self.stream.out);
                }
            } else if seen.process_id != 0 && (seen.is_command || !seen.is_shell) {
                self.chosen.others.push(live);
            }
        }
    }

    fn chooses(&mut self, address: TaskAddress, task: &Task) -> bool {
        if (self.chosen.chooser)(task) || task.parent.is_some_and(|id| self.chosen.contains(id)) {
            return true;
        }
        // A plain task has no parent, but its code is in its program's file.
        let stack = task.program.is_empty().then(|| self.stack_of(address));
        let module = (stack.flatten()).and_then(|stack| self.resolver.outermost_module(stack));
        module.is_some_and(|module| self.chosen.would_choose(task, module))
    }
}
