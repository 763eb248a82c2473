//! Turns each record into a sample of the recording, while its task and its code are still there.

use hieronymus_recording::{Event, Mark, MarkKind, Micros, Sample, StackId, TaskId};

use crate::chosen::{Chooser, Chosen};
use crate::machine::{Inspect, Machine, TaskAddress, TimeBase};
use crate::record::Record;
use crate::resolver::Resolver;
use crate::stream::Stream;
use crate::tasks::{KnownTask, Tasks};

/// What an [`Intake`] is to record.
pub struct IntakeSettings {
    /// Samples from this time on are left out.
    pub end: Micros,
    pub chooser: Chooser,
    /// Whether a mark is written where the sampled task changes.
    pub notes_switches: bool,
    /// Whether the samples of the profiler's main process get their stacks.
    pub takes_own_stacks: bool,
}

/// The recording so far, and what is known of the machine's tasks and code.
pub struct Intake<M: Machine> {
    pub stream: Stream,
    pub resolver: Resolver<M::Code>,
    pub tasks: Tasks<M::Tasks>,
    /// Stays empty unless `tasks` notes arrivals.
    pub chosen: Chosen,
    /// The time of the last record, and the address of its task.
    pub last_time: Micros,
    pub last_address: TaskAddress,
    /// The weight of all samples so far. It wraps.
    pub weight: u32,
    /// The weight of the samples of the main process and its writers.
    pub own_weight: u64,
    /// How many samples have found the stream full.
    pub lost: u64,
    pub(crate) clock: M::Clock,
    inspector: M::Inspector,
    /// The microseconds on the time base when sampling began.
    origin: Micros,
    has_begun: bool,
    /// Who is at `last_address`, unless that must be looked up again.
    last_task: Option<KnownTask>,
    /// The last task that was sampled and is not ours.
    last_other: Option<TaskId>,
    notes_switches: bool,
    takes_own_stacks: bool,
}

impl<M: Machine> Intake<M> {
    pub fn new(
        settings: IntakeSettings,
        resolver: Resolver<M::Code>,
        tasks: Tasks<M::Tasks>,
        clock: M::Clock,
        inspector: M::Inspector,
    ) -> Self {
        Self {
            stream: Stream::new(settings.end),
            resolver,
            tasks,
            chosen: Chosen::new(settings.chooser),
            last_time: 0,
            last_address: TaskAddress::default(),
            weight: 0,
            own_weight: 0,
            lost: 0,
            clock,
            inspector,
            origin: 0,
            has_begun: false,
            last_task: None,
            last_other: None,
            notes_switches: settings.notes_switches,
            takes_own_stacks: settings.takes_own_stacks,
        }
    }

    /// Times count from this reading of the time base.
    pub fn begin(&mut self, time_base: u64) {
        self.origin = self.clock.micros(time_base);
        self.has_begun = true;
    }

    /// The time of a reading of the time base; `None` before the beginning.
    #[inline]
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
    #[inline]
    pub fn add(&mut self, record: Record) {
        let tick = record.tick();
        let micros = self.clock.micros(tick.time);
        self.resolver.map.advance(micros);
        let time = micros.wrapping_sub(self.origin);
        self.last_time = time;
        if !self.stream.advance(time) {
            return;
        } else if self.stream.is_full() {
            return self.lost += 1;
        }
        let task = match self.last_task {
            Some(task) if tick.task == self.last_address.0 => task,
            _ => self.switch_to(TaskAddress(tick.task), time),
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
    fn switch_to(&mut self, address: TaskAddress, time: Micros) -> KnownTask {
        let task = self.task_at(address);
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
        // The collector's and the sampler task's time is measured in other ways.
        let own = self.tasks.own();
        let is_main = ![own.collector, own.sampler].contains(&self.last_address);
        self.own_weight += if is_main { weight.into() } else { 0 };
        is_main && self.takes_own_stacks
    }

    /// Catches up with tasks that have come and gone. All records must have been added.
    pub fn refresh_tasks(&mut self) {
        self.tasks.refresh(&mut self.stream.out);
        self.mark_task_changes(if self.has_begun { self.now() } else { 0 });
        self.last_task = None;
        self.update_chosen();
    }

    /// The task that has been at `address` since the last refresh.
    pub fn task_at(&mut self, address: TaskAddress) -> KnownTask {
        let task = self.tasks.at(address, &mut self.stream.out);
        if !self.tasks.changes.is_empty() {
            self.mark_task_changes(self.last_time.min(self.stream.end()));
        }
        task
    }

    fn mark_task_changes(&mut self, time: Micros) {
        for kind in self.tasks.changes.drain(..) {
            self.stream.out.add(&Event::Mark(Mark { time, kind }));
        }
    }

    /// The stack of the task at `address`, which is not running, unless it has ended.
    pub fn stack_of(&mut self, address: TaskAddress) -> Option<StackId> {
        let record = self.inspector.capture(address)?;
        Some(self.resolver.stack(record, false, &mut self.stream.out))
    }
}
