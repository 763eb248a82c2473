//! The tables of a comparison.

use std::fmt::{self, Write};

use hieronymus_report::number::compact;
use hieronymus_report::text::grid::{Align, Grid, SCREEN, UNLIMITED};

use super::estimate::{Estimate, Judge, Verdict};

const COLUMNS: [Align; 6] = [
    Align::Left(6),
    Align::Right(7),
    Align::Right(7),
    Align::Right(6),
    Align::Right(6),
    Align::Rest,
];

pub struct Row {
    name: String,
    /// Before and after; not a number where a run has none.
    values: [f64; 2],
    pub verdict: Option<Verdict>,
    /// The largest change that would have been noise.
    pub noise: Option<f64>,
    /// A further line below the name.
    pub remark: Option<String>,
}

impl Row {
    /// A row without a verdict.
    pub fn plain(name: &str, values: [f64; 2]) -> Self {
        Self {
            name: name.into(),
            values,
            verdict: None,
            noise: None,
            remark: None,
        }
    }

    pub fn judged(name: &str, estimates: [Estimate; 2], judge: Judge) -> Self {
        let (verdict, noise) = judge.verdict(estimates);
        Self {
            verdict: Some(verdict),
            noise: Some(noise),
            ..Self::plain(name, estimates.map(|estimate| estimate.value))
        }
    }

    /// A row that tells a change from noise, but fails no build.
    pub fn informing(name: &str, estimates: [Estimate; 2], judge: Judge) -> Self {
        let mut row = Self::judged(name, estimates, judge);
        if row.verdict != Some(Verdict::Noise) {
            row.verdict = Some(Verdict::Changed);
        }
        row
    }

    /// Under [`Table::titles`].
    pub fn cells(&self) -> [String; 6] {
        let [before, after] = self.values;
        let change = match after / before {
            _ if before.is_nan() || before == 0.0 && after != 0.0 => "new".into(),
            _ if after.is_nan() || after == 0.0 && before != 0.0 => "gone".into(),
            ratio if ratio >= 10.0 => format!("x{ratio:.0}"),
            ratio if ratio.is_nan() => String::new(),
            // Adding 0 turns the -0 of a rounding error into +0.
            ratio => format!("{:+.1}%", ((ratio - 1.0) * 1000.0).round() / 10.0 + 0.0),
        };
        let verdict = match self.verdict {
            Some(Verdict::Slower) => "SLOWER",
            Some(Verdict::Faster) => "faster",
            Some(Verdict::Moved) => "moved",
            Some(Verdict::Changed) if after > before => "more",
            Some(Verdict::Changed) => "less",
            Some(Verdict::Noise) => "noise",
            None => "",
        };
        let noise = self.noise.map(number).unwrap_or_default();
        let [before, after] = self.values.map(number);
        [
            verdict.into(),
            before,
            after,
            change,
            noise,
            self.name.clone(),
        ]
    }

    fn lines(&self) -> impl Iterator<Item = [String; 6]> {
        let remark = |text: &String| ["", "", "", "", "", text].map(String::from);
        [self.cells()]
            .into_iter()
            .chain(self.remark.iter().map(remark))
    }
}

pub struct Table {
    title: String,
    pub rows: Vec<Row>,
}

impl Table {
    pub fn new(title: String, rows: Vec<Row>) -> Self {
        Self { title, rows }
    }

    /// By verdict, and then the greatest change first, or for noise the greatest amount.
    pub fn ranked(title: String, rows: impl IntoIterator<Item = Row>) -> Self {
        let size = |row: &Row| match (row.verdict, row.values) {
            (Some(Verdict::Noise), [before, after]) => before.max(after),
            (_, [before, after]) => (after - before).abs(),
        };
        let mut rows = Vec::from_iter(rows);
        rows.sort_by(|a, b| a.verdict.cmp(&b.verdict).then(size(b).total_cmp(&size(a))));
        Self { title, rows }
    }

    pub fn titles(&self) -> [&str; 6] {
        ["", "Before", "After", "Change", "Noise", &self.title]
    }

    pub fn count(&self, verdict: Verdict) -> usize {
        let rows = self.rows.iter();
        rows.filter(|row| row.verdict == Some(verdict)).count()
    }

    /// Of the rows that are noise or fail no build, only the first `top` are printed. An empty
    /// table is left out.
    pub fn print(&self, out: &mut String, top: usize, wide: bool) -> fmt::Result {
        if self.rows.is_empty() {
            return Ok(());
        }
        let mut table = Grid::new(&COLUMNS, if wide { UNLIMITED } else { SCREEN });
        writeln!(out)?;
        table.titles(out, &self.titles())?;
        let (mut minor, mut lines, mut left_out) = (0, Vec::new(), Vec::new());
        for row in &self.rows {
            let is_minor = row.verdict >= Some(Verdict::Changed);
            minor += usize::from(is_minor);
            match !is_minor || top == 0 || minor <= top {
                true => lines.extend(row.lines()),
                false => left_out.push(row.verdict),
            }
        }
        table.rows(out, &lines)?;
        let (count, has_changes) = (left_out.len(), left_out.contains(&Some(Verdict::Changed)));
        match count {
            0 => Ok(()),
            _ if has_changes => writeln!(out, "({count} more; --top 0 shows all)"),
            _ => writeln!(out, "({count} more are noise; --top 0 shows all)"),
        }
    }
}

/// An amount in at most seven characters.
fn number(value: f64) -> String {
    match value {
        _ if value.is_nan() => "-".into(),
        1000.0.. => compact(value.round() as u64),
        100.0.. if value.fract() == 0.0 => value.to_string(),
        0.01.. | 0.0 => format!("{value:.3}"),
        _ => format!("{value:.5}"),
    }
}
