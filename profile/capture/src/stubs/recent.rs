//! Remembers who made the latest wrapped calls, since a flood comes through few chains of callers.

use alloc::boxed::Box;
use alloc::vec;
use core::sync::atomic::AtomicU32;

use crate::word::{Word, begin_alike};

/// With the return addresses, this tells one kind of call from another.
pub type Key = [u32; 3];

/// A notice's key, of its route, task and shape, and those of `returns` that the shape says are there.
#[inline(always)]
pub(super) fn chain<'a>(key: [&AtomicU32; 3], returns: &'a [AtomicU32]) -> (Key, &'a [AtomicU32]) {
    let key = key.map(Word::get);
    (key, &returns[..returns.len().min(key[2] as usize / 4)])
}

#[derive(Clone)]
struct Entry<T, const MOST_RETURNS: usize> {
    /// The entry is in use while this is the table's.
    generation: u32,
    key: Key,
    known: T,
    returns: [u32; MOST_RETURNS],
}

/// What is known of the calls through each chain. A key must tell how many return addresses there are. `ENTRIES` is a
/// power of two.
pub struct RecentCallers<T, const MOST_RETURNS: usize, const ENTRIES: usize> {
    entries: Box<[Entry<T, MOST_RETURNS>; ENTRIES]>,
    generation: u32,
}

impl<T: Clone + Default, const MOST_RETURNS: usize, const ENTRIES: usize>
    RecentCallers<T, MOST_RETURNS, ENTRIES>
{
    pub fn new() -> Self {
        let unused = Entry {
            generation: 0,
            key: Key::default(),
            known: T::default(),
            returns: [0; MOST_RETURNS],
        };
        // An array would be built on the stack.
        let Ok(entries) = vec![unused; ENTRIES].try_into() else {
            unreachable!()
        };
        Self {
            entries,
            generation: 1,
        }
    }

    #[inline(always)]
    fn index(hash: u32) -> usize {
        (hash.wrapping_mul(0x9e37_79b1) >> (u32::BITS - ENTRIES.ilog2())) as usize
    }

    #[inline(always)]
    pub fn get(&mut self, key: Key, returns: &[AtomicU32], hash: u32) -> Option<&mut T> {
        let entry = &mut self.entries[Self::index(hash)];
        let mut bits = entry.generation ^ self.generation;
        for (known, word) in entry.key.iter().zip(key) {
            bits |= known ^ word;
        }
        (bits == 0 && begin_alike(&entry.returns, returns)).then_some(&mut entry.known)
    }

    #[cold]
    pub fn set(&mut self, key: Key, returns: &[AtomicU32], hash: u32, known: T) -> &mut T {
        let entry = &mut self.entries[Self::index(hash)];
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
