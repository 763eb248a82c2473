//! Finds a file's section in memory, and checks each function there before it is patched.

use alloc::vec::Vec;

use hieronymus_recording::ProbeFact;

use crate::instruction::{can_move, is_trap};

/// How many bytes from its section DOS may say that a segment begins, if it does not state the size.
const MOST_SKEW: i32 = 32;

/// Reads loaded code, by runtime address.
type Memory<'a> = &'a mut dyn FnMut(u32) -> Option<u32>;

/// One word of a code section, as the file has it.
#[derive(Clone, Copy)]
pub struct FileWord {
    /// Its distance from the section's start.
    pub at: u32,
    pub value: u32,
    /// The bits that may be different in memory.
    pub relocated: u32,
}

impl FileWord {
    fn is(&self, loaded: u32) -> bool {
        (self.value ^ loaded) & !self.relocated == 0
    }

    /// Whether the section at `start` has this word, or a debugger's breakpoint in its place.
    fn is_in(&self, start: u32, memory: Memory) -> bool {
        memory(start.wrapping_add(self.at)).is_some_and(|it| self.is(it) || is_trap(it))
    }
}

/// What tells a section of code from any other.
pub struct CodeSection {
    pub size: u32,
    /// Words from all over it.
    pub landmarks: Vec<FileWord>,
}

impl CodeSection {
    /// The section's runtime address, if it is the segment that DOS says is at `start`.
    pub fn locate(&self, start: u32, size: Option<u32>, memory: Memory) -> Option<u32> {
        let skew = match size {
            Some(size) => (size == self.size).then_some(0)?,
            None => MOST_SKEW,
        };
        let starts = (-skew..=skew)
            .step_by(4)
            .map(|it| start.wrapping_add_signed(it));
        let mut fitting = starts.filter(|&at| self.landmarks.iter().all(|it| it.is_in(at, memory)));
        fitting.next().filter(|_| fitting.next().is_none())
    }
}

/// The first words of a function.
#[derive(Clone)]
pub struct Entry {
    pub first: FileWord,
    pub following: Vec<FileWord>,
}

impl Entry {
    /// The instruction to displace in the section at `start`, if the function is as its file has it.
    pub fn check(&self, start: u32, memory: Memory) -> Result<u32, ProbeFact> {
        const LIS: u32 = 0x3c00_0000;
        let first = &self.first;
        let word = memory(start.wrapping_add(first.at)).ok_or(ProbeFact::Changed)?;
        // A loader that has yet to relocate the address would write it into our branch.
        let is_unrelocated =
            first.relocated != 0 && word == first.value && word & 0xfc1f_0000 == LIS;
        let is_as_in_file =
            first.is(word) && self.following.iter().all(|it| it.is_in(start, memory));
        match is_as_in_file && !is_unrelocated && can_move(word) {
            true => Ok(word),
            false => Err(ProbeFact::Changed),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: u32 = 0x7400_0040;
    /// `lis r9,0x100`, `lwz r3,8(r9)`, `blr`
    const FILE: [u32; 3] = [0x3d20_0100, 0x8069_0008, 0x4e80_0020];
    const LOADED: [u32; 3] = [0x3d20_1234, 0x8069_5678, 0x4e80_0020];
    const TRAP: u32 = 0x7fe0_0008;

    fn words() -> Vec<FileWord> {
        let word = |index: usize| FileWord {
            at: 4 * index as u32,
            value: FILE[index],
            relocated: if index < 2 { 0xffff } else { 0 },
        };
        (0..3).map(word).collect()
    }

    fn memory(words: [u32; 3]) -> impl FnMut(u32) -> Option<u32> {
        move |at| words.get(at.checked_sub(START)? as usize / 4).copied()
    }

    #[test]
    fn a_section_is_found_despite_relocations_skew_and_breakpoints_but_not_in_another_build() {
        let (size, landmarks) = (12, words());
        let locate = |start, stated, loaded| {
            let landmarks = landmarks.clone();
            CodeSection { size, landmarks }.locate(start, stated, &mut memory(loaded))
        };
        assert_eq!(locate(START, Some(12), LOADED), Some(START));
        assert_eq!(locate(START + 4, None, LOADED), Some(START));
        assert_eq!(
            locate(START, None, [LOADED[0], TRAP, LOADED[2]]),
            Some(START)
        );
        assert_eq!(locate(START, Some(16), LOADED), None);
        assert_eq!(
            locate(START, Some(12), [LOADED[0], 0x8089_5678, LOADED[2]]),
            None
        );
    }

    #[test]
    fn only_a_first_instruction_that_is_as_the_loader_leaves_it_is_displaced() {
        let (first, following) = (words()[0], words()[1..].into());
        let entry = Entry { first, following };
        let check = |loaded| entry.check(START, &mut memory(loaded));
        assert_eq!(check(LOADED), Ok(LOADED[0]));
        for first in [TRAP, 0x4800_1000, FILE[0]] {
            assert_eq!(
                check([first, LOADED[1], LOADED[2]]),
                Err(ProbeFact::Changed)
            );
        }
    }
}
