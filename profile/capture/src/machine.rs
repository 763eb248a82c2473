//! What the collector's logic asks of the OS, apart from [loaded code](System).

use alloc::string::String;

use hieronymus_recording::RuntimeAddress;

use crate::record::Record;
use crate::system::{Seglist, System};

/// Where a task's structure is. A later task may have the same address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskAddress(pub u32);

/// The parts of one machine: an Amiga, or a test's model of one.
pub trait Machine {
    type Code: System;
    type Clock: TimeBase;
    type Tasks: TaskList;
    type Inspector: Inspect;
}

/// The CPU's clock, which counts ticks.
pub trait TimeBase {
    fn now(&self) -> u64;

    fn micros(&self, ticks: u64) -> u64;
}

/// The OS's knowledge of its tasks.
pub trait TaskList {
    /// Shows every task to `visit` with its name, all as they were at one instant.
    fn census(&mut self, visit: &mut dyn FnMut(SeenTask, &[u8]));

    /// As [`census`](Self::census), but only for the shells that have changed, which is far quicker. If any task has come
    /// or gone since the last census of all, it shows none and returns `false`.
    fn census_of_shells(&mut self, visit: &mut dyn FnMut(SeenTask, &[u8])) -> bool;

    /// What the process at `address` runs, if it is still there. Its start is only looked up if that is
    /// wanted.
    fn program(&mut self, address: TaskAddress, wants_start: bool) -> Option<Program>;

    /// Whether a process has crashed or is suspended, so that no census shows it.
    fn is_stopped(&mut self, process_id: u32) -> bool;

    /// Whether a command may have begun to run that no census has shown. That takes other tasks to
    /// have run since the last call, as when the collector has had to wait in the middle of its work.
    fn is_behind(&mut self) -> bool;

    /// Takes the oldest of what was found after such waits.
    fn next_glimpse(&mut self) -> Option<Glimpse>;
}

/// Reads tasks that are not running.
pub trait Inspect {
    /// The registers and the stack of the task at `address`, unless it has ended. It is not woken.
    /// The record has the flag `READY` if the task was ready at that instant.
    fn capture(&mut self, address: TaskAddress) -> Option<Record<'_>>;
}

/// A task as a census found it. It may have ended since.
#[derive(Clone, Copy, Debug, Default)]
pub struct SeenTask {
    pub address: TaskAddress,
    /// `pr_ProcessID`; 0 for a task that is no process.
    pub process_id: u32,
    /// The process id of its parent; 0 if that is not known.
    pub parent_id: u32,
    pub priority: i8,
    /// Whether the task is a shell, with or without a command.
    pub is_shell: bool,
    /// Whether the task is a shell that runs a command. Its name is then the command's, as it was
    /// typed.
    pub is_command: bool,
    /// The command's code.
    pub seglist: Seglist,
    /// Whether its name could not be read without waiting, and so is given as empty.
    pub is_name_paged_out: bool,
}

/// What the collector has found when it woke in the middle of its work.
pub enum Glimpse {
    /// A command with its name. It may have ended since.
    Command(SeenTask, heapless::Vec<u8, 255>),
    /// At this reading of the time base, no other processes were running commands.
    Processes(u64, heapless::Vec<u32, 32>),
}

/// The code that a process runs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Program {
    /// Whether the process was started from a file of its own, as Workbench does, and so has that
    /// file's name.
    pub has_own_file: bool,
    pub is_68k: bool,
    /// The address of its first section, if DOS tells it.
    pub start: Option<RuntimeAddress>,
}

/// Decodes the Amiga's ISO 8859-1, in the place of what `text` holds.
pub(crate) fn decode(bytes: &[u8], text: &mut String) {
    text.clear();
    bytes.iter().for_each(|&byte| text.push(byte.into()));
}
