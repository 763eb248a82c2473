//! `diff`: what got slower between two recordings, what only moved, and what is noise.
//!
//! It compares amounts and not shares: when one function gets faster, every other share grows.

mod calls;
mod comparable;
mod comparison;
mod counts;
mod estimate;
mod flamegraph;
mod functions;
mod marks;
mod moves;
mod names;
mod side;
mod stacks;
mod table;
mod waits;

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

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

#[derive(Args)]
pub struct Arguments {
    /// The recording from before the change
    before: PathBuf,
    /// The recording from after it
    after: PathBuf,
    /// A change of less than this many percent is noise, however sure it is [default: 2]
    #[arg(long, value_name = "PERCENT", value_parser = threshold)]
    threshold: Option<f64>,
    /// The most rows in a table; 0 for all. What is slower, faster or moved is always shown
    #[arg(long, value_name = "ROWS", default_value_t = 10)]
    top: usize,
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
    let comparison = Comparison::new(
        sides,
        arguments.inlined,
        arguments.wide,
        arguments.threshold.unwrap_or(THRESHOLD),
    )?;
    if let Some(svg) = &svg {
        svg.write_with(|out| flamegraph::draw(&comparison, out))?;
    }
    let mut text = comparison.header.clone();
    for table in &comparison.tables {
        table.print(&mut text, arguments.top, arguments.wide)?;
    }
    text += &format!("\n{}\n", comparison.summary());
    for warning in &comparison.warnings {
        output::note(format!("Warning: {warning}"));
    }
    if svg.is_some_and(|svg| svg.name == *"-") {
        output::notes(&text);
    } else if let Err(error) = output::print(text)
        // A script that reads only the first lines still wants the verdict.
        && error.downcast_ref().map(io::Error::kind) != Some(ErrorKind::BrokenPipe)
    {
        return Err(error);
    }
    Ok(comparison.count(Verdict::Slower) != 0)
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
