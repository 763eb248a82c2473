//! Variables: a process's own, and the global ones, which are the files in `ENV:`.

use super::error::DosError;
use super::fs::path::fold;
use super::process::with_process;
use super::{DosResult, MINUS_ONE, disk, required_string, set_io_err, write_string};
use crate::abi::{constant, field, struct_size};
use crate::kernel::access::to_latin1;
use crate::{Args, Library, Rule, Sim, cost};

/// A local variable's name in lower case, and its `LV_` type.
pub type Name = (String, u32);

#[derive(Clone)]
pub struct Variable {
    /// The name in the letter case that it was set with.
    name: String,
    value: Vec<u8>,
}

/// A value as far as a caller with these flags gets it: text ends with its first line.
fn visible(value: &[u8], flags: u32) -> &[u8] {
    let is_text = flags & constant!(GVF_BINARY_VAR) == 0;
    let mut lines = value.split(|byte| is_text && b"\n\r".contains(byte));
    lines.next().unwrap_or(value)
}

fn local_name(name: &str, flags: u32) -> Name {
    (fold(name), flags & 0xff)
}

fn local(sim: &Sim, name: &str, flags: u32) -> Option<Vec<u8>> {
    with_process(sim, |process| {
        let variable = process.variables.get(&local_name(name, flags));
        variable.map(|variable| variable.value.clone())
    })
}

async fn get(sim: &Sim, args: Args) -> DosResult<u32> {
    let (name, flags) = (required_string(sim, args[0])?, args[3]);
    if args[2].cast_signed() < 1 {
        return Err(DosError::BadNumber.into());
    }
    let value = match local(sim, &name, flags).filter(|_| flags & constant!(GVF_GLOBAL_ONLY) == 0) {
        Some(value) => value,
        None if flags & (constant!(GVF_LOCAL_ONLY) | 0xff) != 0 => {
            return Err(DosError::ObjectNotFound.into());
        }
        None if name.contains(':') => disk::read_file(sim, &name)?.1.to_vec(),
        None => disk::read_file(sim, &format!("ENV:{name}"))?.1.to_vec(),
    };
    set_io_err(sim, value.len() as u32);
    Ok(write_string(
        sim,
        (args[1], args[2]),
        visible(&value, flags),
    )?)
}

async fn set(sim: &Sim, args: Args) -> DosResult<u32> {
    if args[3] & constant!(GVF_GLOBAL_ONLY) != 0 {
        Rule::UnmodelledCall.broken("setting a global variable")?;
    }
    let name = required_string(sim, args[0])?;
    let value = match args[2] {
        MINUS_ONE => to_latin1(&sim.read_string(args[1])?),
        size => sim.read_bytes(args[1], size)?,
    };
    let key = local_name(&name, args[3]);
    with_process(sim, |process| {
        process.variables.insert(key, Variable { name, value })
    });
    Ok(MINUS_ONE)
}

/// Returns a copy, which lasts as long as the process.
async fn find(sim: &Sim, args: Args) -> DosResult<u32> {
    let value =
        local(sim, &required_string(sim, args[0])?, args[1]).ok_or(DosError::ObjectNotFound)?;
    let size = struct_size!(LocalVar);
    let variable = sim.allocate_system(size + value.len() as u32 + 1, super::process::PART);
    sim.write_bytes(variable + size, &value)?;
    sim.set(variable, field!(Node.ln_Type), args[1])?;
    sim.set(variable, field!(LocalVar.lv_Value), variable + size)?;
    sim.set(variable, field!(LocalVar.lv_Len), value.len() as u32)?;
    with_process(sim, |process| process.parts.push(variable));
    Ok(variable)
}

/// Calls a hook for each local variable, and then for each global one at the top of `ENV:`.
async fn scan(sim: &Sim, args: Args) -> DosResult<u32> {
    let flags = args[1];
    let wants_globals = flags & (constant!(GVF_LOCAL_ONLY) | 0xff) == 0;
    let places =
        constant!(GVF_SCAN_LEVEL) | constant!(GVF_SCAN_ENVARC) | constant!(GVF_SCAN_STARTDIR);
    if wants_globals && flags & places != constant!(GVF_SCAN_LEVEL) {
        Rule::UnmodelledCall.broken("scanning more than the top of ENV:")?;
    }
    let mut found = with_process(sim, |process| {
        let is_wanted = |kind| flags & constant!(GVF_GLOBAL_ONLY) == 0 && kind == flags & 0xff;
        let wanted = process
            .variables
            .iter()
            .filter(|(name, _)| is_wanted(name.1));
        Vec::from_iter(wanted.map(|(_, variable)| ("", variable.clone())))
    });
    if wants_globals && let Ok(drawer) = disk::find(sim, "ENV:") {
        for entry in disk::with_fs(sim, |fs| fs.list(&drawer.path)) {
            if let Ok((path, value)) = disk::read_file(sim, &entry.path.to_string()) {
                let (name, value) = (path.name().into(), value.to_vec());
                found.push(("ENV:", Variable { name, value }));
            }
        }
    }
    for (drawer, Variable { name, value }) in found {
        let (size, value) = (struct_size!(ScanVarsMsg), visible(&value, flags));
        let texts = [
            (field!(ScanVarsMsg.sv_GDir), to_latin1(drawer)),
            (field!(ScanVarsMsg.sv_Name), to_latin1(&name)),
            (field!(ScanVarsMsg.sv_Var), value.to_vec()),
        ];
        let room = texts
            .iter()
            .map(|text| text.1.len() as u32 + 1)
            .sum::<u32>();
        let message = sim.allocate_system(size + room, "ScanVarsMsg");
        sim.set(message, field!(ScanVarsMsg.sv_SVMSize), size)?;
        sim.set(message, field!(ScanVarsMsg.sv_Flags), flags)?;
        sim.set(message, field!(ScanVarsMsg.sv_VarLen), value.len() as u32)?;
        let mut next = message + size;
        for (field, text) in texts {
            sim.set(message, field, next)?;
            sim.write_bytes(next, &text)?;
            next += text.len() as u32 + 1;
        }
        let result = sim.call_hook(args[0], [args[2], message], None).await?;
        sim.free(message, "ScanVarsMsg")?;
        if result != 0 {
            return Ok(result);
        }
    }
    Ok(0)
}

pub fn add_calls(dos: &mut Library) {
    dos.dos_call("GetVar", cost::PACKET, MINUS_ONE, get);
    dos.fallible_call("SetVar", cost::HEAVY, (0, DosError::NoFreeStore), set);
    dos.dos_call("ScanVars", cost::PACKET, 0, scan);
    dos.dos_call("FindVar", cost::MODERATE, 0, find);
}
