//! The live view of a stream: what ran since it was last shown.

use std::fmt::{self, Write};

use hieronymus_catalogs::English;
use hieronymus_recording::Event;
use hieronymus_report::Options;
use hieronymus_report::live::rows::{self, CPU, Figures, TaskRow, permille};
use hieronymus_report::live::{Extras, Live};
use hieronymus_report::number::{percent, seconds};
use hieronymus_report::text::grid::{Align, Grid, SCREEN};
use hieronymus_report::text::safe;

use crate::naming::{Detail, Places};

/// The rows of the two tables. With the headings they fill a screen of 24 lines.
const TASKS: usize = 5;
const FUNCTIONS: usize = 12;

pub struct Top {
    live: Live,
    places: Places,
}

impl Top {
    pub fn new(options: Options, places: Places) -> Self {
        let extras = Extras {
            sums: false,
            lists_functions: true,
        };
        Self {
            live: Live::new(&options, extras),
            places,
        }
    }

    pub fn add(&mut self, event: Event) {
        self.live.add(event);
    }

    pub fn has_finished(&self) -> bool {
        self.live.status().finished
    }

    /// Whether the Amiga has sent every module's names. It does so once sampling has ended.
    pub fn has_all_names(&self) -> bool {
        let profile = self.live.profile();
        let is_named = |id| profile.module(id).is_some_and(|info| info.names.is_some());
        profile.sampled_offsets().iter().all(|it| is_named(it.0))
    }

    /// The screen for the samples since the last one, if there are any.
    pub fn take(&mut self) -> Option<String> {
        let samples = &self.live.interval().samples;
        let (count, start, end) = (samples.len(), samples.first()?.time, samples.last()?.time);
        self.live.end_interval(&mut |info, offsets| {
            self.places.look_up(info, offsets, Detail::default()).0
        });
        let event = self.live.profile().event();
        let mut text = format!(
            "At {} s: {count} samples{} in the last {} s; {} lost so far\n\n",
            seconds(end),
            event.map_or(String::new(), |event| format!(" of {}", safe(event))),
            seconds(end.saturating_sub(start)),
            self.live.status().lost,
        );
        self.print_tables(&mut text).ok()?;
        Some(text)
    }

    fn print_tables(&self, out: &mut String) -> fmt::Result {
        let (live, whole) = (&self.live, self.live.totals().weight);
        let mut tasks = Vec::new();
        for ran in live.tasks() {
            let task = live.profile().task(ran.task);
            let mut row = TaskRow::new(live.profile().task_name(ran.task), task.process_id);
            let figures = Figures {
                cpu: permille(ran.weight, whole),
                priority: task.priority,
                stack: live.stack_peak(ran.task),
            };
            row.role = task.role;
            row.update(figures, &live.hottest(ran, &English));
            tasks.push(row);
        }
        sort::by(&mut tasks, |a, b| a.compare(b, CPU));
        rows::print(out, &mut tasks.iter().take(TASKS), SCREEN, &English)?;

        writeln!(out)?;
        let mut table = Grid::new(&[Align::Right(6), Align::Rest], SCREEN);
        table.titles(out, &["Self", "Function"])?;
        let functions = live.functions(None, FUNCTIONS, &English).into_iter();
        let rows = functions.map(|(name, weight)| [percent(weight, whole), name]);
        table.rows(out, &Vec::from_iter(rows))
    }
}
