//! Which files count as sources, and how their lines are numbered.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// The endings of sources, in lower case: C and its kin, their generators, assembler, and the other
/// languages that have compilers for PowerPC.
const ENDINGS: &str = "c h cc cp cpp cxx c++ hh hp hpp hxx h++ tcc ipp tpp inl inc def i ii m mm \
                       y yy l ll s sx asm rs pas pp e d f for f90 f95 adb ads mod zig nim go";
/// What marks the top directory of a repository.
const REPOSITORIES: [&str; 4] = [".git", ".hg", ".svn", ".jj"];

pub fn has_source_ending(path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default();
    ENDINGS.split(' ').any(|it| ending.eq_ignore_ascii_case(it))
}

/// The top of the repository that holds a file. One of the user's settings, which has the whole home
/// directory in it, is no project's.
pub fn repository_of(file: &Path) -> Option<PathBuf> {
    let home = dirs::home_dir().and_then(|it| it.canonicalize().ok());
    let is_top = |it: &&Path| REPOSITORIES.iter().any(|name| it.join(name).exists());
    let top = file.ancestors().find(is_top)?;
    (!home.is_some_and(|home| home.starts_with(top))).then(|| top.into())
}

/// A source's lines, as its compiler counts them.
pub fn read_lines(path: &Path) -> io::Result<Vec<String>> {
    // What is not UTF-8 was written on an Amiga, in Latin-1.
    let text = String::from_utf8(fs::read(path)?)
        .unwrap_or_else(|error| error.into_bytes().into_iter().map(char::from).collect());
    let mut text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    // A lone CR ends a line for gcc and its preprocessor, but not for the assembler or for rustc.
    if !path.extension().is_some_and(|it| it == "s" || it == "rs") {
        text = text.replace('\r', "\n");
    }
    Ok(text.lines().map(String::from).collect())
}
