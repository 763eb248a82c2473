//! Finds and reads the source files that line tables name.
//!
//! A build's debug data can name any file on the PC. So only one with a source's ending is read, and
//! only below `--source`, the current directory or the repository that holds the build. Both are
//! judged with every symbolic link and `..` resolved.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Result, bail};

use super::source_text::{has_source_ending, read_lines, repository_of};
use crate::file_index::FileIndex;
use crate::output::shown;
use crate::privacy::brief;

/// Files that were copied together may differ this much in their times.
const CLOCK_SLACK: Duration = Duration::from_secs(2);

/// The directories that `--source` gives, and the files below them.
pub struct SourceDirectories<'a> {
    given: &'a [PathBuf],
    below: FileIndex,
    /// The notes go into a page, so they name no absolute path.
    is_for_page: bool,
    /// The files of which a line has been given out.
    quoted: RefCell<BTreeSet<PathBuf>>,
    /// The sources that were found only where they may not be read.
    refused: RefCell<BTreeSet<PathBuf>>,
}

impl<'a> SourceDirectories<'a> {
    pub fn new(given: &'a [PathBuf]) -> Result<Self> {
        if let Some(wrong) = given.iter().find(|path| !path.is_dir()) {
            let wrong = shown(wrong);
            bail!("{wrong} is not a directory. Give --source that of the sources.");
        }
        Ok(Self {
            given,
            below: FileIndex::new(given),
            is_for_page: false,
            quoted: RefCell::default(),
            refused: RefCell::default(),
        })
    }

    pub fn for_page(given: &'a [PathBuf]) -> Result<Self> {
        Ok(Self {
            is_for_page: true,
            ..Self::new(given)?
        })
    }

    /// For the terminal: how many sources a page holds, and which were left out of it.
    pub fn summary(&self) -> String {
        let mut text = match self.quoted.borrow().len() {
            0 => "The page holds no source text.".into(),
            1 => "The page holds lines of 1 source file; --no-source leaves them out.".into(),
            count => format!(
                "The page holds lines of {count} source files; --no-source leaves them out."
            ),
        };
        let refused = self.refused.borrow();
        if let Some(first) = refused.first() {
            text += &format!("\n{}", refusal(&shown(first), refused.len()));
        }
        text
    }

    /// A path for a note, which tells it from `other`.
    fn name(&self, path: &Path, other: Option<&Path>) -> String {
        match self.is_for_page {
            true => brief(&shown(path), other.map(shown).as_deref()).into(),
            false => shown(path),
        }
    }
}

fn refusal(first: &str, count: usize) -> String {
    let what = match count {
        1 => format!("{first} was"),
        _ => format!("{first} and {} more were", count - 1),
    };
    format!(
        "{what} not read, being outside the current directory and the build's repository. Give its \
         directory with --source."
    )
}

/// A source that was found.
struct Text {
    path: PathBuf,
    lines: Vec<String>,
}

pub struct Sources<'a> {
    /// Where a file may be under any ending of its path.
    roots: Vec<PathBuf>,
    /// The canonical directories below which a file may be read.
    allowed: Vec<PathBuf>,
    directories: &'a SourceDirectories<'a>,
    /// The paths of the module's source files, as far as they are known.
    known: &'a [String],
    /// The source file of the function. Its neighbours are surely the user's own files.
    pub own: &'a str,
    built: Option<SystemTime>,
    /// Each file that was asked for, in that order, with its text if it was found.
    files: Vec<(String, Option<Text>)>,
    refused: Vec<PathBuf>,
    notes: Vec<String>,
}

impl<'a> Sources<'a> {
    /// Looks below the `given` directories, in those above the program's file, and in the current
    /// one.
    pub fn new(
        directories: &'a SourceDirectories,
        program: Option<&Path>,
        known: &'a [String],
        own: &'a str,
    ) -> Self {
        let above = program.into_iter().flat_map(|it| it.ancestors().skip(1));
        let given = directories.given.iter().map(PathBuf::as_path);
        let allowed = given.clone().chain([Path::new(".")]);
        let allowed = allowed.filter_map(|it| it.canonicalize().ok());
        let roots = given.chain(above);
        Self {
            roots: roots.chain([Path::new(".")]).map(From::from).collect(),
            allowed: allowed.chain(program.and_then(repository_of)).collect(),
            directories,
            known,
            own,
            built: program.and_then(modified),
            files: Vec::new(),
            refused: Vec::new(),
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
        let text = self.files[at].1.as_ref()?;
        let line = text.lines.get(number.checked_sub(1)? as usize)?;
        let mut quoted = self.directories.quoted.borrow_mut();
        if !quoted.contains(&text.path) {
            quoted.insert(text.path.clone());
        }
        Some(line)
    }

    /// Takes the doubts about the text of the files that were read since the last call.
    pub fn take_doubts(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notes)
    }

    /// Says which text may be wrong, which was refused, and if no file at all was found. Some usually
    /// are missing: the compiler's own.
    pub fn notes(&self) -> Vec<String> {
        let (mut notes, name) = (self.notes.clone(), |it| self.directories.name(it, None));
        notes.extend((self.refused.first()).map(|it| refusal(&name(it), self.refused.len())));
        if let Some((first, _)) = self.files.first()
            && notes.is_empty()
            && self.files.iter().all(|it| it.1.is_none())
        {
            let first = Path::new(first);
            notes.push(match has_source_ending(first) {
                true => format!(
                    "{} was not found. Give its directory with --source.",
                    name(first)
                ),
                false => format!(
                    "{} was not read: it lacks a source file's ending.",
                    name(first)
                ),
            });
        }
        notes
    }

    fn read(&mut self, file: &str) -> Option<Text> {
        let as_built = Some(Path::new(file)).filter(|it| it.is_absolute());
        let mut refused = None;
        let path = as_built.and_then(|it| self.admit(it, &mut refused));
        let Some(path) = path.or_else(|| self.find_moved(file, &mut refused)) else {
            self.directories
                .refused
                .borrow_mut()
                .extend(refused.clone());
            self.refused.extend(refused);
            return None;
        };
        let times = self.built.zip(modified(&path));
        if times.is_some_and(|(built, written)| written > built + CLOCK_SLACK) {
            self.notes.push(format!(
                "{} is newer than the build that ran, so its text may not match the line numbers.",
                self.directories.name(&path, None)
            ));
        }
        let lines = read_lines(&path).ok()?;
        Some(Text { path, lines })
    }

    /// The canonical path of a file that may be read. A source that lies elsewhere becomes `refused`.
    fn admit(&self, path: &Path, refused: &mut Option<PathBuf>) -> Option<PathBuf> {
        let path = path.canonicalize().ok();
        let path = path.filter(|it| it.is_file() && has_source_ending(it))?;
        if self.allowed.iter().any(|it| path.starts_with(it)) {
            return Some(path);
        }
        refused.get_or_insert(path);
        None
    }

    /// The file whose path ends most like `file`, unless that is in doubt.
    fn find_moved(&mut self, file: &str, refused: &mut Option<PathBuf>) -> Option<PathBuf> {
        let wanted = parts(file);
        let (name, directory) = wanted.split_last()?;
        let endings = (0..wanted.len()).map(|skipped| PathBuf::from_iter(&wanted[skipped..]));
        let rooted = endings.flat_map(|end| self.roots.iter().map(move |root| root.join(&end)));
        let mut candidates = Vec::from_iter(rooted.map(|path| (true, path)));
        let below = self.directories.below.find(name);
        candidates.extend(below.iter().map(|it| (false, it.clone())));

        let is_own = parts(self.own).split_last().map(|own| own.1) == Some(directory);
        let mut found = Vec::new();
        for (is_rooted, path) in candidates.into_iter().filter(|it| it.1.is_file()) {
            let whole = path.canonicalize().unwrap_or(path.clone());
            let likeness = |file: &str| shared_parts(file, &whole.to_string_lossy());
            let shared = likeness(file);
            // A name alone would take a stranger for one of the compiler's headers.
            let is_likely = is_rooted || is_own || shared >= wanted.len().min(2);
            if is_likely && self.known.iter().all(|other| likeness(other) <= shared) {
                found.extend((self.admit(&path, refused)).map(|path| ((shared, is_rooted), path)));
            }
        }
        let best = found.iter().map(|found| found.0).max()?;
        found.retain(|found| found.0 == best);
        // A link and its target are one file.
        found.dedup();
        let (name, first) = (|it, other| self.directories.name(it, other), &*found[0].1);
        let file = name(Path::new(file), None);
        if let ([_, (_, second), ..], (_, false)) = (&found[..], best) {
            let (first, second) = (name(first, Some(second)), name(second, Some(first)));
            self.notes.push(format!(
                "{file} may be {first} or {second}. Give its directory with --source."
            ));
            return None;
        } else if best.0 < wanted.len().min(2) {
            let first = name(first, None);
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
