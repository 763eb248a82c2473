//! `diff`: what got slower between two recordings, what only moved, and what is noise.
//!
//! It compares amounts and not shares: when one function gets faster, every other share grows.

mod calls;
mod comparable;
mod comparison;
mod estimate;
mod figure;
mod flamegraph;
mod frames;
mod functions;
mod join;
mod json;
mod moves;
mod names;
mod side;
mod stacks;
mod table;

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
pub use side::Side;

/// A change of less than this part is noise, unless the user says otherwise.
pub const THRESHOLD: f64 = 0.02;
/// So many rows of noise stand in a table of text, unless the user says otherwise.
const TOP: usize = 10;

#[derive(Args)]
pub struct Arguments {
    /// The recording from before the change
    before: PathBuf,
    /// The recording from after it
    after: PathBuf,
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

fn threshold(text: &str) -> Result<f64, String> {
    let percent = text.trim_end_matches('%').parse().ok();
    let percent = percent.filter(|percent: &f64| percent.is_finite() && *percent >= 0.0);
    Ok(percent.ok_or("give a percentage, such as 5")? / 100.0)
}

/// Prints the comparison, and tells whether anything got slower.
pub fn run(arguments: &Arguments) -> Result<bool> {
    let inputs = [&arguments.before, &arguments.after].into_iter();
    let inputs = inputs.chain(&arguments.selection.symbols);
    let svg = arguments.flamegraph.as_ref();
    let svg = (svg.map(|path| OutputFile::for_result(path, inputs))).transpose()?;
    let before = open(&arguments.before, arguments)?;
    let after = open(&arguments.after, arguments)?;
    let sides = &[
        Side::new(&before.0, before.1)?,
        Side::new(&after.0, after.1)?,
    ];
    let threshold = arguments.threshold.unwrap_or(THRESHOLD);
    let comparison = Comparison::new(sides, arguments.inlined, arguments.wide, threshold);
    if let (Err(error), Format::Json) = (&comparison, arguments.format) {
        print(|out| json::write_invalid(&format!("{error:#}"), out))?;
    }
    let comparison = &comparison?;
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
    let (selection, mut builder) = (&arguments.selection, TimelineBuilder::default());
    let detail = Detail {
        lines: arguments.inlined,
        inlined: arguments.inlined,
    };
    let timeline = Some(&mut builder);
    let recording = Recording::open(path, selection, selection.options(), detail, timeline)?;
    Ok((recording, builder))
}
