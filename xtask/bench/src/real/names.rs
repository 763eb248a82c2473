//! The profiler's function and line for each visited instruction of a file, against binutils'.

use hieronymus_recording::Names;
use hieronymus_tests::Drawer;
use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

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

/// `file.c:12` without the file's path, or nothing if the line is unknown.
fn place(file: &str, line: &str) -> Option<String> {
    let file = file.rsplit(['/', ':']).next().unwrap_or(file);
    (!matches!(line, "0" | "?")).then(|| format!("{file}:{line}"))
}

/// By `addr2line`, from a copy without the stabs: see [`lines_in_stabs`].
fn lines_in_dwarf(path: &Path, addresses: &[u32]) -> Vec<Option<String>> {
    let list = String::from_iter(addresses.iter().map(|address| format!("{address:x}\n")));
    let drawer = Drawer::new();
    let list = File::open(drawer.write("list", list).path("list")).expect("it has been written");
    let (copy, without_stabs) = (
        drawer.path("copy"),
        ["--remove-section=.stab*", &path.to_string_lossy()],
    );
    binutils("objcopy", &without_stabs, &copy, Stdio::null());
    let readable = if copy.is_file() { &copy } else { path };
    let answers = binutils("addr2line", &["-e"], readable, list.into());
    let places = answers.lines().map(|answer| {
        let (file, line) = answer.split(" (discriminator").next()?.rsplit_once(':')?;
        place(file, line)
    });
    Vec::from_iter(places.chain(std::iter::repeat(None)).take(addresses.len()))
}

/// The line that begins at each address, from `objdump`'s list of the stabs. `addr2line` overlooks
/// the stabs of a file that has DWARF too. It can lose the last function in them, and gives their
/// last line to whatever code follows.
fn lines_in_stabs(path: &Path) -> BTreeMap<u32, String> {
    let listing = binutils("objdump", &["--stabs"], path, Stdio::null());
    let (mut lines, mut file, mut function) = (BTreeMap::new(), "", 0);
    for entry in listing.lines() {
        let columns = Vec::from_iter(entry.split_whitespace());
        if let [_, kind, _, line, value, _, ref text @ ..] = columns[..]
            && let Ok(value) = u32::from_str_radix(value, 16)
        {
            match (kind, text.last()) {
                ("SO" | "SOL", Some(name)) => file = name,
                ("FUN", Some(_)) => function = value,
                ("SLINE", _) => lines.extend(place(file, line).map(|at| (function + value, at))),
                _ => {}
            }
        }
    }
    lines
}

/// The offset that a frame at a link address has in the recording.
fn frame_offset(names: &Names, address: u32) -> Option<u32> {
    names.sections.iter().find_map(|section| {
        let distance = address.checked_sub(section.link_address.0)?;
        (distance < section.size).then(|| section.offset + distance)
    })
}

fn our_line(names: &Names, offset: u32) -> Option<String> {
    let index = names
        .lines
        .binary_search_by_key(&offset, |line| line.offset);
    let line = names.lines[index.ok()?];
    place(&names.files[line.file as usize], &line.line.to_string())
}

pub fn compare(path: &Path, addresses: &[u32], names: &Names) -> Comparison {
    let mut comparison = Comparison::default();
    let path = &with_symbols(path);
    let (functions, stabs) = (sized_functions(path), lines_in_stabs(path));
    for (&address, mut theirs) in addresses.iter().zip(lines_in_dwarf(path, addresses)) {
        let offset = frame_offset(names, address);
        if let Some((&start, (size, aliases))) = functions.range(..=address).next_back()
            && address - start < *size
        {
            let ours = offset.and_then(|offset| names.function(offset));
            let ours = ours.and_then(|ours| Some((names.link_address(ours.start)?.0, &*ours.name)));
            let is_same = ours.is_some_and(|(our_start, name)| {
                our_start == start && aliases.iter().any(|alias| alias == name)
            });
            let describe = || format!("at {address:#x}: {ours:x?}, not {aliases:?}");
            comparison.functions.count(is_same, describe);
            theirs = theirs.or_else(|| Some(stabs.range(start..=address).next_back()?.1.clone()));
        }
        let ours = offset.and_then(|offset| our_line(names, offset));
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
    use hieronymus_recording::{Function, Line, LinkAddress, Section};
    use hieronymus_tests::Guest;

    #[test]
    fn a_wrong_name_start_or_line_is_a_difference() {
        let guest = Guest::c("p", "\nint main(void) { return 0; }").flags("-g");
        let path = guest.build().path();
        let functions = sized_functions(&path);
        let (&main, _) = (functions.iter().find(|it| it.1.1 == ["main"])).unwrap();
        let same = |name: &str, start, line| {
            let names = Names {
                sections: vec![Section {
                    offset: 0,
                    size: 12,
                    link_address: LinkAddress(main - 4),
                }],
                functions: vec![Function {
                    start,
                    size: 8,
                    name: name.into(),
                    ..Function::default()
                }],
                files: vec!["src/p.c".into()],
                lines: vec![Line {
                    offset: 4,
                    file: 0,
                    line,
                }],
                ..Names::default()
            };
            let compared = compare(&path, &[main], &names);
            [compared.functions, compared.lines].map(|tally| (tally.all, tally.same))
        };
        assert_eq!(same("main", 4, 2), [(1, 1), (1, 1)]);
        assert_eq!(same("main2", 4, 2), [(1, 0), (1, 1)]);
        assert_eq!(same("main", 0, 3), [(1, 0), (1, 0)]);
    }
}
