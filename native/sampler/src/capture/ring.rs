//! Records on their way from one producer to the collector.

use core::cell::Cell;

use amiga::memory::LockedBytes;

use super::record::{Head, Reach, Record};

/// Positions count bytes, and wrap. A record that starts near the end runs on into spare room
/// behind it, so that every record is contiguous.
pub struct Ring {
    start: *mut u8,
    mask: u32,
    /// The most that may be unread when another record is begun.
    fullest: u32,
    written: Cell<u32>,
    read: Cell<u32>,
}

impl Ring {
    /// A ring of at least `bytes`. It must not be used once its memory is dropped.
    pub fn new(bytes: u32, reach: Reach) -> amiga::Result<(Self, LockedBytes)> {
        let capacity = bytes.max(8 * reach.bytes()).next_power_of_two();
        let memory = LockedBytes::new((capacity + reach.bytes()) as usize)?;
        let (mask, fullest) = (capacity - 1, capacity - reach.bytes());
        Ok((
            Self {
                start: memory.as_ptr(),
                mask,
                fullest,
                written: Cell::new(0),
                read: Cell::new(0),
            },
            memory,
        ))
    }

    #[inline(always)]
    fn at(&self, position: u32) -> *mut Head {
        self.start
            .wrapping_add((position & self.mask) as usize)
            .cast()
    }

    /// Room for the largest record, unless the ring is full.
    #[inline(always)]
    pub fn room(&self) -> Option<*mut Head> {
        let written = self.written.get();
        (written.wrapping_sub(self.read.get()) <= self.fullest).then(|| self.at(written))
    }

    /// Hands over the record that was written into the [`room`](Self::room).
    #[inline(always)]
    pub fn commit(&self, head: &Head) {
        let written = self.written.get().wrapping_add(head.bytes());
        ppc_asm::barrier();
        self.written.set(written);
    }

    /// Where the records that are there now end.
    #[inline(always)]
    pub fn end(&self) -> u32 {
        ppc_asm::barrier();
        let end = self.written.get();
        ppc_asm::barrier();
        end
    }

    /// The oldest records before `end` that lie one after another in memory.
    ///
    /// # Safety
    /// `end` must come from [`end`](Self::end), and the last result must have been dropped.
    #[inline(always)]
    pub unsafe fn records(&self, end: u32) -> Records<'_> {
        let read = self.read.get();
        let unread = end.wrapping_sub(read);
        let first = self.at(read).cast_const();
        let before_the_end = (!read & self.mask) + 1;
        Records {
            ring: self,
            first,
            next: first,
            end: first.wrapping_byte_add(unread.min(before_the_end) as usize),
        }
    }
}

/// Records in a ring. Dropping this gives back the room of those that have been passed.
pub struct Records<'a> {
    ring: &'a Ring,
    first: *const Head,
    next: *const Head,
    /// No record begins here or later.
    end: *const Head,
}

impl Records<'_> {
    #[inline(always)]
    pub fn peek(&self) -> Option<Record<'_>> {
        // SAFETY: a committed record stays as it is until `read` has passed it.
        (self.next < self.end).then(|| unsafe { Head::record(self.next) })
    }

    /// Passes the next record, if there is one.
    pub fn pass(&mut self) {
        let bytes = self.peek().map_or(0, |record| record.head.bytes());
        self.next = self.next.wrapping_byte_add(bytes as usize);
    }

    /// Passes records for as long as `take` returns `Some`.
    #[inline(always)]
    pub fn pass_while(&mut self, mut take: impl FnMut(Record) -> Option<()>) {
        let (mut next, end) = (self.next, self.end);
        while next < end {
            // SAFETY: as in `peek`.
            let record = unsafe { Head::record(next) };
            if take(record).is_none() {
                break;
            }
            next = next.wrapping_byte_add(record.head.bytes() as usize);
        }
        self.next = next;
    }
}

impl Drop for Records<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        let passed = self.next as u32 - self.first as u32;
        ppc_asm::barrier();
        self.ring
            .read
            .set(self.ring.read.get().wrapping_add(passed));
    }
}
