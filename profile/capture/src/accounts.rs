//! Sums what the interrupts have counted, and what the profiler has cost.

use hieronymus_recording::Status;

use crate::intake::Intake;
use crate::machine::{Machine, TimeBase};

/// Samples of our own tasks overrule their measured time only by so many standard deviations.
const CHANCE: u64 = 3;

/// What the interrupts and the kernel have counted so far. The counts wrap, so only their
/// differences mean anything.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub ticks: u32,
    pub missed: u32,
    pub lost: u32,
    /// The words of all records.
    pub words: u32,
    pub sampler_wakes: u32,
    /// All task switches, and those that our tasks have caused, but for the sampler task.
    pub switches: u32,
    pub task_switches: u32,
    /// The OS calls of those tasks whose work could not be timed, because they have slept too.
    pub untimed_calls: u32,
    /// The ticks of the time base that went into work which not every sample needs.
    pub timed: u32,
}

impl Counts {
    pub fn since(self, earlier: Self) -> Self {
        Self {
            ticks: self.ticks.wrapping_sub(earlier.ticks),
            missed: self.missed.wrapping_sub(earlier.missed),
            lost: self.lost.wrapping_sub(earlier.lost),
            words: self.words.wrapping_sub(earlier.words),
            sampler_wakes: self.sampler_wakes.wrapping_sub(earlier.sampler_wakes),
            switches: self.switches.wrapping_sub(earlier.switches),
            task_switches: (self.task_switches).wrapping_sub(earlier.task_switches),
            untimed_calls: self.untimed_calls.wrapping_sub(earlier.untimed_calls),
            timed: self.timed.wrapping_sub(earlier.timed),
        }
    }
}

/// What each thing that is counted takes, in picoseconds, the OS's part included. They are measured
/// at the start, because timing each sample would make it dearer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Prices {
    /// An interrupt, but for the words of its record.
    pub tick: u32,
    pub word: u32,
    /// A run of the sampler task with its two switches, but for the words of its record.
    pub sampler_wake: u32,
    /// A task switch, with half of the `Signal()` and the `Wait()` that make two.
    pub switch: u32,
}

impl Prices {
    pub fn of(self, counts: Counts) -> u64 {
        let cost = |count: u32, price: u32| u64::from(count) * u64::from(price);
        cost(counts.ticks, self.tick)
            + cost(counts.words, self.word)
            + cost(counts.sampler_wakes, self.sampler_wake)
            + cost(counts.task_switches, self.switch)
            // A guess: an allocation or a lookup that has to wait is about as much work as four switches.
            + 4 * cost(counts.untimed_calls, self.switch)
    }
}

#[derive(Default)]
pub struct Accounts {
    pub status: Status,
    /// The counts at the last update.
    counts: Counts,
    /// What [`OwnTime`](crate::OwnTime) has measured, in ticks of the time base.
    pub busy: u64,
    timed: u64,
    priced_nanos: u64,
    ticks: u64,
    missed: u64,
    lost_in_rings: u64,
}

impl Accounts {
    /// Leaves out what has been counted since the last update, as by a probe.
    pub fn skip_to(&mut self, counts: Counts) {
        self.counts = counts;
    }

    /// Brings the status up to date. Returns what has been counted since the last time. `rate` is
    /// how much weight makes a second, if weights are time.
    pub fn update(
        &mut self,
        counts: Counts,
        intake: &Intake<impl Machine>,
        prices: Prices,
        rate: Option<u32>,
    ) -> Counts {
        let new = counts.since(self.counts);
        self.skip_to(counts);
        self.priced_nanos += prices.of(new) / 1000;
        self.timed += u64::from(new.timed);
        self.ticks += u64::from(new.ticks);
        self.missed += u64::from(new.missed);
        self.lost_in_rings += u64::from(new.lost);

        // A stretch in which another program has preempted one of our tasks is not measured. Where such
        // stretches take much, the samples show it.
        let samples = intake.own_samples;
        let sure = samples.saturating_sub(CHANCE * (samples.isqrt() + 1));
        let weight = intake.own_weight * sure / samples.max(1);
        let sampled = rate.map_or(0, |rate| weight * 1_000_000 / u64::from(rate));
        let tasks = sampled.max(intake.clock.micros(self.busy));
        // Their time includes that of the samples which interrupted them. Ticks after the end are not the run's.
        let after_end = u64::from(rate.map_or(0, |_| intake.weight_after_end / intake.stride));
        let excess = self.priced_nanos / self.ticks.max(1) * (samples + after_end);
        let priced = self.priced_nanos.saturating_sub(excess) / 1000;
        let ours = new.task_switches + 2 * new.sampler_wakes;
        let status = &mut self.status;
        status.time = intake.now();
        status.ticks = self.ticks.saturating_sub(after_end) + intake.slots_disabled;
        status.missed = self.missed.saturating_sub(intake.slots_disabled);
        status.lost = self.lost_in_rings + intake.lost;
        status.merged = intake.resolver.merged;
        status.switches += u64::from(new.switches.saturating_sub(ours));
        status.own_cost = priced + intake.clock.micros(self.timed) + tasks;
        new
    }
}
