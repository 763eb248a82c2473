//! Why sampling can start or not, and why it ends.

use amiga::fault::Fault;
use hieronymus_capture::Prices;
use hieronymus_recording::Source;

/// Why a source cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The machine has no performance monitor.
    Absent,
    /// Another program is using the performance monitor.
    Busy,
    /// The source makes no samples.
    Silent,
    /// The source's samples do not show where the CPU really was.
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
pub struct ProbeResult {
    /// The CPU time that one sample of a shallow stack takes, the system's part included.
    pub nanos_per_sample: u32,
    /// What that and the profiler's other work is made of.
    pub prices: Prices,
    /// Whether its samples have callers. The stack source may know only the task.
    pub has_callers: bool,
    /// Whether interrupts land only where a block of instructions starts, as under QEMU.
    pub is_block_aligned: bool,
}

/// The sources that were tried, in order. Only the last can have worked.
pub type Attempts = heapless::Vec<(Source, Result<ProbeResult, Refusal>), 3>;

/// Why sampling cannot start.
#[derive(Debug)]
pub enum StartError {
    NoSource(Attempts),
    /// Another run is counting calls.
    CountingBusy,
    System(amiga::Error),
}

impl From<amiga::Error> for StartError {
    fn from(error: amiga::Error) -> Self {
        Self::System(error)
    }
}

/// Why sampling has ended.
#[derive(Clone, Debug)]
pub enum End {
    Stopped,
    Duration,
    /// The source fell silent, and no other could take its place.
    Silent,
    /// This source, the last that was tried, could not be started.
    Refused(Source, Refusal),
    /// The collector could not go on. The events before that are whole.
    Fault(Fault),
}
