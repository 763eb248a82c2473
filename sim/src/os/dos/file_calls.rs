//! The unbuffered calls that work on file handles.

use super::error::DosError;
use super::process_calls::add_accessors;
use super::streams::{self, Stream, file_of, with_handle};
use super::{DosResult, MINUS_ONE, disk, locks, report, required_string, write_whole_string};
use crate::abi::{constant, field};
use crate::{Args, Library, Result, Rule, Sim, cost};

/// Makes a handle that the caller must close.
fn give(sim: &Sim, stream: Stream, name: &str) -> u32 {
    let file = streams::create(sim, stream);
    sim.hold("file", file, name);
    file
}

async fn open(sim: &Sim, args: Args) -> DosResult<u32> {
    let name = required_string(sim, args[0])?;
    Ok(give(sim, streams::open(sim, &name, args[1]).await?, &name))
}

/// The lock becomes the handle's own, but only if the file opens.
async fn open_from_lock(sim: &Sim, args: Args) -> DosResult<u32> {
    let (lock, path) = (args[0], locks::path_of(sim, args[0])?);
    if disk::with_fs(sim, |fs| fs.examine(&path))?.size.is_none() {
        return Err(DosError::ObjectWrongType.into());
    }
    let content = disk::with_fs(sim, |fs| fs.open(&path))?;
    locks::take(sim, lock)?;
    Ok(give(sim, Stream::File { lock, content }, &path.to_string()))
}

async fn close(sim: &Sim, args: Args) -> Result<u32> {
    streams::take(sim, args[0])?;
    streams::destroy(sim, args[0]).map(|()| MINUS_ONE)
}

/// A `Close` that fails has still closed the handle.
async fn close_and_fail(sim: &Sim, args: Args) -> Result<u32> {
    close(sim, args).await?;
    report::<()>(sim, Err(DosError::DiskFull.into())).map(|_| 0)
}

async fn duplicate(sim: &Sim, args: Args) -> DosResult<u32> {
    if args[0] == 0 {
        Ok(0)
    } else {
        Ok(give(
            sim,
            streams::duplicate(sim, args[0])?,
            "(a duplicate)",
        ))
    }
}

async fn read(sim: &Sim, args: Args) -> DosResult<u32> {
    sim.check_writable(args[1], args[2])?;
    let bytes = streams::read(sim, args[0], args[2]).await?;
    sim.write_bytes(args[1], &bytes)?;
    Ok(bytes.len() as u32)
}

async fn write(sim: &Sim, args: Args) -> DosResult<u32> {
    streams::write(sim, args[0], &sim.read_bytes(args[1], args[2])?).await
}

/// The position that an offset and an `OFFSET_` mode mean.
fn target(sim: &Sim, file: u32, offset: i64, mode: u32) -> DosResult<u64> {
    let size = file_of(sim, file)?.1.size();
    let origin = match mode {
        _ if mode == constant!(OFFSET_BEGINNING) => 0,
        _ if mode == constant!(OFFSET_CURRENT) => with_handle(sim, file, |handle| handle.position)?,
        _ if mode == constant!(OFFSET_END) => size,
        _ => Rule::BadArgument.broken(format!("{mode} is not an OFFSET_ mode"))?,
    };
    Ok(origin
        .checked_add_signed(offset)
        .ok_or(DosError::SeekError)?)
}

/// Moves within a file, and returns the old position.
fn seek(sim: &Sim, file: u32, offset: i64, mode: u32) -> DosResult<u64> {
    let position = target(sim, file, offset, mode)?;
    if position > file_of(sim, file)?.1.size() {
        return Err(DosError::SeekError.into());
    }
    Ok(with_handle(sim, file, |handle| {
        std::mem::replace(&mut handle.position, position)
    })?)
}

/// The 64-bit argument that follows a handle, in r5 and r6.
fn wide_argument(args: Args) -> i64 {
    (u64::from(args[1]) << 32 | u64::from(args[2])).cast_signed()
}

fn wide_result(sim: &Sim, value: u64) -> u32 {
    sim.set_register(4, value as u32);
    (value >> 32) as u32
}

async fn change_size(sim: &Sim, args: Args) -> DosResult<u32> {
    let size = target(sim, args[0], wide_argument(args), args[3])?;
    let (lock, content) = file_of(sim, args[0])?;
    let growth = size.saturating_sub(content.size());
    if size > u32::MAX.into()
        || disk::take_room(sim, locks::path_of(sim, lock)?.volume, growth) < growth
    {
        return Err(DosError::DiskFull.into());
    }
    content.resize(size)?;
    with_handle(sim, args[0], |handle| {
        handle.position = handle.position.min(size)
    })?;
    Ok(MINUS_ONE)
}

async fn change_mode(sim: &Sim, args: Args) -> DosResult<u32> {
    let lock = if args[0] == constant!(CHANGE_FH) {
        file_of(sim, args[1])?.0
    } else {
        args[1]
    };
    let exclusive = [constant!(CHANGE_MODE_EXCLUSIVE), constant!(MODE_NEWFILE)].contains(&args[2]);
    locks::set_exclusive(sim, lock, exclusive).map(|()| MINUS_ONE)
}

fn path_of(sim: &Sim, file: u32) -> DosResult<super::fs::Path> {
    Ok(locks::path_of(sim, file_of(sim, file)?.0)?)
}

async fn parent(sim: &Sim, args: Args) -> DosResult<u32> {
    locks::give(
        sim,
        path_of(sim, args[0])?
            .parent()
            .ok_or(DosError::ObjectNotFound)?,
        false,
    )
}

async fn is_interactive(sim: &Sim, args: Args) -> Result<u32> {
    // The SDK's clib2 passes the null handle of an error stream that it could not open, and works
    // on the real OS.
    if args[0] == 0 && sim.owner() != crate::Owner::Profiler {
        return Ok(0);
    }
    streams::stream_of(sim, args[0])?;
    sim.get(args[0] << 2, field!(FileHandle.fh_Interactive))
}

/// Only a console has a raw mode. The PC's terminal is left in the mode that it has.
async fn set_mode(sim: &Sim, args: Args) -> DosResult<u32> {
    match (args[0] != 0)
        .then(|| streams::stream_of(sim, args[0]))
        .transpose()?
    {
        Some(Stream::Console(stream)) if sim.is_interactive(stream) => Ok(MINUS_ONE),
        Some(_) => Err(DosError::ActionNotKnown.into()),
        None => Err(DosError::RequiredArgMissing.into()),
    }
}

/// Nobody types in simulated time, so only the console's own answer ends this before its timeout.
async fn wait_for_character(sim: &Sim, args: Args) -> DosResult<u32> {
    if is_interactive(sim, args).await? == 0 {
        return Err(DosError::ActionNotKnown.into());
    } else if super::terminal::has_answer(sim) {
        return Ok(MINUS_ONE);
    }
    sim.sleep(sim.microseconds(args[1].into())).await?;
    super::set_io_err(sim, 0);
    Ok(0)
}

pub fn add_calls(dos: &mut Library) {
    use DosError::{DiskFull, NoFreeStore, ReadProtected, SeekError};
    dos.fallible_call("Open", cost::PACKET, (0, NoFreeStore), open)
        .any_task();
    dos.fallible_call("FOpen", cost::PACKET, (0, NoFreeStore), open);
    for name in ["OpenFromLock", "FOpenFromLock"] {
        dos.fallible_call(name, cost::PACKET, (0, NoFreeStore), open_from_lock);
    }
    dos.fallible_call(
        "DupLockFromFH",
        cost::PACKET,
        (0, NoFreeStore),
        async |sim, args| locks::give(sim, path_of(sim, args[0])?, false),
    );
    for name in ["Close", "FClose"] {
        dos.call(name, cost::PACKET, close)
            .inside()
            .may_fail_with(close_and_fail);
    }
    dos.fallible_call("DupFileHandle", cost::PACKET, (0, NoFreeStore), duplicate);
    dos.fallible_call("Read", cost::PACKET, (MINUS_ONE, ReadProtected), read);
    dos.fallible_call("Write", cost::PACKET, (MINUS_ONE, DiskFull), write);
    dos.fallible_call(
        "ChangeFilePosition",
        cost::PACKET,
        (0, SeekError),
        async |sim, args| seek(sim, args[0], wide_argument(args), args[3]).map(|_| MINUS_ONE),
    );
    dos.fallible_call(
        "OBSOLETESeek",
        cost::PACKET,
        (MINUS_ONE, SeekError),
        async |sim, args| {
            seek(sim, args[0], args[1].cast_signed().into(), args[2]).map(|old| old as u32)
        },
    );
    dos.fallible_call(
        "GetFilePosition",
        cost::PACKET,
        (MINUS_ONE, SeekError),
        async |sim, args| {
            Ok(wide_result(
                sim,
                target(sim, args[0], 0, constant!(OFFSET_CURRENT))?,
            ))
        },
    );
    dos.fallible_call(
        "GetFileSize",
        cost::PACKET,
        (MINUS_ONE, NoFreeStore),
        async |sim, args| Ok(wide_result(sim, file_of(sim, args[0])?.1.size())),
    );
    dos.fallible_call("ChangeFileSize", cost::PACKET, (0, DiskFull), change_size);
    dos.dos_call("ChangeMode", cost::PACKET, 0, change_mode);
    dos.fallible_call("ParentOfFH", cost::PACKET, (0, NoFreeStore), parent);
    dos.fallible_call(
        "NameFromFH",
        cost::PACKET,
        (0, NoFreeStore),
        async |sim, args| {
            write_whole_string(sim, (args[1], args[2]), &path_of(sim, args[0])?.to_string())
        },
    );
    dos.call("IsInteractive", cost::TRIVIAL, is_interactive)
        .never_waits();
    dos.dos_call("SetMode", cost::PACKET, 0, set_mode)
        .may_fail_with(async |sim, args| match args[1] {
            // Only a handler that has no raw mode fails.
            0 => super::finish_call(sim, set_mode(sim, args).await, 0),
            _ => Ok(0),
        });
    // None of the modelled handlers supports non-blocking mode.
    dos.dos_call("SetBlockingMode", cost::PACKET, 0, async |sim, args| {
        streams::stream_of(sim, args[0])?;
        Err(DosError::ActionNotKnown.into())
    });
    dos.dos_call("WaitForChar", cost::PACKET, 0, wait_for_character);
    for (names, field) in [
        (("Input", "SelectInput"), field!(Process.pr_CIS)),
        (("Output", "SelectOutput"), field!(Process.pr_COS)),
        (("ErrorOutput", "SelectErrorOutput"), field!(Process.pr_CES)),
    ] {
        add_accessors(dos, names, field, |sim, file| {
            if file == 0 {
                Ok(())
            } else {
                with_handle(sim, file, |_| ())
            }
        });
    }
}
