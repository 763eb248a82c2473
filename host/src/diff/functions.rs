//! Compares the self and total amounts of the functions in one part.
//!
//! They come from the stacks and not from a table: a function's copies count once in its total, and
//! only the calls tell which time has moved.
//!
//! Any rebuild shifts a little time between functions. So a function is held to the wide noise of
//! independent draws, unless the whole has changed: then the noise of our schedule says where.

use std::cell::LazyCell;

use hieronymus_recording::TaskId;
use hieronymus_report::States;

use super::basis::Basis;
use super::estimate::{Estimate, Judge, Verdict};
use super::moves::{self, Inflow};
use super::names::{Key, Matched};
use super::part::Part;
use super::stacks::CallTree;
use super::table::{Row, RowKey, Table};
use crate::measure;

/// A function is a place of the whole's change only if it has this part of that.
const LEAST_PART: f64 = 0.25;

pub struct Functions {
    pub part: Part,
    pub trees: [CallTree; 2],
    pub judge: Judge,
    /// By key, the verdict on each function's self.
    pub verdicts: Vec<Verdict>,
}

/// The whole's verdict, and the judge that finds the rows which share it.
#[derive(Clone, Copy)]
struct Placing {
    verdict: Verdict,
    judge: Judge,
}

impl Functions {
    /// Also gives the part's tables.
    pub fn compare(basis: &Basis, part: Part) -> (Self, Vec<Table>) {
        let mut functions = Self {
            part,
            trees: (basis.sides.each_ref()).map(|jobs| CallTree::new(basis, part, jobs)),
            judge: basis.judge_of_samples(),
            verdicts: vec![Verdict::Noise; basis.matched.count()],
        };
        let own = functions.own(&basis.matched);
        for (key, row) in &own {
            functions.verdicts[*key] = row.verdict.unwrap_or(Verdict::Noise);
        }
        let counted = match basis.states() {
            States::All => "Elapsed",
            States::Only(_) => measure::title(&basis.sides[0][0].run.resolved),
        };
        let [own_title, total_title] = match part.is_outside_frames() {
            true => ["Self", "Total"],
            false => ["Function's self", "Function's total"],
        };
        let table = |id, title, rows| {
            let (id, title) = (
                format!("{id}{}", part.id()),
                format!("{title}{}", part.words()),
            );
            Table::new(id, &title, basis.scale(part), rows).ranked()
        };
        let all = Row::judged("all functions", functions.wholes(), functions.judge);
        let own = own.into_iter().map(|(_, row)| row).collect();
        let totals = functions.totals(&basis.matched);
        let is_brief = part.is_outside_frames();
        let tables = vec![
            table(
                "all_functions",
                counted,
                vec![all.of(RowKey::NONE, "self").whole()],
            ),
            table("functions", own_title, own).brief_if(is_brief),
            table("functions", total_title, totals).brief_if(is_brief),
        ];
        (functions, tables)
    }

    pub fn wholes(&self) -> [Estimate; 2] {
        self.trees.each_ref().map(|tree| tree.whole)
    }

    pub fn quanta(&self) -> [f64; 2] {
        self.trees.each_ref().map(|tree| tree.quantum)
    }

    /// The verdict on some tasks together, which are given with the indices of their jobs.
    pub fn verdict_on_tasks(&self, basis: &Basis, tasks: &[(usize, TaskId)]) -> Verdict {
        let by_job = Vec::from_iter(self.trees.iter().flat_map(|tree| &tree.tasks));
        let amounts = basis.estimates(|job| {
            let own = tasks.iter().filter(|it| it.0 == job.index);
            let amounts = own.filter_map(|it| by_job[job.index].get(it.1.0 as usize));
            amounts.fold(Estimate::default(), |sum, amount| sum + *amount)
        });
        self.judge.verdict(amounts).0
    }

    fn placing(&self, rows: &[(Key, [Estimate; 2])]) -> Option<Placing> {
        let (wholes, verdict) = (self.wholes(), self.judge.verdict(self.wholes()).0);
        let least = LEAST_PART * (wholes[1].value - wholes[0].value).abs();
        let large = rows
            .iter()
            .filter(|row| row.1.iter().any(|it| it.value > least));
        (verdict != Verdict::Noise).then(|| Placing {
            verdict,
            judge: self.judge.placing_among(large.count()).at_least(least),
        })
    }

    /// The functions that have any of an amount, with that on each side.
    fn amounts(&self, of: fn(&CallTree) -> &[Estimate]) -> Vec<(Key, [Estimate; 2])> {
        let [before, after] = self.trees.each_ref().map(of);
        let all = before.iter().zip(after).map(|(a, b)| [*a, *b]).enumerate();
        Vec::from_iter(all.filter(|row| row.1.iter().any(|it| it.value != 0.0)))
    }

    /// A row for each function's self.
    fn own(&self, matched: &Matched) -> Vec<(Key, Row)> {
        let amounts = self.amounts(|tree| &tree.function_own);
        let (judge, placing) = (self.judge.among(amounts.len()), self.placing(&amounts));
        let inflows = LazyCell::new(|| moves::inflows(&self.trees));
        let row = |(key, measured): (Key, [Estimate; 2])| {
            let judged = |estimates, judge| {
                let row = Row::judged(matched.label(key), estimates, judge);
                allowing_for_moves(row, estimates, judge, matched, |to| inflows[to][key])
            };
            let row = judged(
                Estimate::drawn(measured, self.wholes(), self.quanta()),
                judge,
            );
            let placed = placing
                .filter(|it| row.verdict != Some(it.verdict))
                .and_then(|it| {
                    Some(judged(measured, it.judge)).filter(|row| row.verdict == Some(it.verdict))
                });
            let mut row = placed.unwrap_or(row).of(RowKey::Function(key), "self");
            let earlier = matched
                .earlier_label(key)
                .filter(|_| row.verdict < Some(Verdict::Moved));
            row.remark = row.remark.or(earlier.map(|label| format!("was {label}")));
            (key, row)
        };
        amounts.into_iter().map(row).collect()
    }

    /// A row for the total of each function that calls another. Inlining and tail calls change totals
    /// too, so they fail no build.
    fn totals(&self, matched: &Matched) -> Vec<Row> {
        let mut is_caller = vec![false; matched.count()];
        for tree in &self.trees {
            (tree.calls.iter().filter_map(|it| tree.caller(it)))
                .for_each(|key| is_caller[key] = true);
        }
        let mut amounts = self.amounts(|tree| &tree.function_totals);
        amounts.retain(|&(key, _)| is_caller[key]);
        let (judge, placing) = (self.judge.among(amounts.len()), self.placing(&amounts));
        let row = |(key, amounts)| {
            let estimates = Estimate::drawn(amounts, self.wholes(), self.quanta());
            let is_noise = judge.verdict(estimates).0 == Verdict::Noise;
            let placing =
                placing.filter(|it| is_noise && it.judge.verdict(estimates).0 == it.verdict);
            let judge = placing.map_or(judge, |it| it.judge);
            (Row::judged(matched.label(key), estimates, judge).informing())
                .of(RowKey::Function(key), "total")
        };
        amounts.into_iter().map(row).collect()
    }
}

/// A change is `Moved` unless it is real beyond all that may have moved. If little has moved, and only
/// the scatter of that leaves the change in doubt, it is noise. `inflow` gives what has moved into the
/// function on the way to a side.
fn allowing_for_moves(
    mut row: Row,
    mut estimates: [Estimate; 2],
    judge: Judge,
    matched: &Matched,
    inflow: impl Fn(usize) -> Inflow,
) -> Row {
    let (larger, direction) = match row.verdict {
        Some(Verdict::Slower) => (1, "from"),
        Some(Verdict::Faster) => (0, "to"),
        _ => return row,
    };
    let (inflow, change) = (inflow(larger), row.values[larger] - row.values[1 - larger]);
    estimates[1 - larger] = estimates[1 - larger] + inflow.amount;
    // The others may have lost any amount that the threshold would pass over.
    let unseen = (judge.threshold() * inflow.others).min(2.0 * inflow.room);
    let (verdict, noise) = judge.at_least(unseen).verdict(estimates);
    if Some(verdict) == row.verdict {
        return row;
    }
    if inflow.amount.value >= change / 2.0 {
        row.verdict = Some(Verdict::Moved);
        row.remark = (inflow.source).map(|it| format!("{direction} {}", matched.label(it)));
    } else {
        (row.verdict, row.noise) = (Some(Verdict::Noise), Some(noise + inflow.amount.value));
    }
    row
}
