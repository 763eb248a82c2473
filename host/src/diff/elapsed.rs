//! Compares times by the clock: the job's, that before and after its game frames, and a frame's.

use std::collections::BTreeMap;
use std::ops::Range;

use hieronymus_recording::{Micros, TaskId, TaskRole};
use hieronymus_report::text::safe;
use hieronymus_report::{FrameTimes, State, States};

use super::basis::Basis;
use super::estimate::{Estimate, Judge, Verdict};
use super::job::Job;
use super::part::Part;
use super::table::{Row, RowKey, Scale, Table};

/// A job may wake one tick of DOS, or one vertical blank, sooner or later. In seconds.
const TICK: f64 = 0.02;
/// If others have had this part of a time, it says nothing of the job.
const CROWDED: f64 = 0.05;

pub fn job_table(basis: &Basis, warnings: &mut Vec<String>) -> Option<Table> {
    let selection = basis.settings.selection;
    // These choose some of the job's time, which the clock cannot.
    let is_part = selection.focus.is_some() || selection.state.is_some_and(|it| it != States::All);
    if is_part || basis.is_of_memory() {
        return None;
    }
    let (is_split, mut rows) = (basis.parts[0] == Part::Frames, Vec::new());
    let mut row = |part: Part, id: &str, name, doubt| {
        let seconds = |job: &Job| job.run.timeline.unpaused(&part.span(job)) as f64 / 1e6;
        let lengths = basis.estimates(|job| Estimate::exact(seconds(job)));
        let judge = judge(basis, part, 1.0, warnings).map(|it| it.with_doubt(TICK + doubt));
        let key = RowKey::Members([("part".into(), id.into())].into());
        let row = Row::judged_if(name, lengths, judge).of(key, "elapsed");
        if is_split || part == Part::Whole {
            row.whole()
        } else {
            row
        }
    };
    if !is_split && basis.is_complete() {
        rows.push(row(Part::Whole, "whole", "the job", 0.0));
    }
    if basis.has_frames {
        // The first frame has no mark at its start, so it counts as time before the frames.
        let frame = basis.means(|job| Estimate::mean(&frame_millis(job)).value / 1e3);
        if basis.jobs().all(|job| job.start.is_some()) {
            let doubt = frame[0].max(frame[1]);
            rows.push(row(
                Part::BeforeFrames,
                "before_frames",
                "before the frames",
                doubt,
            ));
        }
        let [has_ended, ends] =
            (basis.sides.each_ref()).map(|it| it.iter().all(|job| job.end.is_some()));
        if has_ended {
            // A later job that has not ended, as when it hangs, takes at least as long as it was seen to.
            let doubt = if ends { 0.0 } else { 2.0 * frame[1] };
            let row = row(Part::AfterFrames, "after_frames", "after the frames", doubt);
            rows.extend((ends || row.verdict == Some(Verdict::Slower)).then_some(row));
        }
    }
    Some(Table::new("job", "Elapsed", Scale::of("seconds"), rows))
}

/// The verdict on the mean needs the scatter of the single frames, which no table has.
pub fn frame_table(basis: &Basis, warnings: &mut Vec<String>) -> Option<Table> {
    let is_known = |job: &Job| {
        job.framer
            .is_some_and(|it| !job.run.resolved.has_unknown_times(it))
    };
    if !basis.jobs().all(is_known) {
        return None;
    }
    let means = basis.estimates(|job| {
        let mean = Estimate::mean(&frame_millis(job));
        Estimate::new(mean.value, mean.variance * basis.unshared_frames(job))
    });
    let times = basis
        .jobs()
        .map(|job| FrameTimes::of(TaskId::default(), job.frames().iter().cloned()));
    let times = times.collect::<Option<Vec<_>>>()?;
    // Each run has a frame that chance has made longer, and the one in which that weighs least tells by how much.
    let by_chance = times
        .iter()
        .map(|it| (it.worst - it.median) as f64 / 1e3 / it.frames as f64);
    let by_chance = by_chance.fold(f64::MAX, f64::min);
    let per_frame = 1e3 / basis.means(|job| job.frames().len() as f64)[1];
    let judge = judge(basis, Part::Frames, per_frame, warnings);
    let judge = judge.map(|it| it.with_doubt(by_chance.max(TICK * per_frame)));

    let job = &basis.sides[1][0];
    let name = job.run.resolved.profile.task_name(job.framer?);
    let key = || RowKey::Members([("task".into(), name.into())].into());
    let mut rows = vec![
        Row::judged_if("mean", means, judge)
            .of(key(), "mean")
            .whole(),
    ];
    let figure =
        |time: fn(&FrameTimes) -> Micros| basis.means(|job| time(&times[job.index]) as f64 / 1e3);
    for (name, column, values) in [
        ("median", "median", figure(|it| it.median)),
        ("99th percentile", "p99", figure(|it| it.p99)),
        ("worst", "worst", figure(|it| it.worst)),
    ] {
        rows.push(Row::plain(name, values).of(key(), column));
    }
    Some(Table::new("frames", "Time per frame", Scale::MILLIS, rows))
}

fn frame_millis(job: &Job) -> Vec<f64> {
    Vec::from_iter(
        job.frames()
            .iter()
            .map(|it| (it.end - it.start) as f64 / 1e3),
    )
}

/// The judge of a part's length, of which a second is `factor`; `None`, with a warning, if other tasks
/// have kept a job from the CPU.
fn judge(basis: &Basis, part: Part, factor: f64, warnings: &mut Vec<String>) -> Option<Judge> {
    // For each job: its length, and the parts of that which the profiler's tasks and the others have had.
    let (mut figures, mut is_crowded) = (Vec::new(), false);
    for job in basis.jobs() {
        let span = part.span(job);
        let (mut rivals, length) = (
            rivals(job, &span),
            job.run.timeline.unpaused(&span) as f64 / 1e6,
        );
        let all: f64 = rivals.values().sum();
        rivals.retain(|&task, _| job.run.resolved.profile.task(task).role == TaskRole::Ordinary);
        let seconds: f64 = rivals.values().sum();
        figures.push([
            length,
            (all - seconds) / length.max(TICK),
            seconds / length.max(TICK),
        ]);
        let busiest = rivals.iter().max_by(|a, b| a.1.total_cmp(b.1));
        if let Some((&task, _)) = busiest.filter(|_| seconds > TICK.max(CROWDED * length)) {
            is_crowded = true;
            let (name, task) = (job.name(), safe(job.run.resolved.profile.task_name(task)));
            warnings.push(format!(
                "{task} may have kept the job of {name} from the CPU, so a time without a verdict \
                 decides nothing. Record it on a quiet machine."
            ));
        }
    }
    let [lengths, profiler, others] = [0, 1, 2].map(|at| basis.means(|job| figures[job.index][at]));
    let bias = (profiler[1] - profiler[0]).abs().max(basis.cost_bias());
    // A moment's delay can make a job miss its next wake too.
    let doubt = 2.0 * (others[1] - others[0]).abs() * lengths[1];
    (!is_crowded).then(|| basis.judge().with_bias(bias).with_doubt(doubt * factor))
}

/// The seconds of each other task that ran in a span, and had the priority to keep the job from the CPU.
fn rivals(job: &Job, span: &Range<Micros>) -> BTreeMap<TaskId, f64> {
    let (resolved, profile) = (&job.run.resolved, job.run.resolved.profile);
    let active = job.tasks().filter(|task| resolved.unfiltered(task.id) != 0);
    let lowest = active.map(|task| task.priority).min().unwrap_or(0);
    let mut seconds = BTreeMap::new();
    for (sample, _) in job.run.all_samples().filter(|it| !job.has(it.0.task)) {
        let task = profile.task(sample.task);
        if span.contains(&sample.time)
            && State::of(sample.flags) == State::Running
            && (task.role != TaskRole::Idle && task.priority >= lowest)
        {
            // The period of events is steered so that their samples come at the rate too.
            let slots = profile.event().map_or(sample.weight, |_| 1);
            *seconds.entry(sample.task).or_default() +=
                f64::from(slots) / f64::from(profile.rate());
        }
    }
    seconds
}
