//! Signals: how a task sleeps, and is woken.

use core::ptr;
use core::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};

use amiga_sys::{
    SIGBREAKF_CTRL_C, SIGBREAKF_CTRL_D, SIGBREAKF_CTRL_E, SIGBREAKF_CTRL_F, SIGF_SINGLE, Task,
};

use crate::ledger::{Held, Order};
use crate::sleep::{Brief, Sleep};
use crate::system::{System, exec, system};
use crate::{Error, Result};

bitflags::bitflags! {
    /// A set of one task's signals.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Signals: u32 {
        const CTRL_C = SIGBREAKF_CTRL_C;
        const CTRL_D = SIGBREAKF_CTRL_D;
        const CTRL_E = SIGBREAKF_CTRL_E;
        const CTRL_F = SIGBREAKF_CTRL_F;
        const _ = !0;
    }
}

impl Signals {
    /// Sleeps until one of these comes. Returns, and clears, those that did.
    #[inline]
    pub fn wait(self) -> Self {
        let _call = Brief::begin(Sleep::InWait);
        // SAFETY: any task may wait for any of its signals.
        Self::from_bits_retain(unsafe { exec().Wait(self.bits()) })
    }

    /// Returns, and clears, those of these signals that have come.
    pub fn take(self) -> Self {
        // SAFETY: changes only this task's signals.
        self & Self::from_bits_retain(unsafe { exec().SetSignal(0, self.bits()) })
    }

    /// Those of these signals that have come. They stay set.
    pub fn peek(self) -> Self {
        // SAFETY: changes nothing.
        self & Self::from_bits_retain(unsafe { exec().SetSignal(0, 0) })
    }
}

/// A signal bit of this task's.
pub struct Signal {
    bit: u8,
    _held: Held,
}

impl Signal {
    pub fn new() -> Result<Self> {
        // SAFETY: the bit is freed once, by the task that took it.
        unsafe {
            let bit = u8::try_from(exec().AllocSignal(-1)).map_err(|_| Error::Signal)?;
            let free = |[bit, ..]: [u32; 3]| exec().FreeSignal(bit as i8);
            let held = Held::new(Order::Passive, [bit.into(), 0, 0], free)?;
            Ok(Self { bit, _held: held })
        }
    }

    pub fn bit(&self) -> u8 {
        self.bit
    }

    pub fn signals(&self) -> Signals {
        Signals::from_bits_retain(1 << self.bit)
    }

    /// # Safety
    /// The result must not be used once this task has ended.
    pub unsafe fn waker(&self) -> Waker {
        // SAFETY: passed on to the caller.
        unsafe { Waker::new(system().this_task(), self.signals()) }
    }
}

/// Sends signals to a task that is known to be alive, from any task or interrupt.
#[derive(Clone, Copy)]
pub struct Waker {
    task: *mut Task,
    signals: Signals,
}

// SAFETY: `Signal()` may be called from anywhere.
unsafe impl Send for Waker {}

impl Waker {
    /// # Safety
    /// The result must not be used once `task` has ended.
    pub unsafe fn new(task: *mut Task, signals: Signals) -> Self {
        Self { task, signals }
    }

    #[inline]
    pub fn task(self) -> *mut Task {
        self.task
    }

    #[inline]
    pub fn wake(self, system: System) {
        // SAFETY: the task is alive, as `new` was promised.
        unsafe { system.exec().Signal(self.task, self.signals.bits()) }
    }
}

/// Lets a task ask an interrupt or another task to stop, and wait until it has.
pub(crate) struct Handshake {
    asker: AtomicPtr<Task>,
    done: AtomicBool,
}

impl Handshake {
    pub const fn new() -> Self {
        Self {
            asker: AtomicPtr::new(ptr::null_mut()),
            done: AtomicBool::new(false),
        }
    }

    /// Asks, runs `nudge` to make the other side look, and waits for its answer.
    pub fn ask(&self, nudge: impl FnOnce()) {
        let single = Signals::from_bits_retain(SIGF_SINGLE);
        single.take();
        self.asker.store(system().this_task(), Relaxed);
        ppc_asm::barrier();
        nudge();
        while !self.done.load(Relaxed) {
            single.wait();
        }
        // Semaphores use this signal too, and must not find it set.
        single.take();
    }

    #[inline]
    pub fn is_asked(&self) -> bool {
        ppc_asm::barrier();
        !self.asker.load(Relaxed).is_null()
    }

    /// Tells the task that has asked that we have stopped. It may be called only once `is_asked`
    /// holds.
    #[inline]
    pub fn answer(&self, system: System) {
        self.done.store(true, Relaxed);
        // SAFETY: the asker waits in `ask` until it has seen this.
        unsafe { system.exec().Signal(self.asker.load(Relaxed), SIGF_SINGLE) }
    }
}
