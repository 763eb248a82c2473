//! The share of a window that each function has.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::cell::RefCell;

use hieronymus_recording::StackId;

use crate::analysis::culprits::Activity;
use crate::model::resolved::Resolved;
use crate::model::resolved::cursor::Cursor;
use crate::model::resolved::function::FunctionId;
use crate::model::resolved::paths::Inlining;
use crate::model::series::pool::Stretch;
use crate::model::series::windows;
use crate::model::state::TaskState;
use crate::model::tally::Tally;
use crate::text::number::scale;

pub const WHOLE: u64 = windows::WHOLE as u64;

/// Something that has a share of a window.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feature {
    Activity(Activity),
    /// The running time that the filters keep.
    Kept,
}

/// Follows a [`Cursor`], and sums each function's total. Recursion counts once.
#[derive(Default)]
struct OpenCalls {
    /// Each call on the path, with the sum so far when it began, unless its function was on the path already.
    path: Vec<(FunctionId, Option<u64>)>,
    functions: BTreeSet<FunctionId>,
    sum: u64,
}

impl OpenCalls {
    fn enter(&mut self, functions: &[FunctionId], amount: u64) {
        for &id in functions {
            (self.path).push((id, self.functions.insert(id).then_some(self.sum)));
        }
        self.sum += amount;
    }

    /// Gives `add` the total of each outermost call that is left.
    fn leave(&mut self, depth: usize, add: &mut dyn FnMut(FunctionId, u64)) {
        for (id, before) in self.path.drain(depth..) {
            if let Some(before) = before {
                self.functions.remove(&id);
                add(id, self.sum - before);
            }
        }
    }
}

/// Follows the stacks of one task in one state.
struct Walker<'a> {
    cursor: Cursor<'a>,
    /// How many outer functions are passed over. They are on all of those stacks, as is the next
    /// one, which so has the same shares.
    skipped: usize,
}

/// Its work for a window does not grow with the depth that the stacks have in common.
pub struct Features<'a> {
    pub resolved: &'a Resolved<'a>,
    walkers: RefCell<BTreeMap<TaskState, Walker<'a>>>,
}

impl<'a> Features<'a> {
    pub fn new(resolved: &'a Resolved<'a>, stretches: &[Stretch]) -> Self {
        let mut common = BTreeMap::<TaskState, StackId>::new();
        for part in stretches.iter().flat_map(|it| &it.digest.parts) {
            let Some(mut stack) = resolved.stack_of(part) else {
                continue;
            };
            let shared = common.entry(part.owner).or_insert(stack);
            // A stack's callers have a lower id.
            while stack != *shared && *shared != StackId::EMPTY {
                let inner = if stack > *shared {
                    &mut stack
                } else {
                    &mut *shared
                };
                *inner = resolved.profile.stacks.get(*inner).callers;
            }
        }
        let mut walkers = BTreeMap::new();
        for (owner, stack) in common {
            let mut cursor = Cursor::new(resolved, Inlining::Shown);
            cursor.move_to(stack);
            let skipped = cursor.read().0.len() - 1;
            walkers.insert(owner, Walker { cursor, skipped });
        }
        Self {
            resolved,
            walkers: walkers.into(),
        }
    }

    /// Each feature's share of one of the stretches that it was made with.
    pub fn shares(&self, window: &Stretch) -> Tally<Feature> {
        let (resolved, mut walkers) = (self.resolved, self.walkers.borrow_mut());
        let (running, mut shares) = (window.digest.running(), Tally::default());
        let mut parts = Vec::from_iter(&window.digest.parts);
        sort::ascending(&mut parts, |part| part.owner);
        for parts in parts.chunk_by(|a, b| a.owner == b.owner) {
            let owner = parts[0].owner;
            let Some(Walker { cursor, skipped }) = walkers.get_mut(&owner) else {
                continue;
            };
            let mut open = OpenCalls::default();
            let mut add = |function, share| {
                shares.add(Feature::Activity(Activity { owner, function }), share)
            };
            let mut kept = None;
            for (part, stack) in parts
                .iter()
                .filter_map(|it| Some((it, resolved.stack_of(it)?)))
            {
                let whole = match part.is_running() {
                    true => running,
                    false => window.length(),
                };
                let share = scale(part.amount, WHOLE, whole);
                cursor.move_to(stack);
                let (path, unchanged) = cursor.read();
                let unchanged = unchanged.saturating_sub(*skipped).min(open.path.len());
                open.leave(unchanged, &mut add);
                open.enter(&path[*skipped + unchanged..], share);
                let task = owner.task();
                if part.is_running() && resolved.keeps(task, part.stack) && !resolved.is_idle(task)
                {
                    *kept.get_or_insert(0) += share;
                }
            }
            open.leave(0, &mut add);
            kept.into_iter()
                .for_each(|share| shares.add(Feature::Kept, share));
        }
        shares
    }

    pub fn share_of(&self, feature: Feature, stretch: &Stretch) -> u64 {
        self.shares(stretch).get(&feature).min(WHOLE)
    }
}
