//! How busy the CPU has been, interval by interval.

use alloc::vec::Vec;

/// How many intervals are kept: over a quarter of an hour at the shortest, and more than any
/// window's graph shows.
const LENGTH: usize = 1024;

pub struct History {
    /// A ring of running totals, so that a mean of any length is one subtraction.
    totals: Vec<u32>,
    count: usize,
}

impl History {
    pub fn new() -> Self {
        Self {
            totals: alloc::vec![0; LENGTH],
            count: 0,
        }
    }

    /// Adds an interval in which the CPU was `busy` for so many thousandths.
    pub fn push(&mut self, busy: u16) {
        let total = self.total(0).wrapping_add(busy.into());
        self.count += 1;
        self.totals[self.count % LENGTH] = total;
    }

    fn len(&self) -> usize {
        self.count.min(LENGTH - 1)
    }

    fn total(&self, age: usize) -> u32 {
        self.totals[(self.count - age) % LENGTH]
    }

    /// The latest interval has the age 0.
    pub fn busy(&self, age: usize) -> Option<u32> {
        (age < self.len()).then(|| self.total(age).wrapping_sub(self.total(age + 1)))
    }

    /// The mean load of the latest `intervals`, or of as many as there have been.
    pub fn mean(&self, intervals: usize) -> u16 {
        let intervals = intervals.min(self.len());
        let sum = self.total(0).wrapping_sub(self.total(intervals));
        ((sum + intervals as u32 / 2) / (intervals as u32).max(1)) as u16
    }
}
