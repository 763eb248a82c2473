//! `MEMORY`: finds the functions that allocate and free.

use alloc::string::String;
use alloc::vec::Vec;

use hieronymus_recording::{ProbeFact, ProbeNote};
use hieronymus_sampler::{ALLOCATORS, C_LIBRARY, CodeFile, Signature};

use super::files::{Files, Purpose};
use super::libraries::{CLIB4, EXEC, Libraries};
use crate::failure::Outcome;
use crate::naming::Namer;

const NEWLIB: &str = "newlib.library";
/// A program that has this function has clib2. In any other, `malloc` is a stub that leads to a library, or the
/// program's own, whose blocks need not go back to the system at its end.
const PART_OF_CLIB2: &str = "__free_memory_node";
/// clib2's other functions call these.
const LINKED_IN: [&str; 4] = ["free", "realloc", "malloc", "calloc"];

fn of_library(library: &str) -> impl Iterator<Item = &'static Signature> {
    ALLOCATORS.iter().filter(move |it| it.library == library)
}

/// Fails if exec's interface cannot be patched.
pub fn follow_libraries(libraries: &mut Libraries) -> Outcome {
    libraries.find(EXEC, Some("FreeVec"))?;
    of_library(EXEC).for_each(|it| libraries.wrap(EXEC, it));
    for library in [NEWLIB, CLIB4] {
        // Where `free` is not known, every block would be a leak.
        if LINKED_IN.iter().all(|it| libraries.has(library, it)) {
            of_library(C_LIBRARY).for_each(|it| libraries.wrap(library, it));
        }
    }
    Ok(())
}

/// Asks for the C library that is linked into the program at `path`. Returns whether it may have one.
pub fn follow_program(
    path: &str,
    files: &mut Files,
    namer: &Namer,
    places: &[String],
) -> Outcome<bool> {
    let is_wanted = |symbol: &[u8]| {
        LINKED_IN
            .iter()
            .chain([&PART_OF_CLIB2])
            .any(|it| it.as_bytes() == symbol)
    };
    let found = namer
        .find_functions(path, places, &is_wanted)?
        .unwrap_or_default();
    let (parts, allocators): (Vec<_>, Vec<_>) = found
        .functions
        .iter()
        .partition(|it| it.symbol == PART_OF_CLIB2);
    let has_free = allocators.iter().any(|it| it.symbol == LINKED_IN[0]);
    if !parts.is_empty() && has_free && allocators.iter().all(|it| it.entry.is_ok()) {
        for signature in of_library(C_LIBRARY).filter(|it| LINKED_IN.contains(&it.function)) {
            files.want(path.into(), signature.function, Purpose::Memory(signature));
        }
    }
    Ok(!parts.is_empty() || !found.has_names)
}

/// The note for a program that may have a C library, unless that is among the files to patch.
pub fn note_if_missed(path: &str, files: &mut [CodeFile]) -> Option<ProbeNote> {
    let followed = files
        .iter_mut()
        .find(|it| it.functions.iter().any(|it| it.function.frees()));
    // The user should hear of it if the file is not found in memory.
    followed
        .map(|it| it.is_optional = false)
        .is_none()
        .then(|| ProbeNote {
            fact: ProbeFact::NoMalloc,
            file: amiga::text::file_name(path).into(),
            function: String::new(),
            time: 0,
        })
}
