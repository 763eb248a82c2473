//! Programs and readers of the report that several tests share.

use hieronymus_tests::{Built, Guest, Run, with_library_header};

/// The sources that give the exact PC, each with a machine that has it.
pub const EXACT: [(&str, &str); 2] = [("monitor", "x5000"), ("timer", "sam460")];

/// A C program from the text after its `#include`.
pub fn c(name: &str, source: &str) -> Guest {
    Guest::c(name, &format!("#include \"amiga.h\"\n{source}"))
}

/// The same for a program that uses `hieronymus.library`.
pub fn marking(name: &str, source: &str) -> Guest {
    with_library_header(c(name, &format!("#include \"hieronymus.h\"\n{source}")))
}

/// The report of a run with `FORMAT=json`.
#[track_caller]
pub fn json(run: &Run) -> serde_json::Value {
    serde_json::from_str(&run.stdout).unwrap_or_else(|error| panic!("{error} in {run}"))
}

/// Spins for ever in `NAME_work`.
pub fn spinner(name: &str) -> Guest {
    c(
        name,
        &format!(
            "NOINLINE void {name}_work(void) {{ burn(100000); }} int main(void) {{ for (;;) {name}_work(); }}"
        ),
    )
}

/// Spins in `NAME_work` for as many hundred thousand instructions as its argument says.
pub fn job(name: &str) -> Built {
    let source = format!(
        "NOINLINE void {name}_work(void) {{ burn(100000); }}
        int main(int argc, char **argv) {{
            for (int left = number(argv[1]); left; left--) {name}_work();
            print(\"{name} is done\\n\");
            return 0;
        }}"
    );
    c(name, &source).build()
}

/// The numbers on the first line of the output that holds `text`.
#[track_caller]
pub fn numbers(run: &Run, text: &str) -> Vec<f64> {
    let line = run.stdout.lines().find(|line| line.contains(text));
    let line = line.unwrap_or_else(|| panic!("no line has `{text}` in:\n{}", run.stdout));
    line.split_whitespace()
        .filter_map(|word| {
            word.trim_matches(['%', ',', '(', ')', ';', ':'])
                .replace(',', "")
                .parse()
                .ok()
        })
        .collect()
}

/// Asserts that `value` is within `tolerance` of `expected`.
#[track_caller]
pub fn assert_near(what: &str, value: f64, expected: f64, tolerance: f64) {
    assert!(
        (value - expected).abs() <= tolerance,
        "{what} is {value}, not {expected} ± {tolerance}"
    );
}

/// The figures of a text report's header.
pub struct Header {
    pub seconds: f64,
    pub rate: f64,
    pub samples: f64,
    pub lost: f64,
}

#[track_caller]
pub fn header(run: &Run) -> Header {
    let (source, samples) = (numbers(run, "samples a second"), numbers(run, " taken, "));
    Header {
        seconds: source[0],
        rate: source[1],
        samples: samples[0],
        lost: samples[1],
    }
}
