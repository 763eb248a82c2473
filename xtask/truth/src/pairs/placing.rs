//! Whether the JSON of `diff` says where a planted change is.

use super::change::{Plant, Time};
use super::program::{Form, Program};
use serde_json::Value;

/// The rows in which a column has this verdict, in all tables whose ids begin with `table`.
fn rows<'a>(json: &'a Value, table: &str, column: &str, verdict: &str) -> Vec<&'a Value> {
    let tables = json["tables"].as_object().into_iter().flatten();
    let tables = tables.filter(|(id, _)| id.starts_with(table));
    let rows = tables.flat_map(|(_, rows)| rows.as_array().into_iter().flatten());
    Vec::from_iter(rows.filter(|row| row[format!("{column}_verdict")] == verdict))
}

/// A change in one function is placed if a row names that, and no row of its kind names another.
pub fn is_placed(json: &Value, program: &Program, plant: &Plant) -> bool {
    let has = |table, column, verdict| !rows(json, table, column, verdict).is_empty();
    let has_more_calls = || {
        has("counted_functions", "calls", "more")
            || has("counted_functions", "calls_per_frame", "more")
    };
    let Some(index) = plant.function else {
        return match plant.time {
            Time::Running => has("all_functions", "self", "slower"),
            Time::Waiting => has("states", "waiting", "more"),
            Time::Calls => has_more_calls(),
        };
    };
    let name = &program.functions[program.holder(index)].name;
    let is_lambda = program.functions[index].form == Form::Lambda;
    let is_it = |function: &Value| {
        let text = function.as_str().unwrap_or_default();
        text.starts_with(name) && text.contains("lambda") == is_lambda
    };
    let all_are = |rows: Vec<&Value>, is_right: &dyn Fn(&Value) -> bool| {
        !rows.is_empty() && rows.into_iter().all(is_right)
    };
    match plant.time {
        Time::Running => all_are(rows(json, "functions", "self", "slower"), &|row| {
            is_it(&row["function"])
        }),
        Time::Waiting => all_are(rows(json, "waits", "waiting", "more"), &|row| {
            row["call"]
                .as_array()
                .is_some_and(|it| it.iter().any(is_it))
        }),
        Time::Calls => {
            let callers = rows(json, "calls", "calls", "more");
            let totals = rows(json, "functions", "total", "more");
            has_more_calls()
                && (all_are(callers, &|row| is_it(&row["callers"][0]))
                    || totals.iter().any(|row| is_it(&row["function"])))
        }
    }
}
