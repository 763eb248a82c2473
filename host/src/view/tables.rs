//! What was counted and not sampled: zones, calls and files, as tables of text.

use hieronymus_catalogs::English;
use hieronymus_report::number::{compact, seconds};
use hieronymus_report::text::safe;
use hieronymus_report::{
    FileSums, FunctionId, Resolved, call_figures, counted_frames, file_label, zone_figures,
};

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

fn caller_row(resolved: &Resolved, tree: &Tree, figures: &[String], id: FunctionId) -> TextRow {
    let name = resolved.functions[id].short_name();
    row(
        figures,
        &format!("< {name}"),
        1,
        index_of(resolved, tree, id),
    )
}

pub fn zones(resolved: &Resolved) -> Vec<TextTable> {
    let zones = resolved.profile.zones();
    let by_task = zones.chunk_by(|a, b| a.task == b.task);
    let kept = by_task.filter(|zones| resolved.concerns(zones[0].task));
    Vec::from_iter(kept.filter_map(|zones| {
        let mut rows = Vec::new();
        for zone in zones {
            let figures = zone_figures(zone);
            rows.push(row(&figures, &zone.path.join(" / "), 0, None));
            for count in &zone.counts {
                let mut figures = vec![String::new(); figures.len()];
                figures[2] = compact(count.count);
                rows.push(row(&figures, &format!("({})", count.event), 1, None));
            }
        }
        let title = format!(
            "Zone of {}",
            resolved.task_label(zones[0].task, true, &English)
        );
        table(
            &["Calls", "Self", "Total", "Min", "Mean", "Max", &title],
            rows,
        )
    }))
}

pub fn calls(resolved: &Resolved, tree: &Tree) -> Vec<TextTable> {
    let counts = resolved.profile.counts();
    let figures = |calls, weight, function| call_figures(resolved, function, calls, weight);
    let mut rows = Vec::new();
    for it in resolved.counted_functions() {
        let (library, name) = counts.function(it.id);
        let (all, target) = (
            figures(it.calls, it.weight, Some(it.id)),
            index_of(resolved, tree, it.target),
        );
        rows.push(row(&all, &format!("{library}/{name}"), 0, target));
        rows.extend(it.callers.iter().map(|caller| {
            caller_row(
                resolved,
                tree,
                &figures(caller.calls, caller.weight, None),
                caller.function,
            )
        }));
    }
    let mut titles = vec!["Calls"];
    match counted_frames(resolved) {
        Some(_) => titles.extend(["A frame", "Most"]),
        None => titles.push("A second"),
    }
    titles.extend(["Seconds", "A call", "Function, and who calls it"]);
    Vec::from_iter(table(&titles, rows))
}

pub fn files(resolved: &Resolved, tree: &Tree) -> Vec<TextTable> {
    let figures = |it: &FileSums| {
        let counts = [
            it.opens,
            it.failed_opens,
            it.reads,
            it.usual_read,
            it.writes,
            it.seeks,
        ];
        let mut figures = vec![seconds(it.micros)];
        figures.extend(counts.map(|count| count.to_string()));
        figures.push(compact(it.bytes));
        figures
    };
    let mut rows = Vec::new();
    for file in resolved.files() {
        let name = file_label(resolved, file.id, &English);
        rows.push(row(&figures(&file.sums), &name, 0, None));
        let users = file.users.iter();
        rows.extend(users.map(|(id, sums)| caller_row(resolved, tree, &figures(sums), *id)));
    }
    let titles = "Seconds,Opens,Failed,Reads,Usual,Writes,Seeks,Bytes,File";
    Vec::from_iter(table(&Vec::from_iter(titles.split(',')), rows))
}
