//! Each finding on samples appears at twice its rule's threshold, and never at under half of it.

use hieronymus_recording::*;
use serde_json::Value;

use crate::script::{IDLE, Script};

const GAME: TaskId = TaskId(0);
const OTHER: TaskId = TaskId(1);
const IDLE_TASK: TaskId = TaskId(2);
const READ: &str = "main > load > dos.library`Read > kernel`Wait";

/// Each kind, with the percentages at which it must and must not be found. Waiting cannot be doubled.
const RULES: [(&str, u64, u64); 7] = [
    ("unoptimised", 40, 9),
    ("classic_float", 20, 4),
    ("c_library", 40, 9),
    ("busy_wait", 50, 12),
    ("forbid", 20, 4),
    ("mostly_waits", 80, 29),
    ("kept_from_cpu", 50, 12),
];

fn script(seed: u64, rate: u32) -> Script {
    let mut script = Script::with(|run| {
        (run.machine, run.command) = ("A1222".into(), "game".into());
        (run.rate, run.waits) = (rate, true);
    });
    (0..seed).for_each(|_| _ = script.random(2));
    script.program("game");
    script.program("indexer");
    script.role("idle.task", TaskRole::Idle);
    let (plain, float) = (script.frame("plain", 0), script.frame("rotate", 0));
    script.names[0].traits = CodeTraits {
        unoptimised: vec![plain.offset],
        classic_float: (0..8).map(|at| float.offset + 4 * at).collect(),
    };
    script
}

fn wait(script: &mut Script, stack: &str, time: Micros) {
    script.run(IDLE_TASK, IDLE, time);
    script.heavy(GAME, stack, time, SampleFlags::WAITING);
}

/// So many seconds in rounds of 100 ms, of which a cause takes `percent`.
fn plant(script: &mut Script, kind: &str, percent: u64, millis: u64) {
    let time = percent * 1000;
    for _ in 0..millis / 100 {
        let before = script.random(100_000 - time + 1);
        script.run(GAME, "main > think", before);
        match kind {
            _ if time == 0 => {}
            "unoptimised" => script.run(GAME, "main > plain", time),
            "classic_float" => script.run(GAME, "main > rotate", time),
            "c_library" => script.run(GAME, "main > load > fread", time),
            "busy_wait" => script.run(GAME, "main > next_event > kernel`GetMsg", time),
            "forbid" => script.run_with(GAME, "main > sort", time, 1, SampleFlags::FORBID),
            "mostly_waits" => wait(script, READ, time),
            _ => {
                script.run(OTHER, "indexer`main", time);
                script.heavy(GAME, "main > think", time, SampleFlags::READY);
            }
        }
        script.run(GAME, "main > draw", 100_000 - time - before);
    }
}

fn findings(script: Script) -> Vec<Value> {
    let report = script.finish().json(|_| {});
    report["findings"].as_array().unwrap().clone()
}

fn kinds(findings: &[Value]) -> Vec<&str> {
    Vec::from_iter(findings.iter().map(|it| it["kind"].as_str().unwrap()))
}

#[test]
fn a_cause_that_lasts_is_found_at_twice_its_threshold_and_never_at_half() {
    for (seed, (rate, seconds)) in (0..).zip([(1000, 1), (1000, 40), (250, 5), (10_000, 4)]) {
        for (kind, twice, half) in RULES {
            for (percent, expected) in [(twice, &[kind][..]), (half, &[])] {
                let mut script = script(seed, rate);
                plant(&mut script, kind, percent, seconds * 1000);
                let found = findings(script);
                assert_eq!(kinds(&found), expected, "{kind}, {seconds} s: {found:?}");
                assert!(found.iter().all(|it| it["from"].is_null()), "{found:?}");
            }
        }
    }
}

#[test]
fn a_phase_is_judged_by_itself() {
    for (seed, (before, length, after)) in (0..).zip([(0, 1000, 19_000), (20_000, 2000, 18_000)]) {
        for (kind, twice, half) in RULES {
            for (percent, expected) in [(twice, &[kind][..]), (half, &[])] {
                let mut script = script(seed, 1000);
                plant(&mut script, kind, 0, before);
                plant(&mut script, kind, percent, length);
                plant(&mut script, kind, 0, after);
                let found = findings(script);
                assert_eq!(kinds(&found), expected, "{kind}: {found:?}");
                for finding in found {
                    let millis = |name: &str| finding[name].as_f64().unwrap() * 1000.0;
                    let is_near = |name, truth: u64| (millis(name) - truth as f64).abs() < 400.0;
                    assert!(is_near("from", before), "{finding}");
                    assert!(is_near("until", before + length), "{finding}");
                    assert!(is_near("seconds", length * percent / 100), "{finding}");
                }
            }
        }
    }
}

#[test]
fn a_phase_has_its_own_callers_and_its_figure_in_a_table() {
    let mut script = script(0, 1000);
    plant(&mut script, "c_library", 83, 1000);
    for _ in 0..200 {
        script.run(GAME, "main > stream_music > fread", 6000);
        script.run(GAME, "main > draw", 94_000);
    }
    let report = script.finish().json(|_| {});
    let (finding, row) = (&report["findings"][0], &report["tables"]["phases"][0]);
    let text = finding["text"].as_str().unwrap();
    let [time, total] = ["time", "total"].map(|name| row[name].as_f64().unwrap());
    assert!((time - 0.83).abs() <= row["time_error"].as_f64().unwrap());
    let share = format!("fread takes {:.1}% of the time", 100.0 * time / total);
    for part in [
        "From 0.",
        &share,
        "for load: with FROM=0.",
        "CALLERS=game/fread",
    ] {
        assert!(text.contains(part), "`{part}` in: {text}");
    }
    assert_eq!(finding["row"]["finding"], row["finding"]);
}

#[test]
fn every_cause_is_found_and_the_most_time_comes_first() {
    let mut script = script(0, 1000);
    let order = [
        "kept_from_cpu",
        "forbid",
        "c_library",
        "unoptimised",
        "classic_float",
    ];
    for (kind, millis) in order.into_iter().rev().zip((1000..).step_by(500)) {
        plant(&mut script, kind, 90, millis);
    }
    assert_eq!(kinds(&findings(script)), order);
}

/// Ten seconds in which the game works for 2 ms and then waits in `call`.
fn waits_in(call: &str, time: Micros) -> Vec<Value> {
    let mut script = script(0, 1000);
    while script.now < 10_000_000 {
        script.run(GAME, "main > draw", 2000);
        wait(
            &mut script,
            &format!("main > pace > {call} > kernel`Wait"),
            time,
        );
    }
    findings(script)
}

#[test]
fn the_sleep_between_frames_is_no_finding() {
    for call in [
        "dos.library`Delay",
        "kernel`DoIO",
        "usleep > dos.library`Delay",
    ] {
        assert_eq!(waits_in(call, 18_000), [] as [Value; 0], "{call}");
        assert_eq!(kinds(&waits_in(call, 500_000)), ["mostly_waits"], "{call}");
    }
    assert!(waits_in("z.library`Flip > graphics.library`WaitTOF", 500_000).is_empty());
    for call in ["dos.library`Read", "kernel`ObtainSemaphore"] {
        assert_eq!(kinds(&waits_in(call, 18_000)), ["mostly_waits"], "{call}");
    }
}

#[test]
fn a_sleep_that_may_be_many_short_ones_is_no_finding() {
    // A game that is awake for moments is found so once in a while, or never.
    for (call, awake, is_found) in [
        ("dos.library`Delay", 0, false),
        ("dos.library`Delay", 1000, false),
        ("dos.library`Delay", 5000, true),
        ("kernel`WaitPort", 0, true),
    ] {
        let mut script = script(0, 1000);
        script.run(GAME, "main > load", 5000);
        for _ in 0..10 {
            wait(&mut script, &format!("main > {call}"), 500_000);
            script.run(GAME, "main > draw", awake);
        }
        let found = findings(script);
        assert_eq!(
            kinds(&found) == ["mostly_waits"],
            is_found,
            "{call} {awake}"
        );
    }
}

#[test]
fn a_slow_start_is_not_hidden_by_the_sleep_between_frames_nor_is_a_menu_one() {
    for (stack, expected) in [(READ, 1), ("main > menu > kernel`Wait", 0)] {
        let mut script = script(0, 1000);
        (0..2).for_each(|_| wait(&mut script, stack, 1_000_000));
        for _ in 0..1000 {
            script.run(GAME, "main > draw", 2000);
            wait(
                &mut script,
                "main > dos.library`Delay > kernel`Wait",
                18_000,
            );
        }
        let found = findings(script);
        assert_eq!(found.len(), expected, "{found:?}");
        let names_it = |it: &Value| it["text"].as_str().unwrap().contains("Read < load");
        assert!(found.iter().all(names_it), "{found:?}");
    }
}

#[test]
fn a_programs_own_function_is_not_the_c_librarys() {
    let is_found = |stack: &str, local: Option<&str>| {
        let mut script = script(0, 1000);
        script.run(GAME, &format!("main > {stack}"), 1_000_000);
        let start = local.map(|name| script.frame(name, 0).offset);
        script.names[0].local.extend(start);
        kinds(&findings(script)) == ["c_library"]
    };
    assert!(is_found("strlen", None) && !is_found("strlen", Some("strlen")));
    assert!(is_found("select > bsdsocket.library`WaitSelect", None));
    assert!(is_found("select > __select", None));
    assert!(is_found(
        "select > map_descriptors",
        Some("map_descriptors")
    ));
    for own in [
        "select",
        "select > paint",
        "select.part.0 > paint",
        "log > paint",
    ] {
        assert!(!is_found(own, None), "{own}");
    }
}

#[test]
fn a_slow_rhythm_is_no_phase_but_the_loading_of_each_level_is() {
    for (play, expected) in [(3_000_000, 0), (10_000_000, 1)] {
        let mut script = script(0, 1000);
        for _ in 0..3 {
            script.run(GAME, "main > load > fread", 600_000);
            script.run(GAME, "main > draw", play);
        }
        assert_eq!(findings(script).len(), expected);
    }
}
