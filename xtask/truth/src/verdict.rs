//! What the checks find in one trial.

use crate::bounds::Bounds;
use std::collections::BTreeMap;
use std::fmt::Display;

/// A sampled figure fails beyond so many times its stated error.
pub const MOST_ERRORS: f64 = 3.0;
/// JSON has times to the microsecond or finer, and sums of them are rounded.
pub const ROUNDING: f64 = 2e-6;

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    /// Which check has failed, such as `functions.self`. Shrinking keeps to it.
    pub check: String,
    pub text: String,
}

/// A sampled value, as the profiler states it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    pub value: f64,
    pub error: f64,
}

#[derive(Default)]
pub struct Verdict {
    pub faults: Vec<Fault>,
    /// How often each check was made.
    pub counts: BTreeMap<String, u64>,
    /// By check: how far sampled figures were off, in their stated errors.
    pub deviations: BTreeMap<String, Vec<f32>>,
    /// The report that is being judged, for the texts of faults.
    pub context: String,
}

impl Verdict {
    pub fn require<T: Display>(&mut self, check: &str, holds: bool, text: impl FnOnce() -> T) {
        match self.counts.get_mut(check) {
            Some(count) => *count += 1,
            None => _ = self.counts.insert(check.into(), 1),
        }
        if !holds {
            self.faults.push(Fault {
                check: check.into(),
                text: format!("{} [{}]", text(), self.context),
            });
        }
    }

    pub fn exact(&mut self, check: &str, what: impl Display, value: f64, truth: Bounds) {
        let holds = truth.distance(value) <= ROUNDING;
        self.require(check, holds, || {
            format!("{what} reads {value}, and is {truth}")
        });
    }

    pub fn sampled(&mut self, check: &str, what: impl Display, stated: Estimate, truth: Bounds) {
        let Estimate { value, error } = stated;
        let holds = truth.distance(value) <= MOST_ERRORS * error + ROUNDING;
        self.require(check, holds, || {
            format!("{what} reads {value} ± {error}, and is {truth}")
        });
    }

    /// Adds a figure to those that are judged together, if the truth is sharp enough to tell how far
    /// off it is.
    pub fn pool(&mut self, check: &str, stated: Estimate, truth: Bounds) {
        if truth.width() < stated.error / 2.0 {
            let deviation = (stated.value - truth.least.midpoint(truth.most)).abs() / stated.error;
            (self.deviations.entry(check.into()).or_default()).push(deviation as f32);
        }
    }
}
