//! Samples the chosen tasks while they do not run.
//!
//! At some ticks the collector is woken to see who is ready. Each chosen task is then the one that
//! was sampled running, or ready, or waiting, so its three times add up. None of them can have run
//! since the tick, and none is woken.

use alloc::vec::Vec;
use core::ops::RangeInclusive;

use hieronymus_recording::{Micros, Sample, SampleFlags, StackId, TaskId, TaskRole};

use crate::intake::Intake;
use crate::machine::{Machine, TaskAddress};

/// A wait is read less often the longer it has stayed the same: after this many snapshots at every
/// second one, and so on. Short waits are always read, or the commonest would seem commoner still.
const STEADY: u32 = 32;
const LONGEST_UNREAD: u32 = 250_000;
/// How often snapshots are taken. Each costs something for every task, so with more than eight
/// tasks there are fewer.
const SNAPSHOTS_A_SECOND: RangeInclusive<u32> = 10..=1000;
const TASK_SNAPSHOTS_A_SECOND: u32 = 8000;
/// The longest time that one sample covers. It is short for a ready task, because a report pairs
/// that time with the samples of whoever ran.
const LONGEST_WAITING: Micros = 1_000_000;
const LONGEST_READY: Micros = 5_000;

/// The scheduler's state at the last tick.
#[derive(Clone, Copy)]
pub struct Scheduling<'a> {
    /// The addresses of the tasks that were ready.
    pub ready: &'a [u32],
    /// The kernel's count of task switches. It wraps.
    pub switches: u32,
    /// How often the sampler task has run. It wraps.
    pub sampler_wakes: u32,
}

/// A chosen task.
struct Watched {
    address: TaskAddress,
    /// The stretch so far, which has not been written. Its time is that of its first snapshot.
    sample: Sample,
    /// For how many snapshots the wait has been the same.
    unchanged: u32,
    /// Snapshots left before this task's stack is read again.
    unread: u32,
    /// Whether the task has surely not run since its stack was read.
    is_known: bool,
}

/// How things stood when the ready tasks were last noted.
#[derive(Clone, Copy, Default)]
struct ReadySnapshot {
    time: Micros,
    weight: u32,
    running: TaskAddress,
    switches: u32,
    sampler_wakes: u32,
}

impl ReadySnapshot {
    /// Whether the only switches since `earlier` were those to the collector and the sampler task,
    /// and back. Then no other task has run.
    fn follows_quietly(self, earlier: Self) -> bool {
        let wakes = self.sampler_wakes.wrapping_sub(earlier.sampler_wakes);
        let ours = 2 + wakes.wrapping_mul(2).saturating_sub(1);
        self.running == earlier.running && self.switches.wrapping_sub(earlier.switches) == ours
    }
}

pub struct Waits {
    watched: Vec<Watched>,
    /// The highest id of a watched task, so that later ones are known to be new.
    newest: Option<TaskId>,
    last: ReadySnapshot,
    /// How much weight makes a second, and how much lies between two snapshots.
    rate: u32,
    interval: u32,
}

impl Waits {
    pub fn new(rate: u32) -> Self {
        Self {
            watched: Vec::new(),
            newest: None,
            last: ReadySnapshot::default(),
            rate,
            interval: 1,
        }
    }

    /// Follows the tasks that have come and gone.
    pub fn update(&mut self, intake: &mut Intake<impl Machine>) {
        for task in &intake.chosen.tasks {
            if Some(task.id) > self.newest && task.role == TaskRole::Ordinary {
                self.newest = Some(task.id);
                self.watched.push(Watched::new(task.address, task.id));
            }
        }
        let time = self.last.time;
        self.watched.retain_mut(|watched| {
            let is_there = intake.tasks.is_at(watched.sample.task, watched.address);
            if !is_there || watched.sample.time + LONGEST_WAITING * 3 / 4 < time {
                watched.write(time, intake);
            }
            is_there
        });
        let snapshots = (TASK_SNAPSHOTS_A_SECOND / self.watched.len().max(1) as u32)
            .clamp(*SNAPSHOTS_A_SECOND.start(), *SNAPSHOTS_A_SECOND.end());
        self.interval = self.rate.div_ceil(snapshots);
    }

    /// Takes a snapshot if one is due, once the records have been added. Returns the weight until
    /// the next.
    pub fn sample(&mut self, scheduling: Scheduling, intake: &mut Intake<impl Machine>) -> u32 {
        let weight = intake.weight.wrapping_sub(self.last.weight);
        if weight < self.interval {
            return self.interval - weight;
        }
        let now = ReadySnapshot {
            time: intake.last_time.min(intake.stream.end()),
            weight: intake.weight,
            running: intake.last_address,
            switches: scheduling.switches,
            sampler_wakes: scheduling.sampler_wakes,
        };
        let most_unread = self.rate / (1_000_000 / LONGEST_UNREAD) / self.interval;
        let is_quiet = now.follows_quietly(self.last);
        for watched in &mut self.watched {
            let is_ready = scheduling.ready.contains(&watched.address.0);
            if watched.address == now.running {
                watched.write(self.last.time, intake);
                (watched.unchanged, watched.unread, watched.is_known) = (0, 0, false);
                continue;
            } else if watched.unread != 0 && !is_ready {
                watched.unread -= 1;
                watched.is_known &= is_quiet;
            } else {
                let known = (is_quiet && watched.is_known).then_some(watched.sample.stack);
                let stack = known.or_else(|| intake.stack_of(watched.address));
                watched.is_known = stack.is_some();
                let Some(stack) = stack else { continue };
                let flags = match is_ready {
                    true => SampleFlags::READY,
                    false => SampleFlags::WAITING,
                };
                let is_same = (stack, flags) == (watched.sample.stack, watched.sample.flags);
                if !is_same || (is_ready && watched.sample.time + LONGEST_READY < now.time) {
                    watched.write(self.last.time, intake);
                }
                (watched.sample.stack, watched.sample.flags) = (stack, flags);
                watched.unchanged = match is_same && !is_ready {
                    true => (watched.unchanged).saturating_add(1 + watched.unchanged / STEADY),
                    false => 0,
                };
                watched.unread = (watched.unchanged / STEADY).min(most_unread);
            }
            if watched.sample.weight == 0 {
                watched.sample.time = now.time;
            }
            watched.sample.weight += weight;
        }
        self.last = now;
        self.interval
    }

    /// Writes every stretch so far.
    pub fn flush(&mut self, intake: &mut Intake<impl Machine>) {
        for watched in &mut self.watched {
            watched.write(self.last.time, intake);
        }
    }
}

impl Watched {
    fn new(address: TaskAddress, task: TaskId) -> Self {
        let sample = Sample {
            time: 0,
            task,
            stack: StackId::EMPTY,
            weight: 0,
            flags: SampleFlags::empty(),
        };
        Self {
            address,
            sample,
            unchanged: 0,
            unread: 0,
            is_known: false,
        }
    }

    /// Writes the stretch that ends at `time`, if there is one.
    fn write(&mut self, time: Micros, intake: &mut Intake<impl Machine>) {
        let sample = Sample {
            time,
            ..self.sample
        };
        self.sample.weight = 0;
        match sample.weight {
            0 => {}
            _ if intake.stream.is_full() => intake.lost += 1,
            _ => intake.stream.out.add_sample(&sample),
        }
    }
}
