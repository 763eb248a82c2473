//! Common causes of slowness that a profile shows by itself.
//!
//! Each rule reads its figures from a table, and points at the row that they are in. Its thresholds
//! are high, because a false finding sends the user the wrong way, while a missing one leaves the
//! tables to speak. The rules on samples judge the whole run, and then its [`phases`].

mod files;
pub mod finding;
mod hot_calls;
mod locks;
mod memory;
mod off_cpu;
mod phases;
mod rule;
mod running;
mod stack_use;
mod trigger;

use alloc::vec::Vec;

use hieronymus_recording::Source;

use super::query::Query;
use finding::Finding;

impl Query<'_> {
    /// `TRIGGER`'s frame comes first, then those that have no time at stake, and then the most time.
    ///
    /// There are none on time if shares are of something else, or are changed by `STATE`, `HIDE` or `FOCUS`, or if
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
    let is_time = query.resolved.running_unit().is_none();
    let judges_time = is_time && has_pc && !is_narrowed && options.state.is_none();
    let mut findings = stack_use::find(query);
    findings.extend(memory::find(query, judges_time));
    if judges_time {
        findings.extend(files::find(query));
        findings.extend(locks::find(query));
        findings.extend(running::find(query));
        findings.extend(off_cpu::find(query));
        findings.extend(phases::find(query, &findings));
    }
    sort::descending(&mut findings, |finding| (finding.stake == 0, finding.stake));
    trigger::find(query).into_iter().chain(findings).collect()
}
