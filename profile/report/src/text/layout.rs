//! Where a text report goes: its paragraphs and tables, and the figures that all views share.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::{self, Display, Write};

use hieronymus_catalogs::{Catalog, Msg};
use hieronymus_recording::TaskId;

use crate::model::resolved::Resolved;
use crate::model::state::{States, Weights};
use crate::options::Options;
use crate::text::grid::{Align, Grid, SCREEN, UNLIMITED};
use crate::text::number;
use crate::text::{fit, safe};

/// A column of names that is not the last grows to this.
const WIDEST_NAME: usize = 24;

/// A column with its title.
pub type Titled = (Msg, Align);

pub const SELF: Titled = (Msg::ColumnSelf, Align::Right(6));
pub const TOTAL: Titled = (Msg::ColumnTotal, Align::Right(6));
pub const SHARE: Titled = (Msg::ColumnShare, Align::Right(6));
pub const FUNCTION: Titled = (Msg::ColumnFunction, Align::Rest);
pub const STATES: [Titled; 3] = [
    (Msg::ColumnRunning, Align::Right(7)),
    (Msg::ColumnReady, Align::Right(7)),
    (Msg::ColumnWaiting, Align::Right(7)),
];

/// Every write fails once the work has been interrupted, since the figures are then incomplete.
pub struct Layout<'a> {
    out: &'a mut dyn Write,
    pub catalog: &'a dyn Catalog,
    pub options: &'a Options,
    pub resolved: &'a Resolved<'a>,
    /// The one under way.
    table: Grid,
}

impl<'a> Layout<'a> {
    pub fn new(
        resolved: &'a Resolved<'a>,
        catalog: &'a dyn Catalog,
        out: &'a mut dyn Write,
    ) -> Self {
        Self {
            out,
            catalog,
            options: &resolved.options,
            resolved,
            table: Grid::default(),
        }
    }

    pub fn text(&self, message: Msg, arguments: &[&dyn Display]) -> String {
        self.catalog.format(message, arguments)
    }

    fn go_on(&self) -> fmt::Result {
        let allowed = self.resolved.cancel.allows_long_step();
        allowed.then_some(()).ok_or(fmt::Error)
    }

    fn width(&self) -> usize {
        if self.options.wide { UNLIMITED } else { SCREEN }
    }

    /// Prints text with its lines broken between words. The first begins with `lead`, and the rest
    /// are indented as far.
    pub fn wrap(&mut self, lead: &str, text: &str) -> fmt::Result {
        self.go_on()?;
        let indent = lead.chars().count();
        let mut line = String::from(lead);
        let mut length = indent;
        for word in safe(text).split(' ') {
            let more = word.chars().count();
            if length > indent && length + 1 + more > SCREEN {
                writeln!(self.out, "{line}")?;
                (line, length) = (" ".repeat(indent), indent);
            } else if length > indent {
                line.push(' ');
                length += 1;
            }
            line += &fit(word, self.width().saturating_sub(indent));
            length += more;
        }
        writeln!(self.out, "{line}")
    }

    /// Prints a message.
    pub fn say(&mut self, message: Msg, arguments: &[&dyn Display]) -> fmt::Result {
        self.wrap("", &self.text(message, arguments))
    }

    fn blank_line(&mut self) -> fmt::Result {
        self.go_on()?;
        self.out.write_char('\n')
    }

    /// Prints a blank line, and a message.
    pub fn paragraph(&mut self, message: Msg, arguments: &[&dyn Display]) -> fmt::Result {
        self.blank_line()?;
        self.say(message, arguments)
    }

    /// Prints a blank line, and begins a table.
    pub fn table(&mut self, columns: &[Titled]) -> fmt::Result {
        self.blank_line()?;
        self.titles(columns)
    }

    /// Begins a table.
    pub fn titles(&mut self, columns: &[Titled]) -> fmt::Result {
        self.go_on()?;
        let layout: Vec<Align> = columns.iter().map(|column| column.1).collect();
        let titles: Vec<String> = columns.iter().map(|it| self.text(it.0, &[])).collect();
        self.table = Grid::new(&layout, self.width());
        self.table.titles(self.out, &strs(&titles, &[]))
    }

    /// Prints a row of the table under way. Its cells may hold any text.
    pub fn row(&mut self, cells: &[&str]) -> fmt::Result {
        self.go_on()?;
        self.table.row(self.out, cells)
    }

    /// Prints a row of figures, and then names.
    pub fn row_of(&mut self, figures: &[String], names: &[&str]) -> fmt::Result {
        self.row(&strs(figures, names))
    }

    /// Prints a message in the last column of the table under way.
    pub fn remark(&mut self, message: Msg, arguments: &[&dyn Display]) -> fmt::Result {
        self.go_on()?;
        self.table
            .remark(self.out, &self.catalog.format(message, arguments))
    }

    /// How many characters the last column of the table under way has.
    pub fn room(&self) -> usize {
        self.table.room()
    }

    /// A column that is as wide as its names.
    pub fn names(&self, title: Msg, names: &mut dyn Iterator<Item = &str>) -> Titled {
        let widest = names.map(|name| safe(name).chars().count()).max();
        let most = if self.options.wide {
            SCREEN
        } else {
            WIDEST_NAME
        };
        (title, Align::Left(widest.unwrap_or(0).min(most)))
    }

    /// The rows that `TOP` lets through.
    pub fn top<'r, T>(&self, rows: &'r [T]) -> &'r [T] {
        rows.get(..self.options.top)
            .filter(|top| !top.is_empty())
            .unwrap_or(rows)
    }

    /// The same for rows in falling order of weight, without those that would read `0.0%` unless
    /// `TOP` is 0.
    pub fn top_visible<'r, T>(&self, rows: &'r [T], weight: impl Fn(&T) -> u64) -> &'r [T] {
        let (rows, least) = (self.top(rows), self.least_weight());
        &rows[..rows.partition_point(|row| weight(row) >= least)]
    }

    /// The least weight that has a row.
    pub fn least_weight(&self) -> u64 {
        match self.options.top {
            0 => 0,
            _ => number::least_visible(self.resolved.total()),
        }
    }

    /// Ends a table with a line for the rows that were left out.
    pub fn more(&mut self, shown: usize, all: usize) -> fmt::Result {
        match all.saturating_sub(shown) {
            0 => Ok(()),
            more => self.remark(Msg::RowsLeftOut, &[&more, &0]),
        }
    }

    /// How many callers may stand under a row: `usual`, unless `TOP` is 0.
    pub fn most(&self, usual: usize) -> usize {
        if self.options.top == 0 {
            usize::MAX
        } else {
            usual
        }
    }

    /// Ends the callers under a row with a line for those that were left out.
    pub fn more_callers(&mut self, count: usize) -> fmt::Result {
        let text = format!("  < {}", self.text(Msg::RowOtherCallers, &[&count]));
        match count {
            0 => Ok(()),
            _ => self.table.remark(self.out, &text),
        }
    }

    /// A weight as a share of all that is counted.
    pub fn share(&self, weight: u64) -> String {
        number::percent(weight, self.resolved.total())
    }

    /// The column for [`amount`](Self::amount).
    pub fn amount_column(&self) -> Titled {
        let title = (self.resolved.event()).map_or(Msg::ColumnSeconds, |_| Msg::ColumnEvents);
        (title, Align::Right(7))
    }

    /// A counted weight in seconds or events.
    pub fn amount(&self, weight: u64) -> String {
        match self.resolved.event() {
            Some(_) => number::compact(weight),
            None => self.seconds(weight),
        }
    }

    pub fn seconds(&self, weight: u64) -> String {
        number::seconds(self.resolved.profile.micros(weight))
    }

    /// Whether `TREE`, `CALLERS` and `LINES` show the states side by side.
    pub fn shows_states(&self) -> bool {
        self.resolved.shown_states() == States::All
    }

    /// In the order of [`STATES`].
    pub fn states(&self, weights: Weights) -> [String; 3] {
        [weights.running, weights.ready, weights.waiting].map(|weight| self.seconds(weight))
    }

    /// Begins a table whose rows have either each state's seconds, or a share and an amount.
    pub fn weighed_table(&mut self, share: Titled, names: &[Titled]) -> fmt::Result {
        match self.shows_states() {
            true => self.table(&[&STATES, names].concat()),
            false => self.table(&[&[share, self.amount_column()], names].concat()),
        }
    }

    pub fn weighed_row(&mut self, weights: Weights, names: &[&str]) -> fmt::Result {
        let sum = weights.sum();
        match self.shows_states() {
            true => self.row_of(&self.states(weights), names),
            false => self.row_of(&[self.share(sum), self.amount(sum)], names),
        }
    }

    /// A task's name with its process id.
    pub fn task(&self, id: TaskId) -> String {
        match self.resolved.is_idle(id) {
            true => self.text(Msg::RowIdle, &[]),
            false => self.resolved.task_label(id, true, self.catalog),
        }
    }

    /// A task's name, with no more than tells it from others of that name.
    pub fn short_task(&self, id: TaskId) -> String {
        self.resolved.task_label(id, false, self.catalog)
    }
}

fn strs<'s>(first: &'s [String], then: &[&'s str]) -> Vec<&'s str> {
    let first = first.iter().map(String::as_str);
    first.chain(then.iter().copied()).collect()
}
