//! How strong the causes of the findings on files are, in thresholds.

use super::counts::{Weighed, calls_by_file, count_of, seconds_of};
use crate::bounds::Bounds;
use crate::expected::Expected;
use crate::truth::Span;
use crate::truth::files::Operation;
use std::collections::BTreeMap;

/// Measures a cause in some calls.
type Measure<'a> = &'a dyn Fn(&Calls) -> Bounds;

struct Calls<'a> {
    expected: &'a Expected<'a>,
    all: Vec<&'a Weighed<'a>>,
}

fn weaker(a: Bounds, b: Bounds) -> Bounds {
    Bounds::new(a.least.min(b.least), a.most.min(b.most))
}

/// A cause is not sure unless `is_clear`.
fn only_if(strength: Bounds, is_clear: bool) -> Bounds {
    Bounds::new(if is_clear { strength.least } else { 0.0 }, strength.most)
}

impl Calls<'_> {
    fn count(&self, operation: Operation) -> Bounds {
        count_of(self.all.iter().copied(), operation)
    }

    /// The time in the calls that `share` gives a part of, in thresholds.
    fn time(&self, share: &dyn Fn(&Weighed) -> f64) -> Bounds {
        let long = (0.05 * self.expected.window.outer().length()).min(0.5);
        let time = |&it: &&Weighed| seconds_of(self.expected, [it]) * share(it);
        self.all.iter().map(time).sum::<Bounds>() * (1.0 / long)
    }

    fn time_in(&self, operations: &[Operation]) -> Bounds {
        self.time(&|it| f64::from(operations.contains(&it.0.operation)))
    }

    /// A flood is sure only if there are far more calls than opens.
    fn flood(&self, calls: Bounds, time: Bounds) -> Bounds {
        let is_clear = calls.least >= 100.0 * self.count(Operation::Open).most;
        only_if(weaker(calls * 1e-3, time), is_clear)
    }

    fn small(&self, operation: Operation, timed: &[Operation]) -> Bounds {
        let small = count_of(
            self.all.iter().copied().filter(|it| it.0.bytes < 1024),
            operation,
        );
        let all = self.count(operation);
        // At least half of a flood's calls are small.
        let calls = Bounds::new(small.least, all.most.min(2.0 * small.most));
        only_if(
            self.flood(calls, self.time_in(timed)),
            small.least > 0.9 * all.most,
        )
    }

    fn small_reads(&self) -> Bounds {
        self.small(Operation::Read, &[Operation::Read, Operation::Seek])
    }

    fn read_again(&self) -> Bounds {
        let bytes = |of: fn(&Weighed) -> u32| -> Bounds {
            self.all.iter().map(|it| it.1 * f64::from(of(it))).sum()
        };
        let (again, all) = (bytes(|it| it.0.bytes_again), bytes(|it| it.0.bytes));
        let time = self.time(&|it| f64::from(it.0.bytes_again) / f64::from(it.0.bytes.max(1)));
        only_if(time, again.least > 0.66 * all.most)
    }
}

/// A cause surely is as strong as in any one file or function, and may be as strong as in all calls.
fn strength(expected: &Expected, failed: bool, measure: Measure) -> Bounds {
    if expected.trial.stage.scenario.run.option("files").is_none() {
        return Bounds::default();
    }
    let files = calls_by_file(expected, failed);
    let all = Vec::from_iter(files.values().flatten());
    let mut by_caller = BTreeMap::<_, Vec<_>>::new();
    for it in &all {
        let stack = &expected.trial.truth.stacks[it.0.call.stack];
        let own = stack.iter().filter(|it| !it.starts_with("dos.library`"));
        by_caller.entry(Vec::from_iter(own)).or_default().push(*it);
    }
    let of = |all| measure(&Calls { expected, all });
    let whole = of(all);
    let parts = (files.values().map(Vec::from_iter)).chain(by_caller.into_values());
    let least = parts.map(|calls| of(calls).least).fold(0.0, f64::max);
    Bounds::new(
        if failed { whole.least } else { least },
        whole.most.max(least),
    )
}

pub fn file_flood(expected: &Expected, _: Span) -> Bounds {
    strength(expected, false, &|calls| {
        let seeks = calls.flood(
            calls.count(Operation::Seek),
            calls.time_in(&[Operation::Seek]),
        );
        // Bytes that are read again are the better finding.
        let seeks = only_if(seeks, calls.read_again().most < 0.5);
        let reads = calls.small_reads();
        Bounds::new(seeks.least.max(reads.least), seeks.most.max(reads.most))
    })
}

pub fn read_again(expected: &Expected, _: Span) -> Bounds {
    strength(expected, false, &|calls| {
        let is_small = |it: &&Weighed| it.0.operation == Operation::Read && it.0.bytes < 1024;
        only_if(calls.read_again(), !calls.all.iter().any(is_small))
    })
}

pub fn small_writes(expected: &Expected, _: Span) -> Bounds {
    strength(expected, false, &|calls| {
        calls.small(Operation::Write, &[Operation::Write])
    })
}

pub fn reopened(expected: &Expected, _: Span) -> Bounds {
    strength(expected, false, &|calls| {
        let opens = calls.count(Operation::Open);
        weaker(opens * (1.0 / 50.0), calls.time(&|_| 1.0))
    })
}

pub fn failed_opens(expected: &Expected, _: Span) -> Bounds {
    strength(expected, true, &|calls| {
        let opens = calls.count(Operation::FailedOpen);
        weaker(opens * (1.0 / 50.0), calls.time(&|_| 1.0))
    })
}
