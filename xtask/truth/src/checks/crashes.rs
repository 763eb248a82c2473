//! A chosen program that crashes is reported, and no other is.

use crate::scenario::source::CRASH;
use crate::scenario::{PROGRAM, Start, Symbols};
use crate::trial::Trial;
use crate::verdict::Verdict;
use anyhow::Result;

/// The profiler looks for crashed tasks at least so often.
const NOTICED_WITHIN: f64 = 0.3;

pub fn check(trial: &Trial, verdict: &mut Verdict) -> Result<()> {
    let (scenario, sampled) = (trial.stage.scenario, trial.clock.sampled);
    let Some(report) = &trial.live else {
        return Ok(());
    };
    let note = report.notes().find(|note| note.text("kind") == "crashed");
    let tasks = trial.truth.tasks.iter().enumerate();
    let crashes = Vec::from_iter(tasks.filter_map(|(index, task)| Some((index, task.crashed_at?))));
    verdict.require(
        "invented.crash",
        note.is_none() || !crashes.is_empty(),
        || "nothing has crashed",
    );

    // No generated program runs out of stack.
    verdict.require(
        "invented.overflow",
        !report.has_note("stack_overflow"),
        || "a crash is called a stack overflow",
    );

    let (is_run, run) = (scenario.run.start == Start::Run, &scenario.run);
    let is_chosen = run.option("task").is_none() && (is_run || run.option("binary").is_some());
    for (task, time) in crashes {
        let end = trial.whole_run.sampled.start + run.seconds;
        let is_seen = (sampled.start..end - NOTICED_WITHIN).contains(&time);
        if is_chosen && is_seen && trial.is_of_family(task, PROGRAM) {
            let is_named = scenario.build.symbols != Symbols::Stripped;
            let tells = note.is_some_and(|note| !is_named || note.text("text").contains(CRASH));
            let name = &trial.truth.tasks[task].name;
            verdict.require("notes.crashed", tells, || {
                format!("no note tells where {name} has crashed")
            });
            // The user may start it again.
            let forgotten = report.run().known("forgotten").unwrap_or(0.0);
            let goes_on = is_run || forgotten + report.run().number("until") >= run.seconds - 1e-3;
            verdict.require(
                "notes.crashed",
                goes_on,
                || "sampling has ended with the crash",
            );
        }
    }
    Ok(())
}
