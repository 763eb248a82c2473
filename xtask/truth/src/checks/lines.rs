//! `LINES`, on the PC and on the Amiga. The true line of an instruction is what binutils say.

use super::figures::{Column, Needs, by_key, sum};
use crate::bounds::Bounds;
use crate::expected::{Expected, Part};
use crate::report::{Report, Row, Selection};
use crate::scenario::Symbols;
use crate::stage::{ADDRESSES, Module};
use crate::trial::{Trial, views_on_amiga, views_on_pc};
use crate::truth::module_of;
use crate::verdict::{ROUNDING, Verdict};
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::process::Command;

/// A source file without its path, and a line of it.
type Line = (String, u32);

pub fn check(trial: &Trial, verdict: &mut Verdict) -> Result<()> {
    let (stage, all) = (&trial.stage, Selection::default());
    // The stack source has no PC, and under QEMU a sample lands only where a block starts.
    let has_any_pc = trial.whole.run().text("source") != "stack";
    if !stage.scenario.has_lines() || !has_any_pc || stage.scenario.run.machine == "qemu" {
        return Ok(());
    }
    let report = match stage.scenario.view.on_amiga {
        true => views_on_amiga(stage, &all, &["lines"])?,
        false => views_on_pc(stage, &all, &["--lines", "--symbols=../amiga"])?,
    };
    let report = report.context("LINES has no report")?;
    verdict.context = "report lines".into();
    let rows = report.rows("lines");
    let whole = Bounds::exactly(sum(report.rows("functions"), "self"));
    let whole = whole.widened(rows.clone().count() as f64 * ROUNDING);
    let busy = rows.filter(|it| stage.module(it.text("module")).is_some());
    let others = report.rows("functions");
    let others = sum(
        others.filter(|it| stage.module(it.text("module")).is_none()),
        "self",
    );
    verdict.exact(
        "wholes.sum",
        "self of all lines",
        sum(busy, "self") + others,
        whole,
    );

    let addresses = std::fs::read_to_string(stage.root.join(ADDRESSES))?;
    let expected = Expected::new(trial, &trial.whole);
    for module in stage.modules.iter().filter(|it| it.build.has_lines()) {
        let times = true_times(trial, module, &addresses)?;
        lines(&expected, &report, module, &times, verdict);
    }
    Ok(())
}

/// The seconds of each line while sampling was on. `None` has the code without lines.
fn true_times(
    trial: &Trial,
    module: &Module,
    addresses: &str,
) -> Result<BTreeMap<Option<Line>, f64>> {
    let instructions = Vec::from_iter(addresses.lines().filter_map(|line| {
        let (runs, rest) = line.split_once(' ')?;
        let address = rest.split_once(' ').filter(|it| it.1 == module.name)?.0;
        Some((hexadecimal(address)?, runs.parse::<f64>().ok()?))
    }));
    let (table, mut times) = (line_table(module)?, BTreeMap::new());
    for (address, runs) in instructions {
        let line = (table.range(..=address).next_back()).and_then(|row| row.1.clone());
        *times.entry(line).or_default() += runs * trial.truth.instruction;
    }
    Ok(times)
}

fn hexadecimal(text: &str) -> Option<u32> {
    u32::from_str_radix(text.trim_start_matches("0x"), 16).ok()
}

/// The line that begins at each address. `addr2line` would not do: in DWARF 5 it gives the unit's own
/// file for code at the unit's start that is from a header.
fn line_table(module: &Module) -> Result<BTreeMap<u32, Option<Line>>> {
    let mut command = Command::new("powerpc-linux-gnu-readelf");
    command.args(["--wide", "--debug-dump=decodedline"]);
    let output = command.arg(&module.unstripped).output()?;
    ensure!(output.status.success(), "readelf has failed");
    let (mut table, mut last) = (BTreeMap::new(), None);
    for row in str::from_utf8(&output.stdout)?.lines() {
        let [file, number, address, ..] = Vec::from_iter(row.split_whitespace())[..] else {
            continue;
        };
        let Some(address) = hexadecimal(address).filter(|_| address.starts_with('0')) else {
            continue;
        };
        // The end of one sequence may be listed after the start of the next.
        let is_end = number == "-";
        if !is_end || last == Some(address) || !table.contains_key(&address) {
            let name = file.rsplit('/').next().unwrap_or(file);
            let number = number.parse().ok().filter(|&it| it != 0);
            table.insert(address, number.map(|it| (name.to_owned(), it)));
        }
        last = (!is_end).then_some(address);
    }
    Ok(table)
}

fn lines(
    expected: &Expected,
    report: &Report,
    module: &Module,
    times: &BTreeMap<Option<Line>, f64>,
    verdict: &mut Verdict,
) {
    let line = |row: Row| {
        let file = row.text("file").rsplit('/').next()?;
        Some((file.to_owned(), row.known("line")? as u32))
    };
    let rows = report.rows("lines");
    let rows = rows.filter(|row| row.text("module") == module.name && row.number("self") > 0.0);
    let mut rows = by_key(rows.map(|row| (line(row), row)));
    for line in rows.keys().flatten() {
        let is_true = times.contains_key(&Some(line.clone()));
        verdict.require("invented.line", is_true, || {
            format!("{line:?} of {} never ran", module.name)
        });
    }
    // The profiler may not look for the unstripped copy of a stripped file.
    if module.build.symbols == Symbols::Stripped && rows.keys().all(Option::is_none) {
        return;
    }
    let column = Column {
        expected,
        table: "lines",
        member: "self",
        needs: Needs::Function,
    };
    // Any line may have all that ran in a pause, or where the source cannot see.
    let is_its = |part: &Part| {
        part.path
            .last()
            .is_some_and(|it| module_of(it) == module.name)
    };
    let unseen = times.values().sum::<f64>() * expected.scale.least - column.truth(is_its).least;
    for (line, &time) in times {
        let mut truth = expected.scale * time;
        truth.least = (truth.least - unseen.max(0.0)).max(0.0);
        let rows = rows.remove(line).unwrap_or_default();
        column.judge(&(&module.name, line), &rows, truth, verdict);
    }
}
