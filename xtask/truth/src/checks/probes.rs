//! `COUNT` on the program's own functions, which is exact from when the report says that it counts.

use super::counts::has_callers;
use super::figures::sum;
use crate::bounds::Bounds;
use crate::expected::Expected;
use crate::report::Row;
use crate::scenario::{PROBED, PROGRAM};
use crate::truth::{Span, UNTRACKED, function_of, module_of};
use crate::verdict::Verdict;
use std::collections::{BTreeMap, HashMap};

/// With these, the system does not tell of a loading in time, or lets the program run on meanwhile.
const LATE_QUIRKS: [&str; 2] = ["old-kernel", "allocation-waits"];

/// One call of a probed function, from its first instruction until it has left the stub.
struct Entry {
    task: usize,
    stack: usize,
    span: Span,
}

fn is_probed(frame: &str) -> bool {
    let kind = function_of(frame).split_once('_').map(|parts| parts.0);
    module_of(frame) == PROGRAM && kind.is_some_and(|it| PROBED.contains(&it))
}

fn entries<'a>(expected: &Expected<'a>) -> BTreeMap<&'a str, Vec<Entry>> {
    let truth = &expected.trial.truth;
    let (mut entries, mut open) = (BTreeMap::<_, Vec<Entry>>::new(), HashMap::new());
    for slice in &truth.slices {
        let Some(frame) = truth.stacks[slice.stack]
            .last()
            .filter(|it| *it != UNTRACKED)
        else {
            continue;
        };
        if let Some(entry) = (open.remove(&slice.task))
            .and_then(|(name, index): (_, usize)| entries.get_mut(name)?.get_mut(index))
        {
            entry.span.end = slice.span.start;
        }
        if slice.is_entry && is_probed(frame) {
            let calls = entries.entry(function_of(frame)).or_default();
            open.insert(slice.task, (function_of(frame), calls.len()));
            calls.push(Entry {
                task: slice.task,
                stack: slice.stack,
                span: Span::new(slice.span.start, f64::INFINITY),
            });
        }
    }
    entries
}

pub fn check(expected: &Expected, verdict: &mut Verdict) {
    let (trial, report) = (expected.trial, expected.report);
    let run = &trial.stage.scenario.run;
    let is_probing = run
        .option("count")
        .is_some_and(|it| it.starts_with(PROGRAM));
    if !is_probing || report.selection.focus.is_some() || expected.filters_by_library() {
        return;
    }
    let late: Option<f64> = report
        .note("probe_late")
        .and_then(|text| text.split(' ').find_map(|it| it.parse().ok()));
    let is_missed = late.is_some() || report.has_note("probe_not_loaded");
    let may_miss = LATE_QUIRKS.iter().any(|it| run.has_quirk(it));
    let all = entries(expected);
    let has_any = (all.values().flatten()).any(|it| trial.clock.sampled.touches(it.span));
    verdict.require(
        "notes.probe_late",
        may_miss || !is_missed || !has_any,
        || "the program was not patched in time",
    );
    // The note gives the time to a millisecond.
    let patched = trial
        .clock
        .window(late.map_or(0.0, |it| it + 0.001), f64::INFINITY);
    let stretches = expected
        .window_of("counted_functions")
        .without(&trial.pauses);
    for row in report.rows("counted_functions") {
        let name = row.text("function");
        verdict.require("invented.probed_function", all.contains_key(name), || {
            format!("{name} was never called")
        });
    }
    for (&name, entries) in &all {
        let weight = |it: &Entry| {
            let is_kept = trial.is_chosen(it.task) && expected.keeps_all_of(it.task);
            let is_sure =
                is_kept && patched.inner().covers(it.span) && !report.has_note("probe_not_loaded");
            let count: Bounds = stretches.iter().map(|window| window.count(it.span)).sum();
            count * Bounds::one(true, is_sure)
        };
        let rows = |table| {
            report
                .rows(table)
                .filter(|it: &Row| it.text("function") == name)
        };
        let stated = sum(rows("counted_functions"), "calls");
        if stated == 0.0
            && report
                .note("probe_loops")
                .is_some_and(|it| it.contains(name))
        {
            continue;
        }
        verdict.exact(
            "probed_functions.calls",
            name,
            stated,
            entries.iter().map(weight).sum(),
        );
        let mut stacks = Vec::from_iter(entries.iter().map(|it| it.stack));
        stacks.sort_unstable();
        stacks.dedup();
        for row in rows("calls") {
            let callers = row.list("callers");
            let is_true = stacks.iter().any(|&it| has_callers(expected, row, it));
            verdict.require("invented.probed_caller", is_true, || {
                format!("{callers:?} did not call {name}")
            });
        }
    }
}
