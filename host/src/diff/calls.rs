//! Finds the calls that two builds do not share, which is how inlining shows in their stacks.

use std::collections::BTreeSet;
use std::hash::Hash;

use foldhash::{HashMap, HashSet};

use super::names::{Key, Symbol};
use super::stacks::Run;
use crate::stack_tree;

/// A call site or a copy of a function with so many samples, and this part of its call's, is not
/// missing from the other run by chance.
const SURE_SAMPLES: f64 = 8.0;
const SURE_PART: f64 = 0.05;

/// A caller and its callee.
type Pair = (Key, Key);

/// A function, and the frame offset of a call in it.
type Site = (Key, Option<u32>);

/// The samples below one function's calls of another.
#[derive(Default)]
struct Edge {
    by_site: HashMap<Option<u32>, f64>,
    by_copy: HashMap<Option<Symbol>, f64>,
}

impl Edge {
    /// Whether it is made from more places than `other`, or goes to a copy that `other` lacks.
    fn has_more_than(&self, other: &Self) -> bool {
        sure(&self.by_site).count() > other.by_site.len()
            || sure(&self.by_copy).any(|copy| !other.by_copy.contains_key(copy))
    }
}

fn sure<K: Hash>(samples: &HashMap<K, f64>) -> impl Iterator<Item = &K> {
    let least = SURE_SAMPLES.max(SURE_PART * samples.values().sum::<f64>());
    // A count that is just enough must not fall short by the rounding of its sum.
    let least = least - 1e-6;
    (samples.iter().filter(move |entry| *entry.1 >= least)).map(|entry| entry.0)
}

/// The calls of one run.
#[derive(Default)]
struct Graph {
    edges: HashMap<Pair, Edge>,
    /// The functions that each call site was seen to lead to. After a tail call that is not the
    /// function that it called.
    targets: HashMap<Site, BTreeSet<Key>>,
}

impl Graph {
    fn of(run: &Run) -> Self {
        let describe = |at: usize| {
            let (caller, call) = (run.caller(&run.calls[at])?, run.calls[at].item);
            // An inlined call has no one site.
            let site = call.site.filter(|_| call.copy.is_some());
            Some(((caller, call.function), site, call.copy))
        };
        let mut graph = Self::default();
        for ((pair, site, copy), amount) in stack_tree::sum_once(&run.calls, &run.totals, describe)
        {
            let edge = graph.edges.entry(pair).or_default();
            *edge.by_site.entry(site).or_default() += amount / run.quantum;
            *edge.by_copy.entry(copy).or_default() += amount / run.quantum;
            let targets = graph.targets.entry((pair.0, site)).or_default();
            targets.extend(site.map(|_| pair.1));
        }
        graph
    }
}

/// For each call of a run, the sites that lead to it from the last function that the other run also
/// reaches by a call. A call that is itself shared has none.
#[derive(Default)]
struct Unshared {
    /// By call: its innermost site's entry in `links`.
    heads: Vec<Option<usize>>,
    /// Lists that share their ends. Each entry is a site, and the entry of the next one outwards.
    links: Vec<(Site, Option<usize>)>,
}

impl Unshared {
    fn sites(&self, head: Option<usize>) -> impl Iterator<Item = Site> {
        std::iter::successors(head, |&at| self.links[at].1).map(|at| self.links[at].0)
    }

    /// A list with one more site. It holds each only once, so recursion makes it no longer.
    fn extend(&mut self, head: Option<usize>, site: Site) -> Option<usize> {
        if self.sites(head).any(|it| it == site) {
            return head;
        }
        self.links.push((site, head));
        Some(self.links.len() - 1)
    }
}

pub struct Calls {
    graphs: [Graph; 2],
    /// The calls that both runs make, but from different numbers of places or to different copies.
    reshaped: HashSet<Pair>,
    /// For each run, the other's calls that it makes through functions in between.
    indirect: [HashSet<Pair>; 2],
}

impl Calls {
    pub fn new(runs: &[Run; 2]) -> Self {
        let graphs = runs.each_ref().map(Graph::of);
        let is_reshaped = |(pair, before): (&Pair, &Edge)| {
            let after = graphs[1].edges.get(pair)?;
            (before.has_more_than(after) || after.has_more_than(before)).then_some(*pair)
        };
        let mut calls = Self {
            reshaped: graphs[0].edges.iter().filter_map(is_reshaped).collect(),
            graphs,
            indirect: Default::default(),
        };
        calls.indirect = [0, 1].map(|side| calls.unshared(side, &runs[side]).1);
        calls
    }

    /// Also gives each call of the other run that this one makes through further functions.
    fn unshared(&self, side: usize, run: &Run) -> (Unshared, HashSet<Pair>) {
        let other = &self.graphs[1 - side].edges;
        let (mut unshared, mut indirect) = (Unshared::default(), HashSet::default());
        for node in &run.calls {
            let call = node.item;
            let head = node
                .parent
                .zip(run.caller(node))
                .and_then(|(parent, caller)| {
                    let (direct, above) =
                        ((caller, call.function), unshared.heads[parent as usize]);
                    let is_in_other = other.contains_key(&direct);
                    // Nothing is known of the call that follows a gap in the stack.
                    if call.site.is_none()
                        || is_in_other && !self.reshaped.contains(&direct)
                        || self.indirect[1 - side].contains(&direct)
                    {
                        return None;
                    }
                    let mut from_above = unshared.sites(above).map(|site| (site.0, call.function));
                    let found = from_above.find(|pair| !is_in_other && other.contains_key(pair));
                    drop(from_above);
                    indirect.extend(found);
                    match found {
                        Some(_) => None,
                        None => unshared.extend(above, (caller, call.site)),
                    }
                });
            unshared.heads.push(head);
        }
        (unshared, indirect)
    }

    /// For each call of a run, the functions that may hold its code in the other build: its callers
    /// up to the last shared one, and those that may have reached it by a tail call.
    pub fn holders<'a>(&'a self, side: usize, run: &'a Run) -> impl Fn(usize) -> BTreeSet<Key> {
        let (unshared, targets) = (self.unshared(side, run).0, &self.graphs[side].targets);
        move |call| {
            let mut holders = BTreeSet::new();
            for site in unshared.sites(unshared.heads[call]) {
                holders.insert(site.0);
                holders.extend(targets.get(&site).into_iter().flatten());
            }
            holders.remove(&run.calls[call].item.function);
            holders
        }
    }
}
