//! Sums by key.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ops::RangeInclusive;

/// A key that nothing was added to has the sum 0.
#[derive(Clone)]
pub struct Tally<K>(BTreeMap<K, u64>);

impl<K> Default for Tally<K> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord + Clone> Tally<K> {
    pub fn add(&mut self, key: K, amount: u64) {
        let sum = self.0.entry(key).or_default();
        *sum = sum.saturating_add(amount);
    }

    /// Takes back part of what was added.
    pub fn take(&mut self, key: &K, amount: u64) {
        if let Some(sum) = self.0.get_mut(key) {
            *sum = sum.saturating_sub(amount);
        }
    }

    pub fn get(&self, key: &K) -> u64 {
        self.0.get(key).copied().unwrap_or(0)
    }

    /// How many keys there are.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// In order of their keys.
    pub fn iter(&self) -> impl Iterator<Item = (K, u64)> {
        self.0.iter().map(|(key, &sum)| (key.clone(), sum))
    }

    pub fn range(&self, keys: RangeInclusive<K>) -> impl Iterator<Item = (K, u64)> {
        self.0.range(keys).map(|(key, &sum)| (key.clone(), sum))
    }

    /// The greatest sum first.
    pub fn ranked(&self) -> Vec<(K, u64)> {
        let mut entries = Vec::from_iter(self.iter());
        sort::descending(&mut entries, |&(_, sum)| sum);
        entries
    }
}
