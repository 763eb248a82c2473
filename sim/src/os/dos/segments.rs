//! Loaded files: `LoadSeg` and `UnLoadSeg`.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::command::Command;
use super::disk::{self, SLOW_SEEK};
use super::error::DosError;
use super::fs::Path;
use super::fs::path::Key;
use super::guard::{self, List};
use super::placement::{find_shared_object, install, place, read_images};
use super::{DosResult, Failure, MINUS_ONE, required_string, tracking};
use crate::abi::{constant, field, struct_size};
use crate::loader::{self, LoadError, Object};
use crate::{Args, Library, Owner, Quirk, Result, Rule, Sim, cost};

pub const SECTION: &str = "loaded section";

/// A section in memory.
#[derive(Clone, Copy)]
pub struct Segment {
    pub section: usize,
    pub address: u32,
    pub size: u32,
    /// The size of DOS's header before the section, which is tracked with it.
    pub header: u32,
}

/// One loading of a program, a library or a shared object.
pub struct Loaded {
    /// The name that DOS and the ELF handle know it by.
    pub name: String,
    pub path: Path,
    pub object: Rc<Object>,
    pub segments: Vec<Segment>,
    /// The seglist, or 0 for a shared object, which belongs to its program.
    pub seglist: u32,
    pub entry: u32,
    pub stack_size: u32,
    /// Whether the file stands for a 68k program, as the emulator has translated it.
    pub is_68k: bool,
    pub owner: Owner,
    pub date: u64,
    pub shared_objects: Vec<Rc<Loaded>>,
    /// Where each block of its image lies.
    pub block_addresses: Vec<u32>,
    /// What is to be freed for the blocks, which may begin with a header.
    pub allocations: Vec<u32>,
}

#[derive(Default)]
pub struct Segments {
    by_seglist: BTreeMap<u32, Rc<Loaded>>,
    /// The unstripped copy of each file that is built into the simulator. Only the truth reads it.
    pub unstripped: BTreeMap<Key, &'static [u8]>,
    /// Where on the host a program from outside `Work:` came from, also for the truth.
    pub imported: BTreeMap<Key, std::path::PathBuf>,
    hooks: Vec<u32>,
}

impl Loaded {
    pub fn directory(&self) -> Path {
        self.path.parent().unwrap_or_else(|| self.path.clone())
    }

    /// The program as a command, on a stack of at least this size.
    pub fn command(&self, arguments: String, stack_size: u32) -> Command {
        Command {
            seglist: self.seglist,
            entry: self.entry,
            owner: self.owner,
            name: Some(self.path.name().into()),
            arguments: Some(arguments),
            stack_size: Some(stack_size.max(self.stack_size)),
        }
    }

    /// The runtime address of a link address in one of its sections.
    pub fn address_in(&self, section: usize, link_address: u32) -> Option<u32> {
        let segment = self
            .segments
            .iter()
            .find(|segment| segment.section == section)?;
        Some(
            link_address
                .wrapping_sub(self.object.sections()[section].address)
                .wrapping_add(segment.address),
        )
    }

    /// The runtime address of a link address, if a loaded section holds it.
    pub fn runtime_address(&self, link_address: u32) -> Option<u32> {
        self.address_in(self.object.section_at(link_address)?, link_address)
    }

    /// The name and the runtime address of each symbol that it offers to shared objects.
    pub fn exports(&self) -> impl Iterator<Item = (&[u8], u32)> {
        self.object.exports().map(|symbol| {
            let address = self.address_in(symbol.section.into(), symbol.value);
            (symbol.name, address.unwrap_or(symbol.value))
        })
    }

    /// The functions that run a shared object's constructors, or else its destructors.
    pub fn hooks(&self, starting: bool) -> Vec<u32> {
        let (name, tag) = match starting {
            true => ("__shlib_call_constructors", constant!(DT_INIT)),
            false => ("__shlib_call_destructors", constant!(DT_FINI)),
        };
        let by_name = self.object.definition(name.as_bytes());
        let functions = by_name.map(|symbol| symbol.value).into_iter();
        let functions = functions.chain(self.object.dynamic_values(tag));
        Vec::from_iter(functions.filter_map(|function| self.runtime_address(function)))
    }

    /// The [`Loaded::hooks`] of all the shared objects that a program is linked to.
    pub fn shared_object_hooks(&self, starting: bool) -> Vec<u32> {
        let files = self.shared_objects.iter();
        Vec::from_iter(files.flat_map(|file| file.hooks(starting)))
    }

    /// Its `Resident` struct, which is known by a magic word and a pointer to itself.
    pub fn resident(&self, sim: &Sim) -> Option<u32> {
        let size = struct_size!(Resident);
        let starts = |segment: &Segment| {
            (segment.address..(segment.address + segment.size + 1).saturating_sub(size)).step_by(2)
        };
        self.segments.iter().flat_map(starts).find(|&address| {
            sim.memory.peek(address, field!(Resident.rt_MatchWord)) == constant!(RTC_MATCHWORD)
                && sim.memory.peek(address, field!(Resident.rt_MatchTag)) == address
        })
    }
}

/// The file that a segment belongs to, and which of its segments it is.
pub fn containing(sim: &Sim, segment: u32) -> Option<(Rc<Loaded>, usize)> {
    let file = sim
        .with(|all: &mut Segments| Some(all.by_seglist.range(..=segment).next_back()?.1.clone()))?;
    let index = ((segment - file.seglist) / (struct_size!(PseudoSegList) / 4)) as usize;
    (index < file.segments.len()).then_some((file, index))
}

pub fn loaded(sim: &Sim, seglist: u32) -> Result<Rc<Loaded>> {
    let file = sim.with(|all: &mut Segments| all.by_seglist.get(&seglist).cloned());
    file.ok_or_else(|| Rule::BadArgument.fault(format!("{seglist:#x} is not a loaded seglist")))
}

/// Loads and tracks a file in no time, and returns its seglist.
pub fn load_at_once(sim: &Sim, name: &str, owner: Owner) -> DosResult<u32> {
    let file = disk::read_file(sim, name)?;
    let home = file.0.parent().unwrap_or_else(|| file.0.clone());
    let (paths, mut images) = read_images(sim, file, &home)?;
    let entry = place(sim, &mut images, owner, loader::link)?;
    let names: Vec<_> = std::iter::once(name.into())
        .chain(paths[1..].iter().map(Path::to_string))
        .collect();
    let named = paths.into_iter().zip(names.iter().map(String::as_str));
    let mut files: Vec<_> = images
        .into_iter()
        .zip(named)
        .map(|(image, name)| install(sim, image, name, owner))
        .collect();
    let mut file = files.remove(0);
    let (size, count) = (
        struct_size!(PseudoSegList),
        file.segments.len().max(1) as u32,
    );
    let first = sim.allocate_system(size * count, "seglist");
    for segment in (first..).step_by(size as usize).take(count as usize - 1) {
        sim.set(
            segment,
            field!(PseudoSegList.ps_Next),
            (segment + size) >> 2,
        )?;
    }
    sim.set(first, field!(PseudoSegList.ps_Entry), entry)?;
    (file.seglist, file.entry) = (first >> 2, entry);
    file.shared_objects = files.into_iter().map(Rc::new).collect();
    let file = Rc::new(file);
    // DOS does not track a 68k program's translated code, which lies in no file.
    if !file.is_68k {
        (file.shared_objects.iter().chain([&file])).for_each(|file| tracking::track(sim, file));
    }
    sim.with(|all: &mut Segments| all.by_seglist.insert(file.seglist, file));
    Ok(first >> 2)
}

async fn spend_loading(sim: &Sim, file: &Loaded) {
    let sizes = file.segments.iter().map(|segment| u64::from(segment.size));
    sim.spend(cost::CREATION + cost::bytes(sizes.sum::<u64>()))
        .await;
}

/// Loads a shared object for a program, and returns it and then those that it needs. `present` are
/// the program, first, and its shared objects so far: they resolve symbols, and are not loaded again.
pub async fn load_shared_object(
    sim: &Sim,
    name: &str,
    present: &[Rc<Loaded>],
) -> DosResult<Vec<Rc<Loaded>>> {
    let (home, owner) = (present[0].directory(), present[0].owner);
    let file = find_shared_object(sim, name, &home).ok_or(DosError::ObjectNotFound)?;
    disk::wait(sim, file.0.volume, SLOW_SEEK, 0).await?;
    guard::wait_to_change(sim, List::Tracking).await?;
    let (paths, images) = read_images(sim, file, &home)?;
    if !images[0].object.is_shared() {
        return Err(DosError::ObjectWrongType.into());
    }
    let known = |path: &Path| present.iter().find(|file| file.path.key() == path.key());
    let new = images
        .into_iter()
        .zip(&paths)
        .filter(|(_, path)| known(path).is_none());
    let mut images = Vec::from_iter(new.map(|(image, _)| image));
    let exports = present.iter().flat_map(|file| file.exports());
    place(sim, &mut images, owner, |images| {
        loader::link_shared(images, exports)
    })?;
    let mut images = images.into_iter();
    let files = Vec::from_iter(paths.iter().map(|path| {
        known(path).cloned().unwrap_or_else(|| {
            let image = images.next().expect("each new file has an image");
            let file = install(sim, image, (path.clone(), &path.to_string()), owner);
            tracking::track(sim, &file);
            Rc::new(file)
        })
    }));
    spend_loading(sim, &files[0]).await;
    Ok(files)
}

/// Loads a file as `LoadSeg` does: it takes time, and calls the `LoadSeg` hooks.
pub async fn load_segments(sim: &Sim, name: &str, owner: Owner) -> DosResult<u32> {
    let entry = disk::find(sim, name)?;
    disk::wait(sim, entry.path.volume, SLOW_SEEK, 0).await?;
    guard::wait_to_change(sim, List::Tracking).await?;
    let seglist = load_at_once(sim, name, owner)?;
    let file = loaded(sim, seglist)?;
    spend_loading(sim, &file).await;
    for hook in sim.with(|all: &mut Segments| all.hooks.clone()) {
        if sim.with(|all: &mut Segments| all.hooks.contains(&hook)) {
            let name = sim.allocate_string(&file.name);
            sim.call_hook(hook, [name, seglist], None).await?;
            sim.free(name, "string")?;
        }
    }
    Ok(seglist)
}

/// Untracks and frees a loaded file, once no hook is looking at what is tracked.
pub async fn unload_segments(sim: &Sim, seglist: u32) -> Result<()> {
    guard::wait_to_change(sim, List::Tracking).await?;
    let program = loaded(sim, seglist)?;
    sim.with(|all: &mut Segments| all.by_seglist.remove(&seglist));
    let opened = crate::os::elf::revoke(sim, &program)?;
    for file in opened
        .iter()
        .chain(&program.shared_objects)
        .chain([&program])
    {
        remove(sim, file)?;
    }
    sim.free(seglist << 2, "seglist").map(drop)
}

/// As [`unload_segments`], for files from [`load_shared_object`].
pub async fn unload_shared_objects(sim: &Sim, files: &[Rc<Loaded>]) -> Result<()> {
    guard::wait_to_change(sim, List::Tracking).await?;
    files.iter().try_for_each(|file| remove(sim, file))
}

fn remove(sim: &Sim, file: &Loaded) -> Result<()> {
    for segment in &file.segments {
        tracking::untrack(sim, segment.address);
        if file.object.sections()[segment.section].is_code() {
            sim.unregister_code(segment.address);
        }
    }
    (file.allocations.iter()).try_for_each(|&block| sim.free(block, SECTION).map(drop))?;
    sim.forget_unloaded_pages();
    Ok(())
}

/// Takes a seglist from the caller, who must own it.
pub fn take(sim: &Sim, seglist: u32) -> Result<()> {
    match sim.release("seglist", seglist) {
        true => Ok(()),
        false => {
            Rule::BadRelease.broken(format!("{seglist:#x} is not a seglist of the caller's own"))
        }
    }
}

async fn load_seg(sim: &Sim, args: Args) -> DosResult<u32> {
    let name = required_string(sim, args[0])?;
    let loaded = load_segments(sim, &name, sim.new_neighbour()).await;
    // `IoErr` can say that a file is no program, but not what is wrong with one that is.
    if let Err(Failure::Load(error)) = &loaded
        && *error != LoadError::NotElf
    {
        sim.note(&format!("cannot load {name}: {error}"));
    }
    let seglist = loaded?;
    sim.hold("seglist", seglist, name);
    Ok(seglist)
}

async fn unload_seg(sim: &Sim, args: Args) -> Result<u32> {
    if args[0] == 0 {
        return Ok(0);
    }
    take(sim, args[0])?;
    unload_segments(sim, args[0]).await.map(|()| MINUS_ONE)
}

/// An older DOS passes over the tags that it does not know, and reports success.
async fn dos_control(sim: &Sim, args: Args) -> Result<u32> {
    let (tags, add) = (sim.read_tags(args[0])?, constant!(DC_AddLoadSegHookW));
    tags.expect_only(&[add, constant!(DC_RemLoadSegHookW)])?;
    for (tag, hook) in tags
        .0
        .into_iter()
        .filter(|_| !sim.has_quirk(Quirk::OldKernel))
    {
        sim.release("LoadSeg hook", hook);
        sim.with(|all: &mut Segments| all.hooks.retain(|&other| other != hook));
        if tag == add {
            sim.check_writable(hook, struct_size!(Hook))?;
            sim.hold("LoadSeg hook", hook, "");
            sim.with(|all: &mut Segments| all.hooks.push(hook));
        }
    }
    Ok(MINUS_ONE)
}

pub fn add_calls(dos: &mut Library) {
    dos.fallible_call(
        "LoadSeg",
        cost::PACKET,
        (0, DosError::NoFreeStore),
        load_seg,
    );
    dos.call("UnLoadSeg", cost::CREATION, unload_seg)
        .process_only()
        .inside();
    dos.call("DosControl", cost::MODERATE, dos_control);
}
