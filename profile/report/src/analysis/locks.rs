//! Who has waited for which lock, by names, and who has held it.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ops::Range;

use hieronymus_recording::{Micros, StackId, TaskId};

use super::culprits::Culprit;
use super::row::Name;
use crate::model::profile::locks::{Held, WaitSum};
use crate::model::resolved::Resolved;
use crate::model::resolved::function::FunctionId;
use crate::model::resolved::paths::Inlining;
use crate::model::state::State;
use crate::model::tally::Tally;

/// One task's waits for one lock, through one chain of functions.
pub struct Contended {
    pub task: Name,
    /// The outermost first.
    pub path: Vec<FunctionId>,
    pub lock: u32,
    pub sum: WaitSum,
    /// The longest first. One that is not known is [`Name::None`].
    pub holders: Vec<(Name, Held)>,
}

impl Resolved<'_> {
    /// The longest first.
    pub(crate) fn contended(&self) -> Vec<Contended> {
        let mut merged = BTreeMap::<_, (WaitSum, BTreeMap<Name, Held>)>::new();
        for (waiter, sums) in self.profile.locks.sums(&self.profile.clock) {
            if !self.keeps(waiter.task, waiter.stack) || !self.cancel.allows_step() {
                continue;
            }
            let path = self.path(waiter.stack, Inlining::Shown);
            let all = merged
                .entry((self.task_key(waiter.task), path, waiter.lock))
                .or_default();
            all.0.add(sums.sum);
            for (holder, held) in sums.holders {
                let sum = all
                    .1
                    .entry(holder.map_or(Name::None, |it| self.task_key(it)))
                    .or_default();
                if held.sum.longest > sum.sum.longest {
                    sum.priorities = held.priorities;
                }
                sum.sum.add(held.sum);
                sum.inverted.add(held.inverted);
                held.doing
                    .iter()
                    .for_each(|(key, micros)| sum.doing.add(key, micros));
            }
        }
        let mut all = Vec::from_iter(merged.into_iter().map(
            |((task, path, lock), (sum, holders))| {
                let mut holders = Vec::from_iter(holders);
                sort::descending(&mut holders, |it| it.1.sum.micros);
                Contended {
                    task,
                    path,
                    lock,
                    sum,
                    holders,
                }
            },
        ));
        sort::descending(&mut all, |it| it.sum.micros);
        all
    }

    /// The longest path that over half of a holder's time has in common, and the state that most of it was in.
    pub(crate) fn doing(&self, held: &Held) -> (Vec<FunctionId>, Option<State>) {
        let (mut states, mut paths) = (Tally::default(), Vec::new());
        for ((stack, state), micros) in held.doing.iter() {
            let is_release = state.is_none() && stack != StackId::EMPTY;
            let stack = if is_release {
                self.profile.stacks.get(stack).callers
            } else {
                stack
            };
            states.add(state, micros);
            paths.extend(
                (stack != StackId::EMPTY).then(|| (self.path(stack, Inlining::Shown), micros)),
            );
        }
        let mut shared = Vec::new();
        loop {
            let mut next = Tally::default();
            for (path, micros) in &paths {
                path.get(shared.len())
                    .into_iter()
                    .for_each(|&id| next.add(id, *micros));
            }
            let Some((id, _)) = next.iter().find(|it| 2 * it.1 > held.sum.micros) else {
                return (shared, states.ranked().first().and_then(|it| it.0));
            };
            paths.retain(|it| it.0.get(shared.len()) == Some(&id));
            shared.push(id);
        }
    }

    /// Names the holder of each culprit that has mostly waited for one task's lock, in some spans. Its amounts are the
    /// mean of theirs.
    pub(super) fn blame_holders(
        &self,
        mut culprits: Vec<Culprit>,
        spans: &[Range<Micros>],
    ) -> Vec<Culprit> {
        for culprit in culprits.iter_mut().filter(|it| it.state == State::Waiting) {
            let mut holders = Tally::<TaskId>::default();
            for hold in self
                .profile
                .locks
                .timed
                .iter()
                .filter(|it| it.waiter.task == culprit.task)
            {
                let overlap = |it: &Range<Micros>| {
                    it.end
                        .min(hold.span.end)
                        .saturating_sub(it.start.max(hold.span.start))
                };
                let micros: Micros = spans.iter().map(overlap).sum();
                let is_within = || {
                    (culprit.path.last()).is_some_and(|it| {
                        self.path(hold.waiter.stack, Inlining::Shown).contains(it)
                    })
                };
                if micros != 0 && is_within() {
                    holders.add(hold.holder, micros);
                }
            }
            let extra = (culprit.amount - culprit.usual) * spans.len() as u64;
            culprit.holder = holders
                .ranked()
                .first()
                .filter(|it| 2 * it.1 >= extra)
                .map(|it| it.0);
        }
        culprits
    }
}
