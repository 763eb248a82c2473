//! Which intervals of counted calls and of zones stand for a range.
//!
//! An interval ends at every label, so a range between labels is made of whole intervals. Any other
//! end of a range moves to the nearest end of an interval.

use core::ops::Range;

use hieronymus_recording::Micros;

/// What to do with an interval.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    Skip,
    Add,
    /// Forget the intervals so far, and begin the sum with this one.
    Replace,
}

/// The time that the chosen intervals cover.
///
/// A range takes those whose middles lie in it, so that adjacent ranges add up. If it is too short
/// to hold a middle, it takes the one interval that covers most of it.
#[derive(Clone, Debug, Default)]
pub struct Span {
    times: Range<Micros>,
    fit: Fit,
}

/// How well intervals stand for the range, the worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Overlap(Micros),
    Middle,
}

impl Default for Fit {
    fn default() -> Self {
        Self::Overlap(0)
    }
}

impl Span {
    /// Decides on the next interval. They must come in order.
    pub fn offer(&mut self, interval: Range<Micros>, range: Range<Micros>) -> Choice {
        let twice_middle = interval.start + interval.end;
        let is_after_start = twice_middle > 2 * range.start || range.start == 0;
        let fit = match is_after_start && twice_middle <= 2 * range.end {
            true => Fit::Middle,
            false => Fit::Overlap(
                (interval.end.min(range.end)).saturating_sub(interval.start.max(range.start)),
            ),
        };
        if fit > self.fit {
            (self.times, self.fit) = (interval, fit);
            Choice::Replace
        } else if fit == Fit::Middle {
            self.times.end = self.times.end.max(interval.end);
            Choice::Add
        } else {
            Choice::Skip
        }
    }

    /// From the first chosen interval's start to the last one's end; `0..0` if there is none.
    pub fn times(&self) -> Range<Micros> {
        self.times.clone()
    }
}
