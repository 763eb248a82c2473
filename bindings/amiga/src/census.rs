//! A copy of what is known of every task, made under one `Forbid()`.

use alloc::vec::Vec;
use core::ops::Range;

use amiga_sys::{BPTR, CommandLineInterface, baddr};

use crate::paging::{PAGE_BYTES, Paging};
use crate::signal::Signals;
use crate::system::{Forbid, disabled, system};
use crate::task::{self, Alive, State};
use crate::text;

/// The most bytes of a task's name that are copied.
pub const LONGEST_NAME: usize = 255;

/// A task as it was when the census was taken. It may have ended since.
#[derive(Clone, Debug)]
pub struct TaskInfo {
    pub address: u32,
    /// `pr_ProcessID`; 0 for a task that is no process.
    pub process_id: u32,
    /// The parent's process id; 0 if it is not known.
    pub parent_id: u32,
    pub priority: i8,
    pub state: State,
    /// The signals that would wake it, if it is waiting.
    pub awaited: Signals,
    pub stack: Range<u32>,
    /// r1 as it was when the task last gave up the CPU, or later.
    pub stack_pointer: u32,
    /// Whether the task is a shell, with or without a command.
    pub is_shell: bool,
    /// Whether the task is a shell that runs a command. Its name is then the command's, as it was
    /// typed.
    pub is_command: bool,
    /// The command's code, or 0.
    pub seglist: BPTR,
    /// Whether the name could not be read without a page fault, and so is given as empty.
    pub is_name_paged_out: bool,
    name: Range<usize>,
}

/// Room for the copy, which cannot be allocated while it is made.
#[derive(Default)]
pub struct Census {
    addresses: Vec<u32>,
    tasks: Vec<TaskInfo>,
    names: Vec<u8>,
    stopped_too: bool,
    /// What [`checksum`](Self::checksum) gave at the last census of all tasks.
    last_checksum: Option<u32>,
}

impl Census {
    /// A census that also finds crashed and suspended processes.
    pub fn with_stopped() -> Self {
        Self {
            stopped_too: true,
            ..Self::default()
        }
    }

    /// Every task with its name, this one too.
    pub fn take(&mut self) -> impl ExactSizeIterator<Item = (&TaskInfo, &[u8])> {
        let paging = Paging::get();
        loop {
            let alone = Forbid::new();
            let count = self.list();
            if count == self.addresses.len() && self.copy(&alone, paging) {
                self.last_checksum = Some(self.checksum(&alone));
                break;
            }
            drop(alone);
            self.addresses = Vec::with_capacity(count + 32);
            self.tasks = Vec::with_capacity(self.addresses.capacity());
            self.names = Vec::with_capacity((2 * self.names.len()).max(32 * (count + 32)));
        }
        (self.tasks.iter()).map(|task| (task, &self.names[task.name.clone()]))
    }

    /// Only the shells that have begun or ended a command since they were last found, unless a task has
    /// come or gone since [`take`](Self::take), or this one is a shell.
    pub fn take_changed_shells(&mut self) -> Option<impl Iterator<Item = (&TaskInfo, &[u8])>> {
        let (paging, alone, system) = (Paging::get(), Forbid::new(), system());
        let (shells, mut checksum) = (&mut self.addresses, 0_u32);
        shells.clear();
        // SAFETY: interrupts are off, and the tasks cannot run.
        disabled(|| unsafe {
            let this = Alive::at(&alone, system.this_task() as u32);
            checksum = hash(this, this.is_shell());
            for list in task::lists(system) {
                for node in task::nodes(list) {
                    let task = Alive::at(&alone, node as u32);
                    let is_shell = task.is_shell();
                    checksum = checksum.wrapping_add(hash(task, is_shell));
                    if is_shell && shells.len() < shells.capacity() {
                        shells.push(task.address());
                    }
                }
            }
        });
        self.last_checksum.filter(|&last| last == checksum)?;
        let mut changed = heapless::Vec::<u16, 8>::new();
        for (index, last) in self.tasks.iter_mut().enumerate().filter(|it| it.1.is_shell) {
            let address = *self.addresses.iter().find(|&&it| it == last.address)?;
            // SAFETY: it was listed under this `Forbid()`, and nothing has waited since.
            let (info, name) = unsafe {
                let task = Alive::at(&alone, address);
                if paging.is_off() && still_runs(task, last.seglist, &self.names[last.name.clone()])
                {
                    continue;
                }
                read(task, paging)
            };
            let is_same = (info.is_command, info.seglist, info.is_name_paged_out)
                == (last.is_command, last.seglist, last.is_name_paged_out);
            if !is_same || info.is_command && self.names[last.name.clone()] != *name {
                let start = self.names.len();
                (name.len() <= self.names.capacity() - start)
                    .then(|| self.names.extend_from_slice(name))?;
                *last = TaskInfo {
                    name: start..self.names.len(),
                    ..info
                };
                changed.push(index.try_into().ok()?).ok()?;
            }
        }
        let tasks = changed
            .into_iter()
            .map(|index| &self.tasks[usize::from(index)]);
        Some(tasks.map(|task| (task, &self.names[task.name.clone()])))
    }

    /// Tells the tasks that have been listed from any others, in whatever order they are.
    fn checksum(&self, alone: &Forbid) -> u32 {
        // SAFETY: they were listed under this `Forbid()`.
        let tasks = (self.addresses.iter()).map(|&address| unsafe { Alive::at(alone, address) });
        tasks
            .map(|it| hash(it, it.is_shell()))
            .fold(0, u32::wrapping_add)
    }

    /// The tasks as they were last found.
    pub fn last(&self) -> &[TaskInfo] {
        &self.tasks
    }

    /// Lists as many tasks as there is room for, and returns how many there are.
    fn list(&mut self) -> usize {
        let (system, addresses) = (system(), &mut self.addresses);
        addresses.clear();
        let mut count = 0;
        let mut add = |address, may_be_there: bool| {
            if !(may_be_there && addresses.contains(&address)) {
                count += 1;
                if addresses.len() < addresses.capacity() {
                    addresses.push(address);
                }
            }
        };
        // The scan may wait before it begins, so it comes first.
        if self.stopped_too {
            task::scan_processes(|process| {
                if process.state().is_stopped() {
                    add(process.address(), false);
                }
                false
            });
        }
        add(system.this_task() as u32, false);
        // SAFETY: interrupts are off.
        disabled(|| unsafe {
            task::ready(system).for_each(|address| add(address, false));
            task::waiting(system).for_each(|address| add(address, self.stopped_too));
        });
        count
    }

    /// Copies the tasks that have been listed. Returns whether there was room for all the names.
    fn copy(&mut self, alone: &Forbid, paging: Paging) -> bool {
        self.tasks.clear();
        self.names.clear();
        for &address in &self.addresses {
            if self.names.capacity() - self.names.len() < LONGEST_NAME {
                return false;
            }
            // SAFETY: it was listed under this `Forbid()`. Both vectors have room, and no page
            // fault is caused, so nothing has waited since.
            unsafe {
                let task = copy(Alive::at(alone, address), &mut self.names, paging);
                self.tasks.push(task);
            }
        }
        true
    }
}

#[inline(always)]
fn hash(task: Alive, is_shell: bool) -> u32 {
    let id = task.process_id() << 1 | u32::from(is_shell);
    task.address().wrapping_mul(0x9e37_79b1).rotate_left(15) ^ id
}

/// Whether a shell has this command, or for a `seglist` of 0 none. It is quicker than [`read`].
///
/// # Safety
/// The task must not run meanwhile, and no memory may be paged out.
#[inline]
unsafe fn still_runs(shell: Alive, seglist: BPTR, name: &[u8]) -> bool {
    // SAFETY: passed on to the caller.
    unsafe {
        let shell =
            (shell.process()).and_then(|it| baddr::<CommandLineInterface>((*it).pr_CLI).as_ref());
        shell.is_some_and(|it| {
            it.cli_Module == seglist
                && (seglist == 0 || text::bcpl_bytes(it.cli_CommandName) == name)
        })
    }
}

/// Shows up to 32 shells that run a command to `visit`, with its name. Nothing here waits or allocates.
///
/// # Safety
/// Nor may `visit`.
pub unsafe fn commands(alone: &Forbid, paging: Paging, visit: &mut dyn FnMut(TaskInfo, &[u8])) {
    let mut shells = heapless::Vec::<Alive, 32>::new();
    // SAFETY: interrupts are off, and then the tasks cannot run. No page fault is caused.
    unsafe {
        disabled(|| {
            let all = task::ready(system()).chain(task::waiting(system()));
            let all = all.map(|address| Alive::at(alone, address));
            (all.filter(|it| it.is_shell())).for_each(|it| _ = shells.push(it));
        });
        let all = shells.into_iter().map(|it| read(it, paging));
        (all.filter(|it| it.0.is_command)).for_each(|(info, name)| visit(info, name));
    }
}

/// # Safety
/// `names` must have room for [`LONGEST_NAME`] more.
unsafe fn copy(alive: Alive, names: &mut Vec<u8>, paging: Paging) -> TaskInfo {
    // SAFETY: the name is copied at once.
    let (info, name) = unsafe { read(alive, paging) };
    let start = names.len();
    names.extend_from_slice(name);
    TaskInfo {
        name: start..names.len(),
        ..info
    }
}

/// # Safety
/// The task must not run while its name is in use.
#[inline(always)]
unsafe fn read(alive: Alive<'_>, paging: Paging) -> (TaskInfo, &[u8]) {
    // SAFETY: the task is alive and cannot run, and so keeps its process, its shell and their names.
    unsafe {
        let (task, process) = (alive.0, alive.process());
        let shell = process.map_or(0, |process| (*process).pr_CLI);
        let shell = baddr::<CommandLineInterface>(shell).as_ref();
        let command = shell.filter(|shell| shell.cli_Module != 0).map(|shell| {
            let string = baddr::<u8>(shell.cli_CommandName);
            let is_resident = |at: *const u8| paging.is_resident(at as u32) != Some(false);
            (string.is_null() || (is_resident(string) && is_resident(string.add((*string).into()))))
                .then(|| text::bcpl_bytes(shell.cli_CommandName))
        });
        let command = command.filter(|name| name.is_none_or(|name| !name.is_empty()));
        // clib4 pads the names of its threads with blanks.
        let own_name = || resident_name((*task).tc_Node.ln_Name, paging).map(<[u8]>::trim_ascii);
        let name = command.unwrap_or_else(own_name);
        let info = TaskInfo {
            address: alive.address(),
            process_id: alive.process_id(),
            parent_id: process.map_or(0, |process| (*process).pr_ParentID),
            priority: (*task).tc_Node.ln_Pri,
            state: alive.state(),
            awaited: Signals::from_bits_retain((*task).tc_SigWait),
            stack: alive.stack(),
            stack_pointer: (*task).tc_SPReg as u32,
            is_shell: shell.is_some(),
            is_command: command.is_some(),
            seglist: shell.map_or(0, |shell| shell.cli_Module),
            is_name_paged_out: name.is_none(),
            name: 0..0,
        };
        (info, name.unwrap_or_default())
    }
}

/// A C string, unless part of it is known to be paged out.
///
/// # Safety
/// The string must be null, or stay as it is for `'a`.
unsafe fn resident_name<'a>(string: *const u8, paging: Paging) -> Option<&'a [u8]> {
    let in_page = LONGEST_NAME.min((PAGE_BYTES - string as u32 % PAGE_BYTES) as usize);
    // SAFETY: passed on to the caller.
    let read = |page: *const u8, most| unsafe {
        (string.is_null() || paging.is_resident(page as u32) != Some(false))
            .then(|| text::c_bytes(string, most))
    };
    match read(string, in_page)? {
        name if name.len() < in_page || in_page == LONGEST_NAME => Some(name),
        _ => read(string.wrapping_add(in_page), LONGEST_NAME),
    }
}
