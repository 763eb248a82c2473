//! Each export gives every function the self time that the report does. A seed tries one format.

use super::figures::sum;
use crate::bounds::Bounds;
use crate::report::{Report, Row};
use crate::scenario::PROGRAM;
use crate::trial::Trial;
use crate::truth::IDLE;
use crate::verdict::Verdict;
use anyhow::{Context, Result, ensure};
use prost::Message;
use serde_json::Value;
use std::collections::BTreeMap;
use std::io::Read;
use std::ops::Range;

/// The seconds of running in each ``module`function``. A format without names has one entry, `*`.
type SelfTimes = BTreeMap<String, f64>;
/// Takes the export, and the weight of a second or of an event.
type Reader = fn(&[u8], f64) -> Option<SelfTimes>;

/// The least share that a flame graph has a box for.
const THINNEST_BOX: f64 = 1e-4;
/// Where a program is linked.
const PROGRAM_ADDRESSES: Range<u32> = 0x0100_0000..0x0200_0000;

const FORMATS: [(&str, Reader); 7] = [
    ("folded", folded),
    ("csv", csv),
    ("pprof", pprof),
    ("firefox", firefox),
    ("flamegraph", flamegraph),
    ("gmon", gmon),
    ("gperftools", gperftools),
];

pub fn check(trial: &Trial, verdict: &mut Verdict) -> Result<()> {
    let (format, read) = FORMATS[trial.stage.scenario.seed as usize % FORMATS.len()];
    let has_names = !["gmon", "gperftools"].contains(&format);
    let view = trial
        .view
        .as_ref()
        .filter(|it| it.selection.state.is_none() && has_names);
    let report = view.unwrap_or(&trial.whole);
    let (mut arguments, mut stated) = (report.selection.arguments("--"), functions(report));
    if !has_names {
        let own = report
            .rows("modules")
            .filter(|row| row.text("module") == PROGRAM);
        stated = [("*".into(), sum(own, "self"))].into();
        arguments.push(format!("--binary={PROGRAM}"));
        // The format needs link addresses, which the Amiga may not have found.
        arguments.push(format!("--symbols=../amiga/{PROGRAM}"));
    }
    if stated.values().all(|&it| it == 0.0) {
        return Ok(());
    }
    arguments.push(format!("--format={format}"));
    let output = trial.stage.host("export", &arguments)?;
    ensure!(
        output.code == Some(0),
        "export {arguments:?} failed:\n{}",
        output.errors
    );
    let rate = match report.counts_events() {
        true => 1.0,
        false => report.run().number("rate"),
    };
    let exported = read(&output.bytes, rate);
    let exported = exported.with_context(|| format!("the export as {format} cannot be read"))?;
    // A box that is too thin to be drawn leaves its time to its parent.
    let tree = report.rows("tree").filter(|_| format == "flamegraph");
    let all_of = |row: Row| {
        ["total", "ready", "waiting"]
            .iter()
            .filter_map(|it| row.known(it))
            .sum::<f64>()
    };
    let tasks = tree.clone().filter(|it| it.number("depth") == 0.0);
    // The graph also has the idle time.
    let all = tasks.map(all_of).sum::<f64>() + report.run().number("elapsed");
    let thinnest = THINNEST_BOX * all;
    let rows = Vec::from_iter(tree.clone());
    let state_boxes = (0..rows.len()).flat_map(|at| {
        let depth = rows[at].number("depth");
        let inside = rows[at + 1..].iter();
        let inside = inside.take_while(move |it| it.number("depth") > depth);
        let callees = inside.filter(move |it| it.number("depth") == depth + 1.0);
        let of = |row: &Row, state| row.known(state).unwrap_or(0.0);
        ["ready", "waiting"].map(|it| of(&rows[at], it) - sum(callees.clone().copied(), it))
    });
    let boxes = tree.map(all_of).chain(state_boxes);
    let undrawn: f64 = boxes.filter(|&it| it <= thinnest).sum();
    for name in stated.keys().chain(exported.keys()) {
        let [exported, stated] =
            [&exported, &stated].map(|it| it.get(name).copied().unwrap_or(0.0));
        let what = format_args!("{name} in export {}", arguments.join(" "));
        verdict.exact(
            &format!("exports.{format}"),
            what,
            exported,
            Bounds::exactly(stated).widened(undrawn),
        );
    }
    Ok(())
}

fn functions(report: &Report) -> SelfTimes {
    add_up(report.rows("functions").map(|row| {
        (
            format!("{}`{}", row.text("module"), row.text("function")),
            row.number("self"),
        )
    }))
}

/// A name that ends in a number has that in brackets in folded stacks, so brackets are left out.
fn add_up(times: impl IntoIterator<Item = (String, f64)>) -> SelfTimes {
    let mut sums = SelfTimes::new();
    for (frame, seconds) in times.into_iter().filter(|it| it.0.contains('`')) {
        *sums.entry(frame.replace(['(', ')'], "")).or_default() += seconds;
    }
    sums
}

fn folded(bytes: &[u8], rate: f64) -> Option<SelfTimes> {
    let lines = str::from_utf8(bytes)
        .ok()?
        .lines()
        .filter(|it| !it.starts_with(IDLE));
    let times = lines.map(|line| {
        let (stack, weight) = line.rsplit_once(' ')?;
        Some((
            stack.rsplit(';').next()?.into(),
            weight.parse::<f64>().ok()? / rate,
        ))
    });
    Some(add_up(Option::<Vec<_>>::from_iter(times)?))
}

fn csv(bytes: &[u8], _: f64) -> Option<SelfTimes> {
    let cells = |line: &str| {
        let mut is_quoted = false;
        let cells = line.split(|it| {
            is_quoted ^= it == '"';
            it == ',' && !is_quoted
        });
        Vec::from_iter(cells.map(|it| it.trim_matches('"').to_owned()))
    };
    let mut rows = str::from_utf8(bytes).ok()?.lines().map(cells);
    let column = rows.next()?.iter().position(|it| it == "self")?;
    let times = rows.map(|row| Some((format!("{}`{}", row[0], row[1]), row[column].parse().ok()?)));
    Some(add_up(Option::<Vec<_>>::from_iter(times)?))
}

/// The fields of `profile.proto` that are read here.
mod proto {
    use prost::Message;

    #[derive(Message)]
    pub struct Profile {
        #[prost(message, repeated, tag = "1")]
        pub sample_types: Vec<Pair>,
        #[prost(message, repeated, tag = "2")]
        pub samples: Vec<Sample>,
        #[prost(message, repeated, tag = "4")]
        pub locations: Vec<Location>,
        #[prost(message, repeated, tag = "5")]
        pub functions: Vec<Pair>,
        #[prost(string, repeated, tag = "6")]
        pub strings: Vec<String>,
    }

    /// A type and its unit, a label's key and text, a function's id and name, or a line's function.
    #[derive(Message)]
    pub struct Pair {
        #[prost(uint64, tag = "1")]
        pub first: u64,
        #[prost(uint64, tag = "2")]
        pub second: u64,
    }

    #[derive(Message)]
    pub struct Sample {
        #[prost(uint64, repeated, tag = "1")]
        pub locations: Vec<u64>,
        #[prost(uint64, repeated, tag = "2")]
        pub values: Vec<u64>,
        #[prost(message, repeated, tag = "3")]
        pub labels: Vec<Pair>,
    }

    #[derive(Message)]
    pub struct Location {
        #[prost(uint64, tag = "1")]
        pub id: u64,
        #[prost(message, repeated, tag = "4")]
        pub lines: Vec<Pair>,
    }
}

fn pprof(bytes: &[u8], _: f64) -> Option<SelfTimes> {
    let mut unpacked = Vec::new();
    flate2::read::GzDecoder::new(bytes)
        .read_to_end(&mut unpacked)
        .ok()?;
    let profile = proto::Profile::decode(&*unpacked).ok()?;
    let text = |index: u64| &profile.strings[index as usize];
    let mut units = profile.sample_types.iter().map(|it| text(it.second));
    let (running, per_unit) = match units.position(|it| it == "nanoseconds") {
        Some(index) => (index, 1e9),
        None => (profile.sample_types.len() - 1, 1.0),
    };
    let busy = profile
        .samples
        .iter()
        .filter(|it| it.labels.iter().all(|label| text(label.second) != IDLE));
    let times = busy.filter(|it| !it.locations.is_empty()).map(|sample| {
        let location = profile
            .locations
            .iter()
            .find(|it| it.id == sample.locations[0])?;
        let id = location.lines.first()?.first;
        let function = profile.functions.iter().find(|it| it.first == id)?;
        Some((
            text(function.second).clone(),
            sample.values[running] as f64 / per_unit,
        ))
    });
    Some(add_up(Option::<Vec<_>>::from_iter(times)?))
}

fn firefox(bytes: &[u8], rate: f64) -> Option<SelfTimes> {
    let (profile, mut times) = (serde_json::from_slice::<Value>(bytes).ok()?, Vec::new());
    for thread in profile["threads"]
        .as_array()?
        .iter()
        .filter(|it| it["name"] != IDLE)
    {
        let follow = |table: &str, column: &str, index: &Value| {
            Some(&thread[table][column][index.as_u64()? as usize])
        };
        let samples = &thread["samples"];
        for (stack, weight) in samples["stack"]
            .as_array()?
            .iter()
            .zip(samples["weight"].as_array()?)
        {
            if let Some(frame) = follow("stackTable", "frame", stack) {
                let name = follow("funcTable", "name", follow("frameTable", "func", frame)?)?;
                let name = thread["stringArray"][name.as_u64()? as usize].as_str()?;
                times.push((name.into(), weight.as_f64()? / rate));
            }
        }
    }
    Some(add_up(times))
}

/// Sums the histograms that lie between a file's lowest and highest address.
fn gmon(bytes: &[u8], _: f64) -> Option<SelfTimes> {
    const FILE_HEADER: usize = 20;
    const HISTOGRAM_HEADER: usize = 33;
    const ARC: usize = 13;
    let (mut rest, mut histograms) = (bytes.get(FILE_HEADER..)?, Vec::new());
    while let Some(&tag) = rest.first() {
        let word = |at: usize| Some(u32::from_be_bytes(*rest.get(at..)?.first_chunk()?));
        let mut size = ARC;
        if tag == 0 {
            size = HISTOGRAM_HEADER + 2 * word(9)? as usize;
            let (bins, _) = rest.get(HISTOGRAM_HEADER..size)?.as_chunks();
            let count: f64 = bins
                .iter()
                .map(|&it| f64::from(u16::from_be_bytes(it)))
                .sum();
            histograms.push((word(1)?, count / f64::from(word(13)?)));
        }
        rest = rest.get(size..)?;
    }
    let own = histograms
        .iter()
        .filter(|it| PROGRAM_ADDRESSES.contains(&it.0));
    Some([("*".into(), own.map(|it| it.1).sum())].into())
}

/// Sums the stacks whose first address is the program's.
fn gperftools(bytes: &[u8], rate: f64) -> Option<SelfTimes> {
    const HEADER: usize = 5;
    let words = Vec::from_iter(bytes.as_chunks().0.iter().map(|&it| u32::from_be_bytes(it)));
    let (mut rest, mut count) = (words.get(HEADER..)?, 0.0);
    // The last record has the address 0.
    while let [weight, depth, pc, ..] = *rest
        && pc != 0
    {
        count += f64::from(weight) * f64::from(PROGRAM_ADDRESSES.contains(&pc));
        rest = rest.get(2 + depth as usize..)?;
    }
    Some([("*".into(), count / rate)].into())
}

/// A box's own time is what the boxes on top of it leave.
fn flamegraph(bytes: &[u8], rate: f64) -> Option<SelfTimes> {
    let boxes = str::from_utf8(bytes).ok()?.split("<title>").skip(1);
    let boxes = boxes.map(|text| {
        let number = |name: &str| {
            text.split_once(name)?
                .1
                .split('"')
                .next()?
                .parse::<f64>()
                .ok()
        };
        let name = text.split_once("</title>")?.0.rsplit_once(" (")?.0;
        let escapes = [("&lt;", "<"), ("&gt;", ">"), ("&amp;", "&")];
        let name = escapes
            .iter()
            .fold(name.to_owned(), |it, (a, b)| it.replace(a, b));
        Some((
            name,
            number("fg:x=\"")?,
            number("fg:w=\"")?,
            number(" y=\"")?,
        ))
    });
    let mut boxes = Option::<Vec<_>>::from_iter(boxes)?;
    // Each box then comes after the one that it stands on.
    boxes.sort_by(|a, b| a.1.total_cmp(&b.1).then(b.3.total_cmp(&a.3)));
    let (mut below, mut times) = (Vec::<(&str, f64)>::new(), Vec::new());
    for (name, _, width, y) in &boxes {
        below.retain(|it| it.1 > *y);
        let parent = below.last().map_or("", |it| it.0);
        below.push((name, *y));
        if below.get(1).is_some_and(|task| task.0 != IDLE) {
            times.extend([(name.clone(), width / rate), (parent.into(), -width / rate)]);
        }
    }
    Some(add_up(times))
}
