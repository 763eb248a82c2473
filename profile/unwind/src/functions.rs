//! Finds where functions start and end in code that has no symbols.

use core::ops::Range;

use crate::code::Code;
use crate::helpers::{is_shared_epilogue, restores_register};
use crate::instruction::{Effect, Plainness, changes_saved_register, decode, effect, plainness};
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

/// Whether `word` is a call of any kind.
pub fn is_call(word: u32) -> bool {
    matches!(decode(0, word), Effect::Call(_))
}

/// The function that the instruction at `at` calls directly. A call that only finds an address has
/// none.
pub fn callee(at: u32, code: &mut Code) -> Option<u32> {
    match effect(at, code)? {
        Effect::Call(to) => to.filter(|&to| to.wrapping_sub(at) > 8),
        _ => None,
    }
}

/// The addresses of that function, as far as it is read.
pub fn callee_range(at: u32, code: &mut Code) -> Option<Range<u32>> {
    const MOST_BYTES: u32 = 16 << 10;
    let start = callee(at, code)?;
    Some(start..end_of(start, start.saturating_add(MOST_BYTES), code))
}

/// Gives the instructions that run from a function's `entry` before it touches its frame or LR, as
/// far as they are straight code or jumps. For a stub that is all of them. It gives none where the
/// code shows the callers anyway.
pub fn visit_stub(entry: u32, code: &mut Code, mut visit: impl FnMut(u32)) {
    const LONGEST: u32 = 16;
    if !analyse(entry, code).is_unsettled() {
        return;
    }
    let mut at = entry;
    for _ in 0..LONGEST {
        let Some(word) = code.word(at) else { return };
        visit(at);
        at = match decode(at, word) {
            Effect::Jump(to) => to,
            _ if plainness(word) == Plainness::Yes => at.wrapping_add(4),
            _ => return,
        };
    }
}

/// Whether a function could start at `at`: nothing falls into it, and it has no frame yet.
pub fn is_function_start(at: u32, mut code: impl FnMut(u32) -> Option<u32>) -> bool {
    let code = &mut Code::new(&mut code);
    let before = effect(at.wrapping_sub(4), code).unwrap_or(Effect::Stop);
    (before.ends_block() || matches!(before, Effect::Call(_) | Effect::Padding))
        && is_entry(at, true, code)
}

/// Whether `at` is where a function starts, and not a string or other constant that has been put among code. The way
/// from there must lead through instructions alone to a new frame, a return or a tail call.
pub fn is_certainly_function(at: u32, mut code: impl FnMut(u32) -> Option<u32>) -> bool {
    const LONGEST: u32 = 1024;
    const SHORTEST_STRING: usize = 3;
    let bytes = (0..LOOK_AHEAD).map_while(|on| code(at.wrapping_add(4 * on)));
    let mut bytes = bytes.flat_map(u32::to_be_bytes).enumerate();
    let end = bytes.find(|(_, byte)| !(b' '..=b'~').contains(byte));
    let is_string = end.is_none_or(|(length, byte)| byte == 0 && length >= SHORTEST_STRING);
    if is_string || !at.is_multiple_of(4) || !is_function_start(at, &mut code) {
        return false;
    }
    let mut next = at;
    for _ in 0..LONGEST {
        next = match code(next).map(|word| decode(next, word)) {
            Some(Effect::Push | Effect::Return | Effect::Indirect) => return true,
            Some(Effect::MaybeReturn) if next != at => return true,
            None | Some(Effect::Stop) => return false,
            Some(Effect::Jump(to)) => to,
            Some(_) => next.wrapping_add(4),
        };
    }
    false
}

/// `if_unsettled` is the answer for code that does not show whether it has a frame.
fn is_entry(at: u32, if_unsettled: bool, code: &mut Code) -> bool {
    const MCOUNT: TopFrame = TopFrame::in_mcount(false, Holder::Lr);
    match analyse(at, code) {
        TopFrame::ENTRY | TopFrame::HELPER | MCOUNT => true,
        top => top.is_unsettled() && if_unsettled && !needs_frame(at, code),
    }
}

/// Whether the straight code from `at` gives a frame up or works in one, before it has pushed any.
fn needs_frame(at: u32, code: &mut Code) -> bool {
    let words = (0..LOOK_AHEAD).map_while(|on| code.word(at.wrapping_add(4 * on)));
    let mut words = words.map(|word| (word, decode(0, word)));
    let telling = words.find(|&(word, effect)| {
        changes_saved_register(word)
            || effect.ends_block()
            || matches!(effect, Effect::Push | Effect::Pop)
    });
    telling.is_some_and(|(word, effect)| effect == Effect::Pop || changes_saved_register(word))
}

/// Where a function seems to end.
#[derive(Clone, Copy, Debug)]
pub struct End {
    pub at: u32,
    /// It jumps through a table without a frame, so what follows may be a case of its `switch`. Such a
    /// case looks like any function.
    pub may_be_early: bool,
}

/// Where the function at `start` ends, with its padding: at the next one's start, or at `limit`.
///
/// That is the first place that nothing falls into, that none of the function's branches jumps
/// over, and whose code expects a fresh return address and no frame.
pub fn function_end(start: u32, limit: u32, mut code: impl FnMut(u32) -> Option<u32>) -> End {
    let code = &mut Code::new(&mut code);
    let at = end_of(start, limit, code);
    End {
        at,
        may_be_early: has_frameless_table_jump(start..at, code),
    }
}

fn has_frameless_table_jump(function: Range<u32>, code: &mut Code) -> bool {
    const LWZX: u32 = 31 << 26 | 23 << 1;
    /// `slwi rA,rS,2` without its registers, which scales the index.
    const SLWI_2: u32 = 21 << 26 | 2 << 11 | 29 << 1;
    let mut has_table = false;
    for word in function.step_by(4).map_while(|at| code.word(at)) {
        has_table |= word & 0xfc00_07fe == LWZX || word & 0xfc00_fffe == SLWI_2;
        match decode(0, word) {
            Effect::Indirect if has_table => return true,
            Effect::Push => break,
            _ => {}
        }
    }
    false
}

fn end_of(start: u32, limit: u32, code: &mut Code) -> u32 {
    let mut reach = start;
    let (mut closed, mut has_frame) = (false, false);
    // Code that shows nothing belongs to the function if a call may return to it, or if the function
    // has jumped indirectly with its frame in place.
    let (mut follows_call, mut is_popped, mut has_dispatch) = (false, false, false);
    // Whether every way to this instruction has made a frame, and none can have given it up.
    let (mut is_framed, mut has_forked) = (false, false);
    for at in (start..limit).step_by(4) {
        let Some(word) = code.word(at) else { return at };
        let effect = decode(at, word);
        if closed && matches!(effect, Effect::Padding | Effect::Stop) {
            continue;
        }
        if closed
            && at > reach
            && (is_entry(at, !follows_call && !has_dispatch, code)
                || !follows_call && restores_register(word))
            && !branches_back(start, at, limit, code)
        {
            return at;
        }
        follows_call = matches!(effect, Effect::Call(_));
        has_dispatch |= effect == Effect::Indirect && has_frame && !is_popped;
        is_popped = effect == Effect::Pop || is_popped && !effect.ends_block();
        is_framed = effect == Effect::Push && !has_forked || is_framed && effect != Effect::Pop;
        has_forked |= matches!(effect, Effect::Branch(_)) || effect.ends_block();
        let inside = match effect {
            Effect::Branch(to) => Some(to),
            // With its frame in place this is no tail call, but it may lead to a shared epilogue.
            Effect::Jump(to) if is_framed && to < limit => {
                (!is_shared_epilogue(to, code) && !is_entry(to, false, code)).then_some(to)
            }
            _ => None,
        };
        reach = reach.max(inside.filter(|&to| to < limit).unwrap_or(0));
        // A call may never return. One without a frame is that of `_mcount`, which does.
        has_frame |= effect == Effect::Push;
        closed = effect.ends_block() || has_frame && follows_call;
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
