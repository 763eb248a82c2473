//! The stretches of a job that are judged apart.

use std::ops::Range;

use hieronymus_recording::{Micros, Sample};
use hieronymus_report::State;

use super::job::Job;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Whole,
    /// Its amounts are for one game frame.
    Frames,
    BeforeFrames,
    AfterFrames,
}

impl Part {
    /// What follows a table's id.
    pub fn id(self) -> &'static str {
        match self {
            Self::Whole | Self::Frames => "",
            Self::BeforeFrames => "_before_frames",
            Self::AfterFrames => "_after_frames",
        }
    }

    /// What follows a table's title.
    pub fn words(self) -> &'static str {
        match self {
            Self::Whole | Self::Frames => "",
            Self::BeforeFrames => " before the frames",
            Self::AfterFrames => " after the frames",
        }
    }

    pub fn is_outside_frames(self) -> bool {
        matches!(self, Self::BeforeFrames | Self::AfterFrames)
    }

    /// From its first moment in a job to its last. Any but the whole needs a job with frames.
    pub fn span(self, job: &Job) -> Range<Micros> {
        let (range, frames) = (&job.run.timeline.range, job.frames());
        let whole = job.start.unwrap_or(range.start)..job.end.unwrap_or(range.end);
        match self {
            Self::Whole => whole,
            Self::Frames => frames[0].start..frames[frames.len() - 1].end,
            Self::BeforeFrames => whole.start..frames[0].start,
            Self::AfterFrames => frames[frames.len() - 1].end..whole.end,
        }
    }

    /// Gives the weight of a sample that lies in this part.
    pub fn weigher(self, job: &Job) -> impl Fn(&Sample) -> f64 + use<> {
        // A frame that a pause falls in leaves a gap.
        let stretches = match self {
            Self::Whole => Vec::new(),
            Self::Frames => {
                let unbroken = job.frames().chunk_by(|frame, next| frame.end == next.start);
                Vec::from_iter(unbroken.map(|it| it[0].start..it[it.len() - 1].end))
            }
            _ => Vec::from([self.span(job)]),
        };
        let profile = job.run.resolved.profile;
        let (slot, counts_events) = (1e6 / f64::from(profile.rate()), profile.event().is_some());
        move |sample| {
            let weight = f64::from(sample.weight);
            if stretches.is_empty() {
                return weight;
            }
            let begun = &stretches[..stretches.partition_point(|it| it.start < sample.time)];
            if sample.weight == 1 || counts_events && State::of(sample.flags) == State::Running {
                let is_within = begun.last().is_some_and(|it| sample.time <= it.end);
                return if is_within { weight } else { 0.0 };
            }
            let (start, end) = (sample.time as f64 - weight * slot, sample.time as f64);
            let reached = begun.iter().rev().take_while(|it| it.end as f64 > start);
            let overlaps = reached.map(|it| end.min(it.end as f64) - start.max(it.start as f64));
            overlaps.sum::<f64>().max(0.0) / slot
        }
    }
}
