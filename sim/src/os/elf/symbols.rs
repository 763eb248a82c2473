//! The calls of `elf.library` that read the symbol table.

use object::elf::SHT_SYMTAB;

use super::{object_of, section, with_handle};
use crate::abi::{Field, constant, field, struct_size};
use crate::kernel::access::to_latin1;
use crate::loader::{Object, Symbol};
use crate::os::dos::write_string;
use crate::{Args, Result, Sim, cost};

/// Brings the symbol table and its names into memory, where they stay. Returns whether it could.
async fn load_table(sim: &Sim, handle: u32, object: &Object, load: bool) -> Result<bool> {
    let Some(table) = object.section_of_kind(SHT_SYMTAB) else {
        return Ok(false);
    };
    Ok(section(sim, handle, table, load).await?.is_some()
        && section(sim, handle, object.sections()[table].link, load)
            .await?
            .is_some())
}

/// A symbol's runtime address if the handle is the loader's, else its link address.
fn absolute_value(sim: &Sim, handle: u32, symbol: &Symbol) -> Result<u32> {
    let moved = with_handle(sim, handle, |h| {
        h.lender
            .as_ref()?
            .address_in(symbol.section.into(), symbol.value)
    })?;
    Ok(moved.unwrap_or(symbol.value))
}

pub async fn scan(sim: &Sim, args: Args) -> Result<u32> {
    let (handle, hook, object) = (args[0], args[1], object_of(sim, args[0])?);
    if !load_table(
        sim,
        handle,
        &object,
        sim.read_tags(args[2])?.flag(constant!(SST_Load), true),
    )
    .await?
    {
        return Ok(0);
    }
    // One buffer serves every symbol, so nothing in it outlasts the hook's call.
    let longest = object
        .symbols(SHT_SYMTAB)
        .map(|symbol| symbol.name.len())
        .max()
        .unwrap_or(0) as u32;
    let message = sim.allocate_system(
        struct_size!(SymbolMsg) + struct_size!(Elf32_Sym) + longest + 1,
        "symbol message",
    );
    let entry = message + struct_size!(SymbolMsg);
    sim.set(message, field!(SymbolMsg.Sym), entry)?;
    sim.set(
        message,
        field!(SymbolMsg.Name),
        entry + struct_size!(Elf32_Sym),
    )?;
    for symbol in object.symbols(SHT_SYMTAB) {
        sim.spend(cost::PER_ITEM).await;
        sim.set(
            message,
            field!(SymbolMsg.AbsValue),
            absolute_value(sim, handle, &symbol)?,
        )?;
        sim.write_bytes(entry, &[symbol.raw, symbol.name, &[0]].concat())?;
        // A `BOOL` has 16 bits.
        if sim.call_hook(hook, [handle, message], None).await? as u16 == 0 {
            break;
        }
    }
    sim.free(message, "symbol message").map(|_| 0)
}

/// `SymbolQuery`. A query by value finds only a symbol that starts there, since the autodoc
/// promises no more.
pub async fn query(sim: &Sim, args: Args) -> Result<u32> {
    let (handle, object) = (args[0], object_of(sim, args[0])?);
    let has_table = load_table(sim, handle, &object, true).await?;
    let mut found = 0;
    for query in (args[2]..)
        .step_by(struct_size!(Elf32_SymbolQuery) as usize)
        .take(args[1] as usize)
    {
        let get = |field: Field| sim.get(query, field);
        let name = get(field!(Elf32_SymbolQuery.Name))?;
        let by_name = get(field!(Elf32_SymbolQuery.Flags))? & constant!(ELF32_SQ_BYNAME) != 0;
        let wanted = by_name
            .then(|| sim.read_string(name))
            .transpose()?
            .map(|name| to_latin1(&name));
        let value = get(field!(Elf32_SymbolQuery.Value))?;
        let mut looked_at = 0;
        let symbol = object
            .symbols(SHT_SYMTAB)
            .inspect(|_| looked_at += 1)
            .find(|symbol| {
                let matches = match &wanted {
                    Some(wanted) => symbol.name == &wanted[..],
                    None => absolute_value(sim, handle, symbol) == Ok(value),
                };
                has_table && matches && !symbol.name.is_empty()
            });
        sim.spend(cost::PER_ITEM * looked_at).await;
        sim.set(
            query,
            field!(Elf32_SymbolQuery.Found),
            symbol.is_some().into(),
        )?;
        let Some(symbol) = symbol else { continue };
        found += 1;
        sim.write_bytes(query + field!(Elf32_SymbolQuery.Sym).offset, symbol.raw)?;
        sim.set(
            query,
            field!(Elf32_SymbolQuery.Value),
            absolute_value(sim, handle, &symbol)?,
        )?;
        if !by_name {
            write_string(
                sim,
                (name, get(field!(Elf32_SymbolQuery.NameLength))?),
                symbol.name,
            )?;
        }
    }
    Ok(found)
}
