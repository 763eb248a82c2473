//! What a run is asked to do: the command line, as a plain struct.

use crate::os::graphics::Font;
use crate::os::intuition::{Pens, Turn};
use crate::{Machine, Quirk};
use clap::Parser;
use std::path::PathBuf;
use std::str::FromStr;

/// Runs the AmigaOS 4 profiler Hieronymus on an emulated PowerPC, under a strict model of the OS.
///
/// Seconds are simulated, from the start of the profiler. The exit status is its return code,
/// 70 for a broken rule or the timeout, and 64 for a mistake in these options.
#[derive(Clone, Debug, Parser)]
#[command(name = "hieronymus-sim", version)]
#[command(after_help = "Example: hieronymus-sim --machine g4 profile duration=5")]
pub struct Options {
    /// The machine to simulate
    #[arg(long, value_enum, default_value_t)]
    pub machine: Machine,
    /// Millions of instructions in a simulated second
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=4000))]
    pub mips: u32,
    /// The Amiga's current directory; its Libs folder is in LIBS:
    #[arg(long, default_value = ".")]
    pub dir: PathBuf,
    /// Run a program from DIR in a shell of its own, instead of the demo game
    #[arg(long, value_name = "PROGRAM [ARGS][@SECOND]")]
    pub start: Vec<Start>,
    /// The stack that each shell gives its commands, as the Stack command sets it
    #[arg(long, value_name = "BYTES", default_value_t = 65_536, value_parser = clap::value_parser!(u32).range(8192..=1 << 26))]
    pub stack: u32,
    /// Send Ctrl-C at this second
    #[arg(long, value_name = "SECOND", value_parser = second)]
    pub break_at: Vec<f64>,
    /// Use the keyboard and the mouse, or look at the window: 'key down;png top.png@2.5'
    #[arg(long, value_name = "ACTION[;ACTION]...@SECOND")]
    pub user: Vec<Turn>,
    /// Answer a file requester with this Amiga path, instead of cancelling it
    #[arg(long, value_name = "PATH")]
    pub save_as: Option<String>,
    /// The screen's font
    #[arg(long, value_enum, default_value_t)]
    pub font: Font,
    /// The screen's pens
    #[arg(long, value_enum, default_value_t)]
    pub pens: Pens,
    /// Let the system differ from the default model
    #[arg(long = "quirk", value_name = "NAME", value_enum)]
    pub quirks: Vec<Quirk>,
    /// Fail the profiler's Nth OS call that may fail, from 1
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub fail_call: Option<u64>,
    /// Let the profiler's memory run out at this many bytes, counted as peak_bytes is
    #[arg(long, value_name = "BYTES")]
    pub memory: Option<u64>,
    /// Let memory run out at the profiler's Nth allocation, from 1; it can reuse what it frees
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub memory_out_at: Option<u64>,
    /// Vary the clocks at the start, and what fresh memory holds
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// End the run with status 70 at this second
    #[arg(long, value_name = "SECOND", value_parser = second)]
    pub timeout: Option<f64>,
    /// Run this executable in the profiler's place
    #[arg(long, value_name = "FILE")]
    pub program: Option<PathBuf>,
    /// Do not run a command that is FILE or is linked to it, but spend 10 ms at each of these link
    /// addresses in it
    #[arg(long, value_name = "FILE@ADDRESS,...")]
    pub visit: Option<Visit>,
    /// Start the profiler only at this second, so that its neighbours get ahead
    #[arg(long, value_name = "SECOND", value_parser = second)]
    pub profiler_at: Option<f64>,
    /// Start the profiler from Workbench, not from a shell
    #[arg(long)]
    pub workbench: bool,
    /// The user's language, as in the name of a drawer of catalogs
    #[arg(long, value_name = "NAME", default_value = "english")]
    pub language: String,
    /// Let the files in DIR grow by only this much before the disk is full
    #[arg(long, value_name = "BYTES")]
    pub disk_space: Option<u64>,
    /// Send SER: to this terminal or file; if there is none, make it a link to a new terminal
    #[arg(long, value_name = "PATH")]
    pub serial: Option<PathBuf>,
    /// Write, folded, every instruction that others ran while sampling was on
    #[arg(long, value_name = "FILE")]
    pub truth: Option<PathBuf>,
    /// Write the true stack at each sampling interrupt, in order
    #[arg(long, value_name = "FILE")]
    pub truth_samples: Option<PathBuf>,
    /// Write what the plain back-chain method would give at each sampling interrupt, in order
    #[arg(long, value_name = "FILE")]
    pub truth_back_chain: Option<PathBuf>,
    /// Write, folded, the profiler's own instructions
    #[arg(long, value_name = "FILE")]
    pub truth_profiler: Option<PathBuf>,
    /// Write, folded, how often others entered each function
    #[arg(long, value_name = "FILE")]
    pub truth_calls: Option<PathBuf>,
    /// Write how often each instruction of a file ran while sampling was on
    #[arg(long, value_name = "FILE")]
    pub truth_addresses: Option<PathBuf>,
    /// Write what each stack of others has allocated, held at the peak, and left
    #[arg(long, value_name = "FILE")]
    pub truth_memory: Option<PathBuf>,
    /// Write, as JSON, each task's seconds running, ready and waiting while sampling was on
    #[arg(long, value_name = "FILE")]
    pub truth_states: Option<PathBuf>,
    /// Write all that happened, in order: stacks, task states, interrupts and OS calls
    #[arg(long, value_name = "FILE")]
    pub truth_timeline: Option<PathBuf>,
    /// Write the run's figures as JSON
    #[arg(long, value_name = "FILE")]
    pub stats: Option<PathBuf>,
    /// The profiler's arguments, such as: profile duration=5
    #[arg(trailing_var_arg = true)]
    pub arguments: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self::parse_from(["hieronymus-sim"])
    }
}

/// A neighbour to start.
#[derive(Clone, Debug, PartialEq)]
pub struct Start {
    /// The program and its arguments, as typed in a shell.
    pub command: String,
    pub second: f64,
}

impl FromStr for Start {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // An `@` that no number follows belongs to the arguments.
        let (command, second) = match text.rsplit_once('@') {
            Some((command, time)) if time.parse::<f64>().is_ok() => (command, second(time)?),
            _ => (text, 0.0),
        };
        match command.trim() {
            "" => Err("name a program, as in 'game' or 'game fast@1.5'".into()),
            command => Ok(Self {
                command: command.into(),
                second,
            }),
        }
    }
}

/// The instructions of a file to spend time at.
#[derive(Clone, Debug, PartialEq)]
pub struct Visit {
    /// The file's name, without its path.
    pub file: String,
    pub link_addresses: Vec<u32>,
}

impl FromStr for Visit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let visit = text.rsplit_once('@').and_then(|(file, list)| {
            let address = |hex: &str| u32::from_str_radix(hex.trim_start_matches("0x"), 16).ok();
            Some(Self {
                file: file.into(),
                link_addresses: list.split(',').map(address).collect::<Option<_>>()?,
            })
        });
        visit.ok_or("give a file's name and hexadecimal addresses, as in 'game@10000b4,1000200'")
    }
}

pub(crate) fn second(text: &str) -> Result<f64, String> {
    let second = text.parse().ok();
    second
        .filter(|second| (0.0..=1e9).contains(second))
        .ok_or_else(|| "give seconds from 0 up, such as 2 or 0.5".into())
}
