//! Modules, and places in them.

use alloc::string::String;
use alloc::vec::Vec;

use crate::fingerprint::Fingerprint;

/// Numbers modules from 1, in the order in which they were seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleId(pub u32);

impl ModuleId {
    /// Stands in a frame that has no module. It needs no event.
    pub const NONE: Self = Self(0);
}

/// A place in a module's code.
///
/// In the innermost frame of a stack it is the instruction that was about to run; in the others it
/// is the call, four bytes before the return address. So every frame is named the same way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Frame {
    pub module: ModuleId,
    /// Falls in one of the module's [`Segment`]s; a [`NoModule`] code if there is no module.
    pub offset: u32,
}

/// Why a frame has no module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoModule {
    /// The address is in no code that the system tracks.
    Untracked = 0,
    /// The code was gone before it could be looked up.
    Unloaded = 1,
    /// 68k code, emulated or translated.
    M68k = 2,
    /// The chain of frames led outside the task's stack: the outer callers are unknown.
    BadStack = 3,
    /// The stack was deeper than the run's depth: the outer callers are left out.
    Cut = 4,
    /// Memory had reached its limit, and a rare stack was merged with others.
    Merged = 5,
    /// The task ended before its registers could be read.
    Ended = 6,
    /// The task was not seen running: a source that has no PC found no callers either.
    NoPc = 7,
    /// The stack, or its outer callers, stood in a damaged part of the recording.
    Lost = 8,
    /// One of the stubs by which Hieronymus counts calls.
    Counting = 9,
    /// One or two callers that are not known, because the code does not show where they are.
    Caller = 10,
    /// Anywhere under a `Forbid()`. Its caller is the function that ended it.
    Forbid = 11,
    /// Anywhere under a `Disable()`. Its caller is the function that ended it.
    Disable = 12,
}

impl NoModule {
    /// Every reason, in the order of their codes.
    pub const ALL: [Self; 13] = [
        Self::Untracked,
        Self::Unloaded,
        Self::M68k,
        Self::BadStack,
        Self::Cut,
        Self::Merged,
        Self::Ended,
        Self::NoPc,
        Self::Lost,
        Self::Counting,
        Self::Caller,
        Self::Forbid,
        Self::Disable,
    ];

    /// The frame that stands for this reason.
    pub const fn frame(self) -> Frame {
        Frame {
            module: ModuleId::NONE,
            offset: self as u32,
        }
    }

    /// The name of its frame in machine-readable output.
    pub const fn keyword(self) -> &'static str {
        match self {
            Self::Untracked => "?untracked",
            Self::Unloaded => "?unloaded",
            Self::M68k => "?68k",
            Self::BadStack => "?bad-stack",
            Self::Cut => "?cut",
            Self::Merged => "?merged",
            Self::Ended => "?ended",
            Self::NoPc => "?no-pc",
            Self::Lost => "?lost",
            Self::Counting => "?counting",
            Self::Caller => "?caller",
            Self::Forbid => "?forbid",
            Self::Disable => "?disable",
        }
    }
}

impl Frame {
    /// Why this frame has no module, if it has none.
    pub fn no_module(self) -> Option<NoModule> {
        let reason = NoModule::ALL.get(self.offset as usize).copied();
        (self.module == ModuleId::NONE).then(|| reason.unwrap_or(NoModule::Untracked))
    }
}

/// One loading of a file. Loadings of the very same file may share one module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Module {
    pub id: ModuleId,
    /// The file, with whatever path is known.
    pub path: String,
    pub kind: ModuleKind,
    /// The stretches of code that samples were found in.
    pub segments: Vec<Segment>,
}

impl Module {
    /// The file's name, without its path or `.kmod`.
    pub fn name(&self) -> &str {
        let file = file_name(&self.path);
        file.strip_suffix(".kmod").unwrap_or(file)
    }

    /// Whether it is the file that holds exec, under either name that crash logs give it.
    pub fn is_kernel(&self) -> bool {
        matches!(self.name(), "kernel" | "kernel.debug")
    }

    pub fn is_our_library(&self) -> bool {
        self.name() == "hieronymus.library"
    }

    /// The segment that a frame's offset falls in.
    pub fn segment(&self, offset: u32) -> Option<&Segment> {
        self.segments
            .iter()
            .filter(|s| s.offset <= offset)
            .max_by_key(|s| s.offset)
    }
}

/// Where a module came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModuleKind {
    /// A program, library, device or shared object that DOS loaded.
    File,
    /// Part of the system that was loaded at boot, and never unloads.
    Kickstart,
}

/// A stretch of loaded code: one ELF section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    /// The frame offset of its first byte.
    pub offset: u32,
    /// The runtime address of its first byte.
    pub address: u32,
    /// `None` where the system does not tell it exactly. The address may then be a few bytes off.
    pub size: Option<u32>,
    pub fingerprint: Fingerprint,
}

/// A few instructions around a sampled address, as they were in memory. A file holds the code that
/// ran only if it has the same ones, apart from the bits that its relocations rewrite.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeBlock {
    pub module: ModuleId,
    /// The frame offset of the first word.
    pub offset: u32,
    pub words: heapless::Vec<u32, { CodeBlock::BYTES as usize / 4 }>,
}

impl CodeBlock {
    /// The most bytes that a block has. Blocks start at multiples of this, where code can be read.
    pub const BYTES: u32 = 32;
}

/// The public functions that one interface of a library or device has in a module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slots {
    pub module: ModuleId,
    /// Such as `graphics.library`; `exec.library` lives in the module `kernel`.
    pub library: String,
    /// Such as `main`.
    pub interface: String,
    pub slots: Vec<Slot>,
}

/// One entry of an interface's table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    /// Its distance in bytes from the interface pointer: 60 for the first.
    pub position: u32,
    /// The frame offset of the function that it points at.
    pub offset: u32,
}

/// The last part of a path of the Amiga or of a PC.
pub fn file_name(path: &str) -> &str {
    let is_separator = |byte| matches!(byte, b':' | b'/' | b'\\');
    &path[path.bytes().rposition(is_separator).map_or(0, |at| at + 1)..]
}
