//! Reads the block's tables into the recording.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::mem;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use amiga::signal::Signals;
use hashbrown::HashMap;
use hieronymus_capture::Word;
use hieronymus_channel::Counters;
use hieronymus_recording::{
    CallCount, Calls, Event, FileCalls, MarkKind, Micros, PublicFunction, RuntimeAddress, StackId,
    TaskId,
};
use rustc_hash::FxBuildHasher;

use super::block::{NOTICES, Notice, RETURNS};
use super::files::Files;
use super::frames::FrameCounts;
use super::patcher::Patcher;
use super::plan::CountingPlan;
use crate::chosen::Chosen;
use crate::intake::Intake;
use crate::outcome::StartError;

/// Where a site's calls are summed.
#[derive(Clone, Copy, Default)]
enum Row {
    #[default]
    Unknown,
    Nowhere,
    /// An index into the interval's counts.
    At(u32),
}

pub struct CallReader {
    patcher: Patcher,
    plan: CountingPlan,
    /// For each site, its count when it was last read.
    sites: Vec<(u32, Row)>,
    /// The interval under way, and the indices of its counts and its file calls by their keys.
    calls: Calls,
    rows: HashMap<[u32; 4], u32, FxBuildHasher>,
    file_rows: HashMap<[u32; 4], u32, FxBuildHasher>,
    /// By function: whether the recording has its name.
    is_named: Vec<bool>,
    files: Files,
    frames: FrameCounts,
    /// The block's count of lost calls when it was last read.
    lost: u32,
    is_paused: bool,
    /// A pause has begun or ended since the last reading, so it is not known which calls count.
    is_uncertain: bool,
}

impl CallReader {
    pub fn new(plan: CountingPlan) -> Result<Self, StartError> {
        Ok(Self {
            patcher: Patcher::claim()?,
            sites: Vec::new(),
            calls: Calls::default(),
            rows: HashMap::default(),
            file_rows: HashMap::default(),
            is_named: alloc::vec![false; plan.patches.len()],
            files: Files::default(),
            frames: FrameCounts::default(),
            lost: 0,
            is_paused: false,
            is_uncertain: false,
            plan,
        })
    }

    pub fn signals(&self) -> Signals {
        self.patcher.signals()
    }

    /// What [`read`](Self::read) is to be given the values of.
    pub fn counters(&self) -> Counters {
        self.patcher.block.counters()
    }

    pub fn start(&mut self, intake: &mut Intake) {
        (intake.stream.out).add(&Event::Counting(Box::new(self.plan.asked.clone())));
        self.patcher.patch(&self.plan.patches);
    }

    /// For when tasks or modules may have come and gone. The counts must have been read.
    pub fn refresh(&mut self, chosen: &Chosen) {
        self.sites.iter_mut().for_each(|site| site.1 = Row::Unknown);
        let block = self.patcher.block;
        if !self.plan.takes_all_tasks {
            block.shared.ignored.iter().for_each(|task| task.set(0));
            chosen.others().for_each(|task| block.ignore(task));
        }
    }

    /// Leaves out the calls up to the instant at which the counters had these values.
    pub fn skip(&mut self, counters: &[u32], chosen: &mut Chosen, intake: &mut Intake) {
        let was_paused = mem::replace(&mut self.is_paused, true);
        self.read(counters, chosen, intake);
        self.is_paused = was_paused;
    }

    /// Adds the calls up to the instant at which the counters had these values. Instants must come
    /// in order. [`close_frames`](Self::close_frames) or [`take_mark`](Self::take_mark) must follow.
    pub fn read(&mut self, counters: &[u32], chosen: &mut Chosen, intake: &mut Intake) {
        let &[written, lost, ref counts @ ..] = counters else {
            return;
        };
        let (block, is_uncertain) = (self.patcher.block, mem::take(&mut self.is_uncertain));
        let lost = lost.wrapping_sub(mem::replace(&mut self.lost, lost));
        self.calls.lost += if self.is_paused { 0 } else { lost.into() };
        self.sites.resize(counts.len(), Default::default());
        for (index, &count) in counts.iter().enumerate() {
            let new = count.wrapping_sub(mem::replace(&mut self.sites[index].0, count));
            if new == 0 || (self.is_paused && !is_uncertain) {
                continue;
            } else if let Row::Unknown = self.sites[index].1 {
                let row = self.row_of(index, chosen, intake);
                self.sites[index].1 = row.map_or(Row::Nowhere, Row::At);
            }
            match self.sites[index].1 {
                Row::At(_) if is_uncertain => self.calls.lost += u64::from(new),
                Row::At(row) => {
                    let sum = &mut self.calls.counts[row as usize];
                    sum.calls += u64::from(new);
                    self.frames.add(sum.task, sum.function, new);
                }
                Row::Unknown | Row::Nowhere => {}
            }
        }
        let taken = &block.shared.taken;
        while taken.get() != written {
            self.take_notice(
                &block.notices[taken.get() as usize % NOTICES],
                chosen,
                intake,
            );
            taken.release(taken.get().wrapping_add(1));
        }
    }

    #[inline(never)]
    fn row_of(&mut self, site: usize, chosen: &mut Chosen, intake: &mut Intake) -> Option<u32> {
        let site = &self.patcher.block.sites[site];
        let (function, target) = self.patcher.patch_of(site.route.get())?;
        let task = self.counted_task(site.task.get(), site.return_address.get(), chosen, intake)?;
        let stack = stack_of(
            target,
            core::slice::from_ref(&site.return_address),
            false,
            intake,
        );
        let (function, counts) = (self.name(function), &mut self.calls.counts);
        let row = self.rows.entry([function, task.0, stack.0, 0]);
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

    /// The task that a call counts for, unless it is our own call or that of a task not chosen.
    fn counted_task(
        &self,
        address: u32,
        caller: u32,
        chosen: &mut Chosen,
        intake: &mut Intake,
    ) -> Option<TaskId> {
        if amiga::memory::code().contains(&caller) || self.patcher.block.has_code_at(caller) {
            return None;
        }
        let task = intake.tasks.at(address, &mut intake.stream.out).id;
        let is_counted = self.plan.takes_all_tasks
            || chosen.has(task, intake)
            || chosen.has_code_at(RuntimeAddress(caller), intake);
        is_counted.then_some(task)
    }

    /// Gives a function's id, and its name to the recording the first time.
    fn name(&mut self, function: usize) -> u32 {
        if !mem::replace(&mut self.is_named[function], true) {
            let patch = &self.plan.patches[function];
            self.calls.functions.push(PublicFunction {
                id: function as u32,
                library: patch.library.clone(),
                name: patch.name.clone(),
            });
        }
        function as u32
    }

    fn take_notice(
        &mut self,
        notice: &Notice,
        chosen: &mut Chosen,
        intake: &mut Intake,
    ) -> Option<()> {
        let time = |[upper, lower]: &[AtomicU32; 2]| {
            intake.time_of(u64::from(upper.get()) << 32 | u64::from(lower.get()))
        };
        let (function, target) = self.patcher.patch_of(notice.route.get())?;
        let (patch, end) = (&self.plan.patches[function], time(&notice.end)?);
        let returns = notice
            .returns
            .get(..usize::from(notice.return_bytes.load(Relaxed)) / 4)?;
        let Some(caller) = returns.first() else {
            let rank = patch.frame_rank?;
            let task =
                self.counted_task(notice.task.get(), notice.argument.get(), chosen, intake)?;
            let by = Some((rank, self.name(function)));
            if self.frames.end(task, by, end, self.plan.patches.len()) {
                intake.stream.mark(end, MarkKind::FrameEnd(task));
            }
            return Some(());
        };
        // DOS may call itself through its interface, as `FRead` may call `Read`.
        if (returns.iter()).any(|address| self.patcher.block.has_code_at(address.get())) {
            return None;
        }
        let start = time(&notice.start).unwrap_or(0);
        let task = self.counted_task(notice.task.get(), caller.get(), chosen, intake)?;
        let call = self.files.follow(patch.wrapper?, notice, (start, end))?;
        let new = FileCalls {
            file: call.file,
            task,
            stack: stack_of(target, returns, returns.len() < RETURNS, intake),
            operation: call.operation,
            calls: 1,
            bytes: call.bytes,
            micros: end.saturating_sub(start),
        };
        if !self.is_paused {
            let sums = &mut self.calls.file_calls;
            let row = *self.file_rows.entry(new.key()).or_insert(sums.len() as u32);
            match sums.get_mut(row as usize) {
                Some(sum) => sum.add(&new),
                None => sums.push(new),
            }
        }
        Some(())
    }

    /// Follows a mark. `is_read` says whether the calls up to it have just been read. Returns whether
    /// the mark counts: `FRAME` replaces a program's own ends of frames.
    pub fn take_mark(&mut self, mark: &MarkKind, time: Micros, is_read: bool) -> bool {
        let (mut counts, mut is_paused) = (true, self.is_paused);
        match *mark {
            MarkKind::FrameEnd(task) => {
                counts = self.plan.asked.frame.is_empty()
                    && self.frames.end(task, None, time, self.plan.patches.len());
            }
            MarkKind::Pause => is_paused = true,
            MarkKind::Resume => is_paused = false,
            MarkKind::Label { .. } | MarkKind::VerticalBlank | MarkKind::Switch(_) => {}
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

    /// Gives the calls so far to the frames that have ended.
    pub fn close_frames(&mut self) {
        self.frames.close(self.calls.from, self.is_paused);
    }

    /// For the last interval: notes how many slots have lost their stub.
    pub fn note_displaced(&mut self) {
        self.calls.displaced = self.patcher.displaced();
    }

    /// Ends the interval.
    pub fn take(&mut self, until: Micros) -> Calls {
        let mut calls = mem::take(&mut self.calls);
        (calls.until, self.calls.from) = (until, until);
        calls.counts.retain(|count| count.calls != 0);
        calls.files = mem::take(&mut self.files.new);
        (calls.frames, calls.straddling) = self.frames.take();
        self.rows.clear();
        self.file_rows.clear();
        self.sites.iter_mut().for_each(|site| site.1 = Row::Unknown);
        calls
    }
}

fn stack_of(target: u32, returns: &[AtomicU32], is_whole: bool, intake: &mut Intake) -> StackId {
    (intake.resolver).call(
        RuntimeAddress(target),
        returns,
        is_whole,
        &mut intake.stream.out,
    )
}
