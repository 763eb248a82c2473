//! What the profiler costs, and what it must leave as it was.

use crate::bounds::Bounds;
use crate::trial::Trial;
use crate::truth::Span;
use crate::truth::window::Window;
use crate::verdict::Verdict;
use anyhow::Result;

/// The stated cost may be off by so much of the true one.
const TOLERANCE: f64 = 0.1;
/// The samples of four slots may fall anywhere in those, at each end of the run and of a pause.
const SLOTS_AHEAD: f64 = 4.0;

pub fn check(trial: &Trial, verdict: &mut Verdict) -> Result<()> {
    let (truth, run) = (&trial.truth, trial.whole.run());
    // The run begins a moment before the interrupt is armed.
    let sampled = trial.clock.sampled;
    let whole = Span::new(trial.clock.instant(0.0).start, sampled.end);
    // The interrupt may be disarmed a while after the duration.
    let end = trial.clock.instant(run.number("until")).start;
    let sampled = Span::new(sampled.start, sampled.end.min(end));
    let cost_in = |window: Window| {
        let costs = truth.overheads.iter().map(|overhead| {
            let is_sure = f64::from(overhead.is_profilers);
            let is_possible = f64::from(overhead.is_profilers || overhead.is_interrupt);
            window.overlap(overhead.span) * Bounds::new(is_sure, is_possible)
        });
        costs.sum::<Bounds>()
    };
    let all = Window {
        opens: Span::new(whole.start, sampled.start),
        closes: Span::new(sampled.end, whole.end),
    };
    // Sampling goes on while a program pauses the profile, and some of its work is put off into or out of a pause.
    let elapsed = run.number("elapsed");
    let of_all = cost_in(all) * (1.0 / (elapsed + run.number("paused")));
    let counted: Bounds = all.without(&trial.pauses).into_iter().map(cost_in).sum();
    let of_counted = counted * (1.0 / elapsed);
    let cost = Bounds::new(
        of_all.least.min(of_counted.least),
        of_all.most.max(of_counted.most),
    );
    let allowed = cost * Bounds::new(1.0 - TOLERANCE, 1.0 + TOLERANCE);
    verdict.exact(
        "run.own_cost",
        "own_cost, which may be a tenth off,",
        run.number("own_cost"),
        allowed,
    );

    // With `LAST`, interrupts come from the recording's very start.
    let is_cut = trial.whole_run.sampled.start < sampled.start;
    let first = if is_cut { whole.start } else { sampled.start };
    let due = truth.samples.iter().filter(|&&time| time >= first).count() as f64;
    // The last interrupts may come after the duration.
    let counted = run.number("samples") + run.number("lost");
    verdict.exact(
        "run.samples",
        "taken and lost samples",
        counted,
        Bounds::new(0.0, due),
    );

    if !trial.whole.counts_events() {
        let most = run.number("rate") + SLOTS_AHEAD * (2 + 2 * trial.pauses.len()) as f64 / elapsed;
        let (what, stated) = ("the samples a second", run.number("achieved_rate"));
        verdict.exact("run.achieved_rate", what, stated, Bounds::new(0.0, most));
    }

    for (index, change) in truth.priorities.iter().enumerate() {
        let (task, earlier) = (&truth.tasks[change.task], &truth.priorities[..index]);
        let former = earlier.iter().rfind(|it| it.task == change.task);
        if let Some(former) = former.filter(|_| change.is_set_by_profiler && !task.is_profiler) {
            let text = || {
                format!(
                    "the priority of {} went from {} to {}",
                    task.name, former.value, change.value
                )
            };
            verdict.require("priorities", former.value == change.value, text);
        }
    }
    Ok(())
}
