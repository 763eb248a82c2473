//! A finding is there when its cause is at twice the threshold of docs/reports.md, and never when it
//! is under half. The causes are measured in the truth, so any scenario can show a false finding.

use super::file_causes::{failed_opens, file_flood, read_again, reopened, small_writes};
use super::memory_causes::{growth, lost, short_lived};
use crate::bounds::Bounds;
use crate::expected::Expected;
use crate::scenario::source::{FLOAT_LOOP, START_UP};
use crate::scenario::{PROGRAM, Start, Symbols};
use crate::truth::{IDLE, Slice, Span, Spell, State, function_of, module_of};
use crate::verdict::Verdict;
use std::collections::HashMap;

/// How strong a cause is in a span, in thresholds. It surely is at the least, and may be at the most.
type Cause = fn(&Expected, Span) -> Bounds;

const RULES: [(&str, Cause); 7] = [
    ("unoptimised", unoptimised),
    ("c_library", c_library),
    ("busy_wait", busy_wait),
    ("classic_float", classic_float),
    ("forbid", forbid),
    ("mostly_waits", mostly_waits),
    ("kept_from_cpu", kept_from_cpu),
];

/// These hold for the whole run, and never for a phase.
const WHOLE_RUN_RULES: [(&str, Cause); 8] = [
    ("file_flood", file_flood),
    ("read_again", read_again),
    ("small_writes", small_writes),
    ("reopened", reopened),
    ("failed_opens", failed_opens),
    ("memory_growth", growth),
    ("memory_lost", lost),
    ("short_lived", short_lived),
];

/// A finding on samples needs so many, and one on running time so much of the run.
const FEWEST_SAMPLES: f64 = 30.0;
const LEAST_OF_RUN: f64 = 0.05;
/// A cause is found in a phase of this length, if that is also `LEAST_OF_RUN`.
const SHORTEST_PHASE: f64 = 0.5;

/// What is at stake in a finding on memory or on a stack is no time, and `TRIGGER`'s frame is not ranked.
fn is_on_time(finding: &crate::report::Row) -> bool {
    !finding.text("kind").starts_with("memory_")
        && !["stack", "trigger"].contains(&finding.text("kind"))
}

pub fn check(expected: &Expected, verdict: &mut Verdict) {
    let (report, selection) = (expected.report, &expected.report.selection);
    let is_narrowed = [&selection.focus, &selection.hide, &selection.state]
        .iter()
        .any(|it| it.is_some());
    if report.counts_events() {
        let count = report.findings().filter(is_on_time).count();
        return verdict.require("findings.events", count == 0, || "there are findings");
    }
    if is_narrowed || report.run().text("source") == "stack" || expected.filters_by_library() {
        return;
    }
    let whole = expected.window.outer();
    for (kind, cause) in RULES.into_iter().chain(WHOLE_RUN_RULES) {
        let mut found = report
            .findings()
            .filter(|it| it.text("kind") == kind)
            .peekable();
        let is_found = found.peek().is_some();
        for finding in found {
            let phase = finding.known("from").zip(finding.known("until"));
            let span = phase.map_or(whole, |(from, until)| {
                expected.trial.clock.window(from, until).outer()
            });
            let strength = cause(expected, span).most;
            let text = || {
                format!(
                    "its cause is at {strength:.2} of the threshold: {}",
                    finding.text("text")
                )
            };
            verdict.require(&format!("findings.{kind}.false"), strength >= 0.5, text);
        }
        let start_up = start_up(expected).filter(|_| RULES.iter().any(|it| it.0 == kind));
        let least = |span: Span| cause(expected, span).least;
        let in_whole = least(whole).min(least(expected.window.inner()));
        let strength = in_whole.max(start_up.map_or(0.0, least));
        if strength >= 2.0 {
            let text = || {
                format!("there is no finding, and its cause is at {strength:.2} of the threshold")
            };
            verdict.require(&format!("findings.{kind}.due"), is_found, text);
        }
    }
    let on_time = report.findings().filter(is_on_time);
    let stakes = Vec::from_iter(on_time.clone().filter_map(|it| it.known("seconds")));
    let is_ranked = stakes.len() == on_time.count() && stakes.is_sorted_by(|a, b| a >= b);
    verdict.require("findings.order", is_ranked, || {
        format!("the times at stake are {stakes:?}")
    });
}

/// The phase that a theme has planted, if it is long enough to be judged apart.
fn start_up(expected: &Expected) -> Option<Span> {
    let (trial, whole) = (expected.trial, expected.window.inner());
    let calls = trial.truth.invocations(|name| name.starts_with(START_UP));
    let span = calls.first()?.span;
    let is_long = span.length() >= 2.0 * SHORTEST_PHASE.max(LEAST_OF_RUN * whole.length());
    (is_long && whole.covers(span)).then_some(span)
}

/// The time that two spans share, less any pause.
fn sampled(expected: &Expected, one: Span, other: Span) -> f64 {
    let both = Span::new(one.start.max(other.start), one.end.min(other.end));
    expected.overlap(both).most
}

/// The most running time that one value of `key` has, in `threshold`s of what the filters keep.
pub(super) fn running<'a, K: Eq + std::hash::Hash>(
    expected: &Expected<'a>,
    span: Span,
    threshold: f64,
    key: impl Fn(&'a Slice, &'a [String]) -> Option<K>,
) -> Bounds {
    let truth = &expected.trial.truth;
    let is_kept = Vec::from_iter((0..truth.tasks.len()).map(|it| expected.keeps_all_of(it)));
    let (mut times, mut kept) = (HashMap::<K, f64>::new(), 0.0);
    for slice in truth.slices_in(span).iter().filter(|it| is_kept[it.task]) {
        let time = sampled(expected, span, slice.span);
        kept += time;
        if let Some(key) = key(slice, &truth.stacks[slice.stack]) {
            *times.entry(key).or_default() += time;
        }
    }
    let time = times.into_values().fold(0.0, f64::max);
    let share = time / kept.max(f64::MIN_POSITIVE) / threshold;
    let enough = (time / expected.step() / FEWEST_SAMPLES).min(time / span.length() / LEAST_OF_RUN);
    Bounds::new(share.min(enough), share)
}

/// A cause for which no finding is due unless `is_sure`.
fn unless(cause: Bounds, is_sure: bool) -> Bounds {
    cause * Bounds::one(true, is_sure)
}

/// Whether the profiler has seen nearly all running functions. What it has not, it cannot judge.
pub(super) fn sees_all(expected: &Expected) -> bool {
    let hides_forbid = expected.report.run().text("source") == "timer";
    let hidden = expected
        .trial
        .whole
        .rows("functions")
        .filter(|row| row.text("module") == "?");
    let hidden = hidden.filter(|row| hides_forbid || row.text("function") != "?forbid");
    hidden.map(|row| row.number("total")).sum::<f64>()
        < 0.05 * expected.report.run().number("total")
}

fn unoptimised(expected: &Expected, span: Span) -> Bounds {
    let stage = &expected.trial.stage;
    let cause = running(expected, span, 0.2, |_, stack| {
        let module = module_of(stack.last()?);
        stage
            .module(module)
            .filter(|it| it.build.level == "0")
            .map(|_| module)
    });
    // A loop in assembler looks the same at every level.
    let has_assembler = stage.scenario.has(|it| it.is_same_at_every_level());
    unless(cause, !has_assembler && sees_all(expected))
}

fn c_library(expected: &Expected, span: Span) -> Bounds {
    let cause = running(expected, span, 0.2, |_, stack| {
        (function_of(stack.last()?) == "memcpy").then_some(())
    });
    unless(
        cause,
        expected.trial.stage.scenario.build.symbols != Symbols::Stripped && sees_all(expected),
    )
}

fn busy_wait(expected: &Expected, span: Span) -> Bounds {
    let cause = running(expected, span, 0.25, |_, stack| {
        stack.last()?.contains("`ReadEClock").then_some(())
    });
    let truth = &expected.trial.truth;
    let idle = truth
        .slices_in(span)
        .iter()
        .filter(|it| truth.tasks[it.task].name == IDLE);
    let idle: f64 = idle.map(|it| span.overlap(it.span)).sum();
    unless(cause, idle < 0.01 * span.length() && sees_all(expected))
}

fn classic_float(expected: &Expected, span: Span) -> Bounds {
    let is_emulated = expected.trial.stage.scenario.run.machine == "a1222";
    running(expected, span, 0.1, |_, stack| {
        (is_emulated && function_of(stack.last()?).starts_with(FLOAT_LOOP)).then_some(())
    })
}

fn forbid(expected: &Expected, span: Span) -> Bounds {
    let cause = running(expected, span, 0.1, |slice, _| {
        slice.forbid_ends_in.map(|_| expected.task_name(slice.task))
    });
    // The profiler may take a `Disable()` for a `Forbid()`: either keeps other tasks from running.
    let either = running(expected, span, 0.1, |slice, _| {
        slice
            .forbid_ends_in
            .or(slice.disable_ends_in)
            .map(|_| expected.task_name(slice.task))
    });
    unless(
        Bounds::new(cause.least, either.most),
        either.most < 1.05 * cause.most,
    )
}

/// The largest share of one chosen task's time that `counts` holds for, in `threshold`s. A finding
/// is due only if the program has one task, which then is its busiest.
fn off_cpu(
    expected: &Expected,
    span: Span,
    threshold: f64,
    counts: impl Fn(&Spell) -> Bounds,
) -> Bounds {
    let (trial, mut tasks) = (expected.trial, HashMap::<&str, (Bounds, f64)>::new());
    if expected.report.run().0["waits"] != true {
        return Bounds::default();
    }
    let spells = trial.truth.spells.iter().filter(|it| span.touches(it.span));
    for spell in spells.filter(|it| trial.is_chosen(it.task) && expected.keeps_all_of(it.task)) {
        let (counted, all) = tasks.entry(expected.task_name(spell.task)).or_default();
        let time = sampled(expected, span, spell.span);
        *counted += counts(spell) * time;
        *all += time;
    }
    let strength =
        |&(counted, all): &(Bounds, f64)| counted * (1.0 / all.max(f64::MIN_POSITIVE) / threshold);
    let most = tasks
        .values()
        .map(|it| strength(it).most)
        .fold(0.0, f64::max);
    let threads = tasks
        .keys()
        .filter(|it| trial.stage.module(it).is_some() || it.starts_with("worker"));
    let names_program =
        trial.stage.scenario.run.start == Start::Run || expected.report.selection.binary.is_some();
    let only = tasks
        .get(PROGRAM)
        .filter(|_| threads.count() == 1 && names_program);
    let least = only.map_or(0.0, |it| {
        strength(it)
            .least
            .min(it.0.least / expected.step() / FEWEST_SAMPLES)
    });
    Bounds::new(least, most)
}

/// For each stack on which a wait has ended in the run: whether its task then always stayed awake for four
/// snapshots. Otherwise no profiler can tell one long sleep from many short ones.
fn seen_to_end(expected: &Expected) -> HashMap<usize, bool> {
    let (trial, mut last, mut stacks) = (expected.trial, HashMap::new(), HashMap::new());
    let (awake, sampled) = (4.0 * expected.step().max(1e-3), trial.clock.sampled);
    let mut note = |before: &Spell, next: f64| {
        if before.span.end > sampled.start && before.span.end + awake < sampled.end {
            *stacks.entry(before.stack).or_insert(true) &= next - before.span.end >= awake;
        }
    };
    let spells = trial.truth.spells.iter();
    for wait in spells.filter(|it| matches!(it.state, State::Waiting | State::Stopped)) {
        if let Some(before) = last.insert(wait.task, wait) {
            note(before, wait.span.start);
        }
    }
    (last.values()).for_each(|it| note(it, trial.truth.tasks[it.task].life.end));
    stacks
}

fn mostly_waits(expected: &Expected, span: Span) -> Bounds {
    const PACING: f64 = 0.2;
    let (stacks, seen_to_end) = (&expected.trial.truth.stacks, seen_to_end(expected));
    let cause = off_cpu(expected, span, 0.6, |spell| {
        let is_in = |name| {
            stacks[spell.stack]
                .iter()
                .any(|it| function_of(it).starts_with(name))
        };
        let length = if is_in("Delay") {
            spell.span.length()
        } else {
            f64::INFINITY
        };
        let waits = matches!(spell.state, State::Waiting | State::Stopped) && !is_in("WaitTOF");
        Bounds::one(
            waits && length >= PACING / 2.0,
            spell.state == State::Waiting
                && length.min(span.overlap(spell.span)) >= 2.0 * PACING
                && (!is_in("Delay") || seen_to_end.get(&spell.stack) == Some(&true)),
        )
    });
    // Twice 60% cannot be, so nine tenths stand for it.
    Bounds::new(cause.least * 2.0 * 0.6 / 0.9, cause.most.max(cause.least))
}

fn kept_from_cpu(expected: &Expected, span: Span) -> Bounds {
    let cause = off_cpu(expected, span, 0.25, |spell| {
        Bounds::one(spell.state == State::Ready, true)
    });
    let own = expected.report.run().number("own_cost") / 0.25;
    Bounds::new(cause.least - own, cause.most)
}
