//! Where a sample's innermost return addresses are.

use core::fmt;
use core::num::NonZeroU8;

const SKIP: u8 = 3;
const R12: u8 = 1 << 2;
const R0: u8 = 1 << 3;
const LR: u8 = 1 << 4;

/// Where a sample's return addresses are. Innermost first: those of LR, r0 and r12 that
/// [hold one](Self::holders), and then the chain words from `w[skip]` on.
///
/// It is one byte, even as an `Option`, because the sampler keeps one for each instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct TopFrame(NonZeroU8);

impl TopFrame {
    /// In the body of a function that has saved its return address. It is the commonest case, and
    /// so the answer when no code can be read.
    pub const FRAMED: Self = Self::new(true, Holder::Stack);

    /// At a function's first instruction, or in a leaf that has no frame.
    pub const ENTRY: Self = Self::new(false, Holder::Lr);

    /// In `_savegpr` or `_savefpr`, whose caller has a frame and its own return address in r0.
    pub(crate) const SAVING: Self = Self::of(LR | R0, 2);

    const fn of(holders: u8, skip: u8) -> Self {
        Self(NonZeroU8::new(0x80 | holders | skip).expect("its top bit is set"))
    }

    pub(crate) const fn new(framed: bool, holder: Holder) -> Self {
        let (holders, is_slot_stale) = match holder {
            Holder::Lr => (LR, true),
            Holder::R0 => (R0, true),
            Holder::R12 => (R12, true),
            Holder::Elsewhere => (0, true),
            Holder::Stack => (0, false),
            Holder::LrAndStack => (LR, false),
        };
        Self::of(holders, framed as u8 + is_slot_stale as u8)
    }

    /// Whether LR, r0 and r12 hold a return address. r12 does only while a position-independent
    /// leaf finds its own address.
    #[inline(always)]
    pub fn holders(self) -> [bool; 3] {
        [LR, R0, R12].map(|bit| self.0.get() & bit != 0)
    }

    /// At most 2.
    #[inline(always)]
    pub fn skip(self) -> usize {
        (self.0.get() & SKIP).into()
    }
}

/// Such as `lr r0 2`.
impl fmt::Debug for TopFrame {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let names = ["lr ", "r0 ", "r12 "].into_iter().zip(self.holders());
        (names.filter(|name| name.1)).try_for_each(|name| out.write_str(name.0))?;
        write!(out, "{}", self.skip())
    }
}

/// What holds the running function's return address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    Lr,
    R0,
    R12,
    /// Its slot in the caller's frame.
    Stack,
    /// In `_mcount`: LR, while the slot holds the return address of its caller, which has no frame.
    LrAndStack,
    /// A register that is not captured: that one caller is left out.
    Elsewhere,
}
