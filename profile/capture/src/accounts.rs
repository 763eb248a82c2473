//! Sums what the interrupts have counted, and what the profiler has cost.

use hieronymus_recording::Status;

use crate::intake::Intake;
use crate::machine::{Machine, TimeBase};

/// What the interrupts and the kernel have counted so far. The counts wrap, so only their differences mean anything.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub ticks: u32,
    pub missed: u32,
    pub lost: u32,
    pub sampler_wakes: u32,
    /// Task switches.
    pub switches: u32,
}

impl Counts {
    pub fn since(self, earlier: Self) -> Self {
        Self {
            ticks: self.ticks.wrapping_sub(earlier.ticks),
            missed: self.missed.wrapping_sub(earlier.missed),
            lost: self.lost.wrapping_sub(earlier.lost),
            sampler_wakes: self.sampler_wakes.wrapping_sub(earlier.sampler_wakes),
            switches: self.switches.wrapping_sub(earlier.switches),
        }
    }
}

#[derive(Default)]
pub struct Accounts {
    pub status: Status,
    /// The counts at the last update.
    counts: Counts,
    /// The switches to and from the collector and the main process since then.
    pub own_switches: u32,
    /// The collector's own time, in ticks of the time base.
    pub busy: u64,
    sampling_nanos: u64,
    lost_in_rings: u64,
}

/// What is known of the cost of samples.
pub struct Costs {
    pub nanos_per_sample: u32,
    /// How much weight makes a second, if weights are time.
    pub rate: Option<u32>,
}

impl Accounts {
    /// Leaves out what has been counted since the last update, as by a probe.
    pub fn skip_to(&mut self, counts: Counts) {
        (self.counts, self.own_switches) = (counts, 0);
    }

    /// Brings the status up to date. Returns what has been counted since the last time.
    pub fn update(
        &mut self,
        counts: Counts,
        intake: &Intake<impl Machine>,
        costs: Costs,
    ) -> Counts {
        let new = counts.since(self.counts);
        let ours = self.own_switches + 2 * new.sampler_wakes;
        self.skip_to(counts);
        self.sampling_nanos += u64::from(new.ticks) * u64::from(costs.nanos_per_sample);
        self.lost_in_rings += u64::from(new.lost);
        let main_process =
            (costs.rate).map_or(0, |rate| intake.own_weight * 1_000_000 / u64::from(rate));
        let status = &mut self.status;
        status.time = intake.now();
        status.ticks += u64::from(new.ticks);
        status.missed += u64::from(new.missed);
        status.lost = self.lost_in_rings + intake.lost;
        status.merged = intake.resolver.merged;
        status.switches += u64::from(new.switches.saturating_sub(ours));
        status.own_cost =
            self.sampling_nanos / 1000 + intake.clock.micros(self.busy) + main_process;
        new
    }
}
