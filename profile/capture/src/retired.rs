//! What was learnt of the segments that have gone last. A script runs the same few commands again and
//! again, and reading their code anew would cost more than sampling them.

use core::mem;

use hieronymus_recording::{Frame, ModuleId};

use crate::blocks::BlockFilter;
use crate::code::{Answers, Pages};
use crate::region::{Identity, Loaded, Region};

const KEPT: usize = 8;
/// A segment with more blocks of answers is not kept: their memory is worth more than their time.
const MOST_BLOCKS: usize = 256;
/// The most pages of one segment that are kept.
const MOST_PAGES: usize = 4;

struct Segment {
    /// The frame of its first byte, which a later loading gets only if it has the same code.
    frame: Frame,
    answers: Answers,
    blocks: BlockFilter,
    /// Its loading, and copies of its code at that address.
    identity: Identity,
    pages: Pages,
    /// Whether it lived long enough to be sampled, and no other new code was met meanwhile.
    was_alone: bool,
}

/// The oldest comes first.
#[derive(Default)]
pub struct Retired(heapless::Vec<Segment, KEPT>);

impl Retired {
    /// Takes what is known from a region that is about to be forgotten.
    pub fn add(&mut self, region: &mut Region, was_alone: bool) {
        let is_worth_it =
            |it: &&mut Loaded| it.code.answers.iter().flatten().count() <= MOST_BLOCKS;
        let loaded = region.loaded.as_deref_mut().filter(is_worth_it);
        let Some(loaded) = loaded.filter(|_| region.frame.module != ModuleId::NONE) else {
            return;
        };
        if self.0.is_full() {
            self.0.remove(0);
        }
        let mut pages = mem::take(&mut loaded.code.earlier_pages);
        pages.take_from(&mut loaded.code.pages, MOST_PAGES);
        _ = self.0.push(Segment {
            identity: loaded.identity,
            pages,
            was_alone,
            frame: region.frame,
            answers: mem::take(&mut loaded.code.answers),
            blocks: mem::take(&mut loaded.blocks),
        });
    }

    pub fn forget(&mut self, modules: &[ModuleId]) {
        self.0.retain(|it| !modules.contains(&it.frame.module));
    }

    /// Gives a new loading what is known of the segment that begins at `frame`.
    pub fn revive(&mut self, frame: Frame, loaded: &mut Loaded) {
        if let Some(index) = self.0.iter().rposition(|it| it.frame == frame) {
            let segment = self.0.remove(index);
            (loaded.code.answers, loaded.blocks) = (segment.answers, segment.blocks);
            if segment.identity.start == loaded.identity.start {
                loaded.code.earlier_pages = segment.pages;
            }
        }
    }

    /// The first frame of the segment that had this identity.
    pub fn frame_of(&self, identity: Identity) -> Option<Frame> {
        Some(self.0.iter().rfind(|it| it.identity == identity)?.frame)
    }

    /// The first frames of the segments that were alone, each with an address in a page that is kept.
    pub fn loners(&self) -> impl Iterator<Item = (Frame, u32)> {
        let loners = self.0.iter().rev().filter(|it| it.was_alone);
        loners.filter_map(|it| Some((it.frame, it.pages.any_address()?)))
    }

    /// The first frames of the segments that began at `start`, and whose page of `address` is kept.
    pub fn with_page(&self, start: u32, address: u32) -> impl Iterator<Item = Frame> {
        let has_it = move |it: &&Segment| it.identity.start == start && it.pages.has(address);
        self.0.iter().rev().filter(has_it).map(|it| it.frame)
    }
}
