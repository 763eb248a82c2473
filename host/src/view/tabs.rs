//! Puts the report's tables into tabs, and finds each finding's figure in them.

use hieronymus_report::text::safe;
use hieronymus_report::{Finding, States, Table};

use super::lists::Lists;
use super::recipes::Sources;
use super::schema::{self, Evidence, OwnView, Spike, Tab};
use super::tables;

/// The first tabs: the name and title of each, and the tables that it holds.
const OWN_TABS: [(OwnView, &str, &str, &[&str]); 4] = [
    (OwnView::Functions, "functions", "Functions", &[]),
    (OwnView::Modules, "modules", "Modules", &[]),
    (OwnView::Tree, "tree", "Call tree", &[]),
    (
        OwnView::SlowFrames,
        "hitches",
        "Hitches",
        &["frames", "slow_frames", "spikes"],
    ),
];

/// Takes the place of advice to give an option of the report.
const PAGE_ADVICE: &str = "the evidence shows where the rest goes.";

pub struct Tabs {
    pub tabs: Vec<Tab>,
    pub findings: Vec<schema::Finding>,
    pub spikes: Vec<Spike>,
}

/// A tab, with the report's own form of its tables.
struct Draft {
    tab: Tab,
    tables: Vec<Table>,
}

/// Adds the terms of the tables' recipes to `lists`.
pub fn describe(sources: &Sources, lists: &mut Lists) -> Tabs {
    let (query, findings) = (sources.query, sources.query.findings());
    let mut drafts = Vec::from(OWN_TABS.map(|(view, name, title, _)| Draft {
        tab: Tab {
            title: title.into(),
            names: vec![name.into()],
            is_listed: !matches!(view, OwnView::SlowFrames) || query.resolved.measure().is_none(),
            own_view: Some(view),
            ..Tab::default()
        },
        tables: Vec::new(),
    }));
    query
        .tables()
        .for_each(|table| place(&mut drafts, table, true));
    for id in findings.iter().map(|finding| finding.evidence.table) {
        if !drafts
            .iter()
            .any(|it| it.tab.names.iter().any(|name| name == id))
        {
            (query.table(id).into_iter()).for_each(|table| place(&mut drafts, table, false));
        }
    }

    let columns = |table: &Table| {
        let of_table = findings
            .iter()
            .filter(|it| table.ids().any(|id| id == it.evidence.table));
        tables::shown_columns(
            table,
            &Vec::from_iter(of_table.map(|it| it.evidence.column)),
        )
    };
    for Draft { tab, tables } in &mut drafts {
        tab.tables = Vec::from_iter(
            tables
                .iter()
                .map(|it| tables::describe(sources, it, &columns(it), lists)),
        );
    }
    let describe = |finding: &Finding| schema::Finding {
        text: safe(&match finding.advises_option {
            true => format!("{}: {PAGE_ADVICE}", finding.fact),
            false => finding.text(),
        }),
        evidence: evidence(sources, finding, &drafts, columns),
    };
    let findings = findings.iter().map(describe).collect();
    let tabs = Vec::from_iter(drafts.into_iter().map(|draft| draft.tab));
    Tabs {
        spikes: spikes(&tabs),
        findings,
        tabs,
    }
}

/// A table that is in none of the first tabs gets a tab for its id.
fn place(drafts: &mut Vec<Draft>, table: Table, is_listed: bool) {
    if let Some(at) = OWN_TABS.iter().position(|&(_, name, ..)| name == table.id) {
        return drafts[at].tab.notes.extend(tables::notes(&table));
    } else if table.rows.is_empty() && table.notes.is_empty() {
        return;
    }
    let own = OWN_TABS
        .iter()
        .position(|(.., ids)| ids.contains(&table.id));
    let at = own.or_else(|| drafts.iter().position(|it| it.tab.names[0] == table.id));
    let at = at.unwrap_or_else(|| {
        let (first, rest) = table.id.split_at(1);
        let tab = Tab {
            title: first.to_uppercase() + &rest.replace('_', " "),
            is_listed,
            ..Tab::default()
        };
        let tables = Vec::new();
        drafts.push(Draft { tab, tables });
        drafts.len() - 1
    });
    drafts[at].tab.names.extend(table.ids().map(String::from));
    drafts[at].tables.push(table);
}

fn evidence(
    sources: &Sources,
    finding: &Finding,
    drafts: &[Draft],
    columns: impl Fn(&Table) -> Vec<usize>,
) -> Option<Evidence> {
    let wanted = &finding.evidence;
    let tables = (0..)
        .zip(drafts)
        .flat_map(|(tab, it)| (0..).zip(&it.tables).map(move |it| (tab, it)));
    tables.into_iter().find_map(|(tab, (at, table))| {
        let mut rows = table.rows.iter();
        Some(Evidence {
            tab,
            table: at,
            row: rows.position(|row| table.id_of(row) == wanted.table && row.key == wanted.key)?,
            column: columns(table)
                .iter()
                .position(|&at| table.columns[at].id == wanted.column)?,
            is_total: wanted.is_total,
            state: States::Only(wanted.state).into(),
            function: wanted.function.and_then(|id| tables::index_of(sources, id)),
        })
    })
}

/// For the timeline. Of the rows that share a range, the first has the main culprit.
fn spikes(tabs: &[Tab]) -> Vec<Spike> {
    let tables = tabs.iter().flat_map(|tab| &tab.tables);
    let rows = tables
        .filter(|table| table.id == "spikes")
        .flat_map(|table| &table.rows);
    let mut spikes = Vec::from_iter(rows.filter_map(|row| {
        Some(Spike {
            hitch: row.hitch?,
            culprit: row.labels.concat(),
        })
    }));
    spikes.dedup_by_key(|spike| (spike.hitch.range.0, spike.hitch.range.1));
    spikes.sort_by_key(|spike| spike.hitch.range.0);
    spikes
}
