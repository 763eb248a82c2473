//! What a seed stands for: programs, their builds, and how they are run and profiled.
//!
//! A scenario is plain data, so that it can be saved and shrunk. It holds no expected figure: those
//! all come from the simulator.

mod draw;
pub mod source;
mod step;
mod themes;
mod twists;

use serde::{Deserialize, Serialize};
pub use step::{Heap, Kind, Step};

/// The file of the first task's program.
pub const PROGRAM: &str = "app";
/// The theme that plants the causes of findings on memory.
pub const MEMORY_CAUSE: &str = "memory-cause";
/// Where `COUNT` names the program, it takes the functions whose names begin with these and `_`.
pub const PROBED: [&str; 9] = [
    "call", "small", "landing", "target", "grow", "attempt", "resume", "choose", "part",
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scenario {
    pub seed: u64,
    pub theme: String,
    pub build: Build,
    /// The first is the main task of [`PROGRAM`].
    pub tasks: Vec<Task>,
    pub run: Run,
    pub view: View,
}

impl Scenario {
    pub fn of_seed(seed: u64) -> Self {
        themes::draw(seed)
    }

    /// Whether any step, at any depth, is of a kind.
    pub fn has(&self, is_it: impl Fn(&Kind) -> bool + Copy) -> bool {
        self.tasks.iter().any(|task| task.has(is_it))
    }

    /// Whether any file is built with source lines.
    pub fn has_lines(&self) -> bool {
        self.build.has_lines()
            || self.has(|kind| match kind {
                Kind::Library { build, .. } | Kind::SharedObject { build, .. } => build.has_lines(),
                _ => false,
            })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Build {
    pub is_clang: bool,
    pub is_cpp: bool,
    /// What follows `-O`.
    pub level: String,
    pub flags: Vec<String>,
    pub symbols: Symbols,
}

impl Build {
    pub fn has_lines(&self) -> bool {
        self.flags.iter().any(|it| it == "-g")
    }
}

impl Default for Build {
    fn default() -> Self {
        Self {
            is_clang: false,
            is_cpp: false,
            level: "2".into(),
            flags: Vec::new(),
            symbols: Symbols::Kept,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Symbols {
    Kept,
    DebugFile,
    Stripped,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Task {
    /// For a program of its own, the second at which it starts. Otherwise it is a thread of the first.
    pub starts_at: Option<f64>,
    pub priority: i8,
    pub start_up: Vec<Step>,
    pub round: Vec<Step>,
    pub ending: Ending,
}

impl Task {
    /// A thread, or the first task, that repeats these steps for ever.
    pub fn of(round: impl Into<Vec<Step>>) -> Self {
        Self {
            round: round.into(),
            ..Self::default()
        }
    }

    pub fn has(&self, is_it: impl Fn(&Kind) -> bool + Copy) -> bool {
        let mut steps = self.start_up.iter().chain(&self.round);
        steps.any(|step| step.has(is_it))
    }

    /// The name of the task at this place in [`Scenario::tasks`].
    pub fn name(&self, index: usize) -> String {
        match (index, self.starts_at) {
            (0, _) => PROGRAM.into(),
            (_, Some(_)) => format!("other{index}"),
            (_, None) => format!("worker{index}"),
        }
    }
}

/// What a task does after so many rounds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    #[default]
    Never,
    Returns(u32),
    Crashes(u32),
}

/// The machine, and the command line of `hieronymus profile`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub machine: String,
    pub quirks: Vec<String>,
    pub mips: u32,
    pub seconds: f64,
    pub rate: u32,
    pub start: Start,
    /// Further arguments, such as `waits` and `binary=app`.
    pub options: Vec<String>,
}

impl Run {
    /// The value of an option; empty for one that takes none.
    pub fn option(&self, keyword: &str) -> Option<&str> {
        self.options.iter().find_map(|option| {
            let (given, value) = option.split_once('=').unwrap_or((option, ""));
            (given == keyword).then_some(value)
        })
    }

    /// How many instructions take so long.
    pub fn instructions(&self, seconds: f64) -> u32 {
        (seconds * f64::from(self.mips) * 1e6) as u32
    }

    pub fn has_quirk(&self, name: &str) -> bool {
        self.quirks.iter().any(|quirk| quirk == name)
    }
}

/// How the program and the profiler meet.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Start {
    /// The profiler starts it, with `RUN`.
    Run,
    /// The program starts at this second.
    ProgramAt(f64),
    /// The profiler starts at this second.
    ProfilerAt(f64),
}

/// One more report that is asked of the recording. Fractions choose among what the run turns out to
/// have: its seconds, its marks, and the rows of its functions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct View {
    /// Where the run is cut into two adjacent ranges.
    pub cut: f64,
    pub cuts_at_mark: bool,
    pub range: Option<(f64, f64)>,
    pub binary: Option<f64>,
    pub task: Option<f64>,
    pub focus: Option<f64>,
    pub hide: Option<f64>,
    pub state: Option<String>,
    /// Whether `hieronymus report` is asked too, which takes another run of the simulator.
    pub on_amiga: bool,
}
