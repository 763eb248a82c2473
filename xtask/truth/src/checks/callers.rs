//! `CALLERS`, of one function or module of the scenario's view.

use super::figures::{Column, Needs, by_key};
use crate::expected::{Expected, Part, STATES, is_named};
use crate::names::{INSIDE, changes_stacks, is_unknown};
use crate::report::Row;
use crate::trial::{Trial, choose, targets, views_on_pc};
use crate::truth::IDLE;
use crate::verdict::Verdict;
use anyhow::{Context, Result};

/// The frame of a path that it counts for in a table. The inner `None` is a row without a function.
type Neighbour = for<'a> fn(&'a [String], &str) -> Option<Option<&'a str>>;

const OF_FUNCTION: [(&str, Neighbour); 2] = [
    ("callers", |path, name| {
        let outermost = path.iter().position(|it| is_named(it, name))?;
        Some(path[..outermost].last().map(String::as_str))
    }),
    ("callees", |path, name| {
        let innermost = path.iter().rposition(|it| is_named(it, name))?;
        Some(path.get(innermost + 1).map(String::as_str))
    }),
];

const OF_MODULE: [(&str, Neighbour); 1] = [("entries", |path, name| {
    let entry = path.iter().find(|it| is_named(it, name))?;
    Some(Some(entry.strip_suffix(INSIDE).unwrap_or(entry)))
})];

pub fn check(trial: &Trial, verdict: &mut Verdict) -> Result<()> {
    let (stage, view) = (&trial.stage, trial.view.as_ref().unwrap_or(&trial.whole));
    // A row that has only calls or another state is no subject.
    let mut names = targets(stage, view);
    names.retain(|name| {
        let frame = |row: &Row| format!("{}`{}", row.text("module"), row.text("function"));
        let mut rows = view.rows("functions");
        rows.any(|row| row.number("total") > 0.0 && is_named(&frame(&row), name))
    });
    // Code that changes stacks has the callers of either.
    names.retain(|name| !changes_stacks(&name.replace('/', "`")));
    let Some(name) = choose(&names, (stage.scenario.view.cut * 1000.0).fract()) else {
        return Ok(());
    };
    let option = format!("--callers={name}");
    let report =
        views_on_pc(stage, &view.selection, &[&option])?.context("CALLERS has no report")?;
    let expected = &Expected::new(trial, &report);
    let arguments = report.selection.arguments("").join(" ");
    verdict.context = format!("report callers={name} {arguments}");

    let is_busy = |part: &Part| expected.task_name(part.task) != IDLE;
    let has_states = report.selection.state.is_none() && report.run().0["waits"] == true;
    let members = ["total"].into_iter();
    let members = members.chain(STATES.into_iter().filter(|_| has_states));
    let column = |table, member| Column {
        expected,
        table,
        member,
        needs: Needs::Callers,
    };
    let subject = Vec::from_iter(report.rows("subject"));
    for column in members.clone().map(|member| column("subject", member)) {
        let passes = |part: &Part| is_busy(part) && part.path.iter().any(|it| is_named(it, &name));
        column.judge(&name, &subject, column.truth(passes), verdict);
    }
    let is_function = name.contains('/');
    for &(table, neighbour) in if is_function {
        &OF_FUNCTION[..]
    } else {
        &OF_MODULE
    } {
        let key = |row: Row| {
            let (module, function) = (row.text("module"), row.text("function"));
            (!function.is_empty()).then(|| trial.names.frame(module, function))
        };
        let mut rows = by_key(report.rows(table).map(|row| (key(row), row)));
        let parts = expected.parts.iter();
        for frame in parts.filter_map(|part| neighbour(&part.path, &name)) {
            rows.entry(frame.map(String::from)).or_default();
        }
        rows.retain(|key, _| match key {
            Some(frame) => !is_unknown(frame) && !changes_stacks(frame),
            // The stack source has no self time.
            None => report.run().text("source") != "stack",
        });
        let belongs = |key: &Option<String>, part: &Part| {
            is_busy(part) && neighbour(&part.path, &name) == Some(key.as_deref())
        };
        // `HIDE` gives a function the callees of a frame that is not known.
        for key in rows.keys().filter(|_| report.selection.hide.is_none()) {
            let is_true = expected.parts.iter().any(|part| belongs(key, part));
            verdict.require("invented.neighbour", is_true, || {
                format!("{key:?} is not among the {table}")
            });
        }
        for member in members.clone() {
            column(table, member).judge_all(&rows, belongs, verdict);
        }
    }
    for row in report.rows("entry_callers") {
        let entry = trial.names.frame(row.text("module"), row.text("function"));
        let callers = row.list("callers");
        let is_true = expected.parts.iter().any(|part| {
            let at = part.path.iter().position(|it| is_named(it, &name));
            at.is_some_and(|at| {
                part.path[at].trim_end_matches(INSIDE) == entry
                    && super::waits::holds(&trial.names, &part.path[..at], &callers)
            })
        });
        // A stack that has lost frames shows a later entry.
        let is_excused = is_unknown(&entry) || callers.iter().any(|it| is_unknown(it));
        verdict.require("invented.neighbour", is_true || is_excused, || {
            format!("{callers:?} did not enter at {entry}")
        });
    }
    Ok(())
}
