//! All that is found by comparing two sides, for `diff` and for the page.

use anyhow::{Result, bail};
use hieronymus_report::number::seconds;
use hieronymus_report::text::safe;
use indexmap::IndexSet;

use super::basis::{self, Basis};
use super::estimate::Verdict;
use super::functions::Functions;
use super::job::{Job, Sides};
use super::table::Table;
use super::{Gate, Run, Settings, comparable, elapsed, join, validity};

pub struct Comparison<'a> {
    pub header: String,
    pub tables: Vec<Table>,
    /// Why the runs may not be comparable.
    pub warnings: Vec<String>,
    pub(super) basis: Basis<'a>,
    /// Those of each of the basis's parts.
    pub(super) functions: Vec<Functions>,
}

impl<'a> Comparison<'a> {
    /// `runs` are those from before the change, and those from after it. Neither list is empty.
    pub fn new(runs: [&'a [Run<'a>]; 2], settings: &'a Settings<'a>) -> Result<Self> {
        let sides = basis::jobs(runs, settings);
        check_options(&sides, settings)?;
        validity::check(&sides)?;
        let basis = Basis::new(sides, settings);
        let mut warnings = comparable::warnings(&basis);
        let mut tables = Vec::from_iter(elapsed::job_table(&basis, &mut warnings));
        let frames = elapsed::frame_table(&basis, &mut warnings);
        let frame_verdict = frames.as_ref().and_then(|table| table.rows[0].verdict);
        tables.extend(frames);
        let has_longer_time = tables.iter().any(|it| it.count(Verdict::Slower) != 0);

        let (functions, of_functions): (Vec<_>, Vec<_>) = (basis
            .parts
            .iter()
            .map(|&part| Functions::compare(&basis, part)))
        .unzip();
        let runs_longer = of_functions
            .iter()
            .any(|it| it[0].count(Verdict::Slower) != 0);
        let has_waits = basis.jobs().all(|job| job.run.resolved.profile.has_waits());
        if has_longer_time && !runs_longer && !has_waits {
            warnings.push(
                "the job takes longer, but runs no longer. WAITS shows where it waits.".into(),
            );
        }
        tables.extend(of_functions.into_iter().flatten());
        tables.extend(join::compare(
            &basis,
            &functions[0],
            frame_verdict,
            &mut warnings,
        )?);
        if settings.gate == Gate::Whole {
            keep_to_the_whole(&mut tables);
        }
        tables.iter_mut().for_each(Table::sort);
        Ok(Self {
            header: header(&basis.sides),
            tables,
            warnings: Vec::from_iter(IndexSet::<_>::from_iter(warnings)),
            basis,
            functions,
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

fn check_options(sides: &Sides, settings: &Settings) -> Result<()> {
    let unit = |job: &Job| safe(job.run.resolved.unit().unwrap_or("seconds"));
    let first = unit(&sides[0][0]);
    if let Some(other) = sides.iter().flatten().map(unit).find(|it| *it != first) {
        bail!("One run counts {first} and the other {other}. Record both with the same EVENT.");
    }
    // Inlined calls on one side alone would all read as moved.
    match (sides.iter().flatten()).find(|job| settings.inlined && !job.has_lines()) {
        Some(job) => bail!(
            "--inlined needs the build that {} ran, compiled with -g. Give it with --symbols.",
            job.name()
        ),
        None => Ok(()),
    }
}

/// Leaves a row slower or faster only if the job or its frames are so too.
fn keep_to_the_whole(tables: &mut [Table]) {
    for verdict in [Verdict::Slower, Verdict::Faster] {
        let rows = tables.iter_mut().flat_map(|table| &mut table.rows);
        let rows = Vec::from_iter(rows.filter(|row| row.verdict == Some(verdict)));
        if !rows.iter().any(|row| row.is_whole) {
            (rows.into_iter()).for_each(|row| row.verdict = Some(Verdict::Changed));
        }
    }
}

fn header(sides: &Sides) -> String {
    let mut text = String::new();
    for (mut label, jobs) in ["Before", "After"].into_iter().zip(sides) {
        for job in jobs {
            let (name, profile) = (job.name(), job.run.resolved.profile);
            let (elapsed, samples) = (seconds(profile.elapsed()), profile.samples());
            text += &format!("{label:8}{name}: {elapsed} s, {samples} samples");
            if job.framer.is_some() {
                text += &format!(", {} frames", job.frames().len());
            }
            text.push('\n');
            label = "";
        }
    }
    text
}
