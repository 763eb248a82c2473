//! The game frames of one task: the times between its frame marks.

use alloc::collections::{BTreeMap, VecDeque};
use alloc::vec::Vec;
use core::mem;
use core::ops::Range;

use hieronymus_recording::{CountedId, Micros, TaskId};

use super::digest::Digest;
use super::pool::{Pool, Stretch};
use super::recent::Recent;
use crate::model::collector_runs::{CollectorRuns, Lengthened};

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

impl FrameTimes {
    /// `None` if there are no frames.
    pub fn of(task: TaskId, frames: impl IntoIterator<Item = Range<Micros>>) -> Option<Self> {
        let mut lengths = Lengths::default();
        frames.into_iter().for_each(|frame| lengths.add(frame));
        lengths.times(task)
    }

    /// A longer frame is slow: it is a tenth above the median, and nearer to the 99th percentile
    /// than to the median.
    pub fn slow_limit(&self) -> Micros {
        (self.median + self.median / 10).max(self.median.midpoint(self.p99))
    }
}

/// How far a percentile of this length may be off: the width of its bin.
pub fn percentile_error(length: Micros) -> Micros {
    (1 << dropped_bits(length)) - 1
}

fn dropped_bits(length: Micros) -> u32 {
    (Micros::BITS - length.leading_zeros()).saturating_sub(BIN_BITS)
}

#[derive(Clone, Copy, Default)]
struct Bin {
    count: u64,
    sum: Micros,
}

/// A histogram of frame lengths, whose size does not grow with their number.
#[derive(Clone, Default)]
struct Lengths {
    all: Bin,
    worst: Range<Micros>,
    /// The bins that have frames, by the least length that falls into each.
    bins: BTreeMap<Micros, Bin>,
}

impl Lengths {
    fn add(&mut self, frame: Range<Micros>) {
        let length = frame.end.saturating_sub(frame.start);
        let bin = self.bins.entry(length & !percentile_error(length));
        for bin in [&mut self.all, bin.or_default()] {
            (bin.count, bin.sum) = (bin.count + 1, bin.sum + length);
        }
        if length > self.worst.end - self.worst.start {
            self.worst = frame;
        }
    }

    fn times(&self, task: TaskId) -> Option<FrameTimes> {
        let percentile = |percent: u64| {
            let mut passed = 0;
            let bin = self.bins.values().find(|bin| {
                passed += bin.count;
                passed * 100 >= self.all.count * percent
            });
            bin.map(|bin| bin.sum / bin.count)
        };
        Some(FrameTimes {
            task,
            frames: self.all.count,
            mean: self.all.sum.checked_div(self.all.count)?,
            median: percentile(50)?,
            p99: percentile(99)?,
            worst: self.worst.end - self.worst.start,
            worst_at: self.worst.start,
        })
    }
}

#[derive(Clone)]
pub struct Frames {
    pub task: TaskId,
    /// The function whose calls end them, if it is one of several to choose from.
    pub ended_by: Option<CountedId>,
    pub pool: Pool,
    /// The longest of the frames that the collector has lengthened, the longest first.
    pub lengthened: Vec<Lengthened>,
    /// The end of a frame that is kept whatever the pool does, and then that frame.
    pinned_end: Option<Micros>,
    pub pinned: Option<Stretch>,
    latest: Micros,
    /// Whether a frame began at `latest`.
    under_way: bool,
    lengths: Lengths,
    /// The frames whose samples are still held back.
    pending: VecDeque<(Micros, Micros)>,
    /// The start of the frame that is being worked through, and its samples so far.
    open: (Micros, Digest),
}

impl Frames {
    pub fn new(task: TaskId, ended_by: Option<CountedId>, first_mark: Micros) -> Self {
        Self {
            task,
            ended_by,
            pool: Pool::new(KEPT_SLOWEST, KEPT_USUAL),
            lengthened: Vec::new(),
            pinned_end: None,
            pinned: None,
            latest: first_mark,
            under_way: true,
            lengths: Lengths::default(),
            pending: VecDeque::new(),
            open: (first_mark, Digest::default()),
        }
    }

    pub fn latest(&self) -> Micros {
        self.latest
    }

    pub fn count(&self) -> u64 {
        self.lengths.all.count
    }

    /// Keeps the frame that has just ended, at `end`.
    pub fn pin(&mut self, end: Micros) {
        self.pinned_end = Some(end);
    }

    /// The frame under way will have no length.
    pub fn abandon_frame(&mut self) {
        self.under_way = false;
    }

    pub fn end_frame(&mut self, time: Micros, runs: &CollectorRuns) {
        if time < self.latest {
            return;
        }
        let start = mem::replace(&mut self.latest, time);
        if !mem::replace(&mut self.under_way, true) {
            return;
        }
        self.lengths.add(start..time);
        if let Some(frame) = runs.lengthened(start, time) {
            let longer = (self.lengthened).partition_point(|it| it.length >= frame.length);
            self.lengthened.insert(longer, frame);
            self.lengthened.truncate(KEPT_SLOWEST);
        }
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
            if self.pinned_end == Some(end) {
                self.pinned = Some(Stretch::new(start, end, self.open.1.clone()));
            }
            let length = u32::try_from(end - start).unwrap_or(u32::MAX);
            self.pool
                .offer(start, end, length, mem::take(&mut self.open.1));
        }
    }

    /// `None` until a frame is whole.
    pub fn times(&self) -> Option<FrameTimes> {
        self.lengths.times(self.task)
    }
}
