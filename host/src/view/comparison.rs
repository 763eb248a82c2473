//! `--against`: the tables of `diff`, and the tree of its flame graph.

use anyhow::Result;
use hieronymus_report::text::safe;

use super::schema::{self, ComparedBox, TextRow, TextTable};
use crate::diff::{Comparison, Invalid, Verdict};
use crate::output;

/// A run that has failed still gets its page, with the cause in place of the comparison.
pub fn describe(comparison: Result<Comparison>) -> Result<schema::Comparison> {
    let comparison = match comparison {
        Ok(comparison) => comparison,
        Err(error) => {
            let summary = error.downcast::<Invalid>()?.to_string();
            output::note(&summary);
            return Ok(schema::Comparison {
                header: String::new(),
                summary,
                warnings: Vec::new(),
                unit: String::new(),
                scales_frames: false,
                tables: Vec::new(),
                boxes: Vec::new(),
            });
        }
    };
    let tables = comparison.tables.iter().filter(|it| it.is_shown(1));
    let tables = tables.map(|it| {
        let rows = it.rows.iter().map(|it| {
            let [figures @ .., name] = it.cells();
            TextRow {
                figures: figures.into(),
                name: safe(&name),
                remark: it.remark.as_deref().map(safe),
                is_function: it.is_function(),
            }
        });
        let mut titles = it.titles();
        titles[0] = "Verdict";
        TextTable {
            titles: titles.map(safe).into(),
            rows: rows.collect(),
        }
    });
    let boxes = comparison.boxes().into_iter().map(|it| ComparedBox {
        parent: it.parent,
        name: safe(it.item.name),
        totals: it.item.totals,
        width: it.item.width,
        change: it.item.change(),
        shade: it.item.shade(),
        is_moved: it.item.verdict == Verdict::Moved,
    });
    Ok(schema::Comparison {
        header: comparison.header.trim_end().into(),
        summary: comparison.summary(),
        warnings: comparison.warnings.clone(),
        unit: comparison.unit(),
        scales_frames: comparison.scales_frames(),
        tables: tables.collect(),
        boxes: boxes.collect(),
    })
}
