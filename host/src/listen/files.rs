//! The files in which streams are saved: one for each run.
//!
//! Several listeners may share a directory, and even a name. So a stream replaces only the file that
//! was there when its listener started, and that no other listener is writing or waiting to replace.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail};

use crate::output::{self, shown};
use crate::output_file::{Content, Earlier, OutputFile, create_first_unused};

const DEFAULT_NAME: &str = "stream.rec";

/// Hands out the file that the user has named, and then numbered ones beside it.
pub struct Files {
    name: PathBuf,
    /// The file that the user has named, until the first stream has come.
    named: Option<(OutputFile, Option<Replaceable>)>,
}

/// A file that the first stream may replace, if it is unchanged by then.
struct Replaceable {
    _lock: File,
    stamp: Option<(u64, SystemTime)>,
}

impl Files {
    /// Checks the first file at once, so that a bad path is known before the run is made.
    pub fn new(name: Option<&Path>, inputs: &[PathBuf]) -> Result<Self> {
        let Some(name) = name else {
            let mut names = (1..).map(|number| numbered(DEFAULT_NAME.as_ref(), number));
            let free = names.find(|path| path.symlink_metadata().is_err());
            OutputFile::new(&free.unwrap_or_default(), inputs.iter())?;
            return Ok(Self {
                name: DEFAULT_NAME.into(),
                named: None,
            });
        };
        let output = OutputFile::new(name, inputs.iter())?;
        if output.is_stream() {
            let name = shown(name);
            bail!("{name} is not a file. Give -o a file for the stream.");
        }
        let file = File::open(&output.path).ok().filter(lock);
        let replaceable = file.map(|file| Replaceable {
            _lock: file,
            stamp: stamp(&output.path),
        });
        Ok(Self {
            name: name.into(),
            named: Some((output, replaceable)),
        })
    }

    pub fn name(&self) -> &Path {
        &self.name
    }

    /// Creates the next file. One that it replaces is renamed, and not yet deleted.
    pub fn create(&mut self) -> Result<StreamFile> {
        let created = match self.named.take() {
            Some((output, Some(earlier))) if earlier.stamp == stamp(&output.path) => {
                (output.claim()).map(|(file, earlier)| (output, file, earlier))
            }
            // The link's target is free, though the link's own name is not.
            Some((output, None)) if output.name.is_symlink() => create_numbered(&output.path),
            _ => create_numbered(&self.name),
        };
        let (output, file, earlier) =
            created.with_context(|| format!("Could not write {}", shown(&self.name)))?;
        lock(&file);
        Ok(StreamFile {
            output,
            file,
            earlier,
            saved: 0,
        })
    }
}

pub struct StreamFile {
    output: OutputFile,
    file: File,
    earlier: Vec<Earlier>,
    saved: u64,
}

impl StreamFile {
    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).with_context(|| {
            let failure = self.output.cannot_write();
            format!("{failure}, which has the first {} bytes", self.saved)
        })?;
        self.saved += bytes.len() as u64;
        Ok(())
    }

    /// Returns the file's name. An earlier recording is deleted only for a stream that `is_whole`.
    pub fn close(self, is_whole: bool) -> PathBuf {
        let name = shown(&self.output.name);
        output::note(format!("Saved {} bytes in {name}.", self.saved));
        for earlier in self.earlier {
            earlier.settle(&self.output, is_whole.then_some(Content::Recording));
        }
        self.output.name
    }
}

fn create_numbered(name: &Path) -> io::Result<(OutputFile, File, Vec<Earlier>)> {
    let (path, file) = create_first_unused(|number| numbered(name, number))?;
    let name = path.clone();
    Ok((OutputFile { name, path }, file, Vec::new()))
}

/// `game.rec` for 1, and then `game-2.rec`, `game-3.rec` and so on.
fn numbered(path: &Path, number: u64) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    if number > 1 {
        name.push(format!("-{number}"));
    }
    let extension = path.extension().unwrap_or_default();
    path.with_file_name(name).with_added_extension(extension)
}

/// Marks a file as ours until it is closed. Returns `false` if another listener has done so.
///
/// On Windows a lock would keep every reader out, so there only a change to the file is noticed.
fn lock(file: &File) -> bool {
    !(cfg!(unix) && matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
}

fn stamp(path: &Path) -> Option<(u64, SystemTime)> {
    let metadata = path.metadata().ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}
