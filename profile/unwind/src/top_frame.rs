//! Where a sample's innermost return addresses are.

use core::fmt;
use core::num::NonZeroU8;

const SKIP: u8 = 3;
const R12: u8 = 1 << 2;
const R0: u8 = 1 << 3;
const LR: u8 = 1 << 4;
const CTR: u8 = 1 << 5;
const UNSETTLED: u8 = 1 << 6;
/// Set in every value, which leaves 0 for `None`.
const ALWAYS: u8 = 1 << 7;

/// Where a sample's return addresses are. Innermost first: those of CTR, LR, r0 and r12 that
/// [hold one](Self::holders), and then the chain words from `w[skip]` on.
///
/// If it [is unsettled](Self::is_unsettled), these are only the candidates: any of its
/// [`choices`](Self::choices) may be the truth.
///
/// It is one byte, even as an `Option`, because the sampler keeps one for each instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct TopFrame(NonZeroU8);

impl TopFrame {
    /// In the body of a function that has saved its return address. It is the commonest case, and
    /// so the answer when no code can be read.
    pub const FRAMED: Self = Self::of(1);

    /// At a function's first instruction, or in a leaf that has no frame.
    pub const ENTRY: Self = Self::of(LR | 1);

    /// In a function that has a frame, and has not saved its return address.
    pub const FRAMED_LEAF: Self = Self::of(LR | 2);

    /// The first chain word that may be a caller is left out, and so is LR.
    pub const OUTER: Self = Self::of(2);

    /// In code that a prologue calls before it may have saved its return address, such as
    /// `_savefpr`. LR leads to the caller, and the code there [tells the rest](Self::in_helper_of).
    pub const HELPER: Self = Self::of(CTR | LR | R0 | R12);

    /// The innermost callers are in no word that a sample holds. All from `w2` on are true.
    pub const UNKNOWN: Self = Self::of(UNSETTLED | 2);

    /// The code has gone before it was read. Its file may tell later.
    pub const UNREAD: Self = Self::unsettled(Holder::Lr, true);

    const fn of(bits: u8) -> Self {
        Self(NonZeroU8::new(ALWAYS | bits).expect("its top bit is set"))
    }

    const fn bits(self) -> u8 {
        self.0.get() & !ALWAYS
    }

    pub(crate) const fn new(is_framed: bool, holder: Holder) -> Self {
        match holder {
            Holder::Stack => Self::of(is_framed as u8),
            Holder::Elsewhere => Self::UNKNOWN,
            register => Self::of(register.bit() | (is_framed as u8 + 1)),
        }
    }

    /// In `_mcount`, whose caller has no frame, and has saved its own return address.
    pub(crate) const fn in_mcount(is_framed: bool, holder: Holder) -> Self {
        match holder {
            Holder::Stack | Holder::Elsewhere => Self::UNKNOWN,
            register => Self::of(register.bit() | is_framed as u8),
        }
    }

    /// The return address is in `register` or on the stack, and there may be a frame. Only in an
    /// epilogue can it be in `w0`, which elsewhere holds anything and is costly to look up.
    pub(crate) const fn unsettled(register: Holder, may_be_epilogue: bool) -> Self {
        Self::of(UNSETTLED | register.bit() | !may_be_epilogue as u8)
    }

    /// In a [`HELPER`](Self::HELPER), given the answer for the address that it will return to.
    pub fn in_helper_of(caller: Self) -> Self {
        match caller.bits() & (UNSETTLED | CTR | LR) {
            0 => Self::of(LR | caller.bits()),
            _ => Self::UNKNOWN,
        }
    }

    /// Whether it is settled, no helper, and needs no register but LR. Nearly all are.
    #[inline(always)]
    pub fn is_usual(self) -> bool {
        self.0.get() & (UNSETTLED | CTR | R0 | R12) == 0
    }

    pub fn is_unsettled(self) -> bool {
        self.0.get() & UNSETTLED != 0
    }

    /// The answers that an unsettled one's candidates are enough for.
    pub fn choices(self) -> impl Iterator<Item = Self> {
        let (register, first) = (self.bits() & (LR | R0 | R12), self.bits() & SKIP);
        let on_stack = (first..2).map(Self::of);
        let in_register = [1, 2].map(|skip| Self::of(register | skip));
        on_stack.chain(in_register.into_iter().filter(move |_| register != 0))
    }

    /// Whether CTR, LR, r0 and r12 hold a return address. CTR does only at the end of `_mcount`, and
    /// r12 only while a position-independent leaf finds its own address.
    #[inline(always)]
    pub fn holders(self) -> [bool; 4] {
        [CTR, LR, R0, R12].map(|bit| self.0.get() & bit != 0)
    }

    /// At most 2.
    #[inline(always)]
    pub fn skip(self) -> usize {
        (self.0.get() & SKIP).into()
    }

    /// Its byte in a recording, which docs/recording-format.md describes.
    pub fn code(self) -> u8 {
        self.bits()
    }
}

/// Such as `lr r0 2`, or `lr 1?` if it is unsettled.
impl fmt::Debug for TopFrame {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if *self == Self::HELPER {
            return out.write_str("helper");
        }
        let names = ["ctr ", "lr ", "r0 ", "r12 "]
            .into_iter()
            .zip(self.holders());
        (names.filter(|name| name.1)).try_for_each(|name| out.write_str(name.0))?;
        let doubt = if self.is_unsettled() { "?" } else { "" };
        write!(out, "{}{doubt}", self.skip())
    }
}

/// What holds the running function's return address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    Ctr,
    Lr,
    R0,
    R12,
    /// Its slot in the caller's frame.
    Stack,
    /// Nothing that a sample holds.
    Elsewhere,
}

impl Holder {
    /// The general register of this number.
    pub fn register(number: u32) -> Self {
        match number {
            0 => Self::R0,
            12 => Self::R12,
            _ => Self::Elsewhere,
        }
    }

    const fn bit(self) -> u8 {
        match self {
            Self::Ctr => CTR,
            Self::Lr => LR,
            Self::R0 => R0,
            Self::R12 => R12,
            Self::Stack | Self::Elsewhere => 0,
        }
    }
}
