//! How a run ends: with the profiler's return code, or with a broken rule.

use super::stats::Ending;
use super::tasks::State;
use super::{Owner, Sim};
use crate::abi::{constant, field};
use crate::rule::{Fault, Result, Rule};

impl Sim {
    /// Ends the run, now that the profiler has returned and its shell has tidied up after it.
    /// It breaks a rule if the profiler has left anything behind.
    pub fn finish(&self, return_code: i32) {
        let task = self.task();
        let nesting = match (task.forbids.get(), task.disables.get()) {
            (0, 0) => Ok(()),
            (_, 0) => Rule::Leak.broken("still held at exit: Forbid()"),
            _ => Rule::Leak.broken("still held at exit: Disable()"),
        };
        match self
            .check_code_unused()
            .and(nesting)
            .and(self.check_leaks())
        {
            Ok(()) => self.ending.set(Some(Ending::Returned(return_code))),
            Err(fault) => self.end_with(&fault, ""),
        }
    }

    /// Ends the run because the simulator was given something that it cannot use.
    pub fn refuse(&self, message: &str) {
        self.note(message);
        self.ending.set(Some(Ending::Refused));
    }

    fn end_with(&self, fault: &Fault, place: &str) {
        self.note(&format!("broken rule {fault}{place}"));
        self.ending.set(Some(Ending::Broken(fault.rule)));
    }

    /// Ends the run, or crashes the neighbour that is at fault, as the real OS would.
    pub(super) fn handle_fault(&self, fault: Fault) {
        let Some(task) = self.scheduler.current.borrow().clone() else {
            return self.end_with(&fault, "");
        };
        if matches!(fault.rule, Rule::Deadlock | Rule::Timeout) {
            return self.end_with(&fault, &self.profiler_backtraces());
        }
        let name = task.name();
        let place = match self.in_interrupt() {
            true => format!("\n  in an interrupt of \"{name}\"{}", self.backtrace()),
            false => format!("\n  in the task \"{name}\"{}", self.backtrace()),
        };
        let survivable = matches!(self.owner(), Owner::Neighbour(_))
            && task.owner.get() != Owner::Profiler
            && self.task().state() == State::Running
            && !self.in_interrupt()
            && fault.rule != Rule::UnmodelledCall;
        if survivable && self.suspend(&task, true).is_ok() {
            self.note(&format!(
                "\"{name}\" has crashed and stays suspended: {fault}{place}"
            ));
        } else {
            self.end_with(&fault, &place);
        }
    }

    /// A backtrace of each of the profiler's tasks. The machine cannot go on afterwards.
    fn profiler_backtraces(&self) -> String {
        self.drop_interrupts();
        let mut text = String::new();
        for task in self
            .tasks()
            .iter()
            .filter(|task| task.owner.get() == Owner::Profiler)
        {
            self.switch_to(task.thread.clone());
            let state = format!("{:?}", task.state()).to_lowercase();
            text += &format!(
                "\n  the task \"{}\" is {state}{}",
                task.name(),
                self.backtrace()
            );
        }
        text
    }

    /// Fails if nothing is left that could wake the profiler. The vertical blank's own alarm is not
    /// set during this call, so any alarm that is pending may wake a task.
    pub(super) fn check_progress(&self) -> Result<()> {
        let is_idle = |task| self.node_priority(task).map(|priority| priority == i8::MIN);
        let ready = self.exec_list(field!(ExecBase.TaskReady));
        let can_go_on = self.clock.alarm_count() > 0
            || !self.interrupts.servers.borrow().is_empty()
            || self.counters.borrow().armed_vectors().next().is_some()
            || self.task().owner.get() != Owner::System
            || !is_idle(self.task().address)?
            || self.next_node(ready)?.is_some();
        if can_go_on {
            return Ok(());
        }
        let awaited = self
            .tasks()
            .into_iter()
            .map(|task| self.memory.peek(task.address, field!(Task.tc_SigWait)));
        let heeds_break = awaited.fold(0, |all, one| all | one) & constant!(SIGBREAKF_CTRL_C) != 0;
        if !heeds_break || !self.has_keyboard() {
            return Rule::Deadlock.broken("every task is waiting, and nothing is left to wake one");
        }
        // Only the user's Ctrl-C can wake the profiler, so simulated time is slowed to real time.
        if self.options.timeout.is_none() {
            std::thread::sleep(std::time::Duration::from_millis(16));
        }
        Ok(())
    }
}
