//! Lines from `.stab`.

use alloc::string::String;
use core::ops::Range;

use hieronymus_recording::LinkAddress;

use crate::elf::Elf;
use crate::fault::Fault;
use crate::lines::targets::{Row, Targets};
use crate::reader::{Reader, half, stream, word};
use crate::section_data::open;
use crate::system::System;
use crate::text::{SourceFiles, decode, join, source_path};

const STAB_SIZE: usize = 12;
/// Begins a unit that has strings of its own; its value is their size.
const N_UNDF: u8 = 0x00;
/// A function's address or, without a name, its size.
const N_FUN: u8 = 0x24;
/// A line, at a distance from its function's start.
const N_SLINE: u8 = 0x44;
/// A source file's address or, without a name, its end.
const N_SO: u8 = 0x64;
/// An included file.
const N_SOL: u8 = 0x84;

struct Stabs<'a, 'b> {
    targets: &'a mut Targets<'b>,
    files: &'a mut SourceFiles,
    strings: Reader<'a>,
    /// Where this unit's strings are in the table.
    unit_strings: Range<u32>,
    /// 0 outside a function: an assembler's lines have absolute addresses.
    function: u32,
    /// Where the present file's name is in the table.
    file: u32,
    /// Where the name in the unit's first `N_SO` is. With `-gstabs+` that is its directory.
    directory: Option<u32>,
    follows_source: bool,
    /// The row whose end is not known yet, with the positions of its files' names.
    row: Option<(LinkAddress, Row)>,
    /// The last file that was hit in this unit, and its index among the source files.
    named: Option<(u32, u32)>,
    is_damaged: bool,
}

pub fn read(
    system: &dyn System,
    elf: &Elf,
    targets: &mut Targets,
    files: &mut SourceFiles,
) -> Result<(), Fault> {
    let (entries, strings) = (open(elf, ".stab")?, open(elf, ".stabstr")?);
    let mut stabs = Stabs {
        targets,
        files,
        strings: Reader::new(&*strings),
        unit_strings: 0..0,
        function: 0,
        file: 0,
        directory: None,
        follows_source: false,
        row: None,
        named: None,
        is_damaged: false,
    };
    stream(system, &*entries, 0..entries.size(), &mut |chunk| {
        for stab in chunk.as_chunks::<STAB_SIZE>().0 {
            stabs.take(stab);
            stabs.follows_source = stab[4] == N_SO && word(stab, 0) != 0;
        }
    })?;
    stabs.end_unit();
    match stabs.is_damaged {
        true => Err(Fault::Damaged),
        false => Ok(()),
    }
}

impl Stabs<'_, '_> {
    #[inline]
    fn take(&mut self, stab: &[u8; STAB_SIZE]) {
        let (name, value) = (word(stab, 0), word(stab, 8));
        match stab[4] {
            N_SLINE => {
                let address = LinkAddress(self.function.wrapping_add(value));
                let same_place = self.row.as_ref().filter(|row| row.0 == address);
                let row = Row {
                    file: self.file,
                    line: half(stab, 6).into(),
                    first_file: same_place.map_or(self.file, |row| row.1.first_file),
                };
                self.end_row(address);
                self.row = Some((address, row));
            }
            N_FUN if name == 0 => {
                self.end_row(LinkAddress(self.function.wrapping_add(value)));
                self.function = 0;
            }
            N_FUN => {
                self.end_function(value);
                self.function = value;
            }
            N_SO | N_SOL => {
                if stab[4] == N_SO && name == 0 {
                    self.end_function(value);
                } else if stab[4] == N_SO {
                    self.end_unit();
                    self.directory = self.follows_source.then_some(self.file);
                }
                self.file = self.unit_strings.start.saturating_add(name);
            }
            N_UNDF => {
                self.end_unit();
                self.unit_strings =
                    self.unit_strings.end..self.unit_strings.end.wrapping_add(value);
            }
            _ => {}
        }
    }

    fn end_unit(&mut self) {
        self.end_function(0);
        (self.function, self.named) = (0, None);
    }

    /// Ends a function's last row. Older compilers do not mark that place, and what comes `next`
    /// in the table may lie anywhere in the code, so the symbol table has the last word.
    fn end_function(&mut self, next: u32) {
        if let Some((start, ..)) = self.row {
            let stated = Some(LinkAddress(next)).filter(|&next| next >= start);
            let end = stated
                .into_iter()
                .chain(self.targets.function_end(start))
                .min();
            self.end_row(end.unwrap_or(LinkAddress(start.0.saturating_add(4))));
        }
    }

    #[inline]
    fn end_row(&mut self, end: LinkAddress) {
        if let Some((start, row)) = self.row.take()
            && let Some(hits) = self.targets.hit(start, end)
        {
            match (self.source_file(row.first_file), self.source_file(row.file)) {
                (Some(first_file), Some(file)) => {
                    let line = row.line;
                    self.targets.set(
                        hits,
                        Row {
                            file,
                            line,
                            first_file,
                        },
                    );
                }
                _ => self.is_damaged = true,
            }
        }
    }

    fn source_file(&mut self, name: u32) -> Option<u32> {
        if self.named.is_none_or(|named| named.0 != name) {
            let file = self.string(name).filter(|file| !file.is_empty())?;
            let directory = self.directory.and_then(|at| self.string(at));
            let directory = directory.filter(|path| path.ends_with(['/', ':']));
            let path = source_path(&join(&directory.unwrap_or_default(), &file));
            self.named = Some((name, self.files.index(path)));
        }
        self.named.map(|named| named.1)
    }

    fn string(&mut self, at: u32) -> Option<String> {
        Some(decode(&self.strings.string(&(0..u32::MAX), at)?))
    }
}
