//! Both sides' stacks as one tree, for a differential flame graph.

use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::estimate::{Estimate, Verdict};
use super::functions::Functions;
use super::job::task_name;
use super::names::Key;
use super::part::Part;
use super::table::change;
use super::{Comparison, sums};
use crate::stack_tree::{self, Copies, Node};

/// A box that is a smaller part of the width is left out.
const THINNEST: f64 = 1e-4;

/// All of the jobs, a task, or a function on one of its paths.
pub struct ComparedBox<'a> {
    /// Not yet safe for a terminal.
    pub name: &'a str,
    /// Before and after, with all that it calls.
    pub totals: [f64; 2],
    /// The larger total, or more if its children need that: so what has gone still has a box.
    pub width: f64,
    /// On the change of its total.
    pub verdict: Verdict,
}

impl ComparedBox<'_> {
    /// Such as `-90.0%` or `gone`.
    pub fn change(&self) -> String {
        change(self.totals)
    }

    /// How strong its colour is, from -1 for a box that has gone to 1 for a new one.
    pub fn shade(&self) -> f64 {
        let [before, after] = self.totals;
        let strength = 0.25 + 0.75 * (after - before).abs() / before.max(after);
        match self.verdict {
            Verdict::Slower => strength,
            Verdict::Faster => -strength,
            _ => 0.0,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Label<'a> {
    All,
    Task(&'a str),
    Function(Key),
}

/// Where a stack has got to among the boxes.
#[derive(Clone, Copy)]
struct Place {
    node: u32,
    /// The last box on its path whose function both sides have, and that function.
    shared: (u32, Option<Key>),
}

impl Comparison<'_> {
    /// What the boxes' amounts count, such as `seconds`.
    pub fn unit(&self) -> String {
        self.basis.scale(Part::Whole).to_string()
    }

    /// Whether the boxes' time in game frames is scaled to as many as the later side has.
    pub fn scales_frames(&self) -> bool {
        self.basis.parts[0] == Part::Frames
    }

    /// What turns a part's amounts into those of the boxes.
    fn factor(&self, part: Part) -> f64 {
        let frames = self.basis.means(|job| job.frames().len() as f64)[1];
        let frames = if part == Part::Frames { frames } else { 1.0 };
        frames / self.basis.scale(part).factor
    }

    /// The amount of one sample of the later side, in the boxes.
    pub(super) fn sample_in_boxes(&self) -> f64 {
        self.functions[0].quanta()[1] * self.factor(self.basis.parts[0])
    }

    /// By key: whether both sides have the function, and not only a call or two that were not inlined.
    fn shared_functions(&self) -> Vec<bool> {
        let parts = Vec::from_iter(self.functions.iter().map(|it| (it, self.factor(it.part))));
        let total = |side: usize, key: Key| -> f64 {
            let of_part = |it: &Functions| it.trees[side].function_totals[key].value;
            parts.iter().map(|(it, factor)| of_part(it) * factor).sum()
        };
        let is_shared = |[before, after]: [f64; 2]| before.min(after) > 0.1 * before.max(after);
        let keys = 0..self.basis.matched.count();
        Vec::from_iter(keys.map(|key| is_shared([0, 1].map(|side| total(side, key)))))
    }

    /// The calls between shared functions that both sides make, directly or through functions of their own.
    fn shared_calls(&self, is_shared: &[bool]) -> HashSet<(Option<Key>, Key)> {
        let [mut before, after] = [0, 1].map(|side| {
            let mut calls = HashSet::default();
            for functions in &self.functions {
                stack_tree::inherit(
                    &functions.trees[side].calls,
                    |caller: Option<Option<Key>>, call| {
                        let callee = Some(call.function).filter(|&key| is_shared[key]);
                        calls.extend(callee.map(|key| (caller.flatten(), key)));
                        callee.or(caller.flatten())
                    },
                );
            }
            calls
        });
        before.retain(|call| after.contains(call));
        before
    }

    /// Every path of both sides, with its self amounts. A path passes over a function that has been inlined
    /// or renamed, or all that it calls would read as gone and as new.
    fn paths(&self) -> Vec<Node<(Label<'_>, [f64; 2])>> {
        let (basis, mut merged) = (&self.basis, IndexMap::<_, [f64; 2], RandomState>::default());
        merged.insert((None, Label::All), [0.0; 2]);
        let is_shared = self.shared_functions();
        let shared_calls = self.shared_calls(&is_shared);
        for (side, jobs) in basis.sides.iter().enumerate() {
            for (job, &part) in jobs
                .iter()
                .flat_map(|job| basis.parts.iter().map(move |it| (job, it)))
            {
                let worth = basis.worth(part, job) * self.factor(part) / jobs.len() as f64;
                let mut copies = Copies::new();
                for (sample, weight) in sums::weighed(basis, part, job).filter(|it| it.1 != 0.0) {
                    let mut index = |parent: u32, label| {
                        let entry = merged.entry((Some(parent), label));
                        (entry.index() as u32, entry.or_default()).0
                    };
                    let innermost = job.node(sample).and_then(|node| {
                        copies.get(&job.tree.nodes, (sample.task, node), |above, step| {
                            let task = || Label::Task(task_name(&basis.sides, job, sample.task));
                            let above = above.unwrap_or_else(|| {
                                let node = index(0, task());
                                Place {
                                    node,
                                    shared: (node, None),
                                }
                            });
                            let Some((key, _)) = basis.matched.key(job, step.function) else {
                                return above;
                            };
                            let passes_over = above.node != above.shared.0
                                && shared_calls.contains(&(above.shared.1, key));
                            let parent = if passes_over {
                                above.shared.0
                            } else {
                                above.node
                            };
                            let node = index(parent, Label::Function(key));
                            let shared = if is_shared[key] {
                                (node, Some(key))
                            } else {
                                above.shared
                            };
                            Place { node, shared }
                        })
                    });
                    innermost.inspect(|it| merged[it.node as usize][side] += weight * worth);
                }
            }
        }
        let node = |((parent, label), own)| Node {
            parent,
            item: (label, own),
        };
        merged.into_iter().map(node).collect()
    }

    /// The first box stands for everything, and the tasks follow it. Each comes after its parent.
    pub fn boxes(&self) -> Vec<Node<ComparedBox<'_>>> {
        let paths = self.paths();
        let totals = [0, 1].map(|side| {
            stack_tree::totals(&paths, paths.iter().map(|it| it.item.1[side]).collect())
        });
        let mut widths = vec![0.0_f64; paths.len()];
        for (at, path) in paths.iter().enumerate().rev() {
            let width = widths[at].max(totals[0][at]).max(totals[1][at]);
            widths[at] = width;
            path.parent
                .inspect(|&parent| widths[parent as usize] += width);
        }
        let is_drawn = |width: f64| width >= widths[0] * THINNEST;
        let judge =
            (self.functions[0].judge).among(widths.iter().filter(|it| is_drawn(**it)).count());
        let (mut wholes, mut quanta) = ([Estimate::default(); 2], [0.0_f64; 2]);
        for (functions, side) in self.functions.iter().flat_map(|it| [(it, 0), (it, 1)]) {
            let factor = self.factor(functions.part);
            wholes[side] = wholes[side] + functions.wholes()[side].times(factor);
            quanta[side] = quanta[side].max(functions.quanta()[side] * factor);
        }

        let (mut boxes, mut numbers) = (Vec::new(), Vec::new());
        for (at, Node { parent, item }) in paths.iter().enumerate() {
            numbers.push(boxes.len() as u32);
            if !is_drawn(widths[at]) {
                continue;
            }
            let totals = [totals[0][at], totals[1][at]];
            // A box is taken to vary from run to run as the whole does.
            let amounts = [0, 1].map(|side| {
                wholes[side].times(totals[side] / wholes[side].value.max(f64::MIN_POSITIVE))
            });
            let verdict = judge.verdict(Estimate::drawn(amounts, wholes, quanta)).0;
            let (name, verdict) = match *item {
                (Label::All, _) => ("all", verdict),
                (Label::Task(name), _) => (name, verdict),
                (Label::Function(key), own) => {
                    let of_self = self.verdict_by_self(key, own, totals);
                    (self.basis.matched.label(key), of_self.unwrap_or(verdict))
                }
            };
            boxes.push(Node {
                parent: parent.map(|parent| numbers[parent as usize]),
                item: ComparedBox {
                    name,
                    totals,
                    width: widths[at],
                    verdict,
                },
            });
        }
        boxes
    }

    /// The table's verdict on a function, for a box that is mostly its self and has changed the same way.
    fn verdict_by_self(&self, key: Key, own: [f64; 2], totals: [f64; 2]) -> Option<Verdict> {
        let verdict = self.functions.iter().map(|it| it.verdicts[key]).min()?;
        let (own, total) = (own[1] - own[0], totals[1] - totals[0]);
        let is_alike = match verdict {
            Verdict::Slower => total > 0.0,
            Verdict::Faster => total < 0.0,
            verdict => verdict == Verdict::Moved,
        };
        (is_alike && (total - own).abs() < own.abs() / 2.0).then_some(verdict)
    }
}
