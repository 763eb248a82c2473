//! Finds the calls that fall between samples, by what they overwrite in the unused part of a stack.
//!
//! Every frame begins at a multiple of 16 with a link to its caller's. So only those words get the
//! pattern, and only a link counts as use: other data might be that of a later owner of the memory.

use core::ops::Range;
use core::sync::atomic::AtomicU32;

use super::FIRST_FRAME_BYTES;
use crate::word::Word;

const STEP: u32 = 16;
const PAGE: u32 = 4096;
/// No frame is at an odd address.
const PATTERN: u32 = 0x4869_6521;
/// The ABI allows no data below r1, but code from other PowerPC systems keeps up to 224 bytes there.
const RED_ZONE: u32 = 256;

/// The stack of a task that cannot run meanwhile.
pub struct HeldStack<'a> {
    pub bounds: Range<u32>,
    /// Its r1.
    pub pointer: u32,
    /// The words at some addresses within the bounds and within one page, if that is in memory.
    pub words: &'a dyn Fn(Range<u32>) -> Option<&'a [AtomicU32]>,
}

/// The pattern in one stack.
pub struct Pattern {
    /// The addresses that have it, less those from the deepest frame that has been found.
    unused: Range<u32>,
}

/// What a scan has found.
#[derive(Debug, PartialEq, Eq)]
pub enum Scan {
    Unchanged,
    /// A frame has been at this address.
    Frame(u32),
    /// Nothing is left of the pattern, so this may be a new stack in the place of the old one.
    Gone,
}

impl Pattern {
    /// Writes it from below r1 down to the end of the stack, or to the first page that is not in memory.
    /// It writes nothing unless that memory is surely unused.
    pub fn write(stack: &HeldStack) -> Option<Self> {
        let end = stack.pointer.checked_sub(RED_ZONE)? & !(STEP - 1);
        // The lowest words may hold a mark by which the program or the OS notices an overflow.
        let lowest = stack.bounds.start.checked_add(2 * STEP - 1)? & !(STEP - 1);
        if !stack.is_all_above_pointer(lowest..end) {
            return None;
        }
        let mut start = end;
        for page in pages(lowest..end).rev() {
            let Some(words) = (stack.words)(page.clone()) else {
                break;
            };
            frames(words).iter().for_each(|frame| frame[0].set(PATTERN));
            start = page.start;
        }
        (start < end).then_some(Self { unused: start..end })
    }

    /// Looks for a frame that is deeper than any so far.
    pub fn scan(&mut self, stack: &HeldStack) -> Scan {
        let (mut deepest, mut is_there, mut has_read) = (None, false, false);
        for page in pages(self.unused.clone()) {
            let frames = frames((stack.words)(page.clone()).unwrap_or_default());
            let intact = count_intact(frames);
            (is_there, has_read) = (is_there || intact != 0, has_read || !frames.is_empty());
            let addresses = (page.start + intact as u32 * STEP..).step_by(STEP as usize);
            for (address, frame) in addresses.zip(&frames[intact..]) {
                let word = frame[0].get();
                is_there |= word == PATTERN;
                if deepest.is_none() && is_link(word, address + 1..stack.bounds.end) {
                    deepest = Some(address);
                }
                if let (Some(address), true) = (deepest, is_there) {
                    self.unused.end = address;
                    return Scan::Frame(address);
                }
            }
        }
        match is_there || !has_read {
            true => Scan::Unchanged,
            false => Scan::Gone,
        }
    }
}

impl HeldStack<'_> {
    /// Whether all frames that are in use lie above r1. They do not if r1 is that of a coroutine whose
    /// stack is a local array: the frame that has the array, and its callees, are then in `below`.
    fn is_all_above_pointer(&self, below: Range<u32>) -> bool {
        let Some(first) = self.first_frame() else {
            return false;
        };
        // Such a coroutine may begin close to the end too. But then a frame below it links past it.
        let beyond = first + STEP..self.bounds.end.saturating_sub(7);
        let links_past = |page| {
            let frames = frames((self.words)(page).unwrap_or_default());
            frames.iter().any(|it| is_link(it[0].get(), beyond.clone()))
        };
        beyond.is_empty() || !pages(below.start..self.pointer & !(STEP - 1)).any(links_past)
    }

    /// The outermost frame, if the links from r1 rise to the end of the stack.
    fn first_frame(&self) -> Option<u32> {
        let (mut frame, Range { start, end }) = (self.pointer, self.bounds.clone());
        if !is_link(frame, start..end.checked_sub(3)?) {
            return None;
        }
        loop {
            let next = (self.words)(frame..frame + 4)?.first()?.get();
            if !is_link(next, frame + 1..end - 3) {
                // A first frame may point back into the stack that its launcher has swapped out.
                let is_first = !self.bounds.contains(&next) && end - frame <= FIRST_FRAME_BYTES;
                return is_first.then_some(frame);
            }
            frame = next;
        }
    }
}

#[inline]
fn is_link(word: u32, to: Range<u32>) -> bool {
    to.contains(&word) && word.is_multiple_of(8)
}

/// The parts of a range that each lie in one page.
fn pages(range: Range<u32>) -> impl DoubleEndedIterator<Item = Range<u32>> {
    let numbers = range.start / PAGE..range.end.div_ceil(PAGE);
    let part = move |number: u32| {
        let start = number * PAGE;
        start.max(range.start)..start.saturating_add(PAGE).min(range.end)
    };
    numbers.map(part).filter(|part| !part.is_empty())
}

/// The places at which a frame can begin, each with the words up to the next.
#[inline]
fn frames(words: &[AtomicU32]) -> &[[AtomicU32; 4]] {
    words.as_chunks().0
}

/// How many of the first places have the pattern. Nearly all of a scan's time goes here.
#[inline(never)]
fn count_intact(frames: &[[AtomicU32; 4]]) -> usize {
    let is_intact = |frame: &[AtomicU32; 4]| frame[0].get() == PATTERN;
    let groups = frames.as_chunks::<4>().0.iter();
    let are_intact =
        |[a, b, c, d]: &&[_; 4]| is_intact(a) && is_intact(b) && is_intact(c) && is_intact(d);
    let whole = 4 * groups.take_while(are_intact).count();
    whole
        + frames[whole..]
            .iter()
            .take_while(|it| is_intact(it))
            .count()
}
