//! How much of its stack a task has used.

use crate::sample::{Micros, StackId};
use crate::task::TaskId;

/// A task has used at least so much of a stack. It may have several, one after the other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StackUse {
    pub task: TaskId,
    /// In bytes, like `size`.
    pub used: u32,
    pub size: u32,
    /// Where the task was, if a sample has found it so deep.
    pub stack: StackId,
    /// `None` for a sample. Otherwise a scan has found the traces of a call that came after this time.
    pub since: Option<Micros>,
}
