//! Exec's MMU interface: asking what a page allows, and changing that.

use crate::abi::constant;
use crate::memory::{PAGE, TOP, page, pages_of};
use crate::{Args, Library, Owner, Quirk, Result, Rule, Sim, cost};
use std::ops::Range;

/// Stands for the registers of PCI devices, where a mere read can hang the machine. The MMU reports
/// them as mapped, uncached and guarded, and any access to them breaks a rule.
const DEVICES: Range<u32> = TOP..TOP + 0x1000_0000;
/// The profiler holds a page of protected code from making it writable until it protects it again.
const WRITABLE: &str = "code left writable";

pub fn add_calls(exec: &mut Library) {
    exec.call("GetMemoryAttrs", cost::LIGHT, get_attributes)
        .never_waits()
        .supervisor_only();
    exec.call("SetMemoryAttrs", cost::MODERATE, set_attributes)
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

/// Attributes are replaced as a whole, so a caller that drops `MEMATTRF_EXECUTE` has turned code into
/// data. Pages without a mapping are passed over.
async fn set_attributes(sim: &Sim, args: Args) -> Result<u32> {
    let (address, mut size, attributes) = (args[0], args[1], args[2]);
    let writing = match attributes & !constant!(MEMATTRF_EXECUTE) {
        it if it == constant!(MEMATTRF_READ_WRITE) => page::WRITE,
        it if it == constant!(MEMATTRF_READ_ONLY) => 0,
        _ => return Rule::UnmodelledCall.broken(format!("the attributes {attributes:#x}")),
    };
    let running = u8::from(attributes & constant!(MEMATTRF_EXECUTE) != 0) * page::EXECUTE;
    // Before exec 53.42 the last page "could" stay as it was. Here it does unless it is given whole.
    if sim.has_quirk(Quirk::OldKernel) {
        size = size.saturating_sub(address.wrapping_add(size) % PAGE);
    }
    for number in pages_of(address, size) {
        let old = sim.memory.page(number);
        let is_code = old & page::EXECUTE != 0;
        if old & page::READ == 0
            || sim.memory.paged_out.borrow().contains(&number)
            || is_code && sim.has_quirk(Quirk::SealedCode)
        {
            continue;
        }
        let mut new = old & !(page::WRITE | page::EXECUTE) | writing | running;
        if is_code && old & page::WRITE != writing && sim.owner() == Owner::Profiler {
            if writing == 0 {
                sim.release(WRITABLE, number);
            } else {
                sim.hold(WRITABLE, number, "");
                sim.note_unprotected(number);
                new |= page::WATCHED;
            }
        }
        sim.memory.set_page(number, new);
    }
    Ok(0)
}
