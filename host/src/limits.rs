//! Refuses a recording that would need gigabytes, before they are asked for.

use std::io::{self, Read};
use std::path::Path;

use anyhow::{Result, ensure};
use hieronymus_recording::Event;

use crate::output::shown;

/// The most frames of a stack. `DEPTH` allows 1,000.
const DEPTH: u16 = 4000;
/// The most samples and marks that a command keeps singly: 14 hours at 1,000 a second.
pub const SAMPLES: u64 = 50_000_000;
/// A gzipped file may unpack to this many times its size, beyond `UNPACKED_FREELY`. The times of
/// real samples are random, so real recordings pack to no less than a tenth.
const GZIP_RATIO: u64 = 100;
const UNPACKED_FREELY: u64 = 8 << 20;

/// Finds a stack that is too deep.
#[derive(Default)]
pub struct Depths {
    /// Of the stacks 1, 2, 3…, which the decoder gives in that order.
    depths: Vec<u16>,
}

impl Depths {
    pub fn add(&mut self, event: &Event, file: &Path) -> Result<()> {
        if let Event::Stack(stack) = event {
            let callers = self.depths.get((stack.callers.0 as usize).wrapping_sub(1));
            let depth = callers.map_or(1, |depth| depth + 1);
            ensure!(
                depth <= DEPTH,
                "{} has a stack of over {DEPTH} frames, which is the limit. No run of Hieronymus \
                 records that many: ask for the file that TO= or listen wrote.",
                shown(file)
            );
            self.depths.push(depth);
        }
        Ok(())
    }
}

pub fn check_samples(count: u64, file: &Path) -> Result<()> {
    ensure!(
        count <= SAMPLES,
        "{} has over {} million samples and marks, which is the limit of this command. Choose a \
         part with --from and --until, or use report.",
        shown(file),
        SAMPLES / 1_000_000
    );
    Ok(())
}

/// Counts the bytes that are read through it.
pub struct Counted<R> {
    pub input: R,
    pub bytes: u64,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.bytes += count as u64;
        Ok(count)
    }
}

pub fn check_gzip(packed: u64, unpacked: u64) -> io::Result<()> {
    match unpacked > UNPACKED_FREELY + GZIP_RATIO * packed {
        true => Err(io::Error::other(format!(
            "it unpacks to over {GZIP_RATIO} times its size, which is the limit. If you trust it, \
             unpack it with gunzip first."
        ))),
        false => Ok(()),
    }
}
