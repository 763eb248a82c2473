//! The stacks of both runs, in one set of functions and one unit.

use std::collections::BTreeMap;
use std::ops::Range;

use hieronymus_recording::{Frame, Micros, StackId};
use hieronymus_report::{FunctionId, Inlining, Kind, State, States};

use super::estimate::Estimate;
use super::names::{Key, Matched};
use super::side::Side;
use crate::measure::Measure;
use crate::steps::steps;

/// One function on a stack.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub function: Key,
    /// Which copy of the function it is: its symbol, or `None` if it is inlined.
    pub copy: Option<&'a str>,
    /// The frame offset of its call to the next function; `None` in a frame that has no module.
    pub offset: Option<u32>,
}

pub struct Stack<'a> {
    pub task: &'a str,
    /// The outermost first. There is at least one.
    pub steps: Vec<Step<'a>>,
    /// Where the innermost of the program's own functions is in `steps`.
    pub own: Option<usize>,
    pub amount: f64,
}

impl Stack<'_> {
    pub fn innermost(&self) -> Key {
        self.steps[self.steps.len() - 1].function
    }
}

pub struct Run<'a> {
    pub stacks: Vec<Stack<'a>>,
    /// The amount that one sample stands for.
    pub quantum: f64,
}

/// How the samples of two runs are made comparable.
pub struct Basis<'a> {
    pub sides: &'a [Side<'a>; 2],
    pub matched: Matched,
    inlining: Inlining,
    /// Runs with different numbers of game frames did different amounts of work. They are compared
    /// per frame, over their frames alone.
    frames: Option<[&'a [Range<Micros>]; 2]>,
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

    pub fn is_per_frame(&self) -> bool {
        self.frames.is_some()
    }

    fn measure(&self, index: usize, states: States) -> Measure {
        let state = match states {
            States::Only(state) => state,
            States::All => State::Running,
        };
        Measure::new(self.sides[index].resolved.profile, state)
    }

    /// What the amounts of these states count, such as `ms per frame`.
    pub fn unit(&self, states: States) -> String {
        match (self.measure(0, states).event, self.frames) {
            (None, None) => "seconds".into(),
            (None, Some(_)) => "ms per frame".into(),
            (Some(event), None) => event,
            (Some(event), Some(_)) => format!("{event} per frame"),
        }
    }

    /// The samples of these states, without idle time.
    pub fn runs(&self, states: States) -> [Run<'a>; 2] {
        [0, 1].map(|index| self.run(index, states))
    }

    fn run(&self, index: usize, states: States) -> Run<'a> {
        let (side, frames) = (&self.sides[index], self.frames.map(|both| both[index]));
        let in_a_frame = |time| {
            frames.is_none_or(|frames| {
                let next = frames.get(frames.partition_point(|frame| frame.end < time));
                next.is_some_and(|frame| frame.start < time)
            })
        };
        let measure = self.measure(index, states);
        let is_time = measure.event.is_none();
        let mut weights = BTreeMap::new();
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
        let per_frame = frames.map(|frames| if is_time { 1e3 } else { 1.0 } / frames.len() as f64);
        let worth = measure.amount(1) * per_frame.unwrap_or(1.0);
        let stack = |((task, stack), weight): (_, f64)| {
            let (steps, own) = self.steps(index, stack)?;
            Some(Stack {
                task: side.resolved.profile.task_name(task),
                steps,
                own,
                amount: weight * worth,
            })
        };
        Run {
            stacks: weights.into_iter().filter_map(stack).collect(),
            quantum: worth * if total == 0.0 { 1.0 } else { squares / total },
        }
    }

    fn steps(&self, index: usize, stack: StackId) -> Option<(Vec<Step<'a>>, Option<usize>)> {
        let resolved = &self.sides[index].resolved;
        let (functions, steps) = (&resolved.functions, steps(resolved, stack, self.inlining));
        let path = Vec::from_iter(steps.iter().map(|step| step.0));
        let step = |(id, frame): (FunctionId, Option<Frame>)| {
            let function = &functions[id];
            Some(Step {
                function: self.matched.key(index, id)?,
                copy: (function.kind != Kind::Inlined).then(|| copy_of(function.symbol)),
                offset: frame.map(|frame| frame.offset),
            })
        };
        let steps = steps.into_iter().map(step).collect::<Option<_>>()?;
        Some((steps, functions.own_position(&path)))
    }
}

/// A symbol without the ending by which link-time optimisation makes a static name unique. Unlike
/// the other endings, that says nothing of its code.
fn copy_of(symbol: &str) -> &str {
    let ends = [".lto_priv.", ".llvm."].map(|ending| symbol.find(ending));
    &symbol[..ends.into_iter().flatten().min().unwrap_or(symbol.len())]
}

/// Each run's amount for each key that `keys` gives for its stacks.
pub fn sum<'a, K: Ord, I: IntoIterator<Item = K>>(
    runs: &'a [Run; 2],
    keys: impl Fn(&'a Stack) -> I,
) -> BTreeMap<K, [f64; 2]> {
    let mut sums = BTreeMap::<K, [f64; 2]>::new();
    for (index, run) in runs.iter().enumerate() {
        for stack in &run.stacks {
            for key in keys(stack) {
                sums.entry(key).or_default()[index] += stack.amount;
            }
        }
    }
    sums
}

/// Two amounts of these runs, with their scatter.
pub fn estimates(runs: &[Run; 2], amounts: [f64; 2]) -> [Estimate; 2] {
    Estimate::sampled(amounts, [runs[0].quantum, runs[1].quantum])
}
