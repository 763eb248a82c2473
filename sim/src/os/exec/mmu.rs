//! The one call of exec's MMU interface that only asks.

use crate::abi::constant;
use crate::memory::{PAGE, TOP, page};
use crate::{Args, Library, Result, Rule, Sim, cost};
use std::ops::Range;

/// Stands for the registers of PCI devices, where a mere read can hang the machine. The MMU reports
/// them as mapped, uncached and guarded, and any access to them breaks a rule.
const DEVICES: Range<u32> = TOP..TOP + 0x1000_0000;

pub fn add_calls(exec: &mut Library) {
    exec.call("GetMemoryAttrs", cost::LIGHT, get_attributes)
        .never_waits()
        .supervisor_only();
}

/// A page that is on the disk has no mapping. The autodoc does not say so, but no access could
/// fault otherwise.
async fn get_attributes(sim: &Sim, args: Args) -> Result<u32> {
    if args[1] != 0 {
        return Rule::UnmodelledCall.broken("the changed and referenced flags");
    }
    if DEVICES.contains(&args[0]) {
        return Ok(constant!(MEMATTRF_READ_WRITE)
            | constant!(MEMATTRF_CACHEINHIBIT)
            | constant!(MEMATTRF_GUARDED));
    }
    let number = args[0] / PAGE;
    let allows = |access| sim.memory.page(number) & access != 0;
    if !allows(page::READ) || sim.memory.paged_out.borrow().contains(&number) {
        return Ok(constant!(MEMATTRF_NOT_MAPPED));
    }
    let data = match allows(page::WRITE) {
        true => constant!(MEMATTRF_READ_WRITE),
        false => constant!(MEMATTRF_READ_ONLY),
    };
    Ok(match allows(page::EXECUTE) {
        true => data | constant!(MEMATTRF_EXECUTE),
        false => data,
    })
}
