//! What happens after a panic: the task escapes to its nearest catch point, which gives back what
//! the skipped destructors would have.

use core::fmt::Write;
use core::panic::PanicInfo;
use core::ptr;
use core::sync::atomic::{AtomicPtr, AtomicU32, Ordering::Relaxed};

use ppc_asm::Landing;

use crate::heap::Budget;
use crate::ledger;
use crate::spare_blocks::SpareBlocks;
use crate::system::{Forbid, end_disables, exec, system};

/// Why some work was abandoned.
#[derive(Clone, Debug)]
pub enum Fault {
    OutOfMemory,
    /// A panic, with its place and as much of its message as fits.
    Bug(heapless::String<100>),
}

/// One running [`catch`]. It lives in that call's frame.
pub(crate) struct Catcher {
    landing: Landing,
    /// Where a fault is put. It is large, and a catch without one must not copy it.
    fault: *mut Option<Fault>,
    /// The heap has just refused a request, so a panic of the allocator's is for lack of memory.
    pub(crate) refused: bool,
    pub(crate) budget: *mut Budget,
}

/// A task of ours, and its innermost catcher. Only that task changes it while it is taken.
struct TaskSlot {
    task: AtomicU32,
    catcher: AtomicPtr<Catcher>,
    /// These stay for the next task that takes the slot.
    spare_blocks: SpareBlocks,
}

static TASK_SLOTS: [TaskSlot; 8] = [const {
    TaskSlot {
        task: AtomicU32::new(0),
        catcher: AtomicPtr::new(ptr::null_mut()),
        spare_blocks: SpareBlocks::new(),
    }
}; 8];

fn slot_of(task: u32) -> Option<&'static TaskSlot> {
    TASK_SLOTS
        .iter()
        .find(|slot| slot.task.load(Relaxed) == task)
}

/// This task's innermost catcher, or null.
pub(crate) fn catcher() -> *mut Catcher {
    heap_state().1
}

/// This task's spare blocks, if it has a catcher, and that catcher.
#[inline]
pub(crate) fn heap_state() -> (Option<&'static SpareBlocks>, *mut Catcher) {
    let slot = slot_of(system().this_task() as u32);
    let catcher = slot.map_or(ptr::null_mut(), |slot| slot.catcher.load(Relaxed));
    (slot.map(|slot| &slot.spare_blocks), catcher)
}

/// For a new heap, while only one task runs.
pub(crate) fn forget_spare_blocks() {
    TASK_SLOTS.iter().for_each(|slot| slot.spare_blocks.clear());
}

/// Runs `work`. If it panics, all that it held of the system is given back, and any `Forbid()` is
/// undone. Its heap memory stays in use until the program ends: see [`heap::within`](crate::heap::within).
///
/// # Safety
/// After a panic, no owner of a resource that `work` has taken may be used or dropped: the resource
/// is gone. So `work` must keep such owners in its own frames.
pub(crate) unsafe fn catch<R>(work: impl FnOnce() -> R) -> Result<R, Fault> {
    let mut work = Some(work);
    let mut result = None;
    let mut fault = None;
    // SAFETY: passed on to the caller.
    unsafe { catch_into(&mut fault, &mut || result = work.take().map(|work| work())) };
    result.ok_or_else(|| fault.unwrap_or(Fault::OutOfMemory))
}

/// The same as [`catch`], for work that is done often. `fault` stays as it is if there is none.
///
/// # Safety
/// As for [`catch`].
pub(crate) unsafe fn catch_into(fault: &mut Option<Fault>, mut work: &mut dyn FnMut()) {
    unsafe extern "C" fn enter(work: *mut ()) {
        // SAFETY: it is the reference below, which outlives this call.
        unsafe { (*work.cast::<&mut dyn FnMut()>())() }
    }

    let task = system().this_task() as u32;
    let slot = slot_of(task).or_else(|| {
        let _alone = Forbid::new();
        slot_of(0).inspect(|slot| slot.task.store(task, Relaxed))
    });
    let Some(slot) = slot else {
        return *fault = Some(Fault::OutOfMemory);
    };
    let outer = slot.catcher.load(Relaxed);
    // SAFETY: an outer catcher is in the frame of one of our callers.
    let budget = unsafe { outer.as_ref() }.map_or(ptr::null_mut(), |outer| outer.budget);
    let mut catcher = Catcher {
        landing: Landing::default(),
        fault,
        refused: false,
        budget,
    };
    let this = &raw mut catcher;
    let (mark, forbids) = (ledger::mark(), system().forbid_count());

    slot.catcher.store(this, Relaxed);
    // SAFETY: the landing is used only by `raise`, while this catcher is the innermost.
    let returned = unsafe {
        ppc_asm::call_with_landing(&raw mut (*this).landing, enter, (&raw mut work).cast())
    };
    slot.catcher.store(outer, Relaxed);

    if !returned {
        for _ in forbids..system().forbid_count() {
            // SAFETY: stands in for a `Forbid` whose destructor was skipped.
            unsafe { exec().Permit() };
        }
        ledger::release_since(mark);
    }
    if outer.is_null() {
        slot.task.store(0, Relaxed);
    }
}

/// Abandons this task's work up to its nearest catch point.
pub fn raise(fault: Fault) -> ! {
    end_disables();
    // SAFETY: the catcher is in a caller's frame. No frame of the OS lies between, because every
    // hook has a catcher of its own.
    if let Some(catcher) = unsafe { catcher().as_mut() } {
        // SAFETY: as above; and no type of this crate relies on its destructor for safety.
        unsafe {
            *catcher.fault = Some(fault);
            ppc_asm::escape(catcher.landing)
        }
    }
    loop {
        // SAFETY: with nowhere to go, sleeping for good is what harms the machine least.
        unsafe { exec().Wait(0) };
    }
}

/// What the program's `#[panic_handler]` must call.
pub fn panicked(info: &PanicInfo) -> ! {
    end_disables();
    // Code that has been refused memory may carry on, and then fail in its own way.
    let is_allocator = info
        .location()
        .is_some_and(|at| at.file().ends_with("/alloc.rs"));
    // SAFETY: as in `raise`.
    if is_allocator && unsafe { catcher().as_ref() }.is_some_and(|catcher| catcher.refused) {
        raise(Fault::OutOfMemory);
    }
    let mut text = heapless::String::new();
    // A message that does not fit is cut.
    let _ = match info.location() {
        Some(at) => write!(text, "{}:{}: {}", at.file(), at.line(), info.message()),
        None => write!(text, "{}", info.message()),
    };
    raise(Fault::Bug(text))
}
