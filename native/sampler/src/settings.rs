//! What the user has asked for.

use alloc::boxed::Box;
use alloc::string::String;

use amiga::event::HardwareEvent;
use hieronymus_capture::Chooser;
use hieronymus_recording::{Micros, Source};

use crate::counting::plan::CountingPlan;

/// What to sample, and how.
pub struct Settings {
    /// Samples a second.
    pub rate: u32,
    /// The most frames to keep of a stack. 0 is for running all day: it takes no callers, and so
    /// cuts none, and notes neither vertical blanks nor switches.
    pub depth: u32,
    /// The source of samples; `None` takes the first that works.
    pub source: Option<Source>,
    /// Samples on this rather than on time.
    pub event: Option<HardwareEvent>,
    pub duration: Option<Micros>,
    /// `LAST`: the batches are for a [`Window`](crate::Window) of this length, and are no recording by themselves.
    pub window: Option<Micros>,
    /// Whether the chosen tasks are also sampled while they do not run.
    pub waits: bool,
    /// `MEMORY`: the chosen tasks' stacks are also watched between samples.
    pub memory: bool,
    /// Which of the chosen tasks' calls are counted.
    pub counting: Option<CountingPlan>,
    /// The tasks that it chooses bring with them those that they start.
    pub chooser: Chooser,
    /// Whether the samples of the profiler's main process get their stacks. Each is new code to
    /// look up, which is wasted unless they are to be shown.
    pub own_stacks: bool,
    /// The `RUN` command, for the recording.
    pub command: String,
}

impl Settings {
    /// Samples on time from the best source, until it is stopped.
    pub fn new(rate: u32, depth: u32) -> Self {
        Self {
            rate,
            depth,
            source: None,
            event: None,
            duration: None,
            window: None,
            waits: false,
            memory: false,
            counting: None,
            chooser: Box::new(|_| true),
            own_stacks: false,
            command: String::new(),
        }
    }
}
