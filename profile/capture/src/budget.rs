//! Keeps the profiler's own cost below a quarter of the CPU.

use hieronymus_recording::Micros;

/// The cost is judged over windows of this length. Reading new code costs the same at any rate, so
/// the rate is lowered only after two windows in a row over the limit, or one over twice the limit.
const WINDOW: Micros = 1_000_000;
const SLOWEST_RATE: u32 = 10;
/// The samples a second unless the user asks for another rate.
pub const USUAL_RATE: u32 = 1000;

/// The rate that the profiler can afford.
pub struct Budget {
    rate: u32,
    /// How many slots there are for each sample that is taken.
    pub stride: u32,
    /// The time and the cost at which the window began.
    window: (Micros, Micros),
    was_over: bool,
}

impl Budget {
    pub fn new(rate: u32) -> Self {
        Self {
            rate,
            stride: 1,
            window: (0, 0),
            was_over: false,
        }
    }

    /// The samples a second now aimed at.
    pub fn rate(&self) -> u32 {
        self.rate / self.stride
    }

    /// Lowers the rate as far as what the probe has measured calls for.
    pub fn expect(&mut self, nanos_per_sample: u32) {
        self.keep_below(4, nanos_per_sample);
    }

    /// For when a program times zones, which all that we take lengthens. Returns whether the rate was
    /// lowered for them. One that was raised above the usual is the user's choice.
    pub fn spare_zones(&mut self, nanos_per_sample: u32) -> bool {
        self.rate <= USUAL_RATE && self.keep_below(12, nanos_per_sample)
    }

    /// Leaves samples one in so many `parts` of the CPU. Returns whether that has lowered the rate.
    fn keep_below(&mut self, parts: u64, nanos_per_sample: u32) -> bool {
        let stride = self.stride;
        while u64::from(self.rate()) * u64::from(nanos_per_sample) * parts > 1_000_000_000
            && self.halve()
        {}
        self.stride != stride
    }

    /// Lowers the rate if sampling costs too much, and returns whether it has. `cost` is the total
    /// so far.
    pub fn check(&mut self, now: Micros, cost: Micros) -> bool {
        let (time, spent) = (now - self.window.0, cost.saturating_sub(self.window.1));
        if time < WINDOW {
            return false;
        }
        self.window = (now, cost);
        let is_over = spent > time / 4;
        let must_lower = spent > time / 2 || (is_over && self.was_over);
        self.was_over = is_over && !must_lower;
        must_lower && self.halve()
    }

    fn halve(&mut self) -> bool {
        let can = self.rate() >= 2 * SLOWEST_RATE;
        self.stride *= if can { 2 } else { 1 };
        can
    }
}
