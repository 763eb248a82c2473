//! The calls for tasks, signals and locking out other tasks, and the system's own tasks.

use super::semaphores;
use crate::abi::{constant, field, methods};
use crate::kernel::library::Call;
use crate::kernel::tasks::NewTask;
use crate::kernel::thread::Launch;
use crate::memory::PAGE;
use crate::{Args, Library, Owner, Result, Rule, Sim, cost};

const SIGNAL: &str = "signal";
const SYSTEM_STACK_BYTES: u32 = 4096;
/// The tasks that any Amiga has, which only wait here, and their priorities.
const WAITING_TASKS: [(&str, i8); 3] = [
    ("input.device", 20),
    ("console.device", 5),
    ("reaper.task", 0),
];

pub fn add_calls(exec: &mut Library) {
    for (name, step) in [("Forbid", 1), ("Permit", -1)] {
        exec.call(name, cost::TRIVIAL, async move |sim, _| {
            sim.nest_forbid(step).map(|()| 0)
        })
        .never_waits();
    }
    for (name, step) in [("Disable", 1), ("Enable", -1)] {
        exec.call(name, cost::TRIVIAL, async move |sim, _| {
            sim.nest_disable(step).map(|()| 0)
        })
        .in_interrupts();
    }
    exec.call("Reschedule", cost::LIGHT, async |sim, _| {
        sim.end_turn();
        Ok(0)
    });
    exec.call("FindTask", cost::TRIVIAL, find_task)
        .in_interrupts();
    exec.call("SetTaskPri", cost::LIGHT, async |sim, args| {
        sim.check_readable(args[0], 1)?;
        Ok(sim.set_priority(&*sim.task_argument(args[0])?, args[1] as i8)? as u32)
    })
    .never_waits();
    exec.call("CreateTask", cost::CREATION, async |sim, args| {
        create_task(sim, args, args[4])
    })
    .may_fail(0);
    exec.call("CreateTaskTags", cost::CREATION, async |sim, args| {
        create_task(sim, args, args.stack)
    })
    .may_fail(0);
    for name in ["RemTask", "DeleteTask"] {
        exec.call(name, cost::HEAVY, async |sim, args| {
            sim.remove_task(&*sim.task_argument(args[0])?)
                .await
                .map(|()| 0)
        });
    }
    exec.call("SuspendTask", cost::LIGHT, async |sim, args| {
        let task = sim.task_argument(args[0])?;
        match args[1] & constant!(STF_REMOVED) {
            0 => sim.suspend(&task, args[1] & constant!(STF_CRASHED) != 0)?,
            _ => sim.remove_task(&task).await?,
        }
        Ok(0)
    })
    .never_waits();
    exec.call("RestartTask", cost::LIGHT, async |sim, args| {
        sim.restart(&*sim.task_argument(args[0])?).map(|()| 0)
    })
    .never_waits();
    exec.call("StackSwap", cost::LIGHT, swap_stack)
        .never_waits();
    exec.call("NewStackRun", cost::HEAVY, async |sim, args| {
        run_on_new_stack(sim, args[0], args[1]).await
    })
    .since(52, 6)
    .may_fail_with(async |sim, _| lack_stack(sim));
    exec.call("NewStackRunTags", cost::HEAVY, async |sim, args| {
        run_on_new_stack(sim, args[0], args.stack).await
    })
    .since(52, 6)
    .may_fail_with(async |sim, _| lack_stack(sim));
    add_signal_calls(exec);
}

fn add_signal_calls(exec: &mut Library) {
    exec.call("Signal", cost::LIGHT, async |sim, args| {
        sim.signal(args[0], args[1]).map(|()| 0)
    })
    .in_interrupts();
    exec.call("Wait", cost::LIGHT, async |sim, args| {
        sim.wait_signals(args[0]).await
    });
    exec.call("SetSignal", cost::TRIVIAL, async |sim, args| {
        Ok(sim.change_signals(sim.task().address, args[0], args[1]))
    })
    .never_waits();
    exec.call("AllocSignal", cost::LIGHT, async |sim, args| {
        let wanted = u32::try_from(args[0] as i8).ok();
        Ok(allocate_signal(sim, wanted).unwrap_or(u32::MAX))
    })
    .never_waits()
    .may_fail(u32::MAX);
    exec.call(
        "FreeSignal",
        cost::LIGHT,
        async |sim, args| match u32::try_from(args[0] as i8) {
            Ok(bit) => free_signal(sim, bit).map(|()| 0),
            Err(_) => Ok(0),
        },
    )
    .never_waits();
}

/// Allocates one of the running task's signals: the one wanted, or else the highest free one.
pub fn allocate_signal(sim: &Sim, wanted: Option<u32>) -> Option<u32> {
    let task = sim.task().address;
    let allocated = sim.memory.peek(task, field!(Task.tc_SigAlloc));
    let mut free = (0..32).rev().filter(|bit| allocated >> bit & 1 == 0);
    let bit = free.find(|&bit| wanted.is_none_or(|wanted| wanted == bit))?;
    sim.memory
        .poke(task, field!(Task.tc_SigAlloc), allocated | 1 << bit);
    sim.change_signals(task, 0, 1 << bit);
    sim.hold(SIGNAL, task + bit, bit.to_string());
    Some(bit)
}

pub fn free_signal(sim: &Sim, bit: u32) -> Result<()> {
    let task = sim.task().address;
    if bit >= 32 || !sim.release(SIGNAL, task + bit) {
        return Rule::BadRelease.broken(format!("this task has not allocated signal {bit}"));
    }
    let allocated = sim.memory.peek(task, field!(Task.tc_SigAlloc));
    sim.set(task, field!(Task.tc_SigAlloc), allocated & !(1 << bit))
}

/// A task's signals end with it.
fn forget_signals(sim: &Sim, task: u32) -> Result<()> {
    for bit in 0..32 {
        sim.release(SIGNAL, task + bit);
    }
    Ok(())
}

async fn find_task(sim: &Sim, args: Args) -> Result<u32> {
    if args[0] == 0 {
        return Ok(sim.task().address);
    }
    let name = sim.read_string(args[0])?;
    sim.spend(cost::PER_ITEM * sim.tasks().len() as u64).await;
    for task in sim.tasks() {
        if sim.node_name(task.address)?.as_ref() == Some(&name) {
            return Ok(task.address);
        }
    }
    Ok(0)
}

/// Creates a plain task that calls `entry` and ends when that returns.
fn start(sim: &Sim, new: NewTask, entry: u32, arguments: Vec<u32>) -> Result<u32> {
    let owner = new.owner;
    let task = sim.create_task(new, async move |sim| {
        let launch = Launch {
            entry,
            arguments: &arguments,
            name: None,
            owner,
            stack: None,
        };
        sim.launch(launch).await.map(drop)
    })?;
    Ok(task.unwrap_or(0))
}

fn create_task(sim: &Sim, args: Args, tags: u32) -> Result<u32> {
    let tags = sim.read_tags(tags)?;
    let name = (args[0] != 0)
        .then(|| sim.read_string(args[0]))
        .transpose()?;
    let new = NewTask {
        name: name.as_deref(),
        priority: args[1] as i8,
        stack_size: args[3],
        lock_stack: tags.flag(constant!(CT_LockStack), false),
        owner: sim.owner(),
        is_process: false,
    };
    let parameters =
        (constant!(AT_Param1)..=constant!(AT_Param8)).map(|tag| tags.get(tag).unwrap_or(0));
    start(sim, new, args[2], parameters.collect())
}

/// The stub's own frame moves to the new stack, so that it can return from there.
async fn swap_stack(sim: &Sim, args: Args) -> Result<u32> {
    let (swap, frame) = (args[0], sim.register(1));
    let caller_frame = sim.read_u32(frame)?;
    let return_address = sim.read_u32(caller_frame + 4)?;
    let pointer = sim.get(swap, field!(StackSwapStruct.stk_Pointer))?;
    let stack = sim.get(swap, field!(StackSwapStruct.stk_Lower))?
        ..sim.get(swap, field!(StackSwapStruct.stk_Upper))?;
    // A fresh stack needs a first frame; one that was swapped out has the caller's.
    let is_fresh = pointer.saturating_add(8) > stack.end;
    let new_caller_frame = if is_fresh {
        pointer.wrapping_sub(16) & !15
    } else {
        pointer
    };
    if is_fresh {
        sim.write_u32(new_caller_frame, 0)?;
    }
    let new_frame = new_caller_frame.wrapping_sub(caller_frame - frame);
    sim.write_u32(new_frame, new_caller_frame)?;
    sim.write_u32(new_caller_frame + 4, return_address)?;
    sim.set_register(1, new_frame);
    let old = sim.swap_stack_bounds(stack);
    sim.set(swap, field!(StackSwapStruct.stk_Lower), old.start)?;
    sim.set(swap, field!(StackSwapStruct.stk_Upper), old.end)?;
    sim.set(swap, field!(StackSwapStruct.stk_Pointer), caller_frame)
        .map(|()| 0)
}

/// When memory is short, the stack is halved down to `NSR_MinStackSize`. A size of 0 keeps the caller's.
async fn run_on_new_stack(sim: &Sim, entry: u32, tags: u32) -> Result<u32> {
    let (tags, owner) = (sim.read_tags(tags)?, sim.owner());
    let arguments = constant!(NSR_Arg1)..=constant!(NSR_Arg6);
    let arguments = Vec::from_iter(arguments.map(|tag| tags.get(tag).unwrap_or(0)));
    let size = tags.get(constant!(NSR_StackSize)).unwrap_or(8192);
    if size == 0 {
        return sim.call_guest(entry, &arguments).await;
    }
    let least = tags.get(constant!(NSR_MinStackSize)).unwrap_or(PAGE);
    let is_locked = tags.flag(constant!(NSR_LockStack), false);
    let smaller = |&size: &u32| (size > least).then_some((size / 2).max(least));
    let mut sizes = std::iter::successors(Some(size.max(least)), smaller);
    let Some(stack) = sizes.find_map(|size| sim.allocate_stack(size, is_locked, owner)) else {
        return lack_stack(sim);
    };
    let launch = Launch {
        entry,
        arguments: &arguments,
        name: None,
        owner,
        stack: Some(stack.clone()),
    };
    let result = sim.launch(launch).await?;
    sim.free_stack(stack, &sim.task().name())?;
    Ok(result)
}

fn lack_stack(sim: &Sim) -> Result<u32> {
    let task = sim.task().address;
    if sim.get(task, field!(Node.ln_Type))? == constant!(NT_PROCESS) {
        let error = constant!(ERROR_NO_FREE_STORE);
        sim.set(task, field!(Process.pr_Result2), error)?;
    }
    Ok(u32::MAX)
}

pub fn start_system_tasks(sim: &Sim) -> Result<()> {
    sim.on_task_end(forget_signals);
    sim.on_task_end(semaphores::forget_task);
    let new = |name, priority| NewTask {
        name: Some(name),
        priority,
        stack_size: SYSTEM_STACK_BYTES,
        lock_stack: true,
        owner: Owner::System,
        is_process: false,
    };
    // Idling is one endless cost, so the clock jumps from one interrupt to the next.
    let idle = Call::new("idle", u64::MAX / 2, async |_, _| Ok(0));
    start(
        sim,
        new("idle.task", i8::MIN),
        sim.add_unnamed_function("kernel", idle),
        Vec::new(),
    )?;
    let exec = sim.exec_interface();
    let wait = methods("exec.library", "main")
        .iter()
        .find(|method| method.name == "Wait");
    let wait = sim.read_u32(exec + wait.expect("exec has Wait").offset)?;
    for (name, priority) in WAITING_TASKS {
        start(sim, new(name, priority), wait, vec![exec, 1 << 31])?;
    }
    Ok(())
}
