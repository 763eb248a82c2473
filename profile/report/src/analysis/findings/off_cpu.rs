//! The findings of a run with `WAITS`: why the program does not run.

use alloc::vec::Vec;

use hieronymus_catalogs::Msg;
use hieronymus_recording::{Micros, StackId, TaskId, TaskRole};

use super::finding::{Cause, Finding, Share};
use super::rule::{Cell, FEWEST_SAMPLES, reaches};
use crate::analysis::query::Query;
use crate::analysis::table::{Name, Row};
use crate::analysis::tables::waits::{self, DISPLAY, SLEEPS};
use crate::model::resolved::function::FunctionId;
use crate::model::resolved::paths::Inlining;
use crate::model::state::{State, Weights};
use crate::model::tally::Tally;
use crate::text::number::percent;

/// Calls that wait for anything, a timer or the user included.
const EVENTS: &str = "Wait WaitPort WaitIO DoIO";
/// These and sleeps pace a program's frames if they take less than this on average.
const LONGEST_FRAME: Micros = 200_000;

/// Whether a wait holds its program up. The sleep between two frames does not. In a phase, neither
/// does a wait for any event, since every program has times at which it awaits the user.
pub fn holds_up(
    query: &Query,
    is_phase: bool,
    task: TaskId,
    stack: StackId,
    path: &[FunctionId],
) -> bool {
    let (resolved, profile) = (query.resolved, query.resolved.profile);
    let own = resolved.functions.own_position(path);
    let inner = &path[own.map_or(0, |at| at + 1)..];
    let calls = |names| inner.first().is_some_and(|&id| query.is_among(id, names));
    if inner.iter().any(|&id| query.is_among(id, DISPLAY)) || is_phase && calls(EVENTS) {
        return false;
    }
    // A call into a module that the system gives no name may be any of these.
    let functions = &resolved.functions;
    let is_nameless = |&id: &FunctionId| functions.module_name(functions[id].module) == "?";
    let may_sleep = calls(SLEEPS) || inner.first().is_some_and(is_nameless);
    if !may_sleep && !calls(EVENTS) {
        return true;
    }
    let stretches = profile.waits.stretches(stack);
    let is_long = profile.micros(stretches.weight) >= stretches.count * LONGEST_FRAME;
    // Samples seldom find a very light game awake, so its waits seem longer than they are. A wait for
    // an event that never ends is a hang, and counts.
    is_long
        && !resolved.is_always_drawing(task, LONGEST_FRAME)
        && (!may_sleep || (profile.waits).are_unbroken(stack, profile.snapshot_weight()))
}

/// The program's busiest task.
struct Subject {
    task: Name,
    weights: Weights,
    /// All of the program's tasks, and how long the others among them ran.
    family: Vec<Name>,
    others_ran: u64,
}

impl Subject {
    fn find(query: &Query) -> Option<Self> {
        let (resolved, states) = (query.resolved, query.table("states").pop()?);
        let tasks = resolved.subject();
        let family = Vec::from_iter(tasks.iter().map(|times| resolved.task_key(times.task)));
        let task = family.first()?.clone();
        let running = Cell::new(&states, states.row(&[task.clone()].into())?, "running");
        let all_ran: u64 = tasks.iter().map(|times| times.running).sum();
        Some(Self {
            task,
            weights: Weights {
                running: running.number(),
                ready: running.beside("ready"),
                waiting: running.beside("waiting"),
            },
            family,
            others_ran: all_ran.saturating_sub(running.number()),
        })
    }

    /// The share of its time that a weight is, if that reaches its rule's threshold.
    fn large(&self, cause: Cause, part: u64) -> Option<Share> {
        let whole = self.weights.sum();
        let is_large = part >= FEWEST_SAMPLES && reaches(part, cause.percent(), whole);
        is_large.then_some(Share { cause, part, whole })
    }
}

pub fn find(query: &Query) -> Vec<Finding> {
    let Some(subject) = Subject::find(query) else {
        return Vec::new();
    };
    let findings = [
        mostly_waits(query, &subject),
        kept_from_cpu(query, &subject),
    ];
    findings.into_iter().flatten().collect()
}

fn mostly_waits(query: &Query, subject: &Subject) -> Option<Finding> {
    // A task that waits while the program's other threads work is not what holds it up.
    let large =
        |waiting: u64| subject.large(Cause::Waiting, waiting.saturating_sub(subject.others_ran));
    large(subject.weights.waiting)?;
    let (resolved, mut by_call) = (query.resolved, Tally::default());
    resolved.walk(Inlining::Shown, &mut |samples, path, _| {
        if samples.state == State::Waiting
            && resolved.task_key(samples.task) == subject.task
            && holds_up(
                query,
                resolved.is_phase(),
                samples.task,
                samples.stack,
                path,
            )
        {
            by_call.add(waits::key(resolved, samples.task, path), samples.weight);
        }
    });
    let waiting = by_call.iter().map(|(_, weight)| weight).sum();
    let share = Share {
        part: waiting,
        ..large(waiting)?
    };
    let table = query.table("waits").pop()?;
    let longest = Cell::new(&table, table.row(&by_call.ranked().first()?.0)?, "waiting");
    // Some of that call's time may be between frames.
    let in_all = waiting.max(longest.number());
    let fact = query.text(
        Msg::FindingMostlyWaits,
        &[
            &query.short_task(&subject.task),
            &percent(waiting, subject.weights.sum()),
            &query.seconds(longest.number()),
            &query.seconds(in_all),
            &query.chain(longest.row.key.part(0).functions()),
        ],
    );
    let mut finding = longest.sampled(query, share, fact, query.advice(Msg::AdviceMostlyWaits));
    (finding.evidence.state, finding.advises_option) = (State::Waiting, true);
    Some(finding)
}

fn kept_from_cpu(query: &Query, subject: &Subject) -> Option<Finding> {
    let ready = subject.weights.ready;
    let share = subject.large(Cause::Ready, ready)?;
    let table = query.table("rivals").pop()?;
    let is_stranger = |row: &&Row| {
        let (task, rival) = (row.key.part(0), row.key.part(1));
        let role = rival.task().map(|id| query.resolved.profile.task(id).role);
        *task == subject.task && role == Some(TaskRole::Ordinary) && !subject.family.contains(rival)
    };
    let strangers = table.rows.iter().filter(is_stranger);
    let strangers = Vec::from_iter(strangers.map(|row| Cell::new(&table, row, "ready")));
    let worst = *strangers.first()?;
    subject.large(Cause::Ready, strangers.iter().map(|it| it.number()).sum())?;
    let fact = query.text(
        Msg::FindingKeptFromCpu,
        &[
            &query.short_task(&subject.task),
            &percent(ready, subject.weights.sum()),
            &query.seconds(worst.number()),
            &query.seconds(ready),
            &query.task(worst.row.key.part(1)),
        ],
    );
    let mut finding = worst.sampled(query, share, fact, query.advice(Msg::AdviceKeptFromCpu));
    finding.evidence.state = State::Ready;
    Some(finding)
}
