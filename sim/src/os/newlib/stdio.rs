//! The calls of `stdio.h` on streams, apart from `printf` and `scanf`.

use super::buffers::{self, change_flags, flush, with_stream};
use super::descriptors;
use super::headers::{
    EOF, FILE_DESCRIPTOR, FILE_FLAGS, FILE_SIZE, FLAG_END, FLAG_ERROR, IOFBF, O_APPEND, O_CREAT,
    O_RDWR, O_TRUNC, O_WRONLY, REENT_STREAMS, error_text,
};
use super::program::{Stream, fail, free, reent, store, with_program};
use crate::abi::constant;
use crate::kernel::access::to_latin1;
use crate::{Args, Library, Result, Sim, cost};

pub fn add_calls(newlib: &mut Library) {
    newlib.call("fopen", cost::HEAVY, async |sim, args| {
        add_stream(sim, open(sim, args[0], args[1]).await?)
    });
    newlib.call(
        "fdopen",
        cost::MODERATE,
        async |sim, args| match descriptors::find(sim, args[0]) {
            Some(_) => add_stream(sim, args[0]),
            None => fail(sim, constant!(EBADF), 0),
        },
    );
    newlib.call("tmpfile", cost::HEAVY, async |sim, _| {
        add_stream(sim, descriptors::open_temporary(sim).await?)
    });
    newlib.call("freopen", cost::HEAVY, async |sim, args| {
        close(sim, args[2]).await?;
        match open(sim, args[0], args[1]).await? {
            EOF => Ok(0),
            descriptor => attach(sim, args[2], descriptor),
        }
    });
    newlib.call("fclose", cost::HEAVY, async |sim, args| {
        let result = close(sim, args[0]).await?;
        free(sim, args[0]).map(|_| result)
    });
    newlib.call("fread", cost::MODERATE, async |sim, args| {
        let bytes = buffers::read(sim, args[3], args[1].saturating_mul(args[2])).await?;
        sim.write_bytes(args[0], &bytes)?;
        Ok((bytes.len() as u32).checked_div(args[1]).unwrap_or(0))
    });
    newlib.call("fwrite", cost::MODERATE, async |sim, args| {
        let bytes = sim.read_bytes(args[0], args[1].saturating_mul(args[2]))?;
        let is_written = !bytes.is_empty() && buffers::write(sim, args[3], &bytes).await?;
        Ok(if is_written { args[2] } else { 0 })
    });
    for name in ["fgetc", "__srget"] {
        newlib.call(name, cost::LIGHT, async |sim, args| {
            let byte = buffers::read(sim, args[0], 1).await?.pop();
            Ok(byte.map_or(EOF, u32::from))
        });
    }
    newlib.call("ungetc", cost::LIGHT, async |sim, args| {
        if args[0] != EOF {
            with_stream(sim, args[1], |stream| {
                stream.unread.push_front(args[0] as u8)
            })?;
            change_flags(sim, args[1], 0, FLAG_END)?;
        }
        Ok(args[0])
    });
    newlib.call("fgets", cost::MODERATE, read_line);
    for name in ["fputc", "__swbuf"] {
        newlib.call(name, cost::LIGHT, async |sim, args| {
            write_byte(sim, args[1], args[0] as u8).await
        });
    }
    newlib.call("putchar", cost::LIGHT, async |sim, args| {
        write_byte(sim, standard(sim, 1)?, args[0] as u8).await
    });
    newlib.call("fputs", cost::MODERATE, async |sim, args| {
        write_text(sim, args[1], &sim.read_string(args[0])?).await
    });
    newlib.call("puts", cost::MODERATE, async |sim, args| {
        write_text(sim, standard(sim, 1)?, &(sim.read_string(args[0])? + "\n")).await
    });
    newlib.call("perror", cost::MODERATE, async |sim, args| {
        let reason = error_text(sim.read_u32(reent(sim)?)?);
        let text = format!("{}: {reason}\n", sim.read_string(args[0])?);
        write_text(sim, standard(sim, 2)?, &text).await
    });
    newlib.call("fflush", cost::LIGHT, async |sim, args| match args[0] {
        0 => flush_all(sim).await,
        file => flush(sim, file).await,
    });
    // The program's own buffer is not used, and a stream that is buffered by lines is not buffered.
    newlib.call("setvbuf", cost::LIGHT, async |sim, args| {
        with_stream(sim, args[0], |stream| stream.is_buffered = args[2] == IOFBF).map(|()| 0)
    });
    newlib.call("setbuf", cost::LIGHT, async |sim, args| {
        with_stream(sim, args[0], |stream| stream.is_buffered = args[1] != 0).map(|()| 0)
    });
    // An `off_t` has 32 bits, as a `long` has.
    for (seek, tell) in [("fseek", "ftell"), ("fseeko", "ftello")] {
        newlib.call(seek, cost::MODERATE, async |sim, args| {
            buffers::seek(sim, args[0], args[1].cast_signed().into(), args[2]).await
        });
        newlib.call(tell, cost::MODERATE, async |sim, args| {
            buffers::position(sim, args[0]).await
        });
    }
    for (name, flag) in [("feof", FLAG_END), ("ferror", FLAG_ERROR)] {
        newlib.call(name, cost::TRIVIAL, async move |sim, args| {
            Ok((sim.get(args[0], FILE_FLAGS)? & flag != 0).into())
        });
    }
    newlib.call("clearerr", cost::TRIVIAL, async |sim, args| {
        change_flags(sim, args[0], 0, FLAG_END | FLAG_ERROR).map(|()| 0)
    });
    newlib.call("fileno", cost::TRIVIAL, async |sim, args| {
        sim.get(args[0], FILE_DESCRIPTOR)
    });
}

/// The `FILE` of `stdin`, `stdout` or `stderr`, by its descriptor.
pub fn standard(sim: &Sim, descriptor: usize) -> Result<u32> {
    sim.get(reent(sim)?, REENT_STREAMS[descriptor])
}

/// Makes a `FILE` the stream of a descriptor, and returns it.
fn attach(sim: &Sim, file: u32, descriptor: u32) -> Result<u32> {
    let stream = Stream {
        descriptor,
        is_buffered: descriptors::find(sim, descriptor).is_some_and(|file| !file.is_borrowed),
        ..Stream::default()
    };
    with_program(sim, |program| program.streams.insert(file, stream));
    sim.set(file, FILE_FLAGS, 0)?;
    sim.set(file, FILE_DESCRIPTOR, descriptor).map(|()| file)
}

/// Returns a new `FILE` for a descriptor, or null for `EOF`.
fn add_stream(sim: &Sim, descriptor: u32) -> Result<u32> {
    match descriptor {
        EOF => Ok(0),
        _ => attach(sim, store(sim, &[0; FILE_SIZE as usize])?, descriptor),
    }
}

pub fn open_standard_streams(sim: &Sim) -> Result<()> {
    descriptors::open_standard(sim);
    for (descriptor, field) in (0..).zip(REENT_STREAMS) {
        sim.set(reent(sim)?, field, add_stream(sim, descriptor)?)?;
    }
    Ok(())
}

/// Opens a file by a mode of `fopen`. Returns its descriptor, or `EOF`.
async fn open(sim: &Sim, name: u32, mode: u32) -> Result<u32> {
    let mode = sim.read_string(mode)?;
    let access = |usual| if mode.contains('+') { O_RDWR } else { usual };
    let flags = match mode.chars().next() {
        Some('r') => access(0),
        Some('w') => access(O_WRONLY) | O_CREAT | O_TRUNC,
        Some('a') => access(O_WRONLY) | O_CREAT | O_APPEND,
        _ => return fail(sim, constant!(EINVAL), EOF),
    };
    descriptors::open(sim, name, flags).await
}

/// Returns 0, or `EOF` for an error.
async fn close(sim: &Sim, file: u32) -> Result<u32> {
    let flushed = flush(sim, file).await?;
    let descriptor = with_stream(sim, file, |stream| stream.descriptor)?;
    with_program(sim, |program| program.streams.remove(&file));
    Ok(flushed | descriptors::close(sim, descriptor).await?)
}

/// Returns 0, or `EOF` for an error.
pub async fn flush_all(sim: &Sim) -> Result<u32> {
    let mut result = 0;
    for file in with_program(sim, |program| {
        Vec::from_iter(program.streams.keys().copied())
    }) {
        result |= flush(sim, file).await?;
    }
    Ok(result)
}

async fn read_line(sim: &Sim, args: Args) -> Result<u32> {
    let mut line = Vec::new();
    while line.len() + 1 < args[1] as usize && line.last() != Some(&b'\n') {
        match buffers::read(sim, args[2], 1).await?.pop() {
            Some(byte) => line.push(byte),
            None if line.is_empty() => return Ok(0),
            None => break,
        }
    }
    sim.spend(cost::bytes(line.len() as u64)).await;
    line.push(0);
    sim.write_bytes(args[0], &line).map(|()| args[0])
}

/// Returns the text's length, or `EOF`.
pub async fn write_text(sim: &Sim, file: u32, text: &str) -> Result<u32> {
    let bytes = to_latin1(text);
    let is_written = buffers::write(sim, file, &bytes).await?;
    Ok(if is_written { bytes.len() as u32 } else { EOF })
}

async fn write_byte(sim: &Sim, file: u32, byte: u8) -> Result<u32> {
    let is_written = buffers::write(sim, file, &[byte]).await?;
    Ok(if is_written { byte.into() } else { EOF })
}
