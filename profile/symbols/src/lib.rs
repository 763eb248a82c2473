//! Names the addresses of a module.
//!
//! [`name`] tries each source of names in turn, best first, on the offsets that are still unnamed:
//! symbol tables, debug files, linker maps, interface slots, and last the code itself. Files are
//! streamed past the sampled offsets, so memory follows the samples and not the file.
//!
//! Every file is untrusted. A damaged one loses its own names, in bounded time, memory and stack.

#![no_std]

extern crate alloc;

mod callers;
mod checksums;
mod code;
mod code_traits;
mod debug_file;
#[cfg(feature = "disk")]
mod disk;
mod elf;
mod entries;
mod fault;
mod fingerprint;
mod functions;
mod given;
#[cfg(feature = "inlined")]
mod inlined;
mod labels;
mod lines;
mod map;
mod merge;
mod naming;
mod placement;
mod plt;
mod problems;
mod reader;
mod relocations;
mod request;
mod sampled_code;
mod search;
mod section_data;
mod section_search;
mod slot_tables;
mod slots;
mod supplements;
mod survey;
mod symtab;
mod system;
mod text;
mod unoptimised;
mod xml;

#[cfg(feature = "disk")]
pub use disk::Disk;
pub use elf::is_elf;
pub use entries::{FoundFunction, FoundFunctions, find_functions, shared_objects};
pub use given::{Named, UnusedFile, review};
pub use naming::{name, name_and_list_files};
pub use request::{FileRole, Request, UsedFile};
pub use slot_tables::{context_slots, interfaces};
pub use slots::{SlotName, slot_names};
pub use survey::{as_loaded, every_instruction};
pub use system::{File, Symbol, System};
