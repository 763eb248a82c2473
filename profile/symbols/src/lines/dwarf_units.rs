//! Walks the compilation units of `.debug_info`, reading only the first entry of each.
//!
//! That section may be larger than an Amiga's memory, so `gimli` is given one piece at a time.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use gimli::{AttributeValue, BigEndian, EndianSlice};
use hieronymus_recording::LinkAddress;

use crate::elf::Elf;
use crate::fault::Fault;
use crate::lines::targets::Targets;
use crate::reader::{Reader, load, word};
use crate::section_data;
use crate::system::File;
use crate::text::decode;

pub type Slice<'a> = EndianSlice<'a, BigEndian>;

/// How much is read of a unit, and at first of its abbreviations.
const PIECE: u32 = 4096;
/// In place of a length, it announces one of 64 bits.
const DWARF64: u32 = u32::MAX;

impl From<gimli::Error> for Fault {
    fn from(_: gimli::Error) -> Self {
        Self::Damaged
    }
}

/// What the lines need of a compilation unit.
pub struct Unit {
    /// The position of its line program in `.debug_line`.
    pub program: u32,
    /// Where the compiler ran.
    pub directory: String,
}

/// The string tables, which are read as their strings are needed.
pub struct Strings<'a> {
    pub general: Reader<'a>,
    pub line: Reader<'a>,
    pub shared: Option<Reader<'a>>,
    pub offsets: Reader<'a>,
}

impl Strings<'_> {
    /// `base` is where the unit's part of `.debug_str_offsets` begins.
    pub fn get(&mut self, value: AttributeValue<Slice>, base: usize) -> Result<String, Fault> {
        let (table, at) = match value {
            AttributeValue::String(text) => return Ok(decode(&text)),
            AttributeValue::DebugStrRef(at) => (&mut self.general, at.0),
            AttributeValue::DebugLineStrRef(at) => (&mut self.line, at.0),
            AttributeValue::DebugStrRefSup(at) => match &mut self.shared {
                Some(shared) => (shared, at.0),
                None => return Ok(String::new()),
            },
            AttributeValue::DebugStrOffsetsIndex(index) => {
                let at = self
                    .offsets
                    .word(base.wrapping_add(index.0.wrapping_mul(4)) as u32);
                (&mut self.general, at.ok_or(Fault::Damaged)? as usize)
            }
            _ => return Err(Fault::Damaged),
        };
        let text = table.string(&(0..u32::MAX), at as u32);
        Ok(decode(&text.ok_or(Fault::Damaged)?))
    }
}

/// The bytes that follow the length at `at`, with which a unit or a line program begins.
pub fn contents(section: &dyn File, at: u32) -> Result<Range<u32>, Fault> {
    let head = load(section, at..at.saturating_add(12).min(section.size()))?;
    let (start, length) = match word(&head, 0) {
        DWARF64 => (at.checked_add(12), word(&head, 8)),
        length => (at.checked_add(4), length),
    };
    let range = start.and_then(|start| Some(start..start.checked_add(length)?));
    (range.filter(|range| range.end <= section.size())).ok_or(Fault::Damaged)
}

/// By its position, whether each unit that `.debug_aranges` lists has a target in its code.
pub fn sampled_units(elf: &Elf, targets: &Targets) -> Result<BTreeMap<u32, bool>, Fault> {
    let section = section_data::open(elf, ".debug_aranges")?;
    let bytes = load(&*section, 0..section.size())?;
    let mut units = BTreeMap::new();
    let mut lists = gimli::DebugAranges::new(&bytes, BigEndian).headers();
    while let Some(list) = lists.next()? {
        let is_sampled = units.entry(list.debug_info_offset().0 as u32).or_default();
        let mut entries = list.entries();
        while let Some(range) = entries.next()?.map(|entry| entry.range()) {
            let addresses = LinkAddress(range.begin as u32)..LinkAddress(range.end as u32);
            *is_sampled = *is_sampled || !targets.within(addresses).is_empty();
        }
    }
    Ok(units)
}

/// The unit at `at` in `info`, unless it is of a kind that has no code.
pub fn read_unit(
    info: &dyn File,
    at: u32,
    abbreviations: &dyn File,
    strings: &mut Strings,
) -> Result<Option<Unit>, Fault> {
    let whole = contents(info, at)?;
    let length = (whole.len() as u32).min(PIECE);
    let mut piece = load(info, at..whole.start + length)?;
    // `gimli` refuses a unit that is shorter than its length says.
    piece[(whole.start - at) as usize - 4..][..4].copy_from_slice(&length.to_be_bytes());
    let header = gimli::DebugInfo::new(&piece, BigEndian).units().next()?;
    let header = header.ok_or(Fault::Damaged)?;
    let table = read_abbreviations(abbreviations, header.debug_abbrev_offset().0 as u32)?;

    let mut entries = header.entries_raw(&table, None)?;
    let first = entries.read_abbreviation()?.ok_or(Fault::Damaged)?;
    if ![gimli::DW_TAG_compile_unit, gimli::DW_TAG_skeleton_unit].contains(&first.tag()) {
        return Ok(None);
    }
    let (mut program, mut directory, mut base) = (None, None, 0);
    for &specification in first.attributes() {
        let attribute = entries.read_attribute(specification)?;
        // The raw value spares the Amiga's executable the decoding of every other attribute.
        let value = attribute.raw_value();
        let position = value
            .offset_value()
            .or(value.udata_value().map(|at| at as usize));
        match attribute.name() {
            gimli::DW_AT_stmt_list => program = position,
            gimli::DW_AT_str_offsets_base => base = position.unwrap_or(0),
            gimli::DW_AT_comp_dir => directory = Some(value),
            _ => {}
        }
    }
    let directory = directory
        .map(|value| strings.get(value, base))
        .transpose()?;
    Ok(program.map(|program| Unit {
        program: program as u32,
        directory: directory.unwrap_or_default(),
    }))
}

/// A table does not state its length, so more is read until all of it is there.
pub fn read_abbreviations(section: &dyn File, at: u32) -> Result<gimli::Abbreviations, Fault> {
    let mut length = PIECE;
    loop {
        let end = at.saturating_add(length).min(section.size());
        let mut bytes: Vec<u8> = load(section, at..end)?;
        // An unfinished number, so that a table that is cut between two entries is seen to be.
        bytes.push(0x80);
        let table = gimli::DebugAbbrev::new(&bytes, BigEndian);
        match table.abbreviations(gimli::DebugAbbrevOffset(0)) {
            Err(gimli::Error::UnexpectedEof(_)) if end < section.size() => length *= 4,
            table => return Ok(table?),
        }
    }
}
