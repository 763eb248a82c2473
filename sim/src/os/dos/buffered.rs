//! The buffered calls on file handles. The buffer itself is not modelled: they write at once, and
//! read no further than they are asked to.

use rustc_hash::FxHashMap;

use super::error::DosError;
use super::streams::{self, with_handle};
use super::{DosResult, MINUS_ONE, allocate_copy, required_string, truth, variadic, write_string};
use crate::abi::{constant, field, struct_size};
use crate::kernel::access::{Tags, to_latin1};
use crate::{Args, Library, Result, Rule, Sim, cost};

const LINE_DATA: &str = "FReadLineData";
const LINE: &str = "line of an FReadLineData";

/// For each `FReadLineData`, the characters that end a line.
#[derive(Default)]
struct Terminators(FxHashMap<u32, Vec<u8>>);

fn output(sim: &Sim) -> Result<u32> {
    sim.get(sim.task().address, field!(Process.pr_COS))
}

async fn write_blocks(sim: &Sim, args: Args) -> DosResult<u32> {
    let bytes = sim.read_bytes(args[1], args[2].saturating_mul(args[3]))?;
    let written = streams::write(sim, args[0], &bytes).await?;
    Ok(written.checked_div(args[2]).unwrap_or(0))
}

async fn write_characters(sim: &Sim, args: Args) -> DosResult<u32> {
    streams::write(sim, output(sim)?, &sim.read_bytes(args[0], args[1])?).await
}

async fn put_character(sim: &Sim, args: Args) -> DosResult<u32> {
    let byte = args[1] as u8;
    let is_written = args[0] != 0 && streams::write(sim, args[0], &[byte]).await? == 1;
    Ok(if is_written { byte.into() } else { MINUS_ONE })
}

/// Returns 0 for success, unlike most calls.
async fn put_string(sim: &Sim, file: u32, text: u32) -> DosResult<u32> {
    let text = to_latin1(&required_string(sim, text)?);
    Ok(truth(
        file == 0 || streams::write(sim, file, &text).await? != text.len() as u32,
    ))
}

async fn put_error_string(sim: &Sim, args: Args) -> DosResult<u32> {
    Ok(truth(
        !streams::complain(sim, &to_latin1(&required_string(sim, args[0])?)).await?,
    ))
}

/// Clears the caller's whole buffer first, as the autodoc says.
async fn read_blocks(sim: &Sim, args: Args) -> DosResult<u32> {
    let size = args[2].saturating_mul(args[3]);
    if size == 0 {
        return Ok(0);
    }
    sim.check_writable(args[1], size)?;
    sim.memory.fill(args[1], size, 0);
    let bytes = streams::read_until(sim, args[0], size, &[]).await?;
    sim.write_bytes(args[1], &bytes)?;
    Ok(bytes.len() as u32 / args[2])
}

async fn get_line(sim: &Sim, args: Args) -> DosResult<u32> {
    let line = streams::read_until(sim, args[0], args[2].saturating_sub(1), b"\n\r").await?;
    Ok(match write_string(sim, (args[1], args[2]), &line)? {
        0 => 0,
        _ => args[1],
    })
}

async fn get_character(sim: &Sim, args: Args) -> DosResult<u32> {
    if args[0] == 0 {
        return Ok(MINUS_ONE);
    }
    let byte = streams::read_until(sim, args[0], 1, &[]).await?.pop();
    Ok(byte.map_or(MINUS_ONE, u32::from))
}

/// Takes one character back and refuses a second, since the autodoc promises no more.
async fn unget_character(sim: &Sim, args: Args) -> DosResult<u32> {
    Ok(with_handle(sim, args[0], |handle| {
        if std::mem::replace(&mut handle.is_pushed_back, true) {
            return 0;
        } else if args[1] != MINUS_ONE {
            handle.last_read = Some(args[1] as u8);
        }
        handle.last_read.map_or(MINUS_ONE, u32::from)
    })?)
}

async fn flush(sim: &Sim, args: Args) -> DosResult<u32> {
    if args[0] != 0 {
        with_handle(sim, args[0], |handle| {
            handle.buffered.clear();
            if std::mem::take(&mut handle.is_pushed_back) && handle.last_read.is_some() {
                handle.position = handle.position.saturating_sub(1);
            }
        })?;
    }
    Ok(MINUS_ONE)
}

/// The tags that are accepted change only the speed.
async fn set_attributes(sim: &Sim, args: Args) -> DosResult<u32> {
    if args[0] == 0 || args[1] == 0 {
        return Err(DosError::RequiredArgMissing.into());
    }
    streams::stream_of(sim, args[0])?;
    sim.read_tags(args[1])?.expect_only(&[
        constant!(FH_BufferSize),
        constant!(FH_BufferMode),
        constant!(FH_Locking),
    ])?;
    Ok(MINUS_ONE)
}

/// `AllocDosObject` for `DOS_FREADLINEDATA`.
pub fn allocate_line_data(sim: &Sim, tags: &Tags) -> DosResult<u32> {
    let (one, more) = (constant!(ADO_TermChar), constant!(ADO_TermCharStr));
    tags.expect_only(&[one, more])?;
    let mut ends = Vec::from_iter(u8::try_from(tags.get(one).unwrap_or(b'\n'.into())));
    if let Some(text @ 1..) = tags.get(more) {
        ends.extend(to_latin1(&sim.read_string(text)?));
    }
    let empty = vec![0; struct_size!(FReadLineData) as usize];
    let data = allocate_copy(sim, &empty, LINE_DATA)?;
    sim.with(|all: &mut Terminators| all.0.insert(data, ends));
    Ok(data)
}

pub fn free_line_data(sim: &Sim, data: u32) -> Result<u32> {
    replace_line(sim, data, 0)?;
    sim.with(|all: &mut Terminators| all.0.remove(&data));
    sim.free(data, LINE_DATA)
}

fn replace_line(sim: &Sim, data: u32, line: u32) -> Result<()> {
    if let old @ 1.. = sim.get(data, field!(FReadLineData.frld_Line))? {
        sim.free(old, LINE)?;
    }
    sim.set(data, field!(FReadLineData.frld_Line), line)
}

/// Always moves the line, so that a pointer to the last one is found out.
async fn read_whole_line(sim: &Sim, args: Args) -> DosResult<u32> {
    let (file, data) = (args[0], args[1]);
    if file == 0 || data == 0 {
        return Err(DosError::RequiredArgMissing.into());
    }
    let ends = sim.with(|all: &mut Terminators| all.0.get(&data).cloned());
    let ends = ends.ok_or_else(|| Rule::BadArgument.fault("that is not an FReadLineData"))?;
    let line = streams::read_until(sim, file, u32::MAX, &ends).await?;
    replace_line(
        sim,
        data,
        allocate_copy(sim, &[&line[..], &[0]].concat(), LINE)?,
    )?;
    sim.set(
        data,
        field!(FReadLineData.frld_LineLength),
        line.len() as u32,
    )?;
    Ok(line.len() as u32)
}

pub fn add_calls(dos: &mut Library) {
    const FULL: (u32, DosError) = (MINUS_ONE, DosError::DiskFull);
    const UNREADABLE: DosError = DosError::ReadProtected;
    dos.fallible_call("FWrite", cost::PACKET, (0, FULL.1), write_blocks);
    dos.fallible_call("WriteChars", cost::PACKET, FULL, write_characters);
    dos.fallible_call("FPutC", cost::LIGHT, FULL, put_character);
    dos.fallible_call("FPuts", cost::PACKET, FULL, async |sim, args| {
        put_string(sim, args[0], args[1]).await
    });
    dos.fallible_call("PutStr", cost::PACKET, FULL, async |sim, args| {
        put_string(sim, output(sim)?, args[0]).await
    });
    dos.fallible_call("PutErrStr", cost::PACKET, FULL, put_error_string);
    dos.fallible_call("FRead", cost::MODERATE, (0, UNREADABLE), read_blocks);
    dos.fallible_call("FGets", cost::MODERATE, (0, UNREADABLE), get_line);
    dos.fallible_call("FGetC", cost::LIGHT, (MINUS_ONE, UNREADABLE), get_character);
    dos.fallible_call(
        "FReadLine",
        cost::HEAVY,
        (MINUS_ONE, UNREADABLE),
        read_whole_line,
    );
    dos.dos_call("FUnGetC", cost::LIGHT, 0, unget_character);
    dos.fallible_call("FFlush", cost::MODERATE, (0, FULL.1), flush);
    dos.dos_call("SetFileHandleAttr", cost::MODERATE, 0, set_attributes);
    dos.dos_call(
        "SetFileHandleAttrTags",
        cost::MODERATE,
        0,
        variadic(1, set_attributes),
    );
}
