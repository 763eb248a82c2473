//! Messages in the user's language, the error stream, and Ctrl-C.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::Cell;

use amiga::dos::file::File;
use amiga::signal::Signals;
use amiga::text;
use hieronymus_catalogs::Catalog;

/// The text of a message: `text!(shell, Name, arguments…)`.
macro_rules! text {
    ($shell:expr, $message:ident $(, $argument:expr)* $(,)?) => {
        $shell.catalog().format(hieronymus_catalogs::Msg::$message, &[$(&$argument),*])
    };
}

/// Prints a message on the error stream.
macro_rules! note {
    ($shell:expr, $($message:tt)*) => { $shell.note(&text!($shell, $($message)*)) };
}

/// Prints a message on the error stream if `VERBOSE` was given.
macro_rules! verbose {
    ($shell:expr, $($message:tt)*) => { log::info!("{}", text!($shell, $($message)*)) };
}

/// Returns to the start of the line, and clears it.
const ERASE_LINE: &str = "\r\x1b[K";

pub struct Shell {
    catalog: Box<dyn Catalog>,
    errors: Option<File>,
    is_console: bool,
    shows_progress: Cell<bool>,
    breaks: Cell<u32>,
}

impl Shell {
    pub fn open() -> Self {
        let errors = File::errors();
        let is_console = errors.as_ref().is_some_and(File::is_interactive);
        Self {
            catalog: crate::language::catalog(),
            errors,
            is_console,
            shows_progress: Cell::new(false),
            breaks: Cell::new(0),
        }
    }

    pub fn catalog(&self) -> &dyn Catalog {
        &*self.catalog
    }

    /// Prints a line on the error stream.
    pub fn note(&self, line: &str) {
        self.end_progress();
        write(self.errors.as_ref(), &format!("{line}\n"));
    }

    /// Shows a line that the next one replaces, on a console only.
    pub fn progress(&self, line: impl FnOnce() -> String) {
        if self.is_console {
            self.shows_progress.set(true);
            write(self.errors.as_ref(), &format!("{ERASE_LINE}{}", line()));
        }
    }

    pub fn end_progress(&self) {
        if self.shows_progress.take() {
            write(self.errors.as_ref(), ERASE_LINE);
        }
    }

    /// Sleeps until one of `signals` or Ctrl-C comes, and returns those that did.
    pub fn wait(&self, signals: Signals) -> Signals {
        self.count((signals | Signals::CTRL_C).wait())
    }

    /// How often Ctrl-C has been pressed.
    pub fn breaks(&self) -> u32 {
        self.count(Signals::CTRL_C.take());
        self.breaks.get()
    }

    /// Whether a second Ctrl-C has come. The first only ever asks for the report.
    pub fn is_abandoned(&self) -> bool {
        self.breaks() >= 2
    }

    /// Has any Ctrl-C abandon the work, an earlier one too. It is for a command that has no report
    /// to ask for.
    pub fn abandon_at_any_break(&self) {
        self.breaks.set(self.breaks() + 1);
    }

    /// From now on any Ctrl-C abandons the work.
    pub fn abandon_at_next_break(&self) {
        self.breaks.set(self.breaks().max(1));
    }

    fn count(&self, signals: Signals) -> Signals {
        self.breaks
            .set(self.breaks.get() + u32::from(signals.contains(Signals::CTRL_C)));
        signals
    }
}

fn write(errors: Option<&File>, text: &str) {
    if let Some(errors) = errors {
        // A failure of the error stream cannot be reported.
        let _ = errors.write(&text::encode(text).collect::<Vec<u8>>());
    }
}

/// Sends `log`'s lines to the error stream. Only the main process logs.
pub fn be_verbose() {
    struct Logger;

    impl log::Log for Logger {
        fn enabled(&self, _: &log::Metadata) -> bool {
            true
        }

        fn log(&self, record: &log::Record) {
            let errors = File::errors();
            let erase = if errors.as_ref().is_some_and(File::is_interactive) {
                ERASE_LINE
            } else {
                ""
            };
            write(errors.as_ref(), &format!("{erase}{}\n", record.args()));
        }

        fn flush(&self) {}
    }

    if log::set_logger(&Logger).is_ok() {
        log::set_max_level(log::LevelFilter::Info);
    }
}
