//! Takes each run's bytes to a file, and the latest run's events to the display.
//!
//! An Amiga that crashes does not close its connection, and a serial line never closes. So new
//! connections are always accepted, and every connection is watched for the start of a new run.

use std::io::{ErrorKind, Read};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use hieronymus_catalogs::English;
use hieronymus_recording::{DecodeError, Decoder, Event, FileKind, find_start};
use hieronymus_report::decode_error_text;

use super::files::{Files, StreamFile};
use super::link::{Connection, Link, POLL_INTERVAL};
use crate::output;

/// The most bytes that are kept from before a run's first event. On a serial line they may be noise.
const MAX_LEAD: usize = 256 * 1024;
/// A further connection replaces the one that has been silent for longest.
const MAX_CONNECTIONS: usize = 16;
/// Once the latest run has ended, an earlier one that is silent for this long has crashed.
const DEAD_AFTER: Duration = Duration::from_secs(2);

/// What the display is told.
pub enum Update {
    NewRun,
    Events(Vec<Event>),
}

/// One run, from before its first event.
struct Run {
    decoder: Decoder,
    /// The bytes that have come while there is no file.
    lead: Vec<u8>,
    /// The run's number and its file, which is created at the first event.
    file: Option<(usize, StreamFile)>,
    has_names: bool,
}

impl Run {
    fn new(decoder: Decoder) -> Self {
        Self {
            decoder,
            lead: Vec::new(),
            file: None,
            has_names: false,
        }
    }
}

struct Peer {
    connection: Connection,
    run: Run,
    /// The last few bytes, since the start of a run may be split between two reads.
    tail: Vec<u8>,
    last_read: Instant,
}

struct Receiver<'a> {
    files: Files,
    display: &'a Sender<Update>,
    /// How many runs have begun, which is also the number of the latest.
    runs: usize,
    /// The file of the latest run, once that has ended.
    result: Option<PathBuf>,
}

/// Receives until the latest run has ended or `stop` is set. Returns that run's file.
pub fn receive(
    mut link: Link,
    files: Files,
    display: &Sender<Update>,
    stop: &AtomicBool,
) -> Result<Option<PathBuf>> {
    let mut receiver = Receiver {
        files,
        display,
        runs: 0,
        result: None,
    };
    let mut peers = Vec::new();
    let outcome = receiver.serve(&mut link, &mut peers, stop);
    peers.into_iter().for_each(|peer| receiver.end(peer.run));
    outcome.map(|()| receiver.result)
}

impl Receiver<'_> {
    fn serve(&mut self, link: &mut Link, peers: &mut Vec<Peer>, stop: &AtomicBool) -> Result<()> {
        let mut buffer = vec![0; 1 << 16];
        while !stop.load(Ordering::Relaxed) {
            let round = Instant::now();
            peers.extend(link.accept().map(|connection| Peer {
                connection,
                run: Run::new(match link.is_serial() {
                    true => Decoder::joining(),
                    false => Decoder::new(),
                }),
                tail: Vec::new(),
                last_read: round,
            }));
            peers.sort_by_key(|peer| peer.last_read);
            for index in (0..peers.len()).rev() {
                let is_surplus = index == 0 && peers.len() > MAX_CONNECTIONS;
                if is_surplus || !self.read(&mut peers[index], &mut buffer)? {
                    self.end(peers.remove(index).run);
                }
            }
            let is_dead = |it: &Peer| it.tail.is_empty() || it.last_read.elapsed() > DEAD_AFTER;
            if self.result.is_some() && peers.iter().all(is_dead)
                || link.is_serial() && peers.is_empty()
            {
                break;
            } else if peers.iter().all(|peer| peer.last_read < round) {
                thread::sleep(POLL_INTERVAL.saturating_sub(round.elapsed()));
            }
        }
        Ok(())
    }

    /// Takes what a peer has sent. Returns whether its connection stays open.
    fn read(&mut self, peer: &mut Peer, buffer: &mut [u8]) -> Result<bool> {
        use ErrorKind::{Interrupted, TimedOut, WouldBlock};
        let count = match peer.connection.read(buffer).map_err(|error| error.kind()) {
            Ok(count @ 1..) => count,
            Err(WouldBlock | TimedOut | Interrupted) => return Ok(true),
            Ok(0) | Err(_) => return Ok(false),
        };
        peer.last_read = Instant::now();
        let bytes = [&peer.tail, &buffer[..count]].concat();
        let (mut fed, mut searched) = (peer.tail.len(), 0);
        peer.tail = bytes[bytes.len().saturating_sub(FileKind::BYTES - 1)..].into();
        while let Some(start) = find_start(&bytes[searched..]).map(|at| searched + at) {
            self.feed(&mut peer.run, &bytes[fed.min(start)..start])?;
            self.end(std::mem::replace(&mut peer.run, Run::new(Decoder::new())));
            (fed, searched) = (start, start + 1);
        }
        self.feed(&mut peer.run, &bytes[fed..])
    }

    /// Returns `false` if the bytes are not a recording.
    fn feed(&mut self, run: &mut Run, bytes: &[u8]) -> Result<bool> {
        let mut events = Vec::new();
        match run.decoder.feed(bytes, &mut |event| events.push(event)) {
            Ok(()) => {}
            Err(DecodeError::NotARecording) => {
                output::note("What it sent is not a recording. Still listening.");
                return Ok(false);
            }
            Err(error) => bail!(decode_error_text(error, "The stream", &English)),
        }
        run.has_names |= events.iter().any(|it| matches!(it, Event::Names(_)));
        run.lead.extend_from_slice(bytes);
        if run.file.is_none() && !events.is_empty() {
            if self.runs != 0 {
                output::note("Another run has begun, and gets a file of its own.");
            }
            (self.runs, self.result) = (self.runs + 1, None);
            run.file = Some((self.runs, self.files.create()?));
            // The display ends only after `stop` has been set.
            let _ = self.display.send(Update::NewRun);
        }
        match &mut run.file {
            None => drop(run.lead.drain(..run.lead.len().saturating_sub(MAX_LEAD))),
            Some((number, file)) => {
                file.append(&std::mem::take(&mut run.lead))?;
                if *number == self.runs {
                    let _ = self.display.send(Update::Events(events));
                }
            }
        }
        Ok(true)
    }

    /// Closes a run's file. It is whole if it has names: the Amiga sends those last,
    /// and none for a run that has failed to start.
    fn end(&mut self, run: Run) {
        if let Some((number, file)) = run.file {
            let path = file.close(run.has_names);
            if number == self.runs {
                self.result = Some(path);
            }
        }
    }
}
