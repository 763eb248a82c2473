//! Small blocks that a task has freed, and takes again without a call of the OS.
//!
//! A pool's call costs several times as much, and the collector needs some dozen blocks for each
//! command that it sees start.

use core::ffi::c_void;
use core::ptr;
use core::sync::atomic::{AtomicPtr, AtomicU8, Ordering::Relaxed};

/// Small blocks come in multiples of this size, up to so many times that.
const STEP: u32 = 16;
const SIZES: usize = 12;
/// The most blocks of one size that are kept.
const MOST: u8 = 8;

/// A list for each size. Only one task at a time uses them, and no interrupt.
pub struct SpareBlocks {
    first: [AtomicPtr<c_void>; SIZES],
    counts: [AtomicU8; SIZES],
}

/// The size of the block that a request for so many bytes gets.
#[inline]
pub fn rounded(bytes: u32) -> u32 {
    match bytes <= STEP * SIZES as u32 {
        true => bytes.next_multiple_of(STEP),
        false => bytes,
    }
}

#[inline]
fn list_of(bytes: u32) -> usize {
    (bytes.wrapping_sub(1) / STEP) as usize
}

impl SpareBlocks {
    pub const fn new() -> Self {
        Self {
            first: [const { AtomicPtr::new(ptr::null_mut()) }; SIZES],
            counts: [const { AtomicU8::new(0) }; SIZES],
        }
    }

    /// A block of a [`rounded`] size, if one is spare.
    #[inline]
    pub fn take(&self, bytes: u32) -> Option<*mut c_void> {
        let list = list_of(bytes);
        let left = self.counts.get(list)?.load(Relaxed).checked_sub(1)?;
        let block = self.first[list].load(Relaxed);
        // SAFETY: the list is not empty, and `keep` has put the next block into this one's first word.
        self.first[list].store(unsafe { block.cast::<*mut c_void>().read() }, Relaxed);
        self.counts[list].store(left, Relaxed);
        Some(block)
    }

    /// Returns whether it has kept the block.
    ///
    /// # Safety
    /// The block must have this [`rounded`] size, be aligned for a pointer, and be no longer in use. It
    /// must stay valid for as long as any is taken.
    #[inline]
    pub unsafe fn keep(&self, block: *mut c_void, bytes: u32) -> bool {
        let list = list_of(bytes);
        let Some(count) = self.counts.get(list).filter(|it| it.load(Relaxed) < MOST) else {
            return false;
        };
        // SAFETY: passed on to the caller.
        unsafe { (block.cast::<*mut c_void>()).write(self.first[list].load(Relaxed)) };
        self.first[list].store(block, Relaxed);
        count.store(count.load(Relaxed) + 1, Relaxed);
        true
    }

    /// Forgets all blocks, for when their pool has gone.
    pub fn clear(&self) {
        self.counts.iter().for_each(|count| count.store(0, Relaxed));
    }
}
