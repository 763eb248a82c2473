//! The task that reads the registers and the stack of a task that an interrupt has found running.
//!
//! It is also woken with no request, only to end a turn that is over.

use amiga::system::{Forbid, System};
use amiga::task::{self, Alive};
use amiga::thread::Worker;
use hieronymus_capture::Word;

use crate::shared::SharedState;
use crate::walk::write_task;

/// The task's entry. It is no interrupt, but keeps to the same rules.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hieronymus_interrupt_deferred(worker: *const Worker<SharedState>) {
    // SAFETY: the task's owner keeps the worker, and this is its task.
    unsafe { (*worker).serve(capture_request) }
}

#[inline]
fn capture_request(shared: &SharedState, system: System, alone: &Forbid) {
    shared.counters.sampler_wakes.add(1);
    let Some(tick) = shared.request.take() else {
        return shared.counters.hidden_switches.add(2);
    };
    // SAFETY: neither giving its turn back nor reading its registers or its stack waits.
    let task = unsafe {
        task::find_next(alone, system, tick.task)
            .or_else(|| hand_over(shared, system, alone, tick.task))
    };
    if let Some(room) = shared.from_sampler_task.room() {
        let found = task.and_then(|task| Some((task, shared.reader.read(task)?)));
        let record = write_task(room, tick, found, shared.paging, |page| {
            is_resident(shared, page)
        });
        shared.commit(system, &shared.from_sampler_task, record);
    } else {
        shared.counters.lost_by_sampler_task.add(1);
    }
}

/// Asking the MMU is timed, since how often it is asked depends on where a stack lies.
#[cold]
#[inline(never)]
fn is_resident(shared: &SharedState, page: u32) -> Option<bool> {
    let start = shared.clock.now();
    let answer = shared.paging.is_resident(page);
    shared.add_time_since(start, &shared.counters.timed_in_sampler_task);
    answer
}

/// For when another task would run before the one that was preempted. Returns that one, unless it has
/// ended since the tick.
///
/// # Safety
/// As for [`task::find`].
#[cold]
#[inline(never)]
unsafe fn hand_over<'a>(
    shared: &SharedState,
    system: System,
    alone: &'a Forbid,
    preempted: u32,
) -> Option<Alive<'a>> {
    let start = shared.clock.now();
    shared.handed_over_at.set(system.switches());
    // SAFETY: passed on to the caller.
    let task = unsafe { task::find(alone, preempted) };
    if task.is_some_and(|task| !shared.give_turn_back(system, task)) {
        shared.counters.hidden_switches.add(2);
    }
    shared.add_time_since(start, &shared.counters.timed_in_sampler_task);
    task
}
