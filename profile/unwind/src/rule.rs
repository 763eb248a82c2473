//! The rule that decides where the callers of an instruction are.

use core::ops::RangeInclusive;

use crate::code::Code;
use crate::instruction::{self, Effect, Plainness, plainness};
use crate::top_frame::{Holder, TopFrame};
use crate::{backward, forward};

const _: () = assert!(forward::SAVE_DISTANCE == u64::BITS);

/// Decides where the return addresses are when the instruction at `pc` is about to run.
///
/// It reads a few dozen instructions as a rule, and never more than 16,384.
pub fn analyse(pc: u32, code: &mut Code) -> TopFrame {
    if code.word(pc).is_none() {
        return TopFrame::FRAMED;
    }
    if instruction::in_save_helper(pc, code) {
        return TopFrame::SAVING;
    }
    let mut search = forward::Search::new();
    let (framed, holder) = match search.run(pc, code) {
        Some(found) => found,
        None if search.saw_prologue => (false, Holder::Lr),
        None => backward::read_back(pc, &mut search, code),
    };
    TopFrame::new(framed, holder)
}

/// As [`analyse`], with the addresses around `pc` that have the same answer: the run of instructions
/// that leave the frame and the return address alone. One search settles the whole run.
pub fn analyse_range(pc: u32, code: &mut Code) -> (TopFrame, RangeInclusive<u32>) {
    /// How many instructions a run reaches each way.
    const FARTHEST: u32 = 32 * 1024;
    /// How many bytes before the end of a run the search begins. It judges a `bctr` by them.
    const RUN_UP: u32 = 4 * 16;
    // A store of r0 or r12 may be that of the return address, and then ends a run. But so far from
    // the last instruction that is not plain, there can have been no `mflr`.
    let (mut plain, mut stores) = (0, 0_u64);
    while plain < FARTHEST.min(pc / 4) {
        match code.word(pc - 4 * (plain + 1)).map(plainness) {
            None | Some(Plainness::No) => break,
            Some(other) => stores = stores << 1 | u64::from(other == Plainness::UnlessSaving),
        }
        plain += 1;
    }
    let first = pc - 4 * (plain - (u64::BITS - stores.leading_zeros()));
    let (mut end, farthest) = (pc, pc.saturating_add(4 * FARTHEST - 3));
    while end < farthest.min(u32::MAX - 3) {
        match code.word(end).map(plainness) {
            Some(Plainness::Yes) => {}
            Some(Plainness::UnlessSaving) if plain + (end - pc) / 4 >= forward::SAVE_DISTANCE => {}
            _ => break,
        }
        end += 4;
    }
    // The instruction that ends the run has not run yet, so it belongs to it, if it is one.
    let last = match code.word(end).map(|word| instruction::decode(end, word)) {
        None | Some(Effect::Stop) => pc.max(end.saturating_sub(4)),
        Some(_) => end,
    };

    let top = analyse(first.max(last.saturating_sub(RUN_UP)), code);
    // Any plain instruction may overwrite r0 or r12.
    match top.holders() {
        [_, false, false] => (top, first..=last),
        _ => (analyse(pc, code), pc..=pc),
    }
}
