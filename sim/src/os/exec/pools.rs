//! Memory pools. Each block is a block of the heap, so it has its own guard page.

use super::memory::{allocate, by_flags, free_sized, may_wait};
use crate::abi::constant;
use crate::kernel::access::Tags;
use crate::memory::heap::Allocation;
use crate::{Library, Owner, Result, Rule, Sim, cost};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

const POOL: &str = "memory pool";
const SIZED: &str = "AllocPooled memory";
const VECTOR: &str = "AllocVecPooled memory";
/// A pool's header is private; this stands in for its size.
const HEADER_BYTES: u32 = 64;

struct Pool {
    flags: u32,
    protected: bool,
    blocks: BTreeSet<u32>,
    /// The task that is in a call on the pool.
    user: Option<u32>,
    /// The task whose private memory its header is in.
    private_to: Option<u32>,
}

#[derive(Default)]
struct Pools(FxHashMap<u32, Pool>);

pub fn add_calls(exec: &mut Library) {
    exec.call("CreatePool", cost::HEAVY, async |sim, args| {
        create(sim, args[0], false, false).await
    })
    .may_fail(0);
    exec.call("DeletePool", cost::HEAVY, async |sim, args| {
        delete(sim, args[0]).map(|()| 0)
    });
    for (name, what) in [("AllocPooled", SIZED), ("AllocVecPooled", VECTOR)] {
        exec.call(name, 0, async move |sim, args| {
            allocate_from(sim, args[0], args[1], what).await
        })
        .may_fail(0);
    }
    exec.call("FreePooled", 0, async |sim, args| {
        take_back(sim, args[0], args[1]).await?;
        free_sized(sim, args[1], args[2], SIZED)
    });
    exec.call("FreeVecPooled", 0, async |sim, args| match args[1] {
        0 => Ok(0),
        block => take_back(sim, args[0], block)
            .await
            .and_then(|()| sim.free(block, VECTOR)),
    });
}

/// Whether the tags of `AllocSysObject` put a pool's header where other tasks may use it.
pub fn is_shared(tags: &Tags) -> bool {
    let kind = tags.get(constant!(ASO_MemoryOvr));
    kind.is_some_and(|kind| kind & (constant!(MEMF_SHARED) | constant!(MEMF_PUBLIC)) != 0)
}

pub async fn create(sim: &Sim, flags: u32, protected: bool, shared: bool) -> Result<u32> {
    let header = allocate(sim, Allocation::private(HEADER_BYTES, POOL)).await?;
    let pool = Pool {
        flags,
        protected,
        blocks: BTreeSet::new(),
        user: None,
        private_to: (!shared && sim.owner() == Owner::Profiler).then(|| sim.task().address),
    };
    if header != 0 {
        sim.with(|pools: &mut Pools| pools.0.insert(header, pool));
    }
    Ok(header)
}

pub fn delete(sim: &Sim, header: u32) -> Result<()> {
    if header == 0 {
        return Ok(());
    }
    sim.free(header, POOL)?;
    let pool = sim.with(|pools: &mut Pools| pools.0.remove(&header));
    for block in pool.into_iter().flat_map(|pool| pool.blocks) {
        sim.heap.borrow_mut().free(&sim.memory, block);
    }
    Ok(())
}

fn with_pool<T>(sim: &Sim, header: u32, action: impl FnOnce(&mut Pool) -> T) -> Result<T> {
    sim.check_readable(header, 1)?;
    sim.with(|pools: &mut Pools| pools.0.get_mut(&header).map(action))
        .ok_or_else(|| Rule::BadArgument.fault(format!("there is no pool at {header:#x}")))
}

/// Spends a call's time inside the pool, where only a protected one may have two tasks.
async fn work_in(sim: &Sim, header: u32) -> Result<u32> {
    let task = sim.task().address;
    if with_pool(sim, header, |pool| {
        pool.private_to.is_some_and(|owner| owner != task)
    })? {
        return Rule::BadArgument.broken("the pool is in another task's private memory");
    }
    let other = with_pool(sim, header, |pool| {
        pool.user.replace(task).filter(|_| !pool.protected)
    })?;
    if other.is_some_and(|other| other != task && sim.find_task(other).is_some()) {
        return Rule::BadArgument.broken("two tasks are in a pool that is not protected");
    }
    sim.spend(cost::MODERATE).await;
    with_pool(sim, header, |pool| {
        pool.user = None;
        pool.flags
    })
}

pub async fn allocate_from(sim: &Sim, header: u32, size: u32, what: &'static str) -> Result<u32> {
    let flags = work_in(sim, header).await? & !constant!(MEMF_EXECUTABLE);
    // Deleting the pool frees the block, so only the pool can leak.
    let request = by_flags(size, flags, what)
        .word_aligned()
        .owner(sim.owner_of(header))
        .os_frees();
    let block = allocate(sim, request).await?;
    with_pool(sim, header, |pool| block != 0 && pool.blocks.insert(block))?;
    Ok(block)
}

pub async fn take_back(sim: &Sim, header: u32, block: u32) -> Result<()> {
    work_in(sim, header).await?;
    may_wait(sim).await?;
    match block == 0 || with_pool(sim, header, |pool| pool.blocks.remove(&block))? {
        true => Ok(()),
        false => Rule::BadRelease.broken(format!("{block:#x} is no block of this pool")),
    }
}
