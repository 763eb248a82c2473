//! File handles, and the files and devices behind them.

use std::collections::VecDeque;
use std::io::BufRead;

use rustc_hash::FxHashMap;

use super::disk::{self, SLOW_READ, SLOW_SEEK, with_fs};
use super::error::DosError;
use super::fs::Content;
use super::fs::path::fold;
use super::serial::{self, SerialLine};
use super::terminal;
use super::{DosResult, locks, report, truth};
use crate::abi::{constant, field, struct_size};
use crate::kernel::access::to_latin1;
use crate::kernel::console;
use crate::{Result, Rule, Sim, cost};

/// A start bit, eight data bits and a stop bit.
const BITS_PER_BYTE: u64 = 10;

#[derive(Clone)]
pub enum Stream {
    Nil,
    /// Writes to one of the host's streams, and reads its standard input.
    Console(console::Stream),
    Serial {
        baud: u64,
    },
    File {
        lock: u32,
        content: Content,
    },
}

pub struct Handle {
    pub stream: Stream,
    pub position: u64,
    /// What buffered reading gets first: a command's arguments, or the rest of a typed line.
    pub buffered: VecDeque<u8>,
    /// The last byte that buffered reading has given, or `None` for the end of the file.
    pub last_read: Option<u8>,
    /// Whether buffered reading is to give `last_read` again.
    pub is_pushed_back: bool,
}

#[derive(Default)]
struct Handles {
    by_bptr: FxHashMap<u32, Handle>,
    serial: Option<SerialLine>,
}

pub fn with_handle<T>(sim: &Sim, file: u32, action: impl FnOnce(&mut Handle) -> T) -> Result<T> {
    let result = sim.with(|handles: &mut Handles| handles.by_bptr.get_mut(&file).map(action));
    result.ok_or_else(|| Rule::BadArgument.fault(format!("{file:#x} is not an open file handle")))
}

pub fn stream_of(sim: &Sim, file: u32) -> Result<Stream> {
    with_handle(sim, file, |handle| handle.stream.clone())
}

/// The lock and the content behind a handle, which must be that of a real file.
pub fn file_of(sim: &Sim, file: u32) -> DosResult<(u32, Content)> {
    match stream_of(sim, file)? {
        Stream::File { lock, content } => Ok((lock, content)),
        _ => Err(DosError::ActionNotKnown.into()),
    }
}

/// Makes a handle that belongs to the system.
pub fn create(sim: &Sim, stream: Stream) -> u32 {
    let address = sim.allocate_system(struct_size!(FileHandle), "file handle");
    let interactive = match stream {
        Stream::Console(stream) => sim.is_interactive(stream),
        Stream::Serial { .. } => true,
        Stream::Nil | Stream::File { .. } => false,
    };
    let port = if matches!(stream, Stream::Nil) {
        0
    } else {
        super::devices::handler_port(sim)
    };
    sim.memory.poke(
        address,
        field!(FileHandle.fh_StructSize),
        struct_size!(FileHandle),
    );
    sim.memory.poke(
        address,
        field!(FileHandle.fh_Interactive),
        truth(interactive),
    );
    sim.memory
        .poke(address, field!(FileHandle.fh_MsgPort), port);
    let handle = Handle {
        stream,
        position: 0,
        buffered: VecDeque::new(),
        last_read: None,
        is_pushed_back: false,
    };
    sim.with(|handles: &mut Handles| handles.by_bptr.insert(address >> 2, handle));
    address >> 2
}

pub fn destroy(sim: &Sim, file: u32) -> Result<()> {
    if file == 0 {
        return Ok(());
    }
    if let Stream::File { lock, .. } = stream_of(sim, file)? {
        locks::destroy(sim, lock)?;
    }
    sim.with(|handles: &mut Handles| handles.by_bptr.remove(&file));
    sim.free(file << 2, "file handle").map(drop)
}

/// Takes a handle from the caller, who must own it.
pub fn take(sim: &Sim, file: u32) -> Result<()> {
    if file == 0 || sim.release("file", file) {
        return Ok(());
    }
    Rule::BadRelease.broken(format!(
        "{file:#x} is not a file handle of the caller's own"
    ))
}

pub async fn open(sim: &Sim, name: &str, mode: u32) -> DosResult<Stream> {
    if ![
        constant!(MODE_OLDFILE),
        constant!(MODE_NEWFILE),
        constant!(MODE_READWRITE),
    ]
    .contains(&mode)
    {
        Rule::BadArgument.broken(format!("{mode} is not a mode"))?;
    }
    let (device, rest) = name
        .split_once(':')
        .unwrap_or((if name == "*" { "CONSOLE" } else { "" }, ""));
    let device = fold(device);
    if device == "nil" {
        return Ok(Stream::Nil);
    }
    let Some(process) = super::this_process(sim) else {
        return Ok(Rule::CallInTask.broken("a task can open only NIL:")?);
    };
    match &*device {
        "console" if sim.get(process, field!(Process.pr_ConsolePort))? == 0 => {
            Err(DosError::DeviceNotMounted.into())
        }
        // A console goes to standard error, since standard output may have been redirected.
        "console" | "con" | "raw" => Ok(Stream::Console(console::Stream::Error)),
        "ser" => open_serial(sim, rest),
        _ => open_file(sim, name, mode).await,
    }
}

async fn open_file(sim: &Sim, name: &str, mode: u32) -> DosResult<Stream> {
    let exclusive = mode == constant!(MODE_NEWFILE);
    let (path, create) = match mode == constant!(MODE_OLDFILE) {
        true => (disk::find(sim, name)?.path, false),
        false => {
            let path = disk::place(sim, name)?;
            let create = exclusive || with_fs(sim, |fs| fs.examine(&path)).is_err();
            (path, create)
        }
    };
    disk::wait(sim, path.volume, SLOW_SEEK, 0).await?;
    locks::check_free(sim, &path, exclusive)?;
    let content = with_fs(sim, |fs| {
        if create {
            fs.create(&path)
        } else {
            fs.open(&path)
        }
    })?;
    if create {
        disk::set_date(sim, &path, sim.system_time());
    }
    let path = with_fs(sim, |fs| fs.examine(&path))?.path;
    Ok(Stream::File {
        lock: locks::create(sim, path, exclusive),
        content,
    })
}

/// Connects the serial line to what `--serial` names.
pub fn connect_serial(sim: &Sim, path: &std::path::Path) -> std::io::Result<()> {
    let line = SerialLine::at(path)?;
    sim.with(|handles: &mut Handles| handles.serial = Some(line));
    Ok(())
}

fn open_serial(sim: &Sim, settings: &str) -> DosResult<Stream> {
    sim.with(|handles: &mut Handles| {
        if handles
            .by_bptr
            .values()
            .any(|handle| matches!(handle.stream, Stream::Serial { .. }))
        {
            return Err(DosError::ObjectInUse.into());
        }
        if handles.serial.is_none() {
            let (line, path) = SerialLine::pseudo_terminal().map_err(DosError::from)?;
            sim.note(&format!("SER: is {}", path.display()));
            handles.serial = Some(line);
        }
        Ok(Stream::Serial {
            baud: serial::baud(settings),
        })
    })
}

/// A second stream to the same object.
pub fn duplicate(sim: &Sim, file: u32) -> DosResult<Stream> {
    match stream_of(sim, file)? {
        Stream::Serial { .. } => Err(DosError::ObjectInUse.into()),
        Stream::File { lock, .. } => {
            let path = locks::path_of(sim, lock)?;
            let content = disk::open_shared(sim, &path)?;
            Ok(Stream::File {
                lock: locks::create(sim, path, false),
                content,
            })
        }
        stream => Ok(stream),
    }
}

/// Reads up to `length` bytes; from the console, at most one line.
pub async fn read(sim: &Sim, file: u32, length: u32) -> DosResult<Vec<u8>> {
    match stream_of(sim, file)? {
        Stream::Nil => Ok(Vec::new()),
        Stream::Serial { .. } => Ok(Rule::UnmodelledCall.broken("reading from SER:")?),
        Stream::Console(_) if terminal::has_answer(sim) => Ok(terminal::take_answer(sim, length)),
        Stream::Console(_) => {
            // The machine stands still while a person types.
            let mut line = Vec::new();
            if sim.has_keyboard() {
                std::io::stdin()
                    .lock()
                    .read_until(b'\n', &mut line)
                    .map_err(DosError::from)?;
            }
            let mut line = to_latin1(&String::from_utf8_lossy(&line));
            let rest = line.split_off(line.len().min(length as usize));
            with_handle(sim, file, |handle| handle.buffered.extend(rest))?;
            Ok(line)
        }
        Stream::File { lock, content } => {
            let bytes = content.read(
                with_handle(sim, file, |handle| handle.position)?,
                length.into(),
            )?;
            with_handle(sim, file, |handle| handle.position += bytes.len() as u64)?;
            disk::wait(
                sim,
                locks::path_of(sim, lock)?.volume,
                SLOW_READ,
                bytes.len(),
            )
            .await?;
            sim.spend(cost::bytes(bytes.len() as u64)).await;
            Ok(bytes)
        }
    }
}

/// Reads as the buffered calls do: `limit` bytes, or up to and with one of `ends`.
pub async fn read_until(sim: &Sim, file: u32, limit: u32, ends: &[u8]) -> DosResult<Vec<u8>> {
    const MOST_AT_ONCE: u32 = 1 << 16;
    let mut bytes = Vec::new();
    while bytes.len() < limit as usize && !bytes.last().is_some_and(|byte| ends.contains(byte)) {
        let at_hand = with_handle(sim, file, |handle| {
            match std::mem::take(&mut handle.is_pushed_back) {
                true => Some(Vec::from_iter(handle.last_read)),
                false => handle.buffered.pop_front().map(|byte| vec![byte]),
            }
        })?;
        let next = match at_hand {
            Some(next) => next,
            None if ends.is_empty() => {
                read(sim, file, (limit - bytes.len() as u32).min(MOST_AT_ONCE)).await?
            }
            None => read(sim, file, 1).await?,
        };
        with_handle(sim, file, |handle| handle.last_read = next.last().copied())?;
        if next.is_empty() {
            break;
        }
        bytes.extend(next);
    }
    Ok(bytes)
}

/// Returns how many bytes were written. If that is not all, `IoErr` says why.
pub async fn write(sim: &Sim, file: u32, bytes: &[u8]) -> DosResult<u32> {
    sim.spend(cost::bytes(bytes.len() as u64)).await;
    let mut written = bytes.len();
    match stream_of(sim, file)? {
        Stream::Nil => {}
        Stream::Console(stream) if terminal::write(sim, stream, bytes) => {}
        Stream::Console(_) => return Err(DosError::BrokenPipe.into()),
        Stream::Serial { baud } => {
            sim.sleep(sim.microseconds(written as u64 * BITS_PER_BYTE * 1_000_000 / baud))
                .await?;
            sim.with(|handles: &mut Handles| handles.serial.as_mut().map(|line| line.send(bytes)));
        }
        Stream::File { lock, content } => {
            let path = locks::path_of(sim, lock)?;
            disk::wait(sim, path.volume, SLOW_SEEK, written).await?;
            let position = with_handle(sim, file, |handle| handle.position)?;
            let growth = (position + written as u64).saturating_sub(content.size().max(position));
            written -= (growth - disk::take_room(sim, path.volume, growth)) as usize;
            content.write(position, &bytes[..written])?;
            with_handle(sim, file, |handle| handle.position += written as u64)?;
            disk::set_date(sim, &path, sim.system_time());
            if written < bytes.len() {
                report::<()>(sim, Err(DosError::DiskFull.into()))?;
            }
        }
    }
    Ok(written as u32)
}

/// Writes to the running process's error stream or, if it has none, to its output.
pub async fn complain(sim: &Sim, text: &[u8]) -> Result<bool> {
    let streams = [field!(Process.pr_CES), field!(Process.pr_COS)];
    let mut streams = streams
        .into_iter()
        .map(|field| sim.memory.peek(sim.task().address, field));
    match streams.find(|&file| file != 0) {
        Some(file) => Ok(report(sim, write(sim, file, text).await)? == Some(text.len() as u32)),
        None => Ok(false),
    }
}
