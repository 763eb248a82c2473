//! What is known about files and directories, and the objects that DOS allocates.

use rustc_hash::FxHashMap;

use super::disk::{self, SLOW_READ, SLOW_SEEK, with_fs};
use super::error::DosError;
use super::fs::{Entry, Path};
use super::{
    DosResult, allocate_copy, buffered, locks, required_string, streams, variadic, write_date,
};
use crate::abi::{constant, field, struct_size};
use crate::kernel::access::{Tags, to_latin1};
use crate::{Args, Library, Result, Rule, Sim, cost};

/// A directory that is being read.
struct Scan {
    entries: std::vec::IntoIter<Entry>,
    /// The `ExamineData` that the scan has handed out, and will free.
    given: Vec<u32>,
    /// The directory that `EX_DoCurrentDir` has replaced.
    outer_directory: Option<u32>,
    lock: u32,
}

#[derive(Default)]
struct Scans(FxHashMap<u32, Scan>);

/// For each `FileInfoBlock` that a directory was examined into, the entries that are still to come.
#[derive(Default)]
struct OlderScans(FxHashMap<u32, std::vec::IntoIter<Entry>>);

/// The object that a tag list names in one of three ways.
fn subject(sim: &Sim, tags: &Tags) -> DosResult<Path> {
    if let Some(name) = tags.get(constant!(EX_StringNameInput)) {
        let path = disk::find(sim, &required_string(sim, name)?)?.path;
        return locks::check_free(sim, &path, false).map(|()| path);
    }
    let lock = match tags.get(constant!(EX_FileHandleInput)) {
        Some(file) => streams::file_of(sim, file)?.0,
        None => tags
            .get(constant!(EX_LockInput))
            .ok_or(DosError::RequiredArgMissing)?,
    };
    Ok(locks::path_of(sim, lock)?)
}

fn describe(sim: &Sim, entry: &Entry, what: &'static str) -> DosResult<u32> {
    let (size, name) = (struct_size!(ExamineData), to_latin1(entry.path.name()));
    let data = allocate_copy(
        sim,
        &[&vec![0; size as usize], &name[..], &[0]].concat(),
        what,
    )?;
    let empty = data + size + name.len() as u32;
    let kind = if entry.size.is_some() {
        constant!(FSO_TYPE_FILE)
    } else {
        constant!(FSO_TYPE_DIRECTORY)
    };
    for (field, value) in [
        (field!(ExamineData.StructSize), size),
        (field!(ExamineData.Type), kind),
        (field!(ExamineData.Name), data + size),
        (field!(ExamineData.NameSize), name.len() as u32 + 1),
        (field!(ExamineData.Comment), empty),
        (field!(ExamineData.Link), empty),
    ] {
        sim.set(data, field, value)?;
    }
    sim.write_u64(
        data + field!(ExamineData.FileSize).offset,
        entry.size.unwrap_or(u64::MAX),
    )?;
    write_date(
        sim,
        data + field!(ExamineData.Date).offset,
        disk::date(sim, &entry.path),
    )?;
    Ok(data)
}

async fn examine_object(sim: &Sim, args: Args) -> DosResult<u32> {
    let path = subject(sim, &sim.read_tags(args[0])?)?;
    disk::wait(sim, path.volume, SLOW_SEEK, 0).await?;
    describe(sim, &with_fs(sim, |fs| fs.examine(&path))?, "ExamineData")
}

/// `Examine`, the first of the older calls that C libraries still make.
fn examine_into_block(sim: &Sim, lock: u32, block: u32) -> DosResult<u32> {
    let path = locks::path_of(sim, lock)?;
    let entry = with_fs(sim, |fs| fs.examine(&path))?;
    sim.with(|scans: &mut OlderScans| scans.0.remove(&block));
    if entry.size.is_none() {
        let entries = with_fs(sim, |fs| fs.list(&path)).into_iter();
        sim.with(|scans: &mut OlderScans| scans.0.insert(block, entries));
    }
    fill_info_block(sim, entry, block)
}

async fn examine_next(sim: &Sim, args: Args) -> DosResult<u32> {
    locks::path_of(sim, args[0])?;
    let next = sim.with(|scans: &mut OlderScans| scans.0.get_mut(&args[1]).map(Iterator::next));
    let next = next.ok_or_else(|| Rule::BadArgument.fault("no directory was examined into it"))?;
    fill_info_block(sim, next.ok_or(DosError::NoMoreEntries)?, args[1])
}

fn fill_info_block(sim: &Sim, Entry { path, size }: Entry, block: u32) -> DosResult<u32> {
    let kind = if size.is_some() {
        constant!(ST_FILE)
    } else {
        constant!(ST_USERDIR)
    };
    let name = field!(FileInfoBlock.fib_FileName);
    sim.write_bytes(block, &vec![0; struct_size!(FileInfoBlock) as usize])?;
    sim.set(block, field!(FileInfoBlock.fib_DirEntryType), kind)?;
    sim.set(
        block,
        field!(FileInfoBlock.fib_Size),
        size.unwrap_or(0) as u32,
    )?;
    super::write_string(
        sim,
        (block + name.offset, name.size),
        &to_latin1(path.name()),
    )?;
    write_date(
        sim,
        block + field!(FileInfoBlock.fib_Date).offset,
        disk::date(sim, &path),
    )?;
    Ok(super::MINUS_ONE)
}

async fn obtain_context(sim: &Sim, args: Args) -> DosResult<u32> {
    let tags = sim.read_tags(args[0])?;
    tags.expect_only(&[
        constant!(EX_StringNameInput),
        constant!(EX_LockInput),
        constant!(EX_DataFields),
        constant!(EX_DoCurrentDir),
    ])?;
    let path = subject(sim, &tags)?;
    if with_fs(sim, |fs| fs.examine(&path))?.size.is_some() {
        return Err(DosError::ObjectWrongType.into());
    }
    let context = allocate_copy(sim, &[0; 4], "directory context")?;
    let entries = with_fs(sim, |fs| fs.list(&path)).into_iter();
    let lock = locks::create(sim, path, false);
    let outer_directory = tags
        .flag(constant!(EX_DoCurrentDir), false)
        .then(|| enter(sim, lock));
    let scan = Scan {
        entries,
        given: Vec::new(),
        outer_directory,
        lock,
    };
    sim.with(|scans: &mut Scans| scans.0.insert(context, scan));
    Ok(context)
}

fn enter(sim: &Sim, lock: u32) -> u32 {
    super::process::swap_field(sim, field!(Process.pr_CurrentDir), lock)
}

async fn examine_dir(sim: &Sim, args: Args) -> DosResult<u32> {
    let next =
        sim.with(|scans: &mut Scans| scans.0.get_mut(&args[0]).map(|scan| scan.entries.next()));
    let next = next.ok_or_else(|| Rule::BadArgument.fault("that is not a directory context"))?;
    let entry = next.ok_or(DosError::NoMoreEntries)?;
    disk::wait(sim, entry.path.volume, SLOW_READ, 0).await?;
    let data = describe(sim, &entry, "directory entry")?;
    sim.with(|scans: &mut Scans| scans.0.get_mut(&args[0]).map(|scan| scan.given.push(data)));
    Ok(data)
}

async fn release_context(sim: &Sim, args: Args) -> Result<u32> {
    if args[0] != 0 {
        sim.free(args[0], "directory context")?;
    }
    if let Some(scan) = sim.with(|scans: &mut Scans| scans.0.remove(&args[0])) {
        scan.outer_directory.map(|lock| enter(sim, lock));
        locks::destroy(sim, scan.lock)?;
        scan.given
            .into_iter()
            .try_for_each(|data| sim.free(data, "directory entry").map(drop))?;
    }
    Ok(0)
}

/// The name and the size of a type of `AllocDosObject`.
fn object_type(kind: u32) -> Result<(&'static str, u32)> {
    match kind {
        _ if kind == constant!(DOS_RDARGS) => Ok(("RDArgs", struct_size!(RDArgs))),
        _ if kind == constant!(DOS_EXAMINEDATA) => Ok(("ExamineData", struct_size!(ExamineData))),
        _ => Rule::UnmodelledCall.broken(format!("the object type {kind}")),
    }
}

async fn allocate_object(sim: &Sim, args: Args) -> DosResult<u32> {
    let tags = sim.read_tags(args[1])?;
    if args[0] == constant!(DOS_FREADLINEDATA) {
        return buffered::allocate_line_data(sim, &tags);
    }
    tags.expect_only(&[])?;
    let (what, size) = object_type(args[0])?;
    allocate_copy(sim, &vec![0; size as usize], what)
}

async fn free_object(sim: &Sim, args: Args) -> Result<u32> {
    if args[1] == 0 {
        Ok(0)
    } else if args[0] == constant!(DOS_FREADLINEDATA) {
        buffered::free_line_data(sim, args[1])
    } else {
        sim.free(args[1], object_type(args[0])?.0)
    }
}

pub fn add_calls(dos: &mut Library) {
    const NO_MEMORY: (u32, DosError) = (0, DosError::NoFreeStore);
    dos.fallible_call("ExamineObject", cost::PACKET, NO_MEMORY, examine_object);
    dos.fallible_call(
        "ExamineObjectTags",
        cost::PACKET,
        NO_MEMORY,
        variadic(0, examine_object),
    );
    dos.fallible_call(
        "OBSOLETEExamine",
        cost::PACKET,
        NO_MEMORY,
        async |sim, args| examine_into_block(sim, args[0], args[1]),
    );
    dos.fallible_call("OBSOLETEExNext", cost::PACKET, NO_MEMORY, examine_next);
    dos.fallible_call(
        "OBSOLETEExamineFH",
        cost::PACKET,
        NO_MEMORY,
        async |sim, args| examine_into_block(sim, streams::file_of(sim, args[0])?.0, args[1]),
    );
    dos.fallible_call("ObtainDirContext", cost::PACKET, NO_MEMORY, obtain_context);
    dos.fallible_call("ExamineDir", cost::PACKET, NO_MEMORY, examine_dir);
    dos.call("ReleaseDirContext", cost::PACKET, release_context)
        .process_only();
    for name in ["AllocDosObject", "AllocDosObjectTagList"] {
        dos.fallible_call(name, cost::HEAVY, NO_MEMORY, allocate_object)
            .any_task();
    }
    dos.fallible_call(
        "AllocDosObjectTags",
        cost::HEAVY,
        NO_MEMORY,
        variadic(1, allocate_object),
    )
    .any_task();
    dos.call("FreeDosObject", cost::HEAVY, free_object);
}
