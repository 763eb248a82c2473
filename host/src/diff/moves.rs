//! How much of a function's gain has only moved there from its callers or callees.
//!
//! Time can move only along a call that the two builds do not share. Where a call is gone, its
//! callee's time may now be the caller's. Where a call is new, the callee may have taken what the
//! caller has lost. Across a call that stayed as it was, nothing moves.

use std::collections::BTreeMap;

use super::calls::Calls;
use super::estimate::Estimate;
use super::names::Key;
use super::stacks::{Run, estimates};

/// The time that may have moved into one function.
#[derive(Clone, Copy, Default)]
pub struct Inflow {
    pub amount: Estimate,
    /// The function that most of it came from, and how much that was.
    pub source: Option<(Key, f64)>,
}

impl Inflow {
    fn add(&mut self, from: Key, amount: f64, variance: f64) {
        self.amount.value += amount;
        self.amount.variance += variance;
        if self.source.is_none_or(|(_, most)| amount > most) {
            self.source = Some((from, amount));
        }
    }
}

pub struct Moves<'a> {
    runs: &'a [Run; 2],
    /// By key: each run's self amount, and the part of it that lies below an unshared call.
    own: &'a [[f64; 2]],
    unshared: Vec<[f64; 2]>,
    /// The unshared amounts again, by the function and by each function that may hold it in the other build.
    by_holder: BTreeMap<(Key, Key), [f64; 2]>,
}

impl<'a> Moves<'a> {
    pub fn new(runs: &'a [Run; 2], own: &'a [[f64; 2]]) -> Self {
        let calls = Calls::new(runs);
        let mut moves = Self {
            runs,
            own,
            unshared: vec![[0.0; 2]; own.len()],
            by_holder: BTreeMap::new(),
        };
        for (side, run) in runs.iter().enumerate() {
            let holders = calls.holders(side, run);
            for (call, &amount) in run.own.iter().enumerate().filter(|it| *it.1 != 0.0) {
                let (function, holders) = (run.calls[call].item.function, holders(call));
                if !holders.is_empty() {
                    moves.unshared[function][side] += amount;
                }
                for holder in holders {
                    moves.by_holder.entry((function, holder)).or_default()[side] += amount;
                }
            }
        }
        moves
    }

    /// By key, what may have moved into each function on the way to the run `to` from the other.
    pub fn inflows(&self, to: usize) -> Vec<Inflow> {
        let gain = |amounts: [f64; 2]| amounts[to] - amounts[1 - to];
        let variance = |amounts| {
            estimates(self.runs, amounts)
                .iter()
                .map(|it| it.variance)
                .sum()
        };
        let mut inflows = vec![Inflow::default(); self.own.len()];
        // By key: how much its new callees have gained.
        let mut taken = vec![0.0; self.own.len()];
        for (&(function, holder), &amounts) in &self.by_holder {
            match gain(amounts) {
                gained if gained > 0.0 => taken[holder] += gained,
                gained => inflows[holder].add(function, -gained, variance(amounts)),
            }
        }
        let from_callees = Vec::from_iter(inflows.iter().map(|inflow| inflow.amount));
        for (&(function, holder), &amounts) in &self.by_holder {
            if gain(amounts) > 0.0 {
                let own = self.own[holder];
                let received = from_callees[holder].value + gain(self.unshared[holder]).max(0.0);
                let lost = (received - gain(own)).clamp(0.0, taken[holder]);
                let scatter: f64 = variance(own) + from_callees[holder].variance;
                let part = gain(amounts) / taken[holder];
                inflows[function].add(holder, part * lost, part * part * scatter);
            }
        }
        inflows
    }
}
