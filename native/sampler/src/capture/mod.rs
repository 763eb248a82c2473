//! The part of sampling that touches the machine.
//!
//! What runs in an interrupt or in the sampler task only copies words into a ring. It calls nothing
//! that waits, uses no static, and cannot panic: a test follows the calls of every function named
//! `hieronymus_interrupt_…` in the finished executable.

mod deferred;
mod handlers;
mod look;
mod monitor;
mod probe;
mod record;
mod rig;
mod ring;
mod schedule;
mod source;

pub use look::Look;
pub use record::{Ending, Inspector, Record};
pub use rig::{TASK_PLACES, task_place};
pub use ring::Records;
pub use source::{Books, Sampler};
