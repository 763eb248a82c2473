//! The calls that programs have made on files.

use super::{Call, Span, Truth};
use std::collections::{HashMap, HashSet};

/// What a call counts as: a member of the table `files`, a failed open, or only time.
#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Open,
    FailedOpen,
    /// A lock that has failed, of a name that the task then fails to open. Only its time counts.
    FailedLock,
    Read,
    Write,
    Seek,
    Other,
}

pub struct FileCall<'a> {
    pub call: &'a Call,
    pub operation: Operation,
    /// The call that opened or locked the file, and so has its name.
    pub opening: &'a Call,
    /// It counts at some instant of this.
    pub when: Span,
    pub bytes: u32,
    /// Those of them that the handle has read before.
    pub bytes_again: u32,
}

impl FileCall<'_> {
    pub fn is_failure(&self) -> bool {
        matches!(
            self.operation,
            Operation::FailedOpen | Operation::FailedLock
        )
    }

    /// Generated programs never leave the directory that they start in. A name with a colon that does
    /// not open stays as it was given.
    pub fn path(&self) -> String {
        match self.opening.text.strip_prefix("RAM:") {
            Some(_) if self.is_failure() => self.opening.text.clone(),
            Some(name) => format!("RAM Disk:{name}"),
            None => format!("Work:{}", self.opening.text),
        }
    }
}

struct Handle<'a> {
    opening: &'a Call,
    position: u32,
    read: HashSet<u32>,
}

pub fn file_calls(truth: &Truth) -> Vec<FileCall<'_>> {
    let (mut handles, mut all) = (HashMap::<u32, Handle>::new(), Vec::<FileCall>::new());
    // By task: the index of its last call on a file.
    let mut last = HashMap::new();
    // A handle is given out as its call returns. Another task may have used it while that waited.
    let time = |call: &Call| match call.name.as_str() {
        "Open" | "Lock" => call.inner.end,
        _ => call.inner.start,
    };
    let mut calls = Vec::from_iter(&truth.calls);
    calls.sort_by(|a, b| time(a).total_cmp(&time(b)));
    for call in calls {
        let Some(result) = call.result else {
            continue;
        };
        let (operation, bytes) = match call.name.as_str() {
            "Open" | "Lock" if result == 0 => (Operation::FailedOpen, 0),
            "Open" => (Operation::Open, 0),
            "Read" => (Operation::Read, result),
            "FRead" => (Operation::Read, result * call.arguments[2]),
            "FGetC" => (Operation::Read, u32::from(result != u32::MAX)),
            "Write" => (Operation::Write, result),
            "FWrite" => (Operation::Write, result * call.arguments[2]),
            "ChangeFilePosition" => (Operation::Seek, 0),
            "Close" | "Lock" | "UnLock" => (Operation::Other, 0),
            _ => continue,
        };
        let mut it = FileCall {
            call,
            operation,
            opening: call,
            when: Span::new(call.inner.end, call.outer.end),
            bytes,
            bytes_again: 0,
        };
        if operation == Operation::FailedOpen {
            let before = last.get(&call.task).map(|&at| &mut all[at]);
            let is_its_lock = |it: &&mut FileCall| {
                call.name == "Open" && it.call.name == "Lock" && it.call.text == call.text
            };
            if let Some(lock) = before.filter(is_its_lock) {
                it.when.start = lock.when.start;
                (lock.operation, lock.when) = (Operation::FailedLock, it.when);
            }
        } else if matches!(call.name.as_str(), "Open" | "Lock") {
            let handle = Handle {
                opening: call,
                position: 0,
                read: HashSet::new(),
            };
            handles.insert(result, handle);
        } else if let Some(handle) = handles.get_mut(&call.arguments[0]) {
            it.opening = handle.opening;
            let moved = handle.position..handle.position + bytes;
            handle.position = moved.end;
            match operation {
                // Generated programs seek from the beginning.
                Operation::Seek => handle.position = call.arguments[2],
                Operation::Read => {
                    it.bytes_again = moved.filter(|&at| !handle.read.insert(at)).count() as u32;
                }
                _ => {}
            }
        } else {
            continue;
        }
        last.insert(call.task, all.len());
        all.push(it);
    }
    all
}
