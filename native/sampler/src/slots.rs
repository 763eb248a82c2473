//! Where a library's public functions are: all that names a stripped one.

use alloc::string::String;
use alloc::vec::Vec;
use core::ops::RangeInclusive;

use amiga::debug::Debugger;
use amiga::{interfaces, text};
use hieronymus_recording::{Module, Segment, Slot, Slots};

use crate::collect::{is_kernel, segment_of};

/// What the file `kernel` holds.
const IN_KERNEL: [&str; 4] = [
    "exec.library",
    "utility.library",
    "expansion.library",
    "timer.device",
];

/// The interfaces of the libraries and devices that live in `module`, if it is still loaded.
///
/// No call lists a library's interfaces, so `main` is tried, and those that `known` gives as pairs
/// of a library and an interface.
pub fn slots<K: Iterator<Item = (&'static str, &'static str)>>(
    module: &Module,
    known: impl Fn() -> K,
    debugger: &Debugger,
) -> Vec<Slots> {
    let lives_here = |library: &String| match is_kernel(module) {
        true => IN_KERNEL.contains(&library.as_str()),
        false => module.name().eq_ignore_ascii_case(text::file_name(library)),
    };
    let mut found = Vec::new();
    for library in interfaces::names().into_iter().filter(lives_here) {
        let others =
            known().filter(|(of, name)| *name != "main" && of.ends_with(text::file_name(&library)));
        for interface in ["main"].into_iter().chain(others.map(|(_, name)| name)) {
            let slots = in_module(
                &interfaces::slots(&library, &text::c_string(interface)),
                module,
                debugger,
            );
            if !slots.is_empty() {
                found.push(Slots {
                    module: module.id,
                    library: library.clone(),
                    interface: interface.into(),
                    slots,
                });
            }
        }
    }
    found
}

/// Leaves out the slots that are null, or patched to point into another module.
fn in_module(table: &[(u32, u32)], module: &Module, debugger: &Debugger) -> Vec<Slot> {
    // Asking is slow, and between two addresses of one segment there is no other module.
    let mut certain: Option<(&Segment, RangeInclusive<u32>)> = None;
    let mut slot = |&(position, address): &(u32, u32)| {
        let segment = match &certain {
            Some((segment, between)) if between.contains(&address) => segment,
            _ => segment_of(module, address, debugger)?,
        };
        let (low, high) = match certain.take() {
            Some((same, between)) if same == segment => between.into_inner(),
            _ => (address, address),
        };
        certain = Some((segment, low.min(address)..=high.max(address)));
        Some(Slot {
            position,
            offset: segment.offset + (address - segment.address),
        })
    };
    let used = || table.iter().filter(|(_, address)| *address != 0);
    let ends = [
        used().min_by_key(|slot| slot.1),
        used().max_by_key(|slot| slot.1),
    ];
    ends.into_iter().flatten().for_each(|end| _ = slot(end));
    used().filter_map(slot).collect()
}
