//! The rule that decides where the callers of an instruction are, while its function is not known.

use core::ops::RangeInclusive;

use crate::code::Code;
use crate::forward;
use crate::helpers::{in_mcount, is_helper};
use crate::instruction::{self, Effect, Plainness, plainness};
use crate::top_frame::TopFrame;

const _: () = assert!(forward::SAVE_DISTANCE == u64::BITS);

/// Decides where the return addresses are when the instruction at `pc` is about to run. Where the
/// code does not show it, the answer [is unsettled](TopFrame::is_unsettled).
///
/// It reads a few dozen instructions as a rule, and never more than 16,384.
pub fn analyse(pc: u32, code: &mut Code) -> TopFrame {
    outside_the_abi(pc, code).unwrap_or_else(|| search(pc, code))
}

fn outside_the_abi(pc: u32, code: &mut Code) -> Option<TopFrame> {
    match code.word(pc) {
        None => Some(TopFrame::FRAMED),
        Some(_) if is_helper(pc, code) => Some(TopFrame::HELPER),
        Some(_) => in_mcount(pc, code),
    }
}

fn search(pc: u32, code: &mut Code) -> TopFrame {
    match forward::search(pc, code) {
        Ok((is_framed, holder)) => TopFrame::new(is_framed, holder),
        Err(candidates) => candidates,
    }
}

/// As [`analyse`], with the addresses around `pc` that have the same answer: the run of instructions
/// that leave the frame and the return address alone. One search settles the whole run.
pub fn analyse_range(pc: u32, code: &mut Code) -> (TopFrame, RangeInclusive<u32>) {
    /// How many instructions a run reaches each way.
    const FARTHEST: u32 = 32 * 1024;
    /// How many bytes before the end of a run the search begins. A store of the return address from
    /// another register than r0 or r12 may be among them.
    const RUN_UP: u32 = 4 * 16;
    if let Some(top) = outside_the_abi(pc, code) {
        return (top, pc..=pc);
    }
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

    let start = first.max(last.saturating_sub(RUN_UP));
    let mut top = search(start, code);
    if top.is_unsettled() && start != first {
        // An earlier branch of the run may lead to a call or a return.
        top = Some(search(first, code))
            .filter(|top| !top.is_unsettled())
            .unwrap_or(top);
    }
    // Any plain instruction may overwrite r0 or r12.
    match top.holders() {
        [_, _, false, false] => (top, first..=last),
        _ => (search(pc, code), pc..=pc),
    }
}
