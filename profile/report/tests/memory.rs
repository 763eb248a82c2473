//! Memory goes by the stacks, and not by the length of the run.

use std::fmt;

use hieronymus_catalogs::English;
use hieronymus_recording::*;
use hieronymus_report::{Format, Options, Profile, render};
use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const FUNCTIONS: u32 = 1000;
/// The bytes of the samples that are kept with their times, to judge phases by.
const HISTORY: usize = 128 * 1024;

struct Nowhere;

impl fmt::Write for Nowhere {
    fn write_str(&mut self, _: &str) -> fmt::Result {
        Ok(())
    }
}

/// The most bytes in use for a run and its report. One stack in eight has callers of its own, and
/// the rest are other instructions of its function.
fn peak(options: &Options, stacks: u32, seconds: u32, frames: bool) -> usize {
    let before = HEAP.current_usage();
    HEAP.reset_peak_usage();
    let mut state = 1_u64;
    let mut random = |below: u32| {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (state >> 33) as u32 % below
    };
    let (mut profile, module, task) = (Profile::new(options), ModuleId(1), TaskId(0));
    let (mut callers, mut function) = (StackId::EMPTY, 0);
    for id in 1..=stacks {
        if id % 8 == 1 {
            (callers, function) = (StackId(random(id)), random(FUNCTIONS));
        }
        let frame = Frame {
            module,
            offset: function * 256 + id % 8 * 4,
        };
        profile.add(Event::Stack(Stack {
            id: StackId(id),
            callers,
            frame,
        }));
    }
    for slot in 0..seconds * 1000 {
        let (time, stack) = (u64::from(slot) * 1000, StackId(1 + slot % stacks));
        profile.add(Event::Sample(Sample {
            time,
            task,
            stack,
            weight: 1,
            flags: SampleFlags::empty(),
        }));
        if frames && random(16) == 0 {
            profile.add(Event::Mark(Mark {
                time,
                kind: MarkKind::FrameEnd(task),
            }));
        }
    }
    let function = |at| Function {
        start: at * 256,
        size: 256,
        name: format!("f{at}"),
        ..Function::default()
    };
    let functions = (0..FUNCTIONS).map(function).collect();
    drop(profile.sampled_offsets());
    profile.add(Event::Names(Box::new(Names {
        module,
        functions,
        ..Names::default()
    })));
    render(&profile, options, &English, &mut Nowhere, &mut Nowhere).unwrap();
    HEAP.peak_usage() - before
}

/// One test, because the heap is counted for all threads together.
#[test]
fn memory_is_bounded() {
    let text = Options::default();
    let folded = Options {
        format: Format::Folded,
        ..Options::default()
    };
    let spikes = Options {
        spikes: true,
        ..Options::default()
    };
    for (name, bytes, limit) in [
        (
            "150,000 stacks, text",
            peak(&text, 150_000, 150, false),
            3_500_000,
        ),
        (
            "150,000 stacks, folded",
            peak(&folded, 150_000, 150, false),
            3_700_000 + HISTORY,
        ),
        (
            "1,000 stacks, 600 s",
            peak(&text, 1000, 600, false),
            250_000 + HISTORY,
        ),
        (
            "1,000 stacks, 300 s, frames",
            peak(&text, 1000, 300, true),
            1_000_000,
        ),
        (
            "1,000 stacks, 300 s, spikes",
            peak(&spikes, 1000, 300, false),
            2_500_000,
        ),
    ] {
        println!("{name}: {bytes} bytes");
        assert!(bytes <= limit, "{name}: {bytes} bytes");
    }
}
