//! Holds the profiler's figures to the simulator's truth, on programs that are drawn at random.
//!
//! A seed gives a [`scenario`]. It is built and run on a [`stage`], which makes a [`trial`]: the
//! [`truth`], and some of the profiler's reports. The [`checks`] compare them. docs/robustness.md has
//! the method.
//!
//! The checker knows the profiler only by its manual and its output. To check a new feature, add a
//! file to `checks`, and one to `scenario/themes` if it needs programs of its own.

pub mod bounds;
pub mod checks;
pub mod expected;
pub mod folder;
pub mod names;
pub mod pairs;
pub mod pool;
pub mod report;
pub mod scenario;
pub mod shrink;
pub mod stage;
pub mod trial;
pub mod truth;
pub mod verdict;

use scenario::Scenario;
use stage::Programs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use verdict::Verdict;

/// Runs a scenario in a temporary folder, and makes every check.
pub fn judge(scenario: &Scenario, programs: &Programs) -> Verdict {
    let folder = tempfile::tempdir().expect("a temporary directory");
    // The test kit panics, with the compiler's messages, if a source cannot be built.
    let judged = catch_unwind(AssertUnwindSafe(|| {
        checks::judge(scenario, programs, folder.path())
    }));
    judged.unwrap_or_else(|_| {
        let mut verdict = Verdict::default();
        verdict.require("checker", false, || "the checker has panicked");
        verdict
    })
}

/// Judges scenarios in so many threads, and shows each verdict to `take` as it comes.
pub fn judge_all(
    scenarios: &[Scenario],
    programs: &Programs,
    jobs: usize,
    take: impl FnMut(&Scenario, Verdict),
) {
    in_threads(scenarios, jobs, |it| judge(it, programs), take);
}

/// Works on the items in so many threads, and shows each result to `take` as it comes.
pub fn in_threads<T: Sync, R: Send>(
    items: &[T],
    jobs: usize,
    work: impl Fn(&T) -> R + Sync,
    mut take: impl FnMut(&T, R),
) {
    let (next, work, (sender, results)) = (&AtomicUsize::new(0), &work, mpsc::channel());
    std::thread::scope(|scope| {
        for sender in vec![sender; jobs] {
            scope.spawn(move || {
                while let Some(item) = items.get(next.fetch_add(1, Ordering::Relaxed)) {
                    _ = sender.send((item, work(item)));
                }
            });
        }
        results.iter().for_each(|(item, result)| take(item, result));
    });
}
