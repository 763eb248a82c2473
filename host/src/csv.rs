//! Any table as CSV: a line for each row, with the members that JSON gives it.

use hieronymus_report::text::json::{self, Json, Members};
use hieronymus_report::text::safe;
use hieronymus_report::{Query, Table};
use indexmap::IndexSet;

/// The rows that `tables` list under `id`. An unknown value is an empty cell.
pub fn write(query: &Query, tables: &[Table], id: &str) -> String {
    let records = Vec::from_iter(tables.iter().flat_map(|table| {
        let rows = table.rows.iter().filter(|row| table.id_of(row) == id);
        rows.map(|row| json::record(query, table, row))
    }));
    let members = records.iter().flatten().map(|(name, _)| name.as_str());
    let mut titles = IndexSet::<&str>::from_iter(members);
    if let (true, Some(table)) = (records.is_empty(), tables.first()) {
        let parent_keys = table.details.filter(|_| table.id == id);
        let keys = parent_keys.map_or(table.keys.len(), |details| details.parent_keys);
        titles.extend(&table.keys[..keys]);
        titles.extend(table.columns.iter().map(|column| column.id));
    }
    lines(&Vec::from_iter(titles), records.iter())
}

/// A header of `titles`, and each record's members of those names.
pub fn lines(titles: &[&str], records: impl Iterator<Item = impl AsRef<Members>>) -> String {
    let mut text = titles.join(",") + "\r\n";
    for record in records {
        let member = |title: &&str| record.as_ref().iter().find(|(name, _)| name == title);
        let cells = titles.iter().map(member);
        let cells = cells.map(|member| member.map_or_else(String::new, |(_, value)| cell(value)));
        text += &Vec::from_iter(cells).join(",");
        text += "\r\n";
    }
    text
}

fn cell(value: &Json) -> String {
    match value {
        Json::Null => String::new(),
        Json::Bool(_) | Json::Number(_) => value.to_string(),
        Json::Text(text) => text_cell(text),
        // A name may hold any separator, so a list of names stays JSON.
        Json::List(_) | Json::Object(_) => text_cell(&value.to_string()),
    }
}

/// Text that a spreadsheet takes for text: it would run what begins like a formula.
fn text_cell(text: &str) -> String {
    let mut text = safe(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) {
        text.insert(0, '\'');
    }
    match text.contains([',', ';', '"']) {
        true => format!("\"{}\"", text.replace('"', "\"\"")),
        false => text,
    }
}
