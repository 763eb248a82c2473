//! When the next sample on time is due.

use crate::random::{Random, Ratio};

/// How many slots make a span, whose instants are drawn together.
const SPAN: usize = 4;
/// How many late samples in a row show that sampling keeps everything else from running.
const MOST_LATE: u32 = 8;

/// How samples are spread over time, in ticks of the time base.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// The time that one sample stands for. Not 0.
    pub(crate) slot: u32,
    /// Whether a span's instants fall anywhere in it, rather than one in each slot.
    is_loose: bool,
    /// The least time between two samples. An earlier one would only find the profiler at work.
    shortest_delay: u32,
    /// An instant that seems to be further ahead than this has passed, and the difference wrapped.
    longest_delay: u32,
    longest_rest: u32,
}

impl Pace {
    /// `cost` is what one sample takes. A slot is at most a tenth of the `second`, so that no delay
    /// reaches a second.
    ///
    /// One sample in each slot is the most accurate. But such a sample never sees the delay that
    /// samples cause within a slot, and so finds a loop as short as the slot less busy than it is,
    /// by up to the cost's share. Where that could be noticed, the pace is loose.
    pub fn new(second: u32, slot: u32, cost: u32) -> Self {
        Self {
            slot: slot.max(1),
            is_loose: cost > slot / 128,
            shortest_delay: cost.saturating_mul(2).min(slot / 4),
            longest_delay: slot.saturating_mul(2 * SPAN as u32 + 1),
            longest_rest: second / 8,
        }
    }

    /// The longest time between two samples of a source that works.
    pub fn longest_gap(self) -> u64 {
        let slots = if self.is_loose { SPAN as u64 } else { 1 };
        2 * slots * u64::from(self.slot)
    }

    #[inline]
    fn span(self) -> u32 {
        self.slot.wrapping_mul(SPAN as u32)
    }
}

/// What has become of the instants that passed before a sample was taken.
#[derive(Clone, Copy, Debug)]
pub struct Late {
    /// How many slots have been passed over. They are never caught up.
    pub missed: u32,
    /// Whether the next sample should have been taken already.
    pub is_overdue: bool,
}

/// Draws one random instant for each fixed slot of time. So the rate is exact, and a program's
/// loop cannot fall into step with the samples.
///
/// Times are the lower half of the time base, and wrap.
pub struct Schedule {
    pace: Pace,
    /// The source's units in a tick.
    scale: Ratio,
    random: Random,
    /// The span's instants in order, and the index of the one that was last handed out.
    instants: [u32; SPAN],
    current: usize,
    span_end: u32,
    /// How many instants in a row had passed by the time they were drawn.
    late: u32,
}

impl Schedule {
    pub fn new(now: u32, pace: Pace, scale: Ratio) -> Self {
        Self {
            pace,
            scale,
            random: Random(now),
            instants: [now; SPAN],
            current: SPAN - 1,
            span_end: now,
            late: 0,
        }
    }

    /// Returns the time until the next sample, in the source's units. It is never 0. `on_late` hears of
    /// instants that have passed.
    // As a call it would add 4% to the monitor's interrupt, and 9% to the timer's.
    #[inline(always)]
    pub fn next(&mut self, now: u32, on_late: impl FnOnce(Late)) -> u32 {
        let shortest = self.pace.shortest_delay;
        let mut delay = self.advance().wrapping_sub(now);
        if delay.wrapping_sub(shortest) <= self.pace.longest_delay {
            self.late = 0;
        } else {
            core::hint::cold_path();
            let (mut left, mut missed) = (delay.cast_signed(), 0);
            if delay.wrapping_add(shortest) <= 2 * shortest {
                // It is too near, or only late because the last sample was held back.
                self.late = 0;
            } else {
                (left, missed) = self.skip_passed(now, delay.wrapping_neg());
            }
            delay = left.max(shortest.cast_signed()).cast_unsigned();
            if missed != 0 || left < 0 {
                let is_overdue = left < 0;
                on_late(Late { missed, is_overdue });
            }
        }
        self.scale.of(delay) + 1
    }

    #[inline]
    fn advance(&mut self) -> u32 {
        self.current = (self.current + 1) % SPAN;
        if self.current == 0 {
            self.draw_span();
        }
        self.instants[self.current % SPAN]
    }

    #[inline]
    fn draw_span(&mut self) {
        let (span, start) = (self.pace.span(), self.span_end);
        self.span_end = start.wrapping_add(span);
        let mut draw = || self.random.ratio().0;
        let [a, b, c, d] = [draw(), draw(), draw(), draw()];
        let parts = if self.pace.is_loose {
            let sorted = |one: u32, other: u32| (one.min(other), one.max(other));
            let ((a, b), (c, d)) = (sorted(a, b), sorted(c, d));
            let ((a, c), (b, d)) = (sorted(a, c), sorted(b, d));
            let (b, c) = sorted(b, c);
            [a, b, c, d]
        } else {
            const QUARTER: u32 = 1 << 30;
            [
                a / 4,
                b / 4 + QUARTER,
                c / 4 + 2 * QUARTER,
                d / 4 + 3 * QUARTER,
            ]
        };
        for (instant, part) in self.instants.iter_mut().zip(parts) {
            *instant = start.wrapping_add(Ratio(part).of(span));
        }
    }

    /// Skips the instants that are more than a slot late, when the next has passed `lateness` ago.
    /// Returns the ticks until the first that is left, and how many were skipped.
    #[cold]
    #[inline(never)]
    fn skip_passed(&mut self, now: u32, lateness: u32) -> (i32, u32) {
        let pace = self.pace;
        self.late += 1;
        let mut rest = 0;
        if self.late >= MOST_LATE {
            let needed = lateness.saturating_add(pace.slot).saturating_mul(MOST_LATE);
            (rest, self.late) = (needed.min(pace.longest_rest), 0);
        }

        let spans = lateness.saturating_add(rest) / pace.span().max(1);
        for time in self.instants.iter_mut().chain([&mut self.span_end]) {
            *time = time.wrapping_add(spans.wrapping_mul(pace.span()));
        }
        let mut missed = spans.wrapping_mul(SPAN as u32);
        let mut instant = self.instants[self.current % SPAN];
        let too_early = now.wrapping_add(rest).wrapping_sub(pace.slot);
        while too_early.wrapping_sub(instant).cast_signed() >= 0 {
            (instant, missed) = (self.advance(), missed.wrapping_add(1));
        }
        (instant.wrapping_sub(now).cast_signed(), missed)
    }
}
