//! Why names or lines are missing, and what would supply them.

use alloc::vec::Vec;

use hieronymus_catalogs::Msg;
use hieronymus_recording::{FunctionKind, ModuleKind, NameProblem, NameSource};

use crate::analysis::query::Query;
use crate::analysis::shares::Shares;
use crate::analysis::table::Note;
use crate::model::paged::slot;
use crate::text::list;

/// How many modules or files a note lists.
const LISTED: usize = 6;

/// One note for each kind of problem, with the modules or files that have it.
pub fn names<'a>(query: &Query<'a>, shares: &Shares) -> Vec<Note> {
    let resolved = query.resolved;
    let mut sampled = Vec::new();
    for share in &shares.modules {
        *slot(&mut sampled, share.id.0) = true;
    }
    let mut kinds: Vec<(Msg, Vec<&str>)> = Vec::new();
    let mut add = |message, name: &'a str| match kinds.iter_mut().find(|kind| kind.0 == message) {
        Some((_, names)) if names.iter().take(256).any(|seen| *seen == name) => {}
        Some((_, names)) => names.push(name),
        None => kinds.push((message, Vec::from([name]))),
    };
    for info in resolved.profile.modules() {
        if sampled.get(resolved.functions.first_of_name(info.module.id).0 as usize) != Some(&true) {
            continue;
        }
        // The user cannot rebuild our own files, and has no need of their names.
        if ["hieronymus", "hieronymus.library"].contains(&info.module.name()) {
            continue;
        }
        let Some(names) = &info.names else {
            add(Msg::NamesMissing, info.module.name());
            continue;
        };
        let has_symbols = names.source >= NameSource::LinkerMap;
        let is_system = info.module.kind == ModuleKind::Kickstart;
        let lacks_lines = query.options.lines && names.lines.is_empty();
        let mut explained = has_symbols;
        for problem in &names.problems {
            let (message, file) = match problem {
                NameProblem::Stripped(_) => continue,
                NameProblem::NotFound(_) if has_symbols && !lacks_lines || is_system => continue,
                NameProblem::NoLines(_) if !query.options.lines || !has_symbols || is_system => {
                    continue;
                }
                NameProblem::Compressed(_) if !query.options.lines => continue,
                NameProblem::Compressed(file) => (Msg::NamesCompressed, file),
                NameProblem::NoDebugFile(file) => (Msg::NamesNoDebugFile, file),
                NameProblem::Unverifiable(file) => (Msg::NamesUnverifiable, file),
                NameProblem::Bug(place) => (Msg::NamesBug, place),
                NameProblem::NotFound(file) => (Msg::NamesNotFound, file),
                NameProblem::OtherBuild(file) => (Msg::NamesOtherBuild, file),
                NameProblem::Damaged(file) => (Msg::NamesDamaged, file),
                NameProblem::NoLines(file) => (Msg::NamesNoLines, file),
                NameProblem::NoInterface(file) => (Msg::NamesNoInterface, file),
                NameProblem::OutOfMemory(file) => (Msg::NamesOutOfMemory, file),
            };
            explained = true;
            add(message, file);
        }
        if names
            .functions
            .iter()
            .any(|f| f.kind == FunctionKind::Guess)
        {
            add(Msg::NamesGuessed, info.module.name());
        } else if !explained {
            let public = names.source == NameSource::Interfaces || is_system;
            add(
                if public {
                    Msg::NamesPublicOnly
                } else {
                    Msg::NamesStripped
                },
                info.module.name(),
            );
        }
    }
    let note = |(message, names): &(Msg, Vec<&str>)| {
        let names = list(names, LISTED, query.catalog);
        query.note(*message, &[&names])
    };
    kinds.iter().map(note).collect()
}
