//! The files that may hold a module's names, best first.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use hieronymus_recording::{Module, ModuleKind};

use crate::elf::Elf;
use crate::request::Request;
use crate::system::System;
use crate::text::{are_namesakes, drawer, file_name, join, stem};

const KICKSTART: &str = "SYS:Kickstart";

/// A file that may not exist.
#[derive(Clone)]
pub struct Candidate {
    pub path: String,
    /// The user would expect it to be used, and so must hear if it is not.
    pub expected: bool,
}

/// Paths to try, each once.
#[derive(Default)]
pub struct Candidates {
    list: Vec<Candidate>,
}

impl Candidates {
    /// The system's first choices, the module's own file and those beside it, then the system's drawers, then the user's.
    pub fn new(system: &dyn System, request: &Request) -> Self {
        let module = request.module;
        let (file, name) = (file_name(&module.path), module.name());
        let is_kickstart = is_kickstart(module);
        let files = [
            file.into(),
            [name, if is_kickstart { ".kmod" } else { "" }].concat(),
            [name, ".debug"].concat(),
            [stem(name), ".debug"].concat(),
            [name, ".map"].concat(),
            [stem(name), ".map"].concat(),
        ];
        let mut all = Self::default();
        let mut search = |drawer: &str, files: &[String], expected| {
            files
                .iter()
                .for_each(|file| all.add(join(drawer, file), expected));
        };
        for file in &files {
            search("", &system.find_first(file), false);
        }
        match drawer(&module.path) {
            // The boot loader's paths are relative to the system's volume.
            own if is_kickstart && !own.contains(':') => {
                let in_system = ["SYS:", own].concat();
                search(
                    if own.is_empty() {
                        KICKSTART
                    } else {
                        &in_system
                    },
                    &files,
                    false,
                );
                search(KICKSTART, &files, false);
            }
            "" => {
                search("", &files, true);
                search(home(file), &files, false);
            }
            own => search(own, &files, true),
        }
        for place in request.places {
            if system.is_drawer(place) {
                search(place, &files, true);
            } else {
                // A file of another name is meant for a program sooner than for a library.
                let is_library = request.slots.iter().any(|slots| slots.module == module.id);
                let alike = are_namesakes(place, file);
                search(
                    "",
                    core::slice::from_ref(place),
                    alike || !(is_kickstart || is_library),
                );
            }
        }
        for file in &files {
            search("", &system.find(file), true);
        }
        all
    }

    fn add(&mut self, path: String, expected: bool) {
        if !self.list.iter().any(|known| known.path == path) {
            self.list.push(Candidate { path, expected });
        }
    }

    /// Adds the debug files that a program names by its debug link and its build id.
    pub fn add_linked(&mut self, system: &dyn System, request: &Request, program: &Elf) {
        let by_link = program.linked_file(".gnu_debuglink");
        let by_link = by_link.map(|link| linked(system, request, program, file_name(&link)));
        // The debug file is kept as `.build-id/ab/cdef….debug`.
        let by_id = program.build_id().map(|id| {
            let digits = id.iter().skip(1).map(|byte| format!("{byte:02x}"));
            system.find(&(digits.collect::<String>() + ".debug"))
        });
        for path in by_link.into_iter().chain(by_id).flatten() {
            self.add(path, true);
        }
    }

    pub fn get(&self, index: usize) -> Option<Candidate> {
        self.list.get(index).cloned()
    }
}

/// Where a file may be that `elf` refers to by `path`.
pub fn linked(system: &dyn System, request: &Request, elf: &Elf, path: &str) -> Vec<String> {
    let (beside, name) = (drawer(&elf.path), file_name(path));
    let hidden = join(beside, ".debug");
    let mut paths = Vec::from([join(beside, path), join(beside, name), join(&hidden, name)]);
    for place in request.places {
        if system.is_drawer(place) {
            paths.push(join(place, name));
        } else if file_name(place).eq_ignore_ascii_case(name) {
            paths.push(place.clone());
        }
    }
    paths.extend(system.find(name));
    paths
}

/// DOS may track a Kickstart module like any file, under the path that the boot loader used.
fn is_kickstart(module: &Module) -> bool {
    let first = module.path.split_once('/').map(|(first, _)| first);
    module.kind == ModuleKind::Kickstart
        || first.is_some_and(|f| f.eq_ignore_ascii_case("Kickstart"))
}

/// Where the system keeps a file that it has named without a path.
fn home(file: &str) -> &'static str {
    match file.rsplit('.').next() {
        Some("kmod") => KICKSTART,
        Some("library") => "LIBS:",
        Some("device") => "DEVS:",
        _ if file.ends_with(".so") || file.contains(".so.") => "SOBJS:",
        _ => "C:",
    }
}
