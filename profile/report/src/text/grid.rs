//! Aligns the cells of every table in text: those of the reports, of `top` and `stat`, and of the PC.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::{self, Write};

use crate::text::{fit, fit_apart, is_plain, safe};

/// A console of 80 columns wraps a line that fills all of them.
pub const SCREEN: usize = 79;
/// The width of a table that cuts nothing.
pub const UNLIMITED: usize = usize::MAX;

const GAP: usize = 2;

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
    pub fn titles(&mut self, out: &mut dyn Write, titles: &[impl AsRef<str>]) -> fmt::Result {
        for (column, title) in self.columns.iter_mut().zip(titles) {
            if let Align::Right(width) | Align::Left(width) = column {
                *width = title.as_ref().chars().count().max(*width);
            }
        }
        self.row(out, titles)
    }

    /// Prints a row, which may have fewer cells than there are columns. A long name loses its middle.
    pub fn row(&mut self, out: &mut dyn Write, cells: &[impl AsRef<str>]) -> fmt::Result {
        self.line.clear();
        // The characters in the line, and where the next column begins.
        let (mut used, mut edge) = (0, 0);
        for (at, mut cell) in cells
            .iter()
            .map(AsRef::as_ref)
            .enumerate()
            .take(self.columns.len())
        {
            let (escaped, shortened);
            let mut length = cell.len();
            if !is_plain(cell) {
                escaped = safe(cell);
                (cell, length) = (&escaped, escaped.chars().count());
            }
            // A number that has outgrown its column still gets a space after it.
            let earliest = used + usize::from(used != 0);
            let (start, room, width) = match self.columns[at] {
                Align::Right(width) => ((edge + width).saturating_sub(length), length, width),
                Align::Left(width) => (edge, width, width),
                Align::Rest => (edge, self.width.saturating_sub(edge.max(earliest)), 0),
            };
            edge += width + GAP;
            if length > room && self.width != UNLIMITED {
                shortened = fit(cell, room);
                (cell, length) = (&shortened, shortened.chars().count());
            }
            if length != 0 {
                let start = start.max(earliest);
                (used..start).for_each(|_| self.line.push(' '));
                self.line.push_str(cell);
                used = start + length;
            }
        }
        self.line.push('\n');
        out.write_str(&self.line)
    }

    /// Prints rows, and cuts their long names so that no two of a column read the same.
    pub fn rows<S: AsRef<str>>(
        &mut self,
        out: &mut dyn Write,
        rows: &[impl AsRef<[S]>],
    ) -> fmt::Result {
        let cell = |row: usize, column| rows[row].as_ref().get(column).map_or("", S::as_ref);
        // By column: its cells as they are shown, if any of them had to be cut.
        let mut cut = Vec::new();
        for (column, align) in self.columns.iter().enumerate() {
            let room = match *align {
                Align::Left(width) if self.width != UNLIMITED => width,
                Align::Rest => self.room(),
                Align::Left(_) | Align::Right(_) => UNLIMITED,
            };
            let is_long = (0..rows.len()).any(|row| cell(row, column).len() > room);
            let mut whole = |row| safe(cell(row, column));
            cut.push(
                is_long.then(|| fit_apart((0..rows.len()).map(whole).collect(), room, &mut whole)),
            );
        }
        let mut cells = Vec::new();
        for row in 0..rows.len() {
            cells.clear();
            cells.extend(cut.iter().enumerate().map(|(column, cut)| {
                cut.as_ref()
                    .map_or(cell(row, column), |cut| cut[row].as_str())
            }));
            self.row(out, &cells)?;
        }
        Ok(())
    }

    /// How many characters a [`Align::Rest`] has.
    pub fn room(&self) -> usize {
        let width = |column: &Align| match column {
            Align::Right(width) | Align::Left(width) => width + GAP,
            Align::Rest => 0,
        };
        match self.width {
            UNLIMITED => UNLIMITED,
            line => line.saturating_sub(self.columns.iter().map(width).sum()),
        }
    }
}

#[cfg(test)]
mod tests {
    use alloc::format;

    use super::*;

    fn print(columns: &[Align], width: usize, rows: &[&[&str]]) -> Vec<String> {
        let (mut table, mut out) = (Grid::new(columns, width), String::new());
        table.titles(&mut out, rows[0]).unwrap();
        table.rows(&mut out, &rows[1..]).unwrap();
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
        assert!(
            lines[1].contains("1xx") && lines[2].contains("2xx"),
            "{lines:?}"
        );
        assert_eq!(lines.pop().unwrap(), lines[1]);
        lines.sort();
        lines.dedup();
        assert_eq!(lines.len(), 6, "{lines:?}");
    }
}
