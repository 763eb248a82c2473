//! Makes room for a recording in a file, without losing what the file holds now.

use alloc::format;
use alloc::string::String;

use amiga::Error;
use amiga::dos::file::{self, File};
use amiga::text;
use amiga_sys::ERROR_OBJECT_NOT_FOUND;
use hieronymus_recording::FileKind;
use hieronymus_report::text::safe;

use crate::failure::{Failure, Outcome, cause};
use crate::outlet::Destination;
use crate::shell::Shell;

/// A path that is free to be written. Unless [`commit`](Self::commit) is called, dropping this puts
/// the earlier file back.
///
/// The earlier file is only renamed meanwhile, so it also survives a crash of the machine.
pub struct OutputFile<'a> {
    shell: &'a Shell,
    path: String,
    /// The new file, still empty. DOS gives it an exclusive lock, so nobody else can take the name
    /// while we wait for `DELAY` or a hotkey.
    claim: Option<File>,
    /// Nothing had the name before.
    is_new: bool,
    /// The earlier file's new name, and its kind.
    earlier: Option<(String, FileKind)>,
    keeps_earlier: bool,
}

impl<'a> OutputFile<'a> {
    /// Refuses a console, a program, a debug file and any of `inputs`, which need not all be files.
    pub fn prepare(shell: &'a Shell, path: &str, inputs: &[&str]) -> Outcome<Self> {
        let (mut output, earlier) = Self::look_at(shell, path, inputs)?;
        if let Some(kind) = earlier {
            output.move_aside(kind)?;
        }
        // A device is opened only to find out that it can be.
        let file = File::create(path).map_err(|error| output.cannot_create(error))?;
        output.claim = file::is_on_file_system(path).then_some(file);
        Ok(output)
    }

    /// Refuses what [`prepare`](Self::prepare) would, as far as that shows without writing to a disk.
    pub fn check(shell: &'a Shell, path: &str, inputs: &[&str]) -> Outcome {
        let (output, _) = Self::look_at(shell, path, inputs)?;
        let drawer = &path[..path.len() - text::file_name(path).len()];
        let found = match file::is_on_file_system(path) {
            true => file::kind(drawer).map(drop),
            false => File::create(path).map(drop),
        };
        found.map_err(|error| output.cannot_create(error))
    }

    /// Also gives the kind of the file that is in the way.
    fn look_at(shell: &'a Shell, path: &str, inputs: &[&str]) -> Outcome<(Self, Option<FileKind>)> {
        let mut output = Self {
            shell,
            path: path.into(),
            claim: None,
            is_new: false,
            earlier: None,
            keeps_earlier: false,
        };
        if is_console(path) {
            return Err(Failure::BadInput(text!(shell, OutputIsConsole, safe(path))));
        }
        if !file::is_on_file_system(path) {
            return Ok((output, None));
        }
        output.is_new = file::find(path)?.is_none();
        let earlier = kind_of(path).map_err(|error| output.cannot_create(error))?;
        if let Some(kind) = earlier {
            output.may_replace(kind, inputs)?;
        }
        Ok((output, earlier))
    }

    fn may_replace(&self, kind: FileKind, inputs: &[&str]) -> Outcome {
        let (shell, path, name) = (self.shell, &self.path, safe(&self.path));
        if kind == FileKind::Program {
            return Err(Failure::BadInput(text!(shell, OutputIsProgram, name)));
        }
        for input in inputs.iter().filter(|it| file::is_on_file_system(it)) {
            if file::is_same(path, input)? {
                return Err(Failure::BadInput(text!(shell, OutputIsInput, name)));
            }
        }
        // Renaming would get around the protection of a file that must not be written.
        File::check_writable(path).map_err(|error| self.cannot_create(error))
    }

    fn move_aside(&mut self, kind: FileKind) -> Outcome {
        let (shell, path, name) = (self.shell, &self.path, safe(&self.path));
        let new_path = match kind {
            FileKind::Recording => unused_name(&format!("{path}.previous"))?,
            _ => unused_name(&format!("{path}.old"))?,
        };
        file::rename(path, &new_path).map_err(|error| {
            let reason = cause(shell, error);
            Failure::from_input(
                error,
                text!(shell, CannotRename, name, safe(&new_path), reason),
            )
        })?;
        self.earlier = Some((new_path, kind));
        Ok(())
    }

    fn cannot_create(&self, error: Error) -> Failure {
        let (name, reason) = (safe(&self.path), cause(self.shell, error));
        Failure::from_input(error, text!(self.shell, CannotCreate, name, reason))
    }

    /// Closes the empty file, for a writer that opens it at once.
    pub fn hand_over(&mut self) -> Destination {
        match self.claim.take() {
            Some(_) => Destination::File(self.path.clone()),
            None => Destination::Device(self.path.clone()),
        }
    }

    /// Has an earlier recording kept too, because the new one is cut off or has nothing in it.
    pub fn keep_earlier(&mut self) {
        self.keeps_earlier = true;
    }

    /// Call this once the new recording is closed. It deletes an earlier recording, and keeps any
    /// other file. Returns a note that says where a kept file is.
    pub fn commit(mut self) -> Option<String> {
        if self.earlier.is_none() || kind_of(&self.path) != Ok(Some(FileKind::Recording)) {
            return None;
        }
        let (earlier, kind) = self.earlier.take()?;
        let is_gone =
            kind == FileKind::Recording && !self.keeps_earlier && file::delete(&earlier).is_ok();
        (!is_gone).then(|| text!(self.shell, KeptAsOld, safe(&self.path), safe(&earlier)))
    }
}

impl Drop for OutputFile<'_> {
    fn drop(&mut self) {
        let is_unused = self.claim.take().is_some();
        if self.earlier.is_some() || is_unused && self.is_new {
            // There may be no new file. If one stays, the rename fails.
            let _ = file::delete(&self.path);
        }
        if let Some((earlier, _)) = &self.earlier
            && file::rename(earlier, &self.path).is_err()
        {
            note!(self.shell, KeptAsOld, safe(&self.path), safe(earlier));
        }
    }
}

/// A console is told by its name. `IsInteractive` is also true of `SER:`, and opening `CON:` opens a window.
fn is_console(path: &str) -> bool {
    const DEVICES: [&str; 7] = ["CONSOLE", "CON", "RAW", "AUX", "KCON", "KRAW", "VNC"];
    let device = path.split_once(':').map_or("", |parts| parts.0);
    path == "*" || DEVICES.iter().any(|it| it.eq_ignore_ascii_case(device))
}

/// `None` if there is no such file, or it is empty.
fn kind_of(path: &str) -> Result<Option<FileKind>, Error> {
    let mut bytes = [0; FileKind::BYTES];
    match File::open(path).and_then(|file| file.read(&mut bytes)) {
        Ok(0) => Ok(None),
        Ok(length) => Ok(Some(FileKind::of_file(path, &bytes[..length]))),
        Err(Error::Dos(code)) if code == ERROR_OBJECT_NOT_FOUND as i32 => Ok(None),
        Err(error) => Err(error),
    }
}

/// `name`, or else the first of `name2`, `name3` and so on that does not exist.
fn unused_name(name: &str) -> Result<String, Error> {
    let mut candidate = String::from(name);
    // A file system that cuts long names finds them all, and the rename then fails.
    for number in 2..1000 {
        if file::find(&candidate)?.is_none() {
            break;
        }
        candidate = format!("{name}{number}");
    }
    Ok(candidate)
}
