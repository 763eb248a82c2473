//! The chores of the project, run as `cargo xtask <chore>`. Each chore is one module.
//!
//! Nothing here may depend on the simulator: this program installs what building that needs.

mod abi;
mod dist;
mod fuzz;
mod licences;
mod project;
mod release;
mod setup;
mod sweep;
mod test;
mod translate;

use anyhow::Result;
use clap::Parser;
use project::{Project, run};
use setup::Purpose;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

/// Builds, runs, tests and packs Hieronymus, installing what is missing.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Chore {
    /// Run the profiler on the simulator; without arguments, profile the demo for ten seconds
    #[command(disable_help_flag = true)]
    Run {
        /// Arguments of hieronymus-sim
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Check formatting and lints, then run every test
    Test {
        /// Skip the checks, and run only the tests whose names hold this
        filter: Option<String>,
    },
    /// Build the Amiga's files into target/guest/files, or run cargo on them
    Guest {
        /// A cargo command and its arguments, such as `clippy -p amiga`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Try every failure, interruption, quirk and hostile neighbour, and print the counts
    Sweep {
        /// The groups to run [default: all]
        groups: Vec<sweep::Group>,
    },
    /// Fuzz our own parsers, guided by coverage
    Fuzz {
        /// The parsers to fuzz [default: all]
        targets: Vec<fuzz::Target>,
        /// How long to fuzz each
        #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
        seconds: u32,
    },
    /// Measure Hieronymus against its targets, and print the figures as Markdown
    Bench {
        /// Only these rows, such as `cost`; docs/benchmarks.md lists them
        rows: Vec<String>,
    },
    /// Load, name and profile a folder of real AmigaOS 4 programs; see docs/real-programs.md
    CheckReal {
        /// The folder, with the commands to profile in check-real.txt
        #[arg(value_name = "DIR")]
        directory: String,
    },
    /// Check the unwinder at every instruction of compiled C; see docs/callers.md
    #[command(disable_help_flag = true)]
    Callers {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Hold the profiler's figures to the simulator's truth, on generated programs
    #[command(disable_help_flag = true)]
    Truth {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Leave the programs and the archives of a release in target/dist
    Dist,
    /// Make only Hieronymus.lha, the release for the Amiga
    Archive {
        /// Where to leave it [default: target/dist]
        directory: Option<PathBuf>,
    },
    /// Add the new messages to catalogs/*.ct, and list what is left to translate
    Translate {
        /// A language to begin, by its English name
        language: Option<String>,
    },
    /// Rewrite bindings/abi/*.tsv with the rows that the sources name
    Abi {
        /// The directory of the full tables
        #[arg(long, value_name = "DIR")]
        from: PathBuf,
    },
}

fn main() -> ExitCode {
    let outcome = Project::open().and_then(|project| perform(&project, Chore::parse()));
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn perform(project: &Project, chore: Chore) -> Result<ExitCode> {
    match chore {
        Chore::Run { arguments } => return simulate(project, arguments),
        Chore::Test { filter } => test::run_all(project, filter.as_deref())?,
        Chore::Guest { arguments } => guest(project, &arguments)?,
        Chore::Sweep { groups } => sweep::run_all(project, &groups)?,
        Chore::Fuzz { targets, seconds } => fuzz::run_all(project, &targets, seconds)?,
        Chore::Bench { rows } => return run_tool(project, "hieronymus-bench", &rows),
        Chore::CheckReal { directory } => {
            let arguments = ["check-real".into(), directory];
            return run_tool(project, "hieronymus-bench", &arguments);
        }
        Chore::Callers { arguments } => return run_tool(project, "hieronymus-callers", &arguments),
        Chore::Truth { arguments } => return run_tool(project, "hieronymus-truth", &arguments),
        Chore::Dist => dist::build(project)?,
        Chore::Archive { directory } => {
            let directory = directory.unwrap_or_else(|| dist::directory(project));
            release::build(project, &directory)?;
            println!("{}", directory.join(release::ARCHIVE).display());
        }
        Chore::Translate { language } => translate::refresh(project, language.as_deref())?,
        Chore::Abi { from } => abi::rewrite(project, &from)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn guest(project: &Project, arguments: &[String]) -> Result<()> {
    setup::ensure(Purpose::Guest)?;
    if let Some((subcommand, rest)) = arguments.split_first() {
        return run(project.guests.cargo(subcommand)?.args(rest));
    }
    for file in project.guests.build()? {
        let size = file.location.metadata()?.len();
        println!("{size:>9} {}", file.location.display());
    }
    Ok(())
}

fn simulate(project: &Project, mut arguments: Vec<OsString>) -> Result<ExitCode> {
    setup::ensure(Purpose::Simulator)?;
    run(project.cargo("build --workspace --bin hieronymus-sim"))?;
    if arguments.is_empty() {
        arguments = vec!["profile".into(), "duration=10".into()];
    }
    let mut simulator = Command::new(project.program("debug", "hieronymus-sim"));
    hand_over(simulator.args(arguments))
}

fn run_tool(project: &Project, tool: &str, arguments: &[String]) -> Result<ExitCode> {
    setup::ensure(Purpose::Tests)?;
    run(project.cargo("build --workspace --bin").arg(tool))?;
    hand_over(Command::new(project.program("debug", tool)).args(arguments))
}

/// Becomes `program`, so that Ctrl-C is its alone and the shell waits for its report.
#[cfg(unix)]
fn hand_over(program: &mut Command) -> Result<ExitCode> {
    Err(std::os::unix::process::CommandExt::exec(program).into())
}

#[cfg(not(unix))]
fn hand_over(program: &mut Command) -> Result<ExitCode> {
    Ok(ExitCode::from(program.status()?.code().unwrap_or(1) as u8))
}
