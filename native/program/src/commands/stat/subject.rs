//! Whose events are counted. The monitor tells tasks apart by a mark bit in each.
//!
//! The autodocs do not say whether a new task inherits its creator's mark, and other programs may
//! have left marks. So every task is marked or unmarked when it is first seen, and none stays marked afterwards.

use alloc::string::String;
use alloc::vec::Vec;

use amiga::census::{Census, TaskInfo};
use amiga::debug::Debugger;
use amiga::dos::{command, tracking};
use amiga::monitor::{Claim, Freeze};
use amiga::system::system;
use amiga::text;
use hieronymus_catalogs::Msg;
use hieronymus_counters::CpuMeter;
use hieronymus_recording::Task;
use hieronymus_report::text::safe;
use hieronymus_report::{Filter, Options};

use crate::arguments::{Arguments, Keyword};
use crate::failure::Outcome;
use crate::run_command;
use crate::shell::Shell;

pub const RUN: Keyword = Keyword::new("RUN/K", "RUN=\"game level2\"", Msg::StatHelpRun);
pub const TASK: Keyword = Keyword::new("TASK/K", "TASK=game", Msg::StatHelpTask);

/// How many bytes of a task's name are compared with `TASK`.
const NAME_BYTES: usize = 128;

pub enum Subject {
    /// A command line, with all that it starts.
    Command(String),
    /// The tasks that `TASK` chooses, and what was given for it.
    Task(Filter, String),
    /// Every task and interrupt, but for the idle tasks and our own.
    System,
}

impl Subject {
    pub fn read(shell: &Shell, arguments: &Arguments) -> Outcome<Self> {
        arguments.refuse_both(&RUN, &TASK)?;
        if let Some(line) = arguments.name(&RUN)? {
            run_command::check(shell, &line)?;
            return Ok(Self::Command(line));
        }
        Ok(arguments.name(&TASK)?.map_or(Self::System, |name| {
            let options = Options {
                task: Some(name.clone()),
                ..Options::default()
            };
            Self::Task(Filter::new(&options), name)
        }))
    }

    /// When the counters are to stand still. For the whole system the marked tasks are the ones
    /// that are left out.
    pub fn freeze(&self) -> Freeze {
        match self {
            Self::System => Freeze::MARKED,
            _ => Freeze::UNMARKED,
        }
    }

    /// Says what is counted, in words that can stand inside another message.
    pub fn describe(&self, shell: &Shell) -> String {
        match self {
            Self::Command(line) => text!(shell, StatOfCommand, safe(line)),
            Self::Task(_, name) => text!(shell, StatOfTask, safe(name)),
            Self::System => text!(shell, StatOfSystem),
        }
    }
}

/// A copy of what identifies a task. Two that are equal are taken to be the same task.
#[derive(Clone, Copy, PartialEq, Eq)]
struct TaskIdentity {
    address: u32,
    process_id: u32,
    parent_id: u32,
    /// The task's name or, for a shell, its command's, padded with zeros.
    name: [u8; NAME_BYTES],
    is_command: bool,
}

impl TaskIdentity {
    fn of(task: &TaskInfo, whole_name: &[u8]) -> Self {
        let mut name = [0; NAME_BYTES];
        for (to, &from) in name.iter_mut().zip(whole_name) {
            *to = from;
        }
        Self {
            address: task.address,
            process_id: task.process_id,
            parent_id: task.parent_id,
            name,
            is_command: task.is_command,
        }
    }

    fn name(&self) -> String {
        let name = text::decode(self.name.split(|&byte| byte == 0).next().unwrap_or(&[]));
        match self.is_command {
            true => text::file_name(&name).into(),
            false => name,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mark {
    Marked,
    Unmarked,
    /// A plain task that began after the command, and has not yet been found in its code.
    Undecided,
}

/// Keeps the marks right while tasks come and go.
pub struct TaskMarker<'a> {
    subject: &'a Subject,
    claim: Option<&'a Claim>,
    debugger: Debugger,
    census: Census,
    known: Vec<(TaskIdentity, Mark)>,
    /// The ids of the command's shell, and of every process that has descended from it.
    family: Vec<u32>,
    /// Whether any task has been marked.
    pub has_found: bool,
}

impl<'a> TaskMarker<'a> {
    pub fn new(subject: &'a Subject, claim: Option<&'a Claim>) -> Outcome<Self> {
        Ok(Self {
            subject,
            claim,
            debugger: Debugger::open()?,
            census: Census::default(),
            known: Vec::new(),
            family: Vec::new(),
            has_found: false,
        })
    }

    /// Sets the shell that runs the command.
    pub fn set_shell(&mut self, process_id: u32) {
        self.family.push(process_id);
    }

    /// Marks or unmarks every new task. Returns `false` once the tasks of `TASK` have ended.
    pub fn update(&mut self, meter: &CpuMeter) -> bool {
        let undecided = |(task, name)| (TaskIdentity::of(task, name), Mark::Undecided);
        let mut present = Vec::from_iter(self.census.take().map(undecided));
        // A parent is older than its children, and is decided first.
        let mut left: Vec<usize> = (0..present.len()).collect();
        left.retain(|&at| {
            let (task, mark) = &mut present[at];
            let mut known = self.known.iter();
            let old = known.find(|old| old.0.address == task.address && old.0 == *task);
            *mark = old.map_or(Mark::Undecided, |old| old.1);
            *mark == Mark::Undecided
        });
        while let Some(oldest) = (0..left.len()).min_by_key(|&at| present[left[at]].0.process_id) {
            let (task, mark) = &mut present[left.swap_remove(oldest)];
            *mark = self.decide(task);
            self.mark(task.address, *mark == Mark::Marked);
        }
        self.known = present;

        meter.choose(self.marked());
        let is_any = self.marked().next().is_some();
        self.has_found |= is_any;
        match self.subject {
            Subject::Task(..) => is_any || !self.has_found,
            _ => true,
        }
    }

    fn marked(&self) -> impl Iterator<Item = u32> {
        let marked = self.known.iter().filter(|known| known.1 == Mark::Marked);
        marked.map(|known| known.0.address)
    }

    fn decide(&mut self, task: &TaskIdentity) -> Mark {
        let is_ours = task.address == system().this_task() as u32;
        let is_marked = match self.subject {
            Subject::System => is_ours || hieronymus_sampler::is_idle(&task.name()),
            _ if is_ours => false,
            Subject::Task(filter, _) => {
                let task = Task {
                    name: task.name(),
                    process_id: task.process_id,
                    ..Task::default()
                };
                filter.matches(&task, false)
            }
            Subject::Command(_) if self.family.is_empty() => false,
            Subject::Command(line) if task.process_id == 0 => {
                return match self.is_in(task.address, command::name(line)) {
                    true => Mark::Marked,
                    false => Mark::Undecided,
                };
            }
            Subject::Command(_) => {
                let is_known = self.family.contains(&task.process_id);
                let is_new = !is_known && self.family.contains(&task.parent_id);
                self.family.extend(is_new.then_some(task.process_id));
                is_known || is_new
            }
        };
        match is_marked {
            true => Mark::Marked,
            false => Mark::Unmarked,
        }
    }

    /// Whether a task is in the code of this file. A plain task does not record its creator.
    fn is_in(&self, address: u32, file: &str) -> bool {
        let registers = self.debugger.registers(address);
        let is_file = |address| {
            let path = tracking::find(address, |code| tracking::PathBytes::from_slice(code.name()));
            path.and_then(Result::ok).is_some_and(|path| {
                text::file_name(&text::decode(&path)).eq_ignore_ascii_case(text::file_name(file))
            })
        };
        registers.is_some_and(|registers| is_file(registers.pc) || is_file(registers.lr))
    }

    fn mark(&self, address: u32, marked: bool) {
        if let Some(claim) = self.claim {
            claim.mark(address, marked);
        }
    }
}

impl Drop for TaskMarker<'_> {
    fn drop(&mut self) {
        self.marked().for_each(|address| self.mark(address, false));
    }
}
