//! `COUNT`, `FILES` and the table of commands, which are exact.

use super::figures::{Column, Needs, by_key, sum};
use crate::bounds::Bounds;
use crate::expected::Expected;
use crate::report::Row;
use crate::truth::files::{FileCall, Operation, file_calls};
use crate::truth::window::Window;
use crate::truth::{Call, Span, State, UNTRACKED};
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
    // Counts have only the inner ends of their stacks, which may not show the library.
    if expected.filters_by_library() {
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
    if expected.report.selection.focus.is_none() {
        commands(expected, verdict);
    }
}

/// A call that began before the stubs were there is not seen. They come after the first probe, and before
/// any `DELAY`.
fn is_after_start(expected: &Expected, call: &Call) -> Bounds {
    let whole = expected.trial.whole_run.window(0.0, f64::INFINITY);
    let count = whole.count(Span::new(call.outer.start, call.inner.start));
    let probe = expected.trial.truth.sampling.first();
    let may_be_seen = probe.is_some_and(|it| it.start < call.inner.start);
    Bounds::new(count.least, count.most.max(may_be_seen.into()))
}

/// Whether a call counts for a window, if it does so at some instant of `when`.
fn weight(expected: &Expected, call: &Call, window: Window, when: Span) -> Bounds {
    let is_kept = expected.trial.is_chosen(call.task) && expected.keeps_all_of(call.task);
    let (trial, report) = (expected.trial, expected.report);
    // `FOCUS` may leave out a call whose stack is cut, if the report says so.
    let in_focus = report
        .selection
        .focus
        .as_ref()
        .map_or(Bounds::exactly(1.0), |_| {
            let path = trial.names.path(&trial.truth.stacks[call.stack]);
            Bounds::one(
                expected.keeps(call.task, &path),
                !report.has_note("calls_beyond_focus"),
            )
        });
    let stretches = window.without(&trial.pauses);
    let in_window: Bounds = stretches.iter().map(|it| it.count(when)).sum();
    in_window * Bounds::one(is_kept, true) * in_focus * is_after_start(expected, call)
}

/// Whether a call with this stack was made through the callers that a row names.
pub fn has_callers(expected: &Expected, row: Row, stack: usize) -> bool {
    let trial = expected.trial;
    let whole = trial.names.path(&trial.truth.stacks[stack]);
    let mut shown = whole.clone();
    expected.hide(&mut shown);
    // Where `HIDE` matches every caller, the direct one stays.
    [shown, whole]
        .iter()
        .any(|path| super::waits::holds(&trial.names, path, &row.list("callers")))
}

/// The wrapper of `GetInterface` calls `Forbid` itself, which is not the program's call.
fn is_of_the_stubs(expected: &Expected, call: &Call) -> bool {
    let stack = &expected.trial.truth.stacks[call.stack];
    call.name == "Forbid" && stack.iter().rev().skip(1).take(2).eq([UNTRACKED; 2])
}

fn counted(expected: &Expected, name: &str, verdict: &mut Verdict) {
    let (report, window) = (expected.report, expected.window_of("counted_functions"));
    let calls = expected
        .trial
        .truth
        .calls
        .iter()
        .filter(|it| it.name == name && !is_of_the_stubs(expected, it));
    // By stack: one of its calls, and how many there are.
    let mut stacks = BTreeMap::<usize, (&Call, Bounds)>::new();
    for call in calls {
        let when = Span::new(call.outer.start, call.inner.start);
        let sum = &mut stacks
            .entry(call.stack)
            .or_insert((call, Bounds::default()))
            .1;
        *sum += weight(expected, call, window, when);
    }
    let is_it = |row: &Row| row.text("function") == name;
    let stated = sum(report.rows("counted_functions").filter(is_it), "calls");
    verdict.exact(
        "counted_functions.calls",
        name,
        stated,
        stacks.values().map(|it| it.1).sum(),
    );
    // The rows add up to that, so none can have too few unless another has too many.
    for table in ["counted_callers", "calls"] {
        for row in report.rows(table).filter(is_it) {
            let through = stacks
                .values()
                .filter(|it| has_callers(expected, row, it.0.stack));
            let most = through.map(|it| it.1.most).sum();
            let what = format!("{name} by {:?}", row.list("callers"));
            verdict.exact(
                &format!("{table}.calls"),
                what,
                row.number("calls"),
                Bounds::new(0.0, most),
            );
        }
    }
}

/// A call, and how surely a report has it.
pub type Weighed<'a> = (FileCall<'a>, Bounds);

/// The calls on each file that a report has. One that was opened before sampling began may be in a row
/// without a name.
pub fn calls_by_file<'a>(
    expected: &Expected<'a>,
    failed: bool,
) -> BTreeMap<String, Vec<Weighed<'a>>> {
    let window = expected.window_of("files");
    let mut files = BTreeMap::<_, Vec<_>>::new();
    for it in file_calls(&expected.trial.truth) {
        let is_named = Bounds::new(is_after_start(expected, it.opening).least, 1.0);
        let count = weight(expected, it.call, window, it.when) * is_named;
        if count.most > 0.0 && failed == it.is_failure() {
            files.entry(it.path()).or_default().push((it, count));
        }
    }
    files
}

pub fn count_of<'a>(
    calls: impl IntoIterator<Item = &'a Weighed<'a>>,
    operation: Operation,
) -> Bounds {
    let chosen = calls.into_iter().filter(|it| it.0.operation == operation);
    chosen.map(|it| it.1).sum()
}

pub fn seconds_of<'a>(
    expected: &Expected,
    calls: impl IntoIterator<Item = &'a Weighed<'a>>,
) -> Bounds {
    let end = expected.trial.clock.sampled.end;
    let time = |call: &Call| {
        Bounds::new(
            call.inner.length(),
            call.outer.end.min(end) - call.outer.start,
        )
    };
    // Each call is timed to the microsecond.
    calls
        .into_iter()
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
            verdict.require("invented.file", files.contains_key(*name), || {
                format!("{name} is not among the {table}")
            });
        }
        for (name, calls) in &files {
            let rows = rows.remove(name.as_str()).unwrap_or_default();
            let bytes = |of: fn(&FileCall) -> u32| {
                calls
                    .iter()
                    .map(|(it, count)| *count * f64::from(of(it)))
                    .sum()
            };
            let seconds_in = |operation| {
                seconds_of(
                    expected,
                    calls.iter().filter(|it| it.0.operation == operation),
                )
            };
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
                ("bytes", bytes(|it| it.bytes)),
                ("bytes_read_again", bytes(|it| it.bytes_again)),
                ("read_seconds", seconds_in(Operation::Read)),
                ("write_seconds", seconds_in(Operation::Write)),
                ("seek_seconds", seconds_in(Operation::Seek)),
            ];
            for (member, truth) in &figures[..if failed { 2 } else { figures.len() }] {
                verdict.exact(
                    &format!("{table}.{member}"),
                    name,
                    sum(rows.iter().copied(), member),
                    *truth,
                );
            }
            let writes = calls.iter().filter(|it| it.0.operation == Operation::Write);
            let sizes = Vec::from_iter(writes.map(|it| f64::from(it.0.bytes)));
            for usual in rows.iter().filter_map(|row| row.known("usual_write")) {
                let all = sizes.iter().copied();
                let truth = Bounds::new(
                    all.clone().fold(f64::MAX, f64::min),
                    all.fold(0.0, f64::max),
                );
                verdict.exact("files.usual_write", name, usual, truth);
            }
            for row in expected
                .report
                .rows(callers)
                .filter(|row| row.text("file") == *name)
            {
                let is_true = calls
                    .iter()
                    .any(|it| has_callers(expected, row, it.0.call.stack));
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
            // The profiler must run before it can date a start or an end.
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
            let shortest = Span::new(noticed(life.start), tasks[index].stops_at());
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
