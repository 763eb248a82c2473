//! Turns ELF files into bytes that are ready to run at given addresses.
//!
//! It knows nothing of guest memory: the caller makes an [`Image`] of a program and of each of its
//! shared objects, gives every block an address, calls [`link`] and copies the blocks into place.

mod dynamic;
mod image;
mod object;
mod relocate;

use std::fmt;

pub use self::dynamic::link as link_shared;
pub use self::image::{Block, Image};
pub use self::object::{Object, Section, Symbol};

/// A `strip` for Linux takes the relocations too, unless it is told otherwise.
const HOW_TO_STRIP: &str = "strip it only with --strip-unneeded -K _start -K __amigaos4__";

/// Why a file cannot be loaded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LoadError {
    NotElf,
    NotLinked,
    Damaged(String),
    /// The program header with this index makes no sense.
    CorruptSegment(usize),
    /// The file lacks one of the two symbols that every executable has.
    NotForAmiga(&'static str),
    /// The file has no symbol table at all.
    Stripped,
    NoRelocations,
    /// The file is base-relative, and lacks the section that is the base.
    NoDataSection,
    /// A call at this address loads from the PLT, and nothing says from which slot.
    InlinePltCall(u32),
    UnknownRelocation(u32),
    BranchOutOfReach(u32),
    MissingObject(String),
    UndefinedSymbol(String),
}

impl LoadError {
    fn lost_symbol() -> Self {
        Self::Damaged("a relocation's symbol is missing".into())
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotElf => write!(f, "it is not a 32-bit PowerPC ELF file"),
            Self::NotLinked => write!(f, "it is an object file; link it"),
            Self::Damaged(how) => write!(f, "it is damaged ({how})"),
            Self::CorruptSegment(index) => write!(
                f,
                "its program header {index} has an impossible size; see readelf -l"
            ),
            Self::NotForAmiga(name) => write!(
                f,
                "it has no symbol {name}; define it, and keep it when stripping"
            ),
            Self::Stripped => write!(f, "it has lost its symbols and relocations; {HOW_TO_STRIP}"),
            Self::NoRelocations => write!(
                f,
                "it has no relocations; link it with --emit-relocs, and {HOW_TO_STRIP}"
            ),
            Self::NoDataSection => write!(f, "it is base-relative, and has no .data section"),
            Self::InlinePltCall(place) => write!(
                f,
                "the long call at {place:#x} cannot be relocated; compile with -mbss-plt, \
                 or without -mlongcall"
            ),
            Self::UnknownRelocation(kind) => {
                write!(f, "it has a relocation of the unsupported type {kind}")
            }
            Self::BranchOutOfReach(place) => {
                write!(f, "the branch at {place:#x} cannot reach its target")
            }
            Self::MissingObject(name) => {
                write!(f, "it needs {name}; put that beside it or in SObjs")
            }
            Self::UndefinedSymbol(name) => write!(f, "nothing defines its symbol {name}"),
        }
    }
}

/// Relocates a program and its shared objects, the program first, and returns its entry point.
pub fn link(images: &mut [Image]) -> Result<u32, LoadError> {
    let program = images[0].object.clone();
    let symbol = |name: &'static str| {
        let error = match program.section_of_kind(::object::elf::SHT_SYMTAB) {
            Some(_) => LoadError::NotForAmiga(name),
            None => LoadError::Stripped,
        };
        program.definition(name.as_bytes()).ok_or(error)
    };
    symbol("__amigaos4__")?;
    let entry = images[0].symbol_address(&symbol("_start")?);
    images.iter_mut().try_for_each(relocate::relocate)?;
    dynamic::link(images, [])?;
    Ok(entry)
}
