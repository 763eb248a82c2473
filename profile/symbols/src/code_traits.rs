//! What the sampled code shows of how it was compiled.

use hieronymus_recording::{CodeTraits, Function};

use crate::code::Code;
use crate::system::System;
use crate::unoptimised::is_unoptimised;

/// An interrupt that comes while an instruction is emulated is taken after it, so this many
/// instructions before a sampled one count too.
const SKID: u32 = 2;

/// `functions` and `offsets` are in order.
pub fn find(
    system: &dyn System,
    functions: &[Function],
    mut offsets: &[u32],
    code: &mut Code,
) -> CodeTraits {
    let mut traits = CodeTraits::default();
    for function in functions.iter().take_while(|_| !system.interrupted()) {
        let mut word = |at: u32| (at < function.size).then(|| code.word(function.start + at))?;
        if is_unoptimised(&mut word) {
            traits.unoptimised.push(function.start);
        }
        let inside;
        let end = offsets.partition_point(|&offset| offset < function.start + function.size);
        (inside, offsets) = offsets.split_at(end);
        // The first instruction that has not been read, and the last that needs the unit.
        let (mut unread, mut float) = (0, None);
        for &offset in inside.iter().filter(|&&offset| offset >= function.start) {
            let at = offset - function.start;
            let first = at.saturating_sub(4 * SKID);
            unread = first.max(unread);
            while unread <= at {
                float = word(unread)
                    .filter(|&word| is_classic_float(word))
                    .map_or(float, |_| Some(unread));
                unread += 4;
            }
            if float >= Some(first) {
                traits.classic_float.push(offset);
            }
        }
    }
    traits
}

/// Whether an instruction needs the classic floating-point unit, which the e500v2 lacks.
fn is_classic_float(word: u32) -> bool {
    match word >> 26 {
        48..=55 | 59 | 63 => true,
        // The indexed loads and stores, and `stfiwx`.
        31 => matches!(
            word >> 1 & 0x3ff,
            535 | 567 | 599 | 631 | 663 | 695 | 727 | 759 | 983
        ),
        _ => false,
    }
}
