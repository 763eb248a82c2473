//! Joins new names with those that a module had, so that naming again makes none worse.

use alloc::vec::Vec;

use hieronymus_recording::{CodeTraits, Function, FunctionKind, NameSource, Names};

use crate::callers;
use crate::slots::is_numbered;
use crate::text::SourceFiles;

/// For each of `offsets`, the better of the two functions. The problems are left to the caller.
pub fn merge(known: &Names, mut new: Names, offsets: &[u32]) -> Names {
    confirm_guesses(known, &mut new);
    let mut files = SourceFiles::default();
    let mut renumber = |from: &Names, file: Option<u32>| {
        Some(files.index(from.files.get(file? as usize)?.clone()))
    };

    let mut functions: Vec<Function> = Vec::new();
    // The function that the last offset took, and that offset.
    let mut last: Option<(&Function, u32)> = None;
    for &offset in offsets {
        let found = [known, &new].map(|names| Some((names, names.function(offset)?)));
        let best = found
            .into_iter()
            .flatten()
            .max_by_key(|(names, f)| quality(names, f));
        let Some((from, function)) = best else {
            continue;
        };
        let previous = last.replace((function, offset));
        if previous.is_some_and(|(previous, _)| core::ptr::eq(previous, function)) {
            continue;
        }
        // Where the two overlap, each keeps its own samples.
        let mut start = function.start;
        if let Some((before, (_, its_last))) = functions.last_mut().zip(previous) {
            if start <= its_last {
                start = offset.min(before.start + before.size);
            }
            before.size = before.size.min(start - before.start);
        }
        functions.push(Function {
            start,
            size: function.start.saturating_add(function.size) - start,
            file: renumber(from, function.file),
            ..function.clone()
        });
    }

    let from = if new.lines.is_empty() { known } else { &new };
    let mut lines = from.lines.clone();
    lines.retain_mut(|line| {
        renumber(from, Some(line.file))
            .map(|file| line.file = file)
            .is_some()
    });
    let from = if new.inlined.is_empty() { known } else { &new };
    let mut inlined = from.inlined.clone();
    for call in &mut inlined {
        call.call_file = renumber(from, call.call_file);
    }
    if new.sections.is_empty() {
        new.sections.clone_from(&known.sections);
    }
    if new.traits == CodeTraits::default() {
        new.traits.clone_from(&known.traits);
    }
    new.local.extend(&known.local);
    new.local.sort_unstable();
    new.local.dedup();
    Names {
        source: known.source.max(new.source),
        build: known.build.or(new.build),
        functions,
        files: files.into_list(),
        lines,
        inlined,
        callers: callers::merge(&known.callers, &new.callers),
        ..new
    }
}

/// A guess lacks only the end of its function, which the Amiga may have found in the code.
fn confirm_guesses(known: &Names, new: &mut Names) {
    let kind = match new.source >= NameSource::LinkerMap {
        true => FunctionKind::Symbol,
        false => FunctionKind::Public,
    };
    for function in &mut new.functions {
        if function.kind == FunctionKind::Guess
            && let Some(measured) = known.function(function.start)
            && measured.start == function.start
            && measured.kind != FunctionKind::Guess
        {
            (function.kind, function.size) = (kind, measured.size);
        }
    }
    // With the same slots and the code too, the Amiga has found that the other places are in no public function.
    let is_guess = |it: &Function| it.kind == FunctionKind::Guess;
    if [known.source, new.source] == [NameSource::Interfaces; 2]
        && !known.functions.iter().all(is_guess)
    {
        let was_guessed = |it: &Function| known.function(it.start).is_some_and(is_guess);
        new.functions.retain(|it| !is_guess(it) || was_guessed(it));
    }
}

/// Higher is better. A function without a name beats a guess: its code was seen to be no part of
/// the named function before it.
fn quality(names: &Names, function: &Function) -> (u8, bool) {
    let rank = match function.kind {
        FunctionKind::Guess => 0,
        FunctionKind::Unnamed => 1,
        FunctionKind::Public => 2,
        FunctionKind::Symbol if names.source == NameSource::LinkerMap => 3,
        FunctionKind::Symbol => 4,
    };
    let has_lines = function.file.is_some() && !names.lines.is_empty();
    (
        rank,
        if rank < 3 {
            !is_numbered(&function.name)
        } else {
            has_lines
        },
    )
}
