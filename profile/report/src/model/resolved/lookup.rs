//! Finds the functions and modules that a user means by a name.

use alloc::format;
use alloc::vec::Vec;

use hieronymus_recording::ModuleId;

use super::function::{FunctionId, FunctionInfo};
use super::functions::Functions;
use crate::cancel::Cancel;
use crate::model::filter::names_file;
use crate::pattern;
use crate::text::{Detail, short_name};

/// How well a name fits a function, the best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Closeness {
    /// It is the whole name, or the symbol.
    Whole,
    /// It lacks template or parameter lists.
    Short,
    /// It also lacks namespaces.
    Unqualified,
    /// It is a pattern, or differs in case.
    Pattern,
}

/// The modules that `name` means, each by the id that its functions go by. A library's name means
/// the module that holds it: `exec.library` is in `kernel`.
pub fn modules_named(functions: &Functions, name: &str) -> Vec<ModuleId> {
    let mut found = Vec::new();
    for info in functions.modules().iter() {
        let mut libraries = info.slots.iter().map(|slots| &slots.library);
        if names_file(name, &info.module.path) || libraries.any(|it| pattern::same(name, it)) {
            found.push(functions.first_of_name(info.module.id));
        }
    }
    found
}

/// Those of `candidates` that `text` fits at all. It may begin with a module and `/` or a backtick.
pub fn functions_named(
    functions: &Functions,
    candidates: &[FunctionId],
    text: &str,
    cancel: &Cancel,
) -> Vec<(Closeness, FunctionId)> {
    // Paths and operators have slashes too, so every way to split the text is tried.
    let mut readings = Vec::from([(None, Name::new(text))]);
    for (at, _) in text.match_indices(['/', '`']) {
        let modules = match &text[..at] {
            "?" => Vec::from([ModuleId::NONE]),
            module => modules_named(functions, module),
        };
        readings.push((Some(modules), Name::new(&text[at + 1..])));
    }
    let mut found = Vec::new();
    for &id in cancel.steps(candidates.iter()) {
        let function = &functions[id];
        let closeness = |(modules, name): &(Option<Vec<ModuleId>>, Name)| {
            let is_there = modules
                .as_ref()
                .is_none_or(|it| it.contains(&function.module));
            (is_there && name.may_fit(function) && cancel.allows_long_step())
                .then(|| name.closeness(function, functions.module_name(function.module)))?
        };
        let best = readings.iter().filter_map(closeness).min();
        found.extend(best.map(|closeness| (closeness, id)));
    }
    found
}

/// What `HIDE` or `FOCUS` means by `text`: for each function, whether it is among them.
pub fn functions_matching(functions: &Functions, text: &str, cancel: &Cancel) -> Vec<bool> {
    let all: Vec<_> = (0..functions.count() as u32).map(FunctionId).collect();
    let found = functions_named(functions, &all, text, cancel);
    let best = found.iter().map(|found| found.0).min();
    // An inlined call may have only the short name of a function, and is still that function.
    let worst = best.max(Some(Closeness::Short));
    let modules = match best {
        Some(Closeness::Whole | Closeness::Short) => Vec::new(),
        _ => modules_named(functions, text.trim_end_matches(['/', '`'])),
    };
    let in_module = |&id: &FunctionId| modules.contains(&functions[id].module);
    let mut matching: Vec<bool> = all.iter().map(in_module).collect();
    for (closeness, id) in found {
        matching[id.0 as usize] |= Some(closeness) <= worst;
    }
    matching
}

/// A function's name as a user gave it.
struct Name<'a> {
    text: &'a str,
    /// A word that the symbol of any match holds, or nothing. Demangling is slow on the Amiga, so
    /// symbols without it are passed over.
    word: &'a str,
}

impl<'a> Name<'a> {
    fn new(text: &'a str) -> Self {
        let is_name = |it: char| it.is_ascii_alphanumeric() || it == '_' || it == ':';
        let (path, rest) = text.split_at(text.find(|it| !is_name(it)).unwrap_or(text.len()));
        // A symbol abbreviates operators and parts of `std`, and spells a return type in codes.
        let is_spelt_out = !path.contains("operator")
            && !path.starts_with("std::")
            && !rest.contains('|')
            && (!rest.starts_with(' ') || rest.starts_with(" ("));
        let word = path.rsplit(':').next().filter(|_| is_spelt_out);
        Self {
            text,
            word: word.unwrap_or_default(),
        }
    }

    fn may_fit(&self, function: &FunctionInfo) -> bool {
        let word = self.word.as_bytes();
        word.is_empty()
            || (function.symbol.as_bytes().windows(word.len()))
                .any(|part| part[0] | 32 == word[0] | 32 && part.eq_ignore_ascii_case(word))
    }

    fn closeness(&self, function: &FunctionInfo, module: &str) -> Option<Closeness> {
        let (text, short) = (self.text, short_name(function.name()));
        let is_shown_as = |detail| function.shown_name(detail) == text;
        let is_in_scope = |scope: &str| scope.ends_with("::");
        Some(match () {
            _ if text.is_empty() => return None,
            _ if text == function.name() || text == function.symbol => Closeness::Whole,
            _ if is_shown_as(Detail::Whole) => Closeness::Whole,
            _ if text == short || is_shown_as(Detail::Short) => Closeness::Short,
            _ if text.contains('<') && is_shown_as(Detail::Templates) => Closeness::Short,
            _ if text.contains('(') && is_shown_as(Detail::Parameters) => Closeness::Short,
            _ if short.is_empty() => return None,
            _ if short.strip_suffix(text).is_some_and(is_in_scope) => Closeness::Unqualified,
            _ if pattern::matches(text, &short) => Closeness::Pattern,
            _ if text.contains('/') && pattern::matches(text, &format!("{module}/{short}")) => {
                Closeness::Pattern
            }
            _ => return None,
        })
    }
}
