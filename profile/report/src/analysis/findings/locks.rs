//! The findings of a run with `LOCKS`.

use alloc::string::String;
use alloc::vec::Vec;

use hieronymus_catalogs::Msg;
use hieronymus_recording::Micros;

use super::finding::Finding;
use super::rule::{Cell, reaches};
use crate::analysis::query::Query;
use crate::analysis::table::{Name, Row, Table};
use crate::analysis::tables::locks::from_own_call;
use crate::model::state::State;
use crate::model::tally::Tally;
use crate::text::number::{duration, percent, seconds};

/// A task of lower priority must have kept another waiting for so long at a stretch: half of a short sound buffer.
const LONG_INVERSION: Micros = 10_000;
/// A lock must take this percentage of a task's time, and this much in all.
const PERCENT: u64 = 10;
const LEAST: Micros = 30_000;
const MOST_OF_A_KIND: usize = 3;
/// How many functions of a chain are named.
const NAMED: usize = 3;

pub(super) fn find(query: &Query) -> Vec<Finding> {
    let Some(table) = query.table("locks").pop() else {
        return Vec::new();
    };
    let mut findings = inversions(query, &table);
    findings.extend(contentions(query, &table));
    (findings.iter_mut()).for_each(|it| it.evidence.state = State::Waiting);
    findings
}

fn place(query: &Query, chain: &Name) -> String {
    match from_own_call(query, chain.functions()) {
        [] => "?".into(),
        chain => query.chain(&chain[..chain.len().min(NAMED)]),
    }
}

/// The waiter, where it waits, the holder, and where that is.
fn parties(query: &Query, table: &Table, row: &Row) -> [String; 4] {
    [
        query.short_task(row.key.part(0)),
        place(query, row.key.part(1)),
        query.short_task(row.key.part(3)),
        place(query, table.value(row, "holder_callers").name()),
    ]
}

fn inversions(query: &Query, table: &Table) -> Vec<Finding> {
    let cells = table
        .rows
        .iter()
        .map(|row| Cell::new(table, row, "inverted"));
    let mut cells =
        Vec::from_iter(cells.filter(|it| it.beside("longest_inverted") >= LONG_INVERSION));
    sort::descending(&mut cells, |it| it.number());
    let finding = |cell: &Cell| {
        let [task, waits_in, holder, holds_in] = parties(query, table, cell.row);
        let (longest, all) = (
            duration(1000 * cell.beside("longest_inverted")),
            seconds(cell.number()),
        );
        let fact = query.text(
            Msg::FindingInversion,
            &[&task, &longest, &all, &waits_in, &holder, &holds_in],
        );
        cell.finding(
            "priority_inversion",
            fact,
            query.advice(Msg::AdviceInversion),
        )
    };
    cells.iter().take(MOST_OF_A_KIND).map(finding).collect()
}

fn contentions(query: &Query, table: &Table) -> Vec<Finding> {
    let (states, mut sums) = (query.table("states").pop(), Tally::default());
    let key = |row: &Row| (row.key.part(0).clone(), row.key.part(2).clone());
    let holds = || {
        table
            .rows
            .iter()
            .filter(|it| it.is_detail)
            .map(|row| Cell::new(table, row, "seconds"))
    };
    holds().for_each(|it| sums.add(key(it.row), it.number()));
    let finding = |((task, lock), micros): ((Name, Name), Micros)| {
        let states = states.as_ref()?;
        let times = Cell::new(states, states.row(&[task.clone()].into())?, "running");
        let whole = query
            .resolved
            .profile
            .micros(times.number() + times.beside("ready") + times.beside("waiting"));
        let is_large = lock != Name::None && micros >= LEAST && reaches(micros, PERCENT, whole);
        let of_it = holds().filter(|it| is_large && key(it.row) == (task.clone(), lock.clone()));
        let worst = of_it.max_by_key(|it| it.number())?;
        let [task, waits_in, holder, holds_in] = parties(query, table, worst.row);
        let mut fact = query.text(
            Msg::FindingLock,
            &[&task, &percent(micros.min(whole), whole), &waits_in],
        );
        if *worst.row.key.part(3) != Name::None {
            fact = query.text(Msg::FindingLockHeld, &[&fact, &holder, &holds_in]);
        }
        Some(Finding {
            stake: micros,
            ..worst.finding("lock_contention", fact, query.advice(Msg::AdviceLock))
        })
    };
    sums.ranked()
        .into_iter()
        .filter_map(finding)
        .take(MOST_OF_A_KIND)
        .collect()
}
