//! `SPIKES`: a culprit was there, a planted hitch is found at twice the threshold and not under half,
//! and a scene is listed whole or not at all.

use super::waits::holds;
use crate::bounds::Bounds;
use crate::expected::{Expected, Part};
use crate::names::{changes_stacks, is_unknown};
use crate::report::Row;
use crate::scenario::source::{HITCH, SCENE};
use crate::truth::window::Window;
use crate::truth::{Span, function_of};
use crate::verdict::Verdict;

/// A hitch must fill so much of a window.
const THRESHOLD: f64 = 0.4;
/// A scene has no longer pause.
const LONGEST_PAUSE: f64 = 0.25;

pub fn check(expected: &Expected, verdict: &mut Verdict) {
    let rows = Vec::from_iter(expected.report.rows("spikes"));
    rows.iter().for_each(|row| culprit(expected, *row, verdict));
    let lengths = Vec::from_iter(rows.iter().map(|row| row.number("length")));
    verdict.require("spikes.order", lengths.is_sorted_by(|a, b| a >= b), || {
        format!("the lengths are {lengths:?}")
    });
    if expected.report.selection == Default::default()
        && expected.report.run().text("source") != "stack"
    {
        hitches(expected, &rows, verdict);
        scenes(expected, &rows, verdict);
    }
}

/// Where a spike may lie, given the errors of its ends.
fn span(expected: &Expected, row: Row) -> Span {
    let [start, length] = ["start", "length"].map(|it| row.estimate(it).unwrap_or_default());
    let end = start.value + length.value + length.error;
    expected
        .trial
        .clock
        .window(start.value - start.error, end)
        .outer()
}

fn culprit(expected: &Expected, row: Row, verdict: &mut Verdict) {
    let (state, callers) = (row.text("state"), row.list("callers"));
    let Some(extra) = row.estimate("extra").or(row.estimate("extra_events")) else {
        return;
    };
    let (trial, span) = (expected.trial, span(expected, row));
    let kept = expected.report.of_culprits();
    let during = Expected::within(trial, &kept, &[Window::exactly(span)]);
    let is_in = |callers: &[&str], part: &Part| {
        during.task_name(part.task) == row.text("task") && holds(&trial.names, &part.path, callers)
    };
    let what = format!(
        "{state} in {} at {} s",
        callers.join(" < "),
        row.number("start")
    );
    if !callers.first().is_some_and(|it| changes_stacks(it)) {
        verdict.require(
            "invented.culprit",
            during.has(state, |part| is_in(&callers, part)),
            || format!("there was no {what}"),
        );
    }
    // The extra time is a part of all that the function had there, whoever called it. It has its
    // share of the profiler's time in it.
    let function = &callers[..callers.len().min(1)];
    let all = during.time(state, |part| is_in(function, part)).most;
    if expected.report.run().text("source") != "stack" {
        verdict.sampled("spikes.extra", what, extra, Bounds::new(0.0, all));
    }
}

/// The rows that blame a function, or anything that it calls.
pub fn blaming<'a>(expected: &Expected, rows: &[Row<'a>], function: &str) -> Vec<Row<'a>> {
    let trial = expected.trial;
    let frames = Vec::from_iter(
        trial
            .truth
            .functions
            .keys()
            .filter(|it| function_of(it).starts_with(function)),
    );
    let blames =
        |name: &&str| !is_unknown(name) && frames.iter().any(|it| trial.names.means(name, it));
    Vec::from_iter(
        rows.iter()
            .copied()
            .filter(|row| row.list("callers").iter().any(blames)),
    )
}

fn hitches(expected: &Expected, rows: &[Row], verdict: &mut Verdict) {
    let trial = expected.trial;
    let window = (24.0 * expected.step()).max(0.05);
    let inner = expected.window.inner();
    let judged = Span::new(inner.start + 2.0 * window, inner.end - 2.0 * window);
    let rows = blaming(expected, rows, HITCH);
    for hitch in trial.truth.invocations(|name| name.starts_with(HITCH)) {
        let slices = trial
            .truth
            .slices_in(hitch.span)
            .iter()
            .filter(|it| it.task == hitch.task);
        let ran: f64 = slices.map(|it| hitch.span.overlap(it.span)).sum();
        let row = rows
            .iter()
            .find(|row| span(expected, **row).touches(hitch.span));
        let what = format!(
            "the hitch of {ran:.4} s at {} s",
            trial.clock.second(hitch.span).least
        );
        if hitch.span.length() < THRESHOLD * window / 2.0 {
            verdict.require("spikes.false", row.is_none(), || {
                format!("{what} is listed")
            });
        } else if ran >= 2.0 * THRESHOLD * window
            && judged.covers(hitch.span)
            && !expected.report.has_note("spikes_too_short")
        {
            verdict.require("spikes.due", row.is_some(), || {
                format!("{what} is not listed")
            });
            row.into_iter()
                .for_each(|row| covers(expected, *row, &what, hitch.span, verdict));
        }
    }
}

fn covers(expected: &Expected, row: Row, what: &str, truth: Span, verdict: &mut Verdict) {
    let start = expected
        .trial
        .clock
        .second(Span::new(truth.start, truth.start));
    for (member, truth) in [
        ("start", start),
        ("length", Bounds::exactly(truth.length())),
    ] {
        verdict.sampled(
            &format!("spikes.{member}"),
            what,
            row.estimate(member).unwrap_or_default(),
            truth,
        );
    }
}

fn scenes(expected: &Expected, rows: &[Row], verdict: &mut Verdict) {
    let mut scenes = Vec::<Span>::new();
    for call in expected
        .trial
        .truth
        .invocations(|name| name.starts_with(SCENE))
    {
        match scenes.last_mut() {
            Some(scene) if call.span.start - scene.end < LONGEST_PAUSE => scene.end = call.span.end,
            _ => scenes.push(call.span),
        }
    }
    let (rows, whole) = (blaming(expected, rows, SCENE), expected.window.outer());
    for scene in scenes {
        let scene = Span::new(scene.start.max(whole.start), scene.end.min(whole.end));
        let listed = rows
            .iter()
            .filter(|row| span(expected, **row).touches(scene));
        let mut spikes = Vec::from_iter(listed.clone().map(|row| row.number("spike")));
        spikes.dedup();
        let what = format!("the scene of {:.2} s", scene.length());
        verdict.require("spikes.scene", spikes.len() <= 1, || {
            format!("{what} is {} spikes", spikes.len())
        });
        listed
            .take(1)
            .for_each(|row| covers(expected, *row, &what, scene, verdict));
    }
}
