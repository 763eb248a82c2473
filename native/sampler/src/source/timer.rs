//! A timer's software interrupt, which has no registers, and so wakes the sampler task to read them.

use amiga::system::System;
use amiga::timer::Ticker;
use amiga_sys::ExceptionContext;

use super::common::{Plan, RunningTimer, Source, TimerState};
use crate::outcome::Refusal;
use crate::shared::SharedState;

pub struct TimerSource {
    _timer: RunningTimer,
}

impl Source for TimerSource {
    unsafe fn start(shared: &SharedState, plan: Plan) -> Result<Self, Refusal> {
        // SAFETY: passed on to the caller.
        let timer = unsafe { RunningTimer::start(shared, plan, hieronymus_interrupt_timer)? };
        Ok(Self { _timer: timer })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hieronymus_interrupt_timer(
    _: *const ExceptionContext,
    system: System,
    ticker: *const Ticker<TimerState>,
) -> u32 {
    // SAFETY: the timer keeps its ticker, and this is the handler.
    unsafe {
        (*ticker).tick(system, |state| {
            let (shared, (schedule, plan)) = state.parts();
            let tick = shared.tick(system, plan.weight);
            if !shared.ask_sampler_task(system, tick) {
                shared.capture_without_stack(system, tick, 0);
            }
            schedule.next(tick.time as u32, |late| {
                shared.note_late(system, late, plan.weight)
            })
        });
    }
    0
}
