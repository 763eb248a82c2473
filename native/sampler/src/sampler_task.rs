//! The task that reads the registers and the stack of a task that an interrupt has found running.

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
    let Some(room) = shared.from_sampler_task.room() else {
        return shared.counters.lost_by_sampler_task.add(1);
    };
    // The task may have ended since the tick.
    // SAFETY: neither reading its registers nor its stack waits.
    let task = unsafe { task::find(alone, tick.task) };
    let found = task.and_then(|task| Some((task, shared.reader.read(task)?)));
    let record = write_task(room, tick, found, shared.paging);
    shared.commit(system, &shared.from_sampler_task, record);
}
