//! The samples of one interval.

use alloc::vec::Vec;

use hieronymus_recording::{Event, Sample, SampleFlags, StackId, Status, TaskId};

/// A sample whose time counts from the beginning of its frame.
pub struct Tick {
    time: u32,
    pub task: TaskId,
    pub stack: StackId,
    pub weight: u32,
    flags: SampleFlags,
}

#[derive(Default)]
pub struct Frame {
    /// The books at its beginning.
    pub opening: Status,
    pub ticks: Vec<Tick>,
    /// The weight that was under `Forbid()`.
    pub forbid: u32,
}

impl Frame {
    /// Adds events for as long as they are samples, and returns how many that were.
    #[inline(never)]
    pub fn add(&mut self, events: &[Event]) -> usize {
        let (mut ticks, opening) = (core::mem::take(&mut self.ticks), self.opening.time as u32);
        ticks.reserve(events.len());
        let before = ticks.len();
        for event in events {
            let Event::Sample(sample) = event else { break };
            if ticks.len() == ticks.capacity() {
                break;
            } else if sample.flags.contains(SampleFlags::FORBID) {
                core::hint::cold_path();
                self.forbid += sample.weight;
            }
            ticks.push(Tick {
                time: (sample.time as u32).wrapping_sub(opening),
                task: sample.task,
                stack: sample.stack,
                weight: sample.weight,
                flags: sample.flags,
            });
        }
        self.ticks = ticks;
        self.ticks.len() - before
    }

    pub fn samples(&self) -> impl Iterator<Item = Sample> {
        self.ticks.iter().map(|tick| Sample {
            // One may have been taken just before the books were, and arrive after them.
            time: (self.opening.time).saturating_add_signed(tick.time.cast_signed().into()),
            task: tick.task,
            stack: tick.stack,
            weight: tick.weight,
            flags: tick.flags,
        })
    }
}
