//! The full robustness sweep. Its cases are the tests in tests/tests/robust, which an ordinary run
//! only takes a few of.

use crate::project::Project;
use crate::setup::{self, Purpose};
use crate::test;
use anyhow::{Result, ensure};
use clap::ValueEnum;
use std::time::Instant;

#[derive(Clone, Copy, ValueEnum)]
pub enum Group {
    /// Every OS call that may fail, fails once
    Calls,
    /// Memory runs out at every allocation
    Memory,
    /// Ctrl-C at any moment
    Breaks,
    /// Every quirk on every machine
    Quirks,
    /// Hostile neighbours
    Neighbours,
    /// Damaged files and monstrous names
    Damage,
    /// An hour with flat memory, and the worst stack use
    Endurance,
}

pub fn run_all(project: &Project, groups: &[Group]) -> Result<()> {
    setup::ensure(Purpose::Tests)?;
    test::build(project)?;
    let groups = match groups {
        [] => Group::value_variants(),
        _ => groups,
    };
    let mut failed = Vec::new();
    for group in groups {
        let value = group.to_possible_value().expect("no group is hidden");
        let (name, start) = (value.get_name(), Instant::now());
        let mut cargo = test::cargo(project, "test --quiet --workspace --no-fail-fast");
        // Each of these tests uses every core, and prints its counts.
        (cargo.env("HIERONYMUS_SWEEP", "full"))
            .args(["--test", "robust", "--", "--nocapture", "--test-threads=1"])
            .arg(format!("{name}::"));
        eprintln!("== {name}");
        let passed = cargo.status()?.success();
        let verdict = if passed { "passed" } else { "FAILED" };
        eprintln!("== {name}: {verdict} in {} s", start.elapsed().as_secs());
        failed.extend((!passed).then(|| name.to_owned()));
    }
    ensure!(
        failed.is_empty(),
        "these groups failed: {}",
        failed.join(", ")
    );
    Ok(())
}
