//! Remembers who made the latest wrapped calls, since a flood comes through few chains of callers.

use alloc::vec;
use alloc::vec::Vec;

use hieronymus_recording::CountedId;

use super::file_sums::Caller;
use super::files::Repeat;
use super::stubs::Call;
use crate::machine::TaskAddress;
use crate::word::Word;

const INDEX_BITS: u32 = 7;
const MOST_RETURNS: usize = 16;

/// What is known of the calls through one chain of callers.
#[derive(Clone, Copy, Default)]
pub struct Known {
    /// `None` if they do not count.
    pub caller: Option<Caller>,
    pub repeat: Repeat,
}

#[derive(Clone, Default)]
struct Entry {
    /// The entry is in use while this is the table's.
    generation: u32,
    function: CountedId,
    task: TaskAddress,
    is_whole: bool,
    length: usize,
    returns: [u32; MOST_RETURNS],
    known: Known,
}

pub struct RecentCallers {
    entries: Vec<Entry>,
    generation: u32,
}

#[inline(always)]
fn index(hash: u32) -> usize {
    (hash.wrapping_mul(0x9e37_79b1) >> (u32::BITS - INDEX_BITS)) as usize
}

impl RecentCallers {
    pub fn new() -> Self {
        Self {
            entries: vec![Entry::default(); 1 << INDEX_BITS],
            generation: 1,
        }
    }

    #[inline(always)]
    pub fn get(&self, call: &Call, hash: u32) -> Option<&Known> {
        let entry = self.entries.get(index(hash))?;
        let is_same = entry.generation == self.generation
            && entry.function == call.function
            && entry.task == call.task
            && entry.is_whole == call.is_whole
            && entry.length == call.returns.len();
        let pairs = entry.returns.iter().zip(call.returns);
        let differs = || pairs.fold(0, |bits, (known, word)| bits | known ^ word.get()) != 0;
        (is_same && !differs()).then_some(&entry.known)
    }

    /// What is known of such a call, by `find` unless it is remembered.
    pub fn get_or(
        &mut self,
        call: &Call,
        hash: u32,
        find: impl FnOnce() -> Option<Caller>,
    ) -> &mut Known {
        if self.get(call, hash).is_none() {
            self.set(call, hash, find());
        }
        &mut self.entries[index(hash)].known
    }

    #[cold]
    fn set(&mut self, call: &Call, hash: u32, caller: Option<Caller>) {
        self.entries[index(hash)] = Entry {
            generation: self.generation,
            function: call.function,
            task: call.task,
            is_whole: call.is_whole,
            length: call.returns.len().min(MOST_RETURNS),
            returns: core::array::from_fn(|at| call.returns.get(at).map_or(0, Word::get)),
            known: Known {
                caller,
                ..Known::default()
            },
        };
    }

    /// For when tasks or modules may have come and gone.
    pub fn clear(&mut self) {
        self.generation = self.generation.wrapping_add(1).max(1);
    }
}
