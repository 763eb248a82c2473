//! Names the stubs through which a dynamically linked file calls a shared object: `name@plt`.
//!
//! In the old kind of PLT (`-mbss-plt`) the loader writes the stubs into `.plt`, at the addresses
//! that `.rela.plt` gives. In the secure kind `.plt` is a table of addresses, and the linker has put
//! the stubs after the program's code.

use alloc::vec::Vec;

use hieronymus_recording::LinkAddress;
use object::BigEndian;
use object::elf::{Rela32, Sym32};

use crate::code::Code;
use crate::elf::{self, Elf};
use crate::labels::{LabelRef, Labels, rank};
use crate::placement::Placement;
use crate::reader::Reader;

const SYMBOL_SIZE: u32 = size_of::<Sym32<BigEndian>>() as u32;
const OLD_STUB_SIZE: u32 = 8;
const SECURE_STUB_SIZE: u32 = 16;
const LIS_R11: u32 = 0x3d60;
const MTCTR_R11: u32 = 0x7d69_03a6;
const BCTR: u32 = 0x4e80_0420;

/// Offers `labels` a name for each stub.
pub fn scan(
    elf: &Elf,
    placements: &[Placement],
    code: &mut Code,
    labels: &mut Labels,
) -> Option<()> {
    let plt = elf.section(".plt")?;
    let symbols = elf.section(".dynsym")?;
    let strings = elf.sections.get(symbols.link as usize)?.bytes.clone()?;
    let relocations = elf.load(".rela.plt")?;
    // Each entry's address, and the index of its symbol.
    let entry =
        |it: &Rela32<BigEndian>| (LinkAddress(it.r_offset.get(BigEndian)), it.r_sym(BigEndian));
    let entries = Vec::from_iter(elf::entries(&relocations).iter().map(entry));
    let offset_of = |link| placements.iter().find_map(|p| p.offset_of(link));
    let mut reader = Reader::new(&*elf.file);
    let mut offer = |start, size, name: &[u8]| {
        labels.offer(LabelRef {
            start,
            size,
            rank: rank(name, true, 0),
            name,
            file: &[],
        });
    };

    let (stubs, size) = if plt.is_written_by_loader() {
        // The code before the first stub is shared by all of them.
        let start = placements.iter().find_map(|p| p.symbol(plt.address, 0));
        if let Some(((start, _), first)) = start.zip(offset_of(entries.first()?.0)) {
            offer(start, first.saturating_sub(start), b".plt");
        }
        let stub = |&(link, symbol): &_| Some((offset_of(link)?, symbol));
        (entries.iter().filter_map(stub).collect(), OLD_STUB_SIZE)
    } else {
        // Until it is bound, the first entry points just past the stubs.
        let end = LinkAddress(reader.word(plt.bytes.as_ref()?.start)?);
        (
            secure_stubs(offset_of(end)?, &entries, code),
            SECURE_STUB_SIZE,
        )
    };
    for (start, symbol) in stubs {
        let at = symbol.checked_mul(SYMBOL_SIZE)?;
        let name = reader.word(symbols.bytes.as_ref()?.start.checked_add(at)?)?;
        offer(
            start,
            size,
            &[&reader.string(&strings, name)?[..], b"@plt"].concat(),
        );
    }
    Some(())
}

/// The frame offset and symbol of each stub that ends before `end`, as far as they can be told.
fn secure_stubs(end: u32, entries: &[(LinkAddress, u32)], code: &mut Code) -> Vec<(u32, u32)> {
    let starts = (1..=end / SECURE_STUB_SIZE).map(|count| end - count * SECURE_STUB_SIZE);
    let read = |start: u32| {
        let words = [0, 4, 8, 12].map(|at| code.word(start + at).unwrap_or(0));
        let is_stub = words.windows(2).any(|pair| pair == [MTCTR_R11, BCTR]);
        is_stub.then_some((start, words))
    };
    let stubs = Vec::from_iter(starts.map_while(read));
    let name = |(index, &(start, [high, low, ..])): (usize, &(u32, [u32; 4]))| {
        let index = if high >> 16 == LIS_R11 {
            let link = LinkAddress((high << 16).wrapping_add_signed((low as i16).into()));
            entries.binary_search_by_key(&link, |entry| entry.0).ok()?
        } else {
            // Position-independent stubs load through r30, whose value is not known. They are in
            // the order of the entries, but an entry may have one for each object file.
            Some(index).filter(|_| stubs.len() == entries.len())?
        };
        Some((start, entries[index].1))
    };
    stubs.iter().rev().enumerate().filter_map(name).collect()
}

/// `puts@plt`, for a linker's own symbol for that stub, such as `00008000.got2.plt_pic32.puts`.
pub fn stub_name(symbol: &[u8]) -> Option<Vec<u8>> {
    if symbol.get(8) != Some(&b'.') {
        return None;
    }
    let symbol = str::from_utf8(symbol).ok()?;
    let (_, name) = (symbol.split_once(".plt_pic32.")).or(symbol.split_once(".plt_call32."))?;
    Some([name.split('@').next()?, "@plt"].concat().into())
}
