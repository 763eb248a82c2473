//! Puts stubs into slots, and takes them out again.

use alloc::vec::Vec;
use core::sync::atomic::Ordering::Relaxed;

use amiga::dos::tracking;
use amiga::interfaces::{self, Directory, Listed, Table};
use amiga::ledger::{Held, Order};
use amiga::memory::LockedBytes;
use amiga::signal::{Signal, Signals};
use amiga::system::{Forbid, disabled, system};
use amiga_sys::ExecIFace;
use hashbrown::HashMap;
use hieronymus_capture::{PatchedFunction, Word, Wrapper};
use hieronymus_recording::CountedId;
use rustc_hash::FxBuildHasher;

use super::block::{Block, Notice, Route, Routine, STUBS};
use super::plan::Patch;
use crate::outcome::StartError;

/// How many notices can wait for the collector, which does not run while a program outranks it. They
/// take 2.8 MB.
const MANY_NOTICES: usize = 8192;
/// Without `FILES` and `FRAME`, notices come only from tasks that an earlier run has left in a stub.
const FEW_NOTICES: usize = 64;

/// What a route can be used again for.
#[derive(PartialEq, Eq, Hash)]
struct RouteKey {
    target: u32,
    position: u32,
}

/// A slot that has been given a stub.
struct PatchedSlot {
    interface: Listed,
    position: u32,
    stub: u32,
}

/// The sole use of the block. Dropping it restores the slots.
pub struct Patcher {
    /// It is the first field, so that the stubs stop using the next two before those are freed.
    _claim: Held,
    signal: Signal,
    ring: LockedBytes,
    ring_length: usize,
    pub block: &'static Block,
    /// By route: the function that it leads to, if it is in use.
    patches: Vec<Option<CountedId>>,
    slots: Vec<PatchedSlot>,
    /// How many slots could not be patched.
    failures: u32,
}

impl Patcher {
    /// Takes the block for this run, unless another has it. It makes none of the `patches` yet.
    pub fn claim(patches: &[Patch]) -> Result<Self, StartError> {
        let (signal, block) = (Signal::new()?, Block::find_or_make()?);
        let posts = |Patch { function, .. }: &Patch| {
            let wraps_file = function
                .wrapper
                .is_some_and(|it| it != Wrapper::GetInterface);
            wraps_file || function.frame_rank.is_some()
        };
        let ring_length = match patches.iter().any(posts) {
            true => MANY_NOTICES,
            false => FEW_NOTICES,
        };
        let ring = LockedBytes::new(ring_length * size_of::<Notice>())?;
        let shared = &block.shared;
        let alone = Forbid::new();
        if shared.reader.get() != 0 {
            return Err(StartError::CountingBusy);
        }
        shared.signals.set(signal.signals().bits());
        shared.taken.set(shared.written.get());
        shared.notices.set(ring.as_ptr::<Notice>() as u32);
        shared.notice_mask.set(ring_length as u32 - 1);
        shared.reader.release(system().this_task() as u32);
        drop(alone);
        // SAFETY: the block stays, and the claim ends before its signal and its ring are freed.
        let claim =
            unsafe { Held::new(Order::Interrupt, [&raw const *block as u32, 0, 0], leave)? };
        shared.buckets.iter().for_each(|first| first.set(0));
        block.sites.iter().for_each(|site| site.count.set(0));
        for count in [&shared.sites_used, &shared.lost, &shared.refused] {
            count.set(0);
        }
        Ok(Self {
            _claim: claim,
            signal,
            ring,
            ring_length,
            block,
            patches: alloc::vec![None; STUBS],
            slots: Vec::new(),
            failures: 0,
        })
    }

    /// The ring of notices. Its length is a power of two.
    pub fn notices(&self) -> &[Notice] {
        // SAFETY: the memory has this size, and a notice is nothing but atomic numbers.
        unsafe { core::slice::from_raw_parts(self.ring.as_ptr(), self.ring_length) }
    }

    /// The signal that comes when a game frame has ended, or many notices are waiting.
    pub fn signals(&self) -> Signals {
        self.signal.signals()
    }

    pub fn patch(&mut self, patches: &[Patch]) {
        let block = self.block;
        let used = &block.routes[..block.shared.routes_used.get() as usize];
        let key = |route: &Route| RouteKey {
            target: route.target.get(),
            position: route.position.load(Relaxed).into(),
        };
        let mut routes: HashMap<_, _, FxBuildHasher> = used.iter().map(key).zip(0_u32..).collect();
        let mut reusable = 0..used.len();
        for (id, patch) in (0..).map(CountedId).zip(patches) {
            let old = patch.interface.read(patch.position).unwrap_or(0);
            // A stub of an earlier run is used as it is, because a clone may have it too.
            let target = block.target_of(old).unwrap_or(old);
            let key = RouteKey {
                target,
                position: patch.position,
            };
            let known = routes.get(&key).map(|&index| index as usize);
            let known = known.filter(|&index| block.routes[index].target.get() == target);
            let index = (target != 0).then(|| known.or_else(|| self.new_route(&mut reusable)));
            let Some(index) = index.flatten() else {
                self.failures += 1;
                continue;
            };
            routes.insert(key, index as u32);
            if self.patches[index].is_none() {
                self.patches[index] = Some(id);
                self.connect(index, target, patch);
            }
            let stub = block.stub(index);
            // SAFETY: the stub leads where the slot did, and stays.
            match unsafe { patch.interface.replace(patch.position, old, stub) } {
                true => self.slots.push(PatchedSlot {
                    interface: patch.interface,
                    position: patch.position,
                    stub,
                }),
                false => self.failures += 1,
            }
        }
    }

    /// A route that has never been used, or else one whose target has been unloaded.
    fn new_route(&self, reusable: &mut impl Iterator<Item = usize>) -> Option<usize> {
        let fresh = self.block.shared.routes_used.get() as usize;
        let is_dead = |&index: &usize| {
            let route = &self.block.routes[index];
            ![0, loading(route.target.get())].contains(&route.loading.get())
        };
        (fresh < STUBS)
            .then_some(fresh)
            .or_else(|| reusable.find(is_dead))
    }

    fn connect(&self, index: usize, target: u32, patch: &Patch) {
        let (block, route) = (self.block, &self.block.routes[index]);
        let first = |routine: Option<Routine>, then| routine.map_or(then, |it| block.routine(it));
        let wrapper = patch.function.wrapper.map(|wrapper| match wrapper {
            Wrapper::GetInterface => Routine::Interface,
            _ => Routine::File,
        });
        let after_frame = first(wrapper, target);
        let after_count = first(
            patch.function.frame_rank.map(|_| Routine::Frame),
            after_frame,
        );
        let takes_name = matches!(patch.function.wrapper, Some(Wrapper::Open | Wrapper::Lock));
        route.loading.set(loading(target));
        // The wrapper of `GetInterface` must never see half a route.
        disabled(|| {
            route.target.set(target);
            route.position.store(patch.position as u16, Relaxed);
            route.takes_name.store(takes_name.into(), Relaxed);
            route.after_frame.set(after_frame);
            route.after_count.set(after_count);
            (route.handler).set(first(
                patch.function.is_counted.then_some(Routine::Count),
                after_count,
            ));
            let used = &block.shared.routes_used;
            used.set(used.get().max(index as u32 + 1));
        });
    }

    /// The function that the route at `address` leads to, and where its code begins.
    pub fn patch_of(&self, address: u32) -> Option<(CountedId, u32)> {
        let index = self.block.route_index(address);
        let patch = (*self.patches.get(index)?)?;
        Some((patch, self.block.routes[index].target.get()))
    }

    /// How many slots, of clones too, do not hold their stub.
    pub fn displaced(&self) -> u32 {
        let slots = self.slots.iter();
        let changed = slots.filter(|slot| slot.interface.read(slot.position) != Some(slot.stub));
        changed.count() as u32 + self.failures + self.block.shared.refused.get()
    }
}

fn loading(address: u32) -> u32 {
    tracking::find(address, |code| (code.seglist ^ code.date) | 1).unwrap_or(0)
}

/// Lets every stub pass its calls on, and restores each listed slot that still holds one.
unsafe fn leave([block, ..]: [u32; 3]) {
    // SAFETY: `claim` passed a block. A stub does what its target does, and neither closure waits.
    unsafe {
        let block = &*(block as *const Block);
        for route in &block.routes[..block.shared.routes_used.get() as usize] {
            route.handler.set(route.target.get());
        }
        interfaces::replace_everywhere(&|address| block.target_of(address));
        block.ignore_only([]);
        block.shared.reader.set(0);
    }
}

/// As [`Directory::tables`], with each stub's target in its place.
pub fn unpatched_tables(directory: &Directory, name: &[u8]) -> Vec<Table> {
    let mut tables = directory.tables(name);
    if let Some(block) = (!tables.is_empty()).then(Block::find).flatten() {
        for (_, address) in tables.iter_mut().flat_map(|table| &mut table.slots) {
            *address = block.target_of(*address).unwrap_or(*address);
        }
    }
    tables
}

/// For `selftest`: patches `SetSignal` and calls it so often. Returns how many of those calls were
/// counted, and whether the slot was restored.
pub fn try_counting(calls: u32) -> Result<(u32, bool), StartError> {
    let patch = Patch {
        interface: Listed::exec(),
        position: ExecIFace::SLOT_SetSignal,
        function: PatchedFunction {
            is_counted: true,
            ..PatchedFunction::default()
        },
    };
    let mut patcher = Patcher::claim(core::slice::from_ref(&patch))?;
    let (block, slot) = (patcher.block, || patch.interface.read(patch.position));
    let before = slot().map(|address| block.target_of(address).unwrap_or(address));
    patcher.patch(core::slice::from_ref(&patch));
    (0..calls).for_each(|_| _ = Signals::empty().take());
    let sites = block.sites.iter();
    let ours = sites.filter(|site| site.task.get() == system().this_task() as u32);
    let counted = ours.map(|site| site.count.get()).sum();
    drop(patcher);
    Ok((counted, slot() == before))
}
