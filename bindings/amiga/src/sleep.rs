//! Every OS call in which one of our tasks may sleep while sampling goes on, from `Wait()` to an
//! allocation. Other tasks run meanwhile, and the wake preempts one, so the sampler watches them all.

use core::ptr;

use crate::Result;
use crate::ledger::{Held, Order};
use crate::system::{Forbid, system};
use crate::turn;

/// Where a task has slept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sleep {
    InWait,
    /// In a call that has done work too, which cannot be timed apart from the sleep.
    InOtherCall,
}

/// Its methods must not wait, allocate or panic.
pub trait Watcher {
    /// This task may now sleep. A call that `is_long` is not under `Forbid()`, so another task may run between its
    /// wake and [`after`](Self::after).
    fn before(&self, alone: &Forbid, is_long: bool);

    /// Its call has returned. After a `sleep`, its wake may have preempted a task.
    fn after(&self, alone: &Forbid, sleep: Option<Sleep>);

    /// How many vertical blanks have found a task running while another of its priority was ready. It wraps.
    fn contested_blanks(&self) -> u32;
}

/// Only used under `Forbid()`.
static mut WATCHER: Option<*const dyn Watcher> = None;

/// Shows the sleeps of all our tasks to `watcher`, for as long as the result lives.
///
/// # Safety
/// `watcher` must outlive the result, also after a panic.
pub unsafe fn watch(watcher: *const dyn Watcher) -> Result<Held> {
    fn set(watcher: Option<*const dyn Watcher>) {
        let _alone = Forbid::new();
        // SAFETY: no other task runs.
        unsafe { ptr::write_volatile(&raw mut WATCHER, watcher) };
    }

    set(Some(watcher));
    // SAFETY: the release only forgets the watcher.
    unsafe { Held::new(Order::Interrupt, [0; 3], |_| set(None)) }
}

/// The result must not be used once this task has slept.
#[inline]
fn watcher(_: &Forbid) -> Option<&dyn Watcher> {
    // SAFETY: no other task runs, so it is not removed, and until then it is alive.
    unsafe { ptr::read_volatile(&raw const WATCHER).map(|watcher| &*watcher) }
}

/// Without the `Forbid()` the answer is only a hint, which saves its price when nobody watches.
#[inline]
fn is_watched() -> bool {
    // SAFETY: the pointer is not followed.
    unsafe { ptr::read_volatile(&raw const WATCHER) }.is_some()
}

/// A call under way. No other task runs until it sleeps, or after its wake.
pub(crate) struct Brief {
    alone: Forbid,
    /// The count of task switches at its beginning, until the watcher has heard of its wake.
    switches: Option<u32>,
    sleep: Sleep,
}

impl Brief {
    #[inline]
    pub fn begin(sleep: Sleep) -> Option<Self> {
        is_watched().then(|| Self::new(sleep))
    }

    #[inline(never)]
    fn new(sleep: Sleep) -> Self {
        let alone = Forbid::new();
        watcher(&alone).inspect(|it| it.before(&alone, false));
        let switches = Some(system().switches());
        Self {
            alone,
            switches,
            sleep,
        }
    }

    /// The call has returned, or has its lock and is calling our hook.
    #[inline(never)]
    pub fn wake(&mut self) {
        if let Some((before, watcher)) = self.switches.take().zip(watcher(&self.alone)) {
            let has_slept = system().switches() != before;
            watcher.after(&self.alone, has_slept.then_some(self.sleep));
        }
    }
}

impl Drop for Brief {
    fn drop(&mut self) {
        self.wake();
    }
}

/// Makes a call that does little but for its sleep, and so may be under `Forbid()`.
#[inline]
pub(crate) fn brief<R>(call: impl FnOnce() -> R) -> R {
    let _call = Brief::begin(Sleep::InOtherCall);
    call()
}

/// What changes if tasks of lower priority have had the CPU, but not if only a handler's task has.
#[derive(Clone, Copy, PartialEq)]
struct Rivals {
    next: u32,
    last: Option<u32>,
    /// They may have taken turns, and be in the same order again.
    blanks: Option<u32>,
}

/// Makes a call that may do much work, or have a handler's task do it.
pub(crate) fn long<R>(call: impl FnOnce() -> R) -> R {
    if !is_watched() {
        return call();
    }
    let tell = |tell: &dyn Fn(&dyn Watcher, &Forbid, Rivals)| {
        let alone = Forbid::new();
        let rivals = Rivals {
            next: system().next_task(),
            last: turn::last_of_several(0),
            blanks: watcher(&alone).map(Watcher::contested_blanks),
        };
        watcher(&alone).inspect(|&it| tell(it, &alone, rivals));
        rivals
    };
    let first = tell(&|watcher, alone, _| watcher.before(alone, true));
    let (switches, result) = (system().switches(), call());
    tell(&|watcher, alone, rivals| {
        let has_slept = rivals != first && system().switches() != switches;
        watcher.after(alone, has_slept.then_some(Sleep::InOtherCall))
    });
    result
}
