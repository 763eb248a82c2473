//! What every task was doing at one tick, for sampling those that did not run.

use amiga::system::System;
use amiga::task;

/// Ready tasks beyond so many are taken to be waiting.
const MOST_READY: usize = 64;

#[derive(Clone, Copy)]
pub struct Look {
    /// Of the time base.
    pub time: u64,
    /// Of all the ticks since the look before.
    pub weight: u32,
    pub running: u32,
    /// The kernel's count of task switches, and how often the sampler task has run.
    switches: u32,
    sampler_wakes: u32,
    ready_count: usize,
    ready: [u32; MOST_READY],
}

impl Look {
    pub const NONE: Self = Self {
        time: 0,
        weight: 0,
        running: 0,
        switches: 0,
        sampler_wakes: 0,
        ready_count: 0,
        ready: [0; MOST_READY],
    };

    /// Looks again. The weight adds to what nobody has taken yet.
    ///
    /// # Safety
    /// Only in an interrupt.
    #[inline(always)]
    pub unsafe fn take(&mut self, system: System, time: u64, weight: u32, sampler_wakes: u32) {
        (self.time, self.running) = (time, system.this_task() as u32);
        self.weight = self.weight.wrapping_add(weight);
        (self.switches, self.sampler_wakes) = (system.switches(), sampler_wakes);
        self.ready_count = 0;
        // SAFETY: passed on to the caller.
        for (place, task) in self.ready.iter_mut().zip(unsafe { task::ready(system) }) {
            *place = task;
            self.ready_count += 1;
        }
    }

    /// Whether the only switches since `earlier` were those to the collector and the sampler task,
    /// and back. Then no other task has run.
    pub fn follows_quietly(&self, earlier: &Self) -> bool {
        let wakes = self.sampler_wakes.wrapping_sub(earlier.sampler_wakes);
        let ours = 2 + wakes.wrapping_mul(2).saturating_sub(1);
        self.running == earlier.running && self.switches.wrapping_sub(earlier.switches) == ours
    }

    pub fn ready(&self) -> &[u32] {
        &self.ready[..self.ready_count]
    }
}
