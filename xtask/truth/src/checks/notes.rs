//! A note on samples is there if it concerns 1% of them, and one on names only if it concerns 1% of the
//! busy time. The figures that this rests on are held to the truth elsewhere.

use super::figures::sum;
use crate::expected::Expected;
use crate::report::Row;
use crate::verdict::Verdict;

const LEAST: f64 = 0.01;
/// For a share that is exactly that.
const ROUNDING: f64 = 1e-5;

/// A kind of note, and the row whose total it is about.
const ON_ROWS: [(&str, &str); 9] = [
    ("cut", "?cut"),
    ("merged", "?merged"),
    ("bad_stack", "?bad-stack"),
    ("unknown_callers", "?caller"),
    ("untracked", "?untracked"),
    ("unloaded", "?unloaded"),
    ("counting", "?counting"),
    ("forbid_deferred", "?forbid"),
    ("disable", "?disable"),
];

pub fn check(expected: &Expected, verdict: &mut Verdict) {
    let (report, run) = (expected.report, expected.report.run());
    let of_rows = ON_ROWS.map(|(kind, function)| {
        let rows = report.rows("functions");
        let total = sum(rows.filter(|it| it.text("function") == function), "total");
        (kind, total / run.number("total"))
    });
    let paused = run.number("paused") / (run.number("paused") + run.number("elapsed"));
    for (kind, share) in of_rows.into_iter().chain([("paused", paused)]) {
        let is_noted = report.has_note(kind);
        let is_right = is_noted == (share >= LEAST) || (share - LEAST).abs() < ROUNDING;
        verdict.require("notes.worth", is_right, || {
            format!("{kind} concerns {share:.4}, and a note on it is there: {is_noted}")
        });
    }
    let busy = sum(report.rows("modules"), "self");
    let on_names = |note: &Row| note.text("kind").starts_with("names_");
    for text in report.notes().filter(on_names).map(|it| it.text("text")) {
        let listed = report.rows("modules");
        let time = sum(
            listed.filter(|it| text.contains(it.text("module"))),
            "total",
        );
        let is_worth_it = time >= (LEAST - ROUNDING) * busy || text.contains(" more");
        verdict.require("notes.worth", is_worth_it, || {
            format!("this concerns {time} of {busy}: {text}")
        });
    }
}
