//! The command of `RUN`: starting it, and saying how it has ended.

use alloc::string::String;
use core::ops::RangeInclusive;

use amiga::dos::child::{Child, Exit, Status};
use amiga::dos::{self, command};
use amiga_sys::RETURN_ERROR;
use hieronymus_catalogs::Msg;
use hieronymus_recording::{CommandEnd, Micros, Task};
use hieronymus_report::text::safe;
use hieronymus_report::{Options, Profile, Resolved};

use crate::arguments::{Arguments, Keyword};
use crate::crashes::{self, Crashed};
use crate::failure::{Failure, Outcome, cause};
use crate::shell::Shell;

/// A program that starts and gives up runs for less than this.
const START_UP: Micros = 10_000;

pub const STACK: Keyword = Keyword::new("STACK/K", "STACK=65536", Msg::HelpStack);
const STACK_BYTES: RangeInclusive<u32> = 8192..=1 << 29;

pub struct RunCommand<'a> {
    shell: &'a Shell,
    line: &'a str,
    pub child: Child,
}

/// How a command has gone wrong.
pub enum Trouble {
    /// The command's return code is 10 or more, which would end a script.
    Failed(Exit),
    /// Any other return code but 0. To AmigaDOS it is a warning, but ported programs fail with 1.
    Returned(i32),
    /// The id of the process that has crashed.
    Crashed(u32),
}

/// Fails if a shell would not find the command.
pub fn check(shell: &Shell, line: &str) -> Outcome {
    let name = command::name(line);
    match command::exists(name)? {
        true => Ok(()),
        false => Err(Failure::BadInput(text!(shell, NoSuchCommand, safe(name)))),
    }
}

/// The value of `STACK`, which only a command can have.
pub fn stack(shell: &Shell, arguments: &Arguments, has_command: bool) -> Outcome<Option<u32>> {
    match arguments.number(&STACK, STACK_BYTES)? {
        Some(_) if !has_command => Err(Failure::BadInput(text!(shell, StackNeedsRun))),
        // A shell keeps the size in longwords.
        bytes => Ok(bytes.map(|bytes| bytes.next_multiple_of(4))),
    }
}

impl<'a> RunCommand<'a> {
    pub fn start(
        shell: &'a Shell,
        line: &'a str,
        priority: i8,
        stack: Option<u32>,
    ) -> Outcome<Self> {
        let child = command::start(line, priority, stack).map_err(|error| {
            let text = text!(shell, CannotRun, safe(line), cause(shell, error));
            Failure::from_input(error, text)
        })?;
        Ok(Self { shell, line, child })
    }

    /// The id of its shell.
    pub fn process_id(&self) -> u32 {
        self.child.process_id
    }

    /// Whether the command has ended or crashed. No signal announces a crash, so ask now and then.
    pub fn is_over(&self) -> bool {
        self.child.status() != Status::Running
    }

    /// What the recording is to say of it. `has_start` is whether sampling began before it did.
    pub fn end(&self, has_start: bool) -> CommandEnd {
        let status = self.child.status();
        let exit = (status == Status::Ended).then(|| self.child.exit());
        CommandEnd {
            process_id: self.process_id(),
            has_start,
            has_crashed: matches!(status, Status::Crashed(_)),
            return_code: exit.flatten().map(|exit| exit.return_code.into()),
        }
    }

    pub fn trouble(&self) -> Option<Trouble> {
        match self.child.status() {
            Status::Running => None,
            Status::Crashed(process_id) => Some(Trouble::Crashed(process_id)),
            Status::Ended => match self.child.exit()? {
                exit if exit.return_code >= RETURN_ERROR as i32 => Some(Trouble::Failed(exit)),
                Exit { return_code: 0, .. } => None,
                exit => Some(Trouble::Returned(exit.return_code)),
            },
        }
    }

    /// Whether its programs, or their threads, have run for longer than it takes to start.
    pub fn has_worked(&self, profile: &Profile) -> bool {
        let is_command =
            |task: &Task| !task.program.is_empty() && task.process_id == self.child.process_id;
        let tasks = Resolved::new(profile, &Options::default()).tasks();
        let own = tasks.iter().filter(|times| {
            let task = profile.task(times.task);
            is_command(task) || task.parent.is_some_and(|id| is_command(profile.task(id)))
        });
        let weight = own.map(|times| times.running).sum();
        match profile.event() {
            Some(_) => weight != 0,
            None => profile.micros(weight) > START_UP,
        }
    }

    pub fn describe(&self, trouble: &Trouble) -> String {
        let (shell, line) = (self.shell, safe(self.line));
        match *trouble {
            Trouble::Failed(exit) => text!(shell, CommandFailed, line, exit.return_code),
            Trouble::Returned(code) => text!(shell, CommandReturned, line, code),
            Trouble::Crashed(process_id) => match Crashed::read(process_id) {
                Some(crashed) => crashes::describe(shell, &crashed.locate(shell)),
                None => text!(shell, CommandCrashedSomewhere, line),
            },
        }
    }

    /// The error for a command that could not be loaded, or has failed before it did any work.
    pub fn failed_at_start(&self, exit: Exit) -> Failure {
        let (shell, line) = (self.shell, safe(self.line));
        let mut text = text!(shell, CommandFailedAtOnce, line, exit.return_code);
        if exit.error != 0 {
            text = text + " " + &text!(shell, LastDosError, dos::describe(exit.error));
        }
        Failure::BadInput(text)
    }
}
