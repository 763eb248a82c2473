//! The main loop: one step at a time, each as long as nothing else can happen.

use super::stats::Ending;
use super::tasks::State;
use super::thread::Thread;
use super::{Owner, Sim};
use crate::cpu::decode::{Instruction, Special};
use crate::cpu::{Register, Stop};
use crate::memory::{PAGE, page};
use crate::rule::{Result, Rule};
use std::rc::Rc;

/// The longest step. It bounds the counts when nothing at all is due.
const MAX_STEP: u64 = 10_000_000;
/// Where a program may read the address of `ExecBase`, although the page is not mapped.
const ABSOLUTE_EXEC_BASE: u32 = 4;

impl Sim {
    /// Runs the machine until [`Sim::finish`] or a broken rule.
    pub fn run(&self) -> Ending {
        let timeout = self
            .options
            .timeout
            .map_or(u64::MAX, |second| self.seconds(second));
        self.start_interrupts();
        loop {
            if let Some(ending) = self.ending.get() {
                return ending;
            }
            if let Err(fault) = self.step(timeout) {
                self.handle_fault(fault);
            }
        }
    }

    fn step(&self, timeout: u64) -> Result<()> {
        if self.scheduler.attention.get() && !self.in_interrupt() {
            self.reschedule()?;
        }
        if self.now() >= timeout {
            let seconds = self.as_seconds(timeout);
            return Rule::Timeout.broken(format!("still running after {seconds} s"));
        }
        if self.is_interrupt_due() {
            self.enter_interrupt();
        }
        let thread = self.thread();
        if thread.owed.get() == 0 && !thread.in_guest.get() {
            return match self.poll(&thread)? {
                false => Ok(()),
                true if thread.is_interrupt => {
                    self.leave_interrupt();
                    Ok(())
                }
                true if self.task().state() == State::Removed => Ok(()),
                true => self.end_task(&self.task()),
            };
        }
        let alarm = if self.interrupts_open().1 {
            self.clock.next.get()
        } else {
            u64::MAX
        };
        let budget = (alarm.min(timeout) - self.now()).min(MAX_STEP);
        let budget = budget.min(self.counter_budget(&thread));
        if thread.owed.get() == 0 {
            return self.run_guest(&thread, budget);
        }
        let spent = thread.owed.get().min(budget);
        thread.owed.update(|owed| owed - spent);
        self.trace(|tracer| tracer.spend(spent));
        self.advance(&thread, spent, spent);
        Ok(())
    }

    /// Moves the clock on by instructions that a thread has run, some of them the OS's.
    fn advance(&self, thread: &Thread, instructions: u64, os_instructions: u64) {
        self.count(thread, instructions);
        self.stats.count(thread, instructions, os_instructions);
        self.clock.now.update(|now| now + instructions);
    }

    /// Spends time in the scheduler: in supervisor mode, with interrupts off, and in no task.
    pub(super) fn spend_between_tasks(&self, instructions: u64) {
        let thread = self.thread();
        let mode = (
            thread.supervisor.replace(true),
            thread.marked.replace(false),
        );
        self.note_event(format_args!("switch {instructions}"));
        self.advance(&thread, instructions, instructions);
        thread.supervisor.set(mode.0);
        thread.marked.set(mode.1);
    }

    fn run_guest(&self, thread: &Rc<Thread>, budget: u64) -> Result<()> {
        self.load(thread);
        let float_allowed = self.has_float_unit(thread);
        let run = self
            .cpu
            .borrow_mut()
            .run(thread.pc.get(), budget, float_allowed);
        thread.pc.set(run.pc);
        self.advance(thread, run.instructions, run.os_instructions);
        let instruction = Instruction(self.memory.load(run.pc, 4));
        match run.stop {
            Stop::Budget => Ok(()),
            Stop::Gate => self.enter_gate(thread),
            Stop::Special(special) => self.carry_out(thread, instruction, special),
            Stop::Access {
                page_address,
                access,
            } => self.refuse_access(thread, instruction, page_address, access),
            Stop::Exception if instruction.is_trap() => Rule::Trap.broken("a trap instruction"),
            Stop::Exception => Rule::IllegalInstruction.broken(format!("{:#010x}", instruction.0)),
        }
    }

    /// Finishes an instruction in the CPU's place, by setting its target register.
    fn complete(&self, thread: &Thread, instruction: Instruction, result: u32) {
        self.set_register(instruction.operands()[0], result);
        thread.pc.update(|pc| pc + 4);
        self.trace(|tracer| tracer.spend(1));
        self.advance(thread, 1, 0);
    }

    fn carry_out(&self, thread: &Thread, instruction: Instruction, special: Special) -> Result<()> {
        const TIME_BASE_UPPER: usize = 269;
        let machine = self.options.machine;
        // Without a standard FPU the kernel emulates one. The profiler must not count on that.
        let has_float = machine.has_fpu() || self.owner() != Owner::Profiler;
        let (available, name) = match special {
            Special::Mftb => (machine.has_mftb(), "mftb"),
            Special::TimeBaseSpr => (machine.has_time_base_sprs(), "mfspr of the time base"),
            Special::Isel => (machine.has_isel(), "isel"),
            Special::Float => (has_float, "floating point"),
            Special::Vector => (machine.has_altivec(), "AltiVec"),
            Special::Lwsync => (false, "lwsync"),
            Special::StringMove => (false, "string loads and stores"),
            Special::Privileged => (false, "privileged instructions for programs"),
        };
        if !available {
            let word = instruction.0;
            return Rule::IllegalInstruction
                .broken(format!("{word:#010x}: this machine has no {name}"));
        }
        let result = match special {
            Special::Isel => {
                let [_, if_set, if_clear, bit] = instruction.operands();
                match self.read_register(thread, Register::Cr) << bit >> 31 {
                    0 => self.register(if_clear),
                    _ if if_set == 0 => 0,
                    _ => self.register(if_set),
                }
            }
            Special::Mftb | Special::TimeBaseSpr => {
                let shift = if instruction.spr() == TIME_BASE_UPPER {
                    32
                } else {
                    0
                };
                (self.time_base_at(self.now()) >> shift) as u32
            }
            _ if thread.is_interrupt => return Rule::FloatInInterrupt.broken(name),
            _ => {
                self.load_float_unit();
                return Ok(());
            }
        };
        self.complete(thread, instruction, result);
        Ok(())
    }

    fn refuse_access(
        &self,
        thread: &Thread,
        instruction: Instruction,
        page_address: u32,
        access: u8,
    ) -> Result<()> {
        let address = match access {
            page::EXECUTE => thread.pc.get(),
            _ => instruction.effective_address(|number| self.register(number)),
        };
        if access == page::READ && instruction.is_load_word() && address == ABSOLUTE_EXEC_BASE {
            self.complete(thread, instruction, self.exec_base);
            return Ok(());
        }
        // An access that straddles two pages may have been refused the second.
        let address = if address / PAGE == page_address / PAGE {
            address
        } else {
            page_address
        };
        let rule = self.memory.permit(address, access).err();
        if rule.is_none() && self.memory.is_paged_out(address / PAGE) {
            return self.wait_for_page(address / PAGE);
        }
        Err(self.access_fault(rule.unwrap_or(Rule::UnmappedAccess), address, access))
    }
}
