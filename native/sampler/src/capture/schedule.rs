//! When the next sample is due.

use core::cell::Cell;

/// A ratio of at most 1, in units of 2^-32.
#[derive(Clone, Copy, Default)]
pub struct Ratio(u32);

impl Ratio {
    pub fn new(numerator: u32, denominator: u32) -> Self {
        let ratio = (u64::from(numerator) << 32) / u64::from(denominator.max(1));
        Self(ratio.min(u32::MAX.into()) as u32)
    }

    #[inline(always)]
    fn of(self, value: u32) -> u32 {
        ((u64::from(value) * u64::from(self.0)) >> 32) as u32
    }
}

/// So many slots make a span, whose instants are drawn together.
const SPAN: usize = 4;

/// How samples are spread over time, in ticks of the time base.
#[derive(Clone, Copy, Default)]
pub struct Pace {
    /// The time that one sample stands for. Not 0.
    slot: u32,
    /// A span's instants fall anywhere in it, rather than one in each slot.
    is_loose: bool,
    /// The least time between two samples. An earlier one would only find the profiler at work.
    shortest: u32,
    /// No instant is further ahead by more than this. One that seems to be has long passed, and
    /// the lower half of the time base has come round.
    latitude: u32,
    longest_rest: u32,
}

impl Pace {
    /// `cost` is what one sample takes. A slot is at most a tenth of the `second`, and so no delay
    /// reaches one.
    ///
    /// One sample in each slot is the most accurate. But such a sample never sees the delay that
    /// samples cause within a slot, and so finds a loop as short as the slot less busy than it is,
    /// by up to the cost's share. Where that could be noticed, the pace is loose.
    pub fn new(second: u32, slot: u32, cost: u32) -> Self {
        Self {
            slot: slot.max(1),
            is_loose: cost > slot / 128,
            shortest: cost.saturating_mul(2).min(slot / 4),
            latitude: slot.saturating_mul(2 * SPAN as u32 + 1),
            longest_rest: second / 8,
        }
    }

    #[inline(always)]
    fn span(self) -> u32 {
        self.slot.wrapping_mul(SPAN as u32)
    }
}

#[inline(always)]
fn in_order(one: u32, other: u32) -> (u32, u32) {
    let swapped = (one ^ other) & 0_u32.wrapping_sub((other < one).into());
    (one ^ swapped, other ^ swapped)
}

/// Draws one random instant for each fixed slot of time. So the rate is exact, and a program's
/// loop cannot fall into step with the samples.
///
/// Times are the lower half of the time base.
#[derive(Default)]
pub struct Schedule {
    /// The span's instants in order, and the index of the one that was last handed out.
    instants: [Cell<u32>; SPAN],
    current: Cell<usize>,
    /// For a hardware event, the time of the last sample.
    span_end: Cell<u32>,
    pace: Cell<Pace>,
    /// The source's units in a tick.
    scale: Cell<Ratio>,
    random: Cell<u32>,
    /// How many instants in a row had passed by the time they were drawn, and the tick that drew
    /// the last.
    behind: Cell<(u32, u32)>,
    pub ticks: Cell<u32>,
    pub missed: Cell<u32>,
    /// For a hardware event: how many are aimed at between two samples.
    pub period: Cell<u32>,
}

impl Schedule {
    /// After so many samples with no time between them, nothing else is getting to run.
    const MOST_BEHIND: u32 = 8;

    /// Returns the delay until the first sample, in the source's units.
    pub fn start(&self, now: u32, pace: Pace, scale: Ratio) -> u32 {
        self.pace.set(pace);
        self.scale.set(scale);
        self.random.set(self.random.get() ^ now);
        self.span_end.set(now);
        self.current.set(SPAN - 1);
        self.next(now)
    }

    /// For a hardware event. Returns how many to count until the first sample.
    pub fn start_counting(&self, now: u32, pace: Pace) -> u32 {
        self.start(now, pace, Ratio::default());
        self.span_end.set(now);
        self.period.set(256);
        self.count()
    }

    /// It counts from the next span on. No interrupt may come meanwhile.
    pub fn set_pace(&self, pace: Pace) {
        self.pace.set(pace);
    }

    /// How many slots two samples can be apart.
    pub fn longest_gap(&self) -> u32 {
        2 * if self.pace.get().is_loose {
            SPAN as u32
        } else {
            1
        }
    }

    /// Only the generator's good, upper bits matter in a ratio.
    #[inline(always)]
    fn random(&self) -> u32 {
        let random = self.random.get().wrapping_mul(747_796_405);
        self.random.set(random.wrapping_add(12_345));
        self.random.get()
    }

    #[inline(always)]
    fn draw_span(&self) {
        let (pace, start) = (self.pace.get(), self.span_end.get());
        self.span_end.set(start.wrapping_add(pace.span()));
        let [a, b, c, d] = [self.random(), self.random(), self.random(), self.random()];
        let parts = if pace.is_loose {
            let ((a, b), (c, d)) = (in_order(a, b), in_order(c, d));
            let ((a, c), (b, d)) = (in_order(a, c), in_order(b, d));
            let (b, c) = in_order(b, c);
            [a, b, c, d]
        } else {
            [
                a / 4,
                (b / 4) | 1 << 30,
                (c / 4) | 2 << 30,
                (d / 4) | 3 << 30,
            ]
        };
        for (instant, part) in self.instants.iter().zip(parts) {
            instant.set(start.wrapping_add(Ratio(part).of(pace.span())));
        }
    }

    #[inline(always)]
    fn advance(&self) -> u32 {
        let current = (self.current.get() + 1) % SPAN;
        self.current.set(current);
        if current == 0 {
            self.draw_span();
        }
        self.instants[current].get()
    }

    /// Returns the delay until the next instant, in the source's units: not 0.
    #[inline(always)]
    pub fn next(&self, now: u32) -> u32 {
        let mut delay = self.advance().wrapping_sub(now);
        let Pace {
            shortest, latitude, ..
        } = self.pace.get();
        if delay.wrapping_sub(shortest) > latitude {
            core::hint::cold_path();
            // Having kept the last sample back may alone have made this one so late.
            delay = match delay.wrapping_add(shortest) <= 2 * shortest {
                true => shortest,
                false => self.fall_behind(now, delay.wrapping_neg()),
            };
        }
        self.scale.get().of(delay) + 1
    }

    /// The instant has passed. Those that are a slot late are counted, and never caught up.
    #[inline(never)]
    fn fall_behind(&self, now: u32, late: u32) -> u32 {
        let pace = self.pace.get();
        let tick = self.ticks.get();
        let (streak, last) = self.behind.get();
        let mut streak = if last.wrapping_add(1) == tick {
            streak + 1
        } else {
            1
        };
        let mut rest = 0;
        if streak >= Self::MOST_BEHIND {
            let needed = late
                .saturating_add(pace.slot)
                .saturating_mul(Self::MOST_BEHIND);
            (rest, streak) = (needed.min(pace.longest_rest), 0);
        }
        self.behind.set((streak, tick));

        let spans = late.saturating_add(rest) / pace.span().max(1);
        for time in self.instants.iter().chain([&self.span_end]) {
            time.set(time.get().wrapping_add(spans.wrapping_mul(pace.span())));
        }
        let mut missed = spans.wrapping_mul(SPAN as u32);
        let mut instant = self.instants[self.current.get() % SPAN].get();
        let too_early = now.wrapping_add(rest).wrapping_sub(pace.slot);
        while too_early.wrapping_sub(instant).cast_signed() >= 0 {
            (instant, missed) = (self.advance(), missed.wrapping_add(1));
        }
        self.missed.set(self.missed.get().wrapping_add(missed));
        let delay = instant.wrapping_sub(now).cast_signed();
        delay.max(pace.shortest.cast_signed()).cast_unsigned()
    }

    /// For a hardware event: steers the period so that samples come a slot apart on average, and
    /// returns how many events to count until the next.
    #[inline(always)]
    pub fn next_count(&self, now: u32) -> u32 {
        let slot = self.pace.get().slot.max(16);
        let sixteenths = now.wrapping_sub(self.span_end.replace(now)) / (slot / 16);
        let period = self.period.get();
        let period = match sixteenths {
            0 | 1 => period * 2,
            // An eighth of the error, where a slot is 15.5 sixteenths because they are rounded down.
            _ => {
                ((u64::from(period) * u64::from(287 - 2 * sixteenths.min(80))
                    + u64::from(Ratio(self.random()).of(256)))
                    >> 8) as u32
            }
        };
        self.period.set(period.clamp(1, 1 << 29));
        self.count()
    }

    /// A count that is the period on average, and so cannot fall into step with a loop.
    #[inline(always)]
    pub fn count(&self) -> u32 {
        self.period.get() / 2 + Ratio(self.random()).of(self.period.get()) + 1
    }
}
