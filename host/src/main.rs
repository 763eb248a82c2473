//! `hieronymus-host`, the PC companion: it reads what the Amiga recorded. Each command is a module.

mod allocations;
mod annotate;
mod arguments;
mod cache;
mod csv;
mod diff;
mod export;
mod file_index;
mod flame_graph;
mod histogram;
mod image;
mod input;
mod intervals;
mod limits;
mod listen;
mod measure;
mod naming;
mod output;
mod output_file;
mod privacy;
mod recording;
mod report;
mod stack_tree;
mod timeline;
mod view;

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use hieronymus_report::RenderError;

/// The return codes are the Amiga program's, and one more for `diff`.
const SLOWER: u8 = 1;
const NO_SAMPLES: u8 = 5;
const BAD_INPUT: u8 = 10;

/// Reads the recordings of Hieronymus, the profiler for AmigaOS 4.
///
/// Make one on the Amiga with `hieronymus profile TO=file`, or take it live with `listen`.
#[derive(Parser)]
#[command(name = "hieronymus-host", version)]
enum Command {
    /// Print the report that the Amiga prints, with names from the PC's build
    Report(report::Arguments),
    /// Write a recording in another tool's format
    Export(export::Arguments),
    /// Write one HTML file with a timeline, a flame graph, callers, source and hitches
    View(view::Arguments),
    /// Save a stream from TCP or a serial port, and show a live top
    Listen(listen::Arguments),
    /// Tell what got slower between two recordings; returns 1 if anything did
    Diff(diff::Arguments),
    /// Show a function's samples beside its source lines and instructions
    Annotate(annotate::Arguments),
    /// Show or clear the copies of builds that are kept for their recordings
    Cache(cache::Arguments),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    let command = match Command::try_parse() {
        Ok(command) => command,
        Err(error) => {
            // A failure to print the help cannot be reported.
            let _ = error.print();
            return ExitCode::from(if error.use_stderr() { BAD_INPUT } else { 0 });
        }
    };
    ExitCode::from(run(command).unwrap_or_else(|error| report_error(&error)))
}

fn run(command: Command) -> Result<u8> {
    match command {
        Command::Report(arguments) => report::run(&arguments)?,
        Command::Export(arguments) => export::run(&arguments)?,
        Command::View(arguments) => view::run(&arguments)?,
        Command::Listen(arguments) => listen::run(&arguments)?,
        Command::Diff(arguments) => return Ok(if diff::run(&arguments)? { SLOWER } else { 0 }),
        Command::Annotate(arguments) => annotate::run(&arguments)?,
        Command::Cache(arguments) => cache::run(&arguments)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            let name = env!("CARGO_BIN_NAME");
            clap_complete::generate(shell, &mut Command::command(), name, &mut script);
            // For bash, the generator spells the hyphen of our name in two ways, which never match.
            let script = String::from_utf8(script)?;
            output::print(script.replace("hieronymus__subcmd__host", "hieronymus__host"))?;
        }
    }
    Ok(0)
}

/// Prints an error, and gives its return code. A closed pipe, as after `| head`, is no error.
fn report_error(error: &anyhow::Error) -> u8 {
    if error.downcast_ref().map(io::Error::kind) == Some(ErrorKind::BrokenPipe) {
        return 0;
    }
    output::note(format!("{error:#}"));
    match error.downcast_ref() {
        Some(RenderError::NoSamples(_)) => NO_SAMPLES,
        _ => BAD_INPUT,
    }
}
