//! Finds out when the programs of the tasks that have allocated have ended.

use alloc::vec::Vec;

use hieronymus_recording::TaskId;

use crate::intake::Intake;
use crate::machine::Machine;

/// A task that has allocated.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Holder {
    pub task: TaskId,
    /// The task that has run its program's file. A plain task does not tell.
    pub program: Option<TaskId>,
}

impl Holder {
    pub fn is_of_another_program(self, other: Self) -> bool {
        self.program
            .zip(other.program)
            .is_some_and(|(one, other)| one != other)
    }
}

#[derive(Default)]
pub struct Holders(Vec<Holder>);

impl Holders {
    pub fn add(&mut self, holder: Holder) {
        if !self.0.contains(&holder) {
            self.0.push(holder);
        }
    }

    /// Takes out those that have ended, as their program has. One whose program is not known waits for all chosen ones.
    pub fn take_ended(&mut self, intake: &Intake<impl Machine>) -> Vec<TaskId> {
        let (tasks, chosen) = (&intake.tasks, &intake.chosen.tasks);
        let has_ended = |it: &mut Holder| {
            !tasks.exists(it.task)
                && match it.program {
                    Some(program) => !tasks.exists(program),
                    None => chosen
                        .iter()
                        .all(|it| tasks.program_at(it.address).is_none()),
                }
        };
        self.0.extract_if(.., has_ended).map(|it| it.task).collect()
    }
}
