//! The callers of a sample whose code cannot be read: generated code, code that has gone, or with the
//! stack source any code.
//!
//! The running function may have a frame in which it has not saved its return address. The first word
//! of the chain, `w1`, is then whatever an earlier call has left there. So that word counts only if the
//! calls of the functions around it vouch for it.

use core::ops::Range;

use hieronymus_recording::{Encoder, ModuleId, ReturnAddress};
use hieronymus_unwind::TopFrame;

use super::Resolver;
use super::callees::{Answer, DOUBTFUL};
use crate::record::Record;
use crate::system::System;
use crate::word::Word;

const CALLEES: usize = 1024;

impl<S: System> Resolver<S> {
    /// For a PC in no module. It may overwrite `w1`.
    #[cold]
    #[inline(never)]
    pub(super) fn top_without_code(&mut self, record: Record, out: &mut Encoder) -> TopFrame {
        let (lr, [w1, w2]) = (record.registers().lr, chain_words(record));
        let version = self.map.version;
        let (top, is_doubtful) = match self.callees.last {
            // Comparing the arrays would call `memcmp`.
            Some(([a, b, c, d], answer)) if (a, b, c, d) == (lr.0, w1.0, w2.0, version) => answer,
            _ => {
                let answer = self.judge_chain(record, out);
                self.callees.last = Some(([lr.0, w1.0, w2.0, version], answer));
                answer
            }
        };
        if let Some(word) = record.chain.get(1).filter(|_| is_doubtful) {
            word.set(DOUBTFUL.0);
        }
        top
    }

    /// A stale LR points into the running function itself, so one that points into a module is the caller.
    #[inline(never)]
    fn judge_chain(&mut self, record: Record, out: &mut Encoder) -> Answer {
        let (lr, [w1, w2]) = (record.registers().lr, chain_words(record));
        let (top, is_true) = if w1 == lr {
            (TopFrame::FRAMED, true)
        } else if !self.is_in_module(lr, out) {
            let is_true = self.leads_to(w2, w1, out) || !self.is_in_module(w1, out);
            (TopFrame::FRAMED, is_true)
        } else {
            match (self.leads_to(w2, lr, out), self.leads_to(w1, lr, out)) {
                (true, false) => return (TopFrame::FRAMED_LEAF, false),
                // In a recursion both calls lead there.
                (true, true) => (TopFrame::ENTRY, false),
                (false, is_caller) => (TopFrame::ENTRY, is_caller || self.leads_to(w2, w1, out)),
            }
        };
        // The words of the system's start of a task are left out anyway.
        let is_launch = |it: ReturnAddress| it.0 == 0 || self.call_before(it, out).is_launcher;
        (top, !is_true && ![w1, w2].into_iter().all(is_launch))
    }

    /// For a sample without registers. Its time goes to the innermost function that surely is a caller.
    #[inline(never)]
    pub(super) fn top_without_pc(&mut self, record: Record, out: &mut Encoder) -> TopFrame {
        let [w1, w2] = chain_words(record);
        match self.leads_to(w2, w1, out) {
            true => TopFrame::FRAMED,
            false => TopFrame::OUTER,
        }
    }

    fn is_in_module(&mut self, address: ReturnAddress, out: &mut Encoder) -> bool {
        self.call_before(address, out).frame.module != ModuleId::NONE
    }

    /// Whether the call before `outer` is a direct one of the function that `inner` returns to.
    #[inline(never)]
    fn leads_to(&mut self, outer: ReturnAddress, inner: ReturnAddress, out: &mut Encoder) -> bool {
        let slot = outer.0 as usize / 4 % CALLEES;
        let is_current = self.callees.segments_seen == self.map.segments_seen;
        let call = inner.0.wrapping_sub(4);
        match self.callees.known.get(slot) {
            Some((known, callee)) if is_current && *known == outer => callee.contains(&call),
            _ => self.find_callee(outer, slot, out).contains(&call),
        }
    }

    #[cold]
    #[inline(never)]
    fn find_callee(&mut self, outer: ReturnAddress, slot: usize, out: &mut Encoder) -> Range<u32> {
        let callee = outer.call().and_then(|call| {
            (self.map).with_code(call, out, |code, fetch| code.callee_range(call.0, fetch))
        });
        let callees = &mut self.callees;
        if callees.segments_seen != self.map.segments_seen {
            callees.segments_seen = self.map.segments_seen;
            callees.known.clear();
        }
        callees.known.resize(CALLEES, Default::default());
        callees.known[slot] = (outer, callee.unwrap_or_default());
        callees.known[slot].1.clone()
    }
}

/// `w1` and `w2`, or 0 beyond the end of the chain.
fn chain_words(record: Record) -> [ReturnAddress; 2] {
    [1, 2].map(|index| ReturnAddress(record.chain.get(index).map_or(0, Word::get)))
}
