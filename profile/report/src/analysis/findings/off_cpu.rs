//! The findings of a run with `WAITS`: why the program does not run.

use alloc::vec::Vec;

use hieronymus_catalogs::Msg;
use hieronymus_recording::TaskRole;

use super::{Cell, FEWEST_SAMPLES, Finding, reaches};
use crate::analysis::query::Query;
use crate::analysis::table::{Name, Row};
use crate::model::state::{State, Weights};
use crate::text::number::percent;

/// The percentages of a task's own time from which each rule applies.
const WAITING: u64 = 60;
const READY: u64 = 25;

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

    fn is_much(&self, weight: u64, percent: u64) -> bool {
        weight >= FEWEST_SAMPLES && reaches(weight, percent, self.weights.sum())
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
    let waiting = subject.weights.waiting;
    // A task that waits while the program's other threads work is not what holds it up.
    if !subject.is_much(waiting.saturating_sub(subject.others_ran), WAITING) {
        return None;
    }
    let table = query.table("waits").pop()?;
    let its_own = (table.rows.iter()).filter(|row| *row.key.part(2) == subject.task);
    let waits = its_own.map(|row| Cell::new(&table, row, "waiting"));
    let longest = waits.max_by_key(|wait| wait.number())?;
    let fact = query.text(
        Msg::FindingMostlyWaits,
        &[
            &query.short_task(&subject.task),
            &percent(waiting, subject.weights.sum()),
            &query.seconds(longest.number()),
            &query.seconds(waiting),
            &query.chain(longest.row.key.part(0).functions()),
        ],
    );
    let mut finding = longest.finding("mostly_waits", fact, query.advice(Msg::AdviceMostlyWaits));
    (finding.stake, finding.advises_option) = (waiting, true);
    finding.evidence.state = State::Waiting;
    Some(finding)
}

fn kept_from_cpu(query: &Query, subject: &Subject) -> Option<Finding> {
    let ready = subject.weights.ready;
    if !subject.is_much(ready, READY) {
        return None;
    }
    let table = query.table("rivals").pop()?;
    let is_stranger = |row: &&Row| {
        let (task, rival) = (row.key.part(0), row.key.part(1));
        let role = rival.task().map(|id| query.resolved.profile.task(id).role);
        *task == subject.task && role == Some(TaskRole::Ordinary) && !subject.family.contains(rival)
    };
    let strangers = table.rows.iter().filter(is_stranger);
    let strangers = Vec::from_iter(strangers.map(|row| Cell::new(&table, row, "ready")));
    let worst = *strangers.first()?;
    if !subject.is_much(strangers.iter().map(|it| it.number()).sum(), READY) {
        return None;
    }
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
    let mut finding = worst.finding("kept_from_cpu", fact, query.advice(Msg::AdviceKeptFromCpu));
    (finding.stake, finding.evidence.state) = (ready, State::Ready);
    Some(finding)
}
