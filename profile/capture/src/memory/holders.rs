//! Finds out when the programs of the tasks that have allocated have ended.

use alloc::vec::Vec;

use hieronymus_recording::TaskId;

use crate::intake::Intake;
use crate::machine::{Machine, TaskList};
use crate::tasks::{Member, Tasks};

/// A task that has allocated.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Holder {
    pub task: Member,
    /// The task that has run its program's file. A plain task does not tell.
    pub program: Option<Member>,
}

impl Holder {
    pub fn is_of_another_program(self, other: Self) -> bool {
        (self.program.zip(other.program)).is_some_and(|(one, other)| one != other)
    }
}

#[derive(Default)]
pub struct Holders {
    holders: Vec<Holder>,
    /// Those that have crashed or been suspended. No census finds them meanwhile, and if they go on, it is under
    /// another id.
    stopped: Vec<Member>,
}

fn is_alive(member: Member, stopped: &mut Vec<Member>, tasks: &mut Tasks<impl TaskList>) -> bool {
    if tasks.exists(member.id) {
        return true;
    }
    let was_stopped = stopped.contains(&member);
    let is_stopped = member.process_id != 0 && tasks.list.is_stopped(member.process_id);
    stopped.extend((is_stopped && !was_stopped).then_some(member));
    is_stopped || was_stopped && tasks.is_in_a_program(member.process_id)
}

impl Holders {
    pub fn add(&mut self, holder: Holder) {
        if !self.holders.contains(&holder) {
            self.holders.push(holder);
        }
    }

    /// Takes out those that have ended, as their program has. One whose program is not known waits for all chosen ones.
    pub fn take_ended(&mut self, intake: &mut Intake<impl Machine>) -> Vec<TaskId> {
        let (tasks, chosen, stopped) = (&mut intake.tasks, &intake.chosen.tasks, &mut self.stopped);
        let has_ended = |it: &mut Holder| {
            let has_program = match it.program {
                Some(program) => is_alive(program, stopped, tasks),
                None => {
                    !stopped.is_empty()
                        || chosen
                            .iter()
                            .any(|it| tasks.members_at(it.address).1.is_some())
                }
            };
            !is_alive(it.task, stopped, tasks) && !has_program
        };
        self.holders
            .extract_if(.., has_ended)
            .map(|it| it.task.id)
            .collect()
    }
}
