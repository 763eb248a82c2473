//! The callers of code that cannot be read.

use std::sync::atomic::AtomicU32;

use hieronymus_capture::{Ending, Record, Registers, Resolver, Tick, Word};
use hieronymus_recording::{ReturnAddress, RuntimeAddress, SampleFlags};

use crate::machine::{BLR, Machine, Reader};

const GAME: u32 = 0x2_0000;
const GENERATED: u32 = 0x9_0000;
/// Where each function's call returns to. `main` calls `play`, that calls `dispatch`, and the other two
/// call through a pointer.
const MAIN: u32 = GAME + 0x10;
const PLAY: u32 = GAME + 0x34;
const DISPATCH: u32 = GAME + 0x58;
const OTHER: u32 = GAME + 0x7c;

fn stack(flags: SampleFlags, lr: u32, chain: &[u32]) -> String {
    const CALL_NEXT: u32 = 0x4800_0019;
    const BCTRL: u32 = 0x4e80_0421;
    let function = |call| {
        let prologue = [0x9421_fff0, 0x7c08_02a6, 0x9001_0014];
        let epilogue = [0x8001_0014, 0x7c08_03a6, 0x3821_0010, BLR, 0x6000_0000];
        [&prologue[..], &[call], &epilogue].concat()
    };
    let (machine, mut reader) = (Machine::default(), Reader::default());
    let code = [CALL_NEXT, CALL_NEXT, BCTRL, BCTRL].map(function).concat();
    machine.load("game", GAME, code);
    let words = Vec::from_iter((0..Record::words_for(8)).map(|_| AtomicU32::new(0)));
    let tick = Tick {
        flags,
        ..Tick::default()
    };
    let registers = Registers {
        pc: RuntimeAddress(GENERATED),
        lr: ReturnAddress(lr),
        ..Registers::default()
    };
    let record = (Record::room(&words).unwrap()).write(tick, registers, |room| {
        (room[1..].iter().zip(chain)).for_each(|(word, &address)| word.set(address));
        (1 + chain.len(), Ending::Whole)
    });
    let id = Resolver::new(machine, 8, 1000).stack(record, false, &mut reader.out);
    let names = [
        (MAIN, "main"),
        (PLAY, "play"),
        (DISPATCH, "dispatch"),
        (OTHER, "other"),
    ];
    names
        .iter()
        .fold(reader.stack(id).join(";"), |text, (at, name)| {
            text.replace(&format!("game+{:#x}", at - 4 - GAME), name)
        })
}

#[test]
fn a_stale_word_is_no_caller_of_generated_code() {
    const WHOLE: &str = "main;play;dispatch;?untracked";
    for (lr, chain, expected) in [
        // No frame; a frame with LR saved; and after a call of its own.
        (DISPATCH, &[PLAY, MAIN][..], WHOLE),
        (DISPATCH, &[DISPATCH, PLAY, MAIN], WHOLE),
        (GENERATED + 8, &[DISPATCH, PLAY, MAIN], WHOLE),
        // A frame in which LR is not saved.
        (DISPATCH, &[DISPATCH + 4, PLAY, MAIN], WHOLE),
        (DISPATCH, &[OTHER, PLAY, MAIN], WHOLE),
        // Nothing tells whether these are stale.
        (
            OTHER,
            &[MAIN, DISPATCH, PLAY],
            "play;dispatch;?caller;other;?untracked",
        ),
        (
            GENERATED + 8,
            &[OTHER, DISPATCH, PLAY],
            "play;dispatch;?caller;?untracked",
        ),
        (OTHER, &[DISPATCH], "?caller;other;?untracked"),
    ] {
        assert_eq!(stack(SampleFlags::empty(), lr, chain), expected);
    }
}

#[test]
fn a_stale_word_is_no_caller_for_the_stack_source() {
    for (first, expected) in [(DISPATCH, "main;play;dispatch"), (OTHER, "main;play")] {
        assert_eq!(stack(SampleFlags::NO_PC, 0, &[first, PLAY, MAIN]), expected);
    }
}
