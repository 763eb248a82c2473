//! The table of tasks in a live view.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::cmp::Ordering;
use core::fmt::{self, Write};

use hieronymus_catalogs::{Catalog, Msg};
use hieronymus_recording::TaskRole;

use crate::text::grid::{Align, Grid, UNLIMITED};
use crate::text::safe;

/// The columns.
pub const CPU: usize = 0;
const PRIORITY: usize = 1;
const STACK: usize = 2;
const PROCESS_ID: usize = 3;
pub const NAME: usize = 4;
const FUNCTION: usize = 5;

pub const TITLES: [Msg; 6] = [
    Msg::TopCpu,
    Msg::TopPriority,
    Msg::TopStack,
    Msg::TopProcessId,
    Msg::TopName,
    Msg::TopHottest,
];

/// The width of the names' column at least and at most, and that of the columns before it.
const NAME_WIDTHS: (usize, usize) = (22, 40);
const NUMBERS_WIDTH: usize = 24;

/// The figures of a row that change. Shares are in thousandths.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Figures {
    pub cpu: u16,
    pub priority: i8,
    pub stack: Option<u16>,
}

/// A task's row. Most tasks sleep, so its cells are kept, and written again only when they change.
pub struct TaskRow {
    pub role: TaskRole,
    process_id: u32,
    figures: Figures,
    cells: [String; TITLES.len()],
}

impl TaskRow {
    /// `process_id` is 0 for a task that is no process.
    pub fn new(name: &str, process_id: u32) -> Self {
        let mut cells: [String; TITLES.len()] = Default::default();
        (cells[CPU], cells[PRIORITY], cells[NAME]) = (share(0), "0".into(), safe(name));
        if process_id != 0 {
            cells[PROCESS_ID] = process_id.to_string();
        }
        Self {
            role: TaskRole::Ordinary,
            process_id,
            figures: Figures::default(),
            cells,
        }
    }

    /// `hottest` is empty for a task that has not run.
    pub fn update(&mut self, figures: Figures, hottest: &str) {
        let old = core::mem::replace(&mut self.figures, figures);
        if figures.cpu != old.cpu {
            self.cells[CPU] = share(figures.cpu);
        }
        if figures.priority != old.priority {
            self.cells[PRIORITY] = figures.priority.to_string();
        }
        if figures.stack != old.stack {
            self.cells[STACK] = figures.stack.map(share).unwrap_or_default();
        }
        if self.cells[FUNCTION] != hottest {
            self.cells[FUNCTION] = safe(hottest);
        }
    }

    /// The cells are safe for a terminal.
    pub fn cells(&self) -> &[String; TITLES.len()] {
        &self.cells
    }

    /// The order of a column as it is first shown: large numbers first, texts from A, blanks last.
    pub fn compare(&self, other: &Self, column: usize) -> Ordering {
        match column {
            CPU => other.cpu_rank().cmp(&self.cpu_rank()),
            PRIORITY => other.figures.priority.cmp(&self.figures.priority),
            STACK => other.figures.stack.cmp(&self.figures.stack),
            PROCESS_ID => other.process_id.cmp(&self.process_id),
            _ => {
                let (ours, theirs) = (&self.cells[column], &other.cells[column]);
                let lower = |byte: u8| byte.to_ascii_lowercase();
                (ours.is_empty().cmp(&theirs.is_empty()))
                    .then_with(|| ours.bytes().map(lower).cmp(theirs.bytes().map(lower)))
            }
        }
    }

    /// Idle time is no use of the CPU, so it stands below every task that has run.
    fn cpu_rank(&self) -> u16 {
        match self.role {
            _ if self.cells[FUNCTION].is_empty() => 0,
            TaskRole::Idle => 1,
            _ => 2 + self.figures.cpu,
        }
    }
}

/// `part` in thousandths of `whole`, rounded; 0 if `whole` is.
pub fn permille(mut part: u64, mut whole: u64) -> u16 {
    // This runs for every task, and the Amiga divides only 32 bits by itself.
    while whole >= 1 << 21 {
        (part, whole) = (part / 16, whole / 16);
    }
    let (part, whole) = (part.min(whole) as u32, whole as u32);
    (part * 1000 + whole / 2).checked_div(whole).unwrap_or(0) as u16
}

/// Thousandths as a percentage.
pub fn share(permille: u16) -> String {
    format!("{}.{}%", permille / 10, permille % 10)
}

/// Prints the titles and the rows, in lines of `width` characters at most.
pub fn print(
    out: &mut dyn Write,
    rows: &mut dyn Iterator<Item = &TaskRow>,
    width: usize,
    catalog: &dyn Catalog,
) -> fmt::Result {
    let (least, most) = NAME_WIDTHS;
    let name = match width {
        UNLIMITED => least,
        _ => (width.saturating_sub(NUMBERS_WIDTH) * 2 / 5).clamp(least, most),
    };
    let [cpu, priority, stack, process] = [6, 3, 5, 4].map(Align::Right);
    let columns = [
        cpu,
        priority,
        stack,
        process,
        Align::Left(name),
        Align::Rest,
    ];
    let mut table = Grid::new(&columns, width);
    let titles = TITLES.map(|title| catalog.text(title));
    table.titles(out, &titles)?;
    table.rows(out, &Vec::from_iter(rows.map(TaskRow::cells)))
}
