//! The calls by which programs leave their own code, such as those that they wait in.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use hieronymus_recording::TaskId;

use crate::model::resolved::Resolved;
use crate::model::resolved::function::FunctionId;
use crate::model::resolved::paths::Inlining;
use crate::model::resolved::runtime::Origin;
use crate::model::state::{StackWeight, State};
use crate::model::tally::Tally;

/// What tells one call from another.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct CallKey {
    /// The program's own function, the runtime's function that it called if any, and the system's
    /// that was reached. With no program on the stack, it is the two innermost functions.
    pub end: Vec<FunctionId>,
    /// The task, if no program is on the stack.
    pub owner: Option<TaskId>,
}

/// All the time in one call that one of a program's own functions makes.
pub struct Call {
    pub key: CallKey,
    /// The callers that all of that time has in common, the outermost first, and then the key's end.
    pub path: Vec<FunctionId>,
    /// If the chains of callers part before `path`, the functions that they part into. `None` is a
    /// chain that ends there.
    pub callers: Vec<Option<FunctionId>>,
    pub tasks: Tally<TaskId>,
    pub weight: u64,
    /// In how many unbroken stretches its stacks were found waiting, by any task.
    pub stretches: u64,
}

impl Call {
    /// Adds a chain of callers: `outer` is all of it before the key's end.
    fn merge(&mut self, outer: &[FunctionId]) {
        let ours = &self.path[..self.path.len() - self.key.end.len()];
        let pairs = ours.iter().rev().zip(outer.iter().rev());
        let shared = pairs.take_while(|(a, b)| a == b).count();
        let (dropped, theirs) = (ours.len() - shared, outer[..outer.len() - shared].last());
        if dropped != 0 || theirs.is_some() && self.callers.is_empty() {
            self.callers = Vec::from([ours[..dropped].last().copied()]);
            self.path.drain(..dropped);
        }
        if !self.callers.is_empty() && !self.callers.contains(&theirs.copied()) {
            self.callers.push(theirs.copied());
        }
    }
}

impl Resolved<'_> {
    /// The waits, longest first. Those of tasks that never ran come last: such a task is rarely
    /// what the user waits for.
    pub(crate) fn waits(&self) -> Vec<Call> {
        let mut waits = self.calls(&|samples| samples.state == State::Waiting);
        let ran = |(task, _)| self.weights(task).running != 0;
        sort::descending(&mut waits, |wait| (wait.tasks.iter().any(ran), wait.weight));
        waits
    }

    /// The running time in programs' calls of the runtime and the system, the most first.
    pub(crate) fn running_calls(&self) -> Vec<Call> {
        let mut calls =
            self.calls(&|samples| samples.state == State::Running && !self.is_idle(samples.task));
        calls.retain(|call| call.key.owner.is_none() && call.key.end.len() > 1);
        sort::descending(&mut calls, |call| call.weight);
        calls
    }

    /// Sums the stacks that `wanted` holds for.
    fn calls(&self, wanted: &dyn Fn(&StackWeight) -> bool) -> Vec<Call> {
        // The key is used again for each stack, since most have one that is known already.
        let (mut calls, mut key) = (BTreeMap::<CallKey, Call>::new(), CallKey::default());
        self.walk(Inlining::Shown, &mut |samples, path, _| {
            if !wanted(&samples) {
                return;
            }
            let outer = self.split_call(samples.task, path, &mut key);
            let call = match calls.get_mut(&key) {
                Some(call) => call,
                None => calls.entry(key.clone()).or_insert(Call {
                    key: key.clone(),
                    path: [outer, &key.end].concat(),
                    callers: Vec::new(),
                    tasks: Tally::default(),
                    weight: 0,
                    stretches: 0,
                }),
            };
            call.merge(outer);
            call.weight += samples.weight;
            call.stretches += self.stretches(&samples);
            call.tasks.add(samples.task, samples.weight);
        });
        calls.into_values().collect()
    }

    pub(crate) fn call_key(&self, task: TaskId, path: &[FunctionId]) -> CallKey {
        let mut key = CallKey::default();
        self.split_call(task, path, &mut key);
        key
    }

    /// Sets `key` to that of a path, and returns the callers before the key's end.
    fn split_call<'p>(
        &self,
        task: TaskId,
        path: &'p [FunctionId],
        key: &mut CallKey,
    ) -> &'p [FunctionId] {
        let functions = &self.functions;
        let own = functions.own_position(path);
        let (outer, inner) = path.split_at(own.unwrap_or(path.len().saturating_sub(2)));
        let is_system = |id: &&FunctionId| functions.origin(**id) == Origin::System;
        let is_through_runtime = own.is_some() && inner.get(1).is_some_and(|id| !is_system(&id));
        let reached = is_through_runtime.then(|| inner.iter().find(is_system));
        let end = inner.iter().take(2).chain(reached.flatten());
        key.end.clear();
        key.end.extend(end.map(|&id| functions.outside(id)));
        key.owner = own.is_none().then_some(task);
        outer
    }
}
