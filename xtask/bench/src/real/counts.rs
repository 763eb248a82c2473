//! Counts the calls that each listed line asks for, and holds them to the truth.

use super::profiles::STACK_BYTES;
use super::{File, copy};
use crate::runs::in_parallel;
use crate::table::{Table, Unit};
use serde_json::Value;
use std::collections::BTreeMap;

/// Begins a line of the list that is for this check. The value of `COUNT` and the command follow.
pub const KEYWORD: &str = "COUNT=";

struct Outcome {
    /// By frame: what the report says, and the truth.
    calls: BTreeMap<String, (u64, u64)>,
    /// The report's notes on functions that it has refused, and the like.
    refused: Vec<String>,
}

fn count(files: &[File], line: &str) -> Result<Outcome, String> {
    let (count, command) = line.split_once(' ').ok_or("it has no command")?;
    let sim = copy(files)
        .sim()
        .option("--stack", STACK_BYTES)
        .truth_calls();
    let run = sim
        .args("profile format=json")
        .arg(count)
        .arg(&format!("run={command}"))
        .run();
    let report = serde_json::from_str::<Value>(&run.stdout).ok();
    let Some(report) = report.filter(|_| run.code == 0 && !run.stderr.contains("has crashed"))
    else {
        return Err(format!("it did not run:\n{}", run.stderr.trim_end()));
    };
    let text = |row: &Value, key: &str| row[key].as_str().unwrap_or_default().to_owned();
    let mut calls = BTreeMap::<String, (u64, u64)>::new();
    for row in report["tables"]["counted_functions"]
        .as_array()
        .into_iter()
        .flatten()
    {
        let frame = format!("{}`{}", text(row, "module"), text(row, "function"));
        calls.entry(frame).or_default().0 += row["calls"].as_u64().unwrap_or(0);
    }
    for (stack, entries) in run.truth_calls().stacks {
        let [.., caller, callee] = &stack[..] else {
            continue;
        };
        // A library's calls of itself pass no slot.
        let module = callee.split_inclusive('`').next().unwrap_or_default();
        if let Some(counted) = calls.get_mut(callee)
            && !(module.ends_with(".library`") && caller.starts_with(module))
        {
            counted.1 += entries;
        }
    }
    let notes = report["notes"].as_array().into_iter().flatten();
    let refused = notes.filter(|it| text(it, "kind").starts_with("probe_"));
    let refused = refused.map(|it| text(it, "text")).collect();
    Ok(Outcome { calls, refused })
}

/// Prints the table of counts, and returns what failed.
pub fn check(files: &[File], lines: &[&str]) -> Vec<String> {
    let mut table = Table::new(
        "Counted calls",
        &["Line", "Functions", "Exact", "Calls", "True calls"],
    );
    let (mut failures, mut notes) = (Vec::new(), Vec::new());
    for (line, outcome) in lines
        .iter()
        .zip(in_parallel(lines, |line| count(files, line)))
    {
        let Outcome { calls, refused } = match outcome {
            Ok(outcome) if !outcome.calls.is_empty() => outcome,
            other => {
                let reason = other.err().unwrap_or("no call was counted".into());
                failures.push(format!("{line}: {reason}"));
                continue;
            }
        };
        let wrong = Vec::from_iter(calls.iter().filter(|(_, it)| it.0 != it.1));
        failures.extend(wrong.iter().map(|(frame, (stated, truth))| {
            format!("{line}: {frame} has {stated} calls, and truly {truth}")
        }));
        let sum = |part: fn(&(u64, u64)) -> u64| calls.values().map(part).sum::<u64>();
        let functions = [calls.len(), calls.len() - wrong.len()].map(|it| it as u64);
        let figures = functions
            .into_iter()
            .chain([sum(|it| it.0), sum(|it| it.1)]);
        table.add(
            [format!("`{line}`")]
                .into_iter()
                .chain(figures.map(|it| Unit::Count.show(it as f64))),
        );
        notes.extend(refused);
    }
    if !lines.is_empty() {
        println!("{table}");
        notes.iter().for_each(|note| println!("{note}\n"));
    }
    failures
}
