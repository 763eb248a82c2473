//! Names as they stand in files.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;
use core::ffi::CStr;

pub use hieronymus_recording::file_name;

/// The most bytes that are kept of any name.
pub const LONGEST_NAME: usize = 4096;

/// Reads UTF-8, as a cross compiler writes it, or else the Amiga's ISO 8859-1.
pub fn decode(bytes: &[u8]) -> String {
    match core::str::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(_) => bytes.iter().map(|&byte| char::from(byte)).collect(),
    }
}

/// `bytes` up to its first zero.
pub fn before_zero(bytes: &[u8]) -> &[u8] {
    CStr::from_bytes_until_nul(bytes).map_or(bytes, CStr::to_bytes)
}

/// `file` inside `drawer`, unless its path is absolute, on the Amiga or on the PC.
pub fn join(drawer: &str, file: &str) -> String {
    match drawer {
        _ if drawer.is_empty() || file.starts_with('/') || file.contains(':') => file.into(),
        _ if drawer.ends_with([':', '/']) => [drawer, file].concat(),
        _ => [drawer, "/", file].concat(),
    }
}

/// What stands before the file's name in a path.
pub fn drawer(path: &str) -> &str {
    &path[..path.len() - file_name(path).len()]
}

/// A source file's path without `./` and `directory/../`, so that each file has one spelling.
pub fn source_path(path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split('/') {
        let is_directory = |last: &&str| !matches!(*last, "" | "..") && !last.contains(':');
        match part {
            "." => {}
            ".." if parts.last().is_some_and(is_directory) => _ = parts.pop(),
            // An Amiga's volume begins a path, whatever a tool for Unix has put before it.
            _ if part.contains(':') => parts = Vec::from([part]),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// A file's name without its last suffix.
pub fn stem(file: &str) -> &str {
    file.rsplit_once('.').map_or(file, |(stem, _)| stem)
}

/// Whether two paths have the same file name up to its first dot, as `game` and `x/Game.debug` do.
pub fn are_namesakes(one: &str, other: &str) -> bool {
    let [one, other] =
        [one, other].map(|path| file_name(path).split('.').next().unwrap_or_default());
    one.eq_ignore_ascii_case(other)
}

/// Numbers source files in the order in which they are first named.
#[derive(Default)]
pub struct SourceFiles(BTreeMap<String, u32>);

impl SourceFiles {
    pub fn index(&mut self, path: String) -> u32 {
        let next = self.0.len() as u32;
        *self.0.entry(path).or_insert(next)
    }

    pub fn into_list(self) -> Vec<String> {
        let mut list = alloc::vec![String::new(); self.0.len()];
        for (path, index) in self.0 {
            list[index as usize] = path;
        }
        list
    }
}
