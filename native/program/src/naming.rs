//! Gives `hieronymus-symbols` this machine's files, `elf.library` and Kickstart.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};

use amiga::debug::Debugger;
use amiga::dos::NoRequesters;
use amiga::dos::file::{self, File, Kind};
use amiga::dos::tracking::{self, PathBytes};
use amiga::elf::ElfLibrary;
use amiga::fault::Fault;
use amiga::kickstart::KickstartCode;
use amiga::{heap, text};
use hieronymus_recording::{
    Event, LinkAddress, Module, ModuleKind, NameProblem, Names, RuntimeAddress,
};
use hieronymus_report::text::safe;
use hieronymus_report::{ModuleInfo, Options, Profile};
use hieronymus_symbols::{
    FoundFunctions, Named, Request, Symbol, System, UsedFile, find_functions, name_and_list_files,
    review,
};

use crate::failure::Outcome;
use crate::shell::Shell;

/// The most heap that naming one module may take. Beyond it, only that module goes unnamed.
const MOST_BYTES: u32 = 24 << 20;

/// Names each module that has no names yet, or might get better ones from the options.
/// `announce` sees each event that is added to the profile.
pub fn name_modules(
    shell: &Shell,
    profile: &mut Profile,
    options: &Options,
    announce: &mut dyn FnMut(&Event),
) {
    let (namer, mut all) = (Namer::new(shell), Vec::new());
    for (id, offsets) in profile.sampled_offsets_unless(&|| shell.is_abandoned()) {
        let Some(info) = profile.module(id) else {
            continue;
        };
        let had = info.names.as_deref();
        let is_enough =
            |names: &Names| options.symbols.is_none() && (!options.lines || has_tried_lines(names));
        if shell.is_abandoned() || had.is_some_and(is_enough) {
            continue;
        }
        shell.progress(|| text!(shell, Naming, safe(info.module.name())));
        let (names, used) = namer.name(info, &offsets, options);
        verbose!(
            shell,
            Named,
            safe(&info.module.path),
            names.functions.len(),
            offsets.len()
        );
        let (module, slots) = (&info.module, &info.slots);
        all.push(Named {
            module,
            slots,
            names,
            used,
        });
    }
    shell.end_progress();
    if !shell.is_abandoned() {
        for file in review(&namer, options.symbols.as_slice(), &mut all) {
            shell.note(
                &(shell.catalog()).format(file.reason, &[&safe(&file.path), &safe(&file.subject)]),
            );
        }
    }
    for names in Vec::from_iter(all.into_iter().map(|named| named.names)) {
        let event = Event::Names(Box::new(names));
        announce(&event);
        profile.add(event);
    }
}

fn has_tried_lines(names: &Names) -> bool {
    !names.lines.is_empty()
        || names
            .problems
            .iter()
            .any(|problem| matches!(problem, NameProblem::NoLines(_)))
}

/// Without `elf.library` or the debugger, names come from what is left.
pub struct Namer<'a> {
    shell: &'a Shell,
    elf: Option<ElfLibrary>,
    debugger: Option<Debugger>,
    kickstart: RefCell<KickstartCode>,
    _quiet: Option<NoRequesters>,
}

impl<'a> Namer<'a> {
    pub fn new(shell: &'a Shell) -> Self {
        Self {
            shell,
            elf: ElfLibrary::open().ok(),
            debugger: Debugger::open().ok(),
            kickstart: RefCell::default(),
            _quiet: NoRequesters::new().ok(),
        }
    }

    /// The path of the loaded file whose code is at `address`, if the file can be found.
    pub fn path_of_code(&self, address: u32) -> Option<String> {
        let tracked = tracking::find(address, |it| PathBytes::from_slice(it.name()).ok())??;
        let opened = self
            .elf
            .as_ref()
            .and_then(|elf| elf.loaded_file_name(address));
        let mut paths = opened.into_iter().chain([text::decode(&tracked)]);
        paths.find(|path| file::kind(path) == Ok(Kind::File))
    }

    /// The functions of a file whose symbols are `wanted`; `None` if it is no PowerPC program.
    pub fn find_functions(
        &self,
        path: &str,
        places: &[String],
        wanted: &dyn Fn(&[u8]) -> bool,
    ) -> Outcome<Option<FoundFunctions>> {
        // SAFETY: the search keeps nothing on the heap but its result, and neither does this `System`.
        #[allow(unsafe_code)]
        let found =
            unsafe { heap::within(MOST_BYTES, || find_functions(self, path, places, wanted)) };
        found.map_err(|fault| match fault {
            Fault::OutOfMemory => amiga::Error::Memory.into(),
            bug => amiga::fault::raise(bug),
        })
    }

    /// Improves on the names that the module has, if any, and gives the files that were used.
    /// `offsets` are sorted and distinct.
    pub fn name(
        &self,
        info: &ModuleInfo,
        offsets: &[u32],
        options: &Options,
    ) -> (Names, Vec<UsedFile>) {
        let known = info.names.as_deref();
        let module = &Module {
            path: locate(&info.module),
            ..info.module.clone()
        };
        let request = Request {
            module,
            slots: &info.slots,
            code: &info.code,
            offsets,
            unsettled: &info.unsettled,
            known,
            lines: options.lines,
            inlined: false,
            places: options.symbols.as_slice(),
        };
        // SAFETY: naming keeps nothing on the heap but its result, and neither does this `System`.
        #[allow(unsafe_code)]
        let named = unsafe { heap::within(MOST_BYTES, || name_and_list_files(self, &request)) };
        named.unwrap_or_else(|fault| {
            let problem = match fault {
                Fault::OutOfMemory => NameProblem::OutOfMemory(module.path.clone()),
                Fault::Bug(place) => NameProblem::Bug(format!("{place} ({})", module.name())),
            };
            let names = Names {
                module: module.id,
                problems: [problem].into(),
                ..known.cloned().unwrap_or_default()
            };
            (names, Vec::new())
        })
    }
}

/// A path with no volume is relative to a drawer that we do not know. DOS remembers where each
/// program was last started from.
fn locate(module: &Module) -> String {
    let path = &module.path;
    let remembered = format!("APPDIR:{}", text::file_name(path));
    let is_lost =
        module.kind == ModuleKind::File && !path.contains(':') && file::kind(path).is_err();
    if is_lost && file::kind(&remembered).is_ok() {
        remembered
    } else {
        path.clone()
    }
}

impl System for Namer<'_> {
    fn open(&self, path: &str) -> Option<Box<dyn hieronymus_symbols::File + '_>> {
        let file = File::open(path).ok()?;
        let size = file.size().ok()?.min(u32::MAX.into()) as u32;
        Some(Box::new(Opened {
            file,
            size,
            position: Cell::new(Some(0)),
        }))
    }

    fn is_drawer(&self, path: &str) -> bool {
        file::kind(path) == Ok(Kind::Drawer)
    }

    fn scan_symbols(&self, path: &str, visit: &mut dyn FnMut(&Symbol)) -> bool {
        let Some(elf) = self.elf.as_ref().and_then(|elf| elf.open_file(path)) else {
            return false;
        };
        let mut count = 0_u32;
        elf.scan_symbols(&mut |symbol, name| {
            visit(&Symbol {
                name,
                value: LinkAddress(symbol.st_value),
                size: symbol.st_size,
                info: symbol.st_info,
                section: symbol.st_shndx,
            });
            count += 1;
            !(count.is_multiple_of(1024) && self.interrupted())
        });
        // The library does not say when it has failed to load the table.
        count != 0
    }

    fn read_code(&self, address: RuntimeAddress, into: &mut [u8]) -> bool {
        let (Some(debugger), Ok(mut code)) = (&self.debugger, self.kickstart.try_borrow_mut())
        else {
            return false;
        };
        let (words, rest) = into.as_chunks_mut();
        rest.is_empty()
            && words
                .iter_mut()
                .zip((address.0..=u32::MAX).step_by(4))
                .all(|(bytes, at)| {
                    code.word(debugger, at)
                        .map(|word| *bytes = word.to_be_bytes())
                        .is_some()
                })
    }

    fn interrupted(&self) -> bool {
        self.shell.is_abandoned()
    }
}

struct Opened {
    file: File,
    size: u32,
    /// Saves a call of the file system when reading goes straight on.
    position: Cell<Option<u32>>,
}

impl hieronymus_symbols::File for Opened {
    fn size(&self) -> u32 {
        self.size
    }

    fn read_at(&self, at: u32, into: &mut [u8]) -> bool {
        let is_read = (self.position.take() == Some(at) || self.file.seek(at).is_ok())
            && self.file.read(into) == Ok(into.len());
        self.position
            .set(at.checked_add(into.len() as u32).filter(|_| is_read));
        is_read
    }
}
