//! Tells the return addresses of a doubtful chain from the words that only lie where one would.

use core::sync::atomic::AtomicU32;

use hieronymus_recording::{Encoder, ModuleId, ReturnAddress, RuntimeAddress};
use hieronymus_unwind::{TopFrame, is_call};

use super::Resolver;
use crate::record::Ending;
use crate::system::System;
use crate::word::Word;

impl<S: System> Resolver<S> {
    /// The part of a broken or foreign chain before the first word that no call has left there, and
    /// how that part ends. A coroutine's first frame holds its own entry, or garbage.
    pub(super) fn true_returns<'a>(
        &mut self,
        returns: &'a [AtomicU32],
        ending: Ending,
        out: &mut Encoder,
    ) -> (&'a [AtomicU32], Ending) {
        let is_last = |index: usize| index + 1 == returns.len();
        for (index, word) in returns.iter().enumerate() {
            let address = ReturnAddress(word.get());
            // The function before an entry may end in a call that never returns. A true caller may
            // too, so in a whole chain only the last word is doubted for that.
            let may_be_first = is_last(index) || ending == Ending::Broken;
            if is_last(index) && self.has_gone_unread(address, out) {
                return (&returns[..index], Ending::Broken);
            }
            if !self.may_follow_call(address, out) || may_be_first && self.is_entry(address, out) {
                return (
                    &returns[..index],
                    if is_last(index) {
                        ending
                    } else {
                        Ending::Broken
                    },
                );
            }
        }
        (returns, ending)
    }

    /// Code that cannot be read, such as generated code, may have made the call.
    fn may_follow_call(&mut self, address: ReturnAddress, out: &mut Encoder) -> bool {
        address.call().is_some_and(|call| {
            let word =
                (self.map).with_code(call, out, |code, fetch| code.pages.word(call.0, fetch));
            word.is_none_or(is_call)
        })
    }

    /// Whether a word points into a file whose code is no longer there to tell what the word is.
    fn has_gone_unread(&mut self, address: ReturnAddress, out: &mut Encoder) -> bool {
        let (place, top) = self.map.resolve_pc(RuntimeAddress(address.0), out);
        top.is_none() && place.frame.module != ModuleId::NONE
    }

    fn is_entry(&mut self, address: ReturnAddress, out: &mut Encoder) -> bool {
        self.map.resolve_pc(RuntimeAddress(address.0), out).1 == Some(TopFrame::ENTRY)
    }
}
