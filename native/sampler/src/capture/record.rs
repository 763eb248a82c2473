//! One capture: a few registers, and the saved return addresses of a stack.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use amiga::debug::{RegisterReader, Registers};
use amiga::task::Alive;
use hieronymus_recording::SampleFlags;

/// Who had the CPU, and when.
#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
pub struct Tick {
    /// Of the time base.
    pub time: u64,
    /// The task's address, which is only a claim: the task may have ended since.
    pub task: u32,
    pub weight: u32,
    pub flags: SampleFlags,
}

/// Why a record has no more callers.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Ending {
    /// It has them all.
    Whole,
    /// The chain goes on.
    Cut,
    /// The chain leads outside the task's stack.
    Broken,
    /// The task was gone, so there are no registers either.
    TaskEnded,
}

/// The fixed part of a record. The chain words follow it.
#[repr(C)]
pub struct Head {
    pub tick: Tick,
    pub registers: Registers,
    pub ending: Ending,
    /// Of the whole record.
    bytes: u32,
}

const HEAD_BYTES: u32 = size_of::<Head>() as u32;

/// A record that has been written.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub head: &'a Head,
    /// The word at offset 4 of each frame, innermost first. The first may be stale.
    pub chain: &'a [u32],
}

/// How far a stack is followed, in pairs of frames.
#[derive(Clone, Copy)]
pub struct Reach(u32);

impl Reach {
    pub const NONE: Self = Self(0);

    /// Enough for `depth` frames, beside two stale words and the launcher's frames.
    pub fn for_depth(depth: u32) -> Self {
        Self(if depth == 0 { 0 } else { depth.div_ceil(2) + 3 })
    }

    /// The size of the largest record.
    pub fn bytes(self) -> u32 {
        HEAD_BYTES + 8 * self.0
    }
}

impl Head {
    #[inline(always)]
    pub fn bytes(&self) -> u32 {
        self.bytes
    }

    /// # Safety
    /// `at` must hold a record, which stays as it is for `'a`.
    #[inline(always)]
    pub unsafe fn record<'a>(at: *const Self) -> Record<'a> {
        // SAFETY: `write` put that many words after the head.
        unsafe {
            Record {
                head: &*at,
                chain: {
                    core::hint::assert_unchecked((*at).bytes.is_multiple_of(4));
                    let words = ((*at).bytes - HEAD_BYTES) / 4;
                    core::slice::from_raw_parts(at.add(1).cast(), words as usize)
                },
            }
        }
    }

    /// Finishes a record that has its tick, but neither registers nor a chain.
    ///
    /// # Safety
    /// `at` must have room for a head.
    #[inline(always)]
    pub unsafe fn end_bare(at: *mut Self, ending: Ending) {
        // SAFETY: passed on to the caller. Registers are only numbers, and the ring began zeroed.
        unsafe { ((*at).registers.pc, (*at).ending, (*at).bytes) = (0, ending, HEAD_BYTES) }
    }

    /// Writes a record. Of `stack`, it reads only from the stack pointer up to `readable_end`.
    ///
    /// # Safety
    /// `at` must have room for `reach.bytes()`, and that part of the stack must be readable.
    #[inline(always)]
    pub unsafe fn write(
        at: *mut Self,
        tick: Tick,
        registers: Registers,
        stack: Range<u32>,
        readable_end: u32,
        reach: Reach,
    ) {
        // SAFETY: passed on to the caller.
        unsafe {
            ((*at).tick, (*at).registers) = (tick, registers);
            Self::write_chain(at, registers.sp, stack, readable_end, reach);
        }
    }

    /// Finishes a record whose tick and registers are there.
    ///
    /// # Safety
    /// As for [`write`](Self::write).
    #[inline(always)]
    pub unsafe fn write_chain(
        at: *mut Self,
        sp: u32,
        stack: Range<u32>,
        readable_end: u32,
        reach: Reach,
    ) {
        /// A task's first frame lies this close to the end of its stack.
        const TOP_BYTES: u32 = 256;
        // SAFETY: the walk starts at an aligned frame inside the readable part, and stays there.
        unsafe {
            if reach.0 == 0 {
                return ((*at).bytes, (*at).ending) = (HEAD_BYTES, Ending::Whole);
            } else if !sp.is_multiple_of(8) || sp <= stack.start || sp | 7 >= readable_end {
                core::hint::cold_path();
                return ((*at).bytes, (*at).ending) = (HEAD_BYTES, Ending::Broken);
            }
            let walk = ppc_asm::walk(sp, (readable_end - 8) & !3, at.add(1).cast(), reach.0);
            (*at).bytes = walk.end as u32 - at as u32;
            if walk.next == 0 {
                (*at).ending = Ending::Whole;
                return;
            }
            core::hint::cold_path();
            let goes_on =
                walk.next.is_multiple_of(4) && walk.next > walk.last && walk.next < stack.end;
            // A first frame may point back into the stack that its launcher has swapped out.
            let is_first = !stack.contains(&walk.next) && stack.end - walk.last <= TOP_BYTES;
            (*at).ending = match (goes_on, is_first) {
                (true, _) => Ending::Cut,
                (_, true) => Ending::Whole,
                _ => Ending::Broken,
            };
        }
    }
}

/// Captures tasks that are not running, from an ordinary task.
pub struct Inspector {
    buffer: Vec<u32>,
    reach: Reach,
    reader: RegisterReader,
}

impl Inspector {
    /// The result must be dropped before the debugger.
    pub fn new(debugger: &amiga::debug::Debugger, depth: u32) -> Self {
        let reach = Reach::for_depth(depth);
        // SAFETY: the kernel's own interfaces never go away, so a late use would do no harm.
        let reader = unsafe { debugger.register_reader() };
        Self {
            buffer: vec![0; reach.bytes() as usize / 4],
            reach,
            reader,
        }
    }

    pub fn capture(&mut self, task: Alive) -> Option<Record<'_>> {
        let registers = self.reader.read(task)?;
        let tick = Tick {
            task: task.address(),
            ..Tick::default()
        };
        let at = self.buffer.as_mut_ptr().cast();
        // SAFETY: the buffer is large enough, and a task that is alive has its stack.
        unsafe {
            Head::write(
                at,
                tick,
                registers,
                task.stack(),
                task.stack().end,
                self.reach,
            );
            Some(Head::record(at))
        }
    }
}
