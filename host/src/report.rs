//! `report`: the Amiga's views, printed by the Amiga's own code.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, ValueEnum};
use hieronymus_catalogs::English;
use hieronymus_report::{Options, render};

use crate::arguments::Selection;
use crate::naming::Detail;
use crate::recording::Recording;
use crate::{histogram, output};

#[derive(Args)]
pub struct Arguments {
    /// The recording; - reads the standard input
    file: PathBuf,
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    format: Format,
    /// The most rows in a table; 0 for all
    #[arg(long, value_name = "ROWS", default_value_t = Options::default().top)]
    top: usize,
    /// Print whole names, however long the lines get
    #[arg(long)]
    wide: bool,
    /// Show each task's calls as a tree
    #[arg(long)]
    tree: bool,
    /// Show who calls a function or module, and what it calls
    #[arg(long, value_name = "NAME")]
    callers: Option<String>,
    /// Show the busiest source lines
    #[arg(long)]
    lines: bool,
    /// Show the stretches that are least like the rest of the run
    #[arg(long)]
    spikes: bool,
    /// Show the calls that the compiler inlined, from DWARF
    #[arg(long)]
    inlined: bool,
    #[command(flatten)]
    histogram: histogram::Arguments,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    /// One line for each stack, for flame graph tools
    Folded,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let options = Options {
        format: match arguments.format {
            Format::Text => hieronymus_report::Format::Text,
            Format::Folded => hieronymus_report::Format::Folded,
        },
        top: arguments.top,
        wide: arguments.wide,
        tree: arguments.tree,
        callers: arguments.callers.clone(),
        lines: arguments.lines,
        spikes: arguments.spikes,
        ..arguments.selection.options()
    };
    let recording = open(
        &arguments.file,
        &arguments.selection,
        options,
        arguments.inlined,
    )?;
    match arguments.histogram.is_asked() {
        true => output::print(histogram::draw(
            &recording.resolve()?,
            &arguments.histogram,
            arguments.wide,
        )?),
        false => print(&recording),
    }
}

pub fn open(
    file: &Path,
    selection: &Selection,
    options: Options,
    inlined: bool,
) -> Result<Recording> {
    let lines = options.lines;
    Recording::open(file, selection, options, Detail { lines, inlined }, None)
}

pub fn print(recording: &Recording) -> Result<()> {
    let (profile, options) = (&recording.profile, &recording.options);
    let mut notes = String::new();
    let printed = output::stream(|out| render(profile, options, &English, out, &mut notes));
    output::notes(&notes);
    printed
}
