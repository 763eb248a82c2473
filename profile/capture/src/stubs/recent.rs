//! Remembers who made the latest wrapped calls, since a flood comes through few chains of callers.

use alloc::vec;
use alloc::vec::Vec;
use core::sync::atomic::AtomicU32;

use crate::word::Word;

/// With the return addresses, this tells one kind of call from another.
pub type Key = [u32; 3];

#[derive(Clone)]
struct Entry<T, const MOST_RETURNS: usize> {
    /// The entry is in use while this is the table's.
    generation: u32,
    key: Key,
    known: T,
    returns: [u32; MOST_RETURNS],
}

/// What is known of the calls through each chain. A key must tell how many return addresses there are.
pub struct RecentCallers<T, const MOST_RETURNS: usize> {
    entries: Vec<Entry<T, MOST_RETURNS>>,
    shift: u32,
    generation: u32,
}

impl<T: Clone + Default, const MOST_RETURNS: usize> RecentCallers<T, MOST_RETURNS> {
    pub fn new(index_bits: u32) -> Self {
        let unused = Entry {
            generation: 0,
            key: Key::default(),
            known: T::default(),
            returns: [0; MOST_RETURNS],
        };
        Self {
            entries: vec![unused; 1 << index_bits],
            shift: u32::BITS - index_bits,
            generation: 1,
        }
    }

    #[inline(always)]
    fn index(&self, hash: u32) -> usize {
        (hash.wrapping_mul(0x9e37_79b1) >> self.shift) as usize
    }

    #[inline(always)]
    pub fn get(&mut self, key: Key, returns: &[AtomicU32], hash: u32) -> Option<&mut T> {
        let index = self.index(hash);
        let entry = self.entries.get_mut(index)?;
        let mut bits = entry.generation ^ self.generation;
        for (known, word) in entry.key.iter().zip(key) {
            bits |= known ^ word;
        }
        for (known, word) in entry.returns.iter().zip(returns) {
            bits |= known ^ word.get();
        }
        (bits == 0).then_some(&mut entry.known)
    }

    #[cold]
    pub fn set(&mut self, key: Key, returns: &[AtomicU32], hash: u32, known: T) -> &mut T {
        let index = self.index(hash);
        let entry = &mut self.entries[index];
        (entry.generation, entry.key, entry.known) = (self.generation, key, known);
        for (known, word) in entry.returns.iter_mut().zip(returns) {
            *known = word.get();
        }
        &mut entry.known
    }

    /// For when tasks or modules may have come and gone.
    pub fn clear(&mut self) {
        self.generation = self.generation.wrapping_add(1).max(1);
    }
}
