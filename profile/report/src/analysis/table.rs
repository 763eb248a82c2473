//! A table as data: all that passes from the analysis to text, JSON, CSV, the page and `diff`.

use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use hieronymus_catalogs::Msg;
use hieronymus_recording::{FileId, Micros, ModuleId, TaskId};

use super::column::Column;
use super::namer::Namer;
use crate::model::resolved::function::FunctionId;
use crate::model::state::State;

/// What a row is about, or a part of that. It holds ids, because demangling is slow on the Amiga
/// and most rows are never shown.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Name {
    /// There is none, as for the caller of an outermost function.
    None,
    Task(TaskId),
    /// The short-lived processes of one name, by the first of them.
    Group(TaskId),
    Module(ModuleId),
    Function(FunctionId),
    /// Functions, the innermost first.
    Chain(Vec<FunctionId>),
    /// An id for [`Counts::file`](crate::Counts::file).
    File(FileId),
    Text(String),
    /// Nested zones, the outermost first.
    Path(Vec<String>),
    Number(u64),
    State(State),
}

impl Name {
    /// The task, or the first of the group.
    pub fn task(&self) -> Option<TaskId> {
        match *self {
            Self::Task(task) | Self::Group(task) => Some(task),
            _ => None,
        }
    }

    /// The function, or those of the chain.
    pub fn functions(&self) -> &[FunctionId] {
        match self {
            Self::Function(id) => core::slice::from_ref(id),
            Self::Chain(ids) => ids,
            _ => &[],
        }
    }
}

/// A row's identity, which is the same for any range of one recording. [`Table::keys`] names its
/// parts.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(pub Vec<Name>);

impl Key {
    /// The key of a detail of this key's row.
    pub fn and(&self, name: Name) -> Self {
        Self(self.0.iter().cloned().chain([name]).collect())
    }

    /// The part at `index`; [`Name::None`] if the key is shorter.
    pub fn part(&self, index: usize) -> &Name {
        self.0.get(index).unwrap_or(&Name::None)
    }
}

impl<const N: usize> From<[Name; N]> for Key {
    fn from(names: [Name; N]) -> Self {
        Self(names.into())
    }
}

/// One cell. Its column gives the unit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    /// The column does not apply to the row.
    Blank,
    /// The column applies, but the recording does not tell.
    Unknown,
    Exact(u64),
    /// The truth is within `error` of `value`, 19 times in 20.
    Estimate {
        value: u64,
        error: u64,
    },
    Name(Name),
}

impl Value {
    pub fn number(&self) -> Option<u64> {
        match *self {
            Self::Exact(value) | Self::Estimate { value, .. } => Some(value),
            Self::Blank | Self::Unknown | Self::Name(_) => None,
        }
    }

    /// 0 for all but an estimate.
    pub fn error(&self) -> u64 {
        match *self {
            Self::Estimate { error, .. } => error,
            _ => 0,
        }
    }

    pub fn name(&self) -> &Name {
        match self {
            Self::Name(name) => name,
            _ => &Name::None,
        }
    }
}

impl From<Option<u64>> for Value {
    fn from(known: Option<u64>) -> Self {
        known.map_or(Self::Unknown, Self::Exact)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub key: Key,
    /// How many levels it is nested under the rows before it.
    pub depth: u16,
    /// Whether it breaks down the nearest row before it that is no detail: see [`Details`].
    pub is_detail: bool,
    /// One for each column.
    pub values: Vec<Value>,
    /// The function to show to a user who picks the row.
    pub function: Option<FunctionId>,
}

impl Row {
    /// Its function is the last that the key has, or the innermost of a chain there.
    pub(crate) fn new(key: impl Into<Key>, values: impl Into<Vec<Value>>) -> Self {
        let key: Key = key.into();
        Self {
            function: (key.0.iter().rev()).find_map(|name| name.functions().first().copied()),
            key,
            depth: 0,
            is_detail: false,
            values: values.into(),
        }
    }

    /// A row that breaks this one down by `name`.
    pub(crate) fn detail(&self, name: Name, values: impl Into<Vec<Value>>) -> Self {
        Self {
            depth: self.depth.saturating_add(1),
            is_detail: true,
            ..Self::new(self.key.and(name), values)
        }
    }
}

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

/// A caveat, in the query's language. It is not yet safe for a terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    pub message: Msg,
    pub text: String,
}

impl Note {
    /// A word for scripts, such as `lost` or `names_stripped`.
    pub fn kind(&self) -> &'static str {
        self.message.name().trim_start_matches("note_")
    }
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
