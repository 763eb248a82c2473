//! What is added to a few scenarios of a theme once they are drawn.

use super::draw::Dice;
use super::{Kind, PROBED, PROGRAM, Scenario, Symbols, Task};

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

/// Counts the calls of the program's own functions.
fn probe(Scenario { build, run, .. }: &mut Scenario) {
    if build.symbols != Symbols::Stripped && run.option("count").is_none() {
        let functions = PROBED.join("|");
        run.options
            .push(format!("count={PROGRAM}/({functions})_#?"));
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
