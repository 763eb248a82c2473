//! Sampling the chosen tasks while they do not run.

use std::sync::atomic::AtomicU32;

use hieronymus_capture::{Tick, Waits, Watch};
use hieronymus_recording::{MarkKind, Sample, SampleFlags, StackId};

use crate::machine::CALL;
use crate::world::{ENABLE, GAME, OTHER, World, command, process};

const MAIN: u32 = 10;
const THREAD: u32 = 11;
const BYSTANDER: u32 = 20;

struct Bench {
    world: World,
    waits: Waits,
    watch: Watch<'static>,
    switches: u32,
    /// How often the collector has been woken.
    wakes: u32,
}

impl Bench {
    fn new() -> Self {
        let world = World::new();
        world.start(command(MAIN, 0), "game", GAME);
        world.start(process(THREAD, MAIN), "thread", GAME + 4);
        world.start(command(BYSTANDER, 0), "other", OTHER);
        let words = Vec::from_iter((0..Watch::size().words()).map(|_| AtomicU32::new(0)));
        let mut bench = Self {
            world,
            waits: Waits::new(1000),
            watch: Watch::new(words.leak()),
            switches: 0,
            wakes: 0,
        };
        bench.refresh();
        bench
    }

    fn refresh(&mut self) {
        self.watch.write_quiet();
        self.collect();
        self.world.refresh(&|_| ());
        self.waits.update(&self.watch, &mut self.world.intake);
    }

    /// The interrupt's part of one tick. Returns whether it wakes the collector.
    fn interrupt(&mut self, running: u32, ready: &[u32], is_quiet: bool) -> bool {
        self.world.run(running);
        self.switches += if is_quiet { 0 } else { 2 };
        let tick = Tick {
            time: self.world.os.now.get(),
            task: running,
            weight: 1,
            ..Tick::default()
        };
        (self.watch).tick(tick, self.switches, || ready.iter().copied())
    }

    /// So many slots have passed before the last tick came.
    fn skip(&mut self, weight: u32, running: u32, ready: &[u32]) {
        let tick = Tick {
            time: self.world.os.now.get(),
            task: running,
            weight,
            ..Tick::default()
        };
        (self.watch).add_skipped(tick, self.switches, || ready.iter().copied());
    }

    /// One run of the collector, with the switches to it and back.
    fn collect(&mut self) {
        let switches = self.switches + 1;
        let (waits, intake) = (&mut self.waits, &mut self.world.intake);
        waits.read(&self.watch, &|| switches, intake);
        waits.add(intake, |_, _| ());
        waits.rest(&self.watch, switches);
        (self.switches, self.wakes) = (switches + 1, self.wakes + 1);
    }

    /// One tick. If it `is_quiet`, no other task has run since the last. Every 250th ends a round.
    fn tick(&mut self, running: u32, ready: &[u32], is_quiet: bool) {
        if self.interrupt(running, ready, is_quiet) {
            self.collect();
        }
        if self.world.os.now.get().is_multiple_of(250_000) {
            self.refresh();
        }
    }

    fn samples(&mut self, address: u32) -> Vec<Sample> {
        self.watch.write_quiet();
        self.collect();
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
                bench.tick(
                    running,
                    if state == 1 { &[THREAD] } else { &[] },
                    random.bool(),
                );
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
fn a_ready_sample_ends_when_another_task_gets_the_cpu() {
    let mut bench = Bench::new();
    for (running, ticks) in [(MAIN, 3), (BYSTANDER, 1), (MAIN, 2), (THREAD, 1)] {
        let ready = Vec::from_iter(Some(THREAD).filter(|&it| it != running));
        (0..ticks).for_each(|tick| bench.tick(running, &ready, tick != 0));
    }
    let mut samples = bench.samples(THREAD);
    samples.retain(|it| it.flags == SampleFlags::READY);
    let ends = Vec::from_iter(samples.iter().map(|it| (it.time, it.weight)));
    assert_eq!(ends, [(3000, 3), (4000, 1), (6000, 2)]);
}

#[test]
fn a_task_gets_no_stack_of_the_command_that_has_taken_its_place() {
    let mut bench = Bench::new();
    let former = bench.world.id(MAIN);
    bench.world.start(command(MAIN, 0), "next", OTHER);
    bench.interrupt(BYSTANDER, &[MAIN], false);
    bench.world.os.is_behind.set(true);
    bench.world.intake.follow_commands();
    bench.samples(MAIN);
    assert!(bench.world.samples().iter().all(|it| it.task != former));
}

#[test]
fn the_collector_sleeps_while_no_other_task_can_have_run() {
    let mut bench = Bench::new();
    let (before, wakes) = (bench.world.os.captures.get(), bench.wakes);
    (0..100).for_each(|_| bench.tick(MAIN, &[], true));
    assert_eq!(bench.world.os.captures.get() - before, 1);
    assert_eq!(bench.wakes - wakes, 1);
    let weights = bench.samples(THREAD).into_iter().map(|it| it.weight);
    assert_eq!(Vec::from_iter(weights), [100]);
}

/// The weight of a task's first wait, and of all of them.
fn first_wait(bench: &mut Bench, address: u32) -> [u32; 2] {
    let samples = bench.samples(address);
    let first = samples.iter().filter(|it| it.stack == samples[0].stack);
    [
        first.map(|it| it.weight).sum(),
        samples.iter().map(|it| it.weight).sum(),
    ]
}

#[test]
fn a_change_in_a_long_wait_is_found_at_once_and_among_many_within_a_quarter_second() {
    for (threads, latest) in [(0, 5100), (6, 5250)] {
        let mut bench = Bench::new();
        (100..100 + threads).for_each(|it| bench.world.start(process(it, MAIN), "thread", GAME));
        bench.refresh();
        (0..5100).for_each(|_| bench.tick(MAIN, &[], false));
        assert!(bench.world.os.captures.get() < 5100 + 300 * threads.max(1));
        bench.world.start(process(THREAD, MAIN), "thread", GAME + 8);
        (0..900).for_each(|_| bench.tick(MAIN, &[], false));
        let [first, all] = first_wait(&mut bench, THREAD);
        assert!(
            (5100..=latest).contains(&first) && all == 6000,
            "{first} of {all}"
        );
    }
}

#[test]
fn a_task_that_has_run_since_the_snapshot_has_the_state_that_comes_with_its_stack() {
    for (switches, flags) in [(0, SampleFlags::WAITING), (2, SampleFlags::READY)] {
        let mut bench = Bench::new();
        assert!(bench.interrupt(MAIN, &[], false));
        (bench.world.os.tasks.borrow_mut().iter_mut()).for_each(|task| task.is_ready = true);
        bench.switches += switches;
        assert_eq!(bench.samples(THREAD)[0].flags, flags);
    }
}

#[test]
fn a_ready_task_that_the_snapshot_has_no_room_for_is_not_taken_to_wait() {
    let mut bench = Bench::new();
    (bench.world.os.tasks.borrow_mut().iter_mut()).for_each(|task| task.is_ready = true);
    bench.tick(MAIN, &Vec::from_iter((100..200).chain([THREAD])), false);
    assert_eq!(bench.samples(THREAD)[0].flags, SampleFlags::READY);
}

#[test]
fn a_pause_is_in_no_wait() {
    let mut bench = Bench::new();
    bench.world.intake.stream.mark(20_500, MarkKind::Pause);
    bench.world.intake.stream.mark(57_500, MarkKind::Resume);
    (0..100).for_each(|_| bench.tick(MAIN, &[], true));
    assert_eq!(first_wait(&mut bench, THREAD), [63, 63]);
}

#[test]
fn a_wait_that_a_pause_cuts_ends_where_that_begins() {
    let mut bench = Bench::new();
    bench.world.intake.stream.mark(18_500, MarkKind::Pause);
    (0..30).for_each(|_| bench.tick(MAIN, &[], false));
    // The record of this tick is still with the sampler task.
    let tick = Tick {
        time: 31_000,
        task: BYSTANDER,
        weight: 1,
        ..Tick::default()
    };
    bench.watch.tick(tick, 0, || [THREAD].into_iter());
    let samples = bench.samples(THREAD);
    assert!(samples.iter().all(|it| it.time <= 18_500), "{samples:?}");
    assert_eq!(samples.iter().map(|it| it.weight).sum::<u32>(), 18);
}

#[test]
fn a_task_that_ends_has_its_last_wait_written() {
    let mut bench = Bench::new();
    let thread = bench.world.id(THREAD);
    (0..7).for_each(|_| bench.tick(MAIN, &[], false));
    bench.world.end(THREAD);
    bench.refresh();
    (0..7).for_each(|_| bench.tick(MAIN, &[], false));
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
    let wakes_in_100_ticks = |bench: &mut Bench| {
        let before = bench.wakes;
        (0..100).for_each(|_| bench.tick(MAIN, &[], false));
        bench.wakes - before
    };
    assert_eq!(wakes_in_100_ticks(&mut bench), 100);
    (100..178).for_each(|it| bench.world.start(process(it, MAIN), "thread", GAME));
    bench.refresh();
    assert_eq!(wakes_in_100_ticks(&mut bench), 10);
    assert_eq!(first_wait(&mut bench, THREAD), [200, 200]);
}

#[test]
fn a_wait_that_began_before_its_file_was_known_gets_its_names_within_a_round() {
    const LATE: u32 = 0x4_0000;
    let mut bench = Bench::new();
    let map = &mut bench.world.intake.resolver.map;
    map.system.wait(100_000);
    map.system.load("late.so", LATE, vec![CALL; 16]);
    map.begin_batch();
    bench.world.os.tasks.borrow_mut()[1].pc = LATE;
    (0..700).for_each(|_| bench.tick(MAIN, &[], false));
    let weights = Vec::from_iter(bench.samples(THREAD).iter().map(|it| it.weight));
    assert_eq!(weights, [250, 450]);
}

#[test]
fn a_task_that_wakes_as_interrupts_come_back_has_waited_until_then() {
    let mut bench = Bench::new();
    (0..10).for_each(|_| bench.tick(MAIN, &[], true));
    bench.world.os.now.update(|now| now + 20_000);
    bench.interrupt(MAIN, &[THREAD], true);
    bench.skip(20, MAIN, &[THREAD]);
    let samples = bench.samples(THREAD);
    let sum = |flags| {
        samples
            .iter()
            .filter(|it| it.flags == flags)
            .map(|it| it.weight)
            .sum::<u32>()
    };
    assert_eq!([SampleFlags::WAITING, SampleFlags::READY].map(sum), [30, 1]);
}

#[test]
fn ticks_that_were_due_under_a_disable_find_a_woken_task_still_waiting() {
    let mut bench = Bench::new();
    (0..10).for_each(|_| bench.tick(MAIN, &[], true));
    // The first comes in `Enable()`, and the second just after it.
    for (time, task, flags, pc) in [
        (12_000, MAIN, SampleFlags::empty(), ENABLE),
        (12_050, BYSTANDER, Tick::OVERDUE, OTHER),
    ] {
        let tick = Tick {
            zone: 0,
            time,
            task,
            weight: 1,
            flags,
        };
        bench.world.os.now.set(time);
        bench.world.add_tick(tick, pc);
        (bench.watch).tick(tick, bench.switches, || [THREAD].into_iter());
        bench.collect();
    }
    bench.tick(BYSTANDER, &[THREAD], true);
    let samples = bench.samples(THREAD);
    let of = |flags| samples.iter().filter(move |it| it.flags == flags);
    let sum = |flags| of(flags).map(|it| it.weight).sum::<u32>();
    assert_eq!([SampleFlags::WAITING, SampleFlags::READY].map(sum), [12, 1]);
}

#[test]
fn a_stack_that_is_read_long_after_its_snapshot_is_not_put_in_the_place_of_the_wait() {
    let mut bench = Bench::new();
    bench.tick(THREAD, &[], false);
    // The collector is held up. Before it reads the stack, the thread wakes and goes elsewhere.
    (0..50).for_each(|tick| _ = bench.interrupt(MAIN, &[], tick != 0));
    bench.world.start(process(THREAD, MAIN), "thread", GAME + 8);
    (bench.world.os.tasks.borrow_mut().iter_mut()).for_each(|task| task.is_ready = true);
    bench.switches += 2;
    bench.collect();
    (0..3).for_each(|_| bench.tick(MAIN, &[THREAD], true));
    let mut samples = bench.samples(THREAD);
    samples.retain(|it| !it.flags.is_empty());
    let found = samples
        .iter()
        .map(|it| (it.flags, it.weight, it.stack == StackId::EMPTY));
    let expected = [
        (SampleFlags::WAITING, 50, true),
        (SampleFlags::READY, 3, false),
    ];
    assert_eq!(Vec::from_iter(found), expected);
}

#[test]
fn a_task_has_not_waited_in_a_snapshot_from_before_it_was_there() {
    const NEW: u32 = 12;
    let mut bench = Bench::new();
    (0..10).for_each(|tick| _ = bench.interrupt(MAIN, &[], tick != 0));
    bench.world.start(process(NEW, MAIN), "new", GAME + 8);
    (bench.world.os.tasks.borrow_mut().iter_mut()).for_each(|task| task.is_ready = true);
    bench.switches += 2;
    bench.world.refresh(&|_| ());
    bench.waits.update(&bench.watch, &mut bench.world.intake);
    bench.collect();
    bench.tick(MAIN, &[NEW], false);
    let samples = bench.samples(NEW);
    assert!(!samples.is_empty() && samples.iter().all(|it| it.flags == SampleFlags::READY));
}

#[test]
fn a_task_that_runs_between_two_wakes_of_the_collector_and_two_looks_is_read_again() {
    let mut bench = Bench::new();
    bench.tick(MAIN, &[THREAD], false);
    bench.world.start(process(THREAD, MAIN), "thread", GAME + 8);
    bench.collect();
    (0..3).for_each(|_| bench.tick(MAIN, &[THREAD], true));
    let samples = bench.samples(THREAD);
    assert_eq!(Vec::from_iter(samples.iter().map(|it| it.weight)), [1, 3]);
    assert_ne!(samples[0].stack, samples[1].stack);
}

#[test]
fn a_task_that_wakes_and_holds_disable_has_not_waited_meanwhile_whichever_tick_ends_that() {
    for ticks in [10, 11] {
        let mut bench = Bench::new();
        // Only every second tick looks at the scheduler.
        bench.waits = Waits::new(2000);
        bench.refresh();
        (0..ticks).for_each(|_| bench.tick(MAIN, &[], true));
        bench.world.os.now.update(|now| now + 20_000);
        bench.interrupt(THREAD, &[MAIN], false);
        bench.skip(40, THREAD, &[MAIN]);
        let samples = bench.samples(THREAD).into_iter();
        let waits = samples.filter(|it| it.flags == SampleFlags::WAITING);
        assert_eq!(waits.map(|it| it.weight).sum::<u32>(), 10);
    }
}

#[test]
fn a_wait_for_a_command_that_is_one_task_too_many_for_the_full_pace_gets_its_time() {
    const TOOL: u32 = 12;
    let mut bench = Bench::new();
    (30..36).for_each(|it| bench.world.start(process(it, MAIN), "thread", GAME));
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        bench.refresh();
        (0..random.u32(4..8)).for_each(|_| bench.tick(THREAD, &[], false));
        bench.world.start(process(TOOL, MAIN), "tool", GAME);
        bench.refresh();
        bench.tick(TOOL, &[], false);
        bench.world.end(TOOL);
    }
    let samples = bench.samples(THREAD).into_iter();
    let waits = samples.filter(|it| it.flags == SampleFlags::WAITING);
    let weight: u32 = waits.map(|it| it.weight).sum();
    assert!(weight.abs_diff(200) < 30, "{weight} of 200");
}
