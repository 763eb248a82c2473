//! Puts the branch to a stub in the place of a function's first instruction, and takes it out again.

use amiga::code_patch::{self, Unchanged};
use amiga::dos::tracking::{self, Tracked};
use hieronymus_capture::{PatchedFunction, Word};
use hieronymus_patch::{CodeSection, branch, branch_target, displaced, tail};
use hieronymus_recording::{CountedId, ProbeFact};

use super::block::Block;
use super::layout::STUBS;
use super::routes::{NoStub, Routes};

/// How many words a [`Reader`] copies at a time.
const CHUNK_WORDS: usize = 4;

/// A segment of a loaded file, which may have gone since.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Segment {
    pub seglist: u32,
    pub date: u32,
    pub start: u32,
    pub size: Option<u32>,
}

impl Segment {
    pub fn of(code: &Tracked) -> Self {
        Self {
            seglist: code.seglist,
            date: code.date,
            start: code.start,
            size: code.size,
        }
    }

    /// Shows the segment to `visit`, if it is still what `address` is in.
    fn visit<R>(self, address: u32, visit: impl FnOnce(&Tracked) -> R) -> Option<R> {
        tracking::find(address, |code| {
            (Self::of(code) == self).then(|| visit(code))
        })?
    }

    pub fn is_loaded(self) -> bool {
        self.visit(self.start, |_| ()).is_some()
    }

    pub fn word(self, address: u32) -> Option<u32> {
        self.visit(address, |code| code.word(address))?
    }
}

/// Reads a segment as it would be without our patches.
pub struct Reader {
    segment: Segment,
    block: &'static Block,
    first: u32,
    words: [Option<u32>; CHUNK_WORDS],
}

impl Reader {
    pub fn new(segment: Segment, block: &'static Block) -> Self {
        Self {
            segment,
            block,
            first: 0,
            words: [None; CHUNK_WORDS],
        }
    }

    pub fn word(&mut self, address: u32) -> Option<u32> {
        let copied = self
            .words
            .get(address.wrapping_sub(self.first) as usize / 4);
        let word = copied.copied().flatten().or_else(|| {
            let copy = |code: &Tracked| {
                core::array::from_fn(|at| code.word(address.wrapping_add(4 * at as u32)))
            };
            (self.words, self.first) = (self.segment.visit(address, copy)?, address);
            self.words[0]
        })?;
        Some(original(self.block, address, word))
    }
}

/// Where a file's section begins, if it is the loaded segment that `address` is in.
pub fn locate(section: &CodeSection, address: u32) -> Option<u32> {
    let segment = tracking::find(address, Segment::of)?;
    section.locate(segment.start, segment.size, &mut |at| segment.word(at))
}

/// The instruction that the loader put at `address`, where `word` is now.
#[inline]
pub fn original(block: &Block, address: u32, word: u32) -> u32 {
    match branch_target(address, word).and_then(|stub| block.entry_of(stub)) {
        Some((entry, tail)) if entry == address => displaced(&tail),
        _ => word,
    }
}

/// What to show the search for callers at an address in the block. It cannot follow a tail into the
/// function, so a tail looks like a return, after giving up any frame that its first word has made.
pub fn as_unwound(block: &Block, address: u32, word: u32) -> u32 {
    const BLR: u32 = 0x4e80_0020;
    const POP: u32 = 0x3821_0010;
    const STWU_R1: u32 = 0x9421;
    match block.tail_at(address) {
        Some((1, tail)) if tail[0].get() >> 16 == STWU_R1 => POP,
        Some(_) => BLR,
        None => word,
    }
}

/// Gives the function at `address`, which begins with `word`, a stub. Returns the branch that leads there.
pub fn patch(
    segment: Segment,
    address: u32,
    word: u32,
    routes: &mut Routes,
    (id, function): (CountedId, &PatchedFunction),
) -> Result<u32, ProbeFact> {
    let stub = routes.code_stub(address, id, function, &|at| tail(address, word, at));
    let stub = stub.map_err(|why| match why {
        NoStub::Full => ProbeFact::NoStub,
        NoStub::OutOfReach => ProbeFact::OutOfReach,
    })?;
    let branch = branch(address, stub).ok_or(ProbeFact::OutOfReach)?;
    // SAFETY: the stub keeps every register, runs `word` and comes back, for as long as the code is loaded.
    match unsafe { code_patch::replace(address, (word, branch), &|it| Segment::of(it) == segment) }
    {
        Ok(()) => Ok(branch),
        // A debugger that had a breakpoint there may have put back the branch of an earlier run.
        Err(_) if segment.word(address) == Some(branch) => Ok(branch),
        Err(Unchanged::Different) => Err(ProbeFact::Changed),
        Err(Unchanged::Protected) => Err(ProbeFact::Protected),
    }
}

/// Restores each first instruction that is still our branch, in code that is still loaded.
pub fn restore(block: &Block) {
    for (route, index) in block.code_routes().iter().zip(STUBS..) {
        let address = route.entry.get();
        let Some(branch) = branch(address, block.stub(index)) else {
            continue;
        };
        let word = original(block, address, branch);
        let is_same = |code: &Tracked| super::routes::loading_of(code) == route.loading.get();
        // SAFETY: it is the instruction that the branch stands for. A branch that stays does no harm.
        _ = unsafe { code_patch::replace(address, (branch, word), &is_same) };
    }
}
