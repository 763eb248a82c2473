//! Gathers the terms of one table, and numbers the sums that they make.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use hieronymus_recording::{Micros, TaskId};
use hieronymus_report::{Key, Table};

use super::Sources;
use crate::view::lists::Lists;
use crate::view::schema::{self, Formula, SumKind};

/// Names a sum of one row, or of the whole table.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sum {
    row: Option<usize>,
    name: &'static str,
    /// Tells sums of one name apart, such as by task.
    number: u32,
}

impl Sum {
    pub fn of(row: usize, name: &'static str) -> Self {
        Self {
            row: Some(row),
            ..Self::shared(name)
        }
    }

    pub fn shared(name: &'static str) -> Self {
        Self {
            row: None,
            name,
            number: 0,
        }
    }

    pub fn numbered(self, number: u32) -> Self {
        Self { number, ..self }
    }
}

/// When and for whom something was recorded.
#[derive(Clone, Copy)]
pub struct Origin {
    /// The index of an interval or, in a table without intervals, a time.
    pub place: u64,
    pub task: TaskId,
    /// The start of a call or frame that began in an earlier interval: a span must hold that too.
    /// Without intervals, the start of the stretch that the amount is spread over.
    pub began: Option<Micros>,
}

impl Origin {
    pub fn new(place: u64, task: TaskId) -> Self {
        Self {
            place,
            task,
            began: None,
        }
    }
}

struct Recorded {
    origin: Origin,
    sum: usize,
    amount: u64,
}

pub struct Terms<'a> {
    pub sources: &'a Sources<'a>,
    pub table: &'a Table,
    /// What the page is told. Its sums are filled in here.
    pub described: schema::Recipe,
    rows: HashMap<&'a Key, usize>,
    indices: BTreeMap<Sum, usize>,
    intervals: Vec<Range<Micros>>,
    sampled: Vec<(Range<u32>, usize)>,
    recorded: Vec<Recorded>,
}

pub struct Recipe {
    pub described: schema::Recipe,
    /// By row: what is above 0 if a selection has it, and a formula for each column that has one.
    pub rows: Vec<(Formula, Vec<Option<Formula>>)>,
    pub lists: Lists,
}

impl<'a> Terms<'a> {
    /// Until it is told otherwise, the table is ranked by its first column and does not follow a focus.
    pub fn new(sources: &'a Sources<'a>, table: &'a Table) -> Self {
        Self {
            sources,
            table,
            described: schema::Recipe {
                ranked_by: Some(0),
                ..schema::Recipe::default()
            },
            rows: table.rows.iter().map(|row| &row.key).zip(0..).collect(),
            indices: BTreeMap::new(),
            intervals: Vec::new(),
            sampled: Vec::new(),
            recorded: Vec::new(),
        }
    }

    pub fn row(&self, key: &Key) -> Option<usize> {
        self.rows.get(key).copied()
    }

    /// The row of a detail's key, and the row that the detail breaks down.
    pub fn with_parent(&self, key: &Key) -> Option<[usize; 2]> {
        let parent = Key(key.0.get(..self.table.details?.parent_keys)?.into());
        Some([self.row(key)?, self.row(&parent)?])
    }

    /// The place of the next interval, unless it is outside the `span` that was summed for the whole page.
    pub fn add_interval(&mut self, interval: Range<Micros>, span: Range<Micros>) -> Option<u64> {
        let is_in_order = (self.intervals.last()).is_none_or(|last| last.end <= interval.start);
        (span.start <= interval.start && interval.end <= span.end && is_in_order).then(|| {
            self.intervals.push(interval);
            self.intervals.len() as u64 - 1
        })
    }

    pub fn has_intervals(&self) -> bool {
        !self.intervals.is_empty()
    }

    fn index(&mut self, sum: Sum, kind: SumKind) -> usize {
        *self.indices.entry(sum).or_insert_with(|| {
            self.described.sums.push(kind);
            self.described.sums.len() - 1
        })
    }

    /// Adds the weight of the samples that end at these nodes of the tree.
    pub fn add_nodes(&mut self, sum: Sum, nodes: Range<u32>) {
        let sum = self.index(sum, SumKind::Plain);
        self.sampled.push((nodes, sum));
    }

    pub fn add(&mut self, sum: Sum, origin: Origin, amount: u64) {
        if amount != 0 {
            self.add_as(SumKind::Plain, sum, origin, amount);
        }
    }

    pub fn add_as(&mut self, kind: SumKind, sum: Sum, origin: Origin, amount: u64) {
        let sum = self.index(sum, kind);
        self.recorded.push(Recorded {
            origin,
            sum,
            amount,
        });
    }

    pub fn get(&self, sum: Sum) -> Formula {
        (self.indices.get(&sum)).map_or(Formula::Constant(0), |&index| Formula::Sum(index))
    }

    /// The sum of a row's sums of these names.
    pub fn total(&self, row: usize, names: &[&'static str]) -> Formula {
        Formula::Add(Vec::from_iter(
            names.iter().map(|name| self.get(Sum::of(row, name))),
        ))
    }

    /// The numbers under which a sum has terms, in rising order.
    pub fn numbers(&self, sum: Sum) -> impl Iterator<Item = u32> {
        let all = self.indices.range(sum.numbered(0)..=sum.numbered(u32::MAX));
        all.map(|(sum, _)| sum.number)
    }

    /// `presence` is given a row, and `figure` a row and the id of a column.
    pub fn finish(
        mut self,
        presence: impl Fn(&Self, usize) -> Formula,
        figure: impl Fn(&Self, usize, &'static str) -> Option<Formula>,
    ) -> Recipe {
        self.recorded.sort_by_key(|term| term.origin.place);
        let row = |row| {
            let columns = self.table.columns.iter();
            let figures = columns.map(|column| figure(&self, row, column.id));
            (presence(&self, row), figures.collect())
        };
        Recipe {
            rows: (0..self.table.rows.len()).map(row).collect(),
            lists: self.lists(),
            described: self.described,
        }
    }

    /// In the order in which the page's `Terms` reads them.
    fn lists(&self) -> Lists {
        let (mut lists, Sources { timeline, tree, .. }) = (Lists::default(), self.sources);
        let intervals = self.intervals.iter();
        lists.add(intervals.clone().map(|it| it.start));
        lists.add(intervals.clone().map(|it| it.end));
        lists.add(intervals.map(|it| timeline.unpaused(it)));
        let sampled = self.sampled.iter();
        lists.add(sampled.clone().map(|(nodes, _)| nodes.start.into()));
        lists.add(sampled.clone().map(|(nodes, _)| nodes.len() as u64));
        lists.add(sampled.map(|&(_, sum)| sum as u64));
        let recorded = self.recorded.iter();
        lists.add_times(recorded.clone().map(|it| it.origin.place));
        lists.add_optional(
            recorded
                .clone()
                .map(|it| tree.tasks.get_index_of(&it.origin.task)),
        );
        lists.add(recorded.clone().map(|it| it.sum as u64));
        lists.add(recorded.clone().map(|it| it.amount));
        lists.add(recorded.map(|it| it.origin.began.map_or(0, |time| time.saturating_add(1))));
        lists
    }
}

impl Formula {
    pub fn scaled(self, times: Self, over: Self) -> Self {
        Self::Scale(Box::new([self, times, over]))
    }

    /// It is unknown unless `count` is at least `least`.
    pub fn provided(self, count: Self, least: u64) -> Self {
        Self::Provided(Box::new((self, count, least)))
    }
}
