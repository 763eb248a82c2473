//! What `LOCKS` has seen of semaphores and mutexes.

use alloc::vec::Vec;

use crate::sample::{Micros, StackId};
use crate::task::TaskId;

/// A task has waited for a lock that others held. A pause, or the end of the run, ends the wait too.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LockWait {
    pub task: TaskId,
    pub priority: i8,
    /// Its innermost frame is the entry of the function that obtains, and the next is the call.
    pub stack: StackId,
    /// The lock's address.
    pub lock: u32,
    pub start: Micros,
    /// Who held the lock, in order. The last ends where the task was given it, and became ready.
    pub holds: Vec<Hold>,
}

/// A part of a wait in which one task held the lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hold {
    pub length: Micros,
    /// `None` if it is not known, as of a mutex that has not been released.
    pub holder: Option<TaskId>,
    /// The holder's priority and its call as it released the lock. Without a release there are none.
    pub priority: Option<i8>,
    pub stack: StackId,
}

impl LockWait {
    pub fn stacks_mut(&mut self) -> impl Iterator<Item = &mut StackId> {
        let of_holders = self.holds.iter_mut().map(|it| &mut it.stack);
        of_holders.chain([&mut self.stack])
    }
}
