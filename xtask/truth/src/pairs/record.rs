//! Builds a program and records one run of it.

use super::program::{Program, SPEED};
use super::source;
use crate::stage::Programs;
use anyhow::{Context, Result, ensure};
use hieronymus_tests::{Drawer, Guest, with_library_header};
use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};

const NEIGHBOUR: &str = r#"#include "amiga.h"
int main(void) { for (;;) __asm__ volatile(".rept 255\nnop\n.endr"); }"#;

/// How a program is run.
#[derive(Clone, Copy)]
pub struct Setting {
    pub machine: &'static str,
    pub seed: u64,
    pub more_frames: u32,
    /// Whether an unrelated program is busy all the while.
    pub has_neighbour: bool,
}

/// A recording, and the simulator's truth about its job.
pub struct Recorded {
    pub path: PathBuf,
    pub running: f64,
    pub elapsed: f64,
}

/// Leaves `STEM.rec` and `STEM.json`, or takes those that are there.
pub fn record(
    programs: &Programs,
    program: &Program,
    setting: Setting,
    stem: &Path,
) -> Result<Recorded> {
    let (path, truth) = (stem.with_extension("rec"), stem.with_extension("json"));
    if !path.exists() {
        fs::write(&path, simulate(programs, program, setting, &truth)?)?;
    }
    let truth: Value = serde_json::from_slice(&fs::read(truth)?)?;
    let tasks = truth["tasks"].as_array().into_iter().flatten();
    let job = Vec::from_iter(tasks.filter(|it| it["task"] == "app"));
    ensure!(!job.is_empty(), "the job did not run: {truth}");
    Ok(Recorded {
        path,
        running: job.iter().filter_map(|it| it["running"].as_f64()).sum(),
        elapsed: truth["seconds"]
            .as_f64()
            .context("no seconds in the truth")?,
    })
}

fn simulate(
    programs: &Programs,
    program: &Program,
    setting: Setting,
    truth: &Path,
) -> Result<Vec<u8>> {
    let (build, drawer) = (tempfile::tempdir()?, Drawer::new());
    let file = if program.is_cpp { "app.cpp" } else { "app.c" };
    let guest = with_library_header(Guest::new("app").source(file, source::write(program)));
    let built = guest.opt(program.level).flags("-w").build_in(build.path());
    let mut sim = (drawer.sim().install(&built).file("data", []))
        .machine(setting.machine)
        .seed(setting.seed)
        .option("--mips", SPEED / 1e6)
        .option("--truth-states", truth.display())
        .arg("profile")
        .arg(&format!("run=app {}", setting.more_frames))
        .args("to=rec top=1");
    if let Some(other) = &programs.other {
        sim = sim.option("--program", other.join("hieronymus").display());
    }
    if setting.has_neighbour {
        sim = sim
            .install(&Guest::c("other", NEIGHBOUR).build())
            .start("other");
    }
    if program.functions.iter().any(|it| it.waiting > 0.0) {
        sim = sim.arg("waits");
    }
    if program.functions.iter().any(|it| it.reading > 0.0) {
        sim = sim.arg("count=dos.library");
    }
    let run = sim.run();
    ensure!(run.code == 0, "{run}");
    Ok(drawer.read("rec"))
}
