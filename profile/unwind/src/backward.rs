//! Reads back from the PC, for code that reaches no call and no return: an endless loop, a trap,
//! or the dispatch of a switch.

use crate::code::Code;
use crate::forward::{Search, State, could_be_switch};
use crate::instruction::{
    Effect, FIRST_SAVED_REGISTER, Plainness, decode, effect, needs_frame, plainness,
};
use crate::top_frame::Holder;

const MOST_STEPS: u32 = 256;
const PLAIN_DISTANCE: u32 = 64;
/// How often, and how many instructions away, a branch into a block is looked for.
const MOST_HOPS: u32 = 3;
const HOP_DISTANCE: u32 = 256;
/// How far the prologue is looked for, in instructions.
const PROLOGUE_DISTANCE: u32 = 2048;
/// How far before the push of a frame its `mflr` may stand.
const PROLOGUE_LENGTH: u32 = 8;
/// The upper half of `li r12,n`, with which the stubs of newlib and clib4 choose a slot.
const LI_R12: u32 = 0x3980;

/// The state at `pc`, from the instructions that must have run before it. The latest change to
/// the frame and to the return address counts.
pub fn read_back(pc: u32, search: &mut Search, code: &mut Code) -> State {
    let (mut framed, mut holder) = (None, None);
    // A branch to any of the plain instructions that follow tells as much as one to `pc`.
    let mut onwards = (0..PLAIN_DISTANCE).map(|on| pc.wrapping_add(4 * on));
    let mut block_end = onwards
        .find(|&at| code.word(at).map(plainness) != Some(Plainness::Yes))
        .unwrap_or(pc);
    let (mut at, mut hops) = (pc, 0);
    let mut is_link_lost = false;
    let mut earlier = None;
    for _ in 0..MOST_STEPS {
        let before = at.wrapping_sub(4);
        search.saw_frame_use |= code.word(before).is_some_and(needs_frame);
        match effect(before, code).unwrap_or(Effect::Stop) {
            Effect::Call(_) => earlier = Some((true, Holder::Stack)),
            Effect::MaybeReturn => earlier = Some((false, Holder::Lr)),
            Effect::Branch(to) => earlier = search.run(to, code),
            Effect::Push | Effect::Resize => framed = framed.or(Some(true)),
            Effect::Pop => earlier = Some((false, Holder::Lr)),
            Effect::ToLink(_) => holder = holder.or(Some(Holder::Lr)),
            Effect::FromLink(FIRST_SAVED_REGISTER..) => {}
            Effect::FromLink(12) => holder = holder.or(Some(Holder::Elsewhere)),
            Effect::FromLink(_) => holder = holder.or(Some(Holder::Stack)),
            Effect::Locate(_) => is_link_lost = true,
            end if end.ends_block() => {
                hops += 1;
                match branch_into(at, block_end, code).filter(|_| hops <= MOST_HOPS) {
                    Some((from, Effect::Branch(_))) => {
                        earlier = search.run(from.wrapping_add(4), code);
                        (at, block_end) = (from.wrapping_add(4), from);
                    }
                    Some((from, _)) => (at, block_end) = (from.wrapping_add(4), from),
                    None => break,
                }
            }
            _ => {}
        }
        if earlier.is_some() {
            break;
        }
        at = at.wrapping_sub(4);
    }
    let earlier = earlier.unwrap_or_else(|| match framed {
        None => unreached(at, search, code),
        Some(_) => (false, Holder::Lr),
    });
    let holder = holder.unwrap_or(match earlier.1 {
        // A function that never returns need not keep its return address.
        Holder::Lr if is_link_lost => Holder::Elsewhere,
        holder => holder,
    });
    (framed.unwrap_or(earlier.0), holder)
}

/// A branch from outside into `start..=end`: the nearest before it, or else after it.
fn branch_into(start: u32, end: u32, code: &mut Code) -> Option<(u32, Effect)> {
    let before = (1..=HOP_DISTANCE).map(|n| start.wrapping_sub(4 * n));
    let after = (1..=HOP_DISTANCE).map(|n| end.wrapping_add(4 * n));
    before.chain(after).find_map(|at| {
        let effect = decode(at, code.word(at)?);
        matches!(effect, Effect::Jump(to) | Effect::Branch(to) if (start..=end).contains(&to))
            .then_some((at, effect))
    })
}

/// Nothing leads to `start`, so it is the start of a function, or a case of the switch of the
/// function whose prologue is the nearest before it. Where it may be either, no caller is given
/// that only one of them has.
fn unreached(start: u32, search: &Search, code: &mut Code) -> State {
    let (mut has_dispatch, mut has_exit, mut uses_link) = (false, false, false);
    let mut earlier = (1..=PROLOGUE_DISTANCE).map(|back| start.wrapping_sub(4 * back));
    let push = earlier.find_map(|at| {
        let Some(word) = code.word(at) else {
            return Some(None);
        };
        match decode(at, word) {
            Effect::Push => return Some(Some(at)),
            Effect::Indirect => has_dispatch = has_dispatch || could_be_switch(at, code),
            // What follows an exit may be a later function, which has no frame.
            Effect::Pop => (has_exit, has_dispatch) = (true, false),
            Effect::Call(_) | Effect::Locate(_) => uses_link = true,
            _ => {}
        }
        None
    });
    let is_stub = code.word(start).is_some_and(|word| word >> 16 == LI_R12);
    let may_be_case = !is_stub && (has_dispatch || (search.saw_dispatch && !has_exit));
    match push.flatten() {
        Some(push) if search.saw_frame_use || may_be_case => {
            let holder = match holder_after_prologue(push, code) {
                Holder::Stack if !search.saw_frame_use && has_exit => Holder::Elsewhere,
                // The function saves LR only on the paths that need it.
                Holder::Lr if uses_link => Holder::Elsewhere,
                holder => holder,
            };
            (true, holder)
        }
        None if search.saw_frame_use => (true, Holder::Stack),
        _ => (false, Holder::Lr),
    }
}

/// What holds the return address at the end of the straight code around the push of a frame.
fn holder_after_prologue(push: u32, code: &mut Code) -> Holder {
    let mut is_straight = |at: &u32| {
        let effect = effect(*at, code).unwrap_or(Effect::Stop);
        !effect.ends_block() && !matches!(effect, Effect::Branch(_) | Effect::Call(_))
    };
    let before = (0..=PROLOGUE_LENGTH).map(|back| push.wrapping_sub(4 * back));
    let mut at = before.take_while(&mut is_straight).last().unwrap_or(push);
    let mut holder = Holder::Lr;
    for _ in 0..MOST_STEPS {
        match effect(at, code).unwrap_or(Effect::Stop) {
            Effect::FromLink(0) => return Holder::Stack,
            Effect::Locate(_) => holder = Holder::Elsewhere,
            Effect::ToLink(_) => holder = Holder::Lr,
            Effect::Branch(_) if at > push => break,
            end if end.ends_block() => break,
            _ => {}
        }
        at = at.wrapping_add(4);
    }
    holder
}
