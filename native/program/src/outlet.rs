//! Sends the recording to a file, a serial line or a socket.
//!
//! A process of its own does the writing, so a slow disk or link holds up nothing else. If that
//! falls far behind, the recording leaves samples out, and counts them as lost. The report
//! still has them.

use alloc::format;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::mem;

use amiga::dos::file::File;
use amiga::fault::Fault;
use amiga::signal::Signals;
use amiga::socket::{Socket, SocketError};
use amiga::system::Guarded;
use amiga::thread::{Parent, Process};
use hieronymus_recording::Thinner;
use hieronymus_report::text::safe;

use crate::failure::{Failure, cause};
use crate::shell::Shell;

const MORE: Signals = Signals::CTRL_F;
const WRITER_STACK_BYTES: u32 = 32 * 1024;

#[derive(Clone)]
pub enum Destination {
    File(String),
    /// Such as `SER:`.
    Device(String),
    Socket(String, u16),
}

impl Destination {
    /// From `host:port`.
    pub fn socket(address: &str) -> Option<Self> {
        let (host, port) = address
            .rsplit_once(':')
            .filter(|(host, _)| !host.is_empty())?;
        Some(Self::Socket(
            host.into(),
            port.parse().ok().filter(|&port| port != 0)?,
        ))
    }

    fn name(&self) -> String {
        match self {
            Self::File(path) | Self::Device(path) => safe(path),
            Self::Socket(host, port) => format!("{}:{port}", safe(host)),
        }
    }

    /// How much may wait to be written. A serial line takes six seconds for its share.
    fn backlog(&self) -> usize {
        if matches!(self, Self::Device(_)) {
            64 * 1024
        } else {
            1024 * 1024
        }
    }
}

#[derive(Clone)]
enum Trouble {
    Fault(Fault),
    System(amiga::Error),
    Connect(SocketError),
    Dropped,
}

#[derive(Default)]
struct Shared {
    /// The bytes that the writer takes next.
    bytes: Option<Vec<u8>>,
    /// The last bytes of the recording, which the writer takes after those.
    last: Option<Vec<u8>>,
    trouble: Option<Trouble>,
}

pub struct Outlet {
    writer: Process,
    shared: Arc<Guarded<Shared>>,
    destination: Destination,
    /// What the writer has not been given yet.
    pending: Vec<u8>,
    thinner: Thinner,
    /// False if the recording comes only after sampling, and so can wait for the writer.
    pub may_thin: bool,
}

impl Outlet {
    /// Starts the writer. If that fails, it tells the user why.
    pub fn open(shell: &Shell, destination: Destination, priority: i8) -> Option<Self> {
        let shared = Arc::new(Guarded::<Shared>::default());
        let (theirs, to) = (shared.clone(), destination.clone());
        let body = move |_: &Parent| {
            let trouble = write(&to, &theirs).err();
            theirs.with(|shared| shared.trouble = trouble);
        };
        match Process::spawn(c"Hieronymus writer", priority, WRITER_STACK_BYTES, body) {
            Ok(writer) => {
                return Some(Self {
                    writer,
                    shared,
                    destination,
                    pending: Vec::new(),
                    thinner: Thinner::default(),
                    may_thin: true,
                });
            }
            Err(error) => complain(shell, &destination, Trouble::System(error)),
        }
        None
    }

    /// Queues whole chunks, without their samples if the writer is far behind.
    pub fn add(&mut self, chunks: &[u8]) {
        let is_behind = self.may_thin && self.pending.len() > self.destination.backlog();
        self.thinner.copy(chunks, is_behind, &mut self.pending);
    }

    /// Hands the writer what is pending, if it is ready for more. Returns `false`, having said why,
    /// if it has failed.
    pub fn flush(&mut self, shell: &Shell) -> bool {
        if self.writer.has_ended() {
            self.tell_trouble(shell);
            return false;
        }
        if !self.pending.is_empty() && self.shared.with(|shared| shared.bytes.is_none()) {
            let bytes = mem::take(&mut self.pending);
            self.shared.with(|shared| shared.bytes = Some(bytes));
            self.writer.signal(MORE);
        }
        true
    }

    /// Hands the writer all the rest.
    pub fn close(&mut self) {
        let last = mem::take(&mut self.pending);
        self.shared.with(|shared| shared.last = Some(last));
        self.writer.signal(MORE);
    }

    /// After [`close`](Self::close): waits until all is written, or for Ctrl-C. Returns `true` if
    /// a file now has the recording to its end.
    pub fn finish(self, shell: &Shell) -> bool {
        shell.abandon_at_next_break();
        // Writing a file ends soon, so Ctrl-C does not abandon it.
        let is_file = matches!(self.destination, Destination::File(_));
        while !self.writer.has_ended() {
            if shell.is_abandoned() && !is_file {
                note!(shell, RecordingAbandoned, self.destination.name());
                return false;
            }
            shell.progress(|| text!(shell, Finishing, self.destination.name()));
            shell.wait(self.writer.signals());
        }
        shell.end_progress();
        let is_whole = !self.tell_trouble(shell);
        if is_whole && self.thinner.left_out != 0 {
            note!(
                shell,
                RecordingTooSlow,
                self.destination.name(),
                self.thinner.left_out
            );
        }
        is_file && is_whole
    }

    fn tell_trouble(&self, shell: &Shell) -> bool {
        let fault = self.writer.take_fault().map(Trouble::Fault);
        let trouble = self.shared.with(|shared| shared.trouble.take()).or(fault);
        trouble
            .map(|trouble| complain(shell, &self.destination, trouble))
            .is_some()
    }
}

fn complain(shell: &Shell, destination: &Destination, trouble: Trouble) {
    let name = destination.name();
    match trouble {
        Trouble::Fault(fault) => {
            let why = Failure::Fault(fault).text(shell);
            note!(shell, CannotWrite, name, why.trim_end_matches('.'));
        }
        Trouble::System(error) => note!(shell, CannotWrite, name, cause(shell, error)),
        Trouble::Connect(SocketError::NoStack) => note!(shell, NoNetwork, name),
        Trouble::Connect(SocketError::UnknownHost) => note!(shell, UnknownHost, name),
        Trouble::Connect(SocketError::Refused) => note!(shell, ConnectionRefused, name),
        Trouble::Connect(SocketError::Other(errno)) => note!(shell, CannotConnect, name, errno),
        Trouble::Dropped => note!(shell, ConnectionDropped, name),
    }
}

/// The writer process's whole life.
fn write(destination: &Destination, shared: &Guarded<Shared>) -> Result<(), Trouble> {
    match destination {
        Destination::File(path) | Destination::Device(path) => {
            let file = File::create(path).map_err(Trouble::System)?;
            // No write can be interrupted, so those to a slow line are kept short.
            let piece = if matches!(destination, Destination::Device(_)) {
                1024
            } else {
                usize::MAX
            };
            pass_on(shared, piece, |bytes| {
                file.write(bytes).map_err(Trouble::System)
            })?;
            file.close().map_err(Trouble::System)
        }
        Destination::Socket(host, port) => {
            let socket = Socket::connect(host, *port).map_err(Trouble::Connect)?;
            pass_on(shared, usize::MAX, |bytes| {
                socket.send(bytes).map_err(|_| Trouble::Dropped)
            })
        }
    }
}

fn pass_on(
    shared: &Guarded<Shared>,
    piece: usize,
    send: impl Fn(&[u8]) -> Result<(), Trouble>,
) -> Result<(), Trouble> {
    loop {
        let (bytes, last) = shared.with(|shared| (shared.bytes.take(), shared.last.take()));
        for piece in bytes
            .iter()
            .chain(&last)
            .flat_map(|bytes| bytes.chunks(piece))
        {
            send(piece)?;
            if !Signals::CTRL_C.take().is_empty() {
                return Ok(());
            }
        }
        if last.is_some() || (MORE | Signals::CTRL_C).wait().contains(Signals::CTRL_C) {
            return Ok(());
        }
    }
}
