//! Chooses the sampled code that goes into the recording, where it shows which build ran.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::cell::Cell;

use hieronymus_recording::{CodeBlock, Encoder, Event, Frame};

/// A module's first blocks are all recorded. After these, each new one waits for as many samples as
/// there are blocks, so that start-up code leaves room for the code that the time goes to.
const PROMPT_BLOCKS: usize = 64;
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
    #[inline(always)]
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

    /// Notes that the block at `distance` has been offered to `recorded`.
    pub fn mark(&mut self, distance: u32, recorded: &RecordedBlocks) {
        let (index, bit) = bit_of(distance);
        self.offered.resize(self.offered.len().max(index + 1), 0);
        self.offered[index] |= bit;
        self.delay.set(match recorded.0.len() {
            ..PROMPT_BLOCKS => 0,
            MAX_BLOCKS.. => u32::MAX,
            count => count as u32,
        });
    }
}

#[inline]
fn bit_of(distance: u32) -> (usize, u32) {
    let block = distance / CodeBlock::BYTES;
    ((block / u32::BITS) as usize, 1 << (block % u32::BITS))
}

/// The blocks that the recording has of one module, in order of their offsets.
#[derive(Default)]
pub struct RecordedBlocks(Vec<CodeBlock>);

impl RecordedBlocks {
    /// Records the block around `frame`, unless there is one already. `word` reads a frame offset.
    pub fn add(
        &mut self,
        frame: Frame,
        word: &mut dyn FnMut(u32) -> Option<u32>,
        out: &mut Encoder,
    ) {
        let number = frame.offset / CodeBlock::BYTES;
        let found = (self.0).binary_search_by_key(&number, |it| it.offset / CodeBlock::BYTES);
        let Some(index) = found.err() else { return };
        let start = number * CodeBlock::BYTES;
        let mut block = CodeBlock {
            module: frame.module,
            offset: start,
            words: Vec::with_capacity(CodeBlock::BYTES as usize / 4),
        };
        for offset in (start..=start + (CodeBlock::BYTES - 4)).step_by(4) {
            match word(offset) {
                Some(word) => block.words.push(word),
                None if block.words.is_empty() => block.offset = offset.wrapping_add(4),
                None => break,
            }
        }
        if !block.words.is_empty() {
            out.add(&Event::Code(Box::new(block.clone())));
            self.0.insert(index, block);
        }
    }

    /// Whether newly loaded code is certainly another build than the recorded one. `word` reads it
    /// by frame offset, where it can. Allocates nothing.
    pub fn contradict(&self, word: &dyn Fn(u32) -> Option<u32>) -> bool {
        self.0.iter().any(|block| {
            let mut words = (block.offset..).step_by(4).zip(&block.words);
            words.any(|(offset, &old)| word(offset).is_some_and(|new| differ(old, new)))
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
