//! What was learnt of the segments that have gone last. A script runs the same few commands again and
//! again, and reading their code anew would cost more than sampling them.

use core::mem;

use hieronymus_recording::{Frame, ModuleId};

use crate::blocks::BlockFilter;
use crate::code::Answers;
use crate::region::{Loaded, Region};

const KEPT: usize = 8;
/// A segment with more blocks of answers is not kept: their memory is worth more than their time.
const MOST_BLOCKS: usize = 256;

struct Segment {
    /// The frame of its first byte, which a later loading gets only if it has the same code.
    frame: Frame,
    answers: Answers,
    blocks: BlockFilter,
}

/// The oldest comes first.
#[derive(Default)]
pub struct Retired(heapless::Vec<Segment, KEPT>);

impl Retired {
    /// Takes what is known from a region that is about to be forgotten.
    pub fn add(&mut self, region: &mut Region) {
        let is_worth_it =
            |it: &&mut Loaded| it.code.answers.iter().flatten().count() <= MOST_BLOCKS;
        let loaded = region.loaded.as_deref_mut().filter(is_worth_it);
        let Some(loaded) = loaded.filter(|_| region.frame.module != ModuleId::NONE) else {
            return;
        };
        if self.0.is_full() {
            self.0.remove(0);
        }
        _ = self.0.push(Segment {
            frame: region.frame,
            answers: mem::take(&mut loaded.code.answers),
            blocks: mem::take(&mut loaded.blocks),
        });
    }

    /// Gives a new loading what is known of the segment that begins at `frame`.
    pub fn revive(&mut self, frame: Frame, loaded: &mut Loaded) {
        if let Some(index) = self.0.iter().rposition(|it| it.frame == frame) {
            let segment = self.0.remove(index);
            (loaded.code.answers, loaded.blocks) = (segment.answers, segment.blocks);
        }
    }
}
