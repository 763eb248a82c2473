//! Prints a report, or its caveats, in the format that is asked for.

use alloc::string::String;
use core::fmt::{self, Write};

use hieronymus_catalogs::{Catalog, English, Msg};

use super::layout::Layout;
use super::{folded, header, json};
use crate::analysis::no_match;
use crate::analysis::notes::names::names;
use crate::analysis::query::Query;
use crate::error::RenderError;
use crate::model::profile::Profile;
use crate::model::resolved::Resolved;
use crate::model::resolved::paths::Inlining;
use crate::options::{Format, Options};

/// Prints the report that `options` ask for: see [`print`].
pub fn render(
    profile: &Profile,
    options: &Options,
    catalog: &dyn Catalog,
    out: &mut dyn Write,
    notes: &mut dyn Write,
) -> Result<(), RenderError> {
    print(&Resolved::new(profile, options), catalog, out, notes)
}

/// Prints a report line by line, and stops at the first failed write or when it is cancelled.
///
/// Text and JSON carry their findings and caveats. Beside folded stacks these go to `notes`.
pub fn print(
    resolved: &Resolved,
    catalog: &dyn Catalog,
    out: &mut dyn Write,
    notes: &mut dyn Write,
) -> Result<(), RenderError> {
    let mut query = Query::new(resolved, catalog).with_top(resolved.options.top);
    let printed = match resolved.options.format {
        Format::Text => {
            query.is_for_text = true;
            query.check().and_then(|()| Ok(text(&query, out)?))
        }
        Format::Json => query.check().and_then(|()| {
            // Errors are for the user, but what a program reads is never translated.
            query.catalog = &English;
            Ok(json::print(&query, out)?)
        }),
        Format::Folded => no_match::check(resolved, catalog).and_then(|()| {
            // The stacks are still wanted if nobody reads the notes.
            let _ = notes.write_str(&caveats(resolved, catalog));
            Ok(folded::print(resolved, out)?)
        }),
    };
    // An error may then be about the part that was not computed.
    match resolved.cancel.happened() {
        true => Err(RenderError::Write),
        false => printed,
    }
}

fn text(query: &Query, out: &mut dyn Write) -> fmt::Result {
    let mut layout = Layout::new(query, out);
    header::print(query, &mut layout)?;
    query.tables().try_for_each(|table| layout.table(&table))
}

/// The findings and notes of the header, for output that has none. Each line ends in a newline.
pub fn caveats(resolved: &Resolved, catalog: &dyn Catalog) -> String {
    let (query, mut text) = (Query::new(resolved, catalog), String::new());
    let findings = query.findings().into_iter().map(|finding| finding.text());
    // The error of shares says nothing where no share is printed.
    let notes = (query.notes().into_iter()).filter(|note| note.message != Msg::NoteError);
    let mut layout = Layout::new(&query, &mut text);
    // A string takes all that is written to it, and once cancelled nothing is shown.
    let _ = (findings.chain(notes.map(|note| note.text))).try_for_each(|it| layout.wrap("", &it));
    text
}

/// Says why names are missing, for a view that is printed elsewhere. That system libraries have only
/// public names is no news.
pub fn explain_missing_names(
    resolved: &Resolved,
    catalog: &dyn Catalog,
    out: &mut dyn Write,
) -> fmt::Result {
    let query = Query::new(resolved, catalog);
    let notes = names(&query, &resolved.shares(Inlining::Hidden));
    let mut layout = Layout::new(&query, out);
    let mut news = notes.iter().filter(|it| it.message != Msg::NamesPublicOnly);
    news.try_for_each(|note| layout.wrap("", &note.text))
}
