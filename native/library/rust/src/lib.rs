//! Zones, counters and marks for a Rust program on AmigaOS 4, through `hieronymus.library`.
//!
//! ```ignore
//! let hieronymus = unsafe { Hieronymus::open(sys_base) };
//! {
//!     let _zone = hieronymus.zone(c"draw");
//!     draw();
//! }
//! hieronymus.print_zones()?;
//! ```
//!
//! Everything does nothing where the library is absent, and the feature `disable` compiles it all
//! away. The library's autodoc describes the methods behind these.

#![no_std]

mod counters;
mod methods;

use core::ffi::{CStr, c_void};
use core::marker::PhantomData;
use core::ptr::{self, NonNull};

use amiga_sys::{ExecBase, ExecIFace};

pub use counters::{Counters, Counting, MOST_EVENTS, Mode};
use methods::{Methods, This};

const IS_ENABLED: bool = !cfg!(feature = "disable");

/// One of the C header's `HIERO_ERROR_` codes. [`Hieronymus::describe`] puts it into words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error(pub i32);

impl Error {
    /// The library is not there, or is compiled away.
    pub const ABSENT: Self = Self(1);
}

/// The library, or the lack of it. All of a program's tasks may share one.
pub struct Hieronymus(Option<(This, ExecIFace)>);

// SAFETY: the library keeps each task's zones apart, and guards the rest itself.
unsafe impl Sync for Hieronymus {}

impl Hieronymus {
    /// A library that is not there, so that every call does nothing.
    pub const ABSENT: Self = Self(None);

    /// # Safety
    /// `sys_base` must be the `SysBase` that the program was started with.
    #[inline]
    pub unsafe fn open(sys_base: *mut c_void) -> Self {
        if !IS_ENABLED {
            return Self::ABSENT;
        }
        // SAFETY: the caller vouches for the base. `Drop` gives back what is opened here.
        unsafe {
            let exec = (*sys_base.cast::<ExecBase>()).MainInterface;
            let exec = ExecIFace(NonNull::new_unchecked(exec));
            let base = exec.OpenLibrary(c"hieronymus.library".as_ptr().cast(), 1);
            if base.is_null() {
                return Self::ABSENT;
            }
            let main = exec.GetInterface(base, c"main".as_ptr().cast(), 1, ptr::null());
            if main.is_null() {
                exec.CloseLibrary(base);
            }
            Self(NonNull::new(main.cast()).map(|main| (main, exec)))
        }
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        IS_ENABLED && self.0.is_some()
    }

    #[inline]
    fn call<R>(&self, method: impl FnOnce(&Methods, This) -> R) -> Option<R> {
        let (this, _) = self.0.filter(|_| IS_ENABLED)?;
        // SAFETY: the interface stays until `self` is dropped.
        Some(method(unsafe { this.as_ref() }, this))
    }

    #[inline]
    fn try_call(&self, method: impl FnOnce(&Methods, This) -> i32) -> Result<(), Error> {
        match self.call(method).ok_or(Error::ABSENT)? {
            0 => Ok(()),
            code => Err(Error(code)),
        }
    }

    /// A zone from now until the result is dropped.
    #[inline]
    pub fn zone(&self, name: &'static CStr) -> Zone<'_> {
        self.call(|methods, this| (methods.begin_zone)(this, name.into()));
        Zone(self, PhantomData)
    }

    /// As [`zone`](Self::zone), for a name that is made at run time. It is slower.
    #[inline]
    pub fn zone_copy(&self, name: &CStr) -> Zone<'_> {
        self.call(|methods, this| (methods.begin_zone_copy)(this, name.into()));
        Zone(self, PhantomData)
    }

    /// Sets the figures of the calling task's zones to zero.
    #[inline]
    pub fn reset_zones(&self) {
        self.call(|methods, this| (methods.reset_zones)(this));
    }

    /// Prints the zones of all the program's tasks on the output stream.
    #[inline]
    pub fn print_zones(&self) -> Result<(), Error> {
        self.try_call(|methods, this| (methods.print_zones)(this, 0))
    }

    /// Writes the zones of all the program's tasks to a file, as CSV.
    #[inline]
    pub fn save_zones(&self, path: &CStr) -> Result<(), Error> {
        self.try_call(|methods, this| (methods.save_zones)(this, path.into()))
    }

    /// Sets a mark in a running profile.
    #[inline]
    pub fn mark(&self, text: &CStr) {
        self.call(|methods, this| (methods.set_mark)(this, text.into()));
    }

    /// Tells a running profile that the calling task has finished a frame.
    #[inline]
    pub fn end_frame(&self) {
        self.call(|methods, this| (methods.end_frame)(this));
    }

    /// Leaves the time from now until [`resume`](Self::resume) out of a running profile.
    #[inline]
    pub fn pause(&self) {
        self.call(|methods, this| (methods.pause_profile)(this));
    }

    #[inline]
    pub fn resume(&self) {
        self.call(|methods, this| (methods.resume_profile)(this));
    }

    /// An error in English words, to stand inside another message.
    #[inline]
    pub fn describe(&self, error: Error) -> &CStr {
        let text = self.call(|methods, this| (methods.error_text)(this, error.0));
        // SAFETY: it is a constant string of the library, which stays open while `self` lives.
        text.map_or(c"hieronymus.library is not open", |text| unsafe {
            CStr::from_ptr(text)
        })
    }
}

impl Drop for Hieronymus {
    #[inline]
    fn drop(&mut self) {
        if let Some((this, exec)) = self.0.filter(|_| IS_ENABLED) {
            // SAFETY: pairs with `open`. Every zone and all counters borrow `self`, and have gone.
            unsafe {
                let base = this.as_ref().interface.Data.LibBase;
                exec.DropInterface(this.as_ptr().cast());
                exec.CloseLibrary(base);
            }
        }
    }
}

/// Ends the task's innermost zone when it is dropped. It cannot move to another task.
#[must_use = "the zone ends when this is dropped, so bind it to a name such as `_zone`"]
pub struct Zone<'a>(&'a Hieronymus, PhantomData<*const ()>);

impl Drop for Zone<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.call(|methods, this| (methods.end_zone)(this));
    }
}
