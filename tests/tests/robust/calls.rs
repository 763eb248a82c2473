//! Every OS call that may fail, fails once.

use crate::commands::Command;
use crate::sweep::{Sweep, some};

#[test]
fn every_call_fails_once() {
    let commands = some(8, Command::all());
    let mut sweep = Sweep::default();
    for command in &commands {
        for call in 1..=command.undisturbed().stat("fallible_calls") {
            sweep.add(format!("--fail-call {call} {command}"), move || {
                let sim = || command.sim().option("--fail-call", call);
                let mut run = sim().run();
                let failed = run.stats()["failed_call"].to_string();
                if failed.contains("CreateNewProc") {
                    command.judge(&sim().quirk("stillborn-process").run());
                }
                run.stderr
                    .insert_str(0, &format!("hieronymus-sim: {failed} failed\n"));
                command.judge(&run)
            });
        }
    }
    sweep.run("A call fails", 60);
}
