//! `LINES`: self time by source line.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use hieronymus_catalogs::Msg;

use crate::analysis::notes::names::names;
use crate::analysis::shares::Shares;
use crate::model::paged::slot;
use crate::model::resolved::Resolved;
use crate::model::resolved::function::FunctionId;
use crate::model::resolved::paths::Inlining;
use crate::model::state::{StackWeight, State};
use crate::model::tally::StateTally;
use crate::text::layout::{FUNCTION, Layout, SELF};

/// A source file and a line in it.
type Line<'a> = (&'a str, u32);

pub fn print(page: &mut Layout, shares: &Shares) -> fmt::Result {
    let (resolved, states) = (page.resolved, page.resolved.shown_states());
    // Each function with each of its files, and by function the indices of those.
    let mut sources: Vec<(FunctionId, Option<&str>)> = Vec::new();
    let mut by_function: Vec<Vec<u32>> = Vec::new();
    // By the index of a source, and line.
    let mut tally = StateTally::default();
    resolved.walk(Inlining::Shown, &mut |row, path, _| {
        let weight = resolved.weight_in(states, &row);
        if weight == 0 {
            return;
        }
        let (function, line) = line_of(resolved, &row, path);
        let (file, number) = line.unzip();
        let known = slot(&mut by_function, function.0);
        let found = known.iter().find(|&&at| sources[at as usize].1 == file);
        let source = found.copied().unwrap_or_else(|| {
            known.push(sources.len() as u32);
            sources.push((function, file));
            sources.len() as u32 - 1
        });
        tally.add((source, number.unwrap_or(0)), row.state, weight);
    });

    let mut rows = tally.sums.entries();
    let (count, least) = (rows.len(), page.least_weight());
    rows.retain(|row| row.1 >= least);
    sort::descending(&mut rows, |row| row.1);
    let shown = page.top(&rows);
    let source = |&((source, _), _): &((u32, u32), u64)| sources[source as usize];
    let name = |row: &((u32, u32), u64)| match (source(row), row.0.1) {
        ((_, Some(file)), line) if page.options.wide => format!("{file}:{line}"),
        ((id, Some(file)), line) => format!("{}:{line}", resolved.functions.short_path(id, file)),
        _ => "?".into(),
    };
    let lines: Vec<String> = resolved.cancel.steps(shown.iter()).map(name).collect();
    let labels = resolved.labels(&mut shown.iter().map(|row| source(row).0));
    let column = page.names(Msg::ColumnLine, &mut lines.iter().map(String::as_str));
    page.weighed_table(SELF, &[column, FUNCTION])?;
    for (row, line) in shown.iter().zip(&lines) {
        page.weighed_row(tally.get(row.0), &[line, &labels.alone(source(row).0)])?;
    }
    page.more(shown.len(), count)?;

    // A note in the header that names another cause makes this advice false.
    let is_general =
        |note: &(Msg, String)| matches!(note.0, Msg::NamesPublicOnly | Msg::NamesNoLines);
    let is_own = |source: &(FunctionId, _)| resolved.functions.is_in_program(source.0);
    if sources.iter().all(|source| source.1.is_none())
        && sources.iter().any(is_own)
        && names(page, shares).iter().all(is_general)
    {
        page.paragraph(Msg::NoLines, &[])?;
    }
    Ok(())
}

/// A running row counts for the line that ran. Every wait would be in the same line of the kernel,
/// so the other rows count for the line of the program's own function that made the call.
fn line_of<'a>(
    resolved: &Resolved<'a>,
    row: &StackWeight,
    path: &[FunctionId],
) -> (FunctionId, Option<Line<'a>>) {
    let functions = &resolved.functions;
    let mut frames = resolved.stack_frames(row.stack).map(|stack| stack.frame);
    let own = (row.state != State::Running).then(|| functions.own_position(path));
    let (function, frame) = match own.flatten() {
        Some(own) => {
            let id = path[own];
            // Of a recursive function, the calls that lie below `own` are passed over.
            let below = path[own + 1..].iter().filter(|&&it| it == id).count();
            let has_it =
                |&it: &_| functions.of(it) == id || functions.inlined_at(it).any(|it| it == id);
            (id, frames.filter(has_it).nth(below))
        }
        None => (path[path.len() - 1], frames.next()),
    };
    let line = |frame| functions.line_in(function, frame);
    (function, frame.and_then(line))
}
