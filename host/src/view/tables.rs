//! Turns any table of the report into the page's form.

use hieronymus_report::number::scale;
use hieronymus_report::text::safe;
use hieronymus_report::{
    Cells, Column, Form, FunctionId, Name, Namer, Row, States, Table, Unit, Value,
};

use super::lists::Lists;
use super::recipes::{self, Sources};
use super::schema::{self, Figure, Formula, Hitch, Span};

/// The indices of the columns that the page has: the figures that text shows, and `wanted`.
pub fn shown_columns(table: &Table, wanted: &[&str]) -> Vec<usize> {
    let is_shown = |it: &Column| {
        let is_blank = |row| *table.value(row, it.id) == Value::Blank;
        (it.style.cells != Cells::None || wanted.contains(&it.id))
            && !table.rows.iter().all(is_blank)
    };
    Vec::from_iter((0..table.columns.len()).filter(|&at| is_shown(&table.columns[at])))
}

/// Adds the terms of the table's recipe, if it has one, to `lists`.
pub fn describe(
    sources: &Sources,
    table: &Table,
    columns: &[usize],
    lists: &mut Lists,
) -> schema::Table {
    let (mut described, mut formulas) = (None, Vec::new().into_iter());
    if let Some(recipe) = recipes::of(sources, table) {
        lists.append(recipe.lists);
        (described, formulas) = (Some(recipe.described), recipe.rows.into_iter());
    }
    let namer = Namer::new(sources.query, table);
    let describe_row = |row: &Row| {
        let (presence, formulas) = formulas.next().unzip();
        let mut formulas = formulas.unwrap_or_default();
        let figure = |&at: &usize| {
            figure(
                row.values.get(at)?,
                formulas.get_mut(at).and_then(Option::take),
            )
        };
        schema::Row {
            labels: Vec::from_iter(namer.labels(table, row).iter().map(|it| safe(it))),
            figures: columns.iter().map(figure).collect(),
            depth: row.depth,
            is_detail: row.is_detail,
            function: row.function.and_then(|id| index_of(sources, id)),
            hitch: hitch(sources, table, row),
            presence,
        }
    };
    schema::Table {
        id: table.id.into(),
        span: Span::from(&table.span),
        heading: Vec::from_iter(table.heading.iter().map(|it| safe(it))),
        columns: Vec::from_iter(columns.iter().map(|&at| column(&table.columns[at]))),
        labels: Vec::from_iter(table.labels.iter().map(|it| it.title.english().into())),
        rows: table.rows.iter().map(describe_row).collect(),
        notes: notes(table),
        state: match columns {
            &[only] => (States::KEYWORDS.iter())
                .find(|(word, _)| *word == table.columns[only].id)
                .map(|&(_, states)| states.into()),
            _ => None,
        },
        recipe: described,
    }
}

pub fn notes(table: &Table) -> Vec<String> {
    let left_out = table.left_out.iter().map(|it| &it.note);
    Vec::from_iter(left_out.chain(&table.notes).map(|note| safe(&note.text)))
}

fn column(column: &Column) -> schema::Column {
    let has_share = matches!(
        column.style.cells,
        Cells::Share | Cells::ShareUnlessZero | Cells::ShareAndAmount
    );
    schema::Column {
        title: column.title.english().into(),
        per: column.per,
        // Text has other signs where an unknown value is common, and one of them is 0.
        unknown: if column.style.unknown == "?" {
            "?"
        } else {
            "-"
        }
        .into(),
        whole: has_share.then_some(column.whole),
        form: match (column.style.form, column.unit) {
            (Form::Plain, Unit::Seconds) => schema::Form::Seconds,
            (Form::Plain | Form::Compact, _) => schema::Form::Whole,
            (Form::Tenths, _) => schema::Form::Tenths,
            (Form::Millis, _) => schema::Form::Millis,
            (Form::WholeMillis | Form::Duration, _) => schema::Form::Duration,
        },
    }
}

/// What is unknown for the whole page is unknown for any part of it, so it gets no formula.
fn figure(value: &Value, formula: Option<Formula>) -> Option<Figure> {
    (!matches!(value, Value::Blank | Value::Name(_))).then(|| Figure {
        value: value.number(),
        error: value.error(),
        formula: formula.filter(|_| *value != Value::Unknown),
    })
}

/// A function, if it was sampled.
pub fn index_of(sources: &Sources, id: FunctionId) -> Option<usize> {
    let functions = &sources.tree.functions;
    let whole = || functions.get_index_of(&sources.query.resolved.functions.outside(id));
    functions.get_index_of(&id).or_else(whole)
}

/// The range of a row that has a start and a length in seconds, with the task and state that it names.
fn hitch(sources: &Sources, table: &Table, row: &Row) -> Option<Hitch> {
    let [start, length] = ["start", "length"].map(|id| {
        let per = table.column(id).filter(|it| it.unit == Unit::Seconds)?.per;
        Some(scale(table.value(row, id).number()?, 1_000_000, per))
    });
    let state = row.key.0.iter().find_map(|name| match name {
        Name::State(state) => Some(States::Only(*state).into()),
        _ => None,
    });
    let task = row.key.0.iter().find_map(Name::task);
    Some(Hitch {
        range: Span(start?, start? + length?),
        state,
        task: task.and_then(|task| sources.tree.tasks.get_index_of(&task)),
    })
}
