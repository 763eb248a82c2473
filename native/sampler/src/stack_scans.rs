//! `MEMORY`: keeps a [`Pattern`] in the stack of each chosen task, and records what scans of it find.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ops::Range;

use hieronymus_capture::{HeldStack, LiveTask, Pattern, Scan};
use hieronymus_recording::{Event, Mark, MarkKind, Micros, StackId, StackUse, TaskRole};

use crate::inspector::Inspector;
use crate::os::Intake;

pub struct StackScans {
    inspector: Inspector,
    /// In order of their ids.
    tasks: Vec<Watched>,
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
}

impl StackScans {
    pub fn new(inspector: Inspector) -> Self {
        let tasks = Vec::new();
        Self { inspector, tasks }
    }

    /// Looks at all stacks, or else at the new ones. A stack is freed with no warning, so it is scanned
    /// more often while it is young.
    pub fn look(&mut self, intake: &mut Intake, at_all: bool) {
        let (now, newest) = (intake.now(), self.tasks.last().map(|it| it.task.id));
        let is_new = |it: &&LiveTask| Some(it.id) > newest;
        let new = intake.chosen.tasks.iter().rev().take_while(is_new).count();
        let new = intake.chosen.tasks[intake.chosen.tasks.len() - new..].iter();
        let new = new.filter(|it| it.role == TaskRole::Ordinary);
        self.tasks.extend(new.map(|&task| Watched::new(task, now)));
        self.tasks.retain_mut(|watched| {
            let sampled = intake.deepest.newest_stack(watched.task.id);
            let sampled = sampled.filter(|&it| *it != watched.sampled).cloned();
            let has_moved = sampled.as_ref().is_some_and(|it| *it != watched.bounds);
            watched.sampled = sampled.unwrap_or(watched.sampled.clone());
            let is_due = now - watched.looked_at >= (now - watched.found_at) / 2;
            if !(at_all || has_moved || is_due) {
                return true;
            }
            let is_there = intake.tasks.is_at(watched.task.id, watched.task.address);
            if is_there {
                watched.look(&self.inspector, intake, now);
            }
            is_there
        });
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
        }
    }

    fn look(&mut self, inspector: &Inspector, intake: &mut Intake, time: Micros) {
        let (address, since) = (self.task.address.0, self.looked_at);
        self.looked_at = time;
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
