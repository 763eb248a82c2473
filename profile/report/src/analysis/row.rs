//! What a table is made of: rows with their keys and values, and notes.

use alloc::string::String;
use alloc::vec::Vec;

use hieronymus_catalogs::Msg;
use hieronymus_recording::{FileId, ModuleId, TaskId};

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
