//! The findings and the spikes, each with what the page is to show of it.

use hieronymus_catalogs::English;
use hieronymus_report::text::safe;
use hieronymus_report::{
    Finding, FunctionId, Inlining, Resolved, State, culprit_text, finding_text,
};
use serde_json::{Value, json};

use super::tree::Tree;

pub fn findings(resolved: &Resolved, tree: &Tree) -> Vec<Value> {
    let describe = |finding: &Finding| {
        let (function, state, tab) = match finding {
            Finding::Unoptimised(code) | Finding::ClassicFloat(code) => {
                (Some(code.hottest), "running", "functions")
            }
            Finding::CLibrary { function, .. } | Finding::Forbid { function, .. } => {
                (Some(*function), "running", "functions")
            }
            Finding::BusyWait(call) => (call.path.last().copied(), "running", "functions"),
            Finding::MostlyWaits(_, call) => (call.path.last().copied(), "waiting", "functions"),
            Finding::KeptFromCpu(..) => (None, "ready", "rivals"),
            Finding::FileFlood(..) | Finding::Reopened(..) | Finding::FailedOpens { .. } => {
                (None, "running", "files")
            }
        };
        json!({
            "text": safe(&finding_text(resolved, finding, &English)),
            "function": function.and_then(|id| index_of(resolved, tree, id)),
            "state": state,
            "tab": tab,
        })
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

pub fn spikes(resolved: &Resolved) -> Vec<Value> {
    let spikes = resolved.spikes(0).unwrap_or_default().longest.into_iter();
    Vec::from_iter(spikes.map(|spike| {
        let culprit = spike.culprits.first();
        json!({
            "range": [spike.start, spike.start + spike.length],
            "culprit": culprit.map_or(String::new(), |it| safe(&culprit_text(resolved, it, &English))),
            "isWait": culprit.is_some_and(|it| it.state == State::Waiting),
        })
    }))
}
