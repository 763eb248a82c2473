//! Opens a recording as it may come: plain or gzipped, as a file or on the standard input.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::Path;

use anyhow::{Context, Result, bail};
use flate2::read::MultiGzDecoder;
use hieronymus_recording::{Decoder, FileKind};

use crate::limits::{self, Counted};
use crate::output::shown;

/// Enough of a file to get past the other output at the start of a serial capture.
const SNIFFED_BYTES: u64 = 2 << 20;

/// A recording's bytes, before they are unpacked.
pub enum Input {
    File(File),
    Pipe(Box<dyn Read>),
    /// All that a pipe had, which can now be read again.
    Memory(Vec<u8>),
}

impl Input {
    /// `-` is the standard input.
    pub fn open(path: &Path) -> Result<Self> {
        let name = shown(path);
        if path.is_dir() {
            bail!("{name} is a directory. Give the recording that TO= or listen wrote.");
        } else if path == "-" {
            return Ok(Self::Pipe(Box::new(io::stdin().lock())));
        }
        let file = File::open(path).with_context(|| format!("Could not open {name}"))?;
        Ok(match path.is_file() {
            true => Self::File(file),
            false => Self::Pipe(Box::new(file)),
        })
    }

    /// Call this before the first of several readings.
    pub fn make_repeatable(&mut self) -> io::Result<()> {
        if let Self::Pipe(pipe) = self {
            *self = Self::Memory(first_bytes(pipe, u64::MAX)?);
        }
        Ok(())
    }

    pub fn size(&self) -> Option<u64> {
        match self {
            Self::File(file) => file.metadata().ok().map(|it| it.len()),
            Self::Pipe(_) => None,
            Self::Memory(bytes) => Some(bytes.len() as u64),
        }
    }

    /// A reader from the first byte.
    pub fn reader(&mut self) -> io::Result<Box<dyn Read + '_>> {
        Ok(match self {
            Self::File(file) => file.rewind().map(|()| Box::new(file))?,
            Self::Pipe(pipe) => Box::new(pipe),
            Self::Memory(bytes) => Box::new(&bytes[..]),
        })
    }

    /// Whether it may unpack to more than so many bytes. It is repeatable afterwards.
    pub fn may_exceed(&mut self, bytes: u64) -> io::Result<bool> {
        self.make_repeatable()?;
        let first = first_bytes(self.reader()?, FileKind::BYTES as u64)?;
        Ok(FileKind::of(&first) == FileKind::Gzip || self.size().is_none_or(|size| size > bytes))
    }
}

/// Gives the bytes of `input`, unpacked if they are gzipped.
pub fn unpacked<'a>(mut input: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let first = first_bytes(&mut input, FileKind::BYTES as u64)?;
    let kind = FileKind::of(&first);
    let input = Cursor::new(first).chain(input);
    Ok(match kind {
        FileKind::Gzip => Box::new(Unpacking(Counted {
            input: MultiGzDecoder::new(Counted { input, bytes: 0 }),
            bytes: 0,
        })),
        _ => Box::new(input),
    })
}

/// Counts the bytes on both sides of the unpacking, and fails beyond their limit.
struct Unpacking<R>(Counted<MultiGzDecoder<Counted<R>>>);

impl<R: Read> Read for Unpacking<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        limits::check_gzip(self.0.input.get_ref().bytes, self.0.bytes)?;
        self.0.read(buffer)
    }
}

/// Whether a file holds a recording, in any form that our commands can read.
pub fn holds_recording(path: &Path) -> bool {
    let bytes = File::open(path).and_then(unpacked);
    let bytes = bytes.and_then(|input| first_bytes(input, SNIFFED_BYTES));
    let (bytes, mut has_events) = (bytes.unwrap_or_default(), false);
    // A recording of a later version gives an error, and is a recording all the same.
    let _ = Decoder::for_file().feed(&bytes, &mut |_| has_events = true);
    has_events || FileKind::of(&bytes) == FileKind::Recording
}

pub fn first_bytes(input: impl Read, count: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(count).read_to_end(&mut bytes)?;
    Ok(bytes)
}
