//! Copies the return addresses of a stack, checking every pointer before it is followed.

use core::ops::Range;
use core::sync::atomic::AtomicU32;

use amiga::paging::{PAGE_BYTES, Paging};
use amiga::task::{Alive, State};
use hieronymus_capture::{Ending, FIRST_FRAME_BYTES, Record, Registers, Tick};
use hieronymus_recording::{ReturnAddress, RuntimeAddress};

/// How far above r1 a stack is followed if the OS does not know its bounds.
const FOREIGN_STACK_BYTES: u32 = 1 << 20;

#[inline]
pub fn registers(raw: amiga::debug::Registers) -> Registers {
    Registers {
        pc: RuntimeAddress(raw.pc),
        lr: ReturnAddress(raw.lr),
        ctr: ReturnAddress(raw.ctr),
        r0: ReturnAddress(raw.r0),
        r12: ReturnAddress(raw.r12),
        sp: raw.sp,
        ..Registers::default()
    }
}

/// It is 0 for the last page of memory, where no stack lies.
#[inline]
pub fn page_end(address: u32) -> u32 {
    (address | (PAGE_BYTES - 1)).wrapping_add(1)
}

/// Fills `chain` from the frame at `sp` outwards. Returns its length, and why it ends.
///
/// # Safety
/// For each frame inside `stack`, memory must be readable from there up to `readable_end(frame)`.
#[inline]
pub unsafe fn walk(
    chain: &[AtomicU32],
    sp: u32,
    stack: Range<u32>,
    readable_end: impl Fn(u32) -> u32,
) -> (usize, Ending) {
    if chain.is_empty() {
        return (0, Ending::Whole);
    } else if !sp.is_multiple_of(8) || sp <= stack.start || sp | 7 >= stack.end {
        return (0, Ending::Broken);
    }
    let (mut frame, mut length) = (sp, 0);
    loop {
        let (end, pairs) = (
            readable_end(frame).min(stack.end),
            (chain.len() - length) / 2,
        );
        if pairs == 0 || end < frame + 8 {
            return (length, Ending::Cut);
        }
        let first = chain.as_ptr().cast_mut().cast::<u32>();
        // SAFETY: the frame is aligned and readable, and the chain has room for so many pairs.
        let walk = unsafe { ppc_asm::walk(frame, (end - 8) & !3, first.add(length), pairs as u32) };
        length = (walk.end.addr() - first.addr()) / 4;
        if walk.next == 0 {
            return (length, Ending::Whole);
        }
        core::hint::cold_path();
        if !walk.next.is_multiple_of(4) || walk.next <= walk.last || walk.next > stack.end - 8 {
            // A first frame may point back into the stack that its launcher has swapped out.
            let is_first =
                !stack.contains(&walk.next) && stack.end - walk.last <= FIRST_FRAME_BYTES;
            return (
                length,
                if is_first {
                    Ending::Whole
                } else {
                    Ending::Broken
                },
            );
        }
        frame = walk.next;
    }
}

/// How long it takes to walk so many frames, by `now`. They are made up, and at most 64.
pub fn time_walk(frames: usize, now: impl Fn() -> u64) -> u64 {
    const MOST: usize = 64;
    #[repr(align(8))]
    struct Stack([[u32; 2]; MOST + 2]);

    let mut stack = Stack([[0; 2]; MOST + 2]);
    let base = stack.0.as_mut_ptr().expose_provenance() as u32;
    for (index, frame) in (2..).zip(&mut stack.0[1..frames.min(MOST)]) {
        frame[0] = base + 8 * index;
    }
    let chain = [const { AtomicU32::new(0) }; MOST + 2];
    let bounds = base..base + size_of_val(core::hint::black_box(&stack)) as u32;
    let start = now();
    // SAFETY: those are the bounds of an array.
    core::hint::black_box(unsafe { walk(&chain, base + 8, bounds, |_| u32::MAX) });
    now() - start
}

/// Writes the record of a task that is not running, or of one that has ended. It reads no page
/// that may be on the disk, because waiting for it would let the task end.
#[inline]
pub fn write_task<'a>(
    room: Record<'a>,
    tick: Tick,
    task: Option<(Alive, amiga::debug::Registers)>,
    paging: Paging,
    is_resident: impl Fn(u32) -> Option<bool>,
) -> Record<'a> {
    let Some((task, raw)) = task else {
        return room.write(tick, Registers::default(), |_| (0, Ending::TaskEnded));
    };
    let readable_end = |frame: u32| {
        // A task that has only lost the CPU was using the page of its r1 a moment ago.
        let was_in_use = || task.state() == State::Ready && page_end(frame) == page_end(raw.sp);
        match paging.is_off() {
            true => u32::MAX,
            false if is_resident(frame).unwrap_or_else(was_in_use) => page_end(frame),
            false => 0,
        }
    };
    let stack = task.stack();
    room.write(tick, registers(raw).on_stack(&stack), |chain| {
        // SAFETY: a task that is alive has its stack, and those pages of it are in memory.
        match unsafe { walk(chain, raw.sp, stack, readable_end) } {
            (0, Ending::Broken) => walk_foreign(chain, raw.sp, paging),
            found => found,
        }
    })
}

/// For an r1 outside its task's stack: a coroutine's, one that has overflowed, or no stack at all.
/// The MMU is asked about every page, and only rising links near r1 are followed. The caller holds
/// `Forbid()`, so no page can go meanwhile.
#[cold]
#[inline(never)]
fn walk_foreign(chain: &[AtomicU32], sp: u32, paging: Paging) -> (usize, Ending) {
    let readable_end = |frame: u32| match paging.is_plain_memory(frame) {
        true => page_end(frame),
        false => 0,
    };
    let near = sp.saturating_sub(1)..sp.saturating_add(FOREIGN_STACK_BYTES);
    // SAFETY: the MMU has just said that each of those pages is ordinary memory.
    match unsafe { walk(chain, sp, near, readable_end) } {
        (length, Ending::Whole) => (length, Ending::Foreign),
        (length, Ending::Cut) if length + 2 > chain.len() => (length, Ending::Cut),
        (length, _) => (length, Ending::Broken),
    }
}
