//! The programs in tests/guests/counting, and a reader of the report's tables.

use hieronymus_tests::{Built, Guest, Run, Sim};

pub fn guest(name: &str) -> Guest {
    let guest = Guest::new(name)
        .file("counting/probe.h")
        .file("counting/driving.h");
    let guest = guest.file(format!("counting/{name}.c"));
    guest.flags("-mhard-float -fno-builtin -Wl,--no-warn-mismatch")
}

pub fn program(name: &str) -> Built {
    guest(name).build()
}

/// The report's words on one line.
pub fn prose(run: &Run) -> String {
    Vec::from_iter(run.stdout.split_whitespace()).join(" ")
}

/// `probe.c` under any name.
pub fn library(name: &str, flags: &str) -> Built {
    let guest = Guest::new(name).file("counting/probe.c").library();
    let guest = guest
        .flags("-mhard-float -Wl,--no-warn-mismatch")
        .flags(flags);
    guest.flags(&format!("-DNAME=\"{name}\"")).build()
}

/// A machine that has `caller`, `probe.library` and `cloned.library`.
pub fn machine() -> Sim {
    (Sim::new().timeout(4000.0).install(&program("caller")))
        .install(&library("probe.library", ""))
        .install(&library("cloned.library", "-DCLONED"))
}

/// The words of the row that ends in `name`, and of the callers' rows under it.
#[track_caller]
pub fn rows<'a>(run: &'a Run, name: &str) -> Vec<Vec<&'a str>> {
    let tables = run
        .stdout
        .split("\n\n")
        .filter(|it| it.contains(", and who "));
    let mut lines = tables
        .flat_map(str::lines)
        .skip_while(|line| !line.ends_with(name));
    let first = lines
        .next()
        .unwrap_or_else(|| panic!("no row for {name} in {run}"));
    let rows = [first]
        .into_iter()
        .chain(lines.take_while(|line| line.contains(" < ")));
    rows.map(|line| line.split_whitespace().collect()).collect()
}

/// The calls of a counted function, and of it by each caller.
#[track_caller]
pub fn calls(run: &Run, function: &str) -> (u64, Vec<(String, u64)>) {
    let rows = rows(run, function);
    let mut rows =
        (rows.iter()).map(|row| (row[row.len() - 1].to_owned(), row[0].parse().unwrap()));
    (rows.next().unwrap().1, rows.collect())
}

/// A report that was printed as JSON.
#[track_caller]
pub fn json_of(run: &Run) -> serde_json::Value {
    serde_json::from_str(&run.stdout).unwrap_or_else(|error| panic!("{error} in {run}"))
}
