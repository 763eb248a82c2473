//! Follows a stack's back chain, at seven instructions a frame.

use core::arch::asm;

/// Where a [`walk`] stopped.
pub struct Walk {
    /// Just past the last word that was written.
    pub end: *mut u32,
    /// The last frame that was read.
    pub last: u32,
    /// Its back chain word, which was not followed: 0 at the end of a chain.
    pub next: u32,
}

/// Copies the saved link register of each frame from `frame` outwards to `out`, at most
/// `2 * pairs` of them. It follows a back chain word only if that is aligned, points further up
/// the stack, and is at most `highest`.
///
/// # Safety
/// `frame` and `highest` must be aligned, `frame` at most `highest`, all of `frame..highest + 8` must be readable,
/// `pairs` must not be 0, and `out` must have room for `2 * pairs` words.
#[inline]
pub unsafe fn walk(frame: u32, highest: u32, out: *mut u32, pairs: u32) -> Walk {
    let (written, last, next): (*mut u32, u32, u32);
    // SAFETY: each frame is checked against the range that the caller vouches for before it is
    // read. Its distance from `highest` must be less than that of the frame before. One above
    // `highest` wraps to a huge distance, and rotating right by two makes a misaligned one huge, so
    // that one comparison checks all three.
    unsafe {
        asm!(
            "mtctr {word}",
            "2:",
            "lwz {word}, 4({a})",
            "lwz {b}, 0({a})",
            "stwu {word}, 4({out})",
            "subf {word}, {b}, {highest}",
            "rotlwi {word}, {word}, 30",
            "cmplw {word}, {distance}",
            "bge- 4f",
            "lwz {distance}, 4({b})",
            "lwz {a}, 0({b})",
            "stwu {distance}, 4({out})",
            "subf {distance}, {a}, {highest}",
            "rotlwi {distance}, {distance}, 30",
            "cmplw {distance}, {word}",
            "bdnzt 0, 2b",
            "3:",
            "mr {word}, {a}",
            "mr {a}, {b}",
            "mr {b}, {word}",
            "4:",
            a = inout(reg_nonzero) frame => last,
            b = out(reg_nonzero) next,
            out = inout(reg_nonzero) out.wrapping_sub(1) => written,
            word = inout(reg) pairs => _,
            distance = inout(reg) (highest - frame) >> 2 => _,
            highest = in(reg) highest,
            out("cr0") _, out("ctr") _,
            options(nostack),
        );
    }
    Walk {
        end: written.wrapping_add(1),
        last,
        next,
    }
}
