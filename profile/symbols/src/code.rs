//! A module's instructions by frame offset: from its file, or from memory if it never unloads.

use alloc::vec::Vec;
use core::ops::Range;

use hieronymus_recording::{Module, ModuleKind, RuntimeAddress};
use hieronymus_unwind::call_target;

use crate::placement::Placement;
use crate::reader::{BLOCK, Reader};
use crate::system::{File, System};

/// Loaded code as a file, in which a position is a runtime address.
pub struct Memory<'a>(pub &'a dyn System);

impl File for Memory<'_> {
    fn size(&self) -> u32 {
        u32::MAX
    }

    fn read_at(&self, at: u32, into: &mut [u8]) -> bool {
        self.0.read_code(RuntimeAddress(at), into)
    }
}

/// The frame offsets that the segment around `offset` may have.
pub fn segment_around(module: &Module, offset: u32) -> Option<Range<u32>> {
    let segment = module.segment(offset)?;
    let later = module.segments.iter().map(|s| s.offset);
    let next = later.filter(|&start| start > offset).min();
    let end = segment
        .offset
        .saturating_add(segment.size.unwrap_or(u32::MAX));
    Some(segment.offset..end.min(next.unwrap_or(end))).filter(|range| range.contains(&offset))
}

pub struct Code<'a> {
    reader: Reader<'a>,
    /// Ranges of frame offsets, each with the position of its first byte.
    ranges: Vec<(Range<u32>, u32)>,
}

impl<'a> Code<'a> {
    pub fn in_file(file: &'a dyn File, placements: &[Placement]) -> Self {
        let range = |p: &Placement| Some((p.frames.clone(), p.position?));
        Self {
            reader: Reader::new(file),
            ranges: placements.iter().filter_map(range).collect(),
        }
    }

    /// Reads nothing unless the module is part of Kickstart: any other may be gone.
    pub fn in_memory(memory: &'a Memory, module: &Module) -> Self {
        let resident = module.kind == ModuleKind::Kickstart;
        Self {
            reader: Reader::new(memory),
            ranges: (module.segments.iter().filter(|_| resident))
                .filter_map(|s| Some((segment_around(module, s.offset)?, s.address)))
                .collect(),
        }
    }

    /// The range of code that `offset` is in.
    pub fn range_around(&self, offset: u32) -> Option<Range<u32>> {
        let mut ranges = self.ranges.iter().map(|range| &range.0);
        ranges.find(|range| range.contains(&offset)).cloned()
    }

    #[inline]
    fn position(&self, offset: u32) -> Option<u32> {
        let (frames, position) = self.ranges.iter().find(|s| s.0.contains(&offset))?;
        position.checked_add(offset - frames.start)
    }

    pub fn word(&mut self, offset: u32) -> Option<u32> {
        self.reader.word(self.position(offset)?)
    }

    /// Lets one of the unwinder's searches read it.
    pub fn unwind<R>(&mut self, search: impl FnOnce(&mut hieronymus_unwind::Code) -> R) -> R {
        search(&mut hieronymus_unwind::Code::new(&mut |at| self.word(at)))
    }

    /// The offsets in `window` that its own code calls, in order.
    pub fn called_in(&mut self, window: &Range<u32>) -> Vec<u32> {
        let mut called = Vec::new();
        let mut start = window.start;
        while let Some(position) = self.position(start).filter(|_| start < window.end) {
            let mut at = start;
            for word in self.reader.rest_of_block(position).as_chunks().0 {
                // A call over one word finds an address, and no function.
                if let Some(to) = call_target(at, u32::from_be_bytes(*word))
                    && to != at.wrapping_add(8)
                    && window.contains(&to)
                {
                    called.push(to);
                }
                at = at.wrapping_add(4);
            }
            start = start.saturating_add((BLOCK - position % BLOCK).next_multiple_of(4));
        }
        sort::distinct(&mut called);
        called
    }
}
