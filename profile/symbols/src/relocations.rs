//! Finds the bits of a file's code that differ in memory, because the loader rewrites them.

use core::ops::Range;

use hieronymus_patch::FileWord;
use object::BigEndian;
use object::elf::{
    R_PPC_ADDR24, R_PPC_ADDR32, R_PPC_LOCAL24PC, R_PPC_NONE, R_PPC_PLT32, R_PPC_PLTREL24,
    R_PPC_PLTREL32, R_PPC_REL24, R_PPC_REL32, R_PPC_RELATIVE, R_PPC_UADDR32, Rel32, Rela32,
    RelocationType, SHT_REL, SHT_RELA,
};

use crate::elf::{Elf, Section, entries};
use crate::fault::Fault;
use crate::reader::stream;
use crate::system::System;

const BRANCH_TARGET: u32 = 0x03ff_fffc;
const LOW_HALF: u32 = 0xffff;

/// Sets the `relocated` bits of `words`, which are in order and from the section at `index`.
pub fn mark(
    system: &dyn System,
    elf: &Elf,
    index: usize,
    words: &mut [FileWord],
) -> Result<(), Fault> {
    let section = &elf.sections[index];
    let has_plt = elf.section(".plt").is_some();
    for word in &mut *words {
        word.relocated = without_relocation(word, section, has_plt);
    }
    let mut marker = Marker {
        words,
        base: section.address.0,
        gap: 0..0,
    };
    // The dynamic tables are loaded, and apply to all sections.
    let applies = |table: &&Section| {
        matches!(table.kind, SHT_RELA | SHT_REL)
            && (table.info as usize == index || table.is_loaded())
    };
    for table in elf.sections.iter().filter(applies) {
        let bytes = table.bytes.clone().ok_or(Fault::Damaged)?;
        stream(system, &*elf.file, bytes, &mut |chunk| match table.kind {
            SHT_RELA => entries::<Rela32<BigEndian>>(chunk)
                .iter()
                .for_each(|it| marker.add(it.r_offset.get(BigEndian), || it.r_type(BigEndian))),
            _ => entries::<Rel32<BigEndian>>(chunk)
                .iter()
                .for_each(|it| marker.add(it.r_offset.get(BigEndian), || it.r_type(BigEndian))),
        })?;
    }
    Ok(())
}

/// The bits that depend on where other sections are loaded, in the code for which a linker or
/// `strip` may leave no relocation: a branch out of the section, and a stub of a secure PLT.
fn without_relocation(word: &FileWord, section: &Section, has_plt: bool) -> u32 {
    const BRANCH: u32 = 18;
    const LIS_R11: u32 = 0x3d60;
    const LWZ_R11_R11: u32 = 0x816b;
    let distance = ((word.value & BRANCH_TARGET) << 6).cast_signed() >> 6;
    if word.value >> 26 == BRANCH && word.at.wrapping_add_signed(distance) >= section.size {
        BRANCH_TARGET
    } else if has_plt && matches!(word.value >> 16, LIS_R11 | LWZ_R11_R11) {
        LOW_HALF
    } else {
        0
    }
}

struct Marker<'a> {
    words: &'a mut [FileWord],
    /// The link address of their section.
    base: u32,
    /// Distances at which no relocation touches any of the words. A table is mostly in order, so
    /// nearly every entry falls in the same gap as the one before it.
    gap: Range<u32>,
}

impl Marker<'_> {
    #[inline]
    fn add(&mut self, link_address: u32, kind: impl Fn() -> RelocationType) {
        let at = link_address.wrapping_sub(self.base);
        if !self.gap.contains(&at) {
            self.search(at, kind());
        }
    }

    #[inline(never)]
    fn search(&mut self, at: u32, kind: RelocationType) {
        let next = self.words.partition_point(|word| word.at < at & !3);
        let (before, after) = self.words.split_at_mut(next);
        let end = after
            .first()
            .map_or(u32::MAX, |word| word.at.saturating_sub(3));
        self.gap = before.last().map_or(0, |word| word.at + 4)..end;
        // A field that is not aligned reaches into the following word.
        let bits = u64::from(field(kind, at)) << 32 >> (8 * (at % 4));
        for word in after.iter_mut().take(2) {
            match word.at - (at & !3) {
                0 => word.relocated |= (bits >> 32) as u32,
                4 => word.relocated |= bits as u32,
                _ => {}
            }
        }
    }
}

/// The bits that a relocation may rewrite, of the four bytes from `at` on.
///
/// Types are not listed one by one, because AmigaOS has its own, such as 213 in base-relative code.
/// One that points at the second half of an instruction rewrites its 16-bit operand.
fn field(kind: RelocationType, at: u32) -> u32 {
    match kind {
        R_PPC_NONE => 0,
        R_PPC_REL24 | R_PPC_PLTREL24 | R_PPC_LOCAL24PC | R_PPC_ADDR24 => BRANCH_TARGET,
        R_PPC_ADDR32 | R_PPC_UADDR32 | R_PPC_REL32 | R_PPC_RELATIVE | R_PPC_PLT32
        | R_PPC_PLTREL32 => !0,
        _ if at % 4 == 2 => LOW_HALF << 16,
        _ => !0,
    }
}
