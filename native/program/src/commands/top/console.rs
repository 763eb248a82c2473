//! The table in a shell: in place on a console, and as one plain table after another elsewhere.

use alloc::string::String;
use alloc::vec::Vec;

use amiga::dos::console::RawConsole;
use amiga::dos::file::File;
use amiga::text;
use hieronymus_report::live::rows;
use hieronymus_report::text::grid::UNLIMITED;

use super::display::Display;
use super::screen::Screen;
use crate::failure::{Failure, Outcome, cause};
use crate::shell::Shell;

const HOME: &str = "\x1b[H";
const END_LINE: &str = "\x1b[K\n";
const ERASE_BELOW: &str = "\x1b[J";
/// The rows and columns of a console that does not tell its size.
const USUAL_SIZE: (usize, usize) = (24, 80);

pub struct Console<'a> {
    shell: &'a Shell,
    output: Option<File>,
    is_in_place: bool,
    /// The console in raw mode, for as long as it tells its size.
    raw: Option<RawConsole>,
    text: String,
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
            text: String::new(),
        }
    }

    /// The lines, and the characters in each, that can be written without scrolling or wrapping.
    fn room(&mut self) -> (usize, usize) {
        if !self.is_in_place {
            return (UNLIMITED, UNLIMITED);
        }
        let size = self.raw.as_ref().and_then(RawConsole::size);
        self.raw.take_if(|_| size.is_none());
        let (rows, columns) = size.unwrap_or(USUAL_SIZE);
        (rows.max(2) - 1, columns.max(2) - 1)
    }
}

impl Display for Console<'_> {
    fn show(&mut self, screen: &Screen) -> Outcome {
        let (lines, width) = self.room();
        let text = &mut self.text;
        text.clear();
        text.extend(screen.summary.iter().flat_map(|line| [line, "\n"]));
        let mut shown = screen.rows().take(lines).map(|row| &row.shown);
        // A string takes all that is written to it.
        let _ = rows::print(text, &mut shown, width, self.shell.catalog());
        match self.is_in_place {
            true => *text = in_place(text, lines, width),
            false => text.push('\n'),
        }
        let encoded: Vec<u8>;
        let bytes = match text.is_ascii() {
            true => text.as_bytes(),
            false => {
                encoded = text::encode(text).collect();
                &encoded
            }
        };
        let written = self.output.as_ref().map(|file| file.write(bytes));
        written.unwrap_or(Ok(())).map_err(|error| {
            let cause = cause(self.shell, error);
            Failure::from_input(error, text!(self.shell, OutputFailed, cause))
        })
    }
}

/// What overwrites the console with as much of `text` as fits.
fn in_place(text: &str, lines: usize, width: usize) -> String {
    let mut screen = String::from(HOME);
    for line in text.lines().take(lines) {
        let end = line.char_indices().nth(width).map_or(line.len(), |it| it.0);
        screen.extend([&line[..end], END_LINE]);
    }
    screen + ERASE_BELOW
}
