//! Memory outside the heap: system objects, and what interrupts may touch.

use core::ffi::c_void;
use core::ops::Deref;
use core::ptr::NonNull;

use amiga_sys::{AVT_ClearWithValue, AVT_Lock, AVT_Type, END, MEMF_SHARED, TRUE, TagItem, tag};

use crate::ledger::{Held, Order};
use crate::system::exec;
use crate::{Error, Result, sleep};

/// What `AllocSysObject` made.
pub struct SysObject<T> {
    object: NonNull<T>,
    _held: Held,
}

impl<T> SysObject<T> {
    /// # Safety
    /// `tags` must be a whole tag list for `kind`, which must make a `T`.
    pub unsafe fn new(kind: u32, tags: &[TagItem]) -> Result<Self> {
        // SAFETY: the caller vouches for the arguments; the object is freed as the kind it is.
        unsafe {
            let object = sleep::brief(|| exec().AllocSysObject(kind, tags.as_ptr()));
            let object = NonNull::new(object.cast::<T>()).ok_or(Error::Memory)?;
            let words = [kind, object.as_ptr() as u32, 0];
            let free = |[kind, object, _]: [u32; 3]| {
                sleep::brief(|| exec().FreeSysObject(kind, object as *mut _))
            };
            Ok(Self {
                object,
                _held: Held::new(Order::Passive, words, free)?,
            })
        }
    }

    pub fn as_ptr(&self) -> *mut T {
        self.object.as_ptr()
    }
}

/// Zeroed memory that is never paged out.
pub struct LockedBytes {
    start: NonNull<u8>,
    _held: Held,
}

impl LockedBytes {
    /// The result is aligned to 16 bytes.
    pub fn new(bytes: usize) -> Result<Self> {
        let tags = [
            tag(AVT_Type, MEMF_SHARED),
            tag(AVT_Lock, TRUE),
            tag(AVT_ClearWithValue, 0),
            END,
        ];
        // SAFETY: the tag list is whole, and the memory is freed once.
        unsafe {
            let memory = sleep::brief(|| exec().AllocVecTagList(bytes as u32, tags.as_ptr()));
            let start = NonNull::new(memory.cast::<u8>()).ok_or(Error::Memory)?;
            let free = |[memory, ..]: [u32; 3]| sleep::brief(|| exec().FreeVec(memory as *mut _));
            Ok(Self {
                start,
                _held: Held::new(Order::Passive, [memory as u32, 0, 0], free)?,
            })
        }
    }

    pub fn as_ptr<T>(&self) -> *mut T {
        self.start.as_ptr().cast()
    }
}

/// A value in memory that is never paged out, for interrupts to use. Its destructor never runs.
pub struct Locked<T> {
    bytes: LockedBytes,
    value: core::marker::PhantomData<T>,
}

impl<T> Locked<T> {
    pub fn new(value: T) -> Result<Self> {
        const { assert!(align_of::<T>() <= 16 && !core::mem::needs_drop::<T>()) };
        let bytes = LockedBytes::new(size_of::<T>())?;
        // SAFETY: the memory is new, and large and aligned enough.
        unsafe { bytes.as_ptr::<T>().write(value) };
        Ok(Self {
            bytes,
            value: core::marker::PhantomData,
        })
    }

    pub fn as_ptr(&self) -> *mut T {
        self.bytes.as_ptr()
    }
}

impl<T> Deref for Locked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: `new` wrote it, and it lives as long as `self`.
        unsafe { &*self.as_ptr() }
    }
}

/// Keeps `.data` from being empty, which the linker script cannot mark the ends of.
#[used]
static mut DATA_PLACEHOLDER: u32 = 1;

/// The address and size of each of this file's sections. The linker script marks their ends.
fn sections() -> [(*mut c_void, u32); 4] {
    macro_rules! between {
        ($start:ident, $end:ident) => {{
            unsafe extern "C" {
                static $start: u8;
                static $end: u8;
            }
            let (start, end) = (&raw const $start, &raw const $end);
            (start.cast_mut().cast(), end as u32 - start as u32)
        }};
    }
    [
        between!(__text_start, __text_end),
        between!(__rodata_start, __rodata_end),
        between!(__data_start, __data_end),
        between!(__bss_start, __bss_end),
    ]
}

/// How many bytes the system has free.
pub fn free_bytes() -> u32 {
    // SAFETY: the call changes nothing.
    sleep::brief(|| unsafe { exec().AvailMem(amiga_sys::MEMF_ANY) })
}

/// The addresses of this file's code.
pub fn code() -> core::ops::Range<u32> {
    let [(start, bytes), ..] = sections();
    start as u32..start as u32 + bytes
}

/// Keeps this file's code, constants and statics from being paged out. Interrupts may then use them,
/// and no page fault in them can break a `Forbid()` or a `Disable()`. Locks nest.
pub fn lock_program() -> bool {
    // SAFETY: they are sections of this file.
    let lock = |&(start, bytes): &_| bytes == 0 || unsafe { exec().LockMem(start, bytes) } != 0;
    let sections = sections();
    let locked = sections.iter().take_while(|section| lock(section)).count();
    if locked < sections.len() {
        // SAFETY: these have just been locked.
        unsafe { unlock(&sections[..locked]) };
    }
    locked == sections.len()
}

/// # Safety
/// Only once for each [`lock_program`] that has succeeded.
pub unsafe fn unlock_program() {
    // SAFETY: passed on to the caller.
    unsafe { unlock(&sections()) }
}

unsafe fn unlock(sections: &[(*mut c_void, u32)]) {
    for &(start, bytes) in sections.iter().filter(|section| section.1 != 0) {
        // SAFETY: the caller has locked them.
        unsafe { exec().UnlockMem(start, bytes) }
    }
}

/// Keeps the running task's stack from being paged out, for what it does under `Disable()`.
pub(crate) struct LockedStack((*mut c_void, u32));

impl LockedStack {
    pub(crate) fn new() -> Option<Self> {
        // SAFETY: the running task is alive.
        let task = unsafe { &*crate::system::system().this_task() };
        let start = task.tc_SPLower;
        let bytes = task.tc_SPUpper as u32 - start as u32;
        // SAFETY: that is the stack.
        (unsafe { exec().LockMem(start, bytes) } != 0).then(|| Self((start, bytes)))
    }
}

impl Drop for LockedStack {
    fn drop(&mut self) {
        // SAFETY: `new` has locked it.
        unsafe { unlock(&[self.0]) }
    }
}
