//! Owns the shared state and all that runs on it, and starts and stops a source.

use alloc::boxed::Box;
use core::sync::atomic::AtomicU32;

use amiga::clock::Clock;
use amiga::debug::Debugger;
use amiga::memory::{Locked, LockedBytes};
use amiga::paging::Paging;
use amiga::signal::{Signal, Signals};
use amiga::system::system;
use amiga::thread::WorkerTask;
use hieronymus_capture::{Counts, Pace, Record, Request, Ring, RingSize, Word};
use hieronymus_recording::Source as SourceKind;

use crate::outcome::Refusal;
use crate::sampler_task::hieronymus_interrupt_deferred;
use crate::settings::Settings;
use crate::shared::{Counters, MOST_READY, SEEN_TASKS, SharedState};
use crate::source::common::{Plan, Source};
use crate::source::event::EventSource;
use crate::source::monitor::MonitorSource;
use crate::source::stack::StackSource;
use crate::source::timer::TimerSource;

const SAMPLER_STACK_BYTES: u32 = 16 * 1024;

/// The fields are dropped in the order in which they depend on each other.
pub struct Sampler {
    source: Option<Box<dyn Source>>,
    task: WorkerTask<SharedState>,
    shared: Locked<SharedState>,
    _rings: [LockedBytes; 2],
    wake: Signal,
}

impl Sampler {
    /// Makes the rings and the sampler task. The interrupts will wake the calling task, which is
    /// the collector.
    pub fn new(settings: &Settings, clock: Clock, debugger: &Debugger) -> amiga::Result<Self> {
        let wake = Signal::new()?;
        // At least half a second of samples fit, which outlasts all but a very long `Forbid()`.
        let words = (settings.rate * 10).max(32 * 1024);
        let size = RingSize::new(words, Record::words_for(settings.depth));
        let memory = || LockedBytes::new(4 * size.words());
        let rings = [memory()?, memory()?];
        // SAFETY: the memory is zeroed words. It and the signal outlive the shared state, which
        // outlives the task and the source. Nothing that is borrowed from it outlives `self`.
        unsafe {
            let ring = |memory: &LockedBytes| {
                Ring::new(
                    core::slice::from_raw_parts(memory.as_ptr(), size.words()),
                    size,
                )
            };
            let shared = Locked::new(SharedState {
                clock,
                paging: Paging::get(),
                reader: debugger.register_reader(),
                collector: wake.waker(),
                sampler_task: AtomicU32::new(0),
                forbid_rest: AtomicU32::new(0),
                counters: Counters::default(),
                request: Request::default(),
                from_interrupts: ring(&rings[0]),
                from_sampler_task: ring(&rings[1]),
                seen: [const { AtomicU32::new(0) }; SEEN_TASKS],
                wake_after: AtomicU32::new(0),
                ready: [const { AtomicU32::new(0) }; MOST_READY],
                ready_tick: AtomicU32::new(0),
            })?;
            let task = WorkerTask::spawn(
                c"Hieronymus sampler",
                i8::MAX,
                SAMPLER_STACK_BYTES,
                hieronymus_interrupt_deferred,
                shared.as_ptr(),
            )?;
            shared.sampler_task.set(task.task() as u32);
            Ok(Self {
                source: None,
                task,
                shared,
                _rings: rings,
                wake,
            })
        }
    }

    pub fn clock(&self) -> Clock {
        self.shared.clock
    }

    /// The signal that comes when the records should be drained at once.
    pub fn signals(&self) -> Signals {
        self.wake.signals()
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
        let counters = &self.shared.counters;
        let lost = counters.lost_by_interrupts.get();
        Counts {
            ticks: counters.ticks.get(),
            missed: counters.missed.get(),
            lost: lost.wrapping_add(counters.lost_by_sampler_task.get()),
            sampler_wakes: counters.sampler_wakes.get(),
            switches: system().switches(),
        }
    }

    /// Shows the records that are there now to `take`, oldest first.
    #[inline]
    pub fn drain(&mut self, take: impl FnMut(Record)) {
        let shared = &*self.shared;
        Ring::drain_both([&shared.from_interrupts, &shared.from_sampler_task], take);
    }

    /// Has the next sample of each task wake the collector.
    pub fn forget_tasks(&self) {
        self.shared.seen.iter().for_each(|task| task.set(0));
    }

    /// Who was ready at the last tick, if that has woken the collector; else who is now. A task
    /// that has become ready since the tick would make short waits seem shorter.
    pub fn ready_tasks(&self) -> heapless::Vec<u32, MOST_READY> {
        let shared = &self.shared;
        if shared.ready_tick.get() != shared.counters.ticks.get() {
            return amiga::task::ready_tasks();
        }
        let noted = shared.ready.iter().map(Word::get);
        noted.take_while(|&task| task != 0).collect()
    }

    /// Has the collector woken after so many more ticks.
    pub fn wake_after(&self, ticks: Option<u32>) {
        self.shared
            .wake_after
            .set(ticks.map_or(0, |ticks| ticks.max(1)));
    }
}
