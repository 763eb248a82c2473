//! The CPU's 64-bit clock.

use core::arch::asm;

/// How this CPU's time base is read. Each kind of CPU may trap on the other's instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeBase {
    classic: bool,
}

/// Reads the upper half, the lower, and the upper again, until no carry came between them.
macro_rules! read {
    ($opcode:literal) => {{
        let (upper, lower): (u32, u32);
        // The assembler would choose between `mftb` and `mfspr` by itself, so both are spelled
        // out: into r3, r4 and r5, from registers 269 (upper) and 268 (lower).
        asm!(
            "2:",
            ".long (31 << 26) | (3 << 21) | (13 << 16) | (8 << 11) | ({opcode} << 1)",
            ".long (31 << 26) | (4 << 21) | (12 << 16) | (8 << 11) | ({opcode} << 1)",
            ".long (31 << 26) | (5 << 21) | (13 << 16) | (8 << 11) | ({opcode} << 1)",
            "cmplw 3, 5",
            "bne- 2b",
            opcode = const $opcode,
            out("r3") upper, out("r4") lower, out("r5") _, out("cr0") _,
            options(nomem, nostack),
        );
        u64::from(upper) << 32 | u64::from(lower)
    }};
}

impl TimeBase {
    /// With `classic`, reads by `mftb` (603, G3, G4); otherwise by `mfspr`.
    ///
    /// # Safety
    /// The CPU must have that instruction.
    pub const unsafe fn new(classic: bool) -> Self {
        Self { classic }
    }

    /// Whether the time base is read by `mftb`.
    pub fn is_classic(self) -> bool {
        self.classic
    }

    #[inline]
    pub fn read(self) -> u64 {
        // SAFETY: `new` was promised that the CPU has the instruction, which only reads a register.
        unsafe { if self.classic { read!(371) } else { read!(339) } }
    }
}
