//! The last resort: a timer's software interrupt reads the callers from `tc_SPReg`, and has no PC.

use amiga::system::System;
use amiga::timer::Ticker;
use amiga_sys::ExceptionContext;
use hieronymus_capture::Registers;
use hieronymus_recording::SampleFlags;

use super::common::{Plan, RunningTimer, Source, TimerState};
use crate::outcome::Refusal;
use crate::shared::SharedState;

pub struct StackSource {
    _timer: RunningTimer,
}

impl Source for StackSource {
    unsafe fn start(shared: &SharedState, plan: Plan) -> Result<Self, Refusal> {
        // SAFETY: passed on to the caller.
        let timer = unsafe { RunningTimer::start(shared, plan, hieronymus_interrupt_stack)? };
        Ok(Self { _timer: timer })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hieronymus_interrupt_stack(
    _: *const ExceptionContext,
    system: System,
    ticker: *const Ticker<TimerState>,
) -> u32 {
    // SAFETY: the timer keeps its ticker, this is the handler, and the running task is alive.
    unsafe {
        (*ticker).tick(system, |state| {
            let (shared, (schedule, plan)) = state.parts();
            let mut tick = shared.tick(system, plan.weight);
            tick.flags |= SampleFlags::NO_PC;
            let registers = Registers {
                sp: (*system.this_task()).tc_SPReg as u32,
                ..Registers::default()
            };
            match plan.trusts_stack_pointer {
                true => shared.capture(system, tick, registers, || false),
                false => shared.capture_without_stack(system, tick, registers.sp),
            }
            schedule.next(tick.time as u32, |late| {
                shared.note_late(system, late, plan.weight)
            })
        });
    }
    0
}
