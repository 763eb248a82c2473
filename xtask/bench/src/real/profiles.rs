//! Profiles each listed command with both sources, and scores its stacks against the truth.

use super::{File, copy};
use crate::recording;
use crate::rows::stacks::{RATE, SECONDS, Score, TARGET, score_run};
use crate::runs::{SOURCES, each_by_source};
use crate::table::{Table, Unit};
use crate::truth::Truths;

/// Enough for any program that does not ask for its own.
pub const STACK_BYTES: u32 = 1 << 20;
/// With fewer, a share says nothing about one sample in a thousand.
const FEWEST_SAMPLES: f64 = 1000.0;

fn profile(
    files: &[File],
    stripped: &[&str],
    command: &str,
    source: &str,
) -> Result<Score, String> {
    let truths = Truths::default();
    let sim = copy(files).sim().option("--stack", STACK_BYTES);
    let arguments = format!("profile source={source} samples={RATE} duration={SECONDS}");
    let sim = truths.ask(sim).args(&arguments).arg(recording::TO);
    let run = sim.arg(&format!("run={command}")).run();
    if run.code != 0 || run.stderr.contains("has crashed") {
        return Err(format!("it did not run:\n{}", run.stderr.trim_end()));
    }
    let score = score_run(&format!("{command}, {source}"), &run, &truths, stripped);
    if score.samples < FEWEST_SAMPLES {
        let (samples, output) = (score.samples, run.stderr.trim_end());
        return Err(format!(
            "it gave only {samples} samples; give it more work:\n{output}"
        ));
    }
    Ok(score)
}

/// Prints the table of stacks, and returns what failed.
/// `stripped` names the files that have no symbols, and no twin with them.
pub fn check(files: &[File], stripped: &[&str], commands: &[&str]) -> Vec<String> {
    let scores = each_by_source(commands, |command, source| {
        profile(files, stripped, command, source)
    });
    let mut table = Table::new(
        "Samples with the whole stack right",
        &["Command", "Samples", "Monitor", "Timer", "Back chain"],
    );
    let mut failures = Vec::new();
    for (command, scores) in commands.iter().zip(scores) {
        let [monitor, timer] = match scores {
            [Ok(monitor), Ok(timer)] => [monitor, timer],
            [Err(reason), _] | [_, Err(reason)] => {
                failures.push(format!("{command}: {reason}"));
                continue;
            }
        };
        for (source, score) in SOURCES.iter().zip([monitor, timer]) {
            if score.right < TARGET {
                let share = Unit::Percent.show(score.right);
                failures.push(format!(
                    "{command}: only {share} of the {source}'s stacks are right"
                ));
            }
        }
        let shares = [monitor.right, timer.right, monitor.right_by_back_chain];
        let samples = Unit::Count.show(monitor.samples.min(timer.samples));
        let cells = [format!("`{command}`"), samples].into_iter();
        table.add(cells.chain(shares.map(|share| Unit::Percent.show(share))));
    }
    println!("{table}");
    if !stripped.is_empty() {
        let names = stripped.join(", ");
        println!("Without symbols, only the module of a frame was compared in: {names}.\n");
    }
    failures
}
