//! What the module map asks of the OS.

use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use hieronymus_recording::{Module, ModuleKind, NoModule, RuntimeAddress};

/// The OS's knowledge of loaded code. Every call is slow.
pub trait System {
    /// Shows the code at `address` to `visit`, or says why there is none. The code cannot unload
    /// meanwhile, and so `visit` must not wait or allocate.
    fn visit(
        &mut self,
        address: RuntimeAddress,
        visit: &mut dyn FnMut(&LoadedCode),
    ) -> Result<(), NoModule>;

    /// The fullest path that is known for the code at `address`, which has this name.
    fn path(&mut self, address: RuntimeAddress, name: &[u8]) -> String;

    /// The interfaces of the libraries and devices that live in each of these modules.
    fn interfaces(&mut self, modules: &[&Module]) -> Vec<Vec<Interface>>;
}

/// A segment of a module, as the OS knows it now. All ranges hold the address that was asked for.
pub struct LoadedCode<'a> {
    pub name: &'a [u8],
    pub kind: ModuleKind,
    /// It is no module, but the stubs that count calls.
    pub is_stubs: bool,
    /// The same for all segments of one loading of a file, and different for a later loading.
    pub loading: [u32; 2],
    /// Frame offsets count from here.
    pub start: RuntimeAddress,
    /// Only if it is exactly that of the file's section.
    pub size: Option<u32>,
    /// Addresses that are in this segment. It may go on beyond them.
    pub known: Range<RuntimeAddress>,
    /// Addresses whose words are also in the file's section, unlike any header or padding.
    pub in_section: Range<RuntimeAddress>,
    /// The words that may be read, and the address of the first.
    pub words: &'a [u32],
    pub first_word: RuntimeAddress,
}

impl LoadedCode<'_> {
    /// The word at a distance from `start`, if it may be read.
    pub(crate) fn word(&self, distance: u32) -> Option<u32> {
        let address = self.start.0.checked_add(distance)?;
        let index = address.checked_sub(self.first_word.0)? / 4;
        self.words.get(index as usize).copied()
    }

    /// The words of a range, as far as they may be read, and the address of the first.
    pub(crate) fn words_in(&self, range: Range<u32>) -> (u32, &[u32]) {
        let index = |address: u32| {
            (address.saturating_sub(self.first_word.0) as usize / 4).min(self.words.len())
        };
        let words = &self.words[index(range.start)..index(range.end)];
        (range.start.max(self.first_word.0), words)
    }
}

/// The function table of one interface of a library or device.
pub struct Interface {
    pub library: String,
    pub name: String,
    /// Each slot that is not null: its distance from the interface pointer, and what it holds.
    pub slots: Vec<(u32, RuntimeAddress)>,
}
