//! What the page is given as JSON. `page/data.d.ts` is generated from these types.
//!
//! Times are microseconds. A number that stands for a task, a module, a function, a file or an
//! instruction is an index into the list of those.

use std::collections::BTreeMap;

use hieronymus_recording::Micros;
use hieronymus_report::{State, States};
use serde::Serialize;

/// Declares the types, and for the tests their declarations in TypeScript.
macro_rules! schema {
    ($($(#[$attribute:meta])* pub $kind:ident $name:ident { $($body:tt)* })*) => {
        $(
            #[derive(Serialize)]
            #[cfg_attr(test, derive(ts_rs::TS))]
            #[serde(rename_all = "camelCase")]
            $(#[$attribute])*
            pub $kind $name { $($body)* }
        )*

        #[cfg(test)]
        fn declarations(config: &ts_rs::Config) -> Vec<String> {
            vec![$(tests::declaration::<$name>(config)),*]
        }
    };
}

/// A time from which, and a time until which.
#[derive(Clone, Copy, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Span(pub Micros, pub Micros);

/// An instruction's address, its text, its file and line, and the calls that were inlined there.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Instruction(
    pub u32,
    pub Option<String>,
    pub Option<(usize, u32)>,
    pub Vec<String>,
);

schema! {
    pub struct Data {
        pub title: String,
        pub machine: Option<String>,
        /// The first paragraph of the report.
        pub header: String,
        pub is_incomplete: bool,
        /// The hardware event in words, if running weights count one.
        pub event: Option<String>,
        pub rate: u32,
        pub samples: u64,
        pub elapsed: Micros,
        pub range: Span,
        /// The state to show first.
        pub state: StateName,
        pub pauses: Vec<Span>,
        pub marks: Vec<Mark>,
        pub framers: Vec<Framer>,
        pub tasks: Vec<TaskInfo>,
        /// The names of the tasks that ran while another was ready.
        pub rivals: Vec<String>,
        pub modules: Vec<ModuleInfo>,
        pub functions: Vec<FunctionInfo>,
        pub code: Code,
        pub findings: Vec<Finding>,
        pub spikes: Vec<Spike>,
        pub zones: Vec<TextTable>,
        pub calls: Vec<TextTable>,
        pub files: Vec<TextTable>,
        pub comparison: Option<Comparison>,
    }

    #[derive(Clone, Copy)]
    pub enum StateName {
        Running,
        Waiting,
        Ready,
        Elapsed,
    }

    pub struct Mark {
        pub time: Micros,
        pub text: String,
    }

    /// A task that marks its game frames.
    pub struct Framer {
        pub task: String,
        pub median: Micros,
        pub worst: Micros,
        /// A frame that is longer than this is slow.
        pub limit: Micros,
    }

    pub struct TaskInfo {
        /// No other task has this name.
        pub name: String,
        /// The texts that mean it, in any case.
        pub names: Vec<String>,
        pub is_idle: bool,
    }

    pub struct ModuleInfo {
        pub name: String,
        /// The texts that mean it, in any case.
        pub names: Vec<String>,
        /// What its listings lack for want of its build, and what to pass.
        pub build_notes: Vec<String>,
        /// What its listings lack for want of its sources, and what to pass.
        pub source_notes: Vec<String>,
    }

    pub struct FunctionInfo {
        pub name: String,
        /// Its name with only the template and parameter lists that tell it from others.
        pub short: String,
        /// The texts that mean it exactly.
        pub whole_names: Vec<String>,
        /// The texts that mean it and its overloads. Their namespaces may be left out.
        pub short_names: Vec<String>,
        pub module: usize,
        pub is_own: bool,
        pub is_inlined: bool,
    }

    #[derive(Default)]
    pub struct Code {
        pub instructions: Vec<Instruction>,
        /// By function.
        pub listings: Vec<FunctionCode>,
        pub files: Vec<SourceFile>,
    }

    #[derive(Clone, Default)]
    pub struct FunctionCode {
        /// In order of address.
        pub instructions: Vec<usize>,
        pub passage: Option<Passage>,
    }

    /// The lines of a function's own text, with a few around them.
    #[derive(Clone, Copy)]
    pub struct Passage {
        pub file: usize,
        pub first: u32,
        pub last: u32,
    }

    pub struct SourceFile {
        pub name: String,
        /// By number: the text of each line that a listing shows.
        pub lines: BTreeMap<u32, String>,
    }

    pub struct Finding {
        pub text: String,
        pub function: Option<usize>,
        pub state: StateName,
        pub tab: String,
    }

    pub struct Spike {
        pub range: Span,
        /// What made it odd, in words, and the state and the task of that.
        pub culprit: String,
        pub state: StateName,
        pub task: Option<usize>,
    }

    pub struct TextTable {
        /// The last is the title of the names.
        pub titles: Vec<String>,
        pub rows: Vec<TextRow>,
    }

    pub struct TextRow {
        pub figures: Vec<String>,
        pub name: String,
        pub depth: usize,
        pub function: Option<usize>,
        pub remark: Option<String>,
    }

    pub struct Comparison {
        pub header: String,
        pub summary: String,
        pub warnings: Vec<String>,
        pub unit: String,
        pub tables: Vec<TextTable>,
        /// Each box comes after its parent.
        pub boxes: Vec<ComparedBox>,
    }

    pub struct ComparedBox {
        pub parent: Option<usize>,
        pub name: String,
        /// Before and after, with all that it calls.
        pub totals: [f64; 2],
        /// The verdict on its function's self, or nothing for noise.
        pub verdict: String,
    }
}

impl From<&std::ops::Range<Micros>> for Span {
    fn from(range: &std::ops::Range<Micros>) -> Self {
        Self(range.start, range.end)
    }
}

impl From<States> for StateName {
    fn from(states: States) -> Self {
        match states {
            States::Only(State::Running) => Self::Running,
            States::Only(State::Waiting) => Self::Waiting,
            States::Only(State::Ready) => Self::Ready,
            States::All => Self::Elapsed,
        }
    }
}

#[cfg(test)]
mod tests {
    use ts_rs::{Config, TS};

    use super::{Instruction, Span};

    const PREFACE: &str =
        "// Generated from ../schema.rs by: UPDATE_TYPES=1 cargo xtask test types_are_current\n";

    pub fn declaration<T: TS>(config: &Config) -> String {
        T::docs().unwrap_or_default() + &T::decl(config)
    }

    #[test]
    fn the_pages_types_are_current() {
        // No time or weight comes near 2^53.
        let config = &Config::new().with_large_int("number");
        let mut all = vec![
            declaration::<Span>(config),
            declaration::<Instruction>(config),
        ];
        all.extend(super::declarations(config));
        let text = format!("{PREFACE}\n{}\n", all.join("\n\n"));
        let text = String::from_iter(text.lines().map(|line| format!("{}\n", line.trim_end())));
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/src/view/page/data.d.ts");
        if std::env::var_os("UPDATE_TYPES").is_some() {
            std::fs::write(path, &text).unwrap();
        }
        let is_current = std::fs::read_to_string(path).unwrap() == text;
        assert!(is_current, "data.d.ts is out of date.\n{PREFACE}");
    }
}
