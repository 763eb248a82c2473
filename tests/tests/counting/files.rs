//! `FILES`, and its findings.

use hieronymus_tests::{MACHINES, Run, Sim};

use crate::guests::{program, rows};

fn loader(scene: &str) -> Sim {
    let sim = Sim::new()
        .install(&program("loader"))
        .file("level", [0; 5000]);
    sim.args("profile files")
        .arg(&format!("run=loader {scene}"))
}

fn findings(run: Run) -> String {
    run.success().findings().join("\n")
}

#[test]
fn each_file_has_its_calls_and_the_programs_own_function() {
    for name in MACHINES {
        let run = loader("flood 1500").machine(name).run().success();
        let level = rows(&run, "level");
        assert_eq!(
            level[0][1..7],
            ["1", "1500", "12", "0", "1500", "18000"],
            "{run}"
        );
        assert_eq!(level[1], ["<", "read_lumps"], "{run}");
        let saved = rows(&run, r"Saved\x1b");
        assert_eq!(saved[0][1..7], ["1", "0", "0", "1", "0", "300"], "{run}");
        assert_eq!(saved[1], ["<", "save"], "{run}");
    }
}

#[test]
fn a_files_seconds_are_those_that_its_calls_took() {
    let run = loader("flood 300")
        .quirk("slow-disk")
        .arg("waits")
        .run()
        .success();
    let seconds: f64 = rows(&run, "level")[0][0].parse().unwrap();
    let states = run
        .stdout
        .lines()
        .skip_while(|line| !line.starts_with("Running"))
        .nth(1);
    let states = states.unwrap().split_whitespace().take(3);
    let elapsed: f64 = states.map(|it| it.parse::<f64>().unwrap()).sum();
    assert!(seconds > 0.1 && (elapsed - seconds).abs() < 0.08, "{run}");
    run.prints("dos.library`Read < fread < read_lumps");
}

#[test]
fn stacks_that_are_sampled_in_a_wrapper_keep_their_callers() {
    let sim = loader("flood 20000").args("samples=10000 format=folded binary=loader");
    let folded = sim.run().success().folded();
    let in_wrapper = folded.filter(|stack| stack.contains(&"?`?counting".into()));
    let start = "loader;loader`_start;loader`main;loader`read_lumps;";
    let is_whole = |stack: &[String]| {
        let ends = ["?`?counting", "loader`fread;loader`__fd_read;?`?counting"];
        ends.map(|end| format!("{start}{end}"))
            .contains(&stack.join(";"))
    };
    assert!(in_wrapper.total() > 300, "{folded}");
    assert!(in_wrapper.share(is_whole) > 0.995, "{in_wrapper}");
}

#[test]
fn each_finding_has_its_fault_and_a_near_miss() {
    for (scene, many, few, finding) in [
        (
            "flood",
            1500,
            900,
            "level gets 1500 reads of usually 12 bytes and 1500 seeks",
        ),
        ("reopen", 60, 40, "level is opened 60 times"),
        ("search", 64, 40, "64 opens of 8 names fail"),
    ] {
        let of = |count| findings(loader(&format!("{scene} {count}")).quirk("slow-disk").run());
        let found = of(many);
        let user = if scene == "search" {
            "for search:"
        } else {
            "for read_lumps:"
        };
        assert!(found.contains(finding) && found.contains(user), "{found}");
        assert_eq!(
            (found.lines().count(), of(few).as_str()),
            (1, ""),
            "{found}"
        );
    }
}

#[test]
fn diff_compares_the_calls_on_each_file() {
    let run = loader("flood 500").arg("to=a.rec").run().success();
    let after = run.drawer.sim().args("profile files to=b.rec");
    after.arg("run=loader flood 125").run().success();
    let diff = run.drawer.host(["diff", "a.rec", "b.rec"]).success();
    let row = diff
        .stdout
        .lines()
        .find(|line| line.ends_with("reads of Work:level"));
    assert_eq!(
        Vec::from_iter(row.unwrap().split_whitespace())[..4],
        ["less", "500", "125", "-75.0%"]
    );
}
