//! Libraries and their interfaces.

use alloc::ffi::CString;
use core::ffi::CStr;
use core::ops::Deref;
use core::ptr::{self, NonNull};

use crate::ledger::{Held, Order};
use crate::system::{Forbid, exec, system};
use crate::thread::{Parent, Process};
use crate::{Error, Result};

/// An interface of a library or device that is open.
pub struct Interface<I> {
    interface: I,
    _held: Held,
}

impl<I: From<NonNull<amiga_sys::Interface>>> Interface<I> {
    /// # Safety
    /// `base` must stay open while the result lives, and its interface `name` must be an `I`.
    pub unsafe fn get(base: *mut amiga_sys::Library, name: &CStr) -> Option<Self> {
        // SAFETY: the caller vouches for the base; the interface is dropped once.
        unsafe {
            let raw =
                NonNull::new(exec().GetInterface(base, name.as_ptr().cast(), 1, ptr::null()))?;
            let drop = |[raw, ..]: [u32; 3]| exec().DropInterface(raw as *mut _);
            let held = Held::new(Order::Passive, [raw.as_ptr() as u32, 0, 0], drop).ok()?;
            Some(Self {
                interface: raw.into(),
                _held: held,
            })
        }
    }
}

impl<I> Deref for Interface<I> {
    type Target = I;

    fn deref(&self) -> &I {
        &self.interface
    }
}

/// Any library, loaded if need be and kept from being expunged. None of its interfaces is used.
pub struct KeptLibrary {
    _held: Held,
}

impl KeptLibrary {
    /// Opens a library; `None` if that fails.
    pub fn open(name: &CStr) -> Option<Self> {
        open(name, 0).map(|(_, held)| Self { _held: held })
    }

    /// The same for a library that takes each opener for a program of its own, and changes that
    /// process. If it is not in memory, a process that exists only for that loads it from `path`.
    pub fn without_opening(name: &CStr, path: CString) -> Option<Self> {
        const STACK_BYTES: u32 = 256 * 1024;
        if let Some(kept) = Self::count_user(name) {
            return Some(kept);
        }
        // SAFETY: a task's priority is one byte of the running task.
        let priority = unsafe { (*system().this_task()).tc_Node.ln_Pri };
        let load = move |_: &Parent| drop(Self::open(&path));
        let loader = Process::spawn(c"Hieronymus loader", priority, STACK_BYTES, load).ok()?;
        while !loader.has_ended() {
            loader.signals().wait();
        }
        Self::count_user(name)
    }

    /// A library is expunged only if it has no user.
    fn count_user(name: &CStr) -> Option<Self> {
        let uncount = |[base, ..]: [u32; 3]| {
            let _alone = Forbid::new();
            // SAFETY: the count has kept the library.
            unsafe { (*(base as *mut amiga_sys::Library)).lib_OpenCnt -= 1 };
        };
        let alone = Forbid::new();
        // SAFETY: the list holds still, and the count is taken back once.
        unsafe {
            let list = &raw mut (*system().base()).LibList;
            let base = exec()
                .FindName(list, name.as_ptr().cast())
                .cast::<amiga_sys::Library>();
            base.as_mut()?.lib_OpenCnt += 1;
            drop(alone);
            let held = Held::new(Order::Passive, [base as u32, 0, 0], uncount);
            Some(Self { _held: held.ok()? })
        }
    }
}

fn open(name: &CStr, version: u32) -> Option<(NonNull<amiga_sys::Library>, Held)> {
    // SAFETY: any name may be tried. The library is closed once, after what was entered later.
    unsafe {
        let base = NonNull::new(exec().OpenLibrary(name.as_ptr().cast(), version))?;
        let close = |[base, ..]: [u32; 3]| {
            exec().CloseLibrary(base as *mut _);
        };
        let held = Held::new(Order::Passive, [base.as_ptr() as u32, 0, 0], close);
        Some((base, held.ok()?))
    }
}

/// An open library, with its `main` interface.
pub struct Library<I> {
    main: Interface<I>,
    base: NonNull<amiga_sys::Library>,
    _held: Held,
}

impl<I: From<NonNull<amiga_sys::Interface>>> Library<I> {
    /// # Safety
    /// The `main` interface of the library `name` must be an `I`.
    pub unsafe fn open(name: &'static CStr, version: u32) -> Result<Self> {
        let missing = Error::Library { name, version };
        let (base, held) = open(name, version).ok_or(missing)?;
        // SAFETY: the library is closed after its interface is dropped.
        let main = unsafe { Interface::get(base.as_ptr(), c"main") }.ok_or(missing)?;
        Ok(Self {
            main,
            base,
            _held: held,
        })
    }

    /// The library's version and revision.
    pub fn version(&self) -> (u16, u16) {
        // SAFETY: the library is open.
        let base = unsafe { self.base.as_ref() };
        (base.lib_Version, base.lib_Revision)
    }
}

impl<I> Deref for Library<I> {
    type Target = I;

    fn deref(&self) -> &I {
        &self.main
    }
}
