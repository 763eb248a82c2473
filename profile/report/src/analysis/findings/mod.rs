//! Common causes of slowness that a profile shows by itself.
//!
//! Each rule reads its figures from a table, and points at the row that they are in. Its thresholds
//! are high, because a false finding sends the user the wrong way, while a missing one leaves the
//! tables to speak. The rules on samples judge the whole run, and then its [`phases`].

mod files;
pub mod finding;
mod hot_calls;
mod off_cpu;
mod phases;
mod rule;
mod running;

use alloc::vec::Vec;

use hieronymus_recording::Source;

use super::query::Query;
use finding::Finding;

impl Query<'_> {
    /// The most time at stake comes first.
    ///
    /// There are none if shares are of events, or are changed by `STATE`, `HIDE` or `FOCUS`, or if
    /// the source cannot see the running function.
    pub fn findings(&self) -> Vec<Finding> {
        let found = self.known_findings();
        found.get_or_init(|| find(&self.with_top(0))).clone()
    }
}

fn find(query: &Query) -> Vec<Finding> {
    let (options, profile) = (query.options, query.resolved.profile);
    let is_narrowed = options.hide.is_some() || options.focus.is_some();
    let has_pc = profile.run().is_some_and(|run| run.source != Source::Stack);
    if is_narrowed || options.state.is_some() || profile.event().is_some() || !has_pc {
        return Vec::new();
    }
    let mut findings = files::find(query);
    findings.extend(running::find(query));
    findings.extend(off_cpu::find(query));
    findings.extend(phases::find(query, &findings));
    sort::descending(&mut findings, |finding| finding.stake);
    findings
}
