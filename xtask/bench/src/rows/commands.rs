//! Every command of `hieronymus-host` that reads a recording: how it grows, and beside Go's `pprof`.

use crate::pc::{Pc, Usage};
use crate::runs::output_of;
use crate::table::{Measure, Results, Table, Target, Unit, verdict};
use std::path::Path;
use std::process::Command;

const REPEATS: usize = 3;
/// How much faster than its input and output a cost may grow, for sorting and the CPU's caches.
const SLACK: f64 = 1.5;

/// Each command's name and line, in which `@` is the recording and `@2` one of another seed. Then the
/// options with which Go's `pprof` does the nearest job, if it has one.
#[rustfmt::skip]
const COMMANDS: [(&str, &str, Option<&str>); 16] = [
    ("report", "report @", Some("-top")),
    ("report --tree", "report @ --tree", None),
    ("report --callers", "report @ --callers function_7", None),
    ("report --histogram", "report @ --histogram", None),
    ("annotate", "annotate @ function_7", None),
    ("view", "view @ -o -", Some("-dot")),
    ("export folded", "export @ --format folded", Some("-traces")),
    ("export flamegraph", "export @ --format flamegraph", Some("-dot")),
    ("export pprof", "export @ --format pprof", Some("-proto")),
    ("export firefox", "export @ --format firefox", Some("-raw")),
    ("export gperftools", "export @ --format gperftools", Some("-raw")),
    ("export gmon", "export @ --format gmon", Some("-callgrind")),
    ("export csv", "export @ --format csv", Some("-top")),
    ("diff", "diff @ @2", Some("-top -diff_base=rec2.pb.gz")),
    ("diff --flamegraph", "diff @ @2 --flamegraph -", None),
    ("listen", "listen --port 0 -o stream <@", None),
];
/// The commands that have a limit at a depth of 950.
const LIMITED: [&str; 4] = [
    "view",
    "export flamegraph",
    "export pprof",
    "export firefox",
];

/// Samples, functions and depth: the small recording, and ten times each.
const SHAPES: [[u32; 3]; 4] = [
    [60_000, 4000, 95],
    [600_000, 4000, 95],
    [60_000, 40_000, 95],
    [60_000, 4000, 950],
];

/// Writes `rec` and `rec2`.
fn record(pc: &Pc, [samples, functions, depth]: [u32; 3]) {
    for (file, seed) in [("rec", 0), ("rec2", 1)] {
        pc.synthetic(&format!("{samples} {file} {functions} {depth} {seed}"));
    }
}

fn usage(pc: &Pc, line: &str) -> Usage {
    let host = pc.program("hieronymus-host");
    pc.usage(&host, &line.replace('@', "rec"), REPEATS)
}

pub fn growth(results: &mut Results) {
    let pc = Pc::build();
    let by_shape = SHAPES.map(|shape| {
        record(&pc, shape);
        (pc.size("rec"), COMMANDS.map(|it| usage(&pc, it.1)))
    });
    let mut table = Table::new(
        "How the PC's commands grow: time, memory, and in brackets the input or output",
        &[
            "Command",
            "Small",
            "10× the samples",
            "10× the functions",
            "10× the depth",
            "Met",
        ],
    );
    let [(small_size, small), larger @ ..] = &by_shape;
    for (at, (name, ..)) in COMMANDS.into_iter().enumerate() {
        let (small, mut is_met) = (small[at], true);
        let first = format!(
            "{:.3} s, {}",
            small.seconds,
            Unit::Megabytes.show(small.bytes)
        );
        let mut cells = vec![format!("`{name}`"), first];
        for (size, usages) in larger {
            let (time, memory) = (
                usages[at].seconds / small.seconds,
                usages[at].bytes / small.bytes,
            );
            let data = (size / small_size).max(usages[at].written / small.written);
            is_met &= time.max(memory) <= SLACK * data;
            cells.push(format!("{time:.1}×, {memory:.1}× ({data:.1}×)"));
        }
        table.add(cells.into_iter().chain([verdict(is_met).into()]));

        let deep = larger[2].1[at];
        if LIMITED.contains(&name) {
            let title = format!("`{name}` of 60,000 samples at a depth of 950, seconds of CPU");
            results.single(
                Measure::new(title, Unit::Fine, Target::Under(2.0)),
                deep.seconds,
            );
            results.single(
                Measure::new("… memory", Unit::Megabytes, Target::Under(300e6)),
                deep.bytes,
            );
        }
    }
    results.detail(table);
}

pub fn beside_pprof(results: &mut Results) {
    let pc = Pc::build();
    record(&pc, [600_000, 40_000, 15]);
    for file in ["rec", "rec2"] {
        let export = format!("export {file} --format pprof -o {file}.pb.gz");
        pc.usage(&pc.program("hieronymus-host"), &export, 1);
    }
    let pprof = output_of(Command::new("go").args(["tool", "-n", "pprof"]));
    let mut table = Table::new(
        "Beside Go's `pprof`, on 600,000 samples of 40,000 functions",
        &[
            "Command", "Ours", "`pprof`", "Theirs", "Speed", "Target", "Met",
        ],
    );
    let mut measured = std::collections::BTreeMap::new();
    for (name, line, options) in COMMANDS {
        let Some(options) = options else { continue };
        let theirs = *measured.entry(options).or_insert_with(|| {
            let line = format!("-symbolize=none {options} rec.pb.gz");
            pc.usage(Path::new(pprof.trim()), &line, 1)
        });
        let ours = usage(&pc, line);
        let (speed, target) = (
            theirs.seconds / ours.seconds,
            if name == "report" { 20.0 } else { 10.0 },
        );
        let show = |it: Usage| format!("{:.2} s, {}", it.seconds, Unit::Megabytes.show(it.bytes));
        table.add([
            format!("`{name}`"),
            show(ours),
            format!("`{}`", options.split('=').next().unwrap_or_default()),
            show(theirs),
            format!("{speed:.1}×"),
            format!("≥ {target}×"),
            verdict(speed >= target).into(),
        ]);
    }
    results.detail(table);
}
