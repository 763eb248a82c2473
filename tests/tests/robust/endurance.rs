//! Memory stays flat in a long run, and every stack has room to spare.

use std::collections::BTreeMap;
use std::sync::Mutex;

use hieronymus_tests::{Run, Sim, with_churn};

use crate::commands::Command;
use crate::guests::{FRAMES, SOURCES};
use crate::sweep::{Sweep, is_full};

/// A handler may run on the interrupted task's stack, which can be as small as 4 KB.
const INTERRUPT_BYTES: u64 = 512;

/// The deepest use and the size of each stack, over all runs so far.
static WORST: Mutex<BTreeMap<String, (u64, u64)>> = Mutex::new(BTreeMap::new());

/// A quarter of each stack is left for what the real OS's calls need and the model's do not.
pub fn assert_stacks_have_room(run: &Run) {
    let stacks = &run.stats()["stack"];
    let tasks = stacks["tasks"].as_array().unwrap().iter().map(|task| {
        let number = |key: &str| task[key].as_u64().unwrap();
        (
            task["task"].as_str().unwrap(),
            number("used"),
            number("size"),
        )
    });
    let interrupts = stacks["interrupt"]
        .as_u64()
        .map(|used| ("interrupts", used, INTERRUPT_BYTES));
    for (name, used, size) in tasks.chain(interrupts) {
        assert!(
            used <= size * 3 / 4,
            "{name} used {used} of {size} bytes in {run}"
        );
        let mut worst = WORST.lock().unwrap();
        let worst = worst.entry(name.into()).or_default();
        *worst = (used, size).max(*worst);
    }
}

pub fn print_worst_stacks() {
    for (name, (used, size)) in &*WORST.lock().unwrap() {
        println!("{used:>8}  of {size} bytes of stack at worst: {name}");
    }
}

#[test]
fn every_command_has_stack_to_spare() {
    let mut sweep = Sweep::default();
    for command in Command::all() {
        sweep.add(command.to_string(), move || {
            assert_stacks_have_room(&command.undisturbed());
            "a quarter of each stack is untouched"
        });
    }
    sweep.run("Stack use", usize::MAX);
    print_worst_stacks();
}

/// The most memory that a run of this length holds, with its recording going nowhere.
fn peak((source, machine): (&str, &str), seconds: u64) -> u64 {
    let sim = Sim::new().stats().install(&FRAMES).start("frames");
    let sim = sim.machine(machine);
    let line =
        format!("profile source={source} duration={seconds} samples={RATE} to=NIL: format=folded");
    let run = sim.args(&line).run().success();
    let (folded, expected) = (run.folded(), seconds * RATE);
    assert!(
        folded.total().abs_diff(expected) <= expected / 100,
        "{} samples",
        folded.total()
    );
    assert!(
        folded.task("frames").stacks.len() as u64 > (seconds / 2).min(100),
        "{run}"
    );
    assert_stacks_have_room(&run);
    run.stat("peak_bytes")
}

const RATE: u64 = 100;

/// Compares the peaks of two runs of so many seconds.
fn assert_flat(name: &str, [early, late]: [u64; 2], peak: impl Fn(u64) -> u64) -> &'static str {
    let (before, after) = (peak(early), peak(late));
    println!("{name}: {before} bytes after {early} s, {after} after {late} s");
    assert!(after <= before + before / 20);
    "grew by less than 5%"
}

#[test]
fn memory_is_flat_for_an_hour() {
    let (early, late) = if is_full() { (600, 3600) } else { (30, 60) };
    let mut sweep = Sweep::default();
    for source in SOURCES {
        sweep.add(format!("{source:?}"), move || {
            assert_flat(source.0, [early, late], |it| peak(source, it))
        });
    }
    sweep.run("A long run", 1);
}

/// The most memory that `LAST` holds beside `churn`, which has a hitch shortly before `seconds` are over.
fn peak_of_flight((source, machine): (&str, &str), window: u64, seconds: u64) -> u64 {
    let sim = with_churn(Sim::new().stats().machine(machine));
    let line = format!(
        "profile source={source} samples={RATE} last={window} trigger=150 files to=end.rec"
    );
    let sim = sim.start(&format!("churn {}", seconds * 46)).args(&line);
    let run = sim
        .timeout(2.0 * seconds as f64)
        .run()
        .success()
        .prints("think < main");
    assert_stacks_have_room(&run);
    run.stat("peak_bytes")
}

#[test]
fn the_flight_recorder_is_flat_for_an_hour_in_which_nothing_repeats() {
    let (window, early, late) = if is_full() {
        (10, 60, 3600)
    } else {
        (2, 15, 100)
    };
    let mut sweep = Sweep::default();
    for source in SOURCES {
        sweep.add(format!("LAST {source:?}"), move || {
            let name = format!("{} with LAST", source.0);
            assert_flat(&name, [early, late], |it| {
                peak_of_flight(source, window, it)
            })
        });
    }
    sweep.run("A long flight", 1);
}
