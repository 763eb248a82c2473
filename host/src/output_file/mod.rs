//! Writes a result to a file, so that neither a wrong name nor a failed write loses anything.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use hieronymus_recording::FileKind;
use tempfile::NamedTempFile;

use crate::input;
use crate::output::{self, shown};

/// A path that has been checked, and may be replaced.
pub struct OutputFile {
    /// As the user gave it.
    pub name: PathBuf,
    /// With symbolic links followed, so that a link stays a link.
    pub path: PathBuf,
}

impl OutputFile {
    /// For a result, which cannot replace a recording either. `-` is the standard output.
    pub fn for_result<'a>(name: &Path, inputs: impl Iterator<Item = &'a PathBuf>) -> Result<Self> {
        if name != "-" && name.is_file() && input::holds_recording(name) {
            return refuse(name, "a recording");
        }
        Self::new(name, inputs)
    }

    /// Fails for a program, a debug file, one of `inputs`, and a path that cannot be written.
    pub fn new<'a>(name: &Path, mut inputs: impl Iterator<Item = &'a PathBuf>) -> Result<Self> {
        let output = Self {
            name: name.into(),
            path: name.canonicalize().unwrap_or(name.into()),
        };
        if name.is_dir() {
            bail!("{} is a directory. Give -o a file's name.", shown(name));
        } else if output.is_stream() {
            return Ok(output);
        } else if name.exists() {
            let is_output =
                |input: &PathBuf| input.canonicalize().is_ok_and(|it| it == output.path);
            if is_program(name).with_context(|| output.cannot_write())? {
                return refuse(name, "a program or a debug file");
            } else if inputs.any(is_output) {
                return refuse(name, "also an input of this command");
            }
            // Renaming would get around the protection of a file that must not be written.
            (File::options().write(true).open(name)).with_context(|| output.cannot_write())?;
        }
        output.temporary()?;
        Ok(output)
    }

    /// Whether it is the standard output, a device or a pipe, which is written and not replaced.
    pub fn is_stream(&self) -> bool {
        self.name == *"-" || self.name.exists() && !self.name.is_file()
    }

    /// A new file in the same directory, with the permissions that the output is to have.
    pub fn temporary(&self) -> Result<NamedTempFile> {
        let directory = self.path.parent().filter(|parent| *parent != "");
        let create = |path: &Path| {
            let file = File::create_new(path)?;
            if let Ok(earlier) = fs::metadata(&self.path) {
                // Some file systems have no permissions to set.
                let _ = file.set_permissions(earlier.permissions());
            }
            Ok(file)
        };
        let file = tempfile::Builder::new().make_in(directory.unwrap_or(".".as_ref()), create);
        file.with_context(|| self.cannot_write())
    }

    /// The earlier file stays as it is unless all of `bytes` have been written.
    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        let written = if self.name == *"-" {
            return output::print(bytes);
        } else if self.is_stream() {
            fs::write(&self.name, bytes)
        } else {
            let mut file = self.temporary()?;
            (file.as_file_mut().write_all(bytes))
                .and_then(|()| file.as_file().sync_all())
                .and_then(|()| Ok(file.persist(&self.path).map(drop)?))
        };
        written.with_context(|| self.cannot_write())
    }

    pub fn cannot_write(&self) -> String {
        format!("Could not write {}", shown(&self.name))
    }
}

fn refuse<T>(path: &Path, what: &str) -> Result<T> {
    let path = shown(path);
    bail!("{path} is {what}, and was left as it is. Give -o another name.")
}

fn is_program(path: &Path) -> io::Result<bool> {
    let first = input::first_bytes(File::open(path)?, FileKind::BYTES as u64)?;
    Ok(FileKind::of_file(&path.to_string_lossy(), &first) == FileKind::Program)
}
