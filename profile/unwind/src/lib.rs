//! Finds the callers of a sampled PowerPC instruction.
//!
//! A capture holds PC, LR, r0, r12 and the chain words `w0 = [r1 + 4]`, `w1 = [[r1] + 4]` and so on. In
//! the body of a function that calls others, the return addresses are `w1, w2, …`. In a leaf, a
//! prologue or an epilogue they are not, and only the code can tell. [`analyse`] reads it, and
//! needs neither symbols nor unwind tables.
//!
//! Nothing here allocates, recurses or panics, and every walk has a fixed budget of instructions.

#![no_std]

mod backward;
mod code;
mod forward;
mod functions;
mod instruction;
mod rule;
mod top_frame;

pub use code::Code;
pub use functions::{call_target, function_end, is_function_start};
pub use rule::{analyse, analyse_range};
pub use top_frame::TopFrame;
