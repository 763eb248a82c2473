//! What `MEMORY` costs.

use crate::recording;
use crate::runs::{in_parallel, profile};
use crate::table::{Measure, Results, Target, Unit};
use crate::workloads;
use hieronymus_tests::{Guest, Run, Sim};

const MIPS: f64 = 100.0;
const PAIRS: u32 = 100_000;

fn run(held: u32, pairs: u32, options: &str) -> Run {
    let program = Guest::new("allocs").file("bench/allocs.c").build();
    let sim = Sim::new().install(&program).option("--mips", MIPS).stats();
    let sim = sim.args("profile samples=10").args(options);
    sim.arg(&format!("run=allocs {held} {pairs}"))
        .run()
        .success()
}

pub fn cost(results: &mut Results) {
    let instructions = |options: &str| {
        let seconds = |pairs| {
            run(10_000, pairs, options).stats()["sampling_seconds"]
                .as_f64()
                .unwrap()
        };
        (seconds(2 * PAIRS) - seconds(PAIRS)) * MIPS * 1e6 / f64::from(PAIRS)
    };
    let name = "Instructions added to an allocation and its free, 16 frames deep";
    results.single(
        Measure::new(name, Unit::Count, Target::AtMost(1000.0)),
        instructions("memory") - instructions(""),
    );

    // The table grows in steps, so the worst of several sizes counts.
    let sizes = [16, 200_000, 250_000, 300_000];
    let peaks = in_parallel(sizes, |held| {
        run(held, 0, "memory").stat("peak_bytes") as f64
    });
    let each = (1..sizes.len()).map(|at| (peaks[at] - peaks[0]) / f64::from(sizes[at]));
    results.single(
        Measure::new(
            "Bytes of ours for a live block",
            Unit::Count,
            Target::AtMost(32.0),
        ),
        each.fold(0.0, f64::max),
    );
}

pub fn recording_size(results: &mut Results) {
    let sim = profile(&workloads::package("lua"), "monitor", 1000, 60);
    let run = sim
        .args("memory binary=lua")
        .arg(recording::TO)
        .run()
        .success();
    results.single(
        Measure::new(
            "Recording of a minute of Lua with `MEMORY`",
            Unit::Megabytes,
            Target::AtMost(10e6),
        ),
        recording::bytes(&run).len() as f64,
    );
}
