//! What was counted and not sampled: zones, calls and files, as tables of text.

use hieronymus_report::text::safe;
use hieronymus_report::{Cells, Namer, Query, Table};

use super::evidence::index_of;
use super::schema::{TextRow, TextTable};
use super::tree::Tree;

pub fn row(figures: &[String], name: &str, depth: usize, function: Option<usize>) -> TextRow {
    TextRow {
        figures: figures.into(),
        name: safe(name),
        depth,
        function,
        remark: None,
    }
}

/// A table, unless it would be empty.
pub fn table(titles: &[&str], rows: Vec<TextRow>) -> Option<TextTable> {
    let titles = Vec::from_iter(titles.iter().map(|title| safe(title)));
    (!rows.is_empty()).then_some(TextTable { titles, rows })
}

/// The tables of these ids.
pub fn of(query: &Query, tree: &Tree, ids: &[&str]) -> Vec<TextTable> {
    let tables = ids.iter().flat_map(|id| query.table(id));
    tables.filter_map(|it| as_text(query, tree, &it)).collect()
}

fn as_text(query: &Query, tree: &Tree, source: &Table) -> Option<TextTable> {
    let namer = Namer::new(query, source);
    let columns = source
        .columns
        .iter()
        .filter(|it| !matches!(it.style.cells, Cells::None | Cells::AmountInPrevious));
    let rows = source.rows.iter().map(|it| {
        let figures = Vec::from_iter(
            columns
                .clone()
                .map(|column| column.text(source.value(it, column.id))),
        );
        let function = it
            .function
            .and_then(|id| index_of(query.resolved, tree, id));
        row(
            &figures,
            &namer.labels(source, it).join(" "),
            it.depth.into(),
            function,
        )
    });
    let titles = columns
        .clone()
        .map(|it| it.title)
        .chain(source.labels.iter().map(|it| it.title));
    table(
        &Vec::from_iter(titles.map(|it| it.english())),
        rows.collect(),
    )
}
