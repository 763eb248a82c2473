//! Stands in for a profiling run, so that a file can be named without one.

use alloc::vec::Vec;

use hieronymus_recording::{Fingerprint, Module, ModuleId, ModuleKind, Segment};

use crate::elf::Elf;
use crate::reader::Reader;
use crate::system::System;

/// The module that the program at `path` would be if it were loaded, for tests and fuzzers.
///
/// The module's frame offsets are its link addresses.
pub fn as_loaded(system: &dyn System, path: &str) -> Option<Module> {
    let elf = Elf::read(path, system.open(path)?).ok()?;
    let mut reader = Reader::new(&*elf.file);
    let code = elf.sections.iter().filter(|s| s.is_code() && s.size > 0);
    let segments: Vec<_> = code
        .filter_map(|section| {
            let start = section.bytes.as_ref()?.start;
            Some(Segment {
                offset: section.address.0,
                address: section.address.0,
                size: Some(section.size),
                fingerprint: Fingerprint::of(0, section.size, |at| reader.word(start + at))?,
            })
        })
        .collect();
    (!segments.is_empty()).then(|| Module {
        id: ModuleId(1),
        path: path.into(),
        kind: ModuleKind::File,
        segments,
    })
}

/// The frame offset of every `step`th instruction of a module, in order.
pub fn every_instruction(module: &Module, step: usize) -> Vec<u32> {
    let all = |s: &Segment| (s.offset..s.offset.saturating_add(s.size.unwrap_or(0))).step_by(4);
    let mut offsets: Vec<_> = module.segments.iter().flat_map(all).step_by(step).collect();
    sort::distinct(&mut offsets);
    offsets
}
