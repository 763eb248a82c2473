//! Counting never takes the machine down, whoever else patches and whenever we leave.

use std::fs;

use hieronymus_tests::{Guest, MACHINES, Run, Sim, guest_file};

use crate::guests::{calls, machine, program};

/// Runs a scene of `driver.c`, in which nothing may fail or crash.
fn drive(sim: Sim, scene: &str) -> Run {
    let sim = sim.file("hieronymus", fs::read(guest_file("hieronymus")).unwrap());
    let sim = sim
        .program(&program("driver"))
        .start("caller now probe.library 1");
    let run = sim.option("--mips", 30).args(scene).run().success();
    assert!(!run.stderr.contains("crashed"), "{run}");
    run
}

fn report(run: &Run) -> Run {
    run.drawer.host(["report", "a.rec"]).success()
}

#[test]
fn another_patch_may_come_and_go_in_any_order() {
    // Each step is followed by 100 calls. Those are counted while the stub is in the chain.
    let orders = [
        ("PHhp", 100, false),
        ("PHph", 100, true),
        ("HPhp", 200, true),
        ("HPph", 300, false),
    ];
    for name in MACHINES {
        for (order, counted, is_displaced) in orders {
            let run = report(&drive(machine().machine(name), &format!("patches {order}")));
            assert_eq!(calls(&run, "`slot 4").0, counted, "{order} in {run}");
            assert_eq!(
                run.stdout.contains("another program has patched"),
                is_displaced,
                "{run}"
            );
        }
    }
}

#[test]
fn a_second_profiler_may_sample_and_may_not_count() {
    for name in MACHINES {
        let run = drive(machine().machine(name), "second").notes("Another Hieronymus is counting");
        assert_eq!(calls(&report(&run), "`slot 4").0, 123);
    }
}

#[test]
fn a_clone_outlives_one_run_and_is_counted_by_the_next() {
    for name in MACHINES {
        let run = drive(machine().machine(name), "clone");
        assert_eq!(calls(&report(&run), "`slot 4").0, 77);
    }
}

#[test]
fn a_library_is_expunged_only_once_its_slots_are_restored() {
    for name in MACHINES {
        drive(machine().machine(name), "expunge");
    }
}

#[test]
fn tasks_may_stay_in_a_stub_and_in_read_for_an_hour_after_the_run() {
    for (seed, name) in (0..).zip(MACHINES) {
        let sim = machine().machine(name).seed(seed).quirk("slow-disk");
        drive(sim.file("large", vec![0; 1 << 20]), "sleepers");
    }
}

#[test]
fn a_hundred_runs_leave_no_more_than_one() {
    let source = format!(
        "#include \"library.h\"\nvoid Nothing(void) {{}}\nLIBRARY(\"wide.library\", 1, {})",
        ["Nothing"; 64].join(", ")
    );
    let sim = machine().install(&Guest::c("wide.library", &source).library().build());
    let last = report(&drive(sim, "many"));
    assert!(!last.stdout.contains("could not be patched"), "{last}");
}

/// The simulator's `leak` rule checks what is held, and its statistics what the slots hold at the end.
#[test]
fn ctrl_c_and_a_shortage_restore_the_slots_under_a_busy_caller() {
    let source = r#"#include "probe.h"
        int main(void) {
            APTR probe = open_interface("probe.library", 1), original = METHOD(probe, NEXT);
            IExec->SetTaskPri(SysBase->ThisTask, 20);
            while (METHOD(probe, NEXT) == original) IDOS->Delay(1);
            while (METHOD(probe, NEXT) != original) call_next(probe, 5000), IDOS->Delay(1);
            print("restored\n");
            return 0;
        }"#;
    let watcher = Guest::c("watcher", source).file("counting/probe.h").build();
    for name in MACHINES {
        let sim = || {
            let sim = machine()
                .machine(name)
                .install(&watcher)
                .start("watcher")
                .stats();
            let sim = sim
                .start("caller endless probe.library")
                .option("--mips", 40);
            // By then the watcher has seen the slot unpatched.
            let sim = sim.option("--profiler-at", 0.02);
            sim.args("profile duration=0.4 count=probe.library,exec.library files")
        };
        let whole = sim().run().success().notes("restored");
        let almost_over = whole.stats()["seconds"].as_f64().unwrap() - 0.35;
        sim()
            .break_at(almost_over)
            .run()
            .success()
            .notes("restored");
        let allocations = whole.stat("allocations");
        for at in (allocations / 4..allocations).step_by(allocations as usize / 5) {
            let run = sim()
                .quirk("greedy-neighbours")
                .option("--memory-out-at", at)
                .run();
            assert!(
                matches!(run.code, 0 | 20) && !run.stderr.contains("crashed"),
                "{run}"
            );
            assert_eq!(run.stat("slots/not_restored"), 0, "{run}");
        }
    }
}

/// The collector panics once memory and the reserve have both run out. Here it must keep thousands of
/// long file names, while the main process gets no time to stop it.
#[test]
fn a_panic_in_the_collector_restores_the_slots_and_the_code() {
    let source = r#"#include "probe.h"
        int main(void) {
            static char name[250];
            APTR probe = open_interface("probe.library", 1), original = METHOD(probe, NEXT);
            IExec->SetTaskPri(SysBase->ThisTask, 20);
            while (METHOD(probe, NEXT) == original) IDOS->Delay(1);
            IDOS->Delay(10); /* Slots are patched before sampling starts. */
            for (int at = 0; at < sizeof name - 1; at++) name[at] = at % 10 == 9 ? '/' : 'a';
            for (int tries = 0; tries < 8000 && METHOD(probe, NEXT) != original; tries++) {
                for (int at = 0; at < 4; at++) name[at] = 'a' + (tries >> 4 * at) % 16;
                IDOS->Open(name, MODE_OLDFILE), call_next(probe, 10);
            }
            print(METHOD(probe, NEXT) == original ? "restored at once\n" : "still patched\n");
            return 0;
        }"#;
    let hog = Guest::c("hog", source).file("counting/probe.h").build();
    for name in MACHINES {
        let sim = || {
            let sim = machine().machine(name).install(&hog).stats();
            // By then the hog has seen the slot unpatched.
            let sim = sim.option("--profiler-at", 0.02);
            sim.args("profile duration=20 count=probe.library,exec.library,hog/main files")
        };
        let calm = sim()
            .start("caller now probe.library 1")
            .break_at(0.5)
            .run();
        let sim = sim()
            .start("hog")
            .option("--memory", calm.stat("peak_bytes"));
        let run = sim.run().notes("not enough free memory");
        let run = run.notes("restored at once");
        // What the collector leaves may be enough for a report.
        assert!([0, 20].contains(&run.code), "{run}");
        assert!(run.stat("slots/patched") > 200, "{run}");
        assert_eq!(run.stat("slots/not_restored"), 0, "{run}");
        assert_eq!(run.stat("code/unprotected"), 1, "{run}");
        assert_eq!(run.stat("code/not_restored"), 0, "{run}");
    }
}

#[test]
fn the_simulator_tells_of_a_slot_that_is_left_patched() {
    let source = r#"#include "probe.h"
        int main(void) {
            APTR probe = open_interface("probe.library", 1);
            IExec->SetMethod(probe, sizeof(struct Interface), METHOD(probe, WORK));
            return close_interface(probe), 0;
        }"#;
    let careless = Guest::c("careless", source)
        .file("counting/probe.h")
        .build();
    let run = machine().program(&careless).stats().run().success();
    assert_eq!(run.stat("slots/not_restored"), 1);
}
