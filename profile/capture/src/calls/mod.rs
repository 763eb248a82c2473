//! `COUNT`, `FILES` and `FRAME`: sums what the stubs have counted and noted.

mod counter;
mod file_sums;
mod files;
mod frames;
mod position;

pub use counter::{CallCounter, Reading};
