//! Samples, and the interned stacks that they point at.

use crate::module::Frame;
use crate::task::TaskId;

/// Microseconds since sampling began. Time goes on during a pause.
pub type Micros = u64;

/// Numbers stacks from 1, in the order in which they were seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StackId(pub u32);

impl StackId {
    /// The stack of no frames, which needs no event.
    pub const EMPTY: Self = Self(0);
}

/// A stack: the stack of its callers, and one more frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stack {
    pub id: StackId,
    /// Always less than `id`.
    pub callers: StackId,
    pub frame: Frame,
}

/// One capture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample {
    /// Rises from sample to sample among those that found their task running; waiting and ready
    /// ones may stand a little before or after their neighbours.
    pub time: Micros,
    pub task: TaskId,
    pub stack: StackId,
    /// What the sample stands for, in the run's [`Unit`](crate::Unit), up to `time`.
    pub weight: u32,
    pub flags: SampleFlags,
}

impl Sample {
    /// How much of a weight that counts slots, at `rate` a second, lies after `time`. Each slot counts where it
    /// ends, so the parts on either side add up to the weight.
    pub fn weight_after(&self, time: Micros, rate: u32) -> u32 {
        let slots = self.time.saturating_sub(time).saturating_mul(rate.into());
        slots.div_ceil(1_000_000).min(self.weight.into()) as u32
    }
}

bitflags::bitflags! {
    /// What else is known of a sample. Without `WAITING` or `READY` its task had the CPU.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub struct SampleFlags: u8 {
        /// The task held `Forbid()`.
        const FORBID = 1;
        /// The stack is from the end of a `Forbid()` or a `Disable()`, and stands for slots inside it.
        const DEFERRED = 1 << 1;
        /// The innermost frame is missing: the stack has callers only. With `DEFERRED`, the sample has had
        /// no interrupt of its own, and repeats the stack of the one before it.
        const NO_PC = 1 << 2;
        /// The task was waiting for a signal.
        const WAITING = 1 << 3;
        /// The task could have run, but another had the CPU.
        const READY = 1 << 4;
    }
}
