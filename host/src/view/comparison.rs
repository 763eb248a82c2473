//! `--against`: the tables of `diff`, and the tree of its flame graph.

use hieronymus_report::text::safe;
use indexmap::IndexMap;

use super::schema::{self, ComparedBox};
use super::tables::{row, table};
use crate::diff::{Comparison, Verdict};

/// A box that is a smaller part of the later run is left out.
const THINNEST: f64 = 1e-4;

#[derive(Default)]
struct Node {
    /// Before and after, with all that it calls.
    totals: [f64; 2],
    verdict: Option<Verdict>,
}

pub fn describe(comparison: &Comparison) -> schema::Comparison {
    let tables = comparison.tables.iter().filter_map(|it| {
        let rows = it.rows.iter().map(|it| {
            let [figures @ .., name] = it.cells();
            let mut row = row(&figures, &name, 0, None);
            row.remark = it.remark.as_deref().map(|text| safe(text.trim()));
            row
        });
        let mut titles = it.titles();
        titles[0] = "Verdict";
        table(&titles, rows.collect())
    });
    schema::Comparison {
        header: comparison.header.trim_end().into(),
        summary: comparison.summary(),
        warnings: comparison.warnings.clone(),
        unit: comparison.unit.to_string(),
        tables: tables.collect(),
        boxes: boxes(comparison),
    }
}

/// Each box comes after its parent. The first stands for everything.
fn boxes(comparison: &Comparison) -> Vec<ComparedBox> {
    let mut nodes = IndexMap::<(Option<usize>, &str), Node>::new();
    for path in &comparison.paths {
        let (mut at, functions) = (None, path.functions.iter().map(String::as_str));
        for name in ["all", &path.task].into_iter().chain(functions) {
            let entry = nodes.entry((at, name));
            at = Some(entry.index());
            let totals = &mut entry.or_default().totals;
            *totals = [0, 1].map(|run| totals[run] + path.amounts[run]);
        }
        if let Some(innermost) = at {
            nodes[innermost].verdict = path.verdict;
        }
    }
    let least = nodes.first().map_or(0.0, |all| all.1.totals[1] * THINNEST);
    let is_shown = |node: &Node| node.totals[1] > least;
    let (mut numbers, mut boxes) = (Vec::new(), Vec::new());
    for (&(parent, name), node) in &nodes {
        numbers.push(boxes.len());
        boxes.extend(is_shown(node).then(|| {
            let verdict = match node.verdict {
                Some(Verdict::Slower) => "slower",
                Some(Verdict::Faster) => "faster",
                Some(Verdict::Moved) => "moved",
                _ => "",
            };
            ComparedBox {
                parent: parent.map(|parent| numbers[parent]),
                name: safe(name),
                totals: node.totals,
                verdict: verdict.into(),
            }
        }));
    }
    boxes
}
