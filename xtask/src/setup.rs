//! Installs the tools that a chore needs, or prints the command where it may not.

use crate::project::run;
use anyhow::{Context, Result, bail};
use hieronymus_guest_build::has_rust_src;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

/// What the tools are for. Each purpose needs those before it too.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    Guest,
    Simulator,
    Tests,
}

/// How to tell that a tool is there, however it was installed.
enum Sign {
    Program(&'static str),
    PythonModule(&'static str),
    Libclang,
}

/// Debian's packages. A test that needs another tool adds a row here.
const PACKAGES: &[(Purpose, &str, Sign)] = &[
    (Purpose::Simulator, "cmake", Sign::Program("cmake")),
    (Purpose::Simulator, "make", Sign::Program("make")),
    (
        Purpose::Simulator,
        "pkg-config",
        Sign::Program("pkg-config"),
    ),
    (Purpose::Simulator, "libclang-dev", Sign::Libclang),
    (
        Purpose::Tests,
        "gcc-powerpc-linux-gnu",
        Sign::Program("powerpc-linux-gnu-gcc"),
    ),
    (
        Purpose::Tests,
        "g++-powerpc-linux-gnu",
        Sign::Program("powerpc-linux-gnu-g++"),
    ),
    (Purpose::Tests, "clang", Sign::Program("clang")),
    (Purpose::Tests, "shellcheck", Sign::Program("shellcheck")),
    (Purpose::Tests, "time", Sign::Program("time")),
    (Purpose::Tests, "lhasa", Sign::Program("lhasa")),
    (
        Purpose::Tests,
        "python3-venv",
        Sign::PythonModule("ensurepip"),
    ),
    (Purpose::Tests, "golang-go", Sign::Program("go")),
    (
        Purpose::Tests,
        "google-perftools",
        Sign::Program("google-pprof"),
    ),
    (Purpose::Tests, "chromium", Sign::Program("chromium")),
    (Purpose::Tests, "npm", Sign::Program("npm")),
];

/// The tests' tools that only PyPI has: each program, and the package that holds it.
const PYTHON_TOOLS: [(&str, &str); 1] = [("amigainfo", "amigainfo==0.6.1")];

/// Installs those into an environment of their own, `python` in the target directory.
pub fn ensure_python_tools(target_dir: &Path) -> Result<()> {
    let home = target_dir.join("python");
    for (program, package) in PYTHON_TOOLS {
        if !succeeds(
            &home.join("bin").join(program).to_string_lossy(),
            &["--help"],
        ) {
            eprintln!("Installing {package} into {}", home.display());
            run(Command::new("python3").args(["-m", "venv"]).arg(&home))?;
            let install = [
                "-m",
                "pip",
                "install",
                "--quiet",
                "--force-reinstall",
                package,
            ];
            run(Command::new(home.join("bin/python")).args(install))?;
        }
    }
    Ok(())
}

/// Installs the page's linter, formatter, type checker and axe-core, at the versions of its lock file.
pub fn ensure_page_tools(page: &Path) -> Result<()> {
    let (lock, installed) = (
        page.join("package-lock.json"),
        page.join("node_modules/installed-lock.json"),
    );
    if fs::read(&installed).ok() != Some(fs::read(&lock)?) {
        let mut npm = Command::new("npm");
        run(npm
            .args(["ci", "--no-audit", "--no-fund"])
            .current_dir(page))?;
        fs::copy(lock, installed)?;
    }
    Ok(())
}

pub fn ensure(purpose: Purpose) -> Result<()> {
    if !has_rust_src()? {
        add_component("rust-src")?;
    }
    if purpose == Purpose::Tests {
        for (component, subcommand) in [("rustfmt", "fmt"), ("clippy", "clippy")] {
            if !succeeds(env!("CARGO"), &[subcommand, "--version"]) {
                add_component(component)?;
            }
        }
    }
    let missing: Vec<&str> = (PACKAGES.iter())
        .filter(|(needed_for, _, sign)| *needed_for <= purpose && !sign.shows())
        .map(|&(_, package, _)| package)
        .collect();
    if missing.is_empty() {
        Ok(())
    } else {
        install(&missing)
    }
}

fn add_component(name: &str) -> Result<()> {
    run(Command::new("rustup").args(["component", "add", name]))
        .with_context(|| format!("{name} is missing. Install it with: rustup component add {name}"))
}

fn install(packages: &[&str]) -> Result<()> {
    let list = packages.join(" ");
    let advice = format!("sudo apt-get update && sudo apt-get install {list}");
    if !on_path("apt-get") {
        bail!("install your system's equivalents of these Debian packages: {list}");
    }
    let is_root = Command::new("id")
        .arg("-u")
        .output()
        .is_ok_and(|id| id.stdout == b"0\n");
    if !is_root && !succeeds("sudo", &["-n", "true"]) {
        bail!("some tools are missing. Install them with:\n    {advice}");
    }
    eprintln!("Installing {list}");
    let apt_get = |verb: &str| {
        let mut command = Command::new(if is_root { "env" } else { "sudo" });
        command.args((!is_root).then_some("env"));
        command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", verb]);
        // Only the chore's own result belongs on the standard output.
        command.stdout(std::io::stderr());
        command
    };
    // One unreachable source fails the update, while the lists of the others may well do.
    apt_get("update").status()?;
    let status = apt_get("install")
        .arg("--no-install-recommends")
        .args(packages)
        .status()?;
    if !status.success() {
        bail!("installing failed. Try it by hand:\n    {advice}");
    }
    Ok(())
}

impl Sign {
    fn shows(&self) -> bool {
        match self {
            Self::Program(name) => on_path(name),
            Self::PythonModule(name) => succeeds("python3", &["-c", &format!("import {name}")]),
            Self::Libclang => has_libclang(),
        }
    }
}

fn on_path(program: &str) -> bool {
    let file = format!("{program}{}", env::consts::EXE_SUFFIX);
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).any(|directory| directory.join(&file).is_file())
}

/// Only Debian's layout is known here. Elsewhere, bindgen searches and says what it misses.
fn has_libclang() -> bool {
    let holds_it = |llvm: &Path| llvm.join("lib/libclang.so").exists();
    let mut candidates = fs::read_dir("/usr/lib").into_iter().flatten().flatten();
    env::var_os("LIBCLANG_PATH").is_some()
        || !on_path("apt-get")
        || candidates.any(|entry| holds_it(&entry.path()))
}

fn succeeds(program: &str, arguments: &[&str]) -> bool {
    let mut command = Command::new(program);
    command
        .args(arguments)
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    command.status().is_ok_and(|status| status.success())
}
