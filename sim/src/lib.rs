//! An emulated PowerPC under a strict model of AmigaOS 4.
//!
//! [`run`] does what the `hieronymus-sim` command does. Below it, `cpu` is the processor, `memory`
//! the address space, [`kernel`] the framework of tasks, interrupts and calls, [`os`] the modelled
//! libraries, and `truth` the record of what really ran.

pub mod abi;
pub mod cost;
mod cpu;
pub mod guests;
pub mod kernel;
pub mod loader;
mod machine;
pub mod memory;
mod options;
pub mod os;
mod quirk;
mod report_file;
pub mod rule;
mod truth;

pub use kernel::console::Console;
pub use kernel::{Args, Ending, Library, Owner, Sim};
pub use machine::Machine;
pub use options::{Options, Start};
pub use quirk::Quirk;
pub use rule::{Fault, Result, Rule};

use std::io::Write;
use std::path::PathBuf;

/// The exit status for a broken rule or the timeout.
pub const STATUS_BROKEN_RULE: u8 = 70;
/// The exit status for a mistake in the simulator's own options.
pub const STATUS_USAGE: u8 = 64;

/// The result of a run.
#[derive(Debug)]
pub struct Outcome {
    pub ending: Ending,
    /// Standard output and error, if the console was a captured one.
    pub output: String,
    pub errors: String,
    /// What `--stats` writes.
    pub stats: serde_json::Value,
}

impl Outcome {
    /// The command's exit status. A return code that does not fit in one is 255.
    pub fn status(&self) -> u8 {
        match self.ending {
            Ending::Returned(code) => u8::try_from(code).unwrap_or(u8::MAX),
            Ending::Broken(_) => STATUS_BROKEN_RULE,
            Ending::Refused => STATUS_USAGE,
        }
    }
}

type Report = fn(&Sim) -> String;

/// Boots a machine, runs the profiler on it, and writes the files that `options` ask for.
/// An error is a message about the options, the files or the host.
pub fn run(options: Options, console: Console) -> std::result::Result<Outcome, String> {
    if !options.dir.is_dir() {
        let dir = options.dir.display();
        return Err(format!(
            "--dir {dir} is not a directory; give one that exists"
        ));
    }
    let reports: [(&Option<PathBuf>, Report); _] = [
        (&options.truth, |sim| sim.folded_truth(false)),
        (&options.truth_profiler, |sim| sim.folded_truth(true)),
        (&options.truth_samples, Sim::folded_samples),
        (&options.truth_back_chain, Sim::folded_back_chains),
        (&options.truth_calls, Sim::folded_calls),
        (&options.truth_addresses, Sim::addresses),
        (&options.truth_memory, Sim::allocations),
        (&options.truth_timeline, Sim::timeline),
        (&options.truth_states, |sim| {
            format!("{:#}\n", sim.task_times())
        }),
        (&options.stats, |sim| format!("{:#}\n", sim.figures())),
    ];
    let cannot_write = |path: &PathBuf, error| format!("cannot write {}: {error}", path.display());
    // A file that cannot be written should be found out before a long run, not after it.
    let mut files = Vec::new();
    for (path, report) in reports {
        if let Some(path) = path {
            files.push((
                path,
                report_file::create(path).map_err(|error| cannot_write(path, error))?,
                report,
            ));
        }
    }
    let sim = Sim::new(options.clone(), console)?;
    let ending = os::boot(&sim).map(|()| sim.run());
    let written = files.into_iter().try_for_each(|(path, mut file, report)| {
        file.write_all(report(&sim).as_bytes())
            .map_err(|error| cannot_write(path, error))
    });
    let (stats, [output, errors]) = (sim.figures(), sim.take_captured());
    sim.shut_down();
    written?;
    Ok(Outcome {
        ending: ending.map_err(|fault| format!("the system did not start: {fault}"))?,
        output,
        errors,
        stats,
    })
}
