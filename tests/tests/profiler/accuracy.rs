//! Self shares against the simulator's truth, over 50,000 samples.

use hieronymus_tests::{Guest, Sim};

use crate::guests::{EXACT, assert_near};

const ARGUMENTS: &str = "profile duration=5.7 samples=10000 format=folded";

/// Stripped code has other names in the truth, so there it counts by module.
fn comparable(frame: &str) -> String {
    match frame.split_once('`') {
        Some((module, _)) if module != "game" && module != "mixed" => module.into(),
        _ => frame.into(),
    }
}

#[track_caller]
fn assert_true_to_a_point(sim: Sim, source: &str) {
    let run = sim
        .truth()
        .args(ARGUMENTS)
        .arg(&format!("source={source}"))
        .run()
        .success();
    let (ours, truth) = (
        run.folded().rename(comparable),
        run.truth().rename(comparable),
    );
    assert!(ours.total() >= 50_000, "only {} samples", ours.total());
    assert!(
        truth
            .self_shares()
            .values()
            .filter(|&&share| share > 0.02)
            .count()
            >= 5,
        "{truth:?}"
    );
    let (function, difference) = ours.largest_difference(&truth);
    assert_near(
        &format!("with the {source} source, the error in {function}"),
        difference,
        0.0,
        0.01,
    );
}

#[test]
fn the_demo() {
    for (source, machine) in EXACT {
        assert_true_to_a_point(Sim::new().machine(machine), source);
    }
}

fn mixed(level: &str) {
    let program = Guest::new("mixed")
        .file("workloads/mixed.c")
        .opt(level)
        .build();
    for (source, machine) in EXACT {
        assert_true_to_a_point(
            Sim::new().machine(machine).install(&program).start("mixed"),
            source,
        );
    }
}

#[test]
fn c_without_optimisation() {
    mixed("0");
}

#[test]
fn optimised_c() {
    mixed("2");
}
