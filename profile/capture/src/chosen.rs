//! The tasks that the user has asked about, and those that they start.

use alloc::boxed::Box;
use alloc::vec::Vec;

use hieronymus_recording::{Module, Task, TaskId, TaskRole};

use crate::machine::TaskAddress;

/// Says whether a task is one of those that the user asked about.
pub type Chooser = Box<dyn Fn(&Task) -> bool + Send>;

/// A task that was alive at the last refresh.
#[derive(Clone, Copy)]
pub struct LiveTask {
    pub id: TaskId,
    pub address: TaskAddress,
    pub role: TaskRole,
}

pub struct Chosen {
    pub(crate) chooser: Chooser,
    /// The chosen tasks, in order of their ids.
    pub tasks: Vec<LiveTask>,
    /// The tasks that are not chosen, and cannot be replaced by one that is without DOS telling us.
    /// That leaves out plain tasks, and shells that await a command. Ours are left out too, so that
    /// the stubs hide no call of an interrupt that lands in them.
    pub others: Vec<LiveTask>,
}

impl Chosen {
    pub fn new(chooser: Chooser) -> Self {
        Self {
            chooser,
            tasks: Vec::new(),
            others: Vec::new(),
        }
    }

    pub(crate) fn contains(&self, id: TaskId) -> bool {
        self.tasks.binary_search_by_key(&id, |task| task.id).is_ok()
    }

    /// Whether a task would be chosen if it ran this program.
    pub(crate) fn would_choose(&self, task: &Task, program: &Module) -> bool {
        (self.chooser)(&Task {
            program: program.path.clone(),
            ..task.clone()
        })
    }
}
