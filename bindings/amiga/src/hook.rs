//! Closures as the OS's hooks.

use core::ffi::c_void;
use core::ptr;

use amiga_sys::Hook;

use crate::fault::{self, Fault};
use crate::sleep::{Brief, Sleep};

pub(crate) type Entry = unsafe extern "C" fn(*mut Hook, *mut c_void, *mut c_void) -> u32;

/// A hook that calls `entry`, with `data` in its `h_Data`.
pub(crate) fn raw(entry: Entry, data: *mut c_void) -> Hook {
    // SAFETY: a hook is only pointers, which may all be null.
    let mut hook: Hook = unsafe { core::mem::zeroed() };
    (hook.h_Entry, hook.h_Data) = (entry as *const c_void, data);
    hook
}

struct Closure<'a> {
    body: &'a mut dyn FnMut(*mut c_void) -> u32,
    stop: u32,
    fault: Option<Fault>,
    /// The OS may have to wait for its lock.
    call: Option<Brief>,
}

/// Calls `os_call` with a hook that passes each message to `body`.
///
/// A panic must not pass through the OS, which may hold a lock. So the hook answers `stop`
/// instead, and the panic goes on when the call has returned.
pub fn with<R>(
    stop: u32,
    body: &mut dyn FnMut(*mut c_void) -> u32,
    os_call: impl FnOnce(*mut Hook) -> R,
) -> R {
    unsafe extern "C" fn entry(hook: *mut Hook, _: *mut c_void, message: *mut c_void) -> u32 {
        // SAFETY: it is the closure below, which outlives the call that was given the hook.
        let closure = unsafe { &mut *(*hook).h_Data.cast::<Closure>() };
        let mut answer = closure.stop;
        closure.call.iter_mut().for_each(Brief::wake);
        if closure.fault.is_none() {
            let mut body = || answer = (closure.body)(message);
            // SAFETY: the panic goes on as soon as the OS has returned, so no caller uses anything.
            unsafe { fault::catch_into(&mut closure.fault, &mut body) };
        }
        answer
    }

    let mut closure = Closure {
        body,
        stop,
        fault: None,
        call: Brief::begin(Sleep::InOtherCall),
    };
    let result = os_call(&mut raw(entry, ptr::from_mut(&mut closure).cast()));
    drop(closure.call);
    if let Some(fault) = closure.fault {
        fault::raise(fault);
    }
    result
}
