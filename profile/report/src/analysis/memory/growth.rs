//! Tells steady growth from loading, from a cache that has filled, and from a garbage collector's sawtooth.
//!
//! A stretch that ends with the run is cut into three equal parts, each of which must have grown. What a part
//! has allocated and never freed is the surest measure, since blocks that come and go are not in it. A block that
//! grows by `realloc` is always young, so the rise of all that is held is tried as well.

use core::ops::Range;

use hieronymus_recording::Micros;

use crate::model::profile::memory::trend::{Trend, Window, Windows};
use crate::text::number::scale;

const PARTS: usize = 3;
const SHORTEST_STRETCH: Micros = 2_000_000;
/// The least growth in a second.
const BYTES: u64 = 1024;
const OBJECTS: u64 = 2;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Growth {
    pub span: Range<Micros>,
    /// Bytes, or else system objects.
    pub per_second: u64,
}

/// `end` is when the last of the trend's programs ended. The longest stretch is tried first.
pub fn steady(windows: &Windows, trend: &Trend, end: Micros, is_objects: bool) -> Option<Growth> {
    let list = &windows.list[..];
    let end = end.min(list.last()?.end);
    // What the last window has allocated may only be waiting to be freed.
    let whole = list.partition_point(|window| window.end < end);
    // The first window is start-up, and a stretch takes half of them or more.
    let lengths = whole.div_ceil(2 * PARTS).max(1)..=whole.saturating_sub(1) / PARTS;
    lengths.rev().find_map(|length| {
        let stretch = whole - PARTS * length..whole;
        let (before, last) = (list[stretch.start - 1], list[whole - 1]);
        let has_wide_tail = end - last.end >= windows.width() / 2;
        let kept = &trend.kept[stretch.start..whole + usize::from(has_wide_tail)];
        // One window's net may be below 0 by chance.
        if has_ended(kept, 1) || has_ended(&trend.net[stretch.start..=whole], 2) {
            return None;
        }
        // How much all sites have risen in the stretch, unless the last part shows a lower rate.
        let rise = |of: fn(Window) -> u64| {
            let since = |window| of(last).saturating_sub(of(window));
            since(before).min(since(list[whole - 1 - length]) * PARTS as u64)
        };
        let (floor, ceiling) = (rise(|it| it.lowest), rise(|it| it.highest));
        // Unless all sites together hold more, one has only taken the place of others. What is held is seen
        // only at the ends of intervals, which may slowly slide along a game frame; the highest is exact.
        let never_falls = trend.net[stretch.clone()].iter().all(|&it| it >= 0);
        let measures = [(&trend.kept, floor.max(ceiling)), (&trend.net, ceiling)];
        let growth =
            measures[..1 + usize::from(never_falls)]
                .iter()
                .find_map(|&(amounts, of_all)| {
                    let growth = even_sum(&amounts[stretch.clone()], length)?;
                    let is_borne_out = is_objects || of_all >= growth / 2;
                    (is_borne_out && gain(trend, stretch.start) >= growth / 2).then_some(growth)
                })?;
        let time = last.end - before.end;
        let per_second = scale(growth, 1_000_000, time);
        let least = if is_objects { OBJECTS } else { BYTES };
        (time >= SHORTEST_STRETCH && per_second >= least).then_some(Growth {
            span: before.end..last.end,
            per_second,
        })
    })
}

/// The sum of the parts of this `length`, if each has half of their mean.
fn even_sum(amounts: &[i32], length: usize) -> Option<u64> {
    let sum = |amounts: &[i32]| amounts.iter().map(|&it| i64::from(it)).sum::<i64>();
    let all = sum(amounts);
    let is_even = (amounts.chunks(length)).all(|part| sum(part) * 2 * PARTS as i64 >= all);
    (is_even && all > 0).then_some(all as u64)
}

/// Whether the amounts were above 0 until the last few windows, which are at least so many.
fn has_ended(amounts: &[i32], least: usize) -> bool {
    let rest = &amounts[amounts.iter().take_while(|&&it| it > 0).count()..];
    (least..=amounts.len() / 2).contains(&rest.len()) && rest.iter().all(|&it| it <= 0)
}

/// How much more is held in the end than at any time before the window `start`.
fn gain(trend: &Trend, start: usize) -> u64 {
    let (mut held, mut most) = (0, 0);
    for (at, &change) in trend.net.iter().enumerate() {
        held += i64::from(change);
        if at < start {
            most = most.max(held);
        }
    }
    (held - most).max(0) as u64
}
