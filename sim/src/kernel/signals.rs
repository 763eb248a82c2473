//! Signals, on which all waiting stands. A task's masks are those in its struct in guest memory.

use super::Sim;
use super::tasks::{State, Task};
use super::thread::pause;
use crate::abi::{constant, field};
use crate::rule::{Result, Rule};

impl Sim {
    /// Sends signals to the task at an address.
    pub fn signal(&self, address: u32, signals: u32) -> Result<()> {
        self.check_readable(address, 1)?;
        let task = self.task_argument(address)?;
        self.change_signals(address, signals, signals);
        match task.state() {
            State::Waiting if self.awaited_and_received(&task) != 0 => {
                self.set_state(&task, State::Ready)
            }
            _ => Ok(()),
        }
    }

    /// Sets those of a task's received signals that are in `mask`, and returns the old ones.
    pub fn change_signals(&self, task: u32, signals: u32, mask: u32) -> u32 {
        let old = self.memory.peek(task, field!(Task.tc_SigRecvd));
        self.memory
            .poke(task, field!(Task.tc_SigRecvd), old & !mask | signals & mask);
        old
    }

    fn awaited_and_received(&self, task: &Task) -> u32 {
        let mask = |field| self.memory.peek(task.address, field);
        mask(field!(Task.tc_SigWait)) & mask(field!(Task.tc_SigRecvd))
    }

    /// Waits for any of these signals, and clears and returns those that came. Like `Wait()`, it
    /// lets others run even inside `Forbid()` and `Disable()`.
    pub async fn wait_signals(&self, signals: u32) -> Result<u32> {
        if self.in_interrupt() {
            return Rule::CallInInterrupt.broken("an interrupt cannot wait");
        } else if self.thread().supervisor.get() {
            return Rule::CallInInterrupt.broken("nothing can wait in supervisor mode");
        }
        let task = self.task();
        self.memory
            .poke(task.address, field!(Task.tc_SigWait), signals);
        while self.awaited_and_received(&task) == 0 {
            self.set_state(&task, State::Waiting)?;
            pause().await;
        }
        let received = self.awaited_and_received(&task);
        self.change_signals(task.address, 0, received);
        self.memory.poke(task.address, field!(Task.tc_SigWait), 0);
        Ok(received)
    }

    /// Waits for [`Sim::wake`], on the signal that DOS waits on. It may return early, so call it
    /// in a loop that tests what it is waiting for.
    pub async fn block(&self) -> Result<()> {
        self.wait_signals(constant!(SIGF_DOS)).await.map(drop)
    }

    /// Ends a task's [`Sim::block`]. It does nothing if the task has gone.
    pub fn wake(&self, task: u32) -> Result<()> {
        match self.find_task(task) {
            Some(_) => self.signal(task, constant!(SIGF_DOS)),
            None => Ok(()),
        }
    }

    /// Lets a suspended task go on: waiting if it was, else ready.
    pub fn restart(&self, task: &Task) -> Result<()> {
        let awaited = self.memory.peek(task.address, field!(Task.tc_SigWait));
        let waits = awaited != 0 && self.awaited_and_received(task) == 0;
        match task.state() {
            State::Suspended => {
                self.set_state(task, if waits { State::Waiting } else { State::Ready })
            }
            _ => Ok(()),
        }
    }
}
