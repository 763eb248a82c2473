//! Finds a module's segments in a file that has code, and tells that file from another build.

use alloc::vec::Vec;
use core::cmp::Reverse;
use core::ops::Range;

use hieronymus_recording::{Fingerprint, LinkAddress, Module, ModuleKind, RuntimeAddress, Segment};

use crate::elf::{Elf, Section};
use crate::fault::Fault;
use crate::reader::{Reader, load, word};
use crate::request::Request;
use crate::system::System;

/// How many bytes before or after its section a segment may be said to begin.
const MOST_SKEW: u32 = 32;
/// The words that are read around each word of a fingerprint, one for each skew.
const WINDOW: usize = (2 * MOST_SKEW / 4 + 1) as usize;
/// A shorter fingerprint may be found anywhere by chance.
const SHORTEST_TO_SLIDE: u32 = 64;
/// The words that sliding a fingerprint along a section may hash: with the loaded code at hand to
/// rule places out, as on the Amiga, and without.
const SLIDE_BUDGET: (u32, u32) = (4 << 20, 1 << 30);

/// Ties a range of frame offsets to a section.
#[derive(Clone, Debug)]
pub struct Placement {
    pub frames: Range<u32>,
    /// That of `frames.start`.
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
fn known_size(segment: &Segment) -> u32 {
    let Fingerprint { start, span, .. } = segment.fingerprint;
    segment.size.unwrap_or(start.saturating_add(span))
}

/// Whether the module's largest segment is placed. The right file may lack a small one, such as
/// the branch stubs that a loader adds.
pub fn is_complete(module: &Module, placements: &[Placement]) -> bool {
    let largest = module.segments.iter().max_by_key(|s| known_size(s));
    largest.is_some_and(|largest| {
        let mut owners = placements.iter().map(|p| module.segment(p.frames.start));
        owners.any(|owner| owner == Some(largest))
    })
}

/// Places the segments by their fingerprints, and by their sizes where those are known.
pub fn by_code(system: &dyn System, request: &Request, elf: &Elf) -> Result<Vec<Placement>, Fault> {
    let module = request.module;
    let mut segments = Vec::from_iter(&module.segments);
    let (mut placements, mut unplaced) = (Vec::<Placement>::new(), Vec::new());
    let mut is_ambiguous = false;
    // The longest fingerprint is the surest, and its section is then ruled out for the others.
    while let Some(next) = (0..segments.len()).min_by_key(|&at| Reverse(known_size(segments[at]))) {
        let segment = segments.remove(next);
        let mut fitting = Vec::new();
        for (index, section) in elf.sections.iter().enumerate() {
            let may_fit = section.is_code()
                && !section.is_written_by_loader()
                && segment.size.is_none_or(|size| size == section.size);
            let slide = || slide(system, module, elf, section, segment);
            let shift = may_fit.then(|| near_start(elf, section, segment).or_else(slide));
            let placement = shift
                .flatten()
                .and_then(|s| shifted(segment, elf, index, s));
            fitting.extend(placement.filter(|p| holds_samples(p, segment, request)));
        }
        if fitting.len() > 1 {
            fitting.retain(|new| placements.iter().all(|old| old.section != new.section));
            // The `blrl` of the global offset table has the fingerprint of any `blr`.
            if fitting.len() > 1 {
                fitting.retain(|new| !elf.sections[new.section].is(".got"));
            }
            // Sections that begin alike are left unnamed, rather than named by chance.
            is_ambiguous |= fitting.len() != 1;
        }
        match fitting.len() {
            1 => placements.append(&mut fitting),
            _ => unplaced.push(segment),
        }
    }
    placements.extend(place_plt(request, elf, &placements, &unplaced));
    match is_complete(module, &placements) {
        true => Ok(placements),
        false if is_ambiguous => Err(Fault::Ambiguous),
        false if elf.sections.iter().any(|s| s.is_code() && s.is_lost()) => Err(Fault::Damaged),
        false => Err(Fault::OtherBuild),
    }
}

/// The placement if the section begins `shift` bytes after the segment.
fn shifted(segment: &Segment, elf: &Elf, index: usize, shift: i64) -> Option<Placement> {
    let section = &elf.sections[index];
    // There are no frame offsets before the segment.
    let cut = u32::try_from(-shift).unwrap_or(0);
    let start = segment.offset.checked_add(shift.try_into().unwrap_or(0))?;
    let link = LinkAddress(section.address.0.checked_add(cut)?);
    let bytes = section.bytes.as_ref();
    let placement = Placement::new(start, section.size.checked_sub(cut)?, link)?;
    Some(Placement {
        section: index,
        position: (bytes.filter(|_| !section.is_written_by_loader())).map(|b| b.start + cut),
        ..placement
    })
}

/// Whether a segment of unknown size has its samples inside the section. A Kickstart module's
/// segment may reach beyond its section, since its start is a guess.
fn holds_samples(placement: &Placement, segment: &Segment, request: &Request) -> bool {
    let mut backwards = request.offsets.iter().rev();
    segment.size.is_some()
        || request.module.kind == ModuleKind::Kickstart
        || (backwards.find(|&&offset| request.module.segment(offset) == Some(segment)))
            .is_none_or(|&last| last < placement.frames.end)
}

/// The old kind of PLT has no code in the file, so it is known by its size, or as the one segment
/// that is left over once `.text` has been found.
fn place_plt(
    request: &Request,
    elf: &Elf,
    placed: &[Placement],
    unplaced: &[&Segment],
) -> Option<Placement> {
    let index = (elf.sections.iter()).position(Section::is_written_by_loader)?;
    let size = elf.sections[index].size;
    let has_text = placed.iter().any(|p| elf.sections[p.section].is(".text"));
    let segment = match unplaced {
        [only] if only.size.is_none() && has_text => only,
        _ => (unplaced.iter()).find(|s| s.size == Some(size) && !placed.is_empty())?,
    };
    // No code tells its skew, which is the same for every segment of a file.
    let other = request.module.segment(placed[0].frames.start)?;
    let cut = placed[0].link.0 - elf.sections[placed[0].section].address.0;
    let shift = i64::from(placed[0].frames.start - other.offset) - i64::from(cut);
    shifted(segment, elf, index, shift).filter(|p| holds_samples(p, segment, request))
}

/// How many bytes after the segment the section begins, if that is at most [`MOST_SKEW`].
fn near_start(elf: &Elf, section: &Section, segment: &Segment) -> Option<i64> {
    let print = segment.fingerprint;
    let bytes = section.bytes.as_ref()?;
    let end = i64::from(print.start) + i64::from(print.span);
    let fits = |shift: &i64| *shift <= print.start.into() && end - shift <= section.size.into();
    if print.span == 0 {
        return segment.size.map(|_| 0);
    }
    let most = i64::from(if segment.size.is_some() { 0 } else { MOST_SKEW });
    let shifts = Vec::from_iter((-most..=most).step_by(4).filter(fits));
    let (&lowest, &highest) = shifts.first().zip(shifts.last())?;

    // Each word is read once, with its neighbours. Words that lie far apart are cheaper to read
    // one by one than with their blocks.
    let is_sparse = print.span / Fingerprint::MOST_WORDS >= 2048;
    let mut reader = Reader::new(&*elf.file);
    let mut windows = Vec::new();
    Fingerprint::of(print.start, print.span, |at| {
        let mut window = [0; 4 * WINDOW];
        let wanted = &mut window[..(highest - lowest) as usize + 4];
        let position = bytes.start + (i64::from(at) - highest) as u32;
        let is_read = match is_sparse {
            true => elf.file.read_at(position, wanted),
            false => reader.read(position, wanted),
        };
        windows.push(window);
        is_read.then_some(0)
    })?;
    let matches = |shift: &&i64| {
        let mut words = windows
            .iter()
            .map(|w| word(w, (highest - **shift) as usize));
        Fingerprint::of(print.start, print.span, |_| words.next()) == Some(print)
    };
    // Repetitive code matches at several shifts. Sections are loaded at round addresses.
    let start = |shift: i64| i64::from(runtime_address(segment).0) + shift;
    let likeliest = |shift: &&i64| (start(**shift) % 16 != 0, shift.abs());
    shifts.iter().filter(matches).min_by_key(likeliest).copied()
}

pub fn runtime_address(segment: &Segment) -> RuntimeAddress {
    RuntimeAddress(segment.address)
}

/// Like [`near_start`] at any distance, for a Kickstart module whose start is only a guess.
fn slide(
    system: &dyn System,
    module: &Module,
    elf: &Elf,
    section: &Section,
    segment: &Segment,
) -> Option<i64> {
    let print = segment.fingerprint;
    if module.kind != ModuleKind::Kickstart || segment.size.is_some() {
        return None;
    }
    let last = section.size.checked_sub(print.span)?;
    let bytes = (section.bytes.clone()).filter(|_| print.span >= SHORTEST_TO_SLIDE)?;
    let code = load(&*elf.file, bytes).ok()?;

    // Relocation never changes an instruction's first byte, but for the low bits of a branch's.
    let address = runtime_address(segment).0.wrapping_add(print.start);
    let mut head = [0; 64];
    let length = (4096 - address % 4096).min(64) as usize;
    let seen = system.read_code(RuntimeAddress(address), &mut head[..length]);
    let head = &head[..if seen { length } else { 0 }];
    let begins_alike = |at: &u32| {
        let mut pairs = head.iter().zip(&code[*at as usize..]).step_by(4);
        pairs.all(|(loaded, stored)| loaded >> 2 == stored >> 2)
    };
    let matches = |at: &u32| {
        let read = |from: u32| Some(word(&code, (at + (from - print.start)) as usize));
        Fingerprint::of(print.start, print.span, read) == Some(print)
    };
    // Sections are loaded at round addresses, so those places come first.
    let places = [4096, 32, 4].map(|step| (address % step..=last).step_by(step as usize));
    let budget = if seen { SLIDE_BUDGET.0 } else { SLIDE_BUDGET.1 };
    let tries = budget / (print.span / 4).clamp(1, Fingerprint::MOST_WORDS);
    let likely = places.into_iter().flatten().filter(begins_alike);
    let found = likely.take(tries as usize).find(matches)?;
    Some(i64::from(print.start) - i64::from(found))
}
