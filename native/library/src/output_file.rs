//! Makes room for the file of `SaveZones`, without losing one that we did not write.

use amiga::text::c_bytes;
use amiga_sys::{DOSIFace, MODE_OLDFILE};

use crate::error::{Error, Result};
use crate::print::CSV_HEADER;

/// The room for the name of a kept file, which is on the caller's stack.
const PATH_BYTES: usize = 256;

/// Refuses an ELF or hunk executable, or a debug file. Renames any other file but an earlier CSV of
/// zones to `path.old`, or the first free one of `path.old2` to `path.old9`.
///
/// # Safety
/// `path` must be a string.
#[inline(never)]
pub unsafe fn make_room(dos: DOSIFace, path: *const u8) -> Result {
    let mut head = [0_u8; CSV_HEADER.len()];
    // SAFETY: passed on to the caller.
    let (name, head) = unsafe { (c_bytes(path, usize::MAX), read_head(dos, path, &mut head)) };
    if head.is_empty() || head == CSV_HEADER {
        return Ok(());
    } else if head.starts_with(b"\x7fELF") || head.starts_with(b"\0\0\x03\xf3") {
        return Err(Error::File);
    }
    // The first name ends where the others have their digit.
    for digit in *b"\x0023456789" {
        let mut kept = [0_u8; PATH_BYTES];
        let bytes = name.iter().chain(b".old").copied().chain([digit]);
        kept.iter_mut().zip(bytes).for_each(|(to, byte)| *to = byte);
        // SAFETY: both names end in a NUL. Renaming fails if the new name is taken.
        if kept[PATH_BYTES - 1] == 0 && unsafe { dos.Rename(path, kept.as_ptr()) } != 0 {
            return Ok(());
        }
    }
    Err(Error::File)
}

/// The first bytes of a file; none if there is no such file.
///
/// # Safety
/// `path` must be a string.
unsafe fn read_head(dos: DOSIFace, path: *const u8, into: &mut [u8]) -> &[u8] {
    let mut length = 0;
    // SAFETY: passed on to the caller. The file is closed once. A device such as `SER:` is not
    // read, because that would wait.
    unsafe {
        let has_volume = c_bytes(path, usize::MAX).contains(&b':');
        if has_volume && dos.IsFileSystem(path) == 0 {
            return &[];
        }
        let file = dos.Open(path, MODE_OLDFILE as i32);
        if file != 0 {
            if dos.IsInteractive(file) == 0 {
                length = dos.Read(file, into.as_mut_ptr().cast(), into.len() as i32);
            }
            dos.Close(file);
        }
    }
    // A file that cannot be read is taken for a stranger's, by the zeros that stay in the buffer.
    into.get(..length as usize).unwrap_or(into)
}
