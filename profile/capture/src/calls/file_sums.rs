//! Names the files, and sums the calls on them in the interval that is under way.

use alloc::string::String;
use alloc::vec::Vec;
use core::mem;

use hashbrown::HashMap;
use hieronymus_recording::{
    Calls, FileCalls, FileCallsKey, FileId, FileName, FileOperation, Micros, StackId, TaskId,
    limits,
};
use rustc_hash::FxBuildHasher;

use crate::machine::decode;

const RECENT: usize = 32;

/// Who has made a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Caller {
    pub task: TaskId,
    pub stack: StackId,
}

/// What is added to a sum.
#[derive(Clone, Copy)]
pub struct Amount {
    pub calls: u32,
    pub bytes: u64,
    pub ticks: u64,
}

#[derive(Default)]
pub struct FileSums {
    /// By their paths in small letters: the files' ids, and how many epochs have ended since each was used.
    ids: HashMap<Vec<u8>, (FileId, u32), FxBuildHasher>,
    /// The ids of forgotten files.
    free: Vec<FileId>,
    /// The files that the recording has not been told of.
    new: Vec<FileName>,
    /// Until the interval ends they have ticks in place of microseconds, since a division is slow.
    sums: Vec<FileCalls>,
    rows: HashMap<FileCallsKey, usize, FxBuildHasher>,
    /// By a quick hash: the last sum that was added to. A flood needs no look into `rows`.
    last: [Option<(FileCallsKey, usize)>; RECENT],
}

impl FileSums {
    pub fn id(&mut self, path: &[u8]) -> FileId {
        let key = path.to_ascii_lowercase();
        let id = FileId(FileId::OTHERS.0 + 1 + self.ids.len() as u32);
        if let Some((known, idle)) = self.ids.get_mut(&key) {
            *idle = 0;
            return *known;
        } else if id.0 == limits::FILES {
            return FileId::OTHERS;
        }
        let id = self.free.pop().unwrap_or(id);
        self.ids.insert(key, (id, 0));
        let mut name = String::new();
        decode(path, &mut name);
        self.new.push(FileName { id, name });
        id
    }

    /// Ends an epoch. The ids of the files that have not been used for more than so many are given out again.
    pub fn forget_unused(&mut self, epochs: u32, is_open: &dyn Fn(FileId) -> bool) {
        self.ids.retain(|_, (id, idle)| {
            *idle = if is_open(*id) { 1 } else { *idle + 1 };
            self.free.extend((*idle > epochs).then_some(*id));
            *idle <= epochs
        });
    }

    /// Returns the row of the sum.
    #[inline(always)]
    pub fn add(
        &mut self,
        file: FileId,
        caller: Caller,
        operation: FileOperation,
        amount: Amount,
    ) -> usize {
        let size = match amount.calls {
            1 => amount.bytes,
            calls => amount.bytes / u64::from(calls.max(1)),
        };
        let key = FileCallsKey {
            file,
            operation,
            size_bits: FileCallsKey::bits_of(size),
            task: caller.task,
            stack: caller.stack,
        };
        let recent = (caller.stack.0 + 5 * u32::from(key.size_bits)) as usize % RECENT;
        let row = match self.last[recent] {
            Some((last, row)) if last == key => row,
            _ => self.row(key, recent),
        };
        self.add_at(row, amount);
        row
    }

    #[inline(always)]
    pub fn add_at(&mut self, row: usize, amount: Amount) {
        let sum = &mut self.sums[row];
        sum.calls += u64::from(amount.calls);
        sum.bytes += amount.bytes;
        sum.micros += amount.ticks;
    }

    #[cold]
    #[inline(never)]
    fn row(&mut self, key: FileCallsKey, recent: usize) -> usize {
        let row = *self.rows.entry(key).or_insert(self.sums.len());
        if row == self.sums.len() {
            self.sums.push(FileCalls {
                file: key.file,
                task: key.task,
                stack: key.stack,
                operation: key.operation,
                calls: 0,
                bytes: 0,
                micros: 0,
            });
        }
        self.last[recent] = Some((key, row));
        row
    }

    /// Ends the interval.
    pub fn take(&mut self, calls: &mut Calls, micros: &dyn Fn(u64) -> Micros) {
        (self.sums.iter_mut()).for_each(|sum| sum.micros = micros(sum.micros));
        (calls.files, calls.file_calls) = (mem::take(&mut self.new), mem::take(&mut self.sums));
        self.last = Default::default();
        self.rows.clear();
    }
}
