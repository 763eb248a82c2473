//! The game frame for which `TRIGGER` has ended the run.

use alloc::format;

use hieronymus_catalogs::Msg;

use super::finding::Finding;
use super::rule::Cell;
use crate::analysis::query::Query;
use crate::text::number::{decimal, millis};

pub(super) fn find(query: &Query) -> Option<Finding> {
    let (end, _) = query.resolved.profile.trigger?;
    let table = query.table("trigger").pop()?;
    let row = table.rows.first()?;
    let cell = Cell::new(&table, row, "length");
    let (task, length) = (query.short_task(row.key.part(0)), millis(cell.number()));
    let fact = match table.value(row, "median").number() {
        Some(median) => query.text(Msg::FindingTriggerUsual, &[&task, &length, &millis(median)]),
        None => query.text(Msg::FindingTrigger, &[&task, &length]),
    };
    let [from, until] = [cell.beside("start"), end].map(|time| decimal(time, 1_000_000, 3));
    let advice = query.text(Msg::AdviceTrigger, &[&format!("FROM={from} UNTIL={until}")]);
    Some(Finding {
        advises_option: true,
        ..cell.finding("trigger", fact, advice)
    })
}
