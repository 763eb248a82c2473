//! Each kind of finding leads to its own figure.

use hieronymus_recording::{
    Calls, Counting, Event, FileCalls, FileId, FileName, FileOperation, SampleFlags, Task,
};
use serde_json::Value;

use super::{Shown, open_with};
use crate::browser::Browser;
use crate::host;
use crate::script::{GAME, OTHER, Script};

/// A second in which 60% of the time is in `stack`.
fn mostly_in(stack: &str) -> Script {
    let mut script = Script::new();
    script.spend(stack, 600).spend("main;think", 400);
    script
}

fn with_waits(state: SampleFlags) -> Script {
    let mut script = Script::new();
    script.run.waits = true;
    let rival = Task {
        id: OTHER,
        name: "indexer".into(),
        process_id: 11,
        ..Task::default()
    };
    script
        .add(Event::Task(rival.into()))
        .spend("main;draw", 100);
    // The first wait is in the unnamed inside of `Delay`, which itself has no samples.
    for (stack, millis) in [
        ("main;think;Delay;Delay+512", 1500),
        ("main;draw;Delay", 500),
    ] {
        for _ in 0..millis {
            script.time += 1000;
            script.sample(OTHER, "Delay", 1, SampleFlags::empty());
        }
        script.sample(GAME, stack, millis, state);
        // A sleep is blamed only if work follows it.
        script.spend("main;draw", 10);
    }
    script
}

/// Each entry is a file's id, an operation, its calls and their milliseconds.
fn with_files(entries: &[(u32, FileOperation, u64, u64)]) -> Script {
    let mut script = mostly_in("main;draw");
    let stack = script.stack("main;think;Delay");
    let name = |id| FileName {
        id: FileId(id),
        name: format!("file{id}"),
    };
    let calls = |&(file, operation, calls, millis): &_| FileCalls {
        file: FileId(file),
        task: GAME,
        stack,
        operation,
        calls,
        bytes: if operation == FileOperation::Read {
            4 * calls
        } else {
            0
        },
        micros: 1000 * millis,
    };
    let counting = Counting {
        files: true,
        ..Counting::default()
    };
    script
        .add(Event::Counting(counting.into()))
        .add(Event::Calls(Box::new(Calls {
            until: 1_000_000,
            files: (2..5).map(name).collect(),
            file_calls: entries.iter().map(calls).collect(),
            ..Calls::default()
        })));
    script
}

/// A recording with a finding of this kind, the figure in its sentence, and a name in that figure's row.
fn case(kind: &str) -> (Script, &'static str, &'static str) {
    use FileOperation::{FailedOpen, Open, Read};
    match kind {
        "unoptimised" | "classic_float" => {
            let mut script = mostly_in("main;draw+0");
            let start = vec![script.frame("draw+0").offset];
            match kind {
                "unoptimised" => script.names.traits.unoptimised = start,
                _ => {
                    (
                        script.run.machine,
                        script.run.cpu,
                        script.names.traits.classic_float,
                    ) = ("A1222".into(), "P1022 (e500v2)".into(), start)
                }
            }
            (script, "60.0%", "game")
        }
        "c_library" => (mostly_in("main;draw;strlen"), "60.0%", "strlen"),
        // The rest of the run outweighs this phase.
        "c_library_at_first" => {
            let mut script = Script::new();
            script
                .spend("main;draw;strlen", 800)
                .spend("main;think", 6000);
            (script, "100.0%", "c_library")
        }
        "busy_wait" => (mostly_in("main;draw;clock"), "60.0%", "clock"),
        "forbid" => {
            let mut script = mostly_in("main;draw");
            for _ in 0..250 {
                script.time += 1000;
                script.sample(GAME, "main;frame", 1, SampleFlags::FORBID);
            }
            (script, "20.0%", "game")
        }
        "mostly_waits" => (with_waits(SampleFlags::WAITING), "1.50 s", "Delay"),
        "kept_from_cpu" => (with_waits(SampleFlags::READY), "2.00 s", "indexer"),
        // The failed opens of the same file are no part of its seconds.
        "file_flood" => (
            with_files(&[
                (2, Open, 1, 10),
                (2, Read, 5000, 290),
                (2, FailedOpen, 1, 40),
                (3, Read, 1, 500),
            ]),
            "0.30 s",
            "file2",
        ),
        "file_flood_by_caller" => (
            with_files(&[(2, Read, 600, 200), (3, Read, 600, 150)]),
            "0.35 s",
            "think",
        ),
        "reopened" => (
            with_files(&[(3, Open, 80, 250), (2, Read, 1, 500)]),
            "0.25 s",
            "file3",
        ),
        "failed_opens" => (
            with_files(&[(2, FailedOpen, 40, 200), (4, FailedOpen, 30, 150)]),
            "0.35 s",
            "(all rows)",
        ),
        _ => panic!("no recording for {kind}"),
    }
}

#[test]
fn each_kind_of_finding_leads_to_its_own_figure_and_gives_no_shell_advice() {
    let browser = &mut Browser::start();
    let kinds = "unoptimised classic_float c_library busy_wait forbid mostly_waits kept_from_cpu \
                 file_flood file_flood_by_caller reopened failed_opens c_library_at_first";
    for kind in kinds.split_whitespace() {
        let (script, figure, name) = case(kind);
        let drawer = script.drawer();
        let report = host(&drawer, "report run.rec --task game --format json").success();
        let report: Value = serde_json::from_str(&report.stdout).unwrap();
        let findings = report["findings"].as_array().unwrap();
        let at = findings
            .iter()
            .position(|it| {
                it["kind"]
                    == kind
                        .trim_end_matches("_at_first")
                        .trim_end_matches("_by_caller")
            })
            .expect(kind);

        // Whatever was chosen before must not hide the evidence.
        open_with(
            browser,
            &drawer,
            "--task game",
            "#range=0-0.05&hide=draw&search=x&tab=tree",
        );
        let sentence = browser.texts("#findings span").remove(at);
        assert!(sentence.contains(figure), "{sentence}");
        assert!(
            !sentence.contains("CALLERS") && !sentence.contains("STATE"),
            "{sentence}"
        );
        browser.click(&format!("#findings li:nth-child({}) button", at + 1), "");
        let (marked, said) = (browser.texts("#tab mark"), Shown::parse(figure).unwrap());
        let is_it = |text: &String| {
            text.ends_with('%') == figure.ends_with('%')
                && said.is(Shown::parse(text).unwrap().amount)
        };
        assert!(marked.iter().any(is_it), "{sentence}: {marked:?}");
        let row = browser.texts("#tab tr:focus").concat();
        assert!(row.contains(name), "{kind}: {row}");
        let panel = browser.texts("#panel").concat();
        assert!(!panel.contains("It has no"), "{kind}: {panel}");
    }
}
