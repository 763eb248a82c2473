//! The samples around one end of the range.
//!
//! Counted calls cover whole intervals, and a profile's stacks only the range. A call's mean time
//! needs both from the same span, so the samples of the interval in which the range ends are kept.

use alloc::vec::Vec;

use hieronymus_recording::{Micros, Sample};

pub struct Edge {
    /// The end of the range.
    pub time: Micros,
    /// The last end of an interval up to `time`, and the first one after it.
    before: Micros,
    after: Option<Micros>,
    pub samples: Vec<Sample>,
}

impl Edge {
    pub fn new(time: Micros) -> Self {
        Self {
            time,
            before: 0,
            after: None,
            samples: Vec::new(),
        }
    }

    /// `start` gives the beginning of the time that the sample covers.
    pub fn add(&mut self, sample: &Sample, start: impl FnOnce() -> Micros) {
        let reaches_back = |after| sample.time <= after || (sample.weight > 1 && start() < after);
        if sample.time > self.before && self.after.is_none_or(reaches_back) {
            self.samples.push(*sample);
        }
    }

    pub fn end_interval(&mut self, until: Micros) {
        if until <= self.time {
            self.before = until;
            self.samples.retain(|sample| sample.time > until);
        } else {
            self.after.get_or_insert(until);
        }
    }
}
