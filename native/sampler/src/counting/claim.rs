//! Keeps two profilers from patching at once, whichever builds they are.
//!
//! The one that patches has a semaphore of a fixed name in exec's list. Release 0.1.0 does not look for
//! that. It looks for its own block, and refuses to count if that has a reader. So its block is given
//! a reader or, if it has made none, it is shown a stand-in.

use core::cell::UnsafeCell;
use core::ffi::CStr;
use core::sync::atomic::AtomicU32;

use amiga::system::{Forbid, exec, system};
use amiga_sys::SignalSemaphore;
use hieronymus_capture::Word;
use hieronymus_channel::semaphore;

/// No later build may change this name.
const NAME: &CStr = c"Hieronymus counting";
const FIRST_RELEASE: &CStr = c"Hieronymus stubs 1";

/// The block of release 0.1.0, from its semaphore on. That release takes the 44 KB before it for its
/// own too, and reads them.
#[repr(C)]
struct FirstRelease {
    semaphore: UnsafeCell<SignalSemaphore>,
    _name: [u8; FIRST_RELEASE.count_bytes() + 1],
    _machine: [u32; 2],
    stubs: u32,
    _tables: [u32; 3],
    reader: AtomicU32,
    signals: AtomicU32,
}

/// It lies at the end of the block, since release 0.1.0 keeps the address of what it has found.
#[repr(C)]
pub struct Claim {
    stand_in: FirstRelease,
    semaphore: UnsafeCell<SignalSemaphore>,
}

fn find(name: &CStr, _: &Forbid) -> *mut SignalSemaphore {
    // SAFETY: the name is a C string, and the list holds still.
    unsafe { exec().FindSemaphore(name.as_ptr().cast()) }
}

fn first_release(forbid: &Forbid) -> Option<&'static FirstRelease> {
    // SAFETY: what has this name has this layout, and is never freed.
    unsafe { find(FIRST_RELEASE, forbid).cast::<FirstRelease>().as_ref() }
}

impl Claim {
    /// No slot may point into the 32 KB from `data` on.
    pub fn fill(&mut self, data: u32) {
        let stand_in = &mut self.stand_in;
        stand_in.stubs = data;
        // It has a reader for ever, in case it is found just before it is withdrawn.
        stand_in.reader.set(u32::MAX);
    }

    /// Returns whether nobody else was patching.
    pub fn take(&'static self, forbid: &Forbid) -> bool {
        let released = first_release(forbid);
        if !find(NAME, forbid).is_null() || released.is_some_and(|it| it.reader.get() != 0) {
            return false;
        }
        // SAFETY: the semaphores stay and are in no list, and `give_back` comes before the names go.
        unsafe {
            semaphore::publish(self.semaphore.get(), NAME);
            match released {
                Some(block) => {
                    // A task that wakes in one of its wrappers then signals nothing.
                    block.signals.set(0);
                    block.reader.release(system().this_task() as u32);
                }
                None => semaphore::publish(self.stand_in.semaphore.get(), FIRST_RELEASE),
            }
        }
        true
    }

    /// # Safety
    /// It must follow a [`take`](Self::take) that has succeeded, once.
    pub unsafe fn give_back(&self) {
        let forbid = Forbid::new();
        // SAFETY: `take` has put these in the list.
        unsafe {
            match first_release(&forbid) {
                Some(it) if core::ptr::eq(it, &self.stand_in) => {
                    exec().RemSemaphore(it.semaphore.get());
                }
                Some(block) => block.reader.set(0),
                None => {}
            }
            exec().RemSemaphore(self.semaphore.get());
        }
    }
}
