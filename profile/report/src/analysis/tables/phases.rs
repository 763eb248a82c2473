//! The figures of the findings that hold for only a phase of the run.

use alloc::vec::Vec;

use hieronymus_catalogs::Msg;

use super::definition::Definition;
use crate::analysis::column::{Cells, Column, Form};
use crate::analysis::query::Query;
use crate::analysis::table::{Row, Table, Value};

pub const PHASES: Definition = Definition {
    ids: &["phases"],
    views: &[],
    build: phases,
};

/// Each finding has a table of one row, since its share is of a whole of its own.
fn phases(query: &Query) -> Vec<Table> {
    let mut tables = Vec::new();
    for finding in query.findings() {
        let Some(phase) = finding.phase else { continue };
        let columns = [
            Column::micros("start", Msg::ColumnSecond),
            Column::micros("length", Msg::ColumnLength).form(Form::WholeMillis),
            Column {
                whole: phase.total.number().unwrap_or(0),
                ..(query.time_column("time", Msg::ColumnShare)).cells(Cells::ShareAndAmount)
            },
            query.time_column("total", Msg::ColumnTotal),
        ];
        let mut table = (query.new_table("phases", &["finding", "number"], columns))
            .with_label(Msg::HeaderFinding, |namer, _, row| {
                namer.name(row.key.part(0))
            });
        let values = [
            Value::Exact(phase.span.start),
            Value::Exact(phase.span.end - phase.span.start),
            phase.time,
            phase.total,
        ];
        table.rows.push(Row::new(finding.evidence.key, values));
        tables.push(table);
    }
    tables
}
