//! Sums by key. It is the crate's only kind of map, because each kind adds to the executable.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use crate::model::state::{State, Weights};
use sort::descending;

/// A key is two numbers, such as a task and a function.
#[derive(Clone, Default)]
pub struct Tally(pub BTreeMap<u64, u64>);

impl Tally {
    #[inline(never)]
    pub fn add(&mut self, key: (u32, u32), amount: u64) {
        let sum = self.0.entry(pack(key)).or_default();
        *sum = sum.saturating_add(amount);
    }

    /// Takes back part of what was added.
    pub fn take(&mut self, key: (u32, u32), amount: u64) {
        if let Some(sum) = self.0.get_mut(&pack(key)) {
            *sum = sum.saturating_sub(amount);
        }
    }

    #[inline(never)]
    pub fn get(&self, key: (u32, u32)) -> u64 {
        self.0.get(&pack(key)).copied().unwrap_or(0)
    }

    /// The entries whose keys begin with `first`, in order of their second halves.
    pub fn under(&self, first: u32) -> impl Iterator<Item = (u32, u64)> {
        let entries = self.0.range(pack((first, 0))..=pack((first, u32::MAX)));
        entries.map(|(&key, &sum)| (key as u32, sum))
    }

    /// All entries, in order of their keys.
    pub fn entries(&self) -> Vec<((u32, u32), u64)> {
        self.0
            .iter()
            .map(|(&key, &sum)| (((key >> 32) as u32, key as u32), sum))
            .collect()
    }

    /// All entries, greatest sum first.
    pub fn ranked(&self) -> Vec<((u32, u32), u64)> {
        let mut entries = self.entries();
        descending(&mut entries, |entry| entry.1);
        entries
    }
}

fn pack((first, second): (u32, u32)) -> u64 {
    u64::from(first) << 32 | u64::from(second)
}

/// Sums by key and state.
#[derive(Default)]
pub struct StateTally {
    pub sums: Tally,
    ready: Tally,
    waiting: Tally,
}

impl StateTally {
    pub fn add(&mut self, key: (u32, u32), state: State, weight: u64) {
        self.sums.add(key, weight);
        match state {
            State::Running => {}
            State::Ready => self.ready.add(key, weight),
            State::Waiting => self.waiting.add(key, weight),
        }
    }

    pub fn get(&self, key: (u32, u32)) -> Weights {
        let (ready, waiting) = (self.ready.get(key), self.waiting.get(key));
        Weights {
            running: self.sums.get(key) - ready - waiting,
            ready,
            waiting,
        }
    }

    /// The second halves of the keys that begin with `first`, the greatest sum first.
    pub fn ranked_under(&self, first: u32) -> Vec<(u32, Weights)> {
        let entries = self.sums.under(first);
        let mut rows: Vec<_> = entries.map(|(id, _)| (id, self.get((first, id)))).collect();
        descending(&mut rows, |row| row.1.sum());
        rows
    }
}
