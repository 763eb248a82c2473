//! Counters of the profiler's that the library copies at each mark.
//!
//! The stubs count a program's calls without telling anybody. By the time that the profiler hears
//! of a mark, the program may have made any number more.

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use amiga::system::Forbid;

/// Where the counters are: two single ones, and the first word of each row of a table that grows.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Counters {
    singles: [&'static AtomicU32; 2],
    /// Gets the first single counter's value at each reading, so that the stubs can tell what is new.
    last_read: &'static AtomicU32,
    rows_used: &'static AtomicU32,
    rows: *const AtomicU32,
    row_bytes: usize,
    most_rows: usize,
}

impl Counters {
    /// # Safety
    /// A row must begin with an `AtomicU32`, and none of this memory may ever be paged out.
    pub unsafe fn new<Row>(
        singles: [&'static AtomicU32; 2],
        last_read: &'static AtomicU32,
        rows: &'static [Row],
        rows_used: &'static AtomicU32,
    ) -> Self {
        Self {
            singles,
            last_read,
            rows_used,
            rows: rows.as_ptr().cast(),
            row_bytes: size_of::<Row>(),
            most_rows: rows.len(),
        }
    }

    /// The most values that [`read`](Self::read) can give.
    pub fn capacity(&self) -> usize {
        self.singles.len() + self.most_rows
    }

    /// The values of the single counters, and then of the rows that are in use.
    pub fn read(&self, _: &Forbid) -> ([u32; 2], impl ExactSizeIterator<Item = u32> + use<>) {
        let (rows, row_bytes) = (self.rows, self.row_bytes);
        let used = (self.rows_used.load(Relaxed) as usize).min(self.most_rows);
        // SAFETY: `new` was given at least so many rows, which stay.
        let count = move |row| unsafe { (*rows.byte_add(row * row_bytes)).load(Relaxed) };
        let singles = self.singles.map(|it| it.load(Relaxed));
        self.last_read.store(singles[0], Relaxed);
        (singles, (0..used).map(count))
    }
}
