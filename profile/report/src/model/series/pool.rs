//! Keeps, out of any number of stretches, the oddest and a random sample of all.

use alloc::vec::Vec;

use hieronymus_recording::Micros;

use super::digest::Digest;

/// The parts of a stretch that is kept: enough for every sample of a window at the usual rate.
const PARTS: usize = 64;

/// A frame, or a window of time.
#[derive(Clone)]
pub struct Stretch {
    pub start: Micros,
    pub end: Micros,
    pub digest: Digest,
    /// The stretch's oddness in the upper half. The lower half breaks ties in favour of the earlier.
    rank: u64,
    /// A random number. The stretch is in the random sample while this is at least the pool's level.
    lot: u32,
}

#[derive(Clone)]
pub struct Pool {
    /// In order of time.
    pub stretches: Vec<Stretch>,
    most_odd: usize,
    most_drawn: usize,
    seen: u32,
    /// The random sample has one stretch in `2^level`.
    level: u32,
    least_rank: u64,
}

impl Pool {
    /// The pool is thinned only at 1.5 times the sum of the two limits, so a short run is kept whole.
    pub fn new(most_odd: usize, most_drawn: usize) -> Self {
        Self {
            stretches: Vec::new(),
            most_odd,
            most_drawn,
            seen: 0,
            level: 0,
            least_rank: 0,
        }
    }

    pub fn offer(&mut self, start: Micros, end: Micros, oddness: u32, digest: Digest) {
        self.seen = self.seen.wrapping_add(1);
        let rank = u64::from(oddness) << 32 | u64::from(!self.seen);
        let mut stretch = Stretch {
            start,
            end,
            digest,
            rank,
            lot: lot(self.seen),
        };
        if rank < self.least_rank && !self.is_drawn(&stretch) {
            return;
        }
        stretch.digest.thin(PARTS);
        self.stretches.push(stretch);
        if self.stretches.len() >= (self.most_odd + self.most_drawn) * 3 / 2 {
            self.narrow_draw();
            let mut ranks: Vec<_> = self.stretches.iter().map(|stretch| stretch.rank).collect();
            sort::descending(&mut ranks, |&rank| rank);
            self.least_rank = ranks[self.most_odd - 1];
            self.stretches
                .retain(|kept| kept.rank >= self.least_rank || kept.lot >= self.level);
        }
    }

    /// Halves the random sample until it is within its limit.
    pub fn narrow_draw(&mut self) {
        while self.drawn().count() > self.most_drawn {
            self.level += 1;
        }
    }

    pub fn is_drawn(&self, stretch: &Stretch) -> bool {
        stretch.lot >= self.level
    }

    /// The random sample.
    pub fn drawn(&self) -> impl Iterator<Item = &Stretch> {
        self.stretches
            .iter()
            .filter(|stretch| self.is_drawn(stretch))
    }
}

/// A hash that is `n` or more for one count in `2^n`. Every nth stretch could fall in step with the program.
fn lot(count: u32) -> u32 {
    let mixed = count.wrapping_mul(0x9e37_79b1);
    (mixed ^ mixed >> 15)
        .wrapping_mul(0x9e37_79b1)
        .leading_zeros()
}
