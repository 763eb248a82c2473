//! The calls in each game frame.

use alloc::vec::Vec;
use core::mem;

use hieronymus_recording::{
    CountedFrames, CountedId, FrameCall, FrameCalls, MarkKind, Micros, StraddlingFrames, TaskId,
};

/// Frames are summed for so many pairs of a task and what ends its frames. Further ones are only marked.
const MOST_SERIES: usize = 24;

/// The frames of one task, as one function's calls divide them.
struct Frames {
    task: TaskId,
    /// `None` for the program's own `HieroEndFrame`.
    ended_by: Option<CountedId>,
    /// Whether the frame under way began with an end, and has met no pause.
    is_whole: bool,
    /// When the frame under way began.
    began: Micros,
    /// How many frames have ended since the counts were last read, and when the last one did.
    ended: u64,
    last_end: Micros,
    /// By function: the calls in the frame under way, and the functions for which that is not 0.
    under_way: Vec<u32>,
    called: Vec<CountedId>,
    /// The frames that lie wholly in the interval so far, and by function their calls.
    frames: u64,
    sums: Vec<FrameCalls>,
    /// The frame that has ended in the interval, and began before it.
    straddling: Option<StraddlingFrames>,
}

impl Frames {
    fn close(&mut self, interval_start: Micros, is_paused: bool) {
        let ended = mem::take(&mut self.ended);
        let is_whole = mem::replace(&mut self.is_whole, !is_paused) && !is_paused;
        let began = mem::replace(&mut self.began, self.last_end);
        let calls = self.called.drain(..).map(|function| {
            let calls = u64::from(mem::take(&mut self.under_way[function.0 as usize]));
            // Where several have ended before the counts could be read, only their mean is known.
            let most = calls.div_ceil(ended);
            FrameCalls {
                function,
                calls,
                most,
            }
        });
        if !is_whole {
            calls.for_each(drop);
        } else if began < interval_start {
            let frames = CountedFrames {
                task: self.task,
                ended_by: self.ended_by,
                frames: ended,
                calls: calls.collect(),
            };
            self.straddling = Some(StraddlingFrames { began, frames });
        } else {
            self.frames += ended;
            calls.for_each(|calls| self.sums[calls.function.0 as usize].add(&calls));
        }
    }
}

pub struct FrameCounts {
    tasks: Vec<Frames>,
    /// How many functions there are.
    functions: usize,
}

impl FrameCounts {
    pub fn new(functions: usize) -> Self {
        Self {
            tasks: Vec::new(),
            functions,
        }
    }

    pub fn add_function(&mut self) {
        self.functions += 1;
        for frames in &mut self.tasks {
            frames.under_way.push(0);
            frames.sums.push(FrameCalls::default());
        }
    }

    /// Counts calls in the frame under way, if the task has frames.
    #[inline]
    pub fn add(&mut self, task: TaskId, function: CountedId, calls: u32) {
        for frames in self.tasks.iter_mut().filter(|frames| frames.task == task) {
            let sum = &mut frames.under_way[function.0 as usize];
            if mem::replace(sum, sum.saturating_add(calls)) == 0 {
                frames.called.push(function);
            }
        }
    }

    /// Ends a frame at a call of a function of this rank. Returns the mark for the recording.
    pub fn end_at_call(
        &mut self,
        task: TaskId,
        function: CountedId,
        rank: u8,
        time: Micros,
    ) -> MarkKind {
        self.end(task, Some(function), time);
        match u32::from(rank) {
            0 => MarkKind::FrameEnd(task),
            rank => MarkKind::FrameCall(FrameCall {
                task,
                function,
                rank,
            }),
        }
    }

    /// Ends one of the frames that `by` divides a task's time into.
    pub fn end(&mut self, task: TaskId, by: Option<CountedId>, time: Micros) {
        let found = (self.tasks.iter()).position(|it| (it.task, it.ended_by) == (task, by));
        let at = found.unwrap_or(self.tasks.len());
        if found.is_none() && at < MOST_SERIES {
            self.tasks.push(Frames {
                task,
                ended_by: by,
                is_whole: false,
                began: 0,
                ended: 0,
                last_end: 0,
                under_way: alloc::vec![0; self.functions],
                called: Vec::new(),
                frames: 0,
                sums: alloc::vec![FrameCalls::default(); self.functions],
                straddling: None,
            });
        }
        if let Some(frames) = self.tasks.get_mut(at) {
            (frames.ended, frames.last_end) = (frames.ended + 1, time);
        }
    }

    /// Gives the calls so far to the frames that have ended.
    pub fn close(&mut self, interval_start: Micros, is_paused: bool) {
        for frames in self.tasks.iter_mut().filter(|frames| frames.ended != 0) {
            frames.close(interval_start, is_paused);
        }
    }

    /// Makes room for the frames of later tasks.
    pub fn forget_ended(&mut self, exists: &dyn Fn(TaskId) -> bool) {
        let has_news = |it: &Frames| it.ended != 0 || it.frames != 0 || it.straddling.is_some();
        self.tasks.retain(|it| has_news(it) || exists(it.task));
    }

    /// Leaves out the frames under way, since a pause has begun or ended.
    pub fn interrupt(&mut self) {
        self.tasks
            .iter_mut()
            .for_each(|frames| frames.is_whole = false);
    }

    /// Ends the interval. Returns the frames that lie wholly in it, and those that began before it.
    pub fn take(&mut self) -> (Vec<CountedFrames>, Vec<StraddlingFrames>) {
        let take = |frames: &mut Frames| CountedFrames {
            task: frames.task,
            ended_by: frames.ended_by,
            frames: mem::take(&mut frames.frames),
            calls: (frames
                .sums
                .iter_mut()
                .filter(|sum| sum.calls != 0)
                .map(mem::take))
            .collect(),
        };
        let whole = self.tasks.iter_mut().map(take).collect();
        let straddling = self.tasks.iter_mut().filter_map(|it| it.straddling.take());
        (whole, straddling.collect())
    }
}
