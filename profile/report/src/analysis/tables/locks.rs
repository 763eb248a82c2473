//! `LOCKS`: the waits for each lock, and under them who held it.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use hieronymus_catalogs::Msg;

use super::definition::{Definition, View};
use crate::analysis::column::{Column, Form};
use crate::analysis::namer::Namer;
use crate::analysis::query::Query;
use crate::analysis::table::{DetailsInText, Name, Row, Table, Value};
use crate::model::profile::locks::WaitSum;
use crate::model::resolved::function::FunctionId;
use crate::model::state::State;

pub const LOCKS: Definition = Definition {
    ids: &["lock_waits", "locks"],
    views: &[View::Overview],
    build: locks,
};

fn chain(path: &[FunctionId]) -> Name {
    Name::Chain(path.iter().rev().copied().collect())
}

fn locks(query: &Query) -> Vec<Table> {
    let resolved = query.resolved;
    if !resolved.profile.has_locks() || !resolved.keeps_state(State::Waiting) {
        return Vec::new();
    }
    let columns = [
        Column::micros("seconds", Msg::ColumnSeconds),
        Column::micros("longest", Msg::ColumnMax).form(Form::Duration),
        Column::count("waits", Msg::ColumnLockWaits).width(5),
        Column::names("holder_callers", Msg::ColumnCalledBy),
        Column::names("holder_state", Msg::ColumnLockHolderState),
        Column::micros("inverted", Msg::ColumnLockInverted).hidden(),
        Column::micros("longest_inverted", Msg::ColumnLockInverted).hidden(),
    ];
    let mut table = (query.new_table(
        "lock_waits",
        &["task", "callers", "lock", "holder"],
        columns,
    ))
    .with_details("locks", DetailsInText::AtMostWithoutRepeats(3))
    .with_label(Msg::ColumnLockWaiter, label);
    let (all, figures) = (resolved.contended(), |it: WaitSum| {
        [it.micros, it.longest, it.waits].map(Value::Exact)
    });
    let shown = query.top(&all);
    for it in shown {
        let lock = Some(it.lock)
            .filter(|&it| it != 0)
            .map_or(Name::None, |it| Name::Text(format!("{it:#010x}")));
        let mut row = Row::new([it.task.clone(), chain(&it.path), lock], figures(it.sum));
        row.values.resize(table.columns.len(), Value::Blank);
        table.rows.push(row.clone());
        for (holder, held) in &it.holders {
            let (path, state) = resolved.doing(held);
            let doing = [chain(&path), state.map_or(Name::None, Name::State)].map(Value::Name);
            let inverted = [held.inverted.micros, held.inverted.longest].map(Value::Exact);
            table.rows.push(row.detail(
                holder.clone(),
                [&figures(held.sum)[..], &doing, &inverted].concat(),
            ));
        }
    }
    query.leave_out(&mut table, all.len() - shown.len());
    table.notes.extend(
        all.is_empty()
            .then(|| query.note(Msg::NoteNoLockWaits, &[])),
    );
    Vec::from([table])
}

/// A chain from the call that the program's own function makes.
pub fn from_own_call<'c>(query: &Query, chain: &'c [FunctionId]) -> &'c [FunctionId] {
    let own = chain
        .iter()
        .position(|&id| query.resolved.functions.is_own(id));
    &chain[own.unwrap_or(0).saturating_sub(1)..]
}

fn label(namer: &Namer, table: &Table, row: &Row) -> String {
    let query = namer.query;
    let (lead, callers) = match row.key.0.get(3) {
        None => (
            format!("{}: ", namer.name(row.key.part(0))),
            row.key.part(1),
        ),
        Some(Name::None) => return query.text(Msg::RowHolderUnknown, &[]),
        Some(holder) => {
            let message = match table.value(row, "holder_state").name() {
                Name::State(State::Waiting) => Msg::RowHolderWaits,
                Name::State(State::Ready) => Msg::RowHolderReady,
                _ => Msg::RowHolder,
            };
            (
                query.text(message, &[&namer.name(holder)]) + " ",
                table.value(row, "holder_callers").name(),
            )
        }
    };
    let (callers, room) = (
        from_own_call(query, callers.functions()),
        namer.room.saturating_sub(lead.chars().count()),
    );
    match callers {
        [] => lead + "?",
        _ => lead + &namer.functions.chain(callers, 2, None, room),
    }
}
