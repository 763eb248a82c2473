//! Follows the programs and shared objects whose functions are wanted, and patches each loading of them.

use alloc::string::String;
use alloc::vec::Vec;
use core::mem;

use amiga::dos::segments;
use amiga::dos::tracking;
use amiga::text;
use hieronymus_capture::CallCounter;
use hieronymus_recording::{CountedId, Micros, ProbeFact, ProbeNote, RuntimeAddress};

use super::block::Block;
use super::code::{self, Reader, Segment};
use super::plan::CodeFile;
use super::routes::Routes;
use crate::os::Intake;

/// DOS tracks a file before it tells of it. It is taken to do that within so long.
const ANNOUNCEMENT_MICROS: Micros = 200_000;

/// A file that is wanted, and what has become of it.
struct Followed {
    file: CodeFile,
    /// Its name, and that of the file that it is loaded with, as DOS has them.
    name: Vec<u8>,
    loaded_with: Vec<u8>,
    /// By function.
    ids: Vec<CountedId>,
    was_seen: bool,
    /// The facts that have been noted, each with the index of its function, if it has one.
    noted: Vec<(ProbeFact, Option<usize>)>,
}

/// A loaded section whose functions have been patched, or refused.
struct Attached {
    segment: Segment,
    /// The index of its file.
    file: usize,
    /// When it was patched, while nothing has shown that this was before its first instruction.
    late_since: Option<Micros>,
    /// The address of each patch, and its branch.
    patches: Vec<(u32, u32)>,
}

#[derive(Default)]
pub struct LoadedFiles {
    files: Vec<Followed>,
    attached: Vec<Attached>,
}

impl LoadedFiles {
    pub fn new(files: Vec<CodeFile>, calls: &mut CallCounter) -> Self {
        let follow = |file: CodeFile| Followed {
            name: text::encode(&file.name).collect(),
            loaded_with: text::encode(&file.loaded_with).collect(),
            ids: (file
                .functions
                .iter()
                .map(|it| calls.add_function(it.function.clone())))
            .collect(),
            was_seen: false,
            noted: Vec::new(),
            file,
        };
        Self {
            files: files.into_iter().map(follow).collect(),
            attached: Vec::new(),
        }
    }

    /// Patches the loadings that are new. `is_running` says whether counting has begun.
    pub fn attach(
        &mut self,
        is_running: bool,
        routes: &mut Routes,
        calls: &mut CallCounter,
        intake: &mut Intake,
    ) {
        if self.files.is_empty() {
            return;
        }
        let is_wanted = |name: &[u8]| {
            self.files
                .iter()
                .any(|it| it.name.eq_ignore_ascii_case(name))
        };
        let segments = segments::of_files(&is_wanted).into_iter();
        let segments = Vec::from_iter(segments.filter_map(|address| self.segment_at(address)));
        let block = routes.block;
        let is_gone =
            |it: &mut Attached| !segments.contains(&(it.segment, it.file)) || !it.is_current(block);
        for mut gone in self.attached.extract_if(.., is_gone) {
            gone.note_if_late(Micros::MAX, &mut self.files, calls);
        }
        for &(segment, index) in &segments {
            let followed = &mut self.files[index];
            followed.was_seen = true;
            if self.attached.iter().any(|it| it.segment == segment) {
                continue;
            }
            let Some(patches) = followed.patch(segment, routes, calls, intake) else {
                continue;
            };
            let is_counted = followed
                .file
                .functions
                .iter()
                .any(|it| it.function.is_counted);
            let late_since =
                (is_running && is_counted && !patches.is_empty()).then(|| intake.now());
            intake
                .resolver
                .map
                .read_again(RuntimeAddress(block.stub(0)));
            calls.forget_sites();
            // The shell that is about to run the program is ignored until DOS tells of the command.
            if is_running {
                block.ignore_only([]);
            }
            self.attached.push(Attached {
                segment,
                file: index,
                late_since,
                patches,
            });
        }
        for it in self
            .attached
            .iter_mut()
            .filter(|it| it.late_since.is_some())
        {
            it.late_since
                .take_if(|_| self.files[it.file].is_being_loaded(it.segment, intake));
            it.note_if_late(intake.now(), &mut self.files, calls);
        }
        for &(segment, index) in &segments {
            let is_known = self
                .attached
                .iter()
                .any(|it| (it.segment.seglist, it.segment.date) == (segment.seglist, segment.date));
            if !is_known && segment.is_loaded() {
                self.files[index].note(ProbeFact::OtherBuild, None, intake.now(), calls);
            }
        }
    }

    /// Tells the map of the patched files: a program may end with no sample in it, and its calls need
    /// their module. This must wait until it has started, or the map takes it for no program's file.
    pub fn introduce(&self, intake: &mut Intake) {
        let (map, out) = (&mut intake.resolver.map, &mut intake.stream.out);
        for &(address, _) in self.attached.iter().filter_map(|it| it.patches.first()) {
            map.resolve_pc_alone(RuntimeAddress(address), out);
        }
    }

    /// The segment at an address, and the index of its file.
    fn segment_at(&self, address: u32) -> Option<(Segment, usize)> {
        tracking::find(address, |code| {
            let name = segments::file_name(code.name());
            let index = self
                .files
                .iter()
                .position(|it| it.name.eq_ignore_ascii_case(name))?;
            Some((Segment::of(code), index))
        })?
    }

    /// Notes the files that were never seen. Returns how many patches something else has taken the place of.
    pub fn finish(&mut self, calls: &mut CallCounter, time: Micros) -> u32 {
        for followed in self.files.iter_mut().filter(|it| !it.was_seen) {
            followed.note(ProbeFact::NotLoaded, None, time, calls);
        }
        let mut displaced = 0;
        for mut it in mem::take(&mut self.attached) {
            it.note_if_late(Micros::MAX, &mut self.files, calls);
            let is_displaced = |&&(address, branch): &&(u32, u32)| {
                it.segment.word(address).is_some_and(|word| word != branch)
            };
            displaced += it.patches.iter().filter(is_displaced).count() as u32;
        }
        displaced
    }
}

impl Attached {
    fn note_if_late(&mut self, now: Micros, files: &mut [Followed], calls: &mut CallCounter) {
        if let Some(time) = self
            .late_since
            .take_if(|time| now - *time > ANNOUNCEMENT_MICROS)
        {
            files[self.file].note(ProbeFact::Late, None, time, calls);
        }
    }

    /// The same file, loaded again within a fiftieth of a second, differs only in lacking our patches.
    fn is_current(&self, block: &Block) -> bool {
        let is_original = |&(address, branch): &(u32, u32)| {
            self.segment.word(address) == Some(code::original(block, address, branch))
        };
        self.patches.is_empty() || !self.patches.iter().all(is_original)
    }
}

impl Followed {
    /// Patches the functions in a segment. `None` if it is none of the file's sections.
    fn patch(
        &mut self,
        segment: Segment,
        routes: &mut Routes,
        calls: &mut CallCounter,
        intake: &Intake,
    ) -> Option<Vec<(u32, u32)>> {
        let mut reader = Reader::new(segment, routes.block);
        let memory = &mut |address| reader.word(address);
        let mut sections = self.file.sections.iter().enumerate();
        let (section, start) = sections.find_map(|(index, it)| {
            Some((index, it.locate(segment.start, segment.size, memory)?))
        })?;
        let (mut patches, mut lacks_a_free) = (Vec::new(), false);
        for index in 0..self.file.functions.len() {
            let wanted = &self.file.functions[index];
            // Those that free come first. Without one of them, any block might be a false leak.
            if wanted.section != section || lacks_a_free && wanted.function.signature.is_some() {
                continue;
            }
            let address = start + wanted.entry.first.at;
            let patched = wanted.entry.check(start, memory).and_then(|word| {
                code::patch(
                    segment,
                    address,
                    word,
                    routes,
                    (self.ids[index], &wanted.function),
                )
            });
            match patched {
                Ok(branch) => patches.push((address, branch)),
                Err(_) if !segment.is_loaded() => break,
                Err(refusal) => {
                    lacks_a_free |= wanted.function.frees();
                    self.note(refusal, Some(index), intake.now(), calls);
                }
            }
        }
        if lacks_a_free {
            self.note(ProbeFact::NoMalloc, None, intake.now(), calls);
        }
        Some(patches)
    }

    /// Whether `LoadSeg` has yet to return the program that a segment has come with.
    fn is_being_loaded(&self, segment: Segment, intake: &Intake) -> bool {
        let Some(seglist) = intake.resolver.map.system.file_being_loaded() else {
            return false;
        };
        let program = || segments::of_files(&|name| self.loaded_with.eq_ignore_ascii_case(name));
        let is_it = |&address: &u32| tracking::find(address, |it| it.seglist) == Some(seglist);
        segment.seglist == seglist || self.name != self.loaded_with && program().iter().any(is_it)
    }

    fn note(
        &mut self,
        fact: ProbeFact,
        function: Option<usize>,
        time: Micros,
        calls: &mut CallCounter,
    ) {
        let is_new = fact == ProbeFact::Late || !self.noted.contains(&(fact, function));
        if is_new && (function.is_some() || !self.file.is_optional) {
            self.noted
                .extend((fact != ProbeFact::Late).then_some((fact, function)));
            calls.note_probe(ProbeNote {
                fact,
                file: self.file.name.clone(),
                function: function.map_or(String::new(), |it| {
                    self.file.functions[it].function.name.clone()
                }),
                time,
            });
        }
    }
}
