//! Joins the two runs' tables on their keys. Each table's columns say how they are compared, so
//! nothing here knows any one table.

use anyhow::Result;
use hieronymus_catalogs::English;
use hieronymus_report::number::seconds;
use hieronymus_report::text::json::{self, Json, Members};
use hieronymus_report::text::safe;
use hieronymus_report::{self as model, Column, Compared, Name, Query, Resolved, Unit, Value};
use indexmap::IndexMap;

use super::estimate::Judge;
use super::figure::Figure;
use super::side::task_name;
use super::stacks::Basis;
use super::table::{Row, Scale, Table};

/// A key in names, which mean the same in both runs.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    members: Members,
    label: String,
}

/// The tables that both runs have, and what is to be said of them.
pub fn compare(basis: &Basis, judge: Judge, warnings: &mut Vec<String>) -> Result<Vec<Table>> {
    let queries = (basis.sides.each_ref()).map(|side| Query::new(&side.resolved, &English));
    let all = (queries.each_ref()).map(|query| Vec::from_iter(query.compared_tables()));
    let mut ids = IndexMap::<_, [Vec<&model::Table>; 2]>::new();
    for (side, tables) in all.iter().enumerate() {
        for table in tables.iter().filter(|it| compared(it).next().is_some()) {
            ids.entry(table.id).or_default()[side].push(table);
        }
    }
    ids.retain(|_, [before, after]| {
        (before.first().zip(after.first())).is_some_and(|(a, b)| a.scope == b.scope)
    });

    // Samples are compared over the frames alone, so their tables are made again for that time.
    let is_per_frame = |tables: &[Vec<&model::Table>; 2]| {
        basis.frames.is_some() && tables.iter().flatten().any(|it| is_sampled(it))
    };
    let mut profiles = Vec::new();
    if let Some(frames) = basis.frames.filter(|_| ids.values().any(is_per_frame)) {
        for (side, frames) in basis.sides.iter().zip(frames) {
            profiles.push(
                side.recording
                    .within(frames[0].start..frames[frames.len() - 1].end)?,
            );
        }
    }
    let resolved = profiles.iter().map(|it| Resolved::new(&it.0, &it.1));
    let resolved = Vec::from_iter(resolved);
    let in_frames = Vec::from_iter(resolved.iter().map(|it| Query::new(it, &English)));

    let mut joined = Vec::new();
    for (id, tables) in &ids {
        let mut join = Join::new(basis, [tables[0][0], tables[1][0]], is_per_frame(tables));
        for side in [0, 1] {
            let again = join.is_per_frame.then(|| in_frames[side].table(id));
            match &again {
                Some(again) => again
                    .iter()
                    .for_each(|it| join.add(side, &in_frames[side], it)),
                None => tables[side]
                    .iter()
                    .for_each(|it| join.add(side, &queries[side], it)),
            }
            let name = &basis.sides[side].recording.name;
            let notes = tables[side].iter().flat_map(|it| &it.notes);
            warnings.extend(notes.map(|note| format!("{name}: {}", safe(&note.text))));
            warnings.extend(
                other_span(&queries[side], tables[side][0]).map(|it| format!("{name}: {it}")),
            );
        }
        joined.push(join.finish(judge));
    }
    Ok(joined)
}

fn compared(table: &model::Table) -> impl Iterator<Item = &Column> {
    table
        .columns
        .iter()
        .filter(|it| it.compared != Compared::Not)
}

fn is_sampled(table: &model::Table) -> bool {
    let is_estimate = |it: &Value| matches!(it, Value::Estimate { .. });
    (table.rows.iter()).any(|row| compared(table).any(|it| is_estimate(table.value(row, it.id))))
}

/// Says so if a table does not cover the range that was asked for.
fn other_span(query: &Query, table: &model::Table) -> Option<String> {
    let [span, asked] = [&table.span, &query.span()].map(|it| [it.start, it.end].map(seconds));
    let (is_ranged, [from, until]) = (query.is_ranged(), &span);
    (is_ranged && span != asked).then(|| {
        format!(
            "its table of {} covers {from} s to {until} s.",
            words(table.id)
        )
    })
}

/// Such as ``Read < fread < game`load``: there is room for the outermost function's module alone.
fn chain(labels: &[String]) -> String {
    let (inner, outermost) = labels.split_at(labels.len().saturating_sub(1));
    let inner = inner
        .iter()
        .map(|it| it.split_once('`').map_or(&**it, |parts| parts.1));
    Vec::from_iter(inner.chain(outermost.iter().map(String::as_str))).join(" < ")
}

fn words(id: &str) -> String {
    id.replace('_', " ")
}

/// The rows of one id, while they are gathered.
struct Join<'a> {
    basis: &'a Basis<'a>,
    id: &'static str,
    columns: Vec<Column>,
    /// Whether sums are divided by the number of frames.
    is_per_frame: bool,
    /// By key, and by index in `columns`.
    figures: IndexMap<(Key, usize), [Option<Figure>; 2]>,
}

impl<'a> Join<'a> {
    fn new(basis: &'a Basis<'a>, tables: [&model::Table; 2], is_per_frame: bool) -> Self {
        let choose = |column: &Column| match column.compared {
            Compared::SumOrPerFrame(twin) if basis.frames.is_some() => {
                let twins = tables[0].column(twin).and(tables[1].column(twin));
                *twins.unwrap_or(column)
            }
            _ => *column,
        };
        Self {
            basis,
            id: tables[1].id,
            columns: compared(tables[1]).map(choose).collect(),
            is_per_frame,
            figures: IndexMap::new(),
        }
    }

    /// Short times are given in milliseconds.
    fn scale(&self) -> Scale {
        let is_mean = matches!(self.columns[0].compared, Compared::Mean { .. });
        let scale = match self.columns[0].unit {
            Unit::Seconds if is_mean || self.is_per_frame => Scale::MILLIS,
            Unit::Seconds => Scale::of("seconds"),
            _ => Scale::of(""),
        };
        scale.per_frame_if(self.is_per_frame)
    }

    fn add(&mut self, side: usize, query: &Query, table: &model::Table) {
        let frames = self.basis.frames.filter(|_| self.is_per_frame);
        let factor = self.scale().factor / frames.map_or(1.0, |it| it[side].len() as f64);
        for row in table.rows.iter().filter(|row| !row.is_detail) {
            let key = self.key(side, query, table, row);
            for (index, column) in self.columns.iter().enumerate() {
                if let Some(figure) = Figure::of(table, row, column, factor) {
                    let sum = &mut self.figures.entry((key.clone(), index)).or_default()[side];
                    *sum = Some(sum.map_or(figure, |sum| sum.and(figure)));
                }
            }
        }
    }

    fn key(&self, side: usize, query: &Query, table: &model::Table, row: &model::Row) -> Key {
        let (matched, functions) = (&self.basis.matched, &query.resolved.functions);
        let function = |id| match matched.key(side, id) {
            Some((key, _)) => (Json::Text(matched.name(key).1), matched.label(key).into()),
            None => (
                Json::Text(functions[id].wide_name()),
                functions.qualified_name(id),
            ),
        };
        let (mut members, mut label) = (Members::new(), String::new());
        // Where each task has a table, they are added up: threads share out their work by chance.
        let is_by_task = row.key.0.len() > 1 && row.key.part(0).task().is_some();
        for (&id, name) in table.keys.iter().zip(&row.key.0).skip(is_by_task.into()) {
            let (value, text) = match name {
                Name::None => (Json::Null, String::new()),
                Name::Task(task) | Name::Group(task) => {
                    let name = task_name(self.basis.sides, side, *task);
                    (name.into(), name.into())
                }
                Name::Function(id) => function(*id),
                Name::Chain(ids) => {
                    let (names, labels): (_, Vec<_>) = ids.iter().map(|&id| function(id)).unzip();
                    (Json::List(names), chain(&labels))
                }
                Name::Path(path) => (json::name(query, name), path.join(" > ")),
                _ => match json::name(query, name) {
                    Json::Text(text) => (text.as_str().into(), text),
                    other => (other.clone(), other.to_string()),
                },
            };
            match members.last() {
                // A function's label has its module already.
                Some((last, _)) if last == "module" && !name.functions().is_empty() => {
                    label.clear()
                }
                Some((last, _)) if last == "module" => label.push('`'),
                Some(_) if !text.is_empty() => label += ", ",
                _ => {}
            }
            label += &text;
            members.push((id.into(), value));
        }
        Key { members, label }
    }

    fn finish(mut self, judge: Judge) -> Table {
        let is_nothing = |it: &Option<Figure>| it.is_none_or(|it| it.estimate().value == 0.0);
        self.figures
            .retain(|_, figures| !figures.iter().all(is_nothing));
        let (judge, scale) = (judge.among(self.figures.len()), self.scale());
        let rows = self.figures.into_iter().map(|((key, column), figures)| {
            let column = &self.columns[column];
            let name = match self.columns.len() {
                1 => key.label,
                _ => format!("{} of {}", words(column.id), key.label),
            };
            let row = match (column.compared, figures.map(|it| it.map(Figure::estimate))) {
                (Compared::Mean { .. }, [Some(before), Some(after)]) => {
                    Row::judged(&name, [before, after], judge)
                }
                (Compared::Mean { .. }, means) => {
                    Row::plain(&name, means.map(|it| it.map_or(f64::NAN, |it| it.value)))
                }
                (_, sums) => Row::informing(&name, sums.map(Option::unwrap_or_default), judge),
            };
            row.of(key.members, column.id)
        });
        let mut title = words(self.id);
        title[..1].make_ascii_uppercase();
        if let [only] = &self.columns[..] {
            title += &format!(": {}", words(only.id));
        }
        Table::new(self.id, &title, scale, rows.collect()).ranked()
    }
}
