//! Whether memory can be paged out.

use alloc::vec::Vec;

use amiga_sys::{DE_DOSTYPE, ID_SWAP_DISK, LDF_DEVICES, LDF_READ};

use super::dos;
use crate::text;

/// Whether a swap partition is mounted, or that could not be ruled out. No call says whether one
/// is in use.
pub fn may_page() -> bool {
    let Some(names) = device_names() else {
        return true;
    };
    names.split_inclusive(|&byte| byte == 0).any(|name| {
        // SAFETY: the name ends in a NUL. With a device's name the call starts no handler. Only
        // as much of the table is read as it says that it has.
        unsafe {
            let data = dos().GetDiskFileSystemData(name.as_ptr());
            let Some(disk) = data.as_ref() else {
                return dos().IoErr() as u32 == amiga_sys::ERROR_NO_FREE_STORE;
            };
            let table = disk.fsd_Environment;
            let is_swap = !table.is_null()
                && (*table).de_TableSize >= DE_DOSTYPE
                && (*table).de_DosType == ID_SWAP_DISK;
            dos().FreeDiskFileSystemData(data);
            is_swap
        }
    })
}

/// Each DOS device's name, with its colon and a NUL.
fn device_names() -> Option<Vec<u8>> {
    let mut names = Vec::with_capacity(4096);
    let mut fits = true;
    // SAFETY: the entries are read while the list is locked. Nothing is allocated meanwhile, so
    // no panic can leave it locked.
    unsafe {
        let mut entry = dos().LockDosList(LDF_DEVICES | LDF_READ);
        if entry.is_null() {
            return None;
        }
        loop {
            entry = dos().NextDosEntry(entry, LDF_DEVICES);
            let Some(device) = entry.as_ref() else { break };
            let name = text::bcpl_bytes(device.dol_Name);
            fits &= names.len() + name.len() + 2 <= names.capacity();
            if fits {
                names.extend_from_slice(name);
                names.extend_from_slice(b":\0");
            }
        }
        dos().UnLockDosList(LDF_DEVICES | LDF_READ);
    }
    fits.then_some(names)
}
