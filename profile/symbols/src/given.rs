//! Accounts for the files that the user has given, once all modules are named.

use alloc::string::String;
use alloc::vec::Vec;

use hieronymus_catalogs::Msg;
use hieronymus_recording::{Module, NameProblem, NameSource, Names, Slots};

use crate::elf::{Elf, is_elf};
use crate::request::UsedFile;
use crate::system::System;
use crate::text::{are_namesakes, file_name};
use crate::{checksums, slots, xml};

/// What naming one module has come to.
pub struct Named<'a> {
    pub module: &'a Module,
    pub slots: &'a [Slots],
    pub names: Names,
    pub used: Vec<UsedFile>,
}

/// A file that gave no names, and of which the report does not say why.
#[derive(Debug, PartialEq, Eq)]
pub struct UnusedFile {
    pub path: String,
    /// The message, whose arguments are `path` and `subject`.
    pub reason: Msg,
    /// The module or library that the reason speaks of, if any.
    pub subject: String,
}

/// Gives the reason for each file among `places` that no module has used or complained of.
///
/// A file is tried on every program. If it fits one, this also drops the others' complaints.
pub fn review(system: &dyn System, places: &[String], all: &mut [Named]) -> Vec<UnusedFile> {
    let mut known = Vec::from_iter(all.iter().flat_map(|it| &it.used).map(|it| it.path.clone()));
    for Named { module, names, .. } in &mut *all {
        names.problems.retain(|problem| match problem {
            NameProblem::OtherBuild(file) => {
                !known.contains(file) || are_namesakes(file, module.name())
            }
            _ => true,
        });
    }
    for problem in all.iter().flat_map(|it| &it.names.problems) {
        if let NameProblem::OtherBuild(file)
        | NameProblem::Damaged(file)
        | NameProblem::OutOfMemory(file)
        | NameProblem::Ambiguous(file) = problem
        {
            known.push(file.clone());
        }
    }
    let explain = |path: &String| {
        let (reason, subject) = reason(system, path, all);
        let path = path.clone();
        UnusedFile {
            path,
            reason,
            subject,
        }
    };
    let is_unused = |path: &&String| !known.contains(path) && !system.is_drawer(path);
    places.iter().filter(is_unused).map(explain).collect()
}

fn reason(system: &dyn System, path: &str, all: &[Named]) -> (Msg, String) {
    let Some(file) = system.open(path) else {
        return (Msg::UnusedMissing, String::new());
    };
    let with = |reason, named: &Named| (reason, named.module.name().into());
    let namesake = all.iter().find(|it| are_namesakes(path, it.module.name()));
    if is_elf(&*file) {
        let Ok(elf) = Elf::read(path, file) else {
            return (Msg::UnusedUnreadable, String::new());
        };
        let code = (!elf.is_debug_only()).then(|| checksums::of_program(system, &elf));
        let is_its = |named: &&Named| {
            named.names.build.is_some_and(|build| match code {
                Some(its) => its.is_ok_and(|its| its.code == build.code),
                None => checksums::layout(&elf) == build.layout,
            })
        };
        return match (all.iter().find(is_its), namesake) {
            (Some(named), _) => with(Msg::UnusedNotNeeded, named),
            (None, Some(named)) if named.names.build.is_some() => {
                with(Msg::UnusedOtherBuild, named)
            }
            _ => (Msg::UnusedNoModule, String::new()),
        };
    } else if slots::is_description(path) {
        return for_description(&xml::read(&*file), all);
    }
    match namesake.filter(|it| it.names.source >= NameSource::LinkerMap) {
        Some(named) => with(Msg::UnusedNotNeeded, named),
        None => (Msg::UnusedNoModule, String::new()),
    }
}

fn for_description(text: &str, all: &[Named]) -> (Msg, String) {
    let Some(library) = xml::library(text) else {
        return (Msg::UnusedUnreadable, String::new());
    };
    let mut reason = (Msg::UnusedOtherLibrary, library);
    for slots in all.iter().flat_map(|it| it.slots) {
        let name = file_name(&slots.library);
        if xml::methods(text, name, &slots.interface).methods.is_some() {
            return (Msg::UnusedNotNeeded, name.into());
        } else if xml::means(library, name) {
            reason = (Msg::UnusedOtherInterface, name);
        }
    }
    (reason.0, reason.1.into())
}
