//! The sum of a recording: its stacks, tasks, names and time, and a selection of them.

pub mod collector_runs;
pub mod filter;
pub mod paged;
pub mod profile;
pub mod range;
pub mod resolved;
pub mod series;
pub mod stacks;
pub mod state;
pub mod tally;
