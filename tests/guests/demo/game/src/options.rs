//! The command line.

use crate::os::{Os, Result};
use amiga_sys::RDArgs;
use core::ffi::{CStr, c_char};
use core::ptr;

const TEMPLATE: &CStr = c"FRAMES/N,SLOWLOAD/S,HITCH/S,HANG/S,FAST/S,SHOT/K,LEAK/S";

pub struct Options<'a> {
    pub frames: Option<u32>,
    pub slow_load: bool,
    pub hitch: bool,
    pub hang: bool,
    pub fast: bool,
    pub leak: bool,
    shot: *const c_char,
    os: &'a Os,
    storage: *mut RDArgs,
}

impl<'a> Options<'a> {
    pub fn read(os: &'a Os) -> Result<Self> {
        let mut values = [0; 7];
        // SAFETY: there is a value for each item of the template.
        let storage = unsafe {
            os.dos.ReadArgs(
                TEMPLATE.as_ptr().cast(),
                values.as_mut_ptr(),
                ptr::null_mut(),
            )
        };
        if storage.is_null() {
            return Err(
                "the arguments are [FRAMES=n] [SLOWLOAD] [HITCH] [HANG] [LEAK] [FAST] [SHOT=file]",
            );
        }
        let [frames, slow_load, hitch, hang, fast, shot, leak] = values;
        Ok(Self {
            // SAFETY: a `/N` item is null or points to its number.
            frames: unsafe { (frames as *const i32).as_ref() }.map(|&frames| frames.max(0) as u32),
            slow_load: slow_load != 0,
            hitch: hitch != 0,
            hang: hang != 0,
            fast: fast != 0,
            leak: leak != 0,
            shot: shot as *const c_char,
            os,
            storage,
        })
    }

    pub fn shot(&self) -> Option<&CStr> {
        // SAFETY: a string item is null or points to text that lasts until `FreeArgs`.
        (!self.shot.is_null()).then(|| unsafe { CStr::from_ptr(self.shot) })
    }
}

impl Drop for Options<'_> {
    fn drop(&mut self) {
        // SAFETY: `ReadArgs` returned it.
        unsafe { self.os.dos.FreeArgs(self.storage) }
    }
}
