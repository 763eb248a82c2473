//! What is remembered of the calls around code that cannot be read.

use alloc::vec::Vec;
use core::ops::Range;

use hieronymus_recording::ReturnAddress;
use hieronymus_unwind::TopFrame;

/// Takes the place of a word that may or may not be a caller. No instruction has this address.
pub const DOUBTFUL: ReturnAddress = ReturnAddress(1);

/// Where the callers are, and whether `w1` is in doubt.
pub type Answer = (TopFrame, bool);

/// The functions that direct calls lead to, by a hash of their return addresses.
#[derive(Default)]
pub struct Callees {
    pub known: Vec<(ReturnAddress, Range<u32>)>,
    /// The map's count of segments when they were found.
    pub segments_seen: u32,
    /// LR, `w1`, `w2` and the map's version at the last sample in no module. The next has the same as a
    /// rule.
    pub last: Option<([u32; 4], Answer)>,
}
