//! `MEMORY`: what is followed, against the truth.

use hieronymus_tests::{Allocations, Built, Guest, MACHINES, Run, Sim};
use serde_json::Value;

use crate::guests::{guest, json_of};

fn blocks(has_clib2: bool) -> Built {
    guest("blocks")
        .flags(if has_clib2 { "-DCLIB2" } else { "" })
        .build()
}

fn profile(program: &Built, command: &str) -> Sim {
    let sim = Sim::new().install(program).truth_memory().stats();
    sim.args("profile memory format=json")
        .arg(&format!("run={command}"))
}

/// The run's allocations, which must be the true ones.
#[track_caller]
fn exact(sim: Sim) -> (Allocations, Run) {
    let run = sim.run().success();
    let stated = Allocations::of_report(&json_of(&run));
    assert_eq!(stated.differences(&run.truth_memory()), [""; 0], "{run}");
    assert_eq!(
        run.stat("slots/not_restored") + run.stat("code/not_restored"),
        0
    );
    (stated, run)
}

/// The sum of a member of the table `memory`.
fn sum(run: &Run, member: &str) -> u64 {
    let report = json_of(run);
    let rows = report["tables"]["memory"].as_array().unwrap();
    rows.iter().filter_map(|row| row[member].as_u64()).sum()
}

fn stop_note(run: &Run) -> Option<String> {
    let report = json_of(run);
    let mut notes = report["notes"].as_array().unwrap().iter();
    let is_it = |note: &&Value| note["kind"].as_str().unwrap().starts_with("memory_");
    notes
        .find(is_it)
        .map(|note| note["text"].as_str().unwrap().into())
}

#[test]
fn every_call_of_exec_is_followed_on_every_machine() {
    let program = blocks(false);
    for machine in MACHINES {
        let (stated, _) = exact(profile(&program, "blocks all").machine(machine));
        let [allocations, allocated, _, left] = stated.under("plain");
        assert_eq!([allocations, allocated, left], [80, 20_000, 5000]);
        assert_eq!(stated.under("deleted_pools")[3], 0);
        assert_eq!(stated.under("kept_pool")[3], 640);
        assert_eq!(stated.under("hand_over")[3], 0);
        assert_eq!(stated.under("failures")[..2], [1, 8]);
        assert_eq!(stated.under("objects")[0], 6);
    }
}

#[test]
fn quirks_and_other_probes_change_no_figure() {
    for has_clib2 in [false, true] {
        let program = blocks(has_clib2);
        for quirk in [
            "swap",
            "allocation-waits",
            "late-process-news",
            "nested-interrupts",
        ] {
            exact(profile(&program, "blocks all").quirk(quirk));
        }
        exact(
            profile(&program, "blocks all").args("files waits count=exec.library,blocks/#?alloc"),
        );
    }
}

#[test]
fn a_c_library_that_is_linked_in_counts_at_its_own_level() {
    let program = blocks(true);
    for machine in MACHINES {
        let (stated, run) = exact(profile(&program, "blocks all").machine(machine));
        let [allocations, allocated, _, left] = stated.under("grow");
        assert_eq!([allocations, allocated, left], [9, 8176, 4096]);
        assert_eq!(stated.under("churn")[..2], [3000, 192_000]);
        assert_eq!([sum(&run, "given_back"), sum(&run, "lost")], [4096, 5640]);
    }
}

#[test]
fn a_report_says_so_if_a_stripped_program_may_have_a_c_library() {
    let has_note = |program: Guest, command| {
        profile(&program.build(), command)
            .run()
            .success()
            .stdout
            .contains("probe_no_malloc")
    };
    assert!(has_note(
        guest("blocks").flags("-DCLIB2").strip(),
        "blocks leak 1000"
    ));
    assert!(!has_note(guest("blocks"), "blocks leak 1000"));
    let source = "int main(void) { burn(1000000); return !c_malloc(10); }";
    assert!(!has_note(Guest::newlib("port", source).strip(), "port"));
}

#[test]
fn a_report_says_so_if_the_programs_file_is_not_found() {
    let sim = Sim::new().file("Games/blocks", blocks(true).bytes());
    let sim = sim.start("Games/blocks leak 1000@0.5");
    let run = sim.args("profile memory binary=blocks duration=1").run();
    run.success().prints("No malloc was followed in blocks");
}

#[test]
fn the_systems_free_memory_falls_by_what_is_lost_and_not_by_what_we_take() {
    for leak in [16, 500_000] {
        let sim = profile(&blocks(false), &format!("blocks leak {leak}")).arg("to=run.rec");
        let report = json_of(&sim.run().success());
        let free = |when| report["run"]["memory"][when].as_i64().unwrap();
        let beyond = free("free_at_start") - free("free_at_end") - leak;
        assert!(beyond.abs() < 8192, "{beyond}");
    }
}

#[test]
fn a_programs_own_malloc_is_not_taken_for_one_that_gives_back() {
    let (_, run) = exact(profile(&blocks(false), "blocks leak 1000"));
    assert_eq!([sum(&run, "given_back"), sum(&run, "lost")], [0, 1008]);
}

#[test]
fn newlibs_blocks_are_followed_and_given_back() {
    let source = r#"
        NOINLINE void each_way(int frees) {
            APTR all[5] = {(APTR)c_malloc(10), (APTR)c_calloc(3, 7), (APTR)c_strdup("seven!")};
            CHECK(c_posix_memalign(&all[3], 64, 100) == 0 && (uint32)all[3] % 64 == 0);
            CHECK(c_posix_memalign(&all[4], 3, 100) != 0);
            all[4] = (APTR)c_realloc(c_realloc(NULL, 50), 500);
            c_errno = 0;
            CHECK(!c_realloc(all[4], 0x7fff0000) && c_errno == ENOMEM);
            for (int at = 0; at < 5 && frees; at++)
                c_free(all[at]);
        }
        int main(void) {
            for (int round = 0; round < 10; round++)
                each_way(round);
            return 0;
        }"#;
    let (stated, run) = exact(profile(&Guest::newlib("port", source).build(), "port"));
    assert_eq!(stated.under("each_way"), [60, 6880, 1276, 638]);
    assert_eq!([sum(&run, "given_back"), sum(&run, "lost")], [638, 0]);
}

#[test]
fn a_free_by_a_task_that_is_not_chosen_counts() {
    for has_clib2 in [false, true] {
        let run = profile(&blocks(has_clib2), "blocks hand_over")
            .arg("task=giver")
            .run()
            .success();
        let [allocations, _, _, left] = Allocations::of_report(&json_of(&run)).under("hand_over");
        assert_eq!([allocations, left], [10, 0], "{run}");
    }
}

#[test]
fn on_a_coroutines_stack_a_block_counts_once() {
    let run = profile(&blocks(true), "blocks off_stack").run().success();
    let stated = Allocations::of_report(&json_of(&run));
    assert_eq!(
        stated.sum(|stack| stack[0] != "AllocSysObject"),
        [1, 77, 77, 77],
        "{run}"
    );
}

#[test]
fn each_run_of_a_program_gives_back_its_own() {
    let sim = Sim::new()
        .install(&blocks(true))
        .args("profile memory binary=blocks duration=3 format=json");
    let run = sim
        .start("blocks leak 100@1")
        .start("blocks leak 100@1.5")
        .start("blocks leak 100@2")
        .run()
        .success();
    let [allocations, _, peak, left] = Allocations::of_report(&json_of(&run)).under("leak");
    assert_eq!(
        [allocations, peak, left, sum(&run, "given_back")],
        [3, 100, 300, 300],
        "{run}"
    );
}

#[test]
fn a_program_that_has_crashed_or_is_suspended_has_not_ended() {
    let (_, run) = exact(profile(&blocks(true), "blocks crash"));
    assert_eq!(
        ["left", "given_back", "lost"].map(|it| sum(&run, it)),
        [5011, 0, 0]
    );
    let (_, run) = exact(profile(&blocks(true), "blocks suspend"));
    assert_eq!(
        ["left", "given_back", "lost"].map(|it| sum(&run, it)),
        [11, 11, 0]
    );
}

#[test]
fn blocks_from_before_the_start_may_be_freed_and_moved() {
    let sim = Sim::new()
        .install(&blocks(true))
        .start("blocks late")
        .option("--profiler-at", 0.1);
    let run = sim
        .args("profile memory binary=blocks duration=2 format=json")
        .run()
        .success();
    let stated = Allocations::of_report(&json_of(&run));
    assert_eq!(stated.sum(|_| true), [2, 1611, 1600, 11], "{run}");
    assert_eq!(sum(&run, "given_back") + sum(&run, "lost"), 0);
}

#[test]
fn above_our_priority_following_lasts_as_long_as_the_ring() {
    let (_, run) = exact(profile(&blocks(false), "blocks forbid 10000"));
    assert_eq!(stop_note(&run), None);

    let run = profile(&blocks(false), "blocks forbid 40000")
        .run()
        .success();
    let [allocations, ..] = Allocations::of_report(&json_of(&run)).under("churn");
    assert!((10_000..40_000).contains(&allocations), "{run}");
    assert!(stop_note(&run).is_some(), "{run}");
    assert_eq!(sum(&run, "lost"), 0, "{run}");
    assert_eq!(
        json_of(&run)["findings"]
            .to_string()
            .matches("memory_lost")
            .count(),
        0
    );
}

#[test]
fn a_patch_over_ours_ends_following_before_any_free_that_it_may_hide() {
    let run = profile(&blocks(false), "blocks patch").run().success();
    assert_eq!(
        Allocations::of_report(&json_of(&run)).sum(|_| true),
        [1, 19, 19, 19],
        "{run}"
    );
    assert!(stop_note(&run).is_some() && sum(&run, "lost") == 0, "{run}");
}

#[test]
fn a_block_that_clib4_moves_or_makes_past_its_interface_is_no_leak() {
    let clib4 = Guest::new("clib4.library").file("counting/clib4_heap.c");
    let clib4 = clib4
        .flags("-fno-builtin -fno-ipa-icf")
        .library()
        .split_debug();
    let source = r#"
        #include "amiga.h"
        enum { MALLOC, CALLOC, REALLOC, FREE, GETLINE, UNKNOWN };
        static APTR clib4;
        #define C(function) ((uint32(*)())METHOD(clib4, function))
        NOINLINE void read_lines(int frees) {
            uint32 size = 10, line = C(MALLOC)(size);
            for (const char *length = "\5\24\24\3\50"; *length; length++)
                CHECK(C(GETLINE)(&line, &size, *length) == *length);
            CHECK(C(GETLINE)(NULL, NULL, 0) == -1);
            if (frees)
                C(FREE)(line);
        }
        NOINLINE void copy(void) { C(FREE)(C(UNKNOWN)(100)), burn(1000000); }
        int main(void) {
            clib4 = open_interface("clib4.library", 2);
            read_lines(1), read_lines(0), copy();
            close_interface(clib4);
            return 0;
        }"#;
    let sim = profile(&Guest::c("port", source).build(), "port");
    let run = sim.install(&clib4.build()).run().success();
    let stated = Allocations::of_report(&json_of(&run));
    assert_eq!(stated.under("malloc")[..2], [2, 20], "{run}");
    assert_eq!(stated.under("getline")[..2], [4, 120], "{run}");
    assert_eq!(stated.under("copy")[..2], [1, 116], "{run}");
    assert_eq!(["left", "given_back"].map(|it| sum(&run, it)), [40, 40]);
}

#[test]
fn plug_ins_that_take_turns_at_one_address_never_get_each_others_blocks() {
    let plug_in = |name: &str| {
        let source = format!("int {name}(int (*get)(int), int size) {{ return get(size) + 1; }}");
        let guest = Guest::c(&format!("{name}.so"), &source);
        guest.shared_object().build()
    };
    let source = r#"
        #include "amiga.h"
        int get(int size) { return (int)IExec->AllocVec(size, MEMF_SHARED) + 1; }
        NOINLINE void use(uint32 root, const char *file, const char *name, int size, int ticks) {
            int (*function)(APTR, int);
            APTR object = (APTR)IElf->DLOpen(root, file, 0);
            IElf->DLSym(root, object, name, (APTR *)&function);
            for (int round = 0; round <= ticks; round++)
                function(get, size), burn(2000000);
            IElf->DLClose(root, object);
        }
        int main(void) {
            uint32 root = 0;
            IElf = (APTR)open_interface("elf.library", 52);
            IDOS->GetSegListInfo(IDOS->GetProcSegList(NULL, GPSLF_RUN), TAGS(GSLI_ElfHandle, (uint32)&root));
            root = (uint32)IElf->OpenElf(TAGS(OET_ElfHandle, root));
            for (int round = 0; round < 24; round++)
                use(root, round % 2 ? "two.so" : "one.so", round % 2 ? "two" : "one", round % 2 ? 1000 : 1, round);
            return 0;
        }"#;
    let (one, two) = (plug_in("one"), plug_in("two"));
    let base = plug_in("base");
    let game = Guest::c("game", source).link(&base).build();
    let sim = profile(&game, "game")
        .install(&base)
        .install(&one)
        .install(&two);
    let run = sim.run().success();
    let stated = Allocations::of_report(&json_of(&run));
    let ([ones, one_bytes, ..], [twos, two_bytes, ..]) = (stated.under("one"), stated.under("two"));
    assert_eq!([one_bytes, two_bytes], [ones, 1000 * twos], "{run}");
    assert_eq!(stated.under("use")[..2], [300, 156_144], "{run}");
    // The others are `?unloaded`.
    assert!(ones + twos > 150, "{run}");
}
