//! A report as text, JSON or folded stacks. Nothing here knows any one table.

mod folded;
pub mod grid;
pub(crate) mod header;
pub mod json;
mod layout;
pub mod number;
pub(crate) mod print;
mod strings;

pub use strings::*;
