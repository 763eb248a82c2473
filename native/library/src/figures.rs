//! Converts a zone's ticks to the figures that the program is shown, with the overhead taken off.

use core::ptr;

use amiga::system::Forbid;
use hieronymus_counters::Counts;

use crate::clock::scale;
use crate::program::Program;
use crate::table::{Table, Zone};

/// A zone's totals. This is also the end of `struct HieroZone` in the C header.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Figures {
    pub calls: u64,
    pub self_nanos: u64,
    pub total_nanos: u64,
    pub min_nanos: u64,
    pub max_nanos: u64,
    pub counts: Counts,
}

impl Program {
    /// A zone's nanoseconds in the calls that have ended, and in one that has not.
    fn nanos(&self, table: &Table, zone: &Zone, now: u64) -> (u64, Option<u64>) {
        let inner = table.inner_nanos.get();
        let ended = self.clock.nanos(zone.since_reset.total(zone.sums()));
        let is_open = table.open_zones().any(|open| ptr::eq(open, zone));
        let elapsed = || {
            table
                .elapsed(zone, now)
                .saturating_sub(zone.before_reset.get())
        };
        let open = is_open.then(|| self.clock.nanos(elapsed()));
        (
            ended.saturating_sub(zone.since_reset.calls(zone.sums()) * inner),
            open,
        )
    }

    /// A call that is under way is left out, unless it is the zone's first.
    pub fn figures(&self, table: &Table, zone: &Zone, now: u64) -> Figures {
        let _forbid = Forbid::new();
        let whole = |(ended, open): (u64, Option<u64>)| ended + open.unwrap_or(0);
        let (ended, open) = self.nanos(table, zone, now);
        let all = whole((ended, open));
        let inside = zone.children().map(|child| self.nanos(table, child, now));
        let own = all.saturating_sub(inside.map(whole).sum());
        let (calls, extremes) = (
            zone.since_reset.calls(zone.sums()),
            zone.since_reset.extremes.get(),
        );
        let counts = match self.counting.has_counted(table) {
            true if calls == 0 => self.counting.since_entry(table, zone),
            true => zone.since_reset.counts(&zone.counts.get()),
            false => Default::default(),
        };
        let net = |ticks| (self.clock.nanos(ticks)).saturating_sub(table.inner_nanos.get());
        let (calls, total_nanos, min_nanos, max_nanos) = match (calls, open) {
            (0, Some(open)) => (1, open, open, open),
            (calls, _) => (
                calls,
                ended,
                net(extremes.min),
                net(extremes.max().unwrap_or(0)),
            ),
        };
        Figures {
            calls,
            // `own` includes a call that is under way and `total_nanos` may not. The children's
            // times are not kept by call, so `own` is scaled.
            self_nanos: scale(own, total_nanos, all),
            total_nanos,
            min_nanos,
            max_nanos,
            counts,
        }
    }
}
