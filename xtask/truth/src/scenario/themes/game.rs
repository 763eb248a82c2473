//! A game with a steady loop: beside busy tasks, with a crash, a hitch or a menu.

use super::{Parts, Theme};
use crate::scenario::draw::Dice;
use crate::scenario::source::{HITCH, SCENE};
use crate::scenario::{Ending, Kind, Run, Step, Task};

pub const NEIGHBOURS: Theme = Theme {
    name: "busy-neighbours",
    weight: 4,
    draw: neighbours,
};
pub const HITCHES: Theme = Theme {
    name: "hitch",
    weight: 5,
    draw: hitches,
};
pub const SCENES: Theme = Theme {
    name: "scenes",
    weight: 2,
    draw: scenes,
};
pub const FAST_FRAMES: Theme = Theme {
    name: "fast-frames",
    weight: 2,
    draw: fast_frames,
};

pub const TRIGGER: Theme = Theme {
    name: "trigger",
    weight: 0,
    draw: trigger,
};

pub const CRASH: Theme = Theme {
    name: "crash",
    weight: 1,
    draw: crash,
};

fn work(run: &Run, name: &str, seconds: f64) -> Step {
    Kind::Named(name.into()).around([Kind::Burn(run.instructions(seconds)).alone()])
}

fn neighbours(dice: &mut Dice) -> Parts {
    let mut run = dice.plain_run(2.5);
    run.options.extend(dice.chance(0.5).then(|| "waits".into()));
    let draw = Kind::Zone(0).around([work(&run, "draw", dice.between(0.002, 0.01))]);
    let mut tasks = vec![Task::of([
        Kind::Delay(1).alone(),
        draw,
        Kind::EndFrame.alone(),
    ])];
    let busy = Task {
        starts_at: Some(0.0),
        ..Task::of([Kind::Call.around([Kind::Burn(100_000).alone()])])
    };
    tasks.extend(vec![busy; dice.rng.usize(1..=3)]);
    (dice.build(), tasks, run)
}

/// Frames that are all alike, and so short that a turn of the collector's shows in them.
fn fast_frames(dice: &mut Dice) -> Parts {
    let run = dice.plain_run(1.5);
    let draw = Kind::Zone(0).around([work(&run, "draw", dice.between(0.002, 0.01))]);
    (
        dice.build(),
        vec![Task::of([draw, Kind::EndFrame.alone()])],
        run,
    )
}

fn crash(dice: &mut Dice) -> Parts {
    let mut run = dice.plain_run(1.5);
    run.options.push("binary=app".into());
    let task = Task {
        ending: Ending::Crashes(dice.rng.u32(25..50)),
        ..Task::of([work(&run, "play", 0.004), Kind::WaitTof.alone()])
    };
    (dice.build(), vec![task], run)
}

/// A window of spikes is 50 ms at this rate, so the threshold is 20 ms.
fn spiky_run(dice: &mut Dice, seconds: f64) -> Run {
    let mut run = Run {
        rate: 500,
        ..dice.plain_run(seconds)
    };
    run.options
        .extend(dice.chance(0.25).then(|| "waits".into()));
    run
}

fn hitches(dice: &mut Dice) -> Parts {
    let run = spiky_run(dice, 3.5);
    let seconds = if dice.chance(0.6) {
        dice.between(0.041, 0.2)
    } else {
        dice.between(0.003, 0.009)
    };
    let hitch = Kind::Every(dice.rng.u32(80..200), dice.rng.u32(30..70))
        .around([work(&run, HITCH, seconds)]);
    let round = [
        work(&run, "play", dice.between(0.002, 0.008)),
        hitch,
        Kind::WaitTof.alone(),
    ];
    (dice.build(), vec![Task::of(round)], run)
}

/// A hitch comes once, and is over the limit or not.
fn trigger(dice: &mut Dice) -> Parts {
    let mut run = spiky_run(dice, 8.0);
    let seconds = dice.between(0.02, 0.4);
    let hitch = Kind::Every(1000, dice.rng.u32(30..400)).around([work(&run, HITCH, seconds)]);
    let play = work(&run, "play", dice.between(0.002, 0.008));
    let mut round = vec![play, hitch, Kind::WaitTof.alone()];
    match dice.pick(&[None, Some("auto"), Some("graphics.library/WaitTOF")]) {
        Some(frame) => run.options.push(format!("frame={frame}")),
        None => round.push(Kind::EndFrame.alone()),
    }
    let last = format!("last={:.2}", dice.between(2.0, 5.0));
    run.options.extend([last, "trigger=60".into()]);
    (dice.build(), vec![Task::of(round)], run)
}

/// Beyond 31 seconds the profiler no longer keeps every window, so some runs are that long.
fn scenes(dice: &mut Dice) -> Parts {
    let seconds = if dice.chance(0.3) { 90 } else { 6 };
    let mut run = spiky_run(dice, f64::from(seconds));
    run.options.retain(|_| seconds < 31);
    let (frames, menu) = (60 * seconds * 3 / 4, 60 * seconds / 6);
    let scenes = [
        work(&run, "play", 0.007),
        work(&run, SCENE, dice.pick(&[0.007, 0.014])),
    ];
    let hitch = Kind::Every(60 * seconds, frames / 3).around([work(&run, HITCH, 0.08)]);
    let round = [
        Kind::Scenes(frames, menu).around(scenes),
        hitch,
        Kind::WaitTof.alone(),
    ];
    (dice.build(), vec![Task::of(round)], run)
}
