//! Gathers what the page is given: names as JSON, and samples as [`Lists`].

use std::ops::Range;

use anyhow::Result;
use hieronymus_catalogs::English;
use hieronymus_recording::{Frame, Micros, ModuleId, TaskId};
use hieronymus_report::text::{safe, short_name};
use hieronymus_report::{FunctionId, Kind, Options, Query, Resolved, render};
use indexmap::IndexSet;

use super::code::Code;
use super::lists::Lists;
use super::rivals::{self, Rivalry};
use super::schema::{Data, Framer, FunctionInfo, Mark, ModuleInfo, Span, TaskInfo};
use super::tree::{Numbered, Tree};
use super::{evidence, tables};
use crate::annotate::source::SourceDirectories;
use crate::diff::Side;
use crate::timeline::Timeline;

/// The data but for its comparison, and the packed lists.
pub fn describe(side: &Side, sources: Option<&SourceDirectories>) -> Result<(Data, String)> {
    let (recording, resolved, timeline) = (side.recording, &side.resolved, &side.timeline);
    let (profile, tree) = (resolved.profile, Tree::new(resolved, &timeline.samples));
    let code = Code::gather(side, &tree, sources);
    let rivalries = rivals::find(resolved, timeline);
    let rivals = IndexSet::<_>::from_iter(rivalries.iter().map(|it| it.running));
    let lists = lists(timeline, &tree, &code, &rivalries, &rivals).pack()?;

    let rival = |&id: &TaskId| safe(&resolved.task_label(id, true, &English));
    let modules = Numbered::from_iter(
        tree.functions
            .iter()
            .map(|&id| resolved.functions[id].module),
    );
    let query = &Query::new(resolved, &English);
    let data = Data {
        title: recording.title(),
        machine: profile
            .run()
            .map(|run| safe(&format!("{}, {}", run.machine, run.cpu))),
        header: header(side)?,
        is_incomplete: recording.incomplete,
        event: profile.event().map(in_words),
        rate: profile.rate(),
        samples: profile.samples(),
        elapsed: profile.elapsed(),
        range: Span::from(&timeline.range),
        state: resolved.counted().into(),
        pauses: timeline.pauses.iter().map(Span::from).collect(),
        marks: Vec::from_iter(timeline.labels.iter().map(|it| Mark {
            time: it.time,
            text: safe(&it.text),
        })),
        framers: Vec::from_iter(
            (timeline.frames.iter()).map(|(&task, frames)| framer(resolved, task, frames)),
        ),
        tasks: Vec::from_iter(tree.tasks.iter().map(|&id| task(resolved, id))),
        rivals: rivals.iter().map(rival).collect(),
        modules: Vec::from_iter(modules.iter().map(|&id| module(resolved, &code, id))),
        functions: functions(resolved, &tree, &modules),
        code: code.listed,
        findings: evidence::findings(query, &tree),
        spikes: evidence::spikes(query, &tree),
        zones: tables::of(query, &tree, &["zones"]),
        calls: tables::of(query, &tree, &["calls"]),
        files: tables::of(query, &tree, &["files", "failed_opens"]),
        comparison: None,
    };
    Ok((data, lists))
}

/// In the order in which `Recording` reads them.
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
    lists.add(tree.sites.iter().map(|site| site.function as u64));
    lists.add(tree.sites.iter().map(|site| instruction(site.frame)));
    // Each parent is given by its distance, which is mostly small.
    let nodes = tree.nodes.iter().enumerate();
    lists.add(nodes.map(|(at, node)| at as u64 + 1 - u64::from(node.parent)));
    lists.add(tree.nodes.iter().map(|node| node.label.into()));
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

fn framer(resolved: &Resolved, task: TaskId, frames: &[Range<Micros>]) -> Framer {
    let mut lengths = Vec::from_iter(frames.iter().map(|frame| frame.end - frame.start));
    lengths.sort();
    let median = lengths[(lengths.len() - 1) / 2];
    Framer {
        task: safe(&resolved.task_label(task, false, &English)),
        median,
        worst: lengths[lengths.len() - 1],
        limit: median + median / 2,
    }
}

fn task(resolved: &Resolved, id: TaskId) -> TaskInfo {
    let name = safe(&resolved.task_label(id, false, &English));
    let process = Some(resolved.profile.task(id).process_id).filter(|&process| process != 0);
    let mut names = vec![name.clone(), safe(resolved.profile.task_name(id))];
    names.extend(process.map(|process| process.to_string()));
    names.dedup();
    TaskInfo {
        name,
        names,
        is_idle: resolved.is_idle(id),
    }
}

fn module(resolved: &Resolved, code: &Code, id: ModuleId) -> ModuleInfo {
    let name = safe(resolved.functions.module_name(id));
    let slots = resolved
        .profile
        .module(id)
        .into_iter()
        .flat_map(|it| &it.slots);
    let mut names = vec![name.clone()];
    names.extend(slots.map(|it| safe(&it.library)));
    let [build_notes, source_notes] = code.notes.get(&id).cloned().unwrap_or_default();
    ModuleInfo {
        name,
        names,
        build_notes,
        source_notes,
    }
}

fn functions(resolved: &Resolved, tree: &Tree, modules: &Numbered<ModuleId>) -> Vec<FunctionInfo> {
    let labels = resolved.labels(&mut tree.functions.iter().copied());
    let describe = |&id: &FunctionId| {
        let function = &resolved.functions[id];
        let whole = &resolved.functions[resolved.functions.outside(id)];
        let plain = |name: &str| safe(name.trim_end_matches(" (inlined)"));
        FunctionInfo {
            name: safe(&function.wide_name()),
            short: safe(labels.name(id)),
            whole_names: [&whole.wide_name(), whole.name(), whole.symbol]
                .map(plain)
                .into(),
            short_names: [
                &short_name(whole.name()),
                &whole.short_name(),
                labels.name(id),
            ]
            .map(plain)
            .into(),
            module: modules.get_index_of(&function.module).unwrap_or_default(),
            is_own: resolved.functions.is_own(id),
            is_inlined: function.kind == Kind::Inlined,
        }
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
