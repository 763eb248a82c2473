//! Whom counted calls are put down to, and `HIDE` and `FOCUS` on them.

use hieronymus_tests::{MACHINES, Run, Sim};
use serde_json::json;

use crate::guests::{calls, json_of, machine, program};

fn sim(scene: &str) -> Sim {
    let sim = machine().install(&program("callers")).option("--mips", 40);
    (sim.args("profile count=probe.library to=a.rec")).arg(&format!("run=callers {scene}"))
}

fn report(run: &Run, options: &str) -> Run {
    let line = format!("report a.rec {options}");
    run.drawer.host(line.split_whitespace()).success()
}

#[track_caller]
fn assert_callers(report: &Run, expected: &[(&str, u64)]) {
    let (all, callers) = calls(report, "`slot 4");
    let callers = Vec::from_iter(callers.iter().map(|(name, calls)| (name.as_str(), *calls)));
    assert_eq!(callers, expected, "{report}");
    assert_eq!(all, expected.iter().map(|it| it.1).sum::<u64>());
}

#[test]
fn calls_are_put_down_to_the_program_and_not_to_its_runtimes() {
    for name in MACHINES {
        let run = sim("game").machine(name).run().success();
        assert_callers(&run, &[("zone_alloc", 320), ("spawn", 40), ("descend", 7)]);
    }
}

#[test]
fn hide_passes_over_a_wrapper_and_focus_keeps_the_calls_below_a_function() {
    let run = sim("game").run().success();
    let hidden = report(&run, "--hide zone_alloc");
    assert_callers(
        &hidden,
        &[("load_level", 300), ("spawn", 60), ("descend", 7)],
    );
    let spawning = report(&run, "--focus spawn");
    assert_callers(&spawning, &[("spawn", 40), ("zone_alloc", 20)]);
    // The calls of `descend` are too deep to tell.
    let of_main = report(&run, "--focus main").prints("leaves out: 7.");
    assert_callers(&of_main, &[("zone_alloc", 320), ("spawn", 40)]);
}

#[test]
fn each_chain_of_callers_has_a_row() {
    let run = sim("game").run().success();
    let rows = &json_of(&report(&run, "--format json"))["tables"]["calls"];
    let chain = |through: &[&str]| {
        json!([&["__allocate", "strndup"], through, &["main", "_start"]].concat())
    };
    let deep = json!([&["descend"; 13][..], &["?cut"]].concat());
    assert_eq!(
        Vec::from_iter(
            rows.as_array()
                .unwrap()
                .iter()
                .map(|it| (&it["callers"], it["calls"].as_u64().unwrap()))
        ),
        [
            (&chain(&["zone_alloc", "load_level"]), 300),
            (&chain(&["operator new(unsigned int)", "spawn"]), 40),
            (&chain(&["zone_alloc", "spawn"]), 20),
            (&deep, 7)
        ]
    );
    report(&run, "--callers probe.library")
        .prints("slot 4 < __allocate < strndup < zone_alloc < load_level");
}

#[test]
fn a_small_depth_keeps_only_the_direct_caller_and_says_that_it_is_cut() {
    let run = sim("game").arg("depth=2").run().success();
    assert_callers(
        &run.prints("< __allocate < ?cut"),
        &[("?cut", 360), ("descend", 7)],
    );
}

#[test]
fn calls_stay_exact_when_the_chains_have_filled_their_table() {
    let run = sim("tree").run().success();
    assert_callers(&run, &[("walk_tree", 6_u64.pow(5)), ("?cut", 60)]);
}

#[test]
fn with_a_swap_partition_no_other_page_of_the_stack_is_read() {
    let chain = |sim: Sim| {
        let report = report(&sim.run().success(), "--format json");
        json_of(&report)["tables"]["calls"][0]["callers"].to_string()
    };
    let (whole, paged) = (chain(sim("paged")), chain(sim("paged").quirk("swap")));
    assert!(
        whole.ends_with(r#""with_large_frame","main","_start"]"#),
        "{whole}"
    );
    assert!(
        paged.ends_with(r#""?cut"]"#) && !paged.contains("main"),
        "{paged}"
    );
}
