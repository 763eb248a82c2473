//! Short-lived processes of one name make one row.

use hieronymus_recording::*;
use hieronymus_report::Options;

use crate::script::{IDLE, Recording, Script, assert_rows};

/// Runs `cc` forty times, for 10 ms with 5 ms of sleep, and then `ld` once. A second `cc` stays
/// throughout. Without `has_marks` it is a recording of the first release.
pub fn build(has_marks: bool) -> Recording {
    let mut script = Script::new();
    let idle = script.role("idle.task", TaskRole::Idle);
    let mark = |script: &mut Script, kind| has_marks.then(|| script.mark(kind));
    let server = script.program("cc");
    mark(&mut script, MarkKind::TaskStart(server));
    script.run(server, "cc`serve", 100_000);
    for (name, millis) in [("cc", 10); 40].into_iter().chain([("ld", 295)]) {
        let task = script.program(name);
        mark(&mut script, MarkKind::TaskStart(task));
        script.run(task, &format!("{name}`main"), millis * 1000);
        script.run(idle, IDLE, 5000);
        mark(&mut script, MarkKind::TaskEnd(task));
    }
    script.finish()
}

#[test]
fn the_task_table_and_the_tree_group_them() {
    for has_marks in [true, false] {
        assert_rows(
            &build(has_marks).report(|options| options.tree = true),
            &[
                "40.0% 0.40 cc (40 processes)",
                "29.5% 0.30 ld (process 52)",
                "10.0% 0.10 cc (process 11)",
                "40.0% cc (40 processes)",
                "40.0% 40.0% main",
            ],
        );
    }
}

#[test]
fn task_picks_one_by_its_process_id_and_lists_each_by_their_name() {
    let recording = build(true);
    let tasks = |task: &str| {
        let choose = |options: &mut Options| options.task = Some(task.into());
        recording.json(choose)["tables"]["tasks"].take()
    };
    let one = tasks("14");
    assert!(one[0]["process"] == 14 && one[0]["running"] == 0.01 && one.get(1).is_none());
    assert_eq!(tasks("cc").as_array().unwrap().len(), 41);
}

#[test]
fn commands_have_their_runs_and_times_within_the_range() {
    let recording = build(true);
    let whole = ["41 0.50 1.60 cc", "1 0.30 0.30 ld"];
    assert_rows(&recording.report(|_| {}), &whole);
    let range = |it: &mut Options| (it.from, it.until) = (Some(250_000), Some(550_000));
    assert_rows(&recording.report(range), &["21 0.20 0.60 cc"]);
    assert_rows(&build(false).report(|_| {}), &["41 0.50 ? cc"]);
}
