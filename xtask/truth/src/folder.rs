//! The folder that a failing seed leaves.

use crate::checks::judge;
use crate::scenario::Scenario;
use crate::stage::{ADDRESSES, Programs, RECORDING, Stage};
use crate::verdict::Verdict;
use anyhow::{Context, Result};
use std::fs;
use std::path::Path;

const SCENARIO: &str = "scenario.json";

pub fn load(folder: &Path) -> Result<Scenario> {
    let path = folder.join(SCENARIO);
    let text =
        fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    serde_json::from_str(&text).with_context(|| format!("{} is no scenario", path.display()))
}

/// Leaves the sources, the programs, the faults, and a script that repeats the run.
pub fn save(scenario: &Scenario, programs: &Programs, folder: &Path) -> Result<Verdict> {
    if folder.join(SCENARIO).exists() {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir_all(folder)?;
    fs::write(
        folder.join(SCENARIO),
        serde_json::to_string_pretty(scenario)? + "\n",
    )?;
    let verdict = judge(scenario, programs, folder);
    let faults = verdict
        .faults
        .iter()
        .map(|it| format!("{}: {}\n", it.check, it.text));
    fs::write(folder.join("faults.txt"), String::from_iter(faults))?;

    let stage = Stage {
        scenario,
        programs,
        root: folder,
        modules: Vec::new(),
    };
    let arguments = String::from_iter(
        stage
            .profile_arguments()
            .iter()
            .map(|it| format!(" '{it}'")),
    );
    let script = format!(
        "#!/bin/sh\n# Repeats the run that faults.txt is about. It prints the report, and writes the truth to\n\
         # `timeline`. SIM may name another simulator.\n\
         cd \"$(dirname \"$0\")\" || exit\nrm -f amiga/{RECORDING}\nexec \"${{SIM:-{}}}\"{arguments}\n",
        programs.simulator.display()
    );
    fs::write(folder.join("run.sh"), script)?;
    // The script makes the large files again.
    _ = fs::remove_file(folder.join("timeline"));
    _ = fs::remove_file(folder.join(ADDRESSES));
    _ = fs::remove_dir_all(folder.join("pc"));
    for unit in fs::read_dir(folder.join("build")).into_iter().flatten() {
        for file in fs::read_dir(unit?.path())? {
            let path = file?.path();
            if !path
                .extension()
                .is_some_and(|it| it == "c" || it == "cpp" || it == "h")
            {
                fs::remove_file(path)?;
            }
        }
    }
    Ok(verdict)
}
