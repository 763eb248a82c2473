//! `TREE`: every path of calls, and its time.

use super::figures::{Column, Needs, by_key};
use crate::expected::{Expected, Part};
use crate::names::{Names, begins_with, changes_stacks, is_unknown};
use crate::report::{Report, Row};
use crate::truth::IDLE;
use crate::verdict::Verdict;

/// Each row of the tree, with its task and its path from the outermost frame.
pub fn paths<'a>(report: &'a Report, names: &Names) -> Vec<((&'a str, Vec<String>), Row<'a>)> {
    let mut path = Vec::new();
    Vec::from_iter(report.rows("tree").map(|row| {
        let depth = row.number("depth") as usize;
        path.truncate(depth.saturating_sub(1));
        path.extend((depth > 0).then(|| names.frame(row.text("module"), row.text("function"))));
        ((row.text("task"), names.with_handler(path.clone())), row)
    }))
}

pub fn check(expected: &Expected, verdict: &mut Verdict) {
    let mut rows = by_key(paths(expected.report, &expected.trial.names).into_iter());
    rows.retain(|(task, _), _| !is_unknown(task) && *task != IDLE);
    let is_of = |task: &str, part: &Part| expected.task_name(part.task) == task;
    for ((task, path), rows) in &rows {
        if path.last().is_some_and(|it| changes_stacks(it)) {
            continue;
        }
        for member in ["total", "running", "ready", "waiting"] {
            let is_claimed = rows.iter().any(|row| row.number(member) > 0.0);
            let is_true = || {
                expected.has(member, |part| {
                    is_of(task, part) && begins_with(&part.path, path)
                })
            };
            if is_claimed {
                let text = || {
                    format!(
                        "{task} has {member} time in {}, and never had",
                        path.join(" > ")
                    )
                };
                let check = if member == "waiting" {
                    "invented.wait"
                } else {
                    "invented.caller"
                };
                verdict.require(check, is_true(), text);
            }
        }
    }
    rows.retain(|(_, path), _| !path.iter().any(|it| is_unknown(it)));
    type Key<'a> = (&'a str, Vec<String>);
    let passes = |(task, path): &Key, part: &Part| is_of(task, part) && part.path.starts_with(path);
    let runs = |(task, path): &Key, part: &Part| is_of(task, part) && part.path == *path;
    let column = |member| Column {
        expected,
        table: "tree",
        member,
        needs: Needs::Callers,
    };
    for member in ["total", "running", "ready", "waiting"] {
        column(member).judge_all(&rows, passes, verdict);
    }
    column("self").judge_all(&rows, runs, verdict);
}
