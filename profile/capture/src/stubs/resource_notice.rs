//! What the stubs tell of resources: blocks of memory, and locks.

use core::sync::atomic::AtomicU32;

use super::kind::NoticeKind;
use super::recent::{Key, chain};

/// The most callers that such a notice keeps.
pub const MOST_RESOURCE_RETURNS: usize = 61;

impl NoticeKind {
    /// This and all later kinds are those of a [`ResourceNotice`]. A call has given `block`.
    pub const ALLOCATED: Self = Self(5);
    /// `block` is about to be freed: one of exec's, or of a C library's.
    pub const FREED: Self = Self(6);
    pub const FREED_IN_C: Self = Self(7);
    /// The same for a system object. If it is a pool, its blocks go with it.
    pub const DELETED: Self = Self(8);
    /// The blocks of the pool at `block` are about to be freed.
    pub const FLUSHED: Self = Self(9);
    /// A call has begun that may move `block`, or that runs on a stack that cannot be walked. In that case `size`
    /// is the stack pointer, and otherwise 0.
    pub const ENTERED: Self = Self(10);
    /// Such a call has returned. `block` is 0 if it has failed.
    pub const RETURNED: Self = Self(11);
    /// The ring is full, and the stubs tell no more. `block` and `size` are the time base.
    pub const OVERFLOW: Self = Self(12);
}

/// It lies in the ring among the other notices, and begins as they do. That of a free ends after `shape`. The kinds for
/// locks say what they keep in `block`, `size` and `subject`.
#[repr(C)]
pub struct ResourceNotice {
    pub bytes: AtomicU32,
    pub kind: AtomicU32,
    pub route: AtomicU32,
    pub task: AtomicU32,
    pub block: AtomicU32,
    pub size: AtomicU32,
    /// The pool, if the function takes one.
    pub subject: AtomicU32,
    /// The bytes of the return addresses, plus 1 if those are all that the stack has.
    pub shape: AtomicU32,
    /// Of the route and the return addresses.
    pub hash: AtomicU32,
    /// The time base at the call.
    pub time: [AtomicU32; 2],
    pub returns: [AtomicU32; MOST_RESOURCE_RETURNS],
}

impl ResourceNotice {
    /// What tells one site's allocations from another's.
    #[inline(always)]
    pub(crate) fn chain(&self) -> (Key, &[AtomicU32]) {
        chain([&self.route, &self.task, &self.shape], &self.returns)
    }
}
