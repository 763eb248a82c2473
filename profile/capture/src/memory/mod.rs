//! `MEMORY`: follows each block from its allocation to its free, by the stubs' notices.

mod allocators;
mod blocks;
mod follower;
mod holders;
mod ledger;
#[cfg(test)]
mod ledger_tests;

pub use allocators::{ALLOCATORS, C_LIBRARY};
pub use follower::MemoryFollower;
