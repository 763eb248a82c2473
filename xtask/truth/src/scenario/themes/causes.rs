//! A program with the cause of one finding, well above its threshold or well below, or with
//! something that only looks like one.

use super::{Parts, Theme};
use crate::scenario::draw::Dice;
use crate::scenario::source::{FLOAT_LOOP, START_UP};
use crate::scenario::{Build, Ending, Heap, Kind, MEMORY_CAUSE, Run, Start, Step, Task};

pub const RUNNING: Theme = Theme {
    name: "running-cause",
    weight: 8,
    draw: running,
};
pub const OFF_CPU: Theme = Theme {
    name: "waiting-cause",
    weight: 4,
    draw: off_cpu,
};
pub const FILES: Theme = Theme {
    name: "file-cause",
    weight: 4,
    draw: files,
};
pub const PHASE: Theme = Theme {
    name: "slow-start",
    weight: 2,
    draw: slow_start,
};

pub const MEMORY: Theme = Theme {
    name: MEMORY_CAUSE,
    weight: 0,
    draw: memory,
};

/// The share of the time that a cause gets: over twice its threshold, or under half.
fn planted(dice: &mut Dice, threshold: f64) -> f64 {
    threshold
        * if dice.chance(0.6) {
            dice.between(2.1, 2.6)
        } else {
            dice.between(0.25, 0.47)
        }
}

fn optimised(dice: &mut Dice) -> Build {
    Build {
        level: dice.pick(&["1", "2", "3", "s"]).into(),
        ..dice.build()
    }
}

/// A run on a slow CPU, since short calls are dear to simulate.
fn slow_run(dice: &mut Dice, seconds: f64, options: &[&str]) -> Run {
    Run {
        mips: dice.rng.u32(20..40),
        options: Vec::from_iter(options.iter().map(|&it| it.into())),
        ..dice.plain_run(seconds)
    }
}

fn running(dice: &mut Dice) -> Parts {
    let mut run = slow_run(dice, 0.6, &[]);
    let round = f64::from(run.instructions(dice.between(0.002, 0.02)));
    let cause = dice.rng.u32(..7);
    let threshold = [0.2, 0.2, 0.25, 0.1, 0.1, 0.2, 0.2][cause as usize];
    let amount = (round * planted(dice, threshold)) as u32;
    let work = [Kind::Work(amount).alone()];
    let step = match cause {
        0 => {
            let build = Build {
                level: "0".into(),
                is_cpp: false,
                ..dice.build()
            };
            Kind::Library {
                unloads: false,
                build,
            }
            .around(work)
        }
        1 => Kind::Call.around([Kind::Copy(amount).alone()]),
        2 => Kind::Call.around([Kind::Poll(amount).alone()]),
        3 => {
            run.machine = dice.pick(&["a1222", "a1222", "g4"]).into();
            Kind::Named(FLOAT_LOOP.into()).around([Kind::Float(amount).alone()])
        }
        4 => Kind::Call.around([Kind::Forbid.around(work)]),
        // These two are no cause.
        5 => Kind::Named("select".into()).around([Kind::Call.around(work)]),
        _ => Kind::Alloca.around([Kind::CountDown(amount).alone()]),
    };
    let rest = Kind::Call.around([Kind::Work(round as u32 - amount).alone()]);
    (optimised(dice), vec![Task::of([step, rest])], run)
}

fn off_cpu(dice: &mut Dice) -> Parts {
    let chosen = dice.pick(&[&["waits", "binary=app"][..], &["waits"]]);
    let mut run = slow_run(dice, 1.2, chosen);
    if chosen.len() == 1 {
        run.start = Start::Run;
    }
    let work = |seconds| Kind::Call.around([Kind::Burn(run.instructions(seconds)).alone()]);
    let sleep = |ticks| Kind::Call.around([Kind::Delay(ticks).alone()]);
    let tasks = match dice.rng.u32(..4) {
        0 => vec![Task::of([work(0.02), sleep(25)])],
        1 => vec![Task::of([work(0.9), sleep(12)])],
        // A game that sleeps between its frames.
        2 => vec![Task::of([
            work(0.003),
            dice.pick(&[sleep(1), Kind::WaitTof.alone()]),
        ])],
        _ => {
            let share = planted(dice, 0.25);
            let rival = Task {
                starts_at: Some(0.0),
                priority: 1,
                ..Task::of([work(0.02 * share / (1.0 - share)), sleep(1)])
            };
            vec![Task::of([work(0.01)]), rival]
        }
    };
    (optimised(dice), tasks, run)
}

fn files(dice: &mut Dice) -> Parts {
    let mut run = slow_run(dice, 1.0, &["files"]);
    run.start = Start::Run;
    run.quirks.retain(|it| it != "slow-disk");
    let read_of = |file, blocks, size, seeks| {
        Kind::Read {
            file,
            blocks,
            size,
            seeks,
        }
        .alone()
    };
    let read = |blocks, size, seeks| read_of(0, blocks, size, seeks);
    let repeated = |times: f64, step: Step| Kind::Repeat(times as u32).around([step]);
    let step = match dice.rng.u32(..6) {
        0 => read(planted(dice, 1000.0) as u32, 4, false),
        1 => read(planted(dice, 1000.0) as u32, 1024, true),
        2 => repeated(planted(dice, 50.0), read(8, 2048, false)),
        4 => {
            let blocks = planted(dice, 1000.0) as u32;
            Kind::Write { blocks, size: 6 }.alone()
        }
        5 => {
            // Neither file alone is sure of a finding.
            let half = planted(dice, 500.0) as u32;
            Kind::Repeat(1).around([0, 1].map(|file| read_of(file, half, 4, false)))
        }
        _ => {
            // A failed open takes long enough only if it waits for the disk, or is tried very often.
            let tries = Kind::OpenMissing(0).alone();
            let times = if dice.chance(0.6) { 1200.0 } else { 20.0 };
            repeated(times, tries)
        }
    };
    let task = Task {
        start_up: vec![Kind::Call.around([step])],
        ..Task::of([Kind::Call.around([Kind::Burn(100_000).alone()])])
    };
    (optimised(dice), vec![task], run)
}

/// A game of 60 frames a second, or a loop that does little but allocate.
fn memory(dice: &mut Dice) -> Parts {
    let mut run = slow_run(dice, 4.5, &["memory"]);
    (run.start, run.mips) = (Start::Run, 20);
    let allocate = |from, size: f64, kept| {
        let size = size.round() as u32;
        Kind::Call.around([Kind::Allocate { from, size, kept }.alone()])
    };
    let from = dice.pick(&[Heap::Vector, Heap::Sized, Heap::Newlib]);
    // That heap doubles its blocks.
    let a_frame = if from == Heap::Newlib { 120.0 } else { 60.0 };
    let cause = match dice.rng.u32(..6) {
        0 | 1 => allocate(from, planted(dice, 1024.0) / a_frame, None),
        2 => {
            let period = (60.0 / planted(dice, 2.0)) as u32;
            Kind::Every(period, 0).around([allocate(Heap::Object, 0.0, None)])
        }
        // A cache, which is full after a second or two.
        3 => allocate(from, 1000.0, Some(dice.rng.u8(40..140))),
        _ => {
            // An allocation and its free take some 2,300 instructions on the simulator.
            let share = planted(dice, 0.1);
            run.seconds = if share > 0.1 { 2.0 } else { run.seconds };
            let rest = Kind::Burn((2300.0 / share - 3000.0) as u32).alone();
            let round = [allocate(from, 64.0, Some(0)), Kind::Call.around([rest])];
            return (optimised(dice), vec![Task::of(round)], run);
        }
    };
    let work = Kind::Call.around([Kind::Burn(run.instructions(0.001)).alone()]);
    let task = Task {
        ending: dice.pick(&[Ending::Never, Ending::Returns(240)]),
        ..Task::of([cause, work, Kind::WaitTof.alone()])
    };
    (optimised(dice), vec![task], run)
}

/// A cause that fills the start, and is small in the whole run.
fn slow_start(dice: &mut Dice) -> Parts {
    let mut run = slow_run(dice, 9.0, &[]);
    (run.start, run.rate, run.mips) = (Start::Run, 250, 20);
    let burn = |seconds| Kind::Burn(run.instructions(seconds)).alone();
    let cause = match dice.chance(0.5) {
        true => Kind::Copy(run.instructions(0.006)).alone(),
        false => Kind::Forbid.around([burn(0.004)]),
    };
    let loading = Kind::Repeat(115).around([cause, burn(0.006)]);
    let task = Task {
        start_up: vec![Kind::Named(START_UP.into()).around([loading])],
        ..Task::of([Kind::Call.around([burn(0.01)]), Kind::WaitTof.alone()])
    };
    (optimised(dice), vec![task], run)
}
