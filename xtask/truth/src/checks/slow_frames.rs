//! What made the slowest frames slow: a culprit was there, and has its time in the slow frames and in
//! the usual ones.

use super::waits::holds;
use crate::bounds::Bounds;
use crate::expected::{Expected, Part};
use crate::names::changes_stacks;
use crate::report::Row;
use crate::scenario::source::HITCH;
use crate::truth::window::Window;
use crate::truth::{Span, module_of};
use crate::verdict::Verdict;
use std::collections::BTreeSet;

/// So many of the slowest frames are compared.
const MOST_SLOW: usize = 32;
/// A hitch that has the time of so many samples is surely a culprit.
const SURELY_BLAMED: f64 = 16.0;

/// `times` is a task's row of `frames`, and `frames` has the calls that begin and end each of them.
pub fn check(expected: &Expected, times: Row, frames: &[(Span, Span)], verdict: &mut Verdict) {
    let (report, limit) = (expected.report, times.number("slow_limit"));
    let rows = report.rows("slow_frames");
    let rows = Vec::from_iter(rows.filter(|it| it.0["frames_of_id"] == times.0["task_id"]));
    let frames = Vec::from_iter(
        frames
            .iter()
            .map(|&(opens, closes)| Window { opens, closes }),
    );
    let length = |it: &Window| it.overlap(it.outer()).widened(1e-6);
    let lengths = Vec::from_iter(frames.iter().map(length));
    let floor = match lengths.len().checked_sub(MOST_SLOW) {
        Some(below) => Bounds::ranked(&lengths, below).least.max(limit),
        None => limit,
    };
    let those = |is_it: &dyn Fn(Bounds) -> bool| {
        Vec::from_iter(frames.iter().copied().filter(|it| is_it(length(it))))
    };
    let (slow, usual) = (those(&|it| it.most >= floor), those(&|it| it.most <= limit));
    let has_both = !slow.is_empty() && !usual.is_empty();
    verdict.require("invented.slow_frame", rows.is_empty() || has_both, || {
        format!("{} frames are slow, and {} usual", slow.len(), usual.len())
    });
    if !has_both {
        return;
    }
    // A frame that is as long as the limit may count on either side of it.
    let is_sharp = slow.len() <= MOST_SLOW && lengths.iter().all(|it| it.distance(limit) > 0.0);
    if is_sharp {
        hitch_is_blamed(expected, &rows, &slow, verdict);
    }
    culprits(
        expected,
        "slow_frames",
        &rows,
        [&slow, &usual],
        is_sharp,
        verdict,
    );
}

/// The rows of a table of culprits. Their amounts are judged only if it `is_sharp` which frames they are of.
pub fn culprits(
    expected: &Expected,
    table: &str,
    rows: &[Row],
    [slow, usual]: [&[Window]; 2],
    is_sharp: bool,
    verdict: &mut Verdict,
) {
    if rows.is_empty() {
        return;
    }
    let (report, kept) = (expected.report, expected.report.of_culprits());
    for (member, frames) in [("slow", slow), ("usual", usual)] {
        let during = Expected::within(expected.trial, &kept, &joined(frames));
        for &row in rows {
            let (state, callers) = (row.text("state"), row.list("callers"));
            let what = format!("{} {state} in {}", row.text("task"), callers.join(" < "));
            if member == "slow" && !callers.first().is_some_and(|it| changes_stacks(it)) {
                let is_true = during.has(state, |part| is_in(&during, row, &callers, part));
                verdict.require("invented.culprit", is_true, || {
                    format!("no slow frame has {what}")
                });
            }
            let stated = (row.estimate(member)).or(row.estimate(&format!("{member}_events")));
            if is_sharp && report.run().text("source") != "stack" {
                let truth = amount(&during, row, rows) * (1.0 / frames.len() as f64);
                let (check, stated) = (format!("{table}.{member}"), stated.unwrap_or_default());
                verdict.sampled(&check, what, stated, truth);
            }
        }
    }
}

/// One window for each unbroken run of frames.
fn joined(frames: &[Window]) -> Vec<Window> {
    let runs = frames.chunk_by(|one, next| one.closes == next.opens);
    Vec::from_iter(runs.map(|run| Window {
        closes: run[run.len() - 1].closes,
        ..run[0]
    }))
}

fn is_in(during: &Expected, row: Row, callers: &[&str], part: &Part) -> bool {
    during.task_name(part.task) == row.text("task")
        && holds(&during.trial.names, &part.path, callers)
}

/// The time of a culprit's function, whoever called it. No two culprits overlap, so it may lack what it
/// shares with the others.
fn amount(during: &Expected, row: Row, rows: &[Row]) -> Bounds {
    let (names, state) = (&during.trial.names, row.text("state"));
    let has = |row: Row, part: &Part| {
        let callers = row.list("callers");
        is_in(during, row, &callers[..callers.len().min(1)], part)
    };
    let is_other = |it: &&Row| it.0 != row.0 && it.text("state") == state;
    let others = Vec::from_iter(rows.iter().filter(is_other));
    // The name has no module, and may be that of several functions.
    let name = row.list("callers").first().copied();
    let frames = during.parts.iter().flat_map(|part| &part.path);
    let meant =
        frames.filter(|it| name.is_some_and(|name| names.frame(module_of(it), name) == **it));
    let meant = BTreeSet::from_iter(meant);
    let is_surely_its = |part: &Part| {
        let is_meant = meant.len() == 1 && part.path.iter().any(|it| meant.contains(it));
        (name.is_none() || is_meant) && has(row, part) && !others.iter().any(|it| has(**it, part))
    };
    // Each run of a command is a task of its own.
    let tasks = during.trial.truth.tasks.iter();
    let is_one_task = tasks.filter(|it| it.name == row.text("task")).count() == 1;
    let least = during.time(state, is_surely_its).least - during.unknown(state, true);
    Bounds::new(
        least.max(0.0) * f64::from(is_one_task),
        during.time(state, |part| has(row, part)).most,
    )
}

/// Where each slow frame has a planted hitch, a culprit names that.
pub fn hitch_is_blamed(expected: &Expected, rows: &[Row], slow: &[Window], verdict: &mut Verdict) {
    let (trial, report) = (expected.trial, expected.report);
    let hitches = trial.truth.invocations(|name| name.starts_with(HITCH));
    let has_hitch = |frame: &Window| {
        let mut spans = hitches.iter().map(|it| it.span);
        spans.any(|it| frame.inner().covers(it) && it.length() >= SURELY_BLAMED * expected.step())
    };
    if report.selection == Default::default() && slow.iter().all(has_hitch) {
        let is_blamed = !super::spikes::blaming(expected, rows, HITCH).is_empty();
        verdict.require("slow_frames.due", is_blamed, || "no culprit is the hitch");
    }
}
