//! Finds the calls that two builds do not share, which is how inlining shows in their stacks.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::names::{Key, Symbol};
use super::stacks::CallTree;
use crate::stack_tree;

/// A call site or a copy of a function with so many samples, and this part of its call's, is not
/// missing from the other side by chance.
const SURE_SAMPLES: f64 = 8.0;
const SURE_PART: f64 = 0.05;
/// Time is followed through so many unshared calls, and to so many of the functions that one site leads
/// to. Without these limits the work would grow with the square of the depth and of the functions.
const MOST_SITES: usize = 16;
const MOST_TARGETS: usize = 32;

/// A caller and its callee.
type Pair = (Key, Key);

/// A function, and the frame offset of a call in it.
type Site = (Key, Option<u32>);

/// The calls of one copy of a function from one site, and the samples below them.
type Way = ((Pair, Option<u32>, Option<Symbol>), f64);

/// The samples of some ways, summed by a part of their keys.
fn sum_by<K: Ord + Copy>(ways: &[Way], key: fn(&Way) -> K) -> Vec<(K, f64)> {
    let mut all = Vec::from_iter(ways.iter().map(|way| (key(way), way.1)));
    all.sort_by_key(|it| it.0);
    let alike = all.chunk_by(|a, b| a.0 == b.0);
    Vec::from_iter(alike.map(|it| (it[0].0, it.iter().map(|it| it.1).sum())))
}

fn sure<K>(samples: &[(K, f64)]) -> impl Iterator<Item = &K> {
    let least = SURE_SAMPLES.max(SURE_PART * samples.iter().map(|it| it.1).sum::<f64>());
    // A count that is just enough must not fall short by the rounding of its sum.
    let least = least - 1e-6;
    (samples.iter().filter(move |entry| entry.1 >= least)).map(|entry| &entry.0)
}

/// Whether one side makes a call from more places than the other, or of a copy that the other lacks.
fn is_reshaped(ways: [&[Way]; 2]) -> bool {
    if let [[before], [after]] = ways
        && before.0.2 == after.0.2
    {
        return false;
    }
    let sites = ways.map(|ways| sum_by(ways, |way| way.0.1));
    let copies = ways.map(|ways| sum_by(ways, |way| way.0.2));
    [(0, 1), (1, 0)].into_iter().any(|(one, other)| {
        sure(&sites[one]).count() > sites[other].len()
            || sure(&copies[one]).any(|copy| copies[other].iter().all(|it| it.0 != *copy))
    })
}

/// The calls of one side.
struct Graph {
    /// In order of their keys.
    ways: Vec<Way>,
    /// Where each call's ways are.
    edges: HashMap<Pair, Range<usize>>,
    /// The functions that each call site was seen to lead to, those whose self has changed most first.
    /// After a tail call that is not the function that it called.
    targets: Vec<(Site, Key)>,
}

impl Graph {
    fn of(tree: &CallTree, change: impl Fn(Key) -> f64) -> Self {
        let describe = |at: usize| {
            let (caller, call) = (tree.caller(&tree.calls[at])?, tree.calls[at].item);
            // An inlined call has no one site.
            let site = call.site.filter(|_| call.copy.is_some());
            Some(((caller, call.function), site, call.copy))
        };
        let sums = stack_tree::sum_once(&tree.calls, &tree.totals, describe).into_iter();
        let mut ways = Vec::from_iter(sums.map(|(key, amount)| (key, amount / tree.quantum)));
        ways.sort_unstable_by_key(|way| way.0);
        let mut edges = HashMap::<_, Range<usize>>::default();
        for (at, ((pair, ..), _)) in ways.iter().enumerate() {
            edges.entry(*pair).or_insert(at..at).end += 1;
        }
        let with_sites = ways.iter().map(|way| way.0).filter(|it| it.1.is_some());
        let mut targets =
            Vec::from_iter(with_sites.map(|(pair, site, _)| ((pair.0, site), pair.1)));
        targets.sort_by(|a, b| (a.0.cmp(&b.0)).then_with(|| change(b.1).total_cmp(&change(a.1))));
        targets.dedup();
        Self {
            ways,
            edges,
            targets,
        }
    }

    fn targets(&self, site: Site) -> impl Iterator<Item = Key> {
        let from_site = self.targets[self.targets.partition_point(|it| it.0 < site)..].iter();
        (from_site
            .take_while(move |it| it.0 == site)
            .take(MOST_TARGETS))
        .map(|it| it.1)
    }
}

/// For each call of a side, the sites that lead to it from the last function that the other side also
/// reaches by a call. A call that is itself shared has none.
#[derive(Default)]
struct Unshared {
    /// By call: its innermost site's entry in `links`.
    heads: Vec<Option<usize>>,
    /// Lists that share their ends.
    links: Vec<Link>,
}

struct Link {
    site: Site,
    /// The entry of the next site outwards.
    next: Option<usize>,
    outermost: Site,
}

impl Unshared {
    /// The innermost sites of a list, and its outermost, which may be among them.
    fn sites(&self, head: Option<usize>) -> impl Iterator<Item = Site> {
        let inner = std::iter::successors(head, |&at| self.links[at].next).take(MOST_SITES);
        (inner.map(|at| self.links[at].site)).chain(head.map(|at| self.links[at].outermost))
    }

    /// A list with one more site. Recursion makes it no longer.
    fn extend(&mut self, head: Option<usize>, site: Site) -> Option<usize> {
        if self.sites(head).any(|it| it == site) {
            return head;
        }
        self.links.push(Link {
            site,
            next: head,
            outermost: head.map_or(site, |at| self.links[at].outermost),
        });
        Some(self.links.len() - 1)
    }
}

pub struct Calls {
    graphs: [Graph; 2],
    /// The calls that both sides make, but from different numbers of places or to different copies.
    reshaped: HashSet<Pair>,
    /// For each side, the other's calls that it makes through functions in between.
    indirect: [HashSet<Pair>; 2],
}

impl Calls {
    pub fn new(trees: &[CallTree; 2]) -> Self {
        let own = |side: usize, key: Key| trees[side].function_own[key].value;
        let change = |key| (own(1, key) - own(0, key)).abs();
        let graphs = trees.each_ref().map(|tree| Graph::of(tree, change));
        let [before, after] = &graphs;
        let reshaped = before.edges.iter().filter_map(|(pair, ways)| {
            let others = after.edges.get(pair)?.clone();
            is_reshaped([&before.ways[ways.clone()], &after.ways[others]]).then_some(*pair)
        });
        let mut calls = Self {
            reshaped: reshaped.collect(),
            graphs,
            indirect: Default::default(),
        };
        calls.indirect = [0, 1].map(|side| calls.unshared(side, &trees[side]).1);
        calls
    }

    /// Also gives each call of the other side that this one makes through further functions.
    fn unshared(&self, side: usize, tree: &CallTree) -> (Unshared, HashSet<Pair>) {
        let other = &self.graphs[1 - side].edges;
        let (mut unshared, mut indirect) = (Unshared::default(), HashSet::default());
        for node in &tree.calls {
            let call = node.item;
            let head = node
                .parent
                .zip(tree.caller(node))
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

    /// For each call of a side, the functions that may hold its code in the other build: its callers
    /// up to the last shared one, and those that may have reached it by a tail call.
    pub fn holders<'a>(&'a self, side: usize, tree: &'a CallTree) -> impl Fn(usize) -> Vec<Key> {
        let (unshared, graph) = (self.unshared(side, tree).0, &self.graphs[side]);
        move |call| {
            let sites = unshared.sites(unshared.heads[call]);
            let holders = sites.flat_map(|site| graph.targets(site).chain([site.0]));
            let function = tree.calls[call].item.function;
            let mut holders = Vec::from_iter(holders.filter(|&holder| holder != function));
            holders.sort_unstable();
            holders.dedup();
            holders
        }
    }
}
