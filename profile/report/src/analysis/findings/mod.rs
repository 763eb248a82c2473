//! Common causes of slowness that a profile shows by itself.
//!
//! Each rule states only what was measured. Its thresholds are high, because a false finding sends
//! the user the wrong way, while a missing one leaves the tables to speak.

pub mod wording;

use alloc::vec;
use alloc::vec::Vec;

use hieronymus_recording::{FileName, ModuleKind, Names, Source, TaskId, TaskRole};

use super::calls::{Call, Rival};
use super::files::FileUse;
use super::shares::Shares;
use crate::model::resolved::function::FunctionId;
use crate::model::resolved::paths::Inlining;
use crate::model::resolved::runtime::Origin;
use crate::model::resolved::{Resolved, TaskTimes};
use crate::model::state::State;
use crate::model::tally::Tally;
use crate::text::number::scale;

const MOST_FINDINGS: usize = 3;
/// No finding rests on fewer samples, or on less than this percentage of the whole run.
const FEWEST_SAMPLES: u64 = 30;
const LEAST_OF_RUN: u64 = 5;

/// The percentages of the kept time from which each rule applies.
const UNOPTIMISED: u64 = 20;
const CLASSIC_FLOAT: u64 = 10;
const C_LIBRARY: u64 = 20;
const POLLING: u64 = 25;
const FORBID: u64 = 10;
/// The percentages of a task's own time.
const WAITING: u64 = 60;
const READY: u64 = 25;
/// A task that polls counts as never sleeping up to this percentage of idle or waiting time.
const NEVER: u64 = 2;

/// So many calls make a flood, if they are seeks or reads of a usual size below `SMALL_READ`.
const FLOOD: u64 = 1000;
const SMALL_READ: u64 = 1024;
/// So many opens of one file, or failed opens of any, are too many.
const MANY_OPENS: u64 = 50;
/// Those calls must take this percentage of the run, or this long.
const IN_FILE_CALLS: u64 = 5;
const LONG_MICROS: u64 = 500_000;

/// Calls that read a clock, or look for input without waiting.
const POLLS: &str = "GetSysTime GetUpTime ReadEClock CurrentTime DateStamp VBeamPos GetMsg \
    SetSignal CheckSignal CheckIO clock time gettimeofday clock_gettime";
const SLEEPS: &str = "Wait WaitPort WaitIO DoIO Delay MicroDelay WaitTOF WaitSelect sleep usleep \
    nanosleep select";

/// The time in some of a module's code, and the function that has most of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HotCode {
    pub weight: u64,
    pub hottest: FunctionId,
}

/// A cause of slowness, with its evidence. Weights are in the run's unit of time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    /// Functions that were compiled without optimisation.
    Unoptimised(HotCode),
    /// Floating-point instructions that the A1222's CPU lacks.
    ClassicFloat(HotCode),
    /// A function of the C library, with all that it calls, and its heaviest caller.
    CLibrary {
        function: FunctionId,
        weight: u64,
        caller: FunctionId,
        caller_weight: u64,
    },
    /// A task spends its time in a call that polls, and was not seen to sleep.
    BusyWait(Call),
    /// The program's busiest task, and its longest wait.
    MostlyWaits(TaskTimes, Call),
    /// The program's busiest task, and the task that had the CPU most while it was ready.
    KeptFromCpu(TaskTimes, Rival),
    /// A task's time under `Forbid()`, and the function in which most of that was.
    Forbid {
        task: TaskId,
        weight: u64,
        function: FunctionId,
    },
    /// A file is read in small pieces, or is sought in all the time.
    FileFlood(FileUse, u64),
    /// A file is opened again and again.
    Reopened(FileUse, u64),
    /// Many opens fail. The file is the one on which most time was lost.
    FailedOpens {
        file: FileUse,
        calls: u64,
        names: usize,
        weight: u64,
    },
}

impl Finding {
    /// The time that it is about.
    pub fn weight(&self) -> u64 {
        match self {
            Self::CLibrary { weight, .. }
            | Self::Forbid { weight, .. }
            | Self::FileFlood(_, weight)
            | Self::Reopened(_, weight)
            | Self::FailedOpens { weight, .. } => *weight,
            Self::Unoptimised(code) | Self::ClassicFloat(code) => code.weight,
            Self::BusyWait(call) => call.weight,
            Self::MostlyWaits(times, _) => times.waiting,
            Self::KeptFromCpu(times, _) => times.ready,
        }
    }
}

fn reaches(part: u64, percent: u64, whole: u64) -> bool {
    part.saturating_mul(100) >= whole.saturating_mul(percent)
}

impl Resolved<'_> {
    /// At most three, the weightiest first. `tables` are those with inlined calls.
    ///
    /// There are none if shares are of events, or are changed by `STATE`, `HIDE` or `FOCUS`, or if
    /// the source cannot see the running function.
    pub fn findings(&self, shares: &Shares) -> Vec<Finding> {
        let options = &self.options;
        let is_narrowed = options.hide.is_some() || options.focus.is_some();
        let has_pc = (self.profile.run()).is_some_and(|run| run.source != Source::Stack);
        if is_narrowed || options.state.is_some() || self.profile.event().is_some() || !has_pc {
            return Vec::new();
        }
        let calls = self.busy_calls(shares);
        let busy_wait = self.busy_wait(&calls);
        let mut findings = Vec::new();
        findings.extend(self.unoptimised().map(Finding::Unoptimised));
        findings.extend(self.classic_float().map(Finding::ClassicFloat));
        findings.extend(self.c_library(&calls, busy_wait));
        findings.extend(busy_wait.cloned().map(Finding::BusyWait));
        findings.extend(self.off_cpu());
        findings.extend(self.long_forbid());
        sort::descending(&mut findings, Finding::weight);
        // These are exact, and name the cause of what the others find.
        let mut of_files = self.wasteful_file_calls();
        sort::descending(&mut of_files, Finding::weight);
        findings.splice(..0, of_files);
        findings.truncate(MOST_FINDINGS);
        findings
    }

    /// Whether a running weight is `percent` of what is kept, and matters to the run as a whole.
    fn is_large(&self, weight: u64, percent: u64) -> bool {
        weight >= FEWEST_SAMPLES
            && reaches(weight, percent, self.total())
            && reaches(weight, LEAST_OF_RUN, self.unfiltered_total())
    }

    fn unoptimised(&self) -> Option<HotCode> {
        let start = |names: &Names, offset| Some(names.function(offset)?.start);
        self.hot_code(UNOPTIMISED, |names| &names.traits.unoptimised, start)
    }

    fn classic_float(&self) -> Option<HotCode> {
        let run = self.profile.run()?;
        (run.machine.contains("A1222") || run.cpu.contains("e500v2")).then_some(())?;
        let itself = |_: &Names, offset| Some(offset);
        self.hot_code(CLASSIC_FLOAT, |names| &names.traits.classic_float, itself)
    }

    /// The module with the most self time at offsets whose `key` is in its `list`, if that is large.
    /// Kickstart is left out, since the user cannot build it again.
    fn hot_code(
        &self,
        percent: u64,
        list: fn(&Names) -> &[u32],
        key: fn(&Names, u32) -> Option<u32>,
    ) -> Option<HotCode> {
        let names_of = |module| {
            let info = self.profile.module(module)?;
            let names = info.names.as_deref()?;
            (info.module.kind == ModuleKind::File && !list(names).is_empty()).then_some(names)
        };
        (self.profile.modules()).find_map(|info| names_of(info.module.id))?;
        let mut by_function = vec![0; self.functions.count()];
        self.rows(&mut |row| {
            let frame = self.profile.stacks.get(row.stack.0).frame;
            if let Some(names) = names_of(frame.module)
                && key(names, frame.offset).is_some_and(|it| list(names).binary_search(&it).is_ok())
            {
                by_function[self.functions.of(frame).0 as usize] += self.weight(&row);
            }
        });
        let weights = || (0..).map(FunctionId).zip(by_function.iter().copied());
        let mut by_module = Tally::default();
        for (id, weight) in weights().filter(|it| it.1 != 0) {
            by_module.add((self.functions[id].module.0, 0), weight);
        }
        let &((module, _), weight) = by_module.ranked().first()?;
        let in_module = weights().filter(|it| self.functions[it.0].module.0 == module);
        let (hottest, _) = in_module.max_by_key(|it| it.1)?;
        (self.is_large(weight, percent)).then_some(HotCode { weight, hottest })
    }

    fn is_among(&self, id: FunctionId, names: &str) -> bool {
        let function = &self.functions[id];
        let name = function.symbol.split('@').next();
        names.split(' ').any(|it| Some(it) == name)
            && !function.is_guess
            && self.functions.origin(id) != Origin::Own
    }

    /// The running time in programs' calls of the runtime and the system. Summing it takes another
    /// pass over the stacks, so it is left empty unless a function that a rule asks about is hot.
    fn busy_calls(&self, shares: &Shares) -> Vec<Call> {
        let origin = |id| self.functions.origin(id);
        let may_be_found = shares.functions.iter().any(|share| {
            // A public function's time may be split between itself and its inside.
            self.is_large(share.total * 2, C_LIBRARY)
                && (origin(share.id) == Origin::CLibrary || self.is_among(share.id, POLLS))
        });
        let mut calls = match may_be_found {
            true => self.calls(&|row| self.weight(row) != 0),
            false => Vec::new(),
        };
        calls.retain(|call| called(call).is_some());
        sort::descending(&mut calls, |call| call.weight);
        calls
    }

    fn busy_wait<'c>(&self, calls: &'c [Call]) -> Option<&'c Call> {
        let is_in = |call: &Call, names| called(call).is_some_and(|id| self.is_among(id, names));
        let polling = calls.iter().find(|call| is_in(call, POLLS))?;
        let sleeps = |call: &&Call| call.tasks.contains(&polling.tasks[0]) && is_in(call, SLEEPS);
        let slept = calls
            .iter()
            .filter(sleeps)
            .map(|call| call.weight)
            .sum::<u64>()
            + self.weights(polling.tasks[0]).waiting
            + self.idle();
        (self.is_large(polling.weight, POLLING) && !reaches(slept, NEVER, self.unfiltered_total()))
            .then_some(polling)
    }

    fn c_library(&self, calls: &[Call], busy_wait: Option<&Call>) -> Option<Finding> {
        let (mut sums, mut by_caller) = (Tally::default(), Tally::default());
        for call in calls {
            let (function, caller) = (called(call)?, call.path[call.own?]);
            if self.functions.origin(function) == Origin::CLibrary
                && !self.functions[function].is_guess
                && busy_wait.and_then(called) != Some(function)
            {
                sums.add((function.0, 0), call.weight);
                by_caller.add((function.0, caller.0), call.weight);
            }
        }
        let &((function, _), weight) = sums.ranked().first()?;
        let (caller, caller_weight) = by_caller.under(function).max_by_key(|it| it.1)?;
        self.is_large(weight, C_LIBRARY)
            .then_some(Finding::CLibrary {
                function: FunctionId(function),
                weight,
                caller: FunctionId(caller),
                caller_weight,
            })
    }

    /// For a run with `WAITS`: why the program does not run.
    fn off_cpu(&self) -> Vec<Finding> {
        let (tasks, mut findings) = (self.subject(), Vec::new());
        let Some(&times) = tasks.first() else {
            return findings;
        };
        let life = times.weights().sum();
        let is_much = |weight, percent| weight >= FEWEST_SAMPLES && reaches(weight, percent, life);
        // A task that waits while the program's other threads work is not what holds it up.
        let others_ran: u64 = tasks[1..].iter().map(|other| other.running).sum();
        if is_much(times.waiting.saturating_sub(others_ran), WAITING) {
            let waits = self.calls(&|row| row.task == times.task && row.state == State::Waiting);
            let longest = waits.into_iter().max_by_key(|wait| wait.weight);
            findings.extend(longest.map(|wait| Finding::MostlyWaits(times, wait)));
        }
        if is_much(times.ready, READY) {
            let mut rivals = self.rivals();
            rivals.retain(|rival| {
                rival.ready == times.task
                    && self.profile.task(rival.running).role == TaskRole::Ordinary
                    && tasks.iter().all(|own| own.task != rival.running)
            });
            if is_much(rivals.iter().map(|rival| rival.weight).sum(), READY) {
                findings.push(Finding::KeptFromCpu(times, rivals[0]));
            }
        }
        findings
    }

    fn wasteful_file_calls(&self) -> Vec<Finding> {
        let (mut files, mut findings) = (self.files(), Vec::new());
        let weight = |micros| scale(micros, self.profile.rate().into(), 1_000_000);
        let is_long = |micros| {
            micros >= LONG_MICROS || reaches(micros, IN_FILE_CALLS, self.profile.elapsed())
        };
        let is_one_long = |file: &&FileUse| file.id > FileName::OTHERS && is_long(file.sums.micros);
        let flooded = files
            .iter()
            .filter(is_one_long)
            .find(|FileUse { sums, .. }| {
                let calls = sums.seeks.max(if sums.usual_read < SMALL_READ {
                    sums.reads
                } else {
                    0
                });
                // With few calls for each open, the opens are what there is to save.
                calls >= FLOOD && calls / MANY_OPENS >= sums.opens
            });
        findings.extend(flooded.map(|it| Finding::FileFlood(it.clone(), weight(it.sums.micros))));
        let reopened = files
            .iter()
            .filter(is_one_long)
            .find(|it| it.sums.opens >= MANY_OPENS);
        findings.extend(reopened.map(|it| Finding::Reopened(it.clone(), weight(it.sums.micros))));

        files.retain(|file| file.sums.failed_opens != 0);
        sort::descending(&mut files, |file| file.sums.failed_micros);
        let sum = |of: fn(&FileUse) -> u64| files.iter().map(of).fold(0, u64::saturating_add);
        let (calls, micros) = (
            sum(|it| it.sums.failed_opens),
            sum(|it| it.sums.failed_micros),
        );
        if calls >= MANY_OPENS && is_long(micros) {
            findings.push(Finding::FailedOpens {
                file: files[0].clone(),
                calls,
                names: files.len(),
                weight: weight(micros),
            });
        }
        findings
    }

    fn long_forbid(&self) -> Option<Finding> {
        if !self.is_large(self.forbid(), FORBID) {
            return None;
        }
        let (mut sums, mut by_function) = (Tally::default(), Tally::default());
        self.walk(Inlining::Shown, &mut |row, path, _| {
            if row.forbid {
                let own = self.functions.own_position(path).unwrap_or(path.len() - 1);
                sums.add((row.task.0, 0), self.weight(&row));
                by_function.add((row.task.0, path[own].0), row.weight);
            }
        });
        let &((task, _), weight) = sums.ranked().first()?;
        let (function, _) = by_function.under(task).max_by_key(|it| it.1)?;
        self.is_large(weight, FORBID).then_some(Finding::Forbid {
            task: TaskId(task),
            weight,
            function: FunctionId(function),
        })
    }
}

/// The function that the program's own has called.
fn called(call: &Call) -> Option<FunctionId> {
    call.path.get(call.own? + 1).copied()
}
