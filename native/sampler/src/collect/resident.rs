//! Addresses in Kickstart modules, which never unload, and which DOS does not track.

use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use amiga::debug::{Debugger, Kickstart};
use amiga::dos::tracking;
use hieronymus_recording::{Event, Fingerprint, Frame, Module, ModuleKind, Segment};
use hieronymus_unwind::analyse;

use super::modules::{Modules, Place, SEGMENT_BITS, launches};

/// The kernel tells no offsets for itself, so its code is taken to start at a multiple of this.
const KERNEL_ALIGNMENT: u32 = 8 << 20;
/// So much of the kernel is enough to find the place in its file.
const KERNEL_FINGERPRINT_BYTES: u32 = 512;

/// A segment of a Kickstart module.
pub struct Resident {
    start: u32,
    /// That of its start.
    frame: Frame,
    /// Between two addresses of one segment there is no other module, so nobody need be asked.
    pub addresses: Range<u32>,
}

impl Modules {
    pub(super) fn kickstart(
        &mut self,
        address: u32,
        name: String,
        offset: Option<u32>,
        is_pc: bool,
        events: &mut Vec<Event>,
    ) -> Place {
        let start = kickstart_start(address, offset);
        let same_name = |known: &Resident| self.path(known.frame.module) == Some(&name);
        let known = self
            .resident
            .iter()
            .position(|known| known.start == start && same_name(known));
        let sibling = self
            .resident
            .iter()
            .rfind(|known| same_name(known))
            .map(|known| known.frame.module);
        let known = known.unwrap_or_else(|| {
            let at = address - start;
            let from = match offset {
                Some(_) => 0,
                None => at.saturating_sub(KERNEL_FINGERPRINT_BYTES).max(at & !0xfff),
            };
            let word = |at| self.kickstart_code.word(&self.debugger, start + at);
            let fingerprint = Fingerprint::of(from, at - from + 4, word).unwrap_or_default();
            let segment = Segment {
                offset: 0,
                address: start,
                size: None,
                fingerprint,
            };
            let (module, segment) = self.add(sibling, name, ModuleKind::Kickstart, segment, events);
            let frame = Frame {
                module,
                offset: (segment as u32) << SEGMENT_BITS,
            };
            self.resident.push(Resident {
                start,
                frame,
                addresses: start + from..address + 4,
            });
            self.resident.len() - 1
        });
        let addresses = &mut self.resident[known].addresses;
        *addresses = addresses.start.min(address)..addresses.end.max(address + 4);
        self.resident_place(known, address, is_pc)
    }

    pub(super) fn resident_place(&mut self, known: usize, address: u32, is_pc: bool) -> Place {
        let Resident { start, frame, .. } = self.resident[known];
        Place {
            frame: Frame {
                offset: frame.offset + (address - start),
                ..frame
            },
            top: is_pc.then(|| analyse(address, |at| self.kickstart_code.word(&self.debugger, at))),
            launches: launches(&self.modules[frame.module.0 as usize - 1]),
        }
    }
}

pub fn is_kernel(module: &Module) -> bool {
    matches!(module.name(), "kernel" | "kernel.debug")
}

fn kickstart_start(address: u32, offset: Option<u32>) -> u32 {
    address
        - offset
            .filter(|&offset| offset <= address)
            .unwrap_or(address % KERNEL_ALIGNMENT)
}

/// The segment of `module` that is at `address` now.
pub fn segment_of<'a>(
    module: &'a Module,
    address: u32,
    debugger: &Debugger,
) -> Option<&'a Segment> {
    let start = match tracking::find(address, |tracked| tracked.start) {
        Some(start) => start,
        None => match debugger.kickstart(address)? {
            Kickstart::Module { name, offset } if name == module.path => {
                kickstart_start(address, offset)
            }
            _ => return None,
        },
    };
    module
        .segments
        .iter()
        .find(|segment| segment.address == start)
}
