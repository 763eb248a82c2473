//! Memory that is set aside at the start, to pay for the report when the system has none left.
//!
//! It is never handed back to the system meanwhile: whoever used up the rest would take it too.

use core::alloc::Layout;
use core::ffi::c_void;
use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use linked_list_allocator::Heap;

use crate::system::Guarded;
use crate::{Error, Result};

pub const BYTES: u32 = 512 * 1024;

static START: AtomicUsize = AtomicUsize::new(0);
static BLOCKS: Guarded<Option<Heap>> = Guarded::new(None);

/// # Safety
/// `memory` must be null, or [`BYTES`] long and ours for as long as the reserve is used.
pub unsafe fn open(memory: *mut c_void) -> Result<()> {
    if memory.is_null() {
        return Err(Error::Memory);
    }
    START.store(memory.addr(), Relaxed);
    // SAFETY: passed on to the caller.
    let heap = unsafe { Heap::new(memory.cast(), BYTES as usize) };
    BLOCKS.with(|blocks| *blocks = Some(heap));
    Ok(())
}

#[inline]
pub fn holds(memory: *mut c_void) -> bool {
    memory.addr().wrapping_sub(START.load(Relaxed)) < BYTES as usize
}

pub fn free_bytes() -> usize {
    BLOCKS.with(|blocks| blocks.as_ref().map_or(0, Heap::free))
}

fn layout(bytes: u32) -> Option<Layout> {
    Layout::from_size_align(bytes as usize, 4).ok()
}

/// Takes a block from the reserve; null if there is no room.
#[cold]
pub fn take(bytes: u32) -> *mut c_void {
    let block = BLOCKS.with(|blocks| blocks.as_mut()?.allocate_first_fit(layout(bytes)?).ok());
    block.map_or(ptr::null_mut(), |block| block.as_ptr().cast())
}

/// # Safety
/// `memory` must be from [`take`] with this size, and no longer in use.
#[cold]
pub unsafe fn give_back(memory: *mut c_void, bytes: u32) {
    BLOCKS.with(|blocks| {
        if let (Some(blocks), Some(block), Some(layout)) =
            (blocks, NonNull::new(memory.cast()), layout(bytes))
        {
            // SAFETY: passed on to the caller.
            unsafe { blocks.deallocate(block, layout) }
        }
    });
}
