//! Samples the chosen tasks while they do not run.
//!
//! The interrupt notes who ran and who was ready, so the three times add up. The stacks are read
//! here, a moment later: none of those tasks can have run meanwhile, and none is woken.

use alloc::vec::Vec;
use core::ops::RangeInclusive;

use amiga::system::Forbid;
use amiga::task;
use hieronymus_recording::{Event, Micros, Sample, SampleFlags, StackId, Task, TaskId, TaskRole};

use super::stream::Stream;
use crate::Chooser;
use crate::capture::{Inspector, Look};

/// A wait is read less often the longer it has stayed the same: after this many looks at every
/// second one, and so on. Short waits are always read, or the commonest would seem commoner still.
const CALM: u32 = 32;
const LONGEST_UNREAD: u32 = 250_000;
/// Each look costs something for every task, so with more than eight tasks there are fewer.
const LOOKS_A_SECOND: RangeInclusive<u32> = 10..=1000;
const TASK_LOOKS_A_SECOND: u32 = 8000;
/// One sample covers at most this. Time spent ready is set beside the samples of who ran.
const LONGEST_WAITING: Micros = 1_000_000;
const LONGEST_READY: Micros = 5_000;

struct Watched {
    address: u32,
    /// The stretch so far, which has not been sent. Its time is that of its first look.
    sample: Sample,
    /// For how many looks the wait has been the same.
    unchanged: u32,
    /// For how many more it is taken to be.
    unread: u32,
    /// It has not run since its stack was read.
    is_known: bool,
}

pub struct Waits {
    chooser: Chooser,
    inspector: Inspector,
    watched: Vec<Watched>,
    last_look: Micros,
    earlier: Look,
}

impl Waits {
    pub fn new(chooser: Chooser, depth: u32, stream: &mut Stream) -> Self {
        stream.tasks.arrivals = Some(Vec::new());
        let inspector = Inspector::new(stream.resolver.debugger(), depth);
        Self {
            chooser,
            inspector,
            watched: Vec::new(),
            last_look: 0,
            earlier: Look::NONE,
        }
    }

    pub fn looks_a_second(&self) -> u32 {
        (TASK_LOOKS_A_SECOND / self.watched.len().max(1) as u32)
            .clamp(*LOOKS_A_SECOND.start(), *LOOKS_A_SECOND.end())
    }

    /// Follows the tasks that have come and gone.
    pub fn update(&mut self, stream: &mut Stream) {
        for (address, task) in stream
            .tasks
            .arrivals
            .replace(Vec::new())
            .unwrap_or_default()
        {
            if self.is_chosen(address, &task, stream) {
                let sample = Sample {
                    time: 0,
                    task: task.id,
                    stack: StackId::EMPTY,
                    weight: 0,
                    flags: SampleFlags::empty(),
                };
                self.watched.push(Watched {
                    address,
                    sample,
                    unchanged: 0,
                    unread: 0,
                    is_known: false,
                });
            }
        }
        let last_look = self.last_look;
        self.watched.retain_mut(|watched| {
            let is_there = stream.tasks.is_at(watched.sample.task, watched.address);
            if !is_there || watched.sample.time + LONGEST_WAITING * 3 / 4 < last_look {
                watched.send(last_look, stream);
            }
            is_there
        });
    }

    fn is_chosen(&mut self, address: u32, task: &Task, stream: &mut Stream) -> bool {
        let is_watched = |id: TaskId| self.watched.iter().any(|watched| watched.sample.task == id);
        if task.role != TaskRole::Ordinary {
            return false;
        } else if (self.chooser)(task) || task.parent.is_some_and(is_watched) {
            return true;
        }
        // A bare task has no parent, but its code is in its program's file.
        let stack = task
            .program
            .is_empty()
            .then(|| read(&mut self.inspector, address, stream))
            .flatten();
        let program = stack.and_then(|stack| stream.resolver.outermost_path(stack));
        program.is_some_and(|program| {
            (self.chooser)(&Task {
                program: program.into(),
                ..task.clone()
            })
        })
    }

    pub fn look(&mut self, look: &Look, stream: &mut Stream) {
        let Some(time) = stream
            .time_of(look.time)
            .filter(|_| !stream.paused && stream.left() != 0)
        else {
            return self.flush(stream);
        };
        let ready = look.ready();
        let most_unread = LONGEST_UNREAD / (1_000_000 / self.looks_a_second());
        let is_quiet = look.follows_quietly(&self.earlier);
        for watched in &mut self.watched {
            let is_ready = ready.contains(&watched.address);
            if watched.address == look.running {
                watched.send(self.last_look, stream);
                (watched.unchanged, watched.unread, watched.is_known) = (0, 0, false);
                continue;
            } else if watched.unread != 0 && !is_ready {
                watched.unread -= 1;
                watched.is_known &= is_quiet;
            } else {
                let known = (is_quiet && watched.is_known).then_some(watched.sample.stack);
                let stack = known.or_else(|| read(&mut self.inspector, watched.address, stream));
                watched.is_known = stack.is_some();
                let Some(stack) = stack else { continue };
                let flags = if is_ready {
                    SampleFlags::READY
                } else {
                    SampleFlags::WAITING
                };
                let is_same = (stack, flags) == (watched.sample.stack, watched.sample.flags);
                if !is_same || (is_ready && watched.sample.time + LONGEST_READY < time) {
                    watched.send(self.last_look, stream);
                }
                (watched.sample.stack, watched.sample.flags) = (stack, flags);
                watched.unchanged = if is_same && !is_ready {
                    watched
                        .unchanged
                        .saturating_add(1 + watched.unchanged / CALM)
                } else {
                    0
                };
                watched.unread = (watched.unchanged / CALM).min(most_unread);
            }
            if watched.sample.weight == 0 {
                watched.sample.time = time;
            }
            watched.sample.weight += look.weight;
        }
        (self.last_look, self.earlier) = (time, *look);
    }

    /// Sends every stretch so far.
    pub fn flush(&mut self, stream: &mut Stream) {
        self.watched
            .iter_mut()
            .for_each(|watched| watched.send(self.last_look, stream));
    }
}

impl Watched {
    fn send(&mut self, time: Micros, stream: &mut Stream) {
        if self.sample.weight == 0 {
        } else if stream.is_full() {
            stream.lost += 1;
        } else {
            stream.events.push(Event::Sample(Sample {
                time,
                ..self.sample
            }));
        }
        self.sample.weight = 0;
    }
}

/// The stack of the task at `address`, unless it has ended.
fn read(inspector: &mut Inspector, address: u32, stream: &mut Stream) -> Option<StackId> {
    let alone = Forbid::new();
    let record = inspector.capture(task::find(&alone, address)?)?;
    drop(alone);
    Some(stream.resolver.stack(record, false, &mut stream.events))
}
