//! The one function or module that `CALLERS` or `annotate` is asked about.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use hieronymus_catalogs::{Catalog, Msg};
use hieronymus_recording::ModuleId;

use crate::analysis::shares::Shares;
use crate::error::RenderError;
use crate::model::resolved::Resolved;
use crate::model::resolved::function::{FunctionId, Kind};
use crate::model::resolved::lookup::{Closeness, functions_named, modules_named};
use crate::model::resolved::paths::Inlining;
use crate::text::{list, safe, short_name};

/// How many matches an error lists, and how many of the busiest functions.
const LISTED: usize = 12;
const BUSIEST: usize = 5;

#[derive(Clone)]
pub enum Target {
    /// One function, with its inside and its inlined copies.
    Function(Vec<FunctionId>),
    Module(ModuleId),
}

/// A function by its name, else a module, else a function by a looser match.
pub fn target(
    resolved: &Resolved,
    shares: &Shares,
    name: &str,
    catalog: &dyn Catalog,
) -> Result<Target, RenderError> {
    let states = resolved.shown_states();
    let of_all_states =
        (states != resolved.counted()).then(|| resolved.shares_of(states, Inlining::Shown));
    let shares = of_all_states.as_ref().unwrap_or(shares);
    let named = match name.contains(['#', '*', '?', '~']) {
        true => Vec::new(),
        false => modules_named(&resolved.functions, name.trim_end_matches(['/', '`'])),
    };
    let module = shares.modules.iter().find(|it| named.contains(&it.id));
    let is_function = || closest(resolved, shares, name).0 <= Closeness::Short;
    match module {
        Some(module) if !is_function() => Ok(Target::Module(module.id)),
        _ => find_function(resolved, shares, name, catalog).map(Target::Function),
    }
}

/// The functions of `tables` that `name` fits best.
fn closest(resolved: &Resolved, shares: &Shares, name: &str) -> (Closeness, Vec<FunctionId>) {
    let sampled: Vec<_> = shares.functions.iter().map(|share| share.id).collect();
    let found = functions_named(&resolved.functions, &sampled, name, &resolved.cancel);
    let best = found.iter().map(|found| found.0).min();
    let ids = found.iter().filter(|it| Some(it.0) == best).map(|it| it.1);
    (best.unwrap_or(Closeness::Pattern), ids.collect())
}

/// The function that a user means by `name`, first, and its "inside" and inlined twins.
///
/// The name may be whole or short, may begin with `module/`, and may lack its namespaces or be a
/// pattern. The closest kind of match wins; an error lists the matches if there are several.
pub fn find_function(
    resolved: &Resolved,
    shares: &Shares,
    name: &str,
    catalog: &dyn Catalog,
) -> Result<Vec<FunctionId>, RenderError> {
    let functions = &resolved.functions;
    let (_, mut found) = closest(resolved, shares, name);
    sort::by(&mut found, |&a, &b| {
        functions[a].kind.cmp(&functions[b].kind)
    });
    let is_twin = |id: FunctionId, of: FunctionId| {
        let (twin, of) = (&functions[id], &functions[of]);
        twin.module == of.module
            && match twin.kind {
                Kind::Inside => twin.start == of.start,
                // Debug information may give an inlined call's name without its lists.
                Kind::Inlined => twin.name() == of.name() || twin.name() == short_name(of.name()),
                _ => false,
            }
    };
    let text = match found.split_first() {
        Some((&first, rest)) if rest.iter().all(|&id| is_twin(id, first)) => {
            let all = shares.functions.iter().map(|share| share.id);
            let twins = all.filter(|&id| id != first && is_twin(id, first));
            return Ok([first].into_iter().chain(twins).collect());
        }
        Some(_) => {
            let mut text = catalog.format(Msg::FunctionAmbiguous, &[&safe(name), &found.len()]);
            for function in found.iter().take(LISTED).map(|&id| &functions[id]) {
                // The list has slashes, since a backtick would run a command in either shell.
                let module = functions.module_name(function.module);
                text += &format!("\n  {}/{}", safe(module), safe(&function.wide_name()));
            }
            text
        }
        None => unknown(resolved, shares, name, catalog),
    };
    Err(RenderError::BadOption(text))
}

/// Says that nothing has this name, and lists some names that there are.
pub fn unknown(resolved: &Resolved, shares: &Shares, name: &str, catalog: &dyn Catalog) -> String {
    if let Some(figure) = resolved.measure() {
        return catalog.format(Msg::FunctionUnmeasured, &[&figure.id(), &safe(name)]);
    }
    let part = name.rsplit(['/', '`', ':']).next().unwrap_or(name);
    let part = part.to_ascii_lowercase();
    let all = || (shares.functions.iter()).map(|share| &resolved.functions[share.id]);
    let similar = (resolved.cancel.steps(all()))
        .filter(|function| function.symbol.to_ascii_lowercase().contains(&part));
    let (mut message, mut found) = (Msg::FunctionUnknownSimilar, Vec::from_iter(similar));
    if found.is_empty() {
        (message, found) = (Msg::FunctionUnknown, all().take(BUSIEST).collect());
    }
    let shown: Vec<String> = (found.iter().take(LISTED))
        .map(|function| function.short_name())
        .collect();
    let mut names: Vec<&str> = shown.iter().map(String::as_str).collect();
    names.resize(found.len(), "");
    catalog.format(message, &[&safe(name), &list(&names, LISTED, catalog)])
}
