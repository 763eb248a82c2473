//! Tells a change from noise.

use std::ops::{AddAssign, Range};

/// How often two runs of the same work may show a change somewhere in a table, by chance alone.
const FALSE_ALARMS: f64 = 0.01;

/// A measured amount, and how far it would scatter if measured again.
#[derive(Clone, Copy, Default)]
pub struct Estimate {
    pub value: f64,
    pub variance: f64,
}

impl Estimate {
    /// The mean of several measurements.
    pub fn mean(values: &[f64]) -> Self {
        let count = values.len() as f64;
        let value = values.iter().sum::<f64>() / count;
        let squares: f64 = values.iter().map(|one| (one - value).powi(2)).sum();
        Self {
            value,
            variance: squares / (count - 1.0) / count,
        }
    }

    /// The mean of measurements of which only the range is known. They scatter most if all lie at
    /// its two ends.
    pub fn bounded(value: f64, range: Range<f64>, count: f64) -> Self {
        Self {
            value,
            variance: ((range.end - value) * (value - range.start)).max(0.0) / count,
        }
    }

    /// Two sums of samples, each sample worth its run's `quantum`.
    ///
    /// A count of n scatters by the root of n. A run at a low rate may miss a function altogether,
    /// or catch it by luck, so the larger of its own amount and both runs' together is taken.
    pub fn sampled(values: [f64; 2], quanta: [f64; 2]) -> [Self; 2] {
        let samples = values[0] / quanta[0] + values[1] / quanta[1];
        let pooled = samples / (1.0 / quanta[0] + 1.0 / quanta[1]);
        [0, 1].map(|side| Self {
            value: values[side],
            variance: pooled.max(values[side]) * quanta[side],
        })
    }
}

impl AddAssign for Estimate {
    fn add_assign(&mut self, other: Self) {
        self.value += other.value;
        self.variance += other.variance;
    }
}

/// What a change is taken for. A table's rows are sorted in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Slower,
    Faster,
    /// The time has only moved to or from a caller or callee.
    Moved,
    /// A real change, in a table that fails no build.
    Changed,
    Noise,
}

#[derive(Clone, Copy)]
pub struct Judge {
    /// The least change that counts, as a part of the earlier amount.
    threshold: f64,
    /// The least change that counts, in standard deviations.
    deviations: f64,
}

impl Judge {
    pub fn new(threshold: f64) -> Self {
        Self {
            threshold,
            deviations: 0.0,
        }
        .among(1)
    }

    /// The judge for a table of so many rows: the more there are, the more chance has to try.
    pub fn among(self, rows: usize) -> Self {
        Self {
            deviations: (2.0 * (rows.max(1) as f64 / FALSE_ALARMS).ln()).sqrt(),
            ..self
        }
    }

    /// The verdict, and the largest change that would have been noise.
    pub fn verdict(self, [before, after]: [Estimate; 2]) -> (Verdict, f64) {
        let scatter = self.deviations * (before.variance + after.variance).sqrt();
        let noise = scatter.max(self.threshold * before.value);
        let verdict = match after.value - before.value {
            change if change > noise => Verdict::Slower,
            change if -change > noise => Verdict::Faster,
            _ => Verdict::Noise,
        };
        (verdict, noise)
    }
}
