//! As much of the PowerPC's encoding as the simulator must know itself.

/// One instruction.
#[derive(Clone, Copy, Debug)]
pub struct Instruction(pub u32);

/// An instruction that the simulator looks at before it runs, because machines differ in it or
/// because the emulator lacks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Special {
    Mftb,
    /// `mfspr` 268 or 269.
    TimeBaseSpr,
    Isel,
    Lwsync,
    StringMove,
    Float,
    Vector,
    /// An instruction that reads or changes the machine's state, which only the OS may do.
    Privileged,
}

/// How control may leave a block of instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    /// A direct branch, or none.
    #[default]
    Direct,
    /// A branch that sets the link register.
    Call,
    /// A branch to the link register.
    Return,
    /// A branch to the count register.
    Indirect,
}

impl Instruction {
    fn primary(self) -> u32 {
        self.0 >> 26
    }

    fn extended(self) -> u32 {
        self.0 >> 1 & 0x3ff
    }

    /// The five-bit fields, from the left: the target or source, two operands, and a third.
    pub fn operands(self) -> [usize; 4] {
        [21, 16, 11, 6].map(|shift| (self.0 >> shift & 31) as usize)
    }

    /// The special register that `mfspr`, `mtspr` or `mftb` names.
    pub fn spr(self) -> usize {
        let [_, low, high, _] = self.operands();
        high << 5 | low
    }

    /// For `stwu` on r1, what it adds to r1. For `stwux` that is in a register, and is given as 0.
    pub fn frame_step(self) -> Option<i32> {
        match (self.primary(), self.extended()) {
            _ if self.operands()[1] != 1 => None,
            (37, _) => Some((self.0 as i16).into()),
            (31, 183) => Some(0),
            _ => None,
        }
    }

    pub fn special(self) -> Option<Special> {
        const XER_LR_CTR_VRSAVE: [usize; 4] = [1, 8, 9, 256];
        Some(match (self.primary(), self.extended()) {
            (4, _) => Special::Vector,
            (48..=55 | 59 | 63, _) => Special::Float,
            (19, 50) => Special::Privileged,
            (31, extended) => match extended {
                371 => Special::Mftb,
                339 if matches!(self.spr(), 268 | 269) => Special::TimeBaseSpr,
                339 | 467 if XER_LR_CTR_VRSAVE.contains(&self.spr()) => return None,
                339 | 467 | 83 | 146 | 210 | 242 | 306 | 470 | 595 | 659 => Special::Privileged,
                598 if self.operands()[0] == 1 => Special::Lwsync,
                533 | 597 | 661 | 725 => Special::StringMove,
                535 | 567 | 599 | 631 | 663 | 695 | 727 | 759 | 983 => Special::Float,
                6 | 7 | 38 | 39 | 71 | 103 | 135 | 167 | 199 | 231 => Special::Vector,
                342 | 359 | 374 | 487 | 822 => Special::Vector,
                _ if extended & 31 == 15 => Special::Isel,
                _ => return None,
            },
            _ => return None,
        })
    }

    pub fn exit(self) -> Exit {
        /// `bcl 20,31`, with which position-independent code reads its own address.
        const READ_ADDRESS: u32 = 0x429f;
        match (self.primary(), self.extended()) {
            _ if self.0 >> 16 == READ_ADDRESS => Exit::Direct,
            _ if self.is_branch() && self.0 & 1 != 0 => Exit::Call,
            (19, 16) => Exit::Return,
            (19, 528) => Exit::Indirect,
            _ => Exit::Direct,
        }
    }

    pub fn is_branch(self) -> bool {
        matches!(
            (self.primary(), self.extended()),
            (16 | 18, _) | (19, 16 | 528)
        )
    }

    /// Whether it is a branch whose direction depends on a condition or the count register.
    pub fn is_conditional_branch(self) -> bool {
        const ALWAYS: usize = 0b10100;
        self.is_branch() && self.primary() != 18 && self.operands()[0] & ALWAYS != ALWAYS
    }

    pub fn is_float_arithmetic(self) -> bool {
        matches!(self.primary(), 59 | 63)
    }

    pub fn is_sync(self) -> bool {
        (self.primary(), self.extended()) == (31, 598)
    }

    pub fn is_eieio(self) -> bool {
        (self.primary(), self.extended()) == (31, 854)
    }

    pub fn is_trap(self) -> bool {
        matches!((self.primary(), self.extended()), (3, _) | (31, 4))
    }

    pub fn is_load_word(self) -> bool {
        self.primary() == 32
    }

    /// The address that a load or a store uses.
    pub fn effective_address(self, register: impl Fn(usize) -> u32) -> u32 {
        let [_, base, index, _] = self.operands();
        let offset = match self.primary() {
            31 => register(index),
            _ => self.0 as i16 as u32,
        };
        offset.wrapping_add(if base == 0 { 0 } else { register(base) })
    }
}
