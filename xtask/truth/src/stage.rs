//! A folder with a scenario's programs, and the runs that are made in it.

use crate::scenario::source::{self, DATA_FILES, Form, HEADERS, SLEEPER, SLEEPER_ROLE, Unit};
use crate::scenario::{Build, PROGRAM, Scenario, Start, Symbols};
use anyhow::{Context, Result};
use hieronymus_tests::{Built, Guest, binary, with_library_header};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The recording, in the Amiga's directory.
pub const RECORDING: &str = "run.rec";
/// How often each instruction ran, if any file has source lines.
pub const ADDRESSES: &str = "addresses";
/// Enough for a run and its report, in simulated seconds beyond the run's own.
const GRACE: f64 = 120.0;

/// The programs that are checked.
#[derive(Clone)]
pub struct Programs {
    pub simulator: PathBuf,
    pub host: PathBuf,
    /// The folder of another build, in place of the profiler that the simulator carries.
    pub other: Option<PathBuf>,
}

impl Programs {
    pub fn find(other: Option<&Path>) -> Result<Self> {
        let other = other.map(|it| it.canonicalize().with_context(|| format!("no {it:?}")));
        let other = other.transpose()?;
        Ok(Self {
            simulator: binary("hieronymus-sim"),
            host: (other.as_ref()).map_or_else(
                || binary("hieronymus-host"),
                |it| it.join("hieronymus-host"),
            ),
            other,
        })
    }
}

/// What a program has printed.
pub struct Output {
    pub code: Option<i32>,
    pub bytes: Vec<u8>,
    pub errors: String,
}

/// `amiga` is the simulator's directory, `build` has the sources, and the PC works in the root.
pub struct Stage<'a> {
    pub scenario: &'a Scenario,
    pub programs: &'a Programs,
    pub root: &'a Path,
    /// Each file that was built or copied.
    pub modules: Vec<Module>,
}

pub struct Module {
    pub name: String,
    pub form: Form,
    pub build: Build,
    /// The file as it was linked.
    pub unstripped: PathBuf,
}

impl<'a> Stage<'a> {
    /// Builds and installs the scenario's programs in an empty folder.
    pub fn set(scenario: &'a Scenario, programs: &'a Programs, root: &'a Path) -> Result<Self> {
        let mut stage = Self {
            scenario,
            programs,
            root,
            modules: Vec::new(),
        };
        fs::create_dir_all(root.join("amiga/Libs"))?;
        let sources = source::write(scenario);
        let mut linked = Vec::new();
        for unit in &sources.units {
            let built = stage.compile(unit, &linked)?;
            let copies = sources.copies.iter().filter(|_| unit.form == Form::Program);
            for name in [&unit.name].into_iter().chain(copies) {
                stage.install(name, unit, &built)?;
            }
            linked.extend((unit.form == Form::Linked).then_some(built));
        }
        for name in DATA_FILES {
            fs::write(root.join("amiga").join(name), [7; 20_000])?;
        }
        if let Some(other) = &programs.other {
            for file in ["Libs/hieronymus.library", "Libs/hieronymus.library.debug"] {
                let copied = fs::copy(other.join(file), root.join("amiga").join(file));
                copied.with_context(|| format!("no {file} in {}", other.display()))?;
            }
        }
        Ok(stage)
    }

    fn compile(&self, unit: &Unit, linked: &[Built]) -> Result<Built> {
        let build = &unit.build;
        let file = format!("{}.{}", unit.name, if build.is_cpp { "cpp" } else { "c" });
        let mut guest = with_library_header(Guest::new(&unit.name).source(&file, &unit.text));
        for (name, text) in HEADERS {
            guest = guest.source(name, text);
        }
        guest = guest.opt(&build.level).flags("-w -fno-builtin");
        guest = guest.flags(&build.flags.join(" "));
        if build.is_clang {
            guest = guest.clang();
        }
        guest = match unit.form {
            Form::Program => linked.iter().fold(guest, Guest::link),
            Form::Library => guest.library(),
            Form::Linked | Form::PlugIn => guest.shared_object(),
        };
        if build.symbols != Symbols::Kept {
            guest = guest.strip();
        }
        let directory = self.root.join("build").join(&unit.name);
        fs::create_dir_all(&directory)?;
        Ok(guest.build_in(&directory))
    }

    fn install(&mut self, name: &str, unit: &Unit, built: &Built) -> Result<()> {
        let drawer = if unit.form == Form::Library {
            "amiga/Libs"
        } else {
            "amiga"
        };
        let path = |ending: &str| self.root.join(drawer).join(format!("{name}{ending}"));
        fs::copy(built.path(), path(""))?;
        match unit.build.symbols {
            Symbols::Kept => 0,
            Symbols::DebugFile => fs::copy(built.unstripped(), path(".debug"))?,
            // Only the simulator's truth looks for a file of this name.
            Symbols::Stripped => fs::copy(built.unstripped(), path(".unstripped"))?,
        };
        self.modules.push(Module {
            name: name.into(),
            form: unit.form,
            build: unit.build.clone(),
            unstripped: built.unstripped(),
        });
        Ok(())
    }

    pub fn module(&self, name: &str) -> Option<&Module> {
        self.modules.iter().find(|module| module.name == name)
    }

    /// The simulator's options for the machine and for the programs that start by themselves.
    pub fn machine_options(&self, start: Start) -> Vec<String> {
        let (scenario, run) = (self.scenario, &self.scenario.run);
        let mut options = vec![
            "--dir=amiga".into(),
            format!("--machine={}", run.machine),
            format!("--mips={}", run.mips),
            format!("--seed={}", scenario.seed),
            format!("--timeout={}", run.seconds + GRACE),
        ];
        options.extend(run.quirks.iter().map(|quirk| format!("--quirk={quirk}")));
        match start {
            Start::Run => {}
            Start::ProgramAt(second) => options.push(format!("--start={PROGRAM}@{second}")),
            Start::ProfilerAt(second) => {
                options.extend([
                    format!("--start={PROGRAM}"),
                    format!("--profiler-at={second}"),
                ]);
            }
        }
        for (index, task) in scenario.tasks.iter().enumerate().skip(1) {
            let start = |second| format!("--start={} {index}@{second}", task.name(index));
            options.extend(task.starts_at.map(start));
        }
        options
    }

    /// The simulator's arguments for the run that is profiled.
    pub fn profile_arguments(&self) -> Vec<String> {
        let run = &self.scenario.run;
        let mut arguments = self.machine_options(run.start);
        arguments.extend(self.profiler_option());
        let has_lines = self.scenario.has_lines();
        arguments.extend(has_lines.then(|| format!("--truth-addresses={ADDRESSES}")));
        let line = format!(
            "--truth-timeline=timeline -- profile duration={} samples={} to={RECORDING} format=json tree spikes",
            run.seconds, run.rate
        );
        arguments.extend(line.split(' ').map(String::from));
        arguments.extend((run.start == Start::Run).then(|| format!("run={PROGRAM}")));
        arguments.extend(run.options.iter().cloned());
        arguments
    }

    /// A command that only sleeps for so long.
    pub fn sleeper(&self, seconds: f64) -> String {
        format!("{SLEEPER} {}", SLEEPER_ROLE + (seconds * 50.0) as u32)
    }

    pub fn profiler_option(&self) -> Option<String> {
        let other = self.programs.other.as_ref()?;
        Some(format!("--program={}", other.join("hieronymus").display()))
    }

    pub fn simulate(&self, arguments: &[String]) -> Result<Output> {
        self.output(Command::new(&self.programs.simulator).args(arguments))
    }

    /// Runs a command of `hieronymus-host` on the recording.
    pub fn host(&self, command: &str, arguments: &[String]) -> Result<Output> {
        // Away from the programs the PC has only the recording's names, which are the Amiga's.
        let copy = self.root.join("pc");
        if !copy.exists() {
            fs::create_dir(&copy)?;
            fs::copy(
                self.root.join("amiga").join(RECORDING),
                copy.join(RECORDING),
            )?;
        }
        let mut host = Command::new(&self.programs.host);
        host.env("HIERONYMUS_CACHE", copy.join("cache"));
        self.output_in(host.args([command, RECORDING]).args(arguments), &copy)
    }

    fn output(&self, command: &mut Command) -> Result<Output> {
        self.output_in(command, self.root)
    }

    fn output_in(&self, command: &mut Command, directory: &Path) -> Result<Output> {
        let output = command.current_dir(directory).stdin(Stdio::null()).output();
        let output = output.with_context(|| format!("could not run {command:?}"))?;
        Ok(Output {
            code: output.status.code(),
            bytes: output.stdout,
            errors: String::from_utf8_lossy(&output.stderr).into_owned(),
        })
    }
}
