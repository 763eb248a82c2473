//! The standard library's sort, compiled once: a copy for each type would cost the Amiga's
//! executable several kilobytes.

#![no_std]

extern crate alloc;

use alloc::vec::Vec;
use core::cmp::Ordering;

/// Leaves each number once, in order.
#[inline(never)]
pub fn distinct(numbers: &mut Vec<u32>) {
    numbers.sort_unstable();
    numbers.dedup();
}

/// The indices below `len`, in order. Equal ones keep theirs, so that every machine agrees.
#[inline(never)]
pub fn order(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<u32> {
    let mut order: Vec<u32> = (0..len as u32).collect();
    order.sort_unstable_by(|&a, &b| compare(a as usize, b as usize).then(a.cmp(&b)));
    order
}

/// A stable sort.
pub fn by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    if items.len() > 1 {
        let from = order(items.len(), &|a, b| compare(&items[a], &items[b]));
        arrange(from, &mut |a, b| items.swap(a, b));
    }
}

/// Brings the item at `from[n]` to `n`, for each n.
#[inline(never)]
fn arrange(mut from: Vec<u32>, swap: &mut dyn FnMut(usize, usize)) {
    for start in 0..from.len() {
        let mut at = start;
        while from[at] as usize != start {
            let next = core::mem::replace(&mut from[at], at as u32) as usize;
            swap(at, next);
            at = next;
        }
        from[at] = at as u32;
    }
}

/// Each item once, in order. Collecting a `BTreeSet` would compile another sort for its type.
pub fn unique<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    by(&mut items, T::cmp);
    items.dedup();
    items
}

/// A stable sort, least first.
pub fn ascending<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    by(items, |a, b| key(a).cmp(&key(b)));
}

/// A stable sort, greatest first.
pub fn descending<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    by(items, |a, b| key(b).cmp(&key(a)));
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    #[test]
    fn sorts_like_the_stable_sort() {
        for len in 0..60_u32 {
            let mut items: Vec<_> = (0..len).map(|at| (at * at * 7 % 11, at)).collect();
            let mut expected = items.clone();
            expected.sort_by_key(|item| item.0);
            super::by(&mut items, |a, b| a.0.cmp(&b.0));
            assert_eq!(items, expected);
        }
    }
}
