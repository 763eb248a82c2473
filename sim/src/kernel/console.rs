//! The Amiga's standard output and error, on the PC.

use super::Sim;
use super::access::from_latin1;
use crate::Quirk;
use std::cell::RefCell;
use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicU32, Ordering};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Output,
    Error,
}

/// Where a run's text goes.
pub enum Console {
    /// Text goes to this process's own streams. The counter holds the Ctrl-Cs not yet sent to the
    /// Amiga.
    Process(&'static AtomicU32),
    /// Text is kept for the run's `Outcome`.
    Captured(RefCell<[String; 2]>),
}

impl Console {
    pub fn captured() -> Self {
        Self::Captured(RefCell::default())
    }
}

impl Sim {
    /// Writes Amiga text. Returns false if the PC could not take it, as when a pipe has closed.
    pub fn write_console(&self, stream: Stream, bytes: &[u8]) -> bool {
        // The Amiga's console starts an escape with one byte where a terminal has two.
        self.write_text(stream, &from_latin1(bytes).replace('\u{9b}', "\x1b["))
    }

    fn write_text(&self, stream: Stream, text: &str) -> bool {
        let write = |to: &mut dyn Write| to.write_all(text.as_bytes()).and(to.flush()).is_ok();
        match (&self.console, stream) {
            (Console::Captured(texts), _) => {
                texts.borrow_mut()[stream as usize] += text;
                true
            }
            (Console::Process(_), Stream::Output) => write(&mut std::io::stdout()),
            (Console::Process(_), Stream::Error) => write(&mut std::io::stderr()),
        }
    }

    /// Prints a message of the simulator's own on standard error.
    pub fn note(&self, text: &str) {
        let text = text.replace(|c: char| c.is_control() && c != '\n', "?");
        self.write_text(Stream::Error, &format!("hieronymus-sim: {text}\n"));
    }

    /// Whether a stream is a console, rather than a file or a pipe.
    pub fn is_interactive(&self, stream: Stream) -> bool {
        self.has_quirk(Quirk::Console)
            || match (&self.console, stream) {
                (Console::Captured(_), _) => false,
                (Console::Process(_), Stream::Output) => std::io::stdout().is_terminal(),
                (Console::Process(_), Stream::Error) => std::io::stderr().is_terminal(),
            }
    }

    /// Whether somebody could still press Ctrl-C.
    pub fn has_keyboard(&self) -> bool {
        matches!(self.console, Console::Process(_))
    }

    /// Takes one press of Ctrl-C, if there has been any.
    pub(super) fn take_key_press(&self) -> bool {
        let Console::Process(presses) = self.console else {
            return false;
        };
        let take = |count: u32| count.checked_sub(1);
        presses
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, take)
            .is_ok()
    }

    /// The captured output and error.
    pub fn take_captured(&self) -> [String; 2] {
        match &self.console {
            Console::Captured(texts) => texts.take(),
            Console::Process(_) => Default::default(),
        }
    }
}
