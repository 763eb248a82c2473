//! `diff`: what got slower between the recordings of two builds, what only moved, and what is noise.
//!
//! It compares amounts and not shares: when one function gets faster, every other share grows.

mod basis;
mod boxes;
mod calls;
mod comparable;
mod comparison;
mod elapsed;
mod estimate;
mod families;
mod flamegraph;
mod flow;
mod functions;
mod job;
mod join;
mod joined;
mod json;
mod moves;
mod names;
mod part;
mod run;
mod stacks;
mod sums;
mod table;
mod validity;

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, ValueEnum};

use crate::arguments::Selection;
use crate::naming::Detail;
use crate::output;
use crate::output_file::OutputFile;
use crate::recording::Recording;
use crate::timeline::TimelineBuilder;
pub use comparison::Comparison;
pub use estimate::Verdict;
pub use run::Run;
pub use validity::Invalid;

/// A change of less than this part is noise, unless the user says otherwise.
const THRESHOLD: f64 = 0.02;
/// So many rows of noise stand in a table of text, unless the user says otherwise.
const TOP: usize = 10;

#[derive(Args)]
pub struct Arguments {
    /// The recording from before the change
    #[arg(required_unless_present = "all_before", requires = "after")]
    before: Option<PathBuf>,
    /// The recording from after it
    after: Option<PathBuf>,
    /// Several recordings from before the change, whose spread is then part of the noise
    #[arg(long = "before", value_name = "FILE", num_args = 1.., requires = "all_after")]
    #[arg(conflicts_with = "before")]
    all_before: Vec<PathBuf>,
    /// Several recordings from after it
    #[arg(long = "after", value_name = "FILE", num_args = 1.., requires = "all_before")]
    #[arg(conflicts_with = "before")]
    all_after: Vec<PathBuf>,
    /// What fails a build
    #[arg(long, value_enum, default_value = "all", ignore_case = true)]
    gate: Gate,
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    format: Format,
    /// A change of less than this many percent is noise, however sure it is [default: 2]
    #[arg(long, value_name = "PERCENT", value_parser = threshold)]
    threshold: Option<f64>,
    /// The most rows in a table; 0 for all. What is slower, faster or moved is always shown
    /// [default: 10, and for JSON all]
    #[arg(long, value_name = "ROWS")]
    top: Option<usize>,
    /// Print whole names, however long the lines get
    #[arg(long)]
    wide: bool,
    /// Compare inlined calls as functions of their own. It needs both builds, with DWARF
    #[arg(long)]
    inlined: bool,
    /// Also write a differential flame graph to this SVG file
    #[arg(long, value_name = "OUT")]
    flamegraph: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    /// One object, with the verdict and every row
    Json,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Gate {
    /// Any row that is slower
    All,
    /// Only the time of the job or of a frame
    Whole,
}

pub struct Settings<'a> {
    pub selection: &'a Selection,
    pub inlined: bool,
    pub wide: bool,
    /// `None` unless the user has given one.
    pub threshold: Option<f64>,
    pub gate: Gate,
}

fn threshold(text: &str) -> Result<f64, String> {
    let percent = text.trim_end_matches('%').parse().ok();
    let percent = percent.filter(|percent: &f64| percent.is_finite() && *percent >= 0.0);
    Ok(percent.ok_or("give a percentage, such as 5")? / 100.0)
}

/// Prints the comparison, and tells whether anything got slower.
pub fn run(arguments: &Arguments) -> Result<bool> {
    let outcome = compare(arguments);
    if let (Err(error), Format::Json) = (&outcome, arguments.format)
        && arguments.flamegraph.as_ref().is_none_or(|path| path != "-")
    {
        let cause = error.downcast_ref().map(|Invalid(cause)| cause.clone());
        print(|out| json::write_invalid(&cause.unwrap_or(format!("{error:#}")), out))?;
    }
    outcome
}

fn compare(arguments: &Arguments) -> Result<bool> {
    let before = Vec::from_iter(arguments.before.iter().chain(&arguments.all_before));
    let after = arguments.after.iter().chain(&arguments.all_after);
    let paths = before.iter().copied().chain(after);
    let inputs = paths.clone().chain(&arguments.selection.symbols);
    let svg = arguments.flamegraph.as_ref();
    let svg = (svg.map(|path| OutputFile::for_result(path, inputs))).transpose()?;
    let (recordings, builders): (Vec<_>, Vec<_>) = paths
        .map(|path| open(path, arguments))
        .collect::<Result<_>>()?;
    let runs = (recordings.iter().zip(builders)).map(|(it, builder)| Run::new(it, builder));
    let runs = runs.collect::<Result<Vec<_>>>()?;
    let settings = Settings {
        selection: &arguments.selection,
        inlined: arguments.inlined,
        wide: arguments.wide,
        threshold: arguments.threshold,
        gate: arguments.gate,
    };
    let comparison = &Comparison::new(runs.split_at(before.len()).into(), &settings)?;
    if let Some(svg) = &svg {
        svg.write_with(|out| flamegraph::draw(comparison, out))?;
    }
    for warning in &comparison.warnings {
        output::note(format!("Warning: {warning}"));
    }
    let write = |out: &mut dyn Write| match arguments.format {
        Format::Text => Ok(out.write_all(text(comparison, arguments)?.as_bytes())?),
        Format::Json => json::write(comparison, arguments.top.unwrap_or(0), out),
    };
    match svg.is_some_and(|svg| svg.name == *"-") {
        // A failure of the error stream cannot be reported.
        true => drop(write(&mut io::stderr())),
        false => print(write)?,
    }
    Ok(comparison.count(Verdict::Slower) != 0)
}

fn text(comparison: &Comparison, arguments: &Arguments) -> Result<String> {
    let mut text = comparison.header.clone();
    for table in &comparison.tables {
        table.print(&mut text, arguments.top.unwrap_or(TOP), arguments.wide)?;
    }
    Ok(text + &format!("\n{}\n", comparison.summary()))
}

/// A closed pipe is no error: a script that reads only the first lines still wants the return code.
fn print(write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    match OutputFile::standard().write_with(write) {
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(ErrorKind::BrokenPipe) => {
            Ok(())
        }
        result => result,
    }
}

fn open(path: &Path, arguments: &Arguments) -> Result<(Recording, TimelineBuilder)> {
    let (selection, mut builder) = (
        &arguments.selection,
        TimelineBuilder::default().with_left_out(),
    );
    let detail = Detail {
        lines: arguments.inlined,
        inlined: arguments.inlined,
    };
    let timeline = Some(&mut builder);
    let recording = Recording::open(path, selection, selection.options(), detail, timeline)?;
    Ok((recording, builder))
}
