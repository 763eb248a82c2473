//! Creates the files of `--truth` and `--stats`, and refuses to replace any other file.

use crate::truth::timeline;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

/// So much of an existing file is looked at.
const SNIFFED: u64 = 1 << 16;

pub fn create(path: &Path) -> io::Result<File> {
    match File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
        result => return result,
    }
    // A device or a pipe holds nothing that could be lost.
    let mut head = Vec::new();
    if path.is_file() {
        File::open(path)?.take(SNIFFED).read_to_end(&mut head)?;
    }
    match head.is_empty() || is_ours(&String::from_utf8_lossy(&head)) {
        true => File::create(path),
        false => Err(io::Error::other(
            "the simulator did not write that file, so it is left as it is; give another name",
        )),
    }
}

fn is_ours(head: &str) -> bool {
    let has_keys = |keys: &[&str]| keys.iter().all(|key| head.contains(&format!("\"{key}\":")));
    let is_json = head.starts_with("{\n  \"")
        && (has_keys(&["fallible_calls", "peak_bytes"])
            || has_keys(&["seconds", "tasks", "ready", "waiting"]));
    let has_count = |line: &str| {
        line.rsplit_once(' ')
            .is_some_and(|it| it.1.parse::<u64>().is_ok())
    };
    let lines = head.rsplit_once('\n').map_or(head, |parts| parts.0);
    let is_timeline = head.starts_with(timeline::HEADER) && head.contains("\ntask ");
    is_json || is_timeline || lines.contains('`') && lines.split('\n').all(has_count)
}
