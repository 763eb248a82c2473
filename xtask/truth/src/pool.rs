//! What holds only over many seeds: that stated errors are wide enough, and no wider than need be.

use crate::verdict::Verdict;
use std::collections::BTreeMap;
use std::fmt::{self, Display};

/// The share of figures that must lie within their errors.
const COVERED: f64 = 0.95;
/// Errors are needlessly wide if so much of each would do. Samples that are spread evenly over a
/// run are off by less than the independent ones that the errors allow for.
const NARROWEST: f32 = 0.25;
/// The figures of a seed are not independent, so a column is judged only from so many seeds on.
const FEWEST_SEEDS: usize = 30;

#[derive(Default)]
struct Column {
    seeds: usize,
    deviations: Vec<f32>,
}

impl Column {
    fn covered(&self) -> f64 {
        let within = self.deviations.iter().filter(|&&it| it <= 1.0).count();
        within as f64 / self.deviations.len() as f64
    }

    /// The part of the stated error that 19 in 20 lie within.
    fn needed(&self) -> f32 {
        let mut sorted = self.deviations.clone();
        sorted.sort_by(f32::total_cmp);
        sorted[(sorted.len() as f64 * COVERED) as usize]
    }

    fn trouble(&self) -> Option<&'static str> {
        match () {
            _ if self.seeds < FEWEST_SEEDS => None,
            _ if self.covered() < COVERED => Some("too narrow"),
            _ if self.needed() < NARROWEST => Some("needlessly wide"),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Pool {
    counts: BTreeMap<String, u64>,
    columns: BTreeMap<String, Column>,
}

impl Pool {
    pub fn add(&mut self, verdict: &Verdict) {
        for (check, count) in &verdict.counts {
            *self.counts.entry(check.clone()).or_default() += count;
        }
        for (check, deviations) in &verdict.deviations {
            let column = self.columns.entry(check.clone()).or_default();
            column.seeds += 1;
            column.deviations.extend(deviations);
        }
    }

    /// How often a check was made.
    pub fn count(&self, check: &str) -> u64 {
        self.counts.get(check).copied().unwrap_or(0)
    }

    pub fn passes(&self) -> bool {
        self.columns.values().all(|it| it.trouble().is_none())
    }
}

/// A table in Markdown.
impl Display for Pool {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            f,
            "| Check | Made | Pooled | Within their errors | 19 in 20 are within |\n|---|---|---|---|---|"
        )?;
        for (check, count) in &self.counts {
            write!(f, "| `{check}` | {count} |")?;
            let Some(column) = self.columns.get(check) else {
                writeln!(f, " | | |")?;
                continue;
            };
            let (pooled, covered) = (column.deviations.len(), 100.0 * column.covered());
            let trouble = column
                .trouble()
                .map_or(String::new(), |it| format!(": **{it}**"));
            writeln!(
                f,
                " {pooled} | {covered:.1}% | {:.2} errors{trouble} |",
                column.needed()
            )?;
        }
        Ok(())
    }
}
