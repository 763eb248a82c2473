//! How the jobs of both sides are made comparable.

use hieronymus_report::{Inlining, States};

use super::estimate::{Estimate, Judge};
use super::job::{Job, Sides};
use super::names::Matched;
use super::part::Part;
use super::table::Scale;
use super::{Run, Settings, THRESHOLD};
use crate::measure::Measure;

pub struct Basis<'a> {
    pub sides: Sides<'a>,
    pub settings: &'a Settings<'a>,
    pub matched: Matched<'a>,
    /// Whether every job has enough game frames.
    pub has_frames: bool,
    /// The first is the whole or, where jobs may have done different amounts of work, their frames.
    pub parts: Vec<Part>,
}

/// The jobs of these runs.
pub fn jobs<'a>(runs: [&'a [Run<'a>]; 2], settings: &Settings) -> Sides<'a> {
    let inlining = match settings.inlined {
        true => Inlining::Shown,
        false => Inlining::Hidden,
    };
    let mut indices = 0..;
    runs.map(|runs| {
        let numbered = runs.iter().zip(&mut indices);
        Vec::from_iter(numbered.map(|(run, at)| Job::new(at, run, settings.selection, inlining)))
    })
}

impl<'a> Basis<'a> {
    pub fn new(sides: Sides<'a>, settings: &'a Settings<'a>) -> Self {
        let all = |holds: &dyn Fn(&Job) -> bool| sides.iter().flatten().all(holds);
        let has_frames = all(&|job| job.framer.is_some());
        let (has_start, has_end) = (all(&|it| it.start.is_some()), all(&|it| it.end.is_some()));
        let has_same_frames = all(&|job| job.frames().len() == sides[0][0].frames().len());
        let mut parts = vec![Part::Whole];
        if has_frames && !(has_start && has_end && has_same_frames) {
            parts = vec![Part::Frames];
            parts.extend(has_start.then_some(Part::BeforeFrames));
            parts.extend(has_end.then_some(Part::AfterFrames));
        }
        Self {
            matched: Matched::new(&sides, parts[0] == Part::Frames, settings.wide),
            sides,
            settings,
            has_frames,
            parts,
        }
    }

    /// In order of their indices.
    pub fn jobs(&self) -> impl Iterator<Item = &Job<'a>> + Clone {
        self.sides.iter().flatten()
    }

    /// Whether every job is known from its start to its end.
    pub fn is_complete(&self) -> bool {
        self.jobs().all(|job| job.start.and(job.end).is_some())
    }

    /// The states whose samples count.
    pub fn states(&self) -> States {
        self.sides[0][0].run.resolved.counted()
    }

    /// Whether `--measure` has put memory in the place of time.
    pub fn is_of_memory(&self) -> bool {
        self.sides[0][0].run.resolved.measure().is_some()
    }

    /// Each side's mean of a figure.
    pub fn estimates(&self, figure: impl Fn(&Job<'a>) -> Estimate) -> [Estimate; 2] {
        (self.sides.each_ref()).map(|jobs| Estimate::of_runs(jobs.iter().map(&figure)))
    }

    pub fn means(&self, figure: impl Fn(&Job<'a>) -> f64) -> [f64; 2] {
        (self.estimates(|job| Estimate::exact(figure(job)))).map(|mean| mean.value)
    }

    /// The judge of exact counts.
    pub fn judge(&self) -> Judge {
        let threshold = self.settings.threshold.unwrap_or(THRESHOLD);
        Judge::new(threshold, self.sides.each_ref().map(Vec::len))
    }

    /// By what part the profiler's own cost, which times hold, may have changed them.
    pub fn cost_bias(&self) -> f64 {
        let [before, after] = self.means(|job| {
            let status = job.run.resolved.profile.status();
            (status.own_cost as f64 / status.time.max(1) as f64).min(0.5)
        });
        (after - before).abs() / (1.0 - before.max(after))
    }

    /// The judge of sampled amounts, which lack the samples that were lost.
    pub fn judge_of_samples(&self) -> Judge {
        if self.is_of_memory() {
            return self.judge().of_exact_amounts();
        }
        let [before, after] = self.means(|job| {
            let status = job.run.resolved.profile.status();
            let missing = status.lost.saturating_add(status.missed) as f64;
            missing / (status.ticks.saturating_sub(status.lost).max(1)) as f64
        });
        self.judge().with_bias(self.cost_bias() + before.max(after))
    }

    /// The part of the scatter among a job's frames that its mean has beside the others' means. The
    /// frames that all jobs have from their start on are the same work.
    pub fn unshared_frames(&self, job: &Job) -> f64 {
        let count = |job: &Job| job.frames().len() as f64;
        match self.jobs().all(|job| job.start.is_some()) {
            true => count(job) / self.jobs().map(count).fold(f64::MAX, f64::min) - 1.0,
            false => 1.0,
        }
    }

    pub fn measure(&self, job: &Job) -> Measure {
        Measure::counted(&job.run.resolved)
    }

    /// What the sampled amounts of a part count.
    pub fn scale(&self, part: Part) -> Scale {
        let scale = match self.measure(&self.sides[0][0]).event {
            None if part == Part::Frames => Scale::MILLIS,
            None => Scale::of("seconds"),
            Some(event) => Scale::of(event),
        };
        scale.per_frame_if(part == Part::Frames)
    }

    /// The amount that a weight of 1 stands for, in the part's scale.
    pub fn worth(&self, part: Part, job: &Job) -> f64 {
        let frames = if part == Part::Frames {
            job.frames().len()
        } else {
            1
        };
        self.measure(job).amount(1) * self.scale(part).factor / frames as f64
    }
}
