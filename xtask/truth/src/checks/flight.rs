//! `LAST` keeps the end of the run, and `TRIGGER` ends that a second after the first long frame. The other
//! checks hold what is kept to the truth of that time.

use super::{frames, slow_frames};
use crate::bounds::Bounds;
use crate::expected::Expected;
use crate::trial::Trial;
use crate::truth::window::Window;
use crate::verdict::Verdict;
use anyhow::Result;

/// The window begins at the end of a round of the collector's.
const ROUND: f64 = 0.25;
const AFTERMATH: f64 = 1.0;

pub fn check(trial: &Trial, verdict: &mut Verdict) -> Result<()> {
    let (asked, run) = (&trial.stage.scenario.run, trial.whole.run());
    let Some(last) = asked.option("last") else {
        return Ok(());
    };
    let (last, kept) = (last.parse::<f64>()?, run.number("until"));
    let wanted = last.min(kept + run.number("forgotten"));
    // A round's end may be held up, as by a `Forbid()`.
    let allowed = Bounds::new(wanted - ROUND / 2.0, wanted + ROUND);
    verdict.exact("flight.kept", "the seconds that are kept", kept, allowed);
    if let Some(limit) = asked.option("trigger") {
        trigger(trial, limit.parse::<f64>()? / 1000.0, verdict);
    }
    Ok(())
}

fn length(frame: &Window) -> Bounds {
    frame.overlap(frame.outer()).widened(1e-6)
}

/// The theme's program is the only one with frames.
fn trigger(trial: &Trial, limit: f64, verdict: &mut Verdict) {
    let (report, sampled) = (&trial.whole, trial.whole_run.sampled);
    let ends = frames::true_ends(trial)
        .into_values()
        .next()
        .unwrap_or_default();
    let frames = ends
        .array_windows()
        .map(|&[opens, closes]| Window { opens, closes });
    let frames = Vec::from_iter(frames.filter(|it| sampled.covers(it.outer())));
    let due = frames.iter().position(|it| length(it).least > limit);
    let Some(row) = report.rows("trigger").next() else {
        return verdict.require(
            "trigger.due",
            due.is_none(),
            || "no frame has ended the run",
        );
    };
    let start = row.number("start");
    let began = |it: &Window| trial.clock.second(it.opens).distance(start) < 1e-5;
    let found = (frames.iter()).position(|it| began(it) && length(it).most > limit);
    let is_first = found.is_some_and(|at| due.is_none_or(|due| at <= due));
    verdict.require("trigger.start", is_first, || {
        format!("the first frame over the limit did not begin at {start}")
    });
    let Some(frame) = found.map(|at| frames[at]) else {
        return;
    };
    verdict.exact(
        "trigger.length",
        "the frame",
        row.number("length"),
        length(&frame),
    );
    let left = trial.stage.scenario.run.seconds - report.run().number("forgotten");
    let end = (start + row.number("length") + AFTERMATH).min(left);
    let until = report.run().number("until");
    verdict.exact(
        "trigger.end",
        "the run's end",
        until,
        Bounds::exactly(end).widened(1e-5),
    );
    let is_leading = report
        .findings()
        .next()
        .is_some_and(|it| it.text("kind") == "trigger");
    verdict.require(
        "trigger.finding",
        is_leading,
        || "the report does not begin with the frame",
    );

    let Some(times) = report
        .rows("frames")
        .next()
        .filter(|it| it.known("median").is_some())
    else {
        return;
    };
    let median = Bounds::exactly(times.number("median"));
    verdict.exact(
        "trigger.median",
        "the usual frame",
        row.number("median"),
        median,
    );
    let (expected, slow_limit) = (Expected::new(trial, report), times.number("slow_limit"));
    let others = frames
        .iter()
        .filter(|it| trial.clock.sampled.covers(it.outer()) && it.opens != frame.opens);
    let is_sharp = others
        .clone()
        .all(|it| length(it).distance(slow_limit) > 0.0);
    let usual = Vec::from_iter(others.copied().filter(|it| length(it).most <= slow_limit));
    let rows = Vec::from_iter(report.rows("trigger_causes"));
    slow_frames::hitch_is_blamed(&expected, &rows, &[frame], verdict);
    slow_frames::culprits(
        &expected,
        "trigger_causes",
        &rows,
        [&[frame], &usual],
        is_sharp,
        verdict,
    );
}
