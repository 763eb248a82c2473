//! The host's end of the serial line.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::{pty, termios};

/// The speed of the Serial preferences, which a bare `SER:` has. A user's may be any, so this one
/// differs from the 115,200 at which a PC listens.
const DEFAULT_BAUD: u64 = 9600;

/// How long, in real time, a reader may fall behind before the line goes on without it.
/// Simulated time runs much faster than real time, so even a keen reader needs some patience.
const PATIENCE: Duration = Duration::from_secs(2);

/// A terminal or file that receives what the Amiga sends.
pub struct SerialLine {
    output: File,
    /// The far end of our own pseudo-terminal, held open so that it keeps what nobody has read yet.
    far_end: Option<File>,
    /// A link that we made, and must remove.
    link: Option<PathBuf>,
    /// Nobody is reading: as on a real line, the bytes are lost.
    abandoned: bool,
}

impl SerialLine {
    /// Writes to `path` if it exists. Otherwise makes a pseudo-terminal, and `path` a link to it.
    pub fn at(path: &Path) -> io::Result<Self> {
        if path.exists() {
            let output = open_raw(path, OFlags::WRONLY | OFlags::APPEND)?;
            return Ok(Self {
                output,
                far_end: None,
                link: None,
                abandoned: false,
            });
        }
        let (mut line, terminal) = Self::pseudo_terminal()?;
        std::os::unix::fs::symlink(terminal, path)?;
        line.link = Some(path.into());
        Ok(line)
    }

    /// Makes a pseudo-terminal, and gives the path to read it from.
    pub fn pseudo_terminal() -> io::Result<(Self, PathBuf)> {
        let near_end = pty::openpt(pty::OpenptFlags::RDWR | pty::OpenptFlags::NOCTTY)?;
        pty::grantpt(&near_end)?;
        pty::unlockpt(&near_end)?;
        rustix::io::ioctl_fionbio(&near_end, true)?;
        let name = pty::ptsname(&near_end, Vec::new())?;
        let path = PathBuf::from(std::ffi::OsStr::from_bytes(name.as_bytes()));
        let far_end = Some(open_raw(&path, OFlags::RDWR)?);
        Ok((
            Self {
                output: near_end.into(),
                far_end,
                link: None,
                abandoned: false,
            },
            path,
        ))
    }

    pub fn send(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            match self.output.write(bytes) {
                Ok(count @ 1..) => (bytes, self.abandoned) = (&bytes[count..], false),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock && !self.abandoned => {
                    let mut room = [PollFd::new(&self.output, PollFlags::OUT)];
                    self.abandoned =
                        poll(&mut room, Timespec::try_from(PATIENCE).ok().as_ref()) == Ok(0);
                }
                _ => return,
            }
        }
    }
}

impl Drop for SerialLine {
    /// Closing a pseudo-terminal throws away what has not been read, so let the reader finish.
    fn drop(&mut self) {
        if let Some(far_end) = self.far_end.as_ref().filter(|_| !self.abandoned) {
            let start = Instant::now();
            loop {
                // Written bytes take a moment to reach the far end's queue.
                std::thread::sleep(Duration::from_millis(20));
                let unread = rustix::io::ioctl_fionread(far_end).unwrap_or(0);
                if unread == 0 || start.elapsed() > PATIENCE {
                    break;
                }
            }
        }
        if let Some(link) = &self.link {
            // An error is ignored, since the run has ended.
            let _ = std::fs::remove_file(link);
        }
    }
}

/// Opens a file; a terminal is set to pass every byte unchanged.
fn open_raw(path: &Path, flags: OFlags) -> io::Result<File> {
    let file = rustix::fs::open(
        path,
        flags | OFlags::NOCTTY | OFlags::NONBLOCK,
        Mode::empty(),
    )?;
    if let Ok(mut settings) = termios::tcgetattr(&file) {
        settings.make_raw();
        termios::tcsetattr(&file, termios::OptionalActions::Now, &settings)?;
    }
    Ok(file.into())
}

/// The speed that the text after `SER:` asks for, as in `SER:9600/8N1` or `SER:BAUD=9600`.
pub fn baud(settings: &str) -> u64 {
    let settings = settings.to_ascii_lowercase();
    let mut speeds = settings
        .split('/')
        .filter_map(|s| s.trim_start_matches("baud=").parse().ok());
    speeds.find(|&baud| baud > 0).unwrap_or(DEFAULT_BAUD)
}
