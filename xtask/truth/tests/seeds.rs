//! A seeded few of `cargo xtask truth`, and that its checks can fail.

use hieronymus_truth::checks::judge_trial;
use hieronymus_truth::pool::Pool;
use hieronymus_truth::scenario::{Kind, Scenario};
use hieronymus_truth::shrink::shrink;
use hieronymus_truth::stage::{Programs, Stage};
use hieronymus_truth::trial::Trial;
use hieronymus_truth::verdict::{Fault, Verdict};
use hieronymus_truth::{folder, judge_all};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::process::Command;

fn programs() -> Programs {
    Programs::find(None).unwrap()
}

fn first_of(theme: &str) -> Scenario {
    let mut all = (1..).map(Scenario::of_seed);
    all.find(|it| it.theme == theme).unwrap()
}

#[test]
fn the_first_seeds_of_each_theme_pass() {
    let mut taken = BTreeMap::<String, u32>::new();
    let scenarios = Vec::from_iter((1..300).map(Scenario::of_seed).filter(|it| {
        let count = taken.entry(it.theme.clone()).or_default();
        *count += 1;
        *count <= if it.theme == "mixed" { 12 } else { 1 }
    }));
    let (mut pool, mut faults) = (Pool::default(), Vec::new());
    judge_all(&scenarios, &programs(), 2, |scenario, verdict| {
        pool.add(&verdict);
        let text = |it: &Fault| format!("seed {} {}: {}", scenario.seed, it.check, it.text);
        faults.extend(verdict.faults.iter().map(text));
    });
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    let made = "functions.self tree.total waits.waiting files.reads zones.total frames.mean \
                ranges.functions agreement.profile disturbance.frames spikes.scene run.own_cost \
                callers.total lines.self notes.worth slow_frames.slow flight.kept \
                zones.running zones.tree zones.focus";
    for check in made.split_whitespace() {
        assert!(pool.count(check) > 0, "no seed makes the check {check}");
    }
}

#[test]
fn seeds_that_have_shown_a_fault_pass() {
    // The faults: a wait across a range's end, a caller that only closes a file, a sleep in a module
    // with no name, and a coroutine of a command that has gone.
    let report = [8, 309, 122, 1012];
    // Callers of code that has gone, a shared object in the place of a library, and a light sleeper.
    let unknown = [20208, 7115, 5172];
    // `EVENT`, and pauses.
    let twisted = [100_007, 100_011];
    // Our own cost too low twice and too high once, a command found late, a rival, and a starved start.
    let sampler = [27, 5192, 3044, 48, 3024, 3051];
    // Commands within a wait of the collector's, a `Forbid()` right after a `Disable()`, a timer that
    // expires inside one, the price of an interrupt with swap, and pauses at a lowered rate.
    let unseen = [100_202, 400_397, 400_608, 400_145, 400_598];
    // Commands that end within such a wait, a turn that a sample ends, our library's `Forbid()` in the
    // collector, a stripped function after one that ends in `_restgpr_31_x`, and the end of a scene.
    let brief = [901_430, 1_000_676, 1_000_798, 1_001_762, 1_001_976];
    // The price of an interrupt on a slow CPU, a `Forbid()` across the end, a stub whose callers have gone,
    // the collector's events, and a short hitch with many samples.
    let late = [1_031_020, 1_060_614, 1_070_281, 1_080_142, 1_080_249];
    let seeds = [
        &report[..],
        &unknown,
        &twisted,
        &sampler,
        &unseen,
        &brief,
        &late,
    ]
    .concat();
    let scenarios = Vec::from_iter(seeds.into_iter().map(Scenario::of_seed));
    judge_all(&scenarios, &programs(), 2, |scenario, verdict| {
        assert_eq!(verdict.faults, [], "seed {}", scenario.seed);
    });
}

#[test]
fn a_figure_that_is_made_wrong_is_found() {
    let (scenario, programs) = (first_of("fast-frames"), programs());
    let folder = tempfile::tempdir().unwrap();
    let mut trial = Trial::run(Stage::set(&scenario, &programs, folder.path()).unwrap()).unwrap();
    let right = trial.whole.json.clone();
    let times = |pointer: &'static str, factor: f64| {
        let value = right.pointer(pointer).and_then(Value::as_f64).unwrap();
        (pointer, json!(value * factor))
    };
    let finding = json!([{"kind": "busy_wait", "seconds": 1}]);
    for (check, (pointer, wrong)) in [
        ("functions.self", times("/tables/functions/0/self", 0.7)),
        ("wholes.sum", times("/tables/tasks/0/self", 1.001)),
        ("ranges.modules", times("/tables/modules/0/total", 1.001)),
        (
            "invented.function",
            ("/tables/functions/0/function", json!("never")),
        ),
        (
            "invented.caller",
            ("/tables/tree/2/function", json!("never")),
        ),
        ("frames.frames", times("/tables/frames/0/frames", 1.02)),
        ("frames.mean", times("/tables/frames/0/mean", 1.01)),
        ("zones.total", times("/tables/zones/0/total", 0.98)),
        ("zones.running", times("/tables/zones/0/running", 0.5)),
        ("run.paused", ("/run/paused", json!(0.01))),
        ("notes.worth", ("/notes", json!([{"kind": "cut"}]))),
        ("run.own_cost", times("/run/own_cost", 0.7)),
        ("findings.busy_wait.false", ("/findings", finding)),
    ] {
        trial.whole.json = right.clone();
        *trial.whole.json.pointer_mut(pointer).unwrap() = wrong;
        let mut verdict = Verdict::default();
        judge_trial(&trial, &mut verdict).unwrap();
        assert!(
            verdict.faults.iter().any(|it| it.check == check),
            "{check}: {:?}",
            verdict.faults
        );
    }
}

#[test]
fn a_failure_shrinks_to_a_folder_that_runs_by_itself() {
    let fails = |it: &Scenario| it.tasks[0].has(|kind| *kind == Kind::Alloca);
    let mut all = (1..).map(Scenario::of_seed);
    let smallest = shrink(
        all.find(|it| it.tasks.len() > 3 && fails(it)).unwrap(),
        fails,
    );
    assert_eq!(smallest.tasks.len(), 1);
    assert_eq!(smallest.tasks[0].round, [Kind::Alloca.alone()]);
    assert!(smallest.run.options.is_empty() && smallest.run.quirks.is_empty());

    let (scenario, place) = (first_of("running-cause"), tempfile::tempdir().unwrap());
    folder::save(&scenario, &programs(), place.path()).unwrap();
    assert_eq!(folder::load(place.path()).unwrap().tasks, scenario.tasks);
    let output = Command::new("sh")
        .arg(place.path().join("run.sh"))
        .output()
        .unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(report["run"]["until"], scenario.run.seconds);
}

#[test]
fn diff_is_right_on_the_pairs_of_one_seed_and_a_wrong_verdict_would_fail() {
    use hieronymus_truth::pairs::{Outcome, Tally, judge};
    let folder = tempfile::tempdir().unwrap();
    let mut tally = Tally::default();
    // This seed has no change in one function that comes with a rebuild. Three in ten of those are misplaced.
    for pair in judge(1, &programs(), folder.path()).unwrap() {
        assert!(pair.is_right(), "{pair}");
        tally.add(&pair);
    }
    assert!(tally.passes());

    // The harmless pair gets the slower recording, and the planted one the harmless recording.
    let path = |index: u32| folder.path().join(format!("1-{index}.rec"));
    for (from, to) in [(1, 9), (5, 1), (9, 5)] {
        std::fs::rename(path(from), path(to)).unwrap();
    }
    let pairs = judge(1, &programs(), folder.path()).unwrap();
    assert_eq!(
        [pairs[0].outcome, pairs[4].outcome],
        [Outcome::Failed, Outcome::Missed]
    );
    tally.add(&pairs[0]);
    assert!(!tally.passes());
}
