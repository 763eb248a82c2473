//! A word that tasks and interrupts share.

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// A word with one writer at a time. Tests put a model in the place of [`AtomicU32`], to try every
/// interleaving.
pub trait Word {
    fn get(&self) -> u32;

    fn set(&self, value: u32);

    /// Reads the word before any that is read later.
    fn acquire(&self) -> u32;

    /// Writes the word after all that were read or written earlier.
    fn release(&self, value: u32);

    /// Adds to the word, wrapping. It is a read and a write, so only the word's one writer may call
    /// it.
    #[inline]
    fn add(&self, amount: u32) {
        self.set(self.get().wrapping_add(amount));
    }
}

impl Word for AtomicU32 {
    #[inline]
    fn get(&self) -> u32 {
        self.load(Relaxed)
    }

    #[inline]
    fn set(&self, value: u32) {
        self.store(value, Relaxed);
    }

    #[inline]
    fn acquire(&self) -> u32 {
        let value = self.get();
        compiler_barrier();
        value
    }

    #[inline]
    fn release(&self, value: u32) {
        compiler_barrier();
        self.set(value);
    }
}

/// One CPU runs every task and interrupt, so only the compiler must keep to the order. Rust's own
/// orderings and fences emit `sync` or `lwsync`: one is slow, and the A1222 lacks the other.
#[inline]
#[allow(unsafe_code)]
fn compiler_barrier() {
    // SAFETY: it has no instruction.
    unsafe { core::arch::asm!("", options(nostack, preserves_flags)) }
}
