//! The bytes between a `FILE` and its descriptor.
//!
//! An opened file has a buffer of `BUFSIZ` bytes, as C asks. The standard streams have none, so
//! what a program prints stays in order with what it writes through DOS.

use super::descriptors;
use super::headers::{
    BUFSIZ, EOF, FILE_FLAGS, FILE_READABLE_BYTES, FILE_WRITABLE_BYTES, FLAG_END, FLAG_ERROR,
    SEEK_CUR,
};
use super::program::{Stream, free, store, with_program};
use crate::{Result, Rule, Sim, cost};

pub fn with_stream<T>(sim: &Sim, file: u32, action: impl FnOnce(&mut Stream) -> T) -> Result<T> {
    with_program(sim, |program| program.streams.get_mut(&file).map(action))
        .ok_or_else(|| Rule::BadArgument.fault(format!("{file:#x} is not an open FILE")))
}

pub fn change_flags(sim: &Sim, file: u32, set: u32, clear: u32) -> Result<()> {
    sim.set(file, FILE_FLAGS, sim.get(file, FILE_FLAGS)? & !clear | set)
}

/// Writes what is waiting to be written. Returns 0, or `EOF` for an error.
pub async fn flush(sim: &Sim, file: u32) -> Result<u32> {
    let (descriptor, bytes) = with_stream(sim, file, |stream| {
        (stream.descriptor, std::mem::take(&mut stream.unwritten))
    })?;
    if bytes.is_empty() {
        return Ok(0);
    }
    let (buffer, size) = (store(sim, &bytes)?, bytes.len() as u32);
    let count = descriptors::write(sim, descriptor, buffer, size).await?;
    free(sim, buffer)?;
    if count == size {
        return Ok(0);
    }
    change_flags(sim, file, FLAG_ERROR, 0).map(|()| EOF)
}

/// Returns whether the bytes were written, or put in the buffer.
pub async fn write(sim: &Sim, file: u32, bytes: &[u8]) -> Result<bool> {
    // `putc` counts this down, and calls `__swbuf` only while it is not positive.
    sim.set(file, FILE_WRITABLE_BYTES, 0)?;
    if with_stream(sim, file, |stream| !stream.unread.is_empty())? {
        seek(sim, file, 0, SEEK_CUR).await?;
    }
    let fits = with_stream(sim, file, |stream| {
        stream.unwritten.extend(bytes);
        stream.is_buffered && stream.unwritten.len() < BUFSIZ as usize
    })?;
    if fits {
        sim.spend(cost::bytes(bytes.len() as u64)).await;
    }
    Ok(fits || flush(sim, file).await? == 0)
}

/// Reads ahead until `wanted` bytes are at hand. If they are not, the stream's flags say why.
async fn fill(sim: &Sim, file: u32, wanted: u32) -> Result<()> {
    // As for `putc`, so that `getc` calls `__srget`.
    sim.set(file, FILE_READABLE_BYTES, 0)?;
    flush(sim, file).await?;
    loop {
        let (descriptor, missing, is_buffered) = with_stream(sim, file, |stream| {
            let missing = wanted.saturating_sub(stream.unread.len() as u32);
            (stream.descriptor, missing, stream.is_buffered)
        })?;
        if missing == 0 {
            return Ok(());
        }
        let size = missing.max(if is_buffered { BUFSIZ } else { 0 });
        let buffer = store(sim, &vec![0; size as usize])?;
        let count = descriptors::read(sim, descriptor, buffer, size).await?;
        let bytes = sim.read_bytes(buffer, if count == EOF { 0 } else { count })?;
        free(sim, buffer)?;
        match count {
            0 => return change_flags(sim, file, FLAG_END, 0),
            EOF => return change_flags(sim, file, FLAG_ERROR, 0),
            _ => with_stream(sim, file, |stream| stream.unread.extend(bytes))?,
        }
    }
}

/// Reads `size` bytes, or as many as there are.
pub async fn read(sim: &Sim, file: u32, size: u32) -> Result<Vec<u8>> {
    fill(sim, file, size).await?;
    with_stream(sim, file, |stream| {
        let count = stream.unread.len().min(size as usize);
        stream.unread.drain(..count).collect()
    })
}

/// The byte that the next read will begin with.
pub async fn peek(sim: &Sim, file: u32) -> Result<Option<u8>> {
    fill(sim, file, 1).await?;
    with_stream(sim, file, |stream| stream.unread.front().copied())
}

/// Returns 0, or `EOF` for an error.
pub async fn seek(sim: &Sim, file: u32, mut offset: i64, whence: u32) -> Result<u32> {
    flush(sim, file).await?;
    let (descriptor, ahead) =
        with_stream(sim, file, |stream| (stream.descriptor, stream.unread.len()))?;
    if whence == SEEK_CUR {
        offset -= ahead as i64;
    }
    if descriptors::seek(sim, descriptor, offset, whence).await? == EOF {
        return Ok(EOF);
    }
    with_stream(sim, file, |stream| stream.unread.clear())?;
    change_flags(sim, file, 0, FLAG_END).map(|()| 0)
}

/// Returns the position that the program has reached, or `EOF` for an error.
pub async fn position(sim: &Sim, file: u32) -> Result<u32> {
    flush(sim, file).await?;
    let (descriptor, ahead) = with_stream(sim, file, |stream| {
        (stream.descriptor, stream.unread.len() as u32)
    })?;
    Ok(match descriptors::position(sim, descriptor).await? {
        EOF => EOF,
        position => position.saturating_sub(ahead),
    })
}
