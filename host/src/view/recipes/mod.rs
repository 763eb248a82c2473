//! Lets the page work out a table for any selection, without knowing what the table is about.
//!
//! A recipe gives the terms that a table's figures are summed from, and each figure as a formula over
//! those sums. Which row a term counts for is the report's own decision, through `keys`. A table with
//! no recipe is shown with its figures for the whole page, and says so.

mod counted;
mod sampled;
mod terms;

use hieronymus_report::{Query, Table};

use super::tree::Tree;
use crate::timeline::Timeline;
pub use terms::{Recipe, Terms};

/// What terms are taken from.
pub struct Sources<'a> {
    pub query: &'a Query<'a>,
    pub timeline: &'a Timeline,
    pub tree: &'a Tree,
}

pub fn of(sources: &Sources, table: &Table) -> Option<Recipe> {
    let terms = Terms::new(sources, table);
    match table.id {
        "tasks" | "states" => Some(sampled::tasks(terms)),
        "waits" => Some(sampled::waits(terms)),
        "rivals" => Some(sampled::rivals(terms)),
        "counted_functions" => counted::calls(terms),
        "files" => counted::files(terms, false),
        "failed_opens" => counted::files(terms, true),
        "zones" => counted::zones(terms),
        _ => None,
    }
}
