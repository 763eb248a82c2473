//! What was done with each file, and by which of the program's functions.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use hieronymus_recording::{FileCalls, FileId, FileOperation, Micros, StackId};

use crate::model::resolved::Resolved;
use crate::model::resolved::function::FunctionId;
use crate::model::resolved::paths::Inlining;
use crate::model::tally::Tally;

/// The sum of the calls of one operation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OperationSum {
    pub calls: u64,
    pub bytes: u64,
    pub micros: Micros,
}

impl OperationSum {
    fn add(&mut self, calls: &FileCalls) {
        self.calls = self.calls.saturating_add(calls.calls);
        self.bytes = self.bytes.saturating_add(calls.bytes);
        self.micros = self.micros.saturating_add(calls.micros);
    }
}

/// The sum of some calls of DOS's file functions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FileSums {
    by_operation: [OperationSum; FileOperation::COUNT],
    /// Of all calls but the failed opens.
    pub all: OperationSum,
    /// The median sizes. Among sizes within a factor of two it is their mean.
    pub usual_read: Option<u64>,
    pub usual_write: Option<u64>,
}

/// Calls on a file, and the function that they are put down to.
type UsersCalls = (FunctionId, FileCalls);

impl FileSums {
    fn new(all: &[UsersCalls]) -> Self {
        let mut sums = Self::default();
        for (_, calls) in all {
            sums.by_operation[calls.operation as usize].add(calls);
            if calls.operation.is_in_total() {
                sums.all.add(calls);
            }
        }
        sums.usual_read = sums.usual_size(all, FileOperation::Read);
        sums.usual_write = sums.usual_size(all, FileOperation::Write);
        sums
    }

    pub fn of(&self, operation: FileOperation) -> OperationSum {
        self.by_operation[operation as usize]
    }

    fn usual_size(&self, all: &[UsersCalls], operation: FileOperation) -> Option<u64> {
        let half = Some(self.of(operation).calls).filter(|&calls| calls != 0)? / 2;
        // By the number of bits in the size.
        let mut by_size = [OperationSum::default(); 65];
        for (_, calls) in all.iter().filter(|it| it.1.operation == operation) {
            by_size[usize::from(calls.key().size_bits)].add(calls);
        }
        // Of two sizes that are equally usual the larger counts: a read at the end of a file has size 0.
        let mut passed = 0_u64;
        let median = by_size.iter().find(|sum| {
            passed = passed.saturating_add(sum.calls);
            passed > half
        });
        median.map(|sum| sum.bytes / sum.calls)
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

/// One function's calls on the files that have names.
pub(crate) struct FileUser {
    pub function: FunctionId,
    pub sums: FileSums,
    pub files: usize,
    /// The file that takes most of its time.
    pub slowest: FileId,
}

impl Resolved<'_> {
    /// The program's own function behind a call of a file function, or else its direct caller.
    pub fn file_user(&self, stack: StackId) -> FunctionId {
        let path = self.path(self.profile.stacks.get(stack).callers, Inlining::Shown);
        path[self.functions.own_position(&path).unwrap_or(path.len() - 1)]
    }

    /// The calls that the filters keep, in the order of `key`.
    fn file_calls(&self, key: fn(&UsersCalls) -> (u32, u32)) -> Vec<UsersCalls> {
        let all = self.cancel.steps(self.profile.counts().file_calls.iter());
        let (kept, mut users) = (
            all.filter(|it| self.keeps_call(it.task, it.stack)),
            BTreeMap::new(),
        );
        let mut user = |stack| *users.entry(stack).or_insert_with(|| self.file_user(stack));
        let mut kept = Vec::from_iter(kept.map(|it| (user(it.stack), *it)));
        sort::by(&mut kept, |a, b| key(a).cmp(&key(b)));
        kept
    }

    /// The files that were used or looked for.
    pub fn files(&self) -> Vec<FileUse> {
        let file = |calls: &[UsersCalls]| {
            let users = calls.chunk_by(|a, b| a.0 == b.0);
            FileUse {
                id: calls[0].1.file,
                sums: FileSums::new(calls),
                users: Vec::from_iter(users.map(|it| (it[0].0, FileSums::new(it)))),
            }
        };
        let kept = self.file_calls(|(user, calls)| (calls.file.0, user.0));
        Vec::from_iter(kept.chunk_by(|a, b| a.1.file == b.1.file).map(file))
    }

    pub(crate) fn file_users(&self) -> Vec<FileUser> {
        let user = |calls: &[UsersCalls]| {
            let mut files = Tally::default();
            let timed = calls.iter().filter(|it| it.1.operation.is_in_total());
            // A file whose calls took no time counts too.
            timed.for_each(|(_, it)| files.add(it.file, it.micros.max(1)));
            Some(FileUser {
                function: calls[0].0,
                sums: FileSums::new(calls),
                files: files.len(),
                slowest: files.ranked().first()?.0,
            })
        };
        let mut kept = self.file_calls(|(user, _)| (user.0, 0));
        kept.retain(|(_, calls)| calls.file > FileId::OTHERS);
        Vec::from_iter(kept.chunk_by(|a, b| a.0 == b.0).filter_map(user))
    }
}
