//! The tables of a comparison.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::fmt::{self, Display, Write};

use hieronymus_report::number::compact;
use hieronymus_report::text::grid::{Align, Grid, SCREEN, UNLIMITED};
use hieronymus_report::text::json::Members;

use super::estimate::{Estimate, Judge, Verdict};
use super::names::Key;

const COLUMNS: [Align; 6] = [
    Align::Left(6),
    Align::Right(7),
    Align::Right(7),
    Align::Right(6),
    Align::Right(6),
    Align::Rest,
];

/// The unit of a table's amounts.
#[derive(Clone)]
pub struct Scale {
    /// Empty for plain counts.
    unit: Cow<'static, str>,
    /// The amount that stands for one of JSON's unit, in which times are seconds.
    pub factor: f64,
    pub is_per_frame: bool,
}

impl Scale {
    pub const MILLIS: Self = Self {
        unit: Cow::Borrowed("ms"),
        factor: 1e3,
        is_per_frame: false,
    };

    pub fn of(unit: impl Into<Cow<'static, str>>) -> Self {
        Self {
            unit: unit.into(),
            factor: 1.0,
            is_per_frame: false,
        }
    }

    pub fn per_frame_if(self, is_per_frame: bool) -> Self {
        Self {
            is_per_frame,
            ..self
        }
    }
}

impl Display for Scale {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "{}{}",
            self.unit,
            if self.is_per_frame { " per frame" } else { "" }
        )
    }
}

/// What tells a row from the others in JSON.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum RowKey {
    Members(Members),
    /// There may be very many of these, so their members are made only for JSON.
    Function(Key),
}

impl RowKey {
    pub const NONE: Self = Self::Members(Members::new());
}

/// One figure on both sides.
pub struct Row {
    name: String,
    /// Its row and its column in a report's JSON.
    pub key: RowKey,
    pub column: &'static str,
    /// Before and after; not a number where a run has none.
    pub values: [f64; 2],
    pub verdict: Option<Verdict>,
    /// The largest change that would have been noise.
    pub noise: Option<f64>,
    /// Where time has moved from or to, or a function's earlier name. It is printed below the name.
    pub remark: Option<String>,
    /// Whether it is the time of the job or of a frame, which `--gate whole` goes by.
    pub is_whole: bool,
}

impl Row {
    /// A row without a verdict.
    pub fn plain(name: &str, values: [f64; 2]) -> Self {
        Self {
            name: name.into(),
            key: RowKey::NONE,
            column: "",
            values,
            verdict: None,
            noise: None,
            remark: None,
            is_whole: false,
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

    /// Without a judge, the row has no verdict.
    pub fn judged_if(name: &str, estimates: [Estimate; 2], judge: Option<Judge>) -> Self {
        match judge {
            Some(judge) => Self::judged(name, estimates, judge),
            None => Self::plain(name, estimates.map(|estimate| estimate.value)),
        }
    }

    /// Makes it a row that tells a change from noise, but fails no build.
    pub fn informing(mut self) -> Self {
        if self
            .verdict
            .is_some_and(|verdict| verdict != Verdict::Noise)
        {
            self.verdict = Some(Verdict::Changed);
        }
        self
    }

    pub fn whole(mut self) -> Self {
        self.is_whole = true;
        self
    }

    pub fn of(self, key: RowKey, column: &'static str) -> Self {
        Self {
            key,
            column,
            ..self
        }
    }

    pub fn is_function(&self) -> bool {
        matches!(self.key, RowKey::Function(_))
    }

    /// The verdict as a word.
    pub fn word(&self) -> Option<&'static str> {
        Some(match self.verdict? {
            Verdict::Slower => "slower",
            Verdict::Faster => "faster",
            Verdict::Moved => "moved",
            Verdict::Changed if self.values[1] > self.values[0] => "more",
            Verdict::Changed => "less",
            Verdict::Noise => "noise",
        })
    }

    /// Its text under [`Table::titles`].
    pub fn cells(&self) -> [String; 6] {
        let verdict = match self.verdict {
            Some(Verdict::Slower) => "SLOWER",
            _ => self.word().unwrap_or_default(),
        };
        let noise = self.noise.map(number).unwrap_or_default();
        let [before, after] = self.values.map(number);
        [
            verdict.into(),
            before,
            after,
            change(self.values),
            noise,
            self.name.clone(),
        ]
    }

    fn lines(&self) -> impl Iterator<Item = [String; 6]> {
        let remark = |text: &String| ["", "", "", "", "", &format!("  {text}")].map(String::from);
        [self.cells()]
            .into_iter()
            .chain(self.remark.iter().map(remark))
    }
}

pub struct Table {
    /// That of a report's table. Self and total are two tables here, with one id.
    pub id: String,
    /// With the unit.
    pub title: String,
    pub scale: Scale,
    pub rows: Vec<Row>,
    is_ranked: bool,
    /// Whether text leaves out all of its noise, unless every row is asked for.
    is_brief: bool,
}

impl Table {
    pub fn new(id: impl Into<String>, title: &str, scale: Scale, rows: Vec<Row>) -> Self {
        let title = match scale.unit.is_empty() {
            true => format!("{title}{scale}"),
            false => format!("{title}, in {scale}"),
        };
        Self {
            id: id.into(),
            title,
            scale,
            rows,
            is_ranked: false,
            is_brief: false,
        }
    }

    /// Has [`sort`](Self::sort) change the order of its rows.
    pub fn ranked(mut self) -> Self {
        self.is_ranked = true;
        self
    }

    pub fn brief_if(mut self, is_brief: bool) -> Self {
        self.is_brief = is_brief;
        self
    }

    /// Sorts by verdict, and then the greatest change first, or for noise the greatest amount.
    pub fn sort(&mut self) {
        let size = |row: &Row| match (row.verdict, row.values) {
            (None | Some(Verdict::Noise), [before, after]) => before.max(after),
            (_, [before, after]) => (after - before).abs(),
        };
        if self.is_ranked {
            // Sizes are not negative, so their bits are in their order.
            (self.rows).sort_by_cached_key(|row| (row.verdict, Reverse(size(row).to_bits())));
        }
    }

    /// Whether text and the page have it, when they show `top` rows of noise.
    pub fn is_shown(&self, top: usize) -> bool {
        let is_hidden =
            |row: &Row| self.is_brief && top != 0 && row.verdict == Some(Verdict::Noise);
        !self.rows.iter().all(is_hidden)
    }

    /// The rows that are shown, and those that are left out. Of the rows that are noise or fail no
    /// build, only the first `top` are shown, or all for 0.
    pub fn shown(&self, top: usize) -> (&[Row], &[Row]) {
        let is_major = |row: &Row| row.verdict < Some(Verdict::Changed);
        let major = self
            .rows
            .iter()
            .rposition(is_major)
            .map_or(0, |last| last + 1);
        let count = match top {
            0 => usize::MAX,
            _ if !self.is_ranked => usize::MAX,
            _ if self.is_brief => major.saturating_add(top.min(self.count(Verdict::Changed))),
            _ => major.saturating_add(top),
        };
        self.rows.split_at(count.min(self.rows.len()))
    }

    pub fn titles(&self) -> [&str; 6] {
        ["", "Before", "After", "Change", "Noise", &self.title]
    }

    pub fn count(&self, verdict: Verdict) -> usize {
        let rows = self.rows.iter();
        rows.filter(|row| row.verdict == Some(verdict)).count()
    }

    pub fn print(&self, out: &mut String, top: usize, wide: bool) -> fmt::Result {
        if !self.is_shown(top) {
            return Ok(());
        }
        let mut table = Grid::new(&COLUMNS, if wide { UNLIMITED } else { SCREEN });
        writeln!(out)?;
        table.titles(out, &self.titles())?;
        let (shown, left_out) = self.shown(top);
        table.rows(out, &Vec::from_iter(shown.iter().flat_map(Row::lines)))?;
        let count = left_out.len();
        let has_changes = left_out
            .iter()
            .any(|it| it.verdict == Some(Verdict::Changed));
        match count {
            0 => Ok(()),
            _ if has_changes => writeln!(out, "({count} more; --top 0 shows all)"),
            _ => writeln!(out, "({count} more are noise; --top 0 shows all)"),
        }
    }
}

/// Such as `+5.0%`, `x12` or `gone`.
pub fn change([before, after]: [f64; 2]) -> String {
    match after / before {
        _ if before.is_nan() || before == 0.0 && after != 0.0 => "new".into(),
        _ if after.is_nan() || after == 0.0 && before != 0.0 => "gone".into(),
        ratio if ratio >= 10.0 => format!("x{ratio:.0}"),
        ratio if ratio.is_nan() => String::new(),
        // Adding 0 turns the -0 of a rounding error into +0.
        ratio => format!("{:+.1}%", ((ratio - 1.0) * 1000.0).round() / 10.0 + 0.0),
    }
}

/// An amount in at most seven characters.
pub fn number(value: f64) -> String {
    match value {
        _ if value.is_nan() => "-".into(),
        1000.0.. => compact(value.round() as u64),
        100.0.. if value.fract() == 0.0 => value.to_string(),
        0.01.. | 0.0 => format!("{value:.3}"),
        _ => format!("{value:.5}"),
    }
}
