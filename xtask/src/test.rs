//! Everything that CI checks, the quick checks first.

use crate::project::{Project, run};
use crate::setup::{self, Purpose};
use anyhow::Result;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

/// The programs that the test kit runs. Told where they are, it builds nothing itself.
const PROGRAMS: [&str; 3] = ["hieronymus-sim", "hieronymus-host", "xtask"];

/// The script of `hieronymus-host view`.
const PAGE: &str = "host/src/view/page";

const DENY_WARNINGS: [&str; 3] = ["--", "-D", "warnings"];

pub fn run_all(project: &Project, filter: Option<&str>) -> Result<()> {
    setup::ensure(Purpose::Tests)?;
    setup::ensure_python_tools(&project.target_dir())?;
    setup::ensure_page_tools(&project.root().join(PAGE))?;
    if filter.is_none() {
        check(project)?;
    }
    build(project)?;
    let mut test = cargo(project, "test --workspace --no-fail-fast");
    step("tests", test.args(filter))
}

/// Clippy, this and the tests' run select the same packages and so the same features. That, and
/// the one profile, is what keeps Unicorn to a single build.
pub fn build(project: &Project) -> Result<()> {
    let mut build = cargo(project, "build --workspace --bins --tests");
    step("build", &mut build)
}

/// Cargo, with the places of the programs that the test kit runs.
pub fn cargo(project: &Project, arguments: &str) -> Command {
    let mut cargo = project.cargo(arguments);
    for program in PROGRAMS {
        cargo.env(
            format!("CARGO_BIN_EXE_{program}"),
            project.program("debug", program),
        );
    }
    cargo
}

fn check(project: &Project) -> Result<()> {
    for manifest in ["Cargo.toml", "native/Cargo.toml"] {
        let mut rustfmt = project.cargo("fmt --all --check --manifest-path");
        step(&format!("rustfmt, {manifest}"), rustfmt.arg(manifest))?;
    }
    let scripts = project
        .sources()?
        .into_iter()
        .filter(|path| is_shell_script(path));
    step(
        "shellcheck",
        project.command("shellcheck", "").args(scripts),
    )?;
    for script in ["check", "test"] {
        let mut npm = project.command("npm", "run --silent --prefix");
        step(&format!("the page, {script}"), npm.args([PAGE, script]))?;
    }
    // This is also the type check for the Amiga, of the portable crates too.
    let mut clippy = project.guests.cargo("clippy")?;
    step(
        "clippy, Amiga",
        clippy.arg("--workspace").args(DENY_WARNINGS),
    )?;
    let mut clippy = project.cargo("clippy --workspace --all-targets");
    step("clippy, PC", clippy.args(DENY_WARNINGS))
}

fn is_shell_script(path: &Path) -> bool {
    let text = fs::read_to_string(path).unwrap_or_default();
    let first_line = text.lines().next().unwrap_or_default();
    first_line.starts_with("#!/") && first_line.ends_with("sh")
}

fn step(name: &str, command: &mut Command) -> Result<()> {
    eprintln!("== {name}");
    let start = Instant::now();
    run(command)?;
    eprintln!("== {name}: passed in {} s", start.elapsed().as_secs());
    Ok(())
}
