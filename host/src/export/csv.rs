//! The table `functions` as CSV, with the fixed columns that scripts rely on.

use anyhow::Result;
use hieronymus_catalogs::English;
use hieronymus_report::text::json::{self, Json};
use hieronymus_report::{Query, Resolved, Row, State, Table};

use crate::csv;

/// Only a run with `COUNT` has a last column, `calls`.
const TITLES: [&str; 10] = [
    "module",
    "function",
    "file",
    "self_percent",
    "total_percent",
    "self",
    "total",
    "unit",
    "waiting_seconds",
    "ready_seconds",
];

pub fn write(resolved: &Resolved) -> Result<String> {
    let query = Query::new(resolved, &English);
    let tables = query.table("functions");
    let record = |table: &Table, row: &Row| {
        let mut members = json::record(&query, table, row);
        for id in ["self", "total"] {
            let part = table.value(row, id).number().unwrap_or(0) as f64;
            let percent = 100.0 * part / resolved.total().max(1) as f64;
            members.push((
                format!("{id}_percent"),
                Json::Number(format!("{percent:.3}")),
            ));
        }
        members.push(("unit".into(), resolved.unit().unwrap_or("seconds").into()));
        for (id, state) in [("waiting", State::Waiting), ("ready", State::Ready)] {
            // Scripts read these as numbers, so they are 0 in a run without `WAITS`.
            let is_kept = resolved.keeps_state(state) && resolved.measure().is_none();
            let otherwise = is_kept.then_some(0).into();
            let seconds = members.iter().find(|(name, _)| name == id);
            let seconds = seconds.map_or(otherwise, |(_, seconds)| seconds.clone());
            members.push((format!("{id}_seconds"), seconds));
        }
        members
    };
    let records = (tables.iter()).flat_map(|table| table.rows.iter().map(|row| record(table, row)));
    let mut titles = Vec::from(TITLES);
    titles.extend(resolved.counts_calls().then_some("calls"));
    Ok(csv::lines(&titles, records))
}
