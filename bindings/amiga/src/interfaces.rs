//! The function tables of the libraries and devices that are in memory.
//!
//! Nothing here calls a library. `GetInterface` can run its `Clone`, which allocates, and opening
//! it could load it or run its code for a new user.

use alloc::string::String;
use alloc::vec::Vec;
use core::ffi::CStr;
use core::ops::Range;

use amiga_sys::{ExtendedLibrary, IFLF_CLONED, InterfaceData, LIBABI_68K, Library, NT_LIBRARY};

use crate::system::{Forbid, exec, system};
use crate::task::nodes;
use crate::text;

/// An interface's slots beyond this many bytes are left out. AmiSSL's, the largest known, end at 22 KB.
const LARGEST_INTERFACE: u32 = 1 << 16;
/// Room for the slots of a library at the first try.
const USUAL_SLOTS: usize = 1024;
const MOST_TABLES: usize = 16;
const LONGEST_NAME: usize = 64;
const MOST_LIBRARIES: usize = 1024;

type Name = heapless::Vec<u8, LONGEST_NAME>;

/// One interface of a library or device.
pub struct Table {
    pub library: String,
    pub name: String,
    pub interface: Listed,
    /// The interface's `IFLF_` flags, and how often its library is open.
    pub flags: u32,
    pub openers: u16,
    /// Each slot that is not null: its distance from the interface pointer, and what it holds.
    pub slots: Vec<(u32, u32)>,
}

/// Where an interface was listed. It may have gone since, so each use looks for it again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Listed {
    base: u32,
    data: u32,
}

impl Listed {
    /// `IExec`.
    pub fn exec() -> Self {
        Self {
            base: system().base() as u32,
            data: exec().0.as_ptr() as u32,
        }
    }

    /// What a slot holds now, unless the interface has gone.
    pub fn read(self, position: u32) -> Option<u32> {
        let alone = Forbid::new();
        // SAFETY: the interface is there while we hold `Forbid()`, and as large as it says.
        unsafe {
            let base = bases(&alone).find(|&base| base as u32 == self.base)?;
            let data = interfaces_of(base).find(|&data| data as u32 == self.data)?;
            let is_slot = position.is_multiple_of(4) && slot_bytes(data).contains(&position);
            is_slot.then(|| slot(data, position))
        }
    }

    /// Puts `new` in a slot if that still holds `old`. Returns whether it has.
    ///
    /// # Safety
    /// `new` must do what `old` does, in any context and for as long as the machine runs.
    pub unsafe fn replace(self, position: u32, old: u32, new: u32) -> bool {
        let _alone = Forbid::new();
        // SAFETY: `read` has found the interface, and the caller vouches for the function.
        self.read(position) == Some(old) && unsafe { set_slot(self.data as _, position, new) }
    }
}

/// Offers what each slot of every listed interface holds to `replacement`.
///
/// # Safety
/// `replacement` must not wait or allocate, and what it returns is as for [`Listed::replace`].
pub unsafe fn replace_everywhere(replacement: &dyn Fn(u32) -> Option<u32>) {
    let alone = Forbid::new();
    // SAFETY: passed on to the caller.
    unsafe {
        for data in bases(&alone).flat_map(|base| interfaces_of(base)) {
            for position in slot_bytes(data).step_by(4) {
                if let Some(new) = replacement(slot(data, position)) {
                    set_slot(data, position, new);
                }
            }
        }
    }
}

/// Whether an address is of PowerPC code, and not of data or 68k code.
pub fn is_native(address: u32) -> bool {
    // SAFETY: the call only looks at the attributes of a page.
    address.is_multiple_of(4) && unsafe { exec().IsNative(address as *const _) } != 0
}

/// # Safety
/// The interface must be there, here and in the next two functions.
unsafe fn slot_bytes(data: *const InterfaceData) -> Range<u32> {
    // SAFETY: passed on to the caller.
    let size = unsafe { (*data).PositiveSize };
    size_of::<InterfaceData>() as u32..size.min(LARGEST_INTERFACE) & !3
}

unsafe fn slot(data: *const InterfaceData, position: u32) -> u32 {
    // SAFETY: passed on to the caller.
    unsafe { data.byte_add(position as usize).cast::<u32>().read() }
}

/// Changes one slot through `SetMethod`. Returns `false` if the interface is protected.
unsafe fn set_slot(data: *const InterfaceData, position: u32, new: u32) -> bool {
    // SAFETY: passed on to the caller.
    let old = unsafe { exec().SetMethod(data.cast_mut().cast(), position as i32, new as _) };
    !old.is_null()
}

/// The names of the libraries and devices that are in memory, each with whether it is a library.
pub fn libraries() -> Vec<(String, bool)> {
    let mut found = Vec::with_capacity(MOST_LIBRARIES);
    let alone = Forbid::new();
    // SAFETY: nothing is allocated, because the capacity is not passed.
    unsafe {
        for base in bases(&alone).take(MOST_LIBRARIES) {
            let is_library = u32::from((*base).lib_Node.ln_Type) == NT_LIBRARY;
            found.push((copy(name_of(base)), is_library));
        }
    }
    drop(alone);
    let decode = |(name, is_library): &(Name, bool)| (text::decode(name), *is_library);
    found.iter().map(decode).collect()
}

fn copy(name: &[u8]) -> Name {
    Name::from_slice(name).unwrap_or_default()
}

/// The bases of all libraries and devices. One is expunged only under `Forbid()`.
///
/// # Safety
/// Nothing may wait or allocate while the iterator or its items are in use.
unsafe fn bases(_: &Forbid) -> impl Iterator<Item = *mut Library> {
    let base = system().base();
    // SAFETY: passed on to the caller.
    unsafe { nodes(&raw const (*base).LibList).chain(nodes(&raw const (*base).DeviceList)) }
        .map(|node| node.cast())
}

/// Changes when a library or device comes or goes.
pub fn checksum() -> u32 {
    let alone = Forbid::new();
    // SAFETY: only the nodes are read.
    unsafe {
        bases(&alone).fold(0, |sum: u32, base| {
            (sum.rotate_left(7) ^ base as u32).wrapping_add((*base).lib_Node.ln_Name as u32)
        })
    }
}

/// The version and revision of a library or device, if it is in memory.
pub fn version(name: &CStr) -> Option<(u16, u16)> {
    let alone = Forbid::new();
    // SAFETY: it is read before the `Forbid()` ends.
    unsafe {
        let base = bases(&alone).find(|&base| name_of(base) == name.to_bytes())?;
        Some(((*base).lib_Version, (*base).lib_Revision))
    }
}

/// The libraries and devices that were in memory at one moment. It finds many by name for the price
/// of reading each name once.
pub struct Directory {
    entries: Vec<DirectoryEntry>,
}

struct DirectoryEntry {
    /// The [`key`] of the name.
    key: u32,
    base: u32,
}

impl Directory {
    pub fn read() -> Self {
        let mut entries = Vec::with_capacity(MOST_LIBRARIES);
        let alone = Forbid::new();
        // SAFETY: nothing is allocated, because the capacity is not passed.
        unsafe {
            let entry = |base| DirectoryEntry {
                key: key(name_of(base)),
                base: base as u32,
            };
            entries.extend(bases(&alone).take(MOST_LIBRARIES).map(entry));
        }
        Self { entries }
    }

    /// The interfaces of the libraries and devices whose names, without a drawer, are `name` in any letter case, if they
    /// are still there. Clones and the managers' interfaces are left out.
    pub fn tables(&self, name: &[u8]) -> Vec<Table> {
        let wanted = key(name);
        let found = self.entries.iter().filter(|entry| entry.key == wanted);
        found.flat_map(|entry| tables(entry.base, name)).collect()
    }
}

/// A hash of a name without its drawer, the same in any letter case.
fn key(name: &[u8]) -> u32 {
    name.iter().fold(0, |key: u32, &byte| match byte {
        b'/' | b':' => 0,
        _ => key.wrapping_mul(31).wrapping_add((byte | 0x20).into()),
    })
}

fn tables(address: u32, name: &[u8]) -> Vec<Table> {
    let mut room = USUAL_SLOTS;
    loop {
        match read_tables(address, name, room) {
            Ok(tables) => return tables,
            Err(needed) => room = needed,
        }
    }
}

/// Nothing may be allocated under `Forbid()`. If the slots need more `room`, the error says how much.
fn read_tables(address: u32, name: &[u8], room: usize) -> Result<Vec<Table>, usize> {
    let is_wanted = |full: &[u8]| {
        let (drawer, file) = full.split_at(full.len().saturating_sub(name.len()));
        matches!(drawer.last(), None | Some(b'/' | b':')) && file.eq_ignore_ascii_case(name)
    };
    let mut slots = Vec::with_capacity(room);
    let mut found = heapless::Vec::<_, MOST_TABLES>::new();
    let alone = Forbid::new();
    // SAFETY: an interface is as large as it says. Nothing is allocated, because the capacity is
    // not passed.
    unsafe {
        let base = bases(&alone).find(|&base| base as u32 == address);
        if let Some(base) = base.filter(|&base| is_wanted(name_of(base))) {
            for data in interfaces_of(base) {
                let name = text::c_bytes((*data).Link.ln_Name, LONGEST_NAME);
                let is_listed = !name.starts_with(b"__") && (*data).Flags & IFLF_CLONED == 0;
                if !is_listed || (*data).Version != 1 || found.is_full() {
                    continue;
                }
                let (first, positions) = (slots.len(), slot_bytes(data).step_by(4));
                if first + positions.len() > room {
                    return Err(2 * (first + positions.len()));
                }
                for position in positions {
                    let address = slot(data, position);
                    slots.extend((address != 0).then_some((position, address)));
                }
                let table = Table {
                    library: String::new(),
                    name: String::new(),
                    interface: Listed {
                        base: base as u32,
                        data: data as u32,
                    },
                    flags: (*data).Flags,
                    openers: (*base).lib_OpenCnt,
                    slots: Vec::new(),
                };
                _ = found.push((table, copy(name_of(base)), copy(name), first..slots.len()));
            }
        }
    }
    drop(alone);
    let table = |(table, library, name, range): &(Table, Name, Name, Range<usize>)| Table {
        library: text::decode(library),
        name: text::decode(name),
        slots: slots[range.clone()].into(),
        ..*table
    };
    Ok(found.iter().map(table).collect())
}

/// # Safety
/// The library must stay for `'a`.
unsafe fn name_of<'a>(base: *mut Library) -> &'a [u8] {
    // SAFETY: passed on to the caller.
    unsafe { text::c_bytes((*base).lib_Node.ln_Name, LONGEST_NAME) }
}

/// A native library lists its interfaces in a struct that follows its base.
///
/// # Safety
/// The library must stay while the iterator or its items are in use.
unsafe fn interfaces_of(base: *mut Library) -> impl Iterator<Item = *const InterfaceData> {
    // SAFETY: passed on to the caller. The list is followed only if the struct points back.
    unsafe {
        let extension = (u32::from((*base).lib_ABIVersion) != LIBABI_68K)
            .then(|| {
                base.byte_add((*base).lib_PosSize.into())
                    .cast::<ExtendedLibrary>()
            })
            .filter(|&extension| (*extension).Parent == base);
        let list = extension.map(|extension| nodes(&raw const (*extension).Interfaces));
        list.into_iter()
            .flatten()
            .map(|node| node.cast_const().cast())
    }
}
