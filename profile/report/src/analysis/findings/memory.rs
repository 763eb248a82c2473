//! The findings of a run with `MEMORY`: growth, what is lost at exit, and blocks that only come and go.

use alloc::string::String;
use alloc::vec::Vec;

use hieronymus_catalogs::Msg;

use super::finding::Finding;
use super::rule::{Cell, FEWEST_SAMPLES, reaches};
use crate::analysis::memory::{Holding, Owner};
use crate::analysis::query::Query;
use crate::analysis::table::{Row, Table};
use crate::model::profile::memory::amounts::Figure;
use crate::text::number::seconds;

/// A rule has no more findings than this.
const MOST_FINDINGS: usize = 3;
/// So many callers of an owner are named, since it may be a wrapper.
const NAMED_CALLERS: usize = 2;
/// Short-lived blocks must be so many, and this percentage of their owner's.
const MANY_BLOCKS: u64 = 1000;
const SHORT_LIVED: u64 = 50;
/// Their allocating and freeing must take this percentage of the time, and that of the whole run.
const OF_TIME: u64 = 10;
const OF_RUN: u64 = 5;

/// An owner with its rows, the first of which is its own.
struct Suspect<'t> {
    query: &'t Query<'t>,
    owner: &'t Owner,
    table: &'t Table,
    rows: &'t [Row],
}

/// A finding, after what ranks it among those of its rule.
type Ranked = Option<([u64; 2], Finding)>;

/// Only the last rule rests on samples, and applies if `judges_time`.
pub fn find(query: &Query, judges_time: bool) -> Vec<Finding> {
    let Some(table) = query.table("memory_owners").pop() else {
        return Vec::new();
    };
    let rules: [fn(&Suspect) -> Ranked; 3] = [growth, lost, churn];
    let mut findings = Vec::new();
    for rule in &rules[..2 + usize::from(judges_time)] {
        let groups = table.rows.chunk_by(|_, next| next.is_detail);
        let owners = query.memory_owners().iter().zip(groups);
        let mut found = Vec::from_iter(owners.filter_map(|(owner, rows)| {
            rule(&Suspect {
                query,
                owner,
                table: &table,
                rows,
            })
        }));
        sort::descending(&mut found, |it| it.0);
        findings.extend(found.into_iter().take(MOST_FINDINGS).map(|it| it.1));
    }
    findings
}

impl Suspect<'_> {
    /// The index of the first of the owner's callers that has most of something.
    fn heaviest(&self, amount: &dyn Fn(&Holding) -> u64) -> usize {
        let callers = self.owner.callers.iter().enumerate().rev();
        callers.max_by_key(|it| amount(it.1)).map_or(0, |it| it.0)
    }

    /// The call, with the nearest callers that all but a tenth of `whole` has.
    fn place(&self, whole: u64, amount: &dyn Fn(&Holding) -> u64) -> String {
        let all = &self.owner.callers;
        let callers = all[self.heaviest(amount)].key.part(1).functions();
        let is_shared = |&count: &usize| {
            let has_them =
                |it: &&Holding| it.key.part(1).functions().starts_with(&callers[..count]);
            let amounts = all.iter().filter(has_them).map(amount);
            reaches(amounts.fold(0, u64::saturating_add), 90, whole)
        };
        let count = (1..=callers.len().min(NAMED_CALLERS)).rfind(is_shared);
        let call = self.owner.sum.key.part(0).functions();
        (self.query).chain(&[call, &callers[..count.unwrap_or(0)]].concat())
    }

    /// One that has no time at stake.
    fn finding(
        &self,
        row: usize,
        column: &'static str,
        kind: &'static str,
        fact: String,
        advice: Msg,
    ) -> Finding {
        let cell = Cell::new(self.table, &self.rows[row], column);
        Finding {
            stake: 0,
            ..cell.finding(kind, fact, self.query.advice(advice))
        }
    }
}

/// Behind a wrapper, one caller's growth may be lost among what the others hold for a while.
fn growth(suspect: &Suspect) -> Ranked {
    let Suspect { query, owner, .. } = *suspect;
    let rate = |it: &Holding| it.growth.as_ref().map_or(0, |it| it.per_second);
    let heaviest = suspect.heaviest(&rate);
    let (row, holding) = match owner.sum.growth {
        Some(_) => (0, &owner.sum),
        None => (1 + heaviest, owner.callers.get(heaviest)?),
    };
    let growth = holding.growth.as_ref()?;
    let place = suspect.place(growth.per_second, &rate);
    let (message, rank) = match holding.is_objects {
        true => (Msg::FindingObjectsGrow, [0, growth.per_second]),
        false => (Msg::FindingMemoryGrows, [growth.per_second, 0]),
    };
    let (from, until) = (seconds(growth.span.start), seconds(growth.span.end));
    let fact = query.text(message, &[&growth.per_second, &from, &until, &place]);
    let advice = Msg::AdviceMemoryGrows;
    Some((
        rank,
        suspect.finding(row, "growth", "memory_growth", fact, advice),
    ))
}

/// A library may keep what it has allocated in a program's task, so only a program's own calls count.
fn lost(suspect: &Suspect) -> Ranked {
    let (query, sum) = (suspect.query, &suspect.owner.sum);
    let [bytes, blocks] = [Figure::Lost, Figure::LostBlocks].map(|it| sum.amounts[it]);
    let is_of_program = |id| query.resolved.functions.is_in_program(id);
    (suspect.rows[0].function).filter(|&id| blocks != 0 && is_of_program(id))?;
    let (message, figure) = match sum.is_objects {
        true => (Msg::FindingObjectsLost, Figure::LostBlocks),
        false => (Msg::FindingMemoryLost, Figure::Lost),
    };
    let place = suspect.place(sum.amounts[figure], &|it| it.amounts[figure]);
    let fact = query.text(message, &[&sum.amounts[figure], &place]);
    let finding = suspect.finding(0, figure.id(), "memory_lost", fact, Msg::AdviceMemoryLost);
    Some(([bytes, blocks], finding))
}

fn churn(suspect: &Suspect) -> Ranked {
    let (query, amounts) = (suspect.query, &suspect.owner.sum.amounts);
    let (resolved, blocks) = (query.resolved, amounts[Figure::ShortLived]);
    let weight = Cell::new(suspect.table, &suspect.rows[0], "seconds").number();
    let stubs = query.time_in_stubs();
    let is_found = blocks >= MANY_BLOCKS
        && reaches(blocks, SHORT_LIVED, amounts[Figure::Allocations])
        && weight >= FEWEST_SAMPLES
        && reaches(weight, OF_TIME, resolved.total().saturating_sub(stubs))
        && reaches(
            weight,
            OF_RUN,
            resolved.unfiltered_total().saturating_sub(stubs),
        );
    is_found.then(|| {
        let place = suspect.place(blocks, &|it| it.amounts[Figure::ShortLived]);
        let fact = query.text(
            Msg::FindingShortLived,
            &[&blocks, &place, &query.share(weight)],
        );
        let finding = suspect.finding(0, "seconds", "short_lived", fact, Msg::AdviceShortLived);
        let stake = resolved.profile.micros(weight);
        ([weight, 0], Finding { stake, ..finding })
    })
}
