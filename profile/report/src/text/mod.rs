//! The reports, as text.

mod folded;
pub mod grid;
mod header;
pub(crate) mod layout;
pub mod number;
mod strings;

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::{self, Write};

use hieronymus_catalogs::Catalog;

use crate::analysis::findings::wording as findings;
use crate::analysis::shares::Shares;
use crate::analysis::tables::{callers, counts, files, hitches, lines, marks, shares, tree, waits};
use crate::analysis::{find, no_match, notes};
use crate::error::RenderError;
use crate::model::profile::Profile;
use crate::model::resolved::Resolved;
use crate::model::resolved::paths::Inlining;
use crate::options::{Format, Options};
use layout::Layout;
pub use strings::*;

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
        Format::Text => text(&mut Layout::new(resolved, catalog, out)),
        Format::Folded => {
            // The stacks are still wanted if nobody reads the notes.
            let _ = notes.write_str(&caveats(resolved, catalog));
            Ok(folded::print(resolved, out)?)
        }
    });
    // An error may then be about the part that was not computed.
    match resolved.cancel.happened() {
        true => Err(RenderError::Write),
        false => printed,
    }
}

fn text(page: &mut Layout) -> Result<(), RenderError> {
    let (resolved, options) = (page.resolved, page.options);
    let shares = resolved.shares(Inlining::Shown);
    let target = options.callers.as_ref();
    let target = target.map(|name| find::target(resolved, &shares, name, page.catalog));
    let counted = (options.callers.as_ref()).map_or(Vec::new(), |name| counts::named(page, name));
    // A function may have been called, and never been sampled.
    let target = target.filter(|it| it.is_ok() || counted.is_empty());
    let target = target.transpose()?;
    header::print(page, &shares)?;
    shares::tasks(page)?;
    if !(options.tree || options.lines || options.spikes || options.callers.is_some()) {
        overview(page, &shares)?;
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
        lines::print(page, &shares)?;
    }
    if options.spikes {
        hitches::spikes(page)?;
        marks::labels(page)?;
    }
    Ok(())
}

fn overview(page: &mut Layout, shares: &Shares) -> fmt::Result {
    waits::print(page)?;
    shares::modules(page, shares)?;
    shares::functions(page, shares)?;
    counts::print(page)?;
    files::print(page)?;
    hitches::frames(page)?;
    marks::zones(page)?;
    marks::labels(page)
}

/// The findings and notes of the header, for output that has none. Each line ends in a newline.
pub fn caveats(resolved: &Resolved, catalog: &dyn Catalog) -> String {
    let (shares, mut text) = (resolved.shares(Inlining::Shown), String::new());
    let page = &mut Layout::new(resolved, catalog, &mut text);
    // A string takes all that is written to it, and after an interrupt nothing is shown.
    let _ = findings::print(page, &shares, "").and_then(|()| notes::print(page, &shares, ""));
    text
}

/// Says why names are missing, for a view that is printed elsewhere.
pub fn explain_missing_names(
    resolved: &Resolved,
    catalog: &dyn Catalog,
    out: &mut dyn Write,
) -> fmt::Result {
    let page = &mut Layout::new(resolved, catalog, out);
    notes::print_missing_names(page, &resolved.shares(Inlining::Hidden))
}
