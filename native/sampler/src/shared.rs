//! All that interrupts, the sampler task and the collector share. It lives in locked memory.
//!
//! One CPU runs them all, so a word that changes needs only to be a relaxed atomic.

use core::ops::Range;
use core::sync::atomic::AtomicU32;

use amiga::clock::Clock;
use amiga::debug::RegisterReader;
use amiga::paging::Paging;
use amiga::signal::Waker;
use amiga::system::System;
use amiga::task;
use amiga::thread::WAKE;
use hieronymus_capture::{Due, Ending, Record, Registers, Request, Ring, Tick, Word};
use hieronymus_recording::SampleFlags;

use crate::walk::{page_end, walk};

pub const SEEN_TASKS: usize = 256;
/// Ready tasks beyond so many are taken to be waiting.
pub const MOST_READY: usize = 64;

/// What the interrupts and the sampler task count. Each counter has one writer, and wraps.
#[derive(Default)]
pub struct Counters {
    pub ticks: AtomicU32,
    pub missed: AtomicU32,
    pub lost_by_interrupts: AtomicU32,
    pub lost_by_sampler_task: AtomicU32,
    pub sampler_wakes: AtomicU32,
}

pub struct SharedState {
    pub clock: Clock,
    pub paging: Paging,
    pub reader: RegisterReader,
    pub collector: Waker,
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
    pub seen: [AtomicU32; SEEN_TASKS],
    /// The collector is woken after so many more ticks; 0 for never.
    pub wake_after: AtomicU32,
    /// The tasks that were ready at the tick that woke it so, up to a 0, and that tick's number.
    pub ready: [AtomicU32; MOST_READY],
    pub ready_tick: AtomicU32,
}

impl SharedState {
    /// Begins every sampling interrupt: notes who has the CPU.
    #[inline]
    pub fn tick(&self, system: System, weight: u32) -> Tick {
        let task = system.this_task() as u32;
        self.counters.ticks.add(1);
        let seen = &self.seen[(task.wrapping_mul(0x6f4b) >> 16) as usize % SEEN_TASKS];
        if seen.get() != task || self.wake_after.get() != 0 {
            self.count_down(system, seen, task);
        }
        let is_forbidden = i32::from(system.forbid_count()) > self.forbid_rest.get().cast_signed();
        Tick {
            time: self.clock.now(),
            task,
            weight,
            flags: SampleFlags::from_bits_retain(
                u8::from(is_forbidden) * SampleFlags::FORBID.bits(),
            ),
        }
    }

    #[cold]
    #[inline(never)]
    fn count_down(&self, system: System, seen: &AtomicU32, task: u32) {
        let (is_new, ticks) = (seen.get() != task, self.wake_after.get());
        seen.set(task);
        self.wake_after.set(ticks.saturating_sub(1));
        if ticks == 1 {
            // SAFETY: this is an interrupt.
            let ready = unsafe { task::ready(system) }.chain([0]);
            (self.ready.iter().zip(ready)).for_each(|(word, task)| word.set(task));
            self.ready_tick.set(self.counters.ticks.get());
        }
        if is_new || ticks == 1 {
            self.collector.wake(system);
        }
    }

    /// Ends every sampling interrupt on time: returns the delay until the next.
    #[inline]
    pub fn delay(&self, due: Due) -> u32 {
        if due.missed != 0 {
            self.counters.missed.add(due.missed);
        }
        due.delay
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
        let end = match self.paging.is_off() {
            true => u32::MAX,
            false => page_end(registers.sp),
        };
        // SAFETY: the running task has its stack, of which the page in use is in memory.
        let record = room.write(tick, registers, |chain| unsafe {
            walk(chain, registers.sp, stack_of(tick.task), |_| end)
        });
        if record.ending() == Ending::Whole
            || !self.leaves_to_sampler_task(system, record, room, is_in_task)
        {
            self.commit(system, &self.from_interrupts, record);
        }
    }

    #[cold]
    #[inline]
    fn leaves_to_sampler_task(
        &self,
        system: System,
        record: Record,
        room: Record,
        is_in_task: impl Fn() -> bool,
    ) -> bool {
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
        let task = self.sampler_task.get();
        let is_asked = tick.task != task && self.request.post(tick);
        if is_asked {
            // SAFETY: the sampler task outlives every source.
            unsafe { Waker::new(task as *mut _, WAKE) }.wake(system);
        }
        is_asked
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
