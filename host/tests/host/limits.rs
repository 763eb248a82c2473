//! A small file that would need gigabytes is refused.

use std::process::Command;

use hieronymus_recording::{Encoder, Sample, SampleFlags, StackId};

use crate::bad_input::COMMANDS;
use crate::files::gzip;
use crate::host;
use crate::script::{GAME, Script};

fn of_depth(frames: usize) -> Script {
    let mut script = Script::new();
    script.spend(&vec!["draw"; frames].join(";"), 10);
    script
}

#[test]
fn every_command_takes_a_stack_at_the_limit_and_refuses_a_deeper_one() {
    let drawer = of_depth(4000).drawer();
    drawer.write("deep.rec", of_depth(4001).bytes());
    for line in COMMANDS {
        host(&drawer, &line.replace('@', "run.rec")).success();
        let run = host(&drawer, &line.replace('@', "deep.rec")).returns(10);
        run.notes("deep.rec has a stack of over 4000 frames");
    }
}

/// Whole chunks of a million samples, all at second 5.
fn million_samples() -> Vec<u8> {
    let mut encoder = Encoder::new();
    encoder.take();
    for _ in 0..1_000_000 {
        encoder.add_sample(&Sample {
            time: 5_000_000,
            task: GAME,
            stack: StackId(1),
            weight: 1,
            flags: SampleFlags::empty(),
        });
    }
    encoder.take()
}

#[test]
fn a_gzipped_file_that_unpacks_to_far_more_is_refused() {
    let script = Script::usual();
    let drawer = script.drawer();
    let bomb = [
        gzip(&script.parts()[0]),
        gzip(&million_samples()).repeat(300),
    ];
    drawer.write("bomb.gz", bomb.concat());
    for line in ["report bomb.gz", "view bomb.gz"] {
        let run = host(&drawer, line).returns(10);
        run.notes("over 100 times its size").notes("gunzip");
    }
}

#[cfg(unix)]
#[test]
fn too_many_samples_are_refused_before_any_is_kept() {
    let script = Script::usual();
    let drawer = script.drawer();
    let [during, _] = script.parts();
    drawer.write("long.rec", [during, million_samples().repeat(51)].concat());
    let limited = "ulimit -v 500000; exec \"$0\" view long.rec";
    let program = env!("CARGO_BIN_EXE_hieronymus-host");
    let run = drawer.run(Command::new("sh").args(["-c", limited, program]));
    run.returns(10).notes("over 50 million").notes("--until");
}
