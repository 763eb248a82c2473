//! The recipes of the tables that are summed from samples.

use std::collections::HashMap;

use hieronymus_recording::TaskId;
use hieronymus_report::{Inlining, Key, Row, State, States, keys};

use super::terms::{Origin, Recipe, Sum, Terms};
use crate::view::schema::{Formula, StateName};

/// The states, by the ids of their columns.
const STATES: [&str; 3] = ["running", "ready", "waiting"];

/// `tasks` and `states`.
pub fn tasks(mut terms: Terms) -> Recipe {
    let (resolved, table) = (terms.sources.query.resolved, terms.table);
    let is_idle = |row: &Row| {
        row.key
            .part(0)
            .task()
            .is_some_and(|it| resolved.is_idle(it))
    };
    let idle_row = table.rows.iter().position(is_idle);
    for (task, state, nodes) in terms.sources.tree.roots() {
        let row = match resolved.is_idle(task) {
            true => idle_row,
            false => terms.row(&[resolved.task_key(task)].into()),
        };
        if let Some(row) = row {
            terms.add_nodes(Sum::of(row, States::Only(state).keyword()), nodes);
        }
    }
    terms.described.follows_focus = true;
    let present = match table.id {
        "states" => &STATES[1..],
        _ => &STATES,
    };
    terms.finish(
        |terms, row| terms.total(row, present),
        |terms, row, column| {
            // Idle time only repeats the waiting, so it is no part of the elapsed time.
            let elapsed = if Some(row) == idle_row {
                &[][..]
            } else {
                &STATES
            };
            let by_state = [
                (StateName::Running, &["running"][..]),
                (StateName::Ready, &["ready"]),
                (StateName::Waiting, &["waiting"]),
                (StateName::Elapsed, elapsed),
            ];
            match column {
                "self" => Some(Formula::ByState(
                    by_state
                        .map(|(state, names)| (state, terms.total(row, names)))
                        .into(),
                )),
                _ => STATES
                    .contains(&column)
                    .then(|| terms.get(Sum::of(row, column))),
            }
        },
    )
}

pub fn waits(mut terms: Terms) -> Recipe {
    let sources = terms.sources;
    let leaves = sources.tree.distinct_leaves(&sources.timeline.samples);
    let waiting = leaves.filter(|(sample, _)| State::of(sample.flags) == State::Waiting);
    let leaves = HashMap::<_, _>::from_iter(waiting.map(|(it, leaf)| ((it.task, it.stack), leaf)));
    let resolved = sources.query.resolved;
    resolved.walk(Inlining::Shown, &mut |weight, path, _| {
        if weight.state == State::Waiting
            && let Some(&leaf) = leaves.get(&(weight.task, weight.stack))
            && let Some(rows) = terms.with_parent(&keys::wait(resolved, weight.task, path))
        {
            for row in rows {
                terms.add_nodes(Sum::of(row, "waiting"), leaf..leaf + 1);
            }
        }
    });
    (terms.described.follows_focus, terms.described.names_callers) = (true, true);
    let waiting = |terms: &Terms, row| terms.get(Sum::of(row, "waiting"));
    terms.finish(waiting, |terms, row, column| {
        (column == "waiting").then(|| waiting(terms, row))
    })
}

/// Each task's ready time is shared out as its rivalries are.
pub fn rivals(mut terms: Terms) -> Recipe {
    let resolved = terms.sources.query.resolved;
    let [ready, contested] =
        ["ready", "contested"].map(|name| move |task: TaskId| Sum::shared(name).numbered(task.0));
    for (task, state, nodes) in terms.sources.tree.roots() {
        if state == State::Ready {
            terms.add_nodes(ready(task), nodes);
        }
    }
    for rivalry in resolved.rivalries() {
        let origin = Origin {
            began: Some(rivalry.time - rivalry.micros),
            ..Origin::new(rivalry.time, rivalry.ready)
        };
        let key = Key::from([rivalry.ready, rivalry.running].map(|it| resolved.task_key(it)));
        terms.add(contested(rivalry.ready), origin, rivalry.micros);
        if let Some(row) = terms.row(&key) {
            terms.add(
                Sum::of(row, "lost").numbered(rivalry.ready.0),
                origin,
                rivalry.micros,
            );
        }
    }
    let lost = |terms: &Terms, row| {
        let lost = Sum::of(row, "lost");
        let of_task = |task: TaskId| {
            terms
                .get(ready(task))
                .scaled(terms.get(lost.numbered(task.0)), terms.get(contested(task)))
        };
        Formula::Add(terms.numbers(lost).map(TaskId).map(of_task).collect())
    };
    terms.finish(lost, |terms, row, column| {
        (column == "ready").then(|| lost(terms, row))
    })
}
