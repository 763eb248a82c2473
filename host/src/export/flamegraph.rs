//! An SVG flame graph of the folded stacks.

use std::io::Write;

use anyhow::Result;
use foldhash::HashMap;
use hieronymus_report::text::{folded_frame, folded_task, safe};
use hieronymus_report::{CallTree, Inlining, Resolved, State, TreeLabel};
use inferno::flamegraph::Options;
use inferno::flamegraph::color::{Color, PaletteMap};

use crate::flame_graph::{self, FlameBox, fit_for_xml};
use crate::measure::describe_total;
use crate::recording::Recording;
use crate::stack_tree::Node;

/// Cold colours, among the warm ones of the running code.
const STATES: [(State, Color); 2] = [
    (State::Waiting, Color::new(150, 190, 235)),
    (State::Ready, Color::new(190, 160, 230)),
];

pub fn write(
    recording: &Recording,
    resolved: &Resolved,
    notes: &mut String,
    out: &mut dyn Write,
) -> Result<()> {
    // Events and time cannot share one width.
    let is_counted_only = resolved.unit().is_some();
    if is_counted_only {
        super::check_counted(resolved, notes)?;
    }
    // Tasks of one name share their boxes.
    let mut first_of_name = HashMap::default();
    let namesakes = resolved.tasks().into_iter().map(|it| {
        let first = first_of_name.entry(resolved.profile.task_name(it.task));
        (it.task, *first.or_insert(it.task))
    });
    let namesakes = HashMap::from_iter(namesakes);
    let tree = CallTree::new(resolved, Inlining::Shown, &|row| {
        let is_drawn = !is_counted_only || resolved.counted().contains(row.state);
        namesakes.get(&row.task).copied().filter(|_| is_drawn)
    });
    // Thinner boxes are never drawn, so they need no names.
    let (thinnest, mut names) = (tree.total(CallTree::ROOT) / 10_000, Vec::new());
    let (mut parents, mut open) = (Vec::new(), Vec::new());
    for (node, depth) in tree
        .depth_first(0)
        .filter(|it| it.1 == 0 || tree.total(it.0) >= thinnest)
    {
        open.truncate(depth);
        parents.push((open.last().copied(), tree.total(node)));
        open.push(names.len() as u32);
        names.push(fit_for_xml(&match tree.label(node) {
            TreeLabel::Task(task) => folded_task(resolved.profile.task_name(task)),
            TreeLabel::Function(id) => folded_frame(&resolved.functions.qualified_name(id)),
            TreeLabel::State(state) => state.keyword().unwrap_or_default().into(),
        }));
    }
    let boxes = Vec::from_iter(
        parents
            .into_iter()
            .zip(&names)
            .map(|((parent, total), name)| {
                let item = FlameBox { name, total };
                Node { parent, item }
            }),
    );

    let mut palette = PaletteMap::default();
    for (state, colour) in STATES {
        palette.insert(state.keyword().unwrap_or_default(), colour);
    }
    let mut options = Options::default();
    options.title = fit_for_xml(&recording.title());
    options.subtitle = Some(fit_for_xml(&describe_total(resolved)));
    options.count_name = fit_for_xml(&safe(resolved.unit().unwrap_or("samples")));
    options.deterministic = true;
    options.palette_map = Some(&mut palette);
    flame_graph::draw(&boxes, &mut options, out)
}
