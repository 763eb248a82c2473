//! `--against`: the tables of `diff`, and the tree of its flame graph.

use hieronymus_report::text::safe;

use super::schema::{self, ComparedBox, TextRow, TextTable};
use crate::diff::{Comparison, Verdict};
use crate::stack_tree::Node;

/// A box that is a smaller part of the later run is left out.
const THINNEST: f64 = 1e-4;

pub fn describe(comparison: &Comparison) -> schema::Comparison {
    let tables = comparison.tables.iter().filter(|it| !it.rows.is_empty());
    let tables = tables.map(|it| {
        let rows = it.rows.iter().map(|it| {
            let [figures @ .., name] = it.cells();
            TextRow {
                figures: figures.into(),
                name: safe(&name),
                remark: it.remark.as_deref().map(|text| safe(text.trim())),
            }
        });
        let mut titles = it.titles();
        titles[0] = "Verdict";
        TextTable {
            titles: titles.map(safe).into(),
            rows: rows.collect(),
        }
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
    let compared = comparison.boxes();
    let tasks = compared.iter().filter(|it| it.parent.is_none());
    let all = [0, 1].map(|run| tasks.clone().map(|it| it.item.totals[run]).sum::<f64>());
    let mut boxes = vec![ComparedBox {
        parent: None,
        name: "all".into(),
        totals: all,
        verdict: String::new(),
    }];
    let mut numbers = Vec::new();
    for Node { parent, item: node } in &compared {
        numbers.push(boxes.len());
        boxes.extend((node.totals[1] > all[1] * THINNEST).then(|| {
            let verdict = match node.verdict {
                Some(Verdict::Slower) => "slower",
                Some(Verdict::Faster) => "faster",
                Some(Verdict::Moved) => "moved",
                _ => "",
            };
            ComparedBox {
                parent: Some(parent.map_or(0, |parent| numbers[parent as usize])),
                name: safe(node.name),
                totals: node.totals,
                verdict: verdict.into(),
            }
        }));
    }
    boxes
}
