//! `DLOpen`, `DLSym` and `DLClose`: shared objects that a running program adds to itself.

use std::rc::Rc;

use super::with_handle;
use crate::abi::constant;
use crate::kernel::access::to_latin1;
use crate::os::dos::DosResult;
use crate::os::dos::error::DosError;
use crate::os::dos::segments::{self, Loaded};
use crate::{Args, Library, Result, Rule, Sim, cost};

const HANDLE: &str = "shared object's handle";

/// What one `DLOpen` has returned.
#[derive(Clone)]
struct Opened {
    handle: u32,
    /// The ELF handle of the program that has opened it.
    root: u32,
    /// The file, and then those that it needs.
    files: Vec<Rc<Loaded>>,
    is_global: bool,
}

/// The open handles, oldest first, which is the order in which symbols are searched.
#[derive(Default)]
struct AllOpened(Vec<Opened>);

pub fn add_calls(elf: &mut Library) {
    elf.fallible_call("DLOpen", cost::PACKET, (0, DosError::NoFreeStore), open);
    elf.call("DLSym", cost::HEAVY, find_symbol).process_only();
    elf.call("DLClose", cost::CREATION, close)
        .process_only()
        .inside();
}

/// The program of a root handle, which must be the caller's own and have been reopened.
fn program_of(sim: &Sim, root: u32) -> Result<Rc<Loaded>> {
    let program = with_handle(sim, root, |handle| {
        handle.lender.clone().filter(|_| !handle.streams.is_empty())
    })?;
    program
        .filter(|program| program.owner == sim.owner())
        .ok_or_else(|| Rule::BadArgument.fault("that is not the program's own handle, reopened"))
}

/// The program, what it is linked to, and the files of the handles that are `wanted`.
fn files_of(
    sim: &Sim,
    (root, program): (u32, &Rc<Loaded>),
    wanted: fn(&Opened) -> bool,
) -> Vec<Rc<Loaded>> {
    let mut files = [std::slice::from_ref(program), &program.shared_objects].concat();
    sim.with(|all: &mut AllOpened| {
        let opened = all.0.iter().filter(|it| it.root == root && wanted(it));
        files.extend(opened.flat_map(|opened| opened.files.clone()));
    });
    files
}

fn without(mut files: Vec<Rc<Loaded>>, others: &[Rc<Loaded>]) -> Vec<Rc<Loaded>> {
    files.retain(|file| !others.iter().any(|other| Rc::ptr_eq(file, other)));
    files
}

fn opened(sim: &Sim, root: u32, handle: u32) -> Option<Opened> {
    sim.with(|all: &mut AllOpened| {
        let mut opened = all.0.iter();
        opened
            .find(|it| (it.root, it.handle) == (root, handle))
            .cloned()
    })
}

async fn open(sim: &Sim, args: Args) -> DosResult<u32> {
    let (root, program) = (args[0], program_of(sim, args[0])?);
    let present = files_of(sim, (root, &program), |_| true);
    let files = match args[1] {
        0 => files_of(sim, (root, &program), |_| false),
        name => segments::load_shared_object(sim, &sim.read_string(name)?, &present).await?,
    };
    let handle = sim.allocate_system(4, HANDLE);
    sim.hold(HANDLE, handle, &*files[0].name);
    let opened = Opened {
        handle,
        root,
        files: files.clone(),
        is_global: args[2] & constant!(ELF32_RTLD_LOCAL) == 0,
    };
    sim.with(|all: &mut AllOpened| all.0.push(opened));
    for file in without(files, &present).iter().rev() {
        for constructor in file.hooks(true) {
            sim.call_guest(constructor, &[]).await?;
        }
    }
    Ok(handle)
}

async fn find_symbol(sim: &Sim, args: Args) -> Result<u32> {
    let (root, program) = (args[0], program_of(sim, args[0])?);
    let files = match opened(sim, root, args[1]) {
        Some(opened) => opened.files,
        None if args[1] == constant!(ELF32_RTLD_DEFAULT) => {
            files_of(sim, (root, &program), |opened| opened.is_global)
        }
        None => return Rule::BadArgument.broken("that is not a handle from DLOpen"),
    };
    let name = to_latin1(&sim.read_string(args[2])?);
    let mut exports = files.iter().flat_map(|file| file.exports());
    match exports.find(|export| export.0 == name) {
        Some((_, address)) => sim.write_u32(args[3], address)?,
        None => return Ok(constant!(ELF32_SYMBOL_NOT_FOUND)),
    }
    Ok(constant!(ELF32_NO_ERROR))
}

/// Forgets a handle, and returns the files that nothing else needs.
fn forget(sim: &Sim, opened: Opened, program: &Rc<Loaded>) -> Result<Vec<Rc<Loaded>>> {
    sim.with(|all: &mut AllOpened| all.0.retain(|other| other.handle != opened.handle));
    sim.free(opened.handle, HANDLE)?;
    let needed = files_of(sim, (opened.root, program), |_| true);
    Ok(without(opened.files, &needed))
}

async fn close(sim: &Sim, args: Args) -> Result<u32> {
    let program = program_of(sim, args[0])?;
    let Some(opened) = opened(sim, args[0], args[1]) else {
        return Rule::BadRelease.broken("that is not a handle from DLOpen");
    };
    sim.release(HANDLE, opened.handle);
    let files = forget(sim, opened, &program)?;
    for destructor in files.iter().flat_map(|file| file.hooks(false)) {
        sim.call_guest(destructor, &[]).await?;
    }
    segments::unload_shared_objects(sim, &files).await?;
    Ok(constant!(ELF32_NO_ERROR))
}

/// Forgets the handles that a program has left open, and returns their files, which go with it.
pub fn take_all(sim: &Sim, root: u32, program: &Rc<Loaded>) -> Result<Vec<Rc<Loaded>>> {
    let mut files = Vec::new();
    for opened in sim.with(|all: &mut AllOpened| all.0.clone()) {
        if opened.root == root {
            files.extend(forget(sim, opened, program)?);
        }
    }
    Ok(files)
}
