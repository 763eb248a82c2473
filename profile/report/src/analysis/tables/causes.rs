//! The sums that only findings rest on: the time in code of some kind, and where most of it is.

use alloc::collections::BTreeMap;
use alloc::vec;
use alloc::vec::Vec;

use hieronymus_catalogs::Msg;
use hieronymus_recording::{Frame, Function, ModuleId, ModuleKind, Names};

use super::definition::Definition;
use crate::analysis::column::Cells;
use crate::analysis::query::Query;
use crate::analysis::table::{DetailsInText, Key, Name, Row, Table};
use crate::model::profile::Profile;
use crate::model::resolved::function::FunctionId;
use crate::model::resolved::paths::Inlining;
use crate::model::resolved::runtime::Origin;
use crate::model::tally::Tally;

/// Self time in the functions that were compiled without optimisation.
pub const UNOPTIMISED: Definition = Definition {
    ids: &["unoptimised", "unoptimised_functions"],
    views: &[],
    build: |query| hot_code(query, UNOPTIMISED.ids, is_unoptimised),
};

/// Self time at the floating-point instructions that the A1222's CPU lacks.
pub const CLASSIC_FLOAT: Definition = Definition {
    ids: &["classic_float", "classic_float_functions"],
    views: &[],
    build: |query| hot_code(query, CLASSIC_FLOAT.ids, is_classic_float),
};

/// The time in programs' own calls of the C library, with all that those call.
pub const C_LIBRARY: Definition = Definition {
    ids: &["c_library", "c_library_callers"],
    views: &[],
    build: c_library,
};

/// Each task's time under `Forbid()`, by the program's own function.
pub const FORBID: Definition = Definition {
    ids: &["forbid", "forbid_callers"],
    views: &[],
    build: forbid,
};

/// Weights by a row's key, and under that by its detail.
type Sums = BTreeMap<Key, Tally<Name>>;

/// A row for each key of `sums` and a detail for each of its names, the heaviest first.
fn table(
    query: &Query,
    ids: &'static [&'static str],
    keys: &'static [&'static str],
    (column, title): (&'static str, Msg),
    sums: Sums,
) -> Vec<Table> {
    let column = query.counted_column(column, Msg::ColumnShare);
    let mut table = (query.new_table(ids[0], keys, [column.cells(Cells::ShareAndAmount)]))
        .with_details(ids[1], DetailsInText::AtMost(usize::MAX))
        .with_label(title, |namer, _, row| {
            namer.name(row.key.0.last().unwrap_or(&Name::None))
        });
    let total = |parts: &Tally<Name>| parts.iter().map(|(_, weight)| weight).sum::<u64>();
    let mut sums = Vec::from_iter(sums.iter().map(|(key, parts)| (key, total(parts), parts)));
    sort::descending(&mut sums, |&(_, total, _)| total);
    let shown = query.top(&sums);
    for &(key, total, parts) in shown {
        let row = Row::new(key.clone(), [query.counted(total)]);
        let detail = |(name, weight)| row.detail(name, [query.counted(weight)]);
        let details = Vec::from_iter(parts.ranked().into_iter().map(detail));
        table.rows.push(row);
        table.rows.extend(details);
    }
    query.leave_out(&mut table, sums.len() - shown.len());
    Vec::from([table])
}

/// What a module's code shows of how it was compiled. Kickstart is left out, since the user cannot
/// build it again.
fn with_traits(profile: &Profile, module: ModuleId) -> Option<&Names> {
    let info = profile.module(module)?;
    let names = info.names.as_deref()?;
    let has_traits =
        !(names.traits.unoptimised.is_empty() && names.traits.classic_float.is_empty());
    (info.module.kind == ModuleKind::File && has_traits).then_some(names)
}

pub fn is_unoptimised(profile: &Profile, frame: Frame) -> bool {
    with_traits(profile, frame.module).is_some_and(|names| {
        let starts = &names.traits.unoptimised;
        let is_listed = |it: &Function| starts.binary_search(&it.start).is_ok();
        !starts.is_empty() && names.function(frame.offset).is_some_and(is_listed)
    })
}

pub fn is_classic_float(profile: &Profile, frame: Frame) -> bool {
    let names = with_traits(profile, frame.module);
    names.is_some_and(|it| it.traits.classic_float.binary_search(&frame.offset).is_ok())
}

/// The self time at the frames that `is_wanted` holds for.
fn hot_code(
    query: &Query,
    ids: &'static [&'static str],
    is_wanted: fn(&Profile, Frame) -> bool,
) -> Vec<Table> {
    let (resolved, profile) = (query.resolved, query.resolved.profile);
    let mut sums = Sums::new();
    if (profile.modules()).any(|info| with_traits(profile, info.module.id).is_some()) {
        let mut by_function = vec![0; resolved.functions.count()];
        resolved.visit(&mut |samples| {
            let frame = profile.stacks.get(samples.stack).frame;
            if is_wanted(profile, frame) {
                by_function[resolved.functions.of(frame).0 as usize] += resolved.weight(&samples);
            }
        });
        let weights = (0..).map(FunctionId).zip(by_function);
        for (id, weight) in weights.filter(|&(_, weight)| weight != 0) {
            let [module, function] = query.function_key(id);
            sums.entry([module].into())
                .or_default()
                .add(function, weight);
        }
    }
    let column = ("self", Msg::ColumnFunction);
    table(query, ids, &["module", "function"], column, sums)
}

fn c_library(query: &Query) -> Vec<Table> {
    let (functions, mut sums) = (&query.resolved.functions, Sums::new());
    for call in query.running_calls() {
        if let [caller, called, ..] = call.key.end[..]
            && functions.origin(called) == Origin::CLibrary
            && !functions[called].is_guess
        {
            let callers = sums.entry(query.function_key(called).into()).or_default();
            callers.add(Name::Chain([caller].into()), call.weight);
        }
    }
    let (keys, column) = (
        &["module", "function", "callers"],
        ("total", Msg::ColumnCounted),
    );
    table(query, C_LIBRARY.ids, keys, column, sums)
}

fn forbid(query: &Query) -> Vec<Table> {
    let (resolved, mut by_function) = (query.resolved, Tally::default());
    resolved.walk(Inlining::Shown, &mut |samples, path, _| {
        if samples.forbid && resolved.weight(&samples) != 0 {
            let own = resolved.functions.own_position(path);
            by_function.add(
                (samples.task, path[own.unwrap_or(path.len() - 1)]),
                samples.weight,
            );
        }
    });
    let mut sums = Sums::new();
    for ((task, function), weight) in by_function.iter() {
        let functions = sums.entry([resolved.task_key(task)].into()).or_default();
        functions.add(Name::Chain([function].into()), weight);
    }
    let column = ("total", Msg::ColumnTree);
    table(query, FORBID.ids, &["task", "callers"], column, sums)
}
