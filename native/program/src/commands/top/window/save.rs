//! Saves what has just happened as a recording.

use alloc::string::String;

use amiga::dos::file::{self, File};
use amiga::gui::{self, Window};
use hieronymus_report::text::safe;

use crate::commands::top::feed::Feed;
use crate::failure::{Failure, cause};
use crate::output_file::OutputFile;
use crate::requester;
use crate::shell::Shell;

/// Asks for a file and writes it. Returns the news if that has worked; trouble gets a requester.
pub fn save(shell: &Shell, window: &Window, feed: &Feed) -> Option<String> {
    // First, so that it ends at the moment that the user meant.
    let (bytes, time) = feed.recording();
    let path = gui::ask_for_file(window, &text!(shell, TopSaveTitle), c"top.rec")
        .inspect_err(|&error| requester::tell(shell, &Failure::System(error).text(shell)))
        .ok()??;
    if file::find(&path) != Ok(None) {
        let question = text!(shell, TopReplace, safe(&path));
        requester::ask(&question, &text!(shell, TopReplaceOrCancel)).then_some(())?;
    }
    let mut output = OutputFile::prepare(shell, &path, &[])
        .inspect_err(|failure| requester::tell(shell, &failure.text(shell)))
        .ok()?;
    output.hand_over();
    let written = File::create(&path).and_then(|file| {
        file.write(&bytes)?;
        file.close()
    });
    if let Err(error) = written {
        let trouble = text!(shell, TopCannotSave, safe(&path), cause(shell, error));
        requester::tell(shell, &trouble);
        return None;
    }
    if let Some(note) = output.commit() {
        requester::tell(shell, &note);
    }
    Some(text!(
        shell,
        TopSaved,
        (time + 500_000) / 1_000_000,
        safe(&path)
    ))
}
