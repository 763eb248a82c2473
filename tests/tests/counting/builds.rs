//! Different builds of the profiler in one boot.

use std::fs;

use hieronymus_tests::{Run, guest_file};

use crate::guests::{calls, machine, program};

const BUSY: &str = "Another Hieronymus is counting";

/// The profiler with other stubs: two instructions of the wrapper have changed places.
fn other_build(mut file: Vec<u8>) -> Vec<u8> {
    // mr r22,r4 and mr r21,r5
    let pair = [0x7c96_2378_u32, 0x7cb5_2b78]
        .map(u32::to_be_bytes)
        .concat();
    // mr r20,r30
    let found = [&pair[..], &0x7fd4_f378_u32.to_be_bytes()].concat();
    let places = file
        .windows(found.len())
        .enumerate()
        .filter(|it| it.1 == found);
    let [at] = Vec::from_iter(places.map(|it| it.0))[..] else {
        panic!("the stubs no longer have these instructions, once");
    };
    file[at..][..pair.len()].rotate_left(4);
    file
}

fn drive(scene: &str) -> Run {
    let profiler = fs::read(guest_file("hieronymus")).unwrap();
    let sim = (machine().file("hieronymus", &profiler)).file("other", other_build(profiler));
    let sim = sim.program(&program("builds")).option("--mips", 30);
    let run = sim.start("caller now probe.library 1").args(scene).run();
    assert!(!run.stderr.contains("crashed"), "{run}");
    run.success()
}

fn counted(run: &Run, recording: &str) -> u64 {
    calls(&run.drawer.host(["report", recording]).success(), "`slot 4").0
}

#[test]
fn each_build_has_a_block_of_its_own_and_finds_it_again() {
    let run = drive("turns");
    assert_eq!([counted(&run, "a.rec"), counted(&run, "b.rec")], [100, 200]);
}

#[test]
fn two_builds_never_patch_at_once() {
    assert_eq!(counted(&drive("once").notes(BUSY), "a.rec"), 123);
}

#[test]
fn the_first_release_is_kept_out_and_keeps_us_out() {
    drive("first").notes(BUSY);
}
