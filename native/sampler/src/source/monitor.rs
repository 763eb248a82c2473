//! The performance monitor's interrupt, on time. It comes with the registers.

use amiga::clock::Clock;
use amiga::debug::{Registers, is_user_mode};
use amiga::memory::Locked;
use amiga::monitor::{Freeze, Monitor, OVERFLOW, Resource};
use amiga::system::{Forbid, System};
use amiga_sys::{ExceptionContext, PMCI_Transition};
use hieronymus_capture::{Ratio, Schedule};

use super::common::{HandlerState, NAME, Plan, Source, arm, obtain_monitor};
use crate::outcome::Refusal;
use crate::shared::SharedState;
use crate::walk;

/// The only counter that is known to count the time base on real machines.
const COUNTER: u32 = 1;

struct State {
    schedule: Schedule,
    weight: u32,
    resource: Resource,
}

/// The monitor comes first, and so its handler is removed before the state is freed.
pub struct MonitorSource {
    monitor: Monitor,
    state: Locked<HandlerState<State>>,
}

impl Source for MonitorSource {
    unsafe fn start(shared: &SharedState, plan: Plan) -> Result<Self, Refusal> {
        let monitor = obtain_monitor()?;
        let (counts, ticks) = count_ticks(&monitor, &shared.clock)?;
        let scale = Ratio::new(counts, ticks);
        let now = shared.clock.now() as u32;
        let mut schedule = Schedule::new(now, plan.pace, scale);
        let first = schedule.next(now, |_| ());
        let state = State {
            schedule,
            weight: plan.weight,
            resource: **monitor,
        };
        let state = HandlerState::new(shared, state)?;
        let mut this = Self { monitor, state };
        let (handler, state) = (hieronymus_interrupt_monitor, this.state.as_ptr());
        // SAFETY: the state is locked and outlives the monitor, and the caller vouches for the rest.
        unsafe { this.monitor.on_overflow(COUNTER, NAME, handler, state)? };
        arm(&this.monitor, COUNTER, PMCI_Transition, first)?;
        Ok(this)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hieronymus_interrupt_monitor(
    context: *const ExceptionContext,
    system: System,
    state: *const HandlerState<State>,
) -> u32 {
    // SAFETY: this is the handler, which gets the registers and may set its counter.
    unsafe {
        let (shared, state) = (*state).parts();
        let tick = shared.tick(system, state.weight);
        let registers = walk::registers(Registers::of(context));
        shared.capture(system, tick, registers, || is_user_mode(context));
        let delay = (state.schedule).next(tick.time as u32, |late| {
            shared.note_late(system, late, state.weight)
        });
        let start = OVERFLOW.wrapping_sub(delay).cast_signed();
        (state.resource.raw()).CounterControl(COUNTER, start, PMCI_Transition);
    }
    1
}

/// How far the monitor's counter gets in how many ticks of the time base.
pub fn monitor_speed(clock: &Clock) -> Result<(u32, u32), Refusal> {
    count_ticks(&obtain_monitor()?, clock)
}

/// Times the counter against the time base: nothing says that every CPU counts it alike.
fn count_ticks(monitor: &Monitor, clock: &Clock) -> Result<(u32, u32), Refusal> {
    arm(monitor, COUNTER, PMCI_Transition, OVERFLOW)?;
    let alone = Forbid::new();
    let (start, first) = (clock.now(), monitor.read(COUNTER));
    while clock.now() - start < clock.ticks(2000) {}
    let (end, last) = (clock.now(), monitor.read(COUNTER));
    drop(alone);
    monitor.freeze(Freeze::ALWAYS);
    let (counts, ticks) = (last.saturating_sub(first), (end - start) as u32);
    match counts {
        0 => Err(Refusal::Silent),
        _ if counts > ticks + ticks / 16 => Err(Refusal::Wrong),
        _ => Ok((counts, ticks)),
    }
}
