//! The samples that are being held back.

use alloc::collections::VecDeque;
use alloc::vec::Vec;

use hieronymus_recording::{Micros, Sample, SampleFlags, StackId, TaskId};

use super::digest::Part;
use crate::model::state::{State, TaskState};

/// How many samples are held at most: enough for the lag at the highest rate.
const MOST_SAMPLES: usize = 32_768;
/// No sample reaches further back than this, which bounds the windows that it has a part in.
const LONGEST_SPAN: u32 = 2_000_000;
/// How often a ready sample looks for the task that had the CPU.
const RIVAL_STEP: Micros = 10_000;
/// How many running samples on either side are searched for that task.
const RIVAL_REACH: usize = 4;

/// For `micros` up to `time`, one task was ready while another ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rivalry {
    pub time: Micros,
    pub ready: TaskId,
    pub running: TaskId,
    pub micros: Micros,
}

#[derive(Clone, Copy)]
struct Held {
    end: Micros,
    /// The time before `end` that it is spread over; 0 if it counts wholly at `end`.
    span: u32,
    owner: TaskState,
    stack: StackId,
    amount: u32,
}

impl Held {
    fn start(&self) -> Micros {
        self.end.saturating_sub(self.span.into())
    }

    /// The part of this sample that lies after `start` and up to `end`.
    fn part(&self, start: Micros, end: Micros) -> Option<Part> {
        let amount = match self.span {
            0 if start < self.end && self.end <= end => self.amount.into(),
            _ => self.end.min(end).saturating_sub(self.start().max(start)),
        };
        (amount != 0).then_some(Part {
            owner: self.owner,
            stack: self.stack,
            amount,
        })
    }
}

#[derive(Clone, Default)]
pub struct Recent {
    /// The microseconds in one unit of weight.
    pub slot: u32,
    pub counts_events: bool,
    /// The running samples, in order of time.
    running: VecDeque<Held>,
    /// Waiting and ready samples, in no order: those that the window has reached, and the rest.
    off_cpu: Vec<Held>,
    ahead: Vec<Held>,
}

impl Recent {
    pub fn push(&mut self, sample: &Sample) {
        let owner = TaskState::new(sample.task, sample.flags - SampleFlags::FORBID);
        let span = sample.weight.saturating_mul(self.slot).min(LONGEST_SPAN);
        let mut held = Held {
            end: sample.time,
            span,
            owner,
            stack: sample.stack,
            amount: span,
        };
        if owner.state() != State::Running {
            if self.ahead.len() + self.off_cpu.len() < MOST_SAMPLES {
                self.ahead.push(held);
            }
        } else if self.running.len() < MOST_SAMPLES {
            if self.counts_events {
                (held.span, held.amount) = (0, sample.weight);
            } else if sample.weight == 1 {
                held.span = 0;
            } else if (sample.flags).contains(SampleFlags::DEFERRED | SampleFlags::NO_PC)
                && let Some(tick) = self.running.pop_back_if(|it| {
                    it.stack == held.stack && it.owner == owner && it.end > held.start()
                })
            {
                // The slots of a `Disable()` come after the tick that ends it, and begin before that.
                held.span = (span + tick.amount).min(LONGEST_SPAN);
                held.amount = held.span;
            }
            held.end = held.end.max(self.running.back().map_or(0, |last| last.end));
            self.running.push_back(held);
        }
    }

    /// Forgets all up to `start`, and tells when the first sample that is left begins.
    pub fn begin_window(&mut self, start: Micros, end: Micros) -> Micros {
        while self
            .running
            .pop_front_if(|held| held.end <= start)
            .is_some()
        {}
        let mut earliest = self.running.front().map_or(Micros::MAX, Held::start);
        self.ahead.retain(|held| {
            let reached = held.start() < end;
            if reached {
                self.off_cpu.push(*held);
            } else {
                earliest = earliest.min(held.start());
            }
            !reached
        });
        self.off_cpu.retain(|held| held.end > start);
        if self.off_cpu.is_empty() {
            earliest
        } else {
            start
        }
    }

    /// Gives what lies after `start` and up to `end`, which must be within the window.
    pub fn parts(&self, start: Micros, end: Micros, visit: &mut dyn FnMut(Part)) {
        let first = self.running.partition_point(|held| held.end <= start);
        for held in self.running.range(first..) {
            held.part(start, end).into_iter().for_each(&mut *visit);
            if held.end > end {
                break;
            }
        }
        self.off_cpu
            .iter()
            .filter_map(|held| held.part(start, end))
            .for_each(visit);
    }

    /// Gives each bit of time that a task was ready in the window, with the task that then ran.
    pub fn rivals(&self, start: Micros, end: Micros, visit: &mut dyn FnMut(Rivalry)) {
        for ready in self
            .off_cpu
            .iter()
            .filter(|held| held.owner.state() == State::Ready)
        {
            let task = ready.owner.task();
            let (from, mut time) = (ready.start().max(start), ready.end.min(end));
            while time > from {
                let step = RIVAL_STEP.min(time - from);
                let at = self.running.partition_point(|held| held.end < time);
                let near = at.saturating_sub(RIVAL_REACH)..self.running.len().min(at + RIVAL_REACH);
                let others = self
                    .running
                    .range(near)
                    .filter(|held| held.owner.task() != task);
                // The sample that covers the moment is best, and then the last before it.
                let distance = |held: &&Held| {
                    (
                        held.start() > time,
                        time.abs_diff(time.clamp(held.start(), held.end)),
                    )
                };
                if let Some(rival) = others.min_by_key(distance) {
                    visit(Rivalry {
                        time,
                        ready: task,
                        running: rival.owner.task(),
                        micros: step,
                    });
                }
                time -= step;
            }
        }
    }
}
