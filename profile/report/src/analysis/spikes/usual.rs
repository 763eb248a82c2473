//! What is usual in a window of time, and what makes one odd.
//!
//! A window is odd if some function has far more of it than of four windows in five, by a margin
//! that grows with that function's ordinary ups and downs. So a phase that fills a fifth of the run
//! is not odd, and neither is the rhythm of a game that is slow but steady.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use hieronymus_recording::TaskId;

use super::features::{Feature, Features, WHOLE};
use crate::analysis::culprits::Activity;
use crate::model::series::pool::Stretch;
use crate::model::state::State;

pub const NEARLY_WHOLE: u64 = WHOLE * 49 / 50;
/// The least excess that makes a window odd. Waits are sampled more coarsely, and need more.
pub const RUNNING_MARGIN: u64 = WHOLE * 3 / 10;
const WAITING_MARGIN: u64 = WHOLE * 7 / 10;
/// A window beside a spike has part of it from this excess on.
pub const EDGE: u64 = WHOLE / 16;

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

impl Features<'_> {
    pub(super) fn usual(&self, windows: &mut dyn Iterator<Item = &Stretch>) -> Usual {
        // Each feature's shares of the windows that have it.
        let (mut all, mut count) = (BTreeMap::<Feature, Vec<u32>>::new(), 0);
        for window in windows {
            count += 1;
            for (feature, share) in self.shares(window).iter() {
                all.entry(feature)
                    .or_default()
                    .push(share.min(WHOLE) as u32);
            }
        }
        let mut usual = BTreeMap::new();
        for (feature, mut shares) in self.resolved.cancel.steps(all.into_iter()) {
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
        let shares = self.shares(window);
        let excess = |feature: Feature, share: u64, usual: &Usual| {
            let Feature::Activity(Activity { owner, .. }) = feature else {
                return None;
            };
            // Another task's burst matters only if the chosen ones ran less for it.
            let displaced = || shares.get(&Feature::Kept) * 2 < usual.of(Feature::Kept).median;
            let matters = |task: TaskId| self.resolved.concerns(task) || displaced();
            let Shares {
                low, median, high, ..
            } = usual.of(feature);
            let margin = match owner.state() {
                _ if !matters(owner.task()) => return None,
                // A light program that stops altogether adds only a little idle time.
                _ if self.resolved.is_idle(owner.task()) && share > NEARLY_WHOLE => {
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
