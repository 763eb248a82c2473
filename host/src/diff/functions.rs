//! Compares the self and total amounts of the functions.
//!
//! They come from the stacks and not from a table: a function's copies count once in its total, and
//! only the calls tell which time has moved.

use std::collections::BTreeMap;

use hieronymus_report::text::json::{Json, Members};

use super::estimate::{Judge, Verdict};
use super::moves::Moves;
use super::names::{Key, Matched};
use super::stacks::{Run, estimates, own_amounts};
use super::table::Row;
use crate::stack_tree;

/// The row for the sum of all functions.
pub fn all(runs: &[Run; 2], judge: Judge) -> Row {
    let amounts = runs
        .each_ref()
        .map(|run| run.own.iter().fold(0.0, |sum, it| sum + it));
    Row::judged("all functions", estimates(runs, amounts), judge).of(Members::new(), "self")
}

fn json_key(matched: &Matched, key: Key) -> Members {
    let (module, function) = matched.name(key);
    [
        ("module".into(), module.into()),
        ("function".into(), Json::Text(function)),
    ]
    .into()
}

/// A row for each function's self. A change is `Moved` unless it is real beyond all that may have
/// moved. If little has moved, and only the scatter of that leaves the change in doubt, it is noise.
pub fn own(runs: &[Run; 2], matched: &Matched, judge: Judge) -> BTreeMap<Key, Row> {
    let all = own_amounts(runs, matched.count());
    let amounts = Vec::from_iter(
        all.iter()
            .copied()
            .enumerate()
            .filter(|it| it.1 != [0.0; 2]),
    );
    let judge = judge.among(amounts.len());
    let moves = Moves::new(runs, &all);
    let inflows = [0, 1].map(|to| moves.inflows(to));
    let row = |(key, amounts): (Key, [f64; 2])| {
        let mut estimates = estimates(runs, amounts);
        let mut row =
            Row::judged(matched.label(key), estimates, judge).of(json_key(matched, key), "self");
        let (larger, direction) = match row.verdict {
            Some(Verdict::Slower) => (1, "from"),
            Some(Verdict::Faster) => (0, "to"),
            _ => return (key, row),
        };
        let inflow = inflows[larger][key];
        let change = amounts[larger] - amounts[1 - larger];
        estimates[1 - larger] += inflow.amount;
        let (verdict, noise) = judge.verdict(estimates);
        match inflow.source.filter(|_| Some(verdict) != row.verdict) {
            Some((source, _)) if inflow.amount.value >= change / 2.0 => {
                row.verdict = Some(Verdict::Moved);
                row.remark = Some(format!("  {direction} {}", matched.label(source)));
            }
            Some(_) => {
                (row.verdict, row.noise) =
                    (Some(Verdict::Noise), Some(noise + inflow.amount.value));
            }
            None => {}
        }
        (key, row)
    };
    amounts.into_iter().map(row).collect()
}

/// A row for the total of each function that calls another. Inlining and tail calls change totals
/// too, so they fail no build.
pub fn totals(runs: &[Run; 2], matched: &Matched, judge: Judge) -> Vec<Row> {
    let (mut totals, mut calls) = (
        vec![[0.0; 2]; matched.count()],
        vec![false; matched.count()],
    );
    for (side, run) in runs.iter().enumerate() {
        let function = |at: usize| Some(run.calls[at].item.function);
        for (key, total) in stack_tree::sum_once(&run.calls, &run.totals, function) {
            totals[key][side] = total;
        }
        (run.calls.iter().filter_map(|it| run.caller(it))).for_each(|key| calls[key] = true);
    }
    let amounts = Vec::from_iter(totals.into_iter().enumerate().filter(|it| calls[it.0]));
    let judge = judge.among(amounts.len());
    let row = |(key, amounts)| {
        Row::informing(matched.label(key), estimates(runs, amounts), judge)
            .of(json_key(matched, key), "total")
    };
    amounts.into_iter().map(row).collect()
}
