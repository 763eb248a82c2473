//! The shares of tasks, modules and functions.

use alloc::vec;
use alloc::vec::Vec;

use hieronymus_recording::{ModuleId, TaskId};

use super::{FunctionId, Inlining, Resolved};
use crate::{Row, State, sort};

/// A task's weight in each state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TaskTimes {
    pub task: TaskId,
    pub running: u64,
    pub ready: u64,
    pub waiting: u64,
}

impl TaskTimes {
    pub(super) fn add(&mut self, row: &Row) {
        self.task = row.task;
        *match row.state {
            State::Running => &mut self.running,
            State::Ready => &mut self.ready,
            State::Waiting => &mut self.waiting,
        } += row.weight;
    }
}

/// The running weight of a function or module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share<Id> {
    pub id: Id,
    /// Self: it was the innermost.
    pub own: u64,
    /// It was anywhere on the stack. Recursion counts once.
    pub total: u64,
}

/// Everything that was on a running stack, in order of self and then of total.
pub struct Tables {
    pub functions: Vec<Share<FunctionId>>,
    pub modules: Vec<Share<ModuleId>>,
}

impl Resolved<'_> {
    /// The tasks that have samples kept, the one that ran most first.
    pub fn tasks(&self) -> Vec<TaskTimes> {
        let sampled = |times: &&TaskTimes| times.running | times.ready | times.waiting != 0;
        let mut tasks: Vec<_> = self.times.iter().filter(sampled).copied().collect();
        sort::descending(&mut tasks, |times| times.running);
        tasks
    }

    /// The shares of functions and modules. Idle time is in neither.
    pub fn tables(&self, inlining: Inlining) -> Tables {
        let mut functions = Sums::new(self.functions.count());
        let mut modules = Sums::new(self.functions.module_count());
        self.walk(inlining, &mut |row, path, unchanged| {
            functions.leave(unchanged);
            modules.leave(unchanged);
            for &id in &path[unchanged..] {
                functions.enter(id.0);
                modules.enter(self.functions[id].module.0);
            }
            let weight = self.busy(&row);
            functions.add(weight);
            modules.add(weight);
        });
        Tables {
            functions: functions.ranked(FunctionId),
            modules: modules.ranked(ModuleId),
        }
    }

    /// For each task that ran, in order of their ids: its function with the most self weight.
    pub fn hottest(&self) -> Vec<(TaskId, FunctionId, u64)> {
        let mut sums = sort::Tally::default();
        self.walk(Inlining::Hidden, &mut |row, path, _| {
            if row.state == State::Running {
                sums.add((row.task.0, path[path.len() - 1].0), row.weight);
            }
        });
        let entries = sums.entries();
        let tasks = entries.chunk_by(|a, b| a.0.0 == b.0.0);
        let best = tasks.filter_map(|task| task.iter().max_by_key(|entry| entry.1));
        best.map(|&((task, id), weight)| (TaskId(task), FunctionId(id), weight))
            .collect()
    }
}

#[derive(Clone, Copy, Default)]
struct Sum {
    own: u64,
    total: u64,
    /// How often it is on the path.
    open: u32,
}

/// Follows a walk. A total is the weight that passed between a key's first entry and its last exit.
struct Sums {
    sums: Vec<Sum>,
    path: Vec<u32>,
    passed: u64,
}

impl Sums {
    fn new(keys: usize) -> Self {
        Self {
            sums: vec![Sum::default(); keys],
            path: Vec::new(),
            passed: 0,
        }
    }

    #[inline(always)]
    fn enter(&mut self, key: u32) {
        let sum = &mut self.sums[key as usize];
        if sum.open == 0 {
            sum.total = sum.total.wrapping_sub(self.passed);
        }
        sum.open += 1;
        self.path.push(key);
    }

    #[inline(always)]
    fn leave(&mut self, depth: usize) {
        while self.path.len() > depth
            && let Some(key) = self.path.pop()
        {
            let sum = &mut self.sums[key as usize];
            sum.open -= 1;
            if sum.open == 0 {
                sum.total = sum.total.wrapping_add(self.passed);
            }
        }
    }

    #[inline(always)]
    fn add(&mut self, weight: u64) {
        if let Some(&key) = self.path.last() {
            self.sums[key as usize].own += weight;
            self.passed += weight;
        }
    }

    fn ranked<Id>(mut self, id: fn(u32) -> Id) -> Vec<Share<Id>> {
        self.leave(0);
        let seen = (0..).zip(self.sums).filter(|(_, sum)| sum.total != 0);
        let mut shares: Vec<_> = seen
            .map(|(key, sum)| Share {
                id: id(key),
                own: sum.own,
                total: sum.total,
            })
            .collect();
        sort::descending(&mut shares, |share| (share.own, share.total));
        shares
    }
}
