//! Puts a file and its shared objects into guest memory.

use super::disk::{self};
use super::error::DosError;
use super::fs::Path;
use super::fs::path::file_part;
use super::segments::{Loaded, SECTION, Segment, Segments};
use super::{DosResult, Failure};
use crate::abi::{constant, field};
use crate::kernel::access::from_latin1;
use crate::kernel::code::CodeSection;
use crate::loader::{Block, Image, LoadError, Object};
use crate::memory::heap::Allocation;
use crate::memory::{page, pages_of};
use crate::{Owner, Quirk, Sim};
use std::rc::Rc;

/// A file's path and its bytes.
type File = (Path, Rc<[u8]>);

/// Looks for a shared object where `DLOpen`'s autodoc says. `home` is the program's drawer.
pub fn find_shared_object(sim: &Sim, name: &str, home: &Path) -> Option<File> {
    let drawers = [
        String::new(),
        home.child("").to_string(),
        home.child("SObjs").child("").to_string(),
        "SOBJS:".into(),
    ];
    let drawers = &drawers[..if name.contains(':') { 1 } else { drawers.len() }];
    (drawers.iter()).find_map(|drawer| disk::read_file(sim, &format!("{drawer}{name}")).ok())
}

/// Lays out a file and, after it, the shared objects that it needs.
pub fn read_images(sim: &Sim, file: File, home: &Path) -> DosResult<(Vec<Path>, Vec<Image>)> {
    let (mut paths, mut images) = (Vec::<Path>::new(), Vec::new());
    let mut files = vec![file];
    while let Some((path, bytes)) = files.get(images.len()).cloned() {
        let image = Image::new(Rc::new(Object::parse(bytes)?))?;
        for needed in image.object.needed().map(from_latin1) {
            let found = find_shared_object(sim, &needed, home);
            let found = found.ok_or(LoadError::MissingObject(needed))?;
            if !files.iter().any(|file| file.0.key() == found.0.key()) {
                files.push(found);
            }
        }
        paths.push(path);
        images.push(image);
    }
    Ok((paths, images))
}

/// Whether DOS is older than 54.40, and so has a segment's header and its section in one block.
pub fn has_headers(sim: &Sim) -> bool {
    sim.has_quirk(Quirk::OldKernel) || sim.has_quirk(Quirk::SegmentHeaders)
}

/// The bytes that stand before a program's block: its size, and a `PseudoSegList` up to its data.
fn header_bytes(sim: &Sim, object: &Object) -> u32 {
    match has_headers(sim) && !object.is_shared() {
        true => 4 + field!(PseudoSegList.ps_Data).offset,
        false => 0,
    }
}

/// Returns the address of the block's own bytes.
fn allocate_block(sim: &Sim, block: &Block, header: u32, owner: Owner) -> Option<u32> {
    let before = header.next_multiple_of(block.align.max(1));
    let size = before + block.bytes.len() as u32;
    let request = if block.code {
        Allocation::code(size, SECTION)
    } else {
        Allocation::private(size, SECTION)
    };
    let request = request.writable(block.writable).aligned(block.align);
    let address = sim.allocate(request.owner(owner).os_frees())? + before;
    if header != 0 {
        let start = address - header;
        let jump = start + 4 + field!(PseudoSegList.ps_Jump).offset;
        let size = header + block.bytes.len() as u32;
        for (at, word) in [(start, size), (jump, constant!(PSJUMP_MAGIC))] {
            sim.memory.store_bytes(at, &word.to_be_bytes());
        }
    }
    Some(address)
}

/// The address of the allocation that holds a block and its header.
fn allocation_of(sim: &Sim, block: &Block, header: u32) -> u32 {
    let heap = sim.heap.borrow();
    let allocation = heap.block_at(block.address - header);
    allocation.expect("the block has been placed").address
}

/// Gives every block its memory and links them. Nothing stays allocated if that fails.
pub fn place<T>(
    sim: &Sim,
    images: &mut [Image],
    owner: Owner,
    link: impl FnOnce(&mut [Image]) -> Result<T, LoadError>,
) -> DosResult<T> {
    let mut allocated = Vec::new();
    let placed = images.iter_mut().try_for_each(|image| {
        let header = header_bytes(sim, &image.object);
        for block in &mut image.blocks {
            block.address =
                allocate_block(sim, block, header, owner).ok_or(DosError::NoFreeStore)?;
            allocated.push(allocation_of(sim, block, header));
        }
        Ok::<_, Failure>(())
    });
    let linked = placed.and_then(|()| Ok(link(images)?));
    if linked.is_err() {
        allocated
            .into_iter()
            .try_for_each(|block| sim.free(block, SECTION).map(drop))?;
    }
    linked
}

/// Copies a placed image into memory, and registers its code for backtraces and the truth.
pub fn install(sim: &Sim, image: Image, (path, name): (Path, &str), owner: Owner) -> Loaded {
    let sections = image.object.sections();
    let addresses = image.section_addresses().into_iter().enumerate();
    let header = header_bytes(sim, &image.object);
    let begins_block = |address| image.blocks.iter().any(|block| block.address == address);
    let segment = |(section, address): (usize, Option<u32>)| {
        Some(Segment {
            section,
            address: address?,
            size: sections[section].size,
            header: if begins_block(address?) { header } else { 0 },
        })
    };
    let segments: Vec<_> = addresses.filter_map(segment).collect();
    for block in &image.blocks {
        sim.memory.store_bytes(block.address, &block.bytes);
    }
    if image.object.is_shared() {
        protect(sim, &image, &segments);
    }
    let unstripped = sim.with(|all: &mut Segments| all.unstripped.get(&path.key()).copied());
    let imported = sim.with(|all: &mut Segments| all.imported.get(&path.key()).cloned());
    let host = disk::with_fs(sim, |fs| fs.host_path(&path));
    for &Segment {
        section,
        address,
        size,
        ..
    } in segments.iter().filter(|s| sections[s.section].is_code())
    {
        let code = CodeSection {
            link_address: sections[section].address,
            address,
            size,
        };
        match unstripped.filter(|_| host.is_none()) {
            Some(bytes) => sim.register_code_bytes(path.name(), code, bytes),
            None => sim.register_code(path.name(), code, host.clone().or(imported.clone())),
        }
    }
    Loaded {
        name: if sim.has_quirk(Quirk::BareNames) {
            file_part(name)
        } else {
            name
        }
        .into(),
        path,
        segments,
        seglist: 0,
        entry: 0,
        stack_size: image.object.stack_cookie().unwrap_or(0),
        is_68k: image.object.definition(b"__stands_for_68k__").is_some(),
        owner,
        date: sim.system_time(),
        shared_objects: Vec::new(),
        allocations: (image.blocks.iter())
            .map(|block| allocation_of(sim, block, header))
            .collect(),
        block_addresses: image.blocks.iter().map(|block| block.address).collect(),
        object: image.object,
    }
}

/// Leaves each page of a shared object only the rights that its own sections need.
fn protect(sim: &Sim, image: &Image, segments: &[Segment]) {
    for number in image
        .blocks
        .iter()
        .flat_map(|block| pages_of(block.address, block.bytes.len() as u32))
    {
        let here = segments
            .iter()
            .filter(|segment| pages_of(segment.address, segment.size).contains(&number));
        let rights = here
            .map(|segment| &image.object.sections()[segment.section])
            .fold(0, |rights, section| {
                rights
                    | if section.is_code() { page::EXECUTE } else { 0 }
                    | if section.is_writable() {
                        page::WRITE
                    } else {
                        0
                    }
            });
        sim.memory
            .set_page(number, page::READ | page::PAGEABLE | rights);
    }
}
