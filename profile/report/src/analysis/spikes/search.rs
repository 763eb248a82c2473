//! The odd windows of a run, and the hitches that they make.

use alloc::vec::Vec;
use core::ops::Range;

use hieronymus_recording::Micros;

use super::features::{Feature, Features, WHOLE};
use super::usual::{EDGE, RUNNING_MARGIN, Usual};
use crate::model::series::pool::Stretch;
use crate::model::tally::Tally;
use crate::text::number::scale;

/// As a share of a window. Less makes a window odd, since a hitch may lie in two, but a few samples that
/// have fallen close together can then do so too.
const SHORTEST_HITCH: u64 = WHOLE * 4 / 10;

/// A spike that has not been explained yet.
pub struct Found {
    pub start: Micros,
    pub length: Micros,
    pub error: Micros,
    /// The stretches that have part of it.
    pub stretches: Range<usize>,
}

pub struct Search<'a> {
    pub features: Features<'a>,
    /// The windows that are kept, and the gaps between them.
    pub stretches: &'a [Stretch],
    pub window: Micros,
    pub usual: Usual,
    /// By stretch.
    pub is_odd: Vec<bool>,
}

impl Search<'_> {
    pub fn touches(&self, before: usize) -> bool {
        self.stretches[before].end == self.stretches[before + 1].start
    }

    /// The first unbroken run of odd windows in `range`, and the feature that makes most of it odd.
    pub fn next_run(
        &self,
        range: Range<usize>,
        oddities: &dyn Fn(&Stretch) -> Vec<(u64, Feature)>,
    ) -> Option<(Range<usize>, Feature)> {
        let (mut run, mut excesses) = (None::<Range<usize>>, Tally::default());
        for at in range.filter(|&at| self.is_odd[at]) {
            if (run.as_ref()).is_some_and(|run| run.end != at || !self.touches(at - 1)) {
                break;
            }
            for (excess, feature) in oddities(&self.stretches[at]) {
                excesses.add(feature, excess);
                run.get_or_insert(at..at).end = at + 1;
            }
        }
        Some((run?, excesses.ranked().first()?.0))
    }

    pub fn oddities(&self, window: &Stretch) -> Vec<(u64, Feature)> {
        self.features.oddities(window, &[&self.usual])
    }

    /// Adds the hitches in `range` to `found`.
    pub fn hitches(
        &self,
        mut range: Range<usize>,
        oddities: &dyn Fn(&Stretch) -> Vec<(u64, Feature)>,
        usual: &Usual,
        found: &mut Vec<Found>,
    ) {
        while let Some((odd, feature)) = self.next_run(range.clone(), oddities) {
            range.start = odd.end;
            let hitch = self.measure(odd, feature, usual.of(feature).median);
            let shortest = scale(self.window, SHORTEST_HITCH, WHOLE);
            found.extend((hitch.length >= shortest).then_some(hitch));
        }
    }

    /// The hitch in the `odd` windows. Those at its ends count as far as its feature has taken them over.
    fn measure(&self, odd: Range<usize>, feature: Feature, median: u64) -> Found {
        let windows = self.stretches;
        let excess =
            |at: usize| (self.features.share_of(feature, &windows[at])).saturating_sub(median);
        let full = match odd.len() {
            3.. => excess(odd.start.midpoint(odd.end)).max(RUNNING_MARGIN),
            _ => WHOLE - median,
        };
        let taken = |at: usize| scale(windows[at].length(), excess(at).min(full), full);
        let is_edge = |at: usize| !windows[at].is_gap && excess(at) >= EDGE;

        let (mut first, mut last) = (odd.start, odd.end - 1);
        if first > 0 && self.touches(first - 1) && is_edge(first - 1) {
            first -= 1;
        }
        if last + 1 < windows.len() && self.touches(last) && is_edge(last + 1) {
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
                length -= windows[inner].length() - taken(inner);
            }
        }
        Found {
            start,
            length,
            // Each end is placed within a window. The culprits are those of all the windows.
            error: self.window.max(windows[last].end - start - length),
            stretches: first..last + 1,
        }
    }
}
