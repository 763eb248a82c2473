//! How much of a function's gain has only moved there from its callers or callees.
//!
//! Time can move only along a call that the two builds do not share. Where a call is gone, its
//! callee's time may now be the caller's. Where a call is new, the callee may have taken what the
//! caller has lost. Across a call that stayed as it was, nothing moves.
//!
//! Those calls make a network, through which as much as possible flows from the functions that have lost
//! time to those that have gained it. So each loss excuses one gain, and a gain that is left is real.

use std::collections::BTreeMap;

use super::calls::Calls;
use super::estimate::Estimate;
use super::flow::Network;
use super::names::Key;
use super::stacks::CallTree;

/// A source is looked for through so many functions that only pass the time on.
const MOST_STEPS: usize = 12;

/// The time that may have moved into one function.
#[derive(Clone, Copy, Default)]
pub struct Inflow {
    pub amount: Estimate,
    /// The function that most of it came from, which has lost self time.
    pub source: Option<Key>,
    /// The self of the other functions that could have given it more, and the most that it could get.
    pub others: f64,
    pub room: f64,
}

/// Each side's self amounts below unshared calls, by the function and by each function that may hold it in
/// the other build.
type Unshared = [((Key, Key), [f64; 2])];

/// For each side and by key, what may have moved into each function on the way there from the other.
pub fn inflows(trees: &[CallTree; 2]) -> [Vec<Inflow>; 2] {
    let (calls, mut unshared) = (Calls::new(trees), Vec::new());
    let holders = [0, 1].map(|side| calls.holders(side, &trees[side]));
    let mut with_self = Vec::new();
    for (side, tree) in trees.iter().enumerate() {
        let all = (0..tree.calls.len()).filter(|&call| tree.own[call] != 0.0);
        with_self.extend(all.map(|call| (tree.calls[call].item.function, side, call)));
    }
    with_self.sort_unstable();
    // One function at a time, its amounts by holder.
    let (mut amounts, mut held) = (vec![[0.0; 2]; trees[0].function_own.len()], Vec::new());
    for of_function in with_self.chunk_by(|a, b| a.0 == b.0) {
        for &(_, side, call) in of_function {
            for holder in holders[side](call) {
                held.extend((amounts[holder] == [0.0; 2]).then_some(holder));
                amounts[holder][side] += trees[side].own[call];
            }
        }
        let function = of_function[0].0;
        unshared.extend(
            held.drain(..)
                .map(|it| ((function, it), std::mem::take(&mut amounts[it]))),
        );
    }
    [0, 1].map(|to| Moves::new(trees, to, &unshared).inflows())
}

/// The flow on the way to one side.
struct Moves<'a> {
    trees: &'a [CallTree; 2],
    to: usize,
    network: Network,
    /// By key: the function that it was before it was renamed.
    earlier: Vec<Option<Key>>,
}

impl<'a> Moves<'a> {
    fn new(trees: &'a [CallTree; 2], to: usize, unshared: &Unshared) -> Self {
        let (from, into) = (&trees[1 - to], &trees[to]);
        let losses =
            (from.function_own.iter().zip(&into.function_own)).map(|(a, b)| a.value - b.value);
        let mut network = Network::new(losses.collect(), 1e-6 * into.quantum);
        // By holder: the edges from the functions that have gone, and those to the new ones.
        let mut lone = BTreeMap::<Key, [Vec<usize>; 2]>::new();
        for &((function, holder), amounts) in unshared {
            let (edge, other, end) = match amounts[to] - amounts[1 - to] {
                gain if gain > 0.0 => (network.connect(holder, function, gain), from, 1),
                gain => (network.connect(function, holder, -gain), into, 0),
            };
            if other.function_totals[function].value == 0.0 {
                lone.entry(holder).or_default()[end].push(edge);
            }
        }
        let mut moves = Self {
            trees,
            to,
            earlier: vec![None; network.excess.len()],
            network,
        };
        moves.send_to_renamed(lone.into_values().collect());
        moves.network.fill();
        moves
    }

    fn own(&self, key: Key) -> [Estimate; 2] {
        self.trees.each_ref().map(|tree| tree.function_own[key])
    }

    fn quanta(&self) -> [f64; 2] {
        self.trees.each_ref().map(|tree| tree.quantum)
    }

    /// A function that has gone and a new one that takes as long in its place are most likely one. They are
    /// served first, so that a gain which is left stays with the function that has it.
    fn send_to_renamed(&mut self, mut groups: Vec<[Vec<usize>; 2]>) {
        // The holders with the fewest are the nearest.
        groups.sort_by_key(|[gone, new]| gone.len() + new.len());
        let mut is_taken = vec![false; self.earlier.len()];
        let sides = [1 - self.to, self.to];
        for group in groups {
            let [mut gone, mut new] = [0, 1].map(|end| {
                let ends = group[end]
                    .iter()
                    .map(|&edge| (self.network.ends(edge)[end], edge));
                let free = ends.filter(|&(key, _)| !is_taken[key]);
                let mut all = Vec::from_iter(
                    free.map(|(key, edge)| (self.own(key)[sides[end]].value, key, edge)),
                );
                all.sort_by(|a, b| a.0.total_cmp(&b.0));
                all
            });
            while let Some((&one, &other)) = gone.last().zip(new.last()) {
                let quanta = sides.map(|side| self.quanta()[side]);
                let is_renamed = Estimate::agree(Estimate::sampled([one.0, other.0], quanta));
                if is_renamed {
                    self.network.send([one.2, other.2]);
                    (is_taken[one.1], is_taken[other.1]) = (true, true);
                    self.earlier[other.1] = Some(one.1);
                }
                gone.pop_if(|_| is_renamed || one.0 >= other.0);
                new.pop_if(|_| is_renamed || one.0 < other.0);
            }
        }
    }

    /// By key: the sum of the others among which a gain that is left may be chance, with the variance of
    /// that sum's change.
    fn others(&self) -> Vec<Estimate> {
        let wholes = self.trees.each_ref().map(|tree| tree.whole);
        let mut others = vec![Estimate::default(); self.earlier.len()];
        for group in self.network.lacking_groups() {
            let sums = [0, 1].map(|side| {
                group
                    .iter()
                    .map(|&key| self.own(key)[side].value)
                    .sum::<f64>()
            });
            for key in group {
                let rest = [0, 1].map(|side| (sums[side] - self.own(key)[side].value).max(0.0));
                let [before, after] =
                    Estimate::drawn(rest.map(Estimate::exact), wholes, self.quanta());
                others[key] = Estimate::new(rest[1 - self.to], before.variance + after.variance);
            }
        }
        others
    }

    /// By key: the function that has sent it most, other than to be renamed.
    fn senders(&self) -> Vec<Option<(Key, f64)>> {
        let mut is_renamed = vec![false; self.earlier.len()];
        (self.earlier.iter().flatten()).for_each(|&key| is_renamed[key] = true);
        let sender = |key| {
            let flows = self
                .network
                .entering(key)
                .map(|it| (self.network.ends(it)[0], self.network.flow(it)));
            let order = |it: &(Key, f64)| (!is_renamed[it.0], it.1.to_bits());
            flows.filter(|it| it.1 > 0.0).max_by_key(order)
        };
        (0..self.earlier.len()).map(sender).collect()
    }

    fn inflows(&self) -> Vec<Inflow> {
        let (others, senders) = (self.others(), self.senders());
        let loss = |key: Key| self.own(key)[1 - self.to].value - self.own(key)[self.to].value;
        let inflow = |key: Key| {
            let value = (self.network.excess[key] - loss(key)).max(0.0);
            // Chance in the others can bring no more than there is room for.
            let room: f64 = self
                .network
                .entering(key)
                .map(|edge| self.network.spare(edge))
                .sum();
            let variance =
                value * self.quanta()[1 - self.to] + others[key].variance.min(room * room);
            let upstream = std::iter::successors(senders[key], |&(from, _)| senders[from]);
            let gives_most =
                |&(from, _): &(Key, f64)| loss(from) > senders[from].map_or(0.0, |it| it.1);
            let source = upstream.take(MOST_STEPS).find(gives_most).map(|it| it.0);
            Inflow {
                amount: Estimate::new(value, variance),
                source: self.earlier[key].or(source),
                others: others[key].value,
                room,
            }
        };
        (0..self.earlier.len()).map(inflow).collect()
    }
}
