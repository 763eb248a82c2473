//! `FILES`: what was done with each file.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

use hieronymus_catalogs::{Catalog, Msg};
use hieronymus_recording::FileName;

use crate::analysis::files::{FileSums, FileUse};
use crate::model::resolved::Resolved;
use crate::text::grid::Align;
use crate::text::layout::{Layout, Titled};
use crate::text::number::{compact, seconds};

/// How many functions stand under a file, unless `TOP` is 0.
const USERS: usize = 2;

const SECONDS: Titled = (Msg::ColumnSeconds, Align::Right(7));

/// It is not yet safe for a terminal.
pub fn file_label(resolved: &Resolved, id: u32, catalog: &dyn Catalog) -> String {
    match id {
        FileName::EARLIER => catalog.format(Msg::RowEarlierFiles, &[]),
        FileName::OTHERS => catalog.format(Msg::RowOtherFiles, &[]),
        _ => match resolved.profile.counts().file(id) {
            "" => "\"\"".into(),
            name => name.into(),
        },
    }
}

pub fn print(page: &mut Layout) -> fmt::Result {
    let asked = page.resolved.profile.counts().asked.as_deref();
    if !asked.is_some_and(|asked| asked.files) || page.options.focus.is_some() {
        return Ok(());
    }
    let mut files = page.resolved.files();
    if files.is_empty() {
        return page.paragraph(Msg::NoFileCalls, &[]);
    }
    let titles = [Msg::ColumnOpens, Msg::ColumnReads, Msg::ColumnUsualRead];
    let titles = titles
        .into_iter()
        .chain([Msg::ColumnWrites, Msg::ColumnSeeks]);
    let mut columns = Vec::from([SECONDS]);
    columns.extend(titles.map(|title| (title, Align::Right(5))));
    columns.extend([
        (Msg::ColumnBytes, Align::Right(6)),
        (Msg::ColumnFile, Align::Rest),
    ]);
    table(page, &columns, &files, &|it| {
        let counts = [it.opens, it.reads, it.usual_read, it.writes, it.seeks];
        (counts != [0; 5]).then(|| {
            let mut cells = Vec::from([seconds(it.micros - it.failed_micros)]);
            cells.extend(counts.map(|count| count.to_string()));
            cells.push(compact(it.bytes));
            cells
        })
    })?;
    sort::descending(&mut files, |file| file.sums.failed_micros);
    let columns = [
        SECONDS,
        (Msg::ColumnFailed, Align::Right(5)),
        (Msg::ColumnMissingFile, Align::Rest),
    ];
    table(page, &columns, &files, &|it| {
        (it.failed_opens != 0)
            .then(|| [seconds(it.failed_micros), it.failed_opens.to_string()].into())
    })
}

/// Has a row for each file, and for each of its users, that `figures` gives cells for.
fn table(
    page: &mut Layout,
    columns: &[Titled],
    files: &[FileUse],
    figures: &dyn Fn(&FileSums) -> Option<Vec<String>>,
) -> fmt::Result {
    let files = Vec::from_iter(files.iter().filter(|file| figures(&file.sums).is_some()));
    if files.is_empty() {
        return Ok(());
    }
    page.table(columns)?;
    let (shown, most) = (page.top(&files), page.most(USERS));
    for file in shown {
        let name = file_label(page.resolved, file.id, page.catalog);
        page.row_of(&figures(&file.sums).unwrap_or_default(), &[&name])?;
        let users = file
            .users
            .iter()
            .filter_map(|(id, sums)| Some((*id, figures(sums)?)));
        let mut users = Vec::from_iter(users);
        if let [(_, cells)] = &mut users[..] {
            // They would only repeat the row above.
            cells.fill(String::new());
        }
        let labels = page.resolved.labels(&mut users.iter().map(|user| user.0));
        for (id, cells) in users.iter().take(most) {
            page.row_of(cells, &[&format!("  < {}", labels.alone(*id))])?;
        }
        page.more_callers(users.len().saturating_sub(most))?;
    }
    page.more(shown.len(), files.len())
}
