//! What Hieronymus needs of a 32-bit PowerPC that Rust cannot say.
//!
//! Every instruction here runs on every AmigaOS 4 machine, but for the two ways to read the time
//! base, of which [`TimeBase`] picks one at run time.

#![no_std]

mod bytes;
mod escape;
mod spin;
mod time_base;
mod walk;

pub use bytes::string_length;
pub use escape::{Landing, call_with_landing, escape};
pub use spin::{spin, spin_code, spin_loop_start};
pub use time_base::TimeBase;
pub use walk::{Walk, walk};

/// Keeps memory accesses on their side of this point, as another task or an interrupt sees them.
///
/// One CPU runs both, so only the compiler must be held back. Even `compiler_fence` would emit a
/// `sync`, which takes hundreds of cycles.
#[inline]
pub fn barrier() {
    // SAFETY: it has no instruction.
    unsafe { core::arch::asm!("", options(nostack, preserves_flags)) }
}
