//! The main process's end of sampling.

use alloc::sync::Arc;

use amiga::fault::Fault;
use amiga::paging::Paging;
use amiga::signal::Signals;
use amiga::system::{Guarded, system};
use amiga::thread::{Parent, Process};
use hieronymus_recording::Micros;

use crate::collector::{self, Surroundings};
use crate::link::{Batch, COMMAND, Command, Link, Mailbox};
use crate::outcome::{Attempts, End, ProbeResult, StartError};
use crate::settings::Settings;

/// The collector outranks every task that programs and file systems are known to use, but not the
/// sampler task.
const COLLECTOR_PRIORITY: i8 = 100;
const COLLECTOR_STACK_BYTES: u32 = 64 * 1024;

/// A collector with a source that works. Dropping it ends both.
pub struct Session {
    collector: Process,
    mailbox: Arc<Guarded<Mailbox>>,
    pub attempts: Attempts,
    /// Whether stacks may be paged out, so that interrupts keep to one page of them.
    pub paged: bool,
}

impl Session {
    /// Finds a source. Sampling begins with the first [`resume`](Self::resume).
    pub fn open(settings: Settings) -> Result<Self, StartError> {
        let paging = Paging::get();
        let surroundings = Surroundings {
            main_task: system().this_task() as u32,
            machine: amiga::machine::model(),
        };
        let mailbox = Arc::new(Guarded::default());
        let theirs = mailbox.clone();
        let body =
            move |parent: &Parent| collector::run(&Link(&theirs, parent), settings, surroundings);
        let collector = Process::spawn(
            c"Hieronymus collector",
            COLLECTOR_PRIORITY,
            COLLECTOR_STACK_BYTES,
            body,
        )?;
        loop {
            let has_ended = collector.has_ended();
            if let Some(outcome) = mailbox.with(|mailbox| mailbox.opened.take()) {
                return outcome.map(|attempts| Self {
                    collector,
                    mailbox,
                    attempts,
                    paged: !paging.is_off(),
                });
            } else if has_ended {
                amiga::fault::raise(collector.take_fault().unwrap_or(Fault::OutOfMemory));
            }
            collector.signals().wait();
        }
    }

    /// What the probe found out about the first source.
    pub fn probe_result(&self) -> ProbeResult {
        let mut results = self.attempts.iter().filter_map(|(_, outcome)| outcome.ok());
        results.next_back().unwrap_or_default()
    }

    /// The signal that comes when there is a batch, four times a second, and when sampling has
    /// ended.
    pub fn signals(&self) -> Signals {
        self.collector.signals()
    }

    /// The next batch. Samples are lost once a megabyte has not been taken.
    pub fn take(&self) -> Option<Batch> {
        self.mailbox.with(|mailbox| mailbox.batches.pop_front())
    }

    /// Why sampling has ended, once it has and all batches have been taken. It tells only once.
    pub fn end(&self) -> Option<End> {
        if !self.collector.has_ended() || !self.mailbox.with(|mailbox| mailbox.batches.is_empty()) {
            return None;
        }
        self.mailbox
            .with(|mailbox| mailbox.end.take())
            .or_else(|| self.collector.take_fault().map(End::Fault))
    }

    /// Has the collector record what programs say through `hieronymus.library`, and obey their
    /// pauses. It must come before the first [`resume`](Self::resume).
    pub fn listen(&self) {
        self.mailbox.with(|mailbox| mailbox.listens = true);
    }

    /// Has the [`signals`](Self::signals) come as soon as this process has ended. The collector hears of
    /// every process anyway, and a second task that did would double the wakes.
    pub fn tell_of_end(&self, process_id: u32) {
        self.mailbox
            .with(|mailbox| mailbox.awaited_process = Some(process_id));
    }

    /// The first [`resume`](Self::resume). The collector may have to wait for memory on its way, and a command that was
    /// started meanwhile would begin unseen.
    pub fn start(&self) {
        self.resume();
        while !self.collector.has_ended() && !self.mailbox.with(|mailbox| mailbox.has_started) {
            self.collector.signals().wait();
        }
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

    /// Has sampling end as if its duration were `time`.
    pub fn end_at(&self, time: Micros) {
        self.order(Command::EndAt(time));
    }

    /// Ends sampling. The last batch, and then the [`end`](Self::end), follow.
    pub fn stop(&self) {
        self.collector.signal(Signals::CTRL_C);
    }

    fn order(&self, command: Command) {
        // The collector outranks its caller, so it has obeyed the last command unless it has ended.
        drop(
            self.mailbox
                .with(|mailbox| mailbox.commands.push_back(command)),
        );
        self.collector.signal(COMMAND);
    }
}
