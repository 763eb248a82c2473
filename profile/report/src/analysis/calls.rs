//! The calls by which programs leave their own code, such as those that they wait in, and who had
//! the CPU while a task was ready.

use alloc::vec::Vec;

use hieronymus_recording::{TaskId, TaskRole};

use crate::model::resolved::Resolved;
use crate::model::resolved::function::FunctionId;
use crate::model::resolved::paths::Inlining;
use crate::model::resolved::runtime::Origin;
use crate::model::state::{StackWeight, State};
use crate::text::number::scale;

/// All the time in one call that one of a program's own functions makes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    /// In order of their ids.
    pub tasks: Vec<TaskId>,
    /// The callers that all of that time has in common, the outermost first; then the program's
    /// function, the runtime's function that it called if any, and the system's that was reached.
    /// With no program on the stack, it is the end that the stacks have in common.
    pub path: Vec<FunctionId>,
    /// Where the program's function is in `path`.
    pub own: Option<usize>,
    /// If the chains of callers part before `path`, the functions that they part into. `None` is a
    /// chain that ends there.
    pub callers: Vec<Option<FunctionId>>,
    pub weight: u64,
}

impl Call {
    /// Adds a chain of callers: `outer` is all of it before the last `known` functions of `path`.
    fn merge(&mut self, outer: &[FunctionId], known: usize) {
        let ours = &self.path[..self.path.len() - known];
        let pairs = ours.iter().rev().zip(outer.iter().rev());
        let shared = pairs.take_while(|(a, b)| a == b).count();
        let (dropped, theirs) = (ours.len() - shared, outer[..outer.len() - shared].last());
        if dropped != 0 || theirs.is_some() && self.callers.is_empty() {
            self.callers = Vec::from([ours[..dropped].last().copied()]);
            self.path.drain(..dropped);
            self.own = self.own.map(|own| own - dropped);
        }
        if !self.callers.is_empty() && !self.callers.contains(&theirs.copied()) {
            self.callers.push(theirs.copied());
        }
    }
}

/// Ready time, by the task that ran instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rival {
    pub ready: TaskId,
    pub running: TaskId,
    pub weight: u64,
}

impl Resolved<'_> {
    /// The waits, longest first. Those of tasks that never ran come last: such a task is rarely
    /// what the user waits for.
    pub fn waits(&self) -> Vec<Call> {
        let mut waits = self.calls(&|row| row.state == State::Waiting);
        let ran = |task: &TaskId| self.weights(*task).running != 0;
        sort::descending(&mut waits, |wait| (wait.tasks.iter().any(ran), wait.weight));
        waits
    }

    /// Sums the rows that `wanted` holds for. The calls are in no order.
    pub(crate) fn calls(&self, wanted: &dyn Fn(&StackWeight) -> bool) -> Vec<Call> {
        // In order of their keys: the end of the path and, where no program is on it, the task.
        type Key = (Vec<FunctionId>, Option<TaskId>);
        let mut calls: Vec<(Key, Call)> = Vec::new();
        let mut end = Vec::new();
        self.walk(Inlining::Shown, &mut |row, path, _| {
            if !wanted(&row) {
                return;
            }
            let own = self.functions.own_position(path);
            let outer = &path[..own.unwrap_or(path.len().saturating_sub(2))];
            self.end_of_call(&path[outer.len()..], own.is_some(), &mut end);
            let task = own.is_none().then_some(row.task);
            let found = calls.binary_search_by(|(key, _)| (&key.0, key.1).cmp(&(&end, task)));
            let at = found.unwrap_or_else(|at| {
                let call = Call {
                    tasks: Vec::new(),
                    path: [outer, &end].concat(),
                    own,
                    callers: Vec::new(),
                    weight: 0,
                };
                calls.insert(at, ((end.clone(), task), call));
                at
            });
            let call = &mut calls[at].1;
            call.merge(outer, end.len());
            call.weight += row.weight;
            if let Err(at) = call.tasks.binary_search(&row.task) {
                call.tasks.insert(at, row.task);
            }
        });
        calls.into_iter().map(|entry| entry.1).collect()
    }

    /// Shortens a path that begins with the program's function to the end of a [`Call::path`].
    fn end_of_call(&self, path: &[FunctionId], is_own: bool, end: &mut Vec<FunctionId>) {
        let functions = &self.functions;
        let is_system = |id: &&FunctionId| functions.origin(**id) == Origin::System;
        end.clear();
        end.extend(path.iter().take(2).map(|&id| functions.outside(id)));
        if is_own && path.get(1).is_some_and(|id| !is_system(&id)) {
            end.extend(path.iter().find(is_system).map(|&id| functions.outside(id)));
        }
    }

    /// Shares out each task's ready time, the greatest part first.
    pub fn rivals(&self) -> Vec<Rival> {
        let series = self.profile.series();
        let seen = series.map(|series| series.rivals).unwrap_or_default();
        let mut rivals = Vec::new();
        for times in self.tasks().into_iter().filter(|times| times.ready != 0) {
            // Nothing is ready while the CPU idles: such a sample was only near in time.
            let ran =
                |&(task, _): &(u32, u64)| self.profile.task(TaskId(task)).role != TaskRole::Idle;
            let others = || seen.under(times.task.0).filter(ran);
            let all = others().map(|other| other.1).sum();
            rivals.extend(others().map(|(running, time)| Rival {
                ready: times.task,
                running: TaskId(running),
                weight: scale(times.ready, time, all),
            }));
        }
        sort::descending(&mut rivals, |rival| rival.weight);
        rivals
    }
}
