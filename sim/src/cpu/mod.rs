//! The PowerPC: Unicorn's 7457, stopped at exact instructions and held to each machine's limits.
//!
//! Tasks run in user mode and interrupts in supervisor mode. Unicorn remembers pages for each mode
//! apart, so a page that a task may touch is checked anew when an interrupt touches it.
#![allow(unsafe_code)]

pub mod decode;
mod hooks;
mod meter;
pub mod tally;

pub use meter::Stop;

use crate::Machine;
use crate::memory::{KICKSTART, Memory, PAGE, TOP, page};
use crate::truth::Tracer;
use hooks::{Hook, MIRROR, Shared};
use meter::Meter;
use std::ptr::NonNull;
use std::rc::Rc;
use tally::Tally;
use unicorn_engine::{
    Arch, Context, ControlType, Mode, PpcCpuModel, Prot, RegisterPPC, TlbType, Unicorn, uc_ctl,
    uc_error, uc_hook, uc_hook_del,
};

const MSR_VECTOR: u32 = 1 << 25;
pub const MSR_USER: u32 = 1 << 14;
const MSR_FLOAT: u32 = 1 << 13;
const TRANSLATION_BYTES: u32 = 128 << 20;

/// Unicorn's interface leaves out the carry and overflow bits of XER, so guest code moves it.
const READ_XER: u32 = KICKSTART.end - PAGE;
const WRITE_XER: u32 = READ_XER + 8;
const XER_CODE: [u32; 6] = [
    0x7c01_02a6, // mfxer r0
    0x4e80_0020, // blr, never reached
    0x7c00_1828, // lwarx r0,0,r3: takes over the reservation of whoever ran before
    0x7c81_03a6, // mtxer r4
    0x4e80_0020,
    0x4e80_0020,
];

/// The registers that every task and interrupt has, but for the program counter.
#[derive(Clone, Copy, Default)]
pub struct Registers {
    pub gpr: [u32; 32],
    pub lr: u32,
    pub ctr: u32,
    pub cr: u32,
    pub xer: u32,
}

/// One register of [`Registers`].
#[derive(Clone, Copy)]
pub enum Register {
    Gpr(usize),
    Lr,
    Ctr,
    Cr,
}

impl Register {
    fn all() -> impl Iterator<Item = Self> {
        (0..32)
            .map(Self::Gpr)
            .chain([Self::Lr, Self::Ctr, Self::Cr])
    }

    fn id(self) -> i32 {
        match self {
            Self::Gpr(number) => RegisterPPC::R0 as i32 + number as i32,
            Self::Lr => RegisterPPC::LR as i32,
            Self::Ctr => RegisterPPC::CTR as i32,
            Self::Cr => RegisterPPC::CR as i32,
        }
    }
}

impl Registers {
    pub fn slot(&mut self, register: Register) -> &mut u32 {
        match register {
            Register::Gpr(number) => &mut self.gpr[number],
            Register::Lr => &mut self.lr,
            Register::Ctr => &mut self.ctr,
            Register::Cr => &mut self.cr,
        }
    }
}

/// A task's floating-point and vector registers, while another task is using the real ones.
pub struct FloatState(Context);

/// The result of one run of the CPU.
pub struct Run {
    pub stop: Stop,
    pub pc: u32,
    pub instructions: u64,
    /// How many of the instructions were in the OS's stubs.
    pub os_instructions: u64,
}

/// Frees what the hooks share, after the engine has gone.
struct SharedBox(NonNull<Shared>);

impl Drop for SharedBox {
    fn drop(&mut self) {
        // SAFETY: it came from a box, and the engine that knew it was dropped first.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

pub struct Cpu {
    engine: Unicorn<'static, ()>,
    shared: SharedBox,
    memory: Rc<Memory>,
    machine: Machine,
    access_hook: Option<uc_hook>,
    supervisor: Option<bool>,
}

impl Cpu {
    pub fn new(
        machine: Machine,
        memory: Rc<Memory>,
        tracer: Option<Tracer>,
    ) -> Result<Self, uc_error> {
        let mut engine = Unicorn::new(Arch::PPC, Mode::PPC32 | Mode::BIG_ENDIAN)?;
        engine.ctl_set_cpu_model(PpcCpuModel::UC_CPU_PPC32_7457_V1_2 as i32)?;
        let set_size = ControlType(ControlType::TCG_BUFFER_SIZE.0 | ControlType::IO_WRITE.0);
        // SAFETY: this control takes one 32-bit argument.
        Result::from(unsafe { uc_ctl(engine.get_handle(), set_size, TRANSLATION_BYTES) })?;
        engine.ctl_set_tlb_type(TlbType::VIRTUAL)?;
        let bytes = memory.cells(0, TOP).as_ptr().cast_mut();
        // SAFETY: the bytes are cells, which may be written, and `memory` outlives the engine.
        unsafe { engine.mem_map_ptr(0, TOP.into(), Prot::ALL, bytes.cast())? };
        memory.set_page(READ_XER / PAGE, page::READ | page::EXECUTE);
        memory.store_bytes(READ_XER, XER_CODE.map(u32::to_be_bytes).as_flattened());
        let shared = NonNull::from(Box::leak(Box::new(Shared {
            meter: Meter::new(machine, memory.clone(), tracer),
            steps: None,
            stopped: None,
            unchecked: false,
            lent_page: false,
        })));
        let mut cpu = Self {
            engine,
            shared: SharedBox(shared),
            memory,
            machine,
            access_hook: None,
            supervisor: None,
        };
        for hook in [Hook::Block, Hook::Step, Hook::Exception, Hook::Page] {
            cpu.install(hook);
        }
        cpu.set_supervisor(false);
        Ok(cpu)
    }

    fn install(&mut self, hook: Hook) -> uc_hook {
        // SAFETY: `shared` is dropped after the engine. References to it come from `shared()`,
        // which borrows `self`, as running the engine does.
        unsafe { hooks::install(self.engine.get_handle(), hook, self.shared.0.as_ptr()) }
    }

    fn shared(&mut self) -> &mut Shared {
        // SAFETY: the hooks use it only while the engine runs, which needs `&mut self` too.
        unsafe { self.shared.0.as_mut() }
    }

    pub fn tracer(&mut self) -> Option<&mut Tracer> {
        self.shared().meter.tracer.as_mut()
    }

    pub fn tally(&mut self) -> Option<&mut Tally> {
        self.shared().meter.tally.as_mut()
    }

    /// Starts or stops counting the events of the instructions, and of their loads and stores.
    pub fn set_tally(&mut self, instructions: bool, accesses: bool) {
        let level_2_bytes = self.machine.level_2_bytes();
        let tally = &mut self.shared().meter.tally;
        *tally = instructions.then(|| tally.take().unwrap_or_else(|| Tally::new(level_2_bytes)));
        if accesses == self.access_hook.is_some() {
            return;
        }
        match self.access_hook.take() {
            // SAFETY: the hook was installed in this engine, and is removed once.
            Some(hook) => _ = unsafe { uc_hook_del(self.engine.get_handle(), hook) },
            None => self.access_hook = Some(self.install(Hook::Access)),
        }
        // Unicorn decides whether to watch accesses when it translates them.
        self.engine
            .ctl_flush_tb()
            .expect("Unicorn forgets its code");
        self.memory.stale_pages.set(true);
    }

    /// Makes the CPU stop whenever a block starts at `address`.
    pub fn add_gate(&mut self, address: u32) {
        self.shared().meter.add_gate(address);
    }

    pub fn get(&self, register: Register) -> u32 {
        hooks::read_register(self.engine.get_handle(), register.id())
    }

    pub fn set(&mut self, register: Register, value: u32) {
        self.write(register.id(), value.into());
    }

    fn write(&mut self, id: i32, value: u64) {
        self.engine
            .reg_write(id, value)
            .expect("a PowerPC register");
    }

    pub fn float(&self, number: usize) -> u64 {
        let id = RegisterPPC::FPR0 as i32 + number as i32;
        self.engine.reg_read(id).expect("a floating-point register")
    }

    pub fn set_float(&mut self, number: usize, bits: u64) {
        self.write(RegisterPPC::FPR0 as i32 + number as i32, bits);
    }

    pub fn set_supervisor(&mut self, supervisor: bool) {
        if self.supervisor.replace(supervisor) != Some(supervisor) {
            let msr = MSR_VECTOR | MSR_FLOAT | if supervisor { 0 } else { MSR_USER };
            self.write(RegisterPPC::MSR as i32, msr.into());
        }
    }

    /// Takes the registers out of the CPU, which may leave others in it.
    pub fn save(&mut self) -> Registers {
        let mut registers = Registers::default();
        for register in Register::all() {
            *registers.slot(register) = self.get(register);
        }
        self.step(READ_XER, 1);
        registers.xer = self.get(Register::Gpr(0));
        registers
    }

    pub fn restore(&mut self, mut registers: Registers) {
        self.set(Register::Gpr(3), READ_XER);
        self.set(Register::Gpr(4), registers.xer);
        self.step(WRITE_XER, 2);
        for register in Register::all() {
            self.set(register, *registers.slot(register));
        }
    }

    /// Puts a task's floating-point and vector registers in the CPU, and returns those there.
    pub fn swap_float_state(&mut self, new: Option<FloatState>) -> FloatState {
        let old = self.engine.context_init().expect("memory for registers");
        if let Some(FloatState(new)) = new {
            let registers = self.save();
            self.engine.context_restore(&new).expect("saved registers");
            let supervisor = self.supervisor.take();
            self.set_supervisor(supervisor == Some(true));
            self.restore(registers);
        }
        FloatState(old)
    }

    /// Forgets the pageable pages that an interrupt's handler was let into.
    pub fn end_handler(&mut self) {
        if std::mem::take(&mut self.shared().lent_page) {
            self.memory.stale_pages.set(true);
        }
    }

    fn forget_stale(&mut self) {
        for code in self.memory.stale_code.take() {
            // A block may begin before the code that has changed, but not on an earlier page.
            self.shared()
                .meter
                .forget(code.start & !(PAGE - 1)..code.end);
            self.shared().unchecked = true;
            // The only error is an empty range, which has no translated code to forget.
            _ = self
                .engine
                .ctl_remove_cache(code.start.into(), code.end.into());
            (self.shared().unchecked, self.shared().stopped) = (false, None);
            self.memory.stale_pages.set(true);
        }
        if self.memory.stale_pages.replace(false) {
            self.engine
                .ctl_flush_tlb()
                .expect("Unicorn forgets its pages");
        }
    }

    fn start(&mut self, pc: u32) -> (u32, u32, Stop) {
        // The hooks record why the engine stopped. No instruction is at the end address, 0.
        _ = self.engine.emu_start(pc.into(), 0, 0, 0);
        self.shared().stopped.take().unwrap_or_else(|| {
            // Unicorn takes a jump to the end address for an instruction that waits.
            let (page_address, access) = (0, page::EXECUTE);
            let stop = Stop::Access {
                page_address,
                access,
            };
            (0, 0, stop)
        })
    }

    /// Runs some instructions from the start of a block, but not its last.
    fn step(&mut self, pc: u32, count: u32) -> (u32, Stop) {
        self.shared().steps = Some(count);
        let (pc, _, stop) = self.start(pc + MIRROR);
        self.shared().steps = None;
        (pc % MIRROR, stop)
    }

    /// Runs at most `budget` instructions from `pc`; on QEMU, to the end of that block.
    pub fn run(&mut self, pc: u32, budget: u64, float_allowed: bool) -> Run {
        self.forget_stale();
        self.shared().meter.begin(budget, float_allowed);
        let (mut pc, part, mut stop) = self.start(pc);
        if part > 0 {
            let fault;
            (pc, fault) = self.step(pc, part);
            if fault != Stop::Budget {
                stop = fault;
            }
            if let Some(tracer) = self.tracer() {
                // The tracer asks for registers only after a branch, so any value will do.
                tracer.arrive(pc, |_| 0);
            }
        }
        if matches!(stop, Stop::Access { access, .. } if access != page::EXECUTE)
            && let Some(tracer) = self.tracer()
        {
            tracer.leave_block_early();
        }
        let meter = &self.shared().meter;
        Run {
            stop,
            pc,
            instructions: budget - meter.left + meter.overrun,
            os_instructions: meter.os,
        }
    }
}
