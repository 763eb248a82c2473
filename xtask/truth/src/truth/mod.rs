//! What really happened in a run, from the simulator's `--truth-timeline`.
//!
//! All times are seconds since the simulator started.

pub mod files;
mod parse;
pub mod timing;
pub mod window;

use std::collections::HashMap;

/// A stretch of time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Span {
    pub start: f64,
    pub end: f64,
}

impl Span {
    pub fn new(start: f64, end: f64) -> Self {
        Self { start, end }
    }

    pub fn length(self) -> f64 {
        (self.end - self.start).max(0.0)
    }

    pub fn overlap(self, other: Self) -> f64 {
        Self::new(self.start.max(other.start), self.end.min(other.end)).length()
    }

    pub fn touches(self, other: Self) -> bool {
        self.start <= other.end && other.start <= self.end
    }

    pub fn covers(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }
}

/// A task, or a shell for as long as it runs one command or none.
pub struct Task {
    pub name: String,
    pub is_profiler: bool,
    pub is_command: bool,
    pub parent: Option<usize>,
    pub life: Span,
    pub crashed_at: Option<f64>,
    /// For a shell, the commands that it runs just before and after.
    pub commands: Vec<usize>,
}

impl Task {
    /// A crash is as good as an end.
    pub fn stops_at(&self) -> f64 {
        self.crashed_at.unwrap_or(self.life.end)
    }
}

/// Instructions that a task other than the profiler's has run in one stack.
pub struct Slice {
    pub task: usize,
    pub stack: usize,
    pub span: Span,
    /// Whether the innermost function has just been called.
    pub is_entry: bool,
    /// If it is under `Forbid()`, the stack in which that ended. Likewise for `Disable()`.
    pub forbid_ends_in: Option<usize>,
    pub disable_ends_in: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Running,
    Ready,
    Waiting,
    /// Suspended or crashed.
    Stopped,
}

/// A stretch in which a task kept its state. That of a running task includes the interrupts.
pub struct Spell {
    pub task: usize,
    pub state: State,
    /// The stack at its end.
    pub stack: usize,
    pub span: Span,
}

/// Time in an interrupt, in a task switch or in the profiler's code.
pub struct Overhead {
    pub span: Span,
    /// Whether it would not have been spent without the profiler.
    pub is_profilers: bool,
    pub is_interrupt: bool,
}

/// A call of the OS that a task other than the profiler's has made.
pub struct Call {
    pub task: usize,
    pub stack: usize,
    pub name: String,
    pub arguments: [u32; 3],
    /// The first argument, if it is a string.
    pub text: String,
    pub result: Option<u32>,
    /// The time in the OS. It has no end if the call has not returned.
    pub inner: Span,
    /// From the caller's last instruction before the call until its next, so with any stubs.
    pub outer: Span,
}

/// A block of memory that a task other than the profiler's has allocated.
pub struct Block {
    pub task: usize,
    pub stack: usize,
    pub size: u32,
    /// It is a C library's.
    pub is_in_c: bool,
    /// Indices into [`Truth::block_changes`].
    pub allocated: usize,
    pub freed: Option<usize>,
}

/// A task's wait for a semaphore or a mutex.
pub struct LockWait {
    pub task: usize,
    pub stack: usize,
    pub lock: u32,
    /// From the task's last instruction before the call until it was blocked.
    pub begins: Span,
    /// Who has held the lock, in order, and when each gave it up. The last may not have.
    pub holds: Vec<(Option<usize>, Span)>,
}

#[derive(Default)]
pub struct Truth {
    /// How long one instruction takes.
    pub instruction: f64,
    /// Each stack's frames, the outermost first, as ``module`function``.
    pub stacks: Vec<Vec<String>>,
    /// Each function that ran, with its offset in its section.
    pub functions: HashMap<String, u32>,
    pub tasks: Vec<Task>,
    /// In order of time, like `calls` and `overheads`.
    pub slices: Vec<Slice>,
    /// In order of their ends.
    pub spells: Vec<Spell>,
    pub overheads: Vec<Overhead>,
    pub calls: Vec<Call>,
    pub lock_waits: Vec<LockWait>,
    pub blocks: Vec<Block>,
    /// When each allocation and each free was under way, with any stubs.
    pub block_changes: Vec<Span>,
    /// The stretches in which a sampling interrupt was armed.
    pub sampling: Vec<Span>,
    pub samples: Vec<f64>,
    /// The stack use at each sample that found a task on its own stack.
    pub sampled_depths: Vec<Depth>,
    /// Each time that a task went deeper into a stack than before.
    pub deepest: Vec<Depth>,
    /// Each task's priority when it was made, and each change.
    pub priorities: Vec<Priority>,
}

/// A task is using so many bytes of a stack.
pub struct Depth {
    pub task: usize,
    pub time: f64,
    pub used: u32,
    pub size: u32,
    /// Whether it is under `Forbid()`.
    pub is_forbidden: bool,
}

pub struct Priority {
    pub task: usize,
    pub time: f64,
    pub value: i8,
    pub is_set_by_profiler: bool,
}

/// The frame of code that is in no file, such as the stubs that count calls.
pub const UNTRACKED: &str = "?`?untracked";
pub const IDLE: &str = "idle.task";

pub fn module_of(frame: &str) -> &str {
    frame.split_once('`').map_or("", |parts| parts.0)
}

pub fn function_of(frame: &str) -> &str {
    frame.split_once('`').map_or(frame, |parts| parts.1)
}

/// One call of a function, from its first instruction until its caller's next.
pub struct Invocation<'a> {
    pub task: usize,
    pub function: &'a str,
    pub span: Span,
}

impl Truth {
    /// The task, its parent, and so on.
    pub fn ancestry(&self, task: usize) -> impl Iterator<Item = &Task> {
        std::iter::successors(Some(&self.tasks[task]), |it| Some(&self.tasks[it.parent?]))
    }

    /// The slices that reach into a span.
    pub fn slices_in(&self, span: Span) -> &[Slice] {
        let first = self.slices.partition_point(|it| it.span.end < span.start);
        let end = self.slices.partition_point(|it| it.span.start <= span.end);
        &self.slices[first..end.max(first)]
    }

    /// The calls of the functions that `is_wanted` holds for, in order. None may call another.
    pub fn invocations(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<Invocation<'_>> {
        let wanted = Vec::from_iter(self.stacks.iter().map(|frames| {
            let mut functions = frames.iter().map(|frame| function_of(frame));
            functions.find(|function| is_wanted(function))
        }));
        let mut invocations = Vec::<Invocation>::new();
        let mut open: Vec<Option<usize>> = vec![None; self.tasks.len()];
        for slice in &self.slices {
            let innermost = self.stacks[slice.stack].last().map(|it| function_of(it));
            let function = wanted[slice.stack];
            let begins = slice.is_entry && function.is_some() && function == innermost;
            if let Some(index) = open[slice.task].take_if(|_| begins || function.is_none()) {
                invocations[index].span.end = slice.span.start;
            }
            if let Some(function) = function.filter(|_| begins) {
                open[slice.task] = Some(invocations.len());
                invocations.push(Invocation {
                    task: slice.task,
                    function,
                    span: Span::new(slice.span.start, f64::INFINITY),
                });
            }
        }
        invocations
    }
}
