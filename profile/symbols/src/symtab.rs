//! Names from an ELF symbol table.

use alloc::vec::Vec;

use hieronymus_recording::LinkAddress;
use object::BigEndian;
use object::elf::{
    SHT_DYNSYM, SHT_SYMTAB, STB_GLOBAL, STB_LOCAL, STT_FILE, STT_FUNC, STT_GNU_IFUNC, STT_NOTYPE,
    STT_OBJECT, Sym32, SymbolInfo,
};

use crate::elf::{self, Elf};
use crate::fault::Fault;
use crate::functions::Extent;
use crate::labels::{LabelRef, Labels, rank};
use crate::placement::Placement;
use crate::plt::stub_name;
use crate::reader::{load, stream};
use crate::system::{Symbol, System};
use crate::text::{LONGEST_NAME, before_zero};

/// What a scan of the table showed, beside its labels.
#[derive(Default)]
pub struct Table {
    /// The table names more code than `_start`, which survives stripping.
    pub has_names: bool,
    /// The table has local names, and so has not been thinned out.
    has_locals: bool,
    pub fault: Option<Fault>,
}

impl Table {
    pub fn extent(&self) -> Extent {
        match self.has_locals {
            true => Extent::NextLabel,
            false => Extent::EndOfCode,
        }
    }
}

/// Offers `labels` every symbol in the placed sections.
pub fn scan(
    system: &dyn System,
    elf: &Elf,
    placements: &[Placement],
    labels: &mut Labels,
) -> Table {
    let mut table = Table::default();
    let mut file = Vec::new();
    let mut visit = |symbol: &Symbol| {
        let info = SymbolInfo(symbol.info);
        let (binding, kind) = (info.st_bind(), info.st_type());
        if kind == STT_FILE {
            file.clear();
            return file.extend_from_slice(symbol.name);
        }
        let mut here = placements
            .iter()
            .filter(|p| p.section == symbol.section.into());
        let Some((start, size)) = here.find_map(|p| p.symbol(symbol.value, symbol.size)) else {
            return;
        };
        let name = match kind {
            STT_FUNC | STT_GNU_IFUNC => symbol.name,
            STT_NOTYPE if !is_marker(symbol.name) => symbol.name,
            STT_OBJECT => return labels.mark_end(start),
            _ => return,
        };
        let stub = stub_name(name);
        let name = stub.as_deref().unwrap_or(name);
        let local = binding == STB_LOCAL;
        table.has_names |= name != b"_start";
        table.has_locals |= local;
        let visibility = u8::from(!local) + u8::from(binding == STB_GLOBAL);
        labels.offer(LabelRef {
            start,
            size,
            rank: rank(name, kind != STT_NOTYPE, visibility),
            name,
            file: if local && stub.is_none() { &file } else { &[] },
        });
    };
    let fault = read(system, elf, &mut visit).err();
    for placement in placements {
        labels.mark_end(placement.frames.end);
    }
    Table { fault, ..table }
}

/// Whether a label is the compiler's or the assembler's own.
pub fn is_marker(name: &[u8]) -> bool {
    matches!(name, [] | [b'.' | b'$', ..] | b"gcc2_compiled.")
}

fn read(system: &dyn System, elf: &Elf, visit: &mut dyn FnMut(&Symbol)) -> Result<(), Fault> {
    let of_kind = |kind| elf.sections.iter().find(|section| section.kind == kind);
    let (full, exported) = (of_kind(SHT_SYMTAB), of_kind(SHT_DYNSYM));
    // A stripped shared object may keep a table with next to nothing in it.
    let exported = exported.filter(|dynamic| full.is_none_or(|full| full.size < dynamic.size));
    let Some(table) = exported.filter(|table| table.bytes.is_some()).or(full) else {
        return Ok(());
    };
    let entries = table.bytes.clone().ok_or(Fault::Damaged)?;
    let strings = elf.sections.get(table.link as usize);
    let strings = strings
        .and_then(|s| s.bytes.clone())
        .ok_or(Fault::Damaged)?;
    let is_sound = !elf.sections.iter().any(|section| section.is_lost());
    if table.kind == SHT_SYMTAB && is_sound && system.scan_symbols(&elf.path, visit) {
        return Ok(());
    }

    let strings = load(&*elf.file, strings)?;
    let mut result = Ok(());
    stream(system, &*elf.file, entries, &mut |chunk| {
        for entry in elf::entries::<Sym32<BigEndian>>(chunk) {
            let Some(name) = strings.get(entry.st_name.get(BigEndian) as usize..) else {
                result = Err(Fault::Damaged);
                continue;
            };
            visit(&Symbol {
                name: before_zero(&name[..name.len().min(LONGEST_NAME)]),
                value: LinkAddress(entry.st_value.get(BigEndian)),
                size: entry.st_size.get(BigEndian),
                info: entry.st_info.0,
                section: entry.st_shndx.get(BigEndian).0,
            });
        }
    })?;
    result
}
