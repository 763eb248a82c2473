//! The waits for locks, and what the holders were doing meanwhile.

use alloc::collections::{BTreeMap, VecDeque};
use alloc::vec::Vec;
use core::ops::Range;

use hieronymus_recording::{LockWait, Micros, Sample, StackId, TaskId};

use super::clock::Clock;
use crate::model::state::State;
use crate::model::tally::Tally;

/// How many of the latest samples are kept. What a holder did before those is taken from its release.
const RECENT_SAMPLES: usize = 8192;
/// The sample of a task that did not run is written within so long of its end.
const LATEST_SAMPLE: Micros = 100_000;
/// Beyond so many sums, locks are no longer told apart.
const MOST_SUMS: usize = 1 << 14;
/// So many holds are kept with their times, to explain spikes and slow frames. The shortest go first.
const MOST_TIMED: usize = 4096;

/// One task's waits for one lock, in one place.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Waiter {
    pub task: TaskId,
    pub stack: StackId,
    /// 0 stands for any.
    pub lock: u32,
}

#[derive(Clone, Copy, Default)]
pub struct WaitSum {
    pub waits: u64,
    pub micros: Micros,
    pub longest: Micros,
}

impl WaitSum {
    fn of(micros: Micros) -> Self {
        Self {
            waits: 1,
            micros,
            longest: micros,
        }
    }

    pub fn add(&mut self, other: Self) {
        self.waits += other.waits;
        self.micros = self.micros.saturating_add(other.micros);
        self.longest = self.longest.max(other.longest);
    }
}

/// The parts of those waits in which one task held the lock.
#[derive(Clone, Default)]
pub struct Held {
    pub sum: WaitSum,
    /// Those in which its priority was the lower.
    pub inverted: WaitSum,
    /// Both priorities in the longest part.
    pub priorities: (i8, Option<i8>),
    /// Its microseconds by stack. Without a state, the stack is that of its release.
    pub doing: Tally<(StackId, Option<State>)>,
}

#[derive(Clone, Default)]
pub struct WaiterSums {
    pub sum: WaitSum,
    pub holders: BTreeMap<Option<TaskId>, Held>,
}

pub struct TimedHold {
    pub span: Range<Micros>,
    pub waiter: Waiter,
    pub holder: TaskId,
}

#[derive(Default)]
pub struct LockSums {
    sums: BTreeMap<Waiter, WaiterSums>,
    /// The waits whose holders' samples may not all have come.
    pending: VecDeque<(Micros, LockWait)>,
    /// Each with its start.
    recent: VecDeque<(Micros, Sample)>,
    pub timed: Vec<TimedHold>,
    shortest_timed: Micros,
}

/// Each hold, with its part of the range if it has any.
fn holds_within<'w>(
    wait: &'w LockWait,
    clock: &Clock,
) -> impl Iterator<Item = (&'w hieronymus_recording::Hold, Range<Micros>)> {
    let (mut start, range) = (wait.start, clock.range());
    let holds = wait.holds.iter().map(move |hold| {
        let end = start.saturating_add(hold.length);
        (
            hold,
            core::mem::replace(&mut start, end).max(range.start)..end.min(range.end),
        )
    });
    holds.filter(|it| !it.1.is_empty())
}

impl LockSums {
    /// Takes any sample, whatever the range.
    pub fn follow(&mut self, start: Micros, sample: &Sample, clock: &Clock) {
        while let Some((_, wait)) = self
            .pending
            .pop_front_if(|it| it.0 + LATEST_SAMPLE < sample.time)
        {
            add(&mut self.sums, &wait, &self.recent, clock);
        }
        if self.recent.len() == RECENT_SAMPLES {
            self.recent.pop_front();
        }
        self.recent.push_back((start, *sample));
    }

    pub fn add(&mut self, end: Micros, wait: LockWait, clock: &Clock) {
        let waiter = waiter_of(&wait);
        for (hold, span) in holds_within(&wait, clock) {
            if let Some(holder) = hold
                .holder
                .filter(|_| span.end - span.start > self.shortest_timed)
            {
                self.timed.push(TimedHold {
                    span,
                    waiter,
                    holder,
                });
            }
        }
        while self.timed.len() > MOST_TIMED {
            self.shortest_timed = 2 * self.shortest_timed + 100;
            self.timed
                .retain(|it| it.span.end - it.span.start > self.shortest_timed);
        }
        self.pending.push_back((end, wait));
    }

    pub fn sums(&self, clock: &Clock) -> BTreeMap<Waiter, WaiterSums> {
        let mut sums = self.sums.clone();
        (self.pending.iter()).for_each(|(_, wait)| add(&mut sums, wait, &self.recent, clock));
        sums
    }
}

fn waiter_of(wait: &LockWait) -> Waiter {
    Waiter {
        task: wait.task,
        stack: wait.stack,
        lock: wait.lock,
    }
}

fn add(
    all: &mut BTreeMap<Waiter, WaiterSums>,
    wait: &LockWait,
    recent: &VecDeque<(Micros, Sample)>,
    clock: &Clock,
) {
    let (mut waiter, mut whole) = (waiter_of(wait), 0);
    if all.len() >= MOST_SUMS && !all.contains_key(&waiter) {
        waiter.lock = 0;
    }
    for (hold, span) in holds_within(wait, clock) {
        let length = span.end - span.start;
        let held = all
            .entry(waiter)
            .or_default()
            .holders
            .entry(hold.holder)
            .or_default();
        if length > held.sum.longest {
            held.priorities = (wait.priority, hold.priority);
        }
        held.sum.add(WaitSum::of(length));
        if hold.priority.is_some_and(|it| it < wait.priority) {
            held.inverted.add(WaitSum::of(length));
        }
        // Samples come nearly in the order of their ends.
        let first = recent.partition_point(|it| it.1.time + LATEST_SAMPLE / 10 < span.start);
        let near = recent
            .range(first..)
            .take_while(|it| it.1.time <= span.end + LATEST_SAMPLE / 10);
        let mut unsampled = length;
        for (start, sample) in near.filter(|it| Some(it.1.task) == hold.holder) {
            let overlap = sample
                .time
                .min(span.end)
                .saturating_sub(span.start.max(*start))
                .min(unsampled);
            // A sample that ends after the release shows what came next.
            if overlap != 0 && (sample.time <= span.end || 2 * overlap > sample.time - start) {
                held.doing
                    .add((sample.stack, Some(State::of(sample.flags))), overlap);
                unsampled -= overlap;
            }
        }
        held.doing.add((hold.stack, None), unsampled);
        whole += length;
    }
    if whole != 0 {
        all.entry(waiter).or_default().sum.add(WaitSum::of(whole));
    }
}
