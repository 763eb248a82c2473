//! Follows the allocations of each listed command, and holds them to the truth.

use super::profiles::STACK_BYTES;
use super::{File, copy};
use crate::runs::in_parallel;
use crate::table::{Table, Unit};
use hieronymus_tests::Allocations;

/// Begins a line of the list that is for this check. The command follows.
pub const KEYWORD: &str = "MEMORY ";

/// What the report says, and the truth.
fn follow(files: &[File], line: &str) -> Result<[Allocations; 2], String> {
    let sim = copy(files)
        .sim()
        .option("--stack", STACK_BYTES)
        .truth_memory();
    let command = format!("run={}", &line[KEYWORD.len()..]);
    let run = sim.args("profile memory format=json").arg(&command).run();
    match serde_json::from_str(&run.stdout) {
        Ok(report) if run.code == 0 && !run.stderr.contains("has crashed") => {
            Ok([Allocations::of_report(&report), run.truth_memory()])
        }
        _ => Err(format!("it did not run:\n{}", run.stderr.trim_end())),
    }
}

/// Prints the table of allocations, and returns what failed.
pub fn check(files: &[File], lines: &[&str]) -> Vec<String> {
    let titles = &[
        "Line",
        "Stacks",
        "Wrong",
        "Allocations",
        "Bytes",
        "Peak",
        "Left",
    ];
    let (mut table, mut failures) = (Table::new("Memory", titles), Vec::new());
    for (line, outcome) in lines
        .iter()
        .zip(in_parallel(lines, |line| follow(files, line)))
    {
        let [stated, truth] = match outcome {
            Ok(both) if !both[1].0.is_empty() => both,
            other => {
                failures.push(format!(
                    "{line}: {}",
                    other.err().unwrap_or("nothing was allocated".into())
                ));
                continue;
            }
        };
        let wrong = stated.differences(&truth);
        let figures = [truth.0.len() as u64, wrong.len() as u64]
            .into_iter()
            .chain(stated.sum(|_| true));
        table.add(
            [format!("`{line}`")]
                .into_iter()
                .chain(figures.map(|it| Unit::Count.show(it as f64))),
        );
        failures.extend(wrong.iter().map(|it| format!("{line}: {it}")));
    }
    if !lines.is_empty() {
        println!("{table}");
    }
    failures
}
