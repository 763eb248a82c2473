//! The most memory that the profiler holds in a run at a high rate, its report included.

use crate::recording;
use crate::runs::{by_source, in_parallel, profile};
use crate::table::{Measure, Results, Table, Target, Unit};
use crate::workloads::{self, Workload};
use hieronymus_tests::{Sim, with_churn};
use std::sync::LazyLock;

const RATE: u32 = 10_000;
const LIMIT: f64 = 8e6;

static VARIED: LazyLock<[Peak; 2]> =
    LazyLock::new(|| by_source(|source| Peak::of(&workloads::varied(), source, 60)));

struct Peak {
    bytes: f64,
    /// The samples that were merged or lost, or never taken because the rate was lowered.
    short: f64,
}

impl Peak {
    fn of(workload: &Workload, source: &str, seconds: u32) -> Self {
        let sim = profile(workload, source, RATE, seconds);
        let run = sim.arg(recording::TO).run().success();
        let status = recording::status(&run);
        let untaken = match status.rate {
            RATE => 0,
            _ => u64::from(RATE * seconds).saturating_sub(status.ticks),
        };
        Self {
            bytes: run.stat("peak_bytes") as f64,
            short: (status.merged + status.lost + untaken) as f64,
        }
    }
}

fn add_shortfall(results: &mut Results, target: Target, peaks: &[Peak; 2]) {
    results.by_source(
        Measure::new("… samples merged, lost or given up", Unit::Count, target),
        peaks.each_ref().map(|peak| peak.short),
    );
}

pub fn minute(results: &mut Results) {
    let name = "Peak memory, 60 s at 10,000 a second, varied stacks";
    results.by_source(
        Measure::new(name, Unit::Megabytes, Target::AtMost(LIMIT)),
        VARIED.each_ref().map(|peak| peak.bytes),
    );
    add_shortfall(results, Target::AtMost(0.0), &VARIED);
}

pub fn ten_minutes(results: &mut Results) {
    let long = by_source(|source| Peak::of(&workloads::varied(), source, 600));
    results.by_source(
        Measure::new(
            "Peak memory, 600 s against 60 s",
            Unit::Times,
            Target::AtMost(2.0),
        ),
        [0, 1].map(|source| long[source].bytes / VARIED[source].bytes),
    );
    add_shortfall(results, Target::None, &long);
}

/// Beside a game whose stacks, commands, files and zones never repeat.
pub fn flight(results: &mut Results) {
    let peak = |source: &str, seconds: u32| {
        let line = format!("profile source={source} samples=100 duration={seconds} last=10 files");
        let sim = with_churn(Sim::new()).start("churn").stats().args(&line);
        sim.arg(recording::TO).run().success().stat("peak_bytes") as f64
    };
    results.by_source(
        Measure::new(
            "Peak memory with `LAST=10`, an hour against a minute",
            Unit::Times,
            Target::AtMost(1.1),
        ),
        by_source(|source| peak(source, 3600) / peak(source, 60)),
    );
}

/// With the monitor alone: both sources keep the same things.
pub fn real_programs(results: &mut Results) {
    let workloads = workloads::real(&["2"]);
    let peaks = in_parallel(&workloads, |workload| Peak::of(workload, "monitor", 60));
    let mut table = Table::new(
        "Memory on real programs, 60 s at 10,000 a second",
        &["Workload", "Peak", "Samples merged, lost or given up"],
    );
    for (workload, peak) in workloads.iter().zip(&peaks) {
        let (bytes, short) = (
            Unit::Megabytes.show(peak.bytes),
            Unit::Count.show(peak.short),
        );
        table.add([workload.title.clone(), bytes, short]);
    }
    results.detail(table);
}
