//! Compares counted calls. They are exact, but fail no build: more calls may take less time.

use std::collections::BTreeMap;

use hieronymus_catalogs::English;
use hieronymus_report::{Name, Namer, Query};

use super::estimate::{Estimate, Judge};
use super::side::Side;
use super::stacks::Basis;
use super::table::{Row, Table};

/// The calls of each function and on each file, if both runs have counted the same.
pub fn compare(basis: &Basis, judge: Judge) -> Vec<Table> {
    let asked = basis
        .sides
        .each_ref()
        .map(|side| side.resolved.profile.counts().asked.as_deref());
    let [Some(before), Some(after)] = asked else {
        return Vec::new();
    };
    let mut tables = Vec::new();
    if before.count.eq_ignore_ascii_case(&after.count) {
        let title = if basis.is_per_frame() {
            "Calls per frame"
        } else {
            "Calls"
        };
        let calls = basis
            .sides
            .each_ref()
            .map(|side| calls(side, basis.is_per_frame()));
        tables.push(table(title, calls, judge));
    }
    if before.files && after.files {
        tables.push(table(
            "Calls on files",
            basis.sides.each_ref().map(file_calls),
            judge,
        ));
    }
    tables
}

fn calls(side: &Side, is_per_frame: bool) -> Vec<(String, f64)> {
    let counts = side.resolved.profile.counts();
    let frames = side
        .busiest_framer()
        .and_then(|task| counts.frames_of(task));
    let functions = side.resolved.counted_functions().into_iter();
    Vec::from_iter(functions.map(|function| {
        let (library, name) = counts.function(function.id);
        let calls = match frames.filter(|_| is_per_frame) {
            Some(frames) => {
                let calls = frames
                    .calls
                    .get(function.id.0 as usize)
                    .map_or(0, |it| it.calls);
                calls as f64 / frames.frames.max(1) as f64
            }
            None => function.calls as f64,
        };
        (format!("{library}`{name}"), calls)
    }))
}

fn file_calls(side: &Side) -> Vec<(String, f64)> {
    let mut rows = Vec::new();
    let query = Query::new(&side.resolved, &English);
    let Some(table) = query.table("files").pop() else {
        return rows;
    };
    let namer = Namer::new(&query, &table);
    for file in side.resolved.files() {
        let (name, it) = (namer.name(&Name::File(file.id)), file.sums);
        let kinds = ["opens", "failed opens", "reads", "writes", "seeks"].into_iter();
        let counts = kinds.zip([it.opens, it.failed_opens, it.reads, it.writes, it.seeks]);
        rows.extend(counts.map(|(kind, count)| (format!("{kind} of {name}"), count as f64)));
    }
    rows
}

fn table(title: &str, sides: [Vec<(String, f64)>; 2], judge: Judge) -> Table {
    let mut both = BTreeMap::<String, [Estimate; 2]>::new();
    for (index, rows) in sides.into_iter().enumerate() {
        for (name, calls) in rows.into_iter().filter(|row| row.1 != 0.0) {
            both.entry(name).or_default()[index].value += calls;
        }
    }
    let rows = both.into_iter();
    Table::ranked(
        title.into(),
        rows.map(|(name, it)| Row::informing(&name, it, judge)),
    )
}
