//! Game frames, from `hieronymus.library` or from `FRAME`.

use super::disturbance::{collector_within, may_withhold_times};
use crate::bounds::Bounds;
use crate::expected::Expected;
use crate::report::Row;
use crate::trial::Trial;
use crate::truth::{Slice, Span, UNTRACKED};
use crate::verdict::Verdict;
use std::collections::BTreeMap;

/// By task: the calls that have ended its frames.
pub fn true_ends(trial: &Trial) -> BTreeMap<usize, Vec<Span>> {
    let mut ends = trial.timing.frame_ends.clone();
    if trial.stage.scenario.run.option("frame").is_some() {
        let calls = trial
            .truth
            .calls
            .iter()
            .filter(|it| it.name == "WaitTOF" && trial.is_chosen(it.task));
        for call in calls {
            ends.entry(call.task)
                .or_default()
                .push(Span::new(call.outer.start, call.inner.start));
        }
        // A task may have lost the CPU for good in the stub, which has noted a call that never came.
        for (&task, ends) in &mut ends {
            let last = trial.truth.slices.iter().rfind(|it| it.task == task);
            let is_in_stub = |it: &&Slice| {
                trial.truth.stacks[it.stack]
                    .iter()
                    .any(|it| it == UNTRACKED)
            };
            if let Some(slice) = last.filter(is_in_stub)
                && let Some(end) = ends
                    .last()
                    .map(|it| it.end)
                    .filter(|&it| it < slice.span.start)
            {
                ends.push(Span::new(end, f64::INFINITY));
            }
        }
    }
    ends
}

pub fn check(expected: &Expected, verdict: &mut Verdict) {
    let trial = expected.trial;
    let ends = true_ends(trial);
    let rows = expected.report.rows("frames");
    for row in rows.clone() {
        let is_true = ends
            .keys()
            .any(|&task| expected.task_name(task) == row.text("task"));
        verdict.require("invented.frames", is_true, || {
            format!("{} has no frames", row.text("task"))
        });
    }
    for (task, ends) in ends {
        let what = format!("the frames of {}", expected.task_name(task));
        // A frame that a pause cuts is left out.
        let count = |a, b| {
            let stretches = expected.stretches.iter();
            stretches
                .map(|it| it.count(a) * it.count(b))
                .sum::<Bounds>()
        };
        let frames = ends.array_windows().map(|&[a, b]| (a, b, count(a, b)));
        let frames = Vec::from_iter(frames.filter(|it| it.2.most > 0.0));
        let count: Bounds = frames.iter().map(|it| it.2).sum();
        let Some(row) = rows
            .clone()
            .find(|row| row.text("task") == expected.task_name(task))
        else {
            let is_due = count.least > 0.0 && expected.shows_tables_of(task);
            verdict.require("frames.frames", !is_due, || {
                format!("{what} have no row, and are {count}")
            });
            continue;
        };
        verdict.exact("frames.frames", &what, row.number("frames"), count);
        if row.known("mean").is_none() {
            let text = || format!("{what} have no times");
            verdict.require("frames.mean", may_withhold_times(trial, task), text);
        } else if count.width() == 0.0 && count.least > 0.0 {
            let frames = Vec::from_iter(frames.iter().map(|it| (it.0, it.1)));
            times(expected, &what, row, &frames, verdict);
            super::slow_frames::check(expected, row, &frames, verdict);
        }
    }
}

/// `frames` has the calls that begin and end each.
fn times(
    expected: &Expected,
    what: &str,
    row: Row,
    frames: &[(Span, Span)],
    verdict: &mut Verdict,
) {
    let length = |&(a, b): &(Span, Span)| Bounds::new(b.start - a.end, b.end - a.start);
    let (lengths, count) = (Vec::from_iter(frames.iter().map(length)), frames.len());
    let unbroken = frames.chunk_by(|one, next| one.1 == next.0);
    let all: Bounds = unbroken
        .map(|it| length(&(it[0].0, it[it.len() - 1].1)))
        .sum();
    verdict.exact(
        "frames.mean",
        what,
        row.number("mean"),
        all * (1.0 / count as f64),
    );
    let worst = Bounds::ranked(&lengths, count - 1);
    verdict.exact("frames.worst", what, row.number("worst"), worst);
    for (member, percent) in [("median", 50), ("p99", 99)] {
        let truth = Bounds::ranked(&lengths, (count * percent).div_ceil(100) - 1);
        verdict.sampled(
            &format!("frames.{member}"),
            what,
            row.estimate(member).unwrap_or_default(),
            truth,
        );
    }
    let candidates = Vec::from_iter(
        frames
            .iter()
            .filter(|it| length(it).most >= worst.least - 1e-5),
    );
    let began = |it: &&(Span, Span)| {
        expected
            .trial
            .clock
            .second(it.0)
            .distance(row.number("worst_at"))
            < 1e-5
    };
    let text = || {
        format!(
            "the worst of {what} did not begin at {}",
            row.number("worst_at")
        )
    };
    verdict.require("frames.worst_at", candidates.iter().any(began), text);

    // The note is due if the collector has made a slow frame of every one that is slow.
    let usual = Bounds::ranked(&lengths, count / 2).most;
    let slow = Vec::from_iter(frames.iter().filter(|it| length(it).most > 1.05 * usual));
    let added =
        |it: &&(Span, Span)| collector_within(expected.trial, Span::new(it.0.end, it.1.start));
    if worst.least > 1.2 * usual && slow.iter().all(|it| added(it).is_some()) {
        let text = || {
            format!(
                "the collector has lengthened the {} slowest of {what}, with no note",
                slow.len()
            )
        };
        verdict.require(
            "notes.frames_lengthened",
            expected.report.has_note("frames_lengthened"),
            text,
        );
    }
}
