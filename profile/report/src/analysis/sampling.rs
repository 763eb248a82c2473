//! How fast the samples came, and what they cost.

use hieronymus_recording::{Micros, Source};

use crate::model::profile::Profile;
use crate::text::number::scale;

/// So many sampling interrupts came in `time`, of which the profiler took `own_cost`.
pub struct Sampling {
    pub ticks: u64,
    pub time: Micros,
    pub own_cost: Micros,
}

impl Sampling {
    pub fn of(profile: &Profile) -> Self {
        let status = profile.status();
        // The sampler's own count has the lost samples too. But it goes on while a program pauses
        // the recording, and then so does its cost.
        let (ticks, time) = match status.ticks {
            1.. if status.time != 0 && profile.paused() == 0 => (status.ticks, status.time),
            _ => (profile.ticks(), profile.elapsed()),
        };
        let own_cost = match status.ticks {
            0 => status.own_cost,
            all => scale(status.own_cost, ticks.min(all), all),
        };
        Self {
            ticks,
            time,
            own_cost,
        }
    }

    /// The samples a second that were achieved, in tenths.
    pub fn rate_in_tenths(&self) -> u64 {
        scale(self.ticks, 10_000_000, self.time)
    }
}

/// A source, as `SOURCE` names it.
pub fn source_keyword(source: Source) -> &'static str {
    match source {
        Source::Monitor => "monitor",
        Source::Timer => "timer",
        Source::Stack => "stack",
    }
}
