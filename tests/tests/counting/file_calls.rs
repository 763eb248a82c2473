//! `FILES` follows all of DOS's calls on a file, at any priority.

use hieronymus_tests::{MACHINES, Sim};
use serde_json::{Value, json};

use crate::guests::{json_of, program};

fn sim(scene: &str) -> Sim {
    let mut sim = Sim::new().install(&program("files"));
    for number in 0..60 {
        sim = sim.file(&format!("level{number:02}/map"), [0; 2000]);
    }
    let sim = sim.file("text", "hello\n".repeat(100));
    let sim = sim.file("level", vec![0; 3 << 20]).option("--mips", 50);
    (sim.args("profile files samples=100 format=json")).arg(&format!("run=files >NIL: {scene}"))
}

/// Some members of each row of a table, in the order of their texts.
fn rows(report: &Value, table: &str, members: &str) -> Value {
    let row = |row: &Value| Value::from_iter(members.split(' ').map(|it| row[it].clone()));
    let all = report["tables"][table].as_array().into_iter().flatten();
    let mut rows = Vec::from_iter(all.map(row));
    rows.sort_by_key(Value::to_string);
    rows.into()
}

fn sum(report: &Value, table: &str, member: &str) -> u64 {
    let rows = report["tables"][table].as_array().unwrap().iter();
    rows.map(|row| row[member].as_u64().unwrap()).sum()
}

#[test]
fn buffered_calls_have_their_bytes_and_keep_their_variable_arguments() {
    for name in MACHINES {
        let run = sim("buffered 0").machine(name).run().success();
        assert_eq!(
            rows(&json_of(&run), "files", "file reads writes bytes"),
            json!([["Work:text", 105, 0, 600], ["Work:written", 0, 6, 21]])
        );
        assert_eq!(run.drawer.read("written"), b"hello\n12+345\nabcdefg\n");
    }
}

#[test]
fn a_file_is_followed_through_locks_copies_and_other_names() {
    let report = json_of(&sim("handed 0").run().success());
    let files = rows(&report, "files", "file opens reads bytes");
    assert_eq!(files, json!([["Work:text", 3, 4, 40]]));
}

#[test]
fn examining_counts_as_the_time_of_the_file() {
    let seconds = |count: u32| {
        // At this priority the collector cannot run within a call.
        let report = json_of(&sim(&format!("examine {count} 110")).run().success());
        assert_eq!(
            rows(&report, "files", "file opens"),
            json!([["Work:level", 0], ["Work:text", 0]])
        );
        let files = rows(&report, "files", "file seconds");
        [0, 1].map(|row| files[row][1].as_f64().unwrap())
    };
    for (few, many) in seconds(20).into_iter().zip(seconds(200)) {
        assert!((8.0..11.0).contains(&(many / few)), "{few} and {many}");
    }
}

#[test]
fn files_of_one_name_in_different_drawers_stay_apart() {
    let report = json_of(&sim("same 60").quirk("slow-disk").run().success());
    let each =
        |name| Vec::from_iter((0..60).map(|it| json!([format!("Work:level{it:02}/{name}"), 1])));
    let mut opened = rows(&report, "files", "file opens");
    opened.as_array_mut().unwrap().retain(|row| row[1] != 0);
    assert_eq!(
        opened,
        json!([vec![json!(["NIL:", 1])], each("map")].concat())
    );
    assert_eq!(
        rows(&report, "failed_opens", "file opens"),
        json!(each("music"))
    );
}

#[test]
fn locks_before_an_open_are_part_of_it() {
    let report = json_of(&sim("locks 40").quirk("slow-disk").run().success());
    assert_eq!(
        rows(&report, "failed_opens", "file opens"),
        json!([["Work:missing", 40], ["Work:polled", 40]])
    );
    assert_eq!(sum(&report, "files", "opens"), 40);
}

#[test]
fn calls_and_bytes_are_exact_while_the_collector_cannot_run() {
    for (reads, holding) in [(5000, "forbid"), (5000, "110"), (30_000, "110")] {
        let report = json_of(&sim(&format!("small {reads} {holding}")).run().success());
        assert_eq!(
            rows(&report, "files", "file opens reads bytes"),
            json!([
                ["Work:level", 1, reads, 3 * reads],
                ["Work:text", 10, 1000, 3000]
            ])
        );
        let callers = rows(&report, "file_callers", "file callers reads");
        let unknown =
            (callers[0][1] == json!(["?merged"])).then(|| callers[0][2].as_u64().unwrap());
        let notes = report["notes"].to_string();
        assert_eq!(unknown.is_some(), reads > 20_000, "{callers}");
        assert_eq!(unknown.is_some(), notes.contains("callers_lost"), "{notes}");
        assert!(unknown.is_none_or(|it| reads - it >= 10_000), "{callers}");
    }
}

#[test]
fn calls_and_bytes_are_exact_even_where_the_names_of_files_find_no_room() {
    let report = json_of(&sim("reopen 10000 110").run().success());
    let sums = ["opens", "reads", "bytes"].map(|member| sum(&report, "files", member));
    assert_eq!(sums, [5000, 10_000, 30_000]);
    let files = rows(&report, "files", "file");
    assert_eq!(files, json!([["(further files)"], ["Work:level"]]));
}

#[test]
fn each_waste_has_its_finding_and_a_near_miss() {
    for (scene, many, few, kind, text) in [
        (
            "writes",
            1500,
            900,
            "small_writes",
            "Work:log gets 1500 writes of usually 2 bytes",
        ),
        (
            "blocks",
            1000,
            1024,
            "small_writes",
            "1200 writes of usually 1000 bytes",
        ),
        (
            "seeks",
            40,
            15,
            "file_flood",
            "load_models makes 40 reads of usually 2000 bytes and 2000 seeks in 40 files",
        ),
        ("rounds", 6, 3, "reopened", "load_models opens 20 files"),
        (
            "again",
            8000,
            1000,
            "read_again",
            "Work:level has 792000 of its 819200 bytes read again",
        ),
    ] {
        let findings = |count| {
            let sim = sim(&format!("{scene} {count}"));
            let sim = if scene == "seeks" {
                sim
            } else {
                sim.quirk("slow-disk")
            };
            rows_of_findings(&json_of(&sim.run().success()))
        };
        let [(found, said)] = &findings(many)[..] else {
            panic!("{scene}: {:?}", findings(many));
        };
        assert!(found == kind && said.contains(text), "{said}");
        assert!(
            !said.contains("read it in large") && !said.contains("read each"),
            "{said}"
        );
        assert_eq!(findings(few), [], "{scene}");
    }
}

#[test]
fn large_reads_with_a_seek_each_are_no_finding() {
    let report = json_of(&sim("stream 1200").quirk("slow-disk").run().success());
    assert_eq!(rows_of_findings(&report), []);
}

fn rows_of_findings(report: &Value) -> Vec<(String, String)> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let all = report["findings"].as_array().unwrap().iter();
    all.map(|it| (text(&it["kind"]), text(&it["text"])))
        .collect()
}
