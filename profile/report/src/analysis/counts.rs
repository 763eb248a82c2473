//! Counted calls by function and by caller, each beside the time that was sampled in them.

use alloc::vec::Vec;

use hieronymus_recording::{Frame, NoModule, StackId, TaskId};

use crate::model::resolved::Resolved;
use crate::model::resolved::function::FunctionId;
use crate::model::tally::Tally;

/// The calls of one public function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CountedFunction {
    /// For [`Counts::function`](crate::Counts::function).
    pub id: u32,
    /// The function that its slot points at.
    pub target: FunctionId,
    pub calls: u64,
    /// Of all states that the run has; 0 if weights are events.
    pub weight: u64,
    /// The most calls first.
    pub callers: Vec<CountedCaller>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CountedCaller {
    pub function: FunctionId,
    pub calls: u64,
    pub weight: u64,
}

/// A counted function, the frame of a call of it, and the frame of its entry.
type Site = (u32, Frame, Frame);

impl Resolved<'_> {
    /// Whether the filters keep a counted call. Its stack is too short to tell what `FOCUS` would keep.
    pub fn keeps_call(&self, task: TaskId, stack: StackId) -> bool {
        self.options.focus.is_none() && (self.filter.is_empty() || self.keeps(task, stack))
    }

    /// The frames of a counted call and of the function that it enters.
    pub fn call_site(&self, stack: StackId) -> (Frame, Frame) {
        let mut frames = self.profile.frames(stack).map(|stack| stack.frame);
        let mut next = || frames.next().unwrap_or(NoModule::Lost.frame());
        let entry = next();
        (next(), entry)
    }

    /// The counted functions that were called, the most calls first.
    pub fn counted_functions(&self) -> Vec<CountedFunction> {
        let (mut sites, mut tasks, mut calls) = (Vec::new(), Tally::default(), Tally::default());
        for count in &self.profile.counts().calls {
            if self.keeps_call(count.task, count.stack) {
                let (call, entry) = self.call_site(count.stack);
                sites.push((count.function, call, entry));
                tasks.add((count.task.0, 0), 1);
                calls.add((count.function, self.functions.of(call).0), count.calls);
            }
        }
        let weights = self.weights_in_calls(&sites, &tasks);
        let function = |sites: &[Site]| {
            let (id, _, entry) = sites[0];
            let mut callers =
                Vec::from_iter(calls.under(id).map(|(caller, calls)| CountedCaller {
                    function: FunctionId(caller),
                    calls,
                    weight: weights.get((id, caller)),
                }));
            sort::descending(&mut callers, |caller| caller.calls);
            CountedFunction {
                id,
                target: self.functions.of(entry),
                calls: callers
                    .iter()
                    .fold(0, |sum, it| it.calls.saturating_add(sum)),
                weight: callers.iter().map(|caller| caller.weight).sum(),
                callers,
            }
        };
        let mut functions = Vec::from_iter(sites.chunk_by(|a, b| a.0 == b.0).map(function));
        sort::descending(&mut functions, |function| function.calls);
        functions
    }

    /// By counted function and caller: the weight of `tasks` below the very instructions that made
    /// the calls. So it leaves out a library's calls of itself, which pass no stub.
    fn weights_in_calls(&self, sites: &[Site], tasks: &Tally) -> Tally {
        let (stacks, mut weights) = (&self.profile.stacks, Tally::default());
        if sites.is_empty() || self.profile.event().is_some() {
            return weights;
        }
        let mut sites = sites.to_vec();
        sort::by(&mut sites, |a, b| a.1.cmp(&b.1));
        let mut below = self.weights_in_span(&|row| match tasks.get((row.task.0, 0)) {
            0 => 0,
            _ => self.weight_in(self.shown_states(), row),
        });
        for id in self.cancel.steps((1..stacks.len()).rev()) {
            let (stack, weight) = (stacks.get(id), below[id as usize]);
            below[stack.callers.0 as usize] += weight;
            let (call, callee) = (stacks.get(stack.callers.0).frame, stack.frame);
            let first = sites.partition_point(|site| site.1 < call);
            let here = sites[first..].iter().take_while(|site| site.1 == call);
            if let Some(function) = self.called(here, callee) {
                weights.add((function, self.functions.of(call).0), weight);
            }
        }
        weights
    }

    /// Which of the functions that one instruction has called a frame below it is in. A function may
    /// have left its frame to unnamed code of its library, by a tail call.
    fn called<'s>(
        &self,
        sites: impl Iterator<Item = &'s Site> + Clone,
        callee: Frame,
    ) -> Option<u32> {
        let (functions, first) = (&self.functions, sites.clone().next()?);
        let callee = functions.of(callee);
        let exact = sites.clone().find(|site| functions.of(site.2) == callee);
        let is_only = || sites.clone().all(|site| site.0 == first.0);
        let is_inside = || functions.is_private_to(callee, functions.of(first.2)) && is_only();
        exact
            .or_else(|| is_inside().then_some(first))
            .map(|site| site.0)
    }
}
