//! `COUNT`: exact calls, the time beside them, and the messages.

use std::process::Command;

use hieronymus_tests::{Guest, MACHINES, Run, Sim};

use crate::guests::{calls, library, machine, rows};

const NEXT: &str = "probe.library`slot 4";

/// How often the simulator saw a function entered from a caller, with or without a stub between.
fn true_calls(run: &Run, caller: &str, function: &str) -> u64 {
    let is_call = |stack: &[String]| {
        let mut frames = stack.iter().rev().filter(|frame| *frame != "?`?untracked");
        frames.next().is_some_and(|it| it == function)
            && frames.next().is_some_and(|it| it == caller)
    };
    run.truth_calls().filter(is_call).total()
}

#[test]
fn counts_are_the_truth_from_interrupts_under_forbid_and_from_many_tasks() {
    for name in MACHINES.into_iter().chain(["qemu"]) {
        let sim = machine().machine(name).truth_calls().option("--mips", 30);
        let sim = sim.args("profile count=probe.library");
        let run = sim
            .arg("run=caller everywhere probe.library")
            .run()
            .success();
        let (all, callers) = calls(&run, NEXT);
        assert_eq!(callers.len(), 3, "{run}");
        for (caller, calls) in &callers {
            let truth = true_calls(&run, &format!("caller`{caller}"), "probe.library`Next");
            assert_eq!(*calls, truth, "{caller} in {run}");
        }
        assert!(all > 270_500, "{run}");
        assert_eq!(all, callers.iter().map(|it| it.1).sum::<u64>());
    }
}

#[test]
fn every_signature_comes_through_every_kind_of_stub() {
    for (index, name) in MACHINES.into_iter().enumerate() {
        for slot in (5..=10).filter(|slot| index == 0 || slot % 6 == index - 1) {
            let sim = machine()
                .machine(name)
                .args("profile files count=probe.library,dos.library");
            let sim = sim.arg(&format!("frame=probe.library/{slot}"));
            let run = sim
                .arg("run=caller signatures probe.library")
                .run()
                .success();
            assert!(
                !run.to_string().contains("check failed") && !run.stderr.contains("crashed"),
                "{run}"
            );
            for slot in 5..=10 {
                assert_eq!(calls(&run, &format!("`slot {slot}")).0, 300, "{run}");
            }
            run.prints("): 299, at");
        }
    }
}

#[test]
fn only_the_chosen_tasks_count() {
    let other = Guest::c("other", include_str!("../../guests/counting/caller.c"));
    let other = other
        .file("counting/probe.h")
        .flags("-mhard-float -Wl,--no-warn-mismatch")
        .build();
    let sim = || {
        machine()
            .install(&other)
            .start("other endless probe.library")
    };
    let line = "profile count=probe.library/4";
    let run = sim()
        .args(line)
        .arg("run=caller late probe.library 777")
        .run()
        .success();
    assert_eq!(
        calls(&run, NEXT),
        (777, vec![("draw".into(), 777)]),
        "{run}"
    );

    let sim = sim().start("caller late probe.library 777").args(line);
    let run = sim.args("duration=0.5 to=a.rec").run().success();
    assert!(calls(&run, NEXT).0 > 100_000, "{run}");
    let run = run.drawer.host(["report", "a.rec", "--binary", "caller"]);
    assert_eq!(calls(&run, NEXT).0, 777, "{run}");
}

#[test]
fn a_clone_is_counted_though_it_was_not_copied_from_a_patched_table() {
    let sim = machine().args("profile count=CLONED");
    let run = sim
        .arg("run=caller late cloned.library 555")
        .run()
        .success();
    assert_eq!(calls(&run, "cloned.library`slot 4").0, 555);
    assert!(!run.stderr.contains("may be missed"), "{run}");

    let sim = machine()
        .start("caller endless cloned.library")
        .option("--profiler-at", 0.1);
    let run = sim.args("profile duration=0.1 count=cloned.library").run();
    run.success()
        .notes("may be missed")
        .prints("called none of the counted");
}

#[test]
fn a_program_that_is_too_short_to_be_sampled_still_has_its_counts() {
    let sim = machine().args("profile samples=10 count=probe.library");
    let run = sim.arg("run=caller now probe.library 3").run().success();
    assert_eq!(calls(&run, NEXT), (3, vec![("draw".into(), 3)]), "{run}");
}

#[test]
fn newlib_is_counted_by_caller_and_keeps_its_names() {
    let source = r#"
        static char text[2000];
        NOINLINE void clear(void) { c_memset(text, 1, sizeof text), text[0] = 0; }
        NOINLINE void churn(void) { c_free(c_malloc(100)), text[1] = 0; }
        int main(void) {
            for (int i = 0; i < 6000; i++) clear(), clear(), churn();
            return 0;
        }"#;
    let sim = Sim::new().install(&Guest::newlib("port", source).build());
    let line = "profile run=port count=newlib.library/(m#?|free) samples=5000 to=a.rec";
    let run = sim
        .args(line)
        .run()
        .success()
        .prints("newlib.library  memset");
    assert_eq!(
        calls(&run, "`memset"),
        (12_000, vec![("clear".into(), 12_000)])
    );
    assert_eq!(calls(&run, "`malloc"), (6000, vec![("churn".into(), 6000)]));

    let csv = run
        .drawer
        .host("export a.rec --format csv".split(' '))
        .success();
    let row = |start| csv.stdout.lines().find(|it| it.starts_with(start)).unwrap();
    assert!(
        row("module,").ends_with(",calls") && row("port,main,").ends_with(','),
        "{csv}"
    );
    assert!(row("newlib.library,memset,").ends_with(",12000"), "{csv}");
    for name in ["newlib.library/malloc", "churn"] {
        let run = run
            .drawer
            .host(["report", "a.rec", "--callers", name])
            .success();
        assert_eq!(calls(&run, "`malloc").1, [("churn".into(), 6000)]);
        assert!(!run.stdout.contains("`memset"), "{run}");
    }
}

#[test]
fn a_call_has_its_sampled_time_and_gprof_its_real_arcs() {
    let sim = machine().args("profile count=probe.library samples=5000 to=a.rec");
    let run = sim.arg("run=caller play probe.library 10").run().success();
    // 20,000 instructions at 100 million a second.
    let [calls, _, _, mean, "us", ..] = rows(&run, "`slot 11")[0][..] else {
        panic!("{run}");
    };
    assert_eq!(calls, "900");
    assert!((mean.parse::<f64>().unwrap() - 200.0).abs() < 20.0, "{run}");

    let export = "export a.rec --format gmon --binary probe.library -o gmon.out";
    run.drawer
        .host(export.split(' '))
        .success()
        .notes("real ones");
    let mut gprof = Command::new("powerpc-linux-gnu-gprof");
    let flat = run
        .drawer
        .run(gprof.args(["-b", "-p", "Libs/probe.library"]))
        .success();
    let work = flat.stdout.lines().find(|line| line.ends_with(" Work"));
    assert_eq!(
        work.unwrap().split_whitespace().nth(3),
        Some("900"),
        "{flat}"
    );
}

#[test]
fn a_range_has_the_calls_of_its_seconds() {
    let sim = machine().args("profile count=probe.library to=a.rec");
    let run = sim.arg("run=caller play probe.library 100").run().success();
    let part = |range: &str| {
        let run = run.drawer.sim().args("report a.rec").args(range).run();
        calls(&run.success(), NEXT).0
    };
    assert_eq!(calls(&run, NEXT).0, 5000 + 99 * 100);
    assert_eq!(part("until=1") + part("from=1"), 5000 + 99 * 100);
    assert!((2500..4000).contains(&part("from=1")));
}

#[test]
fn stacks_that_are_sampled_in_a_stub_keep_their_callers() {
    for name in ["x5000", "sam460"] {
        let sim = machine()
            .machine(name)
            .start("caller endless probe.library");
        let line =
            "profile duration=0.3 samples=10000 count=probe.library format=folded binary=caller";
        let folded = sim.args(line).run().success().folded();
        let in_stub = folded.filter(|stack| stack.contains(&"?`?counting".into()));
        // `GetInterface` has a stub too, and the start-up code calls it before `main` does.
        let whole = [
            "main;caller`draw",
            "main;caller`open_interface",
            "open_interface",
        ]
        .map(|it| format!("caller;caller`_start;caller`{it};?`?counting"));
        assert!(in_stub.total() > 1500, "{folded}");
        assert_eq!(
            in_stub.share(|stack| whole.contains(&stack.join(";"))),
            1.0,
            "{folded}"
        );
    }
}

#[test]
fn what_cannot_be_counted_gets_its_cause_and_the_choices() {
    let refused = |option: &str| {
        let sim = machine().install(&library("safe.library", "-DMAIN_FLAGS=IFLF_PROTECTED"));
        let sim = sim.install(&library("old.library", "-DMAIN_FLAGS=IFLF_NOT_NATIVE"));
        sim.args("profile duration=1").arg(option).run().returns(10)
    };
    refused("count=safe.library")
        .notes("is protected")
        .notes("dos.library");
    refused("count=old.library")
        .notes("68k code")
        .notes("dos.library");
    refused("count=dos.library,graphix.library")
        .notes("graphix.library is not in memory")
        .notes("from: graphics.library");
    refused("count=dos.library/Reed")
        .notes("no public function Reed")
        .notes("It has: Free");
    refused("frame=graphics.library").notes("names no function");
    refused("frame=graphics.library/Wait#?")
        .notes("WaitTOF")
        .notes("several");
    refused("frame=exec.library/Signal").notes("cannot end frames");
}

#[test]
fn a_plain_profile_patches_nothing_and_selftest_only_when_asked() {
    let source = r#"#include "amiga.h"
        static int has_block(void) {
            int found = 0;
            IExec->Forbid();
            for (struct Node *node = SysBase->SemaphoreList.lh_Head; node->ln_Succ; node = node->ln_Succ) {
                const char *start = "Hieronymus stubs", *name = node->ln_Name;
                while (name && *start && *start == *name) start++, name++;
                found |= !*start;
            }
            IExec->Permit();
            return found;
        }
        int main(void) {
            for (APTR get = (IExec->GetInterface), set = (IExec->SetSignal);; IDOS->Delay(1))
                if (get != (IExec->GetInterface) || set != (IExec->SetSignal) || has_block())
                    return print("patched\n"), 0;
        }"#;
    let sim = || {
        Sim::new()
            .install(&Guest::c("watcher", source).build())
            .start("watcher")
    };
    for line in ["profile duration=0.2 waits", "selftest"] {
        let run = sim().option("--mips", 40).args(line).run().success();
        assert!(!run.stderr.contains("patched"), "{run}");
    }
    let run = sim().args("profile duration=0.2 files").run();
    run.success().notes("patched");
    let run = sim()
        .option("--mips", 40)
        .args("selftest count")
        .run()
        .success();
    run.prints("1000 of 1000 calls").prints("restored: yes");
}
