//! The pattern in a stack, and what counts as an overflow.

use std::ops::Range;
use std::sync::atomic::AtomicU32;

use hieronymus_capture::{HeldStack, Pattern, Scan, Word, has_overflowed};

/// The bounds are those of a real process, whose stack begins and ends four bytes into its pages.
const BOUNDS: Range<u32> = 0x1_0004..0x1_3ffc;
const FIRST_FRAME: u32 = 0x1_3fd0;
const POINTER: u32 = 0x1_3800;

/// The four pages of a stack with two frames.
struct Memory {
    words: Vec<AtomicU32>,
    paged_out: Option<u32>,
}

impl Memory {
    fn new() -> Self {
        let memory = Self {
            words: Vec::from_iter((0..0x1000).map(|_| AtomicU32::new(0))),
            paged_out: None,
        };
        memory.set(POINTER, FIRST_FRAME);
        memory
    }

    fn set(&self, address: u32, word: u32) {
        self.words[(address - 0x1_0000) as usize / 4].set(word);
    }

    fn written(&self) -> Vec<u32> {
        let addresses = (0x1_0000..).step_by(4).zip(&self.words);
        let patterns = addresses.filter(|(_, word)| word.get() % 2 == 1);
        patterns.map(|(address, _)| address).collect()
    }

    fn hold<T>(&self, pointer: u32, visit: impl FnOnce(&HeldStack) -> T) -> T {
        let words = |range: Range<u32>| {
            assert!(BOUNDS.start <= range.start && range.end <= BOUNDS.end);
            let [start, end] = [range.start, range.end].map(|it| (it - 0x1_0000) as usize / 4);
            (self.paged_out != Some(range.start & !0xfff)).then(|| &self.words[start..end])
        };
        visit(&HeldStack {
            bounds: BOUNDS,
            pointer,
            words: &words,
        })
    }
}

#[test]
fn a_scan_finds_each_deeper_frame_once() {
    let memory = Memory::new();
    let mut pattern = memory.hold(POINTER, Pattern::write).unwrap();
    let expected = Vec::from_iter((0x1_0020..POINTER - 256).step_by(16));
    assert_eq!(memory.written(), expected);
    let mut scan = || memory.hold(POINTER, |stack| pattern.scan(stack));
    assert_eq!(scan(), Scan::Unchanged);
    for frame in [0x1_3000, 0x1_1230, 0x1_0020] {
        memory.set(frame, POINTER);
        assert_eq!([scan(), scan()], [Scan::Frame(frame), Scan::Unchanged]);
    }
}

#[test]
fn the_data_of_another_owner_is_no_use() {
    let memory = Memory::new();
    let mut pattern = memory.hold(POINTER, Pattern::write).unwrap();
    let mut scan = || memory.hold(POINTER, |stack| pattern.scan(stack));
    memory.set(0x1_1000, 12_345_678);
    assert_eq!(scan(), Scan::Unchanged);
    // Another stack has been here, and has left its frames.
    memory
        .written()
        .iter()
        .for_each(|&at| memory.set(at, at + 16));
    assert_eq!(scan(), Scan::Gone);
}

#[test]
fn the_pattern_ends_at_a_page_that_is_on_the_disk() {
    let mut memory = Memory::new();
    memory.paged_out = Some(0x1_1000);
    memory.set(0x1_1800, POINTER);
    let mut pattern = memory.hold(POINTER, Pattern::write).unwrap();
    assert_eq!(memory.written()[0], 0x1_2000);
    memory.paged_out = None;
    assert_eq!(memory.hold(POINTER, |it| pattern.scan(it)), Scan::Unchanged);
}

#[test]
fn nothing_is_written_unless_r1_is_the_deepest_frame() {
    let refuses = |pointer, links: &[(u32, u32)]| {
        let memory = Memory::new();
        links.iter().for_each(|&(at, to)| memory.set(at, to));
        memory.hold(pointer, Pattern::write).is_none() && memory.written().is_empty()
    };
    for pointer in [0, BOUNDS.start - 20, POINTER + 1, BOUNDS.end + 4, u32::MAX] {
        assert!(refuses(pointer, &[]), "{pointer:#x}");
    }
    // These are coroutines with local arrays for stacks: far from the end, and close to it.
    assert!(refuses(0x1_2000, &[]));
    assert!(refuses(0x1_2000, &[(0x1_2000, 0x1_1000)]));
    assert!(refuses(0x1_3f00, &[(0x1_3f00, 0x1_3fa0)]));
    assert!(!refuses(0x1_2000, &[(0x1_2000, POINTER)]));
}

#[test]
fn an_overflow_is_told_from_other_crashes() {
    const PC: u32 = 0x100;
    const LOAD: u32 = 0x8063_0000; // lwz r3,0(r3)
    const FRAME: u32 = 0x9421_f000; // stwu r1,-4096(r1)
    const LARGE_FRAME: u32 = 0x7c21_016e; // stwux r1,r1,r0
    let overflowed = |pointer: u32, instruction: u32, link: Option<u32>| {
        let mut registers = [0; 32];
        (registers[0], registers[1]) = (40_000_u32.wrapping_neg(), pointer);
        let read = |address| match address {
            PC => Some(instruction),
            _ => link.filter(|_| address == pointer),
        };
        has_overflowed(&BOUNDS, PC, &registers, &read)
    };
    assert!(overflowed(0x1_0010, LOAD, None) && !overflowed(0x1_0800, LOAD, None));
    assert!(overflowed(0x1_0800, FRAME, None) && !overflowed(POINTER, FRAME, None));
    assert!(overflowed(POINTER, LARGE_FRAME, None));
    assert!(overflowed(0xf000, LOAD, Some(POINTER)) && overflowed(0xf000, LOAD, None));
    // A coroutine's stack may lie just below.
    assert!(!overflowed(0xf000, LOAD, Some(0)) && !overflowed(0x2_0000, LOAD, Some(0)));
}
