//! `export`: a recording in the formats of other tools, one file for each.
//!
//! Every format gives its reader the shares that `report` prints for the same options.

mod csv;
mod firefox;
mod flamegraph;
mod gmon;
mod gperftools;
mod pprof;
mod proto;

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use hieronymus_catalogs::English;
use hieronymus_report::{Options, RenderError, Resolved, StackWeight, States, render};

use crate::arguments::Selection;
use crate::measure::Measure;
use crate::naming::Detail;
use crate::output;
use crate::output_file::OutputFile;
use crate::recording::Recording;
use crate::timeline::TimelineBuilder;

#[derive(Args)]
pub struct Arguments {
    /// The recording; - reads the standard input
    file: PathBuf,
    #[arg(long, value_enum, ignore_case = true)]
    format: Format,
    /// The file to write; - is the standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// Show the calls that the compiler inlined; not for gperftools and gmon
    #[arg(long)]
    inlined: bool,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    /// One line for each stack, as the Amiga's FORMAT=folded
    Folded,
    /// An SVG flame graph
    Flamegraph,
    /// profile.proto with names, for `go tool pprof`
    Pprof,
    /// A CPU profile of addresses, for `google-pprof`
    Gperftools,
    /// gmon.out of one program or library, for `gprof`
    Gmon,
    /// JSON for the Firefox Profiler
    Firefox,
    /// One row for each function, for a spreadsheet
    Csv,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let Arguments {
        format, selection, ..
    } = arguments;
    let is_binary = matches!(format, Format::Pprof | Format::Gperftools | Format::Gmon);
    if is_binary && arguments.output == *"-" && io::stdout().is_terminal() {
        bail!("This format is not text. Name a file for it with -o.");
    }
    if arguments.inlined && matches!(format, Format::Gperftools | Format::Gmon) {
        bail!(
            "This format holds addresses and no names, so --inlined has no effect on it. Use pprof."
        );
    }
    let inputs = selection.symbols.iter().chain([&arguments.file]);
    let out = OutputFile::for_result(&arguments.output, inputs)?;
    let detail = Detail {
        lines: matches!(format, Format::Pprof | Format::Csv),
        inlined: arguments.inlined,
    };
    let mut builder = TimelineBuilder::default();
    let recording = Recording::open(
        &arguments.file,
        selection,
        selection.options(),
        detail,
        (*format == Format::Firefox).then_some(&mut builder),
    )?;
    let resolved = &recording.resolve()?;
    let mut notes = recording.caveats();
    let progress = output::progress("Exporting".into(), None);
    let bytes = match format {
        Format::Folded => folded(&recording, selection.state)?.into(),
        Format::Flamegraph => flamegraph::write(&recording, resolved, &mut notes)?,
        Format::Pprof => pprof::write(resolved)?,
        Format::Gperftools => gperftools::write(resolved, &recording.places, &mut notes)?,
        Format::Gmon => gmon::write(resolved, &mut notes)?,
        Format::Firefox => firefox::write(&recording.title(), resolved, &builder.finish(resolved))?,
        Format::Csv => csv::write(resolved)?.into(),
    };
    drop(progress);
    output::notes(&notes);
    let measure = Measure::counted(resolved);
    if measure.event.is_some() {
        let total = measure.describe(resolved.total());
        output::note(format!("The counts are events, not time: {total} in all."));
    }
    out.write(&bytes)
}

fn folded(recording: &Recording, state: Option<States>) -> Result<String> {
    let options = Options {
        state,
        format: hieronymus_report::Format::Folded,
        ..recording.options.clone()
    };
    let mut text = String::new();
    render(
        &recording.profile,
        &options,
        &English,
        &mut text,
        &mut String::new(),
    )?;
    Ok(text)
}

/// The rows that shares are of, for a format that has no way to show the others apart.
fn counted_rows(resolved: &Resolved, notes: &mut String) -> Result<Vec<StackWeight>> {
    let (mut rows, mut waits) = (Vec::new(), false);
    resolved.rows(&mut |row| match resolved.counted().contains(row.state) {
        true => rows.push(row),
        false => waits = true,
    });
    if rows.is_empty() {
        let text = "The tasks never ran. To export their waiting, add --state waiting.";
        return Err(RenderError::NoSamples(text.into()).into());
    }
    if waits {
        *notes += "Waiting and ready time is left out here. --state chooses what counts.\n";
    }
    Ok(rows)
}
