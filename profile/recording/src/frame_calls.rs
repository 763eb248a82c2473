//! Chooses, of the functions that `FRAME=auto` has tried, the one that ends each task's frames.

use alloc::vec::Vec;

use crate::calls::{CountedId, FrameCall};
use crate::task::TaskId;

const MOST_CANDIDATES: usize = 256;
/// A function that was called this often has shown more than a splash screen.
const MANY_CALLS: u64 = 50;
/// With fewer calls, it must have at least this part of those of the function that was called most.
const LEAST_PART: u64 = 8;

/// How often each task has called each function, in the whole run: a range does not change the choice.
#[derive(Default)]
pub struct FrameCallCounts(Vec<(FrameCall, u64)>);

impl FrameCallCounts {
    pub fn add(&mut self, call: FrameCall) {
        match self.0.iter().position(|it| it.0 == call) {
            Some(at) => self.0[at].1 += 1,
            None if self.0.len() < MOST_CANDIDATES => self.0.push((call, 1)),
            None => {}
        }
    }

    /// The function of the lowest rank that the task has called more than now and then.
    pub fn chosen(&self, task: TaskId) -> Option<CountedId> {
        let of_task = || self.0.iter().filter(|it| it.0.task == task);
        let most = of_task().map(|it| it.1).max()?;
        let regular = of_task().filter(|it| {
            it.1 >= MANY_CALLS || it.1 > 1 && it.1 * LEAST_PART >= most || it.1 == most
        });
        Some(regular.min_by_key(|it| it.0.rank)?.0.function)
    }
}
