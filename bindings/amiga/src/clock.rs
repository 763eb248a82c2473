//! The time base: the cheapest clock, and one that nobody can set.

use amiga_sys::{
    CPUFAMILY_7X0, CPUFAMILY_60X, CPUFAMILY_74XX, CPUFAMILY_E300, GCIT_Family, GCIT_TimeBaseSpeed,
};
use ppc_asm::TimeBase;

use crate::machine::cpu_info;
use crate::timer::Timer;

/// How to read this machine's time base.
pub fn time_base() -> TimeBase {
    // SAFETY: the family is a 32-bit number.
    let family = unsafe { cpu_info(GCIT_Family, 0_u32) };
    let classic = matches!(
        family,
        CPUFAMILY_60X | CPUFAMILY_7X0 | CPUFAMILY_74XX | CPUFAMILY_E300
    );
    // SAFETY: those families have `mftb`, and all later ones have `mfspr` for it.
    unsafe { TimeBase::new(classic) }
}

/// The time base and its speed. Interrupts may use it.
#[derive(Clone, Copy)]
pub struct Clock {
    time_base: TimeBase,
    ticks_per_second: u32,
    /// Microseconds and nanoseconds in a tick, times 2^32.
    micros_per_tick: u32,
    nanos_per_tick: u64,
}

impl Clock {
    pub fn new(timer: &Timer) -> Self {
        let time_base = time_base();
        // SAFETY: the speed is a 64-bit number.
        let stated = unsafe { cpu_info(GCIT_TimeBaseSpeed, 0_u64) };
        let ticks = if stated == 0 {
            measure(time_base, timer)
        } else {
            stated
        };
        let ticks_per_second = ticks.clamp(1_000_001, u32::MAX.into());
        let micros_per_tick = ((1_000_000 << 32) / ticks_per_second) as u32;
        Self {
            time_base,
            ticks_per_second: ticks_per_second as u32,
            micros_per_tick,
            nanos_per_tick: (1_000_000_000 << 32) / ticks_per_second,
        }
    }

    /// The present, in ticks of the time base.
    #[inline]
    pub fn now(&self) -> u64 {
        self.time_base.read()
    }

    #[inline]
    pub fn ticks_per_second(&self) -> u32 {
        self.ticks_per_second
    }

    #[inline]
    pub fn micros(&self, ticks: u64) -> u64 {
        let scale = u64::from(self.micros_per_tick);
        (ticks >> 32) * scale + ((u64::from(ticks as u32) * scale) >> 32)
    }

    pub fn nanos(&self, ticks: u64) -> u64 {
        ((u128::from(ticks) * u128::from(self.nanos_per_tick)) >> 32) as u64
    }

    pub fn ticks(&self, micros: u32) -> u64 {
        u64::from(micros) * u64::from(self.ticks_per_second) / 1_000_000
    }
}

/// Times the time base against the E-clock, for a kernel that does not state its speed.
fn measure(time_base: TimeBase, timer: &Timer) -> u64 {
    let both = || crate::system::disabled(|| (time_base.read(), timer.e_clock()));
    let (first_ticks, (first, rate)) = both();
    loop {
        let (ticks, (now, _)) = both();
        if now - first > u64::from(rate / 50) {
            return (ticks - first_ticks) * u64::from(rate) / (now - first);
        }
    }
}
