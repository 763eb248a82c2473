//! All that interrupts, the sampler task and the collector share. It lives in locked memory.
//!
//! One CPU runs them all, so a word that changes needs only to be a relaxed atomic.

use core::cell::Cell;
use core::ops::Range;
use core::ops::RangeInclusive;
use core::sync::atomic::AtomicU32;

use amiga::clock::Clock;
use amiga::debug::RegisterReader;
use amiga::paging::Paging;
use amiga::signal::Waker;
use amiga::system::System;
use amiga::task;
use amiga::thread::WAKE;
use hieronymus_capture::{
    Ending, Late, OwnTime, Record, Registers, Request, Ring, Tick, Turns, Watch, Word,
};
use hieronymus_channel::directory::{self, ZoneFinder};
use hieronymus_recording::SampleFlags;

use crate::glimpses::Glimpses;
use crate::walk::{page_end, walk};

/// What the interrupts and the sampler task count. Each counter has one writer, and wraps.
#[derive(Default)]
pub struct Counters {
    pub ticks: AtomicU32,
    pub missed: AtomicU32,
    pub lost_by_interrupts: AtomicU32,
    pub lost_by_sampler_task: AtomicU32,
    pub sampler_wakes: AtomicU32,
    /// The task switches to and from our other tasks, which count them under `Forbid()`.
    pub task_switches: AtomicU32,
    /// Their OS calls that have slept, but for `Wait()`.
    pub untimed_calls: AtomicU32,
    /// Two for each time that other tasks may have run although the count of switches looks like sampling's own:
    /// in such a call, or after a run of the sampler task that has ended a turn.
    pub hidden_switches: AtomicU32,
    /// The ticks of the time base that went into work which not every sample needs.
    pub timed_in_samples: AtomicU32,
    pub timed_in_blanks: AtomicU32,
    pub timed_in_sampler_task: AtomicU32,
}

pub struct SharedState {
    pub clock: Clock,
    pub paging: Paging,
    pub reader: RegisterReader,
    pub collector: Waker,
    /// Wakes the collector only to read the stacks for a snapshot.
    pub stack_reader: Waker,
    pub main_task: u32,
    /// The sampler task's address. It is set before any source starts.
    pub sampler_task: AtomicU32,
    /// `TDNestCnt` as a handler sees it when no task holds `Forbid()`. The probe sets it.
    pub forbid_rest: AtomicU32,

    pub counters: Counters,
    pub request: Request,
    pub from_interrupts: Ring<'static>,
    pub from_sampler_task: Ring<'static>,

    /// Tasks that have been sampled, by a hash of their address. Another wakes the collector, which
    /// must find out who it is before it can end.
    pub seen: [AtomicU32; directory::HASHES],
    /// Its `needs_attention` is also not 0 if one of the next three words is not.
    pub zones: ZoneFinder,
    /// The collector is woken after so many more ticks; 0 for never.
    pub wake_after: AtomicU32,
    /// It may be so many later, while they find a task in a zone.
    pub patience: AtomicU32,
    /// 1 while `watch` is to see every tick.
    pub is_watching: AtomicU32,
    /// 1 if the next tick was due before the last one came.
    pub is_overdue: AtomicU32,
    pub watch: Watch<'static>,

    /// `None` unless preempted tasks are given their turns back.
    pub turns: Option<Turns>,
    /// The kernel's count of switches when the sampler task last left the CPU to another task than the
    /// one that it had preempted.
    pub handed_over_at: AtomicU32,
    /// That count at the last tick that woke the collector, and the task that was running.
    pub woken_at: AtomicU32,
    pub woken_from: AtomicU32,

    /// These are for tasks alone, under `Forbid()`.
    pub own_time: OwnTime,
    /// Whether the last call that could sleep has.
    pub has_slept: Cell<bool>,
    /// The address of the task of ours that is in a long call, such as a write, or 0.
    pub in_long_call: Cell<u32>,
    /// Whether the last wake has found that task next to run. It may have woken just before, and
    /// not yet have given back the turn of the task that it has preempted.
    pub is_turn_owed: Cell<bool>,
    pub glimpses: Glimpses,
}

impl AsRef<ZoneFinder> for SharedState {
    fn as_ref(&self) -> &ZoneFinder {
        &self.zones
    }
}

impl SharedState {
    /// Begins every sampling interrupt: notes who has the CPU.
    #[inline]
    pub fn tick(&self, system: System, weight: u32) -> Tick {
        let task = system.this_task() as u32;
        self.counters.ticks.add(1);
        let is_forbidden = i32::from(system.forbid_count()) > self.forbid_rest.get().cast_signed();
        let mut flags = u8::from(is_forbidden) * SampleFlags::FORBID.bits();
        let (time, mut zone) = (self.clock.now(), 0);
        if self.seen(task).get() != task || self.zones.needs_attention.get() != 0 {
            flags |= self.attend(system, time, weight).bits();
            // SAFETY: this is an interrupt.
            zone = unsafe { self.zones.zone_of(task) };
        }
        Tick {
            time,
            task,
            weight,
            zone,
            flags: SampleFlags::from_bits_retain(flags),
        }
    }

    #[inline]
    pub fn seen(&self, task: u32) -> &AtomicU32 {
        &self.seen[directory::hash(task)]
    }

    /// Does what not every tick needs. Returns further flags for the tick.
    #[cold]
    #[inline(never)]
    fn attend(&self, system: System, time: u64, weight: u32) -> SampleFlags {
        let (task, ticks) = (system.this_task() as u32, self.wake_after.get());
        let is_only_counting = self.is_watching.get() | self.is_overdue.get() == 0;
        if is_only_counting && ticks > 1 && self.seen(task).get() == task {
            self.wake_after.set(ticks - 1);
            return SampleFlags::empty();
        }
        self.attend_to_all(system, time, weight)
    }

    #[inline(never)]
    fn attend_to_all(&self, system: System, time: u64, weight: u32) -> SampleFlags {
        let task = system.this_task() as u32;
        let (mut ticks, is_overdue) = (self.wake_after.get(), self.is_overdue.get() != 0);
        // SAFETY: this is an interrupt.
        if ticks == 1 && self.patience.get() != 0 && unsafe { self.zones.zone_of(task) } != 0 {
            self.patience.set(self.patience.get() - 1);
            ticks += 1;
        }
        let needs_batch = self.seen(task).get() != task || ticks == 1;
        let mut has_snapshot = false;
        self.seen(task).set(task);
        self.wake_after.set(ticks.saturating_sub(1));
        self.is_overdue.set(0);
        let has_zones = u32::from(self.zones.has_tables());
        (self.zones.needs_attention)
            .set(self.wake_after.get() | self.is_watching.get() | has_zones);
        if self.is_watching.get() != 0 {
            let tick = Tick {
                time,
                task,
                weight,
                ..Tick::default()
            };
            // SAFETY: this is an interrupt.
            let ready = || unsafe { task::ready(system) };
            has_snapshot = self.watch.tick(tick, self.watched_switches(system), ready);
            self.add_time_since(time, &self.counters.timed_in_samples);
        }
        if needs_batch || has_snapshot {
            self.wake_collector(system, needs_batch);
        }
        match is_overdue {
            true => Tick::OVERDUE,
            false => SampleFlags::empty(),
        }
    }

    /// For an interrupt. Without a batch, the collector only reads the stacks for a snapshot.
    #[inline]
    fn wake_collector(&self, system: System, needs_batch: bool) {
        self.woken_at.set(system.switches());
        self.woken_from.set(system.this_task() as u32);
        match needs_batch {
            true => self.collector.wake(system),
            false => self.stack_reader.wake(system),
        }
    }

    /// Has the collector woken after so many more ticks.
    pub fn wake_after(&self, ticks: Option<u32>) {
        self.wake_within(ticks.map(|it| it..=it));
    }

    /// Has it woken by the first of these ticks that is in no zone, or else by the last.
    pub fn wake_within(&self, ticks: Option<RangeInclusive<u32>>) {
        let (first, last) = ticks.map_or((0, 0), |it| (1.max(*it.start()), *it.end()));
        self.patience.set(last.saturating_sub(first));
        self.wake_after.set(first);
        self.zones.needs_attention.set(1);
    }

    /// The task switches so far, less two for each run of the sampler task that changes nothing. It wraps.
    #[inline]
    pub fn watched_switches(&self, system: System) -> u32 {
        let own = self.counters.sampler_wakes.get().wrapping_mul(2);
        (system.switches().wrapping_sub(own)).wrapping_add(self.counters.hidden_switches.get())
    }

    #[inline]
    pub fn add_time_since(&self, start: u64, counter: &AtomicU32) {
        counter.add((self.clock.now() as u32).wrapping_sub(start as u32));
    }

    /// Tells the collector of the slots that have passed before this interrupt came. They count if
    /// it has landed at the end of a `Disable()`. A slot has `weight`.
    #[cold]
    #[inline(never)]
    pub fn note_late(&self, system: System, late: Late, weight: u32) {
        let Late {
            missed: slots,
            is_overdue,
        } = late;
        let tick = Tick {
            time: self.clock.now(),
            weight: slots.saturating_mul(weight),
            ..Tick::default()
        };
        self.is_overdue.set(is_overdue.into());
        self.zones.needs_attention.set(1);
        if slots == 0 {
            return;
        } else if self.is_watching.get() != 0 {
            let task = system.this_task() as u32;
            // SAFETY: this is an interrupt.
            let (switches, ready) = (self.watched_switches(system), || unsafe {
                task::ready(system)
            });
            if (self.watch).add_skipped(Tick { task, ..tick }, switches, ready) {
                self.wake_collector(system, false);
            }
        }
        if self.request.add_if_forbidden(tick.weight) {
            return self.counters.ticks.add(slots);
        }
        self.counters.missed.add(slots);
        if let Some(room) = self.from_interrupts.room() {
            self.from_interrupts.commit(room.write_skipped(tick, slots));
        }
    }

    /// Writes the record of the interrupted task. Where stacks may be paged out it keeps to the page
    /// that r1 is in, and leaves a longer stack to the sampler task if that can run first. So it
    /// does with a stack outside the task's bounds, unless that may be another interrupt's.
    ///
    /// # Safety
    /// Only in an interrupt, with that interrupt's tick.
    #[inline]
    pub unsafe fn capture(
        &self,
        system: System,
        tick: Tick,
        registers: Registers,
        is_in_task: impl Fn() -> bool,
    ) {
        let Some(room) = self.from_interrupts.room() else {
            return self.counters.lost_by_interrupts.add(1);
        };
        // The collector's stack is locked. The probe prices an interrupt on it.
        let end = match self.paging.is_off() || tick.task == self.collector.task() as u32 {
            true => u32::MAX,
            false => page_end(registers.sp),
        };
        // SAFETY: the running task is alive.
        let stack = unsafe { stack_of(tick.task) };
        // SAFETY: the running task has its stack, of which the page in use is in memory, or all.
        let record = room.write(tick, registers.on_stack(&stack), |chain| unsafe {
            walk(chain, registers.sp, stack, |_| end)
        });
        if record.ending() == Ending::Whole
            || !self.leaves_to_sampler_task(system, record, room, is_in_task)
        {
            self.commit(system, &self.from_interrupts, record);
        }
    }

    /// As a call it would have every sample put its arguments on the stack.
    #[inline(always)]
    fn leaves_to_sampler_task(
        &self,
        system: System,
        record: Record,
        room: Record,
        is_in_task: impl Fn() -> bool,
    ) -> bool {
        core::hint::cold_path();
        let cannot = SampleFlags::FORBID | SampleFlags::NO_PC;
        (record.ending() == Ending::Cut || record.chain.is_empty() && is_in_task())
            && record.words() < room.words()
            && !record.flags().intersects(cannot)
            && self.ask_sampler_task(system, record.tick())
    }

    /// Has the sampler task capture the tick. Returns `false` if it has another to capture, or was
    /// itself interrupted: a task cannot read its own registers.
    #[inline]
    pub fn ask_sampler_task(&self, system: System, tick: Tick) -> bool {
        let is_asked = tick.task != self.sampler_task.get() && self.request.post(tick);
        if is_asked {
            self.wake_sampler_task(system);
        }
        is_asked
    }

    #[inline]
    pub fn wake_sampler_task(&self, system: System) {
        // SAFETY: the sampler task outlives every source, and the server of vertical blanks.
        unsafe { Waker::new(self.sampler_task.get() as *mut _, WAKE) }.wake(system);
    }

    /// Keeps the weight of a tick whose stack cannot be read. Only for interrupts.
    #[inline(never)]
    pub fn capture_without_stack(&self, system: System, mut tick: Tick, sp: u32) {
        let Some(room) = self.from_interrupts.room() else {
            return self.counters.lost_by_interrupts.add(1);
        };
        tick.flags |= SampleFlags::NO_PC;
        let registers = Registers {
            sp,
            ..Registers::default()
        };
        let record = room.write(tick, registers, |_| (0, Ending::Whole));
        self.commit(system, &self.from_interrupts, record);
    }

    #[inline]
    pub fn commit(&self, system: System, ring: &Ring, record: Record) {
        if ring.commit(record) {
            self.collector.wake(system);
        }
    }
}

/// # Safety
/// `task` must be alive.
#[inline]
unsafe fn stack_of(task: u32) -> Range<u32> {
    let task = task as *const amiga_sys::Task;
    // SAFETY: passed on to the caller.
    unsafe { (*task).tc_SPLower as u32..(*task).tc_SPUpper as u32 }
}
