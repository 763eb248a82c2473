//! The table in a shell: in place on a console, and as one plain frame after another elsewhere.

use alloc::borrow::ToOwned;
use alloc::vec::Vec;

use amiga::dos::console::RawConsole;
use amiga::dos::file::File;

use super::Display;
use super::board::{Board, HEADINGS};
use super::cell::{self, Cell, Digits};
use super::tasks::{COLUMNS, FUNCTION, NAME};
use crate::failure::{Failure, Outcome, cause};
use crate::shell::Shell;

const HOME: &[u8] = b"\x1b[H";
const END_LINE: &[u8] = b"\x1b[K\n";
const ERASE_BELOW: &[u8] = b"\x1b[J";
/// The rows and columns of a console that does not tell its size.
const USUAL_SIZE: (usize, usize) = (24, 80);
/// The least width of each column but the last.
const WIDTHS: [usize; FUNCTION] = [6, 4, 6, 5, 22];

pub struct Console<'a> {
    shell: &'a Shell,
    output: Option<File>,
    is_in_place: bool,
    /// While it tells its size.
    raw: Option<RawConsole>,
    headings: [Cell; COLUMNS],
    bytes: Vec<u8>,
    /// By the index of a row, for these widths. Most tasks sleep, and so keep their lines.
    written: Vec<Line>,
    widths: [usize; FUNCTION],
}

#[derive(Default)]
struct Line {
    cells: [Cell; COLUMNS],
    bytes: Vec<u8>,
}

impl<'a> Console<'a> {
    pub fn open(shell: &'a Shell) -> Self {
        let output = File::output();
        let is_in_place = output.as_ref().is_some_and(File::is_interactive);
        Self {
            shell,
            output,
            is_in_place,
            raw: is_in_place.then(RawConsole::open).flatten(),
            headings: HEADINGS.map(|heading| Cell::Text(cell::message(shell, heading))),
            bytes: Vec::new(),
            written: Vec::new(),
            widths: WIDTHS,
        }
    }

    /// The lines, and the characters in each, that can be written without scrolling or wrapping.
    fn room(&mut self) -> (usize, usize) {
        if !self.is_in_place {
            return (usize::MAX, usize::MAX);
        }
        let size = self.raw.as_ref().and_then(RawConsole::size);
        self.raw.take_if(|_| size.is_none());
        let (rows, columns) = size.unwrap_or(USUAL_SIZE);
        (rows.max(2) - 1, columns.max(2) - 1)
    }
}

impl Display for Console<'_> {
    fn show(&mut self, board: &Board) -> Outcome {
        let (lines, width) = self.room();
        let mut widths = WIDTHS;
        for (width, heading) in widths.iter_mut().zip(&self.headings) {
            *width = heading.bytes(&mut Digits::default()).len().max(*width);
        }
        if self.is_in_place {
            widths[NAME] = widths[NAME].max(width.saturating_sub(24) * 2 / 5).min(40);
        }
        if core::mem::replace(&mut self.widths, widths) != widths {
            self.written.clear();
        }
        (self.written).resize_with(board.tasks.rows.len(), Line::default);
        self.bytes.clear();
        let mut page = Page {
            bytes: &mut self.bytes,
            is_in_place: self.is_in_place,
            lines,
            width,
            widths,
            numbers_width: widths[..NAME].iter().sum::<usize>() + NAME + 1,
        };
        page.write(board, &self.headings, &mut self.written);
        let written = self.output.as_ref().map(|file| file.write(&self.bytes));
        written.unwrap_or(Ok(())).map_err(|error| {
            Failure::from_input(
                error,
                text!(self.shell, OutputFailed, cause(self.shell, error)),
            )
        })
    }
}

struct Page<'a> {
    bytes: &'a mut Vec<u8>,
    is_in_place: bool,
    /// How many more there is room for.
    lines: usize,
    width: usize,
    widths: [usize; FUNCTION],
    /// Of the columns before the name, with their gaps.
    numbers_width: usize,
}

impl Page<'_> {
    fn write(&mut self, board: &Board, headings: &[Cell; COLUMNS], written: &mut [Line]) {
        if self.is_in_place {
            self.bytes.extend_from_slice(HOME);
        }
        for line in &board.summary {
            let start = self.bytes.len();
            self.bytes.extend_from_slice(line);
            self.end_line(start);
        }
        let start = self.bytes.len();
        self.row(headings);
        self.end_line(start);
        for &index in board.order.iter().take(self.lines) {
            let (cells, line) = (&board.tasks.rows[index].cells, &mut written[index]);
            let start = self.bytes.len();
            if (0..COLUMNS).all(|column| cells[column].is_surely(&line.cells[column])) {
                self.bytes.extend_from_slice(&line.bytes);
            } else {
                self.row(cells);
                line.cells.clone_from(cells);
                self.bytes[start..].clone_into(&mut line.bytes);
            }
            self.end_line(start);
        }
        let end = if self.is_in_place { ERASE_BELOW } else { b"\n" };
        self.bytes.extend_from_slice(end);
    }

    fn row(&mut self, cells: &[Cell; COLUMNS]) {
        let (start, digits) = (self.bytes.len(), &mut Digits::default());
        let mut edge = start;
        self.pad(start + self.numbers_width);
        for (cell, width) in cells[..NAME].iter().zip(self.widths) {
            let number = cell.bytes(digits);
            edge += width.max(number.len());
            if edge > self.bytes.len() {
                self.pad(edge);
            }
            self.bytes[edge - number.len()..edge].copy_from_slice(number);
            edge += 1;
        }
        self.pad(edge + 1);
        self.bytes.extend_from_slice(cells[NAME].bytes(digits));
        if let Cell::Text(function) = &cells[FUNCTION] {
            edge += 1 + self.widths[NAME];
            if self.is_in_place {
                self.bytes.truncate(edge);
            }
            self.pad(edge.max(self.bytes.len()) + 2);
            self.bytes.extend_from_slice(function);
        }
    }

    /// Adds spaces up to `end`, unless that has been passed.
    #[inline(always)]
    fn pad(&mut self, end: usize) {
        const SPACES: [u8; 32] = [b' '; 32];
        while let missing @ 1.. = end.saturating_sub(self.bytes.len()) {
            self.bytes
                .extend_from_slice(&SPACES[..missing.min(SPACES.len())]);
        }
    }

    fn end_line(&mut self, start: usize) {
        if self.lines == 0 {
            return self.bytes.truncate(start);
        }
        self.lines -= 1;
        self.bytes.truncate(start.saturating_add(self.width));
        match self.is_in_place {
            true => self.bytes.extend_from_slice(END_LINE),
            false => self.bytes.push(b'\n'),
        }
    }
}
