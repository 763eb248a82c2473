//! One function, and the name that it is shown by.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::OnceCell;

use hieronymus_demangle::demangle;
use hieronymus_recording::{ModuleId, Names};

use super::runtime::Origin;
use crate::text::{Detail, shorten};

/// A function's index in its `Functions`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(pub u32);

/// What sort of row a function is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Symbol,
    /// Named by a library's interface.
    Public,
    /// A public function together with the unnamed code that it called.
    Inside,
    /// The copies of a function that the compiler put into its callers.
    Inlined,
    /// A function of which only the start is known.
    Unnamed,
    /// All of a module's code that no name covers.
    Unknown,
    /// A frame that has no module: its name is the reason.
    NoModule,
    /// No function, but the zones of one name.
    Zone,
}

impl Kind {
    /// What follows a function's name in the name of this part of it.
    pub fn suffix(self) -> &'static str {
        match self {
            Self::Inside => " (inside)",
            Self::Inlined => " (inlined)",
            _ => "",
        }
    }
}

/// A function, as reports show it.
#[derive(Clone, Debug)]
pub struct FunctionInfo<'a> {
    /// Modules of one name count as one, and go by the first one's id.
    pub module: ModuleId,
    pub kind: Kind,
    /// The name as the module's names have it; see [`wide_name`](Self::wide_name) for what to show.
    pub symbol: &'a str,
    pub(super) demangled: OnceCell<Box<str>>,
    /// The samples may be in private code after the function of this name.
    pub is_guess: bool,
    /// The frame offset of its first instruction, where it has one.
    pub start: u32,
    pub file: Option<&'a str>,
    /// Its symbol is local to one source file, as that of a `static` function is.
    pub(super) is_local: bool,
    pub(super) origin: OnceCell<Origin>,
    /// The module's names. Their source files serve to shorten this function's path without ambiguity.
    pub(super) names: Option<&'a Names>,
    pub(super) apart: Apart,
    /// The entry that stands for this one: the same function may have been loaded twice.
    pub(super) first: FunctionId,
    /// Links a public function and its [`Kind::Inside`], both ways.
    pub(super) twin: FunctionId,
}

/// What tells a function from others of its name.
#[derive(Clone, Copy, Debug)]
pub(super) enum Apart {
    Alone,
    ByFile,
    ByStart,
}

impl<'a> FunctionInfo<'a> {
    /// Its symbol, demangled. The first call is slow, so ask only for the functions that are shown.
    pub fn name(&self) -> &str {
        self.demangled.get_or_init(|| demangle(self.symbol).into())
    }

    /// Its distance from its section's start, if that is known. Each loading of a file may give its sections
    /// other offsets.
    pub(super) fn distance(&self) -> u32 {
        let sections = self.names.iter().flat_map(|it| &it.sections);
        let mut distances = sections.map(|it| (self.start.wrapping_sub(it.offset), it.size));
        distances
            .find(|it| it.0 < it.1)
            .map_or(self.start, |it| it.0)
    }

    fn is_in_place_of(&self, other: &Self) -> bool {
        let linked = |it: &Self| it.names?.link_address(it.start);
        self.start == other.start || linked(self).is_some_and(|it| Some(it) == linked(other))
    }

    /// As much of its source file's path as tells that from the module's other files.
    pub fn short_file(&self) -> Option<&'a str> {
        Some(self.names?.short_path(self.file?))
    }

    /// Its whole name, such as `init (sound.c)` or `?+0x1a40`. It is not yet safe for a terminal.
    pub fn wide_name(&self) -> String {
        self.shown_name(Detail::Whole)
    }

    /// Like [`wide_name`](Self::wide_name), without template and parameter lists.
    pub fn short_name(&self) -> String {
        self.shown_name(Detail::Short)
    }

    /// Its name with the lists that `detail` keeps, and with what tells it from its namesakes.
    pub fn shown_name(&self, detail: Detail) -> String {
        self.name_of_whole(detail) + self.kind.suffix()
    }

    /// The same, without the suffix that marks a part of a function.
    pub(super) fn name_of_whole(&self, detail: Detail) -> String {
        if self.kind == Kind::Zone {
            return self.symbol.into();
        }
        let mut name = shorten(self.name(), detail);
        match self.apart {
            _ if self.kind == Kind::Unnamed => return format!("?+{:#x}", self.start),
            Apart::Alone => {}
            Apart::ByFile => name += &format!(" ({})", self.short_file().unwrap_or_default()),
            Apart::ByStart => name += &format!(" (+{:#x})", self.start),
        }
        if self.is_guess {
            name += " (guess)";
        }
        name
    }
}

/// `namesakes` are indices of entries of one name, in order of their distances and starts.
pub(super) fn tell_apart(entries: &mut [FunctionInfo], namesakes: &[u32]) {
    let mut distinct: Vec<usize> = Vec::new();
    for at in namesakes.iter().map(|&at| at as usize) {
        match distinct.last() {
            Some(&last) if entries[last].is_in_place_of(&entries[at]) => {
                entries[at].first = entries[last].first;
            }
            _ => distinct.push(at),
        }
    }
    if distinct.len() > 1 {
        let files: Vec<_> = distinct
            .iter()
            .map(|&at| entries[at].short_file())
            .collect();
        let order = sort::order(files.len(), &|a, b| files[a].cmp(&files[b]));
        for same_file in order.chunk_by(|&a, &b| files[a as usize] == files[b as usize]) {
            for &at in same_file {
                let by_file = same_file.len() == 1 && files[at as usize].is_some();
                entries[distinct[at as usize]].apart = if by_file {
                    Apart::ByFile
                } else {
                    Apart::ByStart
                };
            }
        }
    }
}
