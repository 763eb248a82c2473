//! Measures the overhead of a zone, by entering empty zones in the way that a program does.

use core::ptr::{self, NonNull};

use amiga::system::Forbid;
use amiga_sys::Interface;
use hieronymus_counters::{Counts, MOST_EVENTS};

use crate::clock::Clock;
use crate::interface::This;
use crate::table::{Table, Zone};
use crate::text::text;

/// The fastest round is used, because an interrupt or a cold cache may slow the others.
const ROUNDS: u32 = 3;
const TIMED_PAIRS: u64 = 128;
const COUNTED_PAIRS: u64 = 32;
const NAME: &[u8] = b"probe\0";

#[repr(C)]
struct Methods {
    interface: Interface,
    begin: unsafe extern "C" fn(This, *const u8),
    end: unsafe extern "C" fn(This),
}

/// The events that an empty zone causes.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    /// The events of its entry and its exit together.
    pub pair: Counts,
    /// The part of `pair` that falls inside the zone.
    pub inner: Counts,
}

/// Runs a multiple of eight empty zones. Like the C macros, it fetches the interface for each call.
#[inline(never)]
fn empty_zones(this: &Option<This>, pairs: u64) {
    let fetch = || {
        // SAFETY: it is a reference, and the interface begins with these methods.
        unsafe {
            let this = (&raw const *this).read_volatile()?;
            Some((this, NonNull::cast::<Methods>(this).as_ref()))
        }
    };
    macro_rules! pairs {
        ($($_:tt)*) => {$(
            _ = $_;
            // SAFETY: the methods get their own interface, and a string.
            _ = fetch().map(|(this, methods)| unsafe { (methods.begin)(this, NAME.as_ptr()) });
            // SAFETY: as above.
            _ = fetch().map(|(this, methods)| unsafe { (methods.end)(this) });
        )*};
    }
    for _ in 0..pairs as u32 / 8 {
        pairs!(1 2 3 4 5 6 7 8);
    }
}

/// Runs `round` several times, with a temporary zone for the empty zones to enter. Then puts the
/// table back as it was.
fn with_probe(_: &Forbid, table: &'static Table, round: &mut dyn FnMut(&Zone)) {
    // SAFETY: zeros are a zone with no calls.
    let [root, mut probe]: [Zone; 2] = unsafe { core::mem::zeroed() };
    (probe.name, probe.depth) = (text(NAME), 1);
    // SAFETY: the table forgets both before this returns, and no other task runs meanwhile.
    let (root, probe) = unsafe { (&*ptr::from_ref(&root), &*ptr::from_ref(&probe)) };
    probe.parent.set(Some(root));
    root.first_child.set(Some(probe));
    let was_listed = table.is_listed.get();
    table.set_listed(false);
    table.is_calibrating.set(true);
    let (current, skipped) = (
        table.entry.current.replace(Some(root)),
        table.skipped.take(),
    );
    let (epoch, overhead) = (table.epoch.get(), table.overhead.get());
    for _ in 0..ROUNDS {
        probe.total.set(0);
        probe.counts.take();
        round(probe);
    }
    table.entry.current.set(current);
    table.skipped.set(skipped);
    table.epoch.set(epoch);
    table.overhead.set(overhead);
    table.clear_cache();
    table.is_calibrating.set(false);
    table.set_listed(was_listed);
}

/// Stores in a new table the time that a zone costs.
pub fn time(forbid: &Forbid, this: This, table: &'static Table, clock: Clock) {
    let (mut pairs, mut inner) = (u64::MAX, u64::MAX);
    with_probe(forbid, table, &mut |probe| {
        probe.floor.set(0);
        probe.span.set(1 << 31);
        let start = clock.now();
        empty_zones(&Some(this), TIMED_PAIRS);
        pairs = pairs.min(clock.now() - start);
        inner = inner.min(probe.total.get());
    });
    table.pair_overhead.set((pairs << 32) / TIMED_PAIRS);
    let inner_nanos = (clock.nanos(inner) + TIMED_PAIRS / 2) / TIMED_PAIRS;
    table.inner_nanos.set(inner_nanos);
}

/// Measures the events that a zone causes. The counters must be running, with a cost of zero.
pub fn counts(
    forbid: &Forbid,
    this: This,
    table: &'static Table,
    read: &dyn Fn() -> Counts,
) -> Cost {
    let mut cost = Cost {
        pair: [u64::MAX; MOST_EVENTS],
        inner: [u64::MAX; MOST_EVENTS],
    };
    with_probe(forbid, table, &mut |probe| {
        let (first, before) = (read(), read());
        empty_zones(&Some(this), COUNTED_PAIRS);
        let (after, inner) = (read(), probe.counts.get());
        for at in 0..MOST_EVENTS {
            let pairs = (after[at] - before[at]).saturating_sub(before[at] - first[at]);
            cost.pair[at] = cost.pair[at].min(pairs / COUNTED_PAIRS);
            cost.inner[at] = cost.inner[at].min(inner[at] / COUNTED_PAIRS);
        }
    });
    cost
}
