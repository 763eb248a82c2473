//! Rust's heap, in one memory pool that is freed whole when the program ends.
//!
//! Requests that the system refuses are met from a reserve, and [`is_low`] then tells the program
//! to finish with what it has.

use core::alloc::{GlobalAlloc, Layout};
use core::ffi::c_void;
use core::ptr;
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering::Relaxed};

use amiga_sys::{
    ASO_MemoryOvr, ASOPOOL_MFlags, ASOPOOL_Protected, ASOPOOL_Puddle, ASOPOOL_Threshold,
    ASOT_MEMPOOL, END, MEMF_SHARED, TRUE, tag,
};

use crate::fault::{self, Fault};
use crate::memory::SysObject;
use crate::system::exec;
use crate::{Result, reserve, sleep, spare_blocks};

static POOL: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
static TAKEN: AtomicU32 = AtomicU32::new(0);
static LOW: AtomicBool = AtomicBool::new(false);

/// Makes the pool. The heap is usable while the result lives.
///
/// It is shared memory, and so locked: all our tasks use it, also under `Forbid()`, which a page
/// fault would break, and with interrupts off.
pub(crate) fn open() -> Result<SysObject<c_void>> {
    let tags = [
        // The pool's own header would be private to this task.
        tag(ASO_MemoryOvr, MEMF_SHARED),
        tag(ASOPOOL_MFlags, MEMF_SHARED),
        tag(ASOPOOL_Protected, TRUE),
        tag(ASOPOOL_Puddle, 32 * 1024),
        tag(ASOPOOL_Threshold, 4 * 1024),
        END,
    ];
    // SAFETY: these are a pool's tags.
    let pool = unsafe { SysObject::new(ASOT_MEMPOOL, &tags)? };
    POOL.store(pool.as_ptr(), Relaxed);
    fault::forget_spare_blocks();
    // SAFETY: the pool was just made, and lives as long as the heap is used.
    unsafe { reserve::open(exec().AllocPooled(pool.as_ptr(), reserve::BYTES))? };
    Ok(pool)
}

/// Counts memory that is not the heap's among the [`taken_bytes`], for as long as it lives.
pub(crate) struct Charge(u32);

impl Charge {
    pub(crate) fn new(bytes: u32) -> Self {
        TAKEN.fetch_add(bytes, Relaxed);
        Self(bytes)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        TAKEN.fetch_sub(self.0, Relaxed);
    }
}

/// How many bytes the heap and the stacks of our processes have from the system, beside the reserve.
pub fn taken_bytes() -> u32 {
    TAKEN.load(Relaxed)
}

/// Whether the system has run out of memory, so that the reserve had to be used.
pub fn is_low() -> bool {
    LOW.load(Relaxed)
}

/// Whether so much of the reserve is used that only a report's names and text still fit.
pub fn is_nearly_exhausted() -> bool {
    is_low() && reserve::free_bytes() < reserve::BYTES as usize * 5 / 8
}

/// Stands before each block. A block of a [`Budget`] is in that budget's circular list.
#[repr(C)]
struct Header {
    previous: *mut Header,
    next: *mut Header,
    /// What the pool gave, which is aligned to four bytes only.
    memory: *mut c_void,
    bytes: u32,
}

/// The blocks that a [`within`] has taken.
pub(crate) struct Budget {
    blocks: Header,
    left: u32,
}

/// Runs `work` with at most `bytes` of heap. If it fails, all that it took is freed.
///
/// # Safety
/// `work` must not leave heap memory, or an owner of a resource, anywhere but in its result, nor call this again.
pub unsafe fn within<R>(bytes: u32, work: impl FnOnce() -> R) -> core::result::Result<R, Fault> {
    let null = ptr::null_mut();
    let blocks = Header {
        previous: null,
        next: null,
        memory: null.cast(),
        bytes: 0,
    };
    let mut budget = Budget {
        blocks,
        left: bytes,
    };
    let budget = &raw mut budget;
    // SAFETY: the budget outlives the catcher that points at it. Its list holds live blocks only,
    // which after a fault nothing refers to, as the caller promised.
    unsafe {
        let list = &raw mut (*budget).blocks;
        ((*list).previous, (*list).next) = (list, list);
        let result = fault::catch(|| {
            (*fault::catcher()).budget = budget;
            work()
        });
        let mut block = (*list).next;
        while block != list {
            let Header {
                next,
                memory,
                bytes,
                ..
            } = block.read();
            match result {
                Ok(_) => (*block).previous = null,
                Err(_) => Heap::give_back(memory, bytes),
            }
            block = next;
        }
        result
    }
}

/// The program's `#[global_allocator]`.
pub struct Heap;

impl Heap {
    /// Work with a budget may ask for more than there is, and that is no reason to end the run.
    fn take(bytes: u32, has_budget: bool) -> *mut c_void {
        // SAFETY: the pool lives as long as any of our tasks, and guards itself.
        let memory = sleep::brief(|| unsafe { exec().AllocPooled(POOL.load(Relaxed), bytes) });
        if !memory.is_null() {
            TAKEN.fetch_add(bytes, Relaxed);
            return memory;
        } else if !has_budget {
            LOW.store(true, Relaxed);
        }
        reserve::take(bytes)
    }

    /// # Safety
    /// `memory` must be from [`take`](Self::take) with this size, and no longer in use.
    unsafe fn give_back(memory: *mut c_void, bytes: u32) {
        // SAFETY: it goes back to where it came from.
        unsafe {
            match reserve::holds(memory) {
                true => reserve::give_back(memory, bytes),
                false => {
                    TAKEN.fetch_sub(bytes, Relaxed);
                    sleep::brief(|| exec().FreePooled(POOL.load(Relaxed), memory, bytes));
                }
            }
        }
    }
}

// SAFETY: each block is a part of its own of the pool, with room for the header and the alignment.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let alignment = layout.align().max(4);
        let bytes = layout.size() + size_of::<Header>() + alignment - 4;
        let bytes = spare_blocks::rounded(bytes as u32);
        let (spare, catcher) = fault::heap_state();
        // SAFETY: the catcher and its budget are this task's own, in its callers' frames.
        unsafe {
            let catcher = catcher.as_mut();
            let budget = catcher
                .as_ref()
                .map_or(ptr::null_mut(), |catcher| catcher.budget);
            let allowed = budget.is_null() || bytes <= (*budget).left;
            let memory = if allowed {
                (spare.and_then(|spare| spare.take(bytes)))
                    .unwrap_or_else(|| Self::take(bytes, !budget.is_null()))
            } else {
                ptr::null_mut()
            };
            if let Some(catcher) = catcher {
                catcher.refused = memory.is_null();
            }
            if memory.is_null() {
                return ptr::null_mut();
            }
            let block = memory
                .cast::<Header>()
                .add(1)
                .map_addr(|a| a.next_multiple_of(alignment));
            let header = block.sub(1);
            header.write(Header {
                previous: ptr::null_mut(),
                next: ptr::null_mut(),
                memory,
                bytes,
            });
            if !budget.is_null() {
                (*budget).left -= bytes;
                let list = &raw mut (*budget).blocks;
                ((*header).previous, (*header).next) = (list, (*list).next);
                (*(*list).next).previous = header;
                (*list).next = header;
            }
            block.cast()
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        // SAFETY: `alloc` wrote the header. A block is in a list only while its `within` runs, so
        // this task has a catcher, with that budget.
        unsafe {
            let Header {
                previous,
                next,
                memory,
                bytes,
            } = block.cast::<Header>().sub(1).read();
            let (spare, catcher) = fault::heap_state();
            if !previous.is_null() {
                ((*previous).next, (*next).previous) = (next, previous);
                (*(*catcher).budget).left += bytes;
            }
            // While memory is short, another task or another size may need it.
            if is_low() || reserve::holds(memory) || !spare.is_some_and(|it| it.keep(memory, bytes))
            {
                Self::give_back(memory, bytes);
            }
        }
    }
}
