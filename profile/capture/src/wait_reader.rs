//! Reads the stacks that belong to a [`Snapshot`], before any task has run again.
//!
//! The collector is woken for that just as some task has begun to run, and so within that task's game
//! frame or zone. So it only copies words here, which [`Waits`](crate::Waits) resolves with the next
//! batch. No task is woken.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::mem;
use core::sync::atomic::AtomicU32;

use hieronymus_recording::{Micros, SampleFlags};

use crate::machine::{Inspect, TaskAddress};
use crate::record::Record;
use crate::watch::{Snapshot, Watch};

/// So many stacks may be read in a second, whether or not they are likely to have changed.
const READS_A_SECOND: u32 = 1000;
/// Beyond that, a wait is read less often the longer it has stayed the same: after this many
/// snapshots at every second one, and so on. Short waits are always read, or the commonest would seem
/// commoner still.
const STEADY: u32 = 32;
/// When the copies take so many words, it is time for a batch.
const MOST_WORDS: usize = 8 * 1024;
/// If tasks have run since a snapshot, their present stacks stand in for it only so long after it.
const LATEST_READING: Micros = 4000;

/// What tells how far the collector is behind a snapshot.
pub(crate) struct Present<'a> {
    /// The count of task switches, of the kind that the snapshots have.
    pub switches: &'a dyn Fn() -> u32,
    /// The time since a reading of the time base.
    pub age: &'a dyn Fn(u64) -> Micros,
}

/// What was last read of a task.
pub(crate) struct Seen {
    address: TaskAddress,
    /// The time base when it was found. A snapshot from before that may lack it.
    found: u64,
    /// No flags while the task runs, or its state is not known.
    flags: SampleFlags,
    stack_hash: u32,
    /// For how many snapshots the wait has been the same.
    unchanged: u32,
    /// Snapshots left before this task's stack must be read again.
    unread: u32,
    /// Whether the task has surely not run since its stack was read.
    is_known: bool,
}

/// A task is in another state or place from a snapshot on.
pub(crate) struct Change {
    /// The task's index.
    pub task: usize,
    pub flags: SampleFlags,
    pub place: Place,
}

pub(crate) enum Place {
    Same,
    /// The copy of its record begins at this index.
    Copied(usize),
    /// The task has moved on before its stack could be read.
    Unknown,
}

/// A snapshot that has been read.
pub(crate) struct Reading {
    pub time: u64,
    pub weight: u32,
    /// The address of the running task; `None` if all is as in the last snapshot.
    pub running: Option<u32>,
    /// How many of the changes are this snapshot's.
    pub changes: usize,
    /// Whether it stands for the slots that passed with no tick before the last snapshot.
    pub is_skipped: bool,
}

#[derive(Default)]
pub(crate) struct WaitReader {
    pub tasks: Vec<Seen>,
    pub readings: VecDeque<Reading>,
    pub changes: VecDeque<Change>,
    pub words: Vec<AtomicU32>,
    /// The count of task switches at which the stacks that are known still hold.
    switches: u32,
    /// Whether every task has been looked at since [`expire`](Self::expire).
    has_looked: bool,
    /// How much weight makes a second.
    rate: u32,
    /// How many reads of stacks are left of the allowance, times `rate`.
    allowance: u32,
}

/// Whether the only task switches between two counts are those that have brought the collector in.
/// The counts leave out two for each run of the sampler task, which may be under way.
fn follows_at_once(earlier: u32, later: u32) -> bool {
    (-1..=1).contains(&later.wrapping_sub(earlier).cast_signed())
}

fn state(is_ready: bool) -> SampleFlags {
    match is_ready {
        true => SampleFlags::READY,
        false => SampleFlags::WAITING,
    }
}

impl Seen {
    pub fn new(address: TaskAddress, found: u64) -> Self {
        Self {
            address,
            found,
            flags: SampleFlags::empty(),
            stack_hash: 0,
            unchanged: 0,
            unread: 0,
            is_known: false,
        }
    }

    pub fn address(&self) -> TaskAddress {
        self.address
    }

    /// Has its stack copied at the next snapshot, even if that is the same.
    pub fn forget_stack(&mut self) {
        (self.stack_hash, self.is_known) = (0, false);
    }
}

impl WaitReader {
    pub fn new(rate: u32) -> Self {
        Self {
            rate,
            ..Self::default()
        }
    }

    pub fn is_full(&self) -> bool {
        self.words.len() + self.changes.len() + self.readings.len() >= MOST_WORDS
    }

    /// Has each stack that may have changed read at the next tick.
    pub fn expire(&mut self) {
        self.tasks.iter_mut().for_each(|task| task.unread = 0);
        self.has_looked = false;
    }

    pub fn read(&mut self, snapshot: Snapshot, present: &Present, os: &mut impl Inspect) {
        let earned = snapshot.weight().saturating_mul(READS_A_SECOND);
        self.allowance =
            (self.allowance.saturating_add(earned)).min(self.rate * READS_A_SECOND / 4);
        let before = self.changes.len();
        if snapshot.running().is_some() {
            let is_quiet = mem::replace(&mut self.switches, snapshot.switches()) == self.switches;
            for index in 0..self.tasks.len() {
                self.tasks[index].is_known &= is_quiet;
                self.look_at(index, snapshot, present, os);
            }
            self.has_looked = true;
        }
        self.readings.push_back(Reading {
            time: snapshot.time(),
            weight: snapshot.weight(),
            running: snapshot.running(),
            changes: self.changes.len() - before,
            is_skipped: snapshot.is_skipped(),
        });
    }

    fn look_at(
        &mut self,
        index: usize,
        snapshot: Snapshot,
        present: &Present,
        os: &mut impl Inspect,
    ) {
        let task = &mut self.tasks[index];
        if snapshot.running() == Some(task.address.0) {
            return self.note(index, SampleFlags::empty(), None);
        }
        let is_ready = snapshot.is_ready(task.address.0);
        let is_ready = is_ready.filter(|&is_listed| is_listed || snapshot.time() >= task.found);
        let still_waits = is_ready == Some(false) && task.flags == SampleFlags::WAITING;
        if task.is_known && is_ready == Some(true) {
            return self.note(index, SampleFlags::READY, None);
        } else if task.is_known && still_waits {
            return;
        } else if still_waits && task.unread != 0 && self.allowance < self.rate {
            return task.unread -= 1;
        }
        self.allowance = self.allowance.saturating_sub(self.rate);
        let is_late = !follows_at_once(self.switches, (present.switches)());
        let Some(record) = os.capture(task.address) else {
            return self.note(index, SampleFlags::empty(), None);
        };
        // If the collector has had to wait, tasks have run since the snapshot. Then only the state that
        // comes with a stack belongs to it, and soon neither is that of the snapshot's time.
        let flags = match is_ready {
            Some(is_ready) if !is_late => state(is_ready),
            Some(is_ready) if (present.age)(snapshot.time()) > LATEST_READING => {
                let has_stayed =
                    task.flags == SampleFlags::WAITING || task.flags == state(is_ready);
                if !has_stayed || record.stack_hash() != task.stack_hash {
                    return self.note_unknown(index, state(is_ready));
                }
                state(is_ready)
            }
            _ => state(record.flags().contains(SampleFlags::READY)),
        };
        self.note(index, flags, Some(record));
    }

    #[cold]
    fn note_unknown(&mut self, index: usize, flags: SampleFlags) {
        let task = &mut self.tasks[index];
        *task = Seen {
            flags,
            ..Seen::new(task.address, task.found)
        };
        self.changes.push_back(Change {
            task: index,
            flags,
            place: Place::Unknown,
        });
    }

    /// Keeps a task's state and its record, as far as they are new.
    fn note(&mut self, index: usize, flags: SampleFlags, record: Option<Record>) {
        let task = &mut self.tasks[index];
        let record = record.filter(|record| {
            let hash = record.stack_hash();
            mem::replace(&mut task.stack_hash, hash) != hash || task.flags.is_empty()
        });
        if record.is_none() && flags == task.flags {
            task.unchanged = (task.unchanged).saturating_add(1 + task.unchanged / STEADY);
        } else {
            (task.flags, task.unchanged) = (flags, 0);
            self.changes.push_back(Change {
                task: index,
                flags,
                place: record.map_or(Place::Same, |it| Place::Copied(it.copy_to(&mut self.words))),
            });
        }
        (task.unread, task.is_known) = (task.unchanged / STEADY, !flags.is_empty());
    }

    /// Comes before the collector sleeps, with the present count of switches. If no task has run since
    /// it looked at them all, its own switches are no reason to wake it again.
    pub fn rest(&mut self, watch: &Watch, switches: u32) {
        let next = switches.wrapping_add(1);
        if self.has_looked && follows_at_once(self.switches, switches) && watch.expect(next) {
            self.switches = next;
        }
    }
}
