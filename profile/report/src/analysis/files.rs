//! What was done with each file, and by which of the program's functions.

use alloc::vec::Vec;

use hieronymus_recording::{FileCalls, FileId, FileOperation, Micros, StackId};

use crate::model::resolved::Resolved;
use crate::model::resolved::function::FunctionId;
use crate::model::resolved::paths::Inlining;

/// The sum of some calls of DOS's file functions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FileSums {
    pub opens: u64,
    pub failed_opens: u64,
    pub reads: u64,
    pub writes: u64,
    pub seeks: u64,
    /// Read and written.
    pub bytes: u64,
    /// The median size of a read. Among sizes within a factor of two it is their mean.
    pub usual_read: Option<u64>,
    /// The time in all calls but the failed opens.
    pub micros: Micros,
    pub failed_micros: Micros,
}

impl FileSums {
    pub fn of(all: &[(FunctionId, FileCalls)]) -> Self {
        // The calls and the bytes of the reads, by the number of bits in their size.
        let (mut sums, mut by_size) = (Self::default(), [(0_u64, 0_u64); 65]);
        let add = |sum: &mut u64, more: u64| *sum = sum.saturating_add(more);
        for (_, it) in all {
            match it.operation {
                FileOperation::Open => add(&mut sums.opens, it.calls),
                FileOperation::FailedOpen => {
                    add(&mut sums.failed_opens, it.calls);
                    add(&mut sums.failed_micros, it.micros);
                    continue;
                }
                FileOperation::Other => {}
                FileOperation::ReadAgain => continue,
                FileOperation::Read => {
                    let (calls, bytes) = &mut by_size[usize::from(it.key().size_bits)];
                    add(calls, it.calls);
                    add(bytes, it.bytes);
                    add(&mut sums.reads, it.calls);
                }
                FileOperation::Write => add(&mut sums.writes, it.calls),
                FileOperation::Seek => add(&mut sums.seeks, it.calls),
            }
            add(&mut sums.bytes, it.bytes);
            add(&mut sums.micros, it.micros);
        }
        // Of two sizes that are equally usual the larger counts: a read at the end of a file has size 0.
        let mut passed = 0;
        let median = by_size.into_iter().find(|(calls, _)| {
            add(&mut passed, *calls);
            passed > sums.reads / 2
        });
        sums.usual_read = median.map(|(calls, bytes)| bytes / calls);
        sums
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileUse {
    /// For [`Counts::file`](crate::Counts::file).
    pub id: FileId,
    pub sums: FileSums,
    /// The functions that made the calls. There is at least one.
    pub users: Vec<(FunctionId, FileSums)>,
}

impl Resolved<'_> {
    /// The program's own function behind a call of a file function, or else its direct caller.
    pub fn file_user(&self, stack: StackId) -> FunctionId {
        let path = self.path(stack, Inlining::Shown);
        let own = self.functions.own_position(&path);
        path[own.unwrap_or(path.len().saturating_sub(2))]
    }

    /// The files that were used or looked for.
    pub fn files(&self) -> Vec<FileUse> {
        let all = self.cancel.steps(self.profile.counts().file_calls.iter());
        let kept = all.filter(|it| self.keeps_call(it.task, it.stack));
        let mut kept = Vec::from_iter(kept.map(|it| (self.file_user(it.stack), *it)));
        sort::by(&mut kept, |a, b| (a.1.file, a.0).cmp(&(b.1.file, b.0)));
        let file = |calls: &[(FunctionId, FileCalls)]| {
            let users = calls.chunk_by(|a, b| a.0 == b.0);
            let users = Vec::from_iter(users.map(|it| (it[0].0, FileSums::of(it))));
            FileUse {
                id: calls[0].1.file,
                sums: FileSums::of(calls),
                users,
            }
        };
        Vec::from_iter(kept.chunk_by(|a, b| a.1.file == b.1.file).map(file))
    }
}
