//! The reports, as text.

mod callers;
pub mod counts;
pub mod files;
pub mod find;
pub mod findings;
mod folded;
mod header;
pub mod hitches;
mod lines;
pub mod marks;
mod name_notes;
pub mod no_match;
mod notes;
mod page;
mod shares;
mod tree;
mod waits;

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::{self, Write};

use hieronymus_catalogs::Catalog;

use crate::analysis::tables::Tables;
use crate::error::RenderError;
use crate::options::{Format, Options};
use crate::profile::Profile;
use crate::resolved::Resolved;
use crate::resolved::paths::Inlining;
use page::Page;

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

/// Prints a report line by line, and stops at the first failed write or when it is interrupted.
///
/// A text report carries its findings and caveats in its header. Beside folded stacks they go to
/// `notes`.
pub fn print(
    resolved: &Resolved,
    catalog: &dyn Catalog,
    out: &mut dyn Write,
    notes: &mut dyn Write,
) -> Result<(), RenderError> {
    let printed = no_match::check(resolved, catalog).and_then(|()| match resolved.options.format {
        Format::Text => text(&mut Page::new(resolved, catalog, out)),
        Format::Folded => {
            // The stacks are still wanted if nobody reads the notes.
            let _ = notes.write_str(&caveats(resolved, catalog));
            Ok(folded::print(resolved, out)?)
        }
    });
    // An error may then be about the part that was not computed.
    match resolved.interrupt.happened() {
        true => Err(RenderError::Write),
        false => printed,
    }
}

fn text(page: &mut Page) -> Result<(), RenderError> {
    let (resolved, options) = (page.resolved, page.options);
    let tables = resolved.tables(Inlining::Shown);
    let target = options.callers.as_ref();
    let target = target.map(|name| find::target(resolved, &tables, name, page.catalog));
    let counted = (options.callers.as_ref()).map_or(Vec::new(), |name| counts::named(page, name));
    // A function may have been called, and never been sampled.
    let target = target.filter(|it| it.is_ok() || counted.is_empty());
    let target = target.transpose()?;
    header::print(page, &tables)?;
    shares::tasks(page)?;
    if !(options.tree || options.lines || options.spikes || options.callers.is_some()) {
        overview(page, &tables)?;
    }
    if options.tree {
        tree::print(page)?;
    }
    if let Some(target) = &target {
        callers::print(page, target)?;
    }
    if !counted.is_empty() {
        counts::table(page, &counted, page.most(options.top))?;
    }
    if options.lines {
        lines::print(page, &tables)?;
    }
    if options.spikes {
        hitches::spikes(page)?;
        marks::labels(page)?;
    }
    Ok(())
}

fn overview(page: &mut Page, tables: &Tables) -> fmt::Result {
    waits::print(page)?;
    shares::modules(page, tables)?;
    shares::functions(page, tables)?;
    counts::print(page)?;
    files::print(page)?;
    hitches::frames(page)?;
    marks::zones(page)?;
    marks::labels(page)
}

/// The findings and notes of the header, for output that has none. Each line ends in a newline.
pub fn caveats(resolved: &Resolved, catalog: &dyn Catalog) -> String {
    let (tables, mut text) = (resolved.tables(Inlining::Shown), String::new());
    let page = &mut Page::new(resolved, catalog, &mut text);
    // A string takes all that is written to it, and after an interrupt nothing is shown.
    let _ = findings::print(page, &tables, "").and_then(|()| notes::print(page, &tables, ""));
    text
}

/// Says why names are missing, for a view that is printed elsewhere.
pub fn explain_missing_names(
    resolved: &Resolved,
    catalog: &dyn Catalog,
    out: &mut dyn Write,
) -> fmt::Result {
    let page = &mut Page::new(resolved, catalog, out);
    notes::print_missing_names(page, &resolved.tables(Inlining::Hidden))
}
