//! What the profiler takes, and what it says of that.

use hieronymus_tests::{Run, Sim};

use crate::guests::{EXACT, assert_near, c, json, marking};

/// Profiles a busy program that is so many frames deep. Returns the share of the CPU that the report
/// states, and the share that the program has lost.
fn stated_and_lost(machine: &str, mips: u32, depth: u32, options: &str) -> (f64, f64) {
    let source = "volatile int n; NOINLINE void down(int left) { if (left) down(left - 1); else burn(1000000); n++; }
        int main(int argc, char **argv) { for (;;) down(number(argv[1])); }";
    let sim = Sim::new().machine(machine).option("--mips", mips);
    let sim = sim
        .install(&c("p", source).build())
        .start(&format!("p {depth}"));
    let sim = sim.truth().args("profile duration=2 format=json");
    let run = sim.args(options).run().success();
    let all = 2e6 * f64::from(mips);
    let stated = json(&run)["run"]["own_cost"].as_f64().unwrap();
    (stated, 1.0 - run.truth().total() as f64 / all)
}

#[test]
fn the_stated_cost_is_within_a_tenth_of_the_truth() {
    for (_, machine) in EXACT {
        for (mips, depth, options) in [
            (100, 0, ""),
            (100, 0, "waits"),
            (20, 0, "waits"),
            (50, 55, ""),
            (50, 10, "samples=5000"),
        ] {
            let (stated, lost) = stated_and_lost(machine, mips, depth, options);
            let what = format!("the cost on the {machine} at {mips} MIPS, {depth} deep, {options}");
            assert_near(&what, stated, lost, lost / 10.0);
        }
    }
}

#[test]
fn a_busy_program_loses_at_most_2_percent_to_waits_with_the_monitor() {
    let (_, lost) = stated_and_lost("x5000", 100, 10, "waits");
    assert!(lost <= 0.02, "{lost}");
}

fn notes(run: &Run) -> Vec<String> {
    let report = json(run);
    let notes = report["notes"].as_array().unwrap().iter();
    Vec::from_iter(notes.map(|note| note["kind"].as_str().unwrap().into()))
}

#[test]
fn frames_and_zones_that_the_collector_has_lengthened_say_so() {
    let source = r#"int main(int argc, char **argv) {
        HieroOpen(IExec);
        for (int i = 1;; i++) {
            HIERO_BEGIN("draw");
            burn(i % 50 ? 500000 : number(argv[1]));
            HIERO_END();
            HieroEndFrame();
        }
    }"#;
    let game = marking("p", source).build();
    for (_, machine) in EXACT {
        let profile = |every_50th: u32| {
            let sim = Sim::new().machine(machine).install(&game);
            let sim = sim.start(&format!("p {every_50th}"));
            notes(
                &sim.args("profile delay=0.1 duration=2 format=json")
                    .run()
                    .success(),
            )
        };
        let has = |notes: &[String], kind| notes.iter().any(|it| it == kind);
        let steady = profile(500_000);
        assert!(
            has(&steady, "frames_lengthened") && has(&steady, "zones_lengthened"),
            "{steady:?}"
        );
        assert!(!has(&steady, "frames_unexplained"), "{steady:?}");
        // Beside a hitch of half a second the collector is of no account.
        let hitching = profile(50_000_000);
        assert!(!has(&hitching, "zones_lengthened"), "{hitching:?}");
    }
}
