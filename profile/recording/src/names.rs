//! The names and lines of the code that a module's frames point at.

use alloc::string::String;
use alloc::vec::Vec;

use crate::address::LinkAddress;
use crate::callers::{Holders, Settled};
use crate::module::ModuleId;

/// What is known of one module's sampled frames. It holds nothing for the rest of the module.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Names {
    pub module: ModuleId,
    /// The best source that gave names.
    pub source: NameSource,
    /// Why better names or lines are missing.
    pub problems: Vec<NameProblem>,
    pub sections: Vec<Section>,
    /// The sampled functions, in order of `start`. They do not overlap.
    pub functions: Vec<Function>,
    /// The source files that `Function`, `Line` and `Inlined` refer to by index.
    pub files: Vec<String>,
    /// The source line of each sampled offset that has one, in order of `offset`.
    pub lines: Vec<Line>,
    /// The inlined calls, which only the PC finds: in order of `offset`, and for one offset from
    /// the outermost call inwards.
    pub inlined: Vec<Inlined>,
    pub traits: CodeTraits,
    /// `None` if no file with the module's code has been read.
    pub build: Option<Build>,
    /// In order of `offset`.
    pub callers: Vec<Settled>,
    /// The starts of the functions whose symbols are local to one source file, in rising order.
    pub local: Vec<u32>,
}

/// Checksums of the file that a module was named from, which tell its build from any other.
/// Stripping the file changes neither `code` nor `layout`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Build {
    /// The checksum of the address, size and every byte of each code section.
    pub code: u32,
    /// The checksum of the address and size of each loaded section.
    pub layout: u32,
    /// The checksum of its GNU build id.
    pub build_id: Option<u32>,
    /// The checksum of the whole debug file, as its `.gnu_debuglink` section states it.
    pub debug_file: Option<u32>,
}

impl Names {
    /// The function that a frame's offset falls in.
    pub fn function(&self, offset: u32) -> Option<&Function> {
        let after = self.functions.partition_point(|f| f.start <= offset);
        self.functions[..after]
            .last()
            .filter(|f| offset - f.start < f.size)
    }

    /// Where the return addresses are at an offset at which the sampler could not tell.
    pub fn holders(&self, offset: u32) -> Option<Holders> {
        let index = self.callers.binary_search_by_key(&offset, |it| it.offset);
        Some(self.callers[index.ok()?].holders)
    }

    /// The address that the file gives to a frame's offset.
    pub fn link_address(&self, offset: u32) -> Option<LinkAddress> {
        let inside = |s: &&Section| offset.checked_sub(s.offset).is_some_and(|at| at < s.size);
        let section = self.sections.iter().find(inside)?;
        let distance = offset - section.offset;
        Some(LinkAddress(section.link_address.0.wrapping_add(distance)))
    }

    /// The shortest ending of a source file's path that tells it from the module's other files:
    /// `util.c`, or `snd/util.c` if there is also a `gfx/util.c`.
    pub fn short_path<'a>(&self, path: &'a str) -> &'a str {
        const SEPARATORS: [char; 3] = ['/', '\\', ':'];
        // A symbol table gives a bare name, which may be that of this very file.
        let is_shared = |ending: &str| {
            let others = self.files.iter().filter(|other| *other != path);
            let mut directories = others.filter_map(|other| other.strip_suffix(ending));
            directories.any(|directory| directory.ends_with(SEPARATORS))
        };
        let mut endings = path
            .rmatch_indices(SEPARATORS)
            .map(|(at, _)| &path[at + 1..]);
        // Even the whole path is given without its root, so that it is never an absolute one.
        let whole = path.trim_start_matches(SEPARATORS);
        endings.find(|ending| !is_shared(ending)).unwrap_or(whole)
    }
}

/// What a module's sampled code shows of how it was compiled. Both lists are in rising order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CodeTraits {
    /// The starts of the functions that were compiled without optimisation.
    pub unoptimised: Vec<u32>,
    /// The offsets at or just after an instruction of the classic floating-point unit.
    pub classic_float: Vec<u32>,
}

/// Where names came from, worst first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum NameSource {
    #[default]
    Nothing,
    /// Only the starts of functions, found from calls and prologues.
    Code,
    /// A library's interface tables.
    Interfaces,
    LinkerMap,
    DebugFile,
    SymbolTable,
}

/// Why a module has fewer names than it might. Each text but that of `Bug` is a file's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NameProblem {
    /// The file could not be found or opened.
    NotFound(String),
    /// The file has no symbols, and no `.debug` file or map was found.
    Stripped(String),
    /// The file is from another build than the code that ran, and was not used.
    OtherBuild(String),
    /// All or part of the file could not be understood.
    Damaged(String),
    /// Lines were asked for, and the file has none.
    NoLines(String),
    /// No description of this library's interface was found, so slots go by their numbers.
    NoInterface(String),
    /// Naming it would take more memory than is allowed or free.
    OutOfMemory(String),
    /// Naming has panicked. The text says where.
    Bug(String),
    /// Lines were asked for, and the file's are compressed, which only the PC reads.
    Compressed(String),
    /// The program says that its debug data is in this file, which was not found.
    NoDebugFile(String),
    /// Several of the file's code sections fit what was seen of a segment, so it was not used.
    Ambiguous(String),
}

impl NameProblem {
    /// The file's name, or for `Bug` the place.
    pub fn text_mut(&mut self) -> &mut String {
        match self {
            Self::NotFound(text)
            | Self::Stripped(text)
            | Self::OtherBuild(text)
            | Self::Damaged(text)
            | Self::NoLines(text)
            | Self::NoInterface(text)
            | Self::OutOfMemory(text)
            | Self::Bug(text)
            | Self::Compressed(text)
            | Self::NoDebugFile(text)
            | Self::Ambiguous(text) => text,
        }
    }
}

/// Ties a segment to its section in the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Section {
    /// The frame offset of its first byte.
    pub offset: u32,
    pub size: u32,
    pub link_address: LinkAddress,
}

/// A function that was sampled, or was among the callers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Function {
    /// The frame offset of its first instruction.
    pub start: u32,
    pub size: u32,
    pub kind: FunctionKind,
    /// Its symbol, which may be mangled. Empty if `kind` is `Unnamed`.
    pub name: String,
    /// Its source file: the whole path if it has lines, or else a static function's bare file name.
    pub file: Option<u32>,
}

/// How a function came by its name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FunctionKind {
    /// From a symbol table or a map.
    #[default]
    Symbol,
    /// From the interface slot that points at it.
    Public,
    /// The function has no name: only its start is known.
    Unnamed,
    /// From the last slot or symbol before it, in code that could not be read. That function may
    /// end earlier.
    Guess,
}

/// The source line of a frame's offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line {
    pub offset: u32,
    pub file: u32,
    pub line: u32,
}

/// A call that the compiler inlined at a frame's offset.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inlined {
    pub offset: u32,
    /// The function that was called. The name may be mangled.
    pub name: String,
    /// Where the call stands.
    pub call_file: Option<u32>,
    pub call_line: u32,
}
