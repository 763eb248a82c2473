//! Each task's share, and its seconds in each state.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;

use hieronymus_catalogs::Msg;
use hieronymus_recording::TaskId;

use super::definition::{Definition, View};
use super::stack_use;
use crate::analysis::column::{Cells, Column, Compared};
use crate::analysis::namer::Namer;
use crate::analysis::query::Query;
use crate::analysis::table::{Name, Row, Table, Value};
use crate::model::profile::stack_peaks::StackPeak;
use crate::model::resolved::Resolved;
use crate::model::state::Weights;

pub const TASKS: Definition = Definition {
    ids: &["tasks"],
    views: &[View::Always],
    build: tasks,
};

pub const STATES: Definition = Definition {
    ids: &["states"],
    views: &[View::Overview, View::Diff],
    build: states,
};

impl Resolved<'_> {
    /// A task as the tables of tasks, states, rivals and waits and the tree have it: itself, or its
    /// group of short-lived namesakes.
    pub fn task_key(&self, task: TaskId) -> Name {
        self.group(task).map_or(Name::Task(task), Name::Group)
    }
}

/// One task, or a group.
struct Entry {
    name: Name,
    first: TaskId,
    weights: Weights,
    /// All its time, whatever the filters keep.
    whole: u64,
}

/// The most counted weight first. All idle tasks make one entry.
fn entries(resolved: &Resolved) -> Vec<Entry> {
    let (mut by_name, mut idle) = (BTreeMap::<Name, (Weights, u64)>::new(), None);
    for times in resolved.tasks() {
        let task = match resolved.is_idle(times.task) {
            true => *idle.get_or_insert(times.task),
            false => times.task,
        };
        let (weights, whole) = by_name.entry(resolved.task_key(task)).or_default();
        *weights += times.weights();
        *whole += resolved.unfiltered_weights(times.task).sum();
    }
    let entry = |(name, (weights, whole)): (Name, _)| {
        Some(Entry {
            first: name.task()?,
            name,
            weights,
            whole,
        })
    };
    let mut entries = Vec::from_iter(by_name.into_iter().filter_map(entry));
    sort::descending(&mut entries, |it| it.weights.of(resolved.counted()));
    entries
}

fn label(namer: &Namer, _: &Table, row: &Row) -> String {
    namer.query.task(row.key.part(0))
}

fn tasks(query: &Query) -> Vec<Table> {
    let resolved = query.resolved;
    if query.is_for_text && resolved.total() == 0 {
        return Vec::new();
    }
    let weight = |entry: &Entry| entry.weights.of(resolved.counted());
    let mut busy = entries(resolved);
    busy.retain(|entry| weight(entry) != 0 || !query.is_for_text);
    let idle = busy.iter().position(|it| resolved.is_idle(it.first));
    let idle = idle.map(|index| busy.remove(index));

    let share = query.counted_column("self", Msg::ColumnShare);
    let mut columns = Vec::from([share.cells(Cells::ShareAndAmount)]);
    columns.extend(query.state_columns().map(Column::hidden));
    columns.push(Column::count("processes", Msg::ColumnProcesses).hidden());
    columns.push(Column::names("process", Msg::TopProcessId));
    columns.extend(stack_use::columns().map(Column::hidden));
    let peaks = stack_use::peaks(resolved);
    let task_row = |entry: &Entry| task_row(query, entry, peaks.get(&entry.name));
    let mut table =
        (query.new_table("tasks", &["task"], columns)).with_label(Msg::ColumnTask, label);
    let shown = query.top_visible(&busy, weight);
    table.rows.extend(shown.iter().map(task_row));
    query.leave_out(&mut table, busy.len() - shown.len());
    // Idle time comes last, and `TOP` does not count it.
    let idle = idle.filter(|idle| weight(idle) >= query.least_weight());
    table.rows.extend(idle.as_ref().map(task_row));
    Vec::from([table])
}

fn task_row(query: &Query, entry: &Entry, peak: Option<&StackPeak>) -> Row {
    let resolved = query.resolved;
    let [running, mut ready, mut waiting] = query.state_values(entry.weights, entry.whole);
    if entry.weights.ready + entry.weights.waiting == 0 && !was_watched(resolved, entry.first) {
        (ready, waiting) = (Value::Unknown, Value::Unknown);
    }
    let (processes, process) = match (&entry.name, resolved.profile.task(entry.first).process_id) {
        (Name::Group(first), _) => (resolved.group_size(*first), Name::None),
        (_, 0) => (0, Name::None),
        (_, id) => (1, Name::Number(id.into())),
    };
    let [stack_peak, stack_size] = stack_use::values(peak);
    let values = [
        query.counted(entry.weights.of(resolved.counted())),
        running,
        ready,
        waiting,
        Value::Exact(processes as u64),
        Value::Name(process),
        stack_peak,
        stack_size,
    ];
    Row::new([entry.name.clone()], values)
}

/// Whether `WAITS` is known to have followed a task. A recording does not list the chosen tasks.
fn was_watched(resolved: &Resolved, task: TaskId) -> bool {
    let all = resolved.unfiltered_weights(task);
    let has_only_run = resolved.profile.micros(all.running) >= resolved.profile.elapsed();
    resolved.profile.has_waits()
        && (all.ready + all.waiting != 0 || resolved.is_command(task) || has_only_run)
}

fn states(query: &Query) -> Vec<Table> {
    let resolved = query.resolved;
    let mut entries = entries(resolved);
    entries.retain(|it| it.weights.ready + it.weights.waiting != 0);
    if !has_off_cpu_tables(query) || entries.is_empty() && !resolved.profile.has_waits() {
        return Vec::new();
    }
    let [running, ready, waiting] = query.state_columns();
    let [ready, waiting] = [ready, waiting].map(|it| it.compared(Compared::Sum));
    let mut table = (query.new_table("states", &["task"], [running, ready, waiting]))
        .with_label(Msg::ColumnTask, label);
    match entries.is_empty() {
        true => table.notes.push(query.note(Msg::NoWaits, &[])),
        false => table.heading.push(query.text(Msg::StatesAre, &[])),
    }
    let shown = query.top(&entries);
    let row = |it: &Entry| Row::new([it.name.clone()], query.state_values(it.weights, it.whole));
    table.rows.extend(shown.iter().map(row));
    query.leave_out(&mut table, entries.len() - shown.len());
    Vec::from([table])
}

/// `STATE=running` leaves out the tables of waiting and ready time.
pub(super) fn has_off_cpu_tables(query: &Query) -> bool {
    query.options.state.is_none_or(|state| state.needs_waits())
}
