//! What was written against a release, or stored with it, still works.
//!
//! `tests/releases/COMMIT` has that release's header, one of its recordings, and what its programs
//! made of that. Those files are never written again.

use std::fs;
use std::path::PathBuf;

use hieronymus_tests::{Drawer, Guest, Sim, project_dir};

fn released(name: &str) -> PathBuf {
    project_dir().join("tests/releases/7f1d799").join(name)
}

fn with_its_recording() -> Drawer {
    let drawer = Drawer::new();
    drawer.write("game.rec", fs::read(released("game.rec")).unwrap());
    drawer
}

#[test]
fn its_recording_gives_the_same_bytes_to_other_programs() {
    let drawer = with_its_recording();
    for (file, options) in [
        ("all.folded", "--format folded"),
        (
            "part.folded",
            "--format folded --binary game --from 0.1 --until 0.4",
        ),
        ("functions.csv", "--format csv"),
        ("gmon.out", "--format gmon"),
        ("gperftools.prof", "--format gperftools"),
    ] {
        let command = format!("export game.rec -o {file} {options}");
        drawer.host(command.split(' ')).success();
        assert!(
            drawer.read(file) == fs::read(released(file)).unwrap(),
            "{file}"
        );
    }
    let on_the_amiga = drawer.sim().args("report game.rec format=folded").run();
    assert_eq!(
        on_the_amiga.success().stdout,
        fs::read_to_string(released("all.folded")).unwrap()
    );
}

#[test]
fn its_command_lines_have_the_same_return_codes() {
    let drawer = with_its_recording();
    for (line, code) in [
        (
            "profile duration=0.2 samples=500 delay=0.1 source=timer depth=8 waits to=a.rec",
            0,
        ),
        (
            "profile duration=0.2 event=cycles binary=game format=folded",
            0,
        ),
        ("profile duration=0.1 task=nobody", 5),
        ("profile run=missing", 10),
        (
            "report game.rec from=0.1 until=0.4 top=3 wide tree lines spikes",
            0,
        ),
        ("report game.rec callers=game`game::render::draw_floor", 0),
        ("report missing.rec", 10),
        ("stacks binary=game depth=4 wide lines", 0),
        ("stat list", 0),
        ("help profile", 0),
    ] {
        let sim = drawer.sim().start("game").option("--profiler-at", 0.5);
        sim.args(line).run().returns(code);
    }
    for (line, code) in [
        (
            "report game.rec --tree --lines --spikes --top 3 --wide --inlined",
            0,
        ),
        ("report game.rec --histogram --bins 6 --runtime", 0),
        ("report game.rec --task nobody", 5),
        ("view game.rec -o game.html --inlined", 0),
        ("diff game.rec game.rec --threshold 5 --top 3 --wide", 0),
        ("annotate game.rec draw_floor --source .", 0),
        ("export game.rec --format pprof -o game.pb", 0),
        ("export game.rec --format firefox -o game.json", 0),
        ("export game.rec --format flamegraph -o game.svg", 0),
        ("completions bash", 0),
    ] {
        drawer.host(line.split(' ')).returns(code);
    }
    let stat = Sim::new()
        .args("stat duration=0.1 event=cycles mode=user format=csv")
        .run()
        .success();
    let rows = Vec::from_iter(
        stat.stdout
            .lines()
            .filter_map(|line| line.split(',').next()),
    );
    assert_eq!(
        rows,
        [
            "event",
            "cycles",
            "elapsed-microseconds",
            "cpu-microseconds"
        ]
    );
}

#[test]
fn a_program_built_with_its_header_runs_against_this_library() {
    let source = r#"
        #include "amiga.h"
        #include "hieronymus.h"
        int main(void) {
            HieroCount counts[1];
            HieroOpen(IExec);
            HieroPauseProfile();
            HieroResumeProfile();
            HieroSetMark("loaded");
            CHECK(HieroOpenCounters("instructions", HIERO_COUNT_USER) == HIERO_OK);
            HieroStartCounters();
            for (int frame = 0; frame < 30; frame++) {
                HIERO_BEGIN("draw");
                burn(300000);
                HIERO_END();
                HieroEndFrame();
            }
            HieroStopCounters();
            HieroReadCounters(counts, 1);
            CHECK(counts[0] > 30 * 300000);
            CHECK(HieroSaveZones("zones.csv") == HIERO_OK);
            HieroCloseCounters();
            HieroClose(IExec);
            return RETURN_OK;
        }
    "#;
    let old = Guest::c("old", source)
        .file(released("hieronymus.h"))
        .build();
    let sim = Sim::new()
        .install(&old)
        .args("profile run=old source=timer");
    let run = sim
        .run()
        .success()
        .prints("old: loaded")
        .prints("): 29, at");
    assert!(!run.stdout.contains("return code"), "{run}");
    let zones = String::from_utf8(run.drawer.read("zones.csv")).unwrap();
    let heading = "task,zone,calls,self_ns,total_ns,min_ns,mean_ns,max_ns,instructions\n";
    assert!(
        zones.starts_with(heading) && zones.contains("\"draw\",30,"),
        "{zones}"
    );
}

/// These recordings have neither sampled code nor a checksum of their program.
#[test]
fn recordings_with_only_a_fingerprint_keep_their_names_and_can_be_named_again() {
    let stored = |name| fs::read(project_dir().join("tests/releases/a23df5d").join(name)).unwrap();
    let drawer = Drawer::new();
    for name in ["named.rec", "stripped.rec"] {
        drawer.write(name, stored(name));
    }
    let run = drawer.sim().args("report named.rec format=folded").run();
    assert_eq!(run.success().stdout.as_bytes(), stored("named.folded"));

    // `stripped.rec` is from a system that tells no sizes, and tracks a section from its second word.
    drawer.write("builds/mixer", stored("mixer"));
    for name in ["named.rec", "stripped.rec"] {
        let on_the_amiga = format!("report {name} lines symbols=builds");
        for run in [
            drawer.sim().args(&on_the_amiga).run(),
            drawer.host(["report", name, "--lines", "--symbols", "builds"]),
        ] {
            run.success().prints("mix_audio").prints("mixer.c:5");
        }
    }
}
