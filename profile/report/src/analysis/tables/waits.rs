//! `WAITS`: the calls in which tasks waited, and who had the CPU while they were ready.

use alloc::string::String;
use alloc::vec::Vec;

use hieronymus_catalogs::Msg;
use hieronymus_recording::TaskId;

use super::definition::{Definition, View};
use super::tasks::has_off_cpu_tables;
use crate::analysis::calls::{Call, CallKey};
use crate::analysis::column::{Cells, Column, Compared};
use crate::analysis::namer::Namer;
use crate::analysis::notes::disturbance::longer_ready;
use crate::analysis::query::Query;
use crate::analysis::table::{DetailsInText, Key, Name, Row, Table, Value};
use crate::model::resolved::Resolved;
use crate::model::resolved::function::FunctionId;
use crate::model::state::{State, States};
use crate::model::tally::Tally;

pub const WAITS: Definition = Definition {
    ids: &["waits", "task_waits"],
    views: &[View::Overview, View::Diff],
    build: waits,
};

pub const RIVALS: Definition = Definition {
    ids: &["rivals"],
    views: &[View::Overview],
    build: rivals,
};

/// The running time in the calls that programs make of the runtime and the system.
pub const RUNNING_CALLS: Definition = Definition {
    ids: &["running_calls", "task_running_calls"],
    views: &[],
    build: running_calls,
};

/// Calls that wait for the display, for a time, and for a lock.
pub const DISPLAY: &str = "WaitTOF WaitBOVP ChangeScreenBuffer SwitchDisplay MGLSwitchDisplay \
    aglSwapBuffers SwapBuffers";
pub const SLEEPS: &str = "Delay MicroDelay sleep usleep nanosleep SDL_Delay pthread_cond_timedwait";
const LOCKS: &str = "ObtainSemaphore ObtainSemaphoreShared MutexObtain pthread_mutex_lock";

/// Less would be printed as 0.00 seconds.
const LEAST_MICROS: u64 = 5000;

/// The key of the row of `task_waits` that a sample with this path counts for.
pub fn key(resolved: &Resolved, task: TaskId, path: &[FunctionId]) -> Key {
    call_key(&resolved.call_key(task, path)).and(resolved.task_key(task))
}

fn call_key(key: &CallKey) -> Key {
    let end = Name::Chain(key.end.iter().rev().copied().collect());
    [end, key.owner.map_or(Name::None, Name::Task)].into()
}

/// The function that the program's own has called, in a row of `waits` or `running_calls`.
pub fn called(row: &Row) -> Option<FunctionId> {
    let has_program = *row.key.part(1) == Name::None;
    let called = row.key.part(0).functions().iter().rev().nth(1);
    called.copied().filter(|_| has_program)
}

fn is_visible(query: &Query, weight: u64) -> bool {
    query.top == 0 || query.resolved.profile.micros(weight) >= LEAST_MICROS
}

fn waits(query: &Query) -> Vec<Table> {
    if !query.resolved.has_off_cpu_samples() || !has_off_cpu_tables(query) {
        return Vec::new();
    }
    let [_, _, column] = query.state_columns();
    let column = column.compared(Compared::Sum);
    let table = call_table(query, WAITS.ids, column, State::Waiting, query.waits());
    Vec::from([table])
}

fn running_calls(query: &Query) -> Vec<Table> {
    let ([column, ..], calls) = (query.state_columns(), query.running_calls());
    // The finding on busy waiting quotes a share.
    let column = Column {
        whole: query.resolved.running(),
        ..column.cells(Cells::ShareAndAmount)
    };
    let table = call_table(query, RUNNING_CALLS.ids, column, State::Running, calls);
    Vec::from([table])
}

/// Puts the waits for locks before the sleeps, which are mostly those between frames and hold nothing up.
fn raise_lock_waits(query: &Query, calls: &mut [&Call]) {
    let is_in = |call: &Call, names| call.key.end.iter().any(|&id| query.is_among(id, names));
    let is_sleep = |it: &&Call| is_in(it, DISPLAY) || is_in(it, SLEEPS);
    let first = calls.iter().position(is_sleep).unwrap_or(calls.len());
    let has_run = |it: &Call| {
        it.tasks
            .iter()
            .any(|it| query.resolved.weights(it.0).running != 0)
    };
    let has_locks = query.resolved.profile.has_locks();
    sort::descending(&mut calls[first..], |it| {
        is_in(it, LOCKS) && (has_locks || has_run(it))
    });
}

/// A row for each call, and under it a detail for each task that made it.
fn call_table(
    query: &Query,
    ids: &'static [&'static str],
    time: Column,
    state: State,
    calls: &[Call],
) -> Table {
    let columns = [
        time,
        Column::names("callers", Msg::ColumnCalledBy),
        Column::count("branches", Msg::ColumnBranches).hidden(),
        Column::names("task", Msg::ColumnTask),
        Column::count("tasks", Msg::ColumnTasks).hidden(),
    ];
    let mut table = (query.new_table(ids[0], &["call", "owner", "task"], columns))
        .with_details(ids[1], DetailsInText::None)
        .with_label(Msg::ColumnTask, tasks_label)
        .with_label(Msg::ColumnWaitsIn, chain_label);
    let mut visible = Vec::from_iter(calls.iter().filter(|it| is_visible(query, it.weight)));
    if state == State::Waiting {
        raise_lock_waits(query, &mut visible);
    }
    let shown = query.top(&visible);
    for call in query.resolved.cancel.steps(shown.iter()) {
        let time = |weight| match state {
            State::Waiting => query.waiting_time(weight, call.stretches),
            _ => query.time(States::Only(state), weight),
        };
        let mut tasks = Tally::default();
        for (task, weight) in call.tasks.iter() {
            tasks.add(query.resolved.task_key(task), weight);
        }
        let tasks = tasks.ranked();
        let callers = Value::Name(Name::Chain(call.path.iter().rev().copied().collect()));
        let branches = Value::Exact(call.callers.len() as u64);
        let only_task = match &tasks[..] {
            [(task, _)] => task.clone(),
            _ => Name::None,
        };
        let values = [
            time(call.weight),
            callers.clone(),
            branches.clone(),
            Value::Name(only_task),
            Value::Exact(tasks.len() as u64),
        ];
        let row = Row::new(call_key(&call.key), values);
        let details = Vec::from_iter(tasks.into_iter().map(|(task, weight)| {
            let (time, blank) = (time(weight), Value::Blank);
            row.detail(
                task,
                [
                    time,
                    callers.clone(),
                    branches.clone(),
                    blank.clone(),
                    blank,
                ],
            )
        }));
        table.rows.push(row);
        table.rows.extend(details);
    }
    if !shown.is_empty() {
        query.leave_out(&mut table, calls.len() - shown.len());
    }
    table
}

/// The task that made a call, or how many did.
pub fn tasks_label(namer: &Namer, table: &Table, row: &Row) -> String {
    match table.value(row, "tasks").number() {
        Some(1) => namer.name(table.value(row, "task").name()),
        Some(count) => namer.query.text(Msg::RowTasks, &[&count]),
        None => namer.name(row.key.part(2)),
    }
}

fn chain_label(namer: &Namer, table: &Table, row: &Row) -> String {
    let callers = table.value(row, "callers").name().functions();
    // The chain reaches the program's own function in any case.
    let least = match row.key.part(1) {
        Name::None => row.key.part(0).functions().len(),
        _ => 1,
    };
    let branches = table.value(row, "branches").number().filter(|&it| it != 0);
    let end = branches.map(|count| namer.query.text(Msg::RowCallersPart, &[&count]));
    namer.functions.chain(callers, least, end, namer.room)
}

fn rivals(query: &Query) -> Vec<Table> {
    let resolved = query.resolved;
    // Who had the CPU is known for a task as a whole, and not for some of its stacks.
    let is_known = resolved.keeps_state(State::Ready) && query.options.focus.is_none();
    if !resolved.has_off_cpu_samples() || !is_known {
        return Vec::new();
    }
    let (contests, mut sums) = (resolved.rivals(), Tally::default());
    for &(contest, weight) in &contests {
        let key = [contest.ready, contest.running].map(|task| resolved.task_key(task));
        sums.add(Key::from(key), weight);
    }
    let mut sums = sums.ranked();
    sums.retain(|&(_, weight)| is_visible(query, weight));

    let [_, ready, _] = query.state_columns();
    let mut table = (query.new_table("rivals", &["task", "rival"], [ready]))
        .with_label(Msg::ColumnTask, |namer, _, row| namer.name(row.key.part(0)))
        .with_label(Msg::ColumnHadCpu, |namer, _, row| {
            namer.query.task(row.key.part(1))
        });
    let shown = query.top(&sums);
    for (key, weight) in shown {
        let ready = query.time(States::Only(State::Ready), *weight);
        table.rows.push(Row::new(key.clone(), [ready]));
    }
    query.leave_out(&mut table, sums.len() - shown.len());
    let mut pairs =
        (shown.iter()).filter_map(|(key, _)| key.part(0).task().zip(key.part(1).task()));
    let equals = pairs.find(|(ready, running)| resolved.busy_equals(*ready).contains(running));
    (table.notes).extend(equals.and_then(|(ready, _)| longer_ready(query, ready)));
    Vec::from([table])
}
