//! Zones and marks, which are exact.

use super::disturbance::{collector_within, may_withhold_times};
use crate::bounds::Bounds;
use crate::expected::Expected;
use crate::report::Row;
use crate::truth::Span;
use crate::truth::timing::{Mark, ZoneCall};
use crate::truth::window::Window;
use crate::verdict::Verdict;
use std::collections::BTreeMap;

/// What the library takes off for a call is measured, and may be off by so many instructions.
const CALIBRATION: f64 = 30.0;

pub fn check(expected: &Expected, verdict: &mut Verdict) {
    marks(expected, verdict);
    let (trial, window) = (expected.trial, expected.window_of("zones"));
    let mut zones = BTreeMap::<_, Vec<&ZoneCall>>::new();
    for call in &trial.timing.zones {
        let path = Vec::from_iter(call.path.iter().map(String::as_str));
        zones
            .entry((expected.task_name(call.task), path))
            .or_default()
            .push(call);
    }
    let key = |row: Row<'_>| (row.text("task").to_owned(), row.list("zone").join("/"));
    let rows = BTreeMap::from_iter(expected.report.rows("zones").map(|row| (key(row), row)));
    for key in rows.keys() {
        let is_true = zones
            .keys()
            .any(|(task, path)| (*task, &path.join("/")) == (&key.0, &key.1));
        verdict.require("invented.zone", is_true, || {
            format!("there was no zone {key:?}")
        });
    }
    let slack = CALIBRATION * trial.truth.instruction;
    let total = |calls: &[&ZoneCall]| {
        calls
            .iter()
            .map(|it| time(it, window, slack))
            .sum::<Bounds>()
    };
    for ((task, path), calls) in &zones {
        let what = format!("zone {} of {task}", path.join("/"));
        let ended: Bounds = calls.iter().map(|it| window.count(it.end)).sum();
        let Some(&row) = rows.get(&((*task).into(), path.join("/"))) else {
            // Only the table tells which intervals a range has taken.
            let has_span =
                expected.report.has_table("zones") || expected.report.selection.is_whole_run();
            let is_due = has_span && ended.least > 0.0 && expected.shows_tables_of(calls[0].task);
            verdict.require("zones.calls", !is_due, || {
                format!("{what} has no row, and {ended} calls")
            });
            continue;
        };
        verdict.exact("zones.calls", &what, row.number("calls"), ended);
        if row.known("total").is_none() {
            let text = || format!("{what} has no times");
            verdict.require(
                "zones.total",
                may_withhold_times(trial, calls[0].task),
                text,
            );
            continue;
        }
        let is_child = |key: &(&str, Vec<&str>)| {
            key.0 == *task && key.1.split_last().is_some_and(|it| it.1 == path)
        };
        let children = zones.iter().filter(|it| is_child(it.0));
        let children: Bounds = children.map(|it| total(it.1)).sum();
        verdict.exact("zones.total", &what, row.number("total"), total(calls));
        verdict.exact(
            "zones.self",
            &what,
            row.number("self"),
            total(calls) - children,
        );
        whole_calls(expected, &what, row, calls, verdict);
    }
    // Without the table, nothing says to which quarters of a second a range has been rounded.
    let selection = &expected.report.selection;
    let margin = match expected.report.has_table("zones") || selection.is_whole_run() {
        true => 0.0,
        false => 0.25,
    };
    let around = |it: Span| Span::new(it.start - margin, it.end + margin);
    let strays = trial.timing.stray_ends.iter();
    let strays: Bounds = strays
        .map(|it| window.count(around(it.1)) * Bounds::one(true, expected.shows_tables_of(it.0)))
        .sum();
    let is_noted = expected.report.has_note("zones_unmatched");
    let text = || {
        format!("{strays} zones ended without a beginning, and a note on that is there: {is_noted}")
    };
    verdict.require(
        "notes.zones_unmatched",
        if is_noted {
            !trial.timing.stray_ends.is_empty()
        } else {
            strays.least == 0.0
        },
        text,
    );
}

/// The time of a call that lies in a window.
pub fn time(call: &ZoneCall, window: Window, slack: f64) -> Bounds {
    let between = window
        .inner()
        .overlap(Span::new(call.begin.end, call.end.start.min(call.stops)));
    let measuring: f64 = call
        .measuring
        .iter()
        .map(|it| window.outer().overlap(*it))
        .sum();
    let most = window
        .outer()
        .overlap(Span::new(call.begin.start, call.end.end));
    let slack = if most > 0.0 {
        slack * (1 + call.measuring.len()) as f64
    } else {
        0.0
    };
    Bounds::new(between - measuring, most).widened(slack)
}

fn whole_calls(
    expected: &Expected,
    what: &str,
    row: Row,
    calls: &[&ZoneCall],
    verdict: &mut Verdict,
) {
    let (trial, window) = (expected.trial, expected.window_of("zones"));
    let is_whole = |call: &ZoneCall| window.count(call.begin) * window.count(call.end);
    let count: Bounds = calls.iter().map(|it| is_whole(it)).sum();
    verdict.exact("zones.whole_calls", what, row.number("whole_calls"), count);
    if count.width() > 0.0 || count.least == 0.0 {
        return;
    }
    let whole = Vec::from_iter(calls.iter().filter(|it| is_whole(it).least > 0.0));
    let times = whole
        .iter()
        .map(|it| time(it, window, CALIBRATION * trial.truth.instruction));
    let times = Vec::from_iter(times);
    for (member, truth) in [
        ("min", Bounds::ranked(&times, 0)),
        (
            "mean",
            times.iter().copied().sum::<Bounds>() * (1.0 / count.least),
        ),
        ("max", Bounds::ranked(&times, times.len() - 1)),
    ] {
        verdict.exact(&format!("zones.{member}"), what, row.number(member), truth);
    }
    let longest = whole
        .iter()
        .zip(&times)
        .max_by(|a, b| a.1.least.total_cmp(&b.1.least));
    let longest = longest.map(|(call, _)| Span::new(call.begin.end, call.end.start));
    let is_clear = |span: &Span| {
        times
            .iter()
            .filter(|it| it.most > 0.9 * span.length())
            .count()
            == 1
    };
    if let Some(added) = longest
        .filter(is_clear)
        .and_then(|it| collector_within(trial, it))
    {
        let text = || {
            format!("the collector added {added:.6} s to the longest call of {what}, with no note")
        };
        verdict.require(
            "notes.zones_lengthened",
            expected.report.has_note("zones_lengthened"),
            text,
        );
    }
}

fn marks(expected: &Expected, verdict: &mut Verdict) {
    let (trial, window) = (expected.trial, expected.window);
    let rows = Vec::from_iter(
        expected
            .report
            .rows("marks")
            .filter(|row| row.text("text").starts_with("scene")),
    );
    let is_it = |row: &Row, mark: &Mark| {
        let is_in_time = trial.clock.second(mark.span).distance(row.number("time")) < 1e-5;
        is_in_time
            && row.text("text") == mark.text
            && row.text("task") == expected.task_name(mark.task)
    };
    for row in &rows {
        let is_true = trial.timing.marks.iter().any(|mark| is_it(row, mark));
        verdict.require("invented.mark", is_true, || {
            format!("there was no mark {}", row.0)
        });
    }
    let due = trial
        .timing
        .marks
        .iter()
        .filter(|it| window.count(it.span).least > 0.0);
    for mark in due.filter(|it| expected.shows_tables_of(it.task)) {
        let text = || {
            format!(
                "{} at {} s has no row",
                mark.text,
                trial.clock.second(mark.span)
            )
        };
        verdict.require("marks", rows.iter().any(|row| is_it(row, mark)), text);
    }
}
