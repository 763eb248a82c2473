//! `CALLERS`: a function's callers and callees, or a module's entry points.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use hieronymus_catalogs::Msg;
use hieronymus_recording::ModuleId;

use crate::analysis::find::Target;
use crate::model::resolved::function::FunctionId;
use crate::model::resolved::labels::Labels;
use crate::model::resolved::paths::Inlining;
use crate::model::state::Weights;
use crate::model::tally::StateTally;
use crate::text::grid::Align;
use crate::text::layout::{Layout, SHARE, TOTAL};

/// In a tally, in place of a function: there was no caller, or no callee.
const NOBODY: u32 = u32::MAX;
/// The first halves of a function's keys.
const CALLERS: u32 = 0;
const CALLEES: u32 = 1;
/// How many callers stand under each of a module's entry points.
const CALLERS_PER_ENTRY: usize = 5;

pub fn print(page: &mut Layout, target: &Target) -> fmt::Result {
    match target {
        Target::Function(ids) => function(page, ids),
        Target::Module(id) => module(page, *id),
    }
}

/// A sample counts for the caller of the outermost call and for the callee of the innermost, so
/// that recursion counts once and both tables add up to the total.
fn function(page: &mut Layout, ids: &[FunctionId]) -> fmt::Result {
    let (resolved, states) = (page.resolved, page.resolved.shown_states());
    let (mut tally, mut total) = (StateTally::default(), Weights::default());
    // Where the function stands in the path.
    let mut depths: Vec<usize> = Vec::new();
    resolved.walk(Inlining::Shown, &mut |row, path, unchanged| {
        depths.truncate(depths.partition_point(|&at| at < unchanged));
        depths.extend((unchanged..path.len()).filter(|&at| ids.contains(&path[at])));
        let weight = resolved.weight_in(states, &row);
        if let (Some(&outer), Some(&inner), 1..) = (depths.first(), depths.last(), weight) {
            let at = |at: usize| path.get(at).map_or(NOBODY, |id| id.0);
            tally.add((CALLERS, at(outer.wrapping_sub(1))), row.state, weight);
            tally.add((CALLEES, at(inner + 1)), row.state, weight);
            total.add(row.state, weight);
        }
    });

    let [callers, callees] = [CALLERS, CALLEES].map(|side| tally.ranked_under(side));
    let shown = page.top(&callers).iter().chain(page.top(&callees));
    let subject = resolved.functions.outside(ids[0]);
    let labels = resolved.labels(&mut functions_of(shown).chain([subject]));
    let name = labels.name(subject);
    let module = (resolved.functions).module_name(resolved.functions[ids[0]].module);
    if page.shows_states() {
        let [running, ready, waiting] = page.states(total);
        page.paragraph(
            Msg::FunctionStatesAre,
            &[&name, &module, &running, &ready, &waiting],
        )?;
    } else {
        let own = page.share(tally.sums.get((CALLEES, NOBODY)));
        page.paragraph(
            Msg::FunctionIs,
            &[&name, &module, &page.share(total.sum()), &own],
        )?;
    }
    for (rows, title, nobody) in [
        (&callers, Msg::ColumnCalledBy, Msg::RowNoCaller),
        (&callees, Msg::ColumnCalls, Msg::RowItself),
    ] {
        page.weighed_table(SHARE, &[(title, Align::Rest)])?;
        let shown = page.top(rows);
        for &(id, weights) in shown {
            page.weighed_row(weights, &[&name_or(page, &labels, id, nobody)])?;
        }
        page.more(shown.len(), rows.len())?;
    }
    Ok(())
}

fn functions_of<'r>(
    rows: impl Iterator<Item = &'r (u32, Weights)>,
) -> impl Iterator<Item = FunctionId> {
    rows.filter_map(|row| (row.0 != NOBODY).then_some(FunctionId(row.0)))
}

fn name_or(page: &Layout, labels: &Labels, id: u32, nobody: Msg) -> String {
    match id {
        NOBODY => page.text(nobody, &[]),
        _ => labels.alone(FunctionId(id)),
    }
}

/// A sample counts for the outermost entry into the module, and for the program's own function that
/// is nearest above that.
fn module(page: &mut Layout, module: ModuleId) -> fmt::Result {
    let (resolved, functions) = (page.resolved, &page.resolved.functions);
    let (mut entries, mut callers) = (StateTally::default(), StateTally::default());
    let (states, mut total) = (resolved.shown_states(), Weights::default());
    // Where the module is entered, and by whom.
    let mut entry: Option<(usize, u32)> = None;
    resolved.walk(Inlining::Shown, &mut |row, path, unchanged| {
        if entry.is_none_or(|(at, _)| at >= unchanged) {
            let at = (unchanged..path.len()).find(|&at| functions[path[at]].module == module);
            entry = at.map(|at| {
                let caller = functions.own_position(&path[..at]).or(at.checked_sub(1));
                (at, caller.map_or(NOBODY, |caller| path[caller].0))
            });
        }
        if let (Some((at, caller)), weight @ 1..) = (entry, resolved.weight_in(states, &row)) {
            let entry = functions.outside(path[at]).0;
            entries.add((0, entry), row.state, weight);
            callers.add((entry, caller), row.state, weight);
            total.add(row.state, weight);
        }
    });

    let name = functions.module_name(module);
    if page.shows_states() {
        let [running, ready, waiting] = page.states(total);
        page.paragraph(Msg::ModuleStatesAre, &[&name, &running, &ready, &waiting])?;
    } else {
        page.paragraph(Msg::ModuleIs, &[&name, &page.share(total.sum())])?;
    }
    page.weighed_table(TOTAL, &[(Msg::ColumnEntry, Align::Rest)])?;
    let entries = entries.ranked_under(0);
    let shown = page.top(&entries);
    let labels = resolved.labels(&mut functions_of(shown.iter()));
    for &(entry, weights) in shown {
        page.weighed_row(weights, &[labels.name(FunctionId(entry))])?;
        callers_of_entry(page, &callers.ranked_under(entry))?;
    }
    page.more(shown.len(), entries.len())
}

fn callers_of_entry(page: &mut Layout, callers: &[(u32, Weights)]) -> fmt::Result {
    let most = page.most(CALLERS_PER_ENTRY);
    let (shown, rest) = callers.split_at(callers.len().min(most));
    let labels = page.resolved.labels(&mut functions_of(shown.iter()));
    for &(id, weights) in shown {
        let name = name_or(page, &labels, id, Msg::RowNoCaller);
        page.weighed_row(weights, &[&format!("  < {name}")])?;
    }
    if !rest.is_empty() {
        let mut sum = Weights::default();
        rest.iter().for_each(|caller| sum += caller.1);
        let name = page.text(Msg::RowOtherCallers, &[&rest.len()]);
        page.weighed_row(sum, &[&format!("  < {name}")])?;
    }
    Ok(())
}
