//! `MEMORY`: keeps a [`Pattern`] in the stack of each chosen task, and records what scans of it find.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ops::Range;

use hieronymus_capture::{HeldStack, LiveTask, Pattern, Scan};
use hieronymus_recording::{Event, Mark, MarkKind, Micros, StackId, StackUse, TaskRole};

use crate::inspector::Inspector;
use crate::os::Intake;

/// Scans take a twentieth of the CPU at most, however many and large the stacks are. They may use
/// the share of a second at once.
const TIMES_AS_LONG: Micros = 20;
const MOST_AHEAD: Micros = 1_000_000;

pub struct StackScans {
    inspector: Inspector,
    /// In order of their ids.
    tasks: Vec<Watched>,
    /// The index of the task that had the last turn.
    last: usize,
    /// The time up to which the scans have used their share.
    busy_until: Micros,
}

struct Watched {
    task: LiveTask,
    /// The stack that the task was last found on. Of an earlier one, the memory may be another's by now.
    bounds: Range<u32>,
    pattern: Option<Pattern>,
    /// The most bytes of it that have been recorded as used.
    used: u32,
    /// When it was found, and when it was last looked at.
    found_at: Micros,
    looked_at: Micros,
    /// The stack of the task's last samples.
    sampled: Range<u32>,
    is_due: bool,
}

impl StackScans {
    pub fn new(inspector: Inspector) -> Self {
        Self {
            inspector,
            tasks: Vec::new(),
            last: 0,
            busy_until: 0,
        }
    }

    /// Looks at every stack, however long that takes: before sampling begins, and when it has ended.
    pub fn look_at_all(&mut self, intake: &mut Intake, now: Micros) {
        self.follow_tasks(intake, now);
        for watched in &mut self.tasks {
            watched.look(&self.inspector, intake, now);
        }
    }

    /// Comes after a refresh of the tasks, and makes every stack due.
    pub fn begin_round(&mut self, intake: &Intake) {
        let is_there = |it: &Watched| intake.tasks.is_at(it.task.id, it.task.address);
        self.tasks.retain(is_there);
        self.tasks.iter_mut().for_each(|it| it.is_due = true);
    }

    /// Looks at the stacks that are due, in turn, for as long as their share of the CPU allows.
    pub fn look(&mut self, intake: &mut Intake) {
        let start = intake.now();
        self.follow_tasks(intake, start);
        let mut now = start;
        let busy_until = self.busy_until.max(start);
        let paid_for = |now: Micros| busy_until + (now - start) * TIMES_AS_LONG;
        for _ in 0..self.tasks.len() {
            if paid_for(now) > start + MOST_AHEAD {
                break;
            }
            self.last = (self.last + 1) % self.tasks.len();
            let watched = &mut self.tasks[self.last];
            if watched.needs_look(intake, now) {
                watched.look(&self.inspector, intake, now);
                now = intake.now();
            }
        }
        self.busy_until = paid_for(now);
    }

    fn follow_tasks(&mut self, intake: &Intake, now: Micros) {
        let (chosen, newest) = (&intake.chosen.tasks, self.tasks.last().map(|it| it.task.id));
        let new = chosen[chosen.partition_point(|it| Some(it.id) <= newest)..].iter();
        let new = new.filter(|it| it.role == TaskRole::Ordinary);
        self.tasks.extend(new.map(|&task| Watched::new(task, now)));
    }
}

impl Watched {
    fn new(task: LiveTask, now: Micros) -> Self {
        Self {
            task,
            bounds: 0..0,
            pattern: None,
            used: 0,
            found_at: now,
            looked_at: now,
            sampled: 0..0,
            is_due: true,
        }
    }

    /// A stack is freed with no warning, so it is scanned more often while it is young. Samples tell
    /// when a task has moved to another.
    fn needs_look(&mut self, intake: &Intake, now: Micros) -> bool {
        let sampled = intake.deepest.newest_stack(self.task.id);
        if let Some(bounds) = sampled.filter(|&it| *it != self.sampled) {
            self.sampled = bounds.clone();
            self.is_due |= self.sampled != self.bounds;
        }
        self.is_due || now - self.looked_at >= (now - self.found_at) / 2
    }

    fn look(&mut self, inspector: &Inspector, intake: &mut Intake, time: Micros) {
        let (address, since) = (self.task.address.0, self.looked_at);
        (self.looked_at, self.is_due) = (time, false);
        if !intake.tasks.is_at(self.task.id, self.task.address) {
            return;
        }
        // SAFETY: a pattern neither waits nor allocates, and is written only where the stack is unused.
        let deepest = unsafe { inspector.hold_stack(address, |stack| self.scan(stack, time)) };
        let used = deepest.flatten().map_or(0, |frame| self.bounds.end - frame);
        if used > self.used {
            self.used = used;
            let kind = MarkKind::StackUse(Box::new(StackUse {
                task: self.task.id,
                used,
                size: self.bounds.len() as u32,
                stack: StackId::EMPTY,
                since: Some(since),
            }));
            intake.stream.out.add(&Event::Mark(Mark { time, kind }));
        }
    }

    /// Returns the address of a frame that the task has, or has had since the last scan.
    fn scan(&mut self, stack: &HeldStack, now: Micros) -> Option<u32> {
        if stack.bounds != self.bounds {
            (self.bounds, self.used, self.found_at) = (stack.bounds.clone(), 0, now);
            self.pattern = Pattern::write(stack);
            // It may be only the shell's, on the way to the command's own.
            return None;
        }
        let present = Some(stack.pointer).filter(|it| stack.bounds.contains(it));
        match self.pattern.as_mut().map(|it| it.scan(stack)) {
            Some(Scan::Frame(frame)) => return Some(frame.min(present.unwrap_or(frame))),
            Some(Scan::Unchanged) => {}
            Some(Scan::Gone) | None => self.pattern = Pattern::write(stack),
        }
        present
    }
}
