//! The library's `main` interface, in the order of `hieronymus.xml`.

use core::ffi::{CStr, c_char, c_void};
use core::marker::PhantomData;
use core::ptr::NonNull;

use amiga_sys::Interface;

use crate::MOST_EVENTS;

pub type This = NonNull<Methods>;

/// A C string that lasts for a call.
#[repr(transparent)]
pub struct Text<'a>(*const c_char, PhantomData<&'a CStr>);

impl<'a> From<&'a CStr> for Text<'a> {
    #[inline]
    fn from(text: &'a CStr) -> Self {
        Self(text.as_ptr(), PhantomData)
    }
}

/// The slots of the library's interface. Each is given the interface that it came from, and no
/// count above [`MOST_EVENTS`].
#[repr(C)]
pub struct Methods {
    pub interface: Interface,
    pub begin_zone: extern "C" fn(This, Text<'static>),
    pub end_zone: extern "C" fn(This),
    pub begin_zone_copy: extern "C" fn(This, Text),
    pub reset_zones: extern "C" fn(This),
    _get_zone: *const c_void,
    pub print_zones: extern "C" fn(This, u32) -> i32,
    pub save_zones: extern "C" fn(This, Text) -> i32,
    pub set_mark: extern "C" fn(This, Text),
    pub end_frame: extern "C" fn(This),
    pub pause_profile: extern "C" fn(This),
    pub resume_profile: extern "C" fn(This),
    pub open_counters: extern "C" fn(This, Text, u32) -> i32,
    pub close_counters: extern "C" fn(This),
    pub start_counters: extern "C" fn(This),
    pub stop_counters: extern "C" fn(This),
    pub reset_counters: extern "C" fn(This),
    pub read_counters: extern "C" fn(This, &mut [u64; MOST_EVENTS], usize) -> i32,
    pub accumulate_counters: extern "C" fn(This, &mut [u64; MOST_EVENTS], usize) -> i32,
    pub error_text: extern "C" fn(This, i32) -> *const c_char,
}
