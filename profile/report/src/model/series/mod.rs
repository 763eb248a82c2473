//! What needs the order of samples: frames, spikes, and who kept a task from the CPU.
//!
//! Samples, waits and frame marks come from different places, so they are held back for [`LAG`]
//! and then worked through one window of time after another. Everything here has a fixed bound on
//! its memory, and none of it exists until frame marks, `SPIKES` or `WAITS` call for it.

pub mod digest;
pub mod frames;
pub mod pool;
mod recent;
pub mod windows;

use alloc::vec::Vec;

use hieronymus_recording::{CountedId, Micros, Sample, TaskId};

use crate::model::collector_runs::CollectorRuns;
use crate::model::stacks::Stacks;
use crate::model::state::State;
use crate::model::tally::Tally;
use frames::Frames;
use recent::Recent;
pub use recent::Rivalry;
use windows::Windows;

/// How long samples are held back. The sample of an unchanged wait may come a second late.
const LAG: Micros = 1_250_000;
/// The least length of a window. A hitch of twice this length fills at least one.
const SHORTEST_WINDOW: Micros = 50_000;
/// A window has at least this many samples, since fewer say too little.
const SLOTS_PER_WINDOW: Micros = 24;
/// The most tasks whose frames are timed. With `FRAME=auto` a task counts once for each function.
const MOST_FRAME_TASKS: usize = 24;
/// The most pairs of a ready task and a running one that are told apart.
const MOST_RIVALS: usize = 16_384;

/// A task that was ready, and the task that ran instead.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Contest {
    pub ready: TaskId,
    pub running: TaskId,
}

#[derive(Clone)]
pub struct TimeSeries {
    recent: Recent,
    /// The time up to which the samples have been worked through.
    done: Micros,
    /// The length of a window.
    pub window: Micros,
    pub frames: Vec<Frames>,
    pub windows: Option<Windows>,
    /// For how many microseconds one task was ready while another ran.
    pub rivals: Tally<Contest>,
    /// The terms of `rivals`, if they were asked for. Unlike all else here, they grow with the run.
    pub rivalries: Option<Vec<Rivalry>>,
}

impl TimeSeries {
    pub fn new(spikes: bool, rivalries: bool) -> Self {
        Self {
            recent: Recent::default(),
            done: 0,
            window: SHORTEST_WINDOW,
            frames: Vec::new(),
            windows: spikes.then(Windows::new),
            rivals: Tally::default(),
            rivalries: rivalries.then(Vec::new),
        }
    }

    /// Says what weights mean.
    pub fn set_unit(&mut self, rate: u32, counts_events: bool) {
        self.recent.slot = ((1_000_000 + rate / 2) / rate).max(1);
        self.recent.counts_events = counts_events;
        self.window = SHORTEST_WINDOW.max(SLOTS_PER_WINDOW * Micros::from(self.recent.slot));
    }

    pub fn add_sample(&mut self, sample: &Sample, stacks: &Stacks) {
        let wants_waits = self.windows.is_some() || !self.frames.is_empty();
        if wants_waits || State::of(sample.flags) != State::Waiting {
            self.recent.push(sample);
        }
        self.advance(sample.time.saturating_sub(LAG), stacks);
    }

    pub fn end_frame(
        &mut self,
        (task, by): (TaskId, Option<CountedId>),
        time: Micros,
        runs: &CollectorRuns,
        stacks: &Stacks,
    ) {
        match self
            .frames
            .iter()
            .position(|it| (it.task, it.ended_by) == (task, by))
        {
            Some(at) => self.frames[at].end_frame(time, runs),
            None => {
                // A program that has ended makes way, if it drew less than the others.
                if self.frames.len() == MOST_FRAME_TASKS {
                    let over = |at: &usize| self.frames[*at].latest() + LAG < time;
                    let ended = (0..MOST_FRAME_TASKS).filter(over);
                    let Some(least) = ended.min_by_key(|&at| self.frames[at].count()) else {
                        return;
                    };
                    self.frames.remove(least);
                }
                self.frames.push(Frames::new(task, by, time));
            }
        }
        self.advance(time.saturating_sub(LAG), stacks);
    }

    /// The frames under way will have no length.
    pub fn pause(&mut self) {
        self.frames.iter_mut().for_each(Frames::abandon_frame);
    }

    /// A copy that has worked through everything up to `end`.
    pub fn settled(&self, end: Micros, stacks: &Stacks) -> Self {
        let mut copy = self.clone();
        copy.advance(end + 2 * self.window, stacks);
        if let Some(windows) = &mut copy.windows {
            windows.finish();
        }
        copy
    }

    #[inline]
    fn advance(&mut self, horizon: Micros, stacks: &Stacks) {
        while self.done + self.window <= horizon {
            self.next_window(horizon, stacks);
        }
    }

    fn next_window(&mut self, horizon: Micros, stacks: &Stacks) {
        let (start, mut end) = (self.done, self.done + self.window);
        let earliest = self.recent.begin_window(start, end).min(horizon);
        if earliest > end {
            // Nothing was sampled: skip to the window in which something was.
            end += (earliest - end) / self.window * self.window;
        } else {
            self.recent.rivals(start, end, &mut |rivalry| {
                let Rivalry { ready, running, .. } = rivalry;
                if self.rivals.len() < MOST_RIVALS {
                    self.rivals.add(Contest { ready, running }, rivalry.micros);
                    if let Some(rivalries) = &mut self.rivalries {
                        rivalries.push(rivalry);
                    }
                }
            });
            if let Some(windows) = &mut self.windows {
                windows.add(start, end, &self.recent, stacks);
            }
        }
        for frames in &mut self.frames {
            frames.work_through(start, end, &self.recent);
        }
        self.done = end;
    }
}
