//! The rows of the table: every task there is, and those that ended after running in this interval.

use alloc::vec::Vec;

use amiga::census::{Census, LONGEST_NAME, TaskInfo};
use amiga::text;
use hieronymus_catalogs::Catalog;
use hieronymus_recording::{Task, TaskId};
use hieronymus_report::live::Live;
use hieronymus_report::live::rows::{Figures, NAME, TaskRow, permille};

/// How many new tasks are copied under one `Forbid()`.
const AT_ONCE: usize = 32;

/// The size of the table that says, by a hash of a task's address, in which row to look first.
const HINTS: usize = 512;

fn hint_index(address: u32) -> usize {
    (address.wrapping_mul(0x9e37_79b1) >> 23) as usize % HINTS
}

pub struct Row {
    /// A number that no other row has had.
    pub serial: u32,
    pub shown: TaskRow,
    /// What the sampler calls it, once it has been sampled.
    pub id: Option<TaskId>,
    /// What `shown` is to have next. They are read under `Forbid()`, where no text can be made.
    figures: Figures,
    /// The task's index in [`Live::tasks`], if it has run in the last interval.
    ran: Option<usize>,
    /// The task's address; 0 if it had ended before it was seen.
    address: u32,
    process_id: u32,
    /// The task's name or its shell's command, as the system has it.
    title: Vec<u8>,
    is_alive: bool,
}

struct Newcomer {
    address: u32,
    process_id: u32,
    title: heapless::Vec<u8, LONGEST_NAME>,
    is_command: bool,
}

#[derive(Default)]
pub struct Tasks {
    /// The rows, in order of their names. So the names decide between equals in any other column.
    pub rows: Vec<Row>,
    census: Census,
    serial: u32,
}

impl Tasks {
    /// Brings the rows up to date, and returns how many tasks there are.
    pub fn update(&mut self, live: &Live, catalog: &dyn Catalog) -> usize {
        let count = self.take_census();
        for (index, weight) in live.tasks().iter().enumerate() {
            let known = self.rows.iter().position(|row| row.id == Some(weight.task));
            let at = known.unwrap_or_else(|| self.find_row(live.profile().task(weight.task)));
            self.rows[at].ran = Some(index);
        }
        self.rows.retain(|row| row.is_alive || row.ran.is_some());
        for row in &mut self.rows {
            let ran = row.ran.take().map(|index| &live.tasks()[index]);
            let hottest = ran.map(|task| live.hottest(task, catalog));
            row.figures.cpu = ran.map_or(0, |task| permille(task.weight, live.totals().weight));
            let sampled = ran.and_then(|task| live.stack_peak(task.task));
            row.figures.stack = row.figures.stack.max(sampled);
            row.shown.update(row.figures, &hottest.unwrap_or_default());
        }
        count
    }

    fn take_census(&mut self) -> usize {
        let mut newcomers = Vec::with_capacity(AT_ONCE);
        self.rows.retain(|row| row.is_alive);
        loop {
            let mut hints = [0; HINTS];
            for (at, row) in self.rows.iter_mut().enumerate() {
                row.is_alive = false;
                hints[hint_index(row.address)] = at as u16;
            }
            let tasks = self.census.take();
            let count = tasks.len();
            tasks.for_each(|task| visit(task, &mut self.rows, &hints, &mut newcomers));
            // Those that come meanwhile wait for the next interval, so that this ends.
            if newcomers.is_empty() || self.rows.len() > 2 * count {
                return count;
            }
            for new in newcomers.drain(..) {
                let title = text::decode(&new.title);
                let name = match new.is_command {
                    true => text::file_name(&title),
                    false => &title,
                };
                let row = self.insert(name, new.process_id);
                (self.rows[row].address, self.rows[row].title) = (new.address, new.title.to_vec());
            }
        }
    }

    /// A new session numbers the tasks afresh.
    pub fn forget_ids(&mut self) {
        self.rows.iter_mut().for_each(|row| row.id = None);
    }

    /// Finds the row of a task that has its first sample. Events have no addresses, so tasks that
    /// are no processes and share both name and priority may get each other's stack use.
    fn find_row(&mut self, task: &Task) -> usize {
        let name: Vec<u8> = text::encode(&task.name).collect();
        let is_namesake = |row: &Row| {
            let path = row.title.strip_suffix(&name[..]);
            path.is_some_and(|path| matches!(path, [] | [.., b':' | b'/']))
        };
        let candidates = self.rows.iter().enumerate().filter(|(_, row)| {
            row.ran.is_none() && row.process_id == task.process_id && is_namesake(row)
        });
        let best = candidates
            .max_by_key(|(_, row)| (row.figures.priority == task.priority, row.id.is_none()));
        let at = best.map(|(at, _)| at).unwrap_or_else(|| {
            let at = self.insert(&task.name, task.process_id);
            self.rows[at].figures.priority = task.priority;
            at
        });
        (self.rows[at].id, self.rows[at].shown.role) = (Some(task.id), task.role);
        at
    }

    fn insert(&mut self, name: &str, process_id: u32) -> usize {
        self.serial += 1;
        let row = Row {
            serial: self.serial,
            shown: TaskRow::new(name, process_id),
            id: None,
            figures: Figures::default(),
            ran: None,
            address: 0,
            process_id,
            title: Vec::new(),
            is_alive: false,
        };
        let is_before = |other: &Row| other.shown.compare(&row.shown, NAME).is_le();
        let at = self.rows.partition_point(is_before);
        self.rows.insert(at, row);
        at
    }
}

/// Notes one task. It runs under `Forbid()`, and so allocates nothing.
fn visit(
    (task, title): (&TaskInfo, &[u8]),
    rows: &mut [Row],
    hints: &[u16; HINTS],
    newcomers: &mut Vec<Newcomer>,
) {
    let (address, process_id) = (task.address, task.process_id);
    let is_its =
        |row: &Row| row.address == address && row.process_id == process_id && row.title == title;
    let hint = usize::from(hints[hint_index(address)]);
    let found = Some(hint).filter(|&at| rows.get(at).is_some_and(is_its));
    if let Some(at) = found.or_else(|| rows.iter().position(is_its)) {
        let row = &mut rows[at];
        let (stack, pointer) = (&task.stack, task.stack_pointer);
        row.is_alive = true;
        row.figures.priority = task.priority;
        if stack.contains(&pointer) {
            let (used, size) = (stack.end - pointer, stack.end - stack.start);
            row.figures.stack = (row.figures.stack).max(Some(permille(used.into(), size.into())));
        }
    } else if newcomers.len() < AT_ONCE {
        newcomers.push(Newcomer {
            address,
            process_id,
            title: heapless::Vec::from_slice(title).unwrap_or_default(),
            is_command: task.is_command,
        });
    }
}
