//! One recording, as `diff` and the page read it.

use anyhow::{Context, Result};
use hieronymus_recording::Sample;
use hieronymus_report::Resolved;

use crate::recording::Recording;
use crate::timeline::{Timeline, TimelineBuilder};

pub struct Run<'a> {
    pub recording: &'a Recording,
    pub resolved: Resolved<'a>,
    pub timeline: Timeline,
}

impl<'a> Run<'a> {
    pub fn new(recording: &'a Recording, builder: TimelineBuilder) -> Result<Self> {
        let resolved = recording
            .resolve()
            .with_context(|| recording.name.clone())?;
        Ok(Self {
            recording,
            timeline: builder.finish(&resolved),
            resolved,
        })
    }

    /// Every sample of the range in order of time, and whether the filters keep it.
    pub fn all_samples(&self) -> impl Iterator<Item = (&Sample, bool)> {
        let mut kept = self.timeline.samples.iter().peekable();
        let mut left_out = self.timeline.left_out.iter().peekable();
        std::iter::from_fn(move || {
            let time = kept.peek().map(|sample| sample.time);
            match left_out.next_if(|sample| time.is_none_or(|time| sample.time < time)) {
                Some(sample) => Some((sample, false)),
                None => Some((kept.next()?, true)),
            }
        })
    }
}
