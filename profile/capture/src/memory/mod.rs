//! `MEMORY`: follows each block from its allocation to its free, by the stubs' notices.

mod allocators;
mod blocks;
mod follower;
mod holders;
mod ledger;
#[cfg(test)]
mod ledger_tests;
mod notice;

pub use allocators::{ALLOCATORS, Allocation, BlockSize, C_LIBRARY, Way};
pub use follower::MemoryFollower;
pub use notice::{BlockNotice, MOST_BLOCK_RETURNS};
