//! The sum of a recording's events.

mod clock;
mod modules;
mod stacks;

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;

use hieronymus_recording::{
    Event, Mark, MarkKind, Micros, Run, Sample, Stack, StackId, Status, Task, TaskId, TaskRole,
    Unit, Zone, limits,
};

use crate::Options;
use crate::number::scale;
use crate::timeline::{FrameTimes, Timeline};
use clock::Clock;
pub use modules::ModuleInfo;
pub use stacks::{Row, State};
pub(crate) use stacks::{StackSet, Stacks, Who};

const MOST_LABELS: usize = 1000;
const MOST_ZONES: usize = 4096;
/// Taken for the rate while the run's own event is missing.
const USUAL_RATE: u32 = 1000;

/// Stands for a task whose event is missing.
static UNKNOWN_TASK: Task = Task {
    id: TaskId(u32::MAX),
    name: String::new(),
    program: String::new(),
    process_id: 0,
    parent: None,
    priority: 0,
    role: TaskRole::Ordinary,
};

/// The sum of the events so far. It takes 16 bytes for a stack, and nothing for a sample.
pub struct Profile {
    /// Samples before this time may take the usual path. It is 0 while they need a closer look.
    quick_until: Micros,
    samples: u64,
    pub(crate) stacks: Stacks,
    pub(crate) clock: Clock,
    run: Option<Box<Run>>,
    spikes: bool,
    timeline: Option<Box<Timeline>>,
    /// Both by id.
    tasks: Vec<Option<Box<Task>>>,
    modules: Vec<Option<Box<ModuleInfo>>>,
    labels: Vec<Mark>,
    pub(crate) more_labels: usize,
    zones: Vec<Zone>,
    pub(crate) refused: u64,
}

impl Profile {
    /// An empty profile, which will keep the samples between `options.from` and `options.until`.
    pub fn new(options: &Options) -> Self {
        let mut profile = Self {
            quick_until: 0,
            samples: 0,
            stacks: Stacks::new(),
            clock: Clock::new(options),
            run: None,
            spikes: options.spikes,
            timeline: None,
            tasks: Vec::new(),
            modules: Vec::new(),
            labels: Vec::new(),
            more_labels: 0,
            zones: Vec::new(),
            refused: 0,
        };
        profile.prepare_timeline(false);
        profile
    }

    /// Makes the timeline if anything calls for one, and tells it the run's unit.
    fn prepare_timeline(&mut self, has_frames: bool) {
        self.quick_until = 0;
        let waits = self.run().is_some_and(|run| run.waits);
        if has_frames || waits || self.spikes || self.timeline.is_some() {
            let (rate, counts_events) = (self.rate(), self.event().is_some());
            let timeline = self
                .timeline
                .get_or_insert_with(|| Box::new(Timeline::new(self.spikes)));
            timeline.set_unit(rate, counts_events);
        }
    }

    /// Adds any event. One that is beyond the [`limits`] is only counted, and the report says so.
    pub fn add(&mut self, event: Event) {
        if self.take(event).is_none() {
            self.refused += 1;
        }
    }

    fn take(&mut self, event: Event) -> Option<()> {
        match event {
            Event::Sample(sample) => self.add_sample(&sample),
            Event::Stack(stack) => self.stacks.add(stack)?,
            Event::Mark(mark) if mark.time < limits::TIME => self.add_mark(mark),
            Event::Status(status) => self.clock.read(*status),
            Event::Run(run) => {
                self.run = Some(run);
                self.prepare_timeline(false);
            }
            Event::Task(task) if task.id.0 < limits::TASKS => {
                let id = task.id.0;
                *slot(&mut self.tasks, id) = Some(task);
            }
            Event::Module(module) => {
                let id = module.id;
                self.module_mut(id)?.module = *module;
            }
            Event::Slots(slots) => self.module_mut(slots.module)?.add_slots(*slots),
            Event::Names(names) => {
                let id = names.module;
                self.module_mut(id)?.names = Some(names);
            }
            Event::Zone(zone) => {
                let key = (zone.task, &zone.path);
                match self
                    .zones
                    .binary_search_by(|old| (old.task, &old.path).cmp(&key))
                {
                    Ok(at) => self.zones[at] = *zone,
                    Err(at) if self.zones.len() < MOST_ZONES => self.zones.insert(at, *zone),
                    Err(_) => return None,
                }
            }
            Event::Mark(_) | Event::Task(_) => return None,
        }
        Some(())
    }

    /// The same as [`add`](Self::add), but quicker.
    #[inline]
    pub fn add_stack(&mut self, stack: Stack) {
        if !self.stacks.add_quickly(stack) {
            self.add_stack_with_care(stack);
        }
    }

    #[cold]
    #[inline(never)]
    fn add_stack_with_care(&mut self, stack: Stack) {
        self.refused += u64::from(self.stacks.add(stack).is_none());
    }

    /// The same as [`add`](Self::add), but quicker.
    #[inline]
    pub fn add_sample(&mut self, sample: &Sample) {
        if sample.time < self.quick_until && self.stacks.counter().count(sample) {
            self.samples += 1;
            self.clock.last_sample = sample.time;
        } else {
            self.add_sample_with_care(sample);
        }
    }

    /// Adds events for as long as they are usual samples, and returns how many that were. This loop
    /// calls nothing, and so is the quickest way.
    #[inline(never)]
    pub fn add_usual_samples(&mut self, events: &[Event]) -> usize {
        // The upper halves are quicker to compare, and leave out only what is near an `UNTIL`.
        let until = (self.quick_until >> 32) as u32;
        let mut counter = self.stacks.counter();
        let mut rest = events.iter();
        while let [Event::Sample(sample), ..] = rest.as_slice()
            && ((sample.time >> 32) as u32) < until
            && counter.count(sample)
        {
            rest.next();
        }
        let count = events.len() - rest.len();
        self.samples += count as u64;
        if let [.., Event::Sample(last)] = &events[..count] {
            self.clock.last_sample = last.time;
        }
        count
    }

    #[inline(never)]
    fn add_sample_with_care(&mut self, sample: &Sample) {
        let mut sample = *sample;
        if sample.task.0 >= limits::TASKS
            || sample.stack.0 >= self.stacks.len()
            || sample.time >= limits::TIME
        {
            self.refused += 1;
            return;
        }
        self.clock.saw(sample.time);
        let running = State::of(sample.flags) == State::Running;
        let counts = self.clock.counts(sample.time);
        let straddles = self.clock.from != 0 || sample.time > self.clock.until;
        if straddles && sample.weight > 1 && (!running || self.event().is_none()) {
            // A heavy sample keeps the part of its weight that lies within the range.
            let span = self.micros(sample.weight.into());
            let within = self
                .clock
                .within(sample.time.saturating_sub(span), sample.time);
            sample.weight = scale(sample.weight.into(), within, span) as u32;
            sample.time = sample.time.min(self.clock.until);
        }
        if !self.clock.counts(sample.time) || sample.weight == 0 && !counts {
            return;
        }
        self.stacks.count(&sample);
        self.samples += u64::from(running && counts);
        if let Some(timeline) = &mut self.timeline {
            timeline.add_sample(&sample, &self.stacks);
        } else if running && self.clock.paused_since.is_none() {
            self.quick_until = self.clock.until;
        }
    }

    fn add_mark(&mut self, mark: Mark) {
        self.clock.saw(mark.time);
        match mark.kind {
            MarkKind::Pause => {
                self.clock.paused_since.get_or_insert(mark.time);
                self.quick_until = 0;
                self.timeline
                    .iter_mut()
                    .for_each(|timeline| timeline.pause());
            }
            MarkKind::FrameEnd(task) if self.clock.counts(mark.time) => {
                if self.timeline.is_none() {
                    self.prepare_timeline(true);
                }
                if let Some(timeline) = &mut self.timeline {
                    timeline.end_frame(task, mark.time, &self.stacks);
                }
            }
            MarkKind::Resume => self.clock.resume(mark.time),
            MarkKind::Label { .. } if (self.clock.from..=self.clock.until).contains(&mark.time) => {
                if self.labels.len() < MOST_LABELS {
                    self.labels.push(mark);
                } else {
                    self.more_labels += 1;
                }
            }
            _ => {}
        }
    }

    /// Forgets the samples and marks so far, but no stack, task or name: for a live display.
    pub fn clear_samples(&mut self) {
        self.stacks.clear_weights();
        self.clock.restart();
        (self.samples, self.more_labels) = (0, 0);
        self.labels.clear();
        self.timeline = None;
        self.prepare_timeline(false);
    }

    /// `None` if its event is missing.
    pub fn run(&self) -> Option<&Run> {
        self.run.as_deref()
    }

    /// The hardware event that running weights count; `None` if they count time.
    pub fn event(&self) -> Option<&str> {
        match &self.run()?.unit {
            Unit::Event(name) => Some(name),
            Unit::Time => None,
        }
    }

    /// How much weight makes a second. Waiting and ready weights are time in any run.
    pub fn rate(&self) -> u32 {
        self.run().map_or(USUAL_RATE, |run| run.rate.max(1))
    }

    /// The time that a weight stands for.
    pub fn micros(&self, weight: u64) -> Micros {
        scale(weight, 1_000_000, self.rate().into())
    }

    /// How many samples found a task running, the profiler's own included.
    pub fn samples(&self) -> u64 {
        self.samples
    }

    /// The time that was sampled: within the range, and not paused.
    pub fn elapsed(&self) -> Micros {
        self.clock.elapsed()
    }

    pub fn paused(&self) -> Micros {
        self.clock.paused()
    }

    /// The sampler's counts within the range. Its `time` is the unpaused time that they cover.
    pub fn status(&self) -> Status {
        self.clock.books()
    }

    /// In order of their ids.
    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.tasks.iter().flatten().map(|task| &**task)
    }

    /// A task. If its event is missing, it is one with no name and an id that no other has.
    pub fn task(&self, id: TaskId) -> &Task {
        self.tasks
            .get(id.0 as usize)
            .and_then(Option::as_deref)
            .unwrap_or(&UNKNOWN_TASK)
    }

    /// A task's name; `?` if it has none.
    pub fn task_name(&self, id: TaskId) -> &str {
        let name = self.task(id).name.as_str();
        if name.trim_ascii().is_empty() {
            "?"
        } else {
            name
        }
    }

    /// Every stack but the empty one, in order of their ids.
    pub fn stacks(&self) -> impl Iterator<Item = Stack> {
        (1..self.stacks.len()).map(|id| self.stacks.get(id))
    }

    /// A stack and then those of its callers, so the innermost frame comes first.
    pub fn frames(&self, stack: StackId) -> impl Iterator<Item = Stack> {
        let get = |id: StackId| {
            (1..self.stacks.len())
                .contains(&id.0)
                .then(|| self.stacks.get(id.0))
        };
        core::iter::successors(get(stack), move |stack| get(stack.callers))
    }

    /// The frame times of each task that has marked frames, up to eight.
    pub fn frame_times(&self) -> Vec<FrameTimes> {
        let frames = self.timeline.iter().flat_map(|timeline| &timeline.frames);
        frames.filter_map(|frames| frames.times()).collect()
    }

    /// The timeline as it would be if the run ended here.
    pub(crate) fn timeline(&self) -> Option<Timeline> {
        Some(
            self.timeline
                .as_ref()?
                .settled(self.clock.end(), &self.stacks),
        )
    }

    /// The first thousand [`MarkKind::Label`] marks within the range.
    pub fn labels(&self) -> &[Mark] {
        &self.labels
    }

    /// The latest totals of each zone, for the whole run. Each comes before those inside it.
    pub fn zones(&self) -> &[Zone] {
        &self.zones
    }
}

/// The entry of a table that is indexed by id, which grows to have it.
pub(crate) fn slot<T: Default>(table: &mut Vec<T>, id: u32) -> &mut T {
    if table.len() <= id as usize {
        table.resize_with(id as usize + 1, T::default);
    }
    &mut table[id as usize]
}
