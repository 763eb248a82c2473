//! Files by name. Names go to DOS as they are: Unix paths are not translated.

use super::clock::UNIX_SECONDS_AT_EPOCH;
use super::descriptors;
use super::headers::{
    EOF, S_IFCHR, S_IFDIR, S_IFREG, ST_MODE, ST_MTIME, ST_SIZE, STAT_SIZE, UTIMBUF_MODTIME,
};
use super::program::{call_dos, fail, fail_as_dos_did, free, store};
use crate::abi::{constant, field, struct_size};
use crate::os::dos::{read_date, write_date};
use crate::{Args, Library, Result, Sim, cost};

/// Read, write and execute for the owner. The simulator's files have no protection bits.
const PERMISSIONS: u32 = 0o700;

pub fn add_calls(newlib: &mut Library) {
    for name in ["remove", "unlink"] {
        newlib.call(name, cost::MODERATE, async |sim, args| {
            succeed_or_fail(sim, "Delete", &[args[0]]).await
        });
    }
    newlib.call("rename", cost::MODERATE, async |sim, args| {
        succeed_or_fail(sim, "Rename", &[args[0], args[1]]).await
    });
    newlib.call("stat", cost::MODERATE, async |sim, args| {
        examine(sim, [constant!(EX_StringNameInput), args[0]], args[1]).await
    });
    newlib.call("fstat", cost::MODERATE, async |sim, args| {
        let Some(file) = descriptors::find(sim, args[0]) else {
            return fail(sim, constant!(EBADF), EOF);
        };
        if examine(sim, [constant!(EX_FileHandleInput), file.handle], args[1]).await? != 0 {
            sim.set(args[1], ST_MODE, S_IFCHR | PERMISSIONS)?;
        }
        Ok(0)
    });
    // DOS sets a bit to forbid, and no file here keeps any.
    newlib.call("chmod", cost::MODERATE, async |sim, args| {
        succeed_or_fail(sim, "SetProtection", &[args[0], 0]).await
    });
    newlib.call(
        "fchmod",
        cost::MODERATE,
        async |sim, args| match descriptors::find(sim, args[0]) {
            Some(_) => fail(sim, constant!(ENOSYS), EOF),
            None => fail(sim, constant!(EBADF), EOF),
        },
    );
    newlib.call("chown", cost::MODERATE, async |sim, args| {
        let name = [constant!(OI_StringNameInput), args[0]];
        let (user, group) = (constant!(OI_OwnerUID), constant!(OI_OwnerGID));
        let tags = tag_list(sim, &[name, [user, args[1]], [group, args[2]]])?;
        let result = succeed_or_fail(sim, "SetOwnerInfo", &[tags]).await?;
        free(sim, tags).map(|_| result)
    });
    newlib.call("utime", cost::MODERATE, set_time);
}

/// Makes a DOS call that returns false on failure, and returns 0 or -1.
async fn succeed_or_fail(sim: &Sim, name: &str, arguments: &[u32]) -> Result<u32> {
    match call_dos(sim, name, arguments).await? {
        0 => fail_as_dos_did(sim, EOF),
        _ => Ok(0),
    }
}

pub fn tag_list(sim: &Sim, tags: &[[u32; 2]]) -> Result<u32> {
    let words = tags
        .iter()
        .flatten()
        .copied()
        .chain([constant!(TAG_DONE), 0]);
    store(sim, &Vec::from_iter(words.flat_map(u32::to_be_bytes)))
}

async fn examine(sim: &Sim, subject: [u32; 2], stat: u32) -> Result<u32> {
    sim.write_bytes(stat, &[0; STAT_SIZE as usize])?;
    let tags = tag_list(sim, &[subject])?;
    let data = call_dos(sim, "ExamineObject", &[tags]).await?;
    free(sim, tags)?;
    if data == 0 {
        return fail_as_dos_did(sim, EOF);
    }
    let kind = sim.get(data, field!(ExamineData.Type))? & constant!(FSO_TYPE_MASK);
    if kind == constant!(FSO_TYPE_FILE) {
        let low_word = data + field!(ExamineData.FileSize).offset + 4;
        sim.set(stat, ST_SIZE, sim.read_u32(low_word)?)?;
        sim.set(stat, ST_MODE, S_IFREG | PERMISSIONS)?;
    } else {
        sim.set(stat, ST_MODE, S_IFDIR | PERMISSIONS)?;
    }
    let date = read_date(sim, data + field!(ExamineData.Date).offset)?;
    sim.set(
        stat,
        ST_MTIME,
        (date / 1_000_000 + UNIX_SECONDS_AT_EPOCH) as u32,
    )?;
    call_dos(sim, "FreeDosObject", &[constant!(DOS_EXAMINEDATA), data]).await?;
    Ok(0)
}

async fn set_time(sim: &Sim, args: Args) -> Result<u32> {
    let time = match args[1] {
        0 => sim.system_time(),
        times => {
            let seconds = u64::from(sim.get(times, UTIMBUF_MODTIME)?);
            seconds.saturating_sub(UNIX_SECONDS_AT_EPOCH) * 1_000_000
        }
    };
    let stamp = store(sim, &vec![0; struct_size!(DateStamp) as usize])?;
    write_date(sim, stamp, time)?;
    let result = succeed_or_fail(sim, "SetDate", &[args[0], stamp]).await?;
    free(sim, stamp).map(|_| result)
}
