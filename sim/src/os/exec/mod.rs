//! `exec.library`: each file adds one group of its calls.

pub mod alerts;
mod debug;
pub mod devices;
pub mod interfaces;
mod item_pools;
pub mod libraries;
mod lists;
mod machine;
pub mod memory;
mod messages;
mod mmu;
mod objects;
mod pools;
mod residents;
mod semaphores;
pub mod tasks;

use crate::abi::{field, struct_size};
use crate::kernel::interrupts::VERTICAL_BLANK_HZ;
use crate::{Library, Result, Sim};

/// Installs exec and starts the system's own tasks. `add_debug_calls` adds the calls of the debug
/// interface that need to know about loaded files.
pub fn install(sim: &Sim, add_debug_calls: impl FnOnce(&mut Library)) -> Result<()> {
    let mut exec = Library::new("exec.library", "kernel")
        .version((54, 57), (53, 41))
        .base(sim.exec_base)
        .base_size(struct_size!(ExecBase));
    for add_calls in [
        alerts::add_calls,
        devices::add_calls,
        interfaces::add_calls,
        item_pools::add_calls,
        libraries::add_calls,
        lists::add_calls,
        machine::add_calls,
        memory::add_calls,
        messages::add_calls,
        objects::add_calls,
        pools::add_calls,
        residents::add_calls,
        semaphores::add_calls,
        tasks::add_calls,
    ] {
        add_calls(&mut exec);
    }
    exec.interface("MMU");
    mmu::add_calls(&mut exec);
    exec.interface("debug");
    debug::add_calls(&mut exec);
    add_debug_calls(&mut exec);
    let base = exec.install(sim)?;
    let main = sim.find_interface(base, "main")?.unwrap_or(0);
    let e_clock = sim.options.machine.time_base_hz() as u32;
    sim.set(base, field!(ExecBase.MainInterface), main)?;
    sim.set(
        base,
        field!(ExecBase.VBlankFrequency),
        VERTICAL_BLANK_HZ as u32,
    )?;
    sim.set(base, field!(ExecBase.ex_EClockFrequency), e_clock)?;
    tasks::start_system_tasks(sim)
}

impl Sim {
    /// The address of exec's main interface.
    pub fn exec_interface(&self) -> u32 {
        self.memory
            .peek(self.exec_base, field!(ExecBase.MainInterface))
    }
}
