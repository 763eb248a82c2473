//! Changes one instruction of a loaded file, as a debugger sets a breakpoint.

use amiga_sys::{
    CACRF_ClearD, CACRF_ClearI, MEMATTRF_CHANGED, MEMATTRF_NOT_MAPPED, MEMATTRF_READ_WRITE,
    MEMATTRF_REFERENCED, MEMATTRF_RW_MASK, MMUIFace,
};

use crate::dos::tracking::{self, Tracked};
use crate::paging::{PAGE_BYTES, Paging};
use crate::system::{Forbid, exec, supervisor};

/// Why an instruction has stayed as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unchanged {
    /// The code has been unloaded, or the instruction is not the expected one.
    Different,
    /// The system has not made the page writable.
    Protected,
}

/// Puts `new` at `address` if `old` is there, in a segment that `is_right` accepts. Any task runs either
/// the one or the other. `is_right` must not wait or allocate.
///
/// # Safety
/// `new` must do what `old` does, in any context and for as long as the code is loaded.
pub unsafe fn replace(
    address: u32,
    (old, new): (u32, u32),
    is_right: &dyn Fn(&Tracked) -> bool,
) -> Result<(), Unchanged> {
    let mmu = Paging::get().mmu().ok_or(Unchanged::Protected)?;
    let replaced = tracking::find(address, |code| {
        // The first reading fetches a page that is on the disk, and so breaks the `Forbid()`.
        let _alone = Forbid::new();
        if !address.is_multiple_of(4) || !is_right(code) || code.word(address) != Some(old) {
            return Err(Unchanged::Different);
        }
        // SAFETY: the code stays while DOS holds its tracking lock, and `store` neither waits nor panics.
        unsafe { supervisor(|| store(mmu, address, old, new)) }
    });
    replaced.unwrap_or(Err(Unchanged::Different))
}

/// The autodoc of `SetMemoryAttrs` promises little, so the MMU is asked whether it has worked. It is given
/// a whole page, since before exec 53.42 it could miss the last one of a range.
#[inline(never)]
unsafe fn store(mmu: MMUIFace, address: u32, old: u32, new: u32) -> Result<(), Unchanged> {
    let (word, page) = (address as *mut u32, (address & !(PAGE_BYTES - 1)) as *mut _);
    let exec = exec();
    // SAFETY: the word is touched only while its page is in memory and writable, and the page gets its
    // attributes back.
    unsafe {
        let before = mmu.GetMemoryAttrs(page, 0) & !(MEMATTRF_REFERENCED | MEMATTRF_CHANGED);
        if before & MEMATTRF_NOT_MAPPED != 0 {
            return Err(Unchanged::Protected);
        }
        let writable = before & !MEMATTRF_RW_MASK | MEMATTRF_READ_WRITE;
        mmu.SetMemoryAttrs(page, PAGE_BYTES, writable);
        let access = mmu.GetMemoryAttrs(page, 0) & (MEMATTRF_RW_MASK | MEMATTRF_NOT_MAPPED);
        let result = if access != MEMATTRF_READ_WRITE {
            Err(Unchanged::Protected)
        } else if word.read_volatile() != old {
            Err(Unchanged::Different)
        } else {
            word.write_volatile(new);
            exec.CacheClearE(word.cast(), 4, CACRF_ClearD | CACRF_ClearI);
            Ok(())
        };
        mmu.SetMemoryAttrs(page, PAGE_BYTES, before);
        result
    }
}
