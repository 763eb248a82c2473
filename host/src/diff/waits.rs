//! Compares the time in which tasks did not run. It fails no build: a game that has become faster
//! waits longer for the next frame.

use std::collections::BTreeMap;

use hieronymus_recording::{StackId, TaskId};
use hieronymus_report::{State, States};

use super::estimate::{Estimate, Judge};
use super::stacks::Basis;
use super::table::{Row, Table};

/// The sums of waiting and ready time, and the waits by function.
pub fn compare(basis: &Basis, judge: Judge) -> [Table; 2] {
    let states = [State::Waiting, State::Ready].map(States::Only);
    let [waiting, ready] = states.map(|states| [0, 1].map(|side| basis.amounts(side, states)));
    let sums = [("waiting", &waiting), ("ready", &ready)].map(|(name, runs)| {
        Row::plain(
            name,
            runs.each_ref()
                .map(|run| run.0.values().fold(0.0, |sum, it| sum + it)),
        )
    });

    let mut by_call = BTreeMap::<_, [f64; 2]>::new();
    for (side, (amounts, _)) in waiting.iter().enumerate() {
        for (&(task, stack), amount) in amounts {
            by_call.entry(call(basis, side, task, stack)).or_default()[side] += amount;
        }
    }
    let (judge, quanta) = (judge.among(by_call.len()), [waiting[0].1, waiting[1].1]);
    let row = |(name, amounts): (String, _)| {
        Row::informing(&name, Estimate::sampled(amounts, quanta), judge)
    };
    let unit = basis.unit(states[0]);
    [
        Table::new(format!("Not running, in {unit}"), sums.into()),
        Table::ranked(format!("Waiting, in {unit}"), by_call.into_iter().map(row)),
    ]
}

/// The program's own function and the call that it waited in, such as `fread < game`load`. A task
/// that runs no program goes by its name.
fn call(basis: &Basis, side: usize, task: TaskId, stack: StackId) -> String {
    let resolved = &basis.sides[side].resolved;
    let path = resolved.path(stack, basis.inlining);
    let own = resolved.functions.own_position(&path);
    let label = |at: usize| {
        Some(
            basis
                .matched
                .label(basis.matched.key(side, *path.get(at)?)?.0),
        )
    };
    let callee = label(own.map_or(path.len() - 1, |own| own + 1));
    let callee = callee.map(|label| label.split_once('`').map_or(label, |parts| parts.1));
    let caller = own
        .and_then(label)
        .unwrap_or(resolved.profile.task_name(task));
    callee.map_or(caller.into(), |callee| format!("{callee} < {caller}"))
}
