//! The main process's end of sampling.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;

use amiga::fault::Fault;
use amiga::signal::Signals;
use amiga::system::{Guarded, system};
use amiga::thread::{Parent, Process};
use heapless::Deque;
use hieronymus_recording::{Event, Source};

use crate::{Attempts, Proof, Refusal, Settings, StartError, collect};

/// Above every task that programs and file systems are known to use, and below the sampler task.
const COLLECTOR_PRIORITY: i8 = 100;
const COLLECTOR_STACK_BYTES: u32 = 64 * 1024;
/// Tells the collector that there is a command.
pub(crate) const COMMAND: Signals = Signals::CTRL_D;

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

pub(crate) enum Command {
    Resume,
    Pause,
    Mark(Box<str>),
}

/// What the main process finds out for the collector, because it takes I/O.
pub(crate) struct Surroundings {
    pub main_task: u32,
    pub machine: String,
    pub paged: bool,
}

#[derive(Default)]
struct Shared {
    opened: Option<Result<Attempts, StartError>>,
    commands: Deque<Command, 16>,
    /// The last place is kept for the last batch.
    batches: Deque<Vec<Event>, 4>,
    end: Option<End>,
    listens: bool,
}

/// The collector's end of what the two processes share.
pub(crate) struct Link<'a>(&'a Guarded<Shared>, &'a Parent);

impl Link<'_> {
    pub fn opened(&self, outcome: Result<Attempts, StartError>) {
        self.0.with(|shared| shared.opened = Some(outcome));
        self.1.tell();
    }

    pub fn command(&self) -> Option<Command> {
        self.0.with(|shared| shared.commands.pop_front())
    }

    pub fn listens(&self) -> bool {
        self.0.with(|shared| shared.listens)
    }

    pub fn has_room(&self) -> bool {
        self.0
            .with(|shared| shared.batches.len() + 1 < shared.batches.capacity())
    }

    pub fn send(&self, events: Vec<Event>) {
        let refused = self.0.with(|shared| shared.batches.push_back(events));
        assert!(refused.is_ok(), "events were sent without room for them");
        self.1.tell();
    }

    pub fn finish(&self, events: Vec<Event>, end: End) {
        self.send(events);
        self.0.with(|shared| shared.end = Some(end));
    }
}

/// A collector with a source that works. Dropping it ends both.
pub struct Session {
    collector: Process,
    shared: Arc<Guarded<Shared>>,
    pub attempts: Attempts,
    /// Whether stacks may be paged out, so that interrupts keep to one page of them.
    pub paged: bool,
}

impl Session {
    /// Finds a source. Sampling begins with the first [`resume`](Self::resume).
    pub fn open(settings: Settings) -> Result<Self, StartError> {
        let paged = amiga::dos::swap::may_page();
        let surroundings = Surroundings {
            main_task: system().this_task() as u32,
            machine: amiga::machine::model(),
            paged,
        };
        let shared = Arc::new(Guarded::default());
        let theirs = shared.clone();
        let body =
            move |parent: &Parent| collect::run(&Link(&theirs, parent), settings, surroundings);
        let collector = Process::spawn(
            c"Hieronymus collector",
            COLLECTOR_PRIORITY,
            COLLECTOR_STACK_BYTES,
            body,
        )?;
        loop {
            let has_ended = collector.has_ended();
            if let Some(outcome) = shared.with(|shared| shared.opened.take()) {
                return outcome.map(|attempts| Self {
                    collector,
                    shared,
                    attempts,
                    paged,
                });
            } else if has_ended {
                amiga::fault::raise(collector.take_fault().unwrap_or(Fault::OutOfMemory));
            }
            collector.signals().wait();
        }
    }

    /// What the probe found out about the first source.
    pub fn proof(&self) -> Proof {
        let mut proofs = self.attempts.iter().filter_map(|(_, outcome)| outcome.ok());
        proofs.next_back().unwrap_or_default()
    }

    /// Comes when there are events, about twenty times a second, and when sampling has ended.
    pub fn signals(&self) -> Signals {
        self.collector.signals()
    }

    /// The next batch of events. Samples are lost if none is taken for a second or so.
    pub fn take(&self) -> Option<Vec<Event>> {
        self.shared.with(|shared| shared.batches.pop_front())
    }

    /// Why sampling has ended, once it has and all events have been taken. It tells only once.
    pub fn end(&self) -> Option<End> {
        if !self.collector.has_ended() || !self.shared.with(|shared| shared.batches.is_empty()) {
            return None;
        }
        self.shared
            .with(|shared| shared.end.take())
            .or_else(|| self.collector.take_fault().map(End::Fault))
    }

    /// Also records what programs say through `hieronymus.library`, and obeys their pauses. Only
    /// before the first [`resume`](Self::resume).
    pub fn listen(&self) {
        self.shared.with(|shared| shared.listens = true);
    }

    pub fn resume(&self) {
        self.order(Command::Resume);
    }

    /// Stops the interrupts for a while. The duration runs on.
    pub fn pause(&self) {
        self.order(Command::Pause);
    }

    pub fn mark(&self, text: &str) {
        self.order(Command::Mark(text.into()));
    }

    /// The last events, and then the [`end`](Self::end), follow.
    pub fn stop(&self) {
        self.collector.signal(Signals::CTRL_C);
    }

    fn order(&self, command: Command) {
        // The collector outranks its caller, so it has obeyed the last command unless it has ended.
        drop(
            self.shared
                .with(|shared| shared.commands.push_back(command)),
        );
        self.collector.signal(COMMAND);
    }
}
