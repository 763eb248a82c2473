//! Running the simulator, and what a run leaves.

use crate::{Built, Drawer, Folded, binary};
use std::ffi::OsString;
use std::fmt::{self, Display};
use std::path::PathBuf;
use std::process::{Command, Stdio};

/// Every value of `--machine`, the default first.
pub const MACHINES: [&str; 7] = ["x5000", "g3", "g4", "sam440", "sam460", "x1000", "a1222"];

/// One run of `hieronymus-sim`, being put together.
#[derive(Debug)]
#[must_use = "nothing happens until `run`"]
pub struct Sim {
    binary: Option<PathBuf>,
    drawer: Drawer,
    /// Holds the truth and the statistics, out of the Amiga's sight.
    results: Drawer,
    options: Vec<OsString>,
    arguments: Vec<String>,
}

impl Default for Sim {
    fn default() -> Self {
        Self::within(Drawer::new())
    }
}

impl Sim {
    /// A run in a new, empty directory.
    pub fn new() -> Self {
        Self::default()
    }

    pub(crate) fn within(drawer: Drawer) -> Self {
        Self {
            binary: None,
            drawer,
            results: Drawer::new(),
            options: Vec::new(),
            arguments: Vec::new(),
        }
    }

    /// Uses this simulator instead of the checkout's.
    pub fn binary(mut self, path: impl Into<PathBuf>) -> Self {
        self.binary = Some(path.into());
        self
    }

    pub fn install(self, guest: &Built) -> Self {
        self.drawer.install(guest);
        self
    }

    pub fn file(self, name: &str, bytes: impl AsRef<[u8]>) -> Self {
        self.drawer.write(name, bytes);
        self
    }

    /// Installs a guest and runs it in place of `hieronymus`.
    pub fn program(self, guest: &Built) -> Self {
        let path = self.drawer.path(guest.name());
        self.install(guest).option("--program", path.display())
    }

    /// Any option of the simulator that takes a value.
    pub fn option(self, name: &str, value: impl Display) -> Self {
        self.flag(name).flag(&value.to_string())
    }

    /// Any option of the simulator that takes none.
    pub fn flag(mut self, name: &str) -> Self {
        self.options.push(name.into());
        self
    }

    pub fn machine(self, name: &str) -> Self {
        self.option("--machine", name)
    }

    /// Starts `PROGRAM [ARGS][@SECOND]` in a shell of its own.
    pub fn start(self, command: &str) -> Self {
        self.option("--start", command)
    }

    pub fn break_at(self, second: f64) -> Self {
        self.option("--break-at", second)
    }

    pub fn timeout(self, second: f64) -> Self {
        self.option("--timeout", second)
    }

    pub fn quirk(self, name: &str) -> Self {
        self.option("--quirk", name)
    }

    pub fn seed(self, seed: u64) -> Self {
        self.option("--seed", seed)
    }

    /// Asks for [`Run::truth`].
    pub fn truth(self) -> Self {
        self.result("truth")
    }

    /// Asks for [`Run::truth_samples`].
    pub fn truth_samples(self) -> Self {
        self.result("truth-samples")
    }

    /// Asks for [`Run::truth_calls`].
    pub fn truth_calls(self) -> Self {
        self.result("truth-calls")
    }

    /// Asks for [`Run::truth_memory`].
    pub fn truth_memory(self) -> Self {
        self.result("truth-memory")
    }

    /// Asks for [`Run::stats`].
    pub fn stats(self) -> Self {
        self.result("stats")
    }

    fn result(self, name: &str) -> Self {
        let path = self.results.path(name);
        self.option(&format!("--{name}"), path.display())
    }

    /// Adds the Amiga program's arguments, split at spaces.
    pub fn args(self, line: &str) -> Self {
        line.split_whitespace().fold(self, Self::arg)
    }

    /// Adds one argument, which may hold spaces.
    pub fn arg(mut self, argument: &str) -> Self {
        self.arguments.push(argument.to_owned());
        self
    }

    /// The command line, for a test that must act while it runs. Keep `self` until it has ended.
    pub fn command(&self) -> Command {
        let path = self.binary.clone();
        let mut command = Command::new(path.unwrap_or_else(|| binary("hieronymus-sim")));
        command.arg("--dir").arg(self.drawer.root());
        command.args(&self.options).arg("--").args(&self.arguments);
        command
    }

    /// Fails if the profiler has panicked, even where it has carried on.
    #[track_caller]
    pub fn run(self) -> Run {
        let run = Run::of(&mut self.command(), self.drawer, Some(self.results));
        let text = format!("{}{}", run.stdout, run.stderr);
        let words = Vec::from_iter(text.split_whitespace()).join(" ");
        assert!(!words.contains("fault of its own"), "a panic in {run}");
        run
    }
}

/// A finished run. It displays as its command, return code and output.
#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    /// The directory that it ran in, for its files and for further runs.
    pub drawer: Drawer,
    results: Option<Drawer>,
    command: String,
}

impl Run {
    pub(crate) fn of(command: &mut Command, drawer: Drawer, results: Option<Drawer>) -> Self {
        let output = (command.stdin(Stdio::null()).output())
            .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        let Some(code) = output.status.code() else {
            panic!("{command:?} ended with {}:\n{stderr}", output.status);
        };
        Self {
            code,
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr,
            drawer,
            results,
            command: format!("{command:?}"),
        }
    }

    /// Asserts the return code.
    #[track_caller]
    pub fn returns(self, code: i32) -> Self {
        assert!(self.code == code, "expected return code {code} of {self}");
        self
    }

    /// Asserts return code 0, which on the simulator also means that nothing was left held.
    #[track_caller]
    pub fn success(self) -> Self {
        self.returns(0)
    }

    /// Asserts that the standard output holds `text`.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text),
            "no {text:?} on stdout of {self}"
        );
        self
    }

    /// Asserts that the error stream holds `text`.
    #[track_caller]
    pub fn notes(self, text: &str) -> Self {
        assert!(
            self.stderr.contains(text),
            "no {text:?} on stderr of {self}"
        );
        self
    }

    /// The standard output, read as folded stacks.
    pub fn folded(&self) -> Folded {
        Folded::parse(&self.stdout)
    }

    /// The findings of the text report on the standard output, each on one line.
    pub fn findings(&self) -> Vec<String> {
        let header = self.stdout.split("Machine  ").next().unwrap_or_default();
        let one_line = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        header.split("Finding  ").skip(1).map(one_line).collect()
    }

    /// Every instruction that others ran while sampling was on.
    pub fn truth(&self) -> Folded {
        Folded::parse(&self.result("truth"))
    }

    /// The true stack at each sampling interrupt.
    pub fn truth_samples(&self) -> Folded {
        Folded::parse(&self.result("truth-samples"))
    }

    /// How often others entered each function, by its stack.
    pub fn truth_calls(&self) -> Folded {
        Folded::parse(&self.result("truth-calls"))
    }

    /// What each stack of others has allocated.
    pub fn truth_memory(&self) -> crate::Allocations {
        crate::Allocations::of_truth(&self.result("truth-memory"))
    }

    pub fn stats(&self) -> serde_json::Value {
        serde_json::from_str(&self.result("stats")).expect("the statistics are JSON")
    }

    /// A count in the statistics by its path, such as `instructions/interrupt`.
    pub fn stat(&self, path: &str) -> u64 {
        let stats = self.stats();
        let value = stats.pointer(&format!("/{path}"));
        (value.and_then(|value| value.as_u64())).unwrap_or_else(|| panic!("no {path} in {stats}"))
    }

    fn result(&self, name: &str) -> String {
        let results = self.results.as_ref().expect("a run of the simulator");
        assert!(results.path(name).exists(), "no --{name} from {self}");
        String::from_utf8(results.read(name)).expect("the simulator writes UTF-8")
    }
}

impl Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}\nreturn code {}", self.command, self.code)?;
        write!(f, "--- stdout\n{}--- stderr\n{}", self.stdout, self.stderr)
    }
}
