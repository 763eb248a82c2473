//! `FILES`: what was done with each file, and which names did not open.

use alloc::string::String;
use alloc::vec::Vec;

use hieronymus_catalogs::Msg;
use hieronymus_recording::{FileCalls, FileOperation};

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

/// Each function's calls on all the files that have names.
pub const FILE_USERS: Definition = Definition {
    ids: &["file_users"],
    views: &[],
    build: file_users,
};

/// How many functions text shows under a file.
const CALLERS: usize = 2;

/// The key of the row of `file_callers`, or for failed opens of `failed_open_callers`, that these
/// calls count for.
pub fn key(resolved: &Resolved, calls: &FileCalls) -> Key {
    let caller = resolved.file_user(calls.stack);
    [Name::File(calls.file), Name::Chain([caller].into())].into()
}

/// What a column of `files` is made of.
#[derive(Clone, Copy)]
pub enum FileFigure {
    Calls(FileOperation),
    UsualSize(FileOperation),
    /// Of one operation, or of all that are [in the total](FileOperation::is_in_total).
    Bytes(Option<FileOperation>),
    Micros(Option<FileOperation>),
}

/// A column's id, its figure, and its title. Text shows the first `IN_TEXT`.
type FileColumn = (&'static str, FileFigure, Msg);
const IN_TEXT: usize = 7;

#[rustfmt::skip]
const USED: &[FileColumn] = {
    use FileFigure::{Bytes, Calls, Micros, UsualSize};
    use FileOperation::{Open, Read, ReadAgain, Seek, Write};
    &[
        ("seconds", Micros(None), Msg::ColumnSeconds),
        ("opens", Calls(Open), Msg::ColumnOpens),
        ("reads", Calls(Read), Msg::ColumnReads),
        ("usual_read", UsualSize(Read), Msg::ColumnUsualRead),
        ("writes", Calls(Write), Msg::ColumnWrites),
        ("seeks", Calls(Seek), Msg::ColumnSeeks),
        ("bytes", Bytes(None), Msg::ColumnBytes),
        ("usual_write", UsualSize(Write), Msg::ColumnUsualRead),
        ("bytes_read_again", Bytes(Some(ReadAgain)), Msg::ColumnReadAgain),
        ("read_seconds", Micros(Some(Read)), Msg::ColumnReads),
        ("write_seconds", Micros(Some(Write)), Msg::ColumnWrites),
        ("seek_seconds", Micros(Some(Seek)), Msg::ColumnSeeks),
        ("read_again_seconds", Micros(Some(ReadAgain)), Msg::ColumnReadAgain),
    ]
};

#[rustfmt::skip]
const FAILED: &[FileColumn] = &[
    ("seconds", FileFigure::Micros(Some(FileOperation::FailedOpen)), Msg::ColumnSeconds),
    ("opens", FileFigure::Calls(FileOperation::FailedOpen), Msg::ColumnFailed),
];

impl FileFigure {
    /// That of a column of `files`, or of `failed_opens`.
    pub fn of(column: &str, of_failures: bool) -> Option<Self> {
        let columns = if of_failures { FAILED } else { USED };
        columns.iter().find(|it| it.0 == column).map(|it| it.1)
    }

    fn value(self, sums: &FileSums) -> Value {
        let sum = |operation: Option<_>| operation.map_or(sums.all, |it| sums.of(it));
        match self {
            Self::Calls(operation) => Value::Exact(sums.of(operation).calls),
            Self::UsualSize(FileOperation::Write) => sums.usual_write.into(),
            Self::UsualSize(_) => sums.usual_read.into(),
            Self::Bytes(operation) => Value::Exact(sum(operation).bytes),
            Self::Micros(operation) => Value::Exact(sum(operation).micros),
        }
    }
}

fn columns(of: &[FileColumn]) -> Vec<Column> {
    let column = |(at, &(id, figure, title)): (usize, &FileColumn)| {
        let bytes = Column::new(id, title, Unit::Bytes, 1);
        let column = match figure {
            FileFigure::Calls(_) => Column::count(id, title).width(5).compared(Compared::Sum),
            // It has no value only where there are no such calls.
            FileFigure::UsualSize(_) => bytes.width(5).without_value("0"),
            FileFigure::Bytes(_) => bytes.form(Form::Compact).width(6),
            FileFigure::Micros(_) => Column::micros(id, title),
        };
        if at < IN_TEXT {
            column
        } else {
            column.hidden()
        }
    };
    of.iter().enumerate().map(column).collect()
}

/// `None` if all are 0. A caller that only closes a file has no count, but it has a time.
fn values(columns: &[FileColumn], sums: &FileSums) -> Option<Vec<Value>> {
    let values = Vec::from_iter(columns.iter().map(|it| it.1.value(sums)));
    (values.iter().any(|it| it.number() > Some(0))).then_some(values)
}

fn is_asked(query: &Query) -> bool {
    let asked = query.resolved.profile.counts().asked.as_deref();
    asked.is_some_and(|asked| asked.files)
}

fn file_users(query: &Query) -> Vec<Table> {
    if !is_asked(query) {
        return Vec::new();
    }
    let mut columns = columns(USED);
    columns.extend([
        Column::count("files", Msg::ColumnFiles),
        Column::names("slowest_file", Msg::ColumnFile).hidden(),
    ]);
    let mut table = (query.new_table("file_users", &["module", "function"], columns))
        .with_label(Msg::ColumnFunction, |namer, _, row| {
            namer.name(row.key.part(1))
        });
    table.span = query.resolved.profile.counts().span();
    let mut users = query.resolved.file_users();
    sort::descending(&mut users, |user| user.sums.all.micros);
    let shown = query.top(&users);
    table.rows.extend(shown.iter().filter_map(|user| {
        let mut values = values(USED, &user.sums)?;
        values.extend([
            Value::Exact(user.files as u64),
            Value::Name(Name::File(user.slowest)),
        ]);
        Some(Row::new(query.function_key(user.function), values))
    }));
    query.leave_out(&mut table, users.len() - shown.len());
    Vec::from([table])
}

fn files(query: &Query) -> Vec<Table> {
    if !is_asked(query) {
        return Vec::new();
    }
    let mut used = table(query, ["files", "file_callers"], Msg::ColumnFile, USED);
    let failed = table(
        query,
        ["failed_opens", "failed_open_callers"],
        Msg::ColumnMissingFile,
        FAILED,
    );
    if query.files().is_empty() {
        used.notes.push(query.note(Msg::NoFileCalls, &[]));
    }
    Vec::from([used, failed])
}

/// Has a row for each file, and a detail for each of its users, that has any figure. The
/// greatest first value comes first.
fn table(query: &Query, [id, details]: [&'static str; 2], title: Msg, of: &[FileColumn]) -> Table {
    let values = |sums| values(of, sums);
    let mut table = (query.new_table(id, &["file", "callers"], columns(of)))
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

/// Text leaves out the drawer that all files share. Where a file was not found matters.
fn label(namer: &Namer, table: &Table, row: &Row) -> String {
    let query = namer.query;
    match row.is_detail {
        true => namer.callers(row),
        false if query.is_for_text && !query.options.wide && table.id == "files" => {
            let path = namer.name(row.key.part(0));
            path.strip_prefix(query.shared_drawer())
                .unwrap_or(&path)
                .into()
        }
        false => namer.name(row.key.part(0)),
    }
}
