//! The checkout, and running commands in it.

use anyhow::{Context, Result, ensure};
use hieronymus_guest_build::Workspace;
use std::borrow::BorrowMut;
use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub struct Project {
    pub guests: Workspace,
}

impl Project {
    /// Must come first in `main`, as [`Workspace::open`] explains.
    pub fn open() -> Result<Self> {
        Ok(Self {
            guests: Workspace::open(target_dir)?,
        })
    }

    pub fn root(&self) -> &Path {
        self.guests.project()
    }

    pub fn target_dir(&self) -> PathBuf {
        target_dir(self.root())
    }

    /// Where cargo leaves a PC program.
    pub fn program(&self, profile: &str, name: &str) -> PathBuf {
        let file = format!("{name}{}", env::consts::EXE_SUFFIX);
        self.target_dir().join(profile).join(file)
    }

    /// A command that runs in the root of the checkout. `arguments` are split at spaces.
    pub fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.root())
            .args(arguments.split_whitespace());
        command
    }

    /// Cargo for the PC.
    pub fn cargo(&self, arguments: &str) -> Command {
        let mut cargo = self.command(env!("CARGO"), arguments);
        cargo.env("CARGO_TARGET_DIR", self.target_dir());
        cargo
    }

    /// The files under the root, without build results, installed tools and version control.
    pub fn sources(&self) -> Result<Vec<PathBuf>> {
        let is_ours = |entry: &walkdir::DirEntry| {
            !["target", "node_modules", ".git"]
                .iter()
                .any(|name| entry.file_name() == *name)
                && entry.path() != self.target_dir()
        };
        let mut sources = Vec::new();
        for entry in walkdir::WalkDir::new(self.root())
            .min_depth(1)
            .into_iter()
            .filter_entry(is_ours)
        {
            let entry = entry?;
            if entry.file_type().is_file() {
                sources.push(entry.into_path());
            }
        }
        Ok(sources)
    }
}

fn target_dir(root: &Path) -> PathBuf {
    root.join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// Runs a command that must succeed.
pub fn run(mut command: impl BorrowMut<Command>) -> Result<()> {
    output(command.borrow_mut().stdout(Stdio::inherit())).map(drop)
}

/// Runs a command that must succeed, and returns its standard output.
pub fn output(mut command: impl BorrowMut<Command>) -> Result<String> {
    let command = command
        .borrow_mut()
        .stdin(Stdio::inherit())
        .stderr(Stdio::inherit());
    let output = command
        .output()
        .with_context(|| format!("cannot run `{}`", typed(command)))?;
    ensure!(output.status.success(), "`{}` failed", typed(command));
    Ok(String::from_utf8(output.stdout)?)
}

/// A command as one would type it, without its environment.
fn typed(command: &Command) -> String {
    let program = Path::new(command.get_program()).file_name().into_iter();
    let words: Vec<_> = program
        .chain(command.get_args())
        .map(|word| word.to_string_lossy())
        .collect();
    words.join(" ")
}
