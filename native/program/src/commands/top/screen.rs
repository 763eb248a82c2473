//! What both displays show: the live view with every task, in the order that the user has chosen.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use amiga::timer::Timer;
use hieronymus_report::live::Live;
use hieronymus_report::live::rows::{CPU, permille, share};
use hieronymus_report::text::safe;

use super::history::History;
use super::tasks::{Row, Tasks};
use crate::failure::Outcome;
use crate::shell::Shell;

/// How many of the chosen task's functions are listed.
const MOST_FUNCTIONS: usize = 100;

pub struct Screen<'a> {
    shell: &'a Shell,
    timer: Timer,
    /// The seconds between two displays.
    interval: u32,
    /// The lines above the table.
    pub summary: [String; 2],
    pub history: History,
    pub tasks: Tasks,
    /// Indices of the rows of `tasks`, in the order in which they are shown.
    order: Vec<u32>,
    pub sorted_by: usize,
    pub is_reversed: bool,
    /// The serial number of the row whose functions are shown.
    pub chosen: Option<u32>,
    /// The chosen task's functions, the hottest first: the share of the CPU, that of the task, and
    /// the name.
    pub functions: Vec<[String; 3]>,
}

impl<'a> Screen<'a> {
    pub fn new(shell: &'a Shell, interval: u32) -> Outcome<Self> {
        Ok(Self {
            shell,
            timer: Timer::new()?,
            interval,
            summary: [text!(shell, TopStarting), String::new()],
            history: History::new(),
            tasks: Tasks::default(),
            order: Vec::new(),
            sorted_by: CPU,
            is_reversed: false,
            chosen: None,
            functions: Vec::new(),
        })
    }

    /// Takes the interval that has just ended.
    pub fn update(&mut self, live: &Live) {
        let (count, totals) = (self.tasks.update(live, self.shell.catalog()), live.totals());
        let busy = permille(totals.weight - totals.idle, totals.weight);
        self.history.push(busy);
        let of_all = |weight| share(permille(weight, totals.weight));
        let load = |minutes: u32| share(self.history.mean((minutes * 60 / self.interval) as usize));
        let up = self.timer.uptime();
        self.summary = [
            text!(
                self.shell,
                TopSummary,
                of_all(totals.idle),
                of_all(totals.forbid),
                count,
                totals.switches_a_second,
                format!("{}:{:02}:{:02}", up / 3600, up / 60 % 60, up % 60)
            ),
            text!(
                self.shell,
                TopLoad,
                load(1),
                load(5),
                load(15),
                live.status().rate
            ),
        ];
        self.chosen = self.chosen_row().map(|row| row.serial);
        self.list_functions(live);
        self.sort();
    }

    /// Call it when another task has been chosen.
    pub fn list_functions(&mut self, live: &Live) {
        let id = self.chosen_row().and_then(|row| row.id);
        self.functions.clear();
        if let Some(task) = live.tasks().iter().find(|task| Some(task.task) == id) {
            for (name, weight) in live.functions(id, MOST_FUNCTIONS, self.shell.catalog()) {
                let of = |whole| share(permille(weight, whole));
                self.functions
                    .push([of(live.totals().weight), of(task.weight), safe(&name)]);
            }
        }
    }

    /// Sorts by a column. The same column again turns the order round.
    pub fn sort_by(&mut self, column: usize) {
        self.is_reversed = column == self.sorted_by && !self.is_reversed;
        self.sorted_by = column;
        self.sort();
    }

    fn sort(&mut self) {
        let rows = &self.tasks.rows;
        self.order = sort::order(rows.len(), &|a, b| {
            let (a, b) = if self.is_reversed { (b, a) } else { (a, b) };
            rows[a].shown.compare(&rows[b].shown, self.sorted_by)
        });
    }

    /// The tasks' rows, in the order in which they are shown.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &Row> {
        self.order.iter().map(|&at| &self.tasks.rows[at as usize])
    }

    pub fn chosen_row(&self) -> Option<&Row> {
        let serial = self.chosen?;
        self.tasks.rows.iter().find(|row| row.serial == serial)
    }
}
