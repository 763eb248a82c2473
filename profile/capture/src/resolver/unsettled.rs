//! Stacks whose innermost callers are not simply in LR or on the stack.
//!
//! Where the code does not show which words hold the return addresses, the stack gets a frame
//! `?caller`, and the recording gets the stack that each possible answer would give. Naming chooses.

use alloc::boxed::Box;
use alloc::vec::Vec;

use hieronymus_recording::{
    Choice, Choices, Encoder, Event, Frame, Holders, ModuleId, NoModule, RuntimeAddress, Stack,
    StackId,
};
use hieronymus_unwind::TopFrame;

use super::{Attempt, Callers, Resolver, why_missing};
use crate::record::{Record, TopWords};
use crate::region::ResolvedAddress;
use crate::system::System;
use crate::word::Word;

/// A sample whose top frame is unsettled.
#[derive(Clone, Copy)]
struct Unsettled<'a> {
    record: Record<'a>,
    words: &'a TopWords,
    innermost: ResolvedAddress,
    top: TopFrame,
}

impl<S: System> Resolver<S> {
    #[cold]
    #[inline(never)]
    pub(super) fn unusual_stack(
        &mut self,
        record: Record,
        innermost: ResolvedAddress,
        mut top: TopFrame,
        out: &mut Encoder,
    ) -> StackId {
        if top == TopFrame::HELPER {
            let (_, caller) = (self.map).resolve_pc(RuntimeAddress(record.registers().lr.0), out);
            top = TopFrame::in_helper_of(caller.unwrap_or(TopFrame::UNKNOWN));
        }
        // With a depth of 1 no caller is kept, so it does not matter which they are.
        if !top.is_unsettled() || self.depth == 1 {
            return self.settled_stack(record, innermost, top, out);
        }
        let sample = Unsettled {
            record,
            words: &record.top_words(),
            innermost,
            top,
        };
        let attempt: Attempt<S> = &|this, limit, out| this.intern_unsettled(sample, limit, out);
        attempt(self, self.most_stacks, out).unwrap_or_else(|| {
            let callers = sample.callers(top);
            self.intern_beyond_limit(callers, innermost, attempt, out)
        })
    }

    #[inline(never)]
    fn settled_stack(
        &mut self,
        record: Record,
        innermost: ResolvedAddress,
        top: TopFrame,
        out: &mut Encoder,
    ) -> StackId {
        let callers = self.callers(record, top, out);
        self.intern_or_merge(callers, innermost, out)
    }

    /// Samples with the same candidates share their `?caller`. To find it again, all candidates are
    /// interned as if they were callers, which costs a sample no more than any two frames do.
    fn intern_unsettled(
        &mut self,
        sample: Unsettled,
        limit: u32,
        out: &mut Encoder,
    ) -> Option<StackId> {
        let candidates =
            self.intern_sample_callers(sample, sample.callers(sample.top), limit, out)?;
        let marker = match self.interner.find(candidates, sample.key()) {
            Some(marker) => marker,
            None if self.is_in_stub(sample, out) => {
                let callers = self.callers_if(sample, TopFrame::ENTRY, self.depth, out);
                self.intern_sample_callers(sample, callers, limit, out)?
            }
            None => self.add_marker(sample, candidates, limit, out)?,
        };
        self.merged += u64::from(why_missing(sample.record.ending()) == Some(NoModule::Merged));
        (self.interner).intern(marker, sample.innermost.frame, limit, out)
    }

    /// A call shows where a function starts, without any symbol. If the call before LR leads straight
    /// to the PC, as through a stub of a C library or a PLT, that settles the PC for good.
    fn is_in_stub(&mut self, sample: Unsettled, out: &mut Encoder) -> bool {
        sample.record.restore(sample.words);
        let registers = sample.record.registers();
        let entry = registers.lr.call().and_then(|call| {
            (self.map).with_code(call, out, |code, fetch| code.callee(call.0, fetch))
        });
        let learn = |entry| {
            (self.map).with_code(RuntimeAddress(entry), out, |code, fetch| {
                code.learn_entry(entry, fetch)
            })
        };
        entry.and_then(learn).is_some()
            && self.map.resolve_pc(registers.pc, out).1 == Some(TopFrame::ENTRY)
    }

    /// Tells the recording of a new `?caller`, and of its choices.
    fn add_marker(
        &mut self,
        sample: Unsettled,
        candidates: StackId,
        limit: u32,
        out: &mut Encoder,
    ) -> Option<StackId> {
        let mut choices = Vec::new();
        for answer in sample.top.choices() {
            let callers = self.callers_if(sample, answer, self.depth, out);
            choices.push(Choice {
                holders: Holders(answer.code()),
                callers: self.intern_sample_callers(sample, callers, limit, out)?,
            });
        }
        let outer = self.callers_if(sample, TopFrame::UNKNOWN, self.depth - 1, out);
        let callers = self.intern_sample_callers(sample, outer, limit, out)?;
        if self.interner.count() >= limit {
            return None;
        }
        let id = self.interner.reserve(candidates, sample.key());
        let frame = NoModule::Caller.frame();
        out.add_stack(Stack { id, callers, frame });
        out.add(&Event::Choices(Box::new(Choices { stack: id, choices })));
        Some(id)
    }

    /// The callers that a sample has if `answer` is right.
    fn callers_if<'a>(
        &mut self,
        sample: Unsettled<'a>,
        answer: TopFrame,
        depth: usize,
        out: &mut Encoder,
    ) -> Callers<'a> {
        // The sample counts once, however many choices it has.
        let merged = self.merged;
        let callers = self.shorten(
            sample.callers(answer).returns,
            sample.record.ending(),
            depth,
            out,
        );
        self.merged = merged;
        callers
    }

    #[inline(never)]
    fn intern_sample_callers(
        &mut self,
        sample: Unsettled,
        callers: Callers,
        limit: u32,
        out: &mut Encoder,
    ) -> Option<StackId> {
        self.intern_callers(callers, sample.innermost, limit, out)
    }
}

impl<'a> Unsettled<'a> {
    /// Unshortened. They last until the next call.
    fn callers(self, answer: TopFrame) -> Callers<'a> {
        self.record.restore(self.words);
        Callers {
            returns: self.record.gather_returns(answer),
            missing: why_missing(self.record.ending()),
        }
    }

    /// A frame that no stack has, and that tells this `?caller` from others whose candidates read
    /// the same: for another register, or because a launcher's or a wrapper's frame is left out.
    fn key(self) -> Frame {
        let chain = self.record.chain;
        let third = chain.get(2).map_or(0, Word::get);
        Frame {
            module: ModuleId(!u32::from(self.top.code())),
            offset: third ^ chain.len() as u32,
        }
    }
}
