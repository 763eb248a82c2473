//! The course of memory over a few windows of time, which widen as the run goes on.

use alloc::vec::Vec;
use core::ops::Range;

use hieronymus_recording::Micros;

/// A run of over two seconds fills at least half of them.
const WINDOWS: usize = 16;
const FIRST_WIDTH: Micros = 250_000;

/// What some sites did in each window. Sums wrap, and end up right since no task holds 2 GB.
#[derive(Clone, Copy, Default)]
pub struct Trend {
    /// What was allocated in it, and is not freed yet.
    pub kept: [i32; WINDOWS],
    /// What was allocated in it, less what was freed in it.
    pub net: [i32; WINDOWS],
}

impl Trend {
    pub(super) fn allocate(&mut self, window: usize, size: i32) {
        self.free(window, Some(window), size.wrapping_neg());
    }

    /// `born` is the window of the allocation.
    pub(super) fn free(&mut self, window: usize, born: Option<usize>, size: i32) {
        self.net[window] = self.net[window].wrapping_sub(size);
        if let Some(born) = born {
            self.kept[born] = self.kept[born].wrapping_sub(size);
        }
    }

    /// Joins the windows in pairs.
    pub(super) fn widen(&mut self) {
        for sums in [&mut self.kept, &mut self.net] {
            for (at, amount) in core::mem::take(sums).into_iter().enumerate() {
                sums[at / 2] = sums[at / 2].wrapping_add(amount);
            }
        }
    }

    pub fn include(&mut self, other: &Self) {
        for at in 0..WINDOWS {
            self.kept[at] = self.kept[at].wrapping_add(other.kept[at]);
            self.net[at] = self.net[at].wrapping_add(other.net[at]);
        }
    }
}

/// Some whole intervals, or none.
#[derive(Clone, Copy)]
pub struct Window {
    pub end: Micros,
    last_number: u32,
    /// Of all sites: the least that was held at an interval's end, and the most at any instant.
    pub lowest: u64,
    pub highest: u64,
}

/// They begin with the first allocation of the span.
#[derive(Default)]
pub struct Windows {
    start: Micros,
    widenings: u32,
    pub list: Vec<Window>,
}

impl Windows {
    pub fn width(&self) -> Micros {
        FIRST_WIDTH << self.widenings
    }

    fn index(&self, interval: &Range<Micros>) -> u64 {
        match self.list.is_empty() {
            true => 0,
            false => (interval.start.midpoint(interval.end) - self.start) / self.width(),
        }
    }

    /// Joins the windows in pairs if an interval lies beyond them. Each trend must then do the same.
    pub(super) fn must_widen(&mut self, interval: &Range<Micros>) -> bool {
        if self.index(interval) < WINDOWS as u64 {
            return false;
        }
        self.widenings += 1;
        let join = |pair: &[Window]| {
            let (first, last) = (pair[0], pair[pair.len() - 1]);
            Window {
                lowest: first.lowest.min(last.lowest),
                highest: first.highest.max(last.highest),
                ..last
            }
        };
        self.list = self.list.chunks(2).map(join).collect();
        true
    }

    /// Gives the index of the next interval's window. So much is `held` at its start.
    pub(super) fn enter(
        &mut self,
        number: u32,
        interval: Range<Micros>,
        has_allocated: bool,
        held: u64,
    ) -> usize {
        if self.list.is_empty() {
            self.start = interval.start;
            if !has_allocated {
                return 0;
            }
        }
        let index = self.index(&interval) as usize;
        let empty = Window {
            end: interval.start,
            last_number: number.saturating_sub(1),
            lowest: held,
            highest: held,
        };
        self.list.resize(index + 1, empty);
        (self.list[index].end, self.list[index].last_number) = (interval.end, number);
        index
    }

    /// What was held at the end of the last interval, and at most in it.
    pub(super) fn saw(&mut self, held: u64, highest: u64) {
        if let Some(window) = self.list.last_mut() {
            window.lowest = window.lowest.min(held);
            window.highest = window.highest.max(highest);
        }
    }

    /// The window of an interval that has been entered.
    pub(super) fn of(&self, number: u32) -> usize {
        self.list.partition_point(|it| it.last_number < number)
    }
}
