//! `SPIKES`, and the columns for culprits that the slow frames have too.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use hieronymus_catalogs::Msg;

use super::definition::{Definition, View};
use crate::analysis::column::{Cells, Column, Form, Unit};
use crate::analysis::culprits::Culprit;
use crate::analysis::namer::Namer;
use crate::analysis::query::Query;
use crate::analysis::spikes::FEWEST_WINDOWS;
use crate::analysis::table::{Key, Name, Row, Table, Value};
use crate::model::state::{State, States};

pub const SPIKES: Definition = Definition {
    ids: &["spikes"],
    views: &[View::Spikes],
    build: spikes,
};

/// A row for each culprit of each spike. A spike that has none has one row.
fn spikes(query: &Query) -> Vec<Table> {
    let titles = [Msg::ColumnExtraMillis, Msg::ColumnExtraEvents];
    let extra = CulpritColumn::new(query, ["extra", "extra_events"], titles);
    let mut columns = Vec::from([
        Column::micros("start", Msg::ColumnSecond).cells(Cells::AmountOnce),
        (Column::micros("length", Msg::ColumnLength).form(Form::WholeMillis))
            .cells(Cells::AmountOnce),
    ]);
    columns.extend(extra.columns());
    columns.extend(holder_column(query));
    let mut table = (query.new_table("spikes", &["spike", "task", "state", "callers"], columns))
        .with_label(Msg::ColumnCulprit, culprit_label);
    let Some(spikes) = query.resolved.spikes(query.top) else {
        let window = query.resolved.series().map_or(0, |series| series.window);
        // The windows at both ends of a run are only partly filled.
        let least = (window * (FEWEST_WINDOWS as u64 + 2)).div_ceil(1_000_000);
        table.notes.push(query.note(Msg::SpikesTooShort, &[&least]));
        return Vec::from([table]);
    };
    match spikes.found {
        0 => (table.notes).push(query.note(Msg::SpikesNone, &[&(spikes.window / 1000)])),
        found => table.heading.push(query.text(Msg::SpikesAre, &[&found])),
    }
    if spikes.may_be_more && spikes.found != 0 {
        table.notes.push(query.note(Msg::SpikesNotKept, &[]));
    }
    for (number, spike) in (1..).zip(&spikes.longest) {
        let error = spike.error;
        let when = [spike.start, spike.length].map(|value| Value::Estimate { value, error });
        for index in 0..spike.culprits.len().max(1) {
            let culprit = spike.culprits.get(index);
            let mut values = Vec::from(when.clone());
            if let Some(culprit) = culprit {
                values.extend(extra.values(culprit.state, culprit.amount - culprit.usual, 1));
                values.extend(holder_value(query, culprit));
            }
            values.resize(table.columns.len(), Value::Blank);
            (table.rows).push(Row::new(culprit_key(Name::Number(number), culprit), values));
        }
    }
    query.leave_out(&mut table, spikes.found - spikes.longest.len());
    Vec::from([table])
}

/// An amount of a [`Culprit`]. In a run that counts events it takes two columns, since running is
/// then in events and the other states are still in time.
pub(super) struct CulpritColumn<'a> {
    query: &'a Query<'a>,
    time: Column,
    events: Option<Column>,
}

impl<'a> CulpritColumn<'a> {
    /// `ids` and `titles` are those for time, and for events.
    pub fn new(query: &'a Query<'a>, ids: [&'static str; 2], titles: [Msg; 2]) -> Self {
        let time = Column::micros(ids[0], titles[0]);
        let events = (query.resolved.profile.event())
            .map(|_| Column::new(ids[1], titles[1], Unit::Events, 1));
        let time = match events {
            Some(_) => time.form(Form::Duration).cells(Cells::AmountInPrevious),
            None => time.form(Form::Millis),
        };
        Self {
            query,
            time,
            events,
        }
    }

    pub fn columns(&self) -> Vec<Column> {
        self.events.into_iter().chain([self.time]).collect()
    }

    /// `amount` is the mean of so many `stretches`.
    pub fn values(&self, state: State, amount: u64, stretches: u64) -> Vec<Value> {
        let is_events = self.events.is_some() && state == State::Running;
        let unit = |weight| match is_events {
            true => weight,
            false => self.query.resolved.profile.micros(weight),
        };
        let precision = self.query.precision(States::Only(state)).in_stretches(unit);
        let value = precision.mean(amount, stretches);
        match self.events {
            None => [value].into(),
            Some(_) if is_events => [value, Value::Blank].into(),
            Some(_) => [Value::Blank, value].into(),
        }
    }
}

/// Only a run with `LOCKS` has it.
pub(super) fn holder_column(query: &Query) -> Option<Column> {
    (query.resolved.profile.has_locks()).then(|| Column::names("holder", Msg::ColumnLockHolder))
}

pub(super) fn holder_value(query: &Query, culprit: &Culprit) -> Option<Value> {
    holder_column(query).map(|_| Value::Name(culprit.holder.map_or(Name::None, Name::Task)))
}

/// `first`, and then the culprit's task, state and functions.
pub(super) fn culprit_key(first: Name, culprit: Option<&Culprit>) -> Key {
    let Some(culprit) = culprit else {
        return [first, Name::None, Name::None, Name::None].into();
    };
    let (task, state) = (Name::Task(culprit.task), Name::State(culprit.state));
    let callers = Name::Chain(culprit.path.iter().rev().copied().collect());
    [first, task, state, callers].into()
}

pub(super) fn culprit_label(namer: &Namer, table: &Table, row: &Row) -> String {
    let [_, task @ Name::Task(id), Name::State(state), callers] = &row.key.0[..] else {
        return String::new();
    };
    let (query, task) = (namer.query, namer.name(task));
    let lead = match state {
        _ if query.resolved.is_idle(*id) => {
            return match query.resolved.profile.has_waits() {
                true => query.text(Msg::CulpritIdleWithWaits, &[]),
                false => query.text(Msg::CulpritIdle, &[]),
            };
        }
        State::Ready => return query.text(Msg::CulpritReady, &[&task]),
        State::Running => format!("{task}: "),
        State::Waiting => match table.value(row, "holder").name() {
            Name::None => query.text(Msg::CulpritWaits, &[&task]) + " ",
            holder => query.text(Msg::CulpritWaitsFor, &[&task, &namer.name(holder)]) + " ",
        },
    };
    let room = namer.room.saturating_sub(lead.chars().count());
    lead + &namer.functions.chain(callers.functions(), 1, None, room)
}
