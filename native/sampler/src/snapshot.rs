//! Every task's stack, as it is now.

use alloc::vec::Vec;

use amiga::census::Census;
use amiga::debug::Debugger;
use amiga::signal::Signals;
use amiga::system::system;
use amiga::task::State;
use hieronymus_capture::{Arrival, OwnTasks, TaskAddress, Tasks};
use hieronymus_recording::{Decoder, Encoder, Event, StackId, Task};

use crate::inspector::Inspector;
use crate::loaded_code;
use crate::os::ExecTasks;

/// One task at one moment.
pub struct TaskState {
    pub task: Task,
    pub address: u32,
    pub state: State,
    /// The signals that would wake it, if it is waiting.
    pub awaited: Signals,
    pub stack: StackId,
    /// The size of its stack, if it has crashed by overflowing that.
    pub overflowed: Option<u32>,
    /// The address of the task that holds the semaphore which it waits for, or 0 if that is held shared.
    pub holder: Option<u32>,
}

pub struct Snapshot {
    /// The tasks, modules and stacks that the states refer to.
    pub events: Vec<Event>,
    pub states: Vec<TaskState>,
}

/// Reads every task but this one, crashed ones too, and wakes none.
pub fn snapshot(depth: u32) -> amiga::Result<Snapshot> {
    let debugger = Debugger::open()?;
    let mut inspector = Inspector::new(&debugger, depth);
    let mut resolver = loaded_code::resolver(debugger, depth, None, None);
    let (this, mut out) = (TaskAddress(system().this_task() as u32), Encoder::new());
    let own = OwnTasks {
        main: this,
        collector: this,
        sampler: this,
    };
    let list = ExecTasks::once(Census::with_stopped());
    let mut tasks = Tasks::new(list, own, true);
    tasks.refresh(0, &|_| (), &mut out);

    let arrivals = tasks.take_arrivals().into_iter();
    let read = |arrival: Arrival| {
        let TaskAddress(address) = Some(arrival.seen.address).filter(|&it| it != this)?;
        let info = tasks
            .list
            .census
            .last()
            .iter()
            .find(|it| it.address == address)?;
        let overflowed =
            (info.state == State::Crashed).then(|| inspector.overflowed_stack(address));
        let may_await_semaphore =
            info.state == State::Waiting && info.awaited.bits() & amiga_sys::SIGF_SINGLE != 0;
        let holder = may_await_semaphore.then(|| inspector.semaphore_holder(address));
        let record = inspector.capture(address)?;
        Some(TaskState {
            task: arrival.task,
            address,
            state: info.state,
            awaited: info.awaited,
            overflowed: overflowed.flatten(),
            holder: holder.flatten(),
            stack: resolver.stack(record, arrival.program.is_68k, &mut out),
        })
    };
    let states = arrivals.filter_map(read).collect();
    resolver.map.describe_libraries(&mut out);
    let mut events = Vec::new();
    let decoded = Decoder::new().feed(&out.take(), &mut |event| events.push(event));
    assert!(decoded.is_ok(), "our own recording cannot be read");
    Ok(Snapshot { events, states })
}
