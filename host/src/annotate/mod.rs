//! `annotate`: one function's samples beside its source lines and its instructions.

pub mod disassembly;
mod listing;
pub mod source;
mod source_text;
mod spe;
mod weights;

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use hieronymus_catalogs::English;
use hieronymus_recording::{Frame, Function, NameProblem, Names};
use hieronymus_report::number::percent;
use hieronymus_report::text::safe;
use hieronymus_report::{FunctionId, Inlining, Kind, Options, Resolved, find_function};

use crate::arguments::Selection;
use crate::image::Image;
use crate::measure::{Measure, check_measured};
use crate::naming::Detail;
use crate::{output, report};
use disassembly::Vectors;
use listing::Listing;
use source::{SourceDirectories, Sources};
use weights::FunctionWeights;

/// The most bytes of a function that are listed. Its size comes from the recording, and may be wild.
const LONGEST_FUNCTION: u32 = 4 << 20;

const BLOCK_ALIGNED: &str = "\
Samples land only where a block of instructions starts, as under QEMU. A share
is the time of the block that ran before it. Trust the sum over a loop, and not
a single line or instruction.
";

#[derive(Args)]
pub struct Arguments {
    /// The recording; - reads the standard input
    file: PathBuf,
    /// The function, such as draw or game/draw
    function: String,
    /// Of a function that is both called and inlined, show the inlined copies
    #[arg(long)]
    inlined: bool,
    /// A directory with the sources in or below it; may be repeated
    #[arg(long, value_name = "DIRECTORY")]
    source: Vec<PathBuf>,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { selection, .. } = arguments;
    // The recording and the function may be given in either order.
    let (file, name) = match PathBuf::from(&arguments.function) {
        other if other.is_file() && !arguments.file.is_file() => {
            (other, arguments.file.to_string_lossy())
        }
        _ => (arguments.file.clone(), arguments.function.as_str().into()),
    };
    // With `--measure`, that keeps a function of the C library on the stacks.
    let options = Options {
        callers: Some(name.to_string()),
        ..selection.options()
    };
    let recording = report::open(&file, selection, options, true)?;
    let resolved = &recording.resolve()?;
    check_measured(resolved)?;
    let id = choose(resolved, &name, arguments.inlined)?;
    let (function, weights) = (&resolved.functions[id], FunctionWeights::of(resolved, id));
    let name = safe(&resolved.functions.qualified_name(id));

    let info = resolved.profile.module(weights.module);
    let recorded = info.and_then(|info| info.names.as_deref());
    let holders = recorded.map_or(Vec::new(), |names| holders(names, &weights));
    let (Some(info), [first, ..]) = (info, &holders[..]) else {
        bail!("{name} is not one function with known code. Give its module's file with --symbols.");
    };
    // The module's other samples make its other source files known, which may share a name.
    let sampled = resolved.profile.sampled_offsets().into_iter();
    let mut offsets = Vec::from_iter(
        sampled
            .filter(|it| it.0 == weights.module)
            .flat_map(|it| it.1),
    );
    offsets.extend(holders.iter().flat_map(|holder| instructions(holder)));
    offsets.sort_unstable();
    offsets.dedup();
    let is_inlined = function.kind == Kind::Inlined;
    let detail = Detail {
        lines: true,
        inlined: is_inlined,
    };
    let (names, files) = recording.places.look_up(info, &offsets, detail);
    let image = Image::among(&files);
    let own_file = names.function(first.start).and_then(|it| it.file);
    let own_file = own_file.and_then(|file| names.files.get(file as usize));
    let directories = SourceDirectories::new(&arguments.source)?;
    let mut listing = Listing {
        names: &names,
        weights: &weights,
        image: image.as_ref(),
        vectors: Vectors::of(resolved.profile.run()),
        sources: Sources::new(
            &directories,
            image.as_ref().map(|image| &*image.path),
            &names.files,
            own_file.map_or("", String::as_str),
        ),
    };

    let mut text = format!(
        "{name}: {} self, {} total ({})\nThe shares below are of its total.\n",
        percent(weights.sum.own, resolved.total()),
        percent(weights.sum.total, resolved.total()),
        Measure::counted(resolved).describe(weights.sum.total),
    );
    if resolved.profile.run().is_some_and(|run| run.block_aligned) && resolved.measure().is_none() {
        text += BLOCK_ALIGNED;
    }
    text += &listing.busiest_lines();
    for holder in holders {
        let (mut title, mut offsets) = ("Address".into(), Vec::from_iter(instructions(holder)));
        if is_inlined {
            let (module, offset) = (weights.module, holder.start);
            let holder = &resolved.functions[resolved.functions.of(Frame { module, offset })];
            title = format!("Address, in {}", safe(&holder.short_name()));
            offsets.retain(|&offset| inlined_at(&names, offset).any(|it| it == function.symbol));
        }
        text += &listing.instructions(&title, &offsets);
    }
    output::print(text)?;
    (explain(&safe(info.module.name()), &names, image.is_some()).iter()).for_each(output::note);
    listing.sources.notes().iter().for_each(output::note);
    Ok(())
}

/// The function that `name` means. One that is called wins over its inlined copies, unless those
/// are asked for.
fn choose(resolved: &Resolved, name: &str, wants_inlined: bool) -> Result<FunctionId> {
    let functions = &resolved.functions;
    let found = find_function(resolved, &resolved.shares(Inlining::Shown), name, &English)?;
    let is_inlined = |id: &FunctionId| functions[*id].kind == Kind::Inlined;
    match found.iter().copied().find(is_inlined) {
        Some(copies) if wants_inlined => return Ok(copies),
        Some(copies) if copies != found[0] => {
            output::note("It was also inlined into other functions. --inlined shows those copies.");
        }
        None if wants_inlined => output::note("No inlined copy of it was sampled."),
        _ => {}
    }
    Ok(functions.outside(found[0]))
}

/// The functions whose code has the samples, the busiest first: the function itself, or those that
/// it was inlined into.
fn holders<'a>(names: &'a Names, weights: &FunctionWeights) -> Vec<&'a Function> {
    let mut holders: Vec<(&Function, u64)> = Vec::new();
    for (&offset, here) in &weights.by_offset {
        match (names.function(offset), holders.last_mut()) {
            (Some(function), Some(last)) if last.0.start == function.start => last.1 += here.total,
            (function, _) => holders.extend(function.map(|function| (function, here.total))),
        }
    }
    holders.sort_by_key(|holder| std::cmp::Reverse(holder.1));
    holders.into_iter().map(|holder| holder.0).collect()
}

pub fn instructions(function: &Function) -> impl Iterator<Item = u32> + use<> {
    let size = function.size.min(LONGEST_FUNCTION);
    (function.start..function.start.saturating_add(size)).step_by(4)
}

/// The index of a file that `names` has, and a line in it.
pub fn line_at(names: &Names, offset: u32) -> Option<(usize, u32)> {
    let found = names.lines.binary_search_by_key(&offset, |it| it.offset);
    let line = &names.lines[found.ok()?];
    Some((line.file as usize, line.line)).filter(|it| it.0 < names.files.len())
}

/// The symbols of the calls that were inlined there, the outermost first.
pub fn inlined_at(names: &Names, offset: u32) -> impl Iterator<Item = &str> {
    let first = names.inlined.partition_point(|call| call.offset < offset);
    let calls = names.inlined[first..].iter();
    let here = calls.take_while(move |call| call.offset == offset);
    here.map(|call| call.name.as_str())
}

/// Says what the listing lacks, and how to get it.
pub fn explain(module: &str, names: &Names, has_code: bool) -> Vec<String> {
    let mut notes = Vec::new();
    for problem in &names.problems {
        notes.push(match problem {
            NameProblem::OtherBuild(file) if !has_code || names.lines.is_empty() => {
                format!("{} is from another build, and was not used.", safe(file))
            }
            NameProblem::Damaged(file) => format!("Could not read all of {}.", safe(file)),
            NameProblem::NoDebugFile(file) => format!(
                "Debug data was split off into {}, which was not found. Give its directory with \
                 --symbols.",
                safe(file)
            ),
            NameProblem::Stripped(_) if has_code => {
                format!("For source lines, give an unstripped build of {module} with --symbols.")
            }
            NameProblem::NoLines(_) if has_code => format!(
                "For source lines, compile {module} with -g or -gstabs and give it with --symbols."
            ),
            _ => continue,
        });
    }
    if !has_code {
        notes.push(format!(
            "For instructions, give the file of {module} with --symbols."
        ));
    }
    // The Amiga and the PC may each have met the same problem.
    notes.dedup();
    notes
}
