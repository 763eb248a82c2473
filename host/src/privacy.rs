//! Keeps the PC's directories out of pages and pictures, which are made to be passed on.

use std::path::Path;

use hieronymus_recording::{NameProblem, Names};

const SEPARATORS: [char; 2] = ['/', '\\'];

/// A path without where it lies on the PC. An absolute one is given from the current directory, or
/// else by the shortest ending that `other` does not have too.
pub fn brief<'a>(path: &'a str, other: Option<&str>) -> &'a str {
    // Debug data may have been written on Windows, whatever this PC is.
    let has_drive = matches!(path.as_bytes(), [_, b':', b'/' | b'\\', ..]);
    if !has_drive && !path.starts_with(SEPARATORS) {
        return path;
    }
    // From the root, a relative path would be the absolute one but for its first character.
    let current = std::env::current_dir().ok();
    let current = current.filter(|it| it.parent().is_some());
    let below = current.and_then(|current| Path::new(path).strip_prefix(current).ok()?.to_str());
    let mut endings = path.rmatch_indices(SEPARATORS).map(|it| it.0);
    let is_shared = |at: usize| other.is_some_and(|it| it != path && it.ends_with(&path[at..]));
    let ending = endings.find(|&at| !is_shared(at)).unwrap_or(0);
    below.unwrap_or(&path[ending + 1..])
}

/// Makes the files brief that a module's problems name.
pub fn hide_paths(names: &mut Names) {
    for file in names.problems.iter_mut().map(NameProblem::text_mut) {
        *file = brief(file, None).into();
    }
}

#[cfg(test)]
mod tests {
    use super::brief;

    #[test]
    fn only_what_tells_files_apart_is_left_of_an_absolute_path() {
        for (path, other, expected) in [
            ("../old/game.rec", None, "../old/game.rec"),
            ("Work:src/a.c", None, "Work:src/a.c"),
            ("/home/me/game.rec", None, "game.rec"),
            ("C:\\Users\\me\\a.c", None, "a.c"),
            ("/home/me/old/a", Some("/home/me/new/a"), "old/a"),
            ("/home/me/a", Some("/home/me/a"), "a"),
            ("/a", Some("/b/a"), "a"),
        ] {
            assert_eq!(brief(path, other), expected);
        }
    }
}
