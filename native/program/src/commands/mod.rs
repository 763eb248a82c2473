//! The list of commands, and running the one that a command line names.

mod profile;
mod report;
mod selftest;
mod stacks;
mod stat;
pub mod top;

use alloc::string::String;
use alloc::vec::Vec;

use amiga::dos::args::{self, Source};
use amiga::dos::command;
use amiga::{Error, start};
use amiga_sys::RETURN_OK;
use hieronymus_catalogs::Msg;
use hieronymus_report::text::safe;

use crate::arguments::{self, Arguments, Keyword, VERBOSE};
use crate::command::Command;
use crate::failure::{Failure, Outcome};
use crate::shell::{self, Shell};
use crate::{help, output};

const COMMANDS: &[&Command] = &[
    &profile::COMMAND,
    &report::COMMAND,
    &stacks::COMMAND,
    &stat::COMMAND,
    &selftest::COMMAND,
    &top::COMMAND,
    &HELP,
];

const TOPIC: Keyword = Keyword::new("COMMAND", "profile", Msg::HelpTopic);

const HELP: Command = Command {
    name: "help",
    summary: Msg::SummaryHelp,
    keywords: &[&[TOPIC]],
    run: |shell, arguments| {
        let text = match arguments.text(&TOPIC) {
            Some(name) => help::of_command(shell, find(shell, name)?),
            None => help::overview(shell, COMMANDS),
        };
        output::print_text(shell, &text)
    },
};

/// Runs the shell's command line, and returns the return code.
pub fn main(line: &str) -> i32 {
    let shell = Shell::open();
    let outcome = match line.trim() {
        "?" => ask_for_line(&shell).and_then(|line| run_line(&shell, &line)),
        _ => run(&shell, line, true),
    };
    match outcome {
        Ok(()) => RETURN_OK as i32,
        Err(failure) => {
            if !matches!(failure, Failure::Explained) {
                shell.note(&failure.text(&shell));
            }
            failure.return_code() as i32
        }
    }
}

/// Runs a line that does not come from a shell.
pub fn run_line(shell: &Shell, line: &str) -> Outcome {
    run(shell, line, false)
}

/// Answers `hieronymus ?` as AmigaDOS commands do: shows a template, and reads the arguments.
fn ask_for_line(shell: &Shell) -> Outcome<String> {
    let help = &help::overview(shell, COMMANDS);
    let answer = args::read("COMMAND,OPTIONS/F", Source::Shell { help })?;
    Ok(answer.concat().join(" "))
}

/// Runs a command line. With `is_from_shell`, `ReadArgs` reads the line from the shell itself, so
/// that `?` works.
fn run(shell: &Shell, line: &str, is_from_shell: bool) -> Outcome {
    let name = command::name(line.trim_end());
    let is_help_flag = |word: &str| matches!(word, "--help" | "-h");
    if name.is_empty() || is_help_flag(name) {
        return output::print_text(shell, &help::overview(shell, COMMANDS));
    } else if name == "--version" {
        return output::print_text(
            shell,
            concat!("hieronymus ", env!("CARGO_PKG_VERSION"), "\n"),
        );
    }
    let command = find(shell, name)?;
    if arguments::words(line).any(is_help_flag) {
        return output::print_text(shell, &help::of_command(shell, command));
    }
    // `ReadArgs` can show the help only for a line that ends in a question mark.
    let help = match line.trim_end().ends_with('?') {
        true => help::of_command(shell, command),
        false => String::new(),
    };
    let source = match is_from_shell {
        true => Source::Shell { help: &help },
        false => Source::Text(line),
    };
    let keywords: Vec<&Keyword> = command.keywords().collect();
    let arguments = Arguments::read(shell, command.name, &keywords, line, source)?;
    if arguments.has(&VERBOSE) {
        shell::be_verbose();
    }
    // The other commands run our code in interrupts or under `Forbid()`, where it must not be paged.
    if !start::is_program_locked() && ![HELP.name, report::COMMAND.name].contains(&command.name) {
        return Err(Error::Memory.into());
    }
    (command.run)(shell, &arguments)
}

fn find(shell: &Shell, name: &str) -> Outcome<&'static Command> {
    let mut commands = COMMANDS.iter().copied();
    let found = commands.find(|command| command.name.eq_ignore_ascii_case(name));
    found.ok_or_else(|| {
        let names: Vec<&str> = COMMANDS.iter().map(|command| command.name).collect();
        Failure::BadInput(text!(shell, UnknownCommand, safe(name), names.join(", ")))
    })
}
