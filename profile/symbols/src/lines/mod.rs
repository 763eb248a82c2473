//! Source lines for the sampled offsets, from DWARF and from stabs.
//!
//! Both formats are lists of rows, each of which holds from its address up to the next row's. The
//! rows are streamed past the sampled addresses, and a file's name is read only for a row that hits.

mod dwarf;
mod dwarf_units;
mod inlined_too;
mod stabs;
mod targets;

use alloc::vec::Vec;

use hieronymus_recording::{Function, Line};

use crate::elf::Elf;
use crate::fault::Fault;
use crate::placement::Placement;
use crate::system::System;
use crate::text::SourceFiles;
pub use inlined_too::inlined_too;
use targets::Targets;

/// The lines that can be read, in order of offset, and whether all could. Each function that has
/// lines gets its source file. `shared` has the strings that `dwz` has moved out of `elf`.
pub fn find(
    system: &dyn System,
    (elf, shared): (&Elf, Option<&Elf>),
    placements: &[Placement],
    offsets: &[u32],
    functions: &mut [Function],
    files: &mut SourceFiles,
) -> (Vec<Line>, Result<(), Fault>) {
    let mut targets = Targets::new(placements, offsets, functions);
    let result = dwarf::read(system, elf, shared, &mut targets, files).and(stabs::read(
        system,
        elf,
        &mut targets,
        files,
    ));
    let (lines, sources) = targets.finish();

    // A static function in a header has a copy in each unit, and only the units tell them apart.
    let mut order = Vec::from_iter(0..functions.len() as u32);
    let key = |&index: &u32| (sources[index as usize], &functions[index as usize].name);
    sort::ascending(&mut order, key);
    let alone = order.chunk_by(|a, b| key(a) == key(b)).flat_map(|copies| {
        let has_no_unit = |&&index: &&u32| functions[index as usize].file.is_none();
        copies
            .iter()
            .filter(move |index| copies.len() == 1 || has_no_unit(index))
    });
    for index in Vec::from_iter(alone.map(|&index| index as usize)) {
        functions[index].file = sources[index].or(functions[index].file);
    }
    (lines, result)
}
