//! `diff`: real changes are found, and noise is not.

use std::process::Command;

use hieronymus_recording::{Event, MarkKind, SampleFlags, Task, Zone};
use hieronymus_tests::{Drawer, Run};
use serde_json::{Value, json};

use crate::script::{BUILD, GAME, OTHER, Script, build};
use crate::{host, row};

pub fn diff(before: &Script, after: &Script, arguments: &str) -> Run {
    let drawer = before.drawer();
    drawer.write("new.rec", after.bytes());
    host(&drawer, &format!("diff run.rec new.rec {arguments}"))
}

fn job(mut script: Script, draw: u32, think: u32) -> Script {
    script
        .spend("main;draw", draw)
        .spend("main;think", think)
        .spend("main;Delay", 1000);
    script
}

#[test]
fn halving_one_function_makes_nothing_else_slower() {
    let rebuilt = Script::of(&build("-g -O1 -DSIZE=2"));
    let (slow, fast) = (job(Script::new(), 8000, 2000), job(rebuilt, 4000, 2010));
    let run = diff(&slow, &fast, "").success().prints("Nothing is slower");
    assert_eq!(
        row(&run.stdout, "game`draw")[..4],
        ["faster", "8.000", "4.000", "-50.0%"]
    );
    assert_eq!(row(&run.stdout, "game`think")[0], "noise");
    assert_eq!(run.stderr, "");
    assert!(run.stdout.lines().all(|line| line.len() <= 80), "{run}");

    let run = diff(&fast, &slow, "").returns(1);
    assert_eq!(
        row(&run.stdout, "game`draw")[..4],
        ["SLOWER", "4.000", "8.000", "+100.0%"]
    );
    diff(&fast, &slow, "--threshold 150").success();
}

#[test]
fn chance_alone_changes_none_of_many_functions() {
    let mut seed = 1_u64;
    let mut random_run = |slower: u32| {
        let mut script = Script::new();
        let mut counts = [0; 200];
        for _ in 0..20_000 {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            counts[(seed >> 33) as usize % 200] += 1;
        }
        counts[7] += slower;
        for (index, count) in counts.into_iter().enumerate() {
            script.spend(&format!("f{index}"), count);
        }
        script
    };
    let first = random_run(0);
    for _ in 0..5 {
        diff(&first, &random_run(0), "")
            .success()
            .prints("Nothing changed")
            .prints("190 more are noise");
    }
    let run = diff(&first, &random_run(150), "")
        .returns(1)
        .prints("Slower: 1. Faster: 0.");
    assert_eq!(row(&run.stdout, "SLOWER").last(), Some(&"game`f7"));
}

#[test]
fn seconds_are_compared_at_any_rate_and_copies_match_their_function() {
    let mut before = job(Script::new(), 4000, 2000);
    before.rename("draw", "draw.constprop.0");
    let mut after = Script::new();
    after.run.rate = 2000;
    after
        .spend("main;draw", 8000)
        .spend("main;think", 4000)
        .spend("main;Delay", 2000);
    let run = diff(&before, &after, "")
        .success()
        .prints("Nothing changed");
    assert_eq!(row(&run.stdout, "game`draw")[1..3], ["4.000", "4.000"]);
}

/// Loads for a second, and then draws frames for eight.
fn game(draw: u32) -> Script {
    let mut script = Script::new();
    script.run.command.clear();
    script
        .spend("main;load", 1000)
        .mark(MarkKind::FrameEnd(GAME));
    while script.time < 9_000_000 {
        script
            .spend("main;draw", draw)
            .spend("main;think", 10)
            .mark(MarkKind::FrameEnd(GAME));
    }
    let (nanos, calls) = (u64::from(draw) * 1_000_000, 8000 / u64::from(draw + 10));
    script.add(Event::Zone(Box::new(Zone {
        path: vec!["frame".into(), "walls".into()],
        calls,
        total_nanos: calls * nanos,
        min_nanos: nanos / 2,
        max_nanos: nanos * 2,
        ..Zone::default()
    })));
    script
}

#[test]
fn a_game_is_compared_by_frames_and_zones() {
    let run = diff(&game(30), &game(10), "")
        .success()
        .prints("in ms per frame");
    assert_eq!(
        row(&run.stdout, "mean")[..4],
        ["faster", "40.000", "20.000", "-50.0%"]
    );
    assert_eq!(
        row(&run.stdout, "game`draw")[..3],
        ["faster", "30.000", "10.000"]
    );
    assert_eq!(
        row(&run.stdout, "game`think")[..3],
        ["noise", "10.000", "10.000"]
    );
    assert_eq!(
        row(&run.stdout, "walls")[..3],
        ["faster", "30.000", "10.000"]
    );
    assert_eq!(run.stderr, "");
    let run = diff(&game(10), &game(30), "").returns(1);
    assert_eq!(
        [row(&run.stdout, "mean")[0], row(&run.stdout, "walls")[0]],
        ["SLOWER"; 2]
    );
}

#[test]
fn runs_that_are_not_comparable_are_told() {
    let usual = || job(Script::new(), 1000, 1000);
    let mut other = usual();
    (other.run.machine, other.run.command, other.named) =
        ("Sam440ep".into(), "game FAST".into(), false);
    let run = diff(&usual(), &other, "")
        .notes("the machines differ")
        .notes("the RUN commands differ");
    run.notes("the program has no names in new.rec");

    let mut endless = usual();
    endless.run.command.clear();
    diff(&endless, &endless, "")
        .success()
        .notes("different amounts of work");
    diff(&usual(), &Script::of_cycles(), "")
        .returns(10)
        .notes("counts seconds and the other cycles");
    diff(&Script::of_cycles(), &Script::of_cycles(), "")
        .success()
        .prints("self, in cycles");
    let run = diff(&Script::with_waits(), &Script::with_waits(), "").success();
    assert_eq!(
        row(&run.stdout, "waiting")[..3],
        ["noise", "3.000", "3.000"]
    );
}

#[test]
fn each_stripped_recording_is_named_by_its_own_build() {
    let rebuilt = build("-g -O1 -DSIZE=2");
    let (mut before, mut after) = (
        job(Script::new(), 4000, 2000),
        job(Script::of(&rebuilt), 2000, 2000),
    );
    (before.named, after.named) = (false, false);
    let drawer = before.drawer();
    drawer
        .write("new.rec", after.bytes())
        .write("new/game", rebuilt.bytes());
    let run = host(&drawer, "diff run.rec new.rec").success();
    assert_eq!(
        row(&run.stdout, "game`?")[..3],
        ["faster", "6.000", "4.000"]
    );
    let run = host(
        &drawer,
        "diff run.rec new.rec --symbols build --symbols new",
    )
    .success();
    assert_eq!(
        row(&run.stdout, "game`draw")[..3],
        ["faster", "4.000", "2.000"]
    );
}

/// A run from stacks and their milliseconds, such as `main;draw 100, main 20`.
pub fn run_of(stacks: &str) -> Script {
    let mut script = Script::new();
    for stack in stacks.split(", ") {
        let (frames, millis) = stack.split_once(' ').unwrap();
        script.spend(&format!("main;{frames}"), millis.parse().unwrap());
    }
    script
}

/// The functions whose self is not noise, such as `SLOWER a, moved b`.
#[track_caller]
fn verdicts(before: &str, after: &str) -> String {
    let run = diff(&run_of(before), &run_of(after), "");
    let (_, table) = run.stdout.split_once("Function's self").unwrap();
    let rows = table.lines().skip(1).take_while(|line| !line.is_empty());
    let verdict = |line: &str| {
        let verdict = line
            .split(' ')
            .next()
            .filter(|it| !["", "noise"].contains(it))?;
        Some(format!("{verdict} {}", line.rsplit('`').next()?))
    };
    let mut verdicts = Vec::from_iter(rows.filter_map(verdict));
    verdicts.sort();
    let verdicts = verdicts.join(", ");
    run.returns(verdicts.contains("SLOWER").into());
    verdicts
}

#[test]
fn time_that_only_moved_fails_no_build() {
    for (before, after) in [
        // Inlined; inlined through two levels; inlined above a call that stays.
        ("a 500, a;b 2000", "a 2500"),
        ("a 500, a;x;b 2000", "a 2500"),
        ("a 500, a;b 2000, a;b;c 900", "a 2500, a;c 900"),
        // Inlined at one of two sites, and into one of two callers.
        ("a 500, a+8;b 2000, a+16;b 1000", "a 2500, a+16;b 1000"),
        ("a 500, a;b 2000, c;b 1000", "a 2500, c;b 1000"),
        // `a` reached `b` by a tail call, so the two shared a call site.
        ("c+8;a 500, c+8;b 2000", "c+8;a 2500"),
        // Split, so that the caller has the start of `b`.
        ("a 500, a;b 3000", "a 2500, a;b.part.0 1000"),
        // Renamed.
        ("c 900, c;b 2000", "c 900, c;a 2000"),
    ] {
        assert_eq!(verdicts(before, after), "moved a, moved b", "{before}");
        assert_eq!(verdicts(after, before), "moved a, moved b", "{after}");
    }
    let run = diff(&run_of("a 50, a;b 5000"), &run_of("a 1500"), "").success();
    assert_eq!(
        row(&run.stdout, "game`b")[..4],
        ["faster", "5.000", "0.000", "gone"]
    );
    (run.prints("from game`b")).prints("Nothing is slower. Faster: 3. Moved: 1.");
}

/// Its time would be within the caller's noise, so it may have been inlined or not.
#[test]
fn a_small_function_is_not_said_to_have_moved_to_a_caller_that_gained_nothing() {
    assert_eq!(verdicts("a 20000, a;b 200", "a 20000"), "");
    assert_eq!(verdicts("a 20000, a;b 200", "a 20200"), "moved b");
    assert_eq!(verdicts("a 2000, a;b 2000", "a 2000"), "faster b");
}

#[test]
fn a_function_that_got_slower_fails_whatever_else_got_faster() {
    for (before, after, expected) in [
        // Its callee, its caller or its neighbour is faster, and is called as before.
        ("a 500, a;b 4000", "a 1500, a;b 1000", "SLOWER a, faster b"),
        ("b 4000, b;a 500", "b 1000, b;a 1500", "SLOWER a, faster b"),
        (
            "c;a 500, c;b 4000",
            "c;a 1500, c;b 1000",
            "SLOWER a, faster b",
        ),
        // Its neighbour, its caller or its callee's callee was inlined, and is faster.
        (
            "c+8;a 500, c+16;b 4000",
            "c+8;a 1500, c 1000",
            "SLOWER a, faster b, moved c",
        ),
        (
            "c;b 4000, c;b;a 500",
            "c 1000, c;a 1500",
            "SLOWER a, faster b, moved c",
        ),
        (
            "a 500, a;c;b 4000",
            "a 1500, a;c 1000",
            "SLOWER a, faster b, moved c",
        ),
        // It gained more than its inlined callee had.
        ("a 500, a;b 1000", "a 2500", "SLOWER a, moved b"),
        // Link-time optimisation has only made its name unique.
        (
            "b 4000, b;a 500",
            "b 1000, b;a.lto_priv.0 1500",
            "SLOWER a, faster b",
        ),
        // It is a new copy, below a new copy that has gained by inlining and lost by the reverse.
        (
            "x;b 3000, x;b;c;a 500",
            "x.isra.0;n 3000, x.isra.0;c;a.isra.0 1000",
            "SLOWER a, moved b, moved n",
        ),
        // It is new, and its caller has lost nothing.
        (
            "c 2000, b 4000",
            "c 2000, c;a 1000, b 1000",
            "SLOWER a, faster b",
        ),
    ] {
        assert_eq!(verdicts(before, after), expected, "{before}");
    }
}

#[test]
fn totals_show_a_callers_change_and_fail_no_build() {
    let (before, after) = (run_of("a;b 2000, c;b 1000"), run_of("a;b 1000, c;b 2000"));
    let run = diff(&before, &after, "").success();
    let (_, totals) = run.stdout.split_once("Function's total").unwrap();
    assert_eq!(row(totals, "game`a")[..3], ["less", "2.000", "1.000"]);
    assert_eq!(row(totals, "game`c")[..3], ["more", "1.000", "2.000"]);
    assert_eq!(row(totals, "game`main")[..3], ["noise", "3.000", "3.000"]);
    run.prints("Nothing is slower or faster.");
}

fn waiting(load: u32) -> Script {
    let mut script = run_of("draw 1000");
    script.run.waits = true;
    for (stack, count) in [("main;load;fread;Delay", load), ("main;frame;Delay", 100)] {
        for _ in 0..count {
            script
                .idle(10)
                .sample(GAME, stack, 10, SampleFlags::WAITING);
        }
    }
    script
}

#[test]
fn waits_are_compared_by_function_and_fail_a_build_only_if_they_are_counted() {
    let (short, mut long) = (waiting(100), waiting(400));
    // The clock would judge a job that has ended.
    long.end = None;
    diff(&short, &long, "--state waiting").returns(1);
    let run = diff(&short, &long, "").success();
    let (_, waits) = run.stdout.split_once("Waits: waiting, in seconds").unwrap();
    assert_eq!(row(waits, "game`load")[..3], ["more", "1.000", "4.000"]);
    assert_eq!(row(waits, "game`frame")[..3], ["noise", "1.000", "1.000"]);
    run.prints("Delay < fread < game`load");
}

#[test]
fn inlined_calls_are_compared_as_functions_if_asked() {
    let mut objdump = Command::new("powerpc-linux-gnu-objdump");
    let objdump = objdump.arg("--disassemble=draw").arg(BUILD.unstripped());
    let listing = Drawer::new().run(objdump).success().stdout;
    let store = u32::from_str_radix(row(&listing, "stw")[0].trim_end_matches(':'), 16).unwrap();
    let all_over = |in_plot: u32, elsewhere: u32| {
        let mut script = Script::new();
        let last = script.size_of("draw") - 4;
        let into = store - script.link_address("draw+0");
        script.spend(&format!("main;draw+{into}"), in_plot);
        script.spend(&format!("main;draw+{last}"), elsewhere);
        script
    };
    let (before, after) = (all_over(1000, 2000), all_over(2000, 1000));
    diff(&before, &after, "--symbols build").success();
    let run = diff(&before, &after, "--symbols build --inlined").returns(1);
    assert_eq!(
        row(&run.stdout, "game`plot")[..3],
        ["SLOWER", "1.000", "2.000"]
    );
    let run = diff(&before, &after, "--inlined").returns(10);
    run.notes("--inlined needs the build that run.rec ran");
}

#[test]
fn the_flame_graph_colours_only_real_changes() {
    let before = run_of("slower 1000, faster 2000, noisy 1000, holder;inlined 1000, a;gone 900");
    let after = run_of("slower 2000, faster 1000, noisy 1040, holder 1000, a 100");
    let run = diff(&before, &after, "--flamegraph diff.svg").returns(1);
    let svg = String::from_utf8(run.drawer.read("diff.svg")).unwrap();
    let redness = |function: &str| {
        let (_, rest) = svg
            .split_once(&format!("<title>game`{function} ("))
            .unwrap();
        let colour = rest.split_once("rgb(").unwrap().1.split([',', ')']);
        let colour = Vec::from_iter(colour.take(3).map(|it| it.parse::<u8>().unwrap()));
        colour[0].cmp(&colour[2]) as i8
    };
    assert_eq!(
        ["slower", "faster", "noisy", "holder"].map(redness),
        [1, -1, 0, 0]
    );
    assert_eq!(["a", "gone", "inlined"].map(redness), [-1, -1, 0]);
    assert!(svg.contains("game`a (-88.9%: 0.900 to 0.100 seconds)"));
    assert!(svg.contains("game`gone (gone: 0.900 to 0.000 seconds) (900 samples wide"));
    let run = diff(
        &run_of("a;inlined;b 1000"),
        &run_of("a;b 1000"),
        "--flamegraph -",
    );
    run.success()
        .prints("game`b (+0.0%, noise: 1.000 to 1.000 seconds)");
    let run = diff(&before, &after, "--flamegraph new.rec").returns(10);
    assert_eq!(run.drawer.read("new.rec"), after.bytes());
    let hostile = Script::hostile();
    let run = diff(&hostile, &hostile, "--flamegraph -").success();
    assert!(run.stdout.starts_with("<?xml") && !run.stdout.contains("<img"));
    assert!(!run.notes("Nothing changed").stderr.contains('\x1b'));
}

#[track_caller]
pub fn as_json(before: &Script, after: &Script, arguments: &str, code: i32) -> Value {
    let run = diff(before, after, &format!("--format json {arguments}")).returns(code);
    serde_json::from_str(&run.stdout).unwrap()
}

#[track_caller]
pub fn record<'a>(json: &'a Value, table: &str, key: &str, name: Value) -> &'a Value {
    let mut rows = json["tables"][table].as_array().unwrap().iter();
    rows.find(|row| row[key] == name)
        .unwrap_or_else(|| panic!("no {name} in {json:#}"))
}

#[test]
fn json_has_the_verdict_and_each_runs_figures_as_its_report_has_them() {
    let (fast, slow) = (
        job(Script::new(), 4000, 2000),
        job(Script::new(), 8000, 2000),
    );
    let json = as_json(&fast, &slow, "", 1);
    assert_eq!(json["verdict"], "slower");
    assert_eq!(json["run"]["before"]["file"], "run.rec");
    let mut findings = json["findings"].as_array().unwrap().iter();
    let finding = findings.find(|it| it["table"] == "functions").unwrap();
    assert_eq!(
        finding["row"],
        json!({"module": "game", "function": "draw"})
    );
    assert_eq!(
        record(&json, "functions", "function", json!("draw"))["self_verdict"],
        "slower"
    );
    for (script, ending) in [(&fast, "_before"), (&slow, "")] {
        let report = host(&script.drawer(), "report run.rec --format json").success();
        let report: Value = serde_json::from_str(&report.stdout).unwrap();
        for (name, column) in [("draw", "self"), ("Delay", "self"), ("main", "total")] {
            let [ours, theirs] =
                [&json, &report].map(|it| record(it, "functions", "function", json!(name)));
            assert_eq!(
                ours[format!("{column}{ending}")].as_f64(),
                theirs[column].as_f64()
            );
        }
    }
    assert_eq!(as_json(&slow, &fast, "", 0)["verdict"], "faster");
    assert_eq!(as_json(&slow, &slow, "", 0)["verdict"], "same");
    let invalid = as_json(&slow, &Script::of_cycles(), "", 10);
    assert_eq!(invalid["verdict"], "invalid");
    assert!(
        invalid["notes"][0]["text"]
            .as_str()
            .unwrap()
            .contains("same EVENT")
    );
    let hostile = Script::hostile();
    record(
        &as_json(&hostile, &hostile, "", 0),
        "functions",
        "function",
        json!(crate::script::HOSTILE),
    );
}

#[test]
fn json_has_every_row_unless_top_is_given_and_times_in_seconds() {
    let mut many = Script::new();
    (0..30).for_each(|index| _ = many.spend(&format!("f{index}"), 10));
    let count = |options| {
        as_json(&many, &many, options, 0)["tables"]["functions"]
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!([count(""), count("--top 3")], [30, 3]);

    let json = as_json(&game(10), &game(30), "", 1);
    assert_eq!(
        json["run"]["per_frame"],
        json!(["all_functions", "functions", "zones"])
    );
    let zone = record(&json, "zones", "zone", json!(["frame", "walls"]));
    assert_eq!([&zone["total_before"], &zone["total"]], [0.01, 0.03]);
    assert_eq!(record(&json, "frames", "task", json!("game"))["mean"], 0.04);
    assert_eq!(
        record(&json, "functions", "function", json!("draw"))["self"],
        0.03
    );
}

#[test]
fn zones_are_kept_under_a_library_and_added_up_over_tasks() {
    let with_zones = |millis: [u64; 2]| {
        let mut script = job(Script::new(), 100, 100);
        script.add(Event::Task(Box::new(Task {
            id: OTHER,
            parent: Some(GAME),
            ..Task::default()
        })));
        script.spend("main;Delay", 100 * millis[0] as u32);
        script.spend_as(OTHER, 100 * millis[1] as u32);
        for (task, millis) in [GAME, OTHER].into_iter().zip(millis) {
            let nanos = millis * 1_000_000;
            script.add(Event::Zone(Box::new(Zone {
                task,
                path: vec!["walls".into()],
                calls: 100,
                total_nanos: 100 * nanos,
                min_nanos: nanos,
                max_nanos: nanos,
                ..Zone::default()
            })));
        }
        script
    };
    for options in ["", "--binary dos.library"] {
        let run = diff(&with_zones([1, 3]), &with_zones([5, 3]), options).returns(1);
        assert_eq!(row(&run.stdout, "walls")[..3], ["SLOWER", "0.400", "0.800"]);
        diff(&with_zones([1, 3]), &with_zones([3, 1]), options).success();
    }
}

#[test]
fn waits_per_frame_are_those_within_the_frames() {
    let run_with = |frames: u32, wait: u32| {
        let mut script = run_of("load 100");
        script.run.waits = true;
        (script.idle(3000)).sample(GAME, "main;frame;Delay", 3000, SampleFlags::WAITING);
        for _ in 0..frames {
            script
                .mark(MarkKind::FrameEnd(GAME))
                .spend("main;draw", 5)
                .idle(wait);
            script.sample(GAME, "main;frame;Delay", wait, SampleFlags::WAITING);
        }
        script.mark(MarkKind::FrameEnd(GAME));
        script
    };
    let run = diff(&run_with(100, 20), &run_with(200, 10), "").success();
    let (_, waits) = run
        .stdout
        .split_once("Waits: waiting, in ms per frame")
        .unwrap();
    assert_eq!(row(waits, "game`frame")[..3], ["less", "20.000", "10.000"]);
}

#[test]
fn a_function_and_its_inside_are_two_rows_and_one_name() {
    // `Delay+512` is unnamed code of its library.
    let before = run_of("draw 1000, Delay 2000");
    let after = run_of("draw 1000, Delay 500, Delay;Delay+512 1500");
    let json = as_json(&before, &after, "", 0);
    for (name, seconds) in [("Delay", 0.5), ("Delay (inside)", 1.5)] {
        let row = record(&json, "functions", "function", json!(name));
        assert_eq!(
            (&row["self"], &row["self_verdict"]),
            (&json!(seconds), &json!("moved"))
        );
    }
    let drawer = before.drawer();
    drawer.write("new.rec", after.bytes());
    let mut focused = crate::command("diff new.rec new.rec --focus");
    let run = drawer.run(focused.arg("Delay (inside)")).success();
    assert_eq!(row(&run.stdout, "functions")[1..3], ["2.000", "2.000"]);
}
