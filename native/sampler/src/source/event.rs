//! The performance monitor's interrupt, on a hardware event. A sample stands for the events since
//! the last.

use core::ops::Range;

use amiga::debug::{Registers, is_user_mode};
use amiga::memory::Locked;
use amiga::monitor::{Freeze, Monitor, OVERFLOW, Resource};
use amiga::system::{System, disabled};
use amiga_sys::ExceptionContext;
use hieronymus_capture::EventPeriod;

use super::common::{HandlerState, NAME, Plan, Source, arm, obtain_monitor};
use crate::outcome::Refusal;
use crate::shared::SharedState;
use crate::{loaded_code, walk};

struct State {
    period: EventPeriod,
    /// How many events the next sample stands for.
    weight: u32,
    resource: Resource,
    counter: u32,
    item: u32,
    /// The addresses of `Enable()`, where an interrupt lands that was held back.
    enable: Range<u32>,
}

/// The monitor comes first, and so its handler is removed before the state is freed.
pub struct EventSource {
    monitor: Monitor,
    state: Locked<HandlerState<State>>,
    /// The counter's value and the next sample's weight when the collector woke. A run of the collector begins at
    /// a sample as a rule, and a short one ends before the next. That would get its events.
    interrupted: Option<(u32, u32)>,
}

impl Source for EventSource {
    unsafe fn start(shared: &SharedState, plan: Plan) -> Result<Self, Refusal> {
        let (monitor, item) = (obtain_monitor()?, plan.event.ok_or(Refusal::NoSuchEvent)?);
        let counter = match monitor.counters_for(item) {
            0 => return Err(Refusal::NoSuchEvent),
            able => able.trailing_zeros() + 1,
        };
        // An overflow that the counter still holds would come at once.
        monitor.set(counter, 0, item);
        let mut period = EventPeriod::new(shared.clock.now() as u32, plan.pace);
        let weight = period.count();
        let state = State {
            period,
            weight,
            resource: **monitor,
            counter,
            item,
            enable: loaded_code::enable_code(),
        };
        let state = HandlerState::new(shared, state)?;
        let mut this = Self {
            monitor,
            state,
            interrupted: None,
        };
        let (handler, state) = (hieronymus_interrupt_event, this.state.as_ptr());
        // SAFETY: the state is locked and outlives the monitor, and the caller vouches for the rest.
        unsafe { this.monitor.on_overflow(counter, NAME, handler, state)? };
        arm(&this.monitor, counter, item, weight)?;
        Ok(this)
    }

    /// Either the event has become rarer, or another program has switched the interrupt off.
    fn revive(&mut self) -> bool {
        self.take_up();
        disabled(|| {
            // SAFETY: interrupts are off.
            let (_, state) = unsafe { self.state.parts() };
            self.monitor.freeze(Freeze::ALWAYS);
            let Some(left @ 1..) = OVERFLOW.checked_sub(self.monitor.read(state.counter)) else {
                return false;
            };
            let count = state.period.shorten();
            state.weight = state.weight.saturating_sub(left).saturating_add(count);
            arm(&self.monitor, state.counter, state.item, count).is_ok()
        })
    }

    /// The collector gets a period of its own. If one that is nearly over ended in each of its runs, the
    /// samples would wake it again and again.
    fn set_aside(&mut self) {
        self.interrupted = self.exchange(&|state| {
            let count = state.period.count();
            (OVERFLOW - count, count)
        });
    }

    fn take_up(&mut self) {
        if let Some(interrupted) = self.interrupted.take() {
            self.exchange(&|_| interrupted);
        }
    }
}

impl EventSource {
    /// Replaces the counter's value and the next sample's weight, and returns what they were. After an overflow
    /// it does nothing: the interrupt is due, and sets them itself.
    fn exchange(&self, new: &dyn Fn(&mut State) -> (u32, u32)) -> Option<(u32, u32)> {
        disabled(|| {
            // SAFETY: interrupts are off.
            let (_, state) = unsafe { self.state.parts() };
            self.monitor.freeze(Freeze::ALWAYS);
            let (old, (value, weight)) = (self.monitor.read(state.counter), new(state));
            let is_set = old < OVERFLOW && self.monitor.set(state.counter, value, state.item);
            self.monitor.freeze(Freeze::empty());
            is_set.then(|| (old, core::mem::replace(&mut state.weight, weight)))
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hieronymus_interrupt_event(
    context: *const ExceptionContext,
    system: System,
    state: *const HandlerState<State>,
) -> u32 {
    // SAFETY: this is the handler, which gets the registers and may set its counter.
    unsafe {
        let (shared, state) = (*state).parts();
        let registers = walk::registers(Registers::of(context));
        let mut under_way = None;
        if state.enable.contains(&registers.pc.0) {
            core::hint::cold_path();
            // Periods go on under `Disable()`. A new one from here would pass over the code that follows it.
            let since_overflow = state.resource.read(state.counter).saturating_sub(OVERFLOW);
            let period = state.period.count();
            let passed = since_overflow.checked_rem(period).unwrap_or(0);
            state.weight = state.weight.saturating_add(since_overflow - passed);
            under_way = Some((period, passed));
        }
        let tick = shared.tick(system, state.weight);
        shared.capture(system, tick, registers, || is_user_mode(context));
        let (period, passed) = under_way.unwrap_or((state.period.next(tick.time as u32), 0));
        state.weight = period;
        let start = OVERFLOW.wrapping_sub(period - passed).cast_signed();
        // Only the time base's counter is known to take a new value while it runs.
        freeze(shared, state, Freeze::ALWAYS);
        (state.resource.raw()).CounterControl(state.counter, start, state.item);
        freeze(shared, state, Freeze::empty());
    }
    1
}

/// The probe has priced a sample without this call, so it is timed.
///
/// # Safety
/// Only in the handler.
#[inline]
unsafe fn freeze(shared: &SharedState, state: &State, how: Freeze) {
    let start = shared.clock.now();
    // SAFETY: an interrupt runs in supervisor mode.
    unsafe { state.resource.freeze_in_supervisor_mode(how) };
    shared.add_time_since(start, &shared.counters.timed_in_samples);
}
