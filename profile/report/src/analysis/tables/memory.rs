//! `MEMORY`: what was allocated, held and left, by its owner and by its whole stack.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use hieronymus_catalogs::Msg;

use super::counts::chain_label;
use super::definition::{Definition, View};
use crate::analysis::column::{Column, Compared, Form, Unit};
use crate::analysis::memory::Holding;
use crate::analysis::namer::Namer;
use crate::analysis::query::Query;
use crate::analysis::table::{DetailsInText, Row, Table, Value};
use crate::model::profile::memory::amounts::Figure;
use crate::model::state::{State, States};
use crate::text::number::seconds;

pub const OWNERS: Definition = Definition {
    ids: &["memory_owners", "memory_callers"],
    views: &[View::Overview, View::Diff],
    build: owners,
};

pub const STACKS: Definition = Definition {
    ids: &["memory"],
    views: &[View::Overview],
    build: stacks,
};

/// How many chains of callers text shows under an owner.
const CALLERS: usize = 3;

pub const FIGURES: [(Figure, Msg); 9] = [
    (Figure::Allocations, Msg::ColumnZoneCalls),
    (Figure::Allocated, Msg::ColumnBytes),
    (Figure::Peak, Msg::ColumnPeak),
    (Figure::Left, Msg::ColumnLeft),
    (Figure::Blocks, Msg::ColumnBlocks),
    (Figure::GivenBack, Msg::ColumnGivenBack),
    (Figure::Lost, Msg::ColumnLost),
    (Figure::LostBlocks, Msg::ColumnLostBlocks),
    (Figure::ShortLived, Msg::ColumnShortLived),
];

/// `None` unless the run had `MEMORY`, and that reaches into the range.
fn new_table(query: &Query, id: &'static str, keys: &'static [&'static str]) -> Option<Table> {
    let span = query.resolved.profile.memory().span()?;
    let has_lost = query.resolved.memory_total()[Figure::LostBlocks] != 0;
    let column = |&(figure, title): &(Figure, Msg)| {
        let unit = if figure.is_bytes() {
            Unit::Bytes
        } else {
            Unit::Count
        };
        let column = (Column::new(figure.id(), title, unit, 1).form(Form::Compact)).width(6);
        match figure {
            Figure::Left => column.compared(Compared::Sum),
            Figure::Allocations | Figure::Allocated | Figure::Peak | Figure::Blocks => column,
            Figure::Lost if has_lost => column,
            _ => column.hidden(),
        }
    };
    let mut columns = Vec::from_iter(FIGURES.iter().map(column));
    columns.push(Column::count("growth", Msg::ColumnGrowth).hidden());
    // Runs that were followed for different times cannot be compared.
    let end = query.resolved.memory_end();
    let scope = end.map(|(time, _)| seconds(time)).unwrap_or_default();
    let table = query.new_table(id, keys, columns);
    Some(Table {
        span,
        scope,
        ..table
    })
}

fn values(holding: &Holding) -> Vec<Value> {
    let growth = (holding.growth.as_ref()).map_or(Value::Blank, |it| Value::Exact(it.per_second));
    let figures = FIGURES.iter().map(|it| holding.figure(it.0).into());
    figures.chain([growth]).collect()
}

fn owners(query: &Query) -> Vec<Table> {
    let Some(table) = new_table(query, "memory_owners", &["call", "callers"]) else {
        return Vec::new();
    };
    let mut table = table
        .with_details(
            "memory_callers",
            DetailsInText::AtMostWithoutRepeats(CALLERS),
        )
        .with_label(Msg::ColumnOwner, owner_label);
    let (resolved, owners) = (query.resolved, query.memory_owners());
    let (from, until) = (seconds(table.span.start), seconds(table.span.end));
    match owners.is_empty() {
        true => table.notes.push(query.note(Msg::NoAllocations, &[])),
        false => (table.heading).push(query.text(Msg::MemoryIs, &[&from, &until])),
    }
    (table.columns).push(query.time_column("seconds", Msg::ColumnSeconds).hidden());
    let shown = query.top(owners);
    for (at, owner) in resolved.cancel.steps(shown.iter().enumerate()) {
        let time = match query.memory_time().get(at) {
            Some(&weight) => query.time(States::Only(State::Running), weight),
            None => Value::Unknown,
        };
        let with = |holding, time| Vec::from_iter(values(holding).into_iter().chain([time]));
        let row = Row {
            function: owner.sum.key.part(0).functions().last().copied(),
            ..Row::new(owner.sum.key.clone(), with(&owner.sum, time))
        };
        let details = (owner.callers.iter())
            .map(|it| row.detail(it.key.part(1).clone(), with(it, Value::Blank)));
        let details = Vec::from_iter(details);
        table.rows.push(row);
        table.rows.extend(details);
    }
    query.leave_out(&mut table, owners.len() - shown.len());
    Vec::from([table])
}

/// An owner's call is left out rather than a part of its name.
fn owner_label(namer: &Namer, _: &Table, row: &Row) -> String {
    let chain = |ids, room| namer.functions.chain(ids, 1, None, room);
    match (row.key.part(0).functions(), row.key.part(1).functions()) {
        (_, []) if row.is_detail => namer.callers(row),
        (&[called, owner], []) => {
            let (owner, called) = (namer.functions.in_task(owner), namer.functions.name(called));
            let both = format!("{owner} ({called})");
            if both.chars().count() <= namer.room {
                both
            } else {
                owner
            }
        }
        (call, []) => chain(call, namer.room),
        (_, callers) => format!(
            "< {}",
            chain(callers, namer.room.saturating_sub("< ".len()))
        ),
    }
}

/// Text has only the owners.
fn stacks(query: &Query) -> Vec<Table> {
    let table = (!query.is_for_text)
        .then(|| new_table(query, "memory", &["module", "function", "callers"]));
    let Some(mut table) = table
        .flatten()
        .map(|it| it.with_label(Msg::ColumnChain, chain_label))
    else {
        return Vec::new();
    };
    let all = query.resolved.memory_by_stack();
    let shown = query.top(&all);
    (table.rows).extend(shown.iter().map(|it| Row::new(it.key.clone(), values(it))));
    query.leave_out(&mut table, all.len() - shown.len());
    Vec::from([table])
}
