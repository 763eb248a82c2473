//! Hostile neighbours. `busy` runs beside each, and must keep its samples and names.

use hieronymus_tests::{Folded, Run, Sim};

use crate::guests::{self, EMULATED, GPROF, MEDDLER, SOURCES, STACKS, TASKS, hostile};
use crate::sweep::{Ending, Sweep, is_full};

const SURVIVED: Ending = "the right result";

fn among(neighbours: &[&str]) -> Sim {
    let mut sim = guests::machine().start("busy");
    for program in [&STACKS, &TASKS, &EMULATED, &MEDDLER, &GPROF] {
        sim = sim.install(program);
    }
    neighbours.iter().fold(sim, |sim, line| sim.start(line))
}

/// Profiles with a source, and checks the bystander.
fn profile(sim: Sim, (source, machine): (&str, &str), arguments: &str) -> (Run, Folded) {
    let sim = sim.machine(machine).args("profile format=folded");
    let run = sim
        .args(&format!("source={source} {arguments}"))
        .run()
        .success();
    let folded = run.folded();
    let frame = if source == "stack" {
        "busy`main"
    } else {
        "busy`busy_work"
    };
    assert!(folded.task("busy").total_share(frame) > 0.9, "{run}");
    (run, folded)
}

#[track_caller]
fn assert_samples(run: &Run, part: &Folded, expected: u64) {
    let found = part.total();
    assert!(
        found.abs_diff(expected) <= 5 + expected / 10,
        "{found} samples, not {expected}: {run}"
    );
}

/// A neighbour, its task's name, its samples at 1,000 a second, and the end of its stacks.
#[rustfmt::skip]
const ODDITIES: [(&str, &str, u64, &str); 16] = [
    ("stacks null", "stacks", 150, "?`?bad-stack;stacks`main;stacks`spin"),
    ("stacks odd", "stacks", 150, "?`?bad-stack;stacks`main;stacks`spin"),
    ("stacks unmapped", "stacks", 150, "?`?bad-stack;stacks`main;stacks`spin"),
    ("stacks device", "stacks", 150, "?`?bad-stack;stacks`main;stacks`spin"),
    ("stacks above", "stacks", 150, "?`?bad-stack;stacks`main;stacks`spin"),
    ("stacks below", "stacks", 150, "?`?bad-stack;stacks`main;stacks`spin"),
    ("stacks loop", "stacks", 150, "stacks`spin"),
    ("stacks self-loop", "stacks", 150, "stacks`spin"),
    ("stacks odd-link", "stacks", 150, "stacks`spin"),
    ("stacks wild-link", "stacks", 150, "stacks`spin"),
    ("stacks coroutine", "stacks", 150, "stacks;stacks`call_on;stacks`coroutine;stacks`work"),
    ("stacks deep", "stacks", 150, "stacks`descend;stacks`descend;stacks`spin"),
    ("emulated", "emulated", 150, "?`?68k"),
    ("tasks nameless", "?unnamed", 150, "tasks`work_and_stay;tasks`task_work"),
    ("tasks escapes", "", 150, "tasks`work_and_stay;tasks`task_work"),
    ("tasks crash", "tasks", 100, "tasks`main;tasks`crash;tasks`task_work"),
];

#[test]
fn odd_stacks_and_tasks_keep_their_samples() {
    let mut sweep = Sweep::default();
    for (line, task, samples, end) in ODDITIES {
        for (source, quirk) in SOURCES.iter().flat_map(|&s| [(s, "console"), (s, "swap")]) {
            sweep.add(format!("{line}, {source:?}, {quirk}"), move || {
                let sim = among(&[&format!("{line}@0.05")]);
                let sim = if quirk == "swap" {
                    sim.quirk(quirk)
                } else {
                    sim
                };
                let (run, folded) = profile(sim, source, "duration=0.3");
                assert!(!run.stdout.contains(['\x1b', '\u{9b}']), "{run}");
                let own = folded.filter(|stack| match task {
                    "" => stack[0].contains("[2J"),
                    _ => stack[0] == task,
                });
                assert_samples(&run, &own, samples);
                let is_right = |stack: &[String]| stack.join(";").ends_with(end);
                assert!(source.0 == "stack" || own.share(is_right) > 0.9, "{run}");
                SURVIVED
            });
        }
    }
    sweep.run("Odd stacks and tasks", 25);
}

#[test]
fn the_other_commands_look_at_them_too() {
    let crowds = [
        "tasks crowd 1000",
        "tasks mayflies 100",
        "tasks forbid 200",
        "tasks hog 200",
    ];
    let mut sweep = Sweep::default();
    for line in ODDITIES.map(|oddity| oddity.0).into_iter().chain(crowds) {
        for (command, expected) in [
            ("stacks", "busy`"),
            ("profile duration=1.2 waits", "busy_work"),
            ("profile duration=1.2 memory", "busy_work"),
            ("stat task=busy duration=0.4", "CPU time"),
            ("top", "busy_work"),
        ] {
            sweep.add(format!("{line}, {command}"), move || {
                let sim = among(&[&format!("{line}@0.01")]).option("--profiler-at", 0.12);
                let run = sim
                    .break_at(2.5)
                    .args(command)
                    .run()
                    .success()
                    .prints(expected);
                assert!(!run.stdout.contains(['\x1b', '\u{9b}']), "{run}");
                match (command, line) {
                    ("stacks", "tasks crash") => _ = run.prints("crashed").prints("tasks`crash"),
                    ("stacks", "stacks null") => _ = run.prints("stacks`spin").prints("?bad-stack"),
                    _ => {}
                }
                SURVIVED
            });
        }
    }
    sweep.run("The same, seen by the other commands", 12);
}

type Scene = fn((&str, &str));

const SCENES: [(&str, Scene); 8] = [
    ("tasks that end at once", mayflies),
    ("1,000 tasks", crowd),
    ("short programs", short_programs),
    ("a long Forbid()", |source| monopolist(source, "forbid")),
    ("priority 127", |source| monopolist(source, "hog")),
    ("a second Hieronymus", second_profiler),
    ("a CPU that is too slow", slow_cpu),
    ("the clocks jump", clocks),
];

#[test]
fn crowds_monopolists_and_rivals() {
    let mut sweep = Sweep::default();
    for (name, scene) in SCENES {
        for source in SOURCES {
            sweep.add(format!("{name}, {source:?}"), move || {
                scene(source);
                SURVIVED
            });
        }
    }
    sweep.run("Crowds, monopolists and rivals", 8);
}

/// Half of them are gone when the timer source comes to read their registers.
fn mayflies(source: (&str, &str)) {
    let (run, folded) = profile(among(&["tasks mayflies 200@0.05"]), source, "duration=0.6");
    let theirs = folded.filter(|stack| stack[0] == "mayfly" || stack[0] == "?ended");
    assert_samples(&run, &theirs, 320);
    assert_eq!(
        folded.task("busy").total_share("tasks`task_work"),
        0.0,
        "{run}"
    );
}

fn crowd(source: (&str, &str)) {
    let (run, folded) = profile(among(&["tasks crowd 1000@0.05"]), source, "duration=3");
    let crowd = folded.filter(|stack| stack[0].len() == 4 && stack[0].starts_with('t'));
    // Starting, switching and ending add to the 250 ms of their work.
    assert!((230..400).contains(&crowd.total()), "{run}");
    assert!(crowd.stacks.len() > 200, "{run}");
    let sim = among(&["tasks crowd 1000"]).option("--profiler-at", 1);
    let stacks = sim.args("stacks").run().success().stdout;
    assert_eq!(stacks.matches("tasks`work_and_stay").count(), 1000);
}

/// Two programs take turns at one address, and neither may get the other's names.
fn short_programs(source: (&str, &str)) {
    let count = if is_full() { 10_000 } else { 300 };
    let build = |name| {
        hostile(name, "short")
            .flags(&format!("-DWORK={name}_work"))
            .build()
    };
    let sim = among(&[&format!("tasks programs {count}@0.1")]);
    let sim = sim.install(&build("one")).install(&build("two"));
    let (run, folded) = profile(sim, source, &format!("duration={}", 1 + count / 400));
    for (name, other) in [("one", "two`"), ("two", "one`")] {
        let own = folded.task(name);
        assert!(own.total() > count * 4 / 10, "{run}");
        let mixed = own.share(|stack| stack.iter().any(|frame| frame.starts_with(other)));
        assert_eq!(mixed, 0.0, "{run}");
        let named = own.filter(|stack| stack.contains(&format!("{name}`{name}_work")));
        assert!(
            source.0 == "stack" || named.total() > count * 4 / 10,
            "{run}"
        );
    }
}

/// It keeps the CPU for longer than the rings last. Its time is counted, or is said to be lost.
fn monopolist(source: (&str, &str), mode: &str) {
    let sim = among(&[&format!("tasks {mode} 3000@0.1")]);
    let (run, folded) = profile(sim, source, "duration=3.3");
    let lost = run
        .stderr
        .lines()
        .find(|line| line.contains("faster than they could be stored"));
    let lost = lost.and_then(|line| line.split_whitespace().find_map(|word| word.parse().ok()));
    let found = folded.task("tasks").total() + lost.unwrap_or(0);
    assert!(found.abs_diff(3000) < 100, "{found} samples: {run}");
}

/// On this machine it outlasts half the range of the time base's lower word.
#[test]
fn sampling_goes_on_after_a_long_disable() {
    let sim = among(&["tasks disable 2200@0.1"]);
    let (run, folded) = profile(sim, ("timer", "sam460"), "duration=2.8");
    assert_samples(&run, &folded.task("busy"), 580);
    assert_samples(
        &run,
        &folded.filter(|stack| stack.contains(&"?`?disable".into())),
        2200,
    );
    assert!(!run.stderr.contains("fallen silent"), "{run}");
}

fn second_profiler((source, machine): (&str, &str)) {
    for (first, at) in [(0.0, 0.1), (0.1, 0.0), (0.0, 0.0)] {
        let other = format!("hieronymus profile duration=0.2 to=other.rec >NIL:@{at}");
        let sim = among(&[&other])
            .machine(machine)
            .option("--profiler-at", first);
        let source = if source == "monitor" { "auto" } else { source };
        let sim = sim.args(&format!("profile duration=0.6 source={source}"));
        let run = sim.run().success().prints(" busy").prints(" 0 lost");
        assert!(!run.stderr.contains("crashed"), "{run}");
        run.drawer
            .host(["report", "other.rec"])
            .success()
            .prints("busy_work");
    }
}

fn slow_cpu(source: (&str, &str)) {
    for mips in [5, 20] {
        let sim = among(&[]).option("--mips", mips);
        let (run, _) = profile(sim, source, "duration=6 samples=20000");
        let run = run.notes("so the rate is now");
        assert!(
            run.stats()["sampling_seconds"].as_f64() < Some(6.5),
            "{run}"
        );
    }
}

fn clocks(source: (&str, &str)) {
    let sim = among(&[]);
    let sim = sim.quirk("clock-set-back").quirk("time-base-wrap");
    let (run, folded) = profile(sim, source, "duration=2");
    // The profiler's own samples are not shown.
    assert!((1900..=2000).contains(&folded.total()), "{run}");
}

#[test]
fn a_program_built_with_pg_shares_the_machine() {
    let mut sweep = Sweep::default();
    for machine in ["x5000", "g3", "g4", "a1222"] {
        sweep.add(format!("it holds the monitor, {machine}"), move || {
            let sim = among(&["gprof 600"])
                .machine(machine)
                .option("--profiler-at", 0.05);
            let run = sim.args("profile duration=0.8").run().success();
            run.prints("timer, ")
                .prints("gprof_work")
                .notes("own ticks went on");
            SURVIVED
        });
        // The earliest of these end during the probe.
        for end in (0..24).step_by(4).chain([100]) {
            sweep.add(format!("it exits after {end} ms, {machine}"), move || {
                let start = format!("gprof 0@{}", f64::from(end) / 1000.0);
                let sim = among(&[&start])
                    .machine(machine)
                    .args("profile duration=1 format=folded");
                let run = sim.run().success();
                assert!(run.folded().task("busy").total() > 700, "{run}");
                if end == 100 {
                    run.notes("Sampling goes on with the timer source");
                }
                SURVIVED
            });
        }
        sweep.add(
            format!("it exits while EVENT is sampled, {machine}"),
            move || {
                let sim = among(&["gprof 10@0.2"]).machine(machine);
                let run = sim
                    .args("profile duration=30 event=instructions")
                    .run()
                    .success();
                run.notes("fallen silent").prints("busy_work");
                SURVIVED
            },
        );
    }
    sweep.run("A program built with -pg", 8);
}

/// The slow disk makes naming last long enough to be met at many points.
#[test]
fn files_and_programs_go_at_any_moment() {
    let other = hostile("busy", "busy")
        .flags("-O0 -Dbusy_work=wrong_work")
        .build()
        .bytes();
    let run = |neighbour: &str| {
        let sim = among(&[neighbour]).quirk("slow-disk").file("other", &other);
        sim.args("profile duration=0.1 lines").run().success()
    };
    let length = run("meddler lock other").stats()["seconds"]
        .as_f64()
        .unwrap();
    let mut sweep = Sweep::default();
    for step in 1..=20 {
        let at = 0.03 + length * f64::from(step) / 20.0;
        for deed in ["delete busy", "lock busy", "replace busy other"] {
            sweep.add(format!("meddler {deed}@{at}"), move || {
                let run = run(&format!("meddler {deed}@{at}")).prints(" busy");
                assert!(!run.stdout.contains("wrong_work"), "{run}");
                if run.stdout.contains("busy_work") {
                    return SURVIVED;
                }
                let says = |text| run.stdout.contains(text);
                assert!(says("Could not open") || says("another build"), "{run}");
                "the samples, and why they have no names"
            });
        }
        let rounds = (at * 1000.0) as u32 + 20;
        sweep.add(format!("tasks leave {rounds}"), move || {
            run(&format!("tasks leave {rounds}@0.03"))
                .prints("task_work")
                .prints("busy_work");
            SURVIVED
        });
    }
    sweep.run(
        "A file is deleted, locked or rebuilt, or its program unloaded",
        20,
    );
}
