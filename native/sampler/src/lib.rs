//! Samples every task of a running AmigaOS 4 into an event stream.
//!
//! [`capture`] runs in interrupts and in the sampler task, and only copies. [`collect`] runs in the
//! collector process, which does no I/O: it turns captures into events. A [`Session`] is the main
//! process's end of both.

#![no_std]
#![deny(unsafe_code)]

extern crate alloc;

#[allow(unsafe_code)]
mod capture;
mod collect;
mod session;
mod slots;
mod snapshot;

use alloc::boxed::Box;
use alloc::string::String;

use amiga::event::HardwareEvent;
use hieronymus_recording::{Micros, Source, Task};

pub use collect::is_idle;
pub use session::{End, Session};
pub use slots::slots;
pub use snapshot::{Snapshot, TaskState, snapshot};

/// Says whether a task is one of those that the user asked about.
pub type Chooser = Box<dyn Fn(&Task) -> bool + Send>;

/// What to sample, and how.
pub struct Settings {
    /// Samples a second.
    pub rate: u32,
    /// The most frames to keep of a stack. 0 is for running all day: it takes no callers, and so
    /// cuts none, and notes neither vertical blanks nor switches.
    pub depth: u32,
    /// `None` takes the first that works.
    pub source: Option<Source>,
    /// Samples on this rather than on time.
    pub event: Option<HardwareEvent>,
    pub duration: Option<Micros>,
    /// The tasks that are also sampled while they do not run, with the tasks that they start.
    pub waits: Option<Chooser>,
    /// Whether the samples of the profiler's main process get their stacks. Each is new code to
    /// look up, which is wasted unless they are to be shown.
    pub own_stacks: bool,
    /// Only noted in the stream.
    pub command: String,
}

/// Why a source cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The machine has no performance monitor.
    Absent,
    /// Another program is using the performance monitor.
    Busy,
    /// It makes no samples.
    Silent,
    /// Its samples do not show where the CPU really was.
    Wrong,
    /// This CPU cannot count the event.
    NoSuchEvent,
    System(amiga::Error),
}

impl From<amiga::Error> for Refusal {
    fn from(error: amiga::Error) -> Self {
        Self::System(error)
    }
}

/// What the probe found out about a source that works.
#[derive(Clone, Copy, Debug, Default)]
pub struct Proof {
    /// The CPU time that one sample of a shallow stack takes, the system's part included.
    pub nanos_per_sample: u32,
    /// Whether its samples have callers. The stack source may know only the task.
    pub has_callers: bool,
}

/// The sources that were tried, in order. Only the last can have worked.
pub type Attempts = heapless::Vec<(Source, Result<Proof, Refusal>), 3>;

/// Why sampling cannot start.
#[derive(Debug)]
pub enum StartError {
    NoSource(Attempts),
    System(amiga::Error),
}

impl From<amiga::Error> for StartError {
    fn from(error: amiga::Error) -> Self {
        Self::System(error)
    }
}
