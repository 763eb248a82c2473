//! The findings and the spikes, each with what the page is to show of it.

use hieronymus_catalogs::English;
use hieronymus_report::text::safe;
use hieronymus_report::{
    Finding, FunctionId, Inlining, Resolved, State, States, culprit_text, finding_text,
};

use super::schema::{self, Span, Spike, StateName};
use super::tree::Tree;

pub fn findings(resolved: &Resolved, tree: &Tree) -> Vec<schema::Finding> {
    let describe = |finding: &Finding| {
        let (function, state, tab) = match finding {
            Finding::Unoptimised(code) | Finding::ClassicFloat(code) => {
                (Some(code.hottest), StateName::Running, "functions")
            }
            Finding::CLibrary { function, .. } | Finding::Forbid { function, .. } => {
                (Some(*function), StateName::Running, "functions")
            }
            Finding::BusyWait(call) => (call.path.last().copied(), StateName::Running, "functions"),
            Finding::MostlyWaits(_, call) => {
                (call.path.last().copied(), StateName::Waiting, "functions")
            }
            Finding::KeptFromCpu(..) => (None, StateName::Ready, "rivals"),
            Finding::FileFlood(..) | Finding::Reopened(..) | Finding::FailedOpens { .. } => {
                (None, StateName::Running, "files")
            }
        };
        schema::Finding {
            text: safe(&finding_text(resolved, finding, &English)),
            function: function.and_then(|id| index_of(resolved, tree, id)),
            state,
            tab: tab.into(),
        }
    };
    let findings = resolved.findings(&resolved.shares(Inlining::Shown));
    findings.iter().map(describe).collect()
}

/// A public function may have been sampled only as its inside.
pub fn index_of(resolved: &Resolved, tree: &Tree, id: FunctionId) -> Option<usize> {
    let is_its = |&other: &FunctionId| resolved.functions.outside(other) == id;
    let mut functions = tree.functions.iter();
    (tree.functions.get_index_of(&id)).or_else(|| functions.position(is_its))
}

pub fn spikes(resolved: &Resolved, tree: &Tree) -> Vec<Spike> {
    let spikes = resolved.spikes(0).unwrap_or_default().longest.into_iter();
    Vec::from_iter(spikes.map(|spike| {
        let culprit = spike.culprits.first();
        Spike {
            range: Span(spike.start, spike.start + spike.length),
            culprit: culprit.map_or(String::new(), |it| {
                safe(&culprit_text(resolved, it, &English))
            }),
            state: States::Only(culprit.map_or(State::Running, |it| it.state)).into(),
            task: culprit.and_then(|it| tree.tasks.get_index_of(&it.task)),
        }
    }))
}
