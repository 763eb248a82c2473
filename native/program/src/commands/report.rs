//! `hieronymus report`

use alloc::vec;
use alloc::vec::Vec;

use amiga::Error;
use amiga::dos::file::File;
use hieronymus_catalogs::Msg;
use hieronymus_recording::{Decoder, Event, FileKind, Sink, Warning};
use hieronymus_report::text::safe;
use hieronymus_report::{Profile, RangeFinder, decode_error_text, warning_text};

use crate::arguments::{Arguments, Keyword};
use crate::command::Command;
use crate::failure::{Failure, Outcome, cause};
use crate::shell::Shell;
use crate::{naming, reporting};

const FILE: Keyword = Keyword::new("FILE", "RAM:game.rec", Msg::HelpFile);
const FROM: Keyword = Keyword::new("FROM/K", "FROM=2.5", Msg::HelpFrom);
const UNTIL: Keyword = Keyword::new("UNTIL/K", "UNTIL=10", Msg::HelpUntil);

pub const COMMAND: Command = Command {
    name: "report",
    summary: Msg::SummaryReport,
    keywords: &[&[FILE, FROM, UNTIL], reporting::KEYWORDS],
    run,
};

fn run(shell: &Shell, arguments: &Arguments) -> Outcome {
    let path = arguments
        .name(&FILE)?
        .ok_or_else(|| Failure::BadInput(text!(shell, NeedsFile)))?;
    let mut range = RangeFinder::new(arguments.bound(&FROM)?, arguments.bound(&UNTIL)?);
    let mut options = reporting::options(shell, arguments)?;
    shell.abandon_at_next_break();

    let file = File::open(&path).map_err(|error| unreadable(shell, &path, error))?;
    if range.needs_marks() {
        read(shell, &path, &file, &mut |event: Event| range.add(&event))?;
        (file.seek(0)).map_err(|error| unreadable(shell, &path, error))?;
    }
    if shell.is_abandoned() {
        note!(shell, Break);
        return Ok(());
    }
    (options.from, options.until) = match range.finish(shell.catalog()) {
        Ok(range) => range,
        Err(error) => return reporting::failure(error),
    };
    let mut profile = Profile::new(&options);
    for warning in read(shell, &path, &file, &mut profile)? {
        shell.note(&warning_text(warning, &path, shell.catalog()));
    }
    naming::name_modules(shell, &mut profile, &options, &mut |_| ());
    reporting::print(shell, &profile, &options)
}

fn unreadable(shell: &Shell, path: &str, error: Error) -> Failure {
    let text = text!(shell, CannotRead, safe(path), cause(shell, error));
    Failure::from_input(error, text)
}

/// Gives `add` each event, as far as memory and the user allow.
fn read(shell: &Shell, path: &str, file: &File, add: &mut dyn Sink) -> Outcome<Vec<Warning>> {
    let invalid = |error| Failure::BadInput(decode_error_text(error, path, shell.catalog()));
    let (mut decoder, mut buffer) = (Decoder::for_file(), vec![0; 32 * 1024]);
    let (size, mut done) = (file.size().unwrap_or(0), 0);
    while !shell.is_abandoned() {
        if amiga::heap::is_low() {
            note!(shell, LowMemoryReading);
            break;
        }
        let length = (file.read(&mut buffer)).map_err(|error| unreadable(shell, path, error))?;
        if done == 0 && FileKind::of(&buffer[..length]) == FileKind::Gzip {
            return Err(Failure::BadInput(text!(shell, IsCompressed, safe(path))));
        }
        match length {
            0 => decoder.finish(add),
            _ => decoder.feed(&buffer[..length], add),
        }
        .map_err(invalid)?;
        done += length as u64;
        if length == 0 {
            break;
        } else if done < size {
            shell.progress(|| text!(shell, Reading, done * 100 / size));
        }
    }
    Ok(decoder.take_warnings())
}
