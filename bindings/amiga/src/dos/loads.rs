//! News of each file that `LoadSeg` loads, from dos.library 54.50 on.

use alloc::boxed::Box;
use core::ffi::c_void;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use amiga_sys::{BPTR, DC_AddLoadSegHookW, DC_RemLoadSegHookW, END, Hook, tag_pointer};

use super::{dos, last_error, version};
use crate::clock::Clock;
use crate::interrupt::SharedU64;
use crate::ledger::{Held, Order};
use crate::memory::Locked;
use crate::signal::{Signal, Signals, Waker};
use crate::system::{Forbid, system};
use crate::{Result, hook};

/// An older DOS passes over the tag, and reports success.
const FIRST_VERSION: (u16, u16) = (54, 50);
/// Loads beyond so many that have not been taken are left out.
const QUEUE: usize = 32;

/// What the hook and its owner share. The hook comes first, so that its address is that of all.
#[repr(C)]
struct Shared {
    hook: Hook,
    clock: Clock,
    owner: Waker,
    reminder: Option<*const dyn Fn()>,
    /// How many tasks are inside the hook.
    callers: AtomicU32,
    /// The seglist of the last task to have entered the hook, until a task leaves it.
    inside: AtomicU32,
    /// How many loads have been written, and how many taken. The counters wrap.
    written: AtomicU32,
    taken: AtomicU32,
    /// The time base and the seglist of each load.
    loads: [(SharedU64, AtomicU32); QUEUE],
}

/// Signals this process after each `LoadSeg`, before any of the new code runs.
pub struct LoadNews {
    _installed: Held,
    shared: Locked<Shared>,
    signal: Signal,
    _reminder: Option<Box<dyn Fn()>>,
}

impl LoadNews {
    /// `None` if DOS is too old. A `reminder` is called in place of the signal, unless many loads are
    /// waiting. It runs in the loader's task, and must not wait, allocate or panic.
    pub fn new(clock: Clock, reminder: Option<Box<dyn Fn()>>) -> Result<Option<Self>> {
        if version() < FIRST_VERSION {
            return Ok(None);
        }
        let signal = Signal::new()?;
        // SAFETY: the hook is removed, and has returned, before its memory and the signal are freed.
        unsafe {
            let shared = Locked::new(Shared {
                hook: hook::raw(note_load, core::ptr::null_mut()),
                clock,
                owner: signal.waker(),
                reminder: reminder.as_deref().map(core::ptr::from_ref),
                callers: AtomicU32::new(0),
                inside: AtomicU32::new(0),
                written: AtomicU32::new(0),
                taken: AtomicU32::new(0),
                loads: Default::default(),
            })?;
            let tags = [tag_pointer(DC_AddLoadSegHookW, shared.as_ptr()), END];
            if dos().DosControl(tags.as_ptr()) == 0 {
                return Err(last_error());
            }
            Ok(Some(Self {
                _installed: Held::new(Order::Interrupt, [shared.as_ptr() as u32, 0, 0], remove)?,
                shared,
                signal,
                _reminder: reminder,
            }))
        }
    }

    pub fn signals(&self) -> Signals {
        self.signal.signals()
    }

    /// A seglist whose loader is still in the hook, so that none of its code has run.
    pub fn being_loaded(&self) -> Option<BPTR> {
        Some(self.shared.inside.load(Relaxed)).filter(|&it| it != 0)
    }

    /// The time base at the last loading of this seglist, if that is among the latest loads.
    pub fn time_of(&self, seglist: BPTR) -> Option<u64> {
        let _alone = Forbid::new();
        let loads = self.shared.loads.iter();
        let of_it = loads.filter(|(_, loaded)| loaded.load(Relaxed) == seglist);
        of_it.map(|(time, _)| time.get()).max()
    }

    /// Whether a load has not been taken.
    pub fn has_any(&self) -> bool {
        self.shared.taken.load(Relaxed) != self.shared.written.load(Relaxed)
    }

    /// The time base and the seglist of the oldest load that has not been taken.
    pub fn take(&self) -> Option<(u64, BPTR)> {
        let shared = &*self.shared;
        let taken = shared.taken.load(Relaxed);
        if taken == shared.written.load(Relaxed) {
            return None;
        }
        ppc_asm::barrier();
        let (time, seglist) = &shared.loads[taken as usize % QUEUE];
        let load = (time.get(), seglist.load(Relaxed));
        ppc_asm::barrier();
        shared.taken.store(taken.wrapping_add(1), Relaxed);
        Some(load)
    }
}

/// Runs in the process that loads the file, on its stack.
unsafe extern "C" fn note_load(hook: *mut Hook, _name: *mut c_void, seglist: *mut c_void) -> u32 {
    // SAFETY: `remove` waits for the callers, so the memory stays.
    let shared = unsafe { &*hook.cast::<Shared>() };
    shared.callers.fetch_add(1, Relaxed);
    let alone = Forbid::new();
    let written = shared.written.load(Relaxed);
    let waiting = written.wrapping_sub(shared.taken.load(Relaxed));
    if waiting < QUEUE as u32 {
        let load = &shared.loads[written as usize % QUEUE];
        load.0.set(shared.clock.now());
        load.1.store(seglist as u32, Relaxed);
        shared.written.store(written.wrapping_add(1), Relaxed);
    }
    shared.inside.store(seglist as u32, Relaxed);
    match shared.reminder.filter(|_| waiting < QUEUE as u32 / 4) {
        // SAFETY: the owner keeps it for as long as the hook.
        Some(reminder) => unsafe { (*reminder)() },
        None => shared.owner.wake(system()),
    }
    drop(alone);
    shared.inside.store(0, Relaxed);
    shared.callers.fetch_sub(1, Relaxed);
    0
}

/// The signal puts a loader off the CPU inside the hook, and DOS does not promise to wait for it.
unsafe fn remove([shared, ..]: [u32; 3]) {
    let shared = shared as *const Shared;
    // SAFETY: it is the hook that was added, and this is the process that added it.
    unsafe {
        dos().DosControl([tag_pointer(DC_RemLoadSegHookW, shared), END].as_ptr());
        while (*shared).callers.load(Relaxed) != 0 {
            dos().Delay(1);
        }
    }
}
