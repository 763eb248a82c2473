//! What the main process and the collector share.

use alloc::boxed::Box;
use alloc::vec::Vec;

use amiga::signal::Signals;
use amiga::system::Guarded;
use amiga::thread::Parent;
use heapless::Deque;
use hieronymus_capture::NewEpoch;
use hieronymus_recording::{Micros, Source, Status};

use crate::outcome::{Attempts, End, StartError};

/// Tells the collector that there is a command.
pub const COMMAND: Signals = Signals::CTRL_D;

pub enum Command {
    Resume,
    Pause,
    Mark(Box<str>),
    /// Sampling is to end at this time, or soon if that has passed.
    EndAt(Micros),
}

/// The next part of the recording, and how things stand at its end.
pub struct Batch {
    /// Whole chunks of the recording.
    pub bytes: Vec<u8>,
    pub status: Status,
    pub source: Source,
    pub next_epoch: Option<NewEpoch>,
}

#[derive(Default)]
pub struct Mailbox {
    pub opened: Option<Result<Attempts, StartError>>,
    pub commands: Deque<Command, 16>,
    /// The batches that the main process has not taken. One place is kept for the last batch.
    pub batches: Deque<Batch, 4>,
    pub end: Option<End>,
    pub listens: bool,
    pub has_started: bool,
    /// The id of the process whose end the main process wants to hear of at once.
    pub awaited_process: Option<u32>,
}

/// The collector's end of the mailbox.
pub struct Link<'a>(pub &'a Guarded<Mailbox>, pub &'a Parent);

impl Link<'_> {
    pub fn opened(&self, outcome: Result<Attempts, StartError>) {
        self.0.with(|mailbox| mailbox.opened = Some(outcome));
        self.1.tell();
    }

    pub fn started(&self) {
        self.0.with(|mailbox| mailbox.has_started = true);
        self.1.tell();
    }

    pub fn command(&self) -> Option<Command> {
        self.0.with(|mailbox| mailbox.commands.pop_front())
    }

    pub fn listens(&self) -> bool {
        self.0.with(|mailbox| mailbox.listens)
    }

    /// Wakes the main process if the one that it awaits is not among those that exist.
    pub fn tell_of_end(&self, exists: impl Fn(u32) -> bool) {
        let ended = (self.0).with(|mailbox| mailbox.awaited_process.take_if(|id| !exists(*id)));
        ended.inspect(|_| self.1.tell());
    }

    pub fn has_room(&self) -> bool {
        self.0
            .with(|mailbox| mailbox.batches.len() + 1 < mailbox.batches.capacity())
    }

    /// Whether the main process has taken every batch.
    pub fn is_empty(&self) -> bool {
        self.0.with(|mailbox| mailbox.batches.is_empty())
    }

    pub fn send(&self, batch: Batch) {
        let refused = self.0.with(|mailbox| mailbox.batches.push_back(batch));
        assert!(refused.is_ok(), "a batch was sent without room for it");
        self.1.tell();
    }

    pub fn finish(&self, batch: Batch, end: End) {
        self.send(batch);
        self.0.with(|mailbox| mailbox.end = Some(end));
    }
}
