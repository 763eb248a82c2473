//! The random parts that themes put together.

use super::{Build, Kind, Run, Start, Step, Symbols, View};
use fastrand::Rng;

const MACHINES: [&str; 8] = [
    "x5000", "g3", "g4", "sam440", "sam460", "x1000", "a1222", "qemu",
];

/// Every quirk that bears on a run in which nothing is made to fail.
const QUIRKS: &str = "silent-monitor monitor-busy no-monitor fast-transitions supervisor-monitor \
    native-interrupts stale-spreg swap page-fault-waits old-kernel nest-count-zero \
    interrupt-on-task-stack nested-interrupts allocation-waits no-time-base-speed clock-set-back \
    time-base-wrap null-elf-handle bare-names untracked-so segment-ordinals segment-headers \
    skewed-ranges tracked-kickstart kickstart-symbols slow-disk null-debug-strings \
    preempted-first priority-keeps-place";

/// These three bound what a run costs to simulate. A call of a function is one unit of effort.
const MOST_INSTRUCTIONS: f64 = 150e6;
const MOST_SAMPLES: f64 = 3000.0;
const MOST_EFFORT: f64 = 60_000.0;

/// The libraries and shared objects of a scenario, each of which takes a compilation.
const MOST_UNITS: u32 = 2;

/// What the code at some place may do.
#[derive(Clone, Copy)]
pub struct Place {
    pub depth: u32,
    /// Whether it is in the program's own file, which has the interfaces and the contexts.
    pub in_program: bool,
    /// Whether it may call the OS. Under `Forbid()` it may not.
    pub calls_os: bool,
    /// Whether it may take a lock. It takes one at a time, so that no deadlock is possible.
    pub locks: bool,
    pub has_zones: bool,
}

impl Place {
    pub const TASK: Self = Self {
        depth: 3,
        in_program: true,
        calls_os: true,
        locks: true,
        has_zones: false,
    };
}

pub struct Dice {
    pub rng: Rng,
    units: u32,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            units: 0,
        }
    }

    pub fn chance(&mut self, chance: f64) -> bool {
        self.rng.f64() < chance
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    /// A number between two others, each order of magnitude as likely as the next.
    pub fn between(&mut self, least: f64, most: f64) -> f64 {
        least * (most / least).powf(self.rng.f64())
    }

    fn fraction(&mut self, chance: f64) -> Option<f64> {
        self.chance(chance).then(|| self.rng.f64())
    }

    pub fn build(&mut self) -> Build {
        let is_clang = self.chance(0.35);
        let mut flags = Vec::new();
        if self.chance(0.25) {
            flags.push(self.pick(&["-fPIC", "-fpic"]));
        }
        // The PowerPC linker has no plug-in for clang's kind of LTO.
        if !is_clang && self.chance(0.15) {
            flags.push("-flto");
        }
        if self.chance(0.15) {
            flags.push("-g");
        }
        Build {
            is_clang,
            is_cpp: self.chance(0.2),
            level: self.pick(&["0", "1", "2", "2", "3", "s"]).into(),
            flags: Vec::from_iter(flags.into_iter().map(String::from)),
            symbols: self.pick(&[
                Symbols::Kept,
                Symbols::Kept,
                Symbols::DebugFile,
                Symbols::Stripped,
            ]),
        }
    }

    /// A machine and a way to start, with the usual rate and no options.
    pub fn plain_run(&mut self, seconds: f64) -> Run {
        let has_quirks = self.chance(0.5);
        let quirks = QUIRKS.split(' ').filter(|_| has_quirks && self.chance(0.1));
        let quirks = Vec::from_iter(quirks.map(String::from));
        let second = hundredths(self.between(0.02, 0.3));
        Run {
            machine: self.pick(&MACHINES).into(),
            quirks,
            mips: self.between(20.0, (MOST_INSTRUCTIONS / seconds / 1e6).clamp(21.0, 501.0)) as u32,
            seconds: hundredths(seconds),
            rate: 1000,
            start: self.pick(&[
                Start::Run,
                Start::Run,
                Start::ProgramAt(second),
                Start::ProfilerAt(second),
            ]),
            options: Vec::new(),
        }
    }

    pub fn run(&mut self) -> Run {
        let mips = self.between(20.0, 501.0) as u32;
        let rate = self.pick(&[100, 250, 1000, 1000, 1000, 1000, 1000, 2000, 5000]);
        // A slow CPU has no time for the highest rates, and the profiler would lower them.
        let rate = rate.min(mips * 100);
        let longest =
            (MOST_INSTRUCTIONS / 1e6 / f64::from(mips)).min(MOST_SAMPLES / f64::from(rate));
        let seconds = self.between(0.6, 3.0).min(longest.max(0.5));
        let mut run = Run {
            mips,
            rate,
            ..self.plain_run(seconds)
        };
        let depth = format!("depth={}", self.rng.u32(3..12));
        for (chance, choices) in [
            (0.45, &["waits"][..]),
            (0.3, &["files"]),
            (
                0.2,
                &[
                    "count=dos.library",
                    "count=exec.library/(Forbid|ObtainSemaphore)",
                ],
            ),
            (
                0.2,
                &[
                    "source=timer",
                    "source=timer",
                    "source=timer",
                    "source=stack",
                ],
            ),
            (0.3, &["binary=app", "binary=app", "task=app"]),
            (0.08, &[&depth]),
            (0.08, &["delay=0.1"]),
        ] {
            if self.chance(chance) {
                run.options.push(self.pick(choices).into());
            }
        }
        run
    }

    pub fn view(&mut self) -> View {
        let range = self.fraction(0.5);
        let state = self.pick(&["waiting", "ready", "all"]);
        View {
            cut: 0.1 + 0.8 * self.rng.f64(),
            cuts_at_mark: self.chance(0.5),
            range: range.map(|from| (from * 0.6, from * 0.6 + 0.1 + 0.3 * self.rng.f64())),
            binary: self.fraction(0.25),
            task: self.fraction(0.2),
            focus: self.fraction(0.35),
            hide: self.fraction(0.35),
            state: self.chance(0.4).then(|| state.into()),
            on_amiga: self.chance(0.15),
        }
    }

    /// One to three steps. Their amounts of work are only weights until [`fit`] scales them.
    pub fn steps(&mut self, place: Place) -> Vec<Step> {
        Vec::from_iter((0..self.rng.usize(1..=3)).map(|_| self.step(place)))
    }

    fn step(&mut self, place: Place) -> Step {
        let inner = Place {
            depth: place.depth.saturating_sub(1),
            ..place
        };
        match self.rng.u32(..100) {
            ..25 if place.calls_os => self.behaviour(inner),
            25..80 if place.depth > 0 => self.call(inner),
            _ => self.work(),
        }
    }

    fn work(&mut self) -> Step {
        let weight = self.between(30.0, 10_000.0) as u32;
        match self.rng.u32(..10) {
            ..6 => Kind::Work(weight),
            6 => Kind::Work(0),
            _ => Kind::Shared(self.rng.u8(..3), weight),
        }
        .alone()
    }

    fn call(&mut self, place: Place) -> Step {
        let depth = self.rng.u8(2..7);
        let kinds = [
            Kind::Call,
            Kind::Call,
            Kind::Inlinable,
            Kind::TailCall,
            Kind::Pointer,
            Kind::Method,
            Kind::Recursion(depth),
            Kind::Switch,
            Kind::ComputedGoto,
            Kind::Alloca,
            Kind::Escape,
            Kind::Coroutine,
        ];
        // The last two need the program's functions that change stacks.
        let kind = self.pick(&kinds[..kinds.len() - if place.in_program { 0 } else { 2 }]);
        kind.around(self.steps(place))
    }

    fn behaviour(&mut self, place: Place) -> Step {
        let pure = Place {
            calls_os: false,
            depth: place.depth.min(1),
            ..place
        };
        match self.rng.u32(..20) {
            ..2 => Kind::Delay(1).alone(),
            2..5 if place.locks => {
                let body = self.steps(Place {
                    locks: false,
                    ..place
                });
                Kind::Lock(self.rng.u8(..2)).around(body)
            }
            5..7 => Kind::Forbid.around(self.steps(pure)),
            7 => Kind::Disable.around([self.work()]),
            8..10 => Kind::Read {
                file: self.rng.u8(..2),
                blocks: self.rng.u32(1..6),
                size: self.pick(&[4, 100, 1024, 8192]),
                seeks: self.chance(0.3),
            }
            .alone(),
            10 => Kind::Write {
                blocks: 2,
                size: self.pick(&[16, 4096]),
            }
            .alone(),
            11 => Kind::OpenMissing(self.rng.u8(..3)).alone(),
            12 => Kind::Command.around(self.steps(pure)),
            13..15 if self.units < MOST_UNITS => self.other_unit(pure),
            15.. if place.has_zones => Kind::Zone(self.rng.u8(..4)).around(self.steps(place)),
            _ => self.call(place),
        }
    }

    fn other_unit(&mut self, place: Place) -> Step {
        self.units += 1;
        let (mut build, comes_and_goes) = (self.build(), self.chance(0.5));
        let kind = if self.chance(0.5) {
            // The kit's macro for a library is for C.
            build.is_cpp = false;
            Kind::Library {
                unloads: comes_and_goes,
                build,
            }
        } else {
            Kind::SharedObject {
                is_plug_in: comes_and_goes,
                build,
            }
        };
        kind.around(self.steps(Place {
            in_program: false,
            ..place
        }))
    }
}

fn hundredths(seconds: f64) -> f64 {
    (seconds * 100.0).round() / 100.0
}

/// What one step costs to simulate, in calls of a function.
fn effort(kind: &Kind) -> f64 {
    match kind {
        Kind::Command
        | Kind::Library { unloads: true, .. }
        | Kind::SharedObject {
            is_plug_in: true, ..
        } => 1500.0,
        Kind::Read { blocks, .. } | Kind::Write { blocks, .. } => 40.0 + 30.0 * f64::from(*blocks),
        Kind::OpenMissing(_) | Kind::Library { .. } => 100.0,
        Kind::Lock(_) | Kind::Forbid | Kind::Disable | Kind::Zone(_) | Kind::EndFrame => 10.0,
        _ => 1.0,
    }
}

/// Scales the work of a round to `seconds`, or to more if so many rounds would be slow to simulate.
/// Returns the seconds that it has got.
pub fn fit(round: &mut [Step], seconds: f64, run: &Run) -> f64 {
    let (mut weight, mut all_effort) = (0.0, 0.0);
    for step in round.iter_mut() {
        step.visit(1.0, &mut |kind, times| {
            all_effort += times * effort(kind);
            weight += times * kind.work().map_or(0.0, |amount| f64::from(*amount));
        });
    }
    let seconds = seconds.max(run.seconds * all_effort / MOST_EFFORT);
    let factor = seconds * f64::from(run.mips) * 1e6 / weight.max(1.0);
    for step in round {
        step.visit(1.0, &mut |kind, _| {
            if let Some(amount) = kind.work() {
                *amount = (f64::from(*amount) * factor) as u32;
            }
        });
    }
    seconds
}
