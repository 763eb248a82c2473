//! Lays out any table as text, and wraps sentences.

use alloc::borrow::Cow;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::{self, Write};

use hieronymus_catalogs::Msg;

use super::grid::{Align, Grid, SCREEN, UNLIMITED};
use super::number::{percent, seconds};
use super::{fit, fit_apart, safe};
use crate::analysis::column::{Cells, Column, Unit};
use crate::analysis::namer::Namer;
use crate::analysis::query::Query;
use crate::analysis::table::{DetailsInText, Label, Row, Table, Value};

/// A column of names that is not the last grows to this.
const WIDEST_NAME: usize = 24;
/// The width of `100.0%`.
const SHARE_WIDTH: usize = 6;
/// Deeper rows are indented no further, and give their depth as a number.
const DEEPEST_INDENT: usize = 16;

/// Every write fails once the work has been cancelled, since the figures are then incomplete.
pub struct Layout<'a> {
    query: &'a Query<'a>,
    out: &'a mut dyn Write,
}

/// One line of a table's body.
enum Line<'t> {
    Row {
        row: &'t Row,
        has_figures: bool,
    },
    /// Stands for details that are not shown.
    Rest {
        details: &'t [Row],
        has_sum: bool,
    },
    Remark(&'t str),
}

impl<'t> Line<'t> {
    fn row(&self) -> Option<&'t Row> {
        match self {
            Self::Row { row, .. } => Some(row),
            Self::Rest { .. } | Self::Remark(_) => None,
        }
    }
}

impl<'a> Layout<'a> {
    pub fn new(query: &'a Query<'a>, out: &'a mut dyn Write) -> Self {
        Self { query, out }
    }

    fn go_on(&self) -> fmt::Result {
        let allowed = self.query.resolved.cancel.allows_long_step();
        allowed.then_some(()).ok_or(fmt::Error)
    }

    fn width(&self) -> usize {
        match self.query.options.wide {
            true => UNLIMITED,
            false => SCREEN,
        }
    }

    /// Prints text with its lines broken between words. The first begins with `lead`, and the rest
    /// are indented as far.
    pub fn wrap(&mut self, lead: &str, text: &str) -> fmt::Result {
        self.go_on()?;
        let indent = lead.chars().count();
        let mut line = String::from(lead);
        let mut length = indent;
        for word in safe(text).split(' ') {
            let more = word.chars().count();
            if length > indent && length + 1 + more > SCREEN {
                writeln!(self.out, "{line}")?;
                (line, length) = (" ".repeat(indent), indent);
            } else if length > indent {
                line.push(' ');
                length += 1;
            }
            line += &fit(word, self.width().saturating_sub(indent));
            length += more;
        }
        writeln!(self.out, "{line}")
    }

    /// Prints a blank line, the heading, the rows and the notes; nothing if there are none of those.
    pub fn table(&mut self, table: &Table) -> fmt::Result {
        let lines = lines(table, self.query.top);
        if lines.is_empty() && table.heading.is_empty() && table.notes.is_empty() {
            return Ok(());
        }
        self.go_on()?;
        self.out.write_char('\n')?;
        let [span, asked] =
            [&table.span, &self.query.span()].map(|it| [it.start, it.end].map(seconds));
        let profile = self.query.resolved.profile;
        // `LAST` leaves out an interval that began before its window.
        let differs = profile.clock.is_ranged && span != asked
            || profile.forgotten() != 0 && span[0] != asked[0];
        if table.heading.is_empty() && !table.span.is_empty() && differs {
            self.wrap("", &self.query.text(Msg::SpanIs, &[&span[0], &span[1]]))?;
        }
        (table.heading.iter()).try_for_each(|sentence| self.wrap("", sentence))?;
        if !lines.is_empty() {
            self.body(table, &lines)?;
        }
        (table.notes.iter()).try_for_each(|note| self.wrap("", &note.text))
    }

    fn body(&mut self, table: &Table, lines: &[Line]) -> fmt::Result {
        let (query, Some((last, others))) = (self.query, table.labels.split_last()) else {
            return Ok(());
        };
        let mut namer = Namer::for_rows(query, &mut lines.iter().filter_map(Line::row));
        let mut columns = Vec::from_iter(table.columns.iter().flat_map(titles));
        let mut names = Vec::new();
        for label in others {
            let most = if query.options.wide {
                SCREEN
            } else {
                WIDEST_NAME
            };
            let texts = self.names(&mut namer, table, lines, label, most, false);
            let widest = texts.iter().map(|text| text.chars().count()).max();
            columns.push((label.title, Align::Left(widest.unwrap_or(0).min(most))));
            names.push(texts);
        }
        columns.push((last.title, Align::Rest));

        let (titles, aligns): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let titles = Vec::from_iter(titles.into_iter().map(|title| query.catalog.text(title)));
        let mut grid = Grid::new(&aligns, self.width());
        self.go_on()?;
        grid.titles(self.out, &titles)?;
        names.push(self.names(&mut namer, table, lines, last, grid.room(), true));
        let mut above = None;
        for (index, line) in lines.iter().enumerate() {
            let figures = figures(table, line, above);
            let names = names.iter().filter_map(|texts| texts.get(index));
            let cells = Vec::from_iter(figures.iter().chain(names));
            self.go_on()?;
            grid.row(self.out, &cells)?;
            above = line.row();
        }
        Ok(())
    }

    /// Each line's text under one label, safe and in `room`. No two that differ read the same.
    fn names(
        &self,
        namer: &mut Namer,
        table: &Table,
        lines: &[Line],
        label: &Label,
        room: usize,
        is_last: bool,
    ) -> Vec<String> {
        let query = self.query;
        let room = if query.options.wide { UNLIMITED } else { room };
        let mut text = |line: &Line, room: usize| match line {
            Line::Row { row, .. } => {
                let indent = indent(if is_last { row.depth } else { 0 });
                namer.room = room.saturating_sub(indent.len());
                indent + &safe(&(label.text)(namer, table, row))
            }
            _ if !is_last => String::new(),
            Line::Rest { details, .. } => {
                let count = query.text(Msg::RowOtherCallers, &[&details.len()]);
                format!("{}< {count}", indent(details[0].depth))
            }
            Line::Remark(remark) => safe(remark),
        };
        let lines_so_far = query.resolved.cancel.steps(lines.iter());
        let texts = Vec::from_iter(lines_so_far.map(|line| text(line, room)));
        fit_apart(texts, room, &mut |index| text(&lines[index], UNLIMITED))
    }
}

/// The lines of a table's body: its rows, less the details that text leaves out.
fn lines(table: &Table, top: usize) -> Vec<Line<'_>> {
    let mut lines = Vec::new();
    if table.labels.is_empty() {
        return lines;
    }
    let (mut left_out, mut passed) = (table.left_out.as_ref(), 0);
    for (row, details) in table.groups() {
        let cut_here = left_out.take_if(|it| it.after <= passed);
        lines.extend(cut_here.map(|it| Line::Remark(&it.note.text)));
        passed += 1 + details.len();
        let line = |row, has_figures| Line::Row { row, has_figures };
        lines.push(line(row, true));
        let (most, has_sum, has_figures) = match table.details.map(|it| it.in_text) {
            None | Some(DetailsInText::None) => continue,
            Some(DetailsInText::AtMost(most)) => (most, false, true),
            Some(DetailsInText::AtMostWithSum(most)) => (most, true, true),
            Some(DetailsInText::AtMostWithoutRepeats(most)) => (most, false, details.len() > 1),
        };
        let most = if top == 0 { details.len() } else { most };
        let (shown, details) = details.split_at(most.min(details.len()));
        lines.extend(shown.iter().map(|row| line(row, has_figures)));
        lines.extend((!details.is_empty()).then_some(Line::Rest { details, has_sum }));
    }
    lines.extend(left_out.map(|it| Line::Remark(&it.note.text)));
    lines
}

fn indent(depth: u16) -> String {
    match usize::from(depth) {
        depth @ ..=DEEPEST_INDENT => "  ".repeat(depth),
        depth => format!("{}[{depth}] ", "  ".repeat(DEEPEST_INDENT)),
    }
}

/// The title and the alignment of each of a column's cells.
fn titles(column: &Column) -> Vec<(Msg, Align)> {
    let share = (column.title, Align::Right(SHARE_WIDTH));
    let amount = |title| (title, Align::Right(column.style.width));
    match column.style.cells {
        Cells::None | Cells::AmountInPrevious => Vec::new(),
        Cells::Amount | Cells::AmountOnce => [amount(column.title)].into(),
        Cells::Share | Cells::ShareUnlessZero => [share].into(),
        Cells::ShareAndAmount => match column.unit {
            Unit::Events => [share, amount(Msg::ColumnEvents)].into(),
            Unit::Bytes => [share, amount(Msg::ColumnBytes)].into(),
            Unit::Count => [share, amount(Msg::ColumnZoneCalls)].into(),
            _ => [share, amount(Msg::ColumnSeconds)].into(),
        },
    }
}

/// A line's cells under the [`titles`]. `above` is the row of the line before it.
fn figures(table: &Table, line: &Line, above: Option<&Row>) -> Vec<String> {
    let value = |index: usize| match *line {
        Line::Row {
            row,
            has_figures: true,
        } => Cow::Borrowed(&row.values[index]),
        Line::Rest {
            details,
            has_sum: true,
        } => {
            let numbers = details.iter().map(|row| row.values[index].number());
            Cow::Owned(Value::from(numbers.sum::<Option<u64>>()))
        }
        _ => Cow::Owned(Value::Blank),
    };
    let continues = (line.row().zip(above)).is_some_and(|(a, b)| a.key.part(0) == b.key.part(0));
    let mut cells: Vec<String> = Vec::new();
    for (index, column) in table.columns.iter().enumerate() {
        let value = &*value(index);
        let share = || match value.number() {
            Some(number) => percent(number, column.whole),
            None => column.text(value),
        };
        match column.style.cells {
            Cells::None => {}
            Cells::AmountOnce if continues => cells.push(String::new()),
            Cells::Amount | Cells::AmountOnce => cells.push(column.text(value)),
            Cells::AmountInPrevious => {
                if let Some(previous) = cells.last_mut() {
                    *previous += &column.text(value);
                }
            }
            Cells::ShareUnlessZero if value.number() == Some(0) => cells.push(String::new()),
            Cells::Share | Cells::ShareUnlessZero => cells.push(share()),
            Cells::ShareAndAmount => cells.extend([share(), column.text(value)]),
        }
    }
    cells
}
