//! Memory runs out at every allocation. Each block of Rust's heap is one.

use crate::commands::Command;
use crate::sweep::{Sweep, some};

/// Nothing that the profiler frees comes back to it, so each later allocation fails as well.
#[test]
fn memory_runs_out_at_every_allocation() {
    sweep(&["greedy-neighbours"], u64::MAX).run("Memory runs out at each allocation", 50);
}

/// Here later allocations succeed or fail by what has been freed meanwhile.
#[test]
fn memory_runs_out_and_what_is_freed_can_be_used_again() {
    sweep(&[], 10).run("Memory runs out, but what is freed comes back", 10);
}

/// The shortage begins at the `most` of each command's allocations, evenly spread.
fn sweep(quirks: &'static [&str], most: u64) -> Sweep<'static> {
    let mut sweep = Sweep::default();
    for command in some(6, Command::all()) {
        let count = command.undisturbed().stat("allocations");
        for at in (1..=count).step_by(count.div_ceil(most) as usize) {
            let command = command.clone();
            sweep.add(format!("--memory-out-at {at} {command}"), move || {
                let sim = quirks
                    .iter()
                    .fold(command.sim(), |sim, quirk| sim.quirk(quirk));
                let run = sim.option("--memory-out-at", at).run();
                assert!(
                    matches!(run.code, 0 | 20),
                    "memory is not the user's mistake: {run}"
                );
                assert!(!run.stdout.contains("results are wrong"), "{run}");
                command.judge(&run)
            });
        }
    }
    sweep
}
