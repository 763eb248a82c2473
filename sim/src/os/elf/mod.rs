//! `elf.library`.
//!
//! A handle is either its opener's own, or the loader's, which `GetSegListInfo` lends. The first
//! must be freed with `CET_CloseAll`, exactly once. The second is closed, must be reopened before
//! anything is read through it and then closed again with `CET_ReClose`, and goes with its file.

mod data_copies;
mod opened;
mod symbols;

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::dos::disk::{self, SLOW_SEEK};
use super::dos::error::DosError;
use super::dos::fs::Volume;
use super::dos::segments::Loaded;
use super::dos::{DosResult, allocate_copy, locks, report, variadic};
use crate::abi::{constant, struct_size};
use crate::kernel::access::{Tags, to_latin1};
use crate::loader::Object;
use crate::{Args, Library, Result, Rule, Sim, cost};

const HANDLE: &str = "ELF handle";
const SECTION: &str = "ELF section";
const REOPENED: &str = "reopened ELF handle";
/// The bytes at a handle's address, which are private. The headers and the name follow them.
const PRIVATE_BYTES: u32 = 16;

struct Handle {
    object: Rc<Object>,
    /// The loaded file whose handle this is, if it is lent.
    lender: Option<Rc<Loaded>>,
    /// A lock on the file for each time that its stream is open.
    streams: Vec<u32>,
    /// The sections that have been read on request, by index.
    sections: BTreeMap<usize, u32>,
    shared_objects_ready: bool,
}

#[derive(Default)]
struct Handles {
    by_address: FxHashMap<u32, Handle>,
    lent_by_seglist: FxHashMap<u32, u32>,
}

fn with_handle<T>(sim: &Sim, address: u32, action: impl FnOnce(&mut Handle) -> T) -> Result<T> {
    sim.check_readable(address, 1)?;
    let result = sim.with(|all: &mut Handles| all.by_address.get_mut(&address).map(action));
    result.ok_or_else(|| Rule::BadArgument.fault(format!("{address:#x} is not an ELF handle")))
}

fn object_of(sim: &Sim, handle: u32) -> Result<Rc<Object>> {
    with_handle(sim, handle, |handle| handle.object.clone())
}

/// What lies at a handle's address.
fn handle_bytes(object: &Object, name: &str) -> Vec<u8> {
    let private = [0; PRIVATE_BYTES as usize];
    [
        &private,
        object.raw_header(),
        object.raw_section_headers(),
        &to_latin1(name),
        &[0],
    ]
    .concat()
}

fn section_header_address(handle: u32, index: usize) -> u32 {
    handle + PRIVATE_BYTES + struct_size!(Elf32_Ehdr) + index as u32 * struct_size!(Elf32_Shdr)
}

fn register(
    sim: &Sim,
    address: u32,
    object: Rc<Object>,
    lender: Option<Rc<Loaded>>,
    streams: Vec<u32>,
) {
    let handle = Handle {
        object,
        lender,
        streams,
        sections: BTreeMap::new(),
        shared_objects_ready: false,
    };
    sim.with(|all: &mut Handles| all.by_address.insert(address, handle));
}

/// The loader's handle of a file.
pub fn lend(sim: &Sim, file: &Rc<Loaded>) -> u32 {
    if let Some(handle) =
        sim.with(|all: &mut Handles| all.lent_by_seglist.get(&file.seglist).copied())
    {
        return handle;
    }
    let bytes = handle_bytes(&file.object, &file.name);
    let address = sim.allocate_system(bytes.len() as u32, HANDLE);
    sim.memory.store_bytes(address, &bytes);
    register(
        sim,
        address,
        file.object.clone(),
        Some(file.clone()),
        Vec::new(),
    );
    sim.with(|all: &mut Handles| all.lent_by_seglist.insert(file.seglist, address));
    address
}

/// Frees the loader's handle of a file that is being unloaded, whoever is using it. Returns the
/// shared objects that are still open through it.
pub fn revoke(sim: &Sim, file: &Rc<Loaded>) -> Result<Vec<Rc<Loaded>>> {
    match sim.with(|all: &mut Handles| all.lent_by_seglist.remove(&file.seglist)) {
        Some(handle) => destroy(sim, handle).and_then(|()| opened::take_all(sim, handle, file)),
        None => Ok(Vec::new()),
    }
}

fn destroy(sim: &Sim, address: u32) -> Result<()> {
    unload_sections(sim, address, |_| true)?;
    let handle = sim.with(|all: &mut Handles| all.by_address.remove(&address));
    handle
        .into_iter()
        .flat_map(|handle| handle.streams)
        .try_for_each(|lock| locks::destroy(sim, lock))?;
    sim.free(address, HANDLE).map(drop)
}

fn unload_sections(sim: &Sim, handle: u32, wanted: impl Fn(usize) -> bool) -> Result<()> {
    let freed: Vec<_> = with_handle(sim, handle, |h| {
        h.sections
            .extract_if(.., |&index, _| wanted(index))
            .collect()
    })?;
    freed
        .into_iter()
        .try_for_each(|(_, address)| sim.free(address, SECTION).map(drop))
}

async fn open(sim: &Sim, args: Args) -> DosResult<u32> {
    let tags = sim.read_tags(args[0])?;
    tags.expect_only(&[constant!(OET_Filename), constant!(OET_ElfHandle)])?;
    disk::wait(sim, Volume::Work, SLOW_SEEK, 0).await?;
    match (
        tags.get(constant!(OET_Filename)),
        tags.get(constant!(OET_ElfHandle)),
    ) {
        (Some(name), None) => {
            let name = sim.read_string(name)?;
            let (path, bytes) = disk::read_file(sim, &name)?;
            let object = Object::parse(bytes)?;
            let address = allocate_copy(sim, &handle_bytes(&object, &name), HANDLE)?;
            register(
                sim,
                address,
                Rc::new(object),
                None,
                vec![locks::create(sim, path, false)],
            );
            Ok(address)
        }
        (None, Some(address)) => {
            let Some(file) = with_handle(sim, address, |handle| handle.lender.clone())? else {
                return Ok(
                    Rule::UnmodelledCall.broken("reopening a handle that is not the loader's")?
                );
            };
            disk::open_shared(sim, &file.path)?;
            let lock = locks::create(sim, file.path.clone(), false);
            with_handle(sim, address, |handle| handle.streams.push(lock))?;
            sim.hold(REOPENED, address, &*file.name);
            Ok(address)
        }
        _ => Err(DosError::RequiredArgMissing.into()),
    }
}

async fn close(sim: &Sim, args: Args) -> Result<u32> {
    let (address, tags) = (args[0], sim.read_tags(args[1])?);
    if address >= crate::memory::PAGE && sim.check_readable(address, 1).is_err() {
        return Rule::BadRelease.broken("the handle has been freed");
    }
    let (object, is_lent) = with_handle(sim, address, |handle| {
        (handle.object.clone(), handle.lender.is_some())
    })?;
    let frees =
        tags.flag(constant!(CET_CloseAll), false) || tags.flag(constant!(CET_UnloadSeg), false);
    match (is_lent, frees) {
        (false, true) => return destroy(sim, address).map(|()| 0),
        (true, true) => return Rule::BadRelease.broken("it frees the loader's handle"),
        (true, false)
            if !tags.flag(constant!(CET_ReClose), false) || !sim.release(REOPENED, address) =>
        {
            return Rule::BadRelease
                .broken("the loader's handle takes only CET_ReClose, once for each reopening");
        }
        _ => {}
    }
    if tags.flag(constant!(CET_CloseInput), true) {
        locks::destroy(
            sim,
            with_handle(sim, address, |handle| handle.streams.pop())?.unwrap_or(0),
        )?;
    }
    if tags.flag(constant!(CET_FreeUnneeded), true) {
        unload_sections(sim, address, |index| !object.sections()[index].is_loaded())?;
    }
    Ok(0)
}

async fn get_attributes(sim: &Sim, args: Args) -> Result<u32> {
    let (handle, object) = (args[0], object_of(sim, args[0])?);
    let count = object.sections().len();
    let known = Tags(vec![
        (constant!(EAT_NumSections), count as u32),
        (constant!(EAT_ElfHeader), handle + PRIVATE_BYTES),
        (
            constant!(EAT_SectionStringTable),
            object.names_index() as u32,
        ),
        (
            constant!(EAT_FileName),
            section_header_address(handle, count),
        ),
    ]);
    let answers = sim
        .read_tags(args[1])?
        .0
        .into_iter()
        .filter_map(|(tag, result)| Some((result, known.get(tag)?)));
    answers
        .map(|(result, value)| sim.write_u32(result, value).map(|()| 1))
        .sum()
}

/// The section that a tag list names by index or by name.
fn named_section(sim: &Sim, object: &Object, tags: &Tags) -> Result<Option<usize>> {
    tags.expect_only(&[
        constant!(GST_SectionIndex),
        constant!(GST_SectionName),
        constant!(GST_Load),
    ])?;
    Ok(match tags.get(constant!(GST_SectionName)) {
        Some(name) => object.section_named(&to_latin1(&sim.read_string(name)?)),
        None => tags
            .get(constant!(GST_SectionIndex))
            .map(|index| index as usize)
            .filter(|&index| index < object.sections().len()),
    })
}

async fn get_section_header(sim: &Sim, args: Args) -> Result<u32> {
    let index = named_section(sim, &*object_of(sim, args[0])?, &sim.read_tags(args[1])?)?;
    Ok(index.map_or(0, |index| section_header_address(args[0], index)))
}

/// A section's address in memory. With `load`, it is read if it is not there.
async fn section(sim: &Sim, address: u32, index: usize, load: bool) -> Result<Option<u32>> {
    let (object, is_open, present) = with_handle(sim, address, |handle| {
        let mut segments = handle.lender.iter().flat_map(|file| &file.segments);
        let running = segments
            .find(|segment| segment.section == index)
            .map(|segment| segment.address);
        (
            handle.object.clone(),
            !handle.streams.is_empty(),
            running.or(handle.sections.get(&index).copied()),
        )
    })?;
    let bytes = object.data(index);
    if present.is_some() || !load || bytes.is_empty() {
        return Ok(present);
    }
    if !is_open {
        return Rule::BadArgument.broken("it reads through a handle that is closed");
    }
    disk::wait(sim, Volume::Work, SLOW_SEEK, bytes.len()).await?;
    sim.spend(cost::PACKET + cost::bytes(bytes.len() as u64))
        .await;
    let Some(copy) = report(sim, allocate_copy(sim, bytes, SECTION))? else {
        return Ok(None);
    };
    with_handle(sim, address, |handle| handle.sections.insert(index, copy))?;
    Ok(Some(copy))
}

async fn get_section(sim: &Sim, args: Args) -> Result<u32> {
    let tags = sim.read_tags(args[1])?;
    let Some(index) = named_section(sim, &*object_of(sim, args[0])?, &tags)? else {
        return Ok(0);
    };
    Ok(
        section(sim, args[0], index, tags.flag(constant!(GST_Load), true))
            .await?
            .unwrap_or(0),
    )
}

async fn unload_section(sim: &Sim, args: Args) -> Result<u32> {
    let (object, tags) = (object_of(sim, args[0])?, sim.read_tags(args[1])?);
    let (one, others) = (
        tags.get(constant!(UTS_SectionIndex)),
        tags.flag(constant!(UTS_NonAlloc), false),
    );
    let wanted =
        |index: usize| one == Some(index as u32) || others && !object.sections()[index].is_loaded();
    unload_sections(sim, args[0], wanted).map(|()| 0)
}

/// `GetElfString`, whose section index and string offset both have only 16 bits.
async fn get_string(sim: &Sim, args: Args) -> Result<u32> {
    let (index, offset) = (usize::from(args[1] as u16), u32::from(args[2] as u16));
    if object_of(sim, args[0])?.data(index).len() <= offset as usize {
        return Ok(0);
    }
    Ok(section(sim, args[0], index, true)
        .await?
        .map_or(0, |table| table + offset))
}

/// Runs the constructors or the destructors of a program's shared objects.
async fn init_shared_objects(sim: &Sim, args: Args) -> Result<u32> {
    let starting = args[1] as u16 != 0;
    let program = with_handle(sim, args[0], |handle| {
        let changes = std::mem::replace(&mut handle.shared_objects_ready, starting) != starting;
        handle.lender.clone().filter(|_| changes)
    })?;
    let hooks = program.map(|program| program.shared_object_hooks(starting));
    for entry in hooks.unwrap_or_default() {
        sim.call_guest(entry, &[]).await?;
    }
    Ok(0)
}

pub fn install(sim: &Sim) -> Result<()> {
    let mut elf = Library::new("elf.library", "elf.library.kmod").version((53, 30), (53, 13));
    elf.fallible_call("OpenElf", cost::CREATION, (0, DosError::NoFreeStore), open);
    elf.fallible_call(
        "OpenElfTags",
        cost::CREATION,
        (0, DosError::NoFreeStore),
        variadic(0, open),
    );
    elf.call("CloseElf", cost::PACKET, close)
        .process_only()
        .inside();
    elf.call("CloseElfTags", cost::PACKET, variadic(1, close))
        .process_only()
        .inside();
    elf.call("GetElfAttrs", cost::MODERATE, get_attributes)
        .never_waits();
    elf.call("GetSectionHeader", cost::MODERATE, get_section_header)
        .process_only();
    elf.call("GetSection", cost::MODERATE, get_section)
        .process_only()
        .inside()
        .may_fail(0);
    elf.call("UnloadSection", cost::HEAVY, unload_section);
    elf.call("GetElfString", cost::MODERATE, get_string)
        .process_only()
        .may_fail(0);
    elf.call("ScanSymbolTable", cost::MODERATE, symbols::scan)
        .process_only()
        .may_fail(0);
    elf.call("SymbolQuery", cost::MODERATE, symbols::query)
        .process_only()
        .inside()
        .may_fail(0);
    elf.call("InitSHLibs", cost::MODERATE, init_shared_objects);
    data_copies::add_calls(&mut elf);
    opened::add_calls(&mut elf);
    elf.install(sim).map(drop)
}
