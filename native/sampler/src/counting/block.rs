//! The block of stubs, which stays in memory until reboot.
//!
//! A clone of an interface, or another program's patch, may keep the address of a stub for ever, and
//! a task may sleep in a wrapper long after we have left. So all that their code runs, reads and
//! writes is here, but for the ring of notices, which it touches only while there is a reader. The
//! next run finds the block by its semaphore's name and uses it again: whoever changes this layout
//! or `stubs.s` must change the number in that name.

use core::arch::global_asm;
use core::cell::UnsafeCell;
use core::ffi::CStr;
use core::mem::offset_of;
use core::sync::atomic::{AtomicU16, AtomicU32};

use amiga::system::{Forbid, exec, system};
use amiga::{Error, clock};
use amiga_sys::{
    AVT_Alignment, AVT_ClearWithValue, AVT_Lock, AVT_Type, CACRF_ClearD, CACRF_ClearI, END,
    ExecBase, ExecIFace, InterfaceData, MEMF_EXECUTABLE, SignalSemaphore, TRUE, Task, tag,
};
use hieronymus_capture::{TaskAddress, Word};
use hieronymus_channel::{Counters, semaphore};

const NAME: &CStr = c"Hieronymus stubs 2";

pub const STUBS: usize = 2048;
pub const SITES: usize = 4096;
/// How many notices on files wait before the reader is woken.
const WAKING_NOTICES: usize = 32;
pub const RETURNS: usize = 10;
const NAME_BYTES: usize = 256;
const PAGE_WORDS: usize = 1024;
/// The lowest of the ten bits of a task's address that index `ignored`.
const IGNORED_SHIFT: u32 = 9;
/// Where a routine builds a notice in its stack frame.
const NOTICE: usize = 8;

/// Code and data have pages of their own, because an emulator is slow where they share one.
#[repr(C, align(4096))]
pub struct Block {
    pub code: Code,
    pub shared: Shared,
    pub routes: [Route; STUBS],
    pub sites: [Site; SITES],
}

/// The block's instructions. They are written once, when it is made.
#[repr(C)]
pub struct Code {
    routines: [u32; PAGE_WORDS],
    /// A stub puts the address of its route in r11, and jumps to that route's handler.
    stubs: [[u32; 4]; STUBS],
}

#[repr(C, align(4096))]
pub struct Shared {
    /// By a hash of its address: a task whose calls are not counted, as its address plus 1.
    ignored: [AtomicU32; PAGE_WORDS],
    /// A hash table of the sites: each word is the address of the first in a list, or 0.
    pub buckets: [AtomicU32; PAGE_WORDS],
    /// Lets a later run find the block by name. Nobody obtains it.
    semaphore: UnsafeCell<SignalSemaphore>,
    name: [u8; NAME.count_bytes() + 1],
    exec: u32,
    is_classic: u32,
    /// The addresses of the block's other parts.
    stubs: u32,
    routes: u32,
    sites: u32,
    /// The address of the reader's ring of notices, and one less than its length, a power of two.
    pub notices: AtomicU32,
    pub notice_mask: AtomicU32,
    /// The task that is counting, or 0, and the signals that wake it.
    pub reader: AtomicU32,
    pub signals: AtomicU32,
    pub routes_used: AtomicU32,
    pub sites_used: AtomicU32,
    /// How many notices have been written, and how many taken. The counters wrap.
    pub written: AtomicU32,
    pub taken: AtomicU32,
    /// How many calls have found no room in a table.
    pub lost: AtomicU32,
    /// How many slots of clones could not be patched, because they are protected.
    pub refused: AtomicU32,
}

/// Where one stub leads: through the routines for counting, frames and files, to its target.
#[repr(C)]
pub struct Route {
    /// The target itself while nobody is counting.
    pub handler: AtomicU32,
    pub after_count: AtomicU32,
    pub after_frame: AtomicU32,
    /// What the slot held before. It changes only once that code has been unloaded.
    pub target: AtomicU32,
    /// Tells the target's file from a later one at the same address; 0 if DOS does not track it.
    pub loading: AtomicU32,
    pub position: AtomicU16,
    pub takes_name: AtomicU16,
    shared: u32,
    system: u32,
}

/// The calls of one route from one instruction by one task.
#[repr(C)]
pub struct Site {
    pub count: AtomicU32,
    pub route: AtomicU32,
    pub task: AtomicU32,
    pub return_address: AtomicU32,
    next: AtomicU32,
}

/// One call of a file function, or the end of a game frame.
#[repr(C)]
pub struct Notice {
    pub route: AtomicU32,
    pub task: AtomicU32,
    /// A file's handle. At the end of a frame, the return address.
    pub argument: AtomicU32,
    pub block_size: AtomicU32,
    pub result: AtomicU32,
    /// The time base at the call and at its return, the upper half first.
    pub start: [AtomicU32; 2],
    pub end: [AtomicU32; 2],
    /// How many pairs of words have been filled in.
    pairs: AtomicU16,
    /// How many bytes of `returns` are filled in; 0 at the end of a frame.
    pub return_bytes: AtomicU16,
    pub returns: [AtomicU32; RETURNS],
    pub name: [AtomicU32; NAME_BYTES / 4],
}

/// The routines of `stubs.s`.
#[derive(Clone, Copy)]
pub enum Routine {
    Count,
    Frame,
    File,
    Interface,
}

unsafe extern "C" {
    static hieronymus_stubs_count: u32;
    static hieronymus_stubs_frame: u32;
    static hieronymus_stubs_file: u32;
    static hieronymus_stubs_interface: u32;
    static hieronymus_stubs_end: u32;
}

/// The distance of a label in `stubs.s` from the first.
fn distance(label: *const u32) -> u32 {
    label as u32 - &raw const hieronymus_stubs_count as u32
}

impl Block {
    pub fn find() -> Option<&'static Self> {
        let _alone = Forbid::new();
        let offset = offset_of!(Self, shared) + offset_of!(Shared, semaphore);
        // SAFETY: what has this name is in a block, and a block is never freed.
        unsafe {
            let found = exec().FindSemaphore(NAME.as_ptr().cast());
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
            exec().CacheClearE(
                memory,
                size_of::<Code>() as u32,
                CACRF_ClearD | CACRF_ClearI,
            );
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
        const LIS_R11: u32 = 0x3d60_0000;
        const LWZU_R0_R11: u32 = 0x840b_0000;
        const MTCTR_R0: u32 = 0x7c09_03a6;
        const BCTR: u32 = 0x4e80_0420;
        let words = distance(&raw const hieronymus_stubs_end) as usize / 4;
        // SAFETY: the routines are constant words between these two labels.
        let code = unsafe { core::slice::from_raw_parts(&raw const hieronymus_stubs_count, words) };
        self.code.routines[..words].copy_from_slice(code);
        for (stub, route) in self.code.stubs.iter_mut().zip(&mut self.routes) {
            (route.shared, route.system) = (&raw const self.shared as u32, system().base() as u32);
            let address = &raw const *route as u32;
            let (upper, lower) = (address.wrapping_add(0x8000) >> 16, address & 0xffff);
            *stub = [LIS_R11 | upper, LWZU_R0_R11 | lower, MTCTR_R0, BCTR];
        }
        let shared = &mut self.shared;
        shared.name.copy_from_slice(NAME.to_bytes_with_nul());
        shared.exec = exec().0.as_ptr() as u32;
        shared.is_classic = clock::time_base().is_classic().into();
        shared.stubs = self.code.stubs.as_ptr() as u32;
        shared.routes = self.routes.as_ptr() as u32;
        shared.sites = self.sites.as_ptr() as u32;
    }

    /// The routines and the stubs.
    pub fn words(&self) -> &[u32] {
        // SAFETY: `Code` is nothing but words.
        unsafe { core::slice::from_raw_parts((&raw const self.code).cast(), size_of::<Code>() / 4) }
    }

    pub fn has_code_at(&self, address: u32) -> bool {
        address.wrapping_sub(&raw const self.code as u32) < size_of::<Code>() as u32
    }

    pub fn routine(&self, routine: Routine) -> u32 {
        let label = match routine {
            Routine::Count => &raw const hieronymus_stubs_count,
            Routine::Frame => &raw const hieronymus_stubs_frame,
            Routine::File => &raw const hieronymus_stubs_file,
            Routine::Interface => &raw const hieronymus_stubs_interface,
        };
        self.code.routines.as_ptr() as u32 + distance(label)
    }

    pub fn stub(&self, index: usize) -> u32 {
        self.code.stubs[index].as_ptr() as u32
    }

    /// Where the stub at `address` leads in the end; `None` if no stub is there.
    pub fn target_of(&self, address: u32) -> Option<u32> {
        let index = address.wrapping_sub(self.shared.stubs) as usize / size_of::<[u32; 4]>();
        Some(self.routes.get(index)?.target.get())
    }

    /// What changes with a call: [`Shared::written`], [`Shared::lost`], and each site's count.
    pub fn counters(&'static self) -> Counters {
        let shared = &self.shared;
        // SAFETY: a site begins with its count, and the block is locked.
        unsafe {
            Counters::new(
                [&shared.written, &shared.lost],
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
        && offset_of!(Notice, return_bytes) == offset_of!(Notice, pairs) + 2
        && NOTICE + offset_of!(Notice, returns) <= 56
);

global_asm!(
    include_str!("stubs.s"),
    this_task = const offset_of!(ExecBase, ThisTask),
    stack_lower = const offset_of!(Task, tc_SPLower),
    stack_upper = const offset_of!(Task, tc_SPUpper),
    positive_size = const offset_of!(InterfaceData, PositiveSize),
    disable = const ExecIFace::SLOT_Disable,
    enable = const ExecIFace::SLOT_Enable,
    signal = const ExecIFace::SLOT_Signal,
    set_method = const ExecIFace::SLOT_SetMethod,
    ignored_shift = const IGNORED_SHIFT,
    buckets = const offset_of!(Shared, buckets),
    exec = const offset_of!(Shared, exec),
    is_classic = const offset_of!(Shared, is_classic),
    stubs = const offset_of!(Shared, stubs),
    routes = const offset_of!(Shared, routes),
    sites = const offset_of!(Shared, sites),
    notices = const offset_of!(Shared, notices),
    reader = const offset_of!(Shared, reader),
    signals = const offset_of!(Shared, signals),
    routes_used = const offset_of!(Shared, routes_used),
    sites_used = const offset_of!(Shared, sites_used),
    written = const offset_of!(Shared, written),
    taken = const offset_of!(Shared, taken),
    lost = const offset_of!(Shared, lost),
    refused = const offset_of!(Shared, refused),
    stub_bytes = const size_of::<[u32; 4]>(),
    route_bytes = const size_of::<Route>(),
    after_count = const offset_of!(Route, after_count),
    after_frame = const offset_of!(Route, after_frame),
    target = const offset_of!(Route, target),
    position = const offset_of!(Route, position),
    takes_name = const offset_of!(Route, takes_name),
    shared = const offset_of!(Route, shared),
    system = const offset_of!(Route, system),
    site_count = const SITES,
    site_bytes = const size_of::<Site>(),
    site_route = const offset_of!(Site, route),
    site_task = const offset_of!(Site, task),
    site_return = const offset_of!(Site, return_address),
    site_next = const offset_of!(Site, next),
    notice = const NOTICE,
    notice_mask = const offset_of!(Shared, notice_mask),
    waking_notices = const WAKING_NOTICES,
    notice_bytes = const size_of::<Notice>(),
    notice_route = const NOTICE + offset_of!(Notice, route),
    notice_task = const NOTICE + offset_of!(Notice, task),
    notice_argument = const NOTICE + offset_of!(Notice, argument),
    notice_block_size = const NOTICE + offset_of!(Notice, block_size),
    notice_result = const NOTICE + offset_of!(Notice, result),
    notice_start = const NOTICE + offset_of!(Notice, start),
    notice_end = const NOTICE + offset_of!(Notice, end),
    notice_pairs = const NOTICE + offset_of!(Notice, pairs),
    notice_return_bytes = const NOTICE + offset_of!(Notice, return_bytes),
    notice_returns = const NOTICE + offset_of!(Notice, returns),
    notice_name = const NOTICE + offset_of!(Notice, name),
    head_pairs = const offset_of!(Notice, returns) / 8,
    return_count = const RETURNS,
    name_bytes = const NAME_BYTES,
    file_frame = const (NOTICE + size_of::<Notice>() + 4).next_multiple_of(16),
);
