//! Records that an interrupt begins in the sampler task's ring, and that task's work on them.

use core::ptr;

use amiga::debug::Registers;
use amiga::system::{Forbid, System};
use amiga::task::{self, Alive};
use hieronymus_recording::SampleFlags;

use super::record::{Ending, Head, Tick};
use super::rig::Rig;

impl Rig {
    /// Has the sampler task read the interrupted task's registers. Returns the time.
    #[inline(always)]
    pub fn ask_sampler(&self, system: System) -> u32 {
        let task = system.this_task() as u32;
        if self.is_usual(task)
            && self.needs_registers.get().is_null()
            && !self.is_forbidden(system)
            && let Some(at) = self.from_sampler.room()
        {
            let tick = self.count_tick(task, SampleFlags::empty());
            // SAFETY: the ring has room.
            unsafe { self.defer(system, at, tick) };
            return tick.time as u32;
        }
        self.ask_sampler_with_care(system)
    }

    /// Under `Forbid()` the sampler task cannot run, so ticks add up to one heavier sample.
    #[cold]
    #[inline(never)]
    fn ask_sampler_with_care(&self, system: System) -> u32 {
        let mut tick = self.tick(system);
        // SAFETY: a record that has been begun stays in the ring's room, which is used no further.
        unsafe {
            let earlier = self.needs_registers.get().as_ref().map(|head| head.tick);
            match (self.from_sampler.room(), earlier) {
                _ if self.is_sampler(tick.task) => self.note_bare(tick),
                (Some(at), None) => {
                    if { tick.flags }.contains(SampleFlags::FORBID) {
                        tick.flags |= SampleFlags::DEFERRED;
                    }
                    self.defer(system, at, tick);
                }
                (Some(at), Some(earlier)) if earlier.task == tick.task => {
                    tick.weight = tick.weight.saturating_add(earlier.weight);
                    tick.flags = earlier.flags | SampleFlags::DEFERRED;
                    self.defer(system, at, tick);
                }
                _ => self.lose(),
            }
        }
        tick.time as u32
    }

    /// # Safety
    /// `at` must be the room of the sampler task's ring.
    #[inline(always)]
    unsafe fn defer(&self, system: System, at: *mut Head, tick: Tick) {
        // SAFETY: passed on to the caller.
        unsafe { (*at).tick = tick };
        self.needs_registers.set(at);
        self.sampler.get().wake(system);
    }

    /// Has the sampler task read a stack that goes on in another page, if it can run before the
    /// task does.
    #[inline(never)]
    pub fn leave_to_sampler(&self, system: System, head: &Head) -> bool {
        let leave = head.ending == Ending::Cut
            && head.bytes() < self.reach.get().bytes()
            && !{ head.tick.flags }.contains(SampleFlags::FORBID)
            && self.needs_chain.get().is_null()
            && !self.is_sampler(head.tick.task);
        let Some(at) = self.from_sampler.room().filter(|_| leave) else {
            return false;
        };
        // SAFETY: the ring has room.
        unsafe { ((*at).tick, (*at).registers) = (head.tick, head.registers) };
        self.needs_chain.set(at);
        self.sampler.get().wake(system);
        true
    }

    #[inline(always)]
    pub fn is_sampler(&self, task: u32) -> bool {
        self.sampler.get().task() as u32 == task
    }

    /// A task cannot read its own registers.
    #[inline(always)]
    fn note_bare(&self, tick: Tick) {
        let Some(at) = self.from_interrupts.room() else {
            return self.lose();
        };
        // SAFETY: the ring has room.
        unsafe {
            (*at).tick = tick;
            Head::end_bare(at, Ending::Whole);
            self.from_interrupts.commit(&*at);
        }
    }

    /// The sampler task's work. No interrupt begins a record while that task has the CPU.
    #[inline(always)]
    pub fn finish_deferred(&self, system: System, alone: &Forbid) {
        self.sampler_wakes
            .set(self.sampler_wakes.get().wrapping_add(1));
        let at = self.needs_registers.replace(ptr::null_mut());
        if at.is_null() {
            return self.finish_chain(system, alone);
        }
        // SAFETY: the record has been begun.
        unsafe { self.finish(system, alone, at, |task| self.reader.read(task)) }
    }

    #[cold]
    #[inline(never)]
    fn finish_chain(&self, system: System, alone: &Forbid) {
        let at = self.needs_chain.replace(ptr::null_mut());
        if !at.is_null() {
            // SAFETY: the record has been begun, with its registers.
            unsafe { self.finish(system, alone, at, |_| Some((*at).registers)) }
        }
    }

    /// The task may have ended since the tick, and must not end between check and walk.
    ///
    /// # Safety
    /// `at` must be the room of the sampler task's ring, and have its tick.
    #[inline(always)]
    unsafe fn finish(
        &self,
        system: System,
        alone: &Forbid,
        at: *mut Head,
        read: impl FnOnce(Alive) -> Option<Registers>,
    ) {
        // SAFETY: passed on to the caller, and a task that is alive has its stack.
        unsafe {
            let address = (*at).tick.task;
            let task = task::first_ready(system, alone, address).or_else(|| {
                core::hint::cold_path();
                task::find(alone, address)
            });
            if let Some(task) = task
                && let Some(registers) = read(task)
            {
                (*at).registers = registers;
                let (stack, reach) = (task.stack(), self.reach.get());
                Head::write_chain(at, registers.sp, stack.clone(), stack.end, reach);
            } else {
                core::hint::cold_path();
                Head::end_bare(at, Ending::TaskEnded);
            }
            self.from_sampler.commit(&*at);
        }
    }
}
