//! Chooses the sampled code that goes into the recording, where it shows which build ran.

use alloc::vec::Vec;
use core::cell::Cell;

use hieronymus_recording::{CodeBlock, Encoder};

use crate::system::LoadedCode;

/// A module's first blocks are all recorded. After these, each new one waits for as many samples as
/// there are blocks, so that start-up code leaves room for the code that the time goes to.
const PROMPT_BLOCKS: usize = 64;
/// Once all modules together have so many blocks, every new one waits.
const PROMPT_BLOCKS_OF_RUN: usize = 512;
/// The most that one module gets.
const MAX_BLOCKS: usize = 512;

/// Tells quickly whether a sample in one loaded segment has a block to record.
#[derive(Default)]
pub struct BlockFilter {
    /// A bit for each block of the segment, set once it has been offered to the recording.
    offered: Vec<u32>,
    /// Samples left to pass over before the next block is offered.
    delay: Cell<u32>,
}

impl BlockFilter {
    /// `distance` is that of a sampled PC from the segment's start.
    #[inline]
    pub fn wants(&self, distance: u32) -> bool {
        let (index, bit) = bit_of(distance);
        match self.delay.get().checked_sub(1) {
            None => self.offered.get(index).is_none_or(|bits| bits & bit == 0),
            Some(left) => {
                self.delay.set(left);
                false
            }
        }
    }

    /// Whether no block has been offered yet.
    pub fn is_unused(&self) -> bool {
        self.offered.is_empty()
    }

    /// Notes that the block at `distance` has been offered. The recording has so many blocks of
    /// this module now, and so many in all.
    pub fn mark(&mut self, distance: u32, of_module: usize, of_run: usize) {
        let (index, bit) = bit_of(distance);
        self.offered.resize(self.offered.len().max(index + 1), 0);
        self.offered[index] |= bit;
        self.delay.set(match of_module {
            ..PROMPT_BLOCKS if of_run < PROMPT_BLOCKS_OF_RUN => 0,
            MAX_BLOCKS.. => u32::MAX,
            count => count.max(PROMPT_BLOCKS) as u32,
        });
    }
}

#[inline]
fn bit_of(distance: u32) -> (usize, u32) {
    let block = distance / CodeBlock::BYTES;
    ((block / u32::BITS) as usize, 1 << (block % u32::BITS))
}

/// The blocks that the recording has of one module.
#[derive(Default)]
pub struct RecordedBlocks {
    blocks: Vec<CodeBlock>,
    /// Their offsets, counted in blocks, in order.
    numbers: Vec<u32>,
}

impl RecordedBlocks {
    pub fn count(&self) -> usize {
        self.blocks.len()
    }

    /// Records a block, and returns `true`, unless it is empty or there is one in its place.
    pub fn add(&mut self, block: CodeBlock, out: &mut Encoder) -> bool {
        let number = block.offset / CodeBlock::BYTES;
        match self.numbers.binary_search(&number) {
            Err(index) if !block.words.is_empty() => {
                out.add_code(&block);
                self.numbers.insert(index, number);
                self.blocks.push(block);
                true
            }
            _ => false,
        }
    }

    /// Whether a newly loaded segment is certainly another build than the recorded one, whose first
    /// byte has the frame offset `first`. Allocates nothing.
    pub fn contradict(&self, code: &LoadedCode, first: u32) -> bool {
        self.blocks.iter().any(|block| {
            let distance = block.offset.checked_sub(first);
            let Some(start) = distance.and_then(|it| code.start.0.checked_add(it)) else {
                return false;
            };
            let (at, new) = code.words_in(start..start.saturating_add(CodeBlock::BYTES));
            let old = (block.words.get((at - start) as usize / 4..)).unwrap_or_default();
            (0..old.len().min(new.len())).any(|index| {
                let unpatched = || code.unpatched(at + 4 * index as u32, new[index]);
                old[index] != new[index] && differ(old[index], unpatched())
            })
        })
    }
}

/// Whether two words differ by more than the addresses of two loadings can explain.
fn differ(old: u32, new: u32) -> bool {
    let (opcode, base_register) = (old >> 26, old >> 16 & 31);
    let may_hold_address = match opcode {
        // `addis`, `bc`, `b` and `ori`.
        15 | 16 | 18 | 24 => true,
        // `addic`, `addi`, loads and stores, unless they count from zero or the stack pointer.
        12 | 14 | 32..=55 => base_register > 1,
        _ => false,
    };
    old != new && !may_hold_address
}
