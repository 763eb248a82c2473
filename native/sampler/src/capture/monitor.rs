//! Starts the performance monitor, on time or on a hardware event.

use amiga::clock::Clock;
use amiga::monitor::{Freeze, Monitor, OVERFLOW, Unavailable};
use amiga::system::{Forbid, disabled};
use amiga_sys::PMCI_Transition;

use super::handlers::{self, TIME_COUNTER};
use super::rig::Rig;
use super::schedule::{Pace, Ratio};
use super::source::{NAME, Running, Sampler};
use crate::Refusal;

impl Sampler {
    pub(super) fn start_monitor(&self, pace: Pace) -> Result<Running, Refusal> {
        let rig = &*self.rig;
        let monitor = obtain(rig)?;
        let scale = counts_per_tick(&monitor, &rig.clock)?;
        let handler = handlers::hieronymus_interrupt_monitor;
        // SAFETY: the program and the rig are locked, and the rig is dropped after what is running.
        let vector = unsafe { monitor.on_overflow(TIME_COUNTER, NAME, handler, rig)? };
        let first = rig.schedule.start(rig.clock.now() as u32, pace, scale);
        arm(&monitor, TIME_COUNTER, PMCI_Transition, first)?;
        Ok(Running::Monitor {
            _vector: vector,
            monitor,
        })
    }

    /// Starts sampling on a `PMCI_` item, about `rate` times a second.
    pub fn start_event(&mut self, item: u32, rate: u32) -> Result<(), Refusal> {
        self.stop();
        let rig = &*self.rig;
        let monitor = obtain(rig)?;
        let able = monitor.counters_for(item);
        if able == 0 {
            return Err(Refusal::NoSuchEvent);
        }
        let counter = able.trailing_zeros() + 1;
        // An overflow that the counter still holds would come at once.
        monitor.set(counter, 0, item);
        rig.counting.set((counter, item));
        let (now, pace) = (rig.clock.now() as u32, self.pace(rate, 1, 0));
        rig.weight.set(rig.schedule.start_counting(now, pace));
        // SAFETY: as in `start_monitor`.
        let vector = unsafe {
            monitor.on_overflow(counter, NAME, handlers::hieronymus_interrupt_event, rig)?
        };
        arm(&monitor, counter, item, rig.weight.get())?;
        self.running = Some(Running::Monitor {
            _vector: vector,
            monitor,
        });
        Ok(())
    }

    /// For when an event has brought no sample for a while: it has become rarer, or the interrupt
    /// has been switched off. Returns `false` for the second.
    pub fn shorten_period(&self) -> bool {
        let Some(Running::Monitor { monitor, .. }) = &self.running else {
            return false;
        };
        let (rig, (counter, item)) = (&*self.rig, self.rig.counting.get());
        // An interrupt would let the counters run again.
        disabled(|| {
            monitor.freeze(Freeze::ALWAYS);
            let Some(left @ 1..) = OVERFLOW.checked_sub(monitor.read(counter)) else {
                return false;
            };
            let period = &rig.schedule.period;
            period.set((period.get() / 16).max(1));
            let count = rig.schedule.count();
            rig.weight
                .set(rig.weight.get().saturating_sub(left).saturating_add(count));
            arm(monitor, counter, item, count).is_ok()
        })
    }
}

fn obtain(rig: &Rig) -> Result<Monitor, Refusal> {
    let monitor = Monitor::obtain().map_err(|why| match why {
        Unavailable::Absent => Refusal::Absent,
        Unavailable::Busy => Refusal::Busy,
        Unavailable::Memory => Refusal::System(amiga::Error::Memory),
    })?;
    rig.monitor.set(Some(*monitor));
    Ok(monitor)
}

/// Lets the frozen counters run, with one of them `count` short of its interrupt.
fn arm(monitor: &Monitor, counter: u32, item: u32, count: u32) -> Result<(), Refusal> {
    if !monitor.set(counter, OVERFLOW - count, item) {
        return Err(Refusal::Silent);
    }
    monitor.freeze(Freeze::empty());
    Ok(())
}

/// Times the counter against the time base: nothing says that every CPU counts it alike.
fn counts_per_tick(monitor: &Monitor, clock: &Clock) -> Result<Ratio, Refusal> {
    arm(monitor, TIME_COUNTER, PMCI_Transition, OVERFLOW)?;
    let alone = Forbid::new();
    let (start, first) = (clock.now(), monitor.read(TIME_COUNTER));
    while clock.now() - start < clock.ticks(2000) {}
    let (end, last) = (clock.now(), monitor.read(TIME_COUNTER));
    drop(alone);
    monitor.freeze(Freeze::ALWAYS);
    let (counts, ticks) = (last.saturating_sub(first), (end - start) as u32);
    match counts {
        0 => Err(Refusal::Silent),
        _ if counts > ticks + ticks / 16 => Err(Refusal::Wrong),
        _ => Ok(Ratio::new(counts, ticks)),
    }
}
