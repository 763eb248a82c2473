//! Time off the CPU.

use hieronymus_recording::*;

use crate::script::{IDLE, Script};

const READ: &str =
    "main > load_level > read_tile > dos.library`Read > dos.library`?a > kernel`Wait";

fn loader(waits: bool) -> Script {
    let mut script =
        Script::with(|run| (run.waits, run.command) = (waits, "Work:game fast".into()));
    let [game, indexer, player] = ["game", "indexer", "player"].map(|name| script.program(name));
    let thread = Task {
        name: "worker".into(),
        parent: Some(game),
        ..Task::default()
    };
    let threads = [(); 3].map(|()| script.task(thread.clone()));
    let idle = script.role("idle.task", TaskRole::Idle);
    for round in 1..=100 {
        for (task, stack, millis, state, at) in [
            (game, "main > load_level > unpack", 10, None, ""),
            (idle, IDLE, 50, Some(SampleFlags::WAITING), READ),
            (
                idle,
                IDLE,
                10,
                Some(SampleFlags::WAITING),
                "main > dos.library`Delay > kernel`Wait",
            ),
            (indexer, "indexer`scan", 20, Some(SampleFlags::READY), READ),
            (player, "player`mix", 10, Some(SampleFlags::READY), READ),
        ] {
            script.run(task, stack, millis * 1000);
            if let Some(state) = state.filter(|_| waits) {
                script.heavy(game, at, millis * 1000, state);
            }
        }
        for thread in threads.into_iter().filter(|_| waits && round % 10 == 0) {
            script.heavy(
                thread,
                "work > kernel`ObtainSemaphore > kernel`Wait",
                1_000_000,
                SampleFlags::WAITING,
            );
        }
    }
    script
}

#[test]
fn a_slow_loader() {
    insta::assert_snapshot!(
        loader(true)
            .finish()
            .report(|options| options.binary = Some("game".into()))
    );
}

#[test]
fn waits_is_suggested_for_a_program_that_mostly_waited() {
    let hint = "game ran for only 10.0% of the time. To see what it waits for";
    let recording = loader(false).finish();
    assert!(recording.report(|_| {}).contains(hint));
    assert!(
        recording
            .report(|options| options.binary = Some("game".into()))
            .contains(hint)
    );
    assert!(!loader(true).finish().report(|_| {}).contains("add WAITS"));
    let busy = crate::views::game().finish();
    assert!(
        !busy
            .report(|options| options.binary = Some("game".into()))
            .contains("WAITS")
    );
}

#[test]
fn tasks_that_only_wait_have_a_report() {
    let mut script = Script::with(|run| run.waits = true);
    let tasks = [
        (script.program("game"), "lock_a"),
        (script.program("game"), "lock_b"),
    ];
    script.skip(1_000_000);
    for (task, function) in tasks {
        let stack = format!("main > {function} > kernel`ObtainSemaphore > kernel`Wait");
        script.heavy(task, &stack, 1_000_000, SampleFlags::WAITING);
    }
    let report = script.finish().report(|_| {});
    for (process, function) in [(10, "lock_a"), (11, "lock_b")] {
        assert!(
            report.contains(&format!(
                "1.00  game (process {process})  kernel`ObtainSemaphore < {function} < main"
            )),
            "{report}"
        );
    }
}

#[test]
fn only_the_ends_of_a_wait_make_its_error() {
    let report = loader(true)
        .finish()
        .json(|it| it.callers = Some("read_tile".into()));
    let tables = &report["tables"];
    let mut functions = tables["functions"].as_array().unwrap().iter();
    let function = functions
        .find(|row| row["function"] == "read_tile")
        .unwrap();
    // 100 waits of 50 samples. As independent draws those would be off by 0.14 s.
    for row in [
        &tables["waits"][0],
        &tables["task_waits"][0],
        &tables["subject"][0],
        function,
    ] {
        let error = row["waiting_error"].as_f64().unwrap();
        assert!(
            row["waiting"] == 5 && (0.02..0.03).contains(&error),
            "{row}"
        );
    }
}
