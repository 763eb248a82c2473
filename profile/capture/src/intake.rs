//! Turns each record into a sample of the recording, while its task and its code are still there.

mod unseen;

use core::ops::Range;

use hieronymus_recording::{Encoder, Mark, MarkKind, Micros, Sample, SampleFlags, StackId, TaskId};

use crate::chosen::{Chooser, Chosen};
use crate::machine::{Inspect, Machine, SeenTask, TaskAddress, TaskList, TimeBase};
use crate::record::{Record, Tick};
use crate::resolver::Resolver;
use crate::stack_use::sampled::DeepestSamples;
use crate::stream::Stream;
use crate::system::System;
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
    /// The addresses of exec's `Enable()`, where the interrupts land that were held back.
    pub enable: Range<u32>,
}

/// A tick that was due under a `Disable()`, and has come only after it.
#[derive(Clone, Copy)]
pub(crate) struct HeldBack {
    pub time: Micros,
    /// An earlier one has come at the end of that `Disable()`, and tasks may have run since.
    pub is_overdue: bool,
}

/// The recording so far, and what is known of the machine's tasks and code.
pub struct Intake<M: Machine> {
    pub stream: Stream,
    pub resolver: Resolver<M::Code>,
    pub tasks: Tasks<M::Tasks>,
    /// Stays empty unless `tasks` notes arrivals.
    pub chosen: Chosen,
    pub deepest: DeepestSamples,
    /// The time of the last record, and the address of its task.
    pub last_time: Micros,
    last_address: TaskAddress,
    /// The samples of our tasks but for the sampler task, and their weight.
    pub(crate) own_samples: u64,
    pub(crate) own_weight: u64,
    /// How many slots have had no interrupt, and count for `?disable`.
    pub(crate) slots_disabled: u64,
    /// The weight of the ticks that have come after the end, as when a `Forbid()` has held the collector up.
    pub(crate) weight_after_end: u32,
    /// The weight of one slot.
    pub stride: u32,
    /// How many samples have found the stream full.
    pub lost: u64,
    pub(crate) clock: M::Clock,
    pub(crate) inspector: M::Inspector,
    /// The microseconds on the time base when sampling began.
    origin: Micros,
    pub(crate) origin_ticks: u64,
    has_begun: bool,
    /// No command that is still unknown had run by this reading of the time base.
    commands_known_until: u64,
    /// Who is at `last_address`, unless that must be looked up again.
    last_task: Option<KnownTask>,
    /// The last task that was sampled and is not ours.
    last_other: Option<TaskId>,
    notes_switches: bool,
    takes_own_stacks: bool,
    enable_start: u32,
    enable_bytes: u32,
    /// The last sample of `?forbid` or `?disable`, with the time of the last record that stood for it.
    unseen: Option<Sample>,
    /// The last record that a `Disable()` has held back.
    pub(crate) held_back: Option<HeldBack>,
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
            deepest: DeepestSamples::default(),
            last_time: 0,
            last_address: TaskAddress::default(),
            own_samples: 0,
            own_weight: 0,
            slots_disabled: 0,
            weight_after_end: 0,
            stride: 1,
            lost: 0,
            clock,
            inspector,
            origin: 0,
            origin_ticks: 0,
            has_begun: false,
            commands_known_until: 0,
            last_task: None,
            last_other: None,
            notes_switches: settings.notes_switches,
            takes_own_stacks: settings.takes_own_stacks,
            enable_start: settings.enable.start,
            enable_bytes: settings.enable.len() as u32,
            unseen: None,
            held_back: None,
        }
    }

    /// Times count from this reading of the time base.
    pub fn begin(&mut self, time_base: u64) {
        self.origin = self.clock.micros(time_base);
        self.origin_ticks = time_base;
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
        if self.may_be_unseen(record) {
            return self.add_unseen(record);
        }
        let tick = record.tick();
        let Some(time) = self.admit(tick) else {
            return;
        };
        let task = self.task_of(tick, time);
        if self.deepest.may_be_deeper(record) {
            return self.add_deeper(record, task);
        }
        let stack = match !task.is_profiler || self.add_own(tick.weight) {
            true => (self.resolver).stack(record, task.is_68k, &mut self.stream.out),
            false => StackId::EMPTY,
        };
        self.stream.out.add_sample(&Sample {
            time,
            task: task.id,
            stack,
            weight: tick.weight,
            flags: tick.flags,
        });
    }

    /// Goes on with a record that has been admitted. It is kept apart so that a plain sample need not
    /// keep its record while it is resolved.
    #[cold]
    #[inline(never)]
    fn add_deeper(&mut self, record: Record, task: KnownTask) {
        let sample = self.rare_sample(record, task);
        self.add_depth(record, task, sample.stack);
        self.stream.out.add_sample(&sample);
    }

    /// The sample for the last record that was admitted.
    fn rare_sample(&mut self, record: Record, task: KnownTask) -> Sample {
        let tick = record.tick();
        let stack = match !task.is_profiler || self.add_own(tick.weight) {
            true => rare_stack(
                &mut self.resolver,
                record,
                task.is_68k,
                &mut self.stream.out,
            ),
            false => StackId::EMPTY,
        };
        Sample {
            time: self.last_time,
            task: task.id,
            stack,
            weight: tick.weight,
            flags: tick.flags & SampleFlags::all(),
        }
    }

    /// Notes how much of its stack the task of the last sample was using. Of ours, only the main process
    /// can have a row in a report.
    fn add_depth(&mut self, record: Record, task: KnownTask, stack: StackId) {
        if !task.is_profiler || stack != StackId::EMPTY {
            self.deepest.add(record, task.id, stack, self.last_time);
        }
    }

    /// Moves on to the time of a tick, and returns that if its sample is to be written.
    #[inline(always)]
    fn admit(&mut self, tick: Tick) -> Option<Micros> {
        let micros = self.clock.micros(tick.time);
        self.resolver.map.advance(micros);
        let time = micros.wrapping_sub(self.origin);
        self.last_time = time;
        if !self.stream.advance(time) {
            if time >= self.stream.end() && !tick.flags.contains(Tick::SKIPPED) {
                self.weight_after_end += tick.weight;
            }
            return None;
        } else if self.stream.is_full() {
            self.lost += 1;
            return None;
        }
        Some(time)
    }

    #[inline(always)]
    fn task_of(&mut self, tick: Tick, time: Micros) -> KnownTask {
        match self.last_task {
            Some(task) if tick.task == self.last_address.0 => task,
            _ => self.switch_to(TaskAddress(tick.task), time),
        }
    }

    #[inline(never)]
    fn switch_to(&mut self, address: TaskAddress, time: Micros) -> KnownTask {
        let present = self.task_at(address);
        let former = self.tasks.former(address, time);
        (self.last_address, self.last_task) = (address, former.is_none().then_some(present));
        let task = former.unwrap_or(present);
        self.deepest.switch_to(task.id);
        let is_switch = !task.is_profiler && self.last_other.replace(task.id) != Some(task.id);
        if is_switch && self.notes_switches {
            let kind = MarkKind::Switch(task.id);
            self.stream.out.add_mark(&Mark { time, kind });
        }
        task
    }

    /// Counts a sample of the profiler's. Returns whether it gets a stack: looking up our own code
    /// only gives the collector more to do.
    #[inline(never)]
    fn add_own(&mut self, weight: u32) -> bool {
        let own = self.tasks.own();
        // The sampler task's time is priced.
        if self.last_address != own.sampler {
            self.own_samples += 1;
            self.own_weight += u64::from(weight);
        }
        self.takes_own_stacks && ![own.collector, own.sampler].contains(&self.last_address)
    }

    /// Catches up with tasks that have come and gone, by the time base that `changed_by` gives.
    /// All records must have been added. `forget` is shown each address that is no longer known.
    pub fn refresh_tasks(&mut self, changed_by: &dyn Fn() -> u64, forget: &dyn Fn(TaskAddress)) {
        self.follow_commands();
        let time = self.time_of(changed_by()).filter(|_| self.has_begun);
        let time = time.unwrap_or(0).min(self.stream.end());
        self.tasks.refresh(time, forget, &mut self.stream.out);
        self.mark_task_changes();
        self.last_task = None;
        self.update_chosen();
    }

    /// Finds the commands that have begun while the collector was waiting, so that what they have done
    /// is not taken for their shells'. It must come before the records so far are added.
    #[inline]
    pub fn follow_commands(&mut self) {
        loop {
            let now = self.clock.now();
            let known_until = core::mem::replace(&mut self.commands_known_until, now);
            // Adding a command may wait in its turn.
            if !(self.tasks.list.is_behind() && self.add_commands(known_until)) {
                return;
            }
        }
    }

    /// Looks for commands that DOS has not told of yet.
    pub(crate) fn find_commands(&mut self) {
        self.add_commands(self.commands_known_until);
    }

    /// A command has begun after this reading of the time base, and after it was loaded. Returns
    /// whether there was any.
    #[cold]
    #[inline(never)]
    fn add_commands(&mut self, after: u64) -> bool {
        let latest = if self.has_begun { self.now() } else { 0 };
        let in_run = |micros: Micros| micros.saturating_sub(self.origin).min(latest);
        let time_of = |time_base| in_run(self.clock.micros(time_base));
        let (after, system) = (time_of(after), &self.resolver.map.system);
        let date = |seen: &SeenTask| after.max(system.loaded_at(seen.seglist).map_or(0, in_run));
        (self.tasks).add_commands(&date, &time_of, &mut self.stream.out);
        let has_any = !self.tasks.changes.is_empty();
        self.mark_task_changes();
        self.last_task = None;
        has_any
    }

    /// The task that is at `address`, or was there last.
    pub fn task_at(&mut self, address: TaskAddress) -> KnownTask {
        self.follow_commands();
        let time = self.last_time.min(self.stream.end());
        let task = self.tasks.at(address, time, &mut self.stream.out);
        if !self.tasks.changes.is_empty() {
            self.mark_task_changes();
        }
        task
    }

    /// The task that was at `address` at this reading of the time base.
    pub fn task_then(&mut self, address: TaskAddress, time_base: u64) -> KnownTask {
        let present = self.task_at(address);
        let time = self.time_of(time_base).unwrap_or(0);
        self.tasks.former(address, time).unwrap_or(present)
    }

    /// Writes what is known of the tasks and has been put off. It must come before the recording ends.
    pub fn finish_tasks(&mut self) {
        self.tasks.add_resting(&mut self.stream.out);
        self.mark_task_changes();
    }

    fn mark_task_changes(&mut self) {
        for mark in self.tasks.changes.drain(..) {
            self.stream.out.add_mark(&mark);
        }
    }

    /// Whether the task at `address` is there, and not ready to run.
    pub(crate) fn is_waiting(&mut self, address: TaskAddress) -> bool {
        let record = self.inspector.capture(address);
        record.is_some_and(|it| {
            !it.flags()
                .contains(hieronymus_recording::SampleFlags::READY)
        })
    }

    /// The stack of the task at `address`, which is not running, unless it has ended.
    pub fn stack_of(&mut self, address: TaskAddress) -> Option<StackId> {
        let record = self.inspector.capture(address)?;
        Some(rare_stack(
            &mut self.resolver,
            record,
            false,
            &mut self.stream.out,
        ))
    }

    /// The stack in the record of a task that was not running.
    pub(crate) fn resolve(&mut self, record: Record) -> StackId {
        rare_stack(&mut self.resolver, record, false, &mut self.stream.out)
    }
}

/// One copy of the resolver's code serves all but the plain samples.
#[inline(never)]
fn rare_stack(
    resolver: &mut Resolver<impl System>,
    record: Record,
    is_68k: bool,
    out: &mut Encoder,
) -> StackId {
    resolver.stack(record, is_68k, out)
}
