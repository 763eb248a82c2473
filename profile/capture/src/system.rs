//! What the module map asks of the OS.

use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use hieronymus_recording::{Fingerprint, Micros, Module, ModuleKind, NoModule, RuntimeAddress};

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

    /// A checksum that changes when a library or device comes or goes.
    fn library_list(&mut self) -> u32;

    /// The present time, on the clock that samples are timed by.
    fn now(&mut self) -> Micros;

    /// The date that a file would get if it were loaded now.
    fn today(&mut self) -> LoadDate;

    /// The times that a date may stand for.
    fn time_of(&mut self, date: LoadDate) -> Range<Micros>;

    /// Whether [`next_load`](Self::next_load) tells of every `LoadSeg`.
    fn announces_loads(&self) -> bool;

    /// Takes the oldest announcement.
    fn next_load(&mut self) -> Option<Load>;

    /// The time of the last announcement of this seglist, taken or not, if it is a recent one.
    fn loaded_at(&self, seglist: Seglist) -> Option<Micros>;
}

/// DOS's handle of a loaded file. A later loading often gets the same one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Seglist(pub u32);

/// When a file was loaded, in DOS's ticks of a fiftieth of a second. It wraps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LoadDate(pub u32);

impl LoadDate {
    pub const TICK: Micros = 20_000;

    /// The times that it may stand for, if `today` is the date at the time `now`. A date that lies
    /// ahead is from before the clock was set back, and is taken to be long ago.
    pub fn times(self, today: Self, now: Micros) -> Range<Micros> {
        let Ok(ticks) = Micros::try_from(today.0.wrapping_sub(self.0).cast_signed()) else {
            return 0..0;
        };
        let age = ticks * Self::TICK;
        now.saturating_sub(age + Self::TICK)..(now + Self::TICK).saturating_sub(age)
    }

    pub(crate) fn is_after(self, other: Self) -> bool {
        self.0.wrapping_sub(other.0).cast_signed() > 0
    }

    /// Whether the two files may have been loaded together.
    pub(crate) fn is_near(self, other: Self) -> bool {
        self.0.wrapping_sub(other.0).cast_signed().unsigned_abs() <= 2
    }
}

/// One loading of a file, which all its segments share.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Loading {
    pub seglist: Seglist,
    pub date: LoadDate,
    pub name_hash: u32,
}

/// `LoadSeg` has loaded a file, none of whose code has run yet.
#[derive(Clone, Copy)]
pub struct Load {
    pub time: Micros,
    pub seglist: Seglist,
}

/// A segment of a module, as the OS knows it now. All ranges hold the address that was asked for.
pub struct LoadedCode<'a> {
    pub name: &'a [u8],
    pub kind: ModuleKind,
    /// The code is not a module's, but our stubs that count calls.
    pub is_stubs: bool,
    pub seglist: Seglist,
    pub date: LoadDate,
    /// Frame offsets count from here.
    pub start: RuntimeAddress,
    /// The size of the file's section, if the OS tells it exactly.
    pub size: Option<u32>,
    /// Addresses that are in this segment. It may go on beyond them.
    pub known: Range<RuntimeAddress>,
    /// Addresses whose words are also in the file's section, unlike any header or padding.
    pub in_section: Range<RuntimeAddress>,
    /// The words that may be read, and the address of the first.
    pub words: &'a [u32],
    pub first_word: RuntimeAddress,
    /// If any of the words may be our own patch: what stood at an address, in the place of a word.
    pub original: Option<&'a dyn Fn(u32, u32) -> u32>,
}

impl LoadedCode<'_> {
    /// The word that the loader put at `address`, where `word` is now.
    #[inline]
    pub(crate) fn unpatched(&self, address: u32, word: u32) -> u32 {
        self.original
            .map_or(word, |original| original(address, word))
    }

    /// The fingerprint of a range, as far as it may be read.
    pub(crate) fn fingerprint(&self, range: Range<u32>) -> Fingerprint {
        let (first, words) = self.words_in(range);
        let start = first - self.start.0;
        let word =
            |at: u32| Some(self.unpatched(self.start.0 + at, words[(at - start) as usize / 4]));
        let unpatched = |_| Fingerprint::of(start, size_of_val(words) as u32, word);
        (self.original.and_then(unpatched)).unwrap_or_else(|| Fingerprint::of_words(start, words))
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
