//! `CopyDataSegment`: fresh data for each user of a base-relative program or library.

use super::with_handle;
use crate::loader::{self, Image};
use crate::memory::heap::Allocation;
use crate::{Args, Library, Result, Rule, Sim, cost};

const COPY: &str = "copy of a data segment";

pub fn add_calls(elf: &mut Library) {
    elf.call("CopyDataSegment", cost::CREATION, copy)
        .process_only()
        .may_fail(0);
    elf.call("FreeDataSegmentCopy", cost::HEAVY, async |sim, args| {
        with_handle(sim, args[0], |_| ())?;
        sim.free(args[1], COPY)
    });
}

/// The copy has the values in the file, and its pointers to data point into the copy.
async fn copy(sim: &Sim, args: Args) -> Result<u32> {
    let Some(file) = with_handle(sim, args[0], |handle| handle.lender.clone())? else {
        return Rule::BadArgument.broken("that is not the handle of a loaded program");
    };
    let mut image = Image::new(file.object.clone()).expect("the file has been loaded");
    let (Some(data), true) = (image.data_segment(), file.shared_objects.is_empty()) else {
        return Rule::UnmodelledCall.broken("a program that is not base-relative and static");
    };
    let block = &image.blocks[data];
    let request = Allocation::private(block.bytes.len() as u32, COPY).aligned(block.align);
    let Some(address) = sim.allocate(request) else {
        return Ok(0);
    };
    for (block, &address) in image.blocks.iter_mut().zip(&file.block_addresses) {
        block.address = address;
    }
    image.blocks[data].address = address;
    loader::link(std::slice::from_mut(&mut image)).expect("the file has been loaded");
    sim.write_bytes(address, &image.blocks[data].bytes)?;
    sim.write_u32(args[1], image.data_base().unwrap_or(address) - address)?;
    Ok(address)
}
