//! `WAITS`: the calls in which tasks waited, and who had the CPU while they were ready.

use super::figures::{Column, Needs, by_key};
use crate::bounds::Bounds;
use crate::expected::{Expected, Part};
use crate::names::Names;
use crate::truth::{Span, State};
use crate::verdict::Verdict;
use std::collections::BTreeMap;

pub fn check(expected: &Expected, verdict: &mut Verdict) {
    waits(expected, "waits", verdict);
    waits(expected, "task_waits", verdict);
    rivals(expected, verdict);
}

/// Whether a path holds a list of callers, which is innermost first.
pub fn holds(names: &Names, path: &[String], callers: &[&str]) -> bool {
    let known = Vec::from_iter(callers.iter().take_while(|it| !names.may_be_unknown(it)));
    let is_chain = |frames: &[String]| {
        frames
            .iter()
            .rev()
            .zip(&known)
            .all(|(frame, name)| names.means(name, frame))
    };
    let is_in_hook = callers.iter().any(|it| names.is_hook(it));
    is_in_hook || known.is_empty() || path.windows(known.len()).any(is_chain)
}

fn waits(expected: &Expected, table: &str, verdict: &mut Verdict) {
    let names = &expected.trial.names;
    let task = if table == "waits" { "owner" } else { "task" };
    let rows = expected.report.rows(table);
    let mut rows = by_key(rows.map(|row| ((row.text(task), row.list("call")), row)));
    let waits_in = |task: &str, chain: &[&str], part: &Part| {
        (task.is_empty() || expected.task_name(part.task) == task)
            && holds(names, &part.path, chain)
    };
    for ((task, _), rows) in &rows {
        for callers in rows.iter().map(|row| row.list("callers")) {
            let is_true = expected.has("waiting", |part| waits_in(task, &callers, part));
            verdict.require("invented.wait", is_true, || {
                format!("nobody waited in {}", callers.join(" < "))
            });
        }
    }
    // A name of one function cannot tell a wait in it from those in what it calls.
    rows.retain(|(_, call), _| call.len() > 1 && !call.iter().any(|it| names.may_be_unknown(it)));
    let column = Column {
        expected,
        table,
        member: "waiting",
        needs: Needs::Callers,
    };
    column.judge_all(
        &rows,
        |(task, call), part| waits_in(task, call, part),
        verdict,
    );
}

/// The profiler's own turns count as any rival's, or as nobody's.
fn rivals(expected: &Expected, verdict: &mut Verdict) {
    let (trial, window) = (expected.trial, expected.window);
    if !expected.report.has_table("rivals") || expected.filters_by_library() {
        return;
    }
    let spells = || {
        trial
            .truth
            .spells
            .iter()
            .filter(|it| window.outer().touches(it.span))
    };
    let turns = Vec::from_iter(spells().filter(|it| it.state == State::Running));
    let mut behind = BTreeMap::<(&str, &str), Bounds>::new();
    let mut behind_profiler = BTreeMap::<&str, f64>::new();
    let ready = spells().filter(|it| it.state == State::Ready && trial.is_chosen(it.task));
    for spell in ready.filter(|it| expected.keeps_all_of(it.task)) {
        let first = turns.partition_point(|it| it.span.end <= spell.span.start);
        for turn in turns[first..]
            .iter()
            .take_while(|it| it.span.start < spell.span.end)
        {
            let both = Span::new(
                turn.span.start.max(spell.span.start),
                turn.span.end.min(spell.span.end),
            );
            let (task, time) = (expected.task_name(spell.task), expected.overlap(both));
            let time = time * Bounds::one(true, !trial.may_seem_unrelated(spell.task));
            let rival = &trial.truth.tasks[turn.task];
            if rival.is_profiler {
                *behind_profiler.entry(task).or_default() += time.most;
                continue;
            }
            // A shell's time may count for the command that it runs.
            let time = time * Bounds::one(true, rival.commands.is_empty());
            for &rival in rival.commands.iter().chain([&turn.task]) {
                *behind.entry((task, expected.task_name(rival))).or_default() += time;
            }
        }
    }
    let rows = expected.report.rows("rivals");
    let mut rows = by_key(rows.map(|row| ((row.text("task"), row.text("rival")), row)));
    behind
        .keys()
        .for_each(|key| _ = rows.entry(*key).or_default());
    let column = Column {
        expected,
        table: "rivals",
        member: "ready",
        needs: Needs::Task,
    };
    for (key, rows) in &rows {
        let mut truth = behind.get(key).copied().unwrap_or_default();
        truth.most += behind_profiler.get(key.0).unwrap_or(&0.0);
        column.judge(key, rows, truth, verdict);
    }
}
