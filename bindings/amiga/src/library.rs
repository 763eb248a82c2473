//! Libraries and their interfaces.

use core::ffi::CStr;
use core::ops::Deref;
use core::ptr::{self, NonNull};

use crate::ledger::{Held, Order};
use crate::system::exec;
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
