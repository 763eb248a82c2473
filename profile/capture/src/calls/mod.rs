//! `COUNT`, `FILES` and `FRAME`: sums what the stubs in a library's slots have counted and noted.

mod counter;
mod files;
mod frames;
mod stubs;

pub use counter::{CallCounter, Reading};
pub use stubs::{Call, FileArguments, Notice, PatchedFunction, Stubs, Wrapper};
