//! Sums blocks by site and interval, and finds each interval's peak.

use alloc::vec::Vec;
use core::mem;

use hashbrown::HashMap;
use hieronymus_recording::{Allocated, Freed, HeldChange, Memory, MemoryStop, SiteId, limits};
use rustc_hash::FxBuildHasher;

use super::blocks::{Block, Blocks, NoMemory};

/// No batch has this index.
const NONE: u32 = u32::MAX;

/// The blocks that one site has taken from one pool, or from none, in one interval.
///
/// When they all go at once, with their pool or their program, they stay in the table as stale ones until they are met.
#[derive(Clone, Copy, Default)]
struct Batch {
    site: u32,
    /// The number of its interval.
    born: u32,
    pool: u32,
    /// Those in the table.
    blocks: u32,
    bytes: u32,
    /// In this interval.
    freed_blocks: u32,
    freed_bytes: u64,
    is_stale: bool,
    /// It is in the list that the interval's end looks at.
    is_listed: bool,
}

#[derive(Clone, Copy, Default)]
struct Sums {
    held: u32,
    /// What it held when the interval began, and at the peak that has the number `peak`.
    at_start: u32,
    at_peak: u32,
    peak: u32,
    is_listed: bool,
    /// In this interval.
    blocks: u32,
    bytes: u64,
    /// The batch that it last added to in this interval, and its pool.
    batch: u32,
    pool: u32,
}

#[derive(Default)]
pub struct Ledger {
    blocks: Blocks,
    live: u32,
    batches: Vec<Batch>,
    unused_batches: Vec<u32>,
    listed_batches: Vec<u32>,
    /// Each pool's batches. Some may have been used again for another.
    pools: HashMap<u32, Vec<u32>, FxBuildHasher>,
    /// This interval's batches of pools, by site and pool.
    young: HashMap<(u32, u32), u32, FxBuildHasher>,
    sites: Vec<Sums>,
    listed_sites: Vec<u32>,
    /// This interval's blocks that were not freed one by one.
    gone: Vec<Freed>,
    number: u32,
    /// The bytes that are held, and the most in this interval.
    held: u32,
    highest: u32,
    /// Changes whenever `highest` does. A site notes what it held then only when it next changes.
    peak: u32,
}

impl Ledger {
    pub fn add_site(&mut self) -> SiteId {
        self.sites.push(Sums {
            batch: NONE,
            ..Sums::default()
        });
        SiteId(self.sites.len() as u32 - 1)
    }

    /// Adds to what a site holds. `bytes` wraps.
    #[inline(always)]
    fn change(&mut self, site: u32, bytes: u32) -> &mut Sums {
        let sums = &mut self.sites[site as usize];
        if !sums.is_listed {
            (sums.is_listed, sums.at_start) = (true, sums.held);
            sums.peak = self.peak.wrapping_sub(1);
            self.listed_sites.push(site);
        }
        if sums.peak != self.peak {
            (sums.peak, sums.at_peak) = (self.peak, sums.held);
        }
        sums.held = sums.held.wrapping_add(bytes);
        self.held = self.held.wrapping_add(bytes);
        sums
    }

    /// Adds a block. If another is at its address, that was freed unseen, or `is_given_back` says by its site that
    /// its program has ended.
    #[inline(always)]
    pub fn allocate(
        &mut self,
        SiteId(site): SiteId,
        [key, size, pool]: [u32; 3],
        is_given_back: impl Fn(SiteId) -> bool,
    ) -> Result<(), MemoryStop> {
        if self.live >= limits::LIVE_BLOCKS {
            return Err(MemoryStop::TableFull);
        }
        let sums = &self.sites[site as usize];
        let batch = match sums.batch != NONE && sums.pool == pool {
            true => sums.batch,
            false => self.begin_batch(site, pool),
        };
        if let Some(other) = self.insert(Block { key, size, batch })? {
            self.replace(
                other,
                is_given_back(SiteId(self.batches[other.batch as usize].site)),
            );
        }
        let batch = &mut self.batches[batch as usize];
        batch.blocks += 1;
        batch.bytes = batch.bytes.wrapping_add(size);
        self.live += 1;
        let sums = self.change(site, size);
        sums.blocks += 1;
        sums.bytes += u64::from(size);
        if self.held > self.highest {
            (self.highest, self.peak) = (self.held, self.peak.wrapping_add(1));
        }
        Ok(())
    }

    #[inline(always)]
    fn insert(&mut self, block: Block) -> Result<Option<Block>, MemoryStop> {
        let (batches, listed) = (&mut self.batches, &mut self.listed_batches);
        let is_stale = &mut |block: Block| {
            let batch = &mut batches[block.batch as usize];
            if batch.is_stale {
                batch.blocks -= 1;
                batch.list(block.batch, listed);
            }
            batch.is_stale
        };
        (self.blocks.insert(block, is_stale)).map_err(|NoMemory| MemoryStop::OutOfMemory)
    }

    #[cold]
    fn replace(&mut self, block: Block, is_given_back: bool) {
        let batch = &mut self.batches[block.batch as usize];
        if !is_given_back || batch.is_stale {
            return self.release(block);
        }
        batch.blocks -= 1;
        batch.bytes = batch.bytes.wrapping_sub(block.size);
        batch.list(block.batch, &mut self.listed_batches);
        let batch = *batch;
        self.note_gone(&batch, 1, block.size, true);
    }

    #[cold]
    fn begin_batch(&mut self, site: u32, pool: u32) -> u32 {
        let known = self.young.get(&(site, pool)).copied();
        let index =
            (known.filter(|&it| !self.batches[it as usize].is_stale)).unwrap_or_else(|| {
                let index = self.unused_batches.pop().unwrap_or_else(|| {
                    self.batches.push(Batch::default());
                    self.batches.len() as u32 - 1
                });
                self.batches[index as usize] = Batch {
                    site,
                    born: self.number,
                    pool,
                    ..Batch::default()
                };
                if pool != 0 {
                    self.young.insert((site, pool), index);
                    let list = self.pools.entry(pool).or_default();
                    if list.len() == list.capacity() {
                        list.retain(|&it| self.batches[it as usize].is_in(pool));
                        sort::distinct(list);
                        list.reserve(list.len());
                    }
                    list.push(index);
                }
                index
            });
        let sums = &mut self.sites[site as usize];
        (sums.batch, sums.pool) = (index, pool);
        index
    }

    /// Takes a block out of the table. It counts as held until it is [released](Self::release).
    #[inline(always)]
    pub fn take(&mut self, key: u32) -> Option<Block> {
        self.blocks.remove(key)
    }

    pub fn put_back(&mut self, block: Block) -> Result<(), MemoryStop> {
        if let Some(other) = self.insert(block)? {
            self.replace(other, false);
        }
        Ok(())
    }

    #[inline(always)]
    pub fn release(&mut self, block: Block) {
        let batch = &mut self.batches[block.batch as usize];
        batch.blocks -= 1;
        batch.list(block.batch, &mut self.listed_batches);
        if !batch.is_stale {
            batch.bytes = batch.bytes.wrapping_sub(block.size);
            batch.freed_blocks += 1;
            batch.freed_bytes += u64::from(block.size);
            self.live -= 1;
            let site = batch.site;
            self.change(site, block.size.wrapping_neg());
        }
    }

    /// Frees the blocks of the pool at this address, if there is one.
    pub fn empty_pool(&mut self, pool: u32) {
        for index in self.pools.remove(&pool).unwrap_or_default() {
            if self.batches[index as usize].is_in(pool) {
                self.end_batch(index as usize, false);
            }
        }
    }

    /// Has all the blocks of some sites given back.
    pub fn give_back(&mut self, is_meant: &dyn Fn(SiteId) -> bool) {
        for index in 0..self.batches.len() {
            let batch = &self.batches[index];
            if !batch.is_stale && is_meant(SiteId(batch.site)) {
                self.end_batch(index, true);
            }
        }
    }

    fn end_batch(&mut self, index: usize, is_given_back: bool) {
        let batch = &mut self.batches[index];
        batch.is_stale = true;
        let batch = *batch;
        self.sites[batch.site as usize].batch = NONE;
        if batch.blocks != 0 {
            self.note_gone(&batch, batch.blocks, batch.bytes, is_given_back);
        }
    }

    fn note_gone(&mut self, batch: &Batch, blocks: u32, bytes: u32, is_given_back: bool) {
        self.live -= blocks;
        self.change(batch.site, bytes.wrapping_neg());
        self.gone.push(Freed {
            site: SiteId(batch.site),
            age: self.number - batch.born,
            blocks: blocks.into(),
            bytes: bytes.into(),
            is_given_back,
        });
    }

    /// Ends the interval, and fills in its number and its sums.
    pub fn end_interval(&mut self, interval: &mut Memory) {
        let mut freed = mem::take(&mut self.gone);
        for index in self.listed_batches.drain(..) {
            let batch = &mut self.batches[index as usize];
            if batch.freed_blocks != 0 {
                freed.push(Freed {
                    site: SiteId(batch.site),
                    age: self.number - batch.born,
                    blocks: mem::take(&mut batch.freed_blocks).into(),
                    bytes: mem::take(&mut batch.freed_bytes),
                    is_given_back: false,
                });
            }
            batch.is_listed = false;
            if batch.blocks == 0 {
                batch.is_stale = true;
                self.unused_batches.push(index);
            }
        }
        let key = |it: &Freed| (it.site, it.age, it.is_given_back);
        // Only pools leave many rows with one key.
        if !self.young.is_empty() {
            sort::ascending(&mut freed, key);
        }
        freed.dedup_by(|later, first| {
            let is_same = key(later) == key(first);
            if is_same {
                (first.blocks, first.bytes) =
                    (first.blocks + later.blocks, first.bytes + later.bytes);
            }
            is_same
        });
        for index in self.listed_sites.drain(..) {
            let (site, sums) = (SiteId(index), &mut self.sites[index as usize]);
            let at_peak = if sums.peak == self.peak {
                sums.at_peak
            } else {
                sums.held
            };
            if at_peak != sums.at_start {
                let bytes = i64::from(at_peak) - i64::from(sums.at_start);
                interval.peak.push(HeldChange { site, bytes });
            }
            if sums.blocks != 0 {
                let (blocks, bytes) = (
                    mem::take(&mut sums.blocks).into(),
                    mem::take(&mut sums.bytes),
                );
                interval.allocated.push(Allocated {
                    site,
                    blocks,
                    bytes,
                });
            }
            (sums.is_listed, sums.batch) = (false, NONE);
        }
        self.young.clear();
        (interval.number, interval.freed) = (self.number, freed);
        (self.number, self.highest) = (self.number + 1, self.held);
    }
}

impl Batch {
    fn is_in(&self, pool: u32) -> bool {
        self.pool == pool && !self.is_stale
    }

    #[inline(always)]
    fn list(&mut self, index: u32, listed: &mut Vec<u32>) {
        if !self.is_listed {
            self.is_listed = true;
            listed.push(index);
        }
    }
}
