//! Item pools: memory pools whose blocks have one size, and may have hooks.

use super::pools;
use crate::abi::constant;
use crate::kernel::access::Tags;
use crate::{Args, Library, Result, Rule, Sim};
use rustc_hash::FxHashMap;

const ITEM: &str = "pool item";
const LEAST_SIZE: u32 = 8;

#[derive(Clone, Copy)]
struct ItemPool {
    item_size: u32,
    /// How many more items the pool may give out.
    items_left: u32,
    constructor: u32,
    destructor: u32,
}

#[derive(Default)]
struct ItemPools(FxHashMap<u32, ItemPool>);

pub fn add_calls(exec: &mut Library) {
    exec.call("ItemPoolAlloc", 0, allocate).may_fail(0);
    exec.call("ItemPoolFree", 0, async |sim, args| {
        let pool = with_pool(sim, args[0], |pool| *pool)?;
        call_hook(sim, pool.destructor, args[1], constant!(ASOITEM_Destructor)).await?;
        free(sim, args[0], args[1]).await
    });
}

/// The tags for batches and garbage collection have no effect, since each item is a block of its own.
pub async fn create(sim: &Sim, tags: &Tags) -> Result<u32> {
    let value = |tag| tags.get(tag).unwrap_or(0);
    let pool = ItemPool {
        item_size: value(constant!(ASOITEM_ItemSize)),
        items_left: match value(constant!(ASOITEM_MaxSize)) {
            0 => u32::MAX,
            most => most,
        },
        constructor: value(constant!(ASOITEM_Constructor)),
        destructor: value(constant!(ASOITEM_Destructor)),
    };
    if pool.item_size < LEAST_SIZE {
        return Rule::BadArgument.broken("an item pool needs an ASOITEM_ItemSize of 8 or more");
    }
    let is_protected = tags.flag(constant!(ASOITEM_Protected), false);
    let flags = value(constant!(ASOITEM_MFlags));
    let header = pools::create(sim, flags, is_protected, pools::is_shared(tags)).await?;
    if header != 0 {
        sim.with(|all: &mut ItemPools| all.0.insert(header, pool));
    }
    Ok(header)
}

pub fn delete(sim: &Sim, header: u32) -> Result<()> {
    with_pool(sim, header, |_| ())?;
    sim.with(|all: &mut ItemPools| all.0.remove(&header));
    pools::delete(sim, header)
}

fn with_pool<T>(sim: &Sim, header: u32, action: impl FnOnce(&mut ItemPool) -> T) -> Result<T> {
    sim.with(|all: &mut ItemPools| all.0.get_mut(&header).map(action))
        .ok_or_else(|| Rule::BadArgument.fault(format!("there is no item pool at {header:#x}")))
}

/// Returns whether the hook has succeeded, or there is none. Its message is a word with its tag.
async fn call_hook(sim: &Sim, hook: u32, item: u32, tag: u32) -> Result<bool> {
    if hook == 0 {
        return Ok(true);
    }
    let message = sim.allocate_system(4, "hook message");
    sim.write_u32(message, tag)?;
    let result = sim.call_hook(hook, [item, message], None).await?;
    sim.free(message, "hook message").map(|_| result != 0)
}

async fn allocate(sim: &Sim, args: Args) -> Result<u32> {
    let pool = with_pool(sim, args[0], |pool| *pool)?;
    let item = match pool.items_left {
        0 => 0,
        _ => pools::allocate_from(sim, args[0], pool.item_size, ITEM).await?,
    };
    if item == 0 {
        return Ok(0);
    }
    with_pool(sim, args[0], |pool| {
        pool.items_left = pool.items_left.saturating_sub(1)
    })?;
    match call_hook(sim, pool.constructor, item, constant!(ASOITEM_Constructor)).await? {
        true => Ok(item),
        false => free(sim, args[0], item).await,
    }
}

async fn free(sim: &Sim, header: u32, item: u32) -> Result<u32> {
    pools::take_back(sim, header, item).await?;
    sim.free(item, ITEM)?;
    with_pool(sim, header, |pool| pool.items_left += 1).map(|()| 0)
}
