//! Patched code never takes the machine down, whatever happens to it and whenever we leave.

use std::fs;

use hieronymus_tests::{Guest, MACHINES, Run, Sim, guest_file};

use crate::functions::{counts, notes};
use crate::guests::{guest, program};

/// Runs a scene of `patient.c`, in which nothing may fail or crash.
fn drive(sim: Sim, scene: &str) -> Run {
    let sim = sim.file("hieronymus", fs::read(guest_file("hieronymus")).unwrap());
    let sim = sim
        .program(&program("patient"))
        .install(&program("entries"));
    let sim = sim.start("entries 1").timeout(200.0).option("--mips", 30);
    let run = sim.args(scene).run().success();
    assert!(!run.stderr.contains("crashed"), "{run}");
    run
}

fn report(run: &Run, file: &str) -> Run {
    run.drawer
        .host(["report", file, "--format", "json"])
        .success()
}

#[test]
fn tasks_may_be_preempted_at_the_patched_instruction_and_in_its_stub() {
    for name in MACHINES {
        drive(Sim::new().machine(name), "preempted");
    }
}

#[test]
fn a_debuggers_breakpoint_is_left_alone() {
    for name in MACHINES {
        let run = drive(Sim::new().machine(name), "breakpoints");
        assert!(notes(&report(&run, "before.rec"))["changed"].contains("patient: twice."));
        report(&run, "during.rec").prints("another program has patched");
        assert_eq!(counts(&report(&run, "a.rec"))["twice"], 77);
    }
}

#[test]
fn a_program_may_be_unloaded_while_patched_and_another_loaded_in_its_place() {
    let other = guest("entries").flags("-DOTHER").build().bytes();
    let rebuilt = guest("entries").opt("0").build().bytes();
    for name in MACHINES {
        let sim = Sim::new()
            .machine(name)
            .file("other", &other)
            .file("New/entries", &rebuilt);
        let report = report(&drive(sim, "unloaded"), "a.rec");
        let (counts, notes) = (counts(&report), notes(&report));
        assert_eq!(
            (counts["with_li"], counts["with_compare"]),
            (60, 120),
            "{report}"
        );
        assert!(
            notes.contains_key("other_build") && !notes.contains_key("late"),
            "{report}"
        );
    }
}

#[test]
fn the_stubs_of_unloaded_code_are_used_again() {
    let each = |text: &dyn Fn(u32) -> String| String::from_iter((0..700).map(text));
    let functions = each(&|at| format!("NOINLINE int f{at}(void) {{ return {at}; }}\n"));
    let calls = each(&|at| format!("CHECK(f{at}() == {at});\n"));
    let source =
        format!("#include \"amiga.h\"\n{functions} int main(void) {{ {calls} return 0; }}");
    let sim = Sim::new().install(&Guest::c("wide", &source).opt("1").build());
    let report = report(&drive(sim, "many"), "a.rec");
    assert_eq!(notes(&report), [].into());
    assert_eq!(Vec::from_iter(counts(&report).into_values()), [5; 700]);
}

#[test]
fn another_profiler_names_patched_code() {
    let run = drive(Sim::new(), "another");
    let report = run.drawer.host(["report", "a.rec"]).success();
    assert!(!report.prints(" twice").stdout.contains("another build"));
}

#[test]
fn ctrl_c_and_a_shortage_restore_the_code_under_a_busy_program() {
    for name in MACHINES {
        let sim = || {
            let sim = Sim::new()
                .machine(name)
                .install(&program("entries"))
                .start("entries 0");
            let sim = sim
                .stats()
                .option("--mips", 40)
                .option("--profiler-at", 0.02);
            sim.args("profile duration=0.3 count=entries/with_#?")
        };
        let is_restored = |run: &Run| {
            assert!(matches!(run.code, 0 | 20), "{run}");
            assert!(
                !run.stderr.contains("crashed") && !run.stderr.contains("check failed"),
                "{run}"
            );
            assert_eq!(run.stat("code/not_restored"), 0, "{run}");
        };
        let whole = sim().run().success();
        let sampled = whole.stats()["seconds"].as_f64().unwrap() - 0.3;
        let stopped = sim().break_at(sampled).run().success();
        assert!(
            stopped.stat("code/unprotected") > 0
                && stopped.stat("interrupts") < whole.stat("interrupts")
        );
        is_restored(&stopped);
        let allocations = whole.stat("allocations");
        for at in (allocations / 2..allocations).step_by(allocations as usize / 4) {
            is_restored(
                &sim()
                    .quirk("greedy-neighbours")
                    .option("--memory-out-at", at)
                    .run(),
            );
        }
    }
}
