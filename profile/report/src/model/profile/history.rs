//! A random draw of the samples with their times, from which the phases of a run are judged.

use alloc::vec::Vec;

use hieronymus_recording::{Micros, Sample, StackId};

use crate::model::state::{StackWeight, TaskState};

/// Times are kept in units of this many microseconds, so that 32 bits hold three days.
const TIME_UNIT: Micros = 64;

#[derive(Clone, Copy)]
struct Entry {
    time: u32,
    stack: StackId,
    owner: TaskState,
    weight: u32,
}

impl Entry {
    /// A sample is drawn with the chance `weight / 2^level`. The hash keeps the draw from falling
    /// in step with the program, as every nth sample could.
    #[inline(always)]
    fn is_drawn(&self, level: u32) -> bool {
        let mixed = (self.time ^ self.owner.0 << 20).wrapping_mul(0x9e37_79b1);
        let lot = (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b) >> 1;
        lot >> (31 - level) < self.weight
    }
}

/// A sample of the draw. Its weight also stands for the samples that were not drawn.
#[derive(Clone, Copy)]
pub struct Drawn {
    pub end: Micros,
    /// The weight that the sample itself had.
    pub own_weight: u64,
    pub owner: TaskState,
    pub samples: StackWeight,
}

/// It has every sample until it is full, and is halved whenever it is.
pub struct History {
    entries: Vec<Entry>,
    capacity: usize,
    level: u32,
}

impl History {
    pub fn new(capacity: usize) -> Self {
        Self {
            entries: Vec::new(),
            capacity,
            level: 0,
        }
    }

    #[inline(always)]
    pub fn add(&mut self, sample: &Sample) {
        let entry = Entry {
            time: u32::try_from(sample.time / TIME_UNIT).unwrap_or(u32::MAX),
            stack: sample.stack,
            owner: TaskState::new(sample.task, sample.flags),
            weight: sample.weight,
        };
        if entry.is_drawn(self.level) {
            self.push(entry);
        }
    }

    #[inline(never)]
    fn push(&mut self, entry: Entry) {
        if self.entries.len() < self.capacity && entry.time != u32::MAX {
            self.entries.push(entry);
        }
        while self.entries.len() == self.capacity && self.level < 31 {
            self.level += 1;
            self.entries.retain(|entry| entry.is_drawn(self.level));
        }
    }

    /// The least weight that a sample of the draw stands for.
    pub fn step(&self) -> u64 {
        1 << self.level
    }

    /// In the order in which the samples came.
    pub fn iter(&self) -> impl Iterator<Item = Drawn> {
        self.entries.iter().map(|entry| Drawn {
            end: Micros::from(entry.time) * TIME_UNIT,
            own_weight: entry.weight.into(),
            owner: entry.owner,
            samples: (entry.owner).weighing(entry.stack, self.step().max(entry.weight.into())),
        })
    }
}
