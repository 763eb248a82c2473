//! Keeps a copy of each build that has been matched to a recording, so that the recording keeps its
//! lines and instructions after the next rebuild.
//!
//! An entry is a directory `CODE-CONTENT` with one file. `CODE` is a checksum of the code that ran,
//! and `CONTENT` one of the file. A small file `.run-…` beside it stands for each run that it has
//! named. A cached file is checked like any other before it is used.

use std::cell::Cell;
use std::cmp::Reverse;
use std::env;
use std::fs::{self, File, FileTimes};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use hieronymus_recording::{Module, Status, file_name};
use hieronymus_report::{ModuleInfo, Profile};
use hieronymus_symbols::{Disk, FileRole, UsedFile};
use tempfile::NamedTempFile;

use crate::output::{self, shown};

const DIRECTORY_VARIABLE: &str = "HIERONYMUS_CACHE";
const LIMIT_VARIABLE: &str = "HIERONYMUS_CACHE_MB";
const DEFAULT_MEGABYTES: f64 = 1000.0;
/// How the name of a run's marker begins.
const MARKER: &str = ".run-";

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Remove every cached build
    Clear,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let cache = Cache::open()?
        .with_context(|| format!("There is no cache folder. Name one in {DIRECTORY_VARIABLE}."))?;
    let (entries, directory) = (cache.entries(""), shown(&cache.directory));
    let bytes: u64 = entries.iter().map(|entry| entry.bytes).sum();
    let (count, megabytes) = (entries.len(), bytes as f64 / 1e6);
    let files = if count == 1 { "file" } else { "files" };
    output::print(match arguments.action {
        Some(Action::Clear) => {
            (entries.iter().try_for_each(Entry::remove))
                .with_context(|| format!("Could not clear {directory}"))?;
            format!("Removed {count} {files}, {megabytes:.1} MB, from {directory}\n")
        }
        None => {
            let limit = cache.limit as f64 / 1e6;
            format!("{count} {files}, {megabytes:.1} MB of at most {limit} MB, in {directory}\n")
        }
    })
}

/// Tells the runs of builds with the same code apart.
pub struct RunKey {
    /// The name of the run's marker, which a copy of its recording shares. A stream has none.
    marker: Option<String>,
    /// A checksum of the recording's path.
    path: String,
    /// When the recording was written, by the PC's clock.
    written: SystemTime,
}

impl RunKey {
    /// A stream, which has no file yet, is being written now.
    pub fn of_file(recording: &Path) -> Self {
        let path = fs::canonicalize(recording).unwrap_or_default();
        Self {
            marker: None,
            path: checksum(path.as_os_str().as_encoded_bytes()),
            written: modified(recording).unwrap_or_else(SystemTime::now),
        }
    }

    /// The date alone would not do: it repeats on an Amiga that has no clock.
    pub fn identify(&mut self, profile: &Profile) {
        let Status { time, own_cost, .. } = profile.status();
        self.marker = (profile.run()).map(|run| format!("{MARKER}{}-{time}-{own_cost}", run.date));
    }

    /// What a marker says of the recording that it was made for.
    fn origin(&self) -> String {
        let written = self.written.duration_since(SystemTime::UNIX_EPOCH);
        format!("{} {}", self.path, written.unwrap_or_default().as_nanos())
    }

    /// A recording that has been written again since it was marked is another run's, however alike.
    fn was_named_by(&self, entry: &Path) -> bool {
        let origin = (self.marker.as_ref()).and_then(|it| fs::read_to_string(entry.join(it)).ok());
        origin.is_some_and(|origin| origin == self.origin() || !origin.starts_with(&self.path))
    }

    fn mark(&self, entry: &Path) -> io::Result<()> {
        match &self.marker {
            Some(marker) if !self.was_named_by(entry) => {
                fs::write(entry.join(marker), self.origin())
            }
            _ => Ok(()),
        }
    }
}

pub struct Cache {
    directory: PathBuf,
    /// The most bytes that all entries together may take.
    limit: u64,
    /// A write has failed, and the user has been told.
    is_read_only: Cell<bool>,
}

struct Entry {
    directory: PathBuf,
    bytes: u64,
    last_used: SystemTime,
}

impl Entry {
    fn read(directory: PathBuf) -> Self {
        let files = fs::read_dir(&directory).into_iter().flatten().flatten();
        let files = files.filter(|it| {
            !it.file_name()
                .as_encoded_bytes()
                .starts_with(MARKER.as_bytes())
        });
        let (mut bytes, mut last_used) = (0, SystemTime::UNIX_EPOCH);
        for metadata in files.filter_map(|file| file.metadata().ok()) {
            bytes += metadata.len();
            last_used = last_used.max(metadata.accessed().unwrap_or(last_used));
        }
        Self {
            directory,
            bytes,
            last_used,
        }
    }

    /// Another command may have removed it first.
    fn remove(&self) -> io::Result<()> {
        match fs::remove_dir_all(&self.directory) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            result => result,
        }
    }
}

impl Cache {
    /// `None` if the user has no cache folder. Nothing is created until a build is kept.
    pub fn open() -> Result<Option<Self>> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let megabytes = match variable(LIMIT_VARIABLE) {
            Some(text) => (text.to_string_lossy().parse().ok())
                .filter(|megabytes: &f64| megabytes.is_finite() && *megabytes >= 0.0)
                .with_context(|| format!("Set {LIMIT_VARIABLE} to megabytes, such as 500."))?,
            None => DEFAULT_MEGABYTES,
        };
        let usual = || Some(dirs::cache_dir()?.join("hieronymus"));
        let folder = variable(DIRECTORY_VARIABLE).map(PathBuf::from);
        Ok(folder.or_else(usual).map(|folder| Self {
            directory: folder.join("builds"),
            limit: (megabytes * 1e6) as u64,
            is_read_only: Cell::new(false),
        }))
    }

    /// The entries whose names begin with `prefix`, the most recently used first. Whatever else
    /// lies in the directory is not ours, and is never touched.
    fn entries(&self, prefix: &str) -> Vec<Entry> {
        let is_checksum = |text: &str| text.len() == 8 && u32::from_str_radix(text, 16).is_ok();
        let is_wanted = |entry: &fs::DirEntry| {
            let name = entry.file_name();
            let parts = name.to_str().and_then(|name| name.split_once('-'));
            parts.is_some_and(|(code, content)| {
                code.starts_with(prefix) && is_checksum(code) && is_checksum(content)
            })
        };
        let all = fs::read_dir(&self.directory).into_iter().flatten();
        let wanted = all.flatten().filter(is_wanted);
        let mut entries = Vec::from_iter(wanted.map(|entry| Entry::read(entry.path())));
        entries.sort_by_key(|entry| Reverse(entry.last_used));
        entries
    }

    /// The files that have been kept for a module's code: those that have named this run, and then
    /// the others, each with the most recently used first.
    pub fn files_of(&self, info: &ModuleInfo, run: &RunKey) -> Vec<PathBuf> {
        let mut entries = Vec::from_iter(code_keys(info).flat_map(|code| self.entries(&code)));
        entries.sort_by_key(|entry| !run.was_named_by(&entry.directory));
        let files = entries
            .iter()
            .filter_map(|it| fs::read_dir(&it.directory).ok());
        files.flatten().flatten().map(|file| file.path()).collect()
    }

    /// The cached files that are likelier to be the run's own than the user's files in `used`, which
    /// have the same code: they have named this run before, or the user's are newer than the run.
    pub fn earlier_builds(
        &self,
        info: &ModuleInfo,
        run: &RunKey,
        used: &[UsedFile],
    ) -> Vec<PathBuf> {
        let goes_before = |copy: &Path, file: &UsedFile| {
            let (entry, own) = (copy.parent()?, Disk::resolve(&file.path)?);
            let is_rival = *copy.file_name()? == *cached_name(&info.module, file)
                && (run.was_named_by(entry) || modified(&own)? > run.written);
            let is_same = || {
                let content = fs::read(&own).map(|bytes| checksum(&bytes));
                content.is_ok_and(|content| entry.to_string_lossy().ends_with(&content))
            };
            Some(is_rival && !is_same())
        };
        let mut files = self.files_of(info, run);
        files.retain(|copy| {
            let mut own = used.iter().filter(|file| !self.holds(&file.path));
            own.any(|file| goes_before(copy, file) == Some(true))
        });
        files
    }

    pub fn holds(&self, path: &str) -> bool {
        Path::new(path).starts_with(&self.directory)
    }

    /// Keeps the files that have named a module, and tells whether any was new. A failure costs the
    /// command only a note.
    pub fn keep(&self, info: &ModuleInfo, run: &RunKey, files: &[UsedFile]) -> bool {
        let Some(code) = code_keys(info).next().filter(|_| !self.is_read_only.get()) else {
            return false;
        };
        let mut any_is_new = false;
        // Backwards, so that the file that was preferred is the most recently used.
        let builds = files
            .iter()
            .filter(|file| file.role != FileRole::Description);
        let result = builds.rev().try_for_each(|file| {
            any_is_new |= self.store(&code, run, &cached_name(&info.module, file), &file.path)?;
            Ok(())
        });
        if let Err(error) = result.and_then(|()| self.trim()) {
            self.is_read_only.set(true);
            output::note(format!(
                "Could not keep a copy of the build in {}: {error}. Name another folder in \
                 {DIRECTORY_VARIABLE}, or give --no-cache.",
                shown(&self.directory)
            ));
        }
        any_is_new
    }

    /// Copies a file unless it is there already, and tells whether it did.
    fn store(&self, code: &str, run: &RunKey, name: &str, path: &str) -> io::Result<bool> {
        let source = Disk::resolve(path).ok_or(io::ErrorKind::NotFound)?;
        let metadata = fs::metadata(&source)?;
        if metadata.len() > self.limit {
            return Ok(false);
        }
        let bytes = fs::read(&source)?;
        let entry = (self.directory).join(format!("{code}-{}", checksum(&bytes)));
        let copy = entry.join(name);
        let is_new = !copy.is_file();
        if is_new {
            fs::create_dir_all(&entry)?;
            let mut file = NamedTempFile::new_in(&entry)?;
            file.write_all(&bytes)?;
            file.persist(&copy)?;
        }
        run.mark(&entry)?;
        // The time of the build tells `annotate` which sources have changed since.
        let times = FileTimes::new()
            .set_modified(metadata.modified()?)
            .set_accessed(SystemTime::now());
        File::options().write(true).open(copy)?.set_times(times)?;
        Ok(is_new)
    }

    /// Removes the least recently used entries until the rest are within the limit.
    fn trim(&self) -> io::Result<()> {
        let mut bytes = 0;
        for entry in self.entries("") {
            bytes += entry.bytes;
            if bytes > self.limit {
                entry.remove()?;
            }
        }
        Ok(())
    }
}

fn checksum(bytes: &[u8]) -> String {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    format!("{:08x}", crc.sum())
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|it| it.modified()).ok()
}

/// The `CODE` of a module's entries, best first. If the Amiga has not recorded a checksum of its
/// file, there is only the fingerprint of its largest segment: a run need not sample the others.
fn code_keys(info: &ModuleInfo) -> impl Iterator<Item = String> {
    let build = info.names.as_ref().and_then(|names| names.build);
    let prints = (info.module.segments.iter()).map(|segment| segment.fingerprint);
    let print = prints.filter(|it| it.span != 0).max_by_key(|it| it.span);
    let print = print.map(|it| [it.start, it.span, it.hash].map(u32::to_be_bytes));
    (build.map(|build| format!("{:08x}", build.code)).into_iter())
        .chain(print.map(|words| checksum(words.as_flattened())))
}

/// The name by which naming looks for such a file, whatever the user has called it.
fn cached_name(module: &Module, file: &UsedFile) -> String {
    match file.role {
        FileRole::Program => file_name(&module.path).into(),
        FileRole::Debug => format!("{}.debug", module.name()),
        FileRole::Map => format!("{}.map", module.name()),
        FileRole::Supplement | FileRole::Description => file_name(&file.path).into(),
    }
}
