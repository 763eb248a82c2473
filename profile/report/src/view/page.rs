//! Paragraphs and tables, 79 characters wide: a console wraps a line that fills all 80.

use alloc::string::{String, ToString};
use alloc::vec::Vec;
use alloc::{format, vec};
use core::fmt::{self, Display, Write};

use hieronymus_catalogs::{Catalog, Msg};
use hieronymus_recording::TaskId;

use crate::text::{fit, safe};
use crate::{FunctionId, Options, Resolved, number};

const WIDTH: usize = 79;
const GAP: usize = 2;
/// A column of names that is not the last grows to this.
const WIDEST_NAME: usize = 24;

/// How a column is laid out. It is never narrower than its title.
#[derive(Clone, Copy)]
pub enum Column {
    /// Aligned right, in at least so many characters.
    Number(Msg, usize),
    /// Aligned left, and cut to so many characters.
    Name(Msg, usize),
    /// Takes the rest of the line.
    Rest(Msg),
}

impl Column {
    pub const SELF: Self = Self::Number(Msg::ColumnSelf, 6);
    pub const TOTAL: Self = Self::Number(Msg::ColumnTotal, 6);
    pub const SHARE: Self = Self::Number(Msg::ColumnShare, 6);
    pub const SECONDS: Self = Self::Number(Msg::ColumnSeconds, 7);
    pub const FUNCTION: Self = Self::Rest(Msg::ColumnFunction);
}

/// Where a report goes, and what all its views need.
pub struct Page<'a> {
    pub out: &'a mut dyn Write,
    pub catalog: &'a dyn Catalog,
    pub options: &'a Options,
    pub resolved: &'a Resolved<'a>,
    /// The table under way: each column with its width.
    pub columns: Vec<(Column, usize)>,
}

impl Page<'_> {
    pub fn text(&self, message: Msg, arguments: &[&dyn Display]) -> String {
        self.catalog.format(message, arguments)
    }

    /// Prints text with its lines broken between words. The first begins with `lead`, and the rest
    /// are indented as far.
    pub fn wrap(&mut self, lead: &str, text: &str) -> fmt::Result {
        let indent = lead.chars().count();
        let mut line = String::from(lead);
        let mut length = indent;
        for word in safe(text).split(' ') {
            let more = word.chars().count();
            if length > indent && length + 1 + more > WIDTH {
                writeln!(self.out, "{line}")?;
                (line, length) = (" ".repeat(indent), indent);
            } else if length > indent {
                line.push(' ');
                length += 1;
            }
            line += &self.cut(word, WIDTH.saturating_sub(indent));
            length += more;
        }
        writeln!(self.out, "{line}")
    }

    /// Prints a blank line, and a message.
    pub fn paragraph(&mut self, message: Msg, arguments: &[&dyn Display]) -> fmt::Result {
        self.out.write_char('\n')?;
        self.wrap("", &self.text(message, arguments))
    }

    /// Prints a blank line, and begins a table.
    pub fn table(&mut self, columns: &[Column]) -> fmt::Result {
        self.out.write_char('\n')?;
        self.titles(columns)
    }

    /// Begins a table.
    pub fn titles(&mut self, columns: &[Column]) -> fmt::Result {
        self.columns.clear();
        let mut titles = vec![];
        for &column in columns {
            let (title, width) = match column {
                Column::Number(title, width) | Column::Name(title, width) => (title, width),
                Column::Rest(title) => (title, 0),
            };
            let title = self.text(title, &[]);
            self.columns
                .push((column, width.max(title.chars().count())));
            titles.push(title);
        }
        self.row(&titles.iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// Prints a row of the table under way. Its cells may hold any text.
    pub fn row(&mut self, cells: &[&str]) -> fmt::Result {
        let mut line = String::new();
        for (cell, &(column, width)) in cells.iter().zip(&self.columns) {
            let cell = safe(cell);
            line += &match column {
                Column::Number(..) => format!("{cell:>width$}{:GAP$}", ""),
                Column::Name(..) => format!("{:width$}{:GAP$}", self.cut(&cell, width), ""),
                Column::Rest(_) => self.cut(&cell, WIDTH.saturating_sub(line.chars().count())),
            };
        }
        writeln!(self.out, "{}", line.trim_end_matches(' '))
    }

    /// How many characters the last column of the table under way has.
    pub fn room(&self) -> usize {
        let used = self
            .columns
            .iter()
            .rev()
            .skip(1)
            .map(|column| column.1 + GAP)
            .sum();
        if self.options.wide {
            usize::MAX
        } else {
            WIDTH.saturating_sub(used)
        }
    }

    fn cut(&self, text: &str, width: usize) -> String {
        if self.options.wide {
            text.into()
        } else {
            fit(text, width)
        }
    }

    /// A column that is as wide as its names.
    pub fn names(&self, title: Msg, names: &mut dyn Iterator<Item = &str>) -> Column {
        let widest = names
            .map(|name| safe(name).chars().count())
            .max()
            .unwrap_or(0);
        Column::Name(
            title,
            widest.min(if self.options.wide {
                WIDTH
            } else {
                WIDEST_NAME
            }),
        )
    }

    /// The rows that `TOP` lets through.
    pub fn top<'r, T>(&self, rows: &'r [T]) -> &'r [T] {
        rows.get(..self.options.top)
            .filter(|top| !top.is_empty())
            .unwrap_or(rows)
    }

    /// Ends a table of `rows` rows with a line for those that `TOP` has left out.
    pub fn more(&mut self, rows: usize) -> fmt::Result {
        if self.options.top == 0 || rows <= self.options.top {
            return Ok(());
        }
        let text = self.text(Msg::RowsLeftOut, &[&(rows - self.options.top), &rows]);
        let mut cells = vec![""; self.columns.len() - 1];
        cells.push(&text);
        self.row(&cells)
    }

    /// A weight as a share of all that is kept.
    pub fn share(&self, weight: u64) -> String {
        number::percent(weight, self.resolved.total())
    }

    /// The column for [`amount`](Self::amount).
    pub fn amount_column(&self) -> Column {
        match self.resolved.profile.event() {
            Some(_) => Column::Number(Msg::ColumnEvents, 7),
            None => Column::SECONDS,
        }
    }

    /// A running weight in seconds or events.
    pub fn amount(&self, weight: u64) -> String {
        match self.resolved.profile.event() {
            Some(_) => number::compact(weight),
            None => self.seconds(weight),
        }
    }

    pub fn seconds(&self, weight: u64) -> String {
        number::seconds(self.resolved.profile.micros(weight))
    }

    pub fn function(&self, id: FunctionId) -> String {
        let function = &self.resolved.functions[id];
        if self.options.wide {
            function.wide_name()
        } else {
            function.short_name()
        }
    }

    /// A function, with its module unless that is a program.
    pub fn placed(&self, id: FunctionId) -> String {
        let functions = &self.resolved.functions;
        match self.module_of(id) {
            module if module != "?" && !functions.is_own(id) => {
                format!("{module}`{}", self.function(id))
            }
            _ => self.function(id),
        }
    }

    /// The last function of a path and as many of its callers as fit: `read < load < main`.
    pub fn chain(&self, path: &[FunctionId], room: usize) -> String {
        const MORE: &str = " < ...";
        let mut chain = String::new();
        for (depth, &id) in path.iter().enumerate().rev() {
            let name = self.placed(id);
            if !chain.is_empty() {
                let reserved = if depth == 0 { 0 } else { MORE.len() };
                if chain.len() + 3 + name.len() + reserved > room {
                    return if chain.len() + MORE.len() <= room {
                        chain + MORE
                    } else {
                        chain
                    };
                }
                chain += " < ";
            }
            chain += &name;
        }
        chain
    }

    /// A task's name, with what tells it from others of that name.
    pub fn task(&self, id: TaskId) -> String {
        let (profile, task) = (self.resolved.profile, self.resolved.profile.task(id));
        let name = profile.task_name(id);
        match task.process_id {
            _ if self.resolved.is_idle(id) => self.text(Msg::RowIdle, &[]),
            0 => name.to_string(),
            process => self.text(Msg::TaskWithProcess, &[&name, &process]),
        }
    }
}

impl<'a> Page<'a> {
    pub fn new(
        resolved: &'a Resolved<'a>,
        options: &'a Options,
        catalog: &'a dyn Catalog,
        out: &'a mut dyn Write,
    ) -> Self {
        Self {
            out,
            catalog,
            options,
            resolved,
            columns: Vec::new(),
        }
    }

    pub fn module_of(&self, id: FunctionId) -> &'a str {
        self.resolved
            .functions
            .module_name(self.resolved.functions[id].module)
    }
}

/// Names separated by commas, with a count for those beyond the first few.
pub fn list(names: &[&str], most: usize, catalog: &dyn Catalog) -> String {
    let shown = safe(&names[..names.len().min(most)].join(", "));
    match names.len().saturating_sub(most) {
        0 => shown,
        more => catalog.format(Msg::ListAndMore, &[&shown, &more]),
    }
}
