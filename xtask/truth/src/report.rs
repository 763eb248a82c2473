//! One report of the profiler's, as docs/json.md describes it, and the options that asked for it.

use crate::verdict::Estimate;
use anyhow::{Context, Result};
use serde_json::{Value, json};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    pub from: Option<String>,
    pub until: Option<String>,
    pub binary: Option<String>,
    pub task: Option<String>,
    pub focus: Option<String>,
    pub hide: Option<String>,
    pub state: Option<String>,
}

impl Selection {
    /// The options as the Amiga takes them, or with `--` as `prefix` the PC.
    pub fn arguments(&self, prefix: &str) -> Vec<String> {
        let options = [
            ("from", &self.from),
            ("until", &self.until),
            ("binary", &self.binary),
            ("task", &self.task),
            ("focus", &self.focus),
            ("hide", &self.hide),
            ("state", &self.state),
        ];
        let given = options
            .into_iter()
            .filter_map(|(key, value)| Some((key, value.as_ref()?)));
        Vec::from_iter(given.map(|(key, value)| format!("{prefix}{key}={value}")))
    }

    pub fn is_whole_run(&self) -> bool {
        self.from.is_none() && self.until.is_none()
    }

    /// Whether it keeps all running time of its range.
    pub fn keeps_all(&self) -> bool {
        [&self.binary, &self.task, &self.focus, &self.state]
            .iter()
            .all(|it| it.is_none())
    }
}

pub struct Report {
    pub selection: Selection,
    pub bytes: Vec<u8>,
    pub json: Value,
}

impl Report {
    pub fn parse(selection: Selection, bytes: Vec<u8>) -> Result<Self> {
        let json = serde_json::from_slice(&bytes).context("the report is not JSON")?;
        Ok(Self {
            selection,
            bytes,
            json,
        })
    }

    /// A report with no tables, which keeps what the culprits of this one may be. A culprit may be a
    /// task that `BINARY` or `TASK` leave out.
    pub fn of_culprits(&self) -> Self {
        let mut run = self.run().0.clone();
        (run["total"], run["state"]) = (Value::Null, Value::Null);
        Self {
            selection: Selection {
                focus: self.selection.focus.clone(),
                hide: self.selection.hide.clone(),
                ..Selection::default()
            },
            bytes: Vec::new(),
            json: json!({ "run": run }),
        }
    }

    /// Whether running is counted in events, and not in seconds.
    pub fn counts_events(&self) -> bool {
        self.run().text("unit") != "seconds"
    }

    pub fn run(&self) -> Row<'_> {
        Row(&self.json["run"])
    }

    pub fn has_table(&self, table: &str) -> bool {
        self.json["tables"].get(table).is_some()
    }

    pub fn rows(&self, table: &str) -> impl Iterator<Item = Row<'_>> + Clone + use<'_> {
        rows(&self.json["tables"][table])
    }

    pub fn findings(&self) -> impl Iterator<Item = Row<'_>> + Clone {
        rows(&self.json["findings"])
    }

    pub fn notes(&self) -> impl Iterator<Item = Row<'_>> + Clone {
        rows(&self.json["notes"])
    }

    pub fn has_note(&self, kind: &str) -> bool {
        self.note(kind).is_some()
    }

    /// The text of the first note of a kind.
    pub fn note(&self, kind: &str) -> Option<&str> {
        let mut notes = self.notes();
        Some(notes.find(|note| note.text("kind") == kind)?.text("text"))
    }

    /// The seconds that a table covers.
    pub fn span(&self, table: &str) -> (f64, f64) {
        let span = self.json["spans"].get(table).map_or(self.run(), Row);
        (span.number("from"), span.number("until"))
    }
}

fn rows(list: &Value) -> impl Iterator<Item = Row<'_>> + Clone {
    list.as_array().into_iter().flatten().map(Row)
}

#[derive(Clone, Copy)]
pub struct Row<'a>(pub &'a Value);

impl<'a> Row<'a> {
    /// `None` if the value is unknown or does not apply.
    pub fn known(self, member: &str) -> Option<f64> {
        self.0[member].as_f64()
    }

    /// A number that must be there. One that is not compares as neither more nor less.
    pub fn number(self, member: &str) -> f64 {
        self.known(member).unwrap_or(f64::NAN)
    }

    /// A value with no error beside it is exact.
    pub fn estimate(self, member: &str) -> Option<Estimate> {
        Some(Estimate {
            value: self.known(member)?,
            error: self.known(&format!("{member}_error")).unwrap_or(0.0),
        })
    }

    /// Empty if there is none.
    pub fn text(self, member: &str) -> &'a str {
        self.0[member].as_str().unwrap_or_default()
    }

    pub fn list(self, member: &str) -> Vec<&'a str> {
        let items = self.0[member].as_array().into_iter().flatten();
        Vec::from_iter(items.filter_map(Value::as_str))
    }
}
