//! How much of its stack a task has used, and crashes for lack of stack.

use hieronymus_tests::{Guest, Run, Sim};
use serde_json::Value;

/// What 60 levels of `descend` take, with the frames around them.
const DEEP: std::ops::Range<u64> = 62_000..64_500;

fn deep() -> Sim {
    let headers = Guest::new("deep")
        .file("hostile/hostile.h")
        .file("hostile/call_on.h");
    Sim::new().install(&headers.file("hostile/deep.c").opt("2").build())
}

fn profile(sim: Sim, mode: &str, options: &str) -> Run {
    let run = format!("run=deep {mode}");
    sim.arg("profile").arg(&run).args(options).run().success()
}

fn json(run: &Run) -> Value {
    serde_json::from_str(&run.stdout).unwrap()
}

/// A task's `stack_peak` and `stack_size`.
fn figures(report: &Value, task: &str) -> (u64, u64) {
    let mut rows = report["tables"]["tasks"].as_array().unwrap().iter();
    let row = rows.find(|row| row["task"] == task).unwrap();
    let bytes = |member| row[member].as_u64().unwrap_or_else(|| panic!("{row}"));
    (bytes("stack_peak"), bytes("stack_size"))
}

fn findings(report: &Value) -> Vec<&str> {
    let all = report["findings"].as_array().unwrap().iter();
    let on_stacks = all.filter(|it| it["kind"] == "stack");
    on_stacks.map(|it| it["text"].as_str().unwrap()).collect()
}

#[test]
fn every_source_finds_a_stack_that_is_nearly_full() {
    for source in ["monitor", "timer", "stack"] {
        let options = format!("source={source} depth=100 format=json");
        let report = json(&profile(deep(), "long", &options));
        let (peak, size) = figures(&report, "deep");
        assert!(
            DEEP.contains(&peak) && size == 65536,
            "{source}: {peak} of {size}"
        );
        let [text] = findings(&report)[..] else {
            panic!("{source}: {report:#}");
        };
        for part in ["at least", "descend < main", "\"$STACK:131072\""] {
            assert!(text.contains(part), "{source}: {text}");
        }
    }
}

#[test]
fn a_stack_that_is_half_full_has_a_row_and_no_finding() {
    let run = profile(deep(), "half", "memory to=deep.rec").prints("at least so many bytes");
    assert!(!run.stdout.contains("$STACK"), "{run}");
    let report = |range: &[&str]| {
        let arguments = [&["report", "deep.rec", "--format=json"], range].concat();
        figures(&json(&run.drawer.host(arguments).success()), "deep").0
    };
    let whole = report(&[]);
    assert!((31_000..34_000).contains(&whole), "{whole}");
    assert!(
        run.stdout.contains(&format!("{whole}     65536  deep")),
        "{run}"
    );
    assert_eq!(report(&["--until=0.3"]), whole);
    assert!(report(&["--from=0.3"]) < 2000);
}

#[test]
fn memory_finds_a_call_that_falls_between_samples() {
    for (mode, truth) in [("brief", DEEP), ("leap", 60_000..62_000)] {
        let sampled = json(&profile(deep(), mode, "samples=100 format=json"));
        assert!(figures(&sampled, "deep").0 < 2000, "{sampled:#}");
        for (machine, quirk) in [("x5000", "swap"), ("sam460", "allocation-waits")] {
            let sim = deep().machine(machine).quirk(quirk);
            let report = json(&profile(sim, mode, "samples=100 memory format=json"));
            let (peak, _) = figures(&report, "deep");
            assert!(truth.contains(&peak), "{mode} on {machine}: {peak}");
            assert!(findings(&report)[0].contains("between two samples"));
        }
    }
}

#[test]
fn memory_follows_a_task_to_another_stack() {
    let report = json(&profile(
        deep(),
        "new-stack",
        "samples=100 memory format=json",
    ));
    let (peak, size) = figures(&report, "deep");
    assert!(
        (15_000..16_000).contains(&peak) && size == 16384,
        "{peak} of {size}"
    );
}

#[test]
fn a_thread_is_not_told_to_ask_with_a_string() {
    let report = json(&profile(deep(), "thread", "format=json"));
    assert_eq!(figures(&report, "helper").1, 16384);
    let [text] = findings(&report)[..] else {
        panic!("{report:#}");
    };
    assert!(
        text.contains("32768 bytes") && !text.contains("$STACK"),
        "{text}"
    );
}

#[test]
fn no_pattern_is_written_below_a_coroutine_inside_the_stack() {
    // The profiler starts once the coroutine is running, and so finds the stack with r1 in it.
    for mode in ["inner", "inner-thread"] {
        let sim = deep()
            .start(&format!("deep {mode}"))
            .option("--profiler-at", 0.25);
        let run = sim.args("profile binary=deep memory duration=2").run();
        let run = run.success().notes("Words changed: 0.");
        assert!(!run.stderr.contains("crashed"), "{run}");
    }
}

#[test]
fn pages_that_are_on_the_disk_are_left_alone() {
    let report = json(&profile(
        deep().quirk("page-fault-waits"),
        "long",
        "memory format=json",
    ));
    assert!(DEEP.contains(&figures(&report, "deep").0), "{report:#}");
}

#[test]
fn a_crash_for_lack_of_stack_is_called_an_overflow() {
    // A stack that is no multiple of a page has some memory below it, so r1 leaves it before the crash.
    for (mode, size) in [("endless", 65536), ("too-far", 65536), ("endless", 17600)] {
        let run = profile(deep(), mode, &format!("stack={size} format=json"));
        let report = json(&run.notes("deep has crashed with a stack overflow in deep`"));
        assert_eq!(figures(&report, "deep"), (size, size));
        assert_eq!(findings(&report).len(), 1);
        let notes = report["notes"].as_array().unwrap();
        for kind in ["crashed", "stack_overflow"] {
            assert!(notes.iter().any(|it| it["kind"] == kind), "{notes:#?}");
        }
    }
    let other = profile(deep(), "null", "memory").notes("deep has crashed in deep`main");
    assert!(!(other.stdout + &other.stderr).contains("overflow"));
    let enough = profile(deep(), "too-far", "stack=131072");
    assert!(!enough.stderr.contains("crashed"), "{enough}");
}

#[test]
fn stacks_tells_of_an_overflow() {
    let sim = deep().start("deep endless").option("--profiler-at", 0.3);
    let run = sim.args("stacks binary=deep").run().success();
    run.prints("crashed with a stack overflow (the stack has 65536 bytes)");
}

#[test]
fn top_keeps_the_peak() {
    let sim = deep().start("deep long@0.5").break_at(1.2);
    let run = sim.args("top").run().success();
    let row = run.stdout.lines().rfind(|line| line.contains(" deep "));
    let share = row.and_then(|row| row.split_whitespace().nth(2)?.strip_suffix('%'));
    let share: f64 = share.unwrap_or_else(|| panic!("{run}")).parse().unwrap();
    assert!((94.0..99.0).contains(&share), "{run}");
}
