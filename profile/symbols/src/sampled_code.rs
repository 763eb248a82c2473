//! Compares the instructions that were recorded around the samples with those of a file.

use alloc::vec::Vec;

use hieronymus_patch::{FileWord, branch_target};
use hieronymus_recording::Segment;

use crate::elf::Elf;
use crate::fault::Fault;
use crate::placement::MOST_SKEW;
use crate::reader::Reader;
use crate::relocations;
use crate::request::Request;
use crate::system::System;

/// One word of a segment, as it was in memory.
struct SampledWord {
    /// Its distance from the segment's start.
    at: u32,
    value: u32,
    /// A frame points at this very word, so it is an instruction.
    is_frame: bool,
}

/// The recorded words of one segment, in order.
pub struct SampledCode(Vec<SampledWord>);

impl SampledCode {
    /// `None` if the recording has no code of this segment.
    pub fn of(request: &Request, segment: &Segment) -> Option<Self> {
        let is_its = |offset| request.module.segment(offset) == Some(segment);
        let mut blocks = Vec::from_iter(request.code.iter().filter(|it| is_its(it.offset)));
        sort::ascending(&mut blocks, |block| block.offset);
        let mut words = Vec::new();
        for block in blocks {
            for (offset, &value) in (block.offset..=u32::MAX).step_by(4).zip(&block.words) {
                words.push(SampledWord {
                    at: offset - segment.offset,
                    value,
                    is_frame: request.offsets.binary_search(&offset).is_ok(),
                });
            }
        }
        (!words.is_empty()).then_some(Self(words))
    }

    /// Keeps those of `shifts` with which the section at `index` has these words. With a shift,
    /// the section begins that many bytes after the segment. They are in order.
    pub fn keep_matching(
        &self,
        system: &dyn System,
        elf: &Elf,
        index: usize,
        shifts: &mut Vec<i64>,
    ) -> Result<(), Fault> {
        let section = &elf.sections[index];
        let (Some(bytes), Some(&lowest), Some(&highest)) =
            (&section.bytes, shifts.first(), shifts.last())
        else {
            shifts.clear();
            return Ok(());
        };
        // The loader and the program write into a section such as `.got`, which also has data.
        let is_constant = |word: &&SampledWord| word.is_frame || !section.is_writable();
        // Another Hieronymus may be counting, with branches to stubs that the sampler did not know.
        let is_patch = |word: &SampledWord| {
            branch_target(word.at, word.value)
                .is_some_and(|to| to > section.size.saturating_add(MOST_SKEW))
        };
        let compared = || self.0.iter().filter(is_constant);
        let (mut reader, mut stored) = (Reader::new(&*elf.file), Vec::<FileWord>::new());
        for word in compared() {
            let unread = stored.last().map_or(0, |last| i64::from(last.at) + 4);
            let first = (i64::from(word.at) - highest).max(unread);
            let last = (i64::from(word.at) - lowest).min(i64::from(section.size) - 4);
            for at in (first..=last).step_by(4).map(|at| at as u32) {
                stored.push(FileWord {
                    at,
                    value: reader.word(bytes.start + at).ok_or(Fault::Damaged)?,
                    relocated: 0,
                });
            }
        }
        // Words beyond the section's ends are a header or padding of the loader's.
        let matches = |shift: i64, stored: &[FileWord]| {
            let pair = |word: &SampledWord| {
                let at = u32::try_from(i64::from(word.at) - shift).ok()?;
                let its = &stored[stored.binary_search_by_key(&at, |it| it.at).ok()?];
                let difference = (word.value ^ its.value) & !its.relocated;
                // A branch that only leads elsewhere is as likely another build's.
                let is_replaced = is_patch(word) && branch_target(at, its.value).is_none();
                (difference == 0 || !is_replaced).then_some(difference)
            };
            let mut differences = compared().filter_map(pair).peekable();
            differences.peek().is_some() && differences.all(|bits| bits == 0)
        };
        if !shifts.iter().all(|&shift| matches(shift, &stored)) {
            relocations::mark(system, elf, index, &mut stored)?;
            shifts.retain(|&shift| matches(shift, &stored));
        }
        Ok(())
    }
}
