//! What the library keeps for each program, which its threads share: memory, streams and `errno`.

use super::headers::REENT_SIZE;
use crate::abi::{self, constant, field};
use crate::kernel::access::to_latin1;
use crate::memory::heap::Allocation;
use crate::{Owner, Result, Rule, Sim};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, VecDeque};

const BLOCK: &str = "malloc memory";

/// What is behind a file descriptor.
#[derive(Clone, Copy, Default)]
pub struct Descriptor {
    /// DOS's file handle.
    pub handle: u32,
    /// Whether the handle is the shell's, and stays open.
    pub is_borrowed: bool,
    pub is_writable: bool,
    pub appends: bool,
    /// The address of the file's name, if the file is deleted when it is closed.
    pub temporary_name: Option<u32>,
}

/// What is behind a `FILE`.
#[derive(Default)]
pub struct Stream {
    pub descriptor: u32,
    pub is_buffered: bool,
    /// Bytes that were read ahead or pushed back.
    pub unread: VecDeque<u8>,
    pub unwritten: Vec<u8>,
}

#[derive(Default)]
pub struct Program {
    /// The size of each block, by its address.
    pub blocks: FxHashMap<u32, u32>,
    pub descriptors: BTreeMap<u32, Descriptor>,
    /// The open streams, by the address of their `FILE`.
    pub streams: BTreeMap<u32, Stream>,
    pub exit_handlers: Vec<u32>,
    /// The `jmp_buf` that `exit` returns through.
    pub exit_jump: u32,
    pub return_code: u32,
    pub signal_handlers: BTreeMap<u32, u32>,
    /// The `struct lconv`, once it has been asked for.
    pub conventions: u32,
    /// The `struct tm` that `localtime` returns, once it has been called.
    pub shared_tm: u32,
    /// Where `strtok` goes on.
    pub next_token: u32,
    /// The state of `rand`, once it has been used or seeded.
    pub random: Option<u64>,
    reent: u32,
    texts: FxHashMap<String, u32>,
}

#[derive(Default)]
struct Programs(BTreeMap<Owner, Program>);

pub fn with_program<T>(sim: &Sim, action: impl FnOnce(&mut Program) -> T) -> T {
    sim.with(|all: &mut Programs| action(all.0.entry(sim.owner()).or_default()))
}

/// Frees all of the running program's memory.
pub fn forget_program(sim: &Sim) -> Result<()> {
    let program = sim.with(|all: &mut Programs| all.0.remove(&sim.owner()));
    (program.unwrap_or_default().blocks.into_keys())
        .try_for_each(|block| sim.free(block, BLOCK).map(drop))
}

/// A block that lasts until it is freed or the program ends. Returns null if there is no memory.
pub fn allocate(sim: &Sim, size: u32) -> u32 {
    allocate_aligned(sim, size, 1)
}

pub fn allocate_aligned(sim: &Sim, size: u32, alignment: u32) -> u32 {
    let request = Allocation::private(size.max(1), BLOCK).packable();
    let block = sim.allocate(request.aligned(alignment));
    block.map(|block| with_program(sim, |program| program.blocks.insert(block, size)));
    block.unwrap_or(0)
}

pub fn free(sim: &Sim, block: u32) -> Result<u32> {
    if block != 0 {
        sim.free(block, BLOCK)?;
        with_program(sim, |program| program.blocks.remove(&block));
    }
    Ok(0)
}

/// A block with these bytes, for the library's own use.
pub fn store(sim: &Sim, bytes: &[u8]) -> Result<u32> {
    match allocate(sim, bytes.len() as u32) {
        0 => Rule::UnmodelledCall.broken("newlib.library running out of memory for itself"),
        block => sim.write_bytes(block, bytes).map(|()| block),
    }
}

/// A C string that lasts until the program ends.
pub fn constant_text(sim: &Sim, text: &str) -> Result<u32> {
    if let Some(address) = with_program(sim, |program| program.texts.get(text).copied()) {
        return Ok(address);
    }
    let address = store(sim, &[to_latin1(text), vec![0]].concat())?;
    with_program(sim, |program| program.texts.insert(text.into(), address));
    Ok(address)
}

/// The address of the program's `struct _reent`, which is also that of `errno`.
pub fn reent(sim: &Sim) -> Result<u32> {
    if with_program(sim, |program| program.reent) == 0 {
        let reent = store(sim, &[0; REENT_SIZE as usize])?;
        with_program(sim, |program| program.reent = reent);
    }
    Ok(with_program(sim, |program| program.reent))
}

/// Sets `errno`, and returns `result`.
pub fn fail(sim: &Sim, code: u32, result: u32) -> Result<u32> {
    sim.write_u32(reent(sim)?, code).map(|()| result)
}

/// Sets `errno` from `IoErr`, and returns `result`.
pub fn fail_as_dos_did(sim: &Sim, result: u32) -> Result<u32> {
    let error = sim.get(sim.task().address, field!(Process.pr_Result2))?;
    let codes = [
        (constant!(ERROR_OBJECT_NOT_FOUND), constant!(ENOENT)),
        (constant!(ERROR_DIR_NOT_FOUND), constant!(ENOENT)),
        (constant!(ERROR_DEVICE_NOT_MOUNTED), constant!(ENOENT)),
        (constant!(ERROR_OBJECT_IN_USE), constant!(EBUSY)),
        (constant!(ERROR_OBJECT_EXISTS), constant!(EEXIST)),
        (constant!(ERROR_DISK_FULL), constant!(ENOSPC)),
        (constant!(ERROR_NO_FREE_STORE), constant!(ENOMEM)),
        (constant!(ERROR_ACTION_NOT_KNOWN), constant!(ENOSYS)),
    ];
    let code = codes.iter().find(|code| code.0 == error);
    fail(sim, code.map_or(constant!(EIO), |code| code.1), result)
}

/// The main interface of a modelled library.
pub fn interface_of(sim: &Sim, library: &str) -> Result<u32> {
    let base = sim.find_library(library)?.unwrap_or(0);
    Ok(sim.find_interface(base, "main")?.unwrap_or(0))
}

/// The code in a slot of a library's main interface.
pub fn function(sim: &Sim, library: &'static str, name: &str) -> Result<u32> {
    let mut methods = abi::methods(library, "main").iter();
    let method = methods.find(|method| method.name == name);
    sim.read_u32(interface_of(sim, library)? + method.expect("it has an ABI row").offset)
}

/// Calls DOS as a program would, so that the call is on the stack, costs its time and can be patched.
pub async fn call_dos(sim: &Sim, name: &str, arguments: &[u32]) -> Result<u32> {
    let arguments = [&[interface_of(sim, "dos.library")?], arguments].concat();
    sim.call_guest(function(sim, "dos.library", name)?, &arguments)
        .await
}

/// Returns a 64-bit result, in r3 and r4.
pub fn wide_result(sim: &Sim, value: u64) -> Result<u32> {
    sim.set_register(4, value as u32);
    Ok((value >> 32) as u32)
}
