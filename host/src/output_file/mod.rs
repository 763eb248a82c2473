//! Writes results and streams to files, by the rule that the Amiga program has too: a file that we
//! did not write is refused or kept, and our own earlier output is replaced in silence.

mod claim;
mod content;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tempfile::NamedTempFile;

use crate::output::{self, shown};
pub use claim::{Earlier, create_first_unused};
pub use content::Content;

/// As many symbolic links as Linux follows in one path.
const MOST_LINKS: usize = 40;

/// A path that has been checked, and may be written.
pub struct OutputFile {
    /// As the user gave it.
    pub name: PathBuf,
    /// With symbolic links followed, so that a link stays a link.
    pub path: PathBuf,
}

impl OutputFile {
    /// The standard output.
    pub fn standard() -> Self {
        Self {
            name: "-".into(),
            path: "-".into(),
        }
    }

    /// For a result, which cannot replace a recording either. `-` is the standard output.
    pub fn for_result<'a>(name: &Path, inputs: impl Iterator<Item = &'a PathBuf>) -> Result<Self> {
        if name != "-" && name.is_file() && crate::input::holds_recording(name) {
            return refuse(name, "a recording");
        }
        Self::new(name, inputs)
    }

    /// Fails for a program, a debug file, one of `inputs`, and a path that cannot be written.
    pub fn new<'a>(name: &Path, mut inputs: impl Iterator<Item = &'a PathBuf>) -> Result<Self> {
        let output = Self {
            name: name.into(),
            path: name.canonicalize().unwrap_or_else(|_| link_target(name)),
        };
        if name.is_dir() {
            bail!("{} is a directory. Give -o a file's name.", shown(name));
        } else if output.is_stream() {
            return Ok(output);
        } else if name.exists() {
            let is_output =
                |input: &PathBuf| input.canonicalize().is_ok_and(|it| it == output.path);
            if content::is_program(name).with_context(|| output.cannot_write())? {
                return refuse(name, "a program or a debug file");
            } else if inputs.any(is_output) {
                return refuse(name, "also an input of this command");
            }
            // Renaming would get around the protection of a file that must not be written.
            (File::options().write(true).open(name)).with_context(|| output.cannot_write())?;
        }
        output.temporary().with_context(|| output.cannot_write())?;
        Ok(output)
    }

    /// Whether it is the standard output, a device or a pipe, which is written and not replaced.
    pub fn is_stream(&self) -> bool {
        self.name == *"-" || self.name.exists() && !self.name.is_file()
    }

    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        self.write_with(|out| Ok(out.write_all(bytes)?))
    }

    /// Saves what `write` writes. The earlier file stays as it is unless all has been written.
    pub fn write_with(&self, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let fill = |out: &mut dyn Write| {
            let mut out = BufWriter::with_capacity(1 << 16, out);
            write(&mut out)?;
            Ok(out.flush()?)
        };
        let result = match self.is_stream() {
            true if self.name == *"-" => fill(&mut io::stdout().lock()),
            true => {
                File::create(&self.name).map_or_else(|it| Err(it.into()), |mut it| fill(&mut it))
            }
            false => self.replace(fill),
        };
        result.map_err(|error| match error.is::<io::Error>() {
            true => error.context(self.cannot_write()),
            false => error,
        })
    }

    fn replace(&self, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let mut file = self.temporary()?;
        fill(file.as_file_mut())?;
        file.as_file().sync_all()?;
        // What has the name is judged only now, since it may have come while we worked.
        let (_, earlier) = self.claim()?;
        let renamed = file.persist(&self.path).map_err(io::Error::from);
        for earlier in earlier {
            earlier.settle(self, renamed.is_ok().then_some(Content::Result));
        }
        Ok(renamed.map(drop)?)
    }

    /// Creates the file, empty. What had its name has been renamed, and not yet deleted.
    pub fn claim(&self) -> io::Result<(File, Vec<Earlier>)> {
        let permissions = self.path.metadata().map(|it| it.permissions());
        let (file, earlier) = claim::claim(&self.path)?;
        // Some file systems have no permissions to set.
        let _ = permissions.and_then(|it| file.set_permissions(it));
        Ok((file, earlier))
    }

    /// A new file in the same directory, with the permissions that the output is to have.
    fn temporary(&self) -> io::Result<NamedTempFile> {
        let directory = self.path.parent().filter(|parent| *parent != "");
        let create = |path: &Path| {
            let file = File::create_new(path)?;
            let _ = fs::metadata(&self.path).and_then(|it| file.set_permissions(it.permissions()));
            Ok(file)
        };
        tempfile::Builder::new().make_in(directory.unwrap_or(".".as_ref()), create)
    }

    pub fn cannot_write(&self) -> String {
        match self.name == *"-" {
            true => "Could not write the output".into(),
            false => format!("Could not write {}", shown(&self.name)),
        }
    }
}

fn refuse<T>(path: &Path, what: &str) -> Result<T> {
    let path = shown(path);
    bail!("{path} is {what}, and was left as it is. Give -o another name.")
}

/// Where a symbolic link leads whose file does not exist yet. Any other path is its own target.
fn link_target(path: &Path) -> PathBuf {
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let steps = std::iter::successors(Some(path.to_owned()), follow);
    steps.take(MOST_LINKS).last().unwrap_or_default()
}

impl Earlier {
    /// Deletes the file if it holds the same kind of output as the `new` one, or nothing. Otherwise
    /// tells where it is kept. `new` is `None` if the new file is not whole.
    pub fn settle(self, output: &OutputFile, new: Option<Content>) {
        let is_outdated = self.content == Content::Empty || Some(self.content) == new;
        if !(is_outdated && fs::remove_file(&self.path).is_ok()) {
            // The user's own spelling of the directory is shorter than the canonical one.
            let kept = match self.path.file_name() {
                Some(name) if !output.name.is_symlink() => output.name.with_file_name(name),
                _ => self.path,
            };
            let (name, kept) = (shown(&output.name), shown(&kept));
            output::note(format!("The earlier {name} is now {kept}."));
        }
    }
}
