//! A task's stack use is no more than it has ever had, and no less than its samples have found. With
//! `MEMORY` it is also no less than it has had between them.

use super::figures::by_key;
use crate::expected::{Expected, reach};
use crate::names::is_unknown;
use crate::report::Row;
use crate::scenario::source::COROUTINE;
use crate::truth::{Depth, IDLE, Span, State, function_of};
use crate::verdict::Verdict;

/// What an interrupt's frames may add, if it runs on the task's stack.
const INTERRUPT_BYTES: u32 = 1024;
/// The profiler leaves so much below r1 as it is.
const RED_ZONE: u32 = 256 + 16;
/// A stack has its pattern, and is then scanned, within this time. That is a quarter of a second if no
/// busy task of a higher priority or `Forbid()` holds the profiler up.
const SCANNED_WITHIN: f64 = 0.3;

pub fn check(expected: &Expected, verdict: &mut Verdict) {
    let report = expected.report;
    for table in ["tasks", "stack_use"] {
        let rows = by_key(report.rows(table).map(|row| (row.text("task"), row)));
        for (name, rows) in rows.iter().filter(|it| !is_unknown(it.0)) {
            rows.iter()
                .for_each(|&row| at_most(expected, name, row, verdict));
            if *name != IDLE {
                at_least(expected, name, rows, verdict);
            }
        }
    }
    let is_tight = |row: &Row| row.number("stack_peak") > 0.8 * row.number("stack_size");
    let tight = Vec::from_iter(
        report
            .rows("stack_use")
            .filter(is_tight)
            .map(|it| it.text("task")),
    );
    let found = report.findings().filter(|it| it.text("kind") == "stack");
    let found = Vec::from_iter(found.map(|it| it.0["row"]["task"].as_str().unwrap_or_default()));
    verdict.require("findings.stack", tight == found, || {
        format!("the stacks of {tight:?} are nearly full, and there are findings for {found:?}")
    });
}

fn at_most(expected: &Expected, name: &str, row: Row, verdict: &mut Verdict) {
    let Some((used, size)) = row.known("stack_peak").zip(row.known("stack_size")) else {
        return;
    };
    let (truth, run) = (&expected.trial.truth, &expected.trial.stage.scenario.run);
    // A shell has its command's name for a while before and after it.
    let is_its = |task: usize| {
        let mut names = [task].into_iter().chain(truth.tasks[task].commands.clone());
        names.any(|it| expected.task_name(it) == name)
    };
    // The last scan comes after the last sample.
    let end = reach(expected.trial, expected.window).end + SCANNED_WITHIN;
    let depths = truth.deepest.iter().chain(&truth.sampled_depths);
    let depths =
        depths.filter(|it| f64::from(it.size) == size && it.time <= end && is_its(it.task));
    let extra = match run.has_quirk("interrupt-on-task-stack") {
        true => INTERRUPT_BYTES,
        false => 0,
    };
    // A task that has not run yet has only the launcher's frame.
    let most = depths.map(|it| it.used).max().unwrap_or(0).max(16) + extra;
    verdict.require("stack_use.at_most", used <= most.into(), || {
        format!("{name} reads {used} of {size} bytes, and has used {most} of a stack of that size")
    });
}

fn at_least(expected: &Expected, name: &str, rows: &[Row], verdict: &mut Verdict) {
    let (trial, run) = (expected.trial, &expected.trial.stage.scenario.run);
    let truth = &trial.truth;
    let is_its =
        |it: &&Depth| expected.task_name(it.task) == name && expected.keeps_all_of(it.task);
    // Of several processes of one name, `FOCUS` and `STATE` may keep only some.
    let selection = &expected.report.selection;
    if selection.focus.is_some() || selection.state.is_some() {
        return;
    }
    let stated = rows
        .iter()
        .filter_map(|it| it.known("stack_peak"))
        .fold(0.0, f64::max);
    let mut require = |check, least: Option<u32>| {
        if let Some(least) = least {
            verdict.require(check, stated >= least.into(), || {
                format!("{name} reads {stated} bytes, and has used {least}")
            });
        }
    };

    // Only the deepest sample of each quarter of a second is recorded, and may be outside a range.
    let margin = if selection.is_whole_run() {
        0.001
    } else {
        SCANNED_WITHIN
    };
    let is_within = |time: f64| {
        let around = Span::new(time - margin, time + margin);
        expected
            .stretches
            .iter()
            .any(|it| it.inner().covers(around))
    };
    let source = expected.report.run().text("source");
    let is_seen = |it: &&Depth| is_within(it.time) && (source == "monitor" || !it.is_forbidden);
    let sampled = truth.sampled_depths.iter().filter(is_its).filter(is_seen);
    let mut sampled = Vec::from_iter(sampled.map(|it| it.used));
    sampled.sort_unstable();
    // A sample may be lost, come without registers, or be put down to the shell of a command.
    let spared = trial.whole.run().number("lost") as usize + 2;
    if source != "stack" || !run.has_quirk("stale-spreg") {
        require(
            "stack_use.sampled",
            sampled.iter().rev().nth(spared).copied(),
        );
    }

    // While a task is on a coroutine's stack, nothing tells how much of its own is in use.
    let is_in_coroutine = |stack: usize| {
        let mut functions = truth.stacks[stack].iter().map(|it| function_of(it));
        functions.any(|it| it.starts_with(COROUTINE))
    };
    let rests = truth.spells.iter().filter(|it| it.state != State::Running);
    let mut own_rests = rests.filter(|it| expected.task_name(it.task) == name);
    let can_scan = run.option("memory").is_some()
        && !run.has_quirk("page-fault-waits")
        && !own_rests.any(|it| is_in_coroutine(it.stack));
    let is_scanned = |it: &&Depth| {
        let task = &truth.tasks[it.task];
        let end = (it.time + SCANNED_WITHIN).min(trial.clock.sampled.end);
        let is_alive = task.life.covers(Span::new(it.time - SCANNED_WITHIN, end));
        let is_in_range =
            (expected.window.inner()).covers(Span::new(it.time - margin, it.time + margin));
        can_scan && is_alive && task.crashed_at.is_none() && trial.is_chosen(it.task) && is_in_range
    };
    let scanned = truth.deepest.iter().filter(is_its).filter(is_scanned);
    require(
        "stack_use.scanned",
        scanned.map(|it| it.used.saturating_sub(RED_ZONE)).max(),
    );
}
