//! The table `locks`, whose times are exact but for those of the calls themselves.

use super::counts::has_callers;
use super::figures::sum;
use crate::bounds::Bounds;
use crate::expected::Expected;
use crate::report::Row;
use crate::truth::{LockWait, Span};
use crate::verdict::{ROUNDING, Verdict};
use std::collections::BTreeMap;

/// By the manual: a wait of this length for a task of lower priority, and this share of a task's time for one lock.
const INVERSION: f64 = 0.01;
const SHARE: f64 = 0.1;
const LEAST: f64 = 0.03;

/// A part of a wait in which one task held the lock.
struct Hold<'a> {
    wait: &'a LockWait,
    holder: Option<usize>,
    time: Bounds,
    ends: f64,
}

fn holds<'a>(expected: &Expected<'a>) -> Vec<Hold<'a>> {
    let (trial, mut all) = (expected.trial, Vec::new());
    // The model's `OpenLibrary` takes a lock without any call.
    let is_by_call = |it: &LockWait| {
        trial.truth.stacks[it.stack]
            .last()
            .is_some_and(|it| it.contains("Obtain"))
    };
    let followed = trial.clock.window(0.0, f64::INFINITY);
    for wait in trial
        .truth
        .lock_waits
        .iter()
        .filter(|it| trial.is_chosen(it.task) && is_by_call(it))
    {
        let (mut begins, is_seen) = (wait.begins, followed.count(wait.begins));
        for &(holder, ends) in &wait.holds {
            let least = expected.overlap(Span::new(begins.end, ends.start)).least;
            let most = expected.overlap(Span::new(begins.start, ends.end)).most;
            let time = (Bounds::new(least, most) * is_seen).widened(ROUNDING);
            all.push(Hold {
                wait,
                holder,
                time,
                ends: ends.start,
            });
            begins = ends;
        }
    }
    all.retain(|it| {
        expected.keeps(
            it.wait.task,
            &trial.names.path(&trial.truth.stacks[it.wait.stack]),
        )
    });
    all
}

pub fn check(expected: &Expected, verdict: &mut Verdict) {
    let (trial, report) = (expected.trial, expected.report);
    if trial.stage.scenario.run.option("locks").is_none() || !report.has_table("lock_waits") {
        return verdict.require(
            "invented.locks",
            report.rows("locks").count() == 0,
            || "there are waits for locks",
        );
    }
    let (holds, name) = (holds(expected), |task: usize| expected.task_name(task));
    let is_cut = |it: Row| {
        it.list("callers")
            .iter()
            .any(|it| trial.names.may_be_unknown(it))
    };
    let may_lack = (report.selection.focus.is_some() || expected.filters_by_library())
        && trial.whole.rows("locks").any(is_cut);
    let is_of = |row: Row, hold: &Hold| {
        let holder = hold.holder.map_or("", name);
        row.text("task") == name(hold.wait.task) && row.text("holder") == holder
    };
    let mut pairs = BTreeMap::<_, Vec<&Hold>>::new();
    for hold in &holds {
        pairs
            .entry((name(hold.wait.task), hold.holder.map(name)))
            .or_default()
            .push(hold);
    }
    for (pair, holds) in &pairs {
        let rows = || report.rows("locks").filter(|&it| is_of(it, holds[0]));
        // Who holds a lock when the run or a stretch of it ends may not be known.
        let is_unknown = |it: &Row| it.text("task") == pair.0 && it.0["holder"].is_null();
        let unknown = sum(report.rows("locks").filter(is_unknown), "seconds");
        let mut time: Bounds = holds.iter().map(|it| it.time).sum();
        time.least = if may_lack { 0.0 } else { time.least - unknown };
        verdict.exact(
            "locks.seconds",
            format_args!("{pair:?}"),
            sum(rows(), "seconds"),
            time,
        );
        let longest =
            |end: fn(&Bounds) -> f64| holds.iter().map(|it| end(&it.time)).fold(0.0, f64::max);
        let is_whole = trial.pauses.is_empty() && !may_lack;
        let truth = Bounds::new(
            if is_whole {
                longest(|it| it.least) - unknown
            } else {
                0.0
            },
            longest(|it| it.most),
        );
        let stated = rows().map(|it| it.number("longest")).fold(0.0, f64::max);
        verdict.exact("locks.longest", format_args!("{pair:?}"), stated, truth);
    }
    for row in report.rows("locks") {
        let is_known = !row.0["holder"].is_null();
        let is_it =
            |it: &&Hold| row.text("task") == name(it.wait.task) && (!is_known || is_of(row, it));
        let own = Vec::from_iter(
            holds
                .iter()
                .filter(is_it)
                .filter(|it| has_callers(expected, row, it.wait.stack)),
        );
        let most: f64 = own.iter().map(|it| it.time.most).sum();
        verdict.require("invented.lock_wait", row.number("seconds") <= most, || {
            format!("{} is at most {most}", row.0)
        });
        // The stack source knows no innermost function.
        let callers = row.list("holder_callers");
        let was_there = |part: &crate::expected::Part| {
            expected.task_name(part.task) == row.text("holder")
                && super::waits::holds(&trial.names, &part.path, &callers)
        };
        let is_judged =
            report.selection == crate::report::Selection::default() && !callers.is_empty();
        verdict.require(
            "invented.holder_callers",
            !is_judged || expected.parts.iter().any(was_there),
            || format!("{} never was", row.0),
        );
    }
    let selection = &report.selection;
    if [&selection.focus, &selection.hide, &selection.state]
        .iter()
        .all(|it| it.is_none())
        && !may_lack
        && report.run().text("source") != "stack"
    {
        findings(expected, &holds, verdict);
    }
}

fn findings(expected: &Expected, holds: &[Hold], verdict: &mut Verdict) {
    let truth = &expected.trial.truth;
    let priority = |task: usize, time: f64| {
        let mut changes = truth.priorities.iter();
        changes
            .rfind(|it| it.task == task && it.time <= time)
            .map_or(0, |it| it.value)
    };
    let (mut inversion, mut locks) = (Bounds::default(), BTreeMap::<_, Bounds>::new());
    for hold in holds {
        if hold
            .holder
            .is_some_and(|it| priority(it, hold.ends) < priority(hold.wait.task, hold.ends))
        {
            // Only a release tells the holder's priority.
            let is_told = hold.ends < expected.trial.clock.sampled.end - 0.001
                && expected.trial.pauses.is_empty();
            inversion = Bounds::new(
                inversion.least.max(hold.time.least * f64::from(is_told)),
                inversion.most.max(hold.time.most),
            );
        }
        *locks.entry((hold.wait.task, hold.wait.lock)).or_default() += hold.time;
    }
    let strength = |(&(task, _), time): (&(usize, u32), &Bounds)| {
        let task = &truth.tasks[task];
        let life = expected.overlap(Span::new(task.life.start, task.stops_at()));
        let of = |time: f64, life: f64| (time / LEAST).min(time / life / SHARE);
        Bounds::new(of(time.least, life.most), of(time.most, life.least))
    };
    let strongest = |a: Bounds, b: Bounds| Bounds::new(a.least.max(b.least), a.most.max(b.most));
    let contention = locks
        .iter()
        .map(strength)
        .fold(Bounds::default(), strongest);
    for (kind, cause) in [
        ("priority_inversion", inversion * (1.0 / INVERSION)),
        ("lock_contention", contention),
    ] {
        let is_found = expected.report.findings().any(|it| it.text("kind") == kind);
        let text = || format!("its cause is at {cause} of the threshold");
        match is_found {
            true => verdict.require(&format!("findings.{kind}.false"), cause.most >= 0.5, text),
            false => verdict.require(&format!("findings.{kind}.due"), cause.least < 2.0, text),
        }
    }
}
