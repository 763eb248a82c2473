//! The block of stubs, which stays in memory until reboot.
//!
//! A clone of an interface, or another program's patch, may keep the address of a stub for ever, and
//! a task may sleep in a wrapper long after we have left. So all that their code runs, reads and
//! writes is here, but for the ring of notices, which it touches only while there is a reader. The
//! next run finds the block by its semaphore's name and uses it again. That name has a checksum of
//! the code and the layout, so a build in which either differs makes a block of its own.

use core::cell::UnsafeCell;
use core::ffi::CStr;
use core::mem::offset_of;
use core::sync::atomic::{AtomicU16, AtomicU32};

use amiga::Error;
use amiga::system::{Forbid, exec, system};
use amiga_sys::{
    AVT_Alignment, AVT_ClearWithValue, AVT_Lock, AVT_Type, CACRF_ClearD, CACRF_ClearI, END,
    MEMF_EXECUTABLE, SignalSemaphore, TRUE, tag,
};
use hieronymus_capture::{TaskAddress, Word};
use hieronymus_channel::{Counters, semaphore};

use super::claim::Claim;
use super::routines::{self, CODE_STUB_WORDS, Routine, SLOT_STUB_WORDS};

/// The checksum takes the place of the zeros.
const NAME: [u8; 26] = *b"Hieronymus stubs 00000000\0";

/// How many slots can be patched, and how many first instructions.
pub const STUBS: usize = 2048;
pub const CODE_STUBS: usize = 2048;
/// What follows a code stub: the displaced instruction and the branch back.
pub const TAIL_WORDS: usize = 4;
/// The most callers that a counted call keeps.
pub const COUNT_RETURNS: usize = 13;
/// Only the first sites can have several callers, and the last have none.
pub const DEEP_SITES: usize = 3584;
pub const DIRECT_SITES: usize = DEEP_SITES + 4096;
pub const SITES: usize = DIRECT_SITES + 512;
pub const BUCKET_BITS: u32 = 12;
pub const LAST_SUM_BITS: u32 = 8;
/// The lowest of the ten bits of a task's address that index `ignored`.
pub const IGNORED_SHIFT: u32 = 9;
pub const PAGE_WORDS: usize = 1024;

/// Code and data have pages of their own, because an emulator is slow where they share one.
#[repr(C, align(4096))]
pub struct Block {
    pub code: Code,
    pub shared: Shared,
    /// Those of the slots' stubs, and then those of the code stubs.
    pub routes: [Route; STUBS + CODE_STUBS],
    pub sites: [Site; SITES],
    returns: [[AtomicU32; COUNT_RETURNS]; DEEP_SITES],
    pub claim: Claim,
}

/// The block's instructions. Only the tails change once it has been made.
#[repr(C)]
pub struct Code {
    routines: [u32; PAGE_WORDS],
    slot_stubs: [[u32; SLOT_STUB_WORDS]; STUBS],
    code_stubs: [CodeStub; CODE_STUBS],
}

#[repr(C)]
struct CodeStub {
    entry: [u32; CODE_STUB_WORDS],
    tail: [AtomicU32; TAIL_WORDS],
}

#[repr(C, align(4096))]
pub struct Shared {
    /// By a hash of its address: a task whose calls are not counted, as its address plus 1.
    pub ignored: [AtomicU32; PAGE_WORDS],
    /// A hash table of the sites: each word is the address of the first in a list, or 0.
    pub buckets: [AtomicU32; 1 << BUCKET_BITS],
    /// By a hash of route, task and subject: the value of `written` when a sum was last begun.
    pub last_sums: [AtomicU32; 1 << LAST_SUM_BITS],
    /// Lets a later run find the block by name. Nobody obtains it.
    semaphore: UnsafeCell<SignalSemaphore>,
    name: [u8; NAME.len()],
    pub exec: u32,
    /// Spreads a hash over its upper bits.
    pub hash_factor: u32,
    /// The addresses of the block's other parts.
    pub routines: u32,
    pub slot_stubs: u32,
    pub routes: u32,
    pub sites: u32,
    /// The task that reads notices, or 0, the signals that wake it, and the address of its ring.
    pub reader: AtomicU32,
    pub signals: AtomicU32,
    pub ring: AtomicU32,
    /// How many bytes of notices have been written, and how many taken. The counters wrap.
    pub written: AtomicU32,
    pub taken: AtomicU32,
    /// The notices before this value of `written` take no more calls.
    pub sealed: AtomicU32,
    pub slot_routes_used: AtomicU32,
    pub code_routes_used: AtomicU32,
    pub sites_used: AtomicU32,
    /// How many calls have found no room in a table.
    pub lost: AtomicU32,
    /// How many slots of clones could not be patched, because they are protected, and how many
    /// listed ones had lost their stub for a while.
    pub refused: AtomicU32,
}

/// Where one stub leads: through its actions and its wrapper, to its target.
#[repr(C)]
pub struct Route {
    /// Where a slot's stub jumps to. It is the target itself while nobody is counting.
    pub handler: AtomicU32,
    /// Where the calls of an ignored task go, and where the others go after the actions.
    pub bypass: AtomicU32,
    pub after_entry: AtomicU32,
    /// What the slot held before, or a code stub's tail.
    pub target: AtomicU32,
    /// Where the function begins. It changes only once that code has been unloaded.
    pub entry: AtomicU32,
    /// Tells the function's file from a later one at the same address; 0 if DOS does not track it.
    pub loading: AtomicU32,
    /// The [`flags`](routines::flags) for a function's entry; 0 while nobody is counting.
    pub actions: AtomicU32,
    /// Those for its wrapper. They stay, like the offsets below, for tasks that are still in it.
    pub signature: AtomicU32,
    /// The value of `written` when a sum of all its calls was last begun.
    pub last_sum: AtomicU32,
    pub shared: u32,
    pub system: u32,
    pub position: AtomicU16,
    /// Offsets among the arguments: of the subject, of what tells the size, and of a variable list.
    pub subject: AtomicU16,
    pub size_argument: AtomicU16,
    pub list: AtomicU16,
    /// The slot of the function of DOS that gives the path of the result, or 0.
    pub namer: AtomicU16,
    /// 1 if the slot is one of contexts. Its `target` is 0 until the first of them has been made.
    pub is_of_contexts: AtomicU16,
}

/// The calls of one route by one task, through one chain of callers.
#[repr(C)]
pub struct Site {
    pub count: AtomicU32,
    pub route: AtomicU32,
    pub task: AtomicU32,
    pub shape: AtomicU32,
    pub next: AtomicU32,
    /// The address of the word before its return addresses.
    pub before_returns: u32,
    /// The return address of a site that is not a deep one. It is 0 if there was no room for any.
    only_return: AtomicU32,
}

/// The bytes that a chain of return addresses has, plus [`Shape::IS_WHOLE`].
#[derive(Clone, Copy)]
pub struct Shape(pub u32);

impl Shape {
    /// The chain reaches the end of its stack.
    pub const IS_WHOLE: u32 = 1;

    pub fn length(self) -> usize {
        self.0 as usize / 4
    }

    pub fn is_whole(self) -> bool {
        self.0 & Self::IS_WHOLE != 0
    }
}

/// What the routines do not have among their instructions.
const LAYOUT: [usize; 9] = [
    size_of::<Block>(),
    offset_of!(Block, shared),
    offset_of!(Block, claim),
    offset_of!(Code, code_stubs),
    offset_of!(Shared, semaphore),
    offset_of!(Shared, code_routes_used),
    offset_of!(Route, entry),
    offset_of!(Route, loading),
    TAIL_WORDS,
];

fn name() -> [u8; NAME.len()] {
    static CHECKSUM: AtomicU32 = AtomicU32::new(0);
    if CHECKSUM.get() == 0 {
        let mut crc = crc32fast::Hasher::new();
        crc.update(env!("CARGO_PKG_VERSION").as_bytes());
        crc.update(LAYOUT.map(usize::to_be_bytes).as_flattened());
        crc.update(routines::bytes());
        CHECKSUM.set(crc.finalize());
    }
    let mut name = NAME;
    for (digit, shift) in name.iter_mut().rev().skip(1).zip((0..32).step_by(4)) {
        *digit = b"0123456789abcdef"[CHECKSUM.get() as usize >> shift & 15];
    }
    name
}

fn clear_caches<T>(code: &T) {
    let (start, bytes) = (&raw const *code, size_of::<T>() as u32);
    // SAFETY: the call changes no memory.
    unsafe { exec().CacheClearE(start as _, bytes, CACRF_ClearD | CACRF_ClearI) };
}

impl Block {
    pub fn find() -> Option<&'static Self> {
        let (name, _alone) = (name(), Forbid::new());
        let offset = offset_of!(Self, shared) + offset_of!(Shared, semaphore);
        // SAFETY: what has this name is in a block of this layout, and a block is never freed.
        unsafe {
            let found = exec().FindSemaphore(name.as_ptr().cast());
            (!found.is_null()).then(|| &*found.byte_sub(offset).cast())
        }
    }

    pub fn find_or_make() -> amiga::Result<&'static Self> {
        if let Some(block) = Self::find() {
            return Ok(block);
        }
        let tags = [
            tag(AVT_Type, MEMF_EXECUTABLE),
            tag(AVT_Lock, TRUE),
            tag(AVT_Alignment, align_of::<Self>() as u32),
            tag(AVT_ClearWithValue, 0),
            END,
        ];
        // SAFETY: zeros are an empty block, which is ours alone until it is published. Another run
        // may have published one while the allocation waited.
        unsafe {
            let memory = exec().AllocVecTagList(size_of::<Self>() as u32, tags.as_ptr());
            let block = memory.cast::<Self>().as_mut().ok_or(Error::Memory)?;
            block.fill();
            clear_caches(&block.code);
            let _alone = Forbid::new();
            if let Some(other) = Self::find() {
                exec().FreeVec(memory);
                return Ok(other);
            }
            let block: &'static Self = block;
            let name = CStr::from_bytes_with_nul_unchecked(&block.shared.name);
            semaphore::publish(block.shared.semaphore.get(), name);
            Ok(block)
        }
    }

    fn fill(&mut self) {
        let (shared, system) = (&raw const self.shared as u32, system().base() as u32);
        self.shared.routines = self.code.routines.as_ptr() as u32;
        self.code.routines[..routines::words().len()].copy_from_slice(routines::words());
        for route in &mut self.routes {
            (route.shared, route.system) = (shared, system);
        }
        let callee = self.routine(Routine::Code);
        let mut routes = self.routes.iter().map(|route| &raw const *route as u32);
        for (stub, route) in self.code.slot_stubs.iter_mut().zip(&mut routes) {
            routines::write_slot_stub(stub, route);
        }
        for (stub, route) in self.code.code_stubs.iter_mut().zip(routes) {
            routines::write_code_stub(&mut stub.entry, route, callee);
        }
        for (index, site) in self.sites.iter_mut().enumerate() {
            let deep = self.returns.get(index).map(|returns| &returns[0]);
            site.before_returns = deep.unwrap_or(&site.only_return).as_ptr() as u32 - 4;
        }
        let shared = &mut self.shared;
        shared.name = name();
        shared.exec = exec().0.as_ptr() as u32;
        shared.hash_factor = 0x9e37_79b1;
        shared.slot_stubs = self.code.slot_stubs.as_ptr() as u32;
        shared.routes = self.routes.as_ptr() as u32;
        shared.sites = self.sites.as_ptr() as u32;
        self.claim.fill(shared.sites);
    }

    /// The routines and the stubs.
    pub fn words(&self) -> &[u32] {
        // SAFETY: `Code` is nothing but words. Only the task that has the claim writes tails.
        unsafe { core::slice::from_raw_parts((&raw const self.code).cast(), size_of::<Code>() / 4) }
    }

    pub fn has_code_at(&self, address: u32) -> bool {
        address.wrapping_sub(&raw const self.code as u32) < size_of::<Code>() as u32
    }

    pub fn routine(&self, routine: Routine) -> u32 {
        self.shared.routines + routine.offset()
    }

    /// The address of the stub of the route with this index.
    pub fn stub(&self, index: usize) -> u32 {
        match index.checked_sub(STUBS) {
            None => self.code.slot_stubs[index].as_ptr() as u32,
            Some(index) => self.code.code_stubs[index].entry.as_ptr() as u32,
        }
    }

    /// The tail of the code stub of the route with this index.
    pub fn tail(&self, index: usize) -> &[AtomicU32; TAIL_WORDS] {
        &self.code.code_stubs[index - STUBS].tail
    }

    /// No task may be on its way through that stub.
    pub fn set_tail(&self, index: usize, words: [u32; TAIL_WORDS]) {
        let tail = self.tail(index);
        tail.iter().zip(words).for_each(|(to, word)| to.set(word));
        clear_caches(tail);
    }

    /// Where the slot's stub at `address` leads in the end; `None` if no such stub is there.
    pub fn target_of(&self, address: u32) -> Option<u32> {
        let index = address.wrapping_sub(self.shared.slot_stubs) as usize / (4 * SLOT_STUB_WORDS);
        Some(self.routes[..STUBS].get(index)?.target.get())
    }

    /// The function that the code stub at `address` is for, and its tail; `None` if no such stub is there.
    pub fn entry_of(&self, address: u32) -> Option<(u32, [u32; TAIL_WORDS])> {
        let offset = address.wrapping_sub(self.stub(STUBS)) as usize;
        let index = STUBS + offset / size_of::<CodeStub>();
        let entry = self.routes.get(index)?.entry.get();
        (self.stub(index) == address).then(|| (entry, self.tail(index).each_ref().map(Word::get)))
    }

    /// The tail that `address` is in, if any, and the index of that word.
    pub fn tail_at(&self, address: u32) -> Option<(usize, &[AtomicU32; TAIL_WORDS])> {
        let offset = address.wrapping_sub(self.stub(STUBS)) as usize;
        let stub = self.code.code_stubs.get(offset / size_of::<CodeStub>())?;
        let word = (offset % size_of::<CodeStub>() / 4).checked_sub(CODE_STUB_WORDS)?;
        Some((word, &stub.tail))
    }

    /// The routes of slots that have ever been used.
    pub fn slot_routes(&self) -> &[Route] {
        &self.routes[..self.shared.slot_routes_used.get() as usize]
    }

    /// The same for code stubs. The first has the index [`STUBS`].
    pub fn code_routes(&self) -> &[Route] {
        &self.routes[STUBS..][..self.shared.code_routes_used.get() as usize]
    }

    /// The room that a site has for return addresses.
    pub fn returns(&self, site: usize) -> &[AtomicU32] {
        let only = || core::slice::from_ref(&self.sites[site].only_return);
        self.returns
            .get(site)
            .map(|deep| &deep[..])
            .unwrap_or_else(only)
    }

    /// What changes with a call: [`Shared::written`], [`Shared::lost`], and each site's count.
    pub fn counters(&'static self) -> Counters {
        let shared = &self.shared;
        // SAFETY: a site begins with its count, and the block is locked.
        unsafe {
            Counters::new(
                [&shared.written, &shared.lost],
                &shared.sealed,
                &self.sites,
                &shared.sites_used,
            )
        }
    }

    /// The index of the route at `address`. It may be out of bounds.
    pub fn route_index(&self, address: u32) -> usize {
        address.wrapping_sub(self.shared.routes) as usize / size_of::<Route>()
    }

    /// Makes the stubs pass these tasks' calls on uncounted, and no others. Of two that have the same
    /// entry, the earlier is counted all the same.
    pub fn ignore_only(&self, tasks: impl IntoIterator<Item = TaskAddress>) {
        let ignored = &self.shared.ignored;
        ignored.iter().for_each(|entry| entry.set(0));
        for TaskAddress(task) in tasks {
            ignored[(task >> IGNORED_SHIFT) as usize % PAGE_WORDS].set(task + 1);
        }
    }
}

const _: () = assert!(
    offset_of!(Shared, ignored) == 0
        && offset_of!(Route, handler) == 0
        && offset_of!(Site, count) == 0
);
