//! Owns the rig and all that runs on it, and starts and stops a source.

use core::cell::Cell;
use core::ffi::CStr;

use amiga::clock::Clock;
use amiga::debug::Debugger;
use amiga::interrupt::VerticalBlank;
use amiga::memory::{Locked, LockedBytes};
use amiga::monitor::{Monitor, Vector};
use amiga::signal::{Signal, Signals};
use amiga::system::{Forbid, disabled, system};
use amiga::thread::Worker;
use amiga::timer::SoftTimer;
use hieronymus_recording::Source;

use super::handlers;
use super::look::Look;
use super::record::Reach;
use super::rig::{BLANKS, EAGER_WAKES, Rig, TaskSet};
use super::ring::{Records, Ring};
use super::schedule::{Pace, Ratio, Schedule};
use crate::{Refusal, Settings};

pub(super) const NAME: &CStr = c"Hieronymus";
const SAMPLER_STACK_BYTES: u32 = 16 * 1024;
const EAGER_WAKES_A_SECOND: u32 = 250;

/// The fields are dropped in the order in which they depend on each other.
pub struct Sampler {
    pub(super) running: Option<Running>,
    _blank: Option<VerticalBlank>,
    worker: Worker<Rig>,
    pub(super) rig: Locked<Rig>,
    _rings: [LockedBytes; 2],
    wake: Signal,
    pub(super) reach: Reach,
    blanks_taken: u32,
}

pub(super) enum Running {
    Monitor { _vector: Vector, monitor: Monitor },
    Timer { _timer: SoftTimer<Rig> },
}

/// What the interrupts have counted since they were last asked.
#[derive(Clone, Copy, Default)]
pub struct Books {
    pub ticks: u32,
    pub missed: u32,
    pub lost: u32,
    pub sampler_wakes: u32,
}

impl Books {
    /// The counts wrap, so only their differences mean anything.
    pub fn since(self, earlier: Self) -> Self {
        Self {
            ticks: self.ticks.wrapping_sub(earlier.ticks),
            missed: self.missed.wrapping_sub(earlier.missed),
            lost: self.lost.wrapping_sub(earlier.lost),
            sampler_wakes: self.sampler_wakes.wrapping_sub(earlier.sampler_wakes),
        }
    }
}

impl Sampler {
    /// For the collector to call, and to drop before the debugger.
    pub fn new(
        settings: &Settings,
        clock: Clock,
        debugger: &Debugger,
        paged: bool,
    ) -> amiga::Result<Self> {
        let wake = Signal::new()?;
        let reach = Reach::for_depth(settings.depth);
        // About half a second of ordinary stacks, which outlasts all but a very long `Forbid()`.
        // The sampler task waits for that too, and so gets less far ahead of the collector.
        let bytes = (settings.rate * 48).max(64 * 1024);
        let (from_interrupts, first) = Ring::new(bytes, reach)?;
        let (from_sampler, second) = Ring::new(bytes / 2, reach)?;
        // SAFETY: all that uses the rig is dropped before it, and it before the signal and the
        // rings. The sampler task is woken only by interrupts, which go first.
        unsafe {
            let rig = Locked::new(Rig {
                usual: TaskSet::new(),
                clock,
                schedule: Schedule::default(),
                lost: Cell::new(0),
                weight: Cell::new(1),
                forbid_rest: Cell::new(system().forbid_count().into()),
                reach: Cell::new(reach),
                paged,
                monitor: Cell::new(None),
                counting: Cell::new((0, 0)),
                from_interrupts,
                from_sampler,
                collector: wake.waker(),
                sampler: Cell::new(wake.waker()),
                sampler_wakes: Cell::new(0),
                reader: debugger.register_reader(),
                needs_registers: Cell::default(),
                needs_chain: Cell::default(),
                seen: TaskSet::new(),
                eager: Cell::new(0),
                eager_every: settings.rate.div_ceil(EAGER_WAKES_A_SECOND),
                look_every: Cell::new(0),
                look_countdown: Cell::new(0),
                look_weight: Cell::new(0),
                look: Cell::new(Look::NONE),
                blank_count: Cell::new(0),
                blanks: [const { Cell::new(0) }; BLANKS],
            })?;
            let work = handlers::hieronymus_interrupt_deferred;
            let worker = Worker::spawn(
                c"Hieronymus sampler",
                i8::MAX,
                SAMPLER_STACK_BYTES,
                work,
                rig.as_ptr(),
            )?;
            rig.sampler.set(worker.waker());
            // A profile is whole without vertical blanks.
            let handler = handlers::hieronymus_interrupt_vertical_blank;
            let blank = (settings.depth != 0)
                .then(|| VerticalBlank::install(NAME, handler, rig.as_ptr()).ok())
                .flatten();
            Ok(Self {
                running: None,
                _blank: blank,
                worker,
                rig,
                _rings: [first, second],
                wake,
                reach,
                blanks_taken: 0,
            })
        }
    }

    /// Comes when there is a look, or a sample of a task that the collector may not know.
    pub fn signals(&self) -> Signals {
        self.wake.signals()
    }

    /// The address of the sampler task.
    pub fn task(&self) -> u32 {
        // SAFETY: it is not used as a waker.
        unsafe { self.worker.waker() }.task() as u32
    }

    /// Starts sampling on time, with one sample in each `weight` slots of `rate` a second. One
    /// takes about `nanos`.
    pub fn start(
        &mut self,
        source: Source,
        rate: u32,
        weight: u32,
        nanos: u32,
    ) -> Result<(), Refusal> {
        self.stop();
        let (rig, pace) = (&*self.rig, self.pace(rate, weight, nanos));
        rig.weight.set(weight);
        let handler = match source {
            Source::Monitor => return self.start_monitor(pace).map(|on| self.running = Some(on)),
            Source::Timer => handlers::hieronymus_interrupt_timer,
            Source::Stack => handlers::hieronymus_interrupt_stack,
        };
        let scale = Ratio::new(1_000_000, rig.clock.ticks_per_second());
        let micros = rig.schedule.start(rig.clock.now() as u32, pace, scale);
        // SAFETY: the program and the rig are locked, and the rig is dropped after what is running.
        let timer = unsafe { SoftTimer::start(NAME, handler, rig, micros)? };
        self.running = Some(Running::Timer { _timer: timer });
        Ok(())
    }

    pub(super) fn pace(&self, rate: u32, weight: u32, nanos: u32) -> Pace {
        let clock = &self.rig.clock;
        let cost = (clock.ticks(nanos) / 1000).min(u32::MAX.into()) as u32;
        let second = clock.ticks_per_second();
        Pace::new(second, second / rate * weight, cost)
    }

    /// Changes the rate of the running source, as in [`start`](Self::start).
    pub fn slow_down(&self, rate: u32, weight: u32, nanos: u32, on_time: bool) {
        let pace = self.pace(rate, weight, nanos);
        disabled(|| {
            self.rig.schedule.set_pace(pace);
            if on_time {
                self.rig.weight.set(weight);
            }
        });
    }

    /// How many slots two samples can be apart.
    pub fn longest_gap(&self) -> u32 {
        self.rig.schedule.longest_gap()
    }

    pub fn stop(&mut self) {
        self.running = None;
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    pub fn books(&self) -> Books {
        ppc_asm::barrier();
        let rig = &*self.rig;
        Books {
            ticks: rig.schedule.ticks.get(),
            missed: rig.schedule.missed.get(),
            lost: rig.lost.get(),
            sampler_wakes: rig.sampler_wakes.get(),
        }
    }

    /// Shows the records that are there now to `take`, oldest first. It must pass the first that it
    /// is shown, and may pass all that are earlier than the time that comes with them.
    pub fn drain(&mut self, take: &mut dyn FnMut(&mut Records, Option<u64>)) {
        let rings = [&self.rig.from_interrupts, &self.rig.from_sampler];
        let ends = rings.map(Ring::end);
        loop {
            // SAFETY: the ends are the rings' own, and these are dropped before the next are made.
            let (mut one, mut other) =
                unsafe { (rings[0].records(ends[0]), rings[1].records(ends[1])) };
            let time = |records: &Records| records.peek().map(|record| record.head.tick.time);
            match (time(&one), time(&other)) {
                (None, None) => return,
                (Some(first), Some(second)) if second < first => take(&mut other, Some(first)),
                (Some(_), second) => take(&mut one, second),
                (None, Some(_)) => take(&mut other, None),
            }
        }
    }

    /// The latest look, if there has been one since the last call.
    pub fn take_look(&mut self) -> Option<Look> {
        ppc_asm::barrier();
        // SAFETY: no interrupt changes the look while the collector has the CPU, and it cannot
        // lose that to another task under `Forbid()`.
        unsafe {
            let look = self.rig.look.as_ptr();
            ((*look).weight != 0).then(|| {
                let _alone = Forbid::new();
                let taken = *look;
                (*look).weight = 0;
                taken
            })
        }
    }

    /// The times of the vertical blanks since the last call, as far as they are still known.
    pub fn take_blanks(&mut self) -> impl Iterator<Item = u64> {
        ppc_asm::barrier();
        let count = self.rig.blank_count.get();
        let new = count
            .wrapping_sub(core::mem::replace(&mut self.blanks_taken, count))
            .min(BLANKS as u32 - 1);
        let blanks = &self.rig.blanks;
        (1..=new)
            .rev()
            .map(move |back| blanks[count.wrapping_sub(back) as usize % BLANKS].get())
    }

    /// For when a program may have started that will soon be gone: has the collector woken for the
    /// next sample of each task, and often until its next poll.
    pub fn watch_closely(&self) {
        self.rig.seen.clear();
        self.rig.eager.set(self.rig.eager_every * EAGER_WAKES);
        ppc_asm::barrier();
        self.rig.usual.clear();
    }

    /// Has a look taken at each so many ticks.
    pub fn look_every(&self, ticks: u32) {
        self.rig.look_every.set(ticks);
        ppc_asm::barrier();
        self.rig.usual.clear();
    }

    /// Forgets what the probe has left.
    pub fn reset(&mut self) {
        self.drain(&mut |records, _| records.pass_while(|_| Some(())));
        self.take_look();
        self.rig.look_weight.set(0);
    }
}
