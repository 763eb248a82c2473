//! Every rule, broken by a guest.

use crate::{guest, scenario};
use hieronymus_sim::Rule;
use hieronymus_tests::{MACHINES, Run, Sim};

/// A scenario, the rule that it breaks, and something that the message must say.
const CASES: &[(&str, Rule, &str)] = &[
    ("null_read", Rule::NullAccess, "a read of 0x18"),
    ("null_jump", Rule::NullAccess, "a jump to 0x0"),
    ("null_to_the_os", Rule::NullAccess, "GetMsg: a read"),
    ("use_after_free", Rule::FreedAccess, "a write to"),
    ("overrun", Rule::UnmappedAccess, "just after 64 bytes"),
    ("wild_jump", Rule::UnmappedAccess, "a jump to 0xf"),
    ("write_to_code", Rule::ProtectedAccess, "a write to"),
    ("jump_to_data", Rule::ProtectedAccess, "a jump to"),
    ("endless_recursion", Rule::StackOverflow, "rules`recurse"),
    ("huge_frame", Rule::StackOverflow, "below a stack"),
    ("private_memory", Rule::PageableInInterrupt, "64 bytes"),
    ("unlocked_again", Rule::PageableInInterrupt, "64 bytes"),
    ("unlocked_code", Rule::PageableInInterrupt, "a jump to"),
    ("float_in_handler", Rule::FloatInInterrupt, "use_float"),
    (
        "allocation_in_handler",
        Rule::CallInInterrupt,
        "AllocVecTagList",
    ),
    ("dos_in_task", Rule::CallInTask, "task \"plain\""),
    (
        "counter_in_user_mode",
        Rule::CallInUserMode,
        "CounterControl",
    ),
    ("allocation_in_hook", Rule::CallInHook, "FindTrackedAddress"),
    ("new_call", Rule::CallTooNew, "exec.library 53.59"),
    ("garbage", Rule::IllegalInstruction, "rules`garbage"),
    ("mfmsr", Rule::IllegalInstruction, "privileged"),
    ("uncleared_code", Rule::StaleCode, "a jump to"),
    ("changed_code", Rule::StaleCode, "a jump to"),
    ("uncleared_patch", Rule::StaleCode, "a jump to"),
    ("patch_to_data", Rule::ProtectedAccess, "a jump to"),
    ("leak_writable_code", Rule::Leak, "code left writable"),
    ("trap", Rule::Trap, "rules`trap"),
    ("unmodelled", Rule::UnmodelledCall, "ColdReboot"),
    ("request_sent_twice", Rule::BadArgument, "still pending"),
    ("private_pool", Rule::BadArgument, "private memory"),
    ("running_counter", Rule::BadArgument, "not frozen"),
    ("double_free", Rule::BadRelease, "FreeVec"),
    ("close_unopened", Rule::BadRelease, "CloseLibrary"),
    ("extra_permit", Rule::BadRelease, "no Forbid"),
    ("endless_wait", Rule::Deadlock, "kernel`Wait"),
    (
        "crossed_semaphores",
        Rule::Deadlock,
        "task \"other\" is waiting",
    ),
    ("leak_memory", Rule::Leak, "AllocVec memory of 100 bytes"),
    ("leak_code", Rule::Leak, "AllocVec memory of 8192 bytes"),
    (
        "leak_two_named_blocks",
        Rule::Leak,
        "8192 bytes; public name stays",
    ),
    (
        "leak_patch",
        Rule::Leak,
        "slot that points into the program",
    ),
    ("leak_signal", Rule::Leak, "signal 31"),
    ("leak_library", Rule::Leak, "library expansion.library"),
    ("leak_request", Rule::Leak, "pending timer request"),
    ("leak_lock", Rule::Leak, "LockMem"),
    ("leak_forbid", Rule::Leak, "Forbid"),
    ("leak_supervisor", Rule::Leak, "supervisor mode"),
    ("leak_server", Rule::Leak, "vertical blank server"),
    ("leak_vector", Rule::Leak, "monitor vector 0x1"),
    ("task_left_behind", Rule::CodeInUse, "straggler"),
    ("spin_disabled", Rule::Timeout, "rules`spin_disabled"),
];

/// Runs a scenario beside a neighbour that soon ends.
fn alone(name: &str) -> Sim {
    scenario("rules", name).start("rules leak_signal")
}

fn breaks(run: Run, rule: Rule) -> Run {
    run.returns(70)
        .notes(&format!("broken rule {}: ", rule.name()))
}

#[test]
fn each_rule_ends_the_run_under_its_name() {
    for &(name, rule, detail) in CASES {
        let sim = alone(name).timeout(0.3);
        let sim = if rule == Rule::CallTooNew {
            sim.quirk("old-kernel")
        } else {
            sim
        };
        breaks(sim.run(), rule).notes(detail);
    }
}

#[test]
fn loaded_code_can_be_patched_unless_it_is_sealed() {
    let run = alone("patch").stats().run().success().prints("answer 2");
    assert_eq!(run.stat("code/not_restored"), 1);
    let sealed = alone("patch").quirk("sealed-code").run();
    breaks(sealed, Rule::ProtectedAccess).notes("a write to");
}

#[test]
fn every_rule_has_a_case_and_is_in_the_manual() {
    let manual = include_str!("../../../docs/simulator.md");
    for &rule in Rule::ALL {
        assert!(CASES.iter().any(|case| case.1 == rule), "{rule:?}");
        assert!(
            manual.contains(&format!("| `{}` |", rule.name())),
            "{rule:?}"
        );
    }
}

#[test]
fn the_message_has_the_stack_from_a_frameless_leaf() {
    let run = alone("null_read").run();
    let frames = run
        .stderr
        .lines()
        .filter_map(|line| line.split('`').nth(1)?.split(' ').next());
    assert_eq!(
        Vec::from_iter(frames.take(4)),
        ["peek", "null_read", "main", "_start"]
    );
}

#[test]
fn stacks_and_disabled_code_meet_paging_only_with_swap() {
    for scenario in ["distant_stack", "private_under_disable"] {
        alone(scenario).run().success();
        breaks(
            alone(scenario).quirk("swap").run(),
            Rule::PageableInInterrupt,
        );
    }
}

#[test]
fn each_machine_lacks_its_instructions() {
    for (instruction, machines) in [
        ("mftb", "g3 g4 x1000"),
        ("mfspr", "x5000 sam440 sam460 x1000 a1222"),
        ("isel", "x5000 sam440 sam460 a1222"),
        ("altivec", "g4 x1000"),
        ("lswi", "g3 g4 sam440 sam460 x1000"),
        ("lwsync", "x5000 g3 g4 sam440 sam460 x1000"),
        ("plain_float", "x5000 g3 g4 sam440 sam460 x1000"),
    ] {
        for machine in MACHINES {
            let run = alone(instruction).machine(machine).run();
            match machines.contains(machine) {
                true => run.success(),
                false => breaks(run, Rule::IllegalInstruction),
            };
        }
    }
}

#[test]
fn a_neighbour_that_crashes_stays_suspended_and_the_machine_goes_on() {
    let sim = scenario("rules", "see_crash").start("rules start_crasher");
    sim.run()
        .success()
        .notes("\"crasher\" has crashed and stays suspended: trap");
}

#[test]
fn a_neighbour_is_not_held_to_the_rules_of_care() {
    for name in ["leak_memory", "private_memory", "counter_in_user_mode"] {
        let sim = scenario("exec", "clocks").install(&guest("rules"));
        assert_eq!(
            sim.start(&format!("rules {name}")).run().success().stderr,
            ""
        );
    }
}
