//! Applies `BINARY` and `TASK` to a whole profile.

use alloc::vec::Vec;
use core::iter;

use hieronymus_recording::{Stack, StackId, TaskId};

use crate::profile::{StackSet, slot};
use crate::{Filter, Profile};

/// How far up a task's ancestors are searched. A file could make them a loop.
const MOST_ANCESTORS: usize = 64;

/// Which of a task's samples are kept.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Keep {
    #[default]
    None,
    /// Those whose stack passes through the binary.
    Through,
    All,
}

pub struct Selection {
    /// By id, for every task that has an event or a sample.
    tasks: Vec<Keep>,
    through: StackSet,
}

impl Selection {
    pub fn new(profile: &Profile, filter: &Filter) -> Self {
        // For each module that is the binary: whether it is a program.
        let mut modules: Vec<Option<bool>> = Vec::new();
        for info in profile
            .modules()
            .filter(|info| filter.is_binary(&info.module.path))
        {
            *slot(&mut modules, info.module.id.0) = Some(info.is_program());
        }
        let binary = |stack: Stack| {
            modules
                .get(stack.frame.module.0 as usize)
                .copied()
                .flatten()
        };
        let (mut through, mut rooted) = Default::default();
        if !modules.is_empty() {
            through = profile.stacks.below(&|stack| binary(stack).is_some());
            rooted = (profile.stacks)
                .below(&|stack| stack.callers == StackId::EMPTY && binary(stack) == Some(true));
        }

        let mut runs_it = Vec::new();
        for task in profile.tasks() {
            *slot(&mut runs_it, task.id.0) = filter.runs_binary(task);
        }
        runs_it.resize(runs_it.len().max(profile.stacks.task_count()), false);
        for id in (0..profile.stacks.len()).filter(|&id| StackSet::contains(&rooted, StackId(id))) {
            (profile.stacks).rows(id, &mut |row| runs_it[row.task.0 as usize] = true);
        }

        let keep = |id| {
            let task = profile.task(TaskId(id));
            let line = iter::successors(Some(TaskId(id)), |&id| profile.task(id).parent);
            let in_family = || {
                line.take(MOST_ANCESTORS)
                    .any(|id| runs_it.get(id.0 as usize) == Some(&true))
            };
            if !filter.admits(task, runs_it[id as usize]) {
                Keep::None
            } else if !filter.has_binary() || in_family() {
                Keep::All
            } else {
                Keep::Through
            }
        };
        Self {
            tasks: (0..runs_it.len() as u32).map(keep).collect(),
            through,
        }
    }

    /// One more than the highest id of a task.
    pub fn task_count(&self) -> usize {
        self.tasks.len()
    }

    fn keep(&self, task: TaskId) -> Keep {
        self.tasks.get(task.0 as usize).copied().unwrap_or_default()
    }

    pub fn keeps_all_of(&self, task: TaskId) -> bool {
        self.keep(task) == Keep::All
    }

    pub fn keeps(&self, task: TaskId, stack: StackId) -> bool {
        match self.keep(task) {
            Keep::None => false,
            Keep::Through => self.through.contains(stack),
            Keep::All => true,
        }
    }
}
