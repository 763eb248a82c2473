//! `FILES`: what was done with each file, and which names did not open.

use alloc::string::String;
use alloc::vec::Vec;

use hieronymus_catalogs::Msg;
use hieronymus_recording::FileCalls;

use super::definition::{Definition, View};
use crate::analysis::column::{Column, Compared, Form, Unit};
use crate::analysis::files::FileSums;
use crate::analysis::namer::Namer;
use crate::analysis::query::Query;
use crate::analysis::table::{DetailsInText, Key, Name, Row, Table, Value};
use crate::model::resolved::Resolved;

pub const FILES: Definition = Definition {
    ids: &[
        "files",
        "file_callers",
        "failed_opens",
        "failed_open_callers",
    ],
    views: &[View::Overview, View::Diff],
    build: files,
};

/// How many functions text shows under a file.
const CALLERS: usize = 2;

/// The key of the row of `file_callers`, or for failed opens of `failed_open_callers`, that these
/// calls count for.
pub fn key(resolved: &Resolved, calls: &FileCalls) -> Key {
    let caller = resolved.file_user(calls.stack);
    [Name::File(calls.file), Name::Chain([caller].into())].into()
}

fn files(query: &Query) -> Vec<Table> {
    let asked = query.resolved.profile.counts().asked.as_deref();
    if !asked.is_some_and(|asked| asked.files) || query.options.focus.is_some() {
        return Vec::new();
    }
    let seconds = Column::micros("seconds", Msg::ColumnSeconds);
    let count = |id, title| Column::count(id, title).width(5).compared(Compared::Sum);
    let bytes = |id, title| Column::new(id, title, Unit::Bytes, 1);
    let mut used = table(
        query,
        ["files", "file_callers"],
        Msg::ColumnFile,
        &[
            seconds,
            count("opens", Msg::ColumnOpens),
            count("reads", Msg::ColumnReads),
            // It has no value only where the column before it has 0 reads.
            (bytes("usual_read", Msg::ColumnUsualRead).width(5)).without_value("0"),
            count("writes", Msg::ColumnWrites),
            count("seeks", Msg::ColumnSeeks),
            (bytes("bytes", Msg::ColumnBytes).form(Form::Compact)).width(6),
        ],
        |it| {
            // A caller that only closes the file has no count, but its time is part of the file's.
            let is_used = [it.micros, it.opens, it.reads, it.writes, it.seeks] != [0; 5];
            let [micros, opens, reads, writes, seeks, bytes] =
                [it.micros, it.opens, it.reads, it.writes, it.seeks, it.bytes].map(Value::Exact);
            let usual_read = it.usual_read.into();
            is_used.then(|| [micros, opens, reads, usual_read, writes, seeks, bytes].into())
        },
    );
    let failed = table(
        query,
        ["failed_opens", "failed_open_callers"],
        Msg::ColumnMissingFile,
        &[seconds, count("opens", Msg::ColumnFailed)],
        |it| {
            let values = [it.failed_micros, it.failed_opens].map(Value::Exact);
            (it.failed_opens != 0).then(|| values.into())
        },
    );
    if query.files().is_empty() {
        used.notes.push(query.note(Msg::NoFileCalls, &[]));
    }
    Vec::from([used, failed])
}

/// Has a row for each file, and a detail for each of its users, that `values` gives any for. The
/// greatest first value comes first.
fn table(
    query: &Query,
    [id, details]: [&'static str; 2],
    title: Msg,
    columns: &[Column],
    values: fn(&FileSums) -> Option<Vec<Value>>,
) -> Table {
    let mut table = (query.new_table(id, &["file", "callers"], columns))
        .with_details(details, DetailsInText::AtMostWithoutRepeats(CALLERS))
        .with_label(title, label);
    table.span = query.resolved.profile.counts().span();
    let files = query.files().iter();
    let mut files = Vec::from_iter(files.filter_map(|it| Some((it, values(&it.sums)?))));
    sort::descending(&mut files, |(_, values)| values[0].number());
    let shown = query.top(&files);
    for (file, file_values) in query.resolved.cancel.steps(shown.iter()) {
        let row = Row::new([Name::File(file.id)], &file_values[..]);
        let mut users = Vec::from_iter(file.users.iter().filter_map(|(user, sums)| {
            Some(row.detail(Name::Chain([*user].into()), values(sums)?))
        }));
        sort::descending(&mut users, |user| user.values[0].number());
        table.rows.push(row);
        table.rows.extend(users);
    }
    query.leave_out(&mut table, files.len() - shown.len());
    table
}

fn label(namer: &Namer, _: &Table, row: &Row) -> String {
    match row.is_detail {
        true => namer.callers(row),
        false => namer.name(row.key.part(0)),
    }
}
