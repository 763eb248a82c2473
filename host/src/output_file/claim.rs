//! Takes a file's name without ever writing over another file, whatever other processes do.
//!
//! A name is ours only once we have created it exclusively, and only such a name is renamed over.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::Content;

/// A file that has been renamed to make room.
pub struct Earlier {
    pub(super) path: PathBuf,
    pub(super) content: Content,
}

/// Creates `path`. There are several earlier files only if another process takes the name meanwhile.
pub fn claim(path: &Path) -> io::Result<(File, Vec<Earlier>)> {
    let mut earlier = Vec::new();
    loop {
        match File::create_new(path) {
            Ok(file) => return Ok((file, earlier)),
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            Err(_) => earlier.extend(move_aside(path)?),
        }
    }
}

/// Creates the first of `name(1)`, `name(2)` and so on that does not exist.
pub fn create_first_unused(name: impl Fn(u64) -> PathBuf) -> io::Result<(PathBuf, File)> {
    let create = |path| match File::create_new(&path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => None,
        result => Some(result.map(|file| (path, file))),
    };
    ((1..).map(name).find_map(create)).expect("the numbers never end")
}

/// `None` if the file has gone by itself.
fn move_aside(path: &Path) -> io::Result<Option<Earlier>> {
    let stamp = |path: &Path| {
        path.metadata()
            .map(|it| (it.len(), it.modified().ok()))
            .ok()
    };
    let (judged, content) = (stamp(path), Content::of(path));
    let ending = match content {
        Content::Other => "old",
        _ => "previous",
    };
    let (aside, _) = create_first_unused(|number| match number {
        1 => path.with_added_extension(ending),
        _ => path.with_added_extension(format!("{ending}{number}")),
    })?;
    if let Err(error) = fs::rename(path, &aside) {
        // It is the empty file that held the name.
        let _ = fs::remove_file(&aside);
        return match error.kind() {
            ErrorKind::NotFound => Ok(None),
            _ => Err(error),
        };
    }
    // Another file may have taken its place between the judging and the renaming.
    let is_same = stamp(&aside) == judged;
    Ok(Some(Earlier {
        content: if is_same {
            content
        } else {
            Content::of(&aside)
        },
        path: aside,
    }))
}
