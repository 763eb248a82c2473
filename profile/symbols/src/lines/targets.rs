//! The addresses whose lines are wanted, and the lines found for them.

use alloc::vec::Vec;
use core::ops::Range;

use hieronymus_recording::{Function, Line, LinkAddress};

use crate::placement::Placement;

/// A sampled instruction, or the first of a sampled function.
struct Target {
    link: LinkAddress,
    offset: u32,
    is_sampled: bool,
    /// Its file and line.
    line: Option<(u32, u32)>,
    /// The file of the first row at its address. At a function's start that is the function's own
    /// file, while the last row may be from a call that was inlined there.
    first_file: Option<u32>,
}

/// What a line table says of a range of addresses. Files are indices among the source files.
pub struct Row {
    pub file: u32,
    pub line: u32,
    pub first_file: u32,
}

pub struct Targets<'a> {
    /// In order of link address.
    list: Vec<Target>,
    /// Those that have been named so far, in order.
    functions: &'a [Function],
    /// Addresses without a target. The next row is most likely among them too.
    gap: Range<LinkAddress>,
    /// How many more targets may be looked at. Sound rows overlap little, damaged ones at will.
    budget: usize,
}

impl<'a> Targets<'a> {
    pub fn new(placements: &[Placement], offsets: &[u32], functions: &'a [Function]) -> Self {
        let target = |(offset, is_sampled)| {
            Some(Target {
                link: placements.iter().find_map(|p| p.link_of(offset))?,
                offset,
                is_sampled,
                line: None,
                first_file: None,
            })
        };
        let starts = functions.iter().map(|function| (function.start, false));
        let all = offsets.iter().map(|&offset| (offset, true)).chain(starts);
        let mut list = Vec::from_iter(all.filter_map(target));
        sort::ascending(&mut list, |target| target.link);
        Self {
            budget: 1024 + 256 * list.len(),
            list,
            functions,
            gap: Range::default(),
        }
    }

    pub fn count(&self) -> usize {
        self.list.len()
    }

    /// The indices of the targets at `addresses`.
    pub fn within(&self, addresses: Range<LinkAddress>) -> Range<usize> {
        let index = |link| self.list.partition_point(|target| target.link < link);
        index(addresses.start)..index(addresses.end.max(addresses.start))
    }

    /// The targets at a row's addresses, if there are any and one lacks a line.
    #[inline]
    pub fn hit(&mut self, start: LinkAddress, end: LinkAddress) -> Option<Range<usize>> {
        if end <= start || (self.gap.start <= start && end <= self.gap.end) {
            return None;
        }
        self.search(start, end)
    }

    #[inline(never)]
    fn search(&mut self, start: LinkAddress, end: LinkAddress) -> Option<Range<usize>> {
        let hits = self.within(start..end);
        let (below, above) = self.list.split_at(hits.end);
        self.gap = LinkAddress(below.last().map_or(0, |target| target.link.0 + 1))
            ..above.first().map_or(LinkAddress(u32::MAX), |t| t.link);
        self.budget = self.budget.checked_sub(hits.len())?;
        let lacks_line = |target: &Target| target.line.is_none();
        self.list[hits.clone()]
            .iter()
            .any(lacks_line)
            .then_some(hits)
    }

    /// Where the function that holds `start` ends, as far as the next target's function tells:
    /// at `start` itself if that one begins later.
    pub fn function_end(&self, start: LinkAddress) -> Option<LinkAddress> {
        let Target { link, offset, .. } = *self.list.get(self.within(start..start).start)?;
        let begun = self.functions.partition_point(|f| f.start <= offset);
        let function = self.functions[..begun].last()?;
        let left = (function.start + function.size).checked_sub(offset + 1)?;
        Some(match link.0 - start.0 <= offset - function.start {
            true => LinkAddress(link.0.saturating_add(left + 1)),
            false => start,
        })
    }

    pub fn set(&mut self, hits: Range<usize>, row: Row) {
        for target in self.list[hits].iter_mut().filter(|t| t.line.is_none()) {
            target.line = (row.line != 0).then_some((row.file, row.line));
            target.first_file = Some(row.first_file);
        }
    }

    /// The lines in order of offset, and the source file of each function.
    pub fn finish(self) -> (Vec<Line>, Vec<Option<u32>>) {
        let mut sources = alloc::vec![None; self.functions.len()];
        let mut lines = Vec::new();
        for target in &self.list {
            let offset = target.offset;
            let begun = self.functions.partition_point(|f| f.start <= offset);
            if let Some(function) = self.functions[..begun].last()
                && offset - function.start < function.size
            {
                sources[begun - 1] = sources[begun - 1].or(target.first_file);
            }
            let line = target.line.filter(|_| target.is_sampled);
            lines.extend(line.map(|(file, line)| Line { offset, file, line }));
        }
        sort::ascending(&mut lines, |line| line.offset);
        (lines, sources)
    }
}
