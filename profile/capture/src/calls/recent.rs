//! Remembers who made each function's last wrapped call, since the next has the same callers as a rule.

use hieronymus_recording::CountedId;

use super::file_sums::Caller;
use super::stubs::Call;
use crate::machine::TaskAddress;
use crate::word::Word;

/// Functions whose ids are this far apart take each other's place.
const ENTRIES: usize = 16;
const MOST_RETURNS: usize = 16;

#[derive(Default)]
struct Entry {
    function: CountedId,
    task: TaskAddress,
    is_whole: bool,
    /// It is empty while the entry is not in use.
    returns: heapless::Vec<u32, MOST_RETURNS>,
    caller: Option<Caller>,
}

#[derive(Default)]
pub struct RecentCallers([Entry; ENTRIES]);

impl RecentCallers {
    /// What was remembered for such a call. The inner `None` is for a call that does not count.
    #[inline]
    pub fn get(&self, call: &Call) -> Option<Option<Caller>> {
        let entry = &self.0[call.function.0 as usize % ENTRIES];
        let is_same = entry.function == call.function
            && entry.task == call.task
            && entry.is_whole == call.is_whole
            && entry.returns.len() == call.returns.len()
            && (entry.returns.iter().zip(call.returns)).all(|(&known, word)| known == word.get());
        is_same.then_some(entry.caller)
    }

    pub fn set(&mut self, call: &Call, caller: Option<Caller>) {
        self.0[call.function.0 as usize % ENTRIES] = Entry {
            function: call.function,
            task: call.task,
            is_whole: call.is_whole,
            returns: (call.returns.iter().take(MOST_RETURNS).map(Word::get)).collect(),
            caller,
        };
    }

    /// For when tasks or modules may have come and gone.
    pub fn clear(&mut self) {
        self.0.iter_mut().for_each(|entry| entry.returns.clear());
    }
}
