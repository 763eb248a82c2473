//! `SPIKES` lists a scene whole or not at all, and finds the hitches in and beside it.

use hieronymus_recording::*;
use hieronymus_report::{Options, Resolved};

use crate::script::{IDLE, Script};

const SECOND: Micros = 1_000_000;

/// Frames of some work and some sleep, in microseconds.
#[derive(Clone, Copy, Debug)]
struct Rhythm(Micros, Micros);

#[derive(Clone, Copy, Debug)]
struct Game {
    seed: u64,
    seconds: u64,
    play: Rhythm,
    menu: Rhythm,
    /// The menu is shown for the last seconds of each period.
    period: u64,
    menu_seconds: u64,
    /// Each hitch's second and length.
    hitches: &'static [(u64, Micros)],
}

const GAME: Game = Game {
    seed: 0,
    seconds: 30,
    play: Rhythm(8000, 20_000),
    menu: Rhythm(8000, 20_000),
    period: 25,
    menu_seconds: 4,
    hitches: &[(10, 100_000), (23, 60_000)],
};

impl Game {
    /// The start, length and main culprit of each spike, as they are listed.
    fn spikes(self) -> Vec<(Micros, Micros, String)> {
        let mut script = Script::new();
        (0..self.seed).for_each(|_| _ = script.random(2));
        let (game, idle) = (script.program("game"), script.role("idle", TaskRole::Idle));
        let mut hitches = self.hitches.iter().peekable();
        while script.now < self.seconds * SECOND {
            let second = script.now / SECOND;
            let (stack, Rhythm(work, sleep)) = match second % self.period {
                at if at >= self.period - self.menu_seconds => ("main > menu", self.menu),
                _ => ("main > play", self.play),
            };
            if let Some(&(_, length)) = hitches.next_if(|it| it.0 == second) {
                script.run(game, "main > collect_garbage", length);
            }
            let work = work * (95 + script.random(10)) / 100;
            script.run(game, stack, work);
            script.run(idle, IDLE, sleep);
        }
        let options = Options {
            spikes: true,
            ..Options::default()
        };
        let profile = script.finish().profile(&options);
        let resolved = Resolved::new(&profile, &options);
        let spikes = resolved.spikes(0).unwrap().longest.into_iter();
        Vec::from_iter(spikes.map(|spike| {
            let function = spike.culprits.first().and_then(|it| it.path.last());
            let name = function.map_or("", |&id| resolved.functions[id].symbol);
            (spike.start, spike.length, name.into())
        }))
    }

    /// The spikes must be all of the menus if they are `listed`, and then the hitches.
    #[track_caller]
    fn check(self, listed: bool) {
        let mut spikes = self.spikes();
        let context = format!("{self:?}\n{spikes:?}");
        assert!(spikes.is_sorted_by(|a, b| a.1 >= b.1), "{context}");
        let menus = (1..=self.seconds / self.period)
            .filter(|_| listed)
            .map(|round| {
                let start = round * self.period - self.menu_seconds;
                (start, self.menu_seconds * SECOND, "menu", SECOND / 2)
            });
        let hitches = (self.hitches.iter()).map(|it| (it.0, it.1, "collect_garbage", 50_000));
        for (second, length, name, error) in menus.chain(hitches) {
            let at = spikes.iter().position(|it| {
                it.0.abs_diff(second * SECOND) < error + 150_000
                    && it.1.abs_diff(length) < error
                    && it.2 == name
            });
            spikes.remove(at.unwrap_or_else(|| panic!("no {name} at {second} s: {context}")));
        }
        assert!(spikes.is_empty(), "{context}");
    }
}

const LONG: Game = Game {
    seconds: 240,
    period: 112,
    menu_seconds: 14,
    hitches: &[(50, 100_000), (105, 60_000), (150, 40_000)],
    ..GAME
};

#[test]
fn a_scene_that_is_no_more_work_is_not_listed_but_the_hitches_are() {
    for (seed, rhythm) in (0..).zip([
        Rhythm(8000, 20_000),
        Rhythm(11_000, 5667),
        Rhythm(17_000, 83_000),
    ]) {
        for game in [GAME, LONG] {
            Game {
                seed,
                play: rhythm,
                menu: rhythm,
                ..game
            }
            .check(false);
        }
    }
}

#[test]
fn a_heavier_scene_is_listed_whole() {
    for (seed, menu) in (0..).zip([
        Rhythm(20_000, 20_000),
        Rhythm(70_000, 60_000),
        Rhythm(10_000, 0),
    ]) {
        for game in [GAME, LONG] {
            Game { seed, menu, ..game }.check(true);
        }
    }
}

/// The threshold is 20 ms.
#[test]
fn a_hitch_is_found_at_twice_the_threshold_and_never_at_half() {
    for seed in 0..12 {
        let game = Game {
            seed,
            seconds: 8,
            menu_seconds: 0,
            play: Rhythm(2000 + seed * 1300, 16_667 - seed * 1300),
            hitches: &[(2, 40_000), (4, 40_000), (6, 40_000)],
            ..GAME
        };
        game.check(false);
        let slight = Game {
            hitches: &[(2, 9900), (4, 9900), (6, 9900)],
            ..game
        };
        assert_eq!(slight.spikes(), [], "{seed}");
    }
}

/// Frames of up to a quarter of a second, with any share of work in up to four functions.
#[test]
fn no_steady_rhythm_has_spikes() {
    let options = Options {
        spikes: true,
        ..Options::default()
    };
    let mut wrong = Vec::new();
    for seed in 0..60 {
        let mut script = Script::new();
        (0..seed).for_each(|_| _ = script.random(2));
        let (game, idle) = (script.program("game"), script.role("idle", TaskRole::Idle));
        let longest = [5000, 20_000, 50_000][seed % 3];
        let steps = [0; 5].map(|_| script.random(longest) * script.random(4).min(1));
        while script.now < 5 * SECOND {
            for (step, name) in steps.iter().zip(["a", "b", "c", "d"]) {
                let time = step * (95 + script.random(10)) / 100;
                script.run(game, &format!("main > {name}"), time);
            }
            script.run(idle, IDLE, steps[4] + 1);
        }
        let profile = script.finish().profile(&options);
        let spikes = Resolved::new(&profile, &options).spikes(0).unwrap();
        wrong.extend((spikes.found != 0).then(|| (steps, spikes.found, spikes.longest[0].length)));
    }
    assert!(wrong.is_empty(), "{wrong:?}");
}
