//! Holds the verdicts of `diff` to pairs of builds whose difference is known.
//!
//! A seed gives a [`program`], and five pairs that share one recording of it as their earlier run.

mod change;
mod placing;
mod program;
mod record;
mod source;
mod tally;

use crate::stage::Programs;
use anyhow::{Context, Result, ensure};
use change::{Plant, Time};
use fastrand::Rng;
use program::{Frames, Program};
use record::{Recorded, Setting, record};
use serde_json::Value;
use std::ops::RangeInclusive;
use std::path::Path;
use std::process::Command;
pub use tally::{Outcome, Pair, Tally};

/// How much slower the job must truly be, for a pair to count.
const HARMLESS: RangeInclusive<f64> = -1.0..=0.01;
const PLANTED: RangeInclusive<f64> = 0.04..=0.06;
/// Two of these have no performance monitor.
const MACHINES: [&str; 6] = ["x5000", "x5000", "g4", "a1222", "sam460", "x1000"];

/// The later run of a pair.
struct Later {
    program: Program,
    is_rebuilt: bool,
    plant: Option<Plant>,
}

impl Later {
    fn draw(rng: &mut Rng, program: &Program, index: u64) -> Self {
        let mut program = program.clone();
        let plant = (index > 3).then(|| change::plant(rng, &mut program));
        let is_rebuilt = match &plant {
            None => index > 1,
            Some(plant) => plant.time == Time::Running && rng.u8(0..4) == 0,
        };
        if is_rebuilt {
            let kept = plant.as_ref().and_then(|it| it.function);
            change::rebuild(rng, &mut program, kept);
        }
        Self {
            program,
            is_rebuilt,
            plant,
        }
    }

    fn kind(&self) -> String {
        let Some(plant) = &self.plant else {
            return ["The same build", "A harmless rebuild"][usize::from(self.is_rebuilt)].into();
        };
        let time = match plant.time {
            Time::Running => "running",
            Time::Waiting => "waiting",
            Time::Calls => "calls",
        };
        let place = plant.function.map_or("all functions", |_| "one function");
        let rebuilt = if self.is_rebuilt {
            ", and a rebuild"
        } else {
            ""
        };
        format!("More {time} in {place}{rebuilt}")
    }
}

/// Judges the pairs of a seed. Recordings that are in `folder` already are not made again.
pub fn judge(seed: u64, programs: &Programs, folder: &Path) -> Result<Vec<Pair>> {
    let rng = &mut Rng::with_seed(seed);
    let program = Program::draw(rng);
    let usual = Setting {
        machine: MACHINES[rng.usize(..MACHINES.len())],
        seed: 6 * seed,
        more_frames: 0,
        has_neighbour: false,
    };
    let stem = |index| folder.join(format!("{seed}-{index}"));
    let before = record(programs, &program, usual, &stem(0))?;
    let pair = |index| {
        let later = Later::draw(rng, &program, index);
        let only_runs = (later.plant.as_ref()).is_none_or(|it| it.time == Time::Running);
        let setting = Setting {
            seed: usual.seed + index,
            more_frames: program.frames().map_or(0, |_| rng.u32(0..3)),
            has_neighbour: only_runs && rng.u8(0..10) == 0,
            ..usual
        };
        let after = record(programs, &later.program, setting, &stem(index))?;
        let slowed = slowed(&program, [&before, &after], setting);
        let json = diff(programs, &before.path, &after.path)?;
        let fails = json["verdict"] == "slower";
        let outcome = match &later.plant {
            None if !HARMLESS.contains(&slowed) => Outcome::LeftOut,
            None if fails => Outcome::Failed,
            None => Outcome::Passed,
            Some(_) if !PLANTED.contains(&slowed) => Outcome::LeftOut,
            Some(_) if !fails => Outcome::Missed,
            Some(plant) if placing::is_placed(&json, &later.program, plant) => Outcome::Placed,
            Some(_) => Outcome::Misplaced,
        };
        let function = later.plant.as_ref().and_then(|it| it.function);
        Ok(Pair {
            name: format!("{seed}-{index}"),
            kind: later.kind(),
            function: function.map(|at| program.functions[program.holder(at)].name.clone()),
            slowed,
            outcome,
        })
    };
    (1..=5).map(pair).collect()
}

/// The true growth of the job's running or elapsed time, whichever is more, as a part of its length.
/// Further frames and a neighbour's turns are no growth.
fn slowed(program: &Program, [before, after]: [&Recorded; 2], setting: Setting) -> f64 {
    let (work, more) = (program.frame_work(), f64::from(setting.more_frames));
    let is_locked = program.frames().and_then(|it| it.frames) == Some(Frames::Locked);
    let running = after.running - before.running - more * work;
    let elapsed = match setting.has_neighbour {
        true => running,
        false => after.elapsed - before.elapsed - more * if is_locked { 1.0 / 60.0 } else { work },
    };
    running.max(elapsed) / before.elapsed
}

fn diff(programs: &Programs, before: &Path, after: &Path) -> Result<Value> {
    let mut host = Command::new(&programs.host);
    host.args(["diff", "--no-cache", "--format=json"]);
    let output = host.args([before, after]).output();
    let output = output.with_context(|| format!("could not run {host:?}"))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    let json: Value =
        serde_json::from_slice(&output.stdout).with_context(|| format!("{host:?}: {errors}"))?;
    let code = i32::from(json["verdict"] == "slower");
    ensure!(
        output.status.code() == Some(code),
        "{host:?} ended with {}: {errors}",
        output.status
    );
    Ok(json)
}
