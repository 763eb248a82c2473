//! Tells a change from noise.

use std::ops::Add;

/// How often two runs of the same work may show a change somewhere in a table, by chance alone.
const FALSE_ALARMS: f64 = 0.01;
/// The same where the whole has changed for sure, so that a row only says where.
const MISPLACINGS: f64 = 0.1;
/// With fewer degrees of freedom, Student's bound would let a doubling pass.
const LEAST_FREEDOM: f64 = 3.0;

/// A measured amount, and how far sampling would make it scatter if measured again.
#[derive(Clone, Copy, Default)]
pub struct Estimate {
    pub value: f64,
    pub variance: f64,
    /// For the mean of several runs, the sum of their squared distances from it.
    pub squares: f64,
}

impl Estimate {
    pub fn new(value: f64, variance: f64) -> Self {
        Self {
            value,
            variance,
            squares: 0.0,
        }
    }

    pub fn exact(value: f64) -> Self {
        Self::new(value, 0.0)
    }

    /// The mean of one figure in the runs of a side.
    pub fn of_runs(runs: impl Iterator<Item = Self>) -> Self {
        let (mut mean, mut count) = (Self::default(), 0.0);
        for run in runs {
            count += 1.0;
            let distance = run.value - mean.value;
            mean.value += distance / count;
            mean.squares += distance * (run.value - mean.value);
            mean.variance += run.variance;
        }
        mean.variance /= count * count;
        mean
    }

    /// The mean of at least two measurements within one run.
    pub fn mean(values: &[f64]) -> Self {
        let count = values.len() as f64;
        let mean = Self::of_runs(values.iter().map(|&value| Self::exact(value)));
        Self::new(mean.value, mean.squares / (count - 1.0) / count)
    }

    /// Two sums of independent samples, each sample worth its side's `quantum`.
    ///
    /// A count of n scatters by the root of n. A run at a low rate may miss a function altogether,
    /// or catch it by luck, so the larger of its own amount and both sides' together is taken.
    pub fn sampled(values: [f64; 2], quanta: [f64; 2]) -> [Self; 2] {
        let samples = values[0] / quanta[0] + values[1] / quanta[1];
        let pooled = samples / (1.0 / quanta[0] + 1.0 / quanta[1]);
        [0, 1].map(|side| Self::new(values[side], pooled.max(values[side]) * quanta[side]))
    }

    /// Two amounts that are drawn from `wholes`. The nearer one is to its whole, the more it is as sure
    /// as that.
    pub fn drawn(amounts: [Self; 2], wholes: [Self; 2], quanta: [f64; 2]) -> [Self; 2] {
        let sampled = Self::sampled(amounts.map(|it| it.value), quanta);
        [0, 1].map(|side| {
            let share = (amounts[side].value / wholes[side].value.max(f64::MIN_POSITIVE)).min(1.0);
            let of_whole = wholes[side].variance * share * share;
            Self {
                variance: sampled[side].variance * (1.0 - share) + of_whole,
                ..amounts[side]
            }
        })
    }

    /// Whether chance readily explains the difference between two amounts.
    pub fn agree([one, other]: [Self; 2]) -> bool {
        (one.value - other.value).powi(2) <= 9.0 * (one.variance + other.variance)
    }

    pub fn times(self, factor: f64) -> Self {
        Self {
            value: self.value * factor,
            variance: self.variance * factor * factor,
            squares: self.squares * factor * factor,
        }
    }
}

impl Add for Estimate {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            value: self.value + other.value,
            variance: self.variance + other.variance,
            squares: self.squares + other.squares,
        }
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
    /// The least change that counts: as a part of the earlier amount, as an amount, and in standard
    /// deviations.
    threshold: f64,
    least: f64,
    deviations: f64,
    /// How far the measuring itself may have changed an amount: as a part of that, and as an amount.
    bias: f64,
    doubt: f64,
    /// How many runs each side has.
    runs: [f64; 2],
    /// The amounts are not sampled, whatever their variances say.
    is_exact: bool,
}

/// The deviations that chance exceeds in any of so many rows no more often than this.
fn deviations(rows: usize, chance: f64) -> f64 {
    (2.0 * (rows.max(1) as f64 / chance).ln()).sqrt()
}

impl Judge {
    pub fn new(threshold: f64, runs: [usize; 2]) -> Self {
        Self {
            threshold,
            least: 0.0,
            deviations: deviations(1, FALSE_ALARMS),
            bias: 0.0,
            doubt: 0.0,
            runs: runs.map(|count| count as f64),
            is_exact: false,
        }
    }

    pub fn of_exact_amounts(mut self) -> Self {
        self.is_exact = true;
        self
    }

    /// The judge for a table of so many rows: the more there are, the more chance has to try.
    pub fn among(mut self, rows: usize) -> Self {
        self.deviations = deviations(rows, FALSE_ALARMS);
        self
    }

    /// The judge that tells which of so many rows have a change that is sure for their whole.
    pub fn placing_among(mut self, rows: usize) -> Self {
        self.deviations = deviations(rows, MISPLACINGS);
        self
    }

    pub fn threshold(self) -> f64 {
        self.threshold
    }

    pub fn with_threshold(mut self, threshold: f64) -> Self {
        self.threshold = threshold;
        self
    }

    pub fn at_least(mut self, amount: f64) -> Self {
        self.least = self.least.max(amount);
        self
    }

    pub fn with_bias(mut self, part: f64) -> Self {
        self.bias += part;
        self
    }

    pub fn with_doubt(mut self, amount: f64) -> Self {
        self.doubt += amount;
        self
    }

    /// How far chance may set the two sides apart: by sampling, and by what more their runs differ in.
    fn scatter(self, mut sides: [Estimate; 2]) -> f64 {
        if self.is_exact {
            sides.iter_mut().for_each(|side| side.variance = 0.0);
        }
        let ([before, after], [first, second]) = (sides, self.runs);
        let (sampling, freedom) = (before.variance + after.variance, first + second - 2.0);
        let explained =
            before.variance * first * (first - 1.0) + after.variance * second * (second - 1.0);
        let unexplained = before.squares + after.squares - explained;
        if unexplained <= 0.0 || freedom == 0.0 {
            return self.deviations * sampling.sqrt();
        }
        let spread = unexplained / freedom * (1.0 / first + 1.0 / second);
        // Only the spread is estimated from a few runs. This is Satterthwaite's rule, and then an upper
        // bound of Student's t.
        let freedom = (freedom.max(LEAST_FREEDOM) * (1.0 + sampling / spread).powi(2)).min(1e9);
        let squared = freedom * (self.deviations.powi(2) / (freedom - 0.5)).exp_m1();
        (squared * (sampling + spread)).sqrt()
    }

    /// The verdict, and the largest change that would have been noise.
    pub fn verdict(self, sides: [Estimate; 2]) -> (Verdict, f64) {
        let [before, after] = sides.map(|it| it.value);
        let unsure = self.scatter(sides) + self.bias * before + self.doubt;
        let noise = unsure.max(self.threshold * before).max(self.least);
        // Equal sums may differ by their rounding.
        let verdict = match after - before {
            change if change.abs() <= noise.max(1e-12 * before) => Verdict::Noise,
            change if change > 0.0 => Verdict::Slower,
            _ => Verdict::Faster,
        };
        (verdict, noise)
    }
}
