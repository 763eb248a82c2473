//! `FORMAT=json`.

use hieronymus_recording::*;
use hieronymus_report::{Format, Options};
use serde_json::{Value, json};

use crate::counted::{counting, file_calls};
use crate::script::{Recording, Script};
use crate::views::game;

pub fn rows<'j>(json: &'j Value, table: &str) -> &'j [Value] {
    let rows = json["tables"][table].as_array();
    rows.unwrap_or_else(|| panic!("no {table} in {json:#}"))
}

#[test]
fn the_form() {
    let mut script = Script::new();
    let game = script.program("game");
    script.run(game, "main > draw<int>(Mesh&)@src/draw.cpp", 300_000);
    script.run(game, "main", 100_000);
    let text = script
        .finish()
        .report(|options| options.format = Format::Json);
    insta::assert_snapshot!(text);
}

#[test]
fn it_has_every_row_unless_top_is_given_and_then_says_so() {
    let recording = game().finish();
    let all = recording.json(|_| {});
    let functions = rows(&all, "functions");
    let own: f64 = functions
        .iter()
        .map(|it| it["self"].as_f64().unwrap())
        .sum();
    assert!(functions.len() == 18 && (own - 7.0).abs() < 1e-9, "{all:#}");

    let top = recording.json(|options| options.top = 2);
    assert_eq!(rows(&top, "functions"), &functions[..2]);
    let note = json!({"kind": "rows_left_out", "text": "(16 more; TOP=0 shows all)", "table": "functions"});
    assert!(top["notes"].as_array().unwrap().contains(&note), "{top:#}");
}

#[test]
fn any_name_survives_in_ascii() {
    let name = "a\"b\\c\n\u{0}\u{1b}[2J\u{7f}\u{9b}Bj\u{f6}rn \u{202e}\u{1f600}";
    let mut script = Script::new();
    let task = script.role(name, TaskRole::Ordinary);
    script.run(task, name, 10_000);
    let recording = script.finish();
    let text = recording.report(|options| options.format = Format::Json);
    assert!(text.bytes().all(|it| matches!(it, b' '..=b'~' | b'\n')));
    let json = recording.json(|_| {});
    assert_eq!(rows(&json, "tasks")[0]["task"], name);
    assert_eq!(rows(&json, "functions")[0]["function"], name);
}

#[test]
fn what_was_not_measured_is_null() {
    let state_of = |change: fn(&mut Run), task: usize| {
        let mut script = Script::with(change);
        let (game, other) = (script.program("game"), script.program("other"));
        script.run(game, "main", 200_000);
        script.run(other, "other`main", 100_000);
        if matches!(&script.events[0], Event::Run(run) if run.waits) {
            script.heavy(game, "main", 100_000, SampleFlags::READY);
        }
        let json = script.finish().json(|_| {});
        ["running", "ready", "waiting"]
            .map(|id| rows(&json, "tasks")[task].get(id).unwrap().as_f64())
    };
    assert_eq!(state_of(|_| {}, 0), [Some(0.2), None, None]);
    let waits = |run: &mut Run| run.waits = true;
    assert_eq!(state_of(waits, 0), [Some(0.2), Some(0.1), Some(0.0)]);
    // `WAITS` did not follow this task.
    assert_eq!(state_of(waits, 1), [Some(0.1), None, None]);
    let events = |run: &mut Run| run.unit = Unit::Event("cycles".into());
    assert_eq!(state_of(events, 0), [None, None, None]);
}

/// Each sample is an independent draw here, which is the worst that sampling can do.
#[test]
fn the_truth_is_within_the_stated_error_19_times_in_20() {
    const SHARES: [u64; 4] = [2, 48, 350, 600];
    let (mut all, mut within, mut within_half) = (0, 0, 0);
    let mut random = Script::new();
    for _ in 0..100 {
        let mut script = Script::new();
        let game = script.program("game");
        for _ in 0..1000 {
            let mut draw = random.random(1000);
            let is_drawn = |&share: &u64| draw.checked_sub(share).map(|rest| draw = rest).is_none();
            let function = SHARES.into_iter().find(is_drawn).unwrap();
            script.run(game, &format!("f{function}"), 1000);
        }
        for row in rows(&script.finish().json(|_| {}), "functions") {
            let truth = row["function"].as_str().unwrap()[1..]
                .parse::<f64>()
                .unwrap()
                / 1000.0;
            let [own, error] = ["self", "self_error"].map(|id| row[id].as_f64().unwrap());
            all += 1;
            within += u32::from((own - truth).abs() <= error);
            within_half += u32::from((own - truth).abs() <= error / 2.0);
        }
    }
    assert!(
        within * 100 >= all * 95 && within_half * 100 < all * 85,
        "{within} and {within_half} of {all}"
    );
}

/// One run for each kind of finding, with the seconds that it rests on.
fn causes() -> Vec<(&'static str, Recording, f64)> {
    let busy = |stack: &str, flags, change: fn(&mut Script)| {
        let mut script = Script::with(|run| run.machine = "A1222".into());
        let game = script.program("game");
        script.run_with(game, stack, 600_000, 1, flags);
        script.run(game, "main > draw", 400_000);
        change(&mut script);
        script.finish()
    };
    let plain = SampleFlags::empty();
    let off_cpu = |flags| {
        let mut script = Script::with(|run| (run.waits, run.command) = (true, "game".into()));
        let (game, other) = (script.program("game"), script.program("other"));
        script.run(game, "main", 200_000);
        script.run(other, "other`main", 800_000);
        script.heavy(
            game,
            "main > dos.library`Read > dos.library`?a",
            800_000,
            flags,
        );
        script.heavy(
            other,
            "main > dos.library`Read",
            200_000,
            SampleFlags::WAITING,
        );
        script.finish()
    };
    let files = |call| {
        let mut script = counting();
        let game = script.program("game");
        script.run(game, "main", 1_000_000);
        file_calls(&mut script, game, &[call]);
        script.finish()
    };
    vec![
        (
            "unoptimised",
            busy("slow", plain, |it| it.names[0].traits.unoptimised = vec![0]),
            0.6,
        ),
        (
            "classic_float",
            busy("slow", plain, |it| {
                it.names[0].traits.classic_float = (0..32).collect()
            }),
            0.6,
        ),
        ("c_library", busy("main > memcpy", plain, |_| {}), 0.6),
        (
            "busy_wait",
            busy("main > kernel`GetMsg", plain, |_| {}),
            0.6,
        ),
        (
            "forbid",
            busy("main > scan", SampleFlags::FORBID, |_| {}),
            0.6,
        ),
        ("mostly_waits", off_cpu(SampleFlags::WAITING), 0.8),
        ("kept_from_cpu", off_cpu(SampleFlags::READY), 0.8),
        (
            "file_flood",
            files((FileOperation::Read, 5000, 20_000, 700_000)),
            0.7,
        ),
        (
            "small_writes",
            files((FileOperation::Write, 5000, 20_000, 700_000)),
            0.7,
        ),
        (
            "reopened",
            files((FileOperation::Open, 60, 0, 700_000)),
            0.7,
        ),
        (
            "failed_opens",
            files((FileOperation::FailedOpen, 60, 0, 700_000)),
            0.7,
        ),
    ]
}

#[test]
fn each_kind_of_finding_points_at_the_row_with_its_figure() {
    for (kind, recording, seconds) in causes() {
        let json = recording.json(|_| {});
        let [finding] = &json["findings"].as_array().unwrap()[..] else {
            panic!("{kind}: {json:#}");
        };
        assert_eq!(finding["kind"], kind);
        let key = finding["row"].as_object().unwrap();
        let is_it = |row: &&Value| key.iter().all(|(id, value)| row[id] == *value);
        let table = rows(&json, finding["table"].as_str().unwrap());
        let found = Vec::from_iter(table.iter().filter(is_it));
        let column = finding["column"].as_str().unwrap();
        assert!(
            found.len() == 1 && found[0][column] == seconds,
            "{kind}: {json:#}"
        );
        let text = crate::script::words(&recording.report(|_| {}));
        assert!(text.contains(finding["text"].as_str().unwrap()), "{text}");
    }
}

#[test]
fn the_name_of_a_part_means_the_whole_function() {
    let recording = game().finish();
    let options: [fn(&mut Options) -> &mut Option<String>; 3] =
        [|it| &mut it.hide, |it| &mut it.focus, |it| &mut it.callers];
    for option in options {
        let tables =
            |name: &str| recording.json(|it| *option(it) = Some(name.into()))["tables"].take();
        assert_eq!(tables("BltBitMap (inside)"), tables("BltBitMap"));
        assert_ne!(tables("BltBitMap"), tables("Text"));
    }
    let focused = recording.json(|it| it.focus = Some("BltBitMap (inside)".into()));
    assert_eq!(focused["run"]["total"], 1.15);
}

#[test]
fn an_error_allows_for_samples_that_were_taken_at_a_lowered_rate() {
    let mut script = Script::new();
    let game = script.program("game");
    script.run(game, "main", 1_000_000);
    script.status.rate = 125;
    script.skip(8000);
    script.heavy(
        game,
        "late",
        8000,
        hieronymus_recording::SampleFlags::empty(),
    );
    let report = script.finish().json(|_| {});
    let late = &report["tables"]["functions"][1];
    assert_eq!(late["self"], 0.008);
    assert!(late["self_error"].as_f64().unwrap() > 0.024, "{late}");
}
