//! What is added to a few scenarios of a theme once they are drawn.

use super::draw::Dice;
use super::{Heap, Kind, PROBED, PROGRAM, Scenario, Step, Symbols, Task};

/// The quirks and options with which `EVENT` is refused.
const WITHOUT_MONITOR: [&str; 4] = ["silent-monitor", "monitor-busy", "no-monitor", "old-kernel"];
const NOT_WITH_EVENTS: [&str; 2] = ["waits", "source"];

pub fn add(dice: &mut Dice, scenario: &mut Scenario) {
    match scenario.theme.as_str() {
        "mixed" => {
            if dice.chance(0.25) {
                count_events(dice, scenario);
            }
            if dice.chance(0.08) {
                pause(dice, scenario);
            }
            if dice.chance(0.2) {
                probe(scenario);
            }
            if dice.chance(0.25) {
                scenario.run.options.push("memory".into());
                for task in &mut scenario.tasks {
                    allocate(dice, &mut task.round);
                }
            }
            if dice.chance(0.15) {
                fill_stack(dice, scenario);
            }
            if dice.chance(0.3) {
                contend(dice, scenario);
            }
        }
        "last" => {
            if dice.chance(0.15) {
                count_events(dice, scenario);
            }
            if dice.chance(0.15) {
                pause(dice, scenario);
            }
            if dice.chance(0.3) {
                probe(scenario);
            }
        }
        "hitch" if dice.chance(0.4) => scenario.tasks[0].round.push(Kind::EndFrame.alone()),
        _ => {}
    }
}

/// Only these events have a truth: on the simulator each instruction takes one cycle.
fn count_events(dice: &mut Dice, scenario: &mut Scenario) {
    let run = &mut scenario.run;
    if ["x5000", "g3", "g4", "a1222"].contains(&run.machine.as_str())
        && !WITHOUT_MONITOR.iter().any(|it| run.has_quirk(it))
        && NOT_WITH_EVENTS.iter().all(|it| run.option(it).is_none())
    {
        let event = dice.pick(&["event=cycles", "event=instructions"]);
        run.options.push(event.into());
    }
}

/// Has one task use much of its 64 KB of stack, in most runs so briefly that only `MEMORY` finds it.
fn fill_stack(dice: &mut Dice, Scenario { tasks, run, .. }: &mut Scenario) {
    let work = Kind::Call.around([Kind::Work(dice.pick(&[0, 0, 20_000])).alone()]);
    let deep = Kind::LargeFrame(dice.rng.u32(10_000..60_000)).around([work]);
    let period = dice.between(1.0, 300.0) as u32;
    let index = dice.rng.usize(..tasks.len());
    (tasks[index].round).insert(0, Kind::Every(period, period - 1).around([deep]));
    if dice.chance(0.7) && run.option("memory").is_none() {
        run.options.push("memory".into());
    }
}

/// Counts the calls of the program's own functions.
fn probe(Scenario { build, run, .. }: &mut Scenario) {
    if build.symbols != Symbols::Stripped && run.option("count").is_none() {
        let functions = PROBED.join("|");
        run.options
            .push(format!("count={PROGRAM}/({functions})_#?"));
    }
}

/// Has the program's threads take one lock for a part of each round, and follows their waits for it.
fn contend(dice: &mut Dice, Scenario { tasks, run, .. }: &mut Scenario) {
    // The stubs try a lock before they obtain it, so the OS sees other calls than the program makes.
    let counts_exec = run.option("count").is_some_and(|it| it.starts_with("exec"));
    if run.option("waits").is_some() && !counts_exec {
        run.options.push("locks".into());
        for task in tasks.iter_mut().filter(|it| it.starts_at.is_none()) {
            let at = dice.rng.usize(..task.round.len());
            task.round[at] = Kind::Lock(0).around([task.round[at].clone()]);
        }
    }
}

/// Has some steps allocate, of those that may wait and are in the program's own file.
fn allocate(dice: &mut Dice, steps: &mut [Step]) {
    for step in steps {
        if !matches!(
            step.kind,
            Kind::Forbid | Kind::Disable | Kind::Library { .. } | Kind::SharedObject { .. }
        ) {
            allocate(dice, &mut step.body);
        }
        if dice.chance(0.25) {
            let kind = Kind::Allocate {
                from: dice.pick(&[
                    Heap::Vector,
                    Heap::Sized,
                    Heap::Pool,
                    Heap::Object,
                    Heap::Newlib,
                    Heap::Newlib,
                ]),
                size: dice.between(1.0, 3000.0) as u32,
                kept: dice.pick(&[Some(0), Some(0), Some(1), Some(7), Some(200), None]),
            };
            *step = kind.around([step.clone()]);
        }
    }
}

/// Adds a program that does nothing but pause the profile, again and again.
fn pause(dice: &mut Dice, scenario: &mut Scenario) {
    let ticks = scenario.run.seconds * 50.0;
    let mut sleep = || Kind::Delay((ticks * dice.between(0.03, 0.3)) as u32 + 1).alone();
    scenario.tasks.push(Task {
        starts_at: Some(0.0),
        priority: 4,
        ..Task::of([sleep(), sleep(), Kind::Pause.around([sleep()])])
    });
}
