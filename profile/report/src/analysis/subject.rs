//! Which tasks a run is about, and which others compete with them.

use alloc::vec::Vec;

use hieronymus_recording::{Micros, Task, TaskId, TaskRole};

use crate::model::resolved::{Resolved, TaskTimes};
use crate::pattern;
use crate::text::file_name;
use crate::text::number::scale;

/// A task is busy if it has one part in this many of the CPU.
const BUSY: u64 = 20;

impl Resolved<'_> {
    /// The program that `RUN` has started, without its path; empty for none.
    pub(crate) fn command(&self) -> &str {
        let run = self.profile.run();
        let line = run.map_or("", |run| run.command.trim_ascii_start());
        let program = match line.strip_prefix('"') {
            Some(quoted) => quoted.split('"').next(),
            None => line.split(' ').next(),
        };
        file_name(program.unwrap_or_default())
    }

    /// Whether a task is the `RUN` command, or one of its threads.
    pub fn is_command(&self, task: TaskId) -> bool {
        let (task, command) = (self.profile.task(task), self.command());
        let runs_it = |task: &Task| pattern::same(file_name(&task.program), command);
        let parent = task.parent.map(|parent| self.profile.task(parent));
        !command.is_empty() && (runs_it(task) || parent.is_some_and(runs_it))
    }

    /// The tasks that `BINARY` and `TASK` name or, without those, the `RUN` command's. The one that
    /// ran most comes first.
    pub(crate) fn subject(&self) -> Vec<TaskTimes> {
        let mut tasks = self.tasks();
        tasks.retain(|&TaskTimes { task, .. }| {
            self.profile.task(task).role == TaskRole::Ordinary
                && match self.filter.is_empty() {
                    true => self.is_command(task),
                    false => self.keeps_all_of(task),
                }
        });
        tasks
    }

    /// The weight of the time in which any of these tasks existed, if the recording tells.
    pub(crate) fn alive(&self, tasks: &[TaskTimes]) -> Option<u64> {
        let (clock, mut lives) = (&self.profile.clock, Vec::new());
        for times in tasks {
            lives.push(self.profile.lifetime(times.task)?);
        }
        sort::ascending(&mut lives, |life| life.start);
        let (mut time, mut reached) = (0, 0);
        for life in lives {
            time += clock.within(life.start.max(reached), life.end);
            reached = life.end.max(reached);
        }
        Some(scale(
            self.unfiltered_total(),
            time,
            clock.within(0, clock.end()),
        ))
    }

    /// Whether a task has marked frames for most of the run, nearly all of them shorter than `longest`.
    pub(crate) fn is_always_drawing(&self, task: TaskId, longest: Micros) -> bool {
        self.profile.frame_times().iter().any(|times| {
            let steady = times.frames.saturating_mul(times.median);
            times.task == task && times.p99 < longest && steady > self.profile.elapsed() / 5 * 4
        })
    }

    /// The running weight of the idle tasks, with no filter.
    pub(crate) fn idle(&self) -> u64 {
        let idle = self.profile.tasks().filter(|it| it.role == TaskRole::Idle);
        idle.map(|task| self.unfiltered(task.id)).sum()
    }

    /// Whether a task's game frames and zones say nothing of a run without the profiler, because its
    /// wakes have put the task behind other busy ones.
    pub fn has_unknown_times(&self, task: TaskId) -> bool {
        (self.profile.run()).is_some_and(|run| run.keeps_turns == Some(false))
            && !self.busy_equals(task).is_empty()
    }

    /// The other busy tasks of a task's priority.
    pub(crate) fn busy_equals(&self, task: TaskId) -> Vec<TaskId> {
        let priority = self.profile.task(task).priority;
        let is_busy_equal = |other: &&Task| {
            (other.id != task && other.role == TaskRole::Ordinary && other.priority == priority)
                && self.unfiltered(other.id) > self.unfiltered_total() / BUSY
        };
        let equals = self.profile.tasks().filter(is_busy_equal);
        equals.map(|other| other.id).collect()
    }
}
