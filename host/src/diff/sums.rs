//! Adds up the samples of one part of one job, and tells how far the sums would scatter.
//!
//! Each slot of time has one sample. So a stretch in which nothing changes is measured, and only its two
//! ends are drawn by chance. Work that changes from sample to sample is as independent draws.

use hieronymus_recording::Sample;
use hieronymus_report::{Precision, State, States};

use super::basis::Basis;
use super::estimate::Estimate;
use super::job::Job;
use super::part::Part;

/// The variance of a stretch's length, in samples squared, where four slots share their four instants.
const STRETCH_VARIANCE: f64 = 4.0 / 3.0;

pub struct Sums {
    /// By node of the job's tree.
    pub own: Vec<f64>,
    /// By key: each function's self.
    pub functions: Vec<Estimate>,
    /// By task id.
    pub tasks: Vec<Estimate>,
    pub whole: Estimate,
    /// The amount that one sample stands for.
    pub quantum: f64,
}

#[derive(Clone, Copy, Default)]
struct Stretches {
    weight: f64,
    count: f64,
}

impl Stretches {
    fn add(&mut self, weight: f64, is_new: bool) {
        self.weight += weight;
        self.count += f64::from(is_new);
    }
}

/// The samples that count in a part, with their weights in it. Any other is given with 0.
pub fn weighed<'a>(
    basis: &Basis,
    part: Part,
    job: &'a Job,
) -> impl Iterator<Item = (&'a Sample, f64)> + use<'a> {
    let (states, weigh) = (basis.states(), part.weigher(job));
    job.run.all_samples().map(move |(sample, is_kept)| {
        let counts = is_kept && states.contains(State::of(sample.flags)) && job.has(sample.task);
        (sample, if counts { weigh(sample) } else { 0.0 })
    })
}

impl Sums {
    pub fn new(basis: &Basis, part: Part, job: &Job) -> Self {
        let mut own = vec![0.0; job.tree.nodes.len()];
        let keys = job
            .tree
            .nodes
            .iter()
            .map(|it| basis.matched.key(job, it.item.function));
        let keys = Vec::from_iter(keys.map(|key| key.map_or(u32::MAX, |(key, _)| key as u32)));
        let mut functions = vec![Stretches::default(); basis.matched.count()];
        let (mut tasks, mut whole) = (Vec::<Stretches>::new(), Stretches::default());
        let frames = if part == Part::Frames {
            job.frames()
        } else {
            &[]
        };
        let (mut by_frame, mut frame) = (vec![0.0; frames.len()], 0);
        // The task and the function of the last sample that had the CPU, if that one counted.
        let mut last = None;
        for (sample, weight) in weighed(basis, part, job) {
            let node = job.node(sample).filter(|_| weight != 0.0);
            let now = node.map(|node| (sample.task, keys[node as usize]));
            // A sample of waiting or ready time is a whole stretch.
            let before = match State::of(sample.flags) {
                State::Running => std::mem::replace(&mut last, now),
                _ => None,
            };
            let Some((node, (task, key))) = node.zip(now) else {
                continue;
            };
            own[node as usize] += weight;
            if let Some(function) = functions.get_mut(key as usize) {
                function.add(weight, before.is_none_or(|it| it.1 != key));
            }
            tasks.resize(tasks.len().max(task.0 as usize + 1), Stretches::default());
            tasks[task.0 as usize].add(weight, before.is_none_or(|it| it.0 != task));
            whole.add(weight, before.is_none());
            while frames
                .get(frame + 1)
                .is_some_and(|it| it.start < sample.time)
            {
                frame += 1;
            }
            by_frame
                .get_mut(frame)
                .into_iter()
                .for_each(|sum| *sum += weight);
        }

        let (worth, step) = (basis.worth(part, job), step(job, basis.states()));
        own.iter_mut().for_each(|weight| *weight *= worth);
        // A piece that is cut out of endless work is no fixed amount of it.
        let is_fixed = part != Part::Whole || basis.jobs().all(|job| !job.goes_on);
        let estimate = |it: &Stretches| {
            let draws = it.weight / step;
            let measured = if is_fixed {
                STRETCH_VARIANCE * it.count
            } else {
                draws
            };
            Estimate::new(
                it.weight * worth,
                draws.min(measured) * (step * worth).powi(2),
            )
        };
        let of_scenes = match part {
            Part::Frames => {
                let variance = Estimate::mean(&by_frame).variance * basis.unshared_frames(job);
                Estimate::new(0.0, variance * (worth * frames.len() as f64).powi(2))
            }
            _ => Estimate::default(),
        };
        Self {
            own,
            functions: functions.iter().map(estimate).collect(),
            tasks: tasks.iter().map(|it| estimate(it) + of_scenes).collect(),
            whole: estimate(&whole) + of_scenes,
            quantum: step * worth,
        }
    }
}

/// The weight of one sample.
pub fn step(job: &Job, states: States) -> f64 {
    Precision::new(&job.run.resolved, states).step() as f64
}

/// The most that any sum of a part's waiting or ready time can scatter, in seconds squared.
pub fn most_off_cpu_variance(part: Part, job: &Job) -> f64 {
    let weigh = part.weigher(job);
    let samples = job.run.all_samples().map(|(sample, _)| sample);
    let off_cpu = samples.filter(|it| State::of(it.flags) != State::Running);
    let stretches = off_cpu.filter(|sample| weigh(sample) != 0.0).count() as f64;
    let step = step(job, States::All) / f64::from(job.run.resolved.profile.rate());
    STRETCH_VARIANCE * stretches * step * step
}
