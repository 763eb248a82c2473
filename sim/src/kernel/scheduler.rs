//! Which task runs: the ready one of the highest priority, in turns within a priority.
//!
//! `TaskReady`, `TaskWait`, `ThisTask` and the nest counts in guest memory are kept true at every
//! instruction. A task that is running, suspended or crashed is in neither list.

use super::Sim;
use super::tasks::{EndObserver, State, Task};
use crate::abi::{Field, constant, field};
use crate::cpu::Register;
use crate::memory::{PAGE, Paging};
use crate::rule::{Result, Rule};
use crate::{Owner, Quirk, cost};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

/// How many vertical blanks a task runs before another of its priority has a turn.
const QUANTUM: u32 = 4;

#[derive(Default)]
pub struct Scheduler {
    pub(super) tasks: RefCell<BTreeMap<u32, Rc<Task>>>,
    pub(super) current: RefCell<Option<Rc<Task>>>,
    pub(super) end_observers: RefCell<Vec<EndObserver>>,
    /// Whether the scheduler must check if another task is due.
    pub(super) attention: Cell<bool>,
    /// Whether the running task is in `Disable()`.
    pub(super) disabled: Cell<bool>,
    turn_left: Cell<u32>,
}

impl Sim {
    /// The address of one of `ExecBase`'s lists.
    pub fn exec_list(&self, list: Field) -> u32 {
        self.exec_base + list.offset
    }

    pub(super) fn start_scheduler(&self) {
        for list in [
            field!(ExecBase.TaskReady),
            field!(ExecBase.TaskWait),
            field!(ExecBase.LibList),
            field!(ExecBase.DeviceList),
            field!(ExecBase.ResourceList),
            field!(ExecBase.PortList),
            field!(ExecBase.SemaphoreList),
            field!(ExecBase.MemList),
            field!(ExecBase.IntrList),
        ] {
            self.new_list(self.exec_list(list))
                .expect("ExecBase is writable");
        }
        self.memory
            .poke(self.exec_base, field!(ExecBase.Quantum), QUANTUM);
        self.scheduler.attention.set(true);
    }

    /// Moves a task to another state, and to that state's list.
    pub(super) fn set_state(&self, task: &Task, state: State) -> Result<()> {
        self.add_up_times(task);
        self.note_event(format_args!("state {} {state:?}", task.address));
        if matches!(task.state.replace(state), State::Ready | State::Waiting) {
            self.remove_node(task.address)?;
        }
        let code = match state {
            State::Running => constant!(TS_RUN),
            State::Ready => constant!(TS_READY),
            State::Waiting => constant!(TS_WAIT),
            State::Suspended => constant!(TS_SUSPENDED),
            State::Crashed => constant!(TS_CRASHED),
            State::Removed => constant!(TS_REMOVED),
        };
        self.memory.poke(task.address, field!(Task.tc_State), code);
        self.scheduler.attention.set(true);
        match state {
            State::Ready => self.enqueue(self.exec_list(field!(ExecBase.TaskReady)), task.address),
            State::Waiting => {
                self.add_tail(self.exec_list(field!(ExecBase.TaskWait)), task.address)
            }
            _ => Ok(()),
        }
    }

    fn write_nest_counts(&self, task: &Task, base: u32, [forbids, disables]: [Field; 2]) {
        let rest = if self.has_quirk(Quirk::NestCountZero) {
            0
        } else {
            -1
        };
        self.memory
            .poke(base, forbids, task.forbids.get().wrapping_add_signed(rest));
        self.memory.poke(
            base,
            disables,
            task.disables.get().wrapping_add_signed(rest),
        );
    }

    fn show_nesting(&self, task: &Task) {
        let fields = [field!(ExecBase.TDNestCnt), field!(ExecBase.IDNestCnt)];
        self.write_nest_counts(task, self.exec_base, fields);
        let (forbids, disables) = (task.forbids.get(), task.disables.get());
        self.note_event(format_args!("nesting {forbids} {disables}"));
        self.scheduler.disabled.set(disables > 0);
        if self.has_quirk(Quirk::Swap) && !self.in_interrupt() {
            self.limit_paging(task);
        }
    }

    /// A page fault waits for the disk, and so would break the profiler's `Disable()`. The stack
    /// around r1 has just been used.
    fn limit_paging(&self, task: &Task) {
        const NEAR: u32 = 512;
        let is_strict = task.disables.get() > 0 && task.thread.mode.get().owner == Owner::Profiler;
        if !is_strict {
            self.memory.paging.set(Paging::Allowed);
        } else if self.memory.paging.get() == Paging::Allowed {
            let stack_pointer = self.read_register(&task.thread, Register::Gpr(1));
            let near = [
                stack_pointer.wrapping_sub(NEAR),
                stack_pointer.wrapping_add(NEAR),
            ];
            let in_use = near.map(|address| address / PAGE);
            self.memory.paging.set(Paging::Forbidden { in_use });
            self.memory.stale_pages.set(true);
        }
    }

    pub(super) fn save_stack_pointer(&self, task: &Task) {
        let stack_pointer = self.read_register(&task.thread, Register::Gpr(1));
        self.memory
            .poke(task.address, field!(Task.tc_SPReg), stack_pointer);
    }

    pub(super) fn save_task_fields(&self, task: &Task) {
        self.save_stack_pointer(task);
        let fields = [field!(Task.tc_TDNestCnt), field!(Task.tc_IDNestCnt)];
        self.write_nest_counts(task, task.address, fields);
    }

    /// Goes one level into `Forbid()`, or out of it.
    pub fn nest_forbid(&self, step: i32) -> Result<()> {
        self.nest(&self.task().forbids, step, "Forbid")
    }

    /// Goes one level into `Disable()`, or out of it.
    pub fn nest_disable(&self, step: i32) -> Result<()> {
        self.nest(&self.task().disables, step, "Disable")
    }

    fn nest(&self, depth: &Cell<u32>, step: i32, name: &str) -> Result<()> {
        let new = depth.get().checked_add_signed(step);
        depth.set(new.ok_or_else(|| Rule::BadRelease.fault(format!("there was no {name}")))?);
        self.show_nesting(&self.task());
        Ok(())
    }

    /// Changes a task's priority, and returns the old one.
    pub fn set_priority(&self, task: &Task, priority: i8) -> Result<i8> {
        let old = self.node_priority(task.address)?;
        self.set(task.address, field!(Node.ln_Pri), priority as u32)?;
        self.note_event(format_args!("priority {} {priority}", task.address));
        let keeps_place = priority == old && self.has_quirk(Quirk::PriorityKeepsPlace);
        if task.state() == State::Ready && !keeps_place {
            self.set_state(task, State::Ready)?;
        }
        self.scheduler.attention.set(true);
        Ok(old)
    }

    /// Ends the running task's turn, as `Reschedule()` does.
    pub fn end_turn(&self) {
        self.scheduler.turn_left.set(0);
        self.scheduler.attention.set(true);
    }

    pub(super) fn count_down_turn(&self) {
        match self.scheduler.turn_left.get() {
            0 | 1 => self.end_turn(),
            left => self.scheduler.turn_left.set(left - 1),
        }
    }

    /// Stops a task from running, as suspended or as crashed.
    pub fn suspend(&self, task: &Task, crashed: bool) -> Result<()> {
        match task.state() {
            State::Crashed => Ok(()),
            _ => self.set_state(
                task,
                if crashed {
                    State::Crashed
                } else {
                    State::Suspended
                },
            ),
        }
    }

    /// Lets a task that has just become ready go on with its turn before any of its priority.
    fn put_ahead_of_equals(&self, task: &Task, turn_left: u32) -> Result<()> {
        let priority = self.node_priority(task.address)?;
        let list = self.exec_list(field!(ExecBase.TaskReady));
        self.remove_node(task.address)?;
        let mut before = list;
        while let Some(next) = self.next_node(before)?
            && self.node_priority(next)? > priority
        {
            before = next;
        }
        task.rest_of_turn.set(Some(turn_left));
        self.insert_after(before, task.address)
    }

    /// Switches to another task if one is due and may run.
    pub(super) fn reschedule(&self) -> Result<()> {
        let current = self.scheduler.current.borrow().clone();
        let running = current
            .as_ref()
            .filter(|task| task.state() == State::Running);
        if running.is_some_and(|task| task.forbids.get() > 0 || task.disables.get() > 0) {
            return Ok(());
        }
        self.scheduler.attention.set(false);
        let first = self.next_node(self.exec_list(field!(ExecBase.TaskReady)))?;
        let Some(next) = first.and_then(|address| self.find_task(address)) else {
            return match running {
                Some(_) => Ok(()),
                None => Rule::Deadlock.broken("no task is ready, not even idle.task"),
            };
        };
        if let Some(task) = running {
            let (theirs, ours) = (
                self.node_priority(next.address)?,
                self.node_priority(task.address)?,
            );
            if theirs < ours || theirs == ours && self.scheduler.turn_left.get() > 0 {
                return Ok(());
            }
            self.set_state(task, State::Ready)?;
            let turn_left = self.scheduler.turn_left.get();
            if turn_left > 0 && self.has_quirk(Quirk::PreemptedFirst) {
                self.put_ahead_of_equals(task, turn_left)?;
            }
        }
        if let Some(task) = current.filter(|task| task.state() != State::Removed) {
            self.save_task_fields(&task);
        }
        self.set_state(&next, State::Running)?;
        let switches = self.memory.peek(self.exec_base, field!(ExecBase.DispCount));
        self.memory.poke(
            self.exec_base,
            field!(ExecBase.DispCount),
            switches.wrapping_add(1),
        );
        self.memory
            .poke(self.exec_base, field!(ExecBase.ThisTask), next.address);
        self.show_nesting(&next);
        self.page_out_for(&next);
        self.scheduler.attention.set(false);
        let turn_left = next.rest_of_turn.take().unwrap_or(QUANTUM);
        self.scheduler.turn_left.set(turn_left);
        self.switch_to(next.thread.clone());
        self.scheduler.current.replace(Some(next));
        self.spend_between_tasks(cost::TASK_SWITCH);
        Ok(())
    }
}
