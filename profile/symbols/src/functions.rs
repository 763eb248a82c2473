//! The functions found so far, and the extents of those that come without a size.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;
use core::ops::Range;

use hieronymus_recording::{Function, FunctionKind, Module};
use hieronymus_unwind::function_end;

use crate::code::{Code, segment_around};
use crate::labels::Labels;
use crate::system::System;
use crate::text::{SourceFiles, decode};

/// How far around an unnamed offset calls are looked for, in bytes.
const NEIGHBOURHOOD: u32 = 16 << 10;
/// The most that one search for calls covers, which bounds its memory.
const LARGEST_WINDOW: u32 = 1 << 20;
/// The most that is read of one function.
const LARGEST_FUNCTION: u32 = 1 << 20;
/// The size that a public function is taken to have at most, when its code cannot be read.
const GUESSED_SIZE: u32 = 1024;

/// How far a label without a size reaches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// To the next one: the source lists every function.
    NextLabel,
    /// To the end of its code: the source leaves functions out.
    EndOfCode,
}

/// Functions in order of their start, never overlapping.
pub struct Functions<'a> {
    module: &'a Module,
    pub list: Vec<Function>,
    /// The starts of those whose symbols are local to one source file.
    pub local: Vec<u32>,
    /// How many of `list` are from earlier sources. The present one's follow them, also in order.
    from_earlier_sources: usize,
    /// The ends of the functions that may have further cases there.
    doubtful_ends: BTreeSet<u32>,
}

impl<'a> Functions<'a> {
    pub fn new(module: &'a Module) -> Self {
        Self {
            module,
            list: Vec::new(),
            local: Vec::new(),
            from_earlier_sources: 0,
            doubtful_ends: BTreeSet::new(),
        }
    }

    /// The range of `offset`'s segment around it that no function has taken, if it is free.
    /// The present source's offsets come in order.
    fn gap(&self, offset: u32) -> Option<Range<u32>> {
        let (earlier, present) = self.list.split_at(self.from_earlier_sources);
        let (below, above) = earlier.split_at(earlier.partition_point(|f| f.start <= offset));
        let end = |functions: &[Function]| functions.last().map_or(0, |f| f.start + f.size);
        let segment = segment_around(self.module, offset)?;
        let start = segment.start.max(end(below)).max(end(present));
        let end = above
            .first()
            .map_or(segment.end, |f| f.start.min(segment.end));
        (start <= offset).then_some(start..end)
    }

    /// Those of `offsets` that are in no function yet.
    pub fn unnamed(&self, offsets: &[u32]) -> Vec<u32> {
        // The offsets are in order, so one answer holds for all in the same gap or function.
        let (mut until, mut is_free, mut next) = (0, false, 0);
        let free = |&offset: &u32| {
            if offset >= until {
                let gap = self.gap(offset);
                let ends = |function: &&Function| function.start + function.size <= offset;
                next += self.list[next..].iter().take_while(ends).count();
                let taken = self
                    .list
                    .get(next)
                    .filter(|function| function.start <= offset);
                is_free = gap.is_some();
                until = gap.map_or(taken.map_or(0, |f| f.start + f.size), |gap| gap.end);
            }
            is_free
        };
        offsets.iter().copied().filter(free).collect()
    }

    /// Sorts the present source's functions in, and tells whether there were any.
    fn finish_source(&mut self) -> bool {
        let added = self.list.len() > self.from_earlier_sources;
        if added && self.from_earlier_sources != 0 {
            sort::ascending(&mut self.list, |function| function.start);
        }
        self.from_earlier_sources = self.list.len();
        added
    }

    /// Adds the functions that `labels` name, and tells whether there were any.
    pub fn add(
        &mut self,
        labels: Labels,
        kind: FunctionKind,
        extent: Extent,
        code: &mut Code,
        files: &mut SourceFiles,
    ) -> bool {
        // The start and end of the last label whose code was read.
        let mut measured = None;
        labels.resolve(&mut |offset, label, most| {
            let last = self.list[self.from_earlier_sources..].last();
            if last.is_some_and(|last| offset < last.start + last.size) {
                return;
            }
            let Some(gap) = self.gap(offset) else { return };
            let (mut end, mut kind) = (most.end.min(gap.end), kind);
            if label.size == 0 && label.start < gap.start {
                return;
            } else if label.size == 0 && extent == Extent::EndOfCode {
                let known = measured.filter(|&(start, _)| start == label.start);
                end = known.map_or_else(|| self.measure(label.start, end, kind, code), |m| m.1);
                measured = Some((label.start, end));
                if code.word(label.start).is_none() {
                    kind = FunctionKind::Guess;
                }
            }
            if offset < end {
                let start = most.start.max(gap.start);
                let function = Function {
                    start,
                    size: end - start,
                    kind,
                    name: decode(&label.name),
                    file: (!label.file.is_empty()).then(|| files.index(decode(&label.file))),
                };
                self.local.extend(function.file.map(|_| start));
                self.list.push(function);
            }
        });
        self.finish_source()
    }

    /// Adds a function without a name for each of `offsets` whose code can be read.
    pub fn add_unnamed(&mut self, system: &dyn System, offsets: &[u32], code: &mut Code) -> bool {
        let mut rest = offsets;
        while let Some(&first) = rest.first().filter(|_| !system.interrupted()) {
            let Some(range) = code.range_around(first) else {
                rest = &rest[1..];
                continue;
            };
            let close = |pair: &&[u32]| {
                pair[1] - pair[0] < 2 * NEIGHBOURHOOD
                    && pair[1] - first < LARGEST_WINDOW
                    && pair[1] < range.end
            };
            let group;
            (group, rest) = rest.split_at(1 + rest.windows(2).take_while(close).count());
            let start = first.saturating_sub(NEIGHBOURHOOD).max(range.start);
            let end = group[group.len() - 1].saturating_add(NEIGHBOURHOOD);
            let window = start..end.min(range.end);
            let called = code.called_in(&window);
            for &offset in group {
                self.add_around(offset, &window, &called, code);
            }
        }
        self.finish_source()
    }

    /// Walks from the last sure start before `offset`, function by function, until one holds it.
    fn add_around(&mut self, offset: u32, window: &Range<u32>, called: &[u32], code: &mut Code) {
        const NOP: u32 = 0x6000_0000;
        let Some(gap) = self.gap(offset).filter(|_| code.word(offset).is_some()) else {
            return;
        };
        let (below, above) = called.split_at(called.partition_point(|&at| at <= offset));
        let mut start = gap.start.max(*below.last().unwrap_or(&window.start));
        let limit = above.first().map_or(gap.end, |&next| next.min(gap.end));
        loop {
            // Up to the next function that is called, no start is known.
            if self.doubtful_ends.contains(&start) && below.last() != Some(&start) {
                return;
            }
            while start < offset && matches!(code.word(start), None | Some(0 | NOP)) {
                start = start.saturating_add(4).min(offset);
            }
            let end = self
                .measure(start, limit, FunctionKind::Unnamed, code)
                .max(start + 1);
            if offset < end {
                return self.list.push(Function {
                    start,
                    size: end - start,
                    kind: FunctionKind::Unnamed,
                    ..Function::default()
                });
            }
            start = end;
        }
    }

    /// Where the function at `start` ends, at `limit` at the latest.
    fn measure(&mut self, start: u32, limit: u32, kind: FunctionKind, code: &mut Code) -> u32 {
        let within = |size| limit.min(start.saturating_add(size));
        match code.word(start) {
            Some(_) => {
                let end = function_end(start, within(LARGEST_FUNCTION), |at| code.word(at));
                self.doubtful_ends
                    .extend(end.may_be_early.then_some(end.at));
                end.at
            }
            None if kind == FunctionKind::Public => within(GUESSED_SIZE),
            None => limit,
        }
    }
}
