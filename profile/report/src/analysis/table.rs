//! A table as data: all that passes from the analysis to text, JSON, CSV, the page and `diff`.

use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use hieronymus_catalogs::Msg;
use hieronymus_recording::Micros;

use super::column::Column;
use super::namer::Namer;
use super::query::Query;
pub use super::row::{Key, Name, Note, Row, Value};

/// A column of names in text, such as ``dos.library`Read < load``. JSON has the key's parts instead.
#[derive(Clone, Copy, Debug)]
pub struct Label {
    pub title: Msg,
    pub(crate) text: fn(&Namer, &Table, &Row) -> String,
}

/// Describes the rows that break others down, such as the callers under a counted function. JSON
/// and CSV give them as a table of their own, so that a column's sum counts nothing twice.
#[derive(Clone, Copy, Debug)]
pub struct Details {
    pub id: &'static str,
    /// How many parts of a detail's key are its parent's key.
    pub parent_keys: usize,
    pub(crate) in_text: DetailsInText,
}

/// How many details text shows under a row. With `TOP=0` a limit is lifted.
#[derive(Clone, Copy, Debug)]
pub(crate) enum DetailsInText {
    None,
    /// So many, and then a count of the rest.
    AtMost(usize),
    /// The same, and the rest's figures are summed beside their count.
    AtMostWithSum(usize),
    /// The same as `AtMost`, but an only detail has no figures: they would repeat its parent's.
    AtMostWithoutRepeats(usize),
}

/// The rows that `TOP` has cut.
#[derive(Clone, Debug)]
pub struct LeftOut {
    /// How many rows stand before the cut.
    pub after: usize,
    pub note: Note,
}

/// Where text has a table for each task, as for zones, there are several of one id.
#[derive(Clone, Debug)]
pub struct Table {
    pub id: &'static str,
    /// The time that the figures cover. It may differ from the range that was asked for.
    pub span: Range<Micros>,
    /// What the run was asked to measure for it. `diff` compares only tables of one scope.
    pub scope: String,
    /// Sentences to show above it. Those of a table with a span of its own state that span.
    pub heading: Vec<String>,
    /// The id of each part of a [`Key`].
    pub keys: &'static [&'static str],
    pub columns: Vec<Column>,
    /// Without any, text has only the heading and the notes.
    pub labels: Vec<Label>,
    pub rows: Vec<Row>,
    /// Whether its rows make a tree by their depths, so that a key is unique only among siblings.
    pub is_nested: bool,
    pub details: Option<Details>,
    pub left_out: Option<LeftOut>,
    pub notes: Vec<Note>,
}

impl Table {
    pub(crate) fn with_label(
        mut self,
        title: Msg,
        text: fn(&Namer, &Table, &Row) -> String,
    ) -> Self {
        self.labels.push(Label { title, text });
        self
    }

    /// The details' keys have the last part of [`keys`](Self::keys), which other rows lack.
    pub(crate) fn with_details(mut self, id: &'static str, in_text: DetailsInText) -> Self {
        self.details = Some(Details {
            id,
            parent_keys: self.keys.len() - 1,
            in_text,
        });
        self
    }

    pub fn column(&self, id: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.id == id)
    }

    /// A row's value in a column; blank if there is no such column.
    pub fn value<'r>(&self, row: &'r Row, column: &str) -> &'r Value {
        let index = self.columns.iter().position(|it| it.id == column);
        (index.and_then(|index| row.values.get(index))).unwrap_or(&Value::Blank)
    }

    /// The id that JSON and CSV list a row under.
    pub fn id_of(&self, row: &Row) -> &'static str {
        (self.details.filter(|_| row.is_detail)).map_or(self.id, |details| details.id)
    }

    /// Its id, and that of its details.
    pub fn ids(&self) -> impl Iterator<Item = &'static str> + use<> {
        [self.id].into_iter().chain(self.details.map(|it| it.id))
    }

    /// Each row that is no detail, with its details.
    pub fn groups(&self) -> impl Iterator<Item = (&Row, &[Row])> {
        let groups = self.rows.chunk_by(|_, next| next.is_detail);
        groups.filter_map(<[Row]>::split_first)
    }

    pub fn row(&self, key: &Key) -> Option<&Row> {
        self.rows.iter().find(|row| row.key == *key)
    }
}

impl Query<'_> {
    /// An empty table over the range.
    pub(crate) fn new_table(
        &self,
        id: &'static str,
        keys: &'static [&'static str],
        columns: impl Into<Vec<Column>>,
    ) -> Table {
        Table {
            id,
            span: self.span(),
            scope: String::new(),
            heading: Vec::new(),
            keys,
            columns: columns.into(),
            labels: Vec::new(),
            rows: Vec::new(),
            is_nested: false,
            details: None,
            left_out: None,
            notes: Vec::new(),
        }
    }

    /// Notes that so many rows are left out after those that the table has so far.
    pub(crate) fn leave_out(&self, table: &mut Table, count: usize) {
        table.left_out = (count != 0).then(|| LeftOut {
            after: table.rows.len(),
            note: self.note(Msg::RowsLeftOut, &[&count, &0]),
        });
    }
}

impl<'a> Namer<'a> {
    pub fn new(query: &'a Query<'a>, table: &Table) -> Self {
        Self::for_rows(query, &mut table.rows.iter())
    }

    /// A row's text under each of the table's labels.
    pub fn labels(&self, table: &Table, row: &Row) -> Vec<String> {
        let labels = table.labels.iter();
        labels.map(|label| (label.text)(self, table, row)).collect()
    }
}
