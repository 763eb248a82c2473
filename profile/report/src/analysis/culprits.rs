//! Explains how an odd stretch of time differs from the usual ones.

use alloc::vec::Vec;

use hieronymus_recording::{StackId, TaskId, TaskRole};

use crate::model::resolved::Resolved;
use crate::model::resolved::function::FunctionId;
use crate::model::resolved::paths::Inlining;
use crate::model::series::digest::{Digest, Part};
use crate::model::series::pool::Stretch;
use crate::model::state::{State, TaskState};
use crate::model::tally::Tally;
use crate::text::number::scale;

/// How many parts a comparison is based on, on either side.
const PARTS: usize = 512;
const MOST_CULPRITS: usize = 6;
/// A deeper function is preferred if it explains at least this percentage of what the best one does.
const NEARLY: u64 = 85;

/// Stacks that took more of an odd stretch than they usually do. No two culprits overlap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Culprit {
    pub task: TaskId,
    pub state: State,
    /// The function that those stacks share comes last, after its most common callers. It is empty
    /// for idle and ready time.
    pub path: Vec<FunctionId>,
    /// Microseconds, except for running in a run that counts events.
    pub amount: u64,
    pub usual: u64,
    /// With `LOCKS`: the task whose lock it has waited for.
    pub holder: Option<TaskId>,
}

/// A function that a task was in, in one state.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Activity {
    pub owner: TaskState,
    pub function: FunctionId,
}

/// Stretches added up, by function.
#[derive(Clone)]
pub(super) struct StretchSum {
    parts: Vec<(Part, Vec<FunctionId>)>,
    totals: Tally<Activity>,
    pub stretches: u64,
}

impl Resolved<'_> {
    /// The stack that a part counts for. Idle and ready time are not told apart by function, and have
    /// the empty one.
    pub(super) fn stack_of(&self, part: &Part) -> Option<StackId> {
        let (task, stack) = (part.owner.task(), part.stack);
        let is_profiler = self.profile.task(task).role == TaskRole::Profiler;
        // Other tasks' running time stays, since it may be what has held the chosen ones up.
        let is_kept = match is_profiler || !part.is_running() {
            true => self.keeps(task, stack),
            false => self.selection.is_in_focus(stack),
        };
        if !(is_kept && self.keeps_state(part.owner.state()) && self.cancel.allows_step()) {
            None
        } else if self.is_idle(task) || part.owner.state() == State::Ready {
            Some(StackId::EMPTY)
        } else {
            Some(stack)
        }
    }

    pub(super) fn sum_of(&self, stretches: &mut dyn Iterator<Item = &Stretch>) -> StretchSum {
        let mut sum = StretchSum {
            parts: Vec::new(),
            totals: Tally::default(),
            stretches: 0,
        };
        let mut digest = Digest::default();
        for stretch in stretches.take_while(|_| self.cancel.allows_long_step()) {
            stretch
                .digest
                .parts
                .iter()
                .for_each(|&part| digest.add(part));
            sum.stretches += 1;
        }
        digest.thin(PARTS);
        for part in digest.parts {
            if let Some(stack) = self.stack_of(&part) {
                let path = self.path(stack, Inlining::Shown);
                activities(&part, &path).for_each(|it| sum.totals.add(it, part.amount));
                sum.parts.push((part, path));
            }
        }
        sum
    }

    /// The culprits of `odd`, worst first, with their amounts in so many stretches.
    ///
    /// The function that explains most has a large excess that is also most of its time: `main` has the
    /// excess too, but has plenty of time anyway. Its stacks are set aside, and the search repeats.
    pub(super) fn culprits(
        &self,
        mut odd: StretchSum,
        mut usual: StretchSum,
        stretches: u64,
    ) -> Vec<Culprit> {
        let knows_waits = odd
            .parts
            .iter()
            .any(|(part, _)| part.owner.state() == State::Waiting);
        let running = odd.parts.iter().filter(|(part, _)| part.is_running());
        let least = scale(
            running.map(|(part, _)| part.amount).sum(),
            stretches,
            odd.stretches * 25,
        );
        let mut culprits = Vec::new();
        while culprits.len() < MOST_CULPRITS {
            let amounts = |activity: Activity| {
                [&odd, &usual].map(|sum| scale(sum.totals.get(&activity), stretches, sum.stretches))
            };
            let mut scores = Tally::default();
            let (mut best, mut best_owner) = (0, None);
            for (activity, _) in self.cancel.steps(odd.totals.iter()) {
                let [amount, usual] = amounts(activity);
                let excess = amount.saturating_sub(usual);
                // What is within a fifth of the usual may be chance.
                if excess > least && excess > usual / 5 {
                    let score = scale(excess, excess, amount);
                    scores.add(activity, score);
                    if score > best {
                        (best, best_owner) = (score, Some(activity.owner));
                    }
                }
            }
            let Some(owner) = best_owner else { break };
            let nearly = scale(best, NEARLY, 100).max(1);
            let explains = |function| scores.get(&Activity { owner, function }) >= nearly;
            let Some(mut path) = self.deepest(&odd, owner, &explains) else {
                break;
            };
            let function = path[path.len() - 1];
            let activity = Activity { owner, function };
            let [amount, usual_amount] = amounts(activity);
            odd.set_aside(activity);
            usual.set_aside(activity);
            let (task, state) = (owner.task(), owner.state());
            if self.is_idle(task) || state == State::Ready {
                path.clear();
            }
            // Idle time only repeats a wait, and says less.
            if !(knows_waits && self.is_idle(task)) {
                culprits.push(Culprit {
                    task,
                    state,
                    path,
                    amount,
                    usual: usual_amount,
                    holder: None,
                });
            }
        }
        // Being ready, or waiting on, is the effect if something else ran instead.
        sort::descending(&mut culprits, |culprit| {
            let excess = culprit.amount - culprit.usual;
            match culprit.state {
                State::Running => excess,
                State::Waiting => excess - excess / 4,
                State::Ready => 0,
            }
        });
        culprits
    }

    /// The heaviest way to the deepest function that `explains`, and is a program's, or is called by one.
    fn deepest(
        &self,
        sum: &StretchSum,
        owner: TaskState,
        explains: &dyn Fn(FunctionId) -> bool,
    ) -> Option<Vec<FunctionId>> {
        let mut best = None;
        for (part, path) in sum.parts.iter().filter(|(part, _)| part.owner == owner) {
            for at in (0..path.len()).filter(|&at| explains(path[at])) {
                let near = path[at.saturating_sub(1)..=at]
                    .iter()
                    .any(|&id| self.functions.is_own(id));
                let is_first = !path[..at].contains(&path[at]);
                best = best.max(is_first.then_some((near, at, part.amount, &path[..=at])));
            }
        }
        best.map(|best| best.3.into())
    }
}

impl StretchSum {
    /// Drops the parts that have this activity.
    fn set_aside(&mut self, activity: Activity) {
        self.parts.retain(|(part, path)| {
            let goes = part.owner == activity.owner && path.contains(&activity.function);
            if goes {
                activities(part, path).for_each(|it| self.totals.take(&it, part.amount));
            }
            !goes
        });
    }
}

/// What a part with this path counts for: each of its functions once.
fn activities(part: &Part, path: &[FunctionId]) -> impl Iterator<Item = Activity> + use<> {
    let (mut functions, owner) = (path.to_vec(), part.owner);
    functions.sort_unstable();
    functions.dedup();
    functions
        .into_iter()
        .map(move |function| Activity { owner, function })
}
