//! The interrupt's part of `WAITS`: it notes who is running and who is ready.
//!
//! While no task switch is made and no task becomes ready, every task keeps its state and its stack.
//! The interrupt then only adds up the time, and the collector sleeps on.

use core::sync::atomic::AtomicU32;

use crate::record::{Ending, Record, Registers, Tick};
use crate::ring::{Ring, RingSize};
use crate::word::Word;

/// The most ready tasks that a snapshot lists.
const MOST_READY: usize = 64;
/// Stands for the running task in a snapshot that is like the one before it.
const UNCHANGED: u32 = 0;

/// The scheduler's state for a stretch of time.
#[derive(Clone, Copy)]
pub(crate) struct Snapshot<'a>(Record<'a>);

impl Snapshot<'_> {
    /// When the stretch ends, on the time base.
    pub fn time(self) -> u64 {
        self.0.time()
    }

    pub fn weight(self) -> u32 {
        self.0.tick().weight
    }

    /// The address of the running task; `None` if all is as in the last snapshot.
    pub fn running(self) -> Option<u32> {
        Some(self.0.tick().task).filter(|&task| task != UNCHANGED)
    }

    /// Whether it stands for the slots that passed with no tick before the last snapshot.
    pub fn is_skipped(self) -> bool {
        self.0.flags().contains(Tick::SKIPPED)
    }

    /// The count of task switches that [`Watch::tick`] was given.
    pub fn switches(self) -> u32 {
        self.0.registers().sp
    }

    /// Whether a task was ready; `None` if too many were for all to be listed.
    pub fn is_ready(self, task: u32) -> Option<bool> {
        let is_listed = self.0.chain.iter().any(|word| word.get() == task);
        (is_listed || self.0.ending() == Ending::Whole).then_some(is_listed)
    }
}

/// Makes the snapshots. Only one interrupt at a time may use it, or a task with interrupts off.
pub struct Watch<'a> {
    snapshots: Ring<'a>,
    /// The weight between two looks at the scheduler, and the most that waits to be written.
    interval: AtomicU32,
    longest_quiet: AtomicU32,
    /// The weight since the last look, and that of the looks which found no change and are not written.
    unlooked: AtomicU32,
    quiet: AtomicU32,
    /// The time base at the last of those looks.
    quiet_until: [AtomicU32; 2],
    /// What the last snapshot found. The ready tasks go by the sum of their addresses.
    switches: AtomicU32,
    running: AtomicU32,
    ready_sum: AtomicU32,
    /// 1 if there has been a look since the count of switches was [foretold](Self::expect).
    has_looked: AtomicU32,
}

impl<'a> Watch<'a> {
    /// Room for some seconds of snapshots, which only a collector that cannot run would need.
    pub fn size() -> RingSize {
        RingSize::new(8 * 1024, Record::HEAD_WORDS + MOST_READY)
    }

    /// `words` are the memory for a ring of [`size`](Self::size). Without them nothing is noted.
    pub fn new(words: &'a [AtomicU32]) -> Self {
        Self {
            snapshots: Ring::new(words, Self::size()),
            interval: AtomicU32::new(1),
            longest_quiet: AtomicU32::new(1),
            unlooked: AtomicU32::new(0),
            quiet: AtomicU32::new(0),
            quiet_until: Default::default(),
            switches: AtomicU32::new(0),
            running: AtomicU32::new(UNCHANGED),
            ready_sum: AtomicU32::new(0),
            has_looked: AtomicU32::new(0),
        }
    }

    /// Returns whether the collector must be woken, to read the stacks before other tasks run.
    /// `switches` counts the task switches, but for those that sampling makes. `ready` lists the
    /// addresses of the ready tasks.
    #[inline]
    pub fn tick<I: Iterator<Item = u32>>(
        &self,
        mut tick: Tick,
        switches: u32,
        ready: impl Fn() -> I,
    ) -> bool {
        tick.weight = tick.weight.wrapping_add(self.unlooked.get());
        if tick.weight < self.interval.get() {
            self.unlooked.set(tick.weight);
            return false;
        }
        self.look(tick, switches, ready)
    }

    #[inline]
    fn look<I: Iterator<Item = u32>>(
        &self,
        tick: Tick,
        switches: u32,
        ready: impl Fn() -> I,
    ) -> bool {
        self.unlooked.set(0);
        self.has_looked.set(1);
        let ready_sum = ready().fold(0, u32::wrapping_add);
        let is_same = switches == self.switches.get()
            && tick.task == self.running.get()
            && ready_sum == self.ready_sum.get();
        if !is_same {
            self.write_quiet();
            if self.write_change(tick, switches, ready()) {
                self.ready_sum.set(ready_sum);
                return true;
            }
        }
        self.add_quiet(tick.time, tick.weight);
        self.quiet.get() >= self.longest_quiet.get() && self.write_quiet()
    }

    /// Adds slots that have passed with no tick, before the one that has just come. They are put down to
    /// the state of the present, so the rest is as for [`tick`](Self::tick).
    pub fn add_skipped<I: Iterator<Item = u32>>(
        &self,
        mut tick: Tick,
        switches: u32,
        ready: impl Fn() -> I,
    ) -> bool {
        // The look stands for that tick, which is earlier than the record of these slots.
        let (weight, time) = (self.unlooked.get(), tick.time - 1);
        let must_wake = weight != 0
            && self.look(
                Tick {
                    weight,
                    time,
                    ..tick
                },
                switches,
                ready,
            );
        // If time is waiting to be written, that tick has found no change.
        match self.snapshots.room().filter(|_| self.quiet.get() == 0) {
            Some(room) => {
                tick.task = UNCHANGED;
                self.snapshots.commit(room.write_skipped(tick, 0));
            }
            None => self.add_quiet(tick.time, tick.weight),
        }
        must_wake
    }

    #[inline]
    fn add_quiet(&self, time: u64, weight: u32) {
        self.quiet.add(weight);
        self.quiet_until[0].set((time >> 32) as u32);
        self.quiet_until[1].set(time as u32);
    }

    /// Writes the time in which nothing has changed. Returns whether room is getting short.
    #[inline(never)]
    pub fn write_quiet(&self) -> bool {
        let Some(room) = self.snapshots.room().filter(|_| self.quiet.get() != 0) else {
            return false;
        };
        let [high, low] = [self.quiet_until[0].get(), self.quiet_until[1].get()];
        let tick = Tick {
            time: u64::from(high) << 32 | u64::from(low),
            task: UNCHANGED,
            weight: self.quiet.get(),
            ..Tick::default()
        };
        self.quiet.set(0);
        (self.snapshots).commit(room.write(tick, Registers::default(), |_| (0, Ending::Whole)))
    }

    /// Returns whether there was room.
    #[inline(never)]
    fn write_change(&self, tick: Tick, switches: u32, ready: impl Iterator<Item = u32>) -> bool {
        let Some(room) = self.snapshots.room() else {
            return false;
        };
        let registers = Registers {
            sp: switches,
            ..Registers::default()
        };
        self.snapshots.commit(room.write(tick, registers, |words| {
            let mut length = 0;
            for task in ready {
                let Some(word) = words.get(length) else {
                    return (length, Ending::Cut);
                };
                word.set(task);
                length += 1;
            }
            (length, Ending::Whole)
        }));
        self.switches.set(switches);
        self.running.set(tick.task);
        true
    }

    /// For the collector: has the scheduler looked at once in `interval` of weight. No snapshot
    /// waits to be written for much longer than `longest_quiet`.
    pub(crate) fn set_pace(&self, interval: u32, longest_quiet: u32) {
        self.interval.set(interval);
        self.longest_quiet.set(longest_quiet);
    }

    /// For the collector: this count of switches is no change. Returns `false`, and does nothing, if nobody has
    /// looked at who ran after the last call.
    pub(crate) fn expect(&self, switches: u32) -> bool {
        let has_looked = self.has_looked.get() != 0;
        if has_looked {
            self.has_looked.set(0);
            self.switches.set(switches);
        }
        has_looked
    }

    /// For the collector: shows the snapshots that are there now to `take`, oldest first.
    pub(crate) fn drain(&self, mut take: impl FnMut(Snapshot)) {
        self.snapshots.drain(|record| take(Snapshot(record)));
    }
}
