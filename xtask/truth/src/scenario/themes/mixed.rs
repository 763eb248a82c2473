//! One to six tasks that do anything.

use super::{Parts, Theme};
use crate::scenario::draw::{Dice, Place, fit};
use crate::scenario::{Ending, Kind, Run, Task};

pub const MIXED: Theme = Theme {
    name: "mixed",
    weight: 68,
    draw: mixed,
};

/// The same for long enough that the flight recorder forgets some epochs.
pub const LAST: Theme = Theme {
    name: "last",
    weight: 0,
    draw: last,
};

fn mixed(dice: &mut Dice) -> Parts {
    let run = dice.run();
    tasks_for(dice, run)
}

fn last(dice: &mut Dice) -> Parts {
    let (usual, seconds) = (dice.run(), dice.between(4.0, 9.0));
    let mut run = Run {
        rate: usual.rate.min(1000),
        options: usual.options,
        ..dice.plain_run(seconds)
    };
    (run.options).push(format!("last={:.2}", dice.between(0.8, 4.5)));
    tasks_for(dice, run)
}

fn tasks_for(dice: &mut Dice, mut run: Run) -> Parts {
    let count = dice.pick(&[1, 1, 2, 2, 3, 4, 5, 6]);
    let has_zones = dice.chance(0.4);
    let tasks = Vec::from_iter((0..count).map(|index| task(dice, index, has_zones, &run)));
    let has = |kind: Kind| tasks.iter().any(|task| task.has(|it| *it == kind));
    if has(Kind::WaitTof) && !has(Kind::EndFrame) && dice.chance(0.6) {
        let frame = dice.pick(&["frame=auto", "frame=graphics.library/WaitTOF"]);
        run.options.push(frame.into());
    }
    (dice.build(), tasks, run)
}

fn task(dice: &mut Dice, index: usize, has_zones: bool, run: &Run) -> Task {
    let is_program = index > 0 && dice.chance(0.4);
    let priority = dice.pick(&[0, 0, 0, 0, -1, -5, 1, 3]);
    let place = Place {
        has_zones,
        depth: if index < 2 { 3 } else { 2 },
        ..Place::TASK
    };
    let mut round = dice.steps(place);
    round.push(Kind::Call.around([Kind::Work(dice.rng.u32(100..3000)).alone()]));
    let sleeps = priority > 0 || dice.chance(0.6);
    let wanted = dice.between(0.0001, if sleeps { 0.015 } else { 0.05 });
    let mut seconds = fit(&mut round, wanted, run);
    if sleeps {
        // A task above the shell's priority must leave time for the profiler to start.
        let ticks = (seconds * if priority > 0 { 250.0 } else { 25.0 }).ceil() as u32;
        let sleep = match ticks == 1 && dice.chance(0.4) {
            true => Kind::WaitTof,
            false => Kind::Delay(ticks),
        };
        round.push(Kind::Call.around([sleep.alone()]));
        seconds += f64::from(ticks) / 50.0;
    }
    let rounds = (run.seconds / seconds).ceil() as u32;
    if has_zones && rounds < 1000 && dice.chance(0.6) {
        round.push(Kind::EndFrame.alone());
    }
    if has_zones && dice.chance(0.5) {
        let period = rounds / dice.rng.u32(1..6) + 1;
        let mark = Kind::Mark(index as u8).alone();
        round.push(Kind::Every(period, period / 2).around([mark]));
    }
    if has_zones && dice.chance(0.1) {
        round.push(Kind::StrayZoneEnd.alone());
    }
    let last = dice.rng.u32(rounds / 4..=rounds) + 1;
    Task {
        starts_at: is_program.then(|| dice.pick(&[0.0, 0.0, 0.2, 0.4])),
        priority,
        start_up: Vec::new(),
        round,
        ending: match dice.rng.u32(..20) {
            ..3 => Ending::Returns(last),
            3 => Ending::Crashes(last),
            _ => Ending::Never,
        },
    }
}
