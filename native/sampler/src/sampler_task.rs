//! The task that reads the registers and the stack of a task that an interrupt has found running.
//!
//! It is also woken with no request, only to end a turn that is over.

use amiga::system::{Forbid, System};
use amiga::task;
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
        return;
    };
    let is_next = system.next_task() == tick.task;
    if let Some(room) = shared.from_sampler_task.room() {
        // The task may have ended since the tick.
        // SAFETY: neither reading its registers nor its stack waits.
        let task = unsafe { task::find(alone, tick.task) };
        let found = task.and_then(|task| Some((task, shared.reader.read(task)?)));
        let record = write_task(room, tick, found, shared.paging);
        shared.commit(system, &shared.from_sampler_task, record);
    } else {
        shared.counters.lost_by_sampler_task.add(1);
    }
    if !is_next {
        hand_over(shared, system, alone, tick.task);
    }
}

/// For when another task would run before the one that was preempted.
#[cold]
#[inline(never)]
fn hand_over(shared: &SharedState, system: System, alone: &Forbid, preempted: u32) {
    let start = shared.clock.now();
    shared.handed_over_at.set(system.switches());
    if let Some(turns) = &shared.turns {
        shared.give_turn_back(turns, system, alone, preempted);
    }
    shared.add_time_since(start, &shared.counters.timed_in_sampler_task);
}
