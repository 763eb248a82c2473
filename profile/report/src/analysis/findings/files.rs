//! The findings of a run with `FILES`: calls that are a waste.

use alloc::string::String;
use alloc::vec::Vec;

use hieronymus_catalogs::Msg;
use hieronymus_recording::{FileId, Micros};

use super::finding::Finding;
use super::rule::{Cell, reaches};
use crate::analysis::query::Query;
use crate::analysis::table::{Name, Row, Table};
use crate::text::number::seconds;

/// So many calls make a flood, if they are seeks or reads of a usual size below `SMALL_READ`.
const FLOOD: u64 = 1000;
const SMALL_READ: u64 = 1024;
/// So many opens of one file, or failed opens of any, are too many.
const MANY_OPENS: u64 = 50;
/// Those calls must take this percentage of the run, or this long.
const IN_FILE_CALLS: u64 = 5;
const LONG_MICROS: Micros = 500_000;
/// A rule names no more files than this, since one loader may treat hundreds alike.
const MOST_FILES: usize = 3;

/// A file's row, and the function that spends most time on the file.
struct File<'t> {
    micros: Cell<'t>,
    user: &'t Row,
}

impl File<'_> {
    fn names(&self, query: &Query) -> (String, String) {
        let name = match self.micros.row.key.part(0) {
            Name::File(id) => query.file(*id),
            _ => String::new(),
        };
        (name, query.last_function(self.user))
    }
}

pub fn find(query: &Query) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Some(table) = query.table("files").pop() {
        let is_one_file = |name: &Name| matches!(name, Name::File(id) if *id > FileId::OTHERS);
        let slow = Vec::from_iter(files(&table).filter(|it| {
            is_one_file(it.micros.row.key.part(0)) && is_long(query, it.micros.number())
        }));
        findings.extend(
            slow.iter()
                .filter_map(|file| flood(query, file))
                .take(MOST_FILES),
        );
        findings.extend(
            slow.iter()
                .filter_map(|file| reopened(query, file))
                .take(MOST_FILES),
        );
    }
    let failed = query.table("failed_opens").pop();
    findings.extend(failed.and_then(|table| failed_opens(query, &table)));
    findings
}

fn files(table: &Table) -> impl Iterator<Item = File<'_>> {
    table.groups().filter_map(|(row, users)| {
        Some(File {
            micros: Cell::new(table, row, "seconds"),
            user: users.first()?,
        })
    })
}

fn is_long(query: &Query, micros: Micros) -> bool {
    micros >= LONG_MICROS || reaches(micros, IN_FILE_CALLS, query.resolved.profile.elapsed())
}

/// A file is read in small pieces, or is sought in all the time.
fn flood(query: &Query, file: &File) -> Option<Finding> {
    let [opens, reads, usual, seeks] =
        ["opens", "reads", "usual_read", "seeks"].map(|column| file.micros.beside(column));
    let calls = seeks.max(if usual < SMALL_READ { reads } else { 0 });
    // With many opens and few calls for each, the opens are what there is to save.
    let is_for_opens = opens >= MANY_OPENS && calls / MANY_OPENS < opens;
    (calls >= FLOOD && !is_for_opens).then(|| {
        let ((name, user), time) = (file.names(query), seconds(file.micros.number()));
        let fact = query.text(
            Msg::FindingFileFlood,
            &[&name, &reads, &usual, &seeks, &time, &user],
        );
        (file.micros).finding("file_flood", fact, query.advice(Msg::AdviceFileFlood))
    })
}

fn reopened(query: &Query, file: &File) -> Option<Finding> {
    let opens = file.micros.beside("opens");
    (opens >= MANY_OPENS).then(|| {
        let ((name, user), time) = (file.names(query), seconds(file.micros.number()));
        let fact = query.text(Msg::FindingReopened, &[&name, &opens, &time, &user]);
        (file.micros).finding("reopened", fact, query.advice(Msg::AdviceReopened))
    })
}

/// Many opens fail. The example is the name on which most time was lost.
fn failed_opens(query: &Query, table: &Table) -> Option<Finding> {
    let sum = |column| files(table).fold(0, |sum, it| it.micros.beside(column).saturating_add(sum));
    let (calls, micros, worst) = (sum("opens"), sum("seconds"), files(table).next()?);
    (calls >= MANY_OPENS && is_long(query, micros)).then(|| {
        let ((name, user), names) = (worst.names(query), files(table).count());
        let fact = query.text(
            Msg::FindingFailedOpens,
            &[&calls, &names, &seconds(micros), &name, &user],
        );
        let advice = query.advice(Msg::AdviceFailedOpens);
        let mut finding = worst.micros.finding("failed_opens", fact, advice);
        (finding.stake, finding.evidence.is_total) = (micros, true);
        finding
    })
}
