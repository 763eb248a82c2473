//! Finds loaded files by name.

use core::ffi::c_void;

use amiga_sys::{FindTrackedAddressMsg, GPSLF_RUN, PseudoSegList, TRUE, baddr};

use super::tracking::{self, LONGEST_PATH};
use super::{dos, version};
use crate::system::Forbid;
use crate::task::scan_processes;
use crate::{hook, text};

/// From this version on, `FindTrackedAddress` lists every range when it is asked for address 1.
const FIRST_LISTING_VERSION: (u16, u16) = (53, 126);

/// Segments beyond so many are left out.
pub type Addresses = heapless::Vec<u32, 256>;

/// An address in each segment of the loaded files whose names, without a path, `is_wanted` accepts. It must
/// not wait or allocate. An older DOS shows only the segments in which processes have begun their programs.
pub fn of_files(is_wanted: &dyn Fn(&[u8]) -> bool) -> Addresses {
    let is_wanted = |path: &[u8]| is_wanted(file_name(path));
    let mut found = Addresses::new();
    if version() < FIRST_LISTING_VERSION {
        add_entry_points(&mut found);
        found.retain(|&at| tracking::find(at, |code| is_wanted(code.name())) == Some(true));
        return found;
    }
    let mut body = |message: *mut c_void| {
        // SAFETY: this is what DOS passes, and since 53.118 it has the range.
        let (name, range) = unsafe {
            let message = message.cast::<FindTrackedAddressMsg>();
            (
                text::c_bytes((*message).ftam_Name, LONGEST_PATH),
                (*message).ftam_AAS,
            )
        };
        if is_wanted(name) {
            // A range may begin with a header, and end with padding.
            _ = found.push(range.aas_Address + range.aas_Size / 2);
        }
        TRUE
    };
    // SAFETY: this DOS knows the address.
    hook::with(0, &mut body, |hook| unsafe {
        dos().FindTrackedAddress(core::ptr::without_provenance(1), hook)
    });
    found
}

pub fn file_name(path: &[u8]) -> &[u8] {
    let mut parts = path.rsplit(|&byte| byte == b'/' || byte == b':');
    parts.next().unwrap_or_default()
}

fn add_entry_points(found: &mut Addresses) {
    scan_processes(|process| {
        let _alone = Forbid::new();
        // SAFETY: the process cannot end during the scan, nor unload what it runs under `Forbid()`. A
        // native seglist begins with a `PseudoSegList`; in any other, the word is only a number.
        unsafe {
            let seglist = dos().GetProcSegList(process.address() as *mut _, GPSLF_RUN);
            // The entry may be the section's first word, which DOS need not count as the section's.
            let entry = baddr::<PseudoSegList>(seglist)
                .as_ref()
                .map(|it| it.ps_Entry as u32);
            entry.is_some_and(|entry| found.push(entry.wrapping_add(4)).is_err())
        }
    });
}
