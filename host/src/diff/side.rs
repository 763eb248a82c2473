//! One of the two runs that are compared.

use std::ops::Range;

use anyhow::{Context, Result};
use hieronymus_recording::{Micros, Names, TaskId};
use hieronymus_report::{ModuleInfo, Resolved};

use crate::image::busiest_program;
use crate::recording::Recording;
use crate::timeline::{Timeline, TimelineBuilder};

/// Fewer game frames than this say nothing of the usual one.
const FEWEST_FRAMES: usize = 10;

pub struct Side<'a> {
    pub recording: &'a Recording,
    pub resolved: Resolved<'a>,
    pub timeline: Timeline,
    /// The busiest program.
    pub program: Option<&'a ModuleInfo>,
}

impl<'a> Side<'a> {
    pub fn new(recording: &'a Recording, builder: TimelineBuilder) -> Result<Self> {
        let resolved = recording
            .resolve()
            .with_context(|| recording.name.clone())?;
        Ok(Self {
            recording,
            timeline: builder.finish(&resolved),
            program: busiest_program(&resolved),
            resolved,
        })
    }

    /// The task that has the most game frames.
    pub fn busiest_framer(&self) -> Option<TaskId> {
        let most = (self.timeline.frames.iter()).max_by_key(|(_, frames)| frames.len());
        most.map(|(&task, _)| task)
    }

    /// The frames of the task that has the most, if they are enough to compare.
    pub fn frames(&self) -> Option<&[Range<Micros>]> {
        let frames = &self.timeline.frames[&self.busiest_framer()?];
        (frames.len() >= FEWEST_FRAMES).then_some(frames)
    }

    /// Whether the lengths of those frames are known.
    pub fn has_frame_times(&self) -> bool {
        (self.busiest_framer()).is_some_and(|task| !self.resolved.has_unknown_times(task))
    }

    /// Whether the debug data of the busiest program, if there is one, has been read.
    pub fn has_lines(&self) -> bool {
        let has_lines = |names: &Names| !names.lines.is_empty();
        (self.program).is_none_or(|info| info.names.as_deref().is_some_and(has_lines))
    }
}

/// The two busiest programs' names, if each is in one run alone, as with `game-old` and `game`.
pub fn renamed_program<'a>(sides: &[Side<'a>; 2]) -> Option<[&'a str; 2]> {
    let names = [
        sides[0].program?.module.name(),
        sides[1].program?.module.name(),
    ];
    let has = |side: &Side, name| {
        let mut modules = side.resolved.profile.modules();
        modules.any(|info| info.module.name() == name)
    };
    (!has(&sides[1], names[0]) && !has(&sides[0], names[1])).then_some(names)
}

/// A task's name in both runs. A program's task has its name, which may have changed with it.
pub fn task_name<'a>(sides: &[Side<'a>; 2], side: usize, task: TaskId) -> &'a str {
    let name = sides[side].resolved.profile.task_name(task);
    let programs = (sides.each_ref()).map(|it| it.program.map(|info| info.module.name()));
    (programs[1].filter(|_| programs[0] == Some(name))).unwrap_or(name)
}
