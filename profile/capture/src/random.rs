//! Random numbers and scaling, cheap enough for an interrupt.

/// A ratio of at most 1, in units of 2^-32.
#[derive(Clone, Copy, Debug)]
pub struct Ratio(pub(crate) u32);

impl Ratio {
    /// A fraction that tells nothing of how near two seeds are to each other.
    pub fn scattered(seed: u32) -> Self {
        Random(seed.wrapping_mul(0x9e37_79b1)).ratio()
    }

    pub fn new(numerator: u32, denominator: u32) -> Self {
        let ratio = (u64::from(numerator) << 32) / u64::from(denominator.max(1));
        Self(ratio.min(u32::MAX.into()) as u32)
    }

    #[inline]
    pub fn of(self, value: u32) -> u32 {
        ((u64::from(value) * u64::from(self.0)) >> 32) as u32
    }
}

/// A linear congruential generator. Its lower bits are poor, and a [`Ratio`] ignores them.
pub struct Random(pub u32);

impl Random {
    #[inline]
    pub fn ratio(&mut self) -> Ratio {
        self.0 = self.0.wrapping_mul(747_796_405).wrapping_add(12_345);
        Ratio(self.0)
    }
}
