//! Common causes of slowness that a profile shows by itself.
//!
//! Each rule reads its figures from a table, and points at the row that they are in. Its thresholds
//! are high, because a false finding sends the user the wrong way, while a missing one leaves the
//! tables to speak.

mod files;
mod off_cpu;
mod running;

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use hieronymus_catalogs::Msg;
use hieronymus_recording::{Source, TaskId};

use super::query::Query;
use super::table::{Key, Name, Row, Table};
use crate::model::resolved::function::FunctionId;
use crate::model::state::State;
use crate::text::grid::UNLIMITED;

const MOST_FINDINGS: usize = 3;
/// No finding on samples rests on fewer.
const FEWEST_SAMPLES: u64 = 30;

/// A cause of slowness. Its texts are not yet safe for a terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// A word for scripts, such as `busy_wait`.
    pub kind: &'static str,
    /// What was measured.
    pub fact: String,
    /// What to type or change next.
    pub advice: String,
    /// Whether the advice is to give a report option, which means nothing on the page.
    pub advises_option: bool,
    pub evidence: Evidence,
    /// The time at stake, which ranks it among the findings on samples, or among those on files.
    stake: u64,
}

/// Where a finding's figure stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Evidence {
    /// For [`Query::table`]: the id of a table, or of its details.
    pub table: &'static str,
    pub key: Key,
    pub column: &'static str,
    /// The figure is the sum of the column, and the row is the finding's example.
    pub is_total: bool,
    /// The samples that show more of it.
    pub state: State,
    pub task: Option<TaskId>,
    pub function: Option<FunctionId>,
}

impl Finding {
    /// The whole sentence.
    pub fn text(&self) -> String {
        format!("{}: {}", self.fact, self.advice)
    }
}

/// A figure in a table.
#[derive(Clone, Copy)]
struct Cell<'t> {
    table: &'t Table,
    row: &'t Row,
    column: &'static str,
}

impl<'t> Cell<'t> {
    fn new(table: &'t Table, row: &'t Row, column: &'static str) -> Self {
        Self { table, row, column }
    }

    /// 0 if it is unknown, which no rule takes for large.
    fn number(self) -> u64 {
        self.beside(self.column)
    }

    /// The number in another column of its row.
    fn beside(self, column: &str) -> u64 {
        self.table.value(self.row, column).number().unwrap_or(0)
    }

    /// A finding on running time that rests on this figure.
    fn finding(self, kind: &'static str, fact: String, advice: String) -> Finding {
        Finding {
            kind,
            fact,
            advice,
            advises_option: false,
            evidence: Evidence {
                table: self.table.id_of(self.row),
                key: self.row.key.clone(),
                column: self.column,
                is_total: false,
                state: State::Running,
                task: self.row.key.0.iter().find_map(Name::task),
                function: self.row.function,
            },
            stake: self.number(),
        }
    }
}

fn reaches(part: u64, percent: u64, whole: u64) -> bool {
    part.saturating_mul(100) >= whole.saturating_mul(percent)
}

impl Query<'_> {
    /// At most three, the weightiest first.
    ///
    /// There are none if shares are of events, or are changed by `STATE`, `HIDE` or `FOCUS`, or if
    /// the source cannot see the running function.
    pub fn findings(&self) -> Vec<Finding> {
        let (options, profile) = (self.options, self.resolved.profile);
        let is_narrowed = options.hide.is_some() || options.focus.is_some();
        let has_pc = profile.run().is_some_and(|run| run.source != Source::Stack);
        if is_narrowed || options.state.is_some() || profile.event().is_some() || !has_pc {
            return Vec::new();
        }
        let query = &self.with_top(0);
        // Those on files are exact, and name the cause of what the others find.
        let mut findings = [
            files::find(query),
            [running::find(query), off_cpu::find(query)].concat(),
        ];
        for some in &mut findings {
            sort::descending(some, |finding| finding.stake);
        }
        findings.into_iter().flatten().take(MOST_FINDINGS).collect()
    }

    fn advice(&self, message: Msg) -> String {
        self.text(message, &[])
    }

    /// Functions for a sentence, the innermost first.
    fn chain(&self, ids: &[FunctionId]) -> String {
        let labels = self.resolved.labels(&mut ids.iter().copied());
        labels.chain(ids, 1, None, UNLIMITED)
    }

    /// The function that a detail's key ends with, for a sentence.
    fn last_function(&self, detail: &Row) -> String {
        self.chain(detail.key.0.last().map_or(&[], Name::functions))
    }
}
