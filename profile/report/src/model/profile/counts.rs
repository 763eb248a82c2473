//! The counted calls within the range.
//!
//! They are recorded a second at a time, so a range has the intervals whose middles lie in it.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;

use hieronymus_recording::{
    CallCount, Calls, CountedFrames, Counting, FileCalls, Micros, PublicFunction, TaskId, limits,
};

use super::clock::Clock;
use crate::model::paged::slot;

/// Of each kind. Calls that need a further row count as lost.
const MOST_ROWS: usize = 1 << 15;
const MOST_TASKS_WITH_FRAMES: usize = 64;

#[derive(Default)]
pub struct Counts {
    /// `None` if the run counted nothing.
    pub asked: Option<Box<Counting>>,
    /// Both by id.
    functions: Vec<PublicFunction>,
    files: Vec<String>,
    /// In order of function, task and stack.
    pub calls: Vec<CallCount>,
    /// In order of their keys.
    pub file_calls: Vec<FileCalls>,
    pub frames: Vec<CountedFrames>,
    /// From the first interval's start to the last one's end.
    pub from: Micros,
    pub until: Micros,
    pub lost: u64,
    pub displaced: u32,
}

impl Counts {
    /// `None` if an id is beyond its limit. There are so many `stacks`.
    pub(super) fn add(&mut self, mut calls: Calls, clock: &Clock, stacks: u32) -> Option<()> {
        for function in calls.functions.drain(..) {
            let id = Some(function.id).filter(|&id| id < limits::COUNTED_FUNCTIONS)?;
            *slot(&mut self.functions, id) = function;
        }
        for file in calls.files.drain(..) {
            *slot(
                &mut self.files,
                Some(file.id).filter(|&id| id < limits::FILES)?,
            ) = file.name;
        }
        self.displaced = self.displaced.max(calls.displaced);
        if !clock.contains(calls.middle()) {
            return Some(());
        } else if self.until == 0 {
            self.from = calls.from;
        }
        self.until = self.until.max(calls.until);
        self.lost = self.lost.saturating_add(calls.lost);
        for new in calls.counts {
            (new.stack.0 < stacks).then_some(())?;
            let key = |it: &CallCount| (it.function, it.task, it.stack);
            match self.calls.binary_search_by_key(&key(&new), key) {
                Ok(at) => self.calls[at].calls = self.calls[at].calls.saturating_add(new.calls),
                Err(at) if self.calls.len() < MOST_ROWS => self.calls.insert(at, new),
                Err(_) => self.lost = self.lost.saturating_add(new.calls),
            }
        }
        for new in calls.file_calls {
            (new.stack.0 < stacks).then_some(())?;
            match (self.file_calls).binary_search_by_key(&new.key(), FileCalls::key) {
                Ok(at) => self.file_calls[at].add(&new),
                Err(at) if self.file_calls.len() < MOST_ROWS => self.file_calls.insert(at, new),
                Err(_) => self.lost = self.lost.saturating_add(new.calls),
            }
        }
        (calls.frames.into_iter()).try_for_each(|frames| self.add_frames(frames))
    }

    fn add_frames(&mut self, new: CountedFrames) -> Option<()> {
        let at = self.frames.iter().position(|old| old.task == new.task);
        let at = at.unwrap_or(self.frames.len());
        (at < MOST_TASKS_WITH_FRAMES).then_some(())?;
        let sum = slot(&mut self.frames, at as u32);
        (sum.task, sum.ended_by) = (new.task, new.ended_by);
        sum.frames = sum.frames.saturating_add(new.frames);
        for calls in new.calls {
            (calls.function < limits::COUNTED_FUNCTIONS).then_some(())?;
            let sum = slot(&mut sum.calls, calls.function);
            (sum.function, sum.most) = (calls.function, sum.most.max(calls.most));
            sum.calls = sum.calls.saturating_add(calls.calls);
        }
        Some(())
    }

    /// A function's library and name; `?` for what was in a damaged part of the file.
    pub fn function(&self, id: u32) -> (&str, &str) {
        match self.functions.get(id as usize) {
            Some(function) if !function.name.is_empty() => (&function.library, &function.name),
            _ => ("?", "?"),
        }
    }

    /// A file's name, as the program gave it.
    pub fn file(&self, id: u32) -> &str {
        self.files.get(id as usize).map_or("?", String::as_str)
    }

    /// A task's frames. Their `calls` are by function.
    pub fn frames_of(&self, task: TaskId) -> Option<&CountedFrames> {
        self.frames.iter().find(|frames| frames.task == task)
    }
}
