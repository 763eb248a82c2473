//! The marks that programs and the user have set.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use hieronymus_catalogs::Msg;
use hieronymus_recording::{Mark, MarkKind};

use super::definition::{Definition, View};
use crate::analysis::column::Column;
use crate::analysis::namer::Namer;
use crate::analysis::query::Query;
use crate::analysis::table::{Name, Row, Table, Value};

pub const MARKS: Definition = Definition {
    ids: &["marks"],
    views: &[View::Overview, View::Spikes],
    build: marks,
};

fn marks(query: &Query) -> Vec<Table> {
    let resolved = query.resolved;
    let row = |mark: &Mark| match &mark.kind {
        MarkKind::Label { task, text } if task.is_none_or(|task| resolved.concerns(task)) => {
            let (task, text) = (
                task.map_or(Name::None, Name::Task),
                Name::Text((**text).into()),
            );
            Some(Row::new([task, text], [Value::Exact(mark.time)]))
        }
        _ => None,
    };
    let rows = Vec::from_iter(resolved.profile.labels().iter().filter_map(row));
    if rows.is_empty() {
        return Vec::new();
    }
    let columns = [Column::micros("time", Msg::ColumnSecond)];
    let mut table =
        (query.new_table("marks", &["task", "text"], columns)).with_label(Msg::ColumnMark, label);
    table.rows = query.top(&rows).into();
    query.leave_out(&mut table, rows.len() - query.top(&rows).len());
    if let more @ 1.. = resolved.profile.more_labels {
        table.notes.push(query.note(Msg::MarksNotKept, &[&more]));
    }
    Vec::from([table])
}

fn label(namer: &Namer, _: &Table, row: &Row) -> String {
    let text = namer.name(row.key.part(1));
    match row.key.part(0) {
        Name::None => text,
        task => format!("{}: {text}", namer.name(task)),
    }
}
