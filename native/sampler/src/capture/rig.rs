//! All that interrupts, the sampler task and the collector share. It lives in locked memory.
//!
//! One CPU runs them all, and each cell has one writer at a time, so none needs a lock.

use core::cell::Cell;

use amiga::clock::Clock;
use amiga::debug::{RegisterReader, Registers};
use amiga::monitor::Claim;
use amiga::signal::Waker;
use amiga::system::System;
use amiga_sys::{ExceptionContext, Task};
use hieronymus_recording::SampleFlags;

use super::look::Look;
use super::record::{Head, Reach, Tick};
use super::ring::Ring;
use super::schedule::Schedule;

const PAGE: u32 = 4096;
/// How often an eager collector is woken, beside each of the first so many ticks.
pub const EAGER_WAKES: u32 = 12;
const EAGER_TICKS: u32 = 8;
pub const BLANKS: usize = 64;

/// Tasks by a hash of their addresses. One that shares its place with another is pushed out.
#[repr(C)]
pub struct TaskSet([Cell<u32>; TASK_PLACES]);

impl TaskSet {
    pub const fn new() -> Self {
        Self([const { Cell::new(0) }; TASK_PLACES])
    }

    #[inline(always)]
    fn place(&self, task: u32) -> &Cell<u32> {
        &self.0[task_place(task)]
    }

    pub fn clear(&self) {
        self.0.iter().for_each(|task| task.set(0));
    }
}

pub const TASK_PLACES: usize = 64;

#[inline(always)]
pub fn task_place(address: u32) -> usize {
    (address.wrapping_mul(0x6f4b) >> 16) as usize % TASK_PLACES
}

#[repr(C)]
pub struct Rig {
    /// Tasks whose ticks need no call: nobody is to be woken, and their whole stacks can be read.
    /// There are none while the collector is eager, for looks, and where stacks are paged.
    pub usual: TaskSet,
    pub clock: Clock,
    pub schedule: Schedule,
    pub lost: Cell<u32>,
    /// What the next sample stands for.
    pub weight: Cell<u32>,
    /// `TDNestCnt` as a handler sees it when no task holds `Forbid()`.
    pub forbid_rest: Cell<i32>,
    pub reach: Cell<Reach>,
    /// Stacks can be paged out, so an interrupt reads only the page that r1 is in.
    pub paged: bool,
    pub monitor: Cell<Option<Claim>>,
    /// The counter and the `PMCI_` item of a hardware event.
    pub counting: Cell<(u32, u32)>,

    pub from_interrupts: Ring,
    pub from_sampler: Ring,
    pub collector: Waker,
    pub sampler: Cell<Waker>,
    pub sampler_wakes: Cell<u32>,
    pub reader: RegisterReader,
    /// The record that the sampler task is to finish, or null: one that has only its tick, and one
    /// that has its registers too. A source uses only one of them.
    pub needs_registers: Cell<*mut Head>,
    pub needs_chain: Cell<*mut Head>,

    /// Tasks that the collector has been woken for. One that is not here may be about to end.
    pub seen: TaskSet,
    /// For so many more ticks, the collector is woken at each `eager_every`th, and at all the first.
    pub eager: Cell<u32>,
    pub eager_every: u32,
    /// A look is taken at each so many ticks, or never for 0.
    pub look_every: Cell<u32>,
    pub look_countdown: Cell<u32>,
    pub look_weight: Cell<u32>,
    pub look: Cell<Look>,

    pub blank_count: Cell<u32>,
    pub blanks: [Cell<u64>; BLANKS],
}

impl Rig {
    /// Notes who has the CPU, and wakes the collector if it has something to do at once.
    #[inline(always)]
    pub fn tick(&self, system: System) -> Tick {
        let task = system.this_task() as u32;
        if !self.is_usual(task) {
            self.alert(system, task);
        }
        self.usual_tick(system, task)
    }

    #[inline(always)]
    pub fn is_usual(&self, task: u32) -> bool {
        self.usual.place(task).get() == task
    }

    #[inline(always)]
    pub fn is_forbidden(&self, system: System) -> bool {
        self.forbid_rest.get() - i32::from(system.forbid_count()) < 0
    }

    #[inline(always)]
    pub fn usual_tick(&self, system: System, task: u32) -> Tick {
        let flags = u8::from(self.is_forbidden(system)) * SampleFlags::FORBID.bits();
        self.count_tick(task, SampleFlags::from_bits_retain(flags))
    }

    #[inline(always)]
    pub fn count_tick(&self, task: u32, flags: SampleFlags) -> Tick {
        let ticks = &self.schedule.ticks;
        ticks.set(ticks.get().wrapping_add(1));
        Tick {
            time: self.clock.now(),
            task,
            weight: self.weight.get(),
            flags,
        }
    }

    #[cold]
    #[inline(never)]
    fn alert(&self, system: System, task: u32) {
        let mut wake = self.seen.place(task).replace(task) != task;
        self.eager.set(self.eager.get().saturating_sub(1));
        let is_busy = self.eager.get() != 0 || self.look_every.get() != 0 || self.paged;
        if !is_busy && !self.is_sampler(task) {
            self.usual.place(task).set(task);
        }
        let eager = self.eager.get();
        let is_early = eager + EAGER_TICKS >= self.eager_every * EAGER_WAKES;
        wake |= eager != 0 && (is_early || eager.checked_rem(self.eager_every) == Some(0));
        if self.look_every.get() != 0 {
            self.look_weight
                .set(self.look_weight.get().wrapping_add(self.weight.get()));
            self.look_countdown
                .set(self.look_countdown.get().saturating_sub(1));
            // While the collector runs, it may be reading the look.
            if self.look_countdown.get() == 0 && task != self.collector.task() as u32 {
                self.look_countdown.set(self.look_every.get());
                let (weight, wakes) = (self.look_weight.take(), self.sampler_wakes.get());
                // SAFETY: this is an interrupt, and the collector reads the look under `Forbid()`.
                unsafe { (*self.look.as_ptr()).take(system, self.clock.now(), weight, wakes) };
                wake = true;
            }
        }
        if wake {
            self.collector.wake(system);
        }
    }

    /// Copies the stack of the task that was interrupted.
    ///
    /// # Safety
    /// Only in an interrupt, with that interrupt's tick.
    #[inline(always)]
    pub unsafe fn capture(&self, system: System, tick: Tick, registers: Registers) {
        let Some(at) = self.from_interrupts.room() else {
            return self.lose();
        };
        let task = tick.task as *const Task;
        // SAFETY: the running task is alive, and so is its stack, of which the page in use is in
        // memory. The ring has room.
        unsafe {
            let stack = (*task).tc_SPLower as u32..(*task).tc_SPUpper as u32;
            let end = if self.paged {
                stack.end.min((registers.sp | (PAGE - 1)).saturating_add(1))
            } else {
                stack.end
            };
            Head::write(at, tick, registers, stack, end, self.reach.get());
            if !(self.paged && self.leave_to_sampler(system, &*at)) {
                self.from_interrupts.commit(&*at);
            }
        }
    }

    /// The same as [`capture`](Self::capture) for a tick that [`is_usual`](Self::is_usual). It
    /// copies word by word, and so needs no register that it would have to save.
    ///
    /// # Safety
    /// Only in an interrupt, with that interrupt's tick and context.
    #[inline(always)]
    pub unsafe fn capture_usual(&self, tick: Tick, context: *const ExceptionContext) {
        let Some(at) = self.from_interrupts.room() else {
            core::hint::cold_path();
            return self.lose();
        };
        let task = tick.task as *const Task;
        // SAFETY: as in `capture`; no stack is paged.
        unsafe {
            (*at).tick = tick;
            ppc_asm::barrier();
            let registers = Registers::of(context);
            (*at).registers = registers;
            ppc_asm::barrier();
            let stack = (*task).tc_SPLower as u32..(*task).tc_SPUpper as u32;
            Head::write_chain(at, registers.sp, stack.clone(), stack.end, self.reach.get());
            self.from_interrupts.commit(&*at);
        }
    }

    #[inline(always)]
    pub fn lose(&self) {
        self.lost.set(self.lost.get().wrapping_add(1));
    }
}
