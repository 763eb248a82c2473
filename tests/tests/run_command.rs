//! What `profile` and `stat` say of a `RUN` command that fails or crashes, and starting the program.

use hieronymus_tests::{Guest, Sim};

/// Runs a program `p` with this `main` after a tenth of a second of work.
fn sim(ending: &str) -> Sim {
    let source = format!(
        r#"#include "amiga.h"
        int *volatile nothing;
        NOINLINE int explode(void) {{ return *nothing + 1; }}
        NOINLINE int helper(void) {{ return explode() + 1; }}
        NOINLINE void work(void) {{ burn(2000000); }}
        int main(void) {{ work(); {ending} }}"#
    );
    let sim = Sim::new().install(&Guest::c("p", &source).build());
    sim.option("--mips", 20).timeout(10.0)
}

#[test]
fn every_return_code_but_0_is_reported_and_10_or_more_as_a_failure() {
    for command in ["profile", "stat"] {
        let run = |ending| sim(ending).args(command).args("run=p").run().success();
        run("return 20;").notes("\"p\" has failed with return code 20.");
        run("return 1;").notes("\"p\" has ended with return code 1.");
        let quiet = run("return 0;");
        assert!(!quiet.stderr.contains("return code"), "{quiet}");
    }
}

#[test]
fn a_crash_ends_the_run_and_is_located() {
    let crash = "p has crashed in p`explode < p`helper < p`main";
    for machine in ["x5000", "sam460"] {
        let sim = sim("return helper() + 1;").machine(machine);
        let run = sim.args("profile run=p to=p.rec").run().success();
        let run = run.notes(crash).prints("work").prints(crash);
        run.drawer.host(["report", "p.rec"]).success().prints(crash);
    }
    let run = |line| sim("return helper() + 1;").args(line).run();
    run("stat run=p").success().notes(crash);
    run("profile run=p delay=5").returns(10).notes(crash);
    run("profile run=p hotkey=f1").returns(10).notes(crash);
}

#[test]
fn a_chosen_program_that_crashes_is_reported_and_can_be_started_again() {
    let launcher = r#"#include "amiga.h"
        int main(void) { IDOS->Delay(50); return IDOS->SystemTagList("p again", NULL); }"#;
    let ending =
        "extern int is_first(void); if (is_first()) return helper() + 1; for (;;) work(); }
        int is_first(void) { return *IDOS->GetArgStr() != 'a';";
    let run = |filter| {
        let sim = sim(ending).install(&Guest::c("launcher", launcher).build());
        let sim = sim.start("p").start("launcher");
        sim.args("profile duration=2 to=p.rec")
            .args(filter)
            .run()
            .success()
    };
    let place = "in p`explode < p`helper < p`main";
    let chosen = run("binary=p format=json").notes("Sampling goes on");
    let chosen = chosen.notes(&format!("p has crashed {place}"));
    let report: serde_json::Value = serde_json::from_str(&chosen.stdout).unwrap();
    let note = &report["notes"][0];
    assert!(note["kind"] == "crashed" && note["text"].as_str().unwrap().contains(place));
    let noticed = report["tables"]["marks"][0]["time"].as_f64().unwrap();
    let worked = report["tables"]["functions"][0]["self"].as_f64().unwrap();
    assert!(noticed < 0.5 && worked > 0.9, "{chosen}");
    let tree = chosen
        .drawer
        .host(["report", "p.rec", "--binary", "p", "--tree"]);
    assert!(
        !tree
            .success()
            .prints("had crashed")
            .stdout
            .contains("WAITS")
    );

    let other = run("task=#?idle#?");
    assert!(
        !(other.stdout.clone() + &other.stderr).contains("crashed in"),
        "{other}"
    );
}

#[test]
fn a_crashed_thread_ends_the_run_too() {
    let ending = r#"
        struct TagItem tags[] = {{NP_Start, (uint32)helper}, {NP_Name, (uint32)"thread"}, {0, 0}};
        CHECK(IDOS->CreateNewProc(tags));
        return IExec->Wait(SIGBREAKF_CTRL_C);"#;
    let run = sim(ending).args("profile run=p").run().success();
    run.notes("thread has crashed in p`explode");
}

#[test]
fn a_command_may_end_just_after_the_profiler() {
    for millis in (100..150).step_by(10) {
        let sim = sim("return 20;").args(&format!("profile run=p duration=0.{millis}"));
        sim.run().success();
    }
}

#[test]
fn help_and_version_answer_to_their_unix_names() {
    let output = |line: &str| Sim::new().args(line).run().success().stdout;
    for (unix, amiga) in [
        ("--help", "help"),
        ("-h", "help"),
        ("report -h", "help report"),
        ("profile duration=1 --help", "help profile"),
    ] {
        assert_eq!(output(unix), output(amiga));
    }
    let version = concat!("hieronymus ", env!("CARGO_PKG_VERSION"), "\n");
    assert_eq!(output("--version"), version);
    let passed_on = sim("return 0;").arg("profile").arg("run=p -h").run();
    passed_on.success().prints("work");
}

/// The first calls that may fail open DOS, and then lock each of our sections.
#[test]
fn only_sampling_needs_the_code_to_be_locked() {
    let recorded = sim("return 0;").args("profile run=p to=p.rec").run();
    let mut failures = 0;
    for call in 1..=8 {
        let run = |line| {
            let sim = recorded.drawer.sim().option("--fail-call", call);
            sim.stats().args(line).run()
        };
        let help = run("help");
        if help.stats()["failed_call"].to_string().contains("LockMem") {
            failures += 1;
            help.success().prints("selftest");
            run("report p.rec").success().prints("work");
            run("profile").returns(20).notes("memory");
        }
    }
    assert_ne!(failures, 0);
}
