//! Turns captures into events, while the code and the tasks that they point at are still there.

mod accounts;
mod budget;
mod collector;
mod listener;
mod map;
mod modules;
mod recent;
mod resident;
mod resolver;
mod stacks;
mod stream;
mod tasks;
mod waits;

pub use collector::run;
pub use resident::{is_kernel, segment_of};
pub use resolver::Resolver;
pub use tasks::{Tasks, is_idle};
