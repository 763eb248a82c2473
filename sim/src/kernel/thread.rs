//! Threads of execution, each a task or an interrupt, and how their handlers pause.
//!
//! A thread runs either guest code or the handler of its innermost call. A handler pauses by
//! leaving its thread in the state that it wants and yielding once; the main loop resumes it when
//! the time is spent, the task is woken or the guest code has returned.

use super::stubs::CALLOUT_BEFORE_GATE;
use super::{Owner, Sim};
use crate::abi::field;
use crate::cpu::{FloatState, Register, Registers};
use crate::rule::{Result, Rule};
use crate::truth::depth::Depth;
use crate::truth::{Shadow, Tracer};
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::pin::Pin;
use std::rc::{Rc, Weak};
use std::task::Poll;

/// The future of a call's handler that has started and not yet returned.
pub(super) type Pending = Pin<Box<dyn Future<Output = Result<u32>>>>;

/// The bytes of a stack's first frame, whose back chain is 0.
const FIRST_FRAME: u32 = 16;

/// Whose code is running, and what it may not do.
#[derive(Clone, Copy)]
pub(super) struct Mode {
    pub owner: Owner,
    /// The call whose hook is running, if that hook must not wait.
    pub no_wait: Option<&'static str>,
}

/// Guest code that a handler has called, and where it is to come back.
#[derive(Clone, Copy)]
pub(super) struct Callout {
    pub gate: u32,
    pub stack_pointer: u32,
    pub owner: Owner,
}

/// A call into the OS that has not returned, or the body of the thread.
pub(super) struct Activation {
    /// The call's handler; `None` while it is being polled.
    pub handler: Option<Pending>,
    pub name: &'static str,
    pub gate: u32,
    pub mode: Mode,
    pub callout: Option<Callout>,
}

pub(super) struct Thread {
    pub is_interrupt: bool,
    pub pc: Cell<u32>,
    /// The saved registers, which are out of date while this thread's are in the CPU.
    pub registers: RefCell<Registers>,
    pub float_state: RefCell<Option<FloatState>>,
    pub activations: RefCell<Vec<Activation>>,
    pub in_guest: Cell<bool>,
    /// Modelled instructions that the thread must spend before it goes on.
    pub owed: Cell<u64>,
    pub mode: Cell<Mode>,
    pub supervisor: Cell<bool>,
    /// Whether the thread has the performance monitor's mark.
    pub marked: Cell<bool>,
    /// The thread's shadow stack. It is empty while the thread runs, since the tracer then holds
    /// it.
    pub shadow: RefCell<Shadow>,
}

/// Which thread is running, and whose registers are in the CPU. Those are moved only when needed.
pub struct Threads {
    running: RefCell<Rc<Thread>>,
    pub(super) in_cpu: RefCell<Weak<Thread>>,
    pub(super) in_float_unit: RefCell<Weak<Thread>>,
}

impl Thread {
    fn new(is_interrupt: bool, owner: Owner) -> Self {
        Self {
            is_interrupt,
            pc: Cell::new(0),
            registers: RefCell::default(),
            float_state: RefCell::default(),
            activations: RefCell::default(),
            in_guest: Cell::new(false),
            owed: Cell::new(0),
            mode: Cell::new(Mode {
                owner,
                no_wait: None,
            }),
            supervisor: Cell::new(is_interrupt),
            marked: Cell::new(false),
            shadow: RefCell::default(),
        }
    }
}

impl Threads {
    /// Until the first task runs, the system sets itself up in a thread that never runs code.
    pub(super) fn new() -> Self {
        Self {
            running: RefCell::new(Rc::new(Thread::new(false, Owner::System))),
            in_cpu: RefCell::default(),
            in_float_unit: RefCell::default(),
        }
    }
}

/// Lets the main loop run once.
pub(super) async fn pause() {
    let mut paused = false;
    std::future::poll_fn(|_| match std::mem::replace(&mut paused, true) {
        true => Poll::Ready(()),
        false => Poll::Pending,
    })
    .await
}

/// How to start a program or a task's entry function.
pub struct Launch<'a> {
    pub entry: u32,
    pub arguments: &'a [u32],
    /// The task's name in the truth while it runs: a command's file name. `None` keeps it.
    pub name: Option<&'a str>,
    pub owner: Owner,
    /// A stack from [`Sim::allocate_stack`], which is the task's until the code returns. With
    /// `None` the code runs on the task's own stack, which only the task's body may ask for.
    pub stack: Option<Range<u32>>,
}

impl Sim {
    pub(super) fn thread(&self) -> Rc<Thread> {
        self.threads.running.borrow().clone()
    }

    /// A thread that starts in the kernel's launcher, and runs `body` there.
    pub(super) fn new_thread(
        &self,
        is_interrupt: bool,
        (name, owner): (&str, Owner),
        stack: &Range<u32>,
        body: Pending,
    ) -> Rc<Thread> {
        let (thread, gate) = (Thread::new(is_interrupt, owner), self.launcher_gate());
        thread.pc.set(gate);
        thread.registers.borrow_mut().gpr[1] = self.first_frame(stack);
        // Entering and leaving interrupts counts as the profiler's cost: sampling causes most of
        // it, and no sample sees it.
        let own = is_interrupt || owner == Owner::Profiler;
        let mut shadow = self.new_shadow(name, own);
        shadow.depth = Depth::new(if is_interrupt { 0..0 } else { stack.clone() });
        thread.shadow.replace(shadow);
        thread.activations.borrow_mut().push(Activation {
            handler: Some(body),
            name: "",
            gate,
            mode: thread.mode.get(),
            callout: None,
        });
        Rc::new(thread)
    }

    /// Lays the first frame on a stack, and returns the stack pointer.
    pub(super) fn first_frame(&self, stack: &Range<u32>) -> u32 {
        let frame = (stack.end & !15) - FIRST_FRAME;
        self.memory.fill(frame, FIRST_FRAME, 0);
        frame
    }

    /// A shadow stack in the launcher. What runs on an `own` one is not in `--truth`.
    pub(super) fn new_shadow(&self, name: &str, own: bool) -> Shadow {
        let gate = self.launcher_gate();
        self.trace(|tracer| tracer.new_shadow(name, own, gate))
            .unwrap_or_default()
    }

    /// Gives the running thread another shadow stack, and returns the one that it had.
    pub(super) fn swap_shadow(&self, new: Shadow) -> Shadow {
        self.trace(|tracer| std::mem::replace(&mut tracer.shadow, new))
            .unwrap_or_default()
    }

    /// Runs `action` if the truth is being kept.
    pub(super) fn trace<T>(&self, action: impl FnOnce(&mut Tracer) -> T) -> Option<T> {
        self.cpu.borrow_mut().tracer().map(action)
    }

    /// Makes `thread` the running one, and returns the one that was.
    pub(super) fn switch_to(&self, thread: Rc<Thread>) -> Rc<Thread> {
        let old = self.threads.running.replace(thread.clone());
        self.trace(|tracer| {
            old.shadow.replace(std::mem::take(&mut tracer.shadow));
            tracer.shadow = thread.shadow.take();
        });
        old
    }

    /// On whose behalf the running code runs.
    pub fn owner(&self) -> Owner {
        self.threads.running.borrow().mode.get().owner
    }

    /// Runs the rest of the call on behalf of `owner`, as the OS does while it loads a library.
    /// Returns the former owner, who is restored when the call returns.
    pub fn act_as(&self, owner: Owner) -> Owner {
        let mode = &self.thread().mode;
        mode.replace(Mode {
            owner,
            ..mode.get()
        })
        .owner
    }

    pub fn in_interrupt(&self) -> bool {
        self.threads.running.borrow().is_interrupt
    }

    /// Enters or leaves supervisor mode, and returns whether the running code was in it.
    pub fn set_supervisor(&self, supervisor: bool) -> bool {
        self.thread()
            .supervisor
            .replace(supervisor || self.in_interrupt())
    }

    /// Spends modelled instructions, from the `cost` table, with the program counter in the stub.
    pub async fn spend(&self, instructions: u64) {
        self.thread().owed.update(|owed| owed + instructions);
        pause().await;
    }

    /// As [`Sim::spend`], with the program counter at another address.
    pub async fn spend_at(&self, address: u32, instructions: u64) {
        let outer = self.thread().pc.replace(address);
        self.spend(instructions).await;
        self.thread().pc.set(outer);
    }

    /// Calls guest code from the current stub, with up to eight arguments, and returns its r3.
    pub async fn call_guest(&self, entry: u32, arguments: &[u32]) -> Result<u32> {
        self.call_restricted(entry, arguments, None).await
    }

    /// Calls a `Hook`. With `no_wait`, the name of the calling function, the hook must not make
    /// a call that may wait.
    pub async fn call_hook(
        &self,
        hook: u32,
        [object, message]: [u32; 2],
        no_wait: Option<&'static str>,
    ) -> Result<u32> {
        let entry = self.get(hook, field!(Hook.h_Entry))?;
        self.call_restricted(entry, &[hook, object, message], no_wait)
            .await
    }

    async fn call_restricted(
        &self,
        entry: u32,
        arguments: &[u32],
        no_wait: Option<&'static str>,
    ) -> Result<u32> {
        let mut mode = self.thread().mode.get();
        mode.no_wait = no_wait.or(mode.no_wait);
        // The profiler's hook is the profiler's, in whichever task it is called.
        if self.owner_of(entry) == Owner::Profiler {
            mode.owner = Owner::Profiler;
        }
        let place = (self.thread().pc.get(), self.register(1));
        self.call_from(place, entry, arguments, mode).await
    }

    /// Calls guest code from the callout before a gate, with a stack pointer.
    pub(super) async fn call_from(
        &self,
        (gate, stack_pointer): (u32, u32),
        entry: u32,
        arguments: &[u32],
        mode: Mode,
    ) -> Result<u32> {
        let thread = self.thread();
        let outer = (
            thread.pc.replace(gate - CALLOUT_BEFORE_GATE),
            self.register(1),
        );
        let outer_mode = thread.mode.replace(mode);
        if let Some(activation) = thread.activations.borrow_mut().last_mut() {
            activation.callout = Some(Callout {
                gate,
                stack_pointer,
                owner: mode.owner,
            });
        }
        self.set_register(1, stack_pointer);
        self.write_register(&thread, Register::Ctr, entry);
        for (number, &argument) in (3..=10).zip(arguments) {
            self.set_register(number, argument);
        }
        thread.in_guest.set(true);
        pause().await;
        thread.pc.set(outer.0);
        thread.mode.set(outer_mode);
        self.set_register(1, outer.1);
        Ok(self.register(3))
    }

    /// Runs a program or a task's entry function as the root of its stack, and returns its r3.
    pub async fn launch(&self, launch: Launch<'_>) -> Result<u32> {
        let (task, owner) = (self.task(), launch.owner);
        let outer_name = launch.name.map(|name| self.rename_task(&task, name));
        let outer_owner = task.owner.replace(owner);
        if launch.name.is_some() || owner != outer_owner {
            self.note_task("command", &task);
        }
        let mut shadow = self.new_shadow(&task.name(), owner == Owner::Profiler);
        shadow.depth = Depth::new(self.stack_bounds(task.address));
        let outer_shadow = self.swap_shadow(shadow);
        let frame = launch.stack.as_ref().map(|stack| self.first_frame(stack));
        let place = (
            self.launcher_gate(),
            frame.unwrap_or_else(|| self.register(1)),
        );
        let outer_stack = launch.stack.map(|stack| self.swap_stack_bounds(stack));
        let mode = Mode {
            owner,
            no_wait: None,
        };
        task.launched.set(true);
        let result = self
            .call_from(place, launch.entry, launch.arguments, mode)
            .await?;
        outer_stack.map(|stack| self.swap_stack_bounds(stack));
        self.swap_shadow(outer_shadow);
        outer_name.map(|name| self.rename_task(&task, &name));
        task.owner.set(outer_owner);
        if launch.name.is_some() || owner != outer_owner {
            self.note_task("command", &task);
        }
        if owner == Owner::Profiler && task.thread.supervisor.get() {
            return Rule::Leak.broken("still held at exit: supervisor mode");
        }
        Ok(result)
    }
}
