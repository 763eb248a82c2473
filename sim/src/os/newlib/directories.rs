//! Directories. As the fields of the SDK's `DIR` show, `opendir` reads all the entries at once.

use super::files::tag_list;
use super::headers::{
    D_NAME, D_NAMLEN, D_RECLEN, D_TYPE, DIR_ALLOCATED, DIR_COUNT, DIR_CURRENT, DIR_ENTRIES,
    DIR_SIZE, DIRENT_SIZE, DT_DIR, DT_REG, EOF,
};
use super::program::{call_dos, fail_as_dos_did, free, store};
use crate::abi::{constant, field};
use crate::kernel::access::to_latin1;
use crate::os::dos::write_string;
use crate::{Args, Library, Result, Sim, cost};

pub fn add_calls(newlib: &mut Library) {
    newlib.call("mkdir", cost::MODERATE, async |sim, args| {
        match call_dos(sim, "CreateDir", &[args[0]]).await? {
            0 => fail_as_dos_did(sim, EOF),
            lock => call_dos(sim, "UnLock", &[lock]).await.map(|_| 0),
        }
    });
    newlib.call("opendir", cost::HEAVY, open);
    newlib.call("readdir", cost::LIGHT, async |sim, args| {
        let index = sim.get(args[0], DIR_CURRENT)?;
        if index >= sim.get(args[0], DIR_COUNT)? {
            return Ok(0);
        }
        sim.set(args[0], DIR_CURRENT, index + 1)?;
        Ok(sim.get(args[0], DIR_ENTRIES)? + index * DIRENT_SIZE)
    });
    newlib.call("closedir", cost::MODERATE, async |sim, args| {
        free(sim, args[0])
    });
}

async fn open(sim: &Sim, args: Args) -> Result<u32> {
    let tags = tag_list(sim, &[[constant!(EX_StringNameInput), args[0]]])?;
    let context = call_dos(sim, "ObtainDirContext", &[tags]).await?;
    free(sim, tags)?;
    if context == 0 {
        return fail_as_dos_did(sim, 0);
    }
    let mut found = Vec::new();
    while let data @ 1.. = call_dos(sim, "ExamineDir", &[context]).await? {
        let name = sim.read_string(sim.get(data, field!(ExamineData.Name))?)?;
        let kind = sim.get(data, field!(ExamineData.Type))? & constant!(FSO_TYPE_MASK);
        found.push((to_latin1(&name), kind == constant!(FSO_TYPE_FILE)));
    }
    call_dos(sim, "ReleaseDirContext", &[context]).await?;

    let count = found.len() as u32;
    let directory = store(sim, &vec![0; (DIR_SIZE + count * DIRENT_SIZE) as usize])?;
    sim.set(directory, DIR_COUNT, count)?;
    sim.set(directory, DIR_ALLOCATED, count)?;
    sim.set(directory, DIR_ENTRIES, directory + DIR_SIZE)?;
    let entries = (directory + DIR_SIZE..).step_by(DIRENT_SIZE as usize);
    for (entry, (name, is_file)) in entries.zip(found) {
        let length = write_string(sim, (entry + D_NAME.offset, D_NAME.size), &name)?;
        sim.set(entry, D_NAMLEN, length)?;
        sim.set(entry, D_RECLEN, DIRENT_SIZE)?;
        sim.set(entry, D_TYPE, if is_file { DT_REG } else { DT_DIR })?;
    }
    Ok(directory)
}
