//! Our function and line for each instruction of a file, against binutils'.

use hieronymus_symbols::{Disk, Request, as_loaded, every_instruction, name};
use hieronymus_tests::Drawer;
use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Of a larger file, evenly spaced instructions are taken: `addr2line` is slow on stabs.
const MOST_INSTRUCTIONS: usize = 20_000;

#[derive(Default)]
pub struct Tally {
    pub all: usize,
    pub same: usize,
    pub first_difference: Option<String>,
}

impl Tally {
    pub fn count(&mut self, is_same: bool, describe: impl FnOnce() -> String) {
        self.all += 1;
        self.same += usize::from(is_same);
        if !is_same && self.first_difference.is_none() {
            self.first_difference = Some(describe());
        }
    }
}

#[derive(Default)]
pub struct Comparison {
    pub functions: Tally,
    pub lines: Tally,
}

/// A tool's standard output. For a file without symbols or lines, that is little or nothing.
fn binutils(tool: &str, arguments: &[&str], path: &Path, input: Stdio) -> String {
    let mut command = Command::new(format!("powerpc-linux-gnu-{tool}"));
    let output = command.args(arguments).arg(path).stdin(input).output();
    let output = output.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// The size and the names of each function that has a size, by its address.
fn sized_functions(path: &Path) -> BTreeMap<u32, (u32, Vec<String>)> {
    let mut functions = BTreeMap::<u32, (u32, Vec<String>)>::new();
    for line in binutils("nm", &["--format=sysv"], path, Stdio::null()).lines() {
        let columns = Vec::from_iter(line.split('|').map(str::trim));
        if let [name, address, _, "FUNC", size, ..] = columns[..]
            && let [Ok(address), Ok(size)] = [address, size].map(|hex| u32::from_str_radix(hex, 16))
        {
            let function = functions.entry(address).or_default();
            function.0 = function.0.max(size);
            function.1.push(name.into());
        }
    }
    functions
}

/// Beside a stripped file we read its twin, so binutils must too.
fn with_symbols(path: &Path) -> PathBuf {
    let twin = path.with_added_extension("debug");
    if twin.is_file() { twin } else { path.into() }
}

/// Whether a file and its twin name no function but `_start`, which the Amiga's `strip` keeps.
pub fn is_stripped(path: &Path) -> bool {
    let functions = sized_functions(&with_symbols(path));
    (functions.values()).all(|(_, names)| names == &["_start"])
}

/// Demanglers differ in their spelling, so a mangled name is judged by its address alone.
fn is_same_name(ours: &str, theirs: &str) -> bool {
    let source = ours.strip_prefix(theirs);
    source.is_some_and(|source| source.is_empty() || source.starts_with(" ("))
        || ["_Z", "_R"].iter().any(|mark| theirs.starts_with(mark)) && !ours.starts_with('?')
}

/// `file.c:12` without the file's path, or nothing if the line is unknown.
fn place(file: &str, line: &str) -> Option<String> {
    let file = file.rsplit(['/', ':']).next().unwrap_or(file);
    (!matches!(line, "0" | "?")).then(|| format!("{file}:{line}"))
}

fn lines_by_addr2line(path: &Path, addresses: &[u32]) -> Vec<Option<String>> {
    let list = String::from_iter(addresses.iter().map(|address| format!("{address:x}\n")));
    let drawer = Drawer::new();
    let list = File::open(drawer.write("list", list).path("list")).expect("it has been written");
    let answers = binutils("addr2line", &["-e"], path, list.into());
    let places = answers.lines().map(|answer| {
        let (file, line) = answer.split(" (discriminator").next()?.rsplit_once(':')?;
        place(file, line)
    });
    Vec::from_iter(places.chain(std::iter::repeat(None)).take(addresses.len()))
}

/// `addr2line` overlooks the stabs of a file that has DWARF too, so it also gets a copy without.
fn lines_by_binutils(path: &Path, addresses: &[u32]) -> Vec<Option<String>> {
    let drawer = Drawer::new();
    let stabs = drawer.path("stabs");
    let without_dwarf = ["--remove-section=.debug_*", &path.to_string_lossy()];
    binutils("objcopy", &without_dwarf, &stabs, Stdio::null());
    let [first, second] = [path, &stabs].map(|path| lines_by_addr2line(path, addresses));
    Vec::from_iter(first.into_iter().zip(second).map(|(a, b)| a.or(b)))
}

pub fn compare(path: &Path) -> Comparison {
    let mut comparison = Comparison::default();
    let Some(module) = as_loaded(&Disk, &path.to_string_lossy()) else {
        return comparison;
    };
    let step = every_instruction(&module, 1)
        .len()
        .div_ceil(MOST_INSTRUCTIONS);
    let addresses = every_instruction(&module, step.max(1));
    let request = Request {
        module: &module,
        slots: &[],
        code: &[],
        offsets: &addresses,
        known: None,
        lines: true,
        inlined: false,
        places: &[],
    };
    let names = name(&Disk, &request);
    let path = &with_symbols(path);
    let functions = sized_functions(path);
    for (&address, theirs) in addresses.iter().zip(lines_by_binutils(path, &addresses)) {
        if let Some((&start, (size, aliases))) = functions.range(..=address).next_back()
            && address - start < *size
        {
            let ours = names
                .function(address)
                .map(|ours| (ours.start, &*ours.name));
            let is_same = ours.is_some_and(|(our_start, name)| {
                our_start == start && aliases.iter().any(|alias| is_same_name(name, alias))
            });
            let describe = || format!("at {address:#x}: {ours:x?}, not {aliases:?}");
            comparison.functions.count(is_same, describe);
        }
        let found = names
            .lines
            .binary_search_by_key(&address, |line| line.offset);
        let ours = found.ok().and_then(|index| {
            let line = names.lines[index];
            place(&names.files[line.file as usize], &line.line.to_string())
        });
        if ours.is_some() || theirs.is_some() {
            let describe = || format!("at {address:#x}: {ours:?}, not {theirs:?}");
            comparison.lines.count(ours == theirs, describe);
        }
    }
    comparison
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_source_file_or_demangling_may_change_a_name() {
        assert!(is_same_name("init (a.c)", "init") && is_same_name("f()", "_Z1fv"));
        assert!(!is_same_name("init2", "init") && !is_same_name("?+0x10", "_Z1fv"));
    }
}
