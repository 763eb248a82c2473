//! `hieronymus profile EVENT=`

use hieronymus_tests::{Guest, Run, Sim};

fn walks(sim: Sim, options: &str) -> Run {
    let walks = Guest::new("walks").file("counters/walks.c").build();
    let sim = sim.install(&walks).start("walks 1000000").timeout(10.0);
    sim.args("profile").args(options).run()
}

/// The number that follows `words` in the report.
fn number_after(run: &Run, words: &str) -> f64 {
    let (_, after) = (run.stdout.split_once(words)).unwrap_or_else(|| panic!("no {words}: {run}"));
    after.split_whitespace().next().unwrap().parse().unwrap()
}

#[test]
fn misses_blame_the_strided_walk_and_time_does_not() {
    let share = |machine, event: &str| {
        let options = format!("duration=0.3 samples=5000 binary=walks format=folded {event}");
        let run = walks(Sim::new().machine(machine), &options).success();
        run.folded().self_share("walks`strided")
    };
    // It has a fifth of the reads, and eight of every nine misses.
    let on_time = share("x5000", "");
    assert!((0.15..0.25).contains(&on_time), "{on_time}");
    for machine in ["x5000", "g3"] {
        let on_misses = share(machine, "event=l1d-misses");
        assert!((0.84..0.94).contains(&on_misses), "{machine}: {on_misses}");
    }
}

#[test]
fn the_period_adapts_to_the_rate_and_the_total_is_estimated() {
    for rate in [500.0, 4000.0] {
        let options = format!("duration=1 samples={rate} event=instructions");
        let run = walks(Sim::new().truth(), &options).success();
        let achieved = number_after(&run, " s at ");
        assert!((achieved / rate - 1.0).abs() < 0.1, "{run}");
        let total = number_after(&run, "instructions, about ");
        let truth = run.truth().total() as f64;
        assert!((total / truth - 1.0).abs() < 0.03, "{truth} ran in {run}");
    }
}

#[test]
fn a_recording_keeps_the_unit() {
    let run = walks(Sim::new(), "duration=0.1 event=l1d-misses to=misses.rec").success();
    let total = number_after(&run, "l1d-misses, about ");
    let again = run.drawer.host(["report", "misses.rec"]).success();
    assert_eq!(number_after(&again, "l1d-misses, about "), total);
}

#[test]
fn an_event_is_refused_with_the_reason() {
    for (sim, reason) in [
        (Sim::new().machine("x1000"), "has no performance monitor"),
        (Sim::new().quirk("monitor-busy"), "another program is"),
        (Sim::new().quirk("silent-monitor"), "cannot be counted"),
        (Sim::new().machine("g3"), "stat LIST"),
    ] {
        let run = walks(sim, "duration=1 event=l1d-hits");
        assert_eq!(run.returns(20).notes(reason).stdout, "");
    }
    let run = walks(Sim::new(), "event=misses");
    run.returns(10).notes("l1d-misses");
}

/// The share of `?disable` in a loop that runs so many instructions under `Disable()`, and so many after it.
fn disabled_share(under: u32, after: u32, options: &str) -> f64 {
    let source = format!(
        r#"#include "amiga.h"
        int main(void) {{ for (;;) {{ IExec->Disable(); burn({under}); IExec->Enable(); burn({after}); }} }}"#
    );
    let sim = Sim::new()
        .install(&Guest::c("blind", &source).build())
        .start("blind");
    let line = format!("profile {options} event=instructions format=folded");
    let run = sim.args(&line).run().success();
    run.folded().self_share("?`?disable")
}

#[test]
fn events_under_a_long_disable_are_counted() {
    let share = disabled_share(1_000_000, 1_000_000, "duration=0.3");
    assert!((0.44..0.56).contains(&share), "{share}");
}

#[test]
fn short_work_after_a_long_disable_gets_its_events() {
    let share = disabled_share(450_000, 50_000, "duration=1 samples=500");
    assert!((0.86..0.94).contains(&share), "{share}");
}
