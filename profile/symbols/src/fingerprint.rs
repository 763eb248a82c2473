//! Finds where in a section a segment's fingerprint was taken.

use alloc::vec::Vec;

use hieronymus_recording::{Fingerprint, Module, ModuleKind, RuntimeAddress, Segment};

use crate::elf::{Elf, Section};
use crate::placement::MOST_SKEW;
use crate::reader::{Reader, load, word};
use crate::system::System;

/// The words that are read around each word of a fingerprint, one for each skew.
const WINDOW: usize = (2 * MOST_SKEW / 4 + 1) as usize;
/// A shorter fingerprint may be found anywhere by chance.
const SHORTEST_TO_SLIDE: u32 = 64;
/// The words that sliding a fingerprint along a section may hash: with the loaded code at hand to
/// rule places out, as on the Amiga, and without.
const SLIDE_BUDGET: (u32, u32) = (4 << 20, 1 << 30);

/// Those of `shifts` with which the section has the fingerprint. With a shift, the section begins
/// that many bytes after the segment. They are in order, and within [`MOST_SKEW`].
pub fn matching(
    elf: &Elf,
    section: &Section,
    print: Fingerprint,
    shifts: &[i64],
) -> Option<Vec<i64>> {
    let bytes = section.bytes.as_ref()?;
    if print.span == 0 {
        return Some(shifts.into());
    }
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
    Some(shifts.iter().filter(matches).copied().collect())
}

/// How many bytes after the segment the section begins, at any distance. This is for a Kickstart
/// module whose start is only a guess.
pub fn slide(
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
    let address = segment.address.wrapping_add(print.start);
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
