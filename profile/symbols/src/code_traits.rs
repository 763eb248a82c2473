//! What the sampled code shows of how it was compiled.

use hieronymus_recording::{CodeTraits, Function};

use crate::code::Code;
use crate::system::System;

/// `mr r31,r1`, with which gcc and clang set up a frame pointer.
const SET_FRAME_POINTER: u32 = 0x7c3f_0b78;
/// So many instructions are searched for that, and so many after it are judged.
const PROLOGUE: u32 = 16;
const BODY: u32 = 128;
/// In unoptimised code, at least one instruction in this many loads or stores a local variable.
const LOCALS_ONE_IN: u32 = 6;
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

/// Without optimisation every variable lives in the frame, and is loaded again for each use. A
/// frame pointer alone proves nothing: `alloca` and `-fno-omit-frame-pointer` make one too.
fn is_unoptimised(word: &mut dyn FnMut(u32) -> Option<u32>) -> bool {
    let Some(set) = (0..PROLOGUE).find(|at| word(4 * at) == Some(SET_FRAME_POINTER)) else {
        return false;
    };
    let (mut length, mut locals, mut has_reload) = (0, 0, false);
    // The last variables that were used since a call, which an optimiser would keep in registers.
    let mut recent = [None; 4];
    for word in (set + 1..=set + BODY).map_while(|at| word(4 * at)) {
        length += 1;
        let (opcode, register, base) = (word >> 26, word >> 21 & 31, word >> 16 & 31);
        let is_load = matches!(opcode, 32 | 34 | 40 | 42 | 48 | 50);
        let is_store = matches!(opcode, 36 | 38 | 44 | 52 | 54);
        if (is_load || is_store) && base == 31 {
            // Only an optimiser keeps variables in the registers that calls preserve.
            if (14..26).contains(&register) {
                return false;
            }
            locals += 1;
            has_reload |= is_load && recent.contains(&Some(word as u16));
            recent[locals as usize % recent.len()] = Some(word as u16);
        } else if matches!(opcode, 18 | 19) && word & 1 != 0 {
            recent = [None; 4];
        }
    }
    has_reload && locals * LOCALS_ONE_IN >= length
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
