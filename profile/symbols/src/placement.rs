//! Where a module's frame offsets are in a file.

use core::ops::Range;

use hieronymus_recording::{Fingerprint, LinkAddress, Module, Segment};

/// How many bytes before or after its section a segment may be said to begin.
pub const MOST_SKEW: u32 = 32;

/// Ties a range of frame offsets to a section.
#[derive(Clone, Debug)]
pub struct Placement {
    pub frames: Range<u32>,
    /// The link address of `frames.start`.
    pub link: LinkAddress,
    /// The index of its section, in an ELF file.
    pub section: usize,
    /// Where `frames.start` is in the file, if the file has the code.
    pub position: Option<u32>,
}

impl Placement {
    /// `size` bytes from the frame offset `start` on, at `link`.
    pub fn new(start: u32, size: u32, link: LinkAddress) -> Option<Self> {
        link.0.checked_add(size)?;
        Some(Self {
            frames: start..start.checked_add(size)?,
            link,
            section: 0,
            position: None,
        })
    }

    /// Whether it ends where the section at `link` does. Its start may have been cut off.
    pub fn ends_like(&self, link: LinkAddress, size: u32) -> bool {
        link <= self.link
            && link.0.checked_add(size) == Some(self.link.0 + self.frames.len() as u32)
    }

    pub fn offset_of(&self, link: LinkAddress) -> Option<u32> {
        let distance = link.0.checked_sub(self.link.0)?;
        (distance < self.frames.end - self.frames.start).then(|| self.frames.start + distance)
    }

    pub fn link_of(&self, offset: u32) -> Option<LinkAddress> {
        let link = || LinkAddress(self.link.0 + (offset - self.frames.start));
        self.frames.contains(&offset).then(link)
    }

    /// The frame offset and size of a symbol; a size of 0 is unknown. A segment that begins a few
    /// words late cuts off the start of the first function.
    pub fn symbol(&self, link: LinkAddress, size: u32) -> Option<(u32, u32)> {
        match self.link.0.saturating_sub(link.0) {
            0 => Some((self.offset_of(link)?, size)),
            cut if size > cut || size == 0 && cut <= MOST_SKEW => {
                Some((self.frames.start, size.saturating_sub(cut)))
            }
            _ => None,
        }
    }
}

/// How many bytes a segment is known to have.
pub fn known_size(segment: &Segment) -> u32 {
    let Fingerprint { start, span, .. } = segment.fingerprint;
    segment.size.unwrap_or(start.saturating_add(span))
}

/// Whether the largest of `segments` is placed. The right file may lack a small one, such as the
/// branch stubs that a loader adds.
pub fn is_complete(module: &Module, segments: &[&Segment], placements: &[Placement]) -> bool {
    let largest = segments.iter().max_by_key(|segment| known_size(segment));
    largest.is_some_and(|&largest| {
        let mut owners = placements.iter().map(|p| module.segment(p.frames.start));
        owners.any(|owner| owner == Some(largest))
    })
}
