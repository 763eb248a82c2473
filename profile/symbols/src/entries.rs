//! Finds functions by their names, in a file that need not be loaded, so that they can be patched.

use alloc::string::String;
use alloc::vec::Vec;

use hieronymus_patch::{Candidate, CodeSection, Entry, FileWord, judge};
use hieronymus_recording::ProbeFact;

use crate::code::Code;
use crate::elf::Elf;
use crate::fault::Fault;
use crate::labels::{Label, Search, Wanted};
use crate::naming::search_symbols;
use crate::placement::Placement;
use crate::relocations;
use crate::request::Request;
use crate::survey::{as_loaded, every_instruction};
use crate::system::System;
use crate::text::decode;

/// At how many places the functions of a debug file or a map are held against the code.
const CHECKED_PLACES: u32 = 256;
/// How many words tell a section in memory, and how many a function.
const LANDMARKS: u32 = 64;
const ENTRY_WORDS: u32 = 4;
/// DOS may not count a section's first word as the section's.
const FIRST_LANDMARK: u32 = 4;

/// What a search of a file has found.
#[derive(Default)]
pub struct FoundFunctions {
    /// Whether the file, or one beside it, names any functions.
    pub has_names: bool,
    pub sections: Vec<CodeSection>,
    /// In order of address. A function with several names comes once for each.
    pub functions: Vec<FoundFunction>,
}

pub struct FoundFunction {
    pub symbol: String,
    /// The source file of a static function, or empty.
    pub source: String,
    /// Its link address.
    pub start: u32,
    /// The index of its section among the sections, and its distance from that one's start.
    pub section: usize,
    pub offset: u32,
    /// Its first words, or why it cannot be patched.
    pub entry: Result<Entry, ProbeFact>,
    /// Its debug data shows that the compiler has also put copies of it into callers.
    pub is_inlined: bool,
}

/// The functions whose symbols are `wanted`, from the same files that name samples. `None` if the file
/// at `path` is no PowerPC program, or cannot be read.
pub fn find_functions(
    system: &dyn System,
    path: &str,
    places: &[String],
    wanted: Wanted,
) -> Option<FoundFunctions> {
    // Its frame offsets are link addresses.
    let module = as_loaded(system, path)?;
    let bytes: u32 = module.segments.iter().filter_map(|it| it.size).sum();
    let offsets = every_instruction(&module, (bytes / 4 / CHECKED_PLACES + 1) as usize);
    let request = Request {
        module: &module,
        slots: &[],
        code: &[],
        offsets: &offsets,
        unsettled: &[],
        known: None,
        lines: false,
        inlined: false,
        places,
    };
    let search = Search {
        wanted,
        matches: Vec::new(),
        is_complete: false,
        inlined: None,
    };
    let ((elf, placements), mut search, has_names) = search_symbols(system, &request, search)?;
    search.matches.retain(|it| !it.name.ends_with(b"@plt"));
    sort::by(&mut search.matches, |a, b| {
        (a.start, &a.name, b.size).cmp(&(b.start, &b.name, a.size))
    });
    (search.matches).dedup_by(|a, b| (a.start, &a.name) == (b.start, &b.name));
    let mut found = FoundFunctions {
        has_names,
        ..FoundFunctions::default()
    };
    // The loader and the program write to the others, such as `.plt` and `.got`.
    for placement in placements
        .iter()
        .filter(|it| !elf.sections[it.section].is_writable())
    {
        found.add_section(system, &elf, placement, &search).ok()?;
    }
    Some(found)
}

impl FoundFunctions {
    fn add_section(
        &mut self,
        system: &dyn System,
        elf: &Elf,
        placement: &Placement,
        search: &Search,
    ) -> Result<(), Fault> {
        let (addresses, inlined) = (&placement.frames, search.inlined.as_deref());
        let labels = || (search.matches.iter()).filter(|it| addresses.contains(&it.start));
        if labels().next().is_none() {
            return Ok(());
        }
        let size = addresses.len() as u32;
        let mut code = Code::in_file(&*elf.file, core::slice::from_ref(placement));
        let spread = (FIRST_LANDMARK.min(size / 8 * 4)..size & !3)
            .step_by(4 * (size / 4 / LANDMARKS) as usize + 4);
        let words_of = |label: &Label| {
            let at = (label.start - addresses.start) & !3;
            (at..(at + 4 * ENTRY_WORDS).min(size & !3)).step_by(4)
        };
        let places = sort::unique(spread.clone().chain(labels().flat_map(words_of)));
        let read = |at| {
            let (value, relocated) = (code.word(addresses.start + at)?, 0);
            Some(FileWord {
                at,
                value,
                relocated,
            })
        };
        let words: Option<Vec<_>> = places.into_iter().map(read).collect();
        let mut words = words.ok_or(Fault::Damaged)?;
        relocations::mark(system, elf, placement.section, &mut words)?;
        let word = |at: u32| words[words.partition_point(|it| it.at < at)];

        let mut called = None;
        let mut whole = Code::in_file(&*elf.file, core::slice::from_ref(placement));
        let mut is_called = |at| {
            let called = called.get_or_insert_with(|| whole.called_in(addresses));
            called.binary_search(&at).is_ok()
        };
        for label in labels().take_while(|_| !system.interrupted()) {
            let symbol = decode(&label.name);
            let candidate = Candidate {
                symbol: &symbol,
                start: label.start,
                size: Some(label.size).filter(|&size| size != 0 && label.is_function()),
            };
            let verdict = judge(&candidate, &mut |at| code.word(at), &mut is_called);
            let mut words = words_of(label).map(word);
            let entry = verdict.and_then(|()| {
                let (first, following) = (words.next().ok_or(ProbeFact::NotCode)?, words.collect());
                Ok(Entry { first, following })
            });
            self.functions.push(FoundFunction {
                source: decode(&label.file),
                start: label.start,
                section: self.sections.len(),
                offset: label.start - addresses.start,
                entry,
                is_inlined: inlined.is_some_and(|it| it.binary_search(&label.start).is_ok()),
                symbol,
            });
        }
        let landmarks = spread.map(word).collect();
        self.sections.push(CodeSection { size, landmarks });
        Ok(())
    }
}

/// The names of the shared objects that the program at `path` is linked with.
pub fn shared_objects(system: &dyn System, path: &str) -> Vec<String> {
    let elf = system.open(path).and_then(|it| Elf::read(path, it).ok());
    elf.and_then(|elf| elf.needed()).unwrap_or_default()
}
