//! A differential flame graph: the later run's stacks, coloured by what the table has found.

use std::io::Write;

use anyhow::Result;
use foldhash::fast::RandomState;
use hieronymus_report::text::{folded_frame, folded_task};
use indexmap::IndexMap;
use inferno::flamegraph::Options;

use super::names::Key;
use super::side::task_name;
use super::{Comparison, Verdict};
use crate::flame_graph::{self, FlameBox, fit_for_xml};
use crate::privacy::brief;
use crate::stack_tree::{self, Copies, Node};

/// A task, or a function on one of its paths, in both runs.
pub struct ComparedBox<'a> {
    /// Not yet safe for a terminal.
    pub name: &'a str,
    /// Before and after.
    pub own: [f64; 2],
    /// The same, with all that it calls.
    pub totals: [f64; 2],
    /// The verdict on the function's self, if it has any here.
    pub verdict: Option<Verdict>,
}

#[derive(PartialEq, Eq, Hash)]
enum Label<'a> {
    Task(&'a str),
    Function(Key),
}

impl Comparison<'_> {
    /// Both runs' stacks as one tree, whose roots are the tasks.
    pub fn boxes(&self) -> Vec<Node<ComparedBox<'_>>> {
        let mut merged = IndexMap::<_, [f64; 2], RandomState>::default();
        for (side, run) in self.runs.iter().enumerate() {
            let mut copies = Copies::new();
            for &(task, call, amount) in &run.by_task {
                let name = task_name(self.basis.sides, side, task);
                let mut index = |key| {
                    let entry = merged.entry(key);
                    (entry.index() as u32, entry.or_default()).0
                };
                let innermost = copies.get(&run.calls, (task, call), |above, call| {
                    let parent = above.unwrap_or_else(|| index((None, Label::Task(name))));
                    index((Some(parent), Label::Function(call.function)))
                });
                innermost.inspect(|&at| merged[at as usize][side] += amount);
            }
        }
        let mut boxes = Vec::from_iter(merged.into_iter().map(|((parent, label), own)| {
            let (name, verdict) = match label {
                Label::Task(name) => (name, None),
                Label::Function(key) => (self.basis.matched.label(key), self.verdicts.get(&key)),
            };
            let (totals, verdict) = (own, verdict.copied().filter(|_| own != [0.0; 2]));
            let item = ComparedBox {
                name,
                own,
                totals,
                verdict,
            };
            Node { parent, item }
        }));
        for side in [0, 1] {
            let totals =
                stack_tree::totals(&boxes, boxes.iter().map(|it| it.item.own[side]).collect());
            (boxes.iter_mut().zip(totals)).for_each(|(it, total)| it.item.totals[side] = total);
        }
        boxes
    }
}

/// Widths are in samples of the later run. Noise and moved time get no colour.
pub fn draw(comparison: &Comparison, out: &mut dyn Write) -> Result<()> {
    let compared = comparison.boxes();
    let samples = |amount: f64| (amount / comparison.runs[1].quantum).round() as u64;
    let width = |it: &ComparedBox| samples(it.own[1]).max(u64::from(it.own[1] > 0.0));
    let totals = stack_tree::totals(
        &compared,
        compared.iter().map(|it| width(&it.item)).collect(),
    );
    let names = Vec::from_iter(compared.iter().map(|Node { parent, item }| match parent {
        None => fit_for_xml(&folded_task(item.name)),
        Some(_) => fit_for_xml(&folded_frame(item.name)),
    }));
    let boxes = (compared.iter().zip(&names).zip(totals)).map(|((node, name), total)| {
        let growth = width(&node.item) as i64 - samples(node.item.own[0]) as i64;
        let growth = Some(match node.item.verdict {
            Some(Verdict::Slower) => growth.max(0),
            Some(Verdict::Faster) => growth.min(0),
            _ => 0,
        });
        let (parent, item) = (
            node.parent,
            FlameBox {
                name,
                total,
                growth,
            },
        );
        Node { parent, item }
    });

    let [before, after] = (comparison.basis.sides.each_ref()).map(|side| &side.recording.name);
    let (before, after) = (brief(before, Some(after)), brief(after, Some(before)));
    let mut options = Options::default();
    options.title = fit_for_xml(&format!("From {before} to {after}"));
    options.subtitle =
        Some("Widths are from after. Red is slower, blue faster, white noise or moved.".into());
    flame_graph::draw(&Vec::from_iter(boxes), &mut options, out)
}
