//! Scenes: spikes that last, such as a menu or the loading of a level.
//!
//! Only some of a scene's windows are odd, since it has a rhythm of its own, and a long run keeps
//! few of them. So a scene is followed from those through all that has a raised share of its feature.

use core::ops::Range;

use hieronymus_recording::{Micros, TaskRole};

use super::features::{Feature, WHOLE};
use super::search::{Found, Search};
use super::usual::{EDGE, NEARLY_WHOLE, Shares};
use crate::model::series::pool::Stretch;
use crate::text::number::scale;

/// A scene goes on across so much time without its feature.
const LONGEST_DIP: Micros = 250_000;
/// A scene lasts this long, or else has so many bursts.
const SHORTEST: Micros = 500_000;
const FEWEST_BURSTS: usize = 3;
/// A gap of fewer windows varies too much to be judged by its mean.
const STEADY_GAP: u64 = 5;

pub struct Scene {
    pub stretches: Range<usize>,
    pub feature: Feature,
    /// The feature's mean share.
    pub level: u64,
}

impl Search<'_> {
    /// The scene around the `odd` windows, if they are part of one. It begins no earlier than `first`.
    pub(super) fn scene(&self, odd: Range<usize>, feature: Feature, first: usize) -> Option<Scene> {
        let share = |at: usize| self.features.share_of(feature, &self.stretches[at]);
        let Shares {
            low, high, mean, ..
        } = self.usual.of(feature);
        // What is far below the odd windows is no part of them. Hitches that come all through the run
        // raise every gap, and the mean with it.
        let peak = odd.clone().map(share).max()?.saturating_sub(high);
        let in_window = EDGE.max(high - low).max(peak / 3);
        let in_gap = (in_window / 2).max(mean.saturating_sub(high) * 5 / 2);
        let is_raised = |at: usize| {
            let is_steady = self.stretches[at].length() >= STEADY_GAP * self.window;
            let margin = if is_steady { in_gap } else { in_window };
            share(at) >= (high + margin).min(NEARLY_WHOLE)
        };
        let mut bursts = 1;
        let mut follow = |mut last: usize, next: &mut dyn Iterator<Item = usize>| {
            let (mut dip, mut before) = (0, last);
            for at in next {
                let [early, late] = [at.min(before), at.max(before)].map(|it| &self.stretches[it]);
                (dip, before) = (dip + (late.start - early.end), at);
                if dip > LONGEST_DIP.max(self.window) {
                    break;
                } else if is_raised(at) {
                    bursts += usize::from(dip != 0);
                    (last, dip) = (at, 0);
                } else if !self.is_odd[at] {
                    // An odd window is a hitch, which does not end the scene that it interrupts.
                    dip += self.stretches[at].length();
                }
            }
            last
        };
        let start = follow(odd.start, &mut (first..odd.start).rev());
        let last = follow(odd.end - 1, &mut (odd.end..self.stretches.len()));
        let length = self.stretches[last].end - self.stretches[start].start;
        let has_gap = self.stretches[start..=last].iter().any(|it| it.is_gap);
        let is_long = length >= SHORTEST.max(4 * self.window);
        (is_long || has_gap || bursts >= FEWEST_BURSTS).then(|| {
            // The stretches at the ends may have only a little of the scene.
            let inner = match last - start {
                0 | 1 => odd,
                _ => start + 1..last,
            };
            let lengths = inner.clone().map(|at| self.stretches[at].length());
            let sum = inner.map(|at| share(at) * self.stretches[at].length());
            // An end that has little of the scene can still be odd by it, and would be a hitch of its own.
            let is_end = |at: usize| {
                let oddities = || self.oddities(&self.stretches[at]);
                self.is_odd[at] && oddities().iter().any(|it| it.1 == feature)
            };
            let before = start > first && self.touches(start - 1) && is_end(start - 1);
            let after = last + 1 < self.stretches.len() && self.touches(last) && is_end(last + 1);
            Scene {
                stretches: start - usize::from(before)..last + 1 + usize::from(after),
                feature,
                level: scale(sum.sum(), 1, lengths.sum()),
            }
        })
    }

    /// The stretches at a scene's ends count as far as its feature has taken them over.
    pub(super) fn measure_scene(&self, scene: &Scene) -> Found {
        let median = self.usual.of(scene.feature).median;
        let full = scene.level.saturating_sub(median).max(1);
        let taken = |stretch: &Stretch| {
            let excess = (self.features.share_of(scene.feature, stretch)).saturating_sub(median);
            scale(stretch.length(), excess.min(full), full)
        };
        let (first, last) = (
            &self.stretches[scene.stretches.start],
            &self.stretches[scene.stretches.end - 1],
        );
        let start = first.end - taken(first);
        // An end may lie anywhere in a gap.
        let in_gaps = [first, last].map(|it| if it.is_gap { it.length() } else { 0 });
        Found {
            start,
            length: (last.start + taken(last)).saturating_sub(start),
            error: 2 * self.window + in_gaps[0] + in_gaps[1],
            stretches: scene.stretches.clone(),
        }
    }

    /// Whether a scene only does other work, and leaves the CPU about as much time to spare as usual.
    pub(super) fn is_harmless(&self, scene: &Found) -> bool {
        let busy = self.busy_share(&mut self.stretches[scene.stretches.clone()].iter());
        let usual = self.busy_share(&mut self.stretches.iter());
        scene.length >= SHORTEST
            && busy <= WHOLE * 9 / 10
            && busy.abs_diff(usual) <= (usual / 4).min(WHOLE / 10)
    }

    fn busy_share(&self, stretches: &mut dyn Iterator<Item = &Stretch>) -> u64 {
        let (mut busy, mut all) = (0, 0);
        let parts = stretches.flat_map(|stretch| &stretch.digest.parts);
        for part in parts.filter(|part| part.is_running()) {
            let role = self.features.resolved.profile.task(part.owner.task()).role;
            busy += if role == TaskRole::Idle {
                0
            } else {
                part.amount
            };
            all += part.amount;
        }
        scale(busy, WHOLE, all)
    }
}
