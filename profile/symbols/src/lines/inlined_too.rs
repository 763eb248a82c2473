//! Which functions have inlined copies as well as code of their own, by `.debug_info`.
//!
//! Such a function and its copies refer to one abstract origin. Only the units that hold the functions
//! are read, so the copies of a header's function in other units are not seen.

use alloc::vec::Vec;

use gimli::{AttributeValue, BigEndian};

use crate::elf::Elf;
use crate::fault::Fault;
use crate::lines::dwarf_units::{contents, read_abbreviations, sampled_units};
use crate::lines::targets::Targets;
use crate::placement::Placement;
use crate::reader::load;
use crate::section_data::open;
use crate::system::{File, System};

/// Origins are positions in `.debug_info`.
#[derive(Default)]
struct Origins {
    /// The link address and the origin of each function that has both.
    of_functions: Vec<(u32, usize)>,
    of_copies: Vec<usize>,
}

/// Those of `starts` that have copies, in order. Frame offsets must be link addresses. `None` if the
/// file has no DWARF that can be read.
pub fn inlined_too(
    system: &dyn System,
    elf: &Elf,
    placements: &[Placement],
    starts: &[u32],
) -> Option<Vec<u32>> {
    let info = open(elf, ".debug_info").ok().filter(|it| it.size() != 0)?;
    let abbreviations = open(elf, ".debug_abbrev").ok()?;
    let wanted = sampled_units(elf, &Targets::new(placements, starts, &[])).unwrap_or_default();
    let (mut origins, mut at) = (Origins::default(), 0);
    while let Some(unit) = contents(&*info, at).ok().filter(|it| !it.is_empty()) {
        if wanted.get(&at) != Some(&false) && !system.interrupted() {
            // A damaged unit loses only its own answers.
            _ = origins.read(&*info, at..unit.end, &*abbreviations);
        }
        at = unit.end;
    }
    let copies = sort::unique(origins.of_copies);
    let functions = origins.of_functions.iter();
    let copied = functions.filter(|it| copies.binary_search(&it.1).is_ok());
    Some(sort::unique(copied.map(|it| it.0)))
}

impl Origins {
    fn read(
        &mut self,
        info: &dyn File,
        unit: core::ops::Range<u32>,
        abbreviations: &dyn File,
    ) -> Result<(), Fault> {
        let bytes = load(info, unit.clone())?;
        let header = gimli::DebugInfo::new(&bytes, BigEndian).units().next()?;
        let header = header.ok_or(Fault::Damaged)?;
        let table = read_abbreviations(abbreviations, header.debug_abbrev_offset().0 as u32)?;
        let mut entries = header.entries_raw(&table, None)?;
        while !entries.is_empty() {
            let Some(entry) = entries.read_abbreviation()? else {
                continue;
            };
            let is_copy = entry.tag() == gimli::DW_TAG_inlined_subroutine;
            if !is_copy && entry.tag() != gimli::DW_TAG_subprogram {
                entries.skip_attributes(entry.attributes())?;
                continue;
            }
            let (mut origin, mut start) = (None, None);
            for &specification in entry.attributes() {
                let attribute = entries.read_attribute(specification)?;
                match (attribute.name(), attribute.raw_value()) {
                    (gimli::DW_AT_abstract_origin, AttributeValue::UnitRef(at)) => {
                        origin = Some(at.0.wrapping_add(unit.start as usize));
                    }
                    (gimli::DW_AT_abstract_origin, AttributeValue::DebugInfoRef(at)) => {
                        origin = Some(at.0);
                    }
                    (gimli::DW_AT_low_pc, AttributeValue::Addr(at)) => start = Some(at as u32),
                    _ => {}
                }
            }
            match is_copy {
                true => self.of_copies.extend(origin),
                false => self.of_functions.extend(start.zip(origin)),
            }
        }
        Ok(())
    }
}
