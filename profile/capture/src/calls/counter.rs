//! Reads the stubs' counts and notices into the intervals of the recording.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::mem;

use hashbrown::HashMap;
use hieronymus_recording::{
    CallCount, Calls, CountedId, MarkKind, Micros, ProbeNote, PublicFunction, RuntimeAddress,
    StackId, TaskId,
};
use rustc_hash::FxBuildHasher;

use super::file_sums::Caller;
use super::files::{Files, Repeat};
use super::frames::FrameCounts;
use crate::intake::Intake;
use crate::locks::LockFollower;
use crate::machine::{Machine, TimeBase};
use crate::memory::MemoryFollower;
use crate::stubs::{
    Call, CallNotice, MOST_CALL_RETURNS, NoticeKind, PatchedFunction, RecentCallers, Stubs, Taken,
    stack_of, wide, without_callers,
};
use crate::word::Word;

/// How long a lock that has failed waits for an open of the same name, before it counts by itself.
const LOOK_MICROS: Micros = 200_000;

/// The stubs' counters at one instant. All count from the start of the run, and wrap.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    /// How many bytes of notices have been written.
    pub notices: u32,
    /// How many calls have found no room in a table.
    pub lost: u32,
    /// The calls at each site that is in use.
    pub sites: &'a [u32],
}

/// Where a site's calls are summed.
#[derive(Clone, Copy, Default)]
enum Row {
    /// The site has not been looked up since tasks or modules may have changed.
    #[default]
    Unknown,
    /// The site's calls do not count.
    Nowhere,
    /// An index into the interval's counts.
    At(u32),
}

#[derive(Clone, Copy, Default)]
struct Site {
    /// The site's count at the last reading.
    count: u32,
    row: Row,
    /// Its stack, and the version of the module map that this holds for.
    stack: Option<(StackId, u32)>,
}

/// What the calls of one [`CallCount`] have in common.
#[derive(PartialEq, Eq, Hash)]
struct CountKey {
    function: CountedId,
    task: TaskId,
    stack: StackId,
}

/// What is known of the calls on files through one chain of callers.
#[derive(Clone, Copy, Default)]
struct Known {
    /// `None` if they do not count.
    caller: Option<Caller>,
    repeat: Repeat,
}

/// Sums the calls of the interval that is under way.
pub struct CallCounter {
    /// A function's id is its index here.
    functions: Vec<PatchedFunction>,
    /// By function: whether the recording has its name.
    is_named: Vec<bool>,
    /// Whether every task's calls count, and not only those of the chosen tasks.
    takes_all_tasks: bool,
    /// Whether a program's own marks end its frames. They do not if `FRAME` was given.
    takes_marked_frames: bool,
    sites: Vec<Site>,
    /// The interval so far, and where each key stands in its counts.
    calls: Calls,
    rows: HashMap<CountKey, u32, FxBuildHasher>,
    files: Files,
    recent: RecentCallers<Known, MOST_CALL_RETURNS, 128>,
    /// `None` without `MEMORY`. Its notices lie among the others.
    pub memory: Option<Box<MemoryFollower>>,
    /// It gets no notices without `LOCKS`.
    pub locks: LockFollower,
    /// Turns ticks into microseconds where no clock is at hand.
    micros_of_2_32_ticks: Micros,
    frames: FrameCounts,
    /// [`Reading::lost`] at the last reading.
    lost: u32,
    is_paused: bool,
    /// A pause has begun or ended since the last reading, so it is not known which calls count.
    is_uncertain: bool,
}

impl CallCounter {
    pub fn new(
        functions: Vec<PatchedFunction>,
        takes_all_tasks: bool,
        takes_marked_frames: bool,
    ) -> Self {
        Self {
            is_named: alloc::vec![false; functions.len()],
            frames: FrameCounts::new(functions.len()),
            functions,
            takes_all_tasks,
            takes_marked_frames,
            sites: Vec::new(),
            calls: Calls::default(),
            rows: HashMap::default(),
            files: Files::default(),
            recent: RecentCallers::new(),
            memory: None,
            locks: LockFollower::default(),
            micros_of_2_32_ticks: 0,
            lost: 0,
            is_paused: false,
            is_uncertain: false,
        }
    }

    /// Adds a function that has been found while the run is under way.
    pub fn add_function(&mut self, function: PatchedFunction) -> CountedId {
        self.functions.push(function);
        self.is_named.push(false);
        self.frames.add_function();
        CountedId(self.functions.len() as u32 - 1)
    }

    /// Has every site looked up again, since tasks or modules may have come and gone. The calls so
    /// far must have been read.
    pub fn forget_sites(&mut self) {
        self.sites.iter_mut().for_each(|it| it.row = Row::Unknown);
        self.memory.iter_mut().for_each(|it| it.forget_callers());
    }

    /// Ends an epoch. Forgets the files that have been closed for more than so many, and the frames of tasks
    /// that have ended.
    pub(crate) fn forget_unused(&mut self, epochs: u32, exists: &dyn Fn(TaskId) -> bool) {
        self.files.forget_unused(epochs);
        self.frames.forget_ended(exists);
    }

    /// Leaves out the calls up to a reading.
    pub fn skip(
        &mut self,
        reading: Reading,
        stubs: &impl Stubs,
        intake: &mut Intake<impl Machine>,
    ) {
        self.files.began = intake.origin_ticks;
        let was_paused = mem::replace(&mut self.is_paused, true);
        self.read(reading, stubs, intake);
        self.is_paused = was_paused;
    }

    /// Adds the calls up to a reading. Readings must come in order, and each be followed by
    /// [`close_frames`](Self::close_frames) or [`take_mark`](Self::take_mark).
    pub fn read(
        &mut self,
        reading: Reading,
        stubs: &impl Stubs,
        intake: &mut Intake<impl Machine>,
    ) {
        let is_uncertain = mem::take(&mut self.is_uncertain);
        let lost = (reading.lost).wrapping_sub(mem::replace(&mut self.lost, reading.lost));
        self.calls.lost += if self.is_paused { 0 } else { lost.into() };
        self.sites.resize(reading.sites.len(), Site::default());
        for (index, &count) in reading.sites.iter().enumerate() {
            let new = count.wrapping_sub(mem::replace(&mut self.sites[index].count, count));
            if new == 0 || (self.is_paused && !is_uncertain) {
                continue;
            } else if let Row::Unknown = self.sites[index].row {
                let row = self.row_of(index, stubs, intake);
                self.sites[index].row = row.map_or(Row::Nowhere, Row::At);
            }
            match self.sites[index].row {
                Row::At(_) if is_uncertain => self.calls.lost += u64::from(new),
                Row::At(row) => {
                    let sum = &mut self.calls.counts[row as usize];
                    sum.calls += u64::from(new);
                    self.frames.add(sum.task, sum.function, new);
                }
                Row::Unknown | Row::Nowhere => {}
            }
        }
        self.micros_of_2_32_ticks = intake.clock.micros(1 << 32);
        self.recent.clear();
        self.files.is_paused = self.is_paused;
        loop {
            let stop = (self.memory.as_mut())
                .map_or(reading.notices, |it| it.next_stop(reading.notices, intake));
            self.take_notices(stop, stubs, intake);
            self.memory.iter_mut().for_each(|it| it.pass(stop));
            if stop == reading.notices {
                break;
            }
        }
        if lost != 0 {
            self.locks.forget_all();
        }
        let is_old = |ticks| intake.time_of(ticks).unwrap_or(0) + LOOK_MICROS <= intake.now();
        self.files.settle(&is_old);
    }

    /// Counts the calls that were waiting for what might follow them. It is for the end of the run.
    pub fn settle(&mut self) {
        self.files.count_looks();
    }

    #[inline(never)]
    fn row_of(
        &mut self,
        site: usize,
        stubs: &impl Stubs,
        intake: &mut Intake<impl Machine>,
    ) -> Option<u32> {
        let call = stubs.site(site)?;
        let task = counted_task(call, self.takes_all_tasks, stubs, intake)?;
        let (function, version) = (self.name(call.function), intake.resolver.map.version);
        let known = self.sites[site].stack.filter(|it| it.1 == version);
        let stack = known.map_or_else(|| stack_of(call, intake), |it| it.0);
        self.sites[site].stack = Some((stack, version));
        let counts = &mut self.calls.counts;
        let row = self.rows.entry(CountKey {
            function,
            task,
            stack,
        });
        Some(*row.or_insert_with(|| {
            counts.push(CallCount {
                function,
                task,
                stack,
                calls: 0,
            });
            counts.len() as u32 - 1
        }))
    }

    /// Passes a function's id on, and gives its name to the recording the first time.
    fn name(&mut self, function: CountedId) -> CountedId {
        let index = function.0 as usize;
        if !mem::replace(&mut self.is_named[index], true) {
            let PatchedFunction { library, name, .. } = &self.functions[index];
            self.calls.functions.push(PublicFunction {
                id: function,
                library: library.clone(),
                name: name.clone(),
            });
        }
        function
    }

    /// Ends a game frame at a call; `None` if the call does not count.
    fn end_frame(
        &mut self,
        call: Call,
        ticks: u64,
        stubs: &impl Stubs,
        intake: &mut Intake<impl Machine>,
    ) -> Option<()> {
        let (time, rank) = (
            intake.time_of(ticks)?,
            self.functions[call.function.0 as usize].frame_rank?,
        );
        let task = counted_task(call, self.takes_all_tasks, stubs, intake)?;
        let function = self.name(call.function);
        let mark = self.frames.end_at_call(task, function, rank, time);
        intake.stream.mark(time, mark);
        Some(())
    }

    #[inline(never)]
    fn take_notices(
        &mut self,
        written: u32,
        stubs: &impl Stubs,
        intake: &mut Intake<impl Machine>,
    ) {
        stubs.take_notices(
            written,
            #[inline(always)]
            |taken| match taken {
                Taken::Lock(notice) => {
                    let (functions, takes_all_tasks) = (&self.functions, self.takes_all_tasks);
                    _ = (self.locks).add(notice, functions, takes_all_tasks, stubs, intake)
                }
                Taken::Block(notice) => {
                    if let Some(memory) = &mut self.memory {
                        memory.add(notice, &self.functions, stubs, intake);
                    }
                }
                Taken::Call(notice) => {
                    let (key, returns) = notice.chain();
                    let known = (notice.kind.get() == NoticeKind::CALL.0)
                        .then(|| self.recent.get(key, returns, notice.hash.get()));
                    if !(known.flatten())
                        .is_some_and(|it| self.files.add_repeat(&it.repeat, &notice.values))
                    {
                        self.add_notice(notice, stubs, intake);
                    }
                }
            },
        );
    }

    /// `None` if the call does not count.
    #[inline(never)]
    fn add_notice(
        &mut self,
        notice: &CallNotice,
        stubs: &impl Stubs,
        intake: &mut Intake<impl Machine>,
    ) -> Option<()> {
        let (kind, values) = (NoticeKind(notice.kind.get()), &notice.values);
        let (chain @ (key, _), hash) = (notice.chain(), notice.hash.get());
        let call = stubs.call_of(chain)?;
        if kind == NoticeKind::FRAME_END {
            return self.end_frame(call, wide(&values.end), stubs, intake);
        }
        let effect = self.functions[call.function.0 as usize].signature?.effect;
        let takes_all_tasks = self.takes_all_tasks;
        if kind != NoticeKind::CALL && kind != NoticeKind::NAMED_CALL {
            let task = counted_task(call, takes_all_tasks, stubs, intake)?;
            let caller = Caller {
                task,
                stack: without_callers(call, intake),
            };
            self.files
                .add_sum(effect, kind == NoticeKind::SUM_BY_SUBJECT, values, caller);
            return Some(());
        }
        let known = match self.recent.get(key, call.returns, hash) {
            Some(known) => known,
            None => {
                // DOS may call itself through its interface, as `FRead` may call `Read`.
                let is_nested = call.returns.iter().any(|it| stubs.is_wrapper(it.get()));
                let task = (!is_nested).then(|| counted_task(call, takes_all_tasks, stubs, intake));
                let caller = task.flatten().map(|task| Caller {
                    task,
                    stack: stack_of(call, intake),
                });
                let known = Known {
                    caller,
                    repeat: Repeat::default(),
                };
                self.recent.set(key, call.returns, hash, known)
            }
        };
        match kind {
            NoticeKind::CALL => known.repeat = self.files.add(effect, values, known.caller?, stubs),
            _ => (self.files).add_named(effect, stubs.names(notice.names()), values, known.caller?),
        }
        Some(())
    }

    /// Follows a mark. `is_read` says whether the calls up to it have just been read. Returns whether
    /// the mark counts: `FRAME` replaces a program's own ends of frames.
    pub fn take_mark(&mut self, mark: &MarkKind, time: Micros, is_read: bool) -> bool {
        let (mut counts, mut is_paused) = (true, self.is_paused);
        match *mark {
            MarkKind::FrameEnd(task) => {
                counts = self.takes_marked_frames;
                if counts {
                    self.frames.end(task, None, time);
                }
            }
            MarkKind::Pause => is_paused = true,
            MarkKind::Resume => is_paused = false,
            MarkKind::Label { .. }
            | MarkKind::Crash(_)
            | MarkKind::CommandEnd(_)
            | MarkKind::FrameCall(_)
            | MarkKind::VerticalBlank
            | MarkKind::Switch(_)
            | MarkKind::Trigger(_)
            | MarkKind::Collected(_)
            | MarkKind::StackUse(_)
            | MarkKind::LockWait(_)
            | MarkKind::TaskStart(_)
            | MarkKind::TaskEnd(_) => {}
        }
        if is_paused || matches!(mark, MarkKind::Label { .. }) {
            self.settle();
        }
        if is_read {
            self.close_frames();
        }
        if is_paused != self.is_paused {
            self.frames.interrupt();
            (self.is_paused, self.is_uncertain) = (is_paused, self.is_uncertain || !is_read);
        }
        counts
    }

    /// Has the waits for locks follow a mark that has just been taken.
    pub fn pause_locks(&mut self, time: Micros, intake: &mut Intake<impl Machine>) {
        self.locks.set_paused(self.is_paused, time, intake);
    }

    /// Gives the calls so far to the frames that have ended.
    pub fn close_frames(&mut self) {
        self.frames.close(self.calls.from, self.is_paused);
    }

    /// Notes in the interval that so many slots have lost their stub.
    pub fn note_displaced(&mut self, slots: u32) {
        self.calls.displaced = slots;
    }

    /// Adds a note on a program's functions to the interval.
    pub fn note_probe(&mut self, note: ProbeNote) {
        self.calls.probes.push(note);
    }

    /// Ends the interval.
    pub fn take(&mut self, until: Micros) -> Calls {
        let mut calls = mem::take(&mut self.calls);
        (calls.until, self.calls.from) = (until, until);
        calls.counts.retain(|count| count.calls != 0);
        let factor = u128::from(self.micros_of_2_32_ticks);
        let micros = |ticks| ((u128::from(ticks) * factor + (1 << 31)) >> 32) as Micros;
        self.files.sums.take(&mut calls, &micros);
        (calls.frames, calls.straddling) = self.frames.take();
        self.rows.clear();
        self.forget_sites();
        calls
    }
}

/// The task that a call counts for, unless it is our own call or that of a task not chosen.
fn counted_task(
    call: Call,
    takes_all_tasks: bool,
    stubs: &impl Stubs,
    intake: &mut Intake<impl Machine>,
) -> Option<TaskId> {
    let caller = call.returns.first()?.get();
    if stubs.is_profiler(caller) || stubs.is_stub(caller) {
        return None;
    }
    let (task, caller) = (intake.task_at(call.task), RuntimeAddress(caller));
    // The collector calls our library, and that the OS. Any other call in a task of ours may be an interrupt's.
    if task.is_profiler && intake.is_our_library(caller) {
        return None;
    }
    let is_counted = takes_all_tasks || intake.is_chosen(task.id) || intake.is_chosen_code(caller);
    is_counted.then_some(task.id)
}
