//! `ObtainDebugSymbol` and `ReleaseDebugSymbol`, of exec's `debug` interface.
//!
//! Stabs are not read, so no result names a function or a line.

use super::dos::{allocate_copy, report, tracking};
use crate::abi::{constant, field, struct_size};
use crate::kernel::access::to_latin1;
use crate::{Args, Library, Quirk, Result, Sim, cost};

const SYMBOL: &str = "DebugSymbol";

async fn obtain(sim: &Sim, args: Args) -> Result<u32> {
    let address = args[0];
    let (name, kind, place) = match (sim.kickstart_module_at(address), tracking::at(sim, address)) {
        (Some((name @ "kernel", _)), _) => {
            (name.into(), constant!(DEBUG_SYMBOL_KERNEL_MODULE), vec![])
        }
        (Some((name, code)), _) => {
            let place = vec![(field!(DebugSymbol.Offset), address - code.start)];
            (name.into(), constant!(DEBUG_SYMBOL_NATIVE_MODULE), place)
        }
        (None, Some(tracked)) => {
            // The real call reopens the file to look for stabs, and this is that cost.
            sim.spend(cost::CREATION).await;
            let place = vec![
                (field!(DebugSymbol.SegmentNumber), tracked.number),
                (
                    field!(DebugSymbol.SegmentOffset),
                    address.wrapping_sub(tracked.start),
                ),
            ];
            (
                tracked.name.to_string(),
                constant!(DEBUG_SYMBOL_MODULE),
                place,
            )
        }
        (None, None) => return Ok(0),
    };
    let size = struct_size!(DebugSymbol);
    let bytes = [vec![0; size as usize], to_latin1(&name), vec![0]].concat();
    let Some(symbol) = report(sim, allocate_copy(sim, &bytes, SYMBOL))? else {
        return Ok(0);
    };
    let name = if sim.has_quirk(Quirk::NullDebugStrings) {
        0
    } else {
        symbol + size
    };
    let always = [
        (field!(DebugSymbol.StructSize), size),
        (field!(DebugSymbol.Type), kind),
        (field!(DebugSymbol.Name), name),
    ];
    always
        .into_iter()
        .chain(place)
        .try_for_each(|(field, value)| sim.set(symbol, field, value))?;
    Ok(symbol)
}

async fn release(sim: &Sim, args: Args) -> Result<u32> {
    if args[0] == 0 {
        Ok(0)
    } else {
        sim.free(args[0], SYMBOL)
    }
}

pub fn add_calls(debug: &mut Library) {
    debug
        .call("ObtainDebugSymbol", cost::PACKET, obtain)
        .since(53, 41)
        .process_only()
        .inside()
        .may_fail(0);
    debug
        .call("ReleaseDebugSymbol", cost::HEAVY, release)
        .since(53, 41);
}
