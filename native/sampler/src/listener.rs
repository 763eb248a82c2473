//! Takes into the stream what is counted and not sampled: calls, allocations, and what programs say through
//! `hieronymus.library`.
//!
//! The library sends a mark together with the figures of its instant, and the collector takes its own
//! readings at a known place among those messages. So all are added in the order of their times,
//! however late the collector runs.

use alloc::boxed::Box;
use alloc::format;
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::mem;

use amiga::clock::Clock;
use amiga::event::HardwareEvent;
use amiga::memory::Locked;
use amiga::signal::Signals;
use amiga::system::Forbid;
use amiga::{heap, memory, text};
use hieronymus_capture::{
    CallCounter, Instant, Intervals, MemoryFollower, Reading, TaskAddress, Word, ZoneKey,
};
use hieronymus_channel::ring::{Position, Receiver};
use hieronymus_channel::{
    self as channel, Counters, FaultReport, Kind, Mark, Message, ZoneReport, reporter,
};
use hieronymus_recording::{
    CallTimes, Count, Event, MarkKind, MemoryStop, StraddlingCall, ZoneCode, ZoneFaults, ZoneTimes,
};

use crate::counting::loaded_files::LoadedFiles;
use crate::counting::patcher::Patcher;
use crate::counting::plan::CountingPlan;
use crate::os::Intake;
use crate::outcome::StartError;
use crate::shared::SharedState;

/// How often the ring is emptied for one report of the zones. Another profiler that does not run
/// can keep its own ring full for ever.
const MOST_ATTEMPTS: usize = 32;

/// The stubs, while this run has the use of them.
struct Counting {
    patcher: Patcher,
    plan: CountingPlan,
    counters: Counters,
    files: LoadedFiles,
    /// The most frames that a stack keeps.
    depth: u32,
    /// The bytes of our heap when sampling began.
    heap_at_start: u32,
}

impl Counting {
    /// The system's free bytes, were it not for what we have taken since the start.
    fn system_free(&self) -> u64 {
        let taken = i64::from(heap::taken_bytes()) - i64::from(self.heap_at_start);
        u64::from(memory::free_bytes()).saturating_add_signed(taken)
    }
}

/// The instant at which the collector has read the counters itself.
struct Present {
    ticks: u64,
    has_zones: bool,
}

pub struct Listener {
    clock: Clock,
    /// The library's messages; `None` if it is not listened to.
    ring: Option<Receiver>,
    counting: Option<Counting>,
    intervals: Intervals,
    has_zones: bool,
    /// The tables whose tasks had gone before the start. They count again if a call of theirs ends.
    abandoned: Vec<u64>,
    /// The values of the stubs' counters at a mark, and at the present.
    at_mark: Vec<u32>,
    at_present: Vec<u32>,
}

/// Names the values of `Block::counters`; `None` if there are no stubs, and so no values.
fn reading(values: &[u32]) -> Option<Reading<'_>> {
    let (&[notices, lost], sites) = values.split_first_chunk()?;
    Some(Reading {
        notices,
        lost,
        sites,
    })
}

impl Listener {
    /// Claims the stubs if there is a plan, but patches nothing yet.
    pub fn new(clock: Clock, plan: Option<CountingPlan>, depth: u32) -> Result<Self, StartError> {
        let mut listener = Self {
            clock,
            ring: None,
            counting: None,
            intervals: Intervals::default(),
            has_zones: false,
            abandoned: Vec::new(),
            at_mark: Vec::new(),
            at_present: Vec::new(),
        };
        if let Some(plan) = plan {
            let has_notices =
                plan.memory || plan.asked.locks || plan.asked.files || !plan.asked.frame.is_empty();
            let patcher = Patcher::claim(has_notices, depth)?;
            let counters = patcher.block.counters();
            listener.at_present.reserve(counters.capacity());
            listener.counting = Some(Counting {
                patcher,
                plan,
                counters,
                files: LoadedFiles::default(),
                depth,
                heap_at_start: 0,
            });
        }
        Ok(listener)
    }

    /// Patches the slots. That comes before any delay, in which a program may get interfaces of its own.
    pub fn patch_slots(&mut self) -> amiga::Result<()> {
        (self.counting.as_mut()).map_or(Ok(()), |it| it.patcher.patch(&it.plan.patches))
    }

    /// The signal that calls for [`patch_context`](Self::patch_context), during a delay too.
    pub fn context_signals(&self) -> Signals {
        let signals = self
            .counting
            .as_ref()
            .map(|it| it.patcher.context_signals());
        signals.unwrap_or_default()
    }

    /// Patches the context that a program is waiting to be given, if any.
    pub fn patch_context(&mut self) {
        self.counting
            .iter_mut()
            .for_each(|it| it.patcher.patch_context());
    }

    /// Patches the functions of the files that have been loaded. The calls and the samples so far must
    /// have been taken in. `is_news` says that a program has started or ended.
    pub fn follow_loads(&mut self, is_news: bool, intake: &mut Intake) {
        if let (Some(calls), Some(it)) = (&mut self.intervals.calls, &mut self.counting) {
            it.files.attach(true, &mut it.patcher.routes, calls, intake);
            if is_news {
                it.files.introduce(intake);
            }
        }
    }

    /// Begins to count and, if it has the sampler's state to show the zones to, to hear the library. Time
    /// begins here: what zones have done before is left out.
    pub fn start(&mut self, shared: Option<Rc<Locked<SharedState>>>, intake: &mut Intake) {
        let counters = self.counting.as_ref().map(|it| it.counters);
        // The samples are worth having without the library's zones and marks.
        let ring = shared.map(|it| Receiver::open(counters, it));
        if let Some(Err(_)) = ring {
            self.intervals.zones.note_unheard();
        }
        self.ring = ring.and_then(Result::ok);
        self.look_for_other_library();
        if let Some(Counting {
            patcher,
            plan,
            files,
            ..
        }) = &mut self.counting
        {
            (intake.stream.out).add(&Event::Counting(Box::new(plan.asked.clone())));
            let functions = mem::take(&mut plan.patches).into_iter();
            let calls = self.intervals.calls.insert(CallCounter::new(
                functions.map(|patch| patch.function).collect(),
                plan.takes_all_tasks,
                plan.asked.frame.is_empty(),
            ));
            calls.memory = plan
                .memory
                .then(|| MemoryFollower::new(plan.takes_all_tasks).into());
            plan.notes.drain(..).for_each(|note| calls.note_probe(note));
            *files = LoadedFiles::new(mem::take(&mut plan.files), calls);
            files.attach(false, &mut patcher.routes, calls, intake);
            files.introduce(intake);
            patcher.routes.reset_counts();
        }
        let present = self.read_present(true, &mut |this, end| {
            while let Some(ring) = &this.ring
                && let Some(message) = ring.take(end, &mut this.at_mark)
            {
                match message {
                    Message::Zone(report) => this.note_earlier_zone(&report, intake),
                    Message::Mark(mark) if mark.kind == Kind::NEW_TABLE => {
                        this.note_table(mark.time, mark.task, intake)
                    }
                    _ => {}
                }
            }
        });
        intake.begin(present.ticks);
        if let (Some(calls), Some(stubs)) = (&mut self.intervals.calls, &mut self.counting)
            && let Some(reading) = reading(&self.at_present)
        {
            calls.skip(reading, &stubs.patcher.routes, intake);
            if let Some(memory) = &mut calls.memory {
                stubs.patcher.routes.follow_blocks(Some(stubs.depth));
                stubs.heap_at_start = heap::taken_bytes();
                memory.system_free = stubs.system_free();
                let first = memory.start().map(Box::new).map(Event::Memory);
                first.iter().for_each(|it| intake.stream.out.add(it));
            }
        }
    }

    /// For a zone from before the start. Its task may have ended without closing the library.
    fn note_earlier_zone(&mut self, report: &ZoneReport, intake: &mut Intake) {
        let present = intake.tasks.identity(TaskAddress(report.task));
        if present.is_some_and(|(id, command)| channel::owner(id, command) == report.owner) {
            self.note_table(report.table, report.task, intake);
        } else if !self.abandoned.contains(&report.table) {
            self.abandoned.push(report.table);
            reporter::retire_table(report.table);
        }
    }

    /// Finds a table's task while that is still there.
    fn note_table(&mut self, table: u64, task: u32, intake: &mut Intake) {
        self.has_zones = true;
        (self.intervals.zones).task_of(table, || intake.task_then(TaskAddress(task), table).id);
    }

    pub fn signals(&self) -> Signals {
        let ring = self.ring.as_ref().map(Receiver::signals);
        let stubs = self.counting.as_ref().map(|it| it.patcher.routes.signals());
        ring.unwrap_or_default() | stubs.unwrap_or_default()
    }

    /// Follows tasks and modules that may have come and gone. The calls so far must have been read.
    pub fn refresh(&mut self, intake: &mut Intake) {
        let exists = |task| intake.tasks.exists(task);
        (self.intervals.zones).find_ended(intake.now(), &exists, &reporter::retire_table);
        self.intervals
            .calls
            .iter_mut()
            .for_each(CallCounter::forget_sites);
        (self.intervals.calls.iter_mut()).for_each(|it| it.locks.forget_ended(intake));
        if let Some((memory, stubs)) = self.memory() {
            memory.find_ended(stubs.patcher.block.shared.written.get(), intake);
        }
        if let Some(counting) = self.counting.as_ref().filter(|it| !it.plan.takes_all_tasks) {
            let others = intake.chosen.others.iter().map(|task| task.address);
            counting.patcher.block.ignore_only(others);
        }
    }

    fn memory(&mut self) -> Option<(&mut MemoryFollower, &Counting)> {
        let memory = self.intervals.calls.as_mut()?.memory.as_deref_mut()?;
        Some((memory, self.counting.as_ref()?))
    }

    /// Looks at the system before an interval ends, and stops following blocks if that is no longer safe.
    fn check_memory(&mut self, now: Instant) {
        let Some((memory, stubs)) = self.memory() else {
            return;
        };
        if memory.is_following() {
            memory.system_free = stubs.system_free();
            if stubs.patcher.may_miss_frees() {
                memory.discard(MemoryStop::Displaced);
            } else if heap::is_low() {
                memory.stop(MemoryStop::OutOfMemory, now.time);
            }
        }
        if !memory.is_following() {
            stubs.patcher.routes.follow_blocks(None);
        }
    }

    /// Takes the library's messages. They must come before the samples of the same time.
    pub fn drain(&mut self, intake: &mut Intake) {
        if let Some(ring) = self.ring.as_ref().filter(|it| it.has_news()) {
            self.take_messages(ring.end(), intake);
        }
    }

    /// Adds the calls so far, while their tasks and their code are still there.
    pub fn read_calls(&mut self, intake: &mut Intake) {
        if self.counting.is_some() {
            self.catch_up(false, intake);
        }
    }

    /// Where the main process is behind, an interval gets longer instead, and nothing is lost.
    pub fn end_interval(&mut self, intake: &mut Intake) {
        let now = self.catch_up(true, intake);
        self.check_memory(now);
        if !intake.stream.is_full() {
            self.intervals.end(now, &mut intake.stream);
        }
    }

    /// Ends an epoch, and forgets what has been gone for more than so many.
    pub fn forget_unused(&mut self, epochs: u32, intake: &mut Intake) {
        (self.intervals.calls.iter_mut()).for_each(|it| it.locks.renew(intake));
        (self.intervals).forget_unused(epochs, &|task| intake.tasks.exists(task));
    }

    /// Whether any program is known to have zones.
    pub fn has_zones(&self) -> bool {
        self.has_zones
    }

    /// Sets a mark of the user's, at the present.
    pub fn mark(&mut self, kind: MarkKind, intake: &mut Intake) {
        let now = self.catch_up(matches!(kind, MarkKind::Label { .. }), intake);
        self.intervals.user_mark(kind, now, &mut intake.stream);
        (self.intervals.calls.iter_mut()).for_each(|it| it.pause_locks(now.time, intake));
    }

    /// Writes the last intervals, and takes the patches back. A second call does nothing.
    pub fn finish(&mut self, intake: &mut Intake) {
        let mut now = self.catch_up(true, intake);
        // No later interval could take the zones that have had room.
        now.has_zones = true;
        self.look_for_other_library();
        self.check_memory(now);
        if let (Some(calls), Some(stubs)) = (&mut self.intervals.calls, &mut self.counting) {
            let of_files = stubs.files.finish(calls, now.time);
            calls.note_displaced(stubs.patcher.displaced() + of_files);
            if let Some(note) = stubs.patcher.note_on_contexts() {
                calls.note_probe(note);
            }
            calls.settle();
            calls
                .locks
                .finish(now.time.min(intake.stream.end()), intake);
        }
        self.intervals.end(now, &mut intake.stream);
        (self.ring, self.counting, self.intervals) = (None, None, Intervals::default());
    }

    fn look_for_other_library(&mut self) {
        let other = self.ring.as_ref().and_then(|_| reporter::other_library());
        if let Some((version, revision)) = other {
            (self.intervals.zones).note_other_library(format!("{version}.{revision}"));
        }
    }

    /// Adds all that has happened up to the present, of the zones too if it `wants_zones`.
    fn catch_up(&mut self, wants_zones: bool, intake: &mut Intake) -> Instant {
        let take = &mut |this: &mut Self, end| this.take_messages(end, intake);
        let present = self.read_present(wants_zones, take);
        if let (Some(calls), Some(stubs)) = (&mut self.intervals.calls, &self.counting)
            && let Some(reading) = reading(&self.at_present)
        {
            calls.read(reading, &stubs.patcher.routes, intake);
            calls.close_frames();
        }
        Instant {
            time: intake.time_of(present.ticks).unwrap_or(0),
            has_calls: true,
            has_zones: present.has_zones,
        }
    }

    /// Reads the counters and has the zones reported at one instant. `take` is to take the ring's
    /// messages up to that.
    fn read_present(
        &mut self,
        wants_zones: bool,
        take: &mut dyn FnMut(&mut Self, Position),
    ) -> Present {
        let asks = wants_zones && self.ring.is_some();
        let (mut first, mut attempts) = (None, 0);
        loop {
            let forbid = Forbid::new();
            let ticks = self.clock.now();
            let has_zones =
                asks && reporter::report_zones(&forbid, *first.get_or_insert(ticks), ticks);
            if let Some(counting) = &self.counting {
                // The vector has the capacity, so nothing is allocated under `Forbid()`.
                let (singles, rows) = counting.counters.read(&forbid);
                self.at_present.clear();
                self.at_present.extend(singles.into_iter().chain(rows));
            }
            let end = self.ring.as_ref().map(Receiver::end);
            drop(forbid);
            end.into_iter().for_each(|end| take(self, end));
            attempts += 1;
            if has_zones || !asks || attempts == MOST_ATTEMPTS {
                return Present { ticks, has_zones };
            }
        }
    }

    fn take_messages(&mut self, end: Position, intake: &mut Intake) {
        let mut has_counters = false;
        while let Some(ring) = &self.ring
            && let Some(message) = ring.take(end, &mut self.at_mark)
        {
            match message {
                Message::Counters => has_counters = true,
                Message::Zone(it) if it.calls == 0 && self.abandoned.contains(&it.table) => {}
                Message::Zone(report) => self.add_zone(&report, intake),
                Message::Faults(report) => self.add_faults(&report, intake),
                Message::Mark(mark) => self.take_mark(&mark, mem::take(&mut has_counters), intake),
            }
        }
        if let Some(lost @ 1..) = self.ring.as_ref().map(Receiver::take_lost) {
            let text = format!("?lost {lost}").into();
            (intake.stream).mark(intake.now(), MarkKind::Label { task: None, text });
        }
    }

    fn take_mark(&mut self, mark: &Mark, has_calls: bool, intake: &mut Intake) {
        let mut task = || intake.task_then(TaskAddress(mark.task), mark.time).id;
        let kind = match mark.kind {
            Kind::LABEL => MarkKind::Label {
                task: Some(task()),
                text: text::decode(channel::text(&mark.text)).into(),
            },
            Kind::FRAME_END => MarkKind::FrameEnd(task()),
            Kind::PAUSE => MarkKind::Pause,
            Kind::RESUME => MarkKind::Resume,
            Kind::NEW_TABLE => return self.note_table(mark.time, mark.task, intake),
            _ => return,
        };
        let Some(time) = intake.time_of(mark.time) else {
            return;
        };
        if let (Some(calls), Some(stubs)) = (&mut self.intervals.calls, &self.counting)
            && let Some(reading) = reading(&self.at_mark).filter(|_| has_calls)
        {
            calls.read(reading, &stubs.patcher.routes, intake);
        }
        let now = Instant {
            time,
            has_calls,
            has_zones: mark.follows_all_zones != 0,
        };
        self.intervals.mark(kind, now, &mut intake.stream);
        (self.intervals.calls.iter_mut()).for_each(|it| it.pause_locks(time, intake));
    }

    fn add_faults(&mut self, report: &FaultReport, intake: &mut Intake) {
        let zones = &mut self.intervals.zones;
        let task = zones.task_of(report.table, || intake.task_at(TaskAddress(report.task)).id);
        zones.add_faults(&ZoneFaults {
            task,
            unmatched: report.unmatched,
            unmeasured: report.unmeasured,
            open: report.open,
            is_closed: report.is_closed != 0,
        });
    }

    fn add_zone(&mut self, report: &ZoneReport, intake: &mut Intake) {
        self.has_zones = true;
        self.abandoned.retain(|&table| table != report.table);
        let net = |ticks, calls: u64| {
            (self.clock.nanos(ticks)).saturating_sub(calls * u64::from(report.overhead_nanos))
        };
        let count = |(&item, &count): (&u8, &u64)| {
            let event = HardwareEvent::of(item.into())?.name.into();
            Some(Count { event, count })
        };
        let items = report.items.iter().take_while(|&&item| item != 0);
        let start = Some(report.straddling_start).filter(|&start| start != 0);
        let began = start.and_then(|start| intake.time_of(start));
        let times = ZoneTimes {
            calls: report.calls,
            total_nanos: net(report.ticks, report.calls),
            whole: CallTimes {
                calls: report.whole_calls,
                nanos: net(report.whole_ticks, report.whole_calls),
                min_nanos: net(report.min_ticks, 1),
                max_nanos: net(report.max_ticks, 1),
                max_began: intake.time_of(report.max_start).unwrap_or(0),
            },
            straddling: began.map(|began| StraddlingCall {
                began,
                nanos: net(report.straddling_ticks, 1),
            }),
            counts: items.zip(&report.counts).filter_map(count).collect(),
            is_shadowed: report.is_shadowed != 0,
            ..ZoneTimes::default()
        };
        let (zones, table, number) = (&mut self.intervals.zones, report.table, report.number);
        let task = zones.task_of(table, || intake.task_at(TaskAddress(report.task)).id);
        let parent = Some(report.parent).filter(|&parent| parent != 0);
        let name = || {
            (
                text::decode(channel::text(&report.name)),
                ZoneCode(report.code as u16),
            )
        };
        zones.add(ZoneKey { table, number }, parent, task, name, &times);
    }
}
