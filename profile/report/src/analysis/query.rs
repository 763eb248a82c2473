//! A question to a profile. Its answers are tables, findings and notes.

use alloc::rc::Rc;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::OnceCell;
use core::fmt::Display;
use core::ops::Range;

use hieronymus_catalogs::{Catalog, Msg};
use hieronymus_recording::{FileId, Micros, NoModule};

use super::calls::Call;
use super::column::{Column, Unit};
use super::counts::CountedFunction;
use super::files::FileUse;
use super::find::{self, Target};
use super::findings::finding::Finding;
use super::memory::Owner;
use super::precision::Precision;
use super::row::{Name, Note, Value};
use super::shares::Shares;
use crate::error::RenderError;
use crate::model::resolved::Resolved;
use crate::model::resolved::functions::Functions;
use crate::model::resolved::paths::Inlining;
use crate::model::state::{State, States};
use crate::options::Options;
use crate::text::number;

/// The sums that several tables or findings need. Most take a pass over all stacks.
#[derive(Default)]
struct Sums {
    shares: OnceCell<Shares>,
    waits: OnceCell<Vec<Call>>,
    running_calls: OnceCell<Vec<Call>>,
    counted: OnceCell<Vec<CountedFunction>>,
    files: OnceCell<Vec<FileUse>>,
    memory_owners: OnceCell<Vec<Owner>>,
    memory_time: OnceCell<Vec<u64>>,
    shared_drawer: OnceCell<String>,
    findings: OnceCell<Vec<Finding>>,
    target: OnceCell<Option<Result<Target, RenderError>>>,
}

/// The selection is that of its [`Resolved`]. Nothing is summed until it is asked for.
#[derive(Clone)]
pub struct Query<'a> {
    pub resolved: &'a Resolved<'a>,
    pub catalog: &'a dyn Catalog,
    pub(crate) options: &'a Options,
    /// The most rows of a table; 0 for all.
    pub(crate) top: usize,
    /// Whether to leave out the tables and columns that text would not show. That saves the Amiga
    /// several passes over the stacks.
    pub(crate) is_for_text: bool,
    running: Precision,
    off_cpu: Precision,
    sums: Rc<Sums>,
}

impl<'a> Query<'a> {
    /// Its tables have every row and column.
    pub fn new(resolved: &'a Resolved<'a>, catalog: &'a dyn Catalog) -> Self {
        Self {
            resolved,
            catalog,
            options: &resolved.options,
            top: 0,
            is_for_text: false,
            running: Precision::new(resolved, States::Only(State::Running)),
            off_cpu: Precision::new(resolved, States::All),
            sums: Rc::default(),
        }
    }

    /// The same query, with tables that are cut as by `TOP`.
    pub fn with_top(&self, top: usize) -> Self {
        Self {
            top,
            ..self.clone()
        }
    }

    /// Whether only a part of the run was asked for.
    pub fn is_ranged(&self) -> bool {
        self.resolved.profile.clock.is_ranged
    }

    /// The range, as far as the recording reaches.
    pub fn span(&self) -> Range<Micros> {
        let clock = &self.resolved.profile.clock;
        clock.from.min(clock.end())..clock.until.min(clock.end())
    }

    /// Self and total in the counted states, with inlined calls.
    pub(crate) fn shares(&self) -> &Shares {
        (self.sums.shares).get_or_init(|| self.resolved.shares(Inlining::Shown))
    }

    pub(crate) fn waits(&self) -> &[Call] {
        self.sums.waits.get_or_init(|| self.resolved.waits())
    }

    pub(crate) fn running_calls(&self) -> &[Call] {
        (self.sums.running_calls).get_or_init(|| self.resolved.running_calls())
    }

    pub(crate) fn counted_functions(&self) -> &[CountedFunction] {
        (self.sums.counted).get_or_init(|| self.resolved.counted_functions())
    }

    pub(crate) fn files(&self) -> &[FileUse] {
        self.sums.files.get_or_init(|| self.resolved.files())
    }

    pub(crate) fn memory_owners(&self) -> &[Owner] {
        (self.sums.memory_owners).get_or_init(|| self.resolved.memory_owners())
    }

    /// The running weight of each of those; of none if running weights are not kept, or are not time.
    pub(crate) fn memory_time(&self) -> &[u64] {
        let resolved = self.resolved;
        match resolved.running_unit().is_none() && resolved.keeps_state(State::Running) {
            true => {
                (self.sums.memory_time).get_or_init(|| resolved.memory_time(self.memory_owners()))
            }
            false => &[],
        }
    }

    /// The counted weight in the stubs of our probes.
    pub(crate) fn time_in_stubs(&self) -> u64 {
        let (stubs, all) = (
            Functions::no_module(NoModule::Counting),
            &self.shares().functions,
        );
        all.iter().find(|it| it.id == stubs).map_or(0, |it| it.own)
    }

    /// The longest path of a drawer that holds all files that were used, with its `:` or `/`.
    pub(crate) fn shared_drawer(&self) -> &str {
        self.sums.shared_drawer.get_or_init(|| {
            let used = self.files().iter().filter(|it| it.sums.all.micros != 0);
            let mut paths = used
                .map(|it| self.file(it.id))
                .filter(|it| it.contains(':'));
            let mut drawer = paths.next().unwrap_or_default();
            let go_up = |drawer: &mut String| {
                drawer.pop();
                drawer.truncate(drawer.rfind([':', '/']).map_or(0, |at| at + 1));
            };
            go_up(&mut drawer);
            for path in paths {
                while path.len() <= drawer.len() || !path.starts_with(&drawer) {
                    go_up(&mut drawer);
                }
            }
            drawer
        })
    }

    pub(crate) fn known_findings(&self) -> &OnceCell<Vec<Finding>> {
        &self.sums.findings
    }

    /// What `CALLERS` names, if it was given.
    pub(crate) fn target(&self) -> Option<&Result<Target, RenderError>> {
        let find = |name| find::target(self.resolved, self.shares(), name, self.catalog);
        let given = self.options.callers.as_deref();
        self.sums.target.get_or_init(|| given.map(find)).as_ref()
    }

    /// The items that `TOP` lets through.
    pub(crate) fn top<'i, T>(&self, items: &'i [T]) -> &'i [T] {
        match self.top {
            0 => items,
            top => &items[..top.min(items.len())],
        }
    }

    /// The same for items in falling order of weight, without those below [`least_weight`](Self::least_weight).
    pub(crate) fn top_visible<'i, T>(&self, items: &'i [T], weight: impl Fn(&T) -> u64) -> &'i [T] {
        let (items, least) = (self.top(items), self.least_weight());
        &items[..items.partition_point(|item| weight(item) >= least)]
    }

    /// The least weight that has a row. Unless all rows are wanted, none may read `0.0%`.
    pub(crate) fn least_weight(&self) -> u64 {
        match self.top {
            0 => 0,
            _ => number::least_visible(self.resolved.total()),
        }
    }

    pub(crate) fn precision(&self, states: States) -> Precision {
        match states {
            States::Only(State::Running) => self.running,
            _ => self.off_cpu,
        }
    }

    /// A column of weights that are time.
    pub(crate) fn time_column(&self, id: &'static str, title: Msg) -> Column {
        let rate = self.resolved.profile.rate();
        Column::new(id, title, Unit::Seconds, rate.into())
    }

    /// A column of the weights that shares are of: time, events, or those of `MEASURE`.
    pub(crate) fn counted_column(&self, id: &'static str, title: Msg) -> Column {
        let column = match (self.options.measure, self.resolved.unit()) {
            (Some(it), _) if it.is_bytes() => Column::new(id, title, Unit::Bytes, 1).width(9),
            (Some(_), _) => Column::count(id, title).width(9),
            (None, Some(_)) => Column::new(id, title, Unit::Events, 1),
            (None, None) => self.time_column(id, title),
        };
        Column {
            whole: self.resolved.total(),
            ..column
        }
    }

    /// A value for a [`counted_column`](Self::counted_column).
    pub(crate) fn counted(&self, weight: u64) -> Value {
        self.precision(self.resolved.counted()).estimate(weight)
    }

    /// A value for a [`time_column`](Self::time_column). A run that counts events has no running time.
    pub(crate) fn time(&self, states: States, weight: u64) -> Value {
        match states.contains(State::Running) && self.resolved.running_unit().is_some() {
            true => Value::Unknown,
            false => self.precision(states).estimate(weight),
        }
    }

    /// The same for waiting time that was found in so many stretches.
    pub(crate) fn waiting_time(&self, weight: u64, stretches: u64) -> Value {
        self.off_cpu.of_waits(stretches).estimate(weight)
    }

    pub(crate) fn text(&self, message: Msg, arguments: &[&dyn Display]) -> String {
        self.catalog.format(message, arguments)
    }

    pub(crate) fn note(&self, message: Msg, arguments: &[&dyn Display]) -> Note {
        let text = self.text(message, arguments);
        Note { message, text }
    }

    /// A weight as a share of all that is counted, for a sentence.
    pub(crate) fn share(&self, weight: u64) -> String {
        number::percent(weight, self.resolved.total())
    }

    /// A weight in seconds, for a sentence.
    pub(crate) fn seconds(&self, weight: u64) -> String {
        number::seconds(self.resolved.profile.micros(weight))
    }

    /// A task with its process id, or a group with its size.
    pub(crate) fn task(&self, name: &Name) -> String {
        match *name {
            Name::Task(task) if self.resolved.is_idle(task) => self.text(Msg::RowIdle, &[]),
            Name::Task(task) => self.resolved.task_label(task, true, self.catalog),
            _ => self.short_task(name),
        }
    }

    /// A task with no more than tells it from others of its name, or a group with its size.
    pub(crate) fn short_task(&self, name: &Name) -> String {
        let resolved = self.resolved;
        match *name {
            Name::Task(task) => resolved.task_label(task, false, self.catalog),
            Name::Group(first) => {
                let name = resolved.profile.task_name(first);
                self.text(Msg::TaskGroup, &[&name, &resolved.group_size(first)])
            }
            _ => "?".into(),
        }
    }

    /// A file's name, or the words for the files that have none.
    pub(crate) fn file(&self, id: FileId) -> String {
        match id {
            FileId::EARLIER => self.text(Msg::RowEarlierFiles, &[]),
            FileId::OTHERS => self.text(Msg::RowOtherFiles, &[]),
            _ => match self.resolved.profile.counts().file(id) {
                "" => "\"\"".into(),
                name => name.into(),
            },
        }
    }
}
