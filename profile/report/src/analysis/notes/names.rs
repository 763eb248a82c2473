//! Why names or lines are missing, and what would supply them.

use alloc::vec::Vec;

use hieronymus_catalogs::Msg;
use hieronymus_recording::{FunctionKind, ModuleKind, NameProblem, NameSource, slot};

use super::worth::shows;
use crate::analysis::query::Query;
use crate::analysis::shares::Shares;
use crate::analysis::table::Note;
use crate::text::list;

/// How many modules or files a note lists.
const LISTED: usize = 6;

/// The modules or files that have one kind of problem, and the weight that it concerns.
struct Problem<'a> {
    message: Msg,
    names: Vec<&'a str>,
    weight: u64,
}

/// One note for each kind of problem, with the modules or files that have it, unless those have
/// under 1% of the time in which the CPU was not idle.
pub fn names<'a>(query: &Query<'a>, shares: &Shares) -> Vec<Note> {
    let resolved = query.resolved;
    let mut sampled = Vec::new();
    for share in &shares.modules {
        *slot(&mut sampled, share.id.0) = Some(*share);
    }
    let mut kinds: Vec<Problem> = Vec::new();
    for info in resolved.profile.modules() {
        let first = resolved.functions.first_of_name(info.module.id);
        let Some(&Some(share)) = sampled.get(first.0 as usize) else {
            continue;
        };
        let mut add = |message, name: &'a str| {
            let at = kinds.iter().position(|kind| kind.message == message);
            let at = at.unwrap_or_else(|| {
                kinds.push(Problem {
                    message,
                    names: Vec::new(),
                    weight: 0,
                });
                kinds.len() - 1
            });
            if !kinds[at].names.iter().take(256).any(|seen| *seen == name) {
                kinds[at].names.push(name);
                // The kernel is at the root of most stacks, where its names do not matter.
                let is_inner_only = message == Msg::NamesPublicOnly;
                kinds[at].weight += if is_inner_only {
                    share.own
                } else {
                    share.total
                };
            }
        };
        // The user cannot rebuild our own files, and has no need of their names.
        if info.module.name() == "hieronymus" || info.module.is_our_library() {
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
                NameProblem::Ambiguous(file) => (Msg::NamesAmbiguous, file),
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
    let busy = shares.modules.iter().map(|share| share.own).sum();
    kinds.retain(|kind| shows(kind.weight, busy) || kind.message == Msg::NamesBug);
    let note =
        |kind: &Problem| query.note(kind.message, &[&list(&kind.names, LISTED, query.catalog)]);
    kinds.iter().map(note).collect()
}
