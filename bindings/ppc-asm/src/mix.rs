//! Hashes words, at three instructions each.

use core::arch::asm;

/// Takes two words into a hash of 64 bits, by one full multiplication.
#[inline(always)]
pub fn mix(hash: [u32; 2], one: u32, other: u32) -> [u32; 2] {
    let (one, other) = (hash[0] ^ one, hash[1] ^ other);
    let upper = (u64::from(one) * u64::from(other)) >> 32;
    [one.wrapping_mul(other), upper as u32]
}

/// [`mix`]es in four words at a time, from the index `from` on. The last four may overlap those
/// before them, so the hash must have the count in it. Fewer than five are left alone: `None`.
#[inline(always)]
pub fn mix_all([mut low, mut high]: [u32; 2], words: &[u32], from: u8) -> Option<[u32; 2]> {
    let (all, skipped) = (words.as_ptr_range(), 4 * usize::from(from));
    let fours = (size_of_val(words).cast_signed() - skipped.cast_signed() - 4) >> 4;
    if fours <= 0 {
        return None;
    }
    macro_rules! pair {
        ($load:literal, $one:literal, $other:literal) => {
            concat!(
                concat!($load, " {one}, ", $one, "\n"),
                concat!("lwz {other}, ", $other, "\n"),
                "xor {one}, {one}, {low}\n",
                "xor {other}, {other}, {high}\n",
                "mullw {low}, {one}, {other}\n",
                "mulhwu {high}, {one}, {other}",
            )
        };
    }
    // SAFETY: it only reads, and the whole fours and the last four all lie inside the slice.
    unsafe {
        asm!(
            "mtctr {one}",
            "2:",
            pair!("lwzu", "16({at})", "4({at})"),
            pair!("lwz", "8({at})", "12({at})"),
            "bdnz 2b",
            pair!("lwz", "-16({end})", "-12({end})"),
            pair!("lwz", "-8({end})", "-4({end})"),
            at = inout(reg_nonzero) all.start.wrapping_byte_add(skipped).wrapping_sub(4) => _,
            end = in(reg_nonzero) all.end,
            one = inout(reg) fours => _,
            other = out(reg) _,
            low = inout(reg) low,
            high = inout(reg) high,
            out("ctr") _,
            options(nostack, pure, readonly),
        );
    }
    Some([low, high])
}
