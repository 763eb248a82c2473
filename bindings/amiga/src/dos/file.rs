//! Files, locks and the process's own streams.

use amiga_sys::{
    BPTR, DOS_EXAMINEDATA, END, ERROR_NO_FREE_STORE, EX_StringNameInput, FSO_TYPE_DIRECTORY,
    FSO_TYPE_MASK, LOCK_SAME, MODE_NEWFILE, MODE_OLDFILE, MODE_READWRITE, OFFSET_BEGINNING,
    SHARED_LOCK, tag_pointer,
};

use super::{NoRequesters, dos, last_error};
use crate::ledger::{Held, Order};
use crate::{Error, Result, sleep, text};

/// An open file or console. One of the process's own streams stays open when this is dropped.
pub struct File {
    handle: BPTR,
    held: Option<Held>,
}

impl File {
    /// Takes over the result of a call that opens a file.
    fn own(handle: BPTR) -> Result<Self> {
        if handle == 0 {
            return Err(last_error());
        }
        // SAFETY: the handle is new, and is closed once.
        let held = unsafe {
            let close = |[handle, ..]: [u32; 3]| {
                dos().Close(handle);
            };
            Held::new(Order::Passive, [handle, 0, 0], close)?
        };
        Ok(Self {
            handle,
            held: Some(held),
        })
    }

    fn open_as(path: &str, mode: u32) -> Result<Self> {
        let path = text::c_string(path);
        // SAFETY: the name ends in a NUL.
        Self::own(sleep::long(|| unsafe {
            dos().Open(path.as_ptr().cast(), mode as i32)
        }))
    }

    pub fn open(path: &str) -> Result<Self> {
        Self::open_as(path, MODE_OLDFILE)
    }

    /// Replaces any file of that name.
    pub fn create(path: &str) -> Result<Self> {
        Self::open_as(path, MODE_NEWFILE)
    }

    /// Finds out whether an existing file may be written, and leaves it as it is.
    pub fn check_writable(path: &str) -> Result<()> {
        Self::open_as(path, MODE_READWRITE).map(drop)
    }

    /// The process's output stream, if it has one.
    pub fn output() -> Option<Self> {
        // SAFETY: only reads this process.
        Self::stream(unsafe { dos().Output() })
    }

    /// Where messages go so that they never enter a redirected result: the error stream, which a
    /// process need not have, or else its console.
    pub fn errors() -> Option<Self> {
        // SAFETY: only reads this process.
        Self::stream(unsafe { dos().ErrorOutput() })
            .or_else(|| Self::output().filter(Self::is_interactive))
            .or_else(|| Self::open("CONSOLE:").ok())
    }

    fn stream(handle: BPTR) -> Option<Self> {
        (handle != 0).then_some(Self { handle, held: None })
    }

    /// Another handle to the same file, which works for consoles but not for every file.
    pub fn duplicate(&self) -> Result<Self> {
        // SAFETY: the handle is open.
        Self::own(unsafe { dos().DupFileHandle(self.handle) })
    }

    pub fn handle(&self) -> BPTR {
        self.handle
    }

    /// Leaves the closing to whoever was given the handle.
    pub fn hand_over(self) {
        if let Some(held) = self.held {
            held.hand_over();
        }
    }

    /// Closes it, which is when some file systems first find the disk full.
    pub fn close(self) -> Result<()> {
        let (handle, ours) = (self.handle, self.held.is_some());
        self.hand_over();
        // SAFETY: the handle is ours, and no longer in the ledger.
        if ours && unsafe { dos().Close(handle) } == 0 {
            Err(last_error())
        } else {
            Ok(())
        }
    }

    pub fn is_interactive(&self) -> bool {
        // SAFETY: the handle is open.
        unsafe { dos().IsInteractive(self.handle) != 0 }
    }

    pub fn size(&self) -> Result<u64> {
        // SAFETY: the handle is open.
        u64::try_from(unsafe { dos().GetFileSize(self.handle) }).map_err(|_| last_error())
    }

    pub fn seek(&self, position: u32) -> Result<()> {
        // SAFETY: the handle is open.
        let moved = unsafe {
            dos().ChangeFilePosition(self.handle, position.into(), OFFSET_BEGINNING as i32)
        };
        if moved == 0 {
            Err(last_error())
        } else {
            Ok(())
        }
    }

    /// Returns how many bytes were read: 0 at the end.
    pub fn read(&self, into: &mut [u8]) -> Result<usize> {
        // SAFETY: the call writes at most that many bytes.
        let read = unsafe { dos().Read(self.handle, into.as_mut_ptr().cast(), into.len() as i32) };
        usize::try_from(read).map_err(|_| last_error())
    }

    /// Writes all of `bytes`, unbuffered.
    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        // SAFETY: the call reads that many bytes.
        let written = sleep::long(|| unsafe {
            dos().Write(self.handle, bytes.as_ptr().cast(), bytes.len() as i32)
        });
        if written as usize == bytes.len() {
            Ok(())
        } else {
            Err(last_error())
        }
    }
}

/// What a path names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Drawer,
}

pub fn kind(path: &str) -> Result<Kind> {
    let path = text::c_string(path);
    // SAFETY: the tag list is whole, and the answer is read before it is freed.
    unsafe {
        let data =
            dos().ExamineObject([tag_pointer(EX_StringNameInput, path.as_ptr()), END].as_ptr());
        let is_drawer =
            data.as_ref().ok_or_else(last_error)?.Type & FSO_TYPE_MASK == FSO_TYPE_DIRECTORY;
        dos().FreeDosObject(DOS_EXAMINEDATA, data.cast());
        Ok(if is_drawer { Kind::Drawer } else { Kind::File })
    }
}

/// The same as [`kind`], but only a lack of memory is an error: it says nothing of the file.
pub fn find(path: &str) -> Result<Option<Kind>> {
    match kind(path) {
        Err(Error::Dos(code)) if code == ERROR_NO_FREE_STORE as i32 => Err(Error::Memory),
        found => Ok(found.ok()),
    }
}

/// Whether a path leads to a file system, and not to a device such as `SER:`.
pub fn is_on_file_system(path: &str) -> bool {
    let path = text::c_string(path);
    // SAFETY: the name ends in a NUL.
    !path.as_bytes().contains(&b':') || unsafe { dos().IsFileSystem(path.as_ptr().cast()) != 0 }
}

/// Renames a file. It fails if `to` exists.
pub fn rename(from: &str, to: &str) -> Result<()> {
    let (from, to) = (text::c_string(from), text::c_string(to));
    // SAFETY: the names end in a NUL.
    let result = unsafe { dos().Rename(from.as_ptr().cast(), to.as_ptr().cast()) };
    (result != 0).then_some(()).ok_or_else(last_error)
}

pub fn delete(path: &str) -> Result<()> {
    let path = text::c_string(path);
    // SAFETY: the name ends in a NUL.
    let result = unsafe { dos().Delete(path.as_ptr().cast()) };
    (result != 0).then_some(()).ok_or_else(last_error)
}

/// Whether two paths lead to one file. Only a lack of memory is an error.
pub fn is_same(one: &str, other: &str) -> Result<bool> {
    let _quiet = NoRequesters::new()?;
    let lock = |path: &str| {
        let path = text::c_string(path);
        // SAFETY: the name ends in a NUL, and the lock is freed once.
        unsafe {
            let unlock = |[lock, ..]: [u32; 3]| dos().UnLock(lock);
            match dos().Lock(path.as_ptr().cast(), SHARED_LOCK as i32) {
                0 if last_error() == Error::Dos(ERROR_NO_FREE_STORE as i32) => Err(Error::Memory),
                0 => Ok(None),
                lock => Ok(Some((
                    lock,
                    Held::new(Order::Passive, [lock, 0, 0], unlock)?,
                ))),
            }
        }
    };
    Ok(match (lock(one)?, lock(other)?) {
        // SAFETY: both locks are held.
        (Some(one), Some(other)) => unsafe { dos().SameLock(one.0, other.0) == LOCK_SAME as i32 },
        _ => false,
    })
}
