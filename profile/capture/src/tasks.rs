//! Who is at a task's address. A shell is another task for each command, and addresses are reused.

use alloc::vec::Vec;
use core::mem;
use core::ops::Range;

use hashbrown::HashMap;
use hieronymus_recording::{Encoder, Mark, MarkKind, Micros, Task, TaskId, TaskRole};
use rustc_hash::FxBuildHasher;

use crate::machine::{Glimpse, Program, SeenTask, TaskAddress, TaskList, decode};

/// `idle.task`, and the tasks in which other tools idle to measure the load.
const IDLE: [&str; 4] = ["idle.task", "Uuno", "CPUClock.CPUTask", "CPUInfo.CPUTask"];

/// Whether a task of this name runs only when nothing else does.
pub fn is_idle(name: &str) -> bool {
    IDLE.contains(&name)
}

/// What a sample needs to know of its task.
#[derive(Clone, Copy, Default)]
pub struct KnownTask {
    pub id: TaskId,
    pub is_profiler: bool,
    pub is_68k: bool,
}

/// A task, as one of a program's.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Member {
    pub id: TaskId,
    pub process_id: u32,
}

#[derive(Default)]
struct Entry {
    task: KnownTask,
    process_id: u32,
    /// What [`identifying_name`] gave.
    name: Vec<u8>,
    parent: Option<TaskId>,
    /// The task itself if it runs a file, and otherwise its parent's.
    program: Option<Member>,
    is_started_by_us: bool,
    /// The highest process id when this task was first seen. It cannot have started that process.
    youngest_before: u32,
    /// The number of the last refresh that found the task.
    last_refresh: u32,
    /// When the task took its address over, and who had it until then.
    since: Micros,
    former: Option<KnownTask>,
    is_command: bool,
    /// When a glimpse first found its command gone.
    missed_at: Option<Micros>,
}

impl Entry {
    /// The mark of its end, which a census has found at `time`.
    fn end(&self, time: Micros) -> Mark {
        Mark {
            time: self.missed_at.unwrap_or(time).min(time),
            kind: MarkKind::TaskEnd(self.task.id),
        }
    }

    #[inline]
    fn is(&self, seen: &SeenTask, name: &[u8]) -> bool {
        self.last_refresh != 0
            && self.process_id == seen.process_id
            && (seen.is_name_paged_out || self.name == identifying_name(seen, name))
    }
}

/// Which of the tasks that a census finds for the first time are added.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    NewAddresses,
    /// The commands of the shells that are known.
    Commands,
    /// Those shells themselves too, but none if any task has come or gone.
    Shells,
    All,
}

/// A task that has just been seen for the first time.
pub struct Arrival {
    pub seen: SeenTask,
    pub task: Task,
    pub program: Program,
}

/// The profiler's own tasks.
#[derive(Clone, Copy)]
pub struct OwnTasks {
    /// The processes that it starts are ours too, but for shells.
    pub main: TaskAddress,
    pub collector: TaskAddress,
    pub sampler: TaskAddress,
}

pub struct Tasks<L> {
    pub list: L,
    known: HashMap<TaskAddress, Entry, FxBuildHasher>,
    refreshes: u32,
    expects_command: bool,
    /// Whether all that the last census found has been taken in.
    knows_all: bool,
    /// The highest process id at the last census.
    youngest: u32,
    /// How many ids have been given out.
    count: u32,
    /// Stands for all tasks that ended before they could be looked at.
    ended: Option<TaskId>,
    own: OwnTasks,
    /// The tasks that are new since this was last emptied; `None` if nobody wants them.
    arrivals: Option<Vec<Arrival>>,
    /// The starts and ends of tasks that have been noticed, until their marks are written.
    pub(crate) changes: Vec<Mark>,
    /// These keep their memory from one command of a script to the next: the tasks that a census has
    /// found new, the bytes of their names, and the one that was added last.
    new: Vec<(SeenTask, Range<usize>)>,
    new_names: Vec<u8>,
    last_added: Task,
    /// A shell whose command ended at that time, with its name. It is added only if anything is asked of
    /// it before its next command. Until then its entry is the old command's.
    resting: Option<(SeenTask, Micros)>,
    resting_name: Vec<u8>,
    /// The address of the task that was added last, if it is a command.
    new_command: Option<TaskAddress>,
    new_programs: u32,
}

/// With the process id, this tells a task from a later one at the same address. A process that is
/// no command may rename itself and stay the same.
fn identifying_name<'a>(seen: &SeenTask, name: &'a [u8]) -> &'a [u8] {
    match seen.process_id == 0 || seen.is_command {
        true => name,
        false => &[],
    }
}

impl<L: TaskList> Tasks<L> {
    /// If it `notes_arrivals`, they must be [taken](Self::take_arrivals) from time to time.
    pub fn new(list: L, own: OwnTasks, notes_arrivals: bool) -> Self {
        Self {
            list,
            known: HashMap::default(),
            refreshes: 0,
            expects_command: false,
            knows_all: false,
            youngest: 0,
            count: 0,
            ended: None,
            own,
            arrivals: notes_arrivals.then(Vec::new),
            changes: Vec::new(),
            new: Vec::new(),
            new_names: Vec::new(),
            last_added: Task::default(),
            resting: None,
            resting_name: Vec::new(),
            new_command: None,
            new_programs: 0,
        }
    }

    pub fn own(&self) -> OwnTasks {
        self.own
    }

    pub(crate) fn notes_arrivals(&self) -> bool {
        self.arrivals.is_some()
    }

    /// The tasks that have been seen for the first time since the last call, parents first.
    pub fn take_arrivals(&mut self) -> Vec<Arrival> {
        self.arrivals.as_mut().map(mem::take).unwrap_or_default()
    }

    /// The task that is known to be at `address`. If none is, those at new addresses start at `time`.
    pub fn at(&mut self, address: TaskAddress, time: Micros, out: &mut Encoder) -> KnownTask {
        if self.is_resting(address) {
            self.add_resting(out);
        } else if !self.known.contains_key(&address) {
            self.add_new(Scope::NewAddresses, &|_| time, out);
        }
        let entry = self.known.entry(address).or_insert_with(|| {
            let id = *self.ended.get_or_insert_with(|| {
                let task = Task {
                    id: next_id(&mut self.count),
                    name: "?ended".into(),
                    ..Task::default()
                };
                out.add_task(&task);
                task.id
            });
            let mut entry = Entry::default();
            entry.task.id = id;
            entry
        });
        entry.task
    }

    /// The task that was at `address` at `time`, if another has taken its place since.
    pub fn former(&self, address: TaskAddress, time: Micros) -> Option<KnownTask> {
        self.known
            .get(&address)
            .filter(|it| time < it.since)?
            .former
    }

    /// Whether any task has been seen at `address`, and not found gone.
    pub fn knows(&self, address: TaskAddress) -> bool {
        self.known.contains_key(&address)
    }

    /// The process id of the task at `address`, and the command that it runs if it is a shell.
    pub fn identity(&self, address: TaskAddress) -> Option<(u32, &[u8])> {
        let entry = self.known.get(&address)?;
        let command = if entry.process_id == 0 {
            &[][..]
        } else {
            &entry.name
        };
        Some((entry.process_id, command))
    }

    /// Whether the task with this id was at `address` at the last refresh.
    pub fn is_at(&self, id: TaskId, address: TaskAddress) -> bool {
        (self.known.get(&address)).is_some_and(|entry| entry.task.id == id)
            && !self.is_resting(address)
    }

    fn is_resting(&self, address: TaskAddress) -> bool {
        self.resting.is_some_and(|it| it.0.address == address)
    }

    /// Adds the shell that was put off, if there is one.
    pub(crate) fn add_resting(&mut self, out: &mut Encoder) {
        if let Some((seen, since)) = self.resting.take() {
            let name = mem::take(&mut self.resting_name);
            self.add(seen, &name, self.youngest, since, out);
            self.resting_name = name;
        }
    }

    /// The task at `address`, and the one that runs the file of the program which that is a part of.
    pub(crate) fn members_at(&self, address: TaskAddress) -> (Member, Option<Member>) {
        let members = |it: &Entry| {
            (
                Member {
                    id: it.task.id,
                    process_id: it.process_id,
                },
                it.program,
            )
        };
        self.known.get(&address).map(members).unwrap_or_default()
    }

    /// Whether a process is there, and is part of a program.
    pub(crate) fn is_in_a_program(&self, process_id: u32) -> bool {
        self.known
            .values()
            .any(|it| it.process_id == process_id && it.program.is_some())
    }

    /// Whether the task with this id was there at the last refresh.
    pub fn exists(&self, id: TaskId) -> bool {
        (self.known.iter())
            .any(|(&address, entry)| entry.task.id == id && !self.is_resting(address))
    }

    /// How many tasks have been added since the last call, but for shells without a command. If the last
    /// is a command, also its address and its name.
    pub fn take_new_programs(&mut self) -> (u32, Option<(TaskAddress, &str)>) {
        let command = self
            .new_command
            .take()
            .map(|it| (it, &*self.last_added.name));
        (mem::take(&mut self.new_programs), command)
    }

    /// The next refresh is for news from DOS, which is most often only of a shell's command.
    pub fn expect_command(&mut self) {
        self.expects_command = true;
    }

    /// Looks at every task, and dates all changes at `time`. The samples so far of tasks that have
    /// ended must have been resolved. `forget` is shown each address that is no longer known.
    pub fn refresh(&mut self, time: Micros, forget: &dyn Fn(TaskAddress), out: &mut Encoder) {
        let is_for_command = mem::take(&mut self.expects_command) && self.knows_all;
        if is_for_command && self.add_new(Scope::Shells, &|_| time, out) {
            return;
        }
        self.refreshes += 1;
        self.add_new(Scope::All, &|_| time, out);
        let gone = (self.known).extract_if(|_, entry| entry.last_refresh != self.refreshes);
        let gone = gone.inspect(|&(address, _)| forget(address));
        let ended = gone.filter(|(_, entry)| Some(entry.task.id) != self.ended);
        (self.changes).extend(ended.map(|(_, entry)| entry.end(time)));
    }

    /// Adds the commands that have begun since the last census, each at the time that `date` gives.
    /// `time_of` takes a reading of the time base.
    pub(crate) fn add_commands(
        &mut self,
        date: &dyn Fn(&SeenTask) -> Micros,
        time_of: &dyn Fn(u64) -> Micros,
        out: &mut Encoder,
    ) {
        self.add_resting(out);
        while let Some(glimpse) = self.list.next_glimpse() {
            match glimpse {
                // The first refresh has no earlier state to set it against.
                _ if self.refreshes == 0 => {}
                Glimpse::Command(seen, name) => {
                    if !(self.known.get(&seen.address)).is_some_and(|it| it.is(&seen, &name)) {
                        self.add(seen, &name, self.youngest, date(&seen), out);
                    }
                }
                Glimpse::Processes(time_base, ids) => {
                    let time = time_of(time_base);
                    for entry in self.known.values_mut().filter(|it| it.is_command) {
                        let is_gone = entry.since < time && !ids.contains(&entry.process_id);
                        entry.missed_at = is_gone.then(|| entry.missed_at.unwrap_or(time));
                    }
                }
            }
        }
        self.add_new(Scope::Commands, date, out);
    }

    /// Returns whether the census could be taken.
    fn add_new(
        &mut self,
        scope: Scope,
        date: &dyn Fn(&SeenTask) -> Micros,
        out: &mut Encoder,
    ) -> bool {
        if scope != Scope::Shells {
            self.add_resting(out);
        }
        let resting = self.resting.map(|it| it.0.address);
        // In order of process id, because a parent is older than its children.
        let (new, names, mut youngest) = (&mut self.new, &mut self.new_names, 0);
        new.clear();
        names.clear();
        let mut visit = |seen: SeenTask, name: &[u8]| {
            youngest = youngest.max(seen.process_id);
            match self.known.get_mut(&seen.address) {
                Some(_) if scope == Scope::NewAddresses => {}
                None if scope == Scope::Commands => {}
                Some(_) if scope == Scope::Commands && !seen.is_command => {}
                Some(entry) if entry.is(&seen, name) && resting != Some(seen.address) => {
                    (entry.last_refresh, entry.missed_at) = (self.refreshes, None)
                }
                _ => {
                    let older = new.partition_point(|(it, _)| it.process_id <= seen.process_id);
                    new.insert(older, (seen, names.len()..names.len() + name.len()));
                    names.extend_from_slice(name);
                }
            }
        };
        self.knows_all = matches!(scope, Scope::Shells | Scope::All);
        if scope != Scope::Shells {
            self.list.census(&mut visit);
        } else if self.list.census_of_shells(&mut visit) {
            youngest = self.youngest;
        } else {
            return false;
        }
        // A command that is found late may have started processes already.
        let before = mem::replace(&mut self.youngest, youngest);
        let youngest = match scope {
            Scope::Commands => before,
            _ => youngest,
        };
        let (new, names) = (mem::take(&mut self.new), mem::take(&mut self.new_names));
        for (seen, name) in &new {
            let (name, time) = (&names[name.clone()], date(seen));
            if scope == Scope::Shells && !seen.is_command && self.arrivals.is_none() {
                self.add_resting(out);
                self.resting = Some((*seen, time));
                self.resting_name.clear();
                self.resting_name.extend_from_slice(name);
            } else {
                self.add(*seen, name, youngest, time, out);
            }
        }
        (self.new, self.new_names) = (new, names);
        true
    }

    fn add(
        &mut self,
        seen: SeenTask,
        raw_name: &[u8],
        youngest: u32,
        time: Micros,
        out: &mut Encoder,
    ) {
        let has_program = seen.process_id != 0 && (seen.is_command || !seen.is_shell);
        let wants_start = self.arrivals.is_some();
        let program = has_program.then(|| self.list.program(seen.address, wants_start));
        let program = program.flatten().unwrap_or_default();
        let runs_file = seen.is_command || (!seen.is_shell && program.has_own_file);
        let name = match runs_file {
            _ if raw_name.is_empty() => b"?unnamed",
            true => {
                (raw_name.rsplit(|byte| matches!(byte, b':' | b'/')).next()).unwrap_or(raw_name)
            }
            false => raw_name,
        };

        let known = self.known.get(&seen.address);
        let (parent, is_started_by_us) = match known {
            Some(entry) if seen.process_id != 0 && entry.process_id == seen.process_id => {
                (entry.parent, entry.is_started_by_us)
            }
            _ => self.origin(&seen, runs_file),
        };
        let is_profiler = [self.own.main, self.own.collector, self.own.sampler]
            .contains(&seen.address)
            || (!seen.is_shell && is_started_by_us);
        // Only a shell has had other programs before, and that of `RUN` none before its first.
        let is_first = !seen.is_shell || is_started_by_us && known.is_none();
        let former = known.map(|it| it.task);
        if let Some(former) = known.filter(|it| Some(it.task.id) != self.ended) {
            let resting = self.resting.take_if(|it| it.0.address == seen.address);
            (self.changes).push(former.end(resting.map_or(time, |it| it.1)));
        }
        let is_parent = |it: &&Entry| Some(it.task.id) == parent;
        let of_parent = (!seen.is_shell).then(|| self.known.values().find(is_parent)?.program);

        let task = &mut self.last_added;
        decode(name, &mut task.name);
        decode(if runs_file { raw_name } else { &[] }, &mut task.program);
        task.id = next_id(&mut self.count);
        task.role = match () {
            () if is_profiler => TaskRole::Profiler,
            () if is_idle(&task.name) => TaskRole::Idle,
            () => TaskRole::Ordinary,
        };
        (task.process_id, task.parent, task.priority) = (seen.process_id, parent, seen.priority);
        out.add_task(task);
        self.new_programs += u32::from(seen.is_command || !seen.is_shell);
        self.new_command = seen.is_command.then_some(seen.address);

        let entry = self.known.entry(seen.address).or_default();
        let mut name = mem::take(&mut entry.name);
        name.clear();
        name.extend_from_slice(identifying_name(&seen, raw_name));
        *entry = Entry {
            task: KnownTask {
                id: task.id,
                is_profiler,
                is_68k: program.is_68k,
            },
            process_id: seen.process_id,
            name,
            parent,
            program: runs_file
                .then_some(Member {
                    id: task.id,
                    process_id: seen.process_id,
                })
                .or(of_parent.flatten()),
            is_started_by_us,
            youngest_before: if is_first { 0 } else { youngest },
            last_refresh: self.refreshes,
            since: time,
            former,
            is_command: seen.is_command,
            missed_at: None,
        };
        let kind = MarkKind::TaskStart(task.id);
        self.changes.push(Mark { time, kind });
        if let Some(arrivals) = &mut self.arrivals {
            let task = task.clone();
            arrivals.push(Arrival {
                seen,
                task,
                program,
            });
        }
    }

    /// The parent of a new process, and whether our main process has started it.
    fn origin(&self, seen: &SeenTask, runs_file: bool) -> (Option<TaskId>, bool) {
        let is_starter = |(_, entry): &(_, &Entry)| entry.process_id == seen.parent_id;
        let starter = (seen.parent_id != 0).then(|| self.known.iter().find(is_starter));
        let Some((&address, starter)) = starter.flatten() else {
            return (None, false);
        };
        // A shell that was there before its parent's present command is no child of that command.
        let is_child = !(seen.is_shell || runs_file) || seen.process_id > starter.youngest_before;
        (
            is_child.then_some(starter.task.id),
            address == self.own.main,
        )
    }
}

fn next_id(count: &mut u32) -> TaskId {
    *count += 1;
    TaskId(*count - 1)
}
