//! What each stack has allocated, by a report and by the truth.

use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

/// A stack is told by so many of its innermost functions. Those outside `main`, which may be in a closed library,
/// are only counted.
const FUNCTIONS: usize = 48;

/// Allocations, their bytes, the bytes held at the peak, and the bytes left.
pub type Figures = [u64; 4];

/// By stack: the function that allocates, and then its callers.
#[derive(Debug, Default, PartialEq)]
pub struct Allocations(pub BTreeMap<Vec<String>, Figures>);

impl Allocations {
    fn add<'a>(&mut self, innermost_first: impl Iterator<Item = &'a str>, figures: Figures) {
        let mut stack = Vec::from_iter(innermost_first.take(FUNCTIONS).map(String::from));
        let outside = stack.iter_mut().skip_while(|it| *it != "main").skip(1);
        outside.for_each(|it| *it = "…".into());
        let sums = self.0.entry(stack).or_default();
        sums.iter_mut()
            .zip(figures)
            .for_each(|(sum, it)| *sum += it);
    }

    /// Reads `--truth-memory`.
    pub fn of_truth(text: &str) -> Self {
        let mut all = Self::default();
        for line in text.lines() {
            let mut words = line.splitn(5, ' ');
            let figures = [(); 4].map(|()| words.next().unwrap().parse().unwrap());
            let frames = words
                .next()
                .unwrap()
                .rsplit(';')
                .filter_map(|it| it.split_once('`'));
            // Code in no file is the profiler's stubs.
            all.add(frames.filter(|it| it.0 != "?").map(|it| it.1), figures);
        }
        all
    }

    /// Reads the table `memory`. The bytes of system objects, which are unknown, count as 0.
    pub fn of_report(report: &Value) -> Self {
        let mut all = Self::default();
        for row in report["tables"]["memory"].as_array().into_iter().flatten() {
            let callers = row["callers"].as_array().unwrap();
            let names = [&row["function"]].into_iter().chain(callers);
            let figures = ["allocations", "allocated", "peak", "left"]
                .map(|it| row[it].as_u64().unwrap_or(0));
            all.add(names.map(|it| it.as_str().unwrap()), figures);
        }
        all
    }

    /// The sums of the stacks that have a function.
    pub fn under(&self, function: &str) -> Figures {
        self.sum(|stack| stack.iter().any(|it| it == function))
    }

    pub fn sum(&self, is_meant: impl Fn(&[String]) -> bool) -> Figures {
        let meant = self.0.iter().filter(|it| is_meant(it.0));
        meant.fold([0; 4], |sums, (_, it)| {
            std::array::from_fn(|at| sums[at] + it[at])
        })
    }

    /// A line for each stack whose figures are not those of the truth.
    pub fn differences(&self, truth: &Self) -> Vec<String> {
        let stacks = BTreeSet::from_iter(self.0.keys().chain(truth.0.keys()));
        let differ = |stack: &Vec<String>| {
            let [stated, truly] = [self, truth].map(|it| it.0.get(stack));
            (stated != truly)
                .then(|| format!("{} has {stated:?}, and truly {truly:?}", stack.join(" < ")))
        };
        stacks.into_iter().filter_map(differ).collect()
    }
}
