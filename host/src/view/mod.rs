//! `view`: one HTML file that holds its script, its style and every sample.
//!
//! `page/data.d.ts` describes what the page is given.

mod code;
mod comparison;
mod data;
mod evidence;
mod lists;
mod rivals;
mod tables;
mod tree;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use hieronymus_report::Options;

use crate::annotate::source::SourceDirectories;
use crate::arguments::Selection;
use crate::diff::{Comparison, Side, THRESHOLD};
use crate::naming::Detail;
use crate::output::{self, shown};
use crate::output_file::OutputFile;
use crate::recording::Recording;
use crate::timeline::TimelineBuilder;

const PAGE: &str = include_str!("page/page.html");
const STYLE: &str = include_str!("page/style.css");
/// The files share one scope, and each may use those before it.
const SCRIPT: &str = concat!(
    include_str!("page/widgets.js"),
    include_str!("page/lists.js"),
    include_str!("page/model.js"),
    include_str!("page/names.js"),
    include_str!("page/address.js"),
    include_str!("page/tree.js"),
    include_str!("page/shares.js"),
    include_str!("page/painter.js"),
    include_str!("page/lanes.js"),
    include_str!("page/timeline.js"),
    include_str!("page/flame.js"),
    include_str!("page/stacks.js"),
    include_str!("page/grid.js"),
    include_str!("page/functions.js"),
    include_str!("page/calltree.js"),
    include_str!("page/hitches.js"),
    include_str!("page/tabs.js"),
    include_str!("page/listing.js"),
    include_str!("page/panel.js"),
    include_str!("page/comparison.js"),
    include_str!("page/filters.js"),
    include_str!("page/main.js"),
);

#[derive(Args)]
pub struct Arguments {
    /// The recording; - reads the standard input
    file: PathBuf,
    /// The file to write; - is the standard output [default: the recording's name, with .html]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Also compare it with this earlier recording, as diff does
    #[arg(long, value_name = "BEFORE")]
    against: Option<PathBuf>,
    /// Show the calls that the compiler inlined as functions of their own, from DWARF
    #[arg(long)]
    inlined: bool,
    /// A directory with the sources in or below it; may be repeated
    #[arg(long, value_name = "DIRECTORY")]
    source: Vec<PathBuf>,
    /// Leave the text of the sources out, for a page that is to be shared
    #[arg(long, conflicts_with = "source")]
    no_source: bool,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { file, against, .. } = arguments;
    let default = if file == "-" {
        file.clone()
    } else {
        file.with_extension("html")
    };
    let path = arguments.output.as_ref().unwrap_or(&default);
    let inputs = arguments.selection.symbols.iter().chain(against);
    let out = OutputFile::for_result(path, inputs.chain([file]))?;
    let sources = SourceDirectories::for_page(&arguments.source)?;
    let (recording, builder) = open(file, against.as_deref(), arguments)?;
    let earlier = (against.as_ref()).map(|path| open(path, Some(file), arguments));
    let (earlier, its_builder) = earlier.transpose()?.unzip();
    let mut side = Side::new(&recording, builder)?;
    let mut comparison = None;
    if let Some((earlier, builder)) = earlier.as_ref().zip(its_builder) {
        let sides = [Side::new(earlier, builder)?, side];
        let found = Comparison::new(&sides, arguments.inlined, false, THRESHOLD)?;
        comparison = Some(comparison::describe(&found));
        [_, side] = sides;
    }
    let progress = output::progress("Packing the samples".into(), None);
    let (mut data, lists) = data::describe(&side, (!arguments.no_source).then_some(&sources))?;
    data["comparison"] = comparison.into();
    // Without a `<`, no name can end the element that holds it. The data goes in last, so that no
    // name can be mistaken for a placeholder.
    let page = PAGE
        .replacen("/* style */", STYLE, 1)
        .replacen("/* script */", SCRIPT, 1)
        .replacen("/* lists */", &lists, 1)
        .replacen("/* data */", &data.to_string().replace('<', "\\u003c"), 1);
    drop(progress);

    out.write(page.as_bytes())?;
    if path != "-" {
        output::note(format!("Wrote {}. Open it in a browser.", shown(path)));
    }
    output::notes(&sources.summary());
    Ok(())
}

/// `other` is the recording that it is compared with.
fn open(
    path: &Path,
    other: Option<&Path>,
    arguments: &Arguments,
) -> Result<(Recording, TimelineBuilder)> {
    let (selection, mut builder) = (&arguments.selection, TimelineBuilder::default());
    let detail = Detail {
        lines: arguments.inlined && arguments.against.is_some(),
        inlined: arguments.inlined,
    };
    let options = Options {
        spikes: true,
        ..selection.options()
    };
    let mut recording = Recording::open(path, selection, options, detail, Some(&mut builder))?;
    recording.hide_paths(other);
    Ok((recording, builder))
}
