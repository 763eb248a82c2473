//! The layout of the ring, through which the stubs tell of calls one by one.

use core::mem::offset_of;
use core::sync::atomic::AtomicU32;

/// The ring has 2 MB, and then room for one notice, so that none is ever split.
pub const RING_BITS: u32 = 21;
pub const RING_BYTES: usize = (1 << RING_BITS) + size_of::<Notice>();
/// While fewer bytes than this are waiting, a call keeps its callers.
pub const ROOM_FOR_CALLERS: usize = (1 << RING_BITS) - (7 << 16);
/// Then calls are summed by their subject, and then by their function. Beyond that they are lost.
pub const ROOM_FOR_SUBJECTS: usize = (1 << RING_BITS) - (2 << 16);
pub const ROOM_FOR_ALL: usize = (1 << RING_BITS) - (1 << 16);
/// The reader is woken when so many bytes are waiting.
pub const WAKING_BYTES: usize = 30_000;

pub const MOST_RETURNS: usize = 16;
/// Of a name that a program gives, with its NUL. The path that DOS gives has at least as many.
pub const NAME_BYTES: usize = 256;
/// The length of a notice is a multiple of this.
pub const ALIGNMENT: usize = 32;
/// The length of a notice with one return address.
pub const LEAST_BYTES: usize = (offset_of!(Notice, rest) + 4).next_multiple_of(ALIGNMENT);

/// The values of [`Notice::kind`].
pub mod kind {
    pub const FRAME_END: u32 = 0;
    pub const CALL: u32 = 1;
    /// The return addresses are followed by a C string, a byte of [`path`](super::path), and another.
    pub const NAMED_CALL: u32 = 2;
    pub const SUM_BY_SUBJECT: u32 = 3;
    /// Its subject is 1 if the function opens or closes and has returned 0.
    pub const SUM_BY_FUNCTION: u32 = 4;
}

/// What follows a name. After a 0, nothing does.
pub mod path {
    pub const WHOLE: u8 = 1;
    pub const DIRECTORY: u8 = 2;
}

/// A call, several calls summed, or the end of a game frame. Wide numbers have their upper half first.
#[repr(C)]
pub struct Notice {
    /// Its length. The rest of the struct is the next notice's.
    pub bytes: AtomicU32,
    pub kind: AtomicU32,
    pub route: AtomicU32,
    pub task: AtomicU32,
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
    /// A [`Shape`](super::block::Shape).
    pub shape: AtomicU32,
    /// The return addresses, innermost first, and then any names.
    pub rest: [AtomicU32; MOST_RETURNS + NAME_BYTES / 2 + 3],
}

const _: () = {
    let with_callers = (offset_of!(Notice, rest) + 4 * MOST_RETURNS).next_multiple_of(ALIGNMENT);
    assert!(ROOM_FOR_CALLERS / with_callers >= 10_000);
    assert!(size_of::<Notice>().is_multiple_of(ALIGNMENT));
};
