//! Prints every table of text: those of the reports, of `top` and `stat`, and of the PC.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::{self, Write};

use crate::text::{fit, fit_around, is_plain, safe};

/// A console of 80 columns wraps a line that fills all of them.
pub const SCREEN: usize = 79;
/// The width of a table that cuts nothing.
pub const UNLIMITED: usize = usize::MAX;

const GAP: usize = 2;
/// So many cut cells are remembered, to keep later ones apart from them.
const MOST_CUTS: usize = 256;

/// A column's alignment and width.
#[derive(Clone, Copy)]
pub enum Align {
    /// For numbers, which are never cut: a longer one grows into the gap before it.
    Right(usize),
    /// For names, which are cut to the width.
    Left(usize),
    /// For a name that takes the rest of the line.
    Rest,
}

/// Lays out rows one at a time. Cells may hold any text: it is made safe for a terminal.
#[derive(Default)]
pub struct Grid {
    columns: Vec<Align>,
    width: usize,
    line: String,
    /// Each cell that was cut: its column, its whole text, and what was shown.
    cuts: Vec<(usize, String, String)>,
}

impl Grid {
    /// `width` is that of a whole line, such as [`SCREEN`] or [`UNLIMITED`].
    pub fn new(columns: &[Align], width: usize) -> Self {
        Self {
            columns: columns.into(),
            width,
            ..Self::default()
        }
    }

    /// Prints the titles, and widens each column that is narrower than its own.
    pub fn titles(&mut self, out: &mut dyn Write, titles: &[&str]) -> fmt::Result {
        for (column, title) in self.columns.iter_mut().zip(titles) {
            if let Align::Right(width) | Align::Left(width) = column {
                *width = title.chars().count().max(*width);
            }
        }
        self.row(out, titles)
    }

    /// Prints a row, which may have fewer cells than there are columns.
    pub fn row(&mut self, out: &mut dyn Write, cells: &[&str]) -> fmt::Result {
        self.line.clear();
        // The characters in the line, and where the next column begins.
        let (mut used, mut edge) = (0, 0);
        for (at, &(mut cell)) in cells.iter().enumerate().take(self.columns.len()) {
            let (escaped, shortened);
            let mut length = cell.len();
            if !is_plain(cell) {
                escaped = safe(cell);
                (cell, length) = (&escaped, escaped.chars().count());
            }
            let (start, room, width) = match self.columns[at] {
                Align::Right(width) => ((edge + width).saturating_sub(length), length, width),
                Align::Left(width) => (edge, width, width),
                Align::Rest => (edge, self.width.saturating_sub(edge.max(used + 1)), 0),
            };
            edge += width + GAP;
            if length > room && self.width != UNLIMITED {
                shortened = self.cut(at, cell, room);
                (cell, length) = (&shortened, shortened.chars().count());
            }
            if length != 0 {
                let start = start.max(used + usize::from(used != 0));
                (used..start).for_each(|_| self.line.push(' '));
                self.line.push_str(cell);
                used = start + length;
            }
        }
        self.line.push('\n');
        out.write_str(&self.line)
    }

    /// Prints a remark in the last column.
    pub fn remark(&mut self, out: &mut dyn Write, text: &str) -> fmt::Result {
        let mut cells = alloc::vec![""; self.columns.len().saturating_sub(1)];
        cells.push(text);
        self.row(out, &cells)
    }

    /// How many characters a [`Align::Rest`] has.
    pub fn room(&self) -> usize {
        let width = |column: &Align| match column {
            Align::Right(width) | Align::Left(width) => width + GAP,
            Align::Rest => 0,
        };
        (self.width).saturating_sub(self.columns.iter().map(width).sum())
    }

    /// Cuts a cell so that it does not read like an earlier one of its column with another text.
    /// If both ends are the same, it keeps the part where the two differ, or else gets a number.
    fn cut(&mut self, column: usize, text: &str, room: usize) -> String {
        let earlier = || self.cuts.iter().filter(|cut| cut.0 == column);
        if let Some((.., shown)) = earlier().find(|cut| cut.1 == text) {
            return shown.clone();
        }
        let mut shown = fit(text, room);
        if let Some((_, other, _)) = earlier().find(|cut| cut.2 == shown) {
            let shared = text.chars().zip(other.chars()).take_while(|(a, b)| a == b);
            shown = fit_around(text, shared.count(), room);
            if earlier().any(|cut| cut.2 == shown) {
                let number = format!(" #{}", earlier().count() + 1);
                shown = fit(
                    &(fit(text, room.saturating_sub(number.len())) + &number),
                    room,
                );
            }
        }
        if self.cuts.len() < MOST_CUTS {
            self.cuts.push((column, text.into(), shown.clone()));
        }
        shown
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn print(columns: &[Align], width: usize, rows: &[&[&str]]) -> Vec<String> {
        let (mut table, mut out) = (Grid::new(columns, width), String::new());
        table.titles(&mut out, rows[0]).unwrap();
        for row in &rows[1..] {
            table.row(&mut out, row).unwrap();
        }
        out.lines().map(String::from).collect()
    }

    #[test]
    fn cells_are_aligned_escaped_and_cut() {
        let columns = [
            Align::Right(2),
            Align::Right(3),
            Align::Left(5),
            Align::Rest,
        ];
        let rows: [&[&str]; 4] = [
            &["CPU", "Pri", "Task", "Function"],
            &["1", "-128", "B\u{f6}rn", "a\x1b"],
            &["", "5", "abcdefg", "abcdefghijklm"],
            &["2"],
        ];
        assert_eq!(
            print(&columns, 27, &rows),
            [
                "CPU  Pri  Task   Function",
                "  1 -128  B\u{f6}rn   a\\x1b",
                "       5  a...g  abc...jklm",
                "  2"
            ]
        );
        assert_eq!(
            print(&columns, UNLIMITED, &rows)[2],
            "       5  abcdefg abcdefghijklm"
        );
    }

    #[test]
    fn cut_cells_stay_apart() {
        let pad = "x".repeat(20);
        let names = ["11", "12", "21", "22", "23", "11"]
            .map(|digits| format!("map<{pad}{}{pad}{}{pad}>::at", &digits[..1], &digits[1..]));
        let cells = names.each_ref().map(|name| [name.as_str()]);
        let mut rows = Vec::from([&["Function"][..]]);
        rows.extend(cells.iter().map(|row| &row[..]));
        let mut lines = print(&[Align::Rest], 30, &rows);
        assert!(lines.iter().all(|line| line.len() <= 30));
        assert!(lines[2].contains("xx2xx"), "{lines:?}");
        assert_eq!(lines.pop().unwrap(), lines[1]);
        lines.sort();
        lines.dedup();
        assert_eq!(lines.len(), 6, "{lines:?}");
    }
}
