//! All that is found by comparing two runs, for `diff` and for the page.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use hieronymus_report::number::seconds;
use hieronymus_report::text::safe;
use hieronymus_report::{Inlining, State, States};

use super::estimate::{Judge, Verdict};
use super::names::Key;
use super::side::Side;
use super::stacks::{Basis, Run};
use super::table::Table;
use super::{comparable, frames, functions, join};

pub struct Comparison<'a> {
    pub header: String,
    pub tables: Vec<Table>,
    /// Why the runs may not be comparable.
    pub warnings: Vec<String>,
    /// What the amounts count, such as `seconds`.
    pub unit: String,
    pub(super) basis: Basis<'a>,
    pub(super) runs: [Run; 2],
    /// The verdict on each function's self.
    pub(super) verdicts: BTreeMap<Key, Verdict>,
}

impl<'a> Comparison<'a> {
    pub fn new(
        sides: &'a [Side<'a>; 2],
        inlined: bool,
        wide: bool,
        threshold: f64,
    ) -> Result<Self> {
        let [first, second] = sides.each_ref().map(|side| side.resolved.event());
        if first != second {
            let [first, second] = [first, second].map(|event| safe(event.unwrap_or("seconds")));
            bail!(
                "One run counts {first} and the other {second}. Record both with the same EVENT."
            );
        }

        // Inlined calls in one run alone would all read as moved.
        if let Some(side) = sides.iter().find(|it| inlined && !it.has_lines()) {
            bail!(
                "--inlined needs the build that {} ran, compiled with -g. Give it with --symbols.",
                side.recording.name
            );
        }
        let inlining = match inlined {
            true => Inlining::Shown,
            false => Inlining::Hidden,
        };
        let basis = Basis::new(sides, inlining, wide);
        let (states, judge) = (sides[0].resolved.counted(), Judge::new(threshold));
        let (runs, scale) = (basis.runs(states), basis.scale(states));
        let own = functions::own(&runs, &basis.matched, judge);
        let verdicts = (own
            .iter()
            .filter_map(|(&key, row)| Some((key, row.verdict?))))
        .collect();

        let frames = sides[0].frames().zip(sides[1].frames()).map(<[_; 2]>::from);
        let frames = frames.filter(|_| sides.iter().all(|side| side.has_frame_times()));
        let mut tables = Vec::from_iter(frames.map(|it| frames::compare(&basis, it, judge)));
        let counted = match states {
            States::Only(State::Running) => "Running",
            States::Only(State::Waiting) => "Waiting",
            States::Only(State::Ready) => "Ready",
            States::All => "Elapsed",
        };
        let totals = functions::totals(&runs, &basis.matched, judge);
        let table = |id, title, rows| Table::new(id, title, scale.clone(), rows).ranked();
        tables.extend([
            table("all_functions", counted, vec![functions::all(&runs, judge)]),
            table("functions", "Function's self", own.into_values().collect()),
            table("functions", "Function's total", totals),
        ]);
        let mut warnings = comparable::warnings(sides, frames.is_some());
        tables.extend(join::compare(&basis, judge, &mut warnings)?);

        Ok(Self {
            header: header(sides),
            tables,
            warnings,
            unit: scale.to_string(),
            basis,
            runs,
            verdicts,
        })
    }

    pub fn count(&self, verdict: Verdict) -> usize {
        self.tables.iter().map(|table| table.count(verdict)).sum()
    }

    /// One line, such as `Nothing is slower. Faster: 2.`
    pub fn summary(&self) -> String {
        let verdicts = [
            Verdict::Slower,
            Verdict::Faster,
            Verdict::Moved,
            Verdict::Changed,
        ];
        let [slower, faster, moved, changed] = verdicts.map(|verdict| self.count(verdict));
        let text = match (slower, faster + moved, changed) {
            (0, 0, 0) => "Nothing changed by more than noise.".into(),
            (0, 0, _) => "Nothing is slower or faster.".into(),
            (0, ..) => format!("Nothing is slower. Faster: {faster}."),
            _ => format!("Slower: {slower}. Faster: {faster}."),
        };
        match moved {
            0 => text,
            _ => format!("{text} Moved: {moved}."),
        }
    }
}

fn header(sides: &[Side; 2]) -> String {
    let mut text = String::new();
    for (label, side) in ["Before", "After"].into_iter().zip(sides) {
        let (name, profile) = (&side.recording.name, side.resolved.profile);
        let (elapsed, samples) = (seconds(profile.elapsed()), profile.samples());
        text += &format!("{label:8}{name}: {elapsed} s, {samples} samples");
        if let Some(frames) = side.frames() {
            text += &format!(", {} frames", frames.len());
        }
        text.push('\n');
    }
    text
}
