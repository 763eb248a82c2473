//! Finds a module's segments in a file that has code, and tells that file from another build.

use alloc::vec::Vec;

use hieronymus_recording::{LinkAddress, ModuleKind, Segment};

use crate::elf::{Elf, Section};
use crate::fault::Fault;
use crate::fingerprint;
use crate::placement::{MOST_SKEW, Placement, is_complete, known_size};
use crate::request::Request;
use crate::sampled_code::SampledCode;
use crate::system::System;

/// Places the segments where an earlier naming has found them, in a file with the same code.
pub fn as_known(elf: &Elf, known: &[hieronymus_recording::Section]) -> Vec<Placement> {
    let place = |known: &hieronymus_recording::Section| {
        let placement = Placement::new(known.offset, known.size, known.link_address)?;
        let is_its = |it: &Section| it.is_code() && placement.ends_like(it.address, it.size);
        let index = elf.sections.iter().position(is_its)?;
        Some(in_section(placement, elf, index))
    };
    known.iter().filter_map(place).collect()
}

/// Places the segments by the code that was recorded of them, and by their sizes where known.
pub fn by_code(system: &dyn System, request: &Request, elf: &Elf) -> Result<Vec<Placement>, Fault> {
    let mut segments = Vec::from_iter(&request.module.segments);
    // The longest segment is the surest, and its section is then ruled out for the others.
    sort::descending(&mut segments, |segment| known_size(segment));
    let (mut placements, mut unplaced) = (Vec::<Placement>::new(), Vec::new());
    let mut is_ambiguous = false;
    for &segment in &segments {
        let mut fitting = fitting_sections(system, request, elf, segment)?;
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
    // A stale word that was taken for a return address can point into the file's data.
    let is_data = |segment: &Segment| {
        let mut data = elf
            .sections
            .iter()
            .filter(|it| it.is_loaded() && !it.is_code());
        unplaced.contains(&segment) && data.any(|it| Some(it.size) == segment.size)
    };
    segments.retain(|segment| !is_data(segment));
    match is_complete(request.module, &segments, &placements) {
        true => Ok(placements),
        false if is_ambiguous => Err(Fault::Ambiguous),
        false if elf.sections.iter().any(|s| s.is_code() && s.is_lost()) => Err(Fault::Damaged),
        false => Err(Fault::OtherBuild),
    }
}

/// A placement in each section that may be the segment.
fn fitting_sections(
    system: &dyn System,
    request: &Request,
    elf: &Elf,
    segment: &Segment,
) -> Result<Vec<Placement>, Fault> {
    let sampled = SampledCode::of(request, segment);
    let print = segment.fingerprint;
    // Each section's index, with the numbers of bytes by which it may begin after the segment.
    let mut found: Vec<(usize, Vec<i64>)> = Vec::new();
    for (index, section) in elf.sections.iter().enumerate() {
        let may_fit = section.is_code()
            && !section.is_written_by_loader()
            && segment.size.is_none_or(|size| size == section.size);
        if !may_fit {
            continue;
        }
        let mut shifts = possible_shifts(section, segment);
        match &sampled {
            Some(sampled) => sampled.keep_matching(system, elf, index, &mut shifts)?,
            None => {
                shifts = fingerprint::matching(elf, section, print, &shifts).unwrap_or_default()
            }
        }
        if shifts.is_empty() {
            shifts.extend(fingerprint::slide(
                system,
                request.module,
                elf,
                section,
                segment,
            ));
            if let Some(sampled) = &sampled {
                sampled.keep_matching(system, elf, index, &mut shifts)?;
            }
        }
        found.push((index, shifts));
    }
    // A few blocks may fit in several places, of which the fingerprint can tell the right one.
    if sampled.is_some() && found.iter().flat_map(|it| &it.1).count() > 1 {
        let narrow = |(index, shifts): &(usize, Vec<i64>)| {
            let shifts = fingerprint::matching(elf, &elf.sections[*index], print, shifts)?;
            (!shifts.is_empty()).then_some((*index, shifts))
        };
        let narrowed = Vec::from_iter(found.iter().filter_map(narrow));
        if !narrowed.is_empty() {
            found = narrowed;
        }
    }
    let place = |(index, shifts): &(usize, Vec<i64>)| {
        // Repetitive code matches at several shifts. What is loaded at a round address is a program's
        // section, or a whole shared object, whose sections must keep their distances.
        let link = u32::from(elf.is_shared_object) * elf.sections[*index].address.0;
        let base = i64::from(segment.address) - i64::from(link);
        let oddness = |&&shift: &&i64| ((base + shift) % 16 != 0, shift.abs());
        let at = |&shift: &i64| {
            shifted(segment, elf, *index, shift).filter(|it| holds_samples(it, segment, request))
        };
        at((shifts.iter().filter(|it| at(it).is_some())).min_by_key(oddness)?)
    };
    Ok(found.iter().filter_map(place).collect())
}

/// By how many bytes the section may begin after the segment, if it is to hold all that the
/// fingerprint covers.
fn possible_shifts(section: &Section, segment: &Segment) -> Vec<i64> {
    let print = segment.fingerprint;
    let most = match segment.size {
        Some(_) => 0,
        None if print.span == 0 => return Vec::new(),
        None => i64::from(MOST_SKEW),
    };
    let end = i64::from(print.start) + i64::from(print.span);
    let fits = |shift: &i64| *shift <= print.start.into() && end - shift <= section.size.into();
    (-most..=most).step_by(4).filter(fits).collect()
}

/// The placement if the section begins `shift` bytes after the segment.
fn shifted(segment: &Segment, elf: &Elf, index: usize, shift: i64) -> Option<Placement> {
    let section = &elf.sections[index];
    // There are no frame offsets before the segment.
    let cut = u32::try_from(-shift).unwrap_or(0);
    let start = segment.offset.checked_add(shift.try_into().unwrap_or(0))?;
    let link = LinkAddress(section.address.0.checked_add(cut)?);
    let placement = Placement::new(start, section.size.checked_sub(cut)?, link)?;
    Some(in_section(placement, elf, index))
}

/// Ties a placement to the section at `index`, which holds its link addresses.
fn in_section(placement: Placement, elf: &Elf, index: usize) -> Placement {
    let section = &elf.sections[index];
    let bytes = (section.bytes.as_ref()).filter(|_| !section.is_written_by_loader());
    Placement {
        section: index,
        position: bytes.map(|bytes| bytes.start + (placement.link.0 - section.address.0)),
        ..placement
    }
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
