//! The order in which the sources of names are tried.

use alloc::boxed::Box;
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::cell::Cell;

use hieronymus_recording::{FunctionKind, NameProblem, NameSource, Names, Section};

use crate::code::{Code, Memory};
use crate::debug_file::{self, fit_code, fit_names};
use crate::elf::{Elf, is_elf};
use crate::fault::Fault;
use crate::functions::{Extent, Functions};
use crate::labels::{Labels, Search};
use crate::merge::merge;
use crate::placement::Placement;
use crate::problems::Problems;
use crate::reader::Watched;
use crate::request::{FileRole, Request, UsedFile};
use crate::search::{Candidate, Candidates};
use crate::supplements::Supplements;
use crate::system::{File, System};
use crate::text::{SourceFiles, file_name};
use crate::{callers, checksums, code_traits, lines, map, plt, section_search, slots, symtab};

/// Finds the best names there are for a module's sampled offsets.
pub fn name(system: &dyn System, request: &Request) -> Names {
    name_and_list_files(system, request).0
}

/// Like [`name`], and also gives the files that were used.
pub fn name_and_list_files(system: &dyn System, request: &Request) -> (Names, Vec<UsedFile>) {
    let mut naming = Naming::new(system, request, None);
    let offsets = Some(request.offsets).filter(|offsets| offsets.is_sorted());
    let offsets = offsets.unwrap_or_default();
    if !offsets.is_empty() {
        naming.read_all();
    }
    naming.functions.local.sort_unstable();
    let mut names = Names {
        local: naming.functions.local,
        module: request.module.id,
        functions: naming.functions.list,
        files: naming.files.into_list(),
        ..naming.names
    };
    if let Some(known) = request.known {
        names = merge(known, names, offsets);
    }
    if !offsets.is_empty() && !system.interrupted() {
        names.problems = naming.problems.explain(request, &names);
    }
    (names, naming.used)
}

/// Shows `search` the symbols of each file that naming would trust. Returns the file with the code, and
/// whether there were any symbols.
pub fn search_symbols<'a>(
    system: &'a dyn System,
    request: &'a Request<'a>,
    search: Search<'a>,
) -> Option<(Program<'a>, Search<'a>, bool)> {
    let mut naming = Naming::new(system, request, Some(search));
    let (program, companions) = naming.read_programs();
    let (elf, placements) = program.as_ref()?;
    naming.read_companions(
        companions,
        &program,
        &mut Code::in_file(&*elf.file, placements),
    );
    Some((program?, naming.search?, naming.problems.has_symbols))
}

/// The file whose code is the module's.
pub type Program<'a> = (Elf<'a>, Vec<Placement>);

/// A file without code, which can only be checked once the program has been looked for.
enum Companion<'a> {
    Debug(Elf<'a>),
    Map(Box<dyn File + 'a>),
}

struct Naming<'a> {
    system: &'a dyn System,
    request: &'a Request<'a>,
    names: Names,
    functions: Functions<'a>,
    files: SourceFiles,
    problems: Problems,
    used: Vec<UsedFile>,
    /// The module's own file has been rebuilt, and so probably have those beside it.
    is_rebuilt: bool,
    /// A read has failed, so a file that does not match may still be of this build.
    read_failed: Rc<Cell<bool>>,
    /// Symbols are wanted by name. The request's offsets then only serve to check the files.
    search: Option<Search<'a>>,
}

impl<'a> Naming<'a> {
    fn new(system: &'a dyn System, request: &'a Request<'a>, search: Option<Search<'a>>) -> Self {
        Self {
            system,
            request,
            names: Names::default(),
            functions: Functions::new(request.module),
            files: SourceFiles::default(),
            problems: Problems::default(),
            used: Vec::new(),
            is_rebuilt: false,
            read_failed: Rc::default(),
            search,
        }
    }

    fn read_all(&mut self) {
        let (program, companions) = self.read_programs();
        let memory = Memory(self.system);
        let mut code = match &program {
            Some((elf, placements)) => Code::in_file(&*elf.file, placements),
            None => Code::in_memory(&memory, self.request.module),
        };
        self.read_companions(companions, &program, &mut code);
        self.read_slots(&mut code);
        let unnamed = self.unnamed();
        if self.functions.add_unnamed(self.system, &unnamed, &mut code) {
            self.names.source = self.names.source.max(NameSource::Code);
        }
        let (functions, unsettled) = (&self.functions.list, self.request.unsettled);
        self.names.callers = callers::settle(
            self.system,
            functions,
            self.names.source,
            unsettled,
            &mut code,
        );
        if program.is_some() {
            let (functions, offsets) = (&self.functions.list, self.request.offsets);
            self.names.traits = code_traits::find(self.system, functions, offsets, &mut code);
        }
    }

    fn read_companions(
        &mut self,
        companions: Vec<(Candidate, Companion)>,
        program: &Option<Program>,
        code: &mut Code,
    ) {
        for (candidate, companion) in companions {
            if !self.is_done() {
                let result = self.read_companion(&candidate, companion, program, code);
                self.note(&candidate, result);
            }
        }
    }

    /// An empty list for a source of the program's own symbols.
    fn labels<'b>(&self, offsets: &'b [u32]) -> Labels<'b>
    where
        'a: 'b,
    {
        let mut labels = Labels::new(offsets);
        labels.wanted =
            (self.search.as_ref()).and_then(|it| (!it.is_complete).then_some(it.wanted));
        labels
    }

    fn unnamed(&self) -> Vec<u32> {
        self.functions.unnamed(self.request.offsets)
    }

    /// How many functions, lines and inlined calls are known.
    fn found(&self) -> [usize; 3] {
        let Names { lines, inlined, .. } = &self.names;
        [self.functions.list.len(), lines.len(), inlined.len()]
    }

    fn wants_lines(&self) -> bool {
        self.request.lines && self.names.lines.is_empty()
    }

    /// The file that has given the lines also has the inlined calls, if there are any.
    fn wants_inlined(&self) -> bool {
        let has_debug_data = !self.names.lines.is_empty() || !self.names.inlined.is_empty();
        cfg!(feature = "inlined") && self.request.inlined && !has_debug_data
    }

    fn is_done(&self) -> bool {
        let wants_more = match &self.search {
            Some(search) => !search.is_complete || search.inlined.is_none(),
            None => self.wants_lines() || self.wants_inlined() || !self.unnamed().is_empty(),
        };
        !wants_more || self.system.interrupted()
    }

    fn note(&mut self, candidate: &Candidate, result: Result<(), Fault>) {
        match result.err().filter(|_| candidate.expected) {
            Some(Fault::OtherBuild) if self.read_failed.get() => {
                self.problems.add_fault(Fault::Damaged, &candidate.path);
            }
            Some(fault) => self.problems.add_fault(fault, &candidate.path),
            None => {}
        }
    }

    fn accept(&mut self, path: &str, role: FileRole) {
        let path = path.into();
        self.used.push(UsedFile { path, role });
    }

    /// Takes names from the files that have code, and sets the others aside.
    fn read_programs(&mut self) -> (Option<Program<'a>>, Vec<(Candidate, Companion<'a>)>) {
        let (system, request) = (self.system, self.request);
        let (mut program, mut companions, mut maps) = (None, Vec::new(), Vec::new());
        let (mut candidates, mut tried) = (Candidates::new(system, request), 0);
        let mut opened = Vec::new();
        while let Some(mut candidate) = candidates.get(tried) {
            tried += 1;
            let Some(file) = system.open(&candidate.path) else {
                continue;
            };
            opened.push(file_name(&candidate.path).to_ascii_lowercase());
            let file: Box<dyn File + 'a> = Box::new(Watched(file, self.read_failed.clone()));
            if !is_elf(&*file) {
                maps.push((candidate, Companion::Map(file)));
                continue;
            }
            let own_name = file_name(&request.module.path);
            let is_own = file_name(&candidate.path).eq_ignore_ascii_case(own_name);
            let result = match Elf::read(&candidate.path, file) {
                Ok(elf) if elf.is_debug_only() => {
                    companions.push((candidate, Companion::Debug(elf)));
                    continue;
                }
                elf => elf.and_then(|elf| {
                    let placements = self.place(&elf)?;
                    candidate.expected = true;
                    candidates.add_linked(system, request, &elf);
                    let (found, used) = (self.found(), self.used.len());
                    let result = self.read_program(&elf, &placements, is_own);
                    // A rebuild with the same code that adds nothing must not be kept as this run's.
                    if program.is_some() && self.found() == found {
                        self.used.truncate(used);
                    }
                    program.get_or_insert((elf, placements));
                    result
                }),
            };
            self.is_rebuilt |= is_own && candidate.expected && result == Err(Fault::OtherBuild);
            self.note(&candidate, result);
            if self.is_done() {
                break;
            }
        }
        if let Some((elf, _)) = &program {
            self.problems.program = Some(elf.path.clone());
            let link = elf.linked_file(".gnu_debuglink");
            self.problems.missing_link = link.filter(|l| !opened.contains(&l.to_ascii_lowercase()));
        }
        companions.append(&mut maps);
        (program, companions)
    }

    /// Finds the module's segments in a file that has code, unless it is of another build.
    ///
    /// The sampled code vouches for the first such file, in this naming or an earlier one. Any
    /// further file must have all the same code as that.
    fn place(&mut self, elf: &Elf) -> Result<Vec<Placement>, Fault> {
        let earlier = [Some(&self.names), self.request.known];
        let first = (earlier.iter().flatten()).find_map(|it| Some((it.build?, &it.sections)));
        let (placements, build) = match first {
            Some((first, sections)) => {
                let build = checksums::of_program(self.system, elf)?;
                if build.code != first.code {
                    return Err(Fault::OtherBuild);
                }
                (section_search::as_known(elf, sections), Some(build))
            }
            None => (
                section_search::by_code(self.system, self.request, elf)?,
                checksums::of_program(self.system, elf).ok(),
            ),
        };
        self.names.build = self.names.build.or(build);
        Ok(placements)
    }

    fn read_program(&mut self, elf: &Elf, placed: &[Placement], is_own: bool) -> Result<(), Fault> {
        self.accept(&elf.path, FileRole::Program);
        let mut code = Code::in_file(&*elf.file, placed);
        if elf.section(".plt").is_some() {
            let unnamed = self.unnamed();
            let mut labels = Labels::new(&unnamed);
            plt::scan(elf, placed, &mut code, &mut labels);
            self.take(
                labels,
                placed,
                NameSource::Code,
                Extent::EndOfCode,
                &mut code,
            )?;
        }
        let source = match is_own {
            true => NameSource::SymbolTable,
            false => NameSource::DebugFile,
        };
        self.read_symbols(elf, placed, source, &mut code, false)
            .and(self.read_lines(elf, placed))
    }

    fn read_companion(
        &mut self,
        candidate: &Candidate,
        companion: Companion,
        program: &Option<Program>,
        code: &mut Code,
    ) -> Result<(), Fault> {
        let (system, module) = (self.system, self.request.module);
        // Without the program, the recording may tell where its sections are.
        let known = self.request.known.iter().flat_map(|known| &known.sections);
        let known = known.filter_map(|s| Placement::new(s.offset, s.size, s.link_address));
        let placed = (program.as_ref()).map_or_else(|| known.collect(), |p| p.1.clone());
        let is_suspect = self.is_rebuilt && program.is_none();
        match companion {
            Companion::Debug(_) if is_suspect => Err(Fault::OtherBuild),
            Companion::Debug(elf) => {
                let known = self.request.known.and_then(|known| known.build);
                let is_proven = match self.names.build.or(known) {
                    Some(build) => checksums::prove_debug_file(system, &elf, build)?,
                    None => false,
                };
                let placed = debug_file::place(module, &elf, &placed)?;
                let symbols =
                    self.read_symbols(&elf, &placed, NameSource::DebugFile, code, !is_proven);
                if symbols == Err(Fault::OtherBuild) {
                    return symbols;
                }
                self.accept(&elf.path, FileRole::Debug);
                symbols.and(self.read_lines(&elf, &placed))
            }
            // `read_slots` reads it.
            Companion::Map(_) if slots::is_description(&candidate.path) => Ok(()),
            Companion::Map(file) => {
                let unnamed = self.unnamed();
                let mut labels = self.labels(&unnamed);
                let placed = map::scan(system, &*file, module, &placed, &mut labels)?;
                if is_suspect || !fit_code(&labels, code) {
                    return Err(Fault::OtherBuild);
                }
                self.problems.has_symbols = true;
                self.accept(&candidate.path, FileRole::Map);
                self.take(
                    labels,
                    &placed,
                    NameSource::LinkerMap,
                    Extent::EndOfCode,
                    code,
                )
            }
        }
    }

    /// Takes the names in a file's symbol table. If `check`, the symbols must fit the code.
    fn read_symbols(
        &mut self,
        elf: &Elf,
        placed: &[Placement],
        source: NameSource,
        code: &mut Code,
        check: bool,
    ) -> Result<(), Fault> {
        let unnamed = self.unnamed();
        let mut labels = self.labels(&unnamed);
        let table = symtab::scan(self.system, elf, placed, &mut labels);
        let known = self.request.known.filter(|_| self.names.build.is_none());
        if check && !(fit_code(&labels, code) && known.is_none_or(|it| fit_names(&labels, it))) {
            return Err(Fault::OtherBuild);
        }
        self.problems.has_symbols |= table.has_names;
        let source = match table.has_names {
            true => source,
            false => NameSource::Code,
        };
        let taken = self.take(labels, placed, source, table.extent(), code);
        table.fault.map_or(taken, Err)
    }

    fn read_lines(&mut self, elf: &Elf, placed: &[Placement]) -> Result<(), Fault> {
        if let Some(search) = self.search.as_mut().filter(|it| it.inlined.is_none()) {
            let starts = Vec::from_iter(search.matches.iter().map(|it| it.start));
            search.inlined = lines::inlined_too(self.system, elf, placed, &starts);
        }
        let wants_inlined = self.wants_inlined();
        if !self.wants_lines() && !wants_inlined {
            return Ok(());
        }
        let (system, request) = (self.system, self.request);
        let mut supplements = Supplements::new(system, request, elf);
        let shared = supplements.shared_data();
        let mut result = Ok(());
        if self.wants_lines() {
            let (functions, files) = (&mut self.functions.list, &mut self.files);
            let elf = (elf, shared.as_ref());
            (self.names.lines, result) =
                lines::find(system, elf, placed, request.offsets, functions, files);
        }
        #[cfg(feature = "inlined")]
        if wants_inlined {
            let files = &mut self.files;
            self.names.inlined =
                crate::inlined::find(&mut supplements, shared.as_ref(), placed, files);
        }
        for path in supplements.used {
            self.accept(&path, FileRole::Supplement);
        }
        for path in supplements.missing {
            self.problems.add(NameProblem::NoDebugFile(path));
        }
        result
    }

    /// Adds the functions that `labels` name.
    fn take(
        &mut self,
        mut labels: Labels,
        placements: &[Placement],
        source: NameSource,
        extent: Extent,
        code: &mut Code,
    ) -> Result<(), Fault> {
        if let Some(search) = &mut self.search {
            search.matches.append(&mut labels.matches);
            search.is_complete |= extent == Extent::NextLabel;
        }
        if self.names.sections.is_empty() {
            let section = |placement: &Placement| Section {
                offset: placement.frames.start,
                size: placement.frames.end - placement.frames.start,
                link_address: placement.link,
            };
            self.names.sections = placements.iter().map(section).collect();
        }
        let overflowed = labels.overflowed;
        let kind = match source {
            NameSource::Interfaces => FunctionKind::Public,
            _ => FunctionKind::Symbol,
        };
        let files = &mut self.files;
        if self.search.is_none() && self.functions.add(labels, kind, extent, code, files) {
            self.names.source = self.names.source.max(source);
        }
        match overflowed {
            true => Err(Fault::OutOfMemory),
            false => Ok(()),
        }
    }

    fn read_slots(&mut self, code: &mut Code) {
        let unnamed = self.unnamed();
        if unnamed.is_empty() {
            return;
        }
        let mut labels = Labels::new(&unnamed);
        let descriptions = slots::scan(self.system, self.request, &mut labels);
        for path in descriptions.used {
            self.accept(&path, FileRole::Description);
        }
        for problem in descriptions.problems {
            self.problems.add(problem);
        }
        if let Err(fault) = self.take(labels, &[], NameSource::Interfaces, Extent::EndOfCode, code)
        {
            self.problems.add_fault(fault, &self.request.module.path);
        }
    }
}
