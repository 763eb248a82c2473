//! The most that each task has used of its stack, and where it was then.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;

use hieronymus_catalogs::Msg;
use hieronymus_recording::{StackId, TaskId};

use super::definition::{Definition, View};
use crate::analysis::column::{Column, Unit};
use crate::analysis::namer::Namer;
use crate::analysis::query::Query;
use crate::analysis::table::{Name, Row, Table, Value};
use crate::model::profile::stack_peaks::StackPeak;
use crate::model::resolved::Resolved;
use crate::model::resolved::function::FunctionId;
use crate::model::resolved::paths::Inlining;
use crate::text::number::scale;

pub const STACK_USE: Definition = Definition {
    ids: &["stack_use"],
    views: &[View::Overview],
    build: stack_use,
};

/// The peak of each task or group that the filters keep.
pub(super) fn peaks(resolved: &Resolved) -> BTreeMap<Name, StackPeak> {
    let is_kept = |task: TaskId| resolved.weights(task).sum() != 0 || resolved.keeps_all_of(task);
    let mut peaks = BTreeMap::<_, StackPeak>::new();
    for (task, peak) in resolved
        .profile
        .stack_peaks
        .all()
        .filter(|it| is_kept(it.0))
    {
        peaks.entry(resolved.task_key(task)).or_default().add(peak);
    }
    peaks
}

pub(super) fn columns() -> [Column; 2] {
    [
        Column::new("stack_peak", Msg::ColumnStackPeak, Unit::Bytes, 1).width(8),
        Column::new("stack_size", Msg::ColumnStackSize, Unit::Bytes, 1).width(8),
    ]
}

pub(super) fn values(peak: Option<&StackPeak>) -> [Value; 2] {
    let figures = [
        peak.map(|it| it.deepest.used),
        peak.map(|it| it.deepest.size),
    ];
    figures.map(|bytes| bytes.map(u64::from).into())
}

/// A row's deepest sample, with each run of calls of one function given once.
pub fn deepest_calls(table: &Table, row: &Row) -> Vec<FunctionId> {
    let mut calls = table.value(row, "callers").name().functions().to_vec();
    calls.dedup();
    calls
}

fn stack_use(query: &Query) -> Vec<Table> {
    let resolved = query.resolved;
    let mut peaks = Vec::from_iter(peaks(resolved));
    peaks.retain(|(name, _)| name.task().is_some_and(|it| !resolved.is_idle(it)));
    if peaks.is_empty() {
        return Vec::new();
    }
    sort::descending(&mut peaks, |(_, StackPeak { deepest, .. })| {
        scale(deepest.used.into(), 1 << 32, deepest.size.into())
    });
    let [peak, size] = columns();
    let sampled = Column::new("sampled_peak", Msg::ColumnStackSampled, Unit::Bytes, 1).hidden();
    let callers = Column::names("callers", Msg::ColumnDeepestSample);
    let mut table = (query.new_table("stack_use", &["task"], [peak, size, sampled, callers]))
        .with_label(Msg::ColumnTask, |namer, _, row| namer.name(row.key.part(0)))
        .with_label(Msg::ColumnDeepestSample, calls_label);
    table.heading.push(query.text(Msg::StackUseIs, &[]));
    let shown = query.top(&peaks);
    for (task, peak) in resolved.cancel.steps(shown.iter()) {
        let ([used, size], sampled) = (values(Some(peak)), peak.sampled());
        let stack = sampled.map(|it| it.1).filter(|&it| it != StackId::EMPTY);
        let path = stack.map(|stack| resolved.path(stack, Inlining::Hidden));
        let callers = path.map_or(Name::None, |it| Name::Chain(it.into_iter().rev().collect()));
        let sampled = sampled.map(|it| u64::from(it.0)).into();
        let values = [used, size, sampled, Value::Name(callers)];
        table.rows.push(Row::new([task.clone()], values));
    }
    query.leave_out(&mut table, peaks.len() - shown.len());
    Vec::from([table])
}

fn calls_label(namer: &Namer, table: &Table, row: &Row) -> String {
    match &deepest_calls(table, row)[..] {
        [] => "-".into(),
        calls => namer.functions.chain(calls, 1, None, namer.room),
    }
}
