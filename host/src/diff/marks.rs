//! Compares what the program has timed itself: its game frames and its zones.

use std::collections::BTreeMap;
use std::ops::Range;

use hieronymus_recording::Micros;

use super::estimate::{Estimate, Judge};
use super::side::Side;
use super::table::{Row, Table};

pub fn frame_times(frames: [&[Range<Micros>]; 2], judge: Judge) -> Table {
    let times = frames.map(|frames| {
        let lengths = frames
            .iter()
            .map(|frame| (frame.end - frame.start) as f64 / 1e3);
        let mut times = Vec::from_iter(lengths);
        times.sort_by(f64::total_cmp);
        times
    });
    let means = times.each_ref().map(|times| Estimate::mean(times));
    let mut rows = vec![Row::judged("mean", means, judge)];
    for (name, percent) in [("median", 50), ("99th percentile", 99), ("worst", 100)] {
        let rank = |times: &Vec<f64>| times[(times.len() * percent).div_ceil(100) - 1];
        rows.push(Row::plain(name, times.each_ref().map(rank)));
    }
    Table::new("Time per frame, in ms".into(), rows)
}

pub fn zones(sides: &[Side; 2], judge: Judge) -> Table {
    #[derive(Clone, Copy)]
    struct Sum {
        calls: f64,
        total: f64,
        least: f64,
        most: f64,
    }

    let mut sums = BTreeMap::<_, [Option<Sum>; 2]>::new();
    for (index, side) in sides.iter().enumerate() {
        let resolved = &side.resolved;
        let kept = |task| resolved.filter.is_empty() || resolved.keeps_all_of(task);
        for zone in resolved.profile.zones() {
            let Some(mean) = zone.mean_nanos.filter(|_| kept(zone.task)) else {
                continue;
            };
            let millis = |nanos: u64| nanos as f64 / 1e6;
            let sum = sums.entry(zone.path).or_default()[index].get_or_insert(Sum {
                calls: 0.0,
                total: 0.0,
                least: f64::MAX,
                most: 0.0,
            });
            sum.calls += zone.whole_calls as f64;
            sum.total += millis(mean) * zone.whole_calls as f64;
            // Where an extreme is unknown, a call took between no time and the total.
            sum.least = sum.least.min(millis(zone.min_nanos.unwrap_or(0)));
            sum.most = sum
                .most
                .max(millis(zone.max_nanos.unwrap_or(zone.total_nanos)));
        }
    }
    let judge = judge.among(sums.len());
    let row = |(path, sums): (Vec<String>, [Option<Sum>; 2])| {
        let name = path.join(" > ");
        let mean =
            |sum: Sum| Estimate::bounded(sum.total / sum.calls, sum.least..sum.most, sum.calls);
        match sums.map(|sum| sum.map(mean)) {
            [Some(before), Some(after)] => Row::judged(&name, [before, after], judge),
            means => Row::plain(
                &name,
                means.map(|mean| mean.map_or(f64::NAN, |mean| mean.value)),
            ),
        }
    };
    let rows = sums.into_iter().map(row).collect();
    Table::new("Zone, in ms per call".into(), rows)
}
