//! Tasks: their making and their end. A handler knows a task by the address of its `Task` struct.

use super::thread::{Thread, pause};
use super::{Owner, Sim};
use crate::Quirk;
use crate::abi::{constant, field, struct_size};
use crate::cpu::Registers;
use crate::memory::heap::{Allocation, Kind};
use crate::rule::{Result, Rule};
use crate::truth::depth::Depth;
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

/// The signals that belong to the system.
const SYSTEM_SIGNALS: u32 = 0xffff;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Running,
    Ready,
    Waiting,
    Suspended,
    Crashed,
    Removed,
}

pub struct Task {
    pub address: u32,
    /// The owner of the program that the task is running.
    pub owner: Cell<Owner>,
    pub(super) thread: Rc<Thread>,
    pub(super) state: Cell<State>,
    name: RefCell<String>,
    /// The stack and the name string that were allocated for the task.
    stack: Range<u32>,
    name_string: Option<u32>,
    /// Whether the task has reached its entry function.
    pub(super) launched: Cell<bool>,
    /// How deep the task is in `Forbid()` and in `Disable()`.
    pub(super) forbids: Cell<u32>,
    pub(super) disables: Cell<u32>,
    /// The blanks that were left of its turn when it was preempted, if it keeps them.
    pub(super) rest_of_turn: Cell<Option<u32>>,
    /// Sampled time spent running, ready and waiting under its name, and when that was added up.
    pub(super) times: Cell<[u64; 3]>,
    pub(super) timed_until: Cell<u64>,
}

impl Task {
    /// The task's name in messages and in the truth. A shell has its command's.
    pub fn name(&self) -> String {
        self.name.borrow().clone()
    }

    pub fn state(&self) -> State {
        self.state.get()
    }

    /// Sets or clears the performance monitor's mark.
    pub fn mark(&self, marked: bool) {
        self.thread.marked.set(marked);
    }
}

/// The properties of a task that is to be created.
pub struct NewTask<'a> {
    pub name: Option<&'a str>,
    pub priority: i8,
    pub stack_size: u32,
    pub lock_stack: bool,
    pub owner: Owner,
    /// Whether the task gets a cleared `Process` struct, for the caller to fill in.
    pub is_process: bool,
}

/// A function that is called for each task that ends, before the task's memory is freed.
pub type EndObserver = fn(&Sim, u32) -> Result<()>;

impl Sim {
    /// The running task; in an interrupt, the interrupted one.
    pub fn task(&self) -> Rc<Task> {
        let current = self.scheduler.current.borrow();
        current.clone().expect("handlers run once tasks do")
    }

    /// The task at an address, if one is alive there.
    pub fn find_task(&self, address: u32) -> Option<Rc<Task>> {
        self.scheduler.tasks.borrow().get(&address).cloned()
    }

    /// The task that a call was given: a live one, or with null the running one.
    pub fn task_argument(&self, address: u32) -> Result<Rc<Task>> {
        if address == 0 {
            return Ok(self.task());
        }
        self.find_task(address)
            .ok_or_else(|| match self.check_readable(address, 1) {
                Err(fault) => fault,
                Ok(()) => Rule::BadArgument.fault(format!("there is no task at {address:#x}")),
            })
    }

    /// Every live task, by address.
    pub fn tasks(&self) -> Vec<Rc<Task>> {
        self.scheduler.tasks.borrow().values().cloned().collect()
    }

    /// Allocates a stack, with a guard page below it.
    pub fn allocate_stack(&self, size: u32, locked: bool, owner: Owner) -> Option<Range<u32>> {
        let size = size.max(256).checked_next_multiple_of(16)?;
        let stack = Allocation::shared(size, "stack")
            .kind(Kind::Stack)
            .owner(owner);
        let pageable = !locked && self.has_quirk(Quirk::Swap);
        let start = self.allocate(stack.pageable(pageable).os_frees())?;
        Some(start..start + size)
    }

    /// Frees a stack. If it is the profiler's, `--stats` gets its deepest use under `name`.
    pub fn free_stack(&self, stack: Range<u32>, name: &str) -> Result<()> {
        if self.owner_of(stack.start) == Owner::Profiler {
            self.record_stack_use(name, &stack);
        }
        self.free(stack.start, "stack").map(drop)
    }

    pub fn stack_bounds(&self, task: u32) -> Range<u32> {
        let bound = |field| self.memory.peek(task, field);
        bound(field!(Task.tc_SPLower))..bound(field!(Task.tc_SPUpper))
    }

    /// Gives the running task other stack bounds, and returns those that it had.
    pub fn swap_stack_bounds(&self, stack: Range<u32>) -> Range<u32> {
        let task = self.task().address;
        let old = self.stack_bounds(task);
        self.memory.poke(task, field!(Task.tc_SPLower), stack.start);
        self.memory.poke(task, field!(Task.tc_SPUpper), stack.end);
        self.trace(|tracer| tracer.shadow.depth = Depth::new(stack));
        old
    }

    /// Creates a task and returns its address, or `None` if memory is short. The task is ready,
    /// but cannot run before the caller's next `.await`.
    ///
    /// `body` is the OS's code in that task, which usually awaits [`Sim::launch`]. The task is
    /// removed when it returns.
    pub fn create_task(
        &self,
        new: NewTask,
        body: impl AsyncFnOnce(&Sim) -> Result<()> + 'static,
    ) -> Result<Option<u32>> {
        let (size, node_type) = match new.is_process {
            true => (struct_size!(Process), constant!(NT_PROCESS)),
            false => (struct_size!(Task), constant!(NT_TASK)),
        };
        let Some(stack) = self.allocate_stack(new.stack_size, new.lock_stack, new.owner) else {
            return Ok(None);
        };
        let block = Allocation::shared(size, "task").kind(Kind::Task).cleared();
        let Some(address) = self.allocate(block.owner(new.owner).os_frees()) else {
            return self.free(stack.start, "stack").map(|_| None);
        };
        let name = new
            .name
            .filter(|name| !name.is_empty())
            .unwrap_or("(unnamed)");
        let sim = self.clone();
        let body = Box::pin(async move { body(&sim).await.map(|()| 0) });
        let task = Rc::new(Task {
            address,
            owner: Cell::new(new.owner),
            thread: self.new_thread(false, (name, new.owner), &stack, body),
            state: Cell::new(State::Suspended),
            name: RefCell::new(name.into()),
            name_string: new.name.map(|name| self.allocate_string(name)),
            stack: stack.clone(),
            launched: Cell::new(false),
            forbids: Cell::new(0),
            disables: Cell::new(0),
            rest_of_turn: Cell::new(None),
            times: Cell::default(),
            timed_until: Cell::new(self.stats.sampled.get()),
        });
        for (field, value) in [
            (field!(Node.ln_Type), node_type),
            (field!(Node.ln_Pri), new.priority as u32),
            (field!(Node.ln_Name), task.name_string.unwrap_or(0)),
            (field!(Task.tc_SigAlloc), SYSTEM_SIGNALS),
            (field!(Task.tc_SPLower), stack.start),
            (field!(Task.tc_SPUpper), stack.end),
        ] {
            self.set(address, field, value)?;
        }
        self.new_list(address + field!(Task.tc_MemEntry).offset)?;
        self.save_task_fields(&task);
        self.scheduler
            .tasks
            .borrow_mut()
            .insert(address, task.clone());
        self.note_task("task", &task);
        self.note_event(format_args!("priority {address} {}", new.priority));
        self.set_state(&task, State::Ready)?;
        Ok(Some(address))
    }

    /// Calls `observer` for every task that ends from now on.
    pub fn on_task_end(&self, observer: EndObserver) {
        self.scheduler.end_observers.borrow_mut().push(observer);
    }

    /// Removes a task, wherever it is. If that is the running one, this never returns.
    pub async fn remove_task(&self, task: &Task) -> Result<()> {
        let is_running = task.state() == State::Running;
        self.end_task(task)?;
        if is_running && !self.in_interrupt() {
            pause().await;
        }
        Ok(())
    }

    pub(super) fn end_task(&self, task: &Task) -> Result<()> {
        let observers = self.scheduler.end_observers.borrow().clone();
        for observer in observers {
            observer(self, task.address)?;
        }
        self.set_state(task, State::Removed)?;
        self.record_times(task);
        self.scheduler.tasks.borrow_mut().remove(&task.address);
        drop(task.thread.activations.take());
        self.free_stack(task.stack.clone(), &task.name())?;
        task.name_string
            .map(|name| self.free(name, "string"))
            .transpose()?;
        self.free(task.address, "task").map(drop)
    }

    /// Gives a task another name in messages and in the truth, and returns the one that it had.
    pub(super) fn rename_task(&self, task: &Task, name: &str) -> String {
        self.record_times(task);
        task.name.replace(name.into())
    }

    /// The program counter and the registers of a task.
    pub fn task_registers(&self, task: &Task) -> (u32, Registers) {
        (task.thread.pc.get(), self.registers_of(&task.thread))
    }

    /// Fails if any task is in the profiler's code, or is yet to start in it.
    pub(super) fn check_code_unused(&self) -> Result<()> {
        let is_inside = |task: &&Rc<Task>| {
            let activations = task.thread.activations.borrow();
            let mut callouts = activations
                .iter()
                .filter_map(|activation| activation.callout);
            let is_starting = task.owner.get() == Owner::Profiler && !task.launched.get();
            is_starting || callouts.any(|callout| callout.owner == Owner::Profiler)
        };
        match self.tasks().iter().find(is_inside) {
            Some(task) => {
                Rule::CodeInUse.broken(format!("the task \"{}\" outlives the program", task.name()))
            }
            None => Ok(()),
        }
    }

    pub(super) fn drop_tasks(&self) {
        for task in self.scheduler.tasks.take().into_values() {
            drop(task.thread.activations.take());
        }
    }
}
