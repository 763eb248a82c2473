//! When the next sample on a hardware event is due.

use crate::random::Random;
use crate::schedule::Pace;

/// Steers the number of events between two samples, so that they come a slot apart on average.
pub struct EventPeriod {
    period: u32,
    slot: u32,
    last_sample: u32,
    random: Random,
}

impl EventPeriod {
    /// Begins at `now`. All times here are the lower half of the time base.
    pub fn new(now: u32, pace: Pace) -> Self {
        Self {
            period: 256,
            slot: pace.slot,
            last_sample: now,
            random: Random(now),
        }
    }

    /// Notes a sample, and returns how many events to count until the next.
    #[inline]
    pub fn next(&mut self, now: u32) -> u32 {
        let sixteenths = now.wrapping_sub(self.last_sample) / (self.slot / 16).max(1);
        self.last_sample = now;
        let period = if sixteenths < 2 {
            self.period * 2
        } else {
            // Corrects an eighth of the error. A slot is 15.5 sixteenths, as they are rounded down.
            let in_256ths = u64::from(self.period) * u64::from(287 - 2 * sixteenths.min(80));
            ((in_256ths + u64::from(self.random.ratio().of(256))) >> 8) as u32
        };
        self.period = period.clamp(1, 1 << 29);
        self.count()
    }

    /// Shortens the period for an event that has become much rarer, and returns how many to count
    /// from now on.
    pub fn shorten(&mut self) -> u32 {
        self.period = (self.period / 16).max(1);
        self.count()
    }

    /// A random count around the period, which cannot fall into step with a loop. Not 0.
    #[inline]
    pub fn count(&mut self) -> u32 {
        self.period / 2 + self.random.ratio().of(self.period) + 1
    }
}
