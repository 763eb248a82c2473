//! `COUNT`, `FILES` and the table of commands, which are exact.

use super::figures::{Column, Needs, by_key, sum};
use crate::bounds::Bounds;
use crate::expected::Expected;
use crate::report::Row;
use crate::truth::files::{FileCall, Operation, file_calls};
use crate::truth::window::Window;
use crate::truth::{Call, Span, State};
use crate::verdict::Verdict;
use std::collections::BTreeMap;

/// The functions that the scenarios' values of `COUNT` choose, among those that their programs call.
const COUNTED: [(&str, &str); 2] = [
    (
        "dos.library",
        "Open Close Read Write ChangeFilePosition Delay SystemTagList CreateNewProc",
    ),
    ("exec.library", "Forbid ObtainSemaphore"),
];

pub fn check(expected: &Expected, verdict: &mut Verdict) {
    let selection = &expected.report.selection;
    // Counts have no stacks, so a filter that goes by stacks leaves them out, or keeps other ones.
    if selection.focus.is_some() || expected.filters_by_library() {
        return;
    }
    let run = &expected.trial.stage.scenario.run;
    if let Some(count) = run.option("count") {
        let chosen = COUNTED.iter().filter(|it| count.starts_with(it.0));
        chosen
            .flat_map(|it| it.1.split(' '))
            .for_each(|name| counted(expected, name, verdict));
    }
    if run.option("files").is_some() {
        files(expected, verdict);
    }
    commands(expected, verdict);
}

/// A call that began before the stubs were there is not seen.
fn is_after_start(expected: &Expected, call: &Call) -> Bounds {
    let whole = expected.trial.clock.window(0.0, f64::INFINITY);
    whole.count(Span::new(call.outer.start, call.inner.start))
}

/// Whether a call counts for a window, if it does so at some instant of `when`.
fn weight(expected: &Expected, call: &Call, window: Window, when: Span) -> Bounds {
    let is_kept = expected.trial.is_chosen(call.task) && expected.keeps_all_of(call.task);
    window.count(when) * Bounds::one(is_kept, true) * is_after_start(expected, call)
}

/// Whether one of some calls was made by the function that a row names.
fn has_caller<'a>(
    expected: &Expected,
    row: Row,
    mut calls: impl Iterator<Item = &'a Call>,
) -> bool {
    let (trial, callers) = (expected.trial, row.list("callers"));
    calls.any(|call| {
        let path = trial.names.path(&trial.truth.stacks[call.stack]);
        super::waits::holds(&trial.names, &path, &callers)
    })
}

fn counted(expected: &Expected, name: &str, verdict: &mut Verdict) {
    let (report, window) = (expected.report, expected.window_of("counted_functions"));
    let calls = expected
        .trial
        .truth
        .calls
        .iter()
        .filter(|it| it.name == name);
    let weights = calls.clone().map(|it| {
        weight(
            expected,
            it,
            window,
            Span::new(it.outer.start, it.inner.start),
        )
    });
    let is_it = |row: &Row| row.text("function") == name;
    let stated = sum(report.rows("counted_functions").filter(is_it), "calls");
    verdict.exact("counted_functions.calls", name, stated, weights.sum());
    for row in report.rows("calls").filter(is_it) {
        let text = || format!("{:?} did not call {name}", row.list("callers"));
        verdict.require(
            "invented.counted_caller",
            has_caller(expected, row, calls.clone()),
            text,
        );
    }
}

/// The calls on each file that a report has, with how surely it has them. Files that were opened
/// before counting began have one row, and no name.
pub fn calls_by_file<'a>(
    expected: &Expected<'a>,
    failed: bool,
) -> BTreeMap<&'a str, Vec<(FileCall<'a>, Bounds)>> {
    let window = expected.window_of("files");
    let mut files = BTreeMap::<_, Vec<_>>::new();
    for it in file_calls(&expected.trial.truth) {
        let count = weight(
            expected,
            it.call,
            window,
            Span::new(it.call.inner.end, it.call.outer.end),
        );
        let count = count * is_after_start(expected, it.opening);
        if count.most > 0.0 && failed == (it.operation == Operation::FailedOpen) {
            files
                .entry(it.opening.text.as_str())
                .or_default()
                .push((it, count));
        }
    }
    files
}

pub fn count_of(calls: &[(FileCall, Bounds)], operation: Operation) -> Bounds {
    calls
        .iter()
        .filter(|it| it.0.operation == operation)
        .map(|it| it.1)
        .sum()
}

pub fn seconds_of(expected: &Expected, calls: &[(FileCall, Bounds)]) -> Bounds {
    let end = expected.trial.clock.sampled.end;
    let time = |call: &Call| {
        Bounds::new(
            call.inner.length(),
            call.outer.end.min(end) - call.outer.start,
        )
    };
    // Each call is timed to the microsecond.
    calls
        .iter()
        .map(|(it, count)| (time(it.call) * *count).widened(1e-6))
        .sum()
}

fn files(expected: &Expected, verdict: &mut Verdict) {
    for (table, callers, failed) in [
        ("files", "file_callers", false),
        ("failed_opens", "failed_open_callers", true),
    ] {
        let files = calls_by_file(expected, failed);
        let named = |row: &Row| !row.text("file").starts_with('(') && !row.text("file").is_empty();
        let mut rows = by_key(
            expected
                .report
                .rows(table)
                .filter(named)
                .map(|row| (row.text("file"), row)),
        );
        for name in rows.keys() {
            verdict.require("invented.file", files.contains_key(name), || {
                format!("{name} is not among the {table}")
            });
        }
        for (name, calls) in &files {
            let rows = rows.remove(name).unwrap_or_default();
            let bytes = calls
                .iter()
                .map(|(it, count)| *count * f64::from(it.bytes))
                .sum();
            let opens = if failed {
                Operation::FailedOpen
            } else {
                Operation::Open
            };
            let figures = [
                ("opens", count_of(calls, opens)),
                ("seconds", seconds_of(expected, calls)),
                ("reads", count_of(calls, Operation::Read)),
                ("writes", count_of(calls, Operation::Write)),
                ("seeks", count_of(calls, Operation::Seek)),
                ("bytes", bytes),
            ];
            for (member, truth) in &figures[..if failed { 2 } else { figures.len() }] {
                verdict.exact(
                    &format!("{table}.{member}"),
                    name,
                    sum(rows.iter().copied(), member),
                    *truth,
                );
            }
            for row in expected
                .report
                .rows(callers)
                .filter(|row| row.text("file") == *name)
            {
                let is_true = has_caller(expected, row, calls.iter().map(|it| it.0.call));
                let text = || format!("{:?} did not use {name}", row.list("callers"));
                verdict.require("invented.file_caller", is_true, text);
            }
        }
    }
}

/// A command's run may reach from when its shell is made or begins to load it, until that has
/// unloaded it.
fn commands(expected: &Expected, verdict: &mut Verdict) {
    let (trial, window) = (expected.trial, expected.window);
    let tasks = &trial.truth.tasks;
    let rows = by_key(
        expected
            .report
            .rows("commands")
            .map(|row| (row.text("command"), row)),
    );
    for name in trial.stage.modules.iter().map(|it| it.name.as_str()) {
        let (mut runs, mut elapsed) = (Bounds::default(), Bounds::default());
        let is_it = |&index: &usize| tasks[index].is_command && tasks[index].name == name;
        for index in (0..tasks.len()).filter(is_it) {
            let shells = tasks.iter().filter(|it| it.commands.contains(&index));
            let life = tasks[index].life;
            let longest = shells.fold(life, |all, it| {
                Span::new(all.start.min(it.life.start), all.end.max(it.life.end))
            });
            // The profiler must run before it can date a start or an end. A crash is as good as an end.
            let noticed = |time: f64| {
                let mut turns = trial
                    .truth
                    .spells
                    .iter()
                    .filter(|it| it.state == State::Running);
                let next = turns.find(|it| it.span.end > time && tasks[it.task].is_profiler);
                next.filter(|it| it.span.start < time + expected.step())
                    .map_or(time, |it| it.span.end)
            };
            let longest = Span::new(longest.start, noticed(longest.end));
            let shortest = Span::new(
                noticed(life.start),
                tasks[index].crashed_at.unwrap_or(life.end),
            );
            let is_kept = Bounds::one(true, expected.keeps_all_of(index));
            runs += Bounds::one(
                window.outer().touches(longest),
                window.inner().overlap(shortest) > 0.0,
            ) * is_kept;
            elapsed +=
                Bounds::new(window.overlap(shortest).least, window.overlap(longest).most) * is_kept;
        }
        let rows = rows.get(name).into_iter().flatten().copied();
        verdict.exact("commands.runs", name, sum(rows.clone(), "runs"), runs);
        let slack = runs.most * expected.step();
        verdict.exact(
            "commands.elapsed",
            name,
            sum(rows.clone(), "elapsed"),
            elapsed.widened(slack),
        );
        if rows.clone().count() > 0 && expected.report.selection.state.is_none() {
            let column = Column {
                expected,
                table: "commands",
                member: "running",
                needs: Needs::Task,
            };
            let command_of = |task| trial.truth.ancestry(task).find(|it| it.is_command);
            // A shell that a command has started is no thread of that command.
            let truth = column.truth(|part| {
                tasks[part.task].commands.is_empty()
                    && command_of(part.task).is_some_and(|it| it.name == name)
            });
            column.judge(&name, &Vec::from_iter(rows), truth, verdict);
        }
    }
}
