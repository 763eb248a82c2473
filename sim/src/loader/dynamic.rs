//! Binds a program and its shared objects to each other. Everything is bound at load time.

use std::collections::HashMap;

use object::elf;

use super::LoadError;
use super::image::Image;
use super::object::{Relocation, Symbol};
use super::relocate::{BRANCH_FIELD, high_adjusted, point_branch, store_address};

const LIS_R11: u32 = 0x3d60_0000;
const LWZ_R11_R11: u32 = 0x816b_0000;
const MTCTR_R11: u32 = 0x7d69_03a6;
const BCTR: u32 = 0x4e80_0420;
const BRANCH: u32 = 0x4800_0000;

/// Applies the dynamic relocations of `images`, the program first if it is among them. `earlier`
/// are the names and addresses of what is loaded already. The first definition of a name wins.
pub fn link<'a>(
    images: &mut [Image],
    earlier: impl IntoIterator<Item = (&'a [u8], u32)>,
) -> Result<(), LoadError> {
    let objects: Vec<_> = images.iter().map(|image| image.object.clone()).collect();
    let mut exports = HashMap::new();
    for (name, address) in earlier {
        exports.entry(name).or_insert(address);
    }
    for (image, object) in images.iter().zip(&objects) {
        for symbol in object.exports() {
            exports
                .entry(symbol.name)
                .or_insert(image.symbol_address(&symbol));
        }
    }
    // The program comes last, so that it copies variables that are already relocated.
    for (at, object) in objects.iter().enumerate().rev() {
        let tables = object.sections().iter().enumerate();
        for (index, table) in tables.filter(|(_, s)| s.kind == elf::SHT_RELA && s.is_loaded()) {
            for relocation in object.relocations(index) {
                let symbol = object.symbol(table.link, relocation.symbol);
                let symbol = symbol.ok_or_else(LoadError::lost_symbol)?;
                if relocation.kind == elf::R_PPC_COPY {
                    let value = initial_value(&mut images[at + 1..], &symbol)?;
                    images[at]
                        .field(relocation.place, value.len())?
                        .copy_from_slice(&value);
                    continue;
                }
                let address = match exports.get(symbol.name) {
                    Some(&address) if !symbol.is_local() => address,
                    _ if symbol.is_local() => images[at].symbol_address(&symbol),
                    _ if symbol.is_weak() => 0,
                    _ => return Err(undefined(&symbol)),
                };
                apply(
                    &mut images[at],
                    relocation,
                    address.wrapping_add(relocation.addend),
                )?;
            }
        }
    }
    images
        .iter_mut()
        .filter(|image| !image.object.is_shared())
        .try_for_each(move_call_stubs)
}

fn undefined(symbol: &Symbol) -> LoadError {
    LoadError::UndefinedSymbol(String::from_utf8_lossy(symbol.name).into_owned())
}

/// The bytes of a shared object's variable, of which the program has its own copy.
fn initial_value(providers: &mut [Image], wanted: &Symbol) -> Result<Vec<u8>, LoadError> {
    for image in providers {
        let mut symbols = image.object.symbols(elf::SHT_DYNSYM);
        let found = symbols.find(|symbol| symbol.is_defined() && symbol.name == wanted.name);
        let found = found.map(|symbol| (symbol.value, symbol.size.min(wanted.size)));
        drop(symbols);
        if let Some((value, size)) = found {
            return Ok(image.field(value, size as usize)?.to_vec());
        }
    }
    Err(undefined(wanted))
}

fn apply(image: &mut Image, relocation: Relocation, target: u32) -> Result<(), LoadError> {
    let Relocation {
        place,
        kind,
        addend,
        ..
    } = relocation;
    let in_code = |image: &Image| {
        image
            .object
            .section_at(place)
            .is_some_and(|index| image.object.sections()[index].is_code())
    };
    match kind {
        elf::R_PPC_NONE => Ok(()),
        elf::R_PPC_RELATIVE => image.set_word(place, image.runtime_address(addend)),
        elf::R_PPC_JMP_SLOT if in_code(image) => write_jump(image, place, target),
        elf::R_PPC_JMP_SLOT | elf::R_PPC_GLOB_DAT => image.set_word(place, target),
        elf::R_PPC_REL24 => point_branch(image, place, BRANCH_FIELD, target),
        elf::R_PPC_REL32 => {
            image.set_word(place, target.wrapping_sub(image.runtime_address(place)))
        }
        _ => store_address(image, place, kind, target),
    }
}

/// Fills a slot of an executable PLT, the kind that the SDK's linker makes.
/// The slot becomes a plain branch, so all code must be placed within its reach.
fn write_jump(image: &mut Image, place: u32, target: u32) -> Result<(), LoadError> {
    image.set_word(place, BRANCH)?;
    // A missing weak function is never called; its slot stays a branch to itself.
    if target == 0 {
        Ok(())
    } else {
        point_branch(image, place, BRANCH_FIELD, target)
    }
}

/// The GNU linker calls imports through stubs that load from a PLT of addresses, and keeps no
/// relocations for them: `lis r11, slot@ha; lwz r11, slot@l(r11); mtctr r11; bctr`.
fn move_call_stubs(image: &mut Image) -> Result<(), LoadError> {
    let object = image.object.clone();
    let Some(plt) = object.section_named(b".plt") else {
        return Ok(());
    };
    let plt = &object.sections()[plt];
    for (index, section) in object
        .sections()
        .iter()
        .enumerate()
        .filter(|(_, s)| s.is_code())
    {
        let (words, _) = object.data(index).as_chunks::<4>();
        for (at, stub) in words.windows(4).enumerate() {
            let [high, low, third, fourth] = [0, 1, 2, 3].map(|i| u32::from_be_bytes(stub[i]));
            let slot = (high << 16).wrapping_add_signed((low as i16).into());
            let shape = [high & !0xffff, low & !0xffff, third, fourth];
            if shape == [LIS_R11, LWZ_R11_R11, MTCTR_R11, BCTR] && plt.contains(slot) {
                let place = section.address + 4 * at as u32;
                let slot = image.runtime_address(slot);
                image.set_half(place + 2, high_adjusted(slot))?;
                image.set_half(place + 6, slot)?;
            }
        }
    }
    Ok(())
}
