//! Beside busy tasks, frames and zones take about as long as they do without the profiler.

use crate::bounds::Bounds;
use crate::scenario::{PROGRAM, Start};
use crate::trial::Trial;
use crate::truth::timing::Timing;
use crate::truth::{Priority, Span, State, Truth};
use crate::verdict::Verdict;
use anyhow::{Result, ensure};

/// The theme whose programs do the same in every frame, so that two runs can be compared.
pub const THEME: &str = "busy-neighbours";
const TOLERANCE: f64 = 0.25;

pub fn check(trial: &Trial, verdict: &mut Verdict) -> Result<()> {
    let (stage, run) = (&trial.stage, &trial.stage.scenario.run);
    if stage.scenario.theme != THEME {
        return Ok(());
    }
    let sleeper = stage.sleeper(run.seconds);
    let (file, role) = sleeper.split_once(' ').unwrap_or_default();
    let mut arguments = stage.machine_options(Start::ProgramAt(0.0));
    arguments.extend([
        format!("--program=amiga/{file}"),
        "--truth-timeline=alone".into(),
        role.into(),
    ]);
    let output = stage.simulate(&arguments)?;
    ensure!(
        output.code == Some(0),
        "the run without the profiler failed:\n{}",
        output.errors
    );
    let timing = Timing::new(&Truth::parse(&std::fs::read_to_string(
        stage.root.join("alone"),
    )?)?);

    let mut compare = |table: &str, times: Vec<f64>| {
        let row = trial
            .whole
            .rows(table)
            .find(|row| row.text("task") == PROGRAM);
        if let Some(stated) = row
            .and_then(|row| row.known("mean"))
            .filter(|_| times.len() >= 5)
        {
            let alone = times.iter().sum::<f64>() / times.len() as f64;
            let allowed = Bounds::new(1.0 - TOLERANCE, 1.0 + TOLERANCE) * alone;
            let what = format!("the mean of {table}, which is {alone:.6} without the profiler,");
            verdict.exact(&format!("disturbance.{table}"), what, stated, allowed);
        }
    };
    let frames = timing.frame_ends.values().flat_map(|it| it.array_windows());
    compare(
        "frames",
        Vec::from_iter(frames.map(|[a, b]| b.start - a.start)),
    );
    let zones = timing.zones.iter().map(|it| it.end.start - it.begin.end);
    compare("zones", Vec::from_iter(zones.filter(|it| it.is_finite())));
    Ok(())
}

/// Whether a task's frame and zone times may be unknown: the system takes no turn back, and
/// another task has had its priority.
pub fn may_withhold_times(trial: &Trial, task: usize) -> bool {
    let (truth, run) = (&trial.truth, &trial.stage.scenario.run);
    let is_equal = |it: &Priority| it.task != task && !truth.tasks[it.task].is_profiler;
    run.has_quirk("priority-keeps-place")
        && !run.has_quirk("preempted-first")
        && truth.priorities.iter().any(is_equal)
}

/// The longest turn of the collector's in a span, if the report must tell of it: it takes a tenth of
/// the span, and as long as a hundred interrupts.
pub fn collector_within(trial: &Trial, span: Span) -> Option<f64> {
    const INTERRUPT: f64 = 1500.0;
    let truth = &trial.truth;
    let turns = truth
        .spells
        .iter()
        .filter(|it| it.state == State::Running && span.covers(it.span));
    let turns = turns.filter(|it| truth.tasks[it.task].name.ends_with(" collector"));
    let longest = turns.map(|it| it.span.length()).fold(0.0, f64::max);
    (longest > span.length() / 10.0 && longest > 100.0 * INTERRUPT * truth.instruction)
        .then_some(longest)
}
