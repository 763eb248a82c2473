//! Other tasks. One can end whenever it runs, so it is only looked at under [`Forbid`].

use alloc::vec::Vec;
use core::marker::PhantomData;
use core::ops::Range;
use core::ptr;

use amiga_sys::{
    CommandLineInterface, END, GPSLF_RUN, GPSLF_SEG, GSLI_68KHUNK, List, NT_PROCESS, Node, Process,
    TS_CRASHED, TS_READY, TS_RUN, TS_SUSPENDED, TS_WAIT, Task, baddr, tag,
};

use crate::dos::dos;
use crate::signal::Signals;
use crate::system::{Forbid, System, disabled, system};
use crate::{hook, text};

/// Longer names are cut.
pub const LONGEST_NAME: usize = 255;

/// A task that was found alive while `Forbid()` was held. Nothing may wait or allocate between
/// finding and using it.
#[derive(Clone, Copy)]
pub struct Alive<'a>(*mut Task, PhantomData<&'a Forbid>);

/// What a task is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Running,
    Ready,
    Waiting,
    Suspended,
    Crashed,
    /// It is being added or removed, or handles an exception.
    Changing,
}

/// The nodes of one of exec's lists, which must not change meanwhile.
#[inline(always)]
pub(crate) unsafe fn nodes(list: *const List) -> impl Iterator<Item = *mut Node> {
    // SAFETY: the caller vouches for the list. The node after its last has no successor.
    let mut next = unsafe { (*list).lh_Head };
    core::iter::from_fn(move || {
        // SAFETY: as above.
        let successor = unsafe { (*next).ln_Succ };
        (!successor.is_null()).then(|| core::mem::replace(&mut next, successor))
    })
}

/// The addresses of the tasks that could run, by falling priority.
///
/// # Safety
/// Only in an interrupt, or with interrupts off.
#[inline(always)]
pub unsafe fn ready(system: System) -> impl Iterator<Item = u32> {
    // SAFETY: exec changes the list only with interrupts off.
    unsafe { nodes(&raw const (*system.base()).TaskReady) }.map(|node| node as u32)
}

/// As [`ready`], for the tasks that wait for a signal.
#[inline(always)]
unsafe fn waiting(system: System) -> impl Iterator<Item = u32> {
    // SAFETY: as in `ready`.
    unsafe { nodes(&raw const (*system.base()).TaskWait) }.map(|node| node as u32)
}

/// The task at `address`, if another than this one is ready or waiting there.
#[inline(never)]
pub fn find(_: &Forbid, address: u32) -> Option<Alive<'_>> {
    let system = system();
    // SAFETY: interrupts are off.
    let found = disabled(|| unsafe {
        ready(system).any(|task| task == address) || waiting(system).any(|task| task == address)
    });
    found.then_some(Alive(address as *mut Task, PhantomData))
}

/// The task at `address`, if it is the next to run. One that has just lost the CPU to this task
/// usually is, and asking is quicker than [`find`].
#[inline(always)]
pub fn first_ready(system: System, _: &Forbid, address: u32) -> Option<Alive<'_>> {
    ppc_asm::barrier();
    // SAFETY: one word is read whole, and the list begins with a live task or with its own tail.
    let first = unsafe { (*system.base()).TaskReady.lh_Head };
    (first as u32 == address).then_some(Alive(address as *mut Task, PhantomData))
}

/// Room for a list of all tasks, which cannot be allocated while it is made.
#[derive(Default)]
pub struct Census {
    addresses: Vec<u32>,
    stopped_too: bool,
}

impl Census {
    /// One that also finds crashed and suspended processes, which are in no public list of exec's.
    pub fn with_stopped() -> Self {
        Self {
            addresses: Vec::new(),
            stopped_too: true,
        }
    }

    /// Shows every task to `look`, this one too. `look` must not wait or allocate.
    pub fn take<R>(
        &mut self,
        look: impl for<'a> FnOnce(&mut dyn ExactSizeIterator<Item = Alive<'a>>) -> R,
    ) -> R {
        loop {
            let alone = Forbid::new();
            let needed = self.fill();
            if needed == self.addresses.len() {
                return look(
                    &mut self
                        .addresses
                        .iter()
                        .map(|&at| Alive(at as *mut Task, PhantomData)),
                );
            }
            drop(alone);
            self.addresses = Vec::with_capacity(needed + 32);
        }
    }

    /// Lists as many as there is room for, and returns how many there are.
    fn fill(&mut self) -> usize {
        let (system, addresses) = (system(), &mut self.addresses);
        addresses.clear();
        let mut needed = 0;
        let mut add = |address| {
            needed += 1;
            if addresses.len() < addresses.capacity() {
                addresses.push(address);
            }
        };
        // The scan may wait before it begins, so it comes first.
        if self.stopped_too {
            scan_processes(|process| {
                if matches!(process.state(), State::Crashed | State::Suspended) {
                    add(process.address());
                }
                false
            });
        }
        let stopped = |&at: &u32| {
            matches!(
                Alive(at as *mut Task, PhantomData).state(),
                State::Crashed | State::Suspended
            )
        };
        add(system.this_task() as u32);
        // SAFETY: interrupts are off.
        disabled(|| unsafe {
            ready(system).for_each(&mut add);
            waiting(system)
                .filter(|at| !(self.stopped_too && stopped(at)))
                .for_each(&mut add);
        });
        needed
    }
}

/// Shows processes to `found` until it returns `true`. None can end meanwhile.
fn scan_processes(mut found: impl FnMut(Alive) -> bool) -> bool {
    let mut body =
        |process: *mut core::ffi::c_void| found(Alive(process.cast(), PhantomData)).into();
    // SAFETY: the hook starts no process.
    hook::with(1, &mut body, |hook| unsafe {
        dos().ProcessScan(hook, ptr::null(), 0) != 0
    })
}

/// Whether the process with this `pr_ProcessID` is still there.
pub fn process_exists(id: u32) -> bool {
    scan_processes(|process| process.process_id() == id)
}

/// Reads a field of a struct that is known to be alive.
macro_rules! field {
    ($pointer:expr, $($field:ident).+) => {{
        let pointer = $pointer;
        // SAFETY: the task is alive, and with it its process and shell structs.
        unsafe { (*pointer).$($field).+ }
    }};
}

impl<'a> Alive<'a> {
    #[inline]
    pub fn address(self) -> u32 {
        self.0 as u32
    }

    pub fn name(self) -> &'a [u8] {
        let name = field!(self.0, tc_Node.ln_Name);
        // SAFETY: the task cannot run, and so keeps its name.
        unsafe { text::c_bytes(name, LONGEST_NAME) }
    }

    pub fn priority(self) -> i8 {
        field!(self.0, tc_Node.ln_Pri)
    }

    #[inline]
    pub fn state(self) -> State {
        match u32::from(field!(self.0, tc_State)) {
            TS_RUN => State::Running,
            TS_READY => State::Ready,
            TS_WAIT => State::Waiting,
            TS_SUSPENDED => State::Suspended,
            TS_CRASHED => State::Crashed,
            _ => State::Changing,
        }
    }

    #[inline]
    pub fn awaited(self) -> Signals {
        Signals::from_bits_retain(field!(self.0, tc_SigWait))
    }

    #[inline]
    pub fn stack(self) -> Range<u32> {
        field!(self.0, tc_SPLower) as u32..field!(self.0, tc_SPUpper) as u32
    }

    /// As it was when the task last gave up the CPU, or later.
    #[inline]
    pub fn stack_pointer(self) -> u32 {
        field!(self.0, tc_SPReg) as u32
    }

    fn process(self) -> Option<*mut Process> {
        (u32::from(field!(self.0, tc_Node.ln_Type)) == NT_PROCESS).then_some(self.0.cast())
    }

    /// 0 for a task that is no process.
    pub fn process_id(self) -> u32 {
        self.process()
            .map_or(0, |process| field!(process, pr_ProcessID))
    }

    /// 0 if it is not known.
    pub fn parent_id(self) -> u32 {
        self.process()
            .map_or(0, |process| field!(process, pr_ParentID))
    }

    /// Whether it is a shell, with or without a command.
    pub fn is_shell(self) -> bool {
        self.process()
            .is_some_and(|process| field!(process, pr_CLI) != 0)
    }

    /// The command that it runs as a shell, as that was typed.
    pub fn command(self) -> Option<&'a [u8]> {
        let shell = baddr::<CommandLineInterface>(field!(self.process()?, pr_CLI));
        if shell.is_null() || field!(shell, cli_Module) == 0 {
            return None;
        }
        let name = field!(shell, cli_CommandName);
        // SAFETY: the shell cannot run, and so keeps the name.
        Some(unsafe { text::bcpl_bytes(name) }).filter(|name| !name.is_empty())
    }

    /// Whether it was started from a file of its own, as Workbench does, and so has its name.
    pub fn is_program(self) -> bool {
        // SAFETY: the process is alive, and the call only reads it.
        self.process()
            .is_some_and(|process| unsafe { dos().GetProcSegList(process, GPSLF_SEG) != 0 })
    }

    /// Whether the program that it runs is 68k code.
    pub fn is_68k(self) -> bool {
        // SAFETY: the process is alive and cannot unload what it runs; the calls only read.
        self.process().is_some_and(|process| unsafe {
            let code = dos().GetProcSegList(process, GPSLF_RUN);
            code != 0 && dos().GetSegListInfo(code, [tag(GSLI_68KHUNK, 0), END].as_ptr()) != 0
        })
    }
}
