//! Ctrl-C at any moment: start-up, probing, sampling, naming and printing.

use crate::commands::Command;
use crate::sweep::{Ending, Sweep, some};

/// So many moments are spread evenly over each run, and as many over its first and last tenth.
const MOMENTS: u32 = 10;

#[test]
fn ctrl_c_comes_at_any_moment() {
    let commands = some(8, Command::all());
    let mut sweep = Sweep::default();
    for command in &commands {
        let stats = command.undisturbed().stats();
        let length = stats["seconds"].as_f64().unwrap();
        for (from, part) in [(0.0, 0.1), (0.0, 1.0), (0.9, 0.1)] {
            for step in (0..MOMENTS).step_by(command.weight()) {
                let at = length * (from + part * f64::from(step) / f64::from(MOMENTS));
                let again = (step % 3 == 1).then(|| at + 0.0005 * f64::from(step * step));
                let presses = Vec::from_iter([at].into_iter().chain(again));
                let name = format!("--break-at {presses:?} {command}");
                sweep.add(name, move || press(command, &presses, length));
            }
        }
    }
    sweep.run("Ctrl-C, once or twice", 40);
}

fn press(command: &Command, presses: &[f64], length: f64) -> Ending {
    let sim = presses
        .iter()
        .fold(command.sim(), |sim, &at| sim.break_at(at));
    let run = sim.run();
    assert!(matches!(run.code, 0 | 5), "{run}");
    let end = run.stats()["seconds"].as_f64().unwrap();
    // The selftest runs on a slower CPU.
    let patience = if command.name() == "selftest" {
        0.5
    } else {
        0.2
    };
    assert!(
        end - presses[0] < patience,
        "it went on until {end} s of {length}: {run}"
    );
    // The first samples may all have fallen in the profiler, or before the command had started.
    if presses[0] < 0.05 && run.code == 0 && run.stdout.contains(" taken, ") {
        return "the whole result";
    }
    // `top` lists the tasks, but may have had no sample of them.
    if presses[0] < 0.05 && command.line == "top" {
        run.success().prints("Hottest function");
        return "the whole result";
    }
    // The table of waits shows whether any task had come to its lock.
    let shows = |text| run.stdout.contains(text);
    if shows("No wait for a semaphore") && shows("Call < its callers") && !shows("Obtain") {
        run.success();
        return "the whole result";
    }
    command.judge(&run)
}
