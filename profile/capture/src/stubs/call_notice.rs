//! What the stubs tell of calls on files, and of the ends of game frames.

use core::sync::atomic::AtomicU32;

use super::recent::{Key, chain};

/// The most callers that such a call keeps.
pub const MOST_CALL_RETURNS: usize = 16;
/// Of a name that a program gives, with its NUL. The path that DOS gives has at least as many.
pub const NAME_BYTES: usize = 256;

/// A call, several calls summed, or the end of a game frame, as it lies in the ring.
#[repr(C)]
pub struct CallNotice {
    /// Its length. The rest of the struct is the next notice's.
    pub bytes: AtomicU32,
    /// A [`NoticeKind`](super::NoticeKind).
    pub kind: AtomicU32,
    pub route: AtomicU32,
    pub task: AtomicU32,
    pub values: Values,
    /// Of the route and the return addresses.
    pub hash: AtomicU32,
    /// The bytes of the return addresses, plus 1 if those are all that the stack has. A sum has only the first one of its
    /// first call.
    pub shape: AtomicU32,
    /// The return addresses, innermost first, and then any names.
    pub rest: [AtomicU32; MOST_CALL_RETURNS + NAME_BYTES / 2 + 2],
}

impl CallNotice {
    /// What tells the calls through one chain of callers from others.
    #[inline(always)]
    pub(crate) fn chain(&self) -> (Key, &[AtomicU32]) {
        let returns = &self.rest[..MOST_CALL_RETURNS];
        chain([&self.route, &self.task, &self.shape], returns)
    }

    /// Only a [`NAMED_CALL`](super::NoticeKind::NAMED_CALL) has them.
    pub(crate) fn names(&self) -> &[AtomicU32] {
        &self.rest[self.chain().1.len()..]
    }
}

/// A notice's numbers, as the stubs write them. Wide ones have their upper half first.
#[derive(Default)]
#[repr(C)]
pub struct Values {
    /// The handle or lock that the call works on.
    pub subject: AtomicU32,
    /// The bytes that were moved. Only a sum has the upper half, and `calls`.
    pub size: [AtomicU32; 2],
    pub calls: AtomicU32,
    /// The time base at the call and at its return. A sum's later calls add their ticks to `end`.
    pub start: [AtomicU32; 2],
    pub end: [AtomicU32; 2],
    /// r3 and r4 after the call, and r3 to r8 before it.
    pub result: [AtomicU32; 2],
    pub arguments: [AtomicU32; 6],
}
