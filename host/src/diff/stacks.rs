//! One side's stacks in one part, in the functions and the unit that both sides share.

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::basis::Basis;
use super::estimate::Estimate;
use super::job::Job;
use super::names::{Key, Symbol};
use super::part::Part;
use super::sums::Sums;
use crate::stack_tree::{self, Node};

/// A function, as it was called on some stacks.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Call {
    pub function: Key,
    /// Which copy of the function it is; `None` if it is inlined.
    pub copy: Option<Symbol>,
    /// The frame offset of the call in its caller; `None` if that frame has no module.
    pub site: Option<u32>,
}

/// Its amounts are the means of the side's jobs.
pub struct CallTree {
    /// Only the calls that have an amount.
    pub calls: Vec<Node<Call>>,
    /// By call.
    pub own: Vec<f64>,
    pub totals: Vec<f64>,
    /// By key. A total's variance is left at 0.
    pub function_own: Vec<Estimate>,
    pub function_totals: Vec<Estimate>,
    pub whole: Estimate,
    /// The amount that one sample stands for.
    pub quantum: f64,
    /// For each job, by task id.
    pub tasks: Vec<Vec<Estimate>>,
}

type Calls = IndexSet<(Option<u32>, Call), RandomState>;

impl CallTree {
    pub fn new(basis: &Basis, part: Part, jobs: &[Job]) -> Self {
        let (count, keys) = (jobs.len() as f64, 0..basis.matched.count());
        let sums = Vec::from_iter(jobs.iter().map(|job| Sums::new(basis, part, job)));
        let mut calls = Calls::default();
        let by_job =
            (jobs.iter().zip(&sums)).map(|(job, it)| merge(basis, job, &it.own, &mut calls));
        let by_job = Vec::from_iter(by_job);
        let calls = Vec::from_iter(
            calls
                .into_iter()
                .map(|(parent, item)| Node { parent, item }),
        );

        let (mut own, mut function_totals) = (vec![0.0; calls.len()], Vec::new());
        for mut amounts in by_job {
            amounts.resize(calls.len(), 0.0);
            (own.iter_mut().zip(&amounts)).for_each(|(mean, amount)| *mean += amount / count);
            let totals = stack_tree::totals(&calls, amounts);
            let function = |at: usize| Some(calls[at].item.function);
            function_totals.push(stack_tree::sum_once(&calls, &totals, function));
        }
        let total = |key| {
            let totals = function_totals.iter().map(|it| it.get(&key).copied());
            Estimate::of_runs(totals.map(|it| Estimate::exact(it.unwrap_or(0.0))))
        };
        let function_own = |key: Key| Estimate::of_runs(sums.iter().map(|it| it.functions[key]));
        Self {
            totals: stack_tree::totals(&calls, own.clone()),
            function_own: keys.clone().map(function_own).collect(),
            function_totals: keys.map(total).collect(),
            whole: Estimate::of_runs(sums.iter().map(|it| it.whole)),
            quantum: sums.iter().map(|it| it.quantum).sum::<f64>() / count / count,
            tasks: sums.into_iter().map(|it| it.tasks).collect(),
            calls,
            own,
        }
    }

    /// The function that makes a call.
    pub fn caller(&self, call: &Node<Call>) -> Option<Key> {
        Some(self.calls[call.parent? as usize].item.function)
    }
}

/// Adds a job's nodes that have an amount to `calls`, and gives those amounts by call. Nodes that differ
/// only in their own instruction become one.
fn merge(basis: &Basis, job: &Job, own: &[f64], calls: &mut Calls) -> Vec<f64> {
    let totals = stack_tree::totals(&job.tree.nodes, own.to_vec());
    let (mut nodes, mut amounts) = (own.iter().zip(totals), Vec::new());
    stack_tree::inherit(&job.tree.nodes, |above: Option<Option<_>>, step| {
        let (own, _) = nodes.next().filter(|&(_, total)| total != 0.0)?;
        let (parent, site) = above.map_or(Some((None, None)), |it| {
            it.map(|(at, site)| (Some(at), site))
        })?;
        let (function, copy) = basis.matched.key(job, step.function)?;
        let call = Call {
            function,
            copy,
            site,
        };
        let at = calls.insert_full((parent, call)).0;
        amounts.resize(calls.len(), 0.0);
        amounts[at] += own;
        let has_module = step.frame.no_module().is_none();
        Some((at as u32, has_module.then_some(step.frame.offset)))
    });
    amounts
}
