//! The code that prologues call outside the rules of the ABI.

use crate::code::Code;
use crate::instruction::{BLR, Effect, FIRST_SAVED_REGISTER, decode, fields};
use crate::top_frame::{Holder, TopFrame};

/// No helper has more instructions, and neither has `_mcount`.
const LONGEST: u32 = 48;
const BLRL: u32 = BLR | 1;
const BCTR: u32 = 0x4e80_0420;

/// Whether `at` is in code that may run before its caller has saved its own return address:
/// `_savegpr_N` or one of its kin, or the `blrl` by which old position-independent code finds its
/// offset table.
pub fn is_helper(at: u32, code: &mut Code) -> bool {
    let mut onwards = (0..LONGEST).map(|on| at.wrapping_add(4 * on));
    let Some(end) = onwards.find(|&at| !code.word(at).is_some_and(saves_register)) else {
        return false;
    };
    match code.word(end) {
        Some(BLR) => code.word(end.wrapping_sub(4)).is_some_and(saves_register),
        // A call through LR has loaded it first.
        Some(BLRL) => end == at && !is_link_loaded(at, code),
        _ => false,
    }
}

/// Whether `word` stores a callee-saved register below r11: by `stw`, `stfd` or SPE's `evstdd`.
fn saves_register(word: u32) -> bool {
    const EVSTDD: u32 = 0x321;
    match fields(word) {
        (36 | 54, FIRST_SAVED_REGISTER.., 11) => true,
        (4, FIRST_SAVED_REGISTER.., 11) => word & 0x7ff == EVSTDD,
        _ => false,
    }
}

/// Whether `word` loads a callee-saved register from below r11, as `_restgpr_N_x` and its kin begin by
/// doing. Epilogues jump to those, so no call shows where they are.
pub fn restores_register(word: u32) -> bool {
    matches!(fields(word), (32 | 50, FIRST_SAVED_REGISTER.., 11)) && (word as i16) < 0
}

/// Whether `at` is an entry of such an epilogue. That for r31 alone loads the return address first.
pub fn is_shared_epilogue(at: u32, code: &mut Code) -> bool {
    /// `lwz r0,4(r11)`
    const LOAD_RETURN: u32 = 0x800b_0004;
    let skipped = 4 * u32::from(code.word(at) == Some(LOAD_RETURN));
    (code.word(at.wrapping_add(skipped))).is_some_and(restores_register)
}

fn is_link_loaded(at: u32, code: &mut Code) -> bool {
    (1..=LONGEST)
        .map_while(|back| code.word(at.wrapping_sub(4 * back)))
        .any(|word| matches!(decode(0, word), Effect::ToLink(_)))
}

/// The answer for `pc`, if it is in `_mcount`. That is straight code which keeps its return address
/// in its own frame, puts its caller's back in LR, and returns by `bctr`.
pub fn in_mcount(pc: u32, code: &mut Code) -> Option<TopFrame> {
    // Every search begins here, so this is no more than a look at each opcode.
    let ends_straight_code = |word: u32| match word >> 26 {
        18 => word & 1 == 0,
        opcode => opcode == 16 || opcode == 19,
    };
    let mut onwards = (0..LONGEST).map_while(|on| pc.checked_add(4 * on));
    let end = onwards.find(|&at| code.word(at).is_none_or(ends_straight_code))?;
    code.word(end).filter(|&word| word == BCTR)?;
    let mut effect_at = |at: u32| code.word(at).map_or(Effect::Stop, |word| decode(at, word));
    let is_straight = |effect: Effect| !effect.ends_block() && !matches!(effect, Effect::Branch(_));
    let mut earlier = (1..=LONGEST).map_while(|back| end.checked_sub(4 * back));
    let push = earlier.find(|&at| effect_at(at) == Effect::Push || !is_straight(effect_at(at)))?;
    let is_call = |at| matches!(effect_at(at), Effect::Call(_));
    if (pc..push).step_by(4).any(is_call) {
        return None;
    }
    read_mcount(push, end, pc, code)
}

/// Reads from the push of a frame to the `bctr` at `end`. `None` unless LR goes into that frame.
fn read_mcount(push: u32, end: u32, pc: u32, code: &mut Code) -> Option<TopFrame> {
    /// The upper half of `stwu r1,n(r1)`, the opcode of `stw`, and `mtctr r0`.
    const STWU_R1: u32 = 0x9421;
    const STW: u32 = 36;
    const MTCTR: u32 = 0x7c09_03a6;
    let offset = |word: u32| i32::from(word as i16);
    let own_frame = 8..-offset(code.word(push).filter(|word| word >> 16 == STWU_R1)?);
    let (mut is_framed, mut holder) = (false, Holder::Lr);
    let (mut copy, mut is_kept) = (None, false);
    for at in (push..end).step_by(4) {
        let word = code.word(at)?;
        let effect = decode(at, word);
        match (effect, fields(word)) {
            (Effect::FromLink(register), _) => copy = Some(register),
            (_, (STW, register, base)) if copy.take_if(|it| *it == register).is_some() => {
                is_kept = base == 1 && own_frame.contains(&offset(word));
            }
            _ => {}
        }
        match effect {
            _ if at >= pc => {}
            _ if word & !(31 << 21) == MTCTR => holder = Holder::Ctr,
            Effect::Call(_) => holder = Holder::Elsewhere,
            Effect::ToLink(_) if holder == Holder::Lr => holder = Holder::Elsewhere,
            Effect::Push | Effect::Pop => is_framed = effect == Effect::Push,
            _ => {}
        }
    }
    is_kept.then(|| TopFrame::in_mcount(is_framed, holder))
}
