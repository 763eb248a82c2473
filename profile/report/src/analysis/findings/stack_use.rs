//! A stack that is nearly full.

use alloc::format;
use alloc::vec::Vec;

use hieronymus_catalogs::Msg;

use super::finding::Finding;
use super::rule::Cell;
use crate::analysis::query::Query;
use crate::analysis::table::{Row, Table};
use crate::analysis::tables::stack_use::deepest_calls;
use crate::model::profile::stack_peaks::Depth;
use crate::text::number::percent;

/// How many functions of the deepest sample are named.
const NAMED: usize = 4;

pub(super) fn find(query: &Query) -> Vec<Finding> {
    let peaks = &query.resolved.profile.stack_peaks;
    if !peaks.all().any(|(_, peak)| peak.deepest.is_tight()) {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for table in query.table("stack_use") {
        findings.extend(
            table
                .rows
                .iter()
                .filter_map(|row| judge(query, &table, row)),
        );
    }
    findings
}

fn judge(query: &Query, table: &Table, row: &Row) -> Option<Finding> {
    let (cell, name) = (Cell::new(table, row, "stack_peak"), row.key.part(0));
    let (used, size) = (cell.number(), cell.beside("stack_size"));
    let depth = Depth {
        used: used as u32,
        size: size as u32,
    };
    if !depth.is_tight() {
        return None;
    }
    let (task, share) = (query.short_task(name), percent(used, size));
    let mut fact = query.text(Msg::FindingStack, &[&task, &used, &size, &share]);
    let (calls, sampled) = (deepest_calls(table, row), cell.beside("sampled_peak"));
    if !calls.is_empty() {
        let calls = query.chain(&calls[..calls.len().min(NAMED)]);
        fact = match sampled == used {
            true => query.text(Msg::FindingStackIn, &[&fact, &calls]),
            false => query.text(Msg::FindingStackUnsampled, &[&fact, &sampled, &calls]),
        };
    }
    // Twice as much, since the figure is only the least that it needs.
    let wanted = (2 * used).next_power_of_two();
    let advice = match query.resolved.profile.task(name.task()?).program.as_str() {
        "" => query.text(Msg::AdviceThreadStack, &[&wanted]),
        _ => query.text(Msg::AdviceStack, &[&format!("$STACK:{wanted}")]),
    };
    // No time is at stake.
    Some(Finding {
        stake: 0,
        ..cell.finding("stack", fact, advice)
    })
}
