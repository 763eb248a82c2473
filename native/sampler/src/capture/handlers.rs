//! Where the system enters our code without having been called by it.

use amiga::debug::Registers;
use amiga::monitor::{Freeze, OVERFLOW};
use amiga::system::System;
use amiga::thread::Chore;
use amiga::timer::Ticker;
use amiga_sys::{ExceptionContext, PMCI_Transition, Task};
use hieronymus_recording::SampleFlags;

use super::rig::{BLANKS, Rig};

/// The only counter that is known to count the time base on real machines.
pub const TIME_COUNTER: u32 = 1;

/// The monitor source, on time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hieronymus_interrupt_monitor(
    context: *const ExceptionContext,
    system: System,
    rig: *const Rig,
) -> u32 {
    // SAFETY: the rig outlives the vector, and this is an interrupt.
    unsafe {
        let (rig, task) = (&*rig, system.this_task() as u32);
        if !rig.is_usual(task) {
            return unusual(context, system, rig);
        }
        let tick = rig.usual_tick(system, task);
        rig.capture_usual(tick, context);
        count_on(rig, tick.time as u32)
    }
}

#[cold]
#[inline(never)]
unsafe fn unusual(context: *const ExceptionContext, system: System, rig: &Rig) -> u32 {
    let tick = rig.tick(system);
    // SAFETY: this is an interrupt.
    unsafe {
        rig.capture(system, tick, Registers::of(context));
        count_on(rig, tick.time as u32)
    }
}

#[inline(always)]
unsafe fn count_on(rig: &Rig, now: u32) -> u32 {
    let start = OVERFLOW.wrapping_sub(rig.schedule.next(now)) as i32;
    // SAFETY: the monitor was noted before its vector was set, and a handler may set its counter.
    unsafe {
        rig.monitor.get().unwrap_unchecked().raw().CounterControl(
            TIME_COUNTER,
            start,
            PMCI_Transition,
        )
    };
    1
}

/// The monitor source, on a hardware event. A sample stands for the events since the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hieronymus_interrupt_event(
    context: *const ExceptionContext,
    system: System,
    rig: *const Rig,
) -> u32 {
    // SAFETY: as in `hieronymus_interrupt_monitor`.
    unsafe {
        let rig = &*rig;
        let tick = rig.tick(system);
        rig.capture(system, tick, Registers::of(context));
        let count = rig.schedule.next_count(tick.time as u32);
        rig.weight.set(count);
        if let Some(monitor) = rig.monitor.get() {
            let (counter, item) = rig.counting.get();
            // Only the time base's counter is known to take a new value while it runs.
            monitor.freeze_in_supervisor_mode(Freeze::ALWAYS);
            (monitor.raw()).CounterControl(counter, OVERFLOW.wrapping_sub(count) as i32, item);
            monitor.freeze_in_supervisor_mode(Freeze::empty());
        }
    }
    1
}

/// The timer source.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hieronymus_interrupt_timer(
    _: *const ExceptionContext,
    system: System,
    ticker: *const Ticker<Rig>,
) -> u32 {
    // SAFETY: the timer keeps its ticker.
    unsafe { &*ticker }.tick(system, |rig| rig.schedule.next(rig.ask_sampler(system)));
    0
}

/// The stack source.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hieronymus_interrupt_stack(
    _: *const ExceptionContext,
    system: System,
    ticker: *const Ticker<Rig>,
) -> u32 {
    // SAFETY: the timer keeps its ticker, this is an interrupt, and the running task is alive.
    unsafe {
        (*ticker).tick(system, |rig| {
            let mut tick = rig.tick(system);
            tick.flags |= SampleFlags::NO_PC;
            let sp = (*(tick.task as *const Task)).tc_SPReg as u32;
            rig.capture(
                system,
                tick,
                Registers {
                    sp,
                    ..Registers::default()
                },
            );
            rig.schedule.next(tick.time as u32)
        });
    }
    0
}

/// The sampler task. It is no interrupt, but keeps to the same rules.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hieronymus_interrupt_deferred(chore: *const Chore<Rig>) {
    // SAFETY: the worker keeps its chore, and this is its task.
    unsafe { (*chore).serve(Rig::finish_deferred) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hieronymus_interrupt_vertical_blank(
    _: *const ExceptionContext,
    _: System,
    rig: *const Rig,
) -> u32 {
    // SAFETY: the rig outlives the server.
    let rig = unsafe { &*rig };
    let count = rig.blank_count.get();
    rig.blanks[count as usize % BLANKS].set(rig.clock.now());
    rig.blank_count.set(count.wrapping_add(1));
    0
}
