//! What became of the pairs, and whether that meets the targets.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

/// Fewer than this part of the harmless pairs may fail, and at least that of the others must be placed.
const FAILED: f64 = 0.01;
const PLACED: f64 = 0.95;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// These two are of harmless pairs.
    Passed,
    Failed,
    /// These three are of planted changes.
    Placed,
    Misplaced,
    Missed,
    /// The builds do not truly differ by as much or as little as they were meant to.
    LeftOut,
}

pub struct Pair {
    /// That of its later recording.
    pub name: String,
    pub kind: String,
    /// The one function that has the planted change.
    pub function: Option<String>,
    /// The job's true growth, as a part of its length.
    pub slowed: f64,
    pub outcome: Outcome,
}

impl Pair {
    pub fn is_right(&self) -> bool {
        matches!(self.outcome, Outcome::Passed | Outcome::Placed)
    }
}

impl Display for Pair {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (name, percent) = (&self.name, 100.0 * self.slowed);
        write!(
            f,
            "{name} {:?}: {}, truly {percent:+.1}%",
            self.outcome, self.kind
        )?;
        (self.function.iter()).try_for_each(|function| write!(f, ", in {function}"))
    }
}

#[derive(Default)]
pub struct Tally {
    /// By kind, and then by outcome.
    counts: BTreeMap<String, [u32; 6]>,
}

impl Tally {
    pub fn add(&mut self, pair: &Pair) {
        self.counts.entry(pair.kind.clone()).or_default()[pair.outcome as usize] += 1;
    }

    fn sums(&self) -> [u32; 6] {
        std::array::from_fn(|at| self.counts.values().map(|counts| counts[at]).sum())
    }

    pub fn passes(&self) -> bool {
        let [passed, failed, placed, misplaced, missed, _] = self.sums().map(f64::from);
        failed < FAILED * (passed + failed) && placed >= PLACED * (placed + misplaced + missed)
    }
}

/// A table in Markdown, and the two figures that have targets.
impl Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            f,
            "| The later run has | Pairs | Slower | Placed | Left out |\n|---|---|---|---|---|"
        )?;
        for (kind, &[passed, failed, placed, misplaced, missed, left_out]) in &self.counts {
            let (planted, slower) = (placed + misplaced + missed, failed + placed + misplaced);
            let (pairs, placed) = (passed + failed + planted, (planted != 0).then_some(placed));
            let placed = placed.map_or(String::new(), |it| it.to_string());
            writeln!(f, "| {kind} | {pairs} | {slower} | {placed} | {left_out} |")?;
        }
        let [passed, failed, placed, misplaced, missed, _] = self.sums();
        write!(
            f,
            "\n{failed} of {} harmless pairs fail, and {placed} of {} planted changes are caught and placed.",
            passed + failed,
            placed + misplaced + missed
        )
    }
}
