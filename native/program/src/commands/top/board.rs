//! What both displays show: the latest frame, in the order that the user has asked for.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::cmp::Ordering;

use amiga::text;
use amiga::timer::Timer;
use hieronymus_catalogs::Msg;
use hieronymus_recording::{TaskId, TaskRole};

use super::cell::{self, Cell, Digits, Text, permille};
use super::functions::{Functions, Heat};
use super::history::History;
use super::tasks::{COLUMNS, CPU, FUNCTION, Row, Tasks};
use crate::failure::Outcome;
use crate::shell::Shell;

pub const HEADINGS: [Msg; COLUMNS] = [
    Msg::TopCpu,
    Msg::TopPriority,
    Msg::TopStack,
    Msg::TopProcessId,
    Msg::TopName,
    Msg::TopHottest,
];

/// What a frame says of the machine as a whole.
pub struct Totals {
    pub tasks: usize,
    pub forbid: u32,
    pub switches_a_second: u32,
    pub rate: u32,
}

pub struct Board<'a> {
    shell: &'a Shell,
    timer: Timer,
    interval: u32,
    /// What stands in the place of a function for an idle task, and for one of our own.
    idle: Text,
    own: Text,
    /// The lines above the table.
    pub summary: [Vec<u8>; 2],
    pub history: History,
    pub tasks: Tasks,
    /// Indices of the rows of `tasks`, in the order in which they are shown.
    pub order: Vec<usize>,
    pub sorted_by: usize,
    pub is_reversed: bool,
    /// The serial number of the row whose functions are shown.
    pub chosen: Option<u32>,
    /// The weight of all tasks, and of each in each function.
    total: u32,
    heats: Vec<(TaskId, u32, Text)>,
}

impl<'a> Board<'a> {
    pub fn new(shell: &'a Shell, interval: u32) -> Outcome<Self> {
        Ok(Self {
            shell,
            timer: Timer::new()?,
            interval,
            idle: cell::message(shell, Msg::TopIdleTask),
            own: cell::message(shell, Msg::TopOwnTask),
            summary: [cell::message(shell, Msg::TopStarting).to_vec(), Vec::new()],
            history: History::new(),
            tasks: Tasks::default(),
            order: Vec::new(),
            sorted_by: CPU,
            is_reversed: false,
            chosen: None,
            total: 0,
            heats: Vec::new(),
        })
    }

    /// Takes a frame, whose `heats` the tasks have been weighed by.
    pub fn update(&mut self, totals: &Totals, heats: &[Heat], functions: &Functions) {
        let label = |function| functions.label(function).clone();
        self.total = heats.iter().map(|heat| heat.weight).sum();
        self.heats.clear();
        let labelled = |heat: &Heat| (heat.task, heat.weight, label(heat.function));
        self.heats.extend(heats.iter().map(labelled));
        let mut idle = 0;
        for row in &mut self.tasks.rows {
            row.cells[CPU] = Cell::Share(permille(row.weight, self.total));
            row.cells[FUNCTION] = match row.role {
                _ if row.weight == 0 => Cell::Blank,
                TaskRole::Idle => Cell::Text(self.idle.clone()),
                TaskRole::Profiler => Cell::Text(self.own.clone()),
                TaskRole::Ordinary => Cell::Text(label(row.hottest.1)),
            };
            idle += if row.role == TaskRole::Idle {
                row.weight
            } else {
                0
            };
        }
        self.history.push(permille(self.total - idle, self.total));
        self.chosen = self.chosen_row().map(|row| row.serial);
        self.summarise(totals, idle);
        self.sort();
    }

    fn summarise(&mut self, totals: &Totals, idle: u32) {
        let share = |share| text::decode(Cell::Share(share).bytes(&mut Digits::default()));
        let load = |minutes: u32| share(self.history.mean((minutes * 60 / self.interval) as usize));
        let first = text!(
            self.shell,
            TopSummary,
            share(permille(idle, self.total)),
            share(permille(totals.forbid, self.total)),
            totals.tasks,
            totals.switches_a_second,
            self.uptime()
        );
        let second = text!(self.shell, TopLoad, load(1), load(5), load(15), totals.rate);
        self.summary = [first, second].map(|line| text::encode(&line).collect());
    }

    fn uptime(&self) -> String {
        let up = self.timer.uptime();
        format!("{}:{:02}:{:02}", up / 3600, up / 60 % 60, up % 60)
    }

    /// Sorts by a column. The same column again turns the order round.
    pub fn sort_by(&mut self, column: usize) {
        self.is_reversed = column == self.sorted_by && !self.is_reversed;
        self.sorted_by = column;
        self.sort();
    }

    fn sort(&mut self) {
        let rows = &self.tasks.rows;
        // Idle time is no use of the CPU, so it stands below every task that has run.
        let busy = |row: &Row| {
            if row.role == TaskRole::Idle {
                row.weight.min(1)
            } else {
                2 * row.weight
            }
        };
        let rank = |one: &Row, other: &Row| match self.sorted_by {
            CPU => busy(other).cmp(&busy(one)),
            column => one.cells[column].rank(&other.cells[column]),
        };
        let after = match self.is_reversed {
            true => Ordering::Less,
            false => Ordering::Greater,
        };
        self.order.clear();
        for (index, row) in rows.iter().enumerate() {
            let is_before = |&other: &usize| rank(&rows[other], row) != after;
            // Most tasks have not run, and are in order as they come.
            match self.order.last().is_none_or(is_before) {
                true => self.order.push(index),
                false => self
                    .order
                    .insert(self.order.partition_point(is_before), index),
            }
        }
    }

    /// In the order in which they are shown.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &Row> {
        self.order.iter().map(|&index| &self.tasks.rows[index])
    }

    pub fn chosen_row(&self) -> Option<&Row> {
        let serial = self.chosen?;
        self.tasks.rows.iter().find(|row| row.serial == serial)
    }

    /// A task's functions, the hottest first: the share of the CPU, that of the task, and the name.
    pub fn functions_of(&self, row: &Row) -> Vec<[Cell; 3]> {
        let mut functions: Vec<[Cell; 3]> = Vec::new();
        for (_, weight, label) in self.heats.iter().filter(|heat| Some(heat.0) == row.id) {
            let cells = [
                Cell::Share(permille(*weight, self.total)),
                Cell::Share(permille(*weight, row.weight)),
                Cell::Text(label.clone()),
            ];
            let at = functions.partition_point(|other| other[1].rank(&cells[1]).is_le());
            functions.insert(at, cells);
        }
        functions
    }
}
