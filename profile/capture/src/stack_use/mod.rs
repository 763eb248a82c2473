//! How much of their stacks tasks use: by their samples, by a pattern, and at a crash.

pub mod overflow;
pub mod pattern;
pub mod sampled;

/// A task's first frame lies this close to the end of its stack.
pub const FIRST_FRAME_BYTES: u32 = 256;
