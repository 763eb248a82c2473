//! What all sources have in common.

use core::cell::UnsafeCell;
use core::ffi::CStr;

use amiga::interrupt::Handler;
use amiga::memory::Locked;
use amiga::monitor::{Freeze, Monitor, OVERFLOW, Unavailable};
use amiga::timer::{SoftTimer, Ticker};
use hieronymus_capture::{Pace, Ratio, Schedule};

use crate::outcome::Refusal;
use crate::shared::SharedState;

/// The name of our interrupts.
pub const NAME: &CStr = c"Hieronymus";

/// How to sample.
#[derive(Clone, Copy)]
pub struct Plan {
    pub pace: Pace,
    /// What a sample on time stands for.
    pub weight: u32,
    /// The `PMCI_` item of a hardware event.
    pub event: Option<u32>,
    /// Whether the probe has found that `tc_SPReg` is up to date in an interrupt.
    pub trusts_stack_pointer: bool,
    /// Whether the interrupts also note who is ready.
    pub watches: bool,
}

/// A source that is running. Dropping it stops its interrupts.
pub trait Source {
    /// # Safety
    /// The program and `shared` must be locked, and outlive the result.
    unsafe fn start(shared: &SharedState, plan: Plan) -> Result<Self, Refusal>
    where
        Self: Sized;

    /// For when no sample has come for a while. Returns whether more can be expected.
    fn revive(&mut self) -> bool {
        false
    }

    /// The collector has woken.
    fn set_aside(&mut self) {}

    /// It is about to sleep.
    fn take_up(&mut self) {}
}

/// What the handler of a source gets. `T` is the handler's own: no task touches it while the handler
/// can run, and no handler interrupts itself.
pub struct HandlerState<T> {
    shared: *const SharedState,
    own: UnsafeCell<T>,
}

impl<T> HandlerState<T> {
    pub fn new(shared: &SharedState, own: T) -> amiga::Result<Locked<Self>> {
        let own = UnsafeCell::new(own);
        Locked::new(Self { shared, own })
    }

    /// # Safety
    /// Only in the handler, or with interrupts off.
    #[inline]
    #[expect(clippy::mut_from_ref, reason = "the caller vouches for being alone")]
    pub unsafe fn parts(&self) -> (&SharedState, &mut T) {
        // SAFETY: the shared state outlives its source, and the caller vouches for the rest.
        unsafe { (&*self.shared, &mut *self.own.get()) }
    }
}

/// The state of a handler that `timer.device` calls.
pub type TimerState = HandlerState<(Schedule, Plan)>;

/// The timer comes first, and so is stopped before the state is freed.
pub struct RunningTimer {
    _timer: SoftTimer<TimerState>,
    _state: Locked<TimerState>,
}

impl RunningTimer {
    /// # Safety
    /// As for [`Source::start`].
    pub unsafe fn start(
        shared: &SharedState,
        plan: Plan,
        handler: Handler<Ticker<TimerState>>,
    ) -> Result<Self, Refusal> {
        let scale = Ratio::new(1_000_000, shared.clock.ticks_per_second());
        let now = shared.clock.now() as u32;
        let mut schedule = Schedule::new(now, plan.pace, scale);
        let micros = schedule.next(now, |_| ());
        let state = HandlerState::new(shared, (schedule, plan))?;
        // SAFETY: the state is locked and outlives the timer, and the caller vouches for the rest.
        let timer = unsafe { SoftTimer::start(NAME, handler, state.as_ptr(), micros)? };
        Ok(Self {
            _timer: timer,
            _state: state,
        })
    }
}

pub fn obtain_monitor() -> Result<Monitor, Refusal> {
    Monitor::obtain().map_err(|why| match why {
        Unavailable::Absent => Refusal::Absent,
        Unavailable::Busy => Refusal::Busy,
        Unavailable::Memory => Refusal::System(amiga::Error::Memory),
    })
}

/// Lets the frozen counters run, with one of them `count` short of its interrupt.
pub fn arm(monitor: &Monitor, counter: u32, item: u32, count: u32) -> Result<(), Refusal> {
    if !monitor.set(counter, OVERFLOW - count, item) {
        return Err(Refusal::Silent);
    }
    monitor.freeze(Freeze::empty());
    Ok(())
}
