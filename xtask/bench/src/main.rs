//! Measures Hieronymus against its targets, and prints the figures as Markdown.
//!
//! `docs/benchmarks.md` gives the method. Like a test, a step that cannot be taken panics with
//! everything known about it. A missed target is a figure, and no error.

mod pc;
mod real;
mod recording;
mod rows;
mod runs;
mod table;
mod truth;
mod workloads;

use rows::GROUPS;
use std::env;
use std::process::ExitCode;
use std::time::Instant;
use table::Results;

fn main() -> ExitCode {
    let asked: Vec<String> = env::args().skip(1).collect();
    if let [chore, directory] = &asked[..]
        && chore == "check-real"
    {
        return real::check(directory.as_ref());
    }
    let is_known = |name: &&String| GROUPS.iter().any(|group| group.is_chosen_by(name));
    if let Some(unknown) = asked.iter().find(|name| !is_known(name)) {
        eprintln!("error: there is no row `{unknown}`. Give none for all, or some of these:");
        for group in GROUPS {
            eprintln!("  {:<15} {}", group.name, group.about);
        }
        return ExitCode::FAILURE;
    }
    let mut results = Results::default();
    for group in GROUPS {
        if asked.is_empty() || asked.iter().any(|name| group.is_chosen_by(name)) {
            eprintln!("== {}: {}", group.name, group.about);
            let start = Instant::now();
            (group.measure)(&mut results);
            eprintln!("== {}: took {} s", group.name, start.elapsed().as_secs());
        }
    }
    print!("{results}");
    ExitCode::SUCCESS
}
