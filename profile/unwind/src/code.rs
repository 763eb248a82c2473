//! The instructions that a search may read.

/// Reads instructions by their addresses. A search reads hundreds, nearly all close to where it
/// begins, so those may be given at once.
pub struct Code<'a> {
    first: u32,
    near: &'a [u32],
    any: &'a mut dyn FnMut(u32) -> Option<u32>,
    /// Whether it is the profiler's own stubs. They have no `switch`, so every indirect jump is a tail
    /// call, and no block is entered between an `mflr` and its store.
    pub is_stubs: bool,
}

impl<'a> Code<'a> {
    /// `any` gives the instruction at an address, or `None` outside what may be read.
    pub fn new(any: &'a mut dyn FnMut(u32) -> Option<u32>) -> Self {
        Self::around(0, &[], any)
    }

    /// `near` are the instructions from the address `first` on, for which `any` is not asked.
    pub fn around(first: u32, near: &'a [u32], any: &'a mut dyn FnMut(u32) -> Option<u32>) -> Self {
        Self {
            first,
            near,
            any,
            is_stubs: false,
        }
    }

    #[inline(always)]
    pub(crate) fn word(&mut self, at: u32) -> Option<u32> {
        match word_at(at, self.first, self.near) {
            Some(word) => Some(word),
            None => {
                core::hint::cold_path();
                (self.any)(at)
            }
        }
    }
}

/// The word at the address `at`, among `words` that begin at the address `first`.
#[inline]
pub fn word_at(at: u32, first: u32, words: &[u32]) -> Option<u32> {
    // Rotating makes the index of a misaligned address huge.
    let index = at.wrapping_sub(first).rotate_right(2);
    words.get(index as usize).copied()
}
