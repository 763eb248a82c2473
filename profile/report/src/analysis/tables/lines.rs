//! `LINES`: self time by source line.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use hieronymus_catalogs::Msg;

use super::definition::{Definition, View};
use crate::analysis::column::Cells;
use crate::analysis::namer::Namer;
use crate::analysis::notes::names::names;
use crate::analysis::query::Query;
use crate::analysis::table::{Name, Note, Row, Table};
use crate::model::resolved::Resolved;
use crate::model::resolved::function::FunctionId;
use crate::model::resolved::paths::Inlining;
use crate::model::state::{StackWeight, State, Weights};

pub const LINES: Definition = Definition {
    ids: &["lines"],
    views: &[View::Lines],
    build: lines,
};

/// A line of a source file. The number comes first because it is the quicker to compare.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Line<'a> {
    number: u32,
    file: &'a str,
}

/// A function, and one of its lines if they are known.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place<'a> {
    function: FunctionId,
    line: Option<Line<'a>>,
}

fn lines(query: &Query) -> Vec<Table> {
    let (resolved, states) = (query.resolved, query.resolved.shown_states());
    let mut sums = BTreeMap::<Place, Weights>::new();
    resolved.walk(Inlining::Shown, &mut |samples, path, _| {
        if let weight @ 1.. = resolved.weight_in(states, &samples) {
            let sum = sums.entry(place_of(resolved, &samples, path)).or_default();
            sum.add(samples.state, weight);
        }
    });

    let columns = query.with_state_columns(&[("self", Msg::ColumnSelf, Cells::ShareAndAmount)]);
    let mut table = (query.new_table("lines", &["module", "function", "file", "line"], columns))
        .with_label(Msg::ColumnLine, line_label)
        .with_label(Msg::ColumnFunction, |namer, _, row| {
            namer.name(row.key.part(1))
        });
    let least = query.least_weight();
    let mut visible = Vec::from_iter(sums.iter().filter(|(_, weights)| weights.sum() >= least));
    sort::descending(&mut visible, |(_, weights)| weights.sum());
    let shown = query.top(&visible);
    for &(place, &weights) in resolved.cancel.steps(shown.iter()) {
        let [module, function] = query.function_key(place.function);
        let (file, line) = place.line.map_or((Name::None, Name::None), |line| {
            (
                Name::Text(line.file.into()),
                Name::Number(line.number.into()),
            )
        });
        let values = query.with_state_values(weights, 0, &[]);
        (table.rows).push(Row::new([module, function, file, line], values));
    }
    query.leave_out(&mut table, sums.len() - shown.len());

    // A note in the header that names another cause makes this advice false.
    let is_general = |note: &Note| matches!(note.message, Msg::NamesPublicOnly | Msg::NamesNoLines);
    if sums.keys().all(|place| place.line.is_none())
        && (sums.keys()).any(|place| resolved.functions.is_in_program(place.function))
        && names(query, query.shares()).iter().all(is_general)
    {
        table.notes.push(query.note(Msg::NoLines, &[]));
    }
    Vec::from([table])
}

fn line_label(namer: &Namer, _: &Table, row: &Row) -> String {
    let [_, Name::Function(id), Name::Text(file), Name::Number(line)] = &row.key.0[..] else {
        return "?".into();
    };
    let resolved = namer.query.resolved;
    match resolved.options.wide {
        true => format!("{file}:{line}"),
        false => format!("{}:{line}", resolved.functions.short_path(*id, file)),
    }
}

/// Running time counts for the line that ran. Every wait would be in the same line of the kernel,
/// so the other states count for the line of the program's own function that made the call.
fn place_of<'a>(resolved: &Resolved<'a>, samples: &StackWeight, path: &[FunctionId]) -> Place<'a> {
    let functions = &resolved.functions;
    let mut frames = resolved
        .stack_frames(samples.stack)
        .map(|stack| stack.frame);
    let own = (samples.state != State::Running).then(|| functions.own_position(path));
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
    let line = frame.and_then(|frame| functions.line_in(function, frame));
    let line = line.map(|(file, number)| Line { number, file });
    Place { function, line }
}
