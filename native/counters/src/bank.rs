//! The monitor's 31-bit counters, made 64 bits wide by their overflow interrupts.

use core::cell::{Cell, UnsafeCell};
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use amiga::interrupt::SharedU64;
use amiga::monitor::{self, Claim, Freeze, OVERFLOW, Resource, Unavailable};
use amiga::system::System;
use amiga_sys::{ExceptionContext, Interrupt, PMCI_CPUCycles, PMCI_Hold};

use crate::set::{Assignment, Counts, EventSet, MOST_EVENTS};

/// Why nothing can be counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpenError {
    Unavailable(Unavailable),
    /// The monitor opens, but its counters do not move.
    Silent,
}

impl From<Unavailable> for OpenError {
    fn from(why: Unavailable) -> Self {
        Self::Unavailable(why)
    }
}

/// A set of events that is being counted, or none. One task at a time may use it.
pub struct Bank {
    /// This field and the next change only while no handler is installed.
    claim: UnsafeCell<Option<Claim>>,
    set: Cell<EventSet>,
    /// The conditions that freeze the counters while they are started.
    scope: Cell<Freeze>,
    /// The conditions in force: `scope`, or always while the counters are stopped.
    freeze: AtomicU32,
    /// The sum of the values that each counter had when it overflowed and was cleared.
    carried: [SharedU64; MOST_EVENTS],
    /// Changes with `carried`, so that a reader can tell that it was interrupted.
    carries: AtomicU32,
    interrupts: [UnsafeCell<Interrupt>; MOST_EVENTS],
}

impl Default for Bank {
    fn default() -> Self {
        // SAFETY: it is numbers and pointers that may be zero, and a claim that is then `None`.
        unsafe { core::mem::zeroed() }
    }
}

impl Bank {
    /// Takes the monitor for a set that was made for it. The counters are stopped, and at zero.
    ///
    /// # Safety
    /// The bank must be closed now. It and the code must stay locked until it is closed again.
    pub unsafe fn open(
        &self,
        monitor: Resource,
        set: EventSet,
        scope: Freeze,
    ) -> Result<(), OpenError> {
        // SAFETY: `close` removes the handlers and releases the claim, and the caller calls it.
        unsafe {
            let claim = monitor.claim()?;
            let counts = can_count(&claim)
                && (set.assignments())
                    .all(|Assignment { item, counter }| claim.set(counter, 0, item));
            if !counts {
                claim.release();
                return Err(OpenError::Silent);
            }
            let claim = &*(*self.claim.get()).insert(claim);
            self.set.set(set);
            self.scope.set(scope);
            self.freeze.store(Freeze::ALWAYS.bits(), Relaxed);
            self.carried.iter().for_each(|carried| carried.set(0));
            for (Assignment { counter, .. }, node) in set.assignments().zip(&self.interrupts) {
                let handler = hieronymus_interrupt_overflow;
                claim.install(counter, node.get(), (c"Hieronymus", handler, self));
            }
        }
        Ok(())
    }

    /// Our hold on the monitor; `None` while the bank is closed.
    pub fn claim(&self) -> Option<&Claim> {
        // SAFETY: only `open` and `close` write it, and their callers hold no reference.
        unsafe { (*self.claim.get()).as_ref() }
    }

    fn freeze(&self) -> Freeze {
        Freeze::from_bits_retain(self.freeze.load(Relaxed))
    }

    pub fn is_running(&self) -> bool {
        self.claim().is_some() && !self.freeze().contains(Freeze::ALWAYS)
    }

    /// Starts or stops the counters, unless they have become another program's.
    pub fn run(&self, running: bool) {
        let freeze = match running {
            true => self.scope.get(),
            false => Freeze::ALWAYS,
        };
        let Some(claim) = self.claim() else { return };
        self.freeze.store(freeze.bits(), Relaxed);
        // Only the first counter is checked: the calls for the others would be counted too.
        if !self.is_taken_over(claim) {
            claim.freeze(freeze);
        }
    }

    /// A program built with `-pg` takes the first counter, and changes when all of them count.
    fn is_taken_over(&self, claim: &Claim) -> bool {
        let found = claim.handler(1);
        !found.is_null() && self.interrupts.iter().all(|ours| ours.get() != found)
    }

    /// The counts since it was opened; zeros while it is closed.
    pub fn read(&self) -> Counts {
        let (mut counts, set) = ([0; MOST_EVENTS], self.set.get());
        while let Some(claim) = self.claim() {
            let carries = self.carries.load(Relaxed);
            ppc_asm::barrier();
            let assignments = set.assignments().zip(&self.carried);
            for (count, (Assignment { counter, .. }, carried)) in counts.iter_mut().zip(assignments)
            {
                *count = carried.get() + u64::from(claim.read(counter));
            }
            ppc_asm::barrier();
            if carries == self.carries.load(Relaxed) {
                break;
            }
        }
        counts
    }

    /// Returns whether the counters are still ours: a program built with `-pg` takes them without
    /// asking. If they are ours, also handles an overflow whose interrupt did not come.
    pub fn poll(&self) -> bool {
        let (Some(claim), set) = (self.claim(), self.set.get()) else {
            return false;
        };
        let mut assignments = set.assignments().zip(&self.interrupts);
        let is_ours = !self.is_taken_over(claim)
            && assignments
                .all(|(Assignment { counter, .. }, ours)| claim.handler(counter) == ours.get());
        if is_ours
            && set
                .assignments()
                .any(|Assignment { counter, .. }| claim.read(counter) >= OVERFLOW)
        {
            // SAFETY: it runs as an interrupt would.
            unsafe { monitor::as_interrupt(|| self.carry()) };
        }
        is_ours
    }

    /// Gives the monitor back, whether or not the counters run.
    ///
    /// # Safety
    /// No result of [`claim`](Self::claim) may be used afterwards.
    pub unsafe fn close(&self) {
        self.run(false);
        if let Some(claim) = self.claim() {
            for (Assignment { counter, .. }, ours) in
                self.set.get().assignments().zip(&self.interrupts)
            {
                claim.remove(counter, ours.get());
            }
        }
        // SAFETY: the handlers are gone, and the caller vouches for other references.
        unsafe {
            if let Some(claim) = (*self.claim.get()).take() {
                claim.release();
            }
        }
    }

    /// Empties the counters that have overflowed. They stand still meanwhile, so no event is lost
    /// between reading one and setting it.
    ///
    /// # Safety
    /// Only in supervisor mode, with interrupts off.
    unsafe fn carry(&self) {
        let Some(claim) = self.claim() else { return };
        // SAFETY: the monitor is ours, and the caller vouches for the mode.
        unsafe {
            claim.freeze_in_supervisor_mode(Freeze::ALWAYS);
            for (Assignment { item, counter }, carried) in
                self.set.get().assignments().zip(&self.carried)
            {
                let value = claim.read(counter);
                if value >= OVERFLOW {
                    carried.set(carried.get() + u64::from(value));
                    claim.raw().CounterControl(counter, 0, item);
                }
            }
            self.carries
                .store(self.carries.load(Relaxed).wrapping_add(1), Relaxed);
            claim.freeze_in_supervisor_mode(self.freeze());
        }
    }
}

/// Whether a counter that is set to cycles moves. Also clears what others left in the counters.
fn can_count(claim: &Claim) -> bool {
    let counter = claim.counters_for(PMCI_CPUCycles).trailing_zeros() + 1;
    let is_set = claim.set(counter, 0, PMCI_CPUCycles);
    claim.freeze(Freeze::empty());
    claim.freeze(Freeze::ALWAYS);
    let has_moved = is_set && claim.read(counter) != 0;
    for index in 0..claim.counters() {
        claim.set(index + 1, 0, PMCI_Hold);
    }
    has_moved
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hieronymus_interrupt_overflow(
    _: *const ExceptionContext,
    _: System,
    bank: *const Bank,
) -> u32 {
    // SAFETY: this is an interrupt, and the bank outlives its handlers.
    unsafe { (*bank).carry() };
    1
}
