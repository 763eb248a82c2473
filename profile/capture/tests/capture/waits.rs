//! Sampling the chosen tasks while they do not run.

use hieronymus_capture::{Scheduling, Waits};
use hieronymus_recording::{Sample, SampleFlags};

use crate::world::{GAME, OTHER, World, command, process};

const MAIN: u32 = 10;
const THREAD: u32 = 11;
const BYSTANDER: u32 = 20;

struct Bench {
    world: World,
    waits: Waits,
    switches: u32,
}

impl Bench {
    fn new() -> Self {
        let world = World::new();
        world.start(command(MAIN, 0), "game", GAME);
        world.start(process(THREAD, MAIN), "thread", GAME + 4);
        world.start(command(BYSTANDER, 0), "other", OTHER);
        let mut bench = Self {
            world,
            waits: Waits::new(1000),
            switches: 0,
        };
        bench.refresh();
        bench
    }

    fn refresh(&mut self) {
        self.world.intake.refresh_tasks();
        self.waits.update(&mut self.world.intake);
    }

    /// One tick. If it `is_quiet`, only the collector has run beside the sampled task.
    fn tick(&mut self, running: u32, ready: &[u32], is_quiet: bool) -> u32 {
        self.world.run(running);
        self.switches += if is_quiet { 2 } else { 4 };
        let scheduling = Scheduling {
            ready,
            switches: self.switches,
            sampler_wakes: 0,
        };
        self.waits.sample(scheduling, &mut self.world.intake)
    }

    fn samples(&mut self, address: u32) -> Vec<Sample> {
        self.waits.flush(&mut self.world.intake);
        let id = self.world.id(address);
        Vec::from_iter(self.world.samples().into_iter().filter(|it| it.task == id))
    }
}

#[test]
fn running_ready_and_waiting_are_the_truth_at_every_tick() {
    let states = [
        SampleFlags::empty(),
        SampleFlags::READY,
        SampleFlags::WAITING,
    ];
    for seed in 0..20 {
        let (mut random, mut bench) = (fastrand::Rng::with_seed(seed), Bench::new());
        let mut truth = [0; 3];
        for _ in 0..30 {
            let state = random.usize(..3);
            for _ in 0..random.u32(1..80) {
                let running = if state == 0 { THREAD } else { BYSTANDER };
                bench.tick(running, if state == 1 { &[THREAD] } else { &[] }, false);
                truth[state] += 1;
            }
        }
        let samples = bench.samples(THREAD);
        let of = |flags| samples.iter().filter(move |it| it.flags == flags);
        let sums: [u32; 3] = states.map(|flags| of(flags).map(|it| it.weight).sum());
        assert_eq!(sums, truth, "seed {seed}");
        assert!(of(SampleFlags::READY).all(|sample| sample.weight <= 6));
        let bystander = bench.samples(BYSTANDER);
        assert!(bystander.iter().all(|sample| sample.flags.is_empty()));
    }
}

#[test]
fn a_stack_is_not_read_again_while_no_other_task_can_have_run() {
    let mut bench = Bench::new();
    let before = bench.world.os.captures.get();
    (0..100).for_each(|_| _ = bench.tick(MAIN, &[], true));
    assert_eq!(bench.world.os.captures.get() - before, 1);
    let weights = bench.samples(THREAD).into_iter().map(|it| it.weight);
    assert_eq!(Vec::from_iter(weights), [100]);
}

#[test]
fn a_long_wait_is_read_seldom_and_a_change_in_it_is_found_within_a_quarter_second() {
    let mut bench = Bench::new();
    (0..5000).for_each(|_| _ = bench.tick(MAIN, &[], false));
    assert!(bench.world.os.captures.get() < 300);
    bench.world.start(process(THREAD, MAIN), "thread", GAME + 8);
    (0..1000).for_each(|_| _ = bench.tick(MAIN, &[], false));
    let [first, second] = bench.samples(THREAD)[..] else {
        panic!("there are two waits");
    };
    assert!((5000..=5250).contains(&first.weight) && first.stack != second.stack);
    assert_eq!(first.weight + second.weight, 6000);
}

#[test]
fn a_task_that_ends_has_its_last_wait_written() {
    let mut bench = Bench::new();
    let thread = bench.world.id(THREAD);
    (0..7).for_each(|_| _ = bench.tick(MAIN, &[], false));
    bench.world.end(THREAD);
    bench.refresh();
    (0..7).for_each(|_| _ = bench.tick(MAIN, &[], false));
    let last = bench
        .world
        .samples()
        .into_iter()
        .filter(|it| it.task == thread);
    assert_eq!(
        Vec::from_iter(last.map(|it| (it.time, it.weight))),
        [(7000, 7)]
    );
}

#[test]
fn many_tasks_get_fewer_snapshots() {
    let mut bench = Bench::new();
    assert_eq!(bench.tick(MAIN, &[], false), 1);
    (100..178).for_each(|it| bench.world.start(process(it, MAIN), "thread", GAME));
    bench.refresh();
    let left = [(); 10].map(|()| bench.tick(MAIN, &[], false));
    assert_eq!(left, [9, 8, 7, 6, 5, 4, 3, 2, 1, 10]);
}
