//! What the further features cost on the Amiga.

use crate::recording::{self, Recording};
use crate::runs::{by_source, each_by_source, own_instructions, profile};
use crate::table::{Measure, Results, Target, Unit};
use crate::workloads::packages::PACKAGES;
use crate::workloads::{self, Workload, scripts};
use hieronymus_tests::{Guest, Run, guest_file, zone_cost};
use std::collections::BTreeMap;

pub fn recording_size(results: &mut Results) {
    let bytes = by_source(|source| {
        let sim = profile(&workloads::demo(), source, 1000, 30);
        let run = sim.arg(recording::TO).run().success();
        recording::bytes(&run).len() as f64 / Recording::of(&run).samples.len() as f64
    });
    let name = "Bytes a sample in a recording of the demo";
    results.by_source(Measure::new(name, Unit::Fine, Target::AtMost(8.0)), bytes);
}

pub fn zones(results: &mut Results) {
    let name = "Instructions for a zone's entry and exit";
    results.single(
        Measure::new(name, Unit::Count, Target::AtMost(100.0)),
        zone_cost("x5000"),
    );
    let name = "Instructions that `hieronymus_lua.h` adds to a call, beyond an empty hook";
    results.single(
        Measure::new(name, Unit::Count, Target::AtMost(400.0)),
        scripts::call_cost(&scripts::scripted(PACKAGES[0].directory)),
    );
}

pub fn waits(results: &mut Results) {
    const SECONDS: u32 = 30;
    let threads = Workload::program("threads", &workloads::own("threads"), "");
    let runs = each_by_source(&["", "waits"], |option, source| {
        let sim = profile(&threads, source, 1000, SECONDS).arg("binary=threads");
        sim.args(option).run().success()
    });
    let added = |of: fn(&Run) -> f64| {
        [0, 1].map(|source| (of(&runs[1][source]) - of(&runs[0][source])) / f64::from(SECONDS))
    };
    let name = "Our instructions a second that `WAITS` adds, 50 threads";
    results.by_source(
        Measure::new(name, Unit::Count, Target::None),
        added(own_instructions),
    );
    results.by_source(
        Measure::new("… and the OS's on our behalf", Unit::Count, Target::None),
        added(|run| run.stat("os_instructions_for_profiler") as f64),
    );
}

pub fn top(results: &mut Results) {
    const SECONDS: u32 = 60;
    let crowd = Guest::new("crowd").file("workloads/crowd.c").build();
    let crowd = Workload::program("crowd", &crowd, "");
    let runs = each_by_source(&["top", "top gui"], |command, source| {
        // `top` takes the best source that the machine has.
        let machine = if source == "monitor" {
            "x5000"
        } else {
            "sam460"
        };
        let sim = crowd.sim().machine(machine).stats().truth();
        sim.break_at(f64::from(SECONDS) + 0.5)
            .args(command)
            .run()
            .success()
    });
    for (name, runs) in [
        "Our instructions a second in `top`, 60 tasks",
        "… in its window",
    ]
    .into_iter()
    .zip(&runs)
    {
        results.by_source(
            Measure::new(name, Unit::Count, Target::AtMost(800_000.0)),
            runs.each_ref()
                .map(|run| own_instructions(run) / f64::from(SECONDS)),
        );
    }
    let name = "Largest error of a task's share in `top`, in points";
    results.by_source(
        Measure::new(name, Unit::Fine, Target::AtMost(1.0)),
        runs[0].each_ref().map(largest_error),
    );
}

/// Between a task's mean share in the frames that `top` printed, and its share of the truth.
fn largest_error(run: &Run) -> f64 {
    let frames = run.stdout.matches("Hottest function").count();
    let mut shown = BTreeMap::<&str, f64>::new();
    for row in run
        .stdout
        .lines()
        .filter(|row| !row.contains("(this profiler)"))
    {
        let share = row
            .split_once('%')
            .map(|(share, _)| share.trim().parse::<f64>());
        if let (Some(Ok(share)), Some(rest)) = (share, row.get(26..)) {
            let task = rest.split_once("  ").map_or(rest, |(task, _)| task);
            *shown.entry(task.trim()).or_default() += share / frames as f64;
        }
    }
    assert!(shown.len() >= 60, "too few tasks in {run}");
    let truth = run.truth();
    let error = |(task, share): (&str, f64)| (share - 100.0 * truth.total_share(task)).abs();
    shown.into_iter().map(error).fold(0.0, f64::max)
}

pub fn executable_size(results: &mut Results) {
    let file = guest_file("hieronymus").metadata();
    results.single(
        Measure::new(
            "Size of the executable",
            Unit::Kilobytes,
            Target::AtMost(2000e3),
        ),
        file.expect("it has been built").len() as f64,
    );
}
