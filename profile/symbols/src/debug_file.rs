//! Checks that a debug file, which has no code to compare, belongs to the build that ran.

use alloc::vec::Vec;

use hieronymus_recording::{FunctionKind, LinkAddress, Module, NameSource, Names};
use hieronymus_unwind::is_function_start;

use crate::code::Code;
use crate::elf::Elf;
use crate::fault::Fault;
use crate::labels::{Label, Labels};
use crate::placement::{Placement, is_complete};

/// Places the segments in a debug file: as they are `placed` in the program, or else by size.
pub fn place(module: &Module, debug: &Elf, placed: &[Placement]) -> Result<Vec<Placement>, Fault> {
    let mut placements = Vec::new();
    for (index, section) in debug.sections.iter().enumerate().filter(|s| s.1.is_code()) {
        let found = find_section(module, placed, &placements, section.address, section.size);
        placements.extend(found.map(|found| Placement {
            section: index,
            position: None,
            ..found
        }));
    }
    check(module, placed, placements)
}

/// The placement of the code section at `link` in a file without code, unless it is `taken`.
pub fn find_section(
    module: &Module,
    placed: &[Placement],
    taken: &[Placement],
    link: LinkAddress,
    size: u32,
) -> Option<Placement> {
    let is_new = |new: &Placement| taken.iter().all(|old| old.frames != new.frames);
    match placed {
        [] => (module.segments.iter())
            .filter(|segment| segment.size == Some(size))
            .filter_map(|segment| Placement::new(segment.offset, size, link))
            .find(is_new),
        _ => placed
            .iter()
            .find(|&p| p.ends_like(link, size) && is_new(p))
            .cloned(),
    }
}

/// Accepts the `placements` that [`find_section`] gave, if they cover the module.
pub fn check(
    module: &Module,
    placed: &[Placement],
    placements: Vec<Placement>,
) -> Result<Vec<Placement>, Fault> {
    let segments = match placed {
        [] => Vec::from_iter(&module.segments),
        _ => Vec::from_iter(placed.iter().filter_map(|p| module.segment(p.frames.start))),
    };
    match is_complete(module, &segments, &placements) {
        true => Ok(placements),
        false if placed.is_empty() && module.segments.iter().any(|s| s.size.is_none()) => {
            Err(Fault::NothingToCompare)
        }
        false => Err(Fault::OtherBuild),
    }
}

/// Whether the labels agree with the functions that an earlier naming took from a symbol table.
/// Without the program, nothing else shows that two functions have changed places.
pub fn fit_names(labels: &Labels, known: &Names) -> bool {
    let agrees = |label: &Label| match known.function(label.start) {
        Some(function) if function.kind == FunctionKind::Symbol && label.size != 0 => {
            (function.start, function.size) == (label.start, label.size)
        }
        _ => true,
    };
    known.source < NameSource::DebugFile || labels.starts().all(agrees)
}

/// Whether the labels stand at the starts of functions, as far as the code can be read.
///
/// In another build of the same size they land in the middle of other functions. A few may do so
/// in the right one: assembler routines have entries that others fall into.
pub fn fit_code(labels: &Labels, code: &mut Code) -> bool {
    const MOST_CHECKED: usize = 512;
    let (mut checked, mut misplaced) = (0, 0);
    let falls_through = |name: &[u8]| name.starts_with(b"_save") || name.starts_with(b"_rest");
    for label in labels.starts().take(MOST_CHECKED) {
        let follows_code = code.word(label.start.wrapping_sub(4)).is_some();
        if !falls_through(&label.name) && code.word(label.start).is_some() {
            checked += 1;
            let is_start = !follows_code || is_function_start(label.start, |at| code.word(at));
            misplaced += usize::from(!is_start);
        }
    }
    misplaced * 16 <= checked
}
