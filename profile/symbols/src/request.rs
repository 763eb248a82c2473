//! What a caller asks for, and what it learns besides the names.

use alloc::string::String;

use hieronymus_recording::{CodeBlock, Module, Names, Slots};

/// What to name, and where to look.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub module: &'a Module,
    /// Interface tables. Those of other modules are passed over.
    pub slots: &'a [Slots],
    /// The module's instructions around its samples, as they were in memory.
    pub code: &'a [CodeBlock],
    /// The frame offsets that were sampled: sorted and distinct.
    pub offsets: &'a [u32],
    /// Those of them at which the sampler could not tell the callers: sorted and distinct.
    pub unsettled: &'a [u32],
    /// The names that the module has already. No offset gets a worse one.
    pub known: Option<&'a Names>,
    pub lines: bool,
    /// Has an effect only with the feature `inlined`.
    pub inlined: bool,
    /// The user's further files and drawers to search.
    pub places: &'a [String],
}

/// A file that belongs to the build that ran.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UsedFile {
    pub path: String,
    pub role: FileRole,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileRole {
    /// The file with the code, stripped or not.
    Program,
    /// Symbols and debug data without the code.
    Debug,
    Map,
    /// Debug data that another file refers to by name, such as a `.dwo` file.
    Supplement,
    /// The XML description of an interface.
    Description,
}
