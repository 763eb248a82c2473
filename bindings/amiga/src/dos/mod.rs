//! `dos.library`. Only processes may use it, unless a function says otherwise.

pub mod args;
pub mod child;
pub mod command;
pub mod console;
pub mod file;
pub mod loads;
pub mod segments;
pub mod swap;
pub mod tracking;

use alloc::string::String;
use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicPtr, AtomicU32, Ordering::Relaxed};

use amiga_sys::{DOSIFace, Interface};

use crate::ledger::{Held, Order};
use crate::library::Library;
use crate::{Error, Result, text};

/// The `pr_WindowPtr` of a process for which DOS shows no requesters.
pub(crate) const NO_REQUESTERS: u32 = u32::MAX;

static DOS: AtomicPtr<Interface> = AtomicPtr::new(ptr::null_mut());
static VERSION: AtomicU32 = AtomicU32::new(0);

/// Opens the library for all our tasks. That of AmigaOS 4.0 will do, so that the program can tell
/// its user what else is too old.
pub(crate) fn open() -> Result<Library<DOSIFace>> {
    // SAFETY: that is its main interface.
    let library = unsafe { Library::<DOSIFace>::open(c"dos.library", 52)? };
    let (version, revision) = library.version();
    DOS.store(library.0.as_ptr(), Relaxed);
    VERSION.store(u32::from(version) << 16 | u32::from(revision), Relaxed);
    Ok(library)
}

/// `IDOS`.
#[inline]
pub fn dos() -> DOSIFace {
    // SAFETY: `start::run` opened it before `main`, and closes it after.
    DOSIFace(unsafe { NonNull::new_unchecked(DOS.load(Relaxed)) })
}

/// The version and revision of `dos.library`.
pub fn version() -> (u16, u16) {
    let both = VERSION.load(Relaxed);
    ((both >> 16) as u16, both as u16)
}

/// Why this process's last call failed.
pub fn last_error() -> Error {
    // SAFETY: only reads this process.
    Error::Dos(unsafe { dos().IoErr() })
}

/// The system's words for an error code, in the user's language.
pub fn describe(code: i32) -> String {
    let mut buffer = [0; 100];
    // SAFETY: the call writes at most that many bytes.
    let length =
        unsafe { dos().Fault(code, ptr::null(), buffer.as_mut_ptr(), buffer.len() as i32) };
    match buffer.get(..length as usize) {
        Some(words @ [_, ..]) => text::decode(words),
        _ => alloc::format!("{code}"),
    }
}

/// While this lives, a missing volume is an error rather than a requester.
pub struct NoRequesters {
    _held: Held,
}

impl NoRequesters {
    pub fn new() -> Result<Self> {
        // SAFETY: the window that was there is put back, by the same process.
        unsafe {
            let before = dos().SetProcWindow(NO_REQUESTERS as *const _);
            let restore = |[before, ..]: [u32; 3]| {
                dos().SetProcWindow(before as *const _);
            };
            Ok(Self {
                _held: Held::new(Order::Passive, [before as u32, 0, 0], restore)?,
            })
        }
    }
}
