//! The game frames of one task: the times between its frame marks.

use alloc::collections::VecDeque;
use core::mem;

use hieronymus_recording::{Micros, TaskId};

use super::digest::Digest;
use super::pool::Pool;
use super::recent::Recent;
use crate::model::tally::Tally;

/// Frames beyond these within the lag are timed, but their samples are not looked at.
const MOST_PENDING: usize = 4096;
/// Lengths that agree in this many leading bits share a bin: a percentile is right to 0.8%.
const BIN_BITS: u32 = 8;
const KEPT_SLOWEST: usize = 32;
const KEPT_USUAL: usize = 128;

/// The times between a task's frame marks. A frame that a pause cut is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameTimes {
    pub task: TaskId,
    pub frames: u64,
    pub mean: Micros,
    pub median: Micros,
    /// The 99th percentile.
    pub p99: Micros,
    pub worst: Micros,
    /// When the worst began.
    pub worst_at: Micros,
}

#[derive(Clone)]
pub struct Frames {
    pub task: TaskId,
    pub pool: Pool,
    latest: Micros,
    /// Whether a frame began at `latest`.
    under_way: bool,
    count: u64,
    sum: Micros,
    /// A length and a start.
    worst: (Micros, Micros),
    /// By bin: under 0 a count, and under 1 the sum of the lengths.
    bins: Tally,
    /// The frames whose samples are still held back.
    pending: VecDeque<(Micros, Micros)>,
    /// The samples so far of the frame that began at the given time.
    open: (Micros, Digest),
}

impl Frames {
    pub fn new(task: TaskId, first_mark: Micros) -> Self {
        Self {
            task,
            pool: Pool::new(KEPT_SLOWEST, KEPT_USUAL),
            latest: first_mark,
            under_way: true,
            count: 0,
            sum: 0,
            worst: (0, 0),
            bins: Tally::default(),
            pending: VecDeque::new(),
            open: (first_mark, Digest::default()),
        }
    }

    pub fn latest(&self) -> Micros {
        self.latest
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn interrupt(&mut self) {
        self.under_way = false;
    }

    pub fn end_frame(&mut self, time: Micros) {
        let Some(length) = time.checked_sub(self.latest) else {
            return;
        };
        let start = mem::replace(&mut self.latest, time);
        if !mem::replace(&mut self.under_way, true) {
            return;
        }
        self.count += 1;
        self.sum += length;
        if length > self.worst.0 {
            self.worst = (length, start);
        }
        let dropped = (Micros::BITS - length.leading_zeros()).saturating_sub(BIN_BITS);
        let bin = dropped << BIN_BITS | (length >> dropped) as u32;
        self.bins.add((bin, 0), 1);
        self.bins.add((bin, 1), length);
        if self.pending.len() < MOST_PENDING {
            self.pending.push_back((start, time));
        }
    }

    /// Shares out the samples of a window among the frames.
    pub(super) fn work_through(&mut self, from: Micros, until: Micros, recent: &Recent) {
        loop {
            let under_way = self.under_way.then_some((self.latest, Micros::MAX));
            let Some((start, end)) = self.pending.front().copied().or(under_way) else {
                return;
            };
            if self.open.0 != start {
                self.open = (start, Digest::default());
            }
            recent.parts(start.max(from), end.min(until), &mut |part| {
                if part.is_running() || part.owner.task() == self.task {
                    self.open.1.add(part);
                }
            });
            if end > until {
                return;
            }
            self.pending.pop_front();
            let length = u32::try_from(end - start).unwrap_or(u32::MAX);
            self.pool
                .offer(start, end, length, mem::take(&mut self.open.1));
        }
    }

    /// `None` until a frame is whole.
    pub fn times(&self) -> Option<FrameTimes> {
        let bins = self.bins.entries();
        let percentile = |percent: u64| {
            let mut passed = 0;
            let bin = bins.chunks(2).find(|bin| {
                passed += bin[0].1;
                passed * 100 >= self.count * percent
            });
            bin.map(|bin| bin[1].1 / bin[0].1)
        };
        Some(FrameTimes {
            task: self.task,
            frames: self.count,
            mean: self.sum.checked_div(self.count)?,
            median: percentile(50)?,
            p99: percentile(99)?,
            worst: self.worst.0,
            worst_at: self.worst.1,
        })
    }
}
