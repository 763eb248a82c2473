//! Reading files piece by piece.

use alloc::boxed::Box;
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::cell::Cell;
use core::ops::Range;

use crate::fault::Fault;
use crate::system::{File, System};
use crate::text::{LONGEST_NAME, before_zero};

/// The most that is loaded at once: one string table, one unit of lines, or a kernel's code.
const LARGEST_LOAD: usize = 16 << 20;
/// A page, so that a block of loaded code is readable as a whole or not at all.
pub const BLOCK: u32 = 4096;
const BLOCKS: u32 = 8;
/// A multiple of the sizes of a symbol, a relocation and a stab.
const CHUNK: u32 = 48 << 10;

/// The big-endian word at `at`, or 0 beyond the end.
pub fn word(bytes: &[u8], at: usize) -> u32 {
    let word = bytes.get(at..).and_then(|rest| rest.first_chunk());
    word.map_or(0, |word| u32::from_be_bytes(*word))
}

/// The big-endian half word at `at`, or 0 beyond the end.
pub fn half(bytes: &[u8], at: usize) -> u16 {
    let half = bytes.get(at..).and_then(|rest| rest.first_chunk());
    half.map_or(0, |half| u16::from_be_bytes(*half))
}

/// `length` zeros, if that much memory is allowed and free.
pub fn zeros(length: usize) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    if length > LARGEST_LOAD || bytes.try_reserve_exact(length).is_err() {
        return Err(Fault::OutOfMemory);
    }
    bytes.resize(length, 0);
    Ok(bytes)
}

pub fn load(file: &dyn File, range: Range<u32>) -> Result<Vec<u8>, Fault> {
    if range.end > file.size() || range.start > range.end {
        return Err(Fault::Damaged);
    }
    let mut bytes = zeros(range.len())?;
    let read = file.read_at(range.start, &mut bytes);
    read.then_some(bytes).ok_or(Fault::Damaged)
}

/// All of a file, however large.
#[cfg(feature = "inlined")]
pub fn load_whole(file: &dyn File) -> Result<Vec<u8>, Fault> {
    let mut bytes = alloc::vec![0; file.size() as usize];
    let read = file.read_at(0, &mut bytes);
    read.then_some(bytes).ok_or(Fault::Damaged)
}

/// Hands `range` to `visit` in chunks, until it ends or the user interrupts.
pub fn stream(
    system: &dyn System,
    file: &dyn File,
    range: Range<u32>,
    visit: &mut dyn FnMut(&[u8]),
) -> Result<(), Fault> {
    let mut buffer = zeros(range.len().min(CHUNK as usize))?;
    let end = range.end;
    for at in range.step_by(CHUNK as usize) {
        let chunk = &mut buffer[..(end - at).min(CHUNK) as usize];
        if system.interrupted() {
            break;
        } else if !file.read_at(at, chunk) {
            return Err(Fault::Damaged);
        }
        visit(chunk);
    }
    Ok(())
}

/// A file that sets a flag when bytes that it has cannot be read.
pub struct Watched<'a>(pub Box<dyn File + 'a>, pub Rc<Cell<bool>>);

impl File for Watched<'_> {
    fn size(&self) -> u32 {
        self.0.size()
    }

    fn read_at(&self, at: u32, into: &mut [u8]) -> bool {
        let is_read = self.0.read_at(at, into);
        if !is_read && into.len() <= self.size().saturating_sub(at) as usize {
            self.1.set(true);
        }
        is_read
    }
}

/// Scattered small reads, through a cache of a few blocks.
pub struct Reader<'a> {
    file: &'a dyn File,
    size: u32,
    /// Each block's position, and its bytes: none if it could not be read.
    blocks: [(Option<u32>, Vec<u8>); BLOCKS as usize],
}

impl<'a> Reader<'a> {
    pub fn new(file: &'a dyn File) -> Self {
        Self {
            file,
            size: file.size(),
            blocks: Default::default(),
        }
    }

    /// The bytes from `at` to the end of its block: none if they cannot be read.
    #[inline]
    pub fn rest_of_block(&mut self, at: u32) -> &[u8] {
        let (start, index) = (at - at % BLOCK, (at / BLOCK % BLOCKS) as usize);
        if self.blocks[index].0 != Some(start) {
            self.load(start, index);
        }
        let bytes = &self.blocks[index].1;
        bytes.get((at - start) as usize..).unwrap_or_default()
    }

    #[inline(never)]
    fn load(&mut self, start: u32, index: usize) {
        let (position, bytes) = &mut self.blocks[index];
        *position = Some(start);
        bytes.resize(self.size.saturating_sub(start).min(BLOCK) as usize, 0);
        if bytes.is_empty() || !self.file.read_at(start, bytes) {
            bytes.clear();
        }
    }

    /// Fills `into` from position `at`, or returns `false`.
    pub fn read(&mut self, at: u32, into: &mut [u8]) -> bool {
        match self.rest_of_block(at).get(..into.len()) {
            Some(bytes) => into.copy_from_slice(bytes),
            None => return self.file.read_at(at, into),
        }
        true
    }

    #[inline]
    pub fn word(&mut self, at: u32) -> Option<u32> {
        let mut bytes = [0; 4];
        match self.rest_of_block(at).first_chunk() {
            Some(&within) => bytes = within,
            // The word lies across two blocks, or cannot be read.
            None => self.read_bytewise(at, &mut bytes)?,
        }
        Some(u32::from_be_bytes(bytes))
    }

    #[inline(never)]
    fn read_bytewise(&mut self, at: u32, into: &mut [u8]) -> Option<()> {
        for (index, byte) in (0..).zip(into) {
            *byte = *self.rest_of_block(at.checked_add(index)?).first()?;
        }
        Some(())
    }

    /// The zero-terminated string at `index` in the string table `table`.
    pub fn string(&mut self, table: &Range<u32>, index: u32) -> Option<Vec<u8>> {
        let mut at = table.start.checked_add(index)?;
        let mut string = Vec::new();
        while at < table.end && string.len() < LONGEST_NAME {
            let rest = self.rest_of_block(at);
            let part = before_zero(rest);
            string.extend_from_slice(part);
            if part.len() < rest.len() {
                return Some(string);
            }
            at = at
                .checked_add(rest.len() as u32)
                .filter(|&next| next > at)?;
        }
        None
    }
}
