//! Gathers what the page is given: names as JSON, and samples as [`Lists`].

use anyhow::Result;
use hieronymus_catalogs::English;
use hieronymus_recording::{Frame, TaskId};
use hieronymus_report::text::safe;
use hieronymus_report::{FunctionId, Kind, Options, Resolved, States, render};
use indexmap::IndexSet;
use serde_json::{Value, json};

use super::code::Code;
use super::lists::Lists;
use super::rivals::{self, Rivalry};
use super::tree::Tree;
use super::{evidence, tables};
use crate::annotate::source::SourceDirectories;
use crate::diff::Side;
use crate::timeline::Timeline;

/// The `Data` of `data.d.ts` but for its comparison, and the packed lists.
pub fn describe(side: &Side, sources: Option<&SourceDirectories>) -> Result<(Value, String)> {
    let (recording, resolved, timeline) = (side.recording, &side.resolved, &side.timeline);
    let (profile, tree) = (resolved.profile, Tree::new(resolved, &timeline.samples));
    let code = Code::gather(side, &tree, sources);
    let rivalries = rivals::find(resolved, timeline);
    let rivals = IndexSet::<_>::from_iter(rivalries.iter().map(|it| it.running));
    let lists = lists(timeline, &tree, &code, &rivalries, &rivals).pack()?;

    let name = |task: TaskId| safe(&resolved.task_label(task, false, &English));
    let task = |&id: &TaskId| json!({"name": name(id), "isIdle": resolved.is_idle(id)});
    let rival = |&id: &TaskId| safe(&resolved.task_label(id, true, &English));
    let marks = timeline.labels.iter();
    let data = json!({
        "title": recording.title(),
        "machine": profile.run().map(|run| safe(&format!("{}, {}", run.machine, run.cpu))),
        "header": header(side)?,
        "isIncomplete": recording.incomplete,
        "event": profile.event().map(in_words),
        "rate": profile.rate(),
        "samples": profile.samples(),
        "elapsed": profile.elapsed(),
        "range": [timeline.range.start, timeline.range.end],
        "state": match resolved.counted() {
            States::All => "elapsed".into(),
            States::Only(state) => format!("{state:?}").to_lowercase(),
        },
        "pauses": Vec::from_iter(timeline.pauses.iter().map(|pause| [pause.start, pause.end])),
        "marks": Vec::from_iter(marks.map(|it| json!({"time": it.time, "text": safe(&it.text)}))),
        "framers": Vec::from_iter(timeline.frames.keys().copied().map(name)),
        "tasks": Vec::from_iter(tree.tasks.iter().map(task)),
        "rivals": Vec::from_iter(rivals.iter().map(rival)),
        "functions": functions(resolved, &tree),
        "code": code.describe(),
        "findings": evidence::findings(resolved, &tree),
        "spikes": evidence::spikes(resolved),
        "zones": tables::zones(resolved),
        "calls": tables::calls(resolved, &tree),
        "files": tables::files(resolved, &tree),
    });
    Ok((data, lists))
}

/// In the order in which `Model` reads them.
fn lists(
    timeline: &Timeline,
    tree: &Tree,
    code: &Code,
    rivalries: &[Rivalry],
    rivals: &IndexSet<TaskId>,
) -> Lists {
    let (mut lists, samples) = (Lists::default(), &timeline.samples);
    let from_one = |index: Option<usize>| index.map_or(0, |index| index as u64 + 1);
    let instruction =
        |frame: Option<Frame>| from_one(frame.and_then(|it| code.frames.get_index_of(&it)));
    lists.add(tree.sites.iter().map(|site| site.0 as u64));
    lists.add(tree.sites.iter().map(|site| instruction(site.1)));
    // Each parent is given by its distance, which is mostly small.
    let nodes = tree.nodes.iter().enumerate();
    lists.add(nodes.map(|(at, node)| (at + 1 - node.0) as u64));
    lists.add(tree.nodes.iter().map(|node| node.1 as u64));
    lists.add_times(samples.iter().map(|sample| sample.time));
    lists.add(tree.leaves.iter().map(|&leaf| leaf.into()));
    lists.add(samples.iter().map(|sample| sample.weight.into()));
    lists.add_times(timeline.blanks.iter().copied());
    lists.add_times(rivalries.iter().map(|it| it.time));
    lists.add((rivalries.iter()).map(|it| from_one(tree.tasks.get_index_of(&it.ready))));
    lists.add((rivalries.iter()).map(|it| from_one(rivals.get_index_of(&it.running))));
    for frames in timeline.frames.values() {
        lists.add_times(frames.iter().map(|frame| frame.end));
        lists.add(frames.iter().map(|frame| frame.end - frame.start));
    }
    lists
}

fn functions(resolved: &Resolved, tree: &Tree) -> Vec<Value> {
    let labels = resolved.labels(&mut tree.functions.iter().copied());
    let describe = |&id: &FunctionId| {
        let (function, outside) = (&resolved.functions[id], resolved.functions.outside(id));
        json!({
            "name": safe(&function.wide_name()),
            "short": safe(labels.name(id)),
            "plain": safe(resolved.functions[outside].wide_name().trim_end_matches(" (inlined)")),
            "module": safe(resolved.functions.module_name(function.module)),
            "isOwn": resolved.functions.is_own(id),
            "isInlined": function.kind == Kind::Inlined,
        })
    };
    tree.functions.iter().map(describe).collect()
}

/// The first paragraph of the report.
fn header(side: &Side) -> Result<String> {
    let options = Options {
        spikes: false,
        ..side.recording.options.clone()
    };
    let (mut report, mut notes) = (String::new(), String::new());
    render(
        side.resolved.profile,
        &options,
        &English,
        &mut report,
        &mut notes,
    )?;
    Ok(report.split("\n\n").next().unwrap_or_default().into())
}

/// Such as `level 1 data cache misses` for `l1d-misses`.
fn in_words(event: &str) -> String {
    let word = |part| match part {
        "l1d" => "level 1 data cache",
        "l1i" => "level 1 instruction cache",
        "l2" => "level 2 cache",
        "l2d" => "level 2 data cache",
        "l2i" => "level 2 instruction cache",
        "fpu" => "floating-point",
        "dispatched" => "dispatched instructions",
        "sync" => "sync instructions",
        "eieio" => "eieio instructions",
        other => other,
    };
    safe(&Vec::from_iter(event.split('-').map(word)).join(" "))
}
