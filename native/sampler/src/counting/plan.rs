//! Which slots to patch, and what for.

use alloc::vec::Vec;

use amiga::interfaces::Listed;
use hieronymus_capture::PatchedFunction;
use hieronymus_recording::Counting;

pub struct CountingPlan {
    /// What the user typed, for the recording.
    pub asked: Counting,
    /// The slots to patch, each once. A function's id is its index here.
    pub patches: Vec<Patch>,
    /// Every task's calls count, and not only those of the chosen tasks.
    pub takes_all_tasks: bool,
}

/// One slot of an interface.
pub struct Patch {
    pub interface: Listed,
    pub position: u32,
    pub function: PatchedFunction,
}
