//! Follows a handle's position, to tell which bytes are read a second time.

use alloc::vec::Vec;
use core::ops::Range;

/// Reads beyond so many separate parts of a file are not remembered.
const MOST_PARTS: usize = 1024;

/// Where the position is not known, nothing counts as read again.
#[derive(Default)]
pub struct Position {
    /// What has been read since the last seek. It ends at the position.
    run: Option<Range<u64>>,
    /// What was read before that, in order. No two parts touch.
    parts: Vec<Range<u64>>,
}

impl Position {
    pub fn at_start() -> Self {
        Self {
            run: Some(0..0),
            parts: Vec::new(),
        }
    }

    pub fn get(&self) -> Option<u64> {
        self.run.as_ref().map(|run| run.end)
    }

    /// Whether anything was read before the last seek.
    pub fn has_parts(&self) -> bool {
        !self.parts.is_empty()
    }

    pub fn set(&mut self, position: Option<u64>) {
        let run = core::mem::replace(&mut self.run, position.map(|at| at..at));
        let Some(mut run) = run.filter(|run| !run.is_empty()) else {
            return;
        };
        let first = self.parts.partition_point(|part| part.end < run.start);
        let end = self.parts.partition_point(|part| part.start <= run.end);
        if first < end {
            run = run.start.min(self.parts[first].start)..run.end.max(self.parts[end - 1].end);
            self.parts[first] = run;
            self.parts.drain(first + 1..end);
        } else if self.parts.len() < MOST_PARTS {
            self.parts.insert(first, run);
        }
    }

    /// Returns how many of the bytes have been read before.
    #[inline(always)]
    pub fn read(&mut self, bytes: u64) -> u64 {
        let Some(run) = &mut self.run else {
            return 0;
        };
        let read = run.end..run.end.saturating_add(bytes);
        run.end = read.end;
        match self.parts.is_empty() {
            true => 0,
            false => self.overlap(read),
        }
    }

    fn overlap(&self, read: Range<u64>) -> u64 {
        let parts = &self.parts[self.parts.partition_point(|part| part.end <= read.start)..];
        let touched = parts.iter().take_while(|part| part.start < read.end);
        (touched.map(|part| part.end.min(read.end) - part.start.max(read.start))).sum()
    }

    /// A file that has changed is worth reading again.
    pub fn write(&mut self, bytes: u64) {
        self.run = self
            .get()
            .map(|at| at.saturating_add(bytes))
            .map(|at| at..at);
        self.parts.clear();
    }
}
