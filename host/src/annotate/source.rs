//! Finds and reads the source files that line tables name.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Result, bail};
use hieronymus_report::text::safe;

use crate::file_index::FileIndex;
use crate::output::shown;

/// Files that were copied together may differ this much in their times.
const CLOCK_SLACK: Duration = Duration::from_secs(2);

/// The directories that `--source` gives, and the files below them.
pub struct SourceDirectories<'a> {
    given: &'a [PathBuf],
    below: FileIndex,
}

impl<'a> SourceDirectories<'a> {
    pub fn new(given: &'a [PathBuf]) -> Result<Self> {
        if let Some(wrong) = given.iter().find(|path| !path.is_dir()) {
            let wrong = shown(wrong);
            bail!("{wrong} is not a directory. Give --source that of the sources.");
        }
        let below = FileIndex::new(given);
        Ok(Self { given, below })
    }
}

pub struct Sources<'a> {
    /// Where a file may be under any ending of its path.
    roots: Vec<PathBuf>,
    below: &'a FileIndex,
    /// The paths of the module's source files, as far as they are known.
    known: &'a [String],
    /// The source file of the function. Its neighbours are surely the user's own files.
    pub own: &'a str,
    built: Option<SystemTime>,
    /// Each file that was asked for, in that order, with its lines if it was found.
    files: Vec<(String, Option<Vec<String>>)>,
    notes: Vec<String>,
}

impl<'a> Sources<'a> {
    /// Looks below the `given` directories, in those above the program's file, and in the current
    /// one.
    pub fn new(
        SourceDirectories { given, below }: &'a SourceDirectories,
        program: Option<&Path>,
        known: &'a [String],
        own: &'a str,
    ) -> Self {
        let above = program.into_iter().flat_map(|it| it.ancestors().skip(1));
        let roots = given.iter().map(PathBuf::as_path).chain(above);
        Self {
            roots: roots.chain([Path::new(".")]).map(From::from).collect(),
            below,
            known,
            own,
            built: program.and_then(modified),
            files: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// The first line is number 1.
    pub fn line(&mut self, file: &str, number: u32) -> Option<&str> {
        let at = (self.files.iter().position(|known| known.0 == file)).unwrap_or_else(|| {
            let lines = self.read(file);
            self.files.push((file.into(), lines));
            self.files.len() - 1
        });
        let lines = self.files[at].1.as_ref()?;
        Some(lines.get(number.checked_sub(1)? as usize)?)
    }

    /// Says which text may be wrong, and if no file at all was found. Some usually are missing:
    /// the compiler's own.
    pub fn notes(&self) -> Vec<String> {
        match self.files.first() {
            Some((first, _))
                if self.notes.is_empty() && self.files.iter().all(|it| it.1.is_none()) =>
            {
                vec![format!(
                    "{} was not found. Give its directory with --source.",
                    safe(first)
                )]
            }
            _ => self.notes.clone(),
        }
    }

    fn read(&mut self, file: &str) -> Option<Vec<String>> {
        let as_built = Some(PathBuf::from(file)).filter(|it| it.is_absolute() && it.is_file());
        let path = as_built.or_else(|| self.find_moved(file))?;
        let times = self.built.zip(modified(&path));
        if times.is_some_and(|(built, written)| written > built + CLOCK_SLACK) {
            self.notes.push(format!(
                "{} is newer than the build that ran, so its text may not match the line numbers.",
                shown(&path)
            ));
        }
        // What is not UTF-8 was written on an Amiga, in Latin-1.
        let text = String::from_utf8(fs::read(path).ok()?)
            .unwrap_or_else(|error| error.into_bytes().into_iter().map(char::from).collect());
        Some(text.lines().map(String::from).collect())
    }

    /// The file whose path ends most like `file`, unless that is in doubt.
    fn find_moved(&mut self, file: &str) -> Option<PathBuf> {
        let wanted = parts(file);
        let (name, directory) = wanted.split_last()?;
        let endings = (0..wanted.len()).map(|skipped| PathBuf::from_iter(&wanted[skipped..]));
        let rooted = endings.flat_map(|end| self.roots.iter().map(move |root| root.join(&end)));
        let mut candidates = Vec::from_iter(rooted.map(|path| (true, path)));
        candidates.extend(self.below.find(name).iter().map(|it| (false, it.clone())));

        let is_own = parts(self.own).split_last().map(|own| own.1) == Some(directory);
        let mut found = Vec::new();
        for (is_rooted, path) in candidates.into_iter().filter(|it| it.1.is_file()) {
            let whole = path.canonicalize().unwrap_or(path.clone());
            let likeness = |file: &str| shared_parts(file, &whole.to_string_lossy());
            let shared = likeness(file);
            // A name alone would take a stranger for one of the compiler's headers.
            let is_likely = is_rooted || is_own || shared >= wanted.len().min(2);
            if is_likely && self.known.iter().all(|other| likeness(other) <= shared) {
                found.push(((shared, is_rooted), path));
            }
        }
        let best = found.iter().map(|found| found.0).max()?;
        found.retain(|found| found.0 == best);
        let (file, first) = (safe(file), shown(&found[0].1));
        if let ([_, (_, second), ..], (_, false)) = (&found[..], best) {
            let second = shown(second);
            self.notes.push(format!(
                "{file} may be {first} or {second}. Give its directory with --source."
            ));
            return None;
        } else if best.0 < wanted.len().min(2) {
            (self.notes).push(format!("{first} is shown for {file}, which was not found."));
        }
        Some(found.swap_remove(0).1)
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|it| it.modified()).ok()
}

/// The directories and the name in a path of the Amiga or of a PC.
fn parts(path: &str) -> Vec<&str> {
    let parts = path.split(['/', '\\', ':']);
    parts.filter(|part| !part.is_empty()).collect()
}

/// How many parts two paths have in common at their ends.
fn shared_parts(one: &str, other: &str) -> usize {
    let pairs = (parts(one).into_iter().rev()).zip(parts(other).into_iter().rev());
    pairs.take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count()
}
