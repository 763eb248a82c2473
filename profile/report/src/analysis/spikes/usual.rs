//! What is usual in a window of time, and what makes one odd.
//!
//! A window is odd if some function has far more of it than of four windows in five, by a margin
//! that grows with that function's ordinary ups and downs. So a phase that fills a fifth of the run
//! is not odd, and neither is the rhythm of a game that is slow but steady.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;

use hieronymus_recording::TaskId;

use crate::analysis::culprits::Activity;
use crate::model::resolved::Resolved;
use crate::model::resolved::cursor::Cursor;
use crate::model::resolved::function::FunctionId;
use crate::model::resolved::paths::Inlining;
use crate::model::series::pool::Stretch;
use crate::model::series::windows;
use crate::model::state::State;
use crate::model::tally::Tally;
use crate::text::number::scale;

pub const WHOLE: u64 = windows::WHOLE as u64;
pub const NEARLY_WHOLE: u64 = WHOLE * 49 / 50;
/// The least excess that makes a window odd. Waits are sampled more coarsely, and need more.
pub const RUNNING_MARGIN: u64 = WHOLE * 3 / 10;
const WAITING_MARGIN: u64 = WHOLE * 7 / 10;
/// A window beside a spike has part of it from this excess on.
pub const EDGE: u64 = WHOLE / 16;

/// Something that has a share of a window.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feature {
    Activity(Activity),
    /// The running time that the filters keep.
    Kept,
}

/// A feature's shares of some windows: at the 20th, 50th and 80th percentile, and on average.
#[derive(Clone, Copy, Default)]
pub struct Shares {
    pub low: u64,
    pub median: u64,
    pub high: u64,
    pub mean: u64,
}

pub struct Usual(BTreeMap<Feature, [u16; 4]>);

impl Usual {
    pub fn of(&self, feature: Feature) -> Shares {
        let shares = self.0.get(&feature).copied().unwrap_or_default();
        let [low, median, high, mean] = shares.map(u64::from);
        Shares {
            low,
            median,
            high,
            mean,
        }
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
    /// Each feature's share of a window. The frames that its stacks have in common are passed once.
    pub(super) fn feature_shares(&self, window: &Stretch) -> Tally<Feature> {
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
                    false => window.length(),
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

    pub(super) fn share_of(&self, feature: Feature, stretch: &Stretch) -> u64 {
        self.feature_shares(stretch).get(&feature).min(WHOLE)
    }

    pub(super) fn usual(&self, windows: &mut dyn Iterator<Item = &Stretch>) -> Usual {
        // Each feature's shares of the windows that have it.
        let (mut all, mut count) = (BTreeMap::<Feature, Vec<u32>>::new(), 0);
        for window in windows {
            count += 1;
            for (feature, share) in self.feature_shares(window).iter() {
                all.entry(feature)
                    .or_default()
                    .push(share.min(WHOLE) as u32);
            }
        }
        let mut usual = BTreeMap::new();
        for (feature, mut shares) in self.cancel.steps(all.into_iter()) {
            shares.sort_unstable();
            let percentile = |above| shares.iter().rev().nth(above).copied().unwrap_or(0);
            let [low, median, high] = [count * 4 / 5, count / 2, count / 5].map(percentile);
            let mean = shares.iter().sum::<u32>() / count as u32;
            usual.insert(feature, [low, median, high, mean].map(|it| it as u16));
        }
        Usual(usual)
    }

    /// The features that make a window odd against each of `usuals`, with their excess over the last.
    pub(super) fn oddities(&self, window: &Stretch, usuals: &[&Usual]) -> Vec<(u64, Feature)> {
        if window.is_gap {
            return Vec::new();
        }
        let shares = self.feature_shares(window);
        let excess = |feature: Feature, share: u64, usual: &Usual| {
            let Feature::Activity(Activity { owner, .. }) = feature else {
                return None;
            };
            // Another task's burst matters only if the chosen ones ran less for it.
            let displaced = || shares.get(&Feature::Kept) * 2 < usual.of(Feature::Kept).median;
            let matters = |task: TaskId| self.concerns(task) || displaced();
            let Shares {
                low, median, high, ..
            } = usual.of(feature);
            let margin = match owner.state() {
                _ if !matters(owner.task()) => return None,
                // A light program that stops altogether adds only a little idle time.
                _ if self.is_idle(owner.task()) && share > NEARLY_WHOLE => {
                    (WHOLE / 10).max(high - low)
                }
                State::Running => RUNNING_MARGIN.max((high - low) * 5 / 2),
                _ => WAITING_MARGIN,
            };
            (share >= high + margin).then(|| (share - median, feature))
        };
        let against_all = |(feature, share): (Feature, u64)| {
            let mut excesses = usuals
                .iter()
                .map(|it| excess(feature, share.min(WHOLE), it));
            excesses.try_fold(None, |_, excess| excess.map(Some))?
        };
        shares.iter().filter_map(against_all).collect()
    }
}
