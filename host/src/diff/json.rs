//! A comparison as one JSON object, in the form of a report's.

use std::io::Write;

use anyhow::Result;
use hieronymus_catalogs::English;
use hieronymus_report::Query;
use hieronymus_report::text::json::{self, Json, Members};
use indexmap::IndexMap;

use super::job::Job;
use super::names::Matched;
use super::table::{Row, RowKey, Table};
use super::validity::return_code;
use super::{Comparison, Gate, Verdict};

const RUNS: [&str; 2] = ["before", "after"];

/// `top` cuts the tables as it does in text.
pub fn write(comparison: &Comparison, top: usize, out: &mut dyn Write) -> Result<()> {
    let (mut runs, mut notes) = (Members::new(), Vec::new());
    let (basis, matched) = (&comparison.basis, &comparison.basis.matched);
    for (side, jobs) in RUNS.into_iter().zip(&basis.sides) {
        let queries = Vec::from_iter(
            jobs.iter()
                .map(|job| Query::new(&job.run.resolved, &English)),
        );
        let file = |job: &Job| Json::from(job.name());
        let frames = jobs[0].framer.map(|_| jobs[0].frames().len() as u64);
        let code = return_code(&jobs[0]).map(|code| Json::Number(code.to_string()));
        let more = [
            ("file", file(&jobs[0])),
            ("frames", frames.into()),
            ("return_code", code.into()),
            ("files", Json::List(jobs.iter().map(file).collect())),
        ];
        runs.push((side.into(), with(json::run(&queries[0]), more)));
        for (job, query) in jobs.iter().zip(&queries) {
            let whose = || [("run", side.into()), ("file", file(job))];
            notes.extend(
                query
                    .notes()
                    .iter()
                    .map(|it| with(json::note(it, None), whose())),
            );
        }
    }
    let gate = if basis.settings.gate == Gate::Whole {
        "whole"
    } else {
        "all"
    };
    runs.push(("gate".into(), gate.into()));
    notes.extend(comparison.warnings.iter().map(|text| note("warning", text)));

    let (mut tables, mut findings) = (IndexMap::<_, IndexMap<_, Members>>::new(), Vec::new());
    let mut per_frame = Vec::new();
    for table in comparison.tables.iter().filter(|it| !it.rows.is_empty()) {
        let records = tables.entry(&*table.id).or_default();
        for row in table.shown(top).0 {
            let record = records.entry(&row.key).or_insert_with(|| key(matched, row));
            record.extend(members(table, row));
            findings.extend(
                (row.verdict == Some(Verdict::Slower)).then(|| finding(matched, table, row)),
            );
        }
        per_frame.extend(table.scale.is_per_frame.then(|| Json::from(&*table.id)));
    }
    per_frame.dedup();
    runs.push(("per_frame".into(), Json::List(per_frame)));
    let tables = tables
        .into_iter()
        .map(|(id, records)| (id, Vec::from_iter(records.into_values().map(Json::Object))));
    let verdict = match [Verdict::Slower, Verdict::Faster].map(|it| comparison.count(it)) {
        [0, 0] => "same",
        [0, _] => "faster",
        _ => "slower",
    };
    write_object(
        out,
        verdict,
        runs,
        &findings,
        &Vec::from_iter(tables),
        &notes,
    )
}

/// For runs that cannot be compared.
pub fn write_invalid(cause: &str, out: &mut dyn Write) -> Result<()> {
    write_object(
        out,
        "invalid",
        Members::new(),
        &[],
        &[],
        &[note("invalid", cause)],
    )
}

/// Each item of a list has a line, as in a report.
fn write_object(
    out: &mut dyn Write,
    verdict: &str,
    runs: Members,
    findings: &[Json],
    tables: &[(&str, Vec<Json>)],
    notes: &[Json],
) -> Result<()> {
    let list = |indent: &str, id: &str, items: &[Json]| {
        let lines = Vec::from_iter(items.iter().map(|item| format!("\n{indent}  {item}")));
        let end = if items.is_empty() {
            String::new()
        } else {
            format!("\n{indent}")
        };
        format!("\n{indent}\"{id}\": [{}{end}]", lines.join(","))
    };
    let tables = Vec::from_iter(tables.iter().map(|(id, rows)| list("    ", id, rows)));
    write!(
        out,
        "{{\n  \"verdict\": \"{verdict}\",\n  \"run\": {},",
        Json::Object(runs)
    )?;
    write!(out, "{},", list("  ", "findings", findings))?;
    write!(out, "\n  \"tables\": {{{}\n  }},", tables.join(","))?;
    Ok(writeln!(out, "{}\n}}", list("  ", "notes", notes))?)
}

fn with<const N: usize>(mut object: Json, more: [(&str, Json); N]) -> Json {
    if let Json::Object(members) = &mut object {
        members.extend(more.map(|(id, value)| (id.into(), value)));
    }
    object
}

fn note(kind: &str, text: &str) -> Json {
    let [kind, text] = [kind, text].map(Json::from);
    Json::object([
        ("kind", kind),
        ("text", text),
        ("table", Json::Null),
        ("run", Json::Null),
        ("file", Json::Null),
    ])
}

fn key(matched: &Matched, row: &Row) -> Members {
    match row.key {
        RowKey::Members(ref members) => members.clone(),
        RowKey::Function(key) => {
            let (module, function) = matched.name(key);
            let mut members = vec![
                ("module", module.into()),
                ("function", Json::Text(function)),
            ];
            members.extend(
                matched
                    .earlier_name(key)
                    .map(|it| ("function_before", Json::Text(it))),
            );
            Vec::from_iter(members.into_iter().map(|(id, value)| (id.into(), value)))
        }
    }
}

/// The column's own member has the later run's figure, as in that run's report.
fn members(table: &Table, row: &Row) -> Members {
    let number = |value: f64| match value / table.scale.factor {
        value if value.is_nan() => Json::Null,
        // Nanoseconds are the finest that any run has, and the rest is the rounding of sums.
        value => Json::Number(((value * 1e9).round() / 1e9).to_string()),
    };
    let mut members = vec![
        ("", number(row.values[1])),
        ("_before", number(row.values[0])),
    ];
    members.extend(row.noise.map(|noise| ("_noise", number(noise))));
    members.extend(row.word().map(|word| ("_verdict", word.into())));
    let moved = row
        .remark
        .as_deref()
        .filter(|_| row.verdict == Some(Verdict::Moved));
    members.extend(moved.map(|text| ("_moved", text.into())));
    Vec::from_iter(
        members
            .into_iter()
            .map(|(ending, value)| (format!("{}{ending}", row.column), value)),
    )
}

fn finding(matched: &Matched, table: &Table, row: &Row) -> Json {
    let [_, before, after, change, _, name] = row.cells();
    let text = format!(
        "{}: {name} went from {before} to {after} ({change}).",
        table.title
    );
    Json::object([
        ("kind", "slower".into()),
        ("text", Json::Text(text)),
        ("table", table.id.as_str().into()),
        ("row", Json::Object(key(matched, row))),
        ("column", row.column.into()),
    ])
}
