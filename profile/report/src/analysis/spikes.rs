//! The stretches of a run that are least like the rest.
//!
//! A window of time is odd if some function has far more of it than of four windows in five, by a
//! margin that grows with that function's ordinary ups and downs. So a phase that fills a fifth of
//! the run is not odd, and neither is the rhythm of a game that is slow but steady.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::ops::Range;

use hieronymus_recording::{Micros, TaskId};

use super::culprits::{Activity, Culprit};
use crate::model::resolved::Resolved;
use crate::model::resolved::cursor::Cursor;
use crate::model::resolved::function::FunctionId;
use crate::model::resolved::paths::Inlining;
use crate::model::series::pool::{Pool, Stretch};
use crate::model::series::windows;
use crate::model::state::State;
use crate::model::tally::Tally;
use crate::text::number::scale;

const WHOLE: u64 = windows::WHOLE as u64;
/// With fewer windows, nothing can be called usual.
pub const FEWEST_WINDOWS: usize = 20;
/// The least excess that makes a window odd. Waits are sampled more coarsely, and need more.
const RUNNING_MARGIN: u64 = WHOLE * 3 / 10;
const WAITING_MARGIN: u64 = WHOLE * 7 / 10;
/// A window beside a spike has part of it from this excess on.
const EDGE: u64 = WHOLE / 16;

/// Something that has a share of a window.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Feature {
    Activity(Activity),
    /// The running time that the filters keep.
    Kept,
}

/// A stretch of the run that is unlike the rest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spike {
    pub start: Micros,
    pub length: Micros,
    pub culprits: Vec<Culprit>,
}

/// The spikes of a run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Spikes {
    /// The longest, in order of time.
    pub longest: Vec<Spike>,
    /// How many were found. In a long run that may be only the oddest hundred or so.
    pub found: usize,
    /// The length of the windows that were compared.
    pub window: Micros,
}

/// Each feature's usual shares: at the 20th, 50th and 80th percentile of the windows.
struct Usual([Tally<Feature>; 3]);

impl Usual {
    fn of(&self, feature: Feature) -> [u64; 3] {
        self.0.each_ref().map(|shares| shares.get(&feature))
    }
}

/// Follows a [`Cursor`], and sums each function's total. Recursion counts once.
#[derive(Default)]
struct OpenCalls {
    /// Each call on the path, with the sum so far when it began, unless its function was on the path already.
    path: Vec<(FunctionId, Option<u64>)>,
    functions: BTreeSet<FunctionId>,
    sum: u64,
}

impl OpenCalls {
    fn enter(&mut self, functions: &[FunctionId], amount: u64) {
        for &id in functions {
            (self.path).push((id, self.functions.insert(id).then_some(self.sum)));
        }
        self.sum += amount;
    }

    /// Gives `add` the total of each outermost call that is left.
    fn leave(&mut self, depth: usize, add: &mut dyn FnMut(FunctionId, u64)) {
        for (id, before) in self.path.drain(depth..) {
            if let Some(before) = before {
                self.functions.remove(&id);
                add(id, self.sum - before);
            }
        }
    }
}

impl Resolved<'_> {
    /// The `most` longest spikes, or all for 0. `None` if the run is too short to tell, or if the
    /// profile was made without `spikes`.
    pub fn spikes(&self, most: usize) -> Option<Spikes> {
        let pool = &self.series()?.windows.as_ref()?.pool;
        let windows = pool
            .stretches
            .get(..)
            .filter(|all| all.len() >= FEWEST_WINDOWS)?;
        let usual = self.usual(pool);
        let odd: Vec<_> = windows
            .iter()
            .map(|window| self.oddest(window, &usual))
            .collect();

        // A long run keeps only some windows of a long spike, so the longer one has lasted, the
        // longer a gap it may span.
        let joins = |first: usize, next: usize| {
            let end = windows[next - 1].end;
            windows[next].start - end <= 4 * (end - windows[first].start)
        };
        let mut found = Vec::new();
        let mut first = 0;
        while first < windows.len() {
            let mut end = first + 1;
            if odd[first].is_some() {
                while end < windows.len() && odd[end].is_some() && joins(first, end) {
                    end += 1;
                }
                let feature = odd[first..end].iter().flatten().max()?.1;
                found.push(self.measure(windows, first..end, feature, &usual));
            }
            first = end;
        }

        let count = found.len();
        sort::descending(&mut found, |spike| spike.1);
        found.truncate(if most == 0 { count } else { most });
        sort::by(&mut found, |a, b| a.0.cmp(&b.0));
        let calm = windows
            .iter()
            .zip(&odd)
            .filter(|(window, odd)| pool.is_drawn(window) && odd.is_none());
        let calm = self.sum_of(&mut calm.map(|(window, _)| window));
        let window = windows[0].end - windows[0].start;
        let explain = |(start, length, range): (Micros, Micros, Range<usize>)| {
            let covered = (windows[range.end - 1].end - windows[range.start].start) / window;
            let culprits = self.culprits(
                self.sum_of(&mut windows[range].iter()),
                calm.clone(),
                covered,
            );
            Spike {
                start,
                length,
                culprits,
            }
        };
        Some(Spikes {
            longest: found.into_iter().map(explain).collect(),
            found: count,
            window,
        })
    }

    /// Each feature's share of a window. The frames that its stacks have in common are passed once.
    fn feature_shares(&self, window: &Stretch) -> Tally<Feature> {
        let (running, mut shares) = (window.digest.running(), Tally::default());
        let mut parts = Vec::from_iter(&window.digest.parts);
        sort::ascending(&mut parts, |part| part.owner);
        for parts in parts.chunk_by(|a, b| a.owner == b.owner) {
            let (owner, mut cursor) = (parts[0].owner, Cursor::new(self, Inlining::Shown));
            let mut open = OpenCalls::default();
            let mut add = |function, share| {
                shares.add(Feature::Activity(Activity { owner, function }), share)
            };
            let mut kept = None;
            for (part, stack) in parts.iter().filter_map(|it| Some((it, self.stack_of(it)?))) {
                let whole = match part.is_running() {
                    true => running,
                    false => window.end - window.start,
                };
                let share = scale(part.amount, WHOLE, whole);
                cursor.move_to(stack);
                let (path, unchanged) = cursor.read();
                open.leave(unchanged, &mut add);
                open.enter(&path[unchanged..], share);
                let task = owner.task();
                if part.is_running() && self.keeps(task, part.stack) && !self.is_idle(task) {
                    *kept.get_or_insert(0) += share;
                }
            }
            open.leave(0, &mut add);
            kept.into_iter()
                .for_each(|share| shares.add(Feature::Kept, share));
        }
        shares
    }

    fn usual(&self, pool: &Pool) -> Usual {
        // Each feature's shares of the windows that have it.
        let mut all = BTreeMap::<Feature, Vec<u32>>::new();
        for window in pool.drawn() {
            for (feature, share) in self.feature_shares(window).iter() {
                all.entry(feature).or_default().push(share as u32);
            }
        }
        let (count, mut usual) = (pool.drawn().count(), Usual(Default::default()));
        for (feature, mut shares) in self.cancel.steps(all.into_iter()) {
            shares.sort_unstable();
            for (percentile, above) in usual
                .0
                .iter_mut()
                .zip([count * 4 / 5, count / 2, count / 5])
            {
                if let Some(&share) = shares.iter().rev().nth(above) {
                    percentile.add(feature, share.into());
                }
            }
        }
        usual
    }

    /// The greatest excess that makes a window odd, with its feature.
    fn oddest(&self, window: &Stretch, usual: &Usual) -> Option<(u64, Feature)> {
        let shares = self.feature_shares(window);
        // Another task's burst matters only if the chosen ones ran less for it.
        let displaced = shares.get(&Feature::Kept) * 2 < usual.of(Feature::Kept)[1];
        let excess = |(feature, share): (Feature, u64)| {
            let Feature::Activity(Activity { owner, .. }) = feature else {
                return None;
            };
            let matters = |task: TaskId| displaced || self.concerns(task);
            let [low, median, high] = usual.of(feature);
            let margin = match owner.state() {
                _ if !matters(owner.task()) => return None,
                // A light program that stops altogether adds only a little idle time.
                _ if self.is_idle(owner.task()) && share > WHOLE * 49 / 50 => WHOLE / 10,
                State::Running => RUNNING_MARGIN.max((high - low) * 5 / 2),
                _ => WAITING_MARGIN,
            };
            let share = share.min(WHOLE);
            (share >= high + margin).then(|| (share - median, feature))
        };
        shares.iter().filter_map(excess).max()
    }

    /// The start and length of the spike in the `odd` windows, and the windows that have part of it.
    /// Those at its ends count as far as its feature has taken them over.
    fn measure(
        &self,
        windows: &[Stretch],
        odd: Range<usize>,
        feature: Feature,
        usual: &Usual,
    ) -> (Micros, Micros, Range<usize>) {
        let median = usual.of(feature)[1];
        let excess = |at: usize| {
            self.feature_shares(&windows[at])
                .get(&feature)
                .min(WHOLE)
                .saturating_sub(median)
        };
        let full = match odd.len() {
            3.. => excess(odd.start.midpoint(odd.end)).max(RUNNING_MARGIN),
            _ => WHOLE - median,
        };
        let taken = |at: usize| {
            scale(
                windows[at].end - windows[at].start,
                excess(at).min(full),
                full,
            )
        };
        let touches = |before: usize| windows[before].end == windows[before + 1].start;

        let (mut first, mut last) = (odd.start, odd.end - 1);
        if first > 0 && touches(first - 1) && excess(first - 1) >= EDGE {
            first -= 1;
        }
        if last + 1 < windows.len() && touches(last) && excess(last + 1) >= EDGE {
            last += 1;
        }
        let start = if first == last {
            windows[first].start
        } else {
            windows[first].end - taken(first)
        };
        let mut length = windows[last].start + taken(last) - start;
        // An odd window that is no longer an end may still be partly untouched.
        for inner in [odd.start, odd.end - 1].into_iter().take(odd.len()) {
            if first < inner && inner < last {
                length -= windows[inner].end - windows[inner].start - taken(inner);
            }
        }
        (start, length, first..last + 1)
    }
}
