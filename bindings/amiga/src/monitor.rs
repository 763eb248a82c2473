//! `performancemonitor.resource`: the CPU's event counters, for one program at a time.
//!
//! Counters are numbered from 1, and events are `PMCI_` items. [`Monitor`] is the owner for a
//! program. [`Claim`] is the same without the ledger, and cannot panic, for a shared library.
//!
//! All calls that change something are made in supervisor mode, as clib4's profiling makes them.

use core::ffi::CStr;
use core::ops::Deref;
use core::ptr::{self, NonNull};

use amiga_sys::{
    END, Interrupt, PMEC_MasterInterrupt, PMECT_Disable, PMECT_Enable, PMMC_Always, PMMC_BIT0,
    PMMC_Marked, PMMC_Super, PMMC_Unmarked, PMMC_User, PMMCT_FreezeCounters, PMMCT_RTCBitSelect,
    PMQI_NumCounters, PerformanceMonitorIFace, TagItem, tag,
};

use crate::interrupt::{self, Handler, Kind};
use crate::ledger::{Held, Order};
use crate::memory::SysObject;
use crate::system::{Forbid, disabled, exec, supervisor, system};
use crate::task;

/// A counter interrupts when it reaches this.
pub const OVERFLOW: u32 = 0x8000_0000;

/// Why the monitor cannot be had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unavailable {
    /// This machine, or this kernel, has none.
    Absent,
    /// Another program is using it. Nothing of that program's was changed.
    Busy,
    Memory,
}

bitflags::bitflags! {
    /// When the counters stand still.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Freeze: u32 {
        const ALWAYS = PMMC_Always;
        const SUPERVISOR = PMMC_Super;
        const USER = PMMC_User;
        const MARKED = PMMC_Marked;
        const UNMARKED = PMMC_Unmarked;
    }
}

/// The resource, whoever holds it. It never goes away.
#[derive(Clone, Copy)]
pub struct Resource(PerformanceMonitorIFace);

impl Resource {
    pub fn open() -> Result<Self, Unavailable> {
        // SAFETY: this resource is its own interface.
        let resource =
            unsafe { exec().OpenResource(c"performancemonitor.resource".as_ptr().cast()) };
        let interface = NonNull::new(resource.cast()).ok_or(Unavailable::Absent)?;
        Ok(Self(PerformanceMonitorIFace(interface)))
    }

    /// The interface itself, through which a handler sets its counter again.
    #[inline]
    pub fn raw(self) -> PerformanceMonitorIFace {
        self.0
    }

    pub fn counters(self) -> u32 {
        // SAFETY: a query changes nothing.
        unsafe { self.0.Query(PMQI_NumCounters) }
    }

    /// The counters that can count `event`: bit 0 stands for counter 1.
    pub fn counters_for(self, event: u32) -> u32 {
        // SAFETY: a query changes nothing.
        unsafe { self.0.CounterMatch(event) }
    }

    /// The counter's value, with [`OVERFLOW`] set once it has got there.
    #[inline]
    pub fn read(self, counter: u32) -> u32 {
        // SAFETY: reading changes nothing.
        unsafe { self.0.CounterGet(counter) }
    }

    /// The handler of a counter's overflow, or null.
    pub fn handler(self, counter: u32) -> *mut Interrupt {
        // SAFETY: what is found is put back before any interrupt can miss it.
        unsafe {
            as_interrupt(|| {
                let found = self.0.SetInterruptVector(counter, ptr::null_mut());
                if !found.is_null() {
                    self.0.SetInterruptVector(counter, found);
                }
                found
            })
        }
    }

    /// A program built with `-pg` may give up the resource and still use it; its handler shows that.
    fn has_handler(self) -> bool {
        (0..self.counters()).any(|index| !self.handler(index + 1).is_null())
    }

    /// # Safety
    /// Only in an interrupt, or otherwise in supervisor mode, and while the monitor is ours.
    pub unsafe fn freeze_in_supervisor_mode(self, when: Freeze) {
        let mut tags = [
            tag(PMMCT_FreezeCounters, when.bits()),
            tag(PMMCT_RTCBitSelect, PMMC_BIT0),
            END,
        ];
        // SAFETY: the tag list is whole, and the caller vouches for the rest.
        unsafe { self.raw().MonitorControl(tags.as_mut_ptr()) };
    }

    /// Takes the monitor, with its counters frozen.
    ///
    /// # Safety
    /// The result must be released, or no program can use the monitor again.
    pub unsafe fn claim(self) -> Result<Claim, Unavailable> {
        // SAFETY: nothing is changed until the monitor is known to be free.
        unsafe {
            if self.0.Obtain() != 1 || self.has_handler() {
                self.0.Release();
                return Err(Unavailable::Busy);
            }
        }
        Claim(self).freeze(Freeze::ALWAYS);
        Ok(Claim(self))
    }
}

/// The monitor, held by us alone until this is [released](Self::release).
pub struct Claim(Resource);

impl Deref for Claim {
    type Target = Resource;

    #[inline]
    fn deref(&self) -> &Resource {
        &self.0
    }
}

impl Claim {
    /// Gives a counter its value and its event, while the counters are frozen. Returns whether that
    /// counter can count that event.
    pub fn set(&self, counter: u32, value: u32, event: u32) -> bool {
        // SAFETY: the monitor is ours.
        unsafe { supervisor(|| self.raw().CounterControl(counter, value as i32, event) != 0) }
    }

    pub fn freeze(&self, when: Freeze) {
        // SAFETY: the monitor is ours.
        unsafe { supervisor(|| self.freeze_in_supervisor_mode(when)) };
    }

    /// Sets or clears the mark that [`Freeze::MARKED`] and [`Freeze::UNMARKED`] go by, if there is
    /// still a task at `address`.
    pub fn mark(&self, address: u32, marked: bool) {
        let alone = Forbid::new();
        // SAFETY: the task is alive, and cannot end under `Forbid()`.
        unsafe {
            if address == system().this_task() as u32 || task::find(&alone, address).is_some() {
                supervisor(|| match marked {
                    true => self.raw().Mark(address as *mut _),
                    false => self.raw().Unmark(address as *mut _),
                });
            }
        }
    }

    /// Has `handler` called whenever `counter` overflows. `place` is filled in.
    ///
    /// # Safety
    /// `place`, `data` and the handler's code must stay locked until [`remove`](Self::remove).
    pub unsafe fn install<T>(
        &self,
        counter: u32,
        place: *mut Interrupt,
        (name, handler, data): (&'static CStr, Handler<T>, *const T),
    ) {
        // SAFETY: the monitor is ours, and the caller vouches for the rest.
        unsafe {
            place.write(interrupt::new(name, handler, data));
            supervisor(|| self.raw().SetInterruptVector(counter, place));
        }
        self.switch_interrupt(counter, PMECT_Enable);
    }

    /// Undoes [`install`](Self::install). A handler that another program has put in the place of
    /// `ours` stays, and keeps its interrupt.
    pub fn remove(&self, counter: u32, ours: *mut Interrupt) {
        // SAFETY: only our own handler is taken away.
        let set =
            |handler| unsafe { supervisor(|| self.raw().SetInterruptVector(counter, handler)) };
        disabled(|| {
            let found = set(ptr::null_mut());
            if !found.is_null() && found != ours {
                set(found);
            } else if self.has_handler() {
                self.control_events([tag(PMECT_Disable, counter), END, END]);
            } else {
                self.switch_interrupt(counter, PMECT_Disable);
            }
        });
    }

    /// Freezes the counters, unless another program has begun to use them, and gives them up.
    ///
    /// # Safety
    /// Only when our handlers have been removed.
    pub unsafe fn release(self) {
        if !self.has_handler() {
            self.freeze(Freeze::ALWAYS);
        }
        // SAFETY: pairs with the `Obtain` of `claim`.
        unsafe { self.raw().Release() };
    }

    fn switch_interrupt(&self, counter: u32, how: u32) {
        self.control_events([tag(how, counter), tag(how, PMEC_MasterInterrupt), END]);
    }

    fn control_events(&self, mut tags: [TagItem; 3]) {
        // SAFETY: the monitor is ours, and the tag list is whole.
        unsafe { supervisor(|| self.raw().EventControl(tags.as_mut_ptr())) };
    }

    fn word(&self) -> u32 {
        self.raw().0.as_ptr() as u32
    }

    unsafe fn from_word(word: u32) -> Self {
        // SAFETY: the caller took the word from a claim.
        let interface = unsafe { NonNull::new_unchecked(word as *mut _) };
        Self(Resource(PerformanceMonitorIFace(interface)))
    }
}

/// A [`Claim`] that is released when it is dropped, or after a panic.
pub struct Monitor {
    /// The interrupt handler. It is the first field so that it is removed first.
    handler: Option<(Held, SysObject<Interrupt>)>,
    claim: Claim,
    _held: Held,
}

impl Deref for Monitor {
    type Target = Claim;

    fn deref(&self) -> &Claim {
        &self.claim
    }
}

impl Monitor {
    /// Claims the monitor, with its counters frozen.
    pub fn obtain() -> Result<Self, Unavailable> {
        // SAFETY: the ledger releases it once, after the vectors, which have a higher order.
        unsafe {
            let claim = Resource::open()?.claim()?;
            let release = |[claim, ..]: [u32; 3]| Claim::from_word(claim).release();
            let held = Held::new(Order::Passive, [claim.word(), 0, 0], release);
            Ok(Self {
                handler: None,
                claim,
                _held: held.map_err(|_| Unavailable::Memory)?,
            })
        }
    }

    /// Has `handler` called whenever `counter` overflows, until this is dropped.
    ///
    /// # Safety
    /// `data` and the handler's code must be locked, and stay so while this lives.
    pub unsafe fn on_overflow<T>(
        &mut self,
        counter: u32,
        name: &'static CStr,
        handler: Handler<T>,
        data: *const T,
    ) -> crate::Result<()> {
        self.handler = None;
        let interrupt = interrupt::allocate(Kind::Hardware, name, handler, data)?;
        let words = [self.word(), counter, interrupt.as_ptr() as u32];
        // SAFETY: the handler is removed before its memory is freed.
        unsafe {
            self.install(counter, interrupt.as_ptr(), (name, handler, data));
            let remove = |[claim, counter, ours]: [u32; 3]| {
                Claim::from_word(claim).remove(counter, ours as *mut _);
            };
            self.handler = Some((Held::new(Order::Interrupt, words, remove)?, interrupt));
        }
        Ok(())
    }
}

/// Runs `work` as an interrupt would: in supervisor mode, with interrupts off.
///
/// # Safety
/// `work` must not wait or panic.
pub unsafe fn as_interrupt<R>(work: impl FnOnce() -> R) -> R {
    // SAFETY: passed on to the caller.
    disabled(|| unsafe { supervisor(work) })
}
