//! What naming needs from the machine it runs on.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;

use hieronymus_recording::{LinkAddress, RuntimeAddress};

/// Files and loaded code. Paths are the module's own and the caller's places, joined by `/`.
pub trait System {
    /// Opens a file for reading, whatever the letter case of its name.
    fn open(&self, path: &str) -> Option<Box<dyn File + '_>>;

    fn is_drawer(&self, path: &str) -> bool;

    /// The paths of files of this name to try before all others, such as cached copies.
    fn find_first(&self, _name: &str) -> Vec<String> {
        Vec::new()
    }

    /// The paths of further files of this name, such as those below the user's directories.
    fn find(&self, _name: &str) -> Vec<String> {
        Vec::new()
    }

    /// Calls `visit` for each entry of an ELF file's symbol table, in order.
    ///
    /// The file is open meanwhile, and its section headers have been checked. If this returns
    /// `false`, as it does by default, the table is read through [`Self::open`] instead.
    fn scan_symbols(&self, _path: &str, _visit: &mut dyn FnMut(&Symbol)) -> bool {
        false
    }

    /// Copies a Kickstart module's code, if it is safe to read.
    ///
    /// The bytes never cross a 4 KB page, but may lie beyond the module, whose size is unknown.
    fn read_code(&self, _address: RuntimeAddress, _into: &mut [u8]) -> bool {
        false
    }

    /// Whether the user has asked to stop. Naming then ends soon, with what it has.
    fn interrupted(&self) -> bool {
        false
    }
}

/// An open file.
pub trait File {
    fn size(&self) -> u32;

    /// Fills `into` from position `at`, or returns `false`.
    fn read_at(&self, at: u32, into: &mut [u8]) -> bool;
}

impl File for &[u8] {
    fn size(&self) -> u32 {
        u32::try_from(self.len()).unwrap_or(u32::MAX)
    }

    fn read_at(&self, at: u32, into: &mut [u8]) -> bool {
        let bytes = self.get(at as usize..).and_then(|b| b.get(..into.len()));
        bytes.map(|bytes| into.copy_from_slice(bytes)).is_some()
    }
}

impl File for Vec<u8> {
    fn size(&self) -> u32 {
        self.as_slice().size()
    }

    fn read_at(&self, at: u32, into: &mut [u8]) -> bool {
        self.as_slice().read_at(at, into)
    }
}

/// Files in memory, each with its path.
impl System for &[(&str, &[u8])] {
    fn open(&self, path: &str) -> Option<Box<dyn File + '_>> {
        let (_, bytes) = self.iter().find(|f| f.0.eq_ignore_ascii_case(path))?;
        Some(Box::new(*bytes))
    }

    fn is_drawer(&self, path: &str) -> bool {
        let inside = |file: &str| file.strip_prefix(path).is_some_and(|f| f.starts_with('/'));
        self.iter().any(|file| inside(file.0))
    }
}

/// An `Elf32_Sym`, as it stands in the file, with its name.
#[derive(Clone, Copy, Debug)]
pub struct Symbol<'a> {
    /// The name, without its closing zero.
    pub name: &'a [u8],
    /// `st_value`
    pub value: LinkAddress,
    /// `st_size`
    pub size: u32,
    /// `st_info`
    pub info: u8,
    /// `st_shndx`
    pub section: u16,
}
