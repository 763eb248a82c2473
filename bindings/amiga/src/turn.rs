//! The order in which ready tasks of one priority take their turns.
//!
//! No document says where a preempted task goes among its equals, or whether `SetTaskPri` with a
//! task's own priority moves it. [`probe`] finds out.

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use amiga_sys::{Node, Task};

use crate::Result;
use crate::memory::Locked;
use crate::signal::{Signal, Waker};
use crate::system::{Forbid, System, disabled, exec, system};
use crate::task::{self, Alive, State};
use crate::thread::{Priority, WAKE, Worker, WorkerTask};

/// No more tasks than this become ready between a preemption and [`put_first`].
const MOST_NEWCOMERS: usize = 64;
/// The tasks of the probe outrank all that programs are known to use, and so run at once.
const PROBE_PRIORITY: i8 = 99;
const PROBE_STACK_BYTES: u32 = 8 * 1024;

/// The priority of the running task or, in an interrupt, the interrupted one.
#[inline]
pub fn running_priority(system: System) -> i8 {
    // SAFETY: the running task is alive.
    unsafe { (*system.this_task()).tc_Node.ln_Pri }
}

/// The address and the priority of each task that could run, in the order in which they would.
///
/// # Safety
/// Only with interrupts off, or in an interrupt.
#[inline]
pub unsafe fn queue(system: System) -> impl Iterator<Item = (u32, i8)> {
    // SAFETY: passed on to the caller. A task that is in the list is alive.
    unsafe { task::ready(system).map(|task| (task, (*(task as *const Node)).ln_Pri)) }
}

/// The last of the ready tasks that have the highest priority, unless it is the only one. The task
/// `ignored` does not count. If preempted tasks go behind their equals, it is the one that this task
/// has just preempted.
pub fn last_of_several(ignored: u32) -> Option<u32> {
    // SAFETY: interrupts are off.
    disabled(|| unsafe {
        let mut queue = queue(system()).filter(|&(task, _)| task != ignored);
        let (_, highest) = queue.next()?;
        let equals = queue.take_while(|&(_, priority)| priority == highest);
        equals.last().map(|(task, _)| task)
    })
}

/// The task of the same priority that would run first, if `task` is ready and that is another.
#[inline(never)]
pub fn equal_ahead(task: Alive<'_>) -> Option<Alive<'_>> {
    if task.state() != State::Ready {
        return None;
    }
    let (system, wanted) = (system(), task.priority());
    ppc_asm::barrier();
    // SAFETY: the list holds `task`, so its head is a task, and none leaves it under `Forbid()`. It
    // is walked only with interrupts off.
    let first = unsafe {
        let head = (*system.base()).TaskReady.lh_Head;
        match (*head).ln_Pri == wanted {
            true => head as u32,
            false => disabled(|| queue(system).find(|&(_, priority)| priority == wanted))?.0,
        }
    };
    (first != task.address()).then(|| task.beside(first as *mut Task))
}

/// Tries to make a ready task the first of its priority, by giving each of its equals in turn the
/// priority that it has already. So they keep their order. Returns whether the task is now first.
#[inline(never)]
pub fn put_first(task: Alive) -> bool {
    let Some(first) = equal_ahead(task) else {
        return true;
    };
    let (exec, priority) = (exec(), task.priority());
    // SAFETY: no task leaves the list or changes its priority under `Forbid()`, and an interrupt adds
    // one only behind its equals. So each successor that is read, up to `task` and from there up to
    // `first`, is a ready task of that priority.
    unsafe {
        let successor = |task: *mut Task| {
            ppc_asm::barrier();
            (*task).tc_Node.ln_Succ.cast::<Task>()
        };
        let mut equal = first.0;
        while equal != task.0 {
            let next = successor(equal);
            exec.SetTaskPri(equal, priority);
            if successor(equal) == next {
                return false;
            }
            equal = next;
        }
        // Those that have become ready since the task was preempted are now ahead of the others.
        for _ in 0..MOST_NEWCOMERS {
            match successor(task.0) {
                next if next == first.0 || (*next).tc_Node.ln_Pri != priority => break,
                next => exec.SetTaskPri(next, priority),
            };
        }
    }
    true
}

/// What happens to a task that is preempted while others of its priority are ready.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preemption {
    StaysFirst,
    /// It goes behind them, and [`put_first`] undoes that.
    CanBeUndone,
    GoesBehind,
}

/// What the two tasks of the probe share.
struct Trial {
    prober: Waker,
    /// The address of the one that ran first.
    first: AtomicU32,
}

unsafe extern "C" fn be_preempted(worker: *const Worker<Trial>) {
    let work = |trial: &Trial, system: System, _: &Forbid| {
        if trial.first.load(Relaxed) == 0 {
            trial.first.store(system.this_task() as u32, Relaxed);
            trial.prober.wake(system);
            // SAFETY: this task holds one `Forbid()`, and has it again afterwards.
            unsafe {
                exec().Permit();
                exec().Forbid();
            }
        }
    };
    // SAFETY: the task's owner keeps the worker, and this is its task.
    unsafe { (*worker).serve(work) }
}

/// Preempts one of two tasks of our own, and looks at their order.
pub fn probe() -> Result<Preemption> {
    let signal = Signal::new()?;
    let _above = Priority::at_least(PROBE_PRIORITY + 1)?;
    // SAFETY: the tasks are dropped before the trial and the signal, and live until then. Nothing
    // waits while the first is in use.
    unsafe {
        let trial = Locked::new(Trial {
            prober: signal.waker(),
            first: AtomicU32::new(0),
        })?;
        let (name, data) = (c"Hieronymus probe", trial.as_ptr());
        let spawn =
            || WorkerTask::spawn(name, PROBE_PRIORITY, PROBE_STACK_BYTES, be_preempted, data);
        let tasks = [spawn()?, spawn()?];
        let alone = Forbid::new();
        for task in &tasks {
            Waker::new(task.task(), WAKE).wake(system());
        }
        signal.signals().wait();
        let first = Alive::at(&alone, trial.first.load(Relaxed));
        Ok(match equal_ahead(first) {
            None => Preemption::StaysFirst,
            Some(_) if put_first(first) && equal_ahead(first).is_none() => Preemption::CanBeUndone,
            Some(_) => Preemption::GoesBehind,
        })
    }
}
