//! Time under `Forbid()` and `Disable()`.

use hieronymus_tests::{Run, Sim};

use crate::guests::{EXACT, assert_near, c, header, numbers};

/// Profiles a program that has 30% of its time in `held`, which `update` calls between `enter` and
/// `leave`. `held` takes so many instructions.
fn profile(machine: &str, [enter, leave]: [&str; 2], held: u32, options: &str) -> Run {
    let source = format!(
        "NOINLINE void held(void) {{ burn({held}); }}
        NOINLINE void open(void) {{ burn({held} / 3 * 7); }}
        NOINLINE void update(void) {{ {enter}; held(); {leave}; burn(0); }}
        int main(void) {{ for (;;) {{ update(); open(); }} }}"
    );
    let sim = Sim::new()
        .machine(machine)
        .install(&c("p", &source).build());
    (sim.start("p")
        .args("profile duration=4")
        .args(options)
        .run())
    .success()
}

/// The share of the stacks that end with `update` and `last`.
fn under_update(run: &Run, last: &str) -> f64 {
    (run.folded()).share(|stack| stack.ends_with(&["p`update".into(), last.into()]))
}

const FORBID: [&str; 2] = ["IExec->Forbid()", "IExec->Permit()"];
const DISABLE: [&str; 2] = ["IExec->Disable()", "IExec->Enable()"];

#[test]
fn time_under_forbid_is_seen_by_the_monitor_and_is_a_row_of_its_own_with_the_timer() {
    for ((_, machine), place) in EXACT.into_iter().zip(["p`held", "?`?forbid"]) {
        let share = numbers(&profile(machine, FORBID, 300_000, ""), "was under Forbid()")[0];
        assert_near("the share under Forbid()", share, 30.0, 2.0);
        let run = profile(machine, FORBID, 300_000, "format=folded");
        assert_near(place, under_update(&run, place), 0.3, 0.02);
        assert!(run.folded().total_share("kernel`Permit") < 0.002);
    }
}

#[test]
fn time_under_disable_is_a_row_of_its_own_however_long_it_lasts() {
    for (_, machine) in EXACT {
        for held in [21_000, 141_000, 600_000] {
            let run = profile(machine, DISABLE, held, "format=folded");
            let what = format!("?disable of {held} on the {machine}");
            assert_near(&what, under_update(&run, "?`?disable"), 0.3, 0.025);
            // The samples of the profiler's own tasks are left out.
            assert_near("all time", run.folded().total() as f64, 3970.0, 30.0);
            assert_eq!(run.folded().total_share("kernel`Enable"), 0.0);
            assert!(!run.stderr.contains("with no sample"), "{run}");
        }
    }
}

#[test]
fn the_slots_of_a_disable_that_had_no_interrupt_are_not_among_the_samples_taken() {
    // Of each 20 slots 6 are under `Disable()`, and two or three of those get a sample.
    let header = header(&profile("x5000", DISABLE, 600_000, ""));
    assert_near("the rate", header.rate, 1000.0, 5.0);
    assert!(
        (3000.0..3350.0).contains(&header.samples),
        "{}",
        header.samples
    );
}

#[test]
fn with_the_timer_a_disable_inside_a_forbid_counts_for_that() {
    let both = [
        "IExec->Forbid(); IExec->Disable()",
        "IExec->Enable(); IExec->Permit()",
    ];
    let run = profile("sam460", both, 600_000, "format=folded");
    assert_near("?forbid", under_update(&run, "?`?forbid"), 0.3, 0.02);
}
