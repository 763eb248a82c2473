//! The game frame for which `TRIGGER` has ended the run, against the usual ones.

use alloc::vec::Vec;

use hieronymus_catalogs::Msg;

use super::definition::{Definition, View};
use super::frames::causes;
use crate::analysis::column::{Column, Form};
use crate::analysis::notes::disturbance::lost_turns;
use crate::analysis::query::Query;
use crate::analysis::table::{Name, Row, Table, Value};
use crate::model::series::frames::percentile_error;
use crate::text::number::{duration, millis};

pub const TRIGGER: Definition = Definition {
    ids: &["trigger", "trigger_causes"],
    views: &[View::Always],
    build: trigger,
};

fn trigger(query: &Query) -> Vec<Table> {
    let resolved = query.resolved;
    let Some((end, frame)) = (resolved.profile.trigger).filter(|it| resolved.concerns(it.1.task))
    else {
        return Vec::new();
    };
    let report =
        (resolved.trigger_frame(frame.task)).filter(|_| !resolved.has_unknown_times(frame.task));
    let length = |id, title| Column::micros(id, title).form(Form::Duration);
    let columns = [
        Column::micros("start", Msg::ColumnSecond),
        length("length", Msg::ColumnLength),
        length("median", Msg::ColumnMedian),
        length("limit", Msg::ColumnSlow),
    ];
    let start = end.checked_sub(frame.length);
    let median = report.as_ref().map(|it| it.times.median);
    let values = [
        start.into(),
        Value::Exact(frame.length),
        median.map_or(Value::Unknown, |value| Value::Estimate {
            value,
            error: percentile_error(value),
        }),
        Value::Exact(frame.limit),
    ];
    let (mut table, task) = (
        query.new_table("trigger", &["task"], columns),
        Name::Task(frame.task),
    );
    let (name, length, limit) = (query.task(&task), millis(frame.length), millis(frame.limit));
    (table.heading).push(query.text(Msg::TriggerIs, &[&name, &length, &limit]));
    table.rows.push(Row::new([task], values));
    table.notes.extend(lost_turns(query, frame.task));
    if start.is_none() {
        table.notes.push(query.note(Msg::TriggerBeganEarlier, &[]));
    }
    let Some(report) = report else {
        return Vec::from([table]);
    };
    let mut causes = causes(query, "trigger_causes", &report);
    causes.heading.push(match resolved.profile.event() {
        Some(_) => query.text(Msg::TriggerCausesInEvents, &[]),
        None => query.text(Msg::TriggerCausesAre, &[]),
    });
    let ours = report.lengthened.first().map(|it| duration(it.by * 1000));
    (table.notes).extend(ours.map(|by| query.note(Msg::TriggerLengthened, &[&by])));
    if causes.rows.is_empty() {
        table.notes.push(query.note(Msg::TriggerUnexplained, &[]));
        return Vec::from([table]);
    }
    Vec::from([table, causes])
}
