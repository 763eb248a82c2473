//! Sums what the interrupts have counted, and what the profiler has cost.

use amiga::clock::Clock;
use amiga::system::system;
use hieronymus_recording::Status;

use super::stream::Stream;
use crate::capture::Books;

#[derive(Default)]
pub struct Accounts {
    pub status: Status,
    /// The interrupts' counts as they were last read.
    pub books: Books,
    /// The kernel's count of task switches as it was last read, and how many were ours since.
    switches: u32,
    pub own_switches: u32,
    /// The collector's own time, in ticks of the time base.
    pub busy: u64,
    sampling_nanos: u64,
}

/// What is known of the cost of samples.
pub struct Costs {
    pub nanos_per_sample: u32,
    /// How much weight makes a second, if weights are time.
    pub rate: Option<u32>,
}

impl Accounts {
    pub fn open(&mut self, books: Books) {
        (self.books, self.switches, self.own_switches) = (books, system().switches(), 0);
    }

    /// Brings the status up to date.
    pub fn update(&mut self, books: Books, stream: &mut Stream, clock: &Clock, costs: Costs) {
        let new = books.since(self.books);
        let (before, ours) = (self.switches, self.own_switches + 2 * new.sampler_wakes);
        self.open(books);
        self.sampling_nanos += u64::from(new.ticks) * u64::from(costs.nanos_per_sample);
        let main_process =
            (costs.rate).map_or(0, |rate| stream.own_weight * 1_000_000 / u64::from(rate));
        let status = &mut self.status;
        status.time = stream.now();
        status.ticks += u64::from(new.ticks);
        status.missed += u64::from(new.missed);
        status.lost += u64::from(new.lost) + core::mem::take(&mut stream.lost);
        status.merged = stream.resolver.merged;
        status.switches += u64::from(self.switches.wrapping_sub(before).saturating_sub(ours));
        status.own_cost = self.sampling_nanos / 1000 + clock.micros(self.busy) + main_process;
    }
}
