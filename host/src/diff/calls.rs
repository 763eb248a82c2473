//! Finds the calls that two builds do not share, which is how inlining shows in their stacks.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;

use super::names::Key;
use super::stacks::{Run, Step};

/// A call site or a copy of a function with so many samples, and this part of its call's, is not
/// missing from the other run by chance.
const SURE_SAMPLES: f64 = 8.0;
const SURE_PART: f64 = 0.05;

/// A caller and its callee.
type Pair = (Key, Key);

/// The samples below one function's calls of another.
#[derive(Default)]
struct Call<'a> {
    by_site: HashMap<Option<u32>, f64>,
    by_copy: HashMap<Option<&'a str>, f64>,
}

impl Call<'_> {
    /// Whether it is made from more places than `other`, or goes to a copy that `other` lacks.
    fn has_more_than(&self, other: &Self) -> bool {
        sure(&self.by_site).count() > other.by_site.len()
            || sure(&self.by_copy).any(|copy| !other.by_copy.contains_key(copy))
    }
}

fn sure<K: Hash>(samples: &HashMap<K, f64>) -> impl Iterator<Item = &K> {
    let least = SURE_SAMPLES.max(SURE_PART * samples.values().sum::<f64>());
    (samples.iter().filter(move |entry| *entry.1 >= least)).map(|entry| entry.0)
}

/// The calls of one run.
#[derive(Default)]
struct Graph<'a> {
    calls: HashMap<Pair, Call<'a>>,
    /// The functions that each call site was seen to lead to. After a tail call that is not the
    /// function that it called.
    targets: HashMap<(Key, Option<u32>), BTreeSet<Key>>,
}

impl<'a> Graph<'a> {
    fn of(run: &Run<'a>) -> Self {
        let mut graph = Self::default();
        for stack in &run.stacks {
            let describe = |pair: &[Step<'a>]| {
                // An inlined call has no one site.
                let site = pair[0].offset.filter(|_| pair[1].copy.is_some());
                ((pair[0].function, pair[1].function), site, pair[1].copy)
            };
            // Recursion counts once.
            for (pair, site, copy) in BTreeSet::from_iter(stack.steps.windows(2).map(describe)) {
                let call = graph.calls.entry(pair).or_default();
                *call.by_site.entry(site).or_default() += stack.amount / run.quantum;
                *call.by_copy.entry(copy).or_default() += stack.amount / run.quantum;
                let targets = graph.targets.entry((pair.0, site)).or_default();
                targets.extend(site.map(|_| pair.1));
            }
        }
        graph
    }
}

pub struct Calls<'a> {
    graphs: [Graph<'a>; 2],
    /// The calls that both runs make, but from different numbers of places or to different copies.
    reshaped: HashSet<Pair>,
    /// For each run, the other's calls that it makes through functions in between.
    indirect: [HashSet<Pair>; 2],
}

impl<'a> Calls<'a> {
    pub fn new(runs: &[Run<'a>; 2]) -> Self {
        let graphs = runs.each_ref().map(Graph::of);
        let is_reshaped = |(pair, before): (&Pair, &Call)| {
            let after = graphs[1].calls.get(pair)?;
            (before.has_more_than(after) || after.has_more_than(before)).then_some(*pair)
        };
        let mut calls = Self {
            reshaped: graphs[0].calls.iter().filter_map(is_reshaped).collect(),
            graphs,
            indirect: Default::default(),
        };
        calls.indirect = [0, 1].map(|side| {
            let mut indirect = HashSet::new();
            for stack in &runs[side].stacks {
                calls.last_shared(side, &stack.steps, &mut |pair| _ = indirect.insert(pair));
            }
            indirect
        });
        calls
    }

    /// The position of the innermost step that the other run also reaches by a call. `on_indirect`
    /// is given each call of the other run that this stack makes through further functions.
    fn last_shared(&self, side: usize, steps: &[Step], on_indirect: &mut dyn FnMut(Pair)) -> usize {
        let other = &self.graphs[1 - side].calls;
        let mut shared = 0;
        for at in 1..steps.len() {
            let call_from = |caller: usize| (steps[caller].function, steps[at].function);
            let direct = call_from(at - 1);
            // Nothing is known of the call that follows a gap in the stack.
            if steps[at - 1].offset.is_none()
                || other.contains_key(&direct) && !self.reshaped.contains(&direct)
                || self.indirect[1 - side].contains(&direct)
            {
                shared = at;
            } else if !other.contains_key(&direct)
                && let Some(indirect) =
                    ((shared..at).rev().map(call_from)).find(|call| other.contains_key(call))
            {
                on_indirect(indirect);
                shared = at;
            }
        }
        shared
    }

    /// The functions that may hold, in the other build, the code that ran at the end of a stack:
    /// its callers up to the last shared one, and those that may have reached it by a tail call.
    pub fn holders(&self, side: usize, steps: &[Step]) -> BTreeSet<Key> {
        let mut holders = BTreeSet::new();
        let shared = self.last_shared(side, steps, &mut |_| {});
        for caller in &steps[shared..steps.len() - 1] {
            holders.insert(caller.function);
            let targets = &self.graphs[side].targets;
            holders.extend(
                targets
                    .get(&(caller.function, caller.offset))
                    .into_iter()
                    .flatten(),
            );
        }
        holders.remove(&steps[steps.len() - 1].function);
        holders
    }
}
