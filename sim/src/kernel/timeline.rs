//! The kernel's events in `--truth-timeline`.

use super::tasks::Task;
use super::thread::Thread;
use super::{Args, Owner, Sim};
use crate::cpu::Register;
use crate::memory::{PAGE, page};
use crate::truth::timeline::HEADER;
use std::fmt::Arguments;

/// A call's first argument is written as text if it points to at most so many printable bytes.
const LONGEST_TEXT: u32 = 255;

impl Sim {
    /// Adds a line to the timeline, if one is being kept.
    pub fn note_event(&self, event: Arguments) {
        if self.options.truth_timeline.is_some() {
            self.trace(|tracer| tracer.note(event));
        }
    }

    /// Notes a task's name and owner. `word` tells a new task from one that has a new command.
    pub(super) fn note_task(&self, word: &str, task: &Task) {
        let owner = match task.owner.get() {
            Owner::Profiler => "profiler",
            _ => "other",
        };
        let name = task.name().replace(char::is_control, "?");
        self.note_event(format_args!("{word} {} {owner} {name}", task.address));
    }

    /// Notes a sampling interrupt, with how much of its stack the interrupted task is using.
    pub(super) fn note_sample(&self, interrupted: &Thread) {
        if self.options.truth_timeline.is_some() {
            let stack_pointer = self.read_register(interrupted, Register::Gpr(1));
            let depth = interrupted.shadow.borrow().depth.at(stack_pointer);
            let (used, size) = depth.unwrap_or_default();
            self.note_event(format_args!("sample {used} {size}"));
        }
    }

    /// Notes the start of an OS call, unless the profiler makes it.
    pub(super) fn note_call(&self, name: &str, args: Args) {
        if self.options.truth_timeline.is_some() && self.owner() != Owner::Profiler {
            let (first, second, third) = (args[0], args[1], args[2]);
            let text = self.text_at(first).unwrap_or_default();
            self.note_event(format_args!("call {name} {first} {second} {third} {text}"));
        }
    }

    /// Reads without the side effects of an access, such as a page fault.
    fn text_at(&self, address: u32) -> Option<String> {
        let mut text = String::new();
        for at in address..address.checked_add(LONGEST_TEXT + 1)? {
            if self.memory.page(at / PAGE) & page::READ == 0 {
                break;
            }
            match self.memory.load(at, 1) as u8 {
                0 => return Some(text),
                byte @ b' '..=b'~' => text.push(byte.into()),
                _ => break,
            }
        }
        None
    }

    /// What `--truth-timeline` writes.
    pub fn timeline(&self) -> String {
        let (launcher, _) = self.code.borrow_mut().function_at(self.launcher_gate());
        let lines = self.trace(|tracer| tracer.take_timeline());
        let (second, lines) = (self.seconds(1.0), lines.unwrap_or_default());
        format!("{HEADER}{second} {}\n{lines}", launcher.frame)
    }
}
