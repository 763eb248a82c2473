//! Puts samples and marks into one order of time.

use alloc::vec::Vec;

use amiga::clock::Clock;
use hieronymus_recording::{Event, Mark, MarkKind, Micros, Sample, StackId, TaskId};

use super::resolver::Resolver;
use super::tasks::Tasks;
use crate::capture::{Record, Records, TASK_PLACES, task_place};

/// When so many events wait for the main process, samples are lost rather than memory.
const MOST_WAITING: usize = 24 * 1024;

const NO_TASKS: [(u32, TaskId); TASK_PLACES] = [(0, TaskId(0)); TASK_PLACES];

pub struct Stream {
    pub events: Vec<Event>,
    pub resolver: Resolver,
    pub tasks: Tasks,
    clock: Clock,
    /// When sampling began, since the time base was 0.
    origin: Micros,
    /// Later samples are left out.
    end: Micros,
    /// Marks that no sample has passed yet, the latest first.
    marks: Vec<Mark>,
    /// The time of the next mark, or the end; 0 during a pause. Nothing before it needs a check.
    attention: Micros,
    pub paused: bool,
    pub notes_switches: bool,
    pub takes_own_stacks: bool,
    /// The addresses of tasks whose samples need nothing but their stacks, and who those are.
    usual: [(u32, TaskId); TASK_PLACES],
    /// The last task that was sampled and is not ours.
    last_other: Option<(u32, TaskId)>,
    pub lost: u64,
    /// The weight of the samples of the main process and its writers.
    pub own_weight: u64,
    /// The collector and the sampler task. Their time is measured in other ways, and looking up
    /// their code would only give the collector more to do.
    unread: [u32; 2],
}

impl Stream {
    pub fn new(
        resolver: Resolver,
        tasks: Tasks,
        clock: Clock,
        end: Micros,
        unread: [u32; 2],
    ) -> Self {
        Self {
            events: Vec::new(),
            resolver,
            tasks,
            clock,
            origin: 0,
            end,
            marks: Vec::new(),
            attention: 0,
            paused: false,
            notes_switches: true,
            takes_own_stacks: false,
            usual: NO_TASKS,
            last_other: None,
            lost: 0,
            own_weight: 0,
            unread,
        }
    }

    pub fn begin(&mut self) {
        self.origin = self.clock.micros(self.clock.now());
    }

    /// `None` before the beginning.
    pub fn time_of(&self, time_base: u64) -> Option<Micros> {
        self.clock.micros(time_base).checked_sub(self.origin)
    }

    pub fn now(&self) -> Micros {
        self.time_of(self.clock.now()).unwrap_or(0).min(self.end)
    }

    pub fn left(&self) -> Micros {
        self.end - self.now()
    }

    pub fn is_full(&self) -> bool {
        self.events.len() >= MOST_WAITING
    }

    pub fn mark(&mut self, time: Micros, kind: MarkKind) {
        let later = self.marks.partition_point(|mark| mark.time > time);
        self.marks.insert(later, Mark { time, kind });
        self.attention = 0;
    }

    /// Sends the marks up to `time`.
    #[inline(never)]
    pub fn pass(&mut self, time: Micros) {
        while let Some(mark) = self.marks.pop_if(|mark| mark.time <= time) {
            let is_news = match mark.kind {
                MarkKind::Pause => !core::mem::replace(&mut self.paused, true),
                MarkKind::Resume => core::mem::take(&mut self.paused),
                _ => !self.is_full(),
            };
            if is_news && mark.time <= self.end {
                self.events.push(Event::Mark(mark));
            }
        }
        let next = self
            .marks
            .last()
            .map_or(self.end, |mark| mark.time.min(self.end));
        self.attention = if self.paused { 0 } else { next };
    }

    /// Adds the first record, and then as many usual ones as are earlier than `before`.
    #[inline(always)]
    pub fn add(&mut self, records: &mut Records, before: Option<u64>) {
        let Some(first) = records.peek() else { return };
        let era = (first.head.tick.time >> 32) as u32;
        self.add_with_care(first);
        records.pass();
        let is_usual = |task| self.usual[task_place(task)].0 == task;
        if records
            .peek()
            .is_some_and(|next| is_usual(next.head.tick.task))
            && !self.is_full()
        {
            let before = before.map_or(Some(Micros::MAX), |time| self.time_of(time));
            self.add_usual(records, era, before.unwrap_or(0).min(self.attention));
        }
    }

    /// Nearly every sample takes this loop, which calls nothing and so keeps all in registers. It
    /// ends at the first that needs more, or whose time base has another upper half than `era`.
    #[inline(never)]
    fn add_usual(&mut self, records: &mut Records, era: u32, before: Micros) {
        let (clock, usual, recent) = (self.clock, &self.usual, self.resolver.recent());
        // This is before the beginning, and so wraps, until the upper half has changed.
        let start = clock.micros(u64::from(era) << 32).wrapping_sub(self.origin);
        let most = before.saturating_add_signed(start.cast_signed().wrapping_neg());
        let most = most.min(u32::MAX.into()) as u32;
        let mut events = core::mem::take(&mut self.events);
        records.pass_while(|record| {
            let (stack, tick) = (recent.stack(record)?, &record.head.tick);
            let micros = clock.micros((tick.time as u32).into()) as u32;
            let (address, task) = usual[task_place(tick.task)];
            if (tick.time >> 32) as u32 != era || micros >= most || address != tick.task {
                return None;
            }
            (events.len() != events.capacity()).then(|| {
                events.push(Event::Sample(Sample {
                    time: start.wrapping_add(micros.into()),
                    task,
                    stack,
                    weight: tick.weight,
                    flags: tick.flags,
                }));
            })
        });
        // What it replaces owns nothing.
        core::mem::forget(core::mem::replace(&mut self.events, events));
    }

    #[inline(never)]
    fn add_with_care(&mut self, record: Record) {
        let tick = &record.head.tick;
        let (address, weight) = (tick.task, tick.weight);
        let time = self.time_of(tick.time).unwrap_or(0);
        if time >= self.attention {
            self.pass(time);
            if self.paused || time >= self.end {
                return;
            }
        }
        if self.is_full() {
            self.lost += 1;
            return;
        }
        let task = self.tasks.at(address, &mut self.events);
        let mut is_read = !task.is_profiler;
        if is_read {
            self.switch(address, task.id, time);
        } else if !self.unread.contains(&address) {
            self.own_weight += u64::from(weight);
            is_read = self.takes_own_stacks;
        }
        let stack = match is_read {
            true => self.resolver.stack(record, task.is_68k, &mut self.events),
            false => StackId::EMPTY,
        };
        self.events.push(Event::Sample(Sample {
            time,
            task: task.id,
            stack,
            weight,
            flags: tick.flags,
        }));
    }

    /// Notes that a task which is not ours has the CPU.
    fn switch(&mut self, address: u32, task: TaskId, time: Micros) {
        let last = self.last_other.replace((address, task));
        if self.notes_switches {
            if let Some((address, _)) = last {
                self.usual[task_place(address)].0 = 0;
            }
            if last.is_none_or(|(_, last)| last != task) {
                let kind = MarkKind::Switch(task);
                self.events.push(Event::Mark(Mark { time, kind }));
            }
        }
        self.usual[task_place(address)] = (address, task);
    }

    /// Catches up with tasks and code that have come and gone. All records must have been added.
    pub fn refresh(&mut self) {
        self.resolver.check_modules();
        self.tasks.refresh(&mut self.events);
        self.usual = NO_TASKS;
    }
}
