//! The functions that Unicorn calls while the guest runs.
//!
//! To stop inside a block without retranslating anything, memory is mirrored in the top half of
//! the address space, and only code in the mirror has a hook on every instruction. The first part
//! of a block runs there; it never includes the closing branch, so no mirrored address escapes.

use super::meter::{Meter, Stop, Verdict};
use crate::memory::{PAGE, Paging, TOP, page};
use std::ffi::c_void;
use unicorn_engine::{
    HookType, MemType, Prot, RegisterPPC, TlbEntry, uc_emu_stop, uc_engine, uc_hook, uc_hook_add,
    uc_reg_read,
};

/// The distance from an address to its mirror, where instructions are stepped one by one.
pub const MIRROR: u32 = TOP;

/// What the hooks share with the `Cpu`.
pub struct Shared {
    pub meter: Meter,
    /// While the mirror runs: the instructions still to run there.
    pub steps: Option<u32>,
    /// Where the run stopped, the part of that block still to run, and why.
    pub stopped: Option<(u32, u32, Stop)>,
    /// Whether the simulator itself is using the CPU, so that every page may be executed.
    pub unchecked: bool,
    /// An interrupt was let into a pageable page that the next one may not touch.
    pub lent_page: bool,
}

pub fn read_register(engine: *mut uc_engine, id: i32) -> u32 {
    let mut value = 0_u32;
    // SAFETY: the engine is alive, and every register that the simulator asks for has 32 bits.
    unsafe { uc_reg_read(engine, id, (&raw mut value).cast()) };
    value
}

impl Shared {
    fn stop(&mut self, engine: *mut uc_engine, pc: u32, part: u32, stop: Stop) {
        self.stopped.get_or_insert((pc, part, stop));
        // SAFETY: the engine is alive, since it has called this hook.
        unsafe { uc_emu_stop(engine) };
    }

    #[inline(never)]
    fn judge(&mut self, engine: *mut uc_engine, pc: u32, count: u32) {
        let register = |number| read_register(engine, RegisterPPC::R0 as i32 + number as i32);
        if !self.meter.count_traced(pc, count, register)
            && let Verdict::Part(part, stop) = self.meter.judge(pc, count, register)
        {
            self.stop(engine, pc, part, stop);
        }
    }
}

extern "C" fn on_block(engine: *mut uc_engine, address: u64, size: u32, shared: &mut Shared) {
    let (pc, count) = (address as u32, size / 4);
    if pc < MIRROR && !shared.meter.count_plain(pc, count) {
        shared.judge(engine, pc, count);
    }
}

extern "C" fn on_step(engine: *mut uc_engine, address: u64, _size: u32, shared: &mut Shared) {
    match &mut shared.steps {
        Some(0) => shared.stop(engine, address as u32, 0, Stop::Budget),
        Some(steps) => *steps -= 1,
        None => {
            // The guest has jumped into the mirror, where it has no memory.
            let (page_address, access) = (address as u32, page::EXECUTE);
            let stop = Stop::Access {
                page_address,
                access,
            };
            shared.stop(engine, page_address, 0, stop);
        }
    }
}

extern "C" fn on_exception(engine: *mut uc_engine, _number: u32, shared: &mut Shared) {
    // Unicorn has already moved past the instruction.
    let pc = read_register(engine, RegisterPPC::PC as i32).wrapping_sub(4);
    shared.stop(engine, pc, 0, Stop::Exception);
}

extern "C" fn on_page(
    engine: *mut uc_engine,
    address: u64,
    kind: MemType,
    result: &mut TlbEntry,
    shared: &mut Shared,
) -> bool {
    let access = match kind {
        MemType::FETCH => page::EXECUTE,
        MemType::WRITE => page::WRITE,
        _ => page::READ,
    };
    let page_address = address as u32;
    let mirrored = access == page::EXECUTE && shared.steps.is_some();
    let real = if mirrored {
        page_address % MIRROR
    } else {
        page_address
    };
    let memory = &shared.meter.memory;
    let entry = match memory.permit(real, access) {
        _ if shared.unchecked => page::EXECUTE,
        Ok(entry) if !memory.is_paged_out(real / PAGE) => entry,
        _ => {
            let pc = read_register(engine, RegisterPPC::PC as i32);
            let stop = Stop::Access {
                page_address,
                access,
            };
            shared.stopped.get_or_insert((pc, 0, stop));
            return false;
        }
    };
    memory.mark_cached(real / PAGE);
    shared.lent_page |= entry & page::PAGEABLE != 0 && memory.paging.get() != Paging::Allowed;
    let allowed = if real == page_address {
        entry
    } else {
        page::EXECUTE
    };
    result.paddr = real.into();
    result.perms = Prot::NONE;
    for (bit, prot) in [
        (page::READ, Prot::READ),
        (page::WRITE, Prot::WRITE),
        (page::EXECUTE, Prot::EXEC),
    ] {
        if allowed & bit != 0 {
            result.perms |= prot;
        }
    }
    true
}

extern "C" fn on_access(
    _engine: *mut uc_engine,
    _kind: MemType,
    address: u64,
    _size: i32,
    _value: i64,
    shared: &mut Shared,
) {
    if let Some(tally) = &mut shared.meter.tally {
        tally.access(address as u32);
    }
}

/// The hooks that the simulator has.
#[derive(Clone, Copy)]
pub enum Hook {
    Block,
    Step,
    Exception,
    Page,
    Access,
}

/// Installs a hook.
///
/// # Safety
///
/// `shared` must outlive the engine, and no reference to it may exist while the engine runs.
pub unsafe fn install(engine: *mut uc_engine, hook: Hook, shared: *mut Shared) -> uc_hook {
    let (kind, function, first) = match hook {
        Hook::Block => (HookType::BLOCK, on_block as *mut c_void, 0),
        Hook::Step => (HookType::CODE, on_step as *mut c_void, MIRROR),
        Hook::Exception => (HookType::INTR, on_exception as *mut c_void, 0),
        Hook::Page => (HookType::TLB_FILL, on_page as *mut c_void, 0),
        Hook::Access => (
            HookType::MEM_READ | HookType::MEM_WRITE,
            on_access as *mut c_void,
            0,
        ),
    };
    let (mut handle, kind) = (0, kind.0 as i32);
    let (first, last) = (first.into(), u32::MAX.into());
    // SAFETY: each function has the signature that its kind of hook is called with, and the
    // caller vouches for `shared`.
    let result = unsafe {
        uc_hook_add(
            engine,
            &mut handle,
            kind,
            function,
            shared.cast(),
            first,
            last,
        )
    };
    Result::from(result).expect("Unicorn takes a hook");
    handle
}
