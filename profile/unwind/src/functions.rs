//! Finds where functions start and end in code that has no symbols.

use crate::code::Code;
use crate::instruction::{Effect, decode, effect};
use crate::rule::analyse;
use crate::top_frame::{Holder, TopFrame};

/// How many instructions ahead a branch back into a function is looked for.
const LOOK_AHEAD: u32 = 64;

/// The function that `word`, standing at `at`, calls directly.
#[inline(always)]
pub fn call_target(at: u32, word: u32) -> Option<u32> {
    const BL: u32 = 0x4800_0001;
    if word & 0xfc00_0003 != BL {
        return None;
    }
    match decode(at, word) {
        // Position-independent code calls its next instruction to find itself.
        Effect::Call(to) => to.filter(|&to| to != at.wrapping_add(4)),
        _ => None,
    }
}

/// Whether a function could start at `at`: nothing falls into it, and it has no frame yet.
pub fn is_function_start(at: u32, mut code: impl FnMut(u32) -> Option<u32>) -> bool {
    let code = &mut Code::new(&mut code);
    let before = effect(at.wrapping_sub(4), code).unwrap_or(Effect::Stop);
    (before.ends_block() || matches!(before, Effect::Call(_) | Effect::Padding))
        && is_entry(at, code)
}

fn is_entry(at: u32, code: &mut Code) -> bool {
    const MCOUNT: TopFrame = TopFrame::new(false, Holder::LrAndStack);
    matches!(
        analyse(at, code),
        TopFrame::ENTRY | TopFrame::SAVING | MCOUNT
    )
}

/// Where the function at `start` ends, with its padding: at the next one's start, or at `limit`.
///
/// That is the first place that nothing falls into, that none of the function's branches jumps
/// over, and whose code expects a fresh return address and no frame.
pub fn function_end(start: u32, limit: u32, mut code: impl FnMut(u32) -> Option<u32>) -> u32 {
    end_of(start, limit, &mut Code::new(&mut code))
}

fn end_of(start: u32, limit: u32, code: &mut Code) -> u32 {
    let mut reach = start;
    let (mut closed, mut has_frame) = (false, false);
    for at in (start..limit).step_by(4) {
        let Some(word) = code.word(at) else { return at };
        let effect = decode(at, word);
        if closed && matches!(effect, Effect::Padding | Effect::Stop) {
            continue;
        }
        if closed && at > reach && is_entry(at, code) && !branches_back(start, at, limit, code) {
            return at;
        }
        if let Effect::Branch(to) = effect
            && to < limit
        {
            reach = reach.max(to);
        }
        // A call may never return. One without a frame is that of `_mcount`, which does.
        has_frame |= effect == Effect::Push;
        closed = effect.ends_block() || has_frame && matches!(effect, Effect::Call(_));
    }
    limit
}

/// Whether the code from `at` on soon goes back into the middle of the function at `start`, or
/// is the body of a loop that the function enters by a jump to its test.
fn branches_back(start: u32, at: u32, limit: u32, code: &mut Code) -> bool {
    let jumped_to = match effect(at.wrapping_sub(4), code) {
        Some(Effect::Jump(to)) if to > at && to < limit => Some(to),
        _ => None,
    };
    let mut reach = jumped_to.unwrap_or(at);
    for next in (at..limit).step_by(4).take(LOOK_AHEAD as usize) {
        match effect(next, code).unwrap_or(Effect::Stop) {
            Effect::Jump(to) | Effect::Branch(to) if start < to && to < at => return true,
            Effect::Branch(to) if to == at && jumped_to.is_some_and(|test| test <= next) => {
                return true;
            }
            Effect::Branch(to) => reach = reach.max(to),
            Effect::Push => break,
            end if end.ends_block() && next >= reach => break,
            _ => {}
        }
    }
    false
}
