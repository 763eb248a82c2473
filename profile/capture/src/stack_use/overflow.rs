//! Tells whether a task has crashed because its stack was full.

use core::ops::Range;

/// How far below its stack one frame is believed to have taken r1.
const JUST_BELOW: u32 = 64 * 1024;
/// With less room than the smallest frame takes, r1 is at the end.
const SMALLEST_FRAME: u32 = 16;

/// `read` gives the word at an address, if there is ordinary memory.
pub fn has_overflowed(
    bounds: &Range<u32>,
    pc: u32,
    registers: &[u32; 32],
    read: &dyn Fn(u32) -> Option<u32>,
) -> bool {
    let pointer = registers[1];
    if bounds.contains(&pointer) {
        // The store that makes a frame leaves r1 as it was if it faults.
        let frame = read(pc).map_or(0, |instruction| frame_bytes(instruction, registers));
        return pointer - bounds.start < frame.max(SMALLEST_FRAME);
    } else if !(bounds.start.saturating_sub(JUST_BELOW)..bounds.start).contains(&pointer) {
        return false;
    }
    // A coroutine's stack may lie there too, but its frames do not lead into the task's.
    let mut frame = pointer;
    while frame < bounds.start {
        match read(frame) {
            None => return frame == pointer,
            Some(next) if next > frame => frame = next,
            Some(_) => return false,
        }
    }
    bounds.contains(&frame)
}

/// The size of the frame that an instruction makes; 0 for all but `stwu` and `stwux` on r1.
fn frame_bytes(instruction: u32, registers: &[u32; 32]) -> u32 {
    let field = |shift: u32| instruction >> shift & 31;
    let step = match (instruction >> 26, instruction >> 1 & 0x3ff) {
        _ if field(16) != 1 => 0,
        (37, _) => (instruction as i16).into(),
        (31, 183) => registers[field(11) as usize].cast_signed(),
        _ => 0,
    };
    step.min(0).unsigned_abs()
}
