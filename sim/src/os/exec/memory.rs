//! Allocating, locking and copying memory.

use crate::abi::constant;
use crate::memory::heap::{Allocation, Heap};
use crate::memory::{PAGE, page, pages_of};
use crate::{Args, Library, Owner, Quirk, Result, Rule, Sim, cost};

const VECTOR: &str = "AllocVec memory";
const PLAIN: &str = "AllocMem memory";
const LOCKED: &str = "page locked by LockMem";

pub fn add_calls(exec: &mut Library) {
    exec.call("AllocVecTagList", cost::HEAVY, async |sim, args| {
        allocate_by_tags(sim, args[0], args[1]).await
    })
    .inside()
    .may_fail(0);
    exec.call("AllocVecTags", cost::HEAVY, async |sim, args| {
        allocate_by_tags(sim, args[0], args.stack).await
    })
    .inside()
    .may_fail(0);
    for (name, what) in [("AllocVec", VECTOR), ("AllocMem", PLAIN)] {
        let handler = async move |sim: &Sim, args: Args| {
            allocate(sim, by_flags(args[0], args[1], what)).await
        };
        exec.call(name, cost::HEAVY, handler).inside().may_fail(0);
    }
    exec.call("FreeVec", cost::HEAVY, async |sim, args| match args[0] {
        0 => Ok(0),
        block => sim.free(block, VECTOR),
    })
    .inside();
    exec.call("FreeMem", cost::HEAVY, async |sim, args| {
        free_sized(sim, args[0], args[1], PLAIN)
    })
    .inside();
    exec.call("AvailMem", cost::HEAVY, available);
    exec.call("TypeOfMem", cost::MODERATE, async |sim, args| {
        let allocated = sim.heap.borrow().block_at(args[0]).is_some();
        Ok(if allocated { constant!(MEMF_FAST) } else { 0 })
    })
    .never_waits();
    exec.call("LockMem", cost::HEAVY, lock).may_fail(0);
    exec.call("UnlockMem", cost::HEAVY, unlock);
    for name in ["CopyMem", "CopyMemQuick"] {
        exec.call(name, cost::TRIVIAL, async |sim, args| {
            sim.write_bytes(args[1], &sim.read_bytes(args[0], args[2])?)?;
            sim.spend(cost::bytes(args[2])).await;
            Ok(0)
        })
        .in_interrupts();
    }
    exec.call("CacheClearE", cost::MODERATE, async |sim, args| {
        // The documented way to clear everything is a length of all ones.
        let block = sim
            .heap
            .borrow()
            .block_at(args[0])
            .map(|block| block.address + block.size);
        let end = block
            .unwrap_or(args[0])
            .min(args[0].saturating_add(args[1]));
        if args[2] & constant!(CACRF_ClearI) != 0 {
            sim.memory.clear_caches(args[0] & !3..end);
        }
        Ok(0)
    })
    .in_interrupts();
    exec.call("IsNative", cost::LIGHT, async |sim, args| {
        Ok((sim.memory.page(args[0] / PAGE) & page::EXECUTE != 0).into())
    })
    .never_waits();
}

/// What the `MEMF_` flags ask for. Only shared and public memory is sure to stay paged in.
pub fn by_flags(size: u32, flags: u32, what: &'static str) -> Allocation {
    let locked = flags & (constant!(MEMF_SHARED) | constant!(MEMF_PUBLIC)) != 0;
    let request = match flags & constant!(MEMF_EXECUTABLE) {
        0 => Allocation::shared(size, what).pageable(!locked).packable(),
        _ => Allocation::code(size, what).writable(true).pageable(false),
    };
    if flags & constant!(MEMF_CLEAR) == 0 {
        request
    } else {
        request.cleared()
    }
}

/// Waits, with the quirk `allocation-waits`, as a call does whose lock another task holds.
pub async fn may_wait(sim: &Sim) -> Result<()> {
    if sim.has_quirk(Quirk::AllocationWaits) {
        sim.sleep(cost::HEAVY).await?;
    }
    Ok(())
}

/// Allocates for a guest, which may have to wait for it. Returns null on failure.
pub async fn allocate(sim: &Sim, request: Allocation) -> Result<u32> {
    may_wait(sim).await?;
    // Only the profiler's code is watched: other programs may clear the caches with instructions,
    // which is not modelled.
    let is_watched = request.is_executable() && sim.owner() == Owner::Profiler;
    let request = if is_watched {
        request.watched()
    } else {
        request
    };
    let request = request.far(sim.has_quirk(Quirk::FarCode));
    let block = (request.size > 0).then(|| sim.allocate(request)).flatten();
    if block.is_some() && request.is_filled() {
        sim.spend(cost::bytes(request.size)).await;
    }
    Ok(block.unwrap_or(0))
}

/// Frees a block whose size the caller must know.
pub fn free_sized(sim: &Sim, block: u32, size: u32, what: &str) -> Result<u32> {
    match if block == 0 {
        size
    } else {
        sim.free(block, what)?
    } {
        real if real == size => Ok(0),
        real => Rule::BadRelease.broken(format!("a block of {real} bytes was freed as {size}")),
    }
}

async fn allocate_by_tags(sim: &Sim, size: u32, tags: u32) -> Result<u32> {
    let tags = sim.read_tags(tags)?;
    let kind = tags
        .get(constant!(AVT_Type))
        .unwrap_or(constant!(MEMF_PRIVATE));
    let alignment = tags.get(constant!(AVT_Alignment)).unwrap_or(1);
    let kinds = [
        constant!(MEMF_PRIVATE),
        constant!(MEMF_SHARED),
        constant!(MEMF_EXECUTABLE),
    ];
    if !kinds.contains(&kind) || !alignment.is_power_of_two() {
        return Ok(0);
    }
    let locked = tags.flag(constant!(AVT_Lock), kind != constant!(MEMF_PRIVATE));
    let mut request = by_flags(size, kind, VECTOR)
        .pageable(!locked)
        .aligned(alignment);
    if let Some(byte) = tags.get(constant!(AVT_ClearWithValue)) {
        request = request.filled(byte as u8);
    }
    allocate(sim, request).await
}

async fn available(sim: &Sim, args: Args) -> Result<u32> {
    Ok(match args[0] & constant!(MEMF_TOTAL) {
        0 => sim.heap.borrow().available(sim.owner()),
        _ => Heap::SIZE,
    })
}

async fn lock(sim: &Sim, args: Args) -> Result<u32> {
    if sim.check_readable(args[0], args[1]).is_err() {
        return Ok(0);
    }
    sim.heap.borrow_mut().lock(&sim.memory, args[0], args[1]);
    for number in pages_of(args[0], args[1]) {
        sim.hold(LOCKED, number, "");
    }
    Ok(1)
}

async fn unlock(sim: &Sim, args: Args) -> Result<u32> {
    for number in pages_of(args[0], args[1]) {
        // Shared memory starts out locked, so it may be unlocked without a LockMem.
        let was_pageable = sim.heap.borrow().is_locked(number);
        if !sim.release(LOCKED, number) && sim.owner() == Owner::Profiler {
            let address = args[0].max(number * PAGE);
            sim.check_readable(address, 1)?;
            if was_pageable || sim.memory.is_pageable(number) {
                return Rule::BadRelease.broken(format!("the caller has not locked {address:#x}"));
            }
        }
    }
    sim.heap.borrow_mut().unlock(&sim.memory, args[0], args[1]);
    Ok(0)
}
