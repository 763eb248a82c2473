//! AmigaOS 4 with an owner for every resource.
//!
//! The OS frees nothing when a program ends, and an interrupt left installed points into freed
//! code. So each owner gives its resource back when it is dropped, and is also entered in the
//! [`ledger`], which is emptied when a panic has skipped the destructors.
//!
//! Everything here needs [`start::run`] to be among the callers of the program's first task.

#![no_std]

extern crate alloc;

pub mod census;
pub mod clock;
pub mod code_patch;
pub mod debug;
pub mod dos;
pub mod elf;
pub mod event;
pub mod fault;
pub mod gui;
pub mod heap;
mod hook;
pub mod hotkey;
pub mod interfaces;
pub mod interrupt;
pub mod kickstart;
pub mod ledger;
pub mod library;
pub mod locale;
pub mod machine;
pub mod memory;
pub mod monitor;
pub mod paging;
pub mod port;
pub mod probes;
mod reserve;
pub mod signal;
pub mod sleep;
pub mod socket;
mod spare_blocks;
pub mod start;
pub mod system;
pub mod task;
pub mod text;
pub mod thread;
pub mod timer;
pub mod turn;
pub mod workbench;

use core::ffi::CStr;

/// Why a resource could not be had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    Memory,
    /// The task has no free signal bit.
    Signal,
    /// A library or device is missing, or older than `version`.
    Library {
        name: &'static CStr,
        version: u32,
    },
    /// What `IoErr()` said.
    Dos(i32),
}

pub type Result<T> = core::result::Result<T, Error>;
