//! `report --histogram`: self weight over a range of addresses.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;
use clap::Args;
use hieronymus_recording::Frame;
use hieronymus_report::number::percent;
use hieronymus_report::text::grid::{Align, Grid, SCREEN, UNLIMITED};
use hieronymus_report::{FunctionId, Inlining, RenderError, Resolved};

use crate::image::Subject;
use crate::measure::{Measure, check_measured};

const BAR: u64 = 24;

#[derive(Args)]
#[group(id = "histogram_options")]
#[command(next_help_heading = "Histogram")]
pub struct Arguments {
    /// Show self time over link addresses of the program or of --binary, such as
    /// 0x1000000-0x1004000; without a range, over all that were sampled
    #[arg(long, value_name = "LOW-HIGH", value_parser = range, num_args = 0..=1)]
    #[arg(conflicts_with_all = ["format", "tree", "callers", "lines", "spikes"])]
    histogram: Option<Option<Range<u64>>>,
    /// The most rows of the histogram
    #[arg(long, default_value_t = 32, requires = "histogram")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=1 << 16))]
    bins: u64,
    /// Go by runtime addresses, in every module, as a crash log does
    #[arg(long, requires = "histogram")]
    runtime: bool,
}

impl Arguments {
    pub fn is_asked(&self) -> bool {
        self.histogram.is_some()
    }
}

fn range(text: &str) -> Result<Range<u64>, String> {
    let address = |text: &str| {
        let digits = text.trim_start_matches("0x").trim_start_matches('$');
        u64::from_str_radix(digits, 16)
            .ok()
            .filter(|&address| address <= 1 << 32)
    };
    let ends = text.split_once('-').or(text.split_once(".."));
    let range = ends.and_then(|(low, high)| Some(address(low)?..address(high)?));
    let advice = "give two hexadecimal addresses, the lower first, such as 0x1000000-0x1004000";
    range.filter(|range| !range.is_empty()).ok_or(advice.into())
}

pub fn draw(resolved: &Resolved, arguments: &Arguments, wide: bool) -> Result<String> {
    check_measured(resolved)?;
    let subject = (!arguments.runtime)
        .then(|| Subject::choose(resolved))
        .transpose()?;
    let (weights, kind) = match &subject {
        Some(subject) => (
            by_address(resolved, |frame| Some(subject.link_address(frame)?.0)),
            format!("link addresses of {}", subject.name()),
        ),
        None => (
            by_address(resolved, |frame| runtime_address(resolved, frame)),
            "runtime addresses".into(),
        ),
    };
    let mut addresses = weights.keys().map(|key| key.0);
    let low = addresses.clone().next().unwrap_or(0);
    let sampled = low..addresses.next_back().map_or(0, |last| last + 4);
    let range = arguments
        .histogram
        .clone()
        .flatten()
        .unwrap_or(sampled.clone());
    let within =
        |span: Range<u64>| weights.range((span.start, FunctionId(0))..(span.end, FunctionId(0)));
    let sum = |span| within(span).map(|(_, weight)| weight).sum::<u64>();
    let total = sum(range.clone());
    if total == 0 {
        let text = match weights.is_empty() {
            true => format!("No sample lies at {kind}."),
            false => format!(
                "No sample lies in that range. The {kind} that have some are {:#x}-{:#x}.",
                sampled.start, sampled.end
            ),
        };
        return Err(RenderError::NoSamples(text).into());
    }

    let width = (range.end - range.start)
        .div_ceil(arguments.bins)
        .next_multiple_of(4);
    let starts = range.clone().step_by(width as usize);
    let bins: Vec<_> = starts
        .map(|start| start..range.end.min(start + width))
        .collect();
    let tallest = bins
        .iter()
        .map(|bin| sum(bin.clone()))
        .max()
        .unwrap_or(total);
    let mut text = format!(
        "Self by {kind}, {width} bytes a row\n{:#x}-{:#x} has {}, which is {} of the samples\n\n",
        range.start,
        range.end,
        Measure::counted(resolved).describe(total),
        percent(total, resolved.total()),
    );
    let columns = [
        Align::Left(10),
        Align::Right(6),
        Align::Left(BAR as usize),
        Align::Rest,
    ];
    let mut table = Grid::new(&columns, if wide { UNLIMITED } else { SCREEN });
    table.titles(&mut text, &["Address", "Self", "", "Busiest function"])?;
    let labels = resolved.labels(&mut within(range).map(|(key, _)| key.1));
    let mut rows = Vec::new();
    for bin in bins {
        let mut functions = BTreeMap::new();
        for (&(_, function), weight) in within(bin.clone()) {
            *functions.entry(function).or_insert(0) += weight;
        }
        let address = format!("{:#010x}", bin.start);
        let Some((&busiest, _)) = functions.iter().max_by_key(|entry| entry.1) else {
            rows.push(vec![address]);
            continue;
        };
        let weight = sum(bin);
        let length = (u128::from(weight) * u128::from(BAR)).div_ceil(tallest.into());
        let (share, bar) = (
            percent(weight, resolved.total()),
            "#".repeat(length as usize),
        );
        let name = match subject {
            Some(_) => labels.name(busiest).into(),
            None => resolved.functions.qualified_name(busiest),
        };
        rows.push(vec![address, share, bar, name]);
    }
    table.rows(&mut text, &rows)?;
    Ok(text)
}

/// Self weight by address and function: modules may follow one another at one runtime address.
fn by_address(
    resolved: &Resolved,
    address: impl Fn(Frame) -> Option<u32>,
) -> BTreeMap<(u64, FunctionId), u64> {
    let mut weights = BTreeMap::new();
    resolved.walk(Inlining::Shown, &mut |row, path, _| {
        if resolved.counted().contains(row.state)
            && let Some(innermost) = resolved.stack_frames(row.stack).next()
            && let Some(address) = address(innermost.frame)
        {
            let key = (address.into(), path[path.len() - 1]);
            *weights.entry(key).or_insert(0) += row.weight;
        }
    });
    weights
}

fn runtime_address(resolved: &Resolved, frame: Frame) -> Option<u32> {
    let module = &resolved.profile.module(frame.module)?.module;
    let segment = module.segment(frame.offset)?;
    segment.address.checked_add(frame.offset - segment.offset)
}
