//! Moves one instruction to another address.

const CONDITIONAL: u32 = 16;
const BRANCH: u32 = 18;
const LINK: u32 = 1;
const ABSOLUTE: u32 = 2;
const BRANCH_DISTANCE: u32 = 0x03ff_fffc;
const CONDITIONAL_DISTANCE: u32 = 0xfffc;
const NOP: u32 = 0x6000_0000;

/// The end of a stub. Its last word is never run, and keeps the displaced instruction as it was.
pub type Tail = [u32; 4];

/// The instruction that a tail stands for.
pub fn displaced(tail: &Tail) -> u32 {
    tail[3]
}

/// The `b` that leads from one address to another, unless they are more than 32 MB apart.
pub fn branch(from: u32, to: u32) -> Option<u32> {
    let word = BRANCH << 26 | to.wrapping_sub(from) & BRANCH_DISTANCE;
    (branch_target(from, word) == Some(to)).then_some(word)
}

/// Where `word` leads from `at`, if it is a relative branch that is no call, with or without a condition.
#[inline]
pub fn branch_target(at: u32, word: u32) -> Option<u32> {
    let distance = match (word >> 26, word & (LINK | ABSOLUTE)) {
        (BRANCH, 0) => (word << 6).cast_signed() >> 6,
        (CONDITIONAL, 0) => (word as i16).into(),
        _ => return None,
    };
    Some(at.wrapping_add_signed(distance))
}

/// Whether `word` is a trap, as a debugger's breakpoint is.
pub fn is_trap(word: u32) -> bool {
    matches!((word >> 26, extended_opcode(word)), (2 | 3, _) | (31, 4))
}

fn extended_opcode(word: u32) -> u32 {
    word >> 1 & 0x3ff
}

/// Whether `word` does the same at any address, once a branch's distance has been adjusted.
pub fn can_move(word: u32) -> bool {
    match (word >> 26, extended_opcode(word)) {
        _ if is_trap(word) => false,
        // A call would leave the stub's address in LR.
        (CONDITIONAL | BRANCH, _) | (19, 16 | 528) => word & LINK == 0,
        // `mcrf`, `isync` and the logic of the condition register.
        (19, extended) => matches!(
            extended,
            0 | 33 | 129 | 150 | 193 | 225 | 257 | 289 | 417 | 449
        ),
        // `stwcx.`: the stub takes the reservation.
        (31, 150) => false,
        // Vectors and SPE, integers, loads and stores, floating point. `sc` is left out.
        (4 | 7 | 8 | 10..=15 | 20 | 21 | 23..=29 | 31..=55 | 59 | 63, _) => true,
        _ => false,
    }
}

/// The instructions at `at` that do what `word` did at `entry`, and go on behind that. `None` if a
/// branch does not reach.
pub fn tail(entry: u32, word: u32, at: u32) -> Option<Tail> {
    let back = branch(at + 4, entry + 4)?;
    Some(match branch_target(entry, word) {
        None => [word, back, NOP, word],
        Some(to) if word >> 26 == BRANCH => [branch(at, to)?, NOP, NOP, word],
        // A conditional branch reaches only 32 KB, so it leads to one that reaches further.
        Some(to) => {
            let over_one = word & !CONDITIONAL_DISTANCE | 8;
            [over_one, back, branch(at + 8, to)?, word]
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENTRY: u32 = 0x7400_1000;
    const STUB: u32 = 0x7410_0000;

    #[test]
    fn a_branch_reaches_32_megabytes_either_way() {
        assert_eq!(branch(ENTRY, ENTRY + 0x1ff_fffc), Some(0x49ff_fffc));
        assert_eq!(branch(ENTRY, ENTRY - 0x200_0000), Some(0x4a00_0000));
        assert_eq!(branch(ENTRY, ENTRY + 0x200_0000), None);
        assert_eq!(branch(ENTRY, ENTRY - 0x200_0004), None);
        assert_eq!(tail(ENTRY, NOP, ENTRY + 0x200_0004), None);
    }

    #[test]
    fn a_moved_branch_leads_where_it_did() {
        // b .+0x40
        let [jump, ..] = tail(ENTRY, 0x4800_0040, STUB).unwrap();
        assert_eq!(branch_target(STUB, jump), Some(ENTRY + 0x40));
        // bne cr1,.-0x20
        let moved = tail(ENTRY, 0x4086_ffe0, STUB).unwrap();
        assert_eq!((moved[0], displaced(&moved)), (0x4086_0008, 0x4086_ffe0));
        assert_eq!(branch_target(STUB + 4, moved[1]), Some(ENTRY + 4));
        assert_eq!(branch_target(STUB + 8, moved[2]), Some(ENTRY - 0x20));
        // The stub is within reach of the function, but not of what that jumps to.
        assert_eq!(tail(ENTRY, 0x4a00_0000, STUB), None);
    }

    #[test]
    fn calls_traps_and_data_stay_where_they_are() {
        // bl, bcl 20,31, bctrl, blrl, trap, twi, sc, rfi, stwcx., and two words of data
        let fixed = [
            0x4800_0041,
            0x429f_0005,
            0x4e80_0421,
            0x4e80_0021,
            0x7fe0_0008,
            0x0c80_0000,
        ];
        let more = [0x4400_0002, 0x4c00_0064, 0x7c60_212d, 0, 0x0100_2000];
        assert!(!fixed.into_iter().chain(more).any(can_move));
        // stwu, mflr, lis, cmpwi, blr, beqlr, bctr, crclr, fadd, lfd, evstdd
        let movable = [
            0x9421_ffe0,
            0x7c08_02a6,
            0x3d20_0100,
            0x2c03_0000,
            0x4e80_0020,
            0x4d82_0020,
        ];
        let more = [
            0x4e80_0420,
            0x4cc6_3182,
            0xfc21_102a,
            0xc823_0000,
            0x13e1_0321,
        ];
        assert!(movable.into_iter().chain(more).all(can_move));
    }
}
