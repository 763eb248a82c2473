//! The kinds of scenario. Each file draws one or a few.

mod causes;
mod game;
mod mixed;

use super::draw::Dice;
use super::{Build, Run, Scenario, Task, twists};

/// What a theme draws.
type Parts = (Build, Vec<Task>, Run);

struct Theme {
    name: &'static str,
    /// Of the sum of all these, so many seeds have this theme.
    weight: u32,
    draw: fn(&mut Dice) -> Parts,
}

const THEMES: &[Theme] = &[
    mixed::MIXED,
    game::CRASH,
    causes::RUNNING,
    causes::OFF_CPU,
    causes::FILES,
    causes::PHASE,
    game::NEIGHBOURS,
    game::FAST_FRAMES,
    game::HITCHES,
    game::SCENES,
];

pub fn draw(seed: u64) -> Scenario {
    let mut dice = Dice::new(seed);
    let tickets = THEMES.iter().flat_map(|it| (0..it.weight).map(move |_| it));
    let theme = dice.pick(&Vec::from_iter(tickets));
    // A theme with a weight would give nearly every seed another scenario.
    let theme = if seed.is_multiple_of(25) {
        &causes::MEMORY
    } else if seed % 25 == 14 {
        &mixed::LAST
    } else if seed % 50 == 16 {
        &game::TRIGGER
    } else {
        theme
    };
    let (build, tasks, run) = (theme.draw)(&mut dice);
    let mut scenario = Scenario {
        seed,
        theme: theme.name.into(),
        build,
        tasks,
        run,
        view: dice.view(),
    };
    twists::add(&mut dice, &mut scenario);
    scenario
}
