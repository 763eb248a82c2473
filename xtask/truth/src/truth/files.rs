//! The calls that programs have made on files.

use super::{Call, Truth};
use std::collections::HashMap;

/// What a call counts as: a member of the table `files`, a failed open, or only time.
#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Open,
    FailedOpen,
    Read,
    Write,
    Seek,
    Close,
}

pub struct FileCall<'a> {
    pub call: &'a Call,
    pub operation: Operation,
    /// The call that opened the file, and so has its name.
    pub opening: &'a Call,
    pub bytes: u32,
}

pub fn file_calls(truth: &Truth) -> Vec<FileCall<'_>> {
    let mut open = HashMap::<u32, &Call>::new();
    Vec::from_iter(truth.calls.iter().filter_map(|call| {
        let result = call.result?;
        let (operation, bytes) = match call.name.as_str() {
            "Open" if result == 0 => (Operation::FailedOpen, 0),
            "Open" => (Operation::Open, 0),
            "Read" => (Operation::Read, result),
            "Write" => (Operation::Write, result),
            "ChangeFilePosition" => (Operation::Seek, 0),
            "Close" => (Operation::Close, 0),
            _ => return None,
        };
        let opening = match operation {
            Operation::FailedOpen => call,
            Operation::Open => *open.entry(result).insert_entry(call).get(),
            _ => open.get(&call.arguments[0])?,
        };
        Some(FileCall {
            call,
            operation,
            opening,
            bytes,
        })
    }))
}
