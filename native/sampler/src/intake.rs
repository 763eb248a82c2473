//! Turns each record into a sample of the recording, while its task and its code are still there.

use amiga::clock::Clock;
use hieronymus_capture::{Record, Resolver, Stream};
use hieronymus_recording::{Event, Mark, MarkKind, Micros, Sample, StackId, TaskId};

use crate::loaded_code::Amiga;
use crate::settings::Settings;
use crate::tasks::{KnownTask, Tasks};

pub struct Intake {
    pub stream: Stream,
    pub resolver: Resolver<Amiga>,
    pub tasks: Tasks,
    /// The time of the last record, and the address of its task.
    pub last_time: Micros,
    pub last_address: u32,
    /// The weight of all samples so far. It wraps.
    pub weight: u32,
    /// The weight of the samples of the main process and its writers.
    pub own_weight: u64,
    pub lost: u64,
    clock: Clock,
    /// When sampling began, since the time base was 0.
    origin: Micros,
    /// Who is at `last_address`, unless that must be looked up again.
    last_task: Option<KnownTask>,
    /// The last task that was sampled and is not ours.
    last_other: Option<TaskId>,
    notes_switches: bool,
    takes_own_stacks: bool,
    /// The collector and the sampler task, whose time is measured in other ways.
    measured: [u32; 2],
}

impl Intake {
    pub fn new(
        settings: &Settings,
        resolver: Resolver<Amiga>,
        tasks: Tasks,
        clock: Clock,
        measured: [u32; 2],
    ) -> Self {
        Self {
            stream: Stream::new(settings.duration.unwrap_or(Micros::MAX)),
            resolver,
            tasks,
            last_time: 0,
            last_address: 0,
            weight: 0,
            own_weight: 0,
            lost: 0,
            clock,
            origin: 0,
            last_task: None,
            last_other: None,
            notes_switches: settings.depth != 0,
            takes_own_stacks: settings.own_stacks,
            measured,
        }
    }

    /// Times count from this reading of the time base.
    pub fn begin(&mut self, time_base: u64) {
        self.origin = self.clock.micros(time_base);
    }

    /// `None` before the beginning.
    #[inline(always)]
    pub fn time_of(&self, time_base: u64) -> Option<Micros> {
        self.clock.micros(time_base).checked_sub(self.origin)
    }

    pub fn now(&self) -> Micros {
        (self.time_of(self.clock.now()).unwrap_or(0)).min(self.stream.end())
    }

    pub fn time_left(&self) -> Micros {
        self.stream.end() - self.now()
    }

    /// The records must come in order of time, and none may be from before the beginning.
    #[inline(always)]
    pub fn add(&mut self, record: Record) {
        let tick = record.tick();
        let time = self.clock.micros(tick.time).wrapping_sub(self.origin);
        self.last_time = time;
        if !self.stream.advance(time) {
            return;
        } else if self.stream.is_full() {
            return self.lost += 1;
        }
        let task = match self.last_task {
            Some(task) if tick.task == self.last_address => task,
            _ => self.switch_to(tick.task, time),
        };
        let stack = match !task.is_profiler || self.add_own(tick.weight) {
            true => (self.resolver).stack(record, task.is_68k, &mut self.stream.out),
            false => StackId::EMPTY,
        };
        self.weight = self.weight.wrapping_add(tick.weight);
        self.stream.out.add_sample(&Sample {
            time,
            task: task.id,
            stack,
            weight: tick.weight,
            flags: tick.flags,
        });
    }

    #[inline(never)]
    fn switch_to(&mut self, address: u32, time: Micros) -> KnownTask {
        let task = self.tasks.at(address, &mut self.stream.out);
        (self.last_address, self.last_task) = (address, Some(task));
        let is_switch = !task.is_profiler && self.last_other.replace(task.id) != Some(task.id);
        if is_switch && self.notes_switches {
            let kind = MarkKind::Switch(task.id);
            self.stream.out.add(&Event::Mark(Mark { time, kind }));
        }
        task
    }

    /// Counts a sample of the profiler's. Returns whether it gets a stack: looking up our own code
    /// only gives the collector more to do.
    #[inline(never)]
    fn add_own(&mut self, weight: u32) -> bool {
        let is_main = !self.measured.contains(&self.last_address);
        self.own_weight += if is_main { weight.into() } else { 0 };
        is_main && self.takes_own_stacks
    }

    /// Catches up with tasks that have come and gone. All records must have been added.
    pub fn refresh_tasks(&mut self) {
        self.tasks.refresh(&mut self.stream.out);
        self.last_task = None;
    }
}
