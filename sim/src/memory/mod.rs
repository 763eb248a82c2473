//! The guest's address space: its bytes, and what each page allows.
//!
//! The CPU and the modelled calls ask the same page table, so a bad pointer is caught whether the
//! guest follows it itself or hands it to the OS.

mod allocation;
mod arena;
pub mod heap;

use crate::abi::Field;
use crate::rule::Rule;
use rustc_hash::FxHashSet;
use std::cell::{Cell, RefCell};
use std::ops::Range;

pub const PAGE: u32 = 4096;
/// Nothing is mapped from here up.
pub const TOP: u32 = 0x8000_0000;
/// An address below this is taken for a null pointer plus an offset.
const NULL_END: u32 = 0x1_0000;
/// Where the Kickstart modules lie.
pub const KICKSTART: Range<u32> = 0x0200_0000..0x0300_0000;

/// The bits of a page's entry.
pub mod page {
    pub const READ: u8 = 1;
    pub const WRITE: u8 = 2;
    pub const EXECUTE: u8 = 4;
    pub const PAGEABLE: u8 = 8;
    pub const FREED: u8 = 16;
    /// The CPU may have cached the entry, and must be told when it changes.
    pub const CACHED: u8 = 32;
    /// The profiler may write code there, which the instruction cache does not see by itself.
    pub const WATCHED: u8 = 64;
    /// A watched page has been written to since its caches were last cleared.
    pub const STALE: u8 = 128;
}

/// How the running code may treat pageable memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Paging {
    /// A task, which can wait for a page.
    Allowed,
    /// An interrupt that is not the profiler's, and is not held to the rule.
    Tolerated,
    /// The profiler's interrupt. The interrupted code was just using these two pages of its stack.
    Forbidden { in_use: [u32; 2] },
}

pub struct Memory {
    bytes: Box<[Cell<u8>]>,
    pages: Box<[Cell<u8>]>,
    pub paging: Cell<Paging>,
    /// The numbers of the pages for which the running task would have to wait.
    pub paged_out: RefCell<FxHashSet<u32>>,
    /// Whether an entry that the CPU may have cached has changed.
    pub stale_pages: Cell<bool>,
    /// Code has changed that the CPU may have translated.
    pub stale_code: RefCell<Vec<Range<u32>>>,
}

/// Zeroed cells that cost the host nothing until they are touched.
#[allow(unsafe_code)]
pub fn untouched(count: u32) -> Box<[Cell<u8>]> {
    let bytes = Box::into_raw(vec![0_u8; count as usize].into_boxed_slice());
    // SAFETY: `Cell<u8>` has the layout of `u8`, and the pointer has just left its box.
    unsafe { Box::from_raw(bytes as *mut [Cell<u8>]) }
}

/// The numbers of the pages that `size` bytes from `address` touch.
pub fn pages_of(address: u32, size: u32) -> Range<u32> {
    let end = (u64::from(address) + u64::from(size)).div_ceil(PAGE.into());
    address / PAGE..if size == 0 {
        address / PAGE
    } else {
        end as u32
    }
}

impl Memory {
    pub(crate) fn new() -> Self {
        Self {
            bytes: untouched(TOP),
            pages: untouched(TOP / PAGE),
            paging: Cell::new(Paging::Allowed),
            paged_out: RefCell::default(),
            stale_pages: Cell::new(false),
            stale_code: RefCell::default(),
        }
    }

    /// The entry of a page, by its number.
    pub fn page(&self, number: u32) -> u8 {
        self.pages.get(number as usize).map_or(0, Cell::get)
    }

    pub fn is_pageable(&self, number: u32) -> bool {
        self.page(number) & page::PAGEABLE != 0
    }

    /// Whether the running code has to wait for a page before it can touch it.
    pub fn is_paged_out(&self, number: u32) -> bool {
        self.paging.get() == Paging::Allowed && self.paged_out.borrow().contains(&number)
    }

    /// Changes a page's entry, and notes what the CPU must forget.
    pub fn set_page(&self, number: u32, mut entry: u8) {
        // Nothing can make a protected page stale.
        if entry & (page::WRITE | page::STALE) == 0 {
            entry &= !page::WATCHED;
        }
        let old = self.pages[number as usize].replace(entry & !page::CACHED);
        if old & page::CACHED != 0 {
            self.stale_pages.set(true);
        }
    }

    /// Notes that the CPU now remembers a page's entry.
    pub fn mark_cached(&self, number: u32) {
        self.pages[number as usize].update(|entry| entry | page::CACHED);
    }

    /// The entry of the page at `address` if it allows `access`, else the rule that forbids it.
    pub fn permit(&self, address: u32, access: u8) -> Result<u8, Rule> {
        let entry = self.page(address / PAGE);
        if entry & access == 0 {
            return Err(match entry {
                _ if address < NULL_END => Rule::NullAccess,
                _ if entry & page::READ != 0 => Rule::ProtectedAccess,
                _ if entry & page::FREED != 0 => Rule::FreedAccess,
                _ => Rule::UnmappedAccess,
            });
        }
        if entry & page::WATCHED != 0 {
            return self.permit_watched(address / PAGE, access);
        }
        match self.paging.get() {
            Paging::Forbidden { in_use }
                if entry & page::PAGEABLE != 0 && !in_use.contains(&(address / PAGE)) =>
            {
                Err(Rule::PageableInInterrupt)
            }
            _ => Ok(entry),
        }
    }

    /// A watched page can be written to or run, and never both, so that the CPU asks again.
    fn permit_watched(&self, number: u32, access: u8) -> Result<u8, Rule> {
        let entry = self.page(number);
        match (entry & page::STALE != 0, access) {
            (true, page::EXECUTE) => Err(Rule::StaleCode),
            (true, _) => Ok(entry & !page::EXECUTE),
            (false, page::WRITE) => {
                self.set_page(number, entry | page::STALE);
                Ok(entry & !page::EXECUTE)
            }
            (false, _) => Ok(entry & !page::WRITE),
        }
    }

    /// Makes the CPU see the code that has been written in a range.
    pub fn clear_caches(&self, addresses: Range<u32>) {
        for number in pages_of(addresses.start, addresses.len() as u32) {
            self.set_page(number, self.page(number) & !page::STALE);
        }
        self.stale_code.borrow_mut().push(addresses);
    }

    /// The bytes at an address, unchecked. Those beyond the top of memory are left out.
    pub fn cells(&self, address: u32, size: u32) -> &[Cell<u8>] {
        &self.bytes[address.min(TOP) as usize..address.saturating_add(size).min(TOP) as usize]
    }

    /// Reads a big-endian number of up to four bytes, unchecked.
    #[inline]
    pub fn load(&self, address: u32, size: u32) -> u32 {
        let cells = self.cells(address, size).iter();
        cells.fold(0, |value, byte| value << 8 | u32::from(byte.get()))
    }

    /// Writes a big-endian number of up to four bytes, unchecked.
    #[inline]
    pub fn store(&self, address: u32, size: u32, value: u32) {
        self.store_bytes(address, &value.to_be_bytes()[4 - size as usize..]);
    }

    /// Writes bytes, unchecked: for the OS's own use of memory, such as loading code.
    #[inline]
    pub fn store_bytes(&self, address: u32, bytes: &[u8]) {
        for (cell, &byte) in self.cells(address, bytes.len() as u32).iter().zip(bytes) {
            cell.set(byte);
        }
    }

    /// Fills bytes, unchecked.
    pub fn fill(&self, address: u32, size: u32, byte: u8) {
        for cell in self.cells(address, size) {
            cell.set(byte);
        }
    }

    /// Reads a field of a struct that the OS itself keeps, unchecked.
    #[inline]
    pub fn peek(&self, base: u32, field: Field) -> u32 {
        self.load(base.wrapping_add(field.offset), field.size)
    }

    /// Writes a field of a struct that the OS itself keeps, unchecked.
    #[inline]
    pub fn poke(&self, base: u32, field: Field, value: u32) {
        self.store(base.wrapping_add(field.offset), field.size, value);
    }
}
