//! `hieronymus.library`: zones, counters and marks from inside a program.
//!
//! It runs in its callers' tasks, where nobody could clean up after a panic, so nothing in it can
//! panic; a test of the finished file shows that. Each `OpenLibrary` gets a base of its own, and
//! nothing that a [`program::Program`] holds moves or is freed until that base is closed.

#![no_std]
#![no_main]

extern crate alloc;

mod api;
mod base;
mod calibrate;
mod clock;
mod counting;
mod error;
mod fast;
mod figures;
mod interface;
mod memory;
mod output_file;
mod print;
mod profilers;
mod program;
mod resident;
mod slow;
mod table;
mod task;
mod text;
mod window;
mod writer;

/// A library that is run as a command must fail.
#[unsafe(no_mangle)]
extern "C" fn _start() -> u32 {
    amiga_sys::RETURN_FAIL
}

#[panic_handler]
fn crash(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: the trap suspends the task, which never goes on.
    unsafe { core::arch::asm!("trap", options(noreturn)) }
}
