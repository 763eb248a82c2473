//! The Kickstart modules as DOS knows them: their files in `SYS:Kickstart`, and their tracking.

use super::disk::with_fs;
use super::fs::{Path, Volume};
use super::tracking;
use crate::truth::symbols::{Role, Symbol};
use crate::{Quirk, Sim};
use object::elf;
use std::ops::Range;

const DRAWER: &str = "Kickstart";
const LINK_ADDRESS: u32 = 0x0100_0000;
const FILE_HEADER_BYTES: u32 = 52;
const PROGRAM_HEADER_BYTES: u32 = 32;
const SECTION_HEADER_BYTES: u32 = 40;
const SYMBOL_BYTES: u32 = 16;
const TEXT_SECTION: u16 = 1;

/// Puts each Kickstart module's file in `SYS:Kickstart`. Call it once every module has been built.
pub fn install(sim: &Sim) {
    for module in sim.kickstart_modules() {
        let Range { start, end } = module.addresses;
        let cells = sim.memory.cells(start, end - start);
        let code = Vec::from_iter(cells.iter().map(std::cell::Cell::get));
        let mut functions = Vec::new();
        if sim.has_quirk(Quirk::KickstartSymbols) {
            // The first symbol is `_start`, which even a stripped file has.
            functions.extend(module.symbols.iter().skip(1).map(|symbol| {
                let offsets = symbol.addresses.start - start..symbol.addresses.end - start;
                (private_name(symbol), offsets)
            }));
        }
        let path = Path::new(Volume::System, &[DRAWER, module.name]);
        with_fs(sim, |fs| fs.add_fixed(path, file(&code, &functions).into()));
        if sim.has_quirk(Quirk::TrackedKickstart) {
            // The name has no volume, since the boot loader knows none.
            tracking::track_range(sim, &format!("{DRAWER}/{}", module.name), start..end);
        }
    }
}

/// A name for a symbol table: `Read`, `Read_body` for the code below it, or `private_0x2f48`.
fn private_name(symbol: &Symbol) -> String {
    match symbol.role {
        Role::Inside => symbol.name.replace(" (inside)", "_body"),
        Role::Plain | Role::Launcher => symbol.name.replace("?+", "private_"),
    }
}

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_be_bytes()).collect()
}

fn halves(high: impl Into<u32>, low: impl Into<u32>) -> u32 {
    high.into() << 16 | low.into()
}

/// Appends a name to a string table, and returns its index.
fn add_string(table: &mut Vec<u8>, name: &str) -> u32 {
    let index = table.len() as u32;
    table.extend(name.bytes().chain([0]));
    index
}

/// An executable with one section of code, which needs no relocations.
fn file(code: &[u8], functions: &[(String, Range<u32>)]) -> Vec<u8> {
    let (text_at, text_bytes) = (FILE_HEADER_BYTES + PROGRAM_HEADER_BYTES, code.len() as u32);
    let text_address = LINK_ADDRESS + text_at;

    let (mut strings, mut symbols) = (vec![0], vec![0; SYMBOL_BYTES as usize]);
    let mut add_symbol = |name: &str, value, size, kind: u8, section: u16| {
        let info = halves(u16::from(elf::STB_GLOBAL << 4 | kind) << 8, section);
        symbols.extend(words(&[add_string(&mut strings, name), value, size, info]));
    };
    add_symbol("_start", text_address, 0, elf::STT_NOTYPE, TEXT_SECTION);
    add_symbol("__amigaos4__", 1, 0, elf::STT_NOTYPE, elf::SHN_ABS);
    for (name, offsets) in functions {
        let (address, size) = (text_address + offsets.start, offsets.len() as u32);
        add_symbol(name, address, size, elf::STT_FUNC, TEXT_SECTION);
    }
    let [text, symtab, strtab] =
        [".text", ".symtab", ".strtab"].map(|name| add_string(&mut strings, name));
    strings.resize(strings.len().next_multiple_of(4), 0);

    let (symbol_bytes, string_bytes) = (symbols.len() as u32, strings.len() as u32);
    let symbols_at = text_at + text_bytes;
    let strings_at = symbols_at + symbol_bytes;
    let executable = elf::SHF_ALLOC | elf::SHF_EXECINSTR;
    #[rustfmt::skip]
    let sections = [
        // name, type, flags, address, offset, size, link, info, alignment, size of an entry
        [0; 10],
        [text, elf::SHT_PROGBITS, executable, text_address, text_at, text_bytes, 0, 0, 4, 0],
        [symtab, elf::SHT_SYMTAB, 0, 0, symbols_at, symbol_bytes, 3, 1, 4, SYMBOL_BYTES],
        [strtab, elf::SHT_STRTAB, 0, 0, strings_at, string_bytes, 0, 0, 1, 0],
    ];
    let version = elf::EV_CURRENT;
    #[rustfmt::skip]
    let headers = words(&[
        u32::from_be_bytes(elf::ELFMAG),
        u32::from_be_bytes([elf::ELFCLASS32, elf::ELFDATA2MSB, version, 0]), 0, 0,
        halves(elf::ET_EXEC, elf::EM_PPC), version.into(), text_address,
        FILE_HEADER_BYTES, strings_at + string_bytes, 0,
        halves(FILE_HEADER_BYTES, PROGRAM_HEADER_BYTES), halves(1_u16, SECTION_HEADER_BYTES),
        halves(4_u16, 3_u16),
        // The program header.
        elf::PT_LOAD, text_at, text_address, text_address, text_bytes, text_bytes,
        elf::PF_R | elf::PF_X, 4,
    ]);
    let sections = words(sections.as_flattened());
    [&headers, code, &symbols, &strings, &sections].concat()
}
