//! The zones' totals within the range.
//!
//! Totals are recorded about once a second, so those of a range are the difference between the two
//! recordings that are nearest to its ends.

use alloc::vec::Vec;

use hieronymus_recording::{Micros, Zone};

use super::clock::Clock;

const MOST_ZONES: usize = 4096;
/// Totals that come up to this long after an end of the range are the nearest to it.
const HALF_A_SECOND: Micros = 500_000;

#[derive(Default)]
pub struct Zones {
    /// Both in order of task and path.
    before: Vec<Zone>,
    within: Vec<Zone>,
    /// When the totals of `before`, and the last of `within`, were recorded.
    pub start: Micros,
    pub end: Micros,
}

impl Zones {
    /// `None` if there are too many.
    pub fn add(&mut self, mut zone: Zone, clock: &Clock) -> Option<()> {
        let now = clock.end();
        if clock.from != 0 && now <= (clock.from + HALF_A_SECOND).min(clock.until) {
            self.start = now;
            return put(&mut self.before, zone);
        } else if now > clock.until + HALF_A_SECOND {
            return Some(());
        }
        self.end = now;
        if let Ok(at) = position(&self.before, &zone) {
            subtract(&mut zone, &self.before[at]);
            if zone.calls == 0 {
                return Some(());
            }
        }
        put(&mut self.within, zone)
    }

    pub fn within(&self) -> &[Zone] {
        &self.within
    }
}

fn position(zones: &[Zone], zone: &Zone) -> Result<usize, usize> {
    zones.binary_search_by(|old| (old.task, &old.path).cmp(&(zone.task, &zone.path)))
}

fn put(zones: &mut Vec<Zone>, zone: Zone) -> Option<()> {
    match position(zones, &zone) {
        Ok(at) => zones[at] = zone,
        Err(at) if zones.len() < MOST_ZONES => zones.insert(at, zone),
        Err(_) => return None,
    }
    Some(())
}

/// An extreme that was reached before the range is not known within it, and becomes 0.
fn subtract(zone: &mut Zone, before: &Zone) {
    zone.calls = zone.calls.saturating_sub(before.calls);
    zone.self_nanos = zone.self_nanos.saturating_sub(before.self_nanos);
    zone.total_nanos = zone.total_nanos.saturating_sub(before.total_nanos);
    if zone.min_nanos == before.min_nanos {
        zone.min_nanos = 0;
    }
    if zone.max_nanos == before.max_nanos {
        zone.max_nanos = 0;
    }
    for count in &mut zone.counts {
        let earlier = before.counts.iter().find(|old| old.event == count.event);
        count.count = count
            .count
            .saturating_sub(earlier.map_or(0, |old| old.count));
    }
}
