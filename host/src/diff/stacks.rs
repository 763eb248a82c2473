//! The stacks of both runs, in one set of functions and one unit.

use std::ops::Range;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hieronymus_recording::{Micros, StackId, TaskId};
use hieronymus_report::{Inlining, StackWeight, State, States};
use indexmap::IndexSet;

use super::estimate::Estimate;
use super::names::{Key, Matched, Symbol};
use super::side::Side;
use super::table::Scale;
use crate::measure::Measure;
use crate::stack_tree::{self, Node, StackTree, Step};

/// A function, as it was called on some stacks.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Call {
    pub function: Key,
    /// Which copy of the function it is; `None` if it is inlined.
    pub copy: Option<Symbol>,
    /// The frame offset of the call in its caller; `None` if that frame has no module.
    pub site: Option<u32>,
}

/// One run's samples in some states, without idle time.
pub struct Run {
    /// Only the calls that have an amount.
    pub calls: Vec<Node<Call>>,
    /// By call.
    pub own: Vec<f64>,
    pub totals: Vec<f64>,
    /// The self amounts again, by task and call.
    pub by_task: Vec<(TaskId, u32, f64)>,
    /// The amount that one sample stands for.
    pub quantum: f64,
}

impl Run {
    /// The function that makes a call.
    pub fn caller(&self, call: &Node<Call>) -> Option<Key> {
        Some(self.calls[call.parent? as usize].item.function)
    }
}

/// How the samples of two runs are made comparable.
pub struct Basis<'a> {
    pub sides: &'a [Side<'a>; 2],
    pub matched: Matched,
    inlining: Inlining,
    /// Runs with different numbers of game frames did different amounts of work. They are compared
    /// per frame, over their frames alone.
    pub frames: Option<[&'a [Range<Micros>]; 2]>,
}

impl<'a> Basis<'a> {
    pub fn new(sides: &'a [Side<'a>; 2], inlining: Inlining, wide: bool) -> Self {
        let frames = sides[0].frames().zip(sides[1].frames());
        Self {
            sides,
            matched: Matched::new(sides, inlining, wide),
            inlining,
            frames: (frames.filter(|(before, after)| before.len() != after.len())).map(From::from),
        }
    }

    fn measure(&self, index: usize, states: States) -> Measure {
        let state = match states {
            States::Only(state) => state,
            States::All => State::Running,
        };
        Measure::new(self.sides[index].resolved.profile, state)
    }

    /// What the amounts of these states count.
    pub fn scale(&self, states: States) -> Scale {
        let scale = match (self.measure(0, states).event, self.frames) {
            (None, None) => Scale::of("seconds"),
            (None, Some(_)) => Scale::MILLIS,
            (Some(event), _) => Scale::of(event),
        };
        scale.per_frame_if(self.frames.is_some())
    }

    /// The samples of these states, without idle time.
    pub fn runs(&self, states: States) -> [Run; 2] {
        [0, 1].map(|index| self.run(index, states))
    }

    /// The amount of each task and stack, and what one sample stands for.
    fn amounts(&self, index: usize, states: States) -> (HashMap<(TaskId, StackId), f64>, f64) {
        let (side, frames) = (&self.sides[index], self.frames.map(|both| both[index]));
        let in_a_frame = |time| {
            frames.is_none_or(|frames| {
                let next = frames.get(frames.partition_point(|frame| frame.end < time));
                next.is_some_and(|frame| frame.start < time)
            })
        };
        let measure = self.measure(index, states);
        let is_time = measure.event.is_none();
        let mut weights = HashMap::default();
        let (mut total, mut squares) = (0.0, 0.0);
        for sample in &side.timeline.samples {
            let (state, weight) = (State::of(sample.flags), f64::from(sample.weight));
            if states.contains(state)
                && !side.resolved.is_idle(sample.task)
                && in_a_frame(sample.time)
            {
                *weights.entry((sample.task, sample.stack)).or_insert(0.0) += weight;
                // A heavy sample of running time stands for that many ticks. Any other is one draw.
                let is_ticks = is_time && state == State::Running;
                total += weight;
                squares += if is_ticks { weight } else { weight * weight };
            }
        }
        let per_frame = frames.map(|frames| self.scale(states).factor / frames.len() as f64);
        let worth = measure.amount(1) * per_frame.unwrap_or(1.0);
        weights.values_mut().for_each(|weight| *weight *= worth);
        (
            weights,
            worth * if total == 0.0 { 1.0 } else { squares / total },
        )
    }

    fn run(&self, index: usize, states: States) -> Run {
        let (mut amounts, quantum) = self.amounts(index, states);
        let tree = StackTree::of_steps(&self.sides[index].resolved, self.inlining);
        let amount = |(row, node): &(StackWeight, u32)| {
            Some((row.task, *node, amounts.remove(&(row.task, row.stack))?))
        };
        let mut by_task = Vec::from_iter(tree.weights.iter().filter_map(amount));
        let calls = self.merge(index, &tree, &mut by_task);
        let mut own = vec![0.0; calls.len()];
        for &(_, call, amount) in &by_task {
            own[call as usize] += amount;
        }
        Run {
            totals: stack_tree::totals(&calls, own.clone()),
            calls,
            own,
            by_task,
            quantum,
        }
    }

    /// The calls of the nodes that `amounts` points at, which then points at those calls. Nodes that
    /// differ only in their own instruction become one.
    fn merge(
        &self,
        side: usize,
        tree: &StackTree<Step>,
        amounts: &mut Vec<(TaskId, u32, f64)>,
    ) -> Vec<Node<Call>> {
        let mut uses = vec![0_u32; tree.nodes.len()];
        amounts.iter().for_each(|it| uses[it.1 as usize] = 1);
        let mut uses = stack_tree::totals(&tree.nodes, uses).into_iter();
        let mut calls = IndexSet::<_, RandomState>::default();
        let merged = stack_tree::inherit(&tree.nodes, |above: Option<Option<_>>, step| {
            uses.next().filter(|&uses| uses != 0)?;
            let (parent, site) = above.map_or(Some((None, None)), |it| {
                it.map(|(at, site)| (Some(at), site))
            })?;
            let (function, copy) = self.matched.key(side, step.function)?;
            let at = calls
                .insert_full((
                    parent,
                    Call {
                        function,
                        copy,
                        site,
                    },
                ))
                .0 as u32;
            let has_module = step.frame.no_module().is_none();
            Some((at, has_module.then_some(step.frame.offset)))
        });
        amounts.retain_mut(|it| merged[it.1 as usize].map(|call| it.1 = call.0).is_some());
        Vec::from_iter(
            calls
                .into_iter()
                .map(|(parent, item)| Node { parent, item }),
        )
    }
}

/// By key, each run's self amount.
pub fn own_amounts(runs: &[Run; 2], functions: usize) -> Vec<[f64; 2]> {
    let mut amounts = vec![[0.0; 2]; functions];
    for (side, run) in runs.iter().enumerate() {
        for (call, own) in run.calls.iter().zip(&run.own) {
            amounts[call.item.function][side] += own;
        }
    }
    amounts
}

/// Two amounts of these runs, with their scatter.
pub fn estimates(runs: &[Run; 2], amounts: [f64; 2]) -> [Estimate; 2] {
    Estimate::sampled(amounts, [runs[0].quantum, runs[1].quantum])
}
