//! One task's zones, as a tree. Only that task changes it; others may read it, and report it
//! to profilers, under `Forbid()`.
//!
//! The table sums the time that measuring takes, its *overhead*. A call's time is the time on the
//! clock, less the overhead that was added during the call.

use core::cell::Cell;
use core::{iter, ptr};

use amiga::system::{Forbid, system};
use amiga_sys::ExecBase;
use hieronymus_channel::directory::{Directory, Entry};
use hieronymus_channel::{owner, ring};
use hieronymus_counters::Counts;

use crate::memory;
use crate::task::command;
use crate::text::Text;
use crate::window::{Sums, Unreported, Window};

/// A zone past either limit counts as part of the zone around it.
pub const MAX_DEPTH: usize = 64;
const MAX_ZONES: u32 = 4096;
pub const CACHE_BITS: u32 = 9;

/// A link in a list or tree. `'static` here means until the program closes the library.
pub type Link<T> = Cell<Option<&'static T>>;

/// The items of a list. It reads an item's link before it yields the item.
pub fn chain<T>(
    first: &Link<T>,
    next: fn(&'static T) -> &'static Link<T>,
) -> impl Iterator<Item = &'static T> + use<T> {
    iter::successors(first.get(), move |&item| next(item).get())
}

/// Says which task may take the fast path. It is the first field of that task's table.
#[repr(C)]
pub struct FastPathGuard {
    pub system: *mut ExecBase,
    /// The task's address, or 0 for none.
    pub task: Cell<u32>,
}

/// A name at one place in the tree. Times are ticks of the time base.
#[repr(C)]
pub struct Zone {
    /// What samples know it by. The [`Directory`] needs this to come first.
    pub code: u32,
    /// The address at which its name was last given.
    pub key: Cell<*const u8>,
    pub parent: Link<Zone>,
    pub start: Cell<u64>,
    /// The table's overhead in whole ticks when the zone was entered, or when the epoch last changed.
    pub overhead_at_entry: Cell<u32>,
    /// A call whose ticks are in `floor..floor + span` changes no window's extremes, so the fast
    /// path can add it.
    pub floor: Cell<u32>,
    pub span: Cell<u32>,
    /// Sums over all calls that have ended. They only rise: the two windows take differences.
    pub total: Cell<u64>,
    pub calls: Cell<u64>,
    /// What the program is shown: the calls since `ResetZones`.
    pub since_reset: Window,
    /// How long the call that is under way had taken at `ResetZones`.
    pub before_reset: Cell<u64>,
    pub unreported: Unreported,
    /// The overhead that this call met in earlier epochs.
    earlier_overhead: Cell<u64>,
    pub first_child: Link<Zone>,
    next: Link<Zone>,
    /// Numbers the table's zones from 1. It is 0 for the root, and so is `depth`.
    pub number: u32,
    pub depth: usize,
    pub name: Text,
    /// The counters when this call began, if they were open.
    pub start_counts: Cell<Option<Counts>>,
    pub counts: Cell<Counts>,
}

impl Zone {
    pub fn children(&self) -> impl Iterator<Item = &'static Zone> + use<> {
        chain(&self.first_child, |zone| &zone.next)
    }

    pub fn sums(&self) -> Sums {
        Sums {
            calls: self.calls.get(),
            total: self.total.get(),
        }
    }

    /// The zone after this one: its first child, or the next one beside or above it.
    fn following(&'static self) -> Option<&'static Zone> {
        let mut outwards = iter::successors(Some(self), |zone| zone.parent.get());
        (self.first_child.get()).or_else(|| outwards.find_map(|zone| zone.next.get()))
    }

    /// Sets the counts to zero, for when the counters are opened anew, perhaps with other events.
    pub fn forget_counts(&self) {
        self.counts.take();
        self.since_reset.counts_before.take();
        self.unreported.window.counts_before.take();
    }

    fn add_call(&self, ticks: u64) {
        self.calls.set(self.calls.get() + 1);
        self.total.set(self.total.get() + ticks);
        let after_reset = ticks.saturating_sub(self.before_reset.take());
        self.since_reset.note(after_reset);
        self.unreported.note(self.start.get(), ticks);
        let [own, theirs] =
            [&self.since_reset, &self.unreported.window].map(|it| it.extremes.get());
        let range = [own.min.max(theirs.min), own.ceiling.min(theirs.ceiling)];
        // The fast path subtracts in 32 bits, where a negative time looks like one near 2^32.
        // Ending the range at 2^31 sends those to the slow path.
        let [floor, ceiling] = range.map(|ticks| ticks.min(1 << 31) as u32);
        self.floor.set(floor);
        self.span.set(ceiling.saturating_sub(floor));
    }
}

#[repr(C)]
pub struct Table {
    pub guard: FastPathGuard,
    /// The task's `pr_ProcessID`, which tells it from an earlier one at the same address; 0 for a
    /// plain task.
    pub process_id: u32,
    pub entry: Entry<Zone>,
    /// The upper half of the time base at the last entry. The overhead grows by less than 2^32
    /// ticks within one epoch, so 32 bits can hold a difference.
    pub epoch: Cell<u32>,
    /// All overhead so far, in ticks times 2^32. It wraps.
    pub overhead: Cell<u64>,
    /// The overhead of one entry and exit on the fast path, in the same unit.
    pub pair_overhead: Cell<u64>,
    /// Zones by a hash of their key and their parent's address; the root where there is none.
    pub cache: [Link<Zone>; 1 << CACHE_BITS],
    /// The part of `pair_overhead` that falls inside the zone, in nanoseconds.
    pub inner_nanos: Cell<u64>,
    pub root: Zone,
    pub next: Link<Table>,
    directory: Link<Directory<Zone>>,
    /// Whether it is in the directory.
    pub is_listed: Cell<bool>,
    /// While its zones lie on a stack, which may be pageable, it must stay out of the directory.
    pub is_calibrating: Cell<bool>,
    pub name: Text,
    pub began: u64,
    /// Tells a profiler that starts later whether the task is still there.
    pub owner: u64,
    zones: Cell<u32>,
    /// How many of the open zones are past a limit, and so not in the tree.
    pub skipped: Cell<u32>,
    /// How many calls have been skipped.
    pub unmeasured: FaultCount,
    /// How many exits have come with no zone open.
    pub unmatched_exits: FaultCount,
    /// When profilers were last told of a call that was under way.
    pub reported_until: Cell<u64>,
    /// How many zones were open when profilers were last told.
    pub reported_open: Cell<u32>,
    /// Whether profilers have been told that zones are left open for good.
    pub has_reported_close: Cell<bool>,
}

/// A count that the program and the profilers each take from a moment of their own.
pub struct FaultCount {
    pub since_reset: Cell<u64>,
    pub unreported: Cell<u64>,
}

impl FaultCount {
    fn add_one(&self) {
        // Another task may report the count, and so clear it.
        let _forbid = Forbid::new();
        for count in [&self.since_reset, &self.unreported] {
            count.set(count.get() + 1);
        }
    }
}

impl Table {
    /// Makes the calling task's table.
    pub fn new(
        directory: &'static Directory<Zone>,
        process_id: u32,
        name: Text,
        now: u64,
    ) -> Option<&'static Self> {
        // SAFETY: zeros are a table with no zones, once its links point to its root.
        let table = unsafe { memory::zeroed::<Self>() }?;
        (table.guard.system, table.entry.task) = (system().base(), system().this_task() as u32);
        (table.process_id, table.name, table.began) = (process_id, name, now);
        table.owner = owner(process_id, command().unwrap_or_default());
        let table = &*table;
        table.directory.set(Some(directory));
        table.entry.current.set(Some(&table.root));
        table.clear_cache();
        Some(table)
    }

    /// Says whether its task's samples are to be looked up in it.
    #[inline(never)]
    pub fn set_listed(&'static self, is_listed: bool) {
        let forbid = Forbid::new();
        if let Some(directory) = self.directory.get()
            && self.is_listed.replace(is_listed) != is_listed
        {
            match is_listed {
                true => directory.add(&forbid, &self.entry),
                false => directory.remove(&forbid, &self.entry),
            }
            ring::show_directory(&forbid, directory);
        }
    }

    /// Whether its task's samples are looked up in a newer table.
    pub fn is_shadowed(&self) -> bool {
        let found = (self.directory.get()).and_then(|it| it.find(self.entry.task));
        self.is_listed.get() && found.is_some_and(|it| !ptr::eq(it, &self.entry))
    }

    /// # Safety
    /// Nothing may use the table again.
    pub unsafe fn free(&'static self) {
        self.set_listed(false);
        let mut zone = &self.root;
        loop {
            if let Some(child) = zone.first_child.get() {
                zone.first_child.set(child.next.get());
                zone = child;
            } else if let Some(parent) = zone.parent.get() {
                // SAFETY: it is out of the tree, and has no children left.
                unsafe { memory::free(zone) };
                zone = parent;
            } else {
                // SAFETY: passed on to the caller.
                return unsafe { memory::free(self) };
            }
        }
    }

    pub fn clear_cache(&'static self) {
        for slot in &self.cache {
            slot.set(Some(&self.root));
        }
    }

    /// Each zone, before those inside it.
    pub fn zones(&'static self) -> impl Iterator<Item = &'static Zone> {
        iter::successors(self.root.following(), |zone| zone.following())
    }

    /// The zones that have been entered and not left, the innermost first.
    pub fn open_zones(&self) -> impl Iterator<Item = &'static Zone> + use<> {
        chain(&self.entry.current, |zone| &zone.parent).take_while(|zone| zone.depth != 0)
    }

    /// How many zones are open, those past a limit too.
    pub fn depth(&self) -> u32 {
        let measured = self.entry.current.get().map_or(0, |zone| zone.depth as u32);
        measured.saturating_add(self.skipped.get())
    }

    /// The zone of this name inside the current one. If there can be none, the entry is counted as
    /// skipped.
    pub fn find(&self, key: *const u8, name: impl FnOnce() -> Text) -> Option<&'static Zone> {
        let parent = self.entry.current.get()?;
        let hash = (key as usize ^ ptr::from_ref(parent) as usize) % self.cache.len();
        let zone = (self.skipped.get() == 0).then(|| {
            let by_key = (parent.children()).find(|zone| !key.is_null() && zone.key.get() == key);
            by_key.or_else(|| self.find_by_name(parent, name()))
        });
        let Some(zone) = zone.flatten() else {
            self.skipped.set(self.skipped.get().saturating_add(1));
            self.unmeasured.add_one();
            return None;
        };
        if !key.is_null() {
            zone.key.set(key);
            self.cache[hash].set(Some(zone));
        }
        Some(zone)
    }

    #[inline(never)]
    fn find_by_name(&self, parent: &'static Zone, name: Text) -> Option<&'static Zone> {
        let found = parent.children().find(|zone| zone.name == name);
        if found.is_some() || parent.depth >= MAX_DEPTH || self.zones.get() >= MAX_ZONES {
            return found;
        }
        // SAFETY: zeros are a zone with no calls.
        let zone = unsafe { memory::zeroed::<Zone>() }?;
        (zone.name, zone.depth) = (name, parent.depth + 1);
        zone.number = self.zones.get() + 1;
        zone.code = self
            .directory
            .get()
            .map_or(0, |it| it.new_code(&Forbid::new()));
        zone.parent.set(Some(parent));
        zone.start_counts.set(None);
        let last = parent.children().last();
        ppc_asm::barrier();
        last.map_or(&parent.first_child, |last| &last.next)
            .set(Some(zone));
        self.zones.set(self.zones.get() + 1);
        Some(zone)
    }

    fn whole_overhead(&self) -> u32 {
        (self.overhead.get() >> 32) as u32
    }

    pub fn add_overhead(&self, ticks: u64) {
        self.overhead
            .set(self.overhead.get().wrapping_add(ticks << 32));
    }

    /// From when on a call of the library is no longer its zones' time. Its task may have lost the CPU
    /// in it, and the time that profilers were told of meanwhile cannot be taken back.
    pub fn unreported_since(&self, called: u64, now: u64) -> u64 {
        called.max(self.reported_until.get()).min(now)
    }

    /// The time from `called` to `now` was spent on finding the zone.
    #[inline]
    pub fn enter(&self, zone: &'static Zone, called: u64, now: u64) {
        self.add_overhead(now - self.unreported_since(called, now));
        let overhead = self.whole_overhead();
        if self.epoch.replace((now >> 32) as u32) != (now >> 32) as u32 {
            for open in self.open_zones() {
                let more = overhead.wrapping_sub(open.overhead_at_entry.replace(overhead));
                open.earlier_overhead
                    .set(open.earlier_overhead.get() + u64::from(more));
            }
        }
        zone.overhead_at_entry.set(overhead);
        zone.start.set(now);
        ppc_asm::barrier();
        self.entry.current.set(Some(zone));
    }

    /// Sets the figures that the program is shown to zero. What profilers are told goes on.
    pub fn reset(&'static self, now: u64) {
        for zone in self.zones() {
            zone.since_reset.begin(zone.sums(), zone.counts.get());
            zone.span.set(0);
        }
        for zone in self.open_zones() {
            zone.before_reset.set(self.elapsed(zone, now));
            let total = zone.total.get() + zone.before_reset.get();
            zone.since_reset.total_before.set(total);
            zone.start_counts.set(None);
        }
        self.unmatched_exits.since_reset.set(0);
        self.unmeasured.since_reset.set(0);
    }

    /// How long an open zone's call has taken.
    pub fn elapsed(&self, zone: &Zone, now: u64) -> u64 {
        let overhead = zone.earlier_overhead.get()
            + u64::from(
                self.whole_overhead()
                    .wrapping_sub(zone.overhead_at_entry.get()),
            );
        now.saturating_sub(zone.start.get())
            .saturating_sub(overhead)
    }

    /// Ends the innermost zone's call, and returns that zone if it has been measured.
    pub fn leave(&self, now: u64) -> Option<&'static Zone> {
        let zone = self.open_zones().next().filter(|_| self.skipped.get() == 0);
        match (zone, self.skipped.get()) {
            (Some(zone), _) => {
                zone.add_call(self.elapsed(zone, now));
                zone.earlier_overhead.set(0);
                self.entry.current.set(zone.parent.get());
            }
            (None, 0) => self.unmatched_exits.add_one(),
            (None, skipped) => self.skipped.set(skipped - 1),
        }
        self.overhead
            .set(self.overhead.get().wrapping_add(self.pair_overhead.get()));
        zone
    }
}
