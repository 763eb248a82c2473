//! What happened in a stretch of time, in a bounded number of parts.

use alloc::vec::Vec;

use hieronymus_recording::StackId;

use crate::model::state::{State, TaskState};

/// A digest is thinned when it grows to this, to a quarter for running and a quarter for the rest.
const MOST_PARTS: usize = 2048;

/// A task's time in one state and stack.
#[derive(Clone, Copy)]
pub struct Part {
    pub owner: TaskState,
    pub stack: StackId,
    /// Microseconds, except for running in a run that counts events.
    pub amount: u64,
}

impl Part {
    pub fn is_running(&self) -> bool {
        self.owner.state() == State::Running
    }

    fn key(&self) -> (bool, TaskState, StackId) {
        (!self.is_running(), self.owner, self.stack)
    }
}

#[derive(Clone, Default)]
pub struct Digest {
    pub parts: Vec<Part>,
}

impl Digest {
    pub fn add(&mut self, part: Part) {
        if self.parts.len() >= MOST_PARTS {
            self.thin(MOST_PARTS / 4);
        }
        match self.parts.last_mut() {
            Some(last) if last.owner == part.owner && last.stack == part.stack => {
                last.amount += part.amount;
            }
            _ => self.parts.push(part),
        }
    }

    pub fn running(&self) -> u64 {
        self.parts
            .iter()
            .filter(|part| part.is_running())
            .map(|part| part.amount)
            .sum()
    }

    /// Leaves about `most` running parts at most, and as many others. Heavy parts stay as they
    /// are; light ones are drawn at even steps, so that sums over many of them stay right.
    pub fn thin(&mut self, most: usize) {
        sort::by(&mut self.parts, |a, b| a.key().cmp(&b.key()));
        self.parts.dedup_by(|next, kept| {
            let same = next.key() == kept.key();
            kept.amount += if same { next.amount } else { 0 };
            same
        });
        let kinds = self
            .parts
            .chunk_by_mut(|a, b| a.is_running() == b.is_running());
        for parts in kinds.filter(|parts| parts.len() > most) {
            let step = parts
                .iter()
                .map(|part| part.amount)
                .sum::<u64>()
                .div_ceil(most as u64);
            let mut passed = step / 2;
            for part in parts.iter_mut().filter(|part| part.amount < step) {
                passed += part.amount;
                part.amount = if passed >= step { step } else { 0 };
                passed -= part.amount;
            }
        }
        self.parts.retain(|part| part.amount != 0);
        self.parts.shrink_to_fit();
    }
}
