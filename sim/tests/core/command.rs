//! The command's own options.

use crate::exec::quiet;
use clap::ValueEnum;
use hieronymus_sim::Quirk;
use hieronymus_tests::Sim;

#[test]
fn mistakes_in_the_options_give_status_64_and_say_what_is_wrong() {
    for (option, value, says) in [
        ("machine", "a500", "x5000"),
        ("quirk", "odd", "silent-monitor"),
        ("mips", "0", "1..=4000"),
        ("break-at", "soon", "give seconds"),
        ("start", "@1", "name a program"),
        ("stats", "no/such/folder", "cannot write"),
    ] {
        Sim::new()
            .option(&format!("--{option}"), value)
            .run()
            .returns(64)
            .notes(says);
    }
}

#[test]
fn the_truth_and_the_figures_replace_only_their_own_files() {
    let drawer = hieronymus_tests::Drawer::new();
    drawer.write("game.c", "int main(void);\n");
    for option in ["--truth", "--truth-states", "--stats"] {
        let run = |file: &str| {
            let sim = drawer.sim().option(option, drawer.path(file).display());
            sim.args("profile duration=0.05").run()
        };
        run("game.c").returns(64).notes("left as it is");
        run("out").success();
        run("out").success();
    }
    assert_eq!(drawer.read("game.c"), b"int main(void);\n");
}

#[test]
fn a_break_comes_at_its_second_and_text_leaves_as_utf_8() {
    let run = quiet("await_break")
        .break_at(2.5)
        .stats()
        .run()
        .success()
        .prints("café");
    assert!((2.51..2.52).contains(&run.stats()["seconds"].as_f64().unwrap()));
    assert!((1_000_000..1_100_000).contains(&run.stat("instructions_after_break")));
}

#[cfg(unix)]
#[test]
fn the_terminals_ctrl_c_reaches_the_program() {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};
    let guest = crate::guest("exec");
    let mut sim = Command::new(env!("CARGO_BIN_EXE_hieronymus-sim"));
    sim.arg("--program")
        .arg(guest.path())
        .arg("ready_for_break");
    let mut child = sim.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert_eq!(lines.next().unwrap().unwrap(), "ready");
    let press = format!("kill -INT {}", child.id());
    assert!(
        Command::new("sh")
            .args(["-c", &press])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(lines.next().unwrap().unwrap(), "café");
    assert!(child.wait().unwrap().success());
}

#[test]
fn each_call_site_fails_on_its_first_three_calls() {
    let calls = quiet("five_allocations")
        .stats()
        .run()
        .success()
        .stat("fallible_calls");
    let failing = |call| {
        quiet("five_allocations")
            .option("--fail-call", call)
            .run()
            .success()
            .stdout
    };
    let results = Vec::from_iter((calls - 4..=calls + 1).map(failing));
    // The last call that may fail is the one that prints.
    assert_eq!(results, ["-++++", "+-+++", "++-++", "++++-", "", "+++++"]);
}

#[test]
fn memory_runs_out_at_the_limit() {
    let peak = quiet("five_allocations")
        .stats()
        .run()
        .success()
        .stat("peak_bytes");
    quiet("five_allocations")
        .option("--memory", peak)
        .run()
        .success()
        .prints("+++++");
    quiet("five_allocations")
        .option("--memory", peak - 150_000)
        .run()
        .success()
        .prints("+++--");
}

#[test]
fn a_run_depends_on_its_seed_alone() {
    let clocks = |seed| quiet("clocks").seed(seed).run().success().stdout;
    assert_eq!(clocks(1), clocks(1));
    assert_ne!(clocks(1), clocks(2));
}

#[test]
fn every_quirk_is_in_the_manual() {
    let manual = include_str!("../../../docs/simulator.md");
    for quirk in Quirk::value_variants() {
        let name = quirk.to_possible_value().unwrap();
        assert!(
            manual.contains(&format!("| `{}` |", name.get_name())),
            "{quirk:?}"
        );
    }
}
