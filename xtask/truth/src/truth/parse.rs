//! Reads the lines that docs/simulator.md describes.

use super::{
    Block, Call, Depth, LockWait, Overhead, Priority, Slice, Span, Spell, State, Task, Truth,
    UNTRACKED,
};
use anyhow::{Context, Result};
use std::collections::HashMap;

const NEVER: f64 = f64::INFINITY;
/// The instructions of a task switch, and of the stub around a call.
const RETURN_FROM_RELEASE: f64 = 600.0;

/// What is known of a task while the lines are read.
#[derive(Default)]
struct Progress {
    state: Option<(State, f64)>,
    /// The first stack is the launcher's, in which every task begins.
    stack: usize,
    /// When it last ran outside the OS and its stubs.
    left_own_code: f64,
    /// Its calls that have not returned, and those whose caller has not run since they did.
    in_calls: Vec<usize>,
    returned: Vec<usize>,
    /// Its allocations and frees since it last ran outside the OS.
    block_changes: Vec<usize>,
}

#[derive(Default)]
struct Reader {
    truth: Truth,
    instructions: u64,
    /// By the file's number for a stack, and by a task's address.
    stacks: HashMap<u32, usize>,
    tasks: HashMap<u32, usize>,
    is_in_system: Vec<bool>,
    progress: Vec<Progress>,
    running: usize,
    ran_before: usize,
    /// The first slice under the present `Forbid()`, and under the present `Disable()`.
    nested_since: [Option<usize>; 2],
    /// For each interrupt that is being served: its first overhead, and whether it is the profiler's.
    interrupts: Vec<(usize, bool)>,
    is_in_profiler: bool,
    /// The waits for locks that are under way.
    blocked: Vec<usize>,
}

impl Truth {
    pub fn parse(text: &str) -> Result<Self> {
        let mut reader = Reader::default();
        for line in text.lines() {
            (reader.line(line)).with_context(|| format!("the timeline has the line {line:?}"))?;
        }
        (0..reader.progress.len()).for_each(|task| reader.finish(task));
        Ok(reader.truth)
    }
}

fn split(text: &str) -> (&str, &str) {
    text.split_once(' ').unwrap_or((text, ""))
}

impl Reader {
    fn now(&self) -> f64 {
        self.instructions as f64 * self.truth.instruction
    }

    fn spend(&mut self, instructions: &str) -> Option<Span> {
        let start = self.now();
        self.instructions += instructions.parse::<u64>().ok()?;
        Some(Span::new(start, self.now()))
    }

    fn task(&self, address: &str) -> Option<usize> {
        self.tasks.get(&address.parse().ok()?).copied()
    }

    fn line(&mut self, line: &str) -> Option<()> {
        let (word, rest) = split(line);
        let ((first, second), now) = (split(rest), self.now());
        match word {
            "timeline" => {
                self.truth.instruction = 1.0 / first.parse::<f64>().ok()?;
                self.add_stack(u32::MAX, &format!(";{second}"));
            }
            "function" => _ = (self.truth.functions).insert(second.into(), first.parse().ok()?),
            "stack" => self.add_stack(first.parse().ok()?, second),
            "run" | "enter" => {
                let stack = *self.stacks.get(&first.parse().ok()?)?;
                let span = self.spend(second)?;
                self.add_slice(stack, span, word == "enter");
            }
            "own" => {
                let span = self.spend(first)?;
                self.is_in_profiler = true;
                self.add_overhead(span, self.interrupts.is_empty());
            }
            "switch" => {
                let span = self.spend(first)?;
                let tasks = [self.running, self.ran_before];
                self.add_overhead(
                    span,
                    tasks.iter().any(|&it| self.truth.tasks[it].is_profiler),
                );
            }
            "interrupt" => self.interrupts.push((self.truth.overheads.len(), false)),
            "sample" => {
                self.truth.samples.push(now);
                self.note_presence();
                let depth = Some(self.depth(first, second)?).filter(|it| it.size != 0);
                self.truth.sampled_depths.extend(depth);
                self.interrupts.last_mut()?.1 = true;
            }
            "deepest" => {
                let depth = self.depth(first, second)?;
                self.truth.deepest.push(depth);
            }
            "resume" => {
                let (first, is_profilers) = self.interrupts.pop()?;
                for overhead in &mut self.truth.overheads[first..] {
                    overhead.is_profilers |= is_profilers;
                }
            }
            // The handler of an event stops its counter for a moment.
            "sampling" if first == "true" && !self.interrupts.is_empty() => {
                self.truth.sampling.last_mut()?.end = NEVER;
            }
            "sampling" if first == "true" => self.truth.sampling.push(Span::new(now, NEVER)),
            "sampling" => self.truth.sampling.last_mut()?.end = now,
            "task" | "command" => self.add_task(word == "command", first, second)?,
            "state" => self.change_state(self.task(first)?, second),
            "priority" => self.truth.priorities.push(Priority {
                task: self.task(first)?,
                time: now,
                value: second.parse().ok()?,
                is_set_by_profiler: self.is_in_profiler,
            }),
            "nesting" if self.interrupts.is_empty() => {
                self.nest([first, second].map(|it| it != "0"))
            }
            "nesting" => {}
            "blocked" => {
                let progress = &self.progress[self.running];
                self.blocked.push(self.truth.lock_waits.len());
                self.truth.lock_waits.push(LockWait {
                    task: self.running,
                    stack: progress.stack,
                    lock: first.parse().ok()?,
                    begins: Span::new(progress.left_own_code, now),
                    holds: vec![(self.task(second), Span::new(NEVER, NEVER))],
                });
            }
            "granted" => self.hand_on(first.parse().ok()?, self.task(second)?),
            "block" => self.add_block(second)?,
            "freed" => {
                let change = self.add_block_change();
                self.truth
                    .blocks
                    .get_mut(first.parse::<usize>().ok()? - 1)?
                    .freed = Some(change);
            }
            "call" => self.add_call(first, second)?,
            "return" => self.end_call(first, second.parse().ok()?),
            _ => return None,
        }
        Some(())
    }

    fn depth(&self, used: &str, size: &str) -> Option<Depth> {
        Some(Depth {
            task: self.running,
            time: self.now(),
            used: used.parse().ok()?,
            size: size.parse().ok()?,
            is_forbidden: self.nested_since[0].is_some(),
        })
    }

    fn add_stack(&mut self, number: u32, folded: &str) {
        // The first name is the task's.
        let frames = Vec::from_iter(folded.split(';').skip(1).map(String::from));
        let is_in_system = frames.last().is_some_and(|frame| {
            let modules = [
                "kernel`",
                "dos.library`",
                "graphics.library`",
                "timer.device`",
            ];
            modules.iter().any(|module| frame.starts_with(module)) || frame == UNTRACKED
        });
        self.is_in_system.push(is_in_system);
        self.stacks.insert(number, self.truth.stacks.len());
        self.truth.stacks.push(frames);
    }

    fn add_slice(&mut self, stack: usize, span: Span, is_entry: bool) {
        if !self.interrupts.is_empty() {
            return self.add_overhead(span, false);
        }
        self.is_in_profiler = false;
        let progress = &mut self.progress[self.running];
        progress.stack = stack;
        if !self.is_in_system[stack] && span.length() > 0.0 {
            progress.left_own_code = span.end;
            for call in progress.returned.drain(..) {
                self.truth.calls[call].outer.end = span.start;
            }
            for change in progress.block_changes.drain(..) {
                self.truth.block_changes[change].end = span.start;
            }
        }
        self.push_slice(stack, span, is_entry);
    }

    fn push_slice(&mut self, stack: usize, span: Span, is_entry: bool) {
        self.truth.slices.push(Slice {
            task: self.running,
            stack,
            span,
            is_entry,
            forbid_ends_in: None,
            disable_ends_in: None,
        });
    }

    /// A sample may find a task that has been given the CPU, and has not run one instruction since.
    fn note_presence(&mut self) {
        let (task, now) = (self.running, self.now());
        let has_run = self.truth.slices.last().is_some_and(|it| it.task == task);
        if !has_run && !self.truth.tasks[task].is_profiler {
            self.push_slice(self.progress[task].stack, Span::new(now, now), false);
        }
    }

    fn add_overhead(&mut self, span: Span, is_profilers: bool) {
        self.truth.overheads.push(Overhead {
            span,
            is_profilers,
            is_interrupt: !self.interrupts.is_empty(),
        });
    }

    /// A shell that begins or ends a command goes on as another task.
    fn add_task(&mut self, is_renamed: bool, address: &str, rest: &str) -> Option<()> {
        let ((owner, name), index, now) = (split(rest), self.truth.tasks.len(), self.now());
        let former = self.task(address).filter(|_| is_renamed);
        let tasks = &mut self.truth.tasks;
        tasks.push(Task {
            name: name.into(),
            is_profiler: owner == "profiler",
            is_command: former.is_some_and(|it| !tasks[it].is_command),
            parent: former.map_or((now > 0.0).then_some(self.running), |it| tasks[it].parent),
            life: Span::new(now, NEVER),
            crashed_at: None,
            commands: Vec::new(),
        });
        self.progress.push(Progress::default());
        self.tasks.insert(address.parse().ok()?, index);
        if let Some(former) = former {
            let tasks = &mut self.truth.tasks;
            tasks[former].life.end = now;
            match tasks[index].is_command {
                true => tasks[former].commands.push(index),
                false => tasks[index].commands.push(former),
            }
            self.set_state(former, None);
            self.set_state(index, Some(State::Running));
            self.running = index;
        }
        Some(())
    }

    fn change_state(&mut self, task: usize, word: &str) {
        let state = match word {
            "Running" => Some(State::Running),
            "Ready" => Some(State::Ready),
            "Waiting" => Some(State::Waiting),
            "Removed" => None,
            _ => Some(State::Stopped),
        };
        match word {
            "Running" => {
                self.nest([false; 2]);
                self.ran_before = std::mem::replace(&mut self.running, task);
            }
            "Removed" => self.truth.tasks[task].life.end = self.now(),
            "Crashed" => self.truth.tasks[task].crashed_at = Some(self.now()),
            _ => {}
        }
        self.set_state(task, state);
    }

    /// A stub tells of a free before it makes the call. If it has never got so far, any block may be meant.
    fn finish(&mut self, task: usize) {
        let progress = &self.progress[task];
        let is_in_stub = self.truth.stacks[progress.stack].contains(&UNTRACKED.into());
        if is_in_stub && matches!(progress.state, Some((State::Ready, _))) {
            self.running = task;
            let change = self.add_block_change();
            for block in self.truth.blocks.iter_mut().filter(|it| it.task == task) {
                block.freed.get_or_insert(change);
            }
        }
        self.set_state(task, None);
    }

    fn set_state(&mut self, task: usize, state: Option<State>) {
        let now = self.now();
        let progress = &mut self.progress[task];
        if let Some((state, start)) =
            std::mem::replace(&mut progress.state, state.map(|it| (it, now)))
        {
            self.truth.spells.push(Spell {
                task,
                state,
                stack: progress.stack,
                span: Span::new(start, now),
            });
        }
    }

    /// Notes whether the running task is under `Forbid()`, and whether under `Disable()`.
    fn nest(&mut self, is_under: [bool; 2]) {
        for (kind, is_under) in is_under.into_iter().enumerate() {
            let slices = &mut self.truth.slices;
            if is_under {
                self.nested_since[kind].get_or_insert(slices.len());
            } else if let Some(first) = self.nested_since[kind].take() {
                let last = slices.last().map(|slice| slice.stack);
                for slice in &mut slices[first..] {
                    *[&mut slice.forbid_ends_in, &mut slice.disable_ends_in][kind] = last;
                }
            }
        }
    }

    fn hand_on(&mut self, lock: u32, next: usize) {
        let release = Span::new(self.progress[self.running].left_own_code, self.now());
        self.blocked.retain(|&index| {
            let wait = &mut self.truth.lock_waits[index];
            if let Some(hold) = wait.holds.last_mut().filter(|_| wait.lock == lock) {
                hold.1 = release;
                // A release that began before the wait can be dated only once it is over.
                if release.start < wait.begins.end {
                    hold.1.end += RETURN_FROM_RELEASE * self.truth.instruction;
                }
                if wait.task == next {
                    return false;
                }
                wait.holds.push((Some(next), Span::new(NEVER, NEVER)));
            }
            true
        });
    }

    fn add_block_change(&mut self) -> usize {
        let (progress, changes) = (
            &mut self.progress[self.running],
            &mut self.truth.block_changes,
        );
        progress.block_changes.push(changes.len());
        changes.push(Span::new(progress.left_own_code, NEVER));
        changes.len() - 1
    }

    fn add_block(&mut self, rest: &str) -> Option<()> {
        let [stack, size, level] = Vec::from_iter(rest.split(' '))[..] else {
            return None;
        };
        let block = Block {
            task: self.running,
            stack: *self.stacks.get(&stack.parse().ok()?)?,
            size: size.parse().ok()?,
            is_in_c: level == "c",
            allocated: self.add_block_change(),
            freed: None,
        };
        self.truth.blocks.push(block);
        Some(())
    }

    fn add_call(&mut self, name: &str, rest: &str) -> Option<()> {
        let mut words = rest.splitn(4, ' ');
        let mut number = || words.next()?.parse().ok();
        let (arguments, now) = ([number()?, number()?, number()?], self.now());
        let progress = self.progress.get_mut(self.running)?;
        if self.interrupts.is_empty() {
            progress.in_calls.push(self.truth.calls.len());
            self.truth.calls.push(Call {
                task: self.running,
                stack: progress.stack,
                name: name.into(),
                arguments,
                text: words.next().unwrap_or_default().into(),
                result: None,
                inner: Span::new(now, NEVER),
                outer: Span::new(progress.left_own_code, NEVER),
            });
        }
        Some(())
    }

    fn end_call(&mut self, name: &str, result: u32) {
        let now = self.now();
        let (progress, calls) = (&mut self.progress[self.running], &mut self.truth.calls);
        let is_it = |index: &mut usize| self.interrupts.is_empty() && calls[*index].name == name;
        if let Some(index) = progress.in_calls.pop_if(is_it) {
            (calls[index].result, calls[index].inner.end) = (Some(result), now);
            progress.returned.push(index);
        }
    }
}
