//! The findings and the spikes, each with what the page is to show of it.

use hieronymus_report::text::safe;
use hieronymus_report::{Finding, FunctionId, Name, Namer, Query, Resolved, State, States};

use super::schema::{self, Span, Spike};
use super::tree::Tree;

pub fn findings(query: &Query, tree: &Tree) -> Vec<schema::Finding> {
    let describe = |finding: &Finding| {
        let evidence = &finding.evidence;
        schema::Finding {
            text: safe(&finding.text()),
            function: evidence
                .function
                .and_then(|id| index_of(query.resolved, tree, id)),
            state: States::Only(evidence.state).into(),
            tab: match evidence.table {
                "rivals" => "rivals",
                "files" | "failed_opens" => "files",
                _ => "functions",
            }
            .into(),
        }
    };
    query.findings().iter().map(describe).collect()
}

/// A public function may have been sampled only as its inside.
pub fn index_of(resolved: &Resolved, tree: &Tree, id: FunctionId) -> Option<usize> {
    let is_its = |&other: &FunctionId| resolved.functions.outside(other) == id;
    let mut functions = tree.functions.iter();
    (tree.functions.get_index_of(&id)).or_else(|| functions.position(is_its))
}

pub fn spikes(query: &Query, tree: &Tree) -> Vec<Spike> {
    let Some(table) = query.table("spikes").pop() else {
        return Vec::new();
    };
    let namer = Namer::new(query, &table);
    let spikes = table.rows.chunk_by(|a, b| a.key.part(0) == b.key.part(0));
    Vec::from_iter(spikes.map(|rows| {
        let row = &rows[0];
        let [start, length] =
            ["start", "length"].map(|id| table.value(row, id).number().unwrap_or(0));
        let state = match row.key.part(2) {
            Name::State(state) => *state,
            _ => State::Running,
        };
        Spike {
            range: Span(start, start + length),
            culprit: safe(&namer.labels(&table, row).concat()),
            state: States::Only(state).into(),
            task: row
                .key
                .part(1)
                .task()
                .and_then(|it| tree.tasks.get_index_of(&it)),
        }
    }))
}
