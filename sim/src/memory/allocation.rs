//! A request for guest memory.

use super::page;
use crate::kernel::Owner;

pub(super) const ALIGNMENT: u32 = 16;
pub(super) const WORD: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Data,
    Task,
    Code,
    Stack,
}

/// A request for memory. `what` names the block in messages, and must match when it is freed.
#[derive(Clone, Copy, Debug)]
pub struct Allocation {
    pub size: u32,
    pub what: &'static str,
    pub kind: Kind,
    pub(super) alignment: u32,
    /// The page table entry for the block's pages.
    pub(super) entry: u8,
    pub(super) fill: Option<u8>,
    pub(super) packable: bool,
    /// Whether code goes where no branch from a loaded file reaches it.
    pub(super) is_far: bool,
    /// The block's owner; `None` for the owner of the running code.
    pub owner: Option<Owner>,
    /// Whether the OS frees the block, so that it is nobody's leak.
    pub os_frees: bool,
}

impl Allocation {
    /// Writable memory that is never paged out.
    pub fn shared(size: u32, what: &'static str) -> Self {
        Self {
            size,
            what,
            kind: Kind::Data,
            alignment: ALIGNMENT,
            entry: page::READ | page::WRITE,
            fill: None,
            packable: false,
            is_far: false,
            owner: None,
            os_frees: false,
        }
    }

    /// Writable memory that is pageable until it is locked, such as a program's data.
    pub fn private(size: u32, what: &'static str) -> Self {
        Self::shared(size, what).pageable(true)
    }

    /// Executable, read-only, pageable memory. Fill it with `Memory::store_bytes`.
    pub fn code(size: u32, what: &'static str) -> Self {
        let mut code = Self::private(size, what).kind(Kind::Code).writable(false);
        code.entry |= page::EXECUTE;
        code
    }

    pub fn kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    pub fn writable(self, writable: bool) -> Self {
        self.with(page::WRITE, writable)
    }

    /// Makes it break a rule to run the block unless its caches were cleared since the last write.
    pub fn watched(self) -> Self {
        self.with(page::WATCHED | page::STALE, true)
    }

    pub fn far(self, is_far: bool) -> Self {
        Self { is_far, ..self }
    }

    pub fn is_executable(&self) -> bool {
        self.entry & page::EXECUTE != 0
    }

    pub fn pageable(self, pageable: bool) -> Self {
        self.with(page::PAGEABLE, pageable)
    }

    fn with(mut self, bit: u8, set: bool) -> Self {
        self.entry = self.entry & !bit | if set { bit } else { 0 };
        self
    }

    /// Aligns the block to at least this power of two; it is always aligned to 16.
    pub fn aligned(mut self, alignment: u32) -> Self {
        self.alignment = self.alignment.max(alignment);
        self
    }

    /// Aligns the block to four bytes and never to eight, which is all that a pool promises.
    pub fn word_aligned(mut self) -> Self {
        self.alignment = WORD;
        self
    }

    pub fn cleared(self) -> Self {
        self.filled(0)
    }

    pub fn filled(mut self, byte: u8) -> Self {
        self.fill = Some(byte);
        self
    }

    /// Marks the block as a program's own data, which may share a page if a neighbour allocates
    /// very many.
    pub fn packable(mut self) -> Self {
        self.packable = true;
        self
    }

    pub fn is_filled(&self) -> bool {
        self.fill.is_some()
    }

    pub fn owner(mut self, owner: Owner) -> Self {
        self.owner = Some(owner);
        self
    }

    /// Counts the block in its owner's memory but never as a leak: a stack, or a program's section.
    pub fn os_frees(mut self) -> Self {
        self.os_frees = true;
        self
    }
}
