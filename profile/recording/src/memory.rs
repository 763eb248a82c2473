//! What `MEMORY` has seen allocated and freed, summed by interval and by the place that allocates.

use alloc::vec::Vec;

use crate::sample::{Micros, StackId};
use crate::task::TaskId;

/// Numbers the places that allocate, from 0 and with no gaps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SiteId(pub u32);

/// The allocations and frees of one interval. An interval ends at every label, and several times a second.
///
/// The first has no length, and only tells the system's free memory at the start. Pauses make no difference.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    /// Counts from 0. After a gap frees are missing, so a reader must go no further.
    pub number: u32,
    pub from: Micros,
    pub until: Micros,
    /// Those that no earlier interval has mentioned.
    pub sites: Vec<Site>,
    pub allocated: Vec<Allocated>,
    pub freed: Vec<Freed>,
    /// How the bytes that each site holds have changed from the interval's start to the first instant at which all
    /// sites together held most. It is empty if that instant is the start.
    pub peak: Vec<HeldChange>,
    /// The tasks whose program has ended in the interval. What they hold from then on is lost until reset, unless
    /// another task frees it.
    pub ended: Vec<TaskId>,
    /// The system's free bytes at about `until`. What the profiler has taken since the start counts as free.
    pub system_free: u64,
    /// Following has ended early, at `until`. No interval comes after this one.
    pub stop: Option<MemoryStop>,
}

/// One task's calls of one allocating function, through one chain of callers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    pub id: SiteId,
    pub task: TaskId,
    /// Its innermost frame is the entry of that function, and the next is the call.
    pub stack: StackId,
    pub allocator: Allocator,
}

/// Who has handed out a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Allocator {
    /// exec.library, also from a pool.
    Exec,
    /// A system object, a pool itself or an item of an item pool. Its size is not known, and is recorded as 0.
    Object,
    /// The `malloc` family, and so `new`.
    CLibrary,
}

/// The calls that have given a block. A `realloc` frees one block and allocates another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allocated {
    pub site: SiteId,
    pub blocks: u64,
    /// As asked for.
    pub bytes: u64,
}

/// Blocks of one site and one interval that are held no more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Freed {
    pub site: SiteId,
    /// How many intervals before this one they were allocated.
    pub age: u32,
    pub blocks: u64,
    pub bytes: u64,
    /// The program has not freed them, but has ended, and so its C library has given them back.
    pub is_given_back: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HeldChange {
    pub site: SiteId,
    pub bytes: i64,
}

/// Why frees could no longer be followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryStop {
    /// The profiler could not run for so long that its ring filled.
    RingFull,
    /// There were [`LIVE_BLOCKS`](crate::limits::LIVE_BLOCKS) blocks.
    TableFull,
    OutOfMemory,
    /// Another program has put its own function in the place of one that frees.
    Displaced,
}
