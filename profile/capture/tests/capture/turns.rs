//! The books on the running task's turn.

use hieronymus_capture::{Runner, Turns};

const QUANTUM: u32 = 4;

/// A task of priority 0 whose equals are ready.
fn runner(task: u32, own_switches: u32, other_switches: u32) -> Runner {
    Runner {
        task,
        priority: 0,
        has_equals: true,
        own_switches,
        other_switches,
    }
}

#[test]
fn a_turn_is_given_back_for_one_quantum_whatever_else_runs() {
    for seed in 0..100 {
        let (mut random, turns) = (fastrand::Rng::with_seed(seed), Turns::new(QUANTUM));
        let (mut own, mut others) = (0, 0);
        for task in [10, 11, 12, 10] {
            for blank in 1..=QUANTUM {
                for _ in 0..random.u32(1..20) {
                    own += 2;
                    assert!(turns.gives_back(runner(task, own, others)), "seed {seed}");
                    others += random.u32(..4);
                }
                let is_overrun = turns.is_overrun(runner(task, own, others));
                assert_eq!(is_overrun, blank == QUANTUM, "seed {seed}");
            }
            assert!(!turns.gives_back(runner(task, own + 2, others)));
        }
    }
}

#[test]
fn a_turn_that_no_wake_has_renewed_is_left_to_exec() {
    let turns = Turns::new(QUANTUM);
    assert!((0..10).all(|_| !turns.is_overrun(runner(10, 0, 0))));
    assert!(turns.is_overrun(runner(10, 2, 0)));
}

#[test]
fn a_task_that_had_no_equals_has_used_up_its_turn_unless_it_has_begun_another() {
    for (switches, is_given_back) in [(0, false), (2, true)] {
        let turns = Turns::new(QUANTUM);
        let alone = Runner {
            has_equals: false,
            ..runner(10, 0, 0)
        };
        assert!((0..10).all(|_| !turns.is_overrun(alone)));
        assert_eq!(turns.gives_back(runner(10, 2, switches)), is_given_back);
    }
}

#[test]
fn a_task_has_a_whole_new_turn_after_an_equal_that_ran_between_two_blanks() {
    let turns = Turns::new(QUANTUM);
    let (mut own, mut others) = (0, 0);
    for _ in 0..3 {
        for blank in 1..=QUANTUM {
            assert_eq!(turns.is_overrun(runner(10, own, others)), blank == QUANTUM);
            own += 2;
        }
        // The sampler task, the equal, and this task again: three switches, of which two are ours.
        others += 1;
    }
}
