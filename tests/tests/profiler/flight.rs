//! `LAST` and `TRIGGER`. `cargo xtask truth` holds their figures to the truth.

use std::collections::BTreeSet;
use std::thread;

use hieronymus_tests::{Run, Sim, with_churn};
use serde_json::Value;

use crate::guests::{EXACT, c, json, marking, spinner};
use crate::recording::{loopback, read_all};

fn churn(arguments: &str) -> Sim {
    (with_churn(Sim::new()).start(&format!("churn {arguments}"))).timeout(200.0)
}

fn rows<'a>(report: &'a Value, table: &str) -> &'a [Value] {
    report["tables"][table]
        .as_array()
        .map_or(&[], Vec::as_slice)
}

#[track_caller]
fn assert_about(value: &Value, wanted: f64, error: f64) {
    let found = value.as_f64().unwrap_or(f64::NAN);
    assert!((found - wanted).abs() <= error, "{value} is not {wanted}");
}

/// The numbers in the names of `churn`'s chores, as a table has them.
fn chores(report: &Value, table: &str, member: &str) -> BTreeSet<u32> {
    let names = rows(report, table)
        .iter()
        .filter_map(|it| it[member].as_str().or(it[member][0].as_str()));
    BTreeSet::from_iter(names.filter_map(|it| it.rsplit("chore").next()?.parse().ok()))
}

#[test]
fn only_the_end_is_kept_and_its_names_are_right_when_ids_are_used_again() {
    for (source, machine) in EXACT {
        let line = format!(
            "profile source={source} last=3 duration=40 files waits to=end.rec format=json"
        );
        let run = churn("").machine(machine).args(&line).run().success();
        let report = json(&run);
        assert_about(&report["run"]["elapsed"], 3.0, 0.01);
        assert_about(&report["run"]["forgotten"], 37.0, 0.01);
        assert_about(&report["run"]["achieved_rate"], 1000.0, 2.0);

        // A chore comes about every 0.55 s.
        let ran = chores(&report, "commands", "command");
        assert!(
            (5..=7).contains(&ran.len()) && ran.first() > Some(&55),
            "{ran:?}"
        );
        for (table, member) in [("modules", "module"), ("files", "file"), ("zones", "zone")] {
            let found = chores(&report, table, member);
            let is_same = found.symmetric_difference(&ran).count() <= 1;
            assert!(is_same, "{table} has {found:?}, and {ran:?} have run");
        }
        for zone in rows(&report, "zones")
            .iter()
            .filter(|it| it["task"] != "churn")
        {
            assert_eq!(
                zone["task"],
                format!("chore{}", zone["zone"][0].as_str().unwrap())
            );
        }
        let folded = run
            .drawer
            .host(["report", "end.rec", "--format", "folded", "--state", "all"]);
        let folded = folded.success().stdout;
        assert!(
            !folded.contains("?lost") && !folded.contains("?merged"),
            "{folded}"
        );
        for line in folded.lines().filter(|it| it.contains(";chore")) {
            let (task, stack) = line.split_once(';').unwrap();
            assert!(stack.contains(&format!("{task}`")), "{line}");
        }
        // A wait that has lasted since the start still has its callers.
        let input = folded.lines().find(|it| it.starts_with("input.device;"));
        assert!(input.is_some_and(|it| it.contains("Wait")), "{folded}");

        let pc = run
            .drawer
            .host(["report", "end.rec", "--format", "json"])
            .success();
        assert_eq!((pc.stdout, pc.stderr), (run.stdout, String::new()));
    }
}

#[test]
fn a_late_hitch_ends_the_run_and_leads_the_report() {
    let run = churn("1000")
        .args("profile last=4 trigger=100 to=hitch.rec")
        .run()
        .success();
    assert!(
        run.stdout.starts_with("Finding  A frame of churn took 2"),
        "{run}"
    );
    let run = run.prints("churn: find_path < think < main");
    assert!(!run.stdout.contains("the whole run"), "{run}");
    let host = |line: &str| run.drawer.host(line.split(' ')).success();
    let report = json(&host("report hitch.rec --format json"));
    let (frame, cause) = (
        &rows(&report, "trigger")[0],
        &rows(&report, "trigger_causes")[0],
    );
    assert_about(&frame["length"], 0.235, 0.02);
    assert_about(&frame["median"], 0.021, 0.002);
    assert_about(&cause["slow"], 0.2, 0.005);
    assert_about(&cause["usual"], 0.0, 0.0);
    let end = frame["start"].as_f64().unwrap() + frame["length"].as_f64().unwrap();
    assert_about(&report["run"]["until"], end + 1.0, 1e-5);
    assert_about(&report["run"]["elapsed"], 4.0, 0.13);

    // The advice works, and every other reader takes the recording.
    let words = run.stdout.split_whitespace();
    let range =
        Vec::from_iter(words.filter(|it| it.starts_with("FROM=") || it.starts_with("UNTIL=")));
    let line = format!("report hitch.rec format=folded {}", range.join(" "));
    let alone = run.drawer.sim().args(&line).run().success();
    assert!(
        alone.folded().self_share("churn`find_path") > 0.8,
        "{alone}"
    );
    host("view hitch.rec -o hitch.html");
    host("export hitch.rec --format firefox -o hitch.json");
    let diff = json(&host("diff hitch.rec hitch.rec --format json"));
    assert_eq!(diff["verdict"], "same");
}

#[test]
fn trigger_alone_keeps_ten_seconds_and_times_only_the_chosen_tasks() {
    let slow =
        "int main(void) { HieroOpen(IExec); for (;;) { IDOS->Delay(20); HieroEndFrame(); } }";
    let sim = churn("600")
        .install(&marking("clock", slow).build())
        .start("clock");
    let run = sim
        .args("profile samples=100 trigger=100 binary=churn format=json")
        .run();
    let report = json(&run.success().notes("Only the last 10 s are kept."));
    assert_eq!(rows(&report, "trigger")[0]["task"], "churn");
    assert_about(&report["run"]["elapsed"], 10.0, 0.13);
}

#[test]
fn a_frame_that_is_longer_than_the_window_has_no_start_and_no_causes() {
    let source = "int main(void) { HieroOpen(IExec);
        for (int frame = 0;; frame++) { IDOS->Delay(frame == 50 ? 400 : 1); HieroEndFrame(); } }";
    let sim = Sim::new()
        .install(&marking("stuck", source).build())
        .start("stuck");
    let run = sim
        .args("profile samples=100 last=2 trigger=100 format=json")
        .run();
    let report = json(&run.success().prints("Give a greater LAST"));
    let frame = &rows(&report, "trigger")[0];
    assert_about(&frame["length"], 8.0, 0.03);
    assert!(frame["start"].is_null() && rows(&report, "trigger_causes").is_empty());
}

#[test]
fn a_pause_makes_no_long_frame_and_may_reach_into_the_window() {
    let source = "int main(void) { HieroOpen(IExec); for (int frame = 0;; frame++) {
        if (frame == 50) { HieroPauseProfile(); IDOS->Delay(350); HieroResumeProfile(); }
        burn(100000); IDOS->Delay(1); HieroEndFrame(); } }";
    let sim = Sim::new().install(&marking("menu", source).build());
    let run = sim
        .args("profile run=menu duration=9 last=3 trigger=100 format=json")
        .run();
    let report = json(&run.success().notes("No frame took over the 100.0 ms"));
    assert_about(&report["run"]["paused"], 2.05, 0.1);
    assert!(rows(&report, "trigger").is_empty());
}

#[test]
fn trigger_with_no_frames_says_what_to_add() {
    let run = |line: &str| {
        let sim = Sim::new()
            .install(&spinner("busy").build())
            .start("busy")
            .option("--mips", 20);
        sim.args("profile samples=100 trigger=50")
            .args(line)
            .run()
            .success()
    };
    run("duration=0.3").notes("Add FRAME=auto");
    run("duration=0.3 frame=auto").notes("Give FRAME=program/function");
    assert_eq!(
        run("duration=6").stderr.matches("Add FRAME=auto").count(),
        1
    );
}

#[test]
fn bad_values_are_refused() {
    for (line, message) in [
        (
            "last=0",
            "LAST cannot be \"0\". Give seconds, from 0.5 to 3600",
        ),
        ("last=ten", "as in LAST=10"),
        ("last=3601", "LAST cannot be"),
        (
            "last=10 trigger=0",
            "Give milliseconds, 1 or more, as in TRIGGER=50",
        ),
        ("last=10 trigger=50ms", "TRIGGER cannot be \"50ms\""),
        ("last=2 trigger=2000", "Give a greater LAST"),
        (
            "last=10 memory",
            "LAST keeps only the end of a run, and MEMORY",
        ),
        ("trigger=50 memory", "TRIGGER keeps only the end"),
        ("last=10 to=missing/end.rec", "missing/end.rec"),
        ("last=10 to=*", "console"),
    ] {
        let run = Sim::new().timeout(5.0).args("profile").args(line).run();
        run.returns(10).notes(message);
    }
}

/// Spends a second in `menu`, and four in `level`. Then it returns, or crashes if it has an argument.
fn phases() -> Sim {
    let source = "NOINLINE void menu(void) { burn(20000000); }
        NOINLINE void level(void) { burn(80000000); }
        NOINLINE void fail(void) { __builtin_trap(); }
        int main(int argc, char **argv) { menu(); level(); if (argc > 1) fail(); return 0; }";
    (Sim::new()
        .install(&c("phases", source).build())
        .option("--mips", 20)
        .timeout(60.0))
    .args("profile samples=100 last=2 to=end.rec")
}

#[test]
fn a_key_a_break_or_the_commands_end_ends_it() {
    let is_level = |run: Run| {
        let folded = run.success().folded();
        assert!((170..=225).contains(&folded.total()), "{}", folded.total());
        assert!(folded.self_share("phases`level") > 0.98);
    };
    let sim = || phases().args("format=folded run=phases");
    is_level(sim().run());
    is_level(sim().break_at(4.0).run());
    is_level(sim().option("--user", "key f5@4").arg("hotkey=f5").run());
    is_level(
        sim()
            .option("--user", "key f5@4")
            .args("hotkey=f5 delay=0.5")
            .run(),
    );
}

#[test]
fn a_crash_is_dated_in_the_window() {
    let run = phases().arg("format=json").arg("run=phases crash").run();
    let report = json(&run.success().notes("crashed in phases`fail"));
    assert_about(&rows(&report, "marks")[0]["time"], 2.0, 0.13);
    assert_about(&report["run"]["until"], 2.0, 0.13);
}

#[test]
fn a_run_that_is_shorter_than_the_window_is_kept_whole() {
    let run = phases().args("run=phases duration=1.5 format=json").run();
    let report = json(&run.success());
    assert_about(&report["run"]["forgotten"], 0.0, 0.0);
    assert_about(&report["run"]["samples"], 150.0, 1.0);
}

#[test]
fn nothing_is_written_before_the_end() {
    // The simulator's timeout stands for a machine that is switched off.
    let cut_off = |sim: Sim| sim.timeout(3.0).arg("run=phases").run().drawer;
    assert!(!cut_off(phases()).path("end.rec").exists());
    let drawer = cut_off(phases().file("end.rec", "notes"));
    assert_eq!(drawer.read("end.rec"), b"notes");
    assert!(!drawer.path("end.rec.old").exists());

    let run = phases().file("end.rec", "notes").arg("run=phases").run();
    assert_eq!(
        run.success()
            .notes("end.rec.old")
            .drawer
            .read("end.rec.old"),
        b"notes"
    );
}

#[test]
fn a_stream_gets_what_the_file_gets() {
    let (listener, stream) = loopback();
    let received = thread::spawn(move || read_all(&listener));
    let run = phases().args("run=phases").arg(&stream).run().success();
    assert_eq!(received.join().unwrap(), run.drawer.read("end.rec"));
}
