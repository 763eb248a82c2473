//! Keeps, of all the symbols that a source offers in any order, those that name a sampled offset.

use alloc::vec::Vec;
use core::ops::Range;

use crate::text::LONGEST_NAME;

/// The bytes of names that one source may have kept at once.
const NAME_BUDGET: usize = 6 << 20;

/// Of several names for one address, the one with the highest rank is used.
pub type Rank = u32;

/// Ranks a function above a mere label, `malloc` above `__libc_malloc`, a global name above a
/// weak or local one, and a short one above a long one.
pub fn rank(name: &[u8], is_function: bool, visibility: u8) -> Rank {
    let underscores = name.iter().take(3).take_while(|&&b| b == b'_').count() as u8;
    let shortness = 255 - name.len().min(255) as u8;
    Rank::from_be_bytes([
        1 + u8::from(is_function),
        3 - underscores,
        visibility,
        shortness,
    ])
}

/// Chooses symbols by their names.
pub type Wanted<'a> = &'a dyn Fn(&[u8]) -> bool;

/// The symbols that the sources of names have offered so far.
pub struct Search<'a> {
    pub wanted: Wanted<'a>,
    pub matches: Vec<Label>,
    /// A source has listed every function, the static ones too.
    pub is_complete: bool,
    /// The starts of the matches that have inlined copies, once a file with DWARF has been read.
    pub inlined: Option<Vec<u32>>,
}

/// A symbol as a source has it, before it is kept.
#[derive(Clone, Copy, Default)]
pub struct LabelRef<'a> {
    pub start: u32,
    /// The size in bytes; 0 if unknown.
    pub size: u32,
    pub rank: Rank,
    pub name: &'a [u8],
    /// Its source file; empty if unknown.
    pub file: &'a [u8],
}

/// A symbol that was kept. One without a name is an end mark, which ends the label before it.
#[derive(Default)]
pub struct Label {
    pub start: u32,
    pub size: u32,
    rank: Rank,
    pub name: Vec<u8>,
    pub file: Vec<u8>,
}

impl Label {
    /// Whether its source has said so, as [`rank`] was told.
    pub fn is_function(&self) -> bool {
        self.rank.to_be_bytes()[0] == 2
    }
}

/// What lies above one sampled offset and up to the next.
struct Gap {
    lowest_start: u32,
    /// The last label without a size, or end mark.
    last: Option<Label>,
}

pub struct Labels<'a> {
    offsets: &'a [u32],
    /// For each range of `1 << shift` bytes from the first offset on, the index of the first
    /// offset that is not before it. Every symbol is searched for, and this shortens the search.
    buckets: Vec<u32>,
    shift: u32,
    /// The gap that ends at each offset, and one after the last.
    gaps: Vec<Gap>,
    /// The symbols whose size covers a sampled offset.
    sized: Vec<Label>,
    kept_bytes: usize,
    /// Symbols were dropped for lack of memory.
    pub overflowed: bool,
    /// Chooses symbols to keep in `matches` as well, wherever they are.
    pub wanted: Option<Wanted<'a>>,
    pub matches: Vec<Label>,
}

impl<'a> Labels<'a> {
    /// `offsets` are in order.
    pub fn new(offsets: &'a [u32]) -> Self {
        let gap = |_| Gap {
            lowest_start: u32::MAX,
            last: None,
        };
        let (first, last) = (offsets.first().unwrap_or(&0), offsets.last().unwrap_or(&0));
        let shift = ((last - first) / (offsets.len() as u32 / 2 + 1)).checked_ilog2();
        let shift = shift.map_or(0, |log| log + 1).min(31);
        let mut buckets = Vec::new();
        for (index, offset) in (0..).zip(offsets) {
            while buckets.len() <= ((offset - first) >> shift) as usize {
                buckets.push(index);
            }
        }
        buckets.push(offsets.len() as u32);
        Self {
            offsets,
            buckets,
            shift,
            gaps: (0..=offsets.len()).map(gap).collect(),
            sized: Vec::new(),
            kept_bytes: 0,
            overflowed: false,
            wanted: None,
            matches: Vec::new(),
        }
    }

    /// Notes that no label reaches `at` from before.
    pub fn mark_end(&mut self, at: u32) {
        self.offer(LabelRef {
            start: at,
            ..LabelRef::default()
        });
    }

    /// How many offsets are below `place`.
    #[inline]
    fn count_below(&self, place: u32) -> usize {
        let distance = place.saturating_sub(*self.offsets.first().unwrap_or(&0));
        match self.buckets.get((distance >> self.shift) as usize..) {
            Some(&[from, to, ..]) => {
                let near = &self.offsets[from as usize..to as usize];
                from as usize + near.partition_point(|&at| at < place)
            }
            _ => self.offsets.len(),
        }
    }

    pub fn offer(&mut self, offer: LabelRef) {
        if !offer.name.is_empty() && self.wanted.is_some_and(|wanted| wanted(offer.name)) {
            let mut label = Label::default();
            if self.copy(&mut label, offer) {
                self.matches.push(label);
            }
        }
        let mut index = self.count_below(offer.start);
        let gap = &mut self.gaps[index];
        gap.lowest_start = gap.lowest_start.min(offer.start);
        if offer.size == 0 {
            return self.keep_last(index, offer);
        }
        let last_byte = offer.start.saturating_add(offer.size - 1);
        if self.offsets.get(index).is_some_and(|&at| at <= last_byte) {
            index = self.count_below(last_byte);
            let mut label = Label::default();
            if !offer.name.is_empty() && self.copy(&mut label, offer) {
                self.sized.push(label);
            }
        }
        // Labels inside a function end with it.
        let end = LabelRef {
            start: last_byte,
            ..LabelRef::default()
        };
        self.keep_last(index, end);
    }

    fn keep_last(&mut self, index: usize, offer: LabelRef) {
        let last = &mut self.gaps[index].last;
        if last
            .as_ref()
            .is_none_or(|last| (last.start, last.rank) < (offer.start, offer.rank))
        {
            let mut label = last.take().unwrap_or_default();
            self.copy(&mut label, offer);
            self.gaps[index].last = Some(label);
        }
    }

    /// Overwrites `label`, and leaves it an end mark if there is no room for the name.
    fn copy(&mut self, label: &mut Label, offer: LabelRef) -> bool {
        (label.start, label.size, label.rank) = (offer.start, offer.size, offer.rank);
        label.name.clear();
        if offer.name.is_empty() {
            return true;
        } else if self.kept_bytes > NAME_BUDGET {
            self.overflowed = true;
            return false;
        }
        label.file.clear();
        if label.name.capacity() == 0 {
            self.kept_bytes += size_of::<Label>();
        }
        for (kept, text) in [(&mut label.name, offer.name), (&mut label.file, offer.file)] {
            self.kept_bytes -= kept.capacity();
            kept.extend_from_slice(&text[..text.len().min(LONGEST_NAME)]);
            self.kept_bytes += kept.capacity();
        }
        true
    }

    /// The kept labels that should stand at the start of a function. Where a source gives sizes,
    /// a label without one may well be in the middle of an assembler routine.
    pub fn starts(&self) -> impl Iterator<Item = &Label> {
        let last = self.gaps.iter().filter_map(|gap| gap.last.as_ref());
        let sizeless = last.filter(|label| self.sized.is_empty() && !label.name.is_empty());
        self.sized.iter().chain(sizeless)
    }

    /// Calls `visit` for each offset that a label may name, in order, with the most that the label
    /// can cover: its size, or else the way to the next symbol.
    pub fn resolve(mut self, visit: &mut dyn FnMut(u32, &Label, Range<u32>)) {
        sort::by(&mut self.sized, |a, b| {
            (a.start, a.rank, &b.name).cmp(&(b.start, b.rank, &a.name))
        });
        let mut limit = u32::MAX;
        for gap in self.gaps.iter_mut().rev() {
            limit = limit.min(gap.lowest_start);
            gap.lowest_start = limit;
        }
        let end = |label: &Label| label.start.saturating_add(label.size);
        let mut coming = self.sized.iter().peekable();
        let mut open: Vec<&Label> = Vec::new();
        let mut last = None;
        for (index, &offset) in self.offsets.iter().enumerate() {
            open.extend(core::iter::from_fn(|| {
                coming.next_if(|l| l.start <= offset)
            }));
            while open.pop_if(|label| end(label) <= offset).is_some() {}
            last = self.gaps[index].last.as_ref().or(last);
            if let Some(label) = open.last() {
                let next = coming.peek().map_or(u32::MAX, |next| next.start);
                visit(offset, label, label.start..end(label).min(next));
            } else if let Some(label) = last.filter(|label| !label.name.is_empty()) {
                visit(
                    offset,
                    label,
                    label.start..self.gaps[index + 1].lowest_start,
                );
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_buckets_find_what_a_plain_search_does() {
        let spread = [0, 4, 8, 12, 4000, 4004, 1 << 27, u32::MAX - 3];
        for offsets in [&[][..], &[40], &spread[..4], &spread[2..6], &spread] {
            let labels = Labels::new(offsets);
            let near = |&at: &u32| [at.wrapping_sub(1), at, at + 1, at / 2];
            for place in spread.iter().chain(&[40]).flat_map(near) {
                let plain = offsets.partition_point(|&at| at < place);
                assert_eq!(labels.count_below(place), plain, "{place} in {offsets:?}");
            }
        }
    }
}
