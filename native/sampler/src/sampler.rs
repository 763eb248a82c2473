//! Owns the shared state and all that runs on it, and starts and stops a source.

use alloc::boxed::Box;
use alloc::rc::Rc;
use core::cell::Cell;
use core::ops::RangeInclusive;
use core::sync::atomic::AtomicU32;

use amiga::clock::Clock;
use amiga::debug::Debugger;
use amiga::ledger::Held;
use amiga::memory::{Locked, LockedBytes};
use amiga::paging::Paging;
use amiga::signal::{Signal, Signals};
use amiga::sleep;
use amiga::system::{Forbid, disabled, system};
use amiga::thread::WorkerTask;
use amiga::turn::{self, Preemption};
use hieronymus_capture::{
    Counts, OwnTime, Pace, Record, Request, Ring, RingSize, Tick, Turns, Watch, Word,
};
use hieronymus_channel::directory::{self, ZoneFinder};
use hieronymus_recording::Source as SourceKind;

use crate::glimpses::Glimpses;
use crate::outcome::Refusal;
use crate::sampler_task::hieronymus_interrupt_deferred;
use crate::settings::Settings;
use crate::shared::{Counters, SharedState};
use crate::source::common::{Plan, Source};
use crate::source::event::EventSource;
use crate::source::monitor::MonitorSource;
use crate::source::stack::StackSource;
use crate::source::timer::TimerSource;
use crate::vertical_blank::VerticalBlanks;

const SAMPLER_STACK_BYTES: u32 = 16 * 1024;

/// The fields are dropped in the order in which they depend on each other.
pub struct Sampler {
    source: Option<Box<dyn Source>>,
    _watching_sleeps: Held,
    blanks: Option<VerticalBlanks>,
    task: WorkerTask<SharedState>,
    shared: Rc<Locked<SharedState>>,
    _rings: [LockedBytes; 2],
    _snapshots: Option<LockedBytes>,
    wake: Signal,
    watch_wake: Signal,
    /// `None` if that was not tried.
    preemption: Option<Preemption>,
}

impl Sampler {
    /// Makes the rings and the sampler task. The interrupts will wake the calling task, which is
    /// the collector.
    pub fn new(
        settings: &Settings,
        main_task: u32,
        clock: Clock,
        debugger: &Debugger,
    ) -> amiga::Result<Self> {
        let (wake, watch_wake) = (Signal::new()?, Signal::new()?);
        // At least half a second of samples fit, which outlasts all but a very long `Forbid()`.
        let words = (settings.rate * 12).max(32 * 1024);
        let size = RingSize::new(words, Record::words_for(settings.depth));
        let memory = |size: RingSize| LockedBytes::new(4 * size.words());
        let rings = [memory(size)?, memory(size)?];
        let snapshots = settings.waits.then(|| memory(Watch::size())).transpose()?;
        // Without callers there are no times that a lost turn could change. A profile is whole
        // without the probe and the blanks.
        let has_callers = settings.depth != 0;
        let preemption = has_callers.then(|| turn::probe().ok()).flatten();
        let turns = (preemption == Some(Preemption::CanBeUndone))
            .then(|| Turns::new(system().quantum().into()));
        // SAFETY: the memory is zeroed words. It and the signal outlive the shared state, which
        // outlives the task, the blanks, the source and the watch on sleeps. Nothing that is borrowed from it outlives
        // `self`.
        unsafe {
            let words = |memory: &LockedBytes, size: RingSize| {
                core::slice::from_raw_parts(memory.as_ptr(), size.words())
            };
            let shared = Locked::new(SharedState {
                clock,
                paging: Paging::get(),
                reader: debugger.register_reader(),
                collector: wake.waker(),
                stack_reader: watch_wake.waker(),
                main_task,
                sampler_task: AtomicU32::new(0),
                forbid_rest: AtomicU32::new(0),
                counters: Counters::default(),
                request: Request::default(),
                from_interrupts: Ring::new(words(&rings[0], size), size),
                from_sampler_task: Ring::new(words(&rings[1], size), size),
                seen: [const { AtomicU32::new(0) }; directory::HASHES],
                zones: ZoneFinder::default(),
                wake_after: AtomicU32::new(0),
                patience: AtomicU32::new(0),
                is_watching: AtomicU32::new(0),
                is_overdue: AtomicU32::new(0),
                watch: Watch::new(
                    snapshots
                        .as_ref()
                        .map_or(&[], |it| words(it, Watch::size())),
                ),
                turns,
                handed_over_at: AtomicU32::new(0),
                woken_at: AtomicU32::new(0),
                woken_from: AtomicU32::new(0),
                own_time: OwnTime::default(),
                has_slept: Cell::new(false),
                in_long_call: Cell::new(0),
                is_turn_owed: Cell::new(false),
                glimpses: Glimpses::default(),
            })?;
            let task = WorkerTask::spawn(
                c"Hieronymus sampler",
                i8::MAX,
                SAMPLER_STACK_BYTES,
                hieronymus_interrupt_deferred,
                shared.as_ptr(),
            )?;
            shared.sampler_task.set(task.task() as u32);
            let blanks = has_callers
                .then(|| VerticalBlanks::start(&shared).ok())
                .flatten();
            if blanks.is_none() {
                // Nothing would end a turn. The sampler task has had no request, and so reads none of this.
                (*shared.as_ptr()).turns = None;
            }
            Ok(Self {
                source: None,
                _watching_sleeps: sleep::watch(shared.as_ptr())?,
                blanks,
                task,
                shared: Rc::new(shared),
                _rings: rings,
                _snapshots: snapshots,
                wake,
                watch_wake,
                preemption,
            })
        }
    }

    /// Whether a task that one of ours preempts has the rest of its turn.
    pub fn keeps_turns(&self) -> bool {
        self.shared.turns.is_some() || self.preemption == Some(Preemption::StaysFirst)
    }

    /// The collector's sleep. Returns the signals that have come, when it woke, and whether it had
    /// to wait for them. No other task of ours that sleeps can run before these are read.
    pub fn wait(&mut self, signals: Signals) -> (Signals, u64, bool) {
        self.source.iter_mut().for_each(|it| it.take_up());
        let (got, shared) = (signals.wait(), &*self.shared);
        let wake = (got, shared.own_time.last(), shared.has_slept.get());
        self.source.iter_mut().for_each(|it| it.set_aside());
        wake
    }

    /// The time of our tasks, up to the present.
    pub fn own_time(&self) -> &OwnTime {
        let (shared, alone) = (&*self.shared, Forbid::new());
        (shared.own_time).add(shared.moment(system(), &alone, false));
        &shared.own_time
    }

    /// Has the sampler task run now, and read this task if it `is_asked`. For the probe, while no
    /// source runs.
    pub fn run_sampler_task(&self, is_asked: bool) {
        let tick = Tick {
            task: system().this_task() as u32,
            ..Tick::default()
        };
        if !(is_asked && self.shared.ask_sampler_task(system(), tick)) {
            self.shared.wake_sampler_task(system());
        }
    }

    /// The times of the vertical blanks since the last call.
    pub fn take_blanks(&mut self) -> impl Iterator<Item = u64> {
        self.blanks.iter_mut().flat_map(VerticalBlanks::take)
    }

    /// Only its counters may be used once the sampler has been dropped.
    pub fn shared(&self) -> Rc<Locked<SharedState>> {
        self.shared.clone()
    }

    pub fn clock(&self) -> Clock {
        self.shared.clock
    }

    /// The signal that comes when the records should be drained at once.
    pub fn signals(&self) -> Signals {
        self.wake.signals()
    }

    /// The signal that comes when the watch has a snapshot whose stacks must be read.
    pub fn watch_signals(&self) -> Signals {
        self.watch_wake.signals()
    }

    /// The address of the sampler task.
    pub fn task(&self) -> u32 {
        self.task.task() as u32
    }

    /// The pace for one sample in each `stride` slots of `rate` a second. A sample takes about
    /// `nanos`.
    pub fn pace(&self, rate: u32, stride: u32, nanos: u32) -> Pace {
        let clock = self.clock();
        let cost = (clock.ticks(nanos) / 1000).min(u32::MAX.into()) as u32;
        let second = clock.ticks_per_second();
        Pace::new(second, second / rate * stride, cost)
    }

    /// Stops any other source first.
    pub fn start(&mut self, kind: SourceKind, plan: Plan) -> Result<(), Refusal> {
        self.stop();
        let shared = &*self.shared;
        shared.is_watching.set(plan.watches.into());
        shared.is_overdue.set(0);
        shared.zones.needs_attention.set(1);
        // SAFETY: the program and the shared state are locked, and the source is dropped first.
        self.source = Some(unsafe {
            match (kind, plan.event) {
                (SourceKind::Monitor, Some(_)) => Box::new(EventSource::start(shared, plan)?),
                (SourceKind::Monitor, None) => Box::new(MonitorSource::start(shared, plan)?),
                (SourceKind::Timer, _) => Box::new(TimerSource::start(shared, plan)?),
                (SourceKind::Stack, _) => Box::new(StackSource::start(shared, plan)?),
            }
        });
        Ok(())
    }

    pub fn stop(&mut self) {
        self.source = None;
        self.finish_snapshots();
    }

    pub fn is_running(&self) -> bool {
        self.source.is_some()
    }

    /// Tries to restart a source that has made no sample for a while. Returns whether more can be
    /// expected.
    pub fn revive(&mut self) -> bool {
        self.source.as_mut().is_some_and(|source| source.revive())
    }

    /// Says how much higher than now `TDNestCnt` is in a handler, when no task holds `Forbid()`.
    pub fn set_forbid_rest(&self, more: i32) {
        let rest = i32::from(system().forbid_count()) + more;
        self.shared.forbid_rest.set(rest.cast_unsigned());
    }

    pub fn counts(&self) -> Counts {
        let (shared, counters) = (&*self.shared, &self.shared.counters);
        let lost = counters.lost_by_interrupts.get();
        let timed = [
            &counters.timed_in_samples,
            &counters.timed_in_blanks,
            &counters.timed_in_sampler_task,
        ];
        Counts {
            ticks: counters.ticks.get(),
            missed: counters.missed.get(),
            lost: lost.wrapping_add(counters.lost_by_sampler_task.get()),
            words: (shared.from_interrupts.end()).wrapping_add(shared.from_sampler_task.end()),
            sampler_wakes: counters.sampler_wakes.get(),
            switches: system().switches(),
            untimed_calls: counters.untimed_calls.get(),
            task_switches: counters.task_switches.get(),
            timed: timed.iter().fold(0, |sum, it| sum.wrapping_add(it.get())),
        }
    }

    /// Shows the records that are there now to `take`, oldest first, but for those after `latest`.
    #[inline]
    pub fn drain(&self, latest: u64, take: impl FnMut(Record)) {
        let shared = &*self.shared;
        Ring::drain_both(
            [&shared.from_interrupts, &shared.from_sampler_task],
            latest,
            take,
        );
    }

    /// Has the next sample of each task wake the collector.
    pub fn forget_tasks(&self) {
        self.shared.seen.iter().for_each(|task| task.set(0));
    }

    /// Has the next sample of a task at this address wake the collector.
    pub fn forget_task(&self, address: u32) {
        self.shared.seen(address).set(0);
    }

    /// Has the samples of the task at this address wake nobody.
    pub fn know_task(&self, address: u32) {
        self.shared.seen(address).set(address);
    }

    pub fn watch(&self) -> &Watch<'static> {
        &self.shared.watch
    }

    /// The present count of task switches, as the watch's snapshots have it.
    pub fn watched_switches(&self) -> u32 {
        self.shared.watched_switches(system())
    }

    /// Has the watch's snapshots reach up to its last look.
    pub fn finish_snapshots(&self) {
        if self.shared.is_watching.get() != 0 {
            disabled(|| self.shared.watch.write_quiet());
        }
    }

    /// See [`SharedState::wake_within`].
    pub fn wake_within(&self, ticks: Option<RangeInclusive<u32>>) {
        self.shared.wake_within(ticks);
    }
}
