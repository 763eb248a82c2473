//! `cargo xtask check-real DIR`: the loader, the names and the stacks, on programs that others built.
//!
//! `docs/real-programs.md` gives the method. It reads `DIR` and changes nothing in it.

mod counts;
mod memory;
mod names;
mod profiles;
mod visits;

use crate::runs::in_parallel;
use crate::table::{Table, Unit};
use hieronymus_tests::Drawer;
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::ExitCode;
use visits::Failure;
use walkdir::WalkDir;

/// The file in `DIR` with a command to profile on each line.
const COMMANDS: &str = "check-real.txt";

pub fn check(directory: &Path) -> ExitCode {
    let files = match read_files(directory) {
        Ok(files) => files,
        Err(error) => {
            eprintln!("error: cannot read {}: {error}", directory.display());
            return ExitCode::FAILURE;
        }
    };
    let programs = Vec::from_iter(
        files
            .iter()
            .filter(|(path, bytes)| is_linked(bytes) && !is_twin(path))
            .map(|(path, _)| path.as_str()),
    );
    if programs.is_empty() {
        eprintln!(
            "error: {} holds no linked PowerPC ELF file; unpack any archives first",
            directory.display()
        );
        return ExitCode::FAILURE;
    }
    let drawer = copy(&files);
    let imports = visits::imports(files.iter().map(|(_, bytes)| &bytes[..]));
    let mut failures = check_files(&drawer, &programs, &imports);
    let stripped = (programs.iter())
        .filter(|path| names::is_stripped(&drawer.path(path)))
        .filter_map(|path| Path::new(path).file_name()?.to_str());
    let stripped = Vec::from_iter(stripped);
    match files.iter().find(|(path, _)| path == COMMANDS) {
        Some((_, list)) => {
            let list = String::from_utf8_lossy(list);
            let lines = list.trim_start_matches('\u{feff}').lines().map(str::trim);
            let lines = lines.filter(|line| !line.is_empty() && !line.starts_with(';'));
            let (counted, sampled): (Vec<_>, Vec<_>) =
                lines.partition(|it| it.starts_with(counts::KEYWORD));
            let (followed, sampled): (Vec<_>, Vec<_>) = sampled
                .into_iter()
                .partition(|it| it.starts_with(memory::KEYWORD));
            failures.extend(profiles::check(&files, &stripped, &sampled));
            failures.extend(counts::check(&files, &counted));
            failures.extend(memory::check(&files, &followed));
        }
        None => println!("Nothing was profiled: list the commands to run in {COMMANDS}.\n"),
    }
    for failure in &failures {
        println!("FAILED {failure}");
    }
    ExitCode::from(u8::from(!failures.is_empty()))
}

/// A file's path from `DIR`, and its bytes.
type File = (String, Vec<u8>);

fn read_files(directory: &Path) -> std::io::Result<Vec<File>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(directory)
        .min_depth(1)
        .follow_links(true)
        .sort_by_file_name()
    {
        let entry = entry?;
        if entry.file_type().is_file() {
            let path = entry.path().strip_prefix(directory).unwrap_or(entry.path());
            files.push((path.to_string_lossy().into_owned(), fs::read(entry.path())?));
        }
    }
    Ok(files)
}

/// Programs may write, so they run in a copy.
fn copy(files: &[File]) -> Drawer {
    let drawer = Drawer::new();
    for (path, bytes) in files {
        drawer.write(path, bytes);
    }
    drawer
}

/// Whether a file is a PowerPC program, library or shared object.
fn is_linked(bytes: &[u8]) -> bool {
    // After the identification come the type and the machine, which is 20 for PowerPC.
    let header = bytes.strip_prefix(b"\x7fELF\x01\x02");
    matches!(
        header.and_then(|rest| rest.get(10..14)),
        Some([0, 2 | 3, 0, 20])
    )
}

/// Whether a file is the unstripped copy of another.
fn is_twin(path: &str) -> bool {
    path.ends_with(".debug") || path.ends_with(".unstripped")
}

/// Prints the table of loading, names and lines, and returns what failed.
fn check_files(drawer: &Drawer, programs: &[&str], imports: &BTreeSet<&str>) -> Vec<String> {
    let results = in_parallel(programs, |path| {
        let named = visits::visit(drawer, path, imports)?;
        Ok(names::compare(
            &drawer.path(path),
            &named.addresses,
            &named.names,
        ))
    });
    let mut failures = Vec::new();
    let [mut loads, mut named, mut functions, mut lines] = <[names::Tally; 4]>::default();
    for (path, result) in programs.iter().zip(results) {
        let is_loaded = !matches!(result, Err(Failure::NotLoaded(_)));
        loads.count(is_loaded, String::new);
        if is_loaded {
            named.count(result.is_ok(), String::new);
        }
        let compared = match result {
            Ok(compared) => compared,
            Err(failure) => {
                failures.push(match failure {
                    Failure::NotLoaded(reason) => format!("{path} does not load: {reason}"),
                    Failure::NotNamed(reason) => format!("{path} is not named: {reason}"),
                });
                continue;
            }
        };
        for (what, total, tally) in [
            ("functions", &mut functions, compared.functions),
            ("lines", &mut lines, compared.lines),
        ] {
            if let Some(example) = &tally.first_difference {
                let (wrong, all) = (tally.all - tally.same, tally.all);
                failures.push(format!(
                    "{path}: {wrong} of {all} {what} differ, first {example}"
                ));
            }
            (total.all, total.same) = (total.all + tally.all, total.same + tally.same);
        }
    }
    let mut table = Table::new("Loading, names and lines", &["Check", "Tried", "Passed"]);
    for (check, tally) in [
        ("Files that load", loads),
        ("Loaded files that the profiler names", named),
        ("Instructions in the function that `nm` gives", functions),
        ("Instructions on the line that binutils give", lines),
    ] {
        let counts = [tally.all, tally.same].map(|count| Unit::Count.show(count as f64));
        table.add([check.to_owned()].into_iter().chain(counts));
    }
    println!("{table}");
    failures
}
