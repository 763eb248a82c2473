//! The live blocks, by address.
//!
//! A block may cost 32 bytes. The usual hash tables double as they grow, keep the marks of removed entries, and
//! need both sizes at once meanwhile. These grow by half and one of 64 at a time, and so take 20 to 29.

use alloc::vec::Vec;
use core::mem;

const PART_BITS: u32 = 6;
const FEWEST_SLOTS: usize = 64;

#[derive(Clone, Copy, Default)]
pub struct Block {
    /// Its address, plus 1 if it is a C library's. An empty slot has 0.
    pub key: u32,
    pub size: u32,
    /// The index of the ledger's batch that it belongs to.
    pub batch: u32,
}

/// A table with linear probing, which is never over three fifths full.
#[derive(Default)]
struct Part {
    slots: Vec<Block>,
    /// How many more blocks it takes.
    room: usize,
}

pub struct Blocks {
    parts: [Part; 1 << PART_BITS],
}

/// Addresses come at even steps, which the golden ratio spreads more evenly than chance would, and best
/// where the steps are small. So the three bits that alignment leaves empty go to the top.
#[inline(always)]
fn hash(key: u32) -> u32 {
    key.rotate_right(3).wrapping_mul(0x9e37_79b9)
}

impl Part {
    #[inline(always)]
    fn home(&self, hash: u32) -> usize {
        ((u64::from(hash << PART_BITS) * self.slots.len() as u64) >> 32) as usize
    }

    /// The slot that has the key, or the empty one that would. `None` if there are no slots.
    #[inline(always)]
    fn find(&self, key: u32, hash: u32) -> Option<usize> {
        let mut at = self.home(hash);
        loop {
            let found = self.slots.get(at)?.key;
            if found == key || found == 0 {
                return Some(at);
            }
            at = self.after(at);
        }
    }

    #[inline(always)]
    fn after(&self, at: usize) -> usize {
        if at + 1 == self.slots.len() {
            0
        } else {
            at + 1
        }
    }

    #[inline(always)]
    fn insert(&mut self, block: Block, hash: u32) -> Option<Block> {
        let at = self.find(block.key, hash)?;
        let replaced = mem::replace(&mut self.slots[at], block);
        if replaced.key == 0 {
            self.room -= 1;
            return None;
        }
        Some(replaced)
    }

    /// Moves the blocks behind it up, unless that would put them before their homes.
    #[inline(always)]
    fn remove(&mut self, mut hole: usize) {
        let mut at = self.after(hole);
        while let block @ Block { key: 1.., .. } = self.slots[at] {
            let home = self.home(hash(block.key));
            if at.wrapping_sub(home) >= at.wrapping_sub(hole) {
                self.slots[hole] = block;
                hole = at;
            }
            at = self.after(at);
        }
        self.slots[hole].key = 0;
        self.room += 1;
    }

    #[cold]
    fn make_room(&mut self, is_stale: &mut dyn FnMut(Block) -> bool) -> Option<()> {
        let mut count = 0_usize;
        for slot in self.slots.iter_mut().filter(|it| it.key != 0) {
            match is_stale(*slot) {
                true => slot.key = 0,
                false => count += 1,
            }
        }
        let (length, mut slots) = (FEWEST_SLOTS.max(count * 12 / 5), Vec::new());
        slots.try_reserve_exact(length).ok()?;
        slots.resize(length, Block::default());
        self.room = length / 5 * 3;
        for block in mem::replace(&mut self.slots, slots) {
            if block.key != 0 {
                self.insert(block, hash(block.key));
            }
        }
        Some(())
    }
}

/// There was no memory for the table, which may now lack blocks.
pub struct NoMemory;

impl Default for Blocks {
    fn default() -> Self {
        Self {
            parts: core::array::from_fn(|_| Part::default()),
        }
    }
}

impl Blocks {
    /// Returns the block that had the same key. If room has to be made, the blocks that are stale are dropped.
    #[inline(always)]
    pub fn insert(
        &mut self,
        block: Block,
        is_stale: &mut dyn FnMut(Block) -> bool,
    ) -> Result<Option<Block>, NoMemory> {
        let hash = hash(block.key);
        let part = &mut self.parts[(hash >> (32 - PART_BITS)) as usize];
        if part.room == 0 {
            part.make_room(is_stale).ok_or(NoMemory)?;
        }
        Ok(part.insert(block, hash))
    }

    #[inline(always)]
    pub fn remove(&mut self, key: u32) -> Option<Block> {
        let hash = hash(key);
        let part = &mut self.parts[(hash >> (32 - PART_BITS)) as usize];
        let at = part.find(key, hash)?;
        let block = Some(part.slots[at]).filter(|it| it.key != 0)?;
        part.remove(at);
        Some(block)
    }
}
