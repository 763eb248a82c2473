//! Where results, notes and progress go. Nothing here panics on a closed stream.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use hieronymus_report::RenderError;
use hieronymus_report::text::safe;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::output_file::OutputFile;

/// Prints a line on the error stream.
pub fn note(text: impl Display) {
    // A failure of the error stream cannot be reported.
    let _ = writeln!(io::stderr(), "{text}");
}

/// Prints each line of a text on the error stream.
pub fn notes(text: &str) {
    text.lines().for_each(note);
}

/// Prints a result.
pub fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    OutputFile::standard().write(bytes.as_ref())
}

/// Prints what `write` writes, as it comes.
pub fn stream(write: impl FnOnce(&mut dyn fmt::Write) -> Result<(), RenderError>) -> Result<()> {
    OutputFile::standard().write_with(|out| write_text(out, write))
}

/// Lets the report's code, which writes text, write to a stream of bytes.
pub fn write_text(
    out: &mut dyn Write,
    write: impl FnOnce(&mut dyn fmt::Write) -> Result<(), RenderError>,
) -> Result<()> {
    /// Keeps the cause, which `fmt::Error` cannot carry.
    struct Adapter<W>(W, io::Result<()>);

    impl<W: Write> fmt::Write for Adapter<W> {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.write_all(text.as_bytes()).map_err(|error| {
                self.1 = Err(error);
                fmt::Error
            })
        }
    }

    let mut adapter = Adapter(out, Ok(()));
    let result = write(&mut adapter);
    adapter.1?;
    Ok(result?)
}

/// A path, with control characters escaped.
pub fn shown(path: &Path) -> String {
    safe(&path.to_string_lossy())
}

/// A bar for work on so many bytes, or else a spinner. It is drawn only on a terminal, and is
/// cleared when dropped.
pub fn progress(message: String, bytes: Option<u64>) -> ProgressBar {
    let template = match bytes {
        Some(_) => "{msg} [{bar:30}] {percent}%",
        None => "{msg} {spinner}",
    };
    let style = ProgressStyle::with_template(template).expect("the templates are well formed");
    let bar = ProgressBar::new(bytes.unwrap_or(0))
        .with_style(style.progress_chars("=> ").tick_chars("|/-\\ "))
        .with_message(message)
        .with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(150));
    }
    bar
}
