//! The slow path of `BeginZone` and `EndZone`, which handles every case.

use amiga::system::Forbid;
use amiga::text::c_bytes;
use hieronymus_channel::TEXT_BYTES;

use crate::base::Base;
use crate::interface::This;
use crate::table::Table;
use crate::text::text;

/// Lets the task's next call take the fast path, unless it needs counters or is past a limit. Lists a table
/// that is new, or was retired.
fn update_guard(base: &Base, table: &'static Table) {
    let is_simple = table.skipped.get() == 0 && !base.program.counting.is_for(table);
    if !table.is_listed.get() && !table.is_calibrating.get() {
        table.set_listed(true);
    }
    table
        .guard
        .task
        .set(if is_simple { table.entry.task } else { 0 });
    base.recent.set(&table.guard);
}

/// Enters a zone, and counts the time that this takes as overhead. `key` is `name` if that address
/// always holds the same text, and otherwise null.
pub unsafe extern "C" fn begin(this: This, name: *const u8, key: *const u8) {
    let (base, program) = (Base::of(this), Base::of(this).program);
    let called = program.clock.now();
    let Some(table) = program.own_or_new_table(this) else {
        return;
    };
    // SAFETY: the caller passes a string or null.
    let zone = table.find(key, || text(unsafe { c_bytes(name, TEXT_BYTES) }));
    update_guard(base, table);
    if let Some(zone) = zone {
        program.counting.enter(table, zone);
        table.enter(zone, called, program.clock.now());
    }
}

/// Leaves a zone. `called` is the lower half of the time base when the program called.
pub extern "C" fn end(this: This, called: u32) {
    let (base, program) = (Base::of(this), Base::of(this).program);
    // A task that has begun no zone gets a table too, in which this end is counted as unmatched.
    let Some(table) = program.own_or_new_table(this) else {
        return;
    };
    // A report from another task must not find half of the call added.
    let forbid = Forbid::new();
    let now = program.clock.now();
    let called = now - u64::from((now as u32).wrapping_sub(called));
    let called = table.unreported_since(called, now);
    let zone = table.leave(called);
    update_guard(base, table);
    if let Some(zone) = zone {
        program.counting.leave(table, zone);
    }
    drop(forbid);
    let now = program.clock.now();
    table.add_overhead(now - table.unreported_since(called, now));
}
