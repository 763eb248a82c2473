//! Compares the lengths of the game frames by which the runs are measured.

use std::ops::Range;

use hieronymus_recording::{Micros, TaskId};
use hieronymus_report::FrameTimes;

use super::estimate::{Estimate, Judge};
use super::stacks::Basis;
use super::table::{Row, Scale, Table};

/// The verdict on the mean needs the scatter of the single frames, which no table has.
pub fn compare(basis: &Basis, frames: [&[Range<Micros>]; 2], judge: Judge) -> Table {
    let millis = |time: Micros| time as f64 / 1e3;
    let means = frames.map(|frames| {
        Estimate::mean(&Vec::from_iter(
            frames.iter().map(|it| millis(it.end - it.start)),
        ))
    });
    let task = basis.sides[1].busiest_framer().unwrap_or_default();
    let name = basis.sides[1].resolved.profile.task_name(task);
    let key = || [("task".into(), name.into())].into();

    let mut rows = vec![Row::judged("mean", means, judge).of(key(), "mean")];
    let times = frames.map(|frames| FrameTimes::of(TaskId::default(), frames.iter().cloned()));
    let figure =
        |time: fn(FrameTimes) -> Micros| times.map(|it| it.map_or(f64::NAN, |it| millis(time(it))));
    for (name, column, values) in [
        ("median", "median", figure(|it| it.median)),
        ("99th percentile", "p99", figure(|it| it.p99)),
        ("worst", "worst", figure(|it| it.worst)),
    ] {
        rows.push(Row::plain(name, values).of(key(), column));
    }
    Table::new("frames", "Time per frame", Scale::MILLIS, rows)
}
