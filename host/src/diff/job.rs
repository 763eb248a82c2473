//! What is compared of one recording: the `RUN` command and its children, or what the filters keep.

use std::ops::Range;

use hieronymus_recording::{Micros, ModuleId, Sample, Task, TaskId, TaskRole};
use hieronymus_report::{Bound, Inlining, ModuleInfo, State};

use super::run::Run;
use crate::arguments::Selection;
use crate::stack_tree::{self, StackTree, Step};

/// Fewer game frames than this say nothing of the usual one.
const FEWEST_FRAMES: usize = 10;
/// A program that was sampled this shortly before the end was still at work.
const LAST_MOMENT: Micros = 100_000;

pub struct Job<'a> {
    /// Numbers the jobs of both sides from 0.
    pub index: usize,
    pub run: &'a Run<'a>,
    pub tree: StackTree<Step>,
    /// By stack id: its innermost node in `tree`.
    nodes: Vec<u32>,
    /// By task id.
    members: Vec<bool>,
    /// The busiest program.
    pub program: Option<&'a ModuleInfo>,
    /// The task that has the most game frames, if they are enough to compare.
    pub framer: Option<TaskId>,
    /// When the work began and ended, if the range has that: with the command, or at a mark.
    pub start: Option<Micros>,
    pub end: Option<Micros>,
    /// Whether the range is known to end in the middle of the work.
    pub goes_on: bool,
}

impl<'a> Job<'a> {
    pub fn new(index: usize, run: &'a Run<'a>, selection: &Selection, inlining: Inlining) -> Self {
        let tree = StackTree::of_steps(&run.resolved, inlining);
        let stacks = tree.weights.iter().map(|(row, _)| row.stack.0 as usize + 1);
        let mut nodes = vec![0; stacks.max().unwrap_or(0)];
        for (row, node) in &tree.weights {
            nodes[row.stack.0 as usize] = *node;
        }
        let mut job = Self {
            index,
            run,
            tree,
            nodes,
            members: Vec::new(),
            program: None,
            framer: None,
            start: None,
            end: None,
            goes_on: false,
        };
        let programs = job.outermost_programs();
        job.members = job.find_members(&programs);
        job.program = job.busiest_program(&programs);
        let framers = run.timeline.frames.iter().filter(|it| job.has(*it.0));
        let most = framers.max_by_key(|(_, frames)| frames.len());
        job.framer = most
            .filter(|it| it.1.len() >= FEWEST_FRAMES)
            .map(|it| *it.0);
        job.find_ends(selection);
        job
    }

    pub fn name(&self) -> &str {
        &self.run.recording.name
    }

    pub fn has(&self, task: TaskId) -> bool {
        self.members.get(task.0 as usize) == Some(&true)
    }

    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        (self.run.resolved.profile.tasks()).filter(|task| self.has(task.id))
    }

    /// The innermost node of a sample that the filters keep.
    pub fn node(&self, sample: &Sample) -> Option<u32> {
        self.nodes.get(sample.stack.0 as usize).copied()
    }

    /// Empty unless there are enough to compare.
    pub fn frames(&self) -> &'a [Range<Micros>] {
        (self.framer).map_or(&[], |task| &self.run.timeline.frames[&task])
    }

    /// Whether the debug data of the busiest program, if there is one, has been read.
    pub fn has_lines(&self) -> bool {
        (self.program).is_none_or(|info| info.names.as_ref().is_some_and(|it| !it.lines.is_empty()))
    }

    /// The `RUN` command's shell, which is a new task for each command of a script.
    pub fn shell(&self) -> impl Iterator<Item = &Task> {
        let resolved = &self.run.resolved;
        let process = (self.run.timeline.command_end).map_or(0, |end| end.process_id);
        resolved.profile.tasks().filter(move |task| match process {
            0 => resolved.is_command(task.id),
            _ => task.process_id == process,
        })
    }

    /// Whether the filters, if there are any, keep the `RUN` command.
    pub fn is_of_command(&self) -> bool {
        (self.shell()).any(|task| self.run.resolved.keeps_all_of(task.id))
    }

    /// By node: the module of the outermost frame that is in a program.
    fn outermost_programs(&self) -> Vec<Option<ModuleId>> {
        let profile = self.run.resolved.profile;
        let programs = profile.modules().filter(|info| info.is_program());
        let programs = Vec::from_iter(programs.map(|info| info.module.id));
        stack_tree::inherit(&self.tree.nodes, |above, step: &Step| {
            let own = || programs.binary_search(&step.frame.module).ok();
            (above.flatten()).or_else(|| own().map(|_| step.frame.module))
        })
    }

    fn find_members(&self, programs: &[Option<ModuleId>]) -> Vec<bool> {
        let (resolved, profile) = (&self.run.resolved, self.run.resolved.profile);
        let sampled = self.tree.weights.iter().map(|(row, _)| row.task);
        let ids = sampled.chain(profile.tasks().map(|task| task.id));
        let all = (0..ids.max().map_or(0, |last| last.0 + 1)).map(TaskId);
        let shell = Vec::from_iter(self.shell().map(|task| task.id));
        if shell.is_empty() || !resolved.filter.is_empty() {
            return Vec::from_iter(all.map(|id| resolved.concerns(id) && !resolved.is_idle(id)));
        }
        let descends = |id| (profile.ancestry(id)).any(|id| shell.binary_search(&id).is_ok());
        let mut members = Vec::from_iter(all.map(descends));
        // A plain task has no parent on record. It is the job's if it runs one of the job's programs.
        let runs = (self.tree.weights.iter()).map(|it| (it.0.task, programs[it.1 as usize]));
        let runs = runs.filter_map(|(task, program)| Some((task, program?)));
        let is_plain = |&(task, _): &(TaskId, _)| {
            let task = profile.task(task);
            task.process_id == 0 && task.program.is_empty() && task.role == TaskRole::Ordinary
        };
        let plain = foldhash::HashSet::from_iter(runs.clone().filter(is_plain));
        if !plain.is_empty() {
            let own = runs.filter(|it| members[it.0.0 as usize]).map(|it| it.1);
            let own = foldhash::HashSet::from_iter(own);
            for (task, program) in plain {
                members[task.0 as usize] |= own.contains(&program);
            }
        }
        members
    }

    fn busiest_program(&self, programs: &[Option<ModuleId>]) -> Option<&'a ModuleInfo> {
        let resolved = &self.run.resolved;
        let mut weights = vec![0; resolved.profile.modules().last()?.module.id.0 as usize + 1];
        for (row, node) in self.tree.weights.iter().filter(|it| self.has(it.0.task)) {
            if let Some(program) = programs[*node as usize] {
                weights[program.0 as usize] += resolved.weight(row);
            }
        }
        let weight = |info: &&ModuleInfo| weights[info.module.id.0 as usize];
        (resolved.profile.modules().max_by_key(weight)).filter(|info| weight(info) != 0)
    }

    /// The time in which the command's shell existed.
    pub fn life(&self) -> Option<Range<Micros>> {
        let lives = (self.shell()).filter_map(|task| self.run.resolved.profile.lifetime(task.id));
        lives.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
    }

    /// Whether `--until` leaves out the command's end, or else the recording's.
    pub fn is_cut_short(&self) -> bool {
        let end = self.life().map(|life| life.end);
        let (until, reached) = (
            self.run.recording.options.until,
            self.run.timeline.range.end,
        );
        until.is_some_and(|until| end.map_or(until == reached, |end| until < end))
    }

    fn find_ends(&mut self, selection: &Selection) {
        let range = &self.run.timeline.range;
        let command = (self.run.timeline.command_end).filter(|_| self.is_of_command());
        let life = command.and(self.life()).unwrap_or(range.clone());
        // With DURATION=0, sampling follows a child that outlives the command.
        let is_outlived = (self.last_running(|task| self.has(task)))
            .is_some_and(|it| it > life.end + LAST_MOMENT);
        let has_returned = command.is_some_and(|it| it.return_code.is_some()) && !is_outlived;
        let is_mark = |bound: &Option<Bound>| matches!(bound, Some(Bound::Mark(_)));
        let has_start = is_mark(&selection.from) || command.is_some_and(|it| it.has_start);
        self.start = has_start.then_some(range.start.max(life.start));
        self.end = match is_mark(&selection.until) {
            true => Some(range.end),
            false => (has_returned && !self.is_cut_short()).then_some(life.end),
        };
        let is_told = command.is_some() && !is_outlived;
        // A command of the first release was sampled to its end, unless the user said otherwise.
        let may_go_on = is_outlived || !self.is_of_command() || self.is_cut_short();
        self.goes_on = self.end.is_none() && (is_told || may_go_on && self.runs_to_the_end());
    }

    /// The time of the last sample that found one of some tasks running.
    fn last_running(&self, is_wanted: impl Fn(TaskId) -> bool) -> Option<Micros> {
        let samples = match self.run.resolved.measure() {
            Some(_) => &self.run.timeline.left_out,
            None => &self.run.timeline.samples,
        };
        let mut latest_first = samples.iter().rev();
        let last =
            latest_first.find(|it| is_wanted(it.task) && State::of(it.flags) == State::Running);
        last.map(|sample| sample.time)
    }

    /// Whether its busiest task was still at work when the range ended.
    fn runs_to_the_end(&self) -> bool {
        let mut tasks = self
            .run
            .resolved
            .tasks()
            .into_iter()
            .map(|times| times.task);
        let busiest = tasks.find(|&task| self.has(task));
        let last = self.last_running(|task| Some(task) == busiest);
        last.is_some_and(|time| time + LAST_MOMENT >= self.run.timeline.range.end)
    }
}

/// The jobs from before the change, and those from after it. Neither list is empty.
pub type Sides<'a> = [Vec<Job<'a>>; 2];

/// The two busiest programs' names, if each is on one side alone, as with `game-old` and `game`.
pub fn renamed_program<'a>(sides: &Sides<'a>) -> Option<[&'a str; 2]> {
    let [before, after] = sides.each_ref().map(|jobs| &jobs[0]);
    let names = [before.program?.module.name(), after.program?.module.name()];
    let has = |job: &Job, name| {
        let mut modules = job.run.resolved.profile.modules();
        modules.any(|info| info.module.name() == name)
    };
    (!has(after, names[0]) && !has(before, names[1])).then_some(names)
}

/// A task's name on both sides. A program's task has its name, which may have changed with it.
pub fn task_name<'a>(sides: &Sides<'a>, job: &Job<'a>, task: TaskId) -> &'a str {
    let name = job.run.resolved.profile.task_name(task);
    let programs = (sides.each_ref()).map(|jobs| jobs[0].program.map(|info| info.module.name()));
    (programs[1].filter(|_| programs[0] == Some(name))).unwrap_or(name)
}
