//! How far a sampled figure may be from the truth, 19 times in 20.

use hieronymus_recording::{Micros, TaskId};

use super::row::Value;
use crate::model::resolved::Resolved;
use crate::model::state::{State, States};
use crate::text::number::scale;

/// With `WAITS` the collector looks at this many tasks a second in all.
const TASK_SNAPSHOTS_A_SECOND: u64 = 8000;
/// What the two ends of a stretch add to a variance, in ten-thousandths of a sample squared. Four samples
/// may fall anywhere in their four slots, so an end at the fraction u of those adds 4u(1 - u).
const STRETCH_VARIANCE: u64 = 13_333;

/// How finely some states were sampled. All three figures are in one unit, usually weight.
#[derive(Clone, Copy)]
pub struct Precision {
    /// What one sample stands for.
    step: u64,
    /// What all samples stand for, if they are draws from one whole. Tasks wait side by side, so
    /// waiting has no such whole.
    whole: Option<u64>,
    /// What the samples that were missed or lost stand for. They may all belong to one row.
    missing: u64,
    /// How many unbroken stretches the samples are known to make.
    stretches: Option<u64>,
    /// The weights are no samples, but the figures of `MEASURE`.
    is_exact: bool,
}

impl Precision {
    pub fn new(resolved: &Resolved, states: States) -> Self {
        let (profile, whole) = (resolved.profile, resolved.unfiltered_total());
        // If the rate has been lowered, any row may be of the time since then.
        let stride = (profile.rate().checked_div(profile.status().rate)).unwrap_or(1);
        let running_step = scale(whole, 1, profile.samples()).max(stride.max(1).into());
        if states == States::Only(State::Running) {
            return Self {
                step: running_step,
                whole: Some(whole),
                missing: profile.missing_samples().saturating_mul(running_step),
                stretches: None,
                is_exact: resolved.measure().is_some(),
            };
        }
        let tasks = (0..resolved.task_count()).map(|id| resolved.unfiltered_weights(TaskId(id)));
        let watched = tasks.filter(|it| it.ready + it.waiting != 0);
        let watched = watched.map(|it| it.running + it.ready + it.waiting).sum();
        // The weight of a second, summed over the tasks that were watched at a time.
        let watched = scale(watched, 1_000_000, profile.elapsed());
        let step = (watched.div_ceil(TASK_SNAPSHOTS_A_SECOND))
            .max(profile.snapshot_weight())
            .max(profile.event().map_or(running_step, |_| 1));
        Self {
            step,
            whole: None,
            // A task that is ready after a `Disable()` may have been so throughout, or only at its end.
            missing: (profile.missing_samples()).saturating_add(profile.disabled_weight),
            stretches: None,
            is_exact: false,
        }
    }

    /// For samples of another span than the range.
    pub fn beyond_range(self) -> Self {
        Self {
            whole: None,
            ..self
        }
    }

    /// For the states of tasks that were watched for `whole`, which the states divide between them.
    pub fn of_whole(self, whole: u64) -> Self {
        Self {
            whole: Some(whole),
            ..self
        }
    }

    /// For waiting time that was found in so many unbroken stretches. Only their ends are uncertain.
    pub fn of_waits(self, stretches: u64) -> Self {
        Self {
            stretches: Some(stretches),
            ..self
        }
    }

    /// For amounts in a few stretches of the run. `unit` converts a weight to their unit.
    pub fn in_stretches(self, unit: impl Fn(u64) -> Micros) -> Self {
        Self {
            step: unit(self.step).max(1),
            whole: None,
            missing: 0,
            stretches: None,
            ..self
        }
    }

    /// For amounts that are summed from a draw of the samples, of which each stands for `step`.
    pub fn in_a_draw(self, step: u64) -> Self {
        Self {
            step: self.step.max(step),
            whole: None,
            missing: 0,
            stretches: None,
            ..self
        }
    }

    /// What one sample stands for.
    pub fn step(self) -> u64 {
        self.step
    }

    /// The error is the farther end of Wilson's interval, which also holds for very few samples.
    pub fn estimate(self, value: u64) -> Value {
        if self.is_exact {
            return Value::Exact(value);
        }
        let whole = self.whole.filter(|&whole| whole != 0 && whole >= value);
        let (rest, skew, whole) = match whole {
            Some(whole) => (whole - value, (whole - value).abs_diff(value), whole),
            None => (1, 1, 1),
        };
        // In ten-thousandths of a sample squared, and then in hundredths of a sample. z is 1.96.
        let variance = scale(scale(value, 10_000, self.step), rest, whole);
        let at_ends = (self.stretches).map_or(u64::MAX, |it| it.saturating_mul(STRETCH_VARIANCE));
        let variance = variance.min(at_ends).saturating_add(9604);
        let by_chance = variance.isqrt() * 196 / 100 + scale(192, skew, whole);
        let error = scale(by_chance, self.step, 100).saturating_add(self.missing);
        Value::Estimate { value, error }
    }

    /// An estimate of `value`, which is the mean of `count` stretches.
    pub fn mean(self, value: u64, count: u64) -> Value {
        let error = self.estimate(value.saturating_mul(count)).error();
        let error = error.div_ceil(count.max(1));
        Value::Estimate { value, error }
    }
}

/// How far any share of running time may be off, in hundredths of a point.
///
/// Chance is worst for a share of one half: 1.96 * sqrt(0.25 / n). The samples that are missing
/// need not be a fair selection, so their share is added whole.
pub fn share_error(resolved: &Resolved) -> Option<u64> {
    let is_running = resolved.counted() == States::Only(State::Running);
    if resolved.total() == 0 || !is_running || resolved.measure().is_some() {
        return None;
    }
    let (samples, missing) = (
        resolved.profile.samples(),
        resolved.profile.missing_samples(),
    );
    let kept = scale(samples, resolved.total(), resolved.unfiltered_total()).max(1);
    let by_chance = scale(980, 100, kept.saturating_mul(100).isqrt());
    let by_loss = scale(missing, 10_000, kept.saturating_add(missing));
    Some((by_chance + by_loss).min(10_000))
}
