//! Moves an executable to its blocks' addresses, by the relocations that the linker kept.

use object::elf;

use super::LoadError;
use super::image::Image;
use super::object::{Object, Relocation, Symbol};

/// The 16-bit PC-relative types of position-independent code, which `object` does not name.
const R_PPC_REL16: u32 = 249;
const R_PPC_REL16_LO: u32 = 250;
const R_PPC_REL16_HI: u32 = 251;
const R_PPC_REL16_HA: u32 = 252;

/// With `-mlongcall`, these mark the `mtctr` and the `bctrl` of a call through the PLT.
const R_PPC_PLTSEQ: u32 = 119;
const R_PPC_PLTCALL: u32 = 120;

/// The Amiga's own types, for `-mbaserel`: a distance from the start of `.data`, which r2 points at.
const R_PPC_AMIGAOS_BREL: u32 = 210;
const R_PPC_AMIGAOS_BREL_LO: u32 = 211;
const R_PPC_AMIGAOS_BREL_HI: u32 = 212;
const R_PPC_AMIGAOS_BREL_HA: u32 = 213;

const NOP: u32 = 0x6000_0000;
const BRANCH_OPCODE: u32 = 18;

/// The displacement fields of `b` and `bc`.
pub(super) const BRANCH_FIELD: u32 = 0x03ff_fffc;
const CONDITIONAL_BRANCH_FIELD: u32 = 0xfffc;

pub(super) fn is_base_relative(object: &Object) -> bool {
    let tables = object.sections().iter().enumerate();
    let mut relocations = tables
        .filter(|(_, table)| table.kind == elf::SHT_RELA)
        .flat_map(|(index, _)| object.relocations(index));
    relocations.any(|it| matches!(it.kind, R_PPC_AMIGAOS_BREL..=R_PPC_AMIGAOS_BREL_HA))
}

/// Applies the static relocations. A shared object moves in one piece and needs only its dynamic
/// ones, which [`super::dynamic`] applies.
pub fn relocate(image: &mut Image) -> Result<(), LoadError> {
    let object = image.object.clone();
    if object.is_shared() {
        return Ok(());
    }
    let sections = object.sections();
    let got = object
        .definition(b"_GLOBAL_OFFSET_TABLE_")
        .map(|symbol| symbol.value)
        .or_else(|| stripped_got(&object));
    let mut found = false;
    for (index, table) in sections.iter().enumerate() {
        let applies = sections
            .get(table.info)
            .is_some_and(|target| target.is_loaded());
        if table.kind != elf::SHT_RELA || table.is_loaded() || !applies {
            continue;
        }
        found = true;
        for relocation in object
            .relocations(index)
            .filter(|r| r.kind != elf::R_PPC_NONE)
        {
            let symbol = object.symbol(table.link, relocation.symbol);
            let symbol = symbol.ok_or_else(LoadError::lost_symbol)?;
            apply(image, relocation, &symbol, got)?;
        }
    }
    // Code that uses no address needs no relocations, but a program with data has lost them.
    let data: [&[u8]; 5] = [b".rodata", b".data", b".sdata", b".bss", b".sbss"];
    if !found
        && sections
            .iter()
            .any(|section| section.is_loaded() && data.contains(&&*section.name))
    {
        return Err(LoadError::NoRelocations);
    }
    Ok(())
}

/// Where a stripped file's code points into its global offset table: after the `blrl` by which
/// it finds the table.
fn stripped_got(object: &Object) -> Option<u32> {
    const BLRL: [u8; 4] = [0x4e, 0x80, 0x00, 0x21];
    let got = object.section_named(b".got")?;
    let index = object.data(got).chunks(4).position(|word| word == BLRL)?;
    Some(object.sections()[got].address + 4 * (index as u32 + 1))
}

fn apply(
    image: &mut Image,
    relocation: Relocation,
    symbol: &Symbol,
    got: Option<u32>,
) -> Result<(), LoadError> {
    let Relocation {
        place,
        kind,
        addend,
        ..
    } = relocation;
    let target = image.symbol_address(symbol).wrapping_add(addend);
    let distance = target.wrapping_sub(image.runtime_address(place));
    match kind {
        elf::R_PPC_REL32 => image.set_word(place, distance),
        R_PPC_REL16 | R_PPC_REL16_LO => image.set_half(place, distance),
        R_PPC_REL16_HI => image.set_half(place, distance >> 16),
        R_PPC_REL16_HA => image.set_half(place, high_adjusted(distance)),
        elf::R_PPC_REL24 | elf::R_PPC_PLTREL24 | elf::R_PPC_LOCAL24PC => {
            move_branch(image, place, BRANCH_FIELD)
        }
        elf::R_PPC_REL14 | elf::R_PPC_REL14_BRTAKEN | elf::R_PPC_REL14_BRNTAKEN => {
            move_branch(image, place, CONDITIONAL_BRANCH_FIELD)
        }
        // Where the target is in reach, the linker has made such a call `nop`s and a plain branch.
        elf::R_PPC_PLT16_HA | elf::R_PPC_PLT16_LO | R_PPC_PLTSEQ | R_PPC_PLTCALL => {
            match image.word(place & !3)? {
                NOP => Ok(()),
                word if word >> 26 == BRANCH_OPCODE => move_branch(image, place, BRANCH_FIELD),
                _ => Err(LoadError::InlinePltCall(place)),
            }
        }
        // The linker keeps no relocation for the table's entry, only for the code that loads it.
        elf::R_PPC_GOT16 => {
            let offset = image.field(place, 2)?;
            let offset = i16::from_be_bytes([offset[0], offset[1]]);
            let got = got.ok_or_else(LoadError::lost_symbol)?;
            image.set_word(got.wrapping_add_signed(offset.into()), target)
        }
        R_PPC_AMIGAOS_BREL..=R_PPC_AMIGAOS_BREL_HA => {
            let base = image.data_base().ok_or(LoadError::NoDataSection)?;
            let offset = target.wrapping_sub(base);
            match kind {
                R_PPC_AMIGAOS_BREL_LO => image.set_half(place, offset),
                R_PPC_AMIGAOS_BREL_HI => image.set_half(place, offset >> 16),
                R_PPC_AMIGAOS_BREL_HA => image.set_half(place, high_adjusted(offset)),
                _ => image.set_word(place, offset),
            }
        }
        // Offsets from a base register, which stay as they are.
        elf::R_PPC_SDAREL16 | elf::R_PPC_EMB_SDA21 | elf::R_PPC_TLS..=elf::R_PPC_TLSLD => Ok(()),
        _ => store_address(image, place, kind, target),
    }
}

/// Applies one of the types that store an address or half of one.
pub(super) fn store_address(
    image: &mut Image,
    place: u32,
    kind: u32,
    address: u32,
) -> Result<(), LoadError> {
    match kind {
        elf::R_PPC_ADDR32 | elf::R_PPC_UADDR32 => image.set_word(place, address),
        elf::R_PPC_ADDR16_LO => image.set_half(place, address),
        elf::R_PPC_ADDR16_HI => image.set_half(place, address >> 16),
        elf::R_PPC_ADDR16_HA => image.set_half(place, high_adjusted(address)),
        _ => Err(LoadError::UnknownRelocation(kind)),
    }
}

/// The upper half of `value`, for code that adds the lower half as a signed number.
pub(super) fn high_adjusted(value: u32) -> u32 {
    value.wrapping_add(0x8000) >> 16
}

/// Keeps a branch pointing where the linker pointed it, which may be a stub and not its symbol.
fn move_branch(image: &mut Image, place: u32, field: u32) -> Result<(), LoadError> {
    let instruction = image.word(place)?;
    let unused = field.leading_zeros();
    let displacement = ((instruction & field) << unused).cast_signed() >> unused;
    let target = place.wrapping_add_signed(displacement);
    // A call of a missing weak function goes nowhere, and is never taken.
    if image.object.section_at(target).is_none() {
        return Ok(());
    }
    let target = image.runtime_address(target);
    point_branch(image, place, field, target)
}

/// Points the branch at the link address `place` to the runtime address `target`.
pub(super) fn point_branch(
    image: &mut Image,
    place: u32,
    field: u32,
    target: u32,
) -> Result<(), LoadError> {
    let distance = target.wrapping_sub(image.runtime_address(place));
    if distance.wrapping_add(field / 2 + 2) > field {
        return Err(LoadError::BranchOutOfReach(place));
    }
    let instruction = image.word(place)?;
    image.set_word(place, instruction & !field | distance & field)
}
