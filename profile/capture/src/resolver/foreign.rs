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
        for (index, word) in returns.iter().enumerate() {
            let (address, is_last) = (ReturnAddress(word.get()), index + 1 == returns.len());
            // The function before an entry may end in a call that never returns. A true caller may
            // too, so in a whole chain only the last word is doubted for that.
            let mut is_entry = false;
            if is_last || ending == Ending::Broken {
                let (place, top) = self.map.resolve_pc(RuntimeAddress(address.0), out);
                // The code of its file is no longer there to tell what the word is.
                if is_last && top.is_none() && place.frame.module != ModuleId::NONE {
                    return (&returns[..index], Ending::Broken);
                }
                is_entry = top == Some(TopFrame::ENTRY);
            }
            if is_entry || !self.may_follow_call(address, out) {
                let ending = if is_last { ending } else { Ending::Broken };
                return (&returns[..index], ending);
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
}
