//! Interrupts: the monitor's, the alarms of the clock, the vertical blank, and software interrupts.
//!
//! One interrupt serves all that are due, in that order, and runs guest handlers one at a time.

use super::stats::Source;
use super::thread::{Mode, Thread};
use super::{Owner, Sim};
use crate::abi::{constant, field, struct_size};
use crate::cpu::{MSR_USER, Register};
use crate::memory::{PAGE, Paging, page};
use crate::rule::{Result, Rule};
use crate::{Quirk, cost};
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;

pub const VERTICAL_BLANK_HZ: u64 = 60;
/// The name that interrupts have in the truth, in place of a task's.
const TRUTH_NAME: &str = "[interrupt]";
const STACK_BYTES: u32 = 32 * 1024;
/// The bytes that the kernel keeps on a task's stack when it runs a handler there.
const SAVED_ON_TASK_STACK: u32 = 256;

/// Why a guest's `Interrupt` is to run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    Monitor,
    VerticalBlank,
    Software,
    /// A software interrupt that a timer's reply has caused.
    Timer,
}

/// An interrupt that is being served.
struct Level {
    interrupted: Rc<Thread>,
    paging: Paging,
    in_monitor: bool,
}

/// The memory of one level of interrupt.
struct Room {
    /// The profiler's handlers have a stack of their own, so that their use of it can be measured.
    stacks: [Range<u32>; 2],
    context: u32,
}

#[derive(Default)]
pub struct Interrupts {
    levels: RefCell<Vec<Level>>,
    rooms: OnceCell<[Room; 2]>,
    queue: RefCell<VecDeque<(u32, Cause)>>,
    /// The servers of the vertical blank, by priority.
    pub(super) servers: RefCell<Vec<u32>>,
    /// The function that delivers the Amiga's Ctrl-C.
    send_break: Cell<Option<BreakSender>>,
}

pub type BreakSender = fn(&Sim) -> Result<()>;

impl Sim {
    fn rooms(&self) -> &[Room; 2] {
        let stack = || {
            self.allocate_stack(STACK_BYTES, true, Owner::System)
                .expect("a stack")
        };
        self.interrupts.rooms.get_or_init(|| {
            std::array::from_fn(|_| Room {
                stacks: [stack(), stack()],
                context: self.allocate_system(struct_size!(ExceptionContext), "exception context"),
            })
        })
    }

    /// The stacks on which the profiler's handlers have run.
    pub(super) fn profiler_interrupt_stacks(&self) -> [Range<u32>; 2] {
        self.rooms().each_ref().map(|room| room.stacks[1].clone())
    }

    /// Runs a guest's `Interrupt` as soon as interrupts allow, unless it is pending already.
    pub fn raise(&self, interrupt: u32, cause: Cause) {
        let mut queue = self.interrupts.queue.borrow_mut();
        if !queue.iter().any(|&(pending, _)| pending == interrupt) {
            queue.push_back((interrupt, cause));
        }
    }

    /// The `Interrupt`s that run at each vertical blank.
    pub fn vertical_blank_servers(&self) -> &RefCell<Vec<u32>> {
        &self.interrupts.servers
    }

    /// Sets the function that delivers Ctrl-C, from the terminal and from `--break-at`.
    pub fn on_break(&self, send: BreakSender) {
        self.interrupts.send_break.set(Some(send));
    }

    fn send_break(&self) -> Result<()> {
        self.stats
            .first_break
            .update(|first| first.or(Some(self.now())));
        self.interrupts
            .send_break
            .get()
            .map_or(Ok(()), |send| send(self))
    }

    /// The time of the first vertical blank that is later than `time`.
    pub fn vertical_blank_after(&self, time: u64) -> u64 {
        let second = self.seconds(1.0);
        let (whole, rest) = (time / second, time % second);
        whole * second
            + ((rest * VERTICAL_BLANK_HZ / second + 1) * second).div_ceil(VERTICAL_BLANK_HZ)
    }

    pub(super) fn start_interrupts(&self) {
        self.at(self.vertical_blank_after(0), Self::vertical_blank);
        for &second in &self.options.break_at {
            self.at(self.seconds(second), Self::send_break);
        }
    }

    fn vertical_blank(&self) -> Result<()> {
        if self.take_key_press() {
            self.send_break()?;
        }
        self.check_progress()?;
        self.count_down_turn();
        for &server in self.interrupts.servers.borrow().iter() {
            self.raise(server, Cause::VerticalBlank);
        }
        self.at(self.vertical_blank_after(self.now()), Self::vertical_blank);
        Ok(())
    }

    /// Whether the monitor could interrupt now, and whether anything else could.
    pub(super) fn interrupts_open(&self) -> (bool, bool) {
        match &self.interrupts.levels.borrow()[..] {
            [] => (
                !self.scheduler.disabled.get(),
                !self.scheduler.disabled.get(),
            ),
            [level] => (
                !level.in_monitor && self.has_quirk(Quirk::NestedInterrupts),
                false,
            ),
            _ => (false, false),
        }
    }

    pub(super) fn is_interrupt_due(&self) -> bool {
        let (monitor, others) = self.interrupts_open();
        monitor && self.counters.borrow().is_interrupting()
            || others
                && (self.clock.next.get() <= self.now()
                    || !self.interrupts.queue.borrow().is_empty())
    }

    pub(super) fn enter_interrupt(&self) {
        let depth = self.interrupts.levels.borrow().len();
        if depth == 0 && !self.has_quirk(Quirk::StaleSpreg) {
            self.save_stack_pointer(&self.task());
        }
        self.note_event(format_args!("interrupt"));
        let sim = self.clone();
        let body = Box::pin(async move { sim.serve(depth).await.map(|()| 0) });
        let stack = &self.rooms()[depth].stacks[0];
        let thread = self.new_thread(true, (TRUTH_NAME, Owner::System), stack, body);
        thread.owed.set(cost::INTERRUPT);
        let level = Level {
            interrupted: self.switch_to(thread),
            paging: self.memory.paging.replace(Paging::Tolerated),
            // The CPU takes no exception twice: the monitor cannot interrupt its own entry.
            in_monitor: self.counters.borrow().is_interrupting(),
        };
        self.interrupts.levels.borrow_mut().push(level);
    }

    pub(super) fn leave_interrupt(&self) {
        let level = self
            .interrupts
            .levels
            .borrow_mut()
            .pop()
            .expect("an interrupt");
        self.note_event(format_args!("resume"));
        self.memory.paging.set(level.paging);
        drop(self.switch_to(level.interrupted).activations.take());
    }

    async fn serve(&self, depth: usize) -> Result<()> {
        loop {
            let vectors = self.counters.borrow_mut().acknowledge();
            for &vector in &vectors {
                self.run_handler(depth, vector, Cause::Monitor).await?;
            }
            if depth > 0 {
                break;
            }
            while let Some(action) = self.clock.take_due() {
                action(self)?;
            }
            let Some((interrupt, cause)) = self.interrupts.queue.borrow_mut().pop_front() else {
                break;
            };
            self.run_handler(depth, interrupt, cause).await?;
        }
        self.spend(cost::INTERRUPT).await;
        Ok(())
    }

    fn with_level<T>(&self, depth: usize, action: impl FnOnce(&mut Level) -> T) -> T {
        action(&mut self.interrupts.levels.borrow_mut()[depth])
    }

    async fn run_handler(&self, depth: usize, interrupt: u32, cause: Cause) -> Result<()> {
        let interrupted = self.with_level(depth, |level| level.interrupted.clone());
        let entry = self.get(interrupt, field!(Interrupt.is_Code))?;
        let owner = self.handler_owner(interrupt);
        let stack_pointer = self.read_register(&interrupted, Register::Gpr(1));
        let room = &self.rooms()[depth];
        let frame = self.frame_on_task_stack(&interrupted, stack_pointer);
        let own_stack = &room.stacks[usize::from(owner == Owner::Profiler)];
        let frame = frame.unwrap_or_else(|| self.first_frame(own_stack));
        if owner == Owner::Profiler {
            self.note_profiler_interrupt(&interrupted, cause);
            let saved = self.memory.peek(self.task().address, field!(Task.tc_SPReg));
            let in_use = [stack_pointer / PAGE, saved / PAGE];
            self.memory.paging.set(Paging::Forbidden { in_use });
        }
        let data = self.get(interrupt, field!(Interrupt.is_Data))?;
        let context = match cause {
            Cause::Monitor | Cause::VerticalBlank => self.describe(&interrupted, room.context),
            Cause::Software | Cause::Timer => 0,
        };
        if matches!(cause, Cause::Software | Cause::Timer) {
            self.memory
                .poke(interrupt, field!(Node.ln_Type), constant!(NT_INTERRUPT));
        }
        self.with_level(depth, |level| level.in_monitor = cause == Cause::Monitor);
        let mode = Mode {
            owner,
            no_wait: None,
        };
        let disables = self.task().disables.get();
        let arguments = [context, self.exec_base, data];
        let outer_shadow = (owner != Owner::Profiler)
            .then(|| self.swap_shadow(self.new_shadow(TRUTH_NAME, false)));
        let result = self
            .call_from((self.launcher_gate(), frame), entry, &arguments, mode)
            .await?;
        outer_shadow.map(|shadow| self.swap_shadow(shadow));
        if cause == Cause::Timer && owner == Owner::Profiler {
            self.set_sampling(Source::TimerReply, false);
        }
        // A server that returns anything but 0 ends the chain.
        if cause == Cause::VerticalBlank && result != 0 {
            self.interrupts
                .queue
                .borrow_mut()
                .retain(|pending| pending.1 != cause);
        }
        self.memory.paging.set(Paging::Tolerated);
        self.cpu.borrow_mut().end_handler();
        match self.task().disables.get() == disables {
            true => Ok(()),
            false => Rule::Leak.broken("an interrupt handler returned inside Disable()"),
        }
    }

    /// Whose code an `Interrupt` runs.
    pub fn handler_owner(&self, interrupt: u32) -> Owner {
        self.owner_of(self.memory.peek(interrupt, field!(Interrupt.is_Code)))
    }

    /// With the quirk `native-interrupts`, refuses a hardware interrupt of the profiler's whose
    /// node has the type for 68k code. Native drivers use `NT_EXTINTERRUPT`, and `profil()` no type
    /// at all.
    pub fn check_native(&self, interrupt: u32) -> Result<()> {
        let is_legacy = self.get(interrupt, field!(Node.ln_Type))? == constant!(NT_INTERRUPT);
        let is_ours = self.handler_owner(interrupt) == Owner::Profiler;
        if is_legacy && is_ours && self.has_quirk(Quirk::NativeInterrupts) {
            return Rule::BadArgument.broken("native code in a node of the type NT_INTERRUPT");
        }
        Ok(())
    }

    /// With the quirk `interrupt-on-task-stack`, the handler's first frame, just below the
    /// interrupted task's, if that stack is sound.
    fn frame_on_task_stack(&self, interrupted: &Thread, stack_pointer: u32) -> Option<u32> {
        if !self.has_quirk(Quirk::InterruptOnTaskStack) || interrupted.is_interrupt {
            return None;
        }
        let stack = self.stack_bounds(self.task().address);
        let top = stack_pointer.saturating_sub(SAVED_ON_TASK_STACK);
        let entry = self.memory.page(top / PAGE);
        let usable = entry & (page::WRITE | page::PAGEABLE) == page::WRITE;
        (usable && stack.contains(&top.saturating_sub(32))).then(|| self.first_frame(&(0..top)))
    }

    /// Fills in the `ExceptionContext` of a hardware interrupt, which has only r0 to r13.
    fn describe(&self, thread: &Thread, context: u32) -> u32 {
        let (memory, registers) = (&self.memory, self.registers_of(thread));
        let (first, saved) = (context + field!(ExceptionContext.gpr).offset, 14);
        memory.fill(
            first,
            field!(ExceptionContext.gpr).size,
            self.heap.borrow().dirt,
        );
        for (index, &value) in registers.gpr[..saved].iter().enumerate() {
            memory.store(first + 4 * index as u32, 4, value);
        }
        for (field, value) in [
            (
                field!(ExceptionContext.msr),
                machine_state(thread.supervisor.get()),
            ),
            (field!(ExceptionContext.ip), thread.pc.get()),
            (field!(ExceptionContext.cr), registers.cr),
            (field!(ExceptionContext.xer), registers.xer),
            (field!(ExceptionContext.ctr), registers.ctr),
            (field!(ExceptionContext.lr), registers.lr),
        ] {
            memory.poke(context, field, value);
        }
        context
    }

    pub(super) fn drop_interrupts(&self) {
        while !self.interrupts.levels.borrow().is_empty() {
            self.leave_interrupt();
        }
    }
}

/// The MSR that running code has: interrupts, machine checks and translation on.
pub fn machine_state(supervisor: bool) -> u32 {
    0x9030 | if supervisor { 0 } else { MSR_USER }
}
