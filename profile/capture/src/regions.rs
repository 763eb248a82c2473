//! The regions that are known, in order of address.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ops::Range;

use hieronymus_recording::NoModule;

use crate::code::page_of;
use crate::modules::SEGMENT_BITS;
use crate::region::{Identity, Region};
use crate::system::System;

/// Broken stacks point anywhere. Beyond so many regions, the gaps are forgotten.
const MAX_REGIONS: usize = 4096;

const HINTS: usize = 1024;

/// By an address's kilobyte: where its region was last found. With many libraries, a search for each
/// sample would add a tenth to its cost.
struct Hints(Box<[u16; HINTS]>);

impl Default for Hints {
    fn default() -> Self {
        Self(Box::new([0; HINTS]))
    }
}

#[derive(Default)]
pub struct Regions {
    hints: Hints,
    /// No region overlaps another, and none is empty.
    pub list: Vec<Region>,
    /// Most often no region is a gap, and a batch need not look for any.
    may_have_gaps: bool,
    recently_unloaded: heapless::HistoryBuf<Range<u32>, 16>,
}

impl Regions {
    #[inline]
    pub fn first_ending_after(&self, address: u32) -> usize {
        (self.list).partition_point(|region| region.addresses.end <= address)
    }

    /// The index of the region that holds `address`.
    #[inline]
    pub fn find(&mut self, address: u32) -> Option<usize> {
        let holds = |index: usize| {
            (self.list.get(index)).is_some_and(|region| region.addresses.contains(&address))
        };
        let slot = (address >> 10) as usize % HINTS;
        let mut index = self.hints.0[slot].into();
        if !holds(index) {
            index = Some(self.first_ending_after(address)).filter(|&index| holds(index))?;
            self.hints.0[slot] = index as u16;
        }
        Some(index)
    }

    /// The indices of the regions that have some of `addresses`.
    pub fn overlapping(&self, addresses: &Range<u32>) -> Range<usize> {
        let end = (self.list).partition_point(|region| region.addresses.start < addresses.end);
        self.first_ending_after(addresses.start)..end
    }

    /// The index of a segment's region, unless that segment is known to have gone.
    pub fn position(&self, identity: Identity) -> Option<usize> {
        let end = (identity.start).saturating_add(identity.size.unwrap_or(1 << SEGMENT_BITS));
        self.overlapping(&(identity.start..end)).find(|&index| {
            let loaded = self.list[index].loaded.as_ref();
            loaded.is_some_and(|it| it.identity == identity && it.lifetime.until.is_none())
        })
    }

    /// Replaces the regions that it overlaps, and returns its index.
    pub fn insert(&mut self, region: Region) -> usize {
        let replaced = self.overlapping(&region.addresses);
        let index = replaced.start;
        self.remove(replaced);
        self.may_have_gaps |= region.loaded.is_none();
        self.list.insert(index, region);
        index
    }

    pub fn remove(&mut self, indices: Range<usize>) {
        for region in self.list.drain(indices).filter(|it| it.loaded.is_some()) {
            self.recently_unloaded.write(region.addresses);
        }
    }

    /// Forgets the regions that are no segments, and of which `is_stale` says so.
    pub fn forget_gaps(&mut self, is_stale: impl Fn(&Region) -> bool) {
        if self.may_have_gaps {
            (self.list).retain(|region| region.loaded.is_some() || !is_stale(region));
            self.may_have_gaps = self.list.iter().any(|region| region.loaded.is_none());
        }
    }

    /// Adds a gap around `address`, unless a region holds that.
    ///
    /// Generated code has many PCs and no module. So a gap reaches to each end of its page at which
    /// the OS knows of no module either, or to the nearest region.
    pub fn add_gap(&mut self, system: &mut impl System, address: u32, why: NoModule) {
        if self.list.len() >= MAX_REGIONS {
            self.forget_gaps(|_| true);
        }
        let index = self.first_ending_after(address);
        let above = (self.list.get(index)).map_or(u32::MAX, |next| next.addresses.start);
        if above <= address {
            return;
        }
        let below = (self.list[..index].last()).map_or(0, |last| last.addresses.end);
        let page = page_of(address);
        let (start, end) = (page.start.max(below), page.end.min(above));
        let mut is_alike = |at| Identity::at(system, at) == Err(why);
        let start = if is_alike(start) { start } else { address };
        let end = if is_alike(end - 1) { end } else { address + 1 };
        let was_code = (self.recently_unloaded.iter()).any(|gone| gone.contains(&address));
        let why = if was_code { NoModule::Unloaded } else { why };
        self.may_have_gaps = true;
        (self.list).insert(index, Region::uniform(start..end, why.frame()));
    }
}
